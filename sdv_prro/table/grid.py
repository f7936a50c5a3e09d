"""The precision of a column of numbers or dates."""

from dataclasses import dataclass

import numpy as np

from sdv_prro.state import saved_as
from sdv_prro.table.values import DAY

# A float64 holds 15 significant digits exactly.
MAX_DIGITS = 15
# With fewer distinct values, a common divisor is too likely to be chance.
MIN_VALUES_FOR_DIVISOR = 5
# A placeholder lies this many interquartile ranges, and a year or more, away from the other dates.
SENTINEL_DISTANCE, MOST_SENTINELS = 10, 6


def sentinels(dates: np.ndarray) -> np.ndarray:
    """The few dates, such as 9999-12-31 or 1900-01-01, that lie far from all others and stand for none."""
    distinct = np.unique(dates[~np.isnan(dates)])
    if len(distinct) <= MOST_SENTINELS:
        return distinct[:0]
    low, high = np.quantile(distinct, [0.25, 0.75], method='nearest')
    margin = max(SENTINEL_DISTANCE * (high - low), 365 * DAY)
    far = distinct[(distinct < low - margin) | (distinct > high + margin)]
    return far if len(far) <= MOST_SENTINELS else far[:0]


@saved_as('grid')
@dataclass(frozen=True)
class Grid:
    """The multiples of `step`, which has `decimals` digits. A step of zero admits every float."""

    step: float = 0.0
    decimals: int = 0

    @classmethod
    def of_numbers(cls, values: np.ndarray) -> 'Grid':
        """The fewest decimals that write every value."""
        pending = values[np.isfinite(values)]
        whole_digits = int(np.log10(max(np.abs(pending).max(initial=0), 1))) + 1
        for decimals in range(max(MAX_DIGITS - whole_digits, 1)):
            pending = pending[np.round(pending, decimals) != pending]
            if not len(pending):
                return cls(10.0**-decimals, decimals)
        return cls()

    @classmethod
    def of_dates(cls, values: np.ndarray) -> 'Grid':
        """The longest whole part of a day that divides every date."""
        return cls(float(np.gcd.reduce(values[~np.isnan(values)].astype(np.int64), initial=int(DAY))))

    def widened(self, distinct: np.ndarray) -> 'Grid':
        """The coarser grid that these values share, such as multiples of 250."""
        if not self.step or len(distinct) < MIN_VALUES_FOR_DIVISOR or np.abs(distinct).max() > 2**53:
            return self
        multiple = np.gcd.reduce(np.round(distinct / self.step).astype(np.int64))
        return Grid(round(float(multiple * self.step), self.decimals), self.decimals)

    def snap(self, values: np.ndarray) -> np.ndarray:
        """The nearest grid values."""
        if not self.step:
            return values
        # Adding zero turns -0.0 into 0.0.
        return np.round(np.round(values / self.step) * self.step, self.decimals) + 0.0

    def above(self, values: np.ndarray, strict: np.ndarray | bool = False) -> np.ndarray:
        """The lowest grid values at or, if `strict`, over `values`."""
        nearest = self.snap(values)
        following = np.maximum(self.snap(nearest + self.step), np.nextafter(nearest, np.inf))
        return np.where((nearest < values) | (strict & (nearest == values)), following, nearest)

    def below(self, values: np.ndarray, strict: np.ndarray | bool = False) -> np.ndarray:
        """The highest grid values at or, if `strict`, under `values`."""
        return 0.0 - self.above(-values, strict)


@dataclass(frozen=True)
class Extent:
    """The cells that a column can take: those of a grid within a range. Categories count from zero."""

    grid: Grid
    range: tuple[float, float]
    has_missing: bool
