"""One token for each category."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.state import saved_as
from sdv_prro.table.allowed import Allowed
from sdv_prro.table.values import codes, label_index


@saved_as('categories')
@dataclass
class Categories:
    """Token `i` is `labels[i]`. A missing cell, if any was seen, is the last token."""

    labels: list[Any]
    has_missing: bool
    is_ordered: bool = False
    # Whether values that one row held were left out. Those values themselves are never saved.
    has_withheld: bool = False
    withheld: frozenset[Any] | None = field(default=None, init=False, repr=False)

    @classmethod
    def fit(
        cls,
        raw: np.ndarray,
        labels: pd.Index,
        protect: bool,
        named: Collection[Any] = (),
        order: list[Any] | None = None,
    ) -> 'Categories':
        """With `protect`, leave out each value that only one row holds, unless it is `named`."""
        counts = dict(zip(labels, np.bincount(codes(raw) + 1, minlength=len(labels) + 1)[1:]))
        lone = {x for x, n in counts.items() if protect and n == 1 and not isinstance(x, bool)} - set(named)
        rank = {label: position for position, label in enumerate(order or ())}
        kept = [label for label, count in counts.items() if count and label not in lone]
        kept.sort(key=lambda x: (rank.get(x, len(rank)), x if isinstance(x, int | float) else 0, str(x)))
        fitted = cls(kept, bool(np.isnan(raw).any()) or not kept, order is not None, bool(lone))
        fitted.withheld = frozenset(lone)
        return fitted

    @cached_property
    def index(self) -> pd.Index:
        """The labels, for `Values.categories`."""
        return label_index(self.labels)

    @property
    def size(self) -> int:
        """The number of tokens."""
        return len(self.labels) + self.has_missing

    def recode(self, raw: np.ndarray, labels: pd.Index) -> tuple[np.ndarray, pd.Index]:
        """Renumber a column so that our labels come first, followed by those that we lack."""
        positions = {label: position for position, label in enumerate(self.labels)}
        moved = [positions.setdefault(label, len(positions)) for label in labels]
        return np.array([*moved, np.nan])[codes(raw)], label_index(list(positions))

    def redraw_withheld(self, raw: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Replace recoded values that have no token by those of other rows."""
        withheld = raw >= len(self.labels)
        common = raw[raw < len(self.labels)]
        raw = raw.copy()
        raw[withheld] = rng.choice(common, withheld.sum()) if len(common) else np.nan
        return raw

    def encode(self, raw: np.ndarray) -> np.ndarray:
        """The tokens of recoded values; -1 where there is none."""
        tokens = np.where(raw < len(self.labels), raw, -1)
        return np.where(np.isnan(raw) & self.has_missing, len(self.labels), tokens).astype(np.intp)

    def weights(self, allowed: Allowed) -> np.ndarray:
        """[patterns, tokens]: 1 where the token is allowed."""
        return np.column_stack([allowed.present, allowed.missing])[:, : self.size].astype(np.float32)

    def draw(self, tokens: np.ndarray, allowed: Allowed | None, rng: np.random.Generator) -> np.ndarray:
        """The values of `tokens`."""
        return np.where(tokens < len(self.labels), tokens, np.nan)
