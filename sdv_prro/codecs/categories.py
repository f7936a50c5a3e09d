"""One token for each category."""

import dataclasses
import itertools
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
from sdv_prro.table.values import holds_numbers, label_index


@saved_as('categories')
@dataclass
class Categories(Codec):
    """Token `i` is `labels[i]`, but the made-up labels at the end share one."""

    labels: list[Any]
    has_missing: bool
    is_ordered: bool = False
    # Whether real values were left out. Those values themselves are never saved.
    has_withheld: bool = False
    # How many of the labels are made up. Their token stands for all the withheld values together.
    made_up: int = 0
    withheld: frozenset[Any] | None = dataclasses.field(default=None, init=False, repr=False)

    @classmethod
    def fit(
        cls,
        raw: np.ndarray,
        labels: pd.Index,
        is_secret: np.ndarray,
        made_up: list[Any],
        order: list[Any] | None = None,
    ) -> 'Categories':
        """Keep the labels that are not secret, in `order` or else sorted."""
        rank = {label: position for position, label in enumerate(order or ())}
        kept = list(labels[~is_secret])
        kept.sort(key=lambda x: (rank.get(x, len(rank)), x if isinstance(x, int | float) else 0, str(x)))
        has_missing = bool(np.isnan(raw).any()) or not kept + made_up
        fitted = cls(kept + made_up, has_missing, order is not None, bool(is_secret.any()), len(made_up))
        fitted.withheld = frozenset(labels[is_secret])
        return fitted

    @property
    def real(self) -> int:
        """The number of real labels."""
        return len(self.labels) - self.made_up

    @property
    def count(self) -> int:
        return self.real + min(self.made_up, 1)

    @cached_property
    def categories(self) -> pd.Index:
        return label_index(self.labels)

    @property
    def extent(self) -> Extent:
        return Extent(Grid(1.0), (0, len(self.labels) - 1), self.has_missing)

    def field(self, name: str, is_date: bool = False) -> Field:
        texts = [*map(str, self.labels[: self.real]), 'other'][: self.count]
        return Field.of(name, texts, self.has_missing, self.real if self.is_ordered else 0)

    def encode(self, raw: np.ndarray) -> np.ndarray:
        tokens = np.where(raw < self.real, raw, self.real if self.made_up else -1)
        return np.where(np.isnan(raw), self.count if self.has_missing else -1, tokens).astype(np.intp)

    def weights(self, allowed: Allowed) -> np.ndarray:
        parts = [allowed.present[:, : self.real]]
        if self.made_up:
            parts.append(allowed.present[:, self.real :].mean(axis=1))
        return np.column_stack([*parts, allowed.missing])[:, : self.size].astype(np.float32)

    def draw(self, tokens: np.ndarray, allowed: Allowed | None, rng: np.random.Generator) -> np.ndarray:
        cells = np.where(tokens < self.count, tokens, np.nan)
        if self.made_up:
            rows = np.flatnonzero(tokens == self.real)
            if allowed is None:
                cells[rows] += rng.integers(self.made_up, size=len(rows))
            else:
                is_open = allowed.present[allowed.index[rows], self.real :]
                cells[rows] += (rng.random(is_open.shape) * is_open).argmax(axis=1)
        return cells

    def is_foreign(self, raw: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(raw), not self.has_missing, raw >= len(self.labels))

    def objection(self, cells: list[object], is_date: bool) -> tuple[str, bool] | None:
        unknown = [cell for cell in cells if cell not in (self.withheld or ())]
        if not unknown:
            return None
        # A loaded model no longer knows which values it withheld.
        may_be_withheld = self.withheld is None and self.has_withheld
        return f'has no category {unknown[0]!r}.{nearest(unknown[0], self.labels)}', not may_be_withheld

    def drawable(self, raw: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        withheld, common = raw >= len(self.labels), raw[raw < self.real]
        raw = raw.copy()
        if self.made_up:
            raw[withheld] = self.real
        else:
            raw[withheld] = rng.choice(common, withheld.sum()) if len(common) else np.nan
        return raw


def made_up_labels(real: pd.Index, count: int, rng: np.random.Generator) -> list[Any]:
    """Up to `count` labels of the real ones' type that are none of them; none for fractions or dates."""
    if any(isinstance(label, str) for label in real):
        candidates = (f'other-{number}' for number in itertools.count(1))
        return list(itertools.islice((label for label in candidates if label not in real), count))
    if not holds_numbers(pd.Series(real, dtype=object)) or (real.to_numpy(float) % 1).any():
        return []
    # Unused codes from the same range, which is sure to fit the dtype, and the next one if that does too.
    lowest, highest = int(real.min()), int(real.max())
    end = highest + (1 if highest + 1 in (2**7, 2**8, 2**15, 2**16, 2**31, 2**32) else 2)
    numbers = pd.unique(
        rng.integers(lowest, end, 4 * count + len(real), dtype=np.int64 if end < 2**63 else np.uint64)
    )
    unused = [number for number in [*numbers.tolist(), end - 1] if number not in real]
    return [type(real[0])(number) for number in sorted(set(unused[:count]))]
