"""A column as a few levels that a rule can name."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.table.values import Values

# A rarer value is never named: a suggestion is shown and saved, and must not give a person away.
FEWEST_ROWS = 5
MOST_LEVELS = 30


@dataclass(frozen=True)
class Levels:
    """Each row's level. The last level may have no label: it then pools every value not named."""

    name: str
    codes: np.ndarray
    labels: list[Any]
    counts: np.ndarray
    # False for a pool of categories, which have nothing in common that a rule could be about.
    meaningful: np.ndarray

    @classmethod
    def of(cls, name: str, values: Values) -> 'Levels':
        """A category's common values; of a number, only missing, zero and a value that most rows hold."""
        counts = pd.Series(values.raw[name]).value_counts(dropna=False)
        named = counts >= FEWEST_ROWS
        if name not in values.categories:
            is_special = counts.index.isna() | (counts.index == 0) | (counts > len(values) / 2)
            named &= is_special | (len(counts) <= 2)
        kept = counts.index[named][:MOST_LEVELS]
        positions = kept.get_indexer(values.raw[name])
        codes = np.where(positions < 0, len(kept), positions)
        labels = [_int_if_whole(label) for label in values.decode(name, kept.to_numpy())]
        sizes = np.bincount(codes)
        meaningful = (np.arange(len(sizes)) < len(kept)) | (name not in values.categories)
        return cls(name, codes, labels, sizes, meaningful)

    def __len__(self) -> int:
        return len(self.counts)

    def statement(self, chosen: np.ndarray) -> dict[str, Any]:
        """The shortest way of saying, in a `when` or a `then`, that the level is one of the chosen."""
        has_pool = len(self) > len(self.labels)
        negate = chosen[-1] if has_pool else chosen.sum() > (~chosen).sum()
        labels = [self.labels[level] for level in np.flatnonzero(~chosen if negate else chosen)]
        if len(labels) == 1:
            return {self.name: {'!=': labels[0]} if negate else labels[0]}
        return {self.name: {'not in': labels} if negate else labels}


def _int_if_whole(label: Any) -> Any:
    """A whole float as an integer, so that a rule reads `== 0` and not `== 0.0`."""
    return int(label) if isinstance(label, float) and label.is_integer() else label
