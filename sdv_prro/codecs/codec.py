"""What every codec does: turn a column of `Values` into tokens, and tokens back into cells."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd

from sdv_prro.codecs.field import Field
from sdv_prro.table.allowed import Allowed
from sdv_prro.table.grid import Extent


class Codec(ABC):
    """Tokens count from zero. If the column has missing cells, they take the last."""

    has_missing: bool

    @property
    @abstractmethod
    def count(self) -> int:
        """The number of tokens for cells that are present."""

    @property
    def size(self) -> int:
        """The number of tokens."""
        return self.count + self.has_missing

    @property
    def categories(self) -> pd.Index | None:
        """The labels that cells are positions among; None if cells are numbers or dates."""
        return None

    @property
    @abstractmethod
    def extent(self) -> Extent:
        """The cells that can be drawn."""

    @abstractmethod
    def field(self, name: str, is_date: bool = False) -> Field:
        """The tokens as a backbone sees them."""

    @abstractmethod
    def encode(self, raw: np.ndarray) -> np.ndarray:
        """Each cell's token; -1 where there is none."""

    @abstractmethod
    def weights(self, allowed: Allowed) -> np.ndarray:
        """[patterns, tokens]: the share of each token's cells that is allowed."""

    @abstractmethod
    def draw(self, tokens: np.ndarray, allowed: Allowed | None, rng: np.random.Generator) -> np.ndarray:
        """A cell for each token, inside what is allowed."""

    @abstractmethod
    def is_foreign(self, raw: np.ndarray) -> np.ndarray:
        """Which cells are unlike any that are drawn."""

    @abstractmethod
    def objection(self, cells: list[object], is_date: bool) -> tuple[str, bool] | None:
        """What to tell a user who gives these foreign cells, and whether no real row can have held them."""

    @abstractmethod
    def drawable(self, raw: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The real cells, with those that have no token replaced by ones that have."""

    def offsets(self, raw: np.ndarray, tokens: np.ndarray) -> np.ndarray | float:
        """How far into its token each cell lies, from 0 to under 1."""
        return 0.0
