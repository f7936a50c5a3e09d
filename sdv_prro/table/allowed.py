"""The values that a column may take, row by row."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sdv_prro.table.grid import Grid


@dataclass(frozen=True)
class Allowed:
    """Sets of categories or of closed intervals. Rows that share a set share one of the `patterns`."""

    # Each row's pattern.
    index: np.ndarray
    # [patterns, categories or intervals]
    present: np.ndarray
    # [patterns]: whether the cell may be missing.
    missing: np.ndarray
    # The ends of the intervals, [patterns, intervals] or, rising, [1, intervals]; None for categories.
    low: np.ndarray | None = None
    high: np.ndarray | None = None

    @classmethod
    def anything(cls, rows: int) -> 'Allowed':
        """Every number, and missing."""
        return cls.between(rows, -np.inf, np.inf)

    @classmethod
    def between(cls, rows: int, low: float, high: float) -> 'Allowed':
        """One interval, and missing."""
        ends = np.full((1, 1), low), np.full((1, 1), high)
        return cls(np.zeros(rows, np.intp), np.ones((1, 1), bool), np.ones(1, bool), *ends)

    def per_row(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`present`, `low` and `high` with one line for each row."""
        ends = (np.broadcast_to(end, self.present.shape)[self.index] for end in self._ends())
        return self.present[self.index], next(ends), next(ends)

    def merged(self, grid: Grid) -> 'Allowed':
        """The same values in as few intervals as can be. Each pattern's intervals must rise."""
        pattern = np.nonzero(self.present)[0]
        low, high = (np.broadcast_to(end, self.present.shape)[self.present] for end in self._ends())
        opens = np.ones(len(pattern) + 1, bool)
        opens[1:-1] = (pattern[1:] != pattern[:-1]) | (low[1:] > grid.above(high[:-1], strict=True))
        pattern = pattern[opens[:-1]]
        place = pattern, np.arange(len(pattern)) - np.searchsorted(pattern, pattern)
        # Padding lies above everything, so that the ends still rise.
        lows, highs = np.full((2, len(self.present), place[1].max(initial=0) + 1), np.inf)
        lows[place], highs[place] = low[opens[:-1]], high[opens[1:]]
        return Allowed(self.index, lows < np.inf, self.missing, lows, highs)

    def hull(self) -> 'Allowed':
        """For each pattern, one interval from its lowest to its highest value."""
        low, high = self._ends()
        lowest = np.where(self.present, low, np.inf).min(axis=1, keepdims=True)
        highest = np.where(self.present, high, -np.inf).max(axis=1, keepdims=True)
        return Allowed(self.index, lowest <= highest, self.missing, lowest, highest)

    def shared_with(self, other: 'Allowed', grid: Grid) -> 'Allowed':
        """The values that both allow."""
        index, pairs = pd.factorize(self.index * len(other.present) + other.index)
        mine, theirs = (
            replace(x, index=rows) for x, rows in zip((self, other), divmod(pairs, len(other.present)))
        )
        present, low, high = (
            join(left[:, :, None], right[:, None, :]).reshape(len(pairs), -1)
            for join, left, right in zip(
                (np.logical_and, np.maximum, np.minimum), mine.per_row(), theirs.per_row()
            )
        )
        missing = self.missing[mine.index] & other.missing[theirs.index]
        return Allowed(index, present & (low <= high), missing, low, high).merged(grid)

    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        if self.low is None or self.high is None:
            raise TypeError('Only intervals have ends.')
        return self.low, self.high

    def near(self, lowest: np.ndarray, highest: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`per_row`, less most of the shared intervals that lie outside each row's own bounds."""
        if self.low is None or self.high is None or len(self.low) > 1 or len(self.index) == 1:
            return self.per_row()
        first = np.searchsorted(self.high[0], lowest)
        width = (np.searchsorted(self.low[0], highest, side='right') - first).max(initial=1)
        window = first[:, None] + np.arange(width)
        inside = np.minimum(window, self.low.shape[1] - 1)
        present = self.present[self.index[:, None], inside] & (window == inside)
        return present, self.low[0, inside], self.high[0, inside]

    def with_ends(self, low: np.ndarray, high: np.ndarray) -> 'Allowed':
        """The same choices with other ends, given for each row."""
        present = self.present[self.index] & (low <= high)
        return Allowed(np.arange(len(low)), present, self.missing[self.index], low, high)

    def within(self, lowest: np.ndarray, highest: np.ndarray) -> 'Allowed':
        """Cut each row's intervals to its own bounds. A NaN bound cuts nothing."""
        _, low, high = self.per_row()
        return self.with_ends(np.fmax(low, lowest[:, None]), np.fmin(high, highest[:, None]))

    def only(self, present: np.ndarray | bool = True, missing: np.ndarray | bool = True) -> 'Allowed':
        """Forbid present or missing cells in some rows. Patterns must already be one for each row."""
        present = self.present & np.reshape(present, (-1, 1))
        return replace(self, present=present, missing=self.missing & missing)
