"""One step of writing a row: a token, and the cell that it stands for."""

from dataclasses import dataclass, replace

import numpy as np

from sdv_prro.codecs.bins import Bins
from sdv_prro.codecs.categories import Categories
from sdv_prro.codecs.field import Field
from sdv_prro.rules.formula import Arithmetic
from sdv_prro.state import saved_as
from sdv_prro.table.allowed import Allowed
from sdv_prro.table.values import DAY, Values, dates_from_numbers

Coder = Categories | Bins


def field_of(name: str, coder: Coder, is_date: bool = False) -> Field:
    """A column as a backbone sees it."""
    if isinstance(coder, Categories):
        labels, edges = [str(label) for label in coder.labels], None
    elif is_date:
        spelling = '%Y-%m-%d' if coder.grid.step == DAY else '%Y-%m-%d %H:%M:%S'
        labels, edges = list(dates_from_numbers(coder.typical()).strftime(spelling)), coder.edges
    else:
        digits = None if coder.grid.step else 4
        labels = [np.format_float_positional(x, digits, fractional=False, trim='-') for x in coder.typical()]
        edges = coder.edges
    ordered = len(labels) if isinstance(coder, Bins) or coder.is_ordered else 0
    missing = len(labels) if coder.has_missing else None
    return Field(name, labels + ['None'] * coder.has_missing, ordered, edges if labels else None, missing)


@saved_as('column_step')
@dataclass
class Step:
    """A cell that is drawn from its token's category or bin."""

    name: str
    coder: Coder

    def field(self, template: Values) -> Field:
        """The step as a backbone sees it."""
        return field_of(self.name, self.coder, self.name in template.dates)

    def encode(self, values: Values) -> np.ndarray:
        """Each row's token; -1 where there is none."""
        return self.coder.encode(values.raw[self.name])

    def weights(self, allowed: Allowed | None, values: Values) -> np.ndarray | None:
        """[rows or 1, tokens]: how much of each token is allowed; None for all of everything."""
        if allowed is None:
            return None
        patterns = self.coder.weights(allowed)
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
        cells = self.coder.draw(tokens, None, rng)
        if allowed is not None and len(cut):
            cells[cut] = self.coder.draw(tokens[cut], replace(allowed, index=allowed.index[cut]), rng)
        return cells

    def log_density(self, tokens: np.ndarray, values: Values) -> np.ndarray | float:
        """How likely each cell is within its token, up to what is the same whatever the earlier cells."""
        return 0.0


@saved_as('residual_step')
@dataclass
class ResidualStep(Step):
    """The result of a formula. The token is a bin of its residual, which is zero where it is exact."""

    coder: Bins
    formula: Arithmetic

    def field(self, template: Values) -> Field:
        return field_of(self.name, self.coder)

    def encode(self, values: Values) -> np.ndarray:
        return self.coder.encode(self.formula.residual(values))

    def weights(self, allowed: Allowed | None, values: Values) -> np.ndarray | None:
        return super().weights(self._residuals(allowed, values), values)

    def draw(
        self,
        tokens: np.ndarray,
        allowed: Allowed | None,
        cut: np.ndarray,
        values: Values,
        rng: np.random.Generator,
    ) -> np.ndarray:
        residuals = super().draw(
            tokens, self._residuals(allowed, values) if len(cut) else None, cut, values, rng
        )
        cells = self.formula.result(values, residuals)
        present, low, high = (allowed or Allowed.anything(len(values))).per_row()
        # Rounding may have stepped just outside.
        inside = np.clip(cells[:, None], low, high)
        nearest = np.where(present, np.abs(inside - cells[:, None]), np.inf).argmin(axis=1)
        return inside[np.arange(len(cells)), nearest]

    def log_density(self, tokens: np.ndarray, values: Values) -> np.ndarray | float:
        if not self.coder.count:
            return 0.0
        expected, scale = self._line(values)
        residuals, reach = self.formula.residual(values), self.formula.slack(values, expected) / scale
        share = self.coder.share_of_bin(tokens, residuals - reach, residuals + reach)
        return np.log(np.maximum(np.nan_to_num(share), 1e-30))

    def _line(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        expected = self.formula.expected(values)
        expected = np.where(np.isinf(expected), np.nan, expected)
        return expected, np.maximum(self.formula.scale(values, expected), 1e-30)

    def _residuals(self, allowed: Allowed | None, values: Values) -> Allowed:
        """The residuals that round to an allowed result."""
        allowed = allowed or Allowed.anything(len(values))
        expected, scale = (part[:, None] for part in self._line(values))
        _, low, high = allowed.per_row()
        slack = self.formula.slack(values, expected)
        residuals = allowed.with_ends((low - slack - expected) / scale, (high + slack - expected) / scale)
        return residuals.only(missing=np.isnan(expected[:, 0]) | self.formula.may_be_missing)
