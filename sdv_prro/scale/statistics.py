"""Exact counts of a large table's rows, classes and categories, in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

# A column with more values is not counted: its counts could grow with the table.
MOST_COUNTED_VALUES = 20_000


@dataclass
class Statistics:
    """The number of rows, and for each column how many of them hold each value that is present."""

    rows: int
    counts: dict[Any, pd.Series]

    def __post_init__(self) -> None:
        self.counts = {name: c for name, c in self.counts.items() if len(c) <= MOST_COUNTED_VALUES}

    @classmethod
    def of(cls, part: pd.DataFrame) -> Self:
        """Count one partition."""
        return cls(len(part), {name: _count(cells) for name, cells in part.items()})

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        """The statistics of several partitions together."""
        names = [name for name in parts[0].counts if all(name in part.counts for part in parts)]
        stacked = {name: pd.concat([part.counts[name] for part in parts]) for name in names}
        totals = {name: counts.groupby(level=0, sort=False).sum() for name, counts in stacked.items()}
        return cls(sum(part.rows for part in parts), totals)


def _count(cells: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    return pd.Series(np.bincount(codes[codes >= 0]), distinct.astype(object))
