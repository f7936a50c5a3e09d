"""One token for each category."""

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.codecs.codec import Codec
from sdv_prro.codecs.field import Field
from sdv_prro.errors import nearest
from sdv_prro.state import saved_as
from sdv_prro.table.allowed import Allowed
from sdv_prro.table.grid import Extent, Grid
from sdv_prro.table.values import codes, label_index


@saved_as('categories')
@dataclass
class Categories(Codec):
    """Token `i` is `labels[i]`. A missing cell, if any was seen, is the last token."""

    labels: list[Any]
    has_missing: bool
    is_ordered: bool = False
    # Whether values that one row held were left out. Those values themselves are never saved.
    has_withheld: bool = False
    withheld: frozenset[Any] | None = dataclasses.field(default=None, init=False, repr=False)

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

    @property
    def count(self) -> int:
        return len(self.labels)

    @cached_property
    def categories(self) -> pd.Index:
        return label_index(self.labels)

    @property
    def extent(self) -> Extent:
        return Extent(Grid(1.0), (0, len(self.labels) - 1), self.has_missing)

    def field(self, name: str, is_date: bool = False) -> Field:
        return Field.of(name, list(map(str, self.labels)), self.has_missing, self.is_ordered)

    def encode(self, raw: np.ndarray) -> np.ndarray:
        tokens = np.where(raw < self.count, raw, -1)
        return np.where(np.isnan(raw) & self.has_missing, self.count, tokens).astype(np.intp)

    def weights(self, allowed: Allowed) -> np.ndarray:
        return np.column_stack([allowed.present, allowed.missing])[:, : self.size].astype(np.float32)

    def draw(self, tokens: np.ndarray, allowed: Allowed | None, rng: np.random.Generator) -> np.ndarray:
        return np.where(tokens < self.count, tokens, np.nan)

    def is_foreign(self, raw: np.ndarray) -> np.ndarray:
        return self.encode(raw) < 0

    def objection(self, cells: list[object], is_date: bool) -> tuple[str, bool] | None:
        unknown = [cell for cell in cells if cell not in (self.withheld or ())]
        if not unknown:
            return None
        # A loaded model no longer knows which values it withheld.
        may_be_withheld = self.withheld is None and self.has_withheld
        return f'has no category {unknown[0]!r}.{nearest(unknown[0], self.labels)}', not may_be_withheld

    def drawable(self, raw: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        withheld, common = raw >= self.count, raw[raw < self.count]
        raw = raw.copy()
        raw[withheld] = rng.choice(common, withheld.sum()) if len(common) else np.nan
        return raw
