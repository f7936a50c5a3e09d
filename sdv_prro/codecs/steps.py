"""One step of writing a row: a token, and the cell that it stands for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from sdv_prro.codecs.codec import Codec
from sdv_prro.codecs.field import Field
from sdv_prro.state import saved_as
from sdv_prro.table.allowed import Allowed
from sdv_prro.table.grid import Extent
from sdv_prro.table.values import Values


@saved_as('column_step')
@dataclass
class Step:
    """A cell that is drawn from its token's category or bin."""

    name: str
    codec: Codec
    # Whether the token stands for the cell by itself, whatever the row's other cells are.
    is_absolute: ClassVar[bool] = True

    def field(self, template: Values) -> Field:
        """The step as a backbone sees it."""
        return self.codec.field(self.name, self.name in template.dates)

    def extent(self, column: Codec) -> Extent:
        """The cells that the rules may count on, given the codec of the step's column."""
        return column.extent

    def narrow(
        self, allowed: Allowed | None, column: Codec, values: Values, given: Mapping[str, np.ndarray]
    ) -> Allowed | None:
        """What the rules allow, less what the step itself would not write."""
        return allowed

    def encode(self, values: Values) -> np.ndarray:
        """Each row's token; -1 where there is none."""
        return self.codec.encode(values.raw[self.name])

    def shares(self, tokens: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
        """Each token's share of some weighted rows."""
        return np.bincount(tokens, row_weights, self.codec.size) / row_weights.sum()

    def weights(self, allowed: Allowed | None, values: Values) -> np.ndarray | None:
        """[rows or 1, tokens]: how much of each token is allowed; None for all of everything."""
        if allowed is None:
            return None
        patterns = self.codec.weights(allowed)
        if (patterns == 1).all():
            return None
        # Laid out with rows last, as cursors read it.
        return patterns if len(patterns) == 1 else patterns.T.take(allowed.index, axis=1).T

    def draw(
        self,
        tokens: np.ndarray,
        allowed: Allowed | None,
        cut: np.ndarray,
        values: Values,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """The cells of `tokens`. Only the rows in `cut` have a token that is allowed in part."""
        cells = self.codec.draw(tokens, None, rng)
        if allowed is not None and len(cut):
            cells[cut] = self.codec.draw(tokens[cut], replace(allowed, index=allowed.index[cut]), rng)
        return cells

    def log_density(self, tokens: np.ndarray, values: Values) -> np.ndarray | float:
        """How likely each cell is within its token, up to what is the same whatever the earlier cells."""
        return 0.0
