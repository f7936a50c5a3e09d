"""Replace the highest and lowest numbers of a column, which are the easiest to trace to a person."""

import numpy as np

from sdv_prro.table.grid import Grid
from sdv_prro.table.people import FEWEST_PEOPLE
from sdv_prro.table.secrets import number_holders

# The made-up tail is at most this many times the mean excess of the next so many people's values. An
# exponential tail is longer in one column of a hundred, so only a true outlier is cut far short.
TAIL_LENGTH, TAIL_PEOPLE = 6, 16
# It also stops a random way short of the real extreme.
SHARE_OF_REAL_TAIL = (0.8, 0.98)


def hide_extremes(
    raw: np.ndarray, people: np.ndarray, grid: Grid, rng: np.random.Generator, is_date: bool
) -> tuple[np.ndarray, Grid]:
    """The cells, with each end that too few people reach replaced by a made-up tail; and their own grid."""
    values, holders = number_holders(raw, people, is_date)
    if len(values) <= 2 and set(values) <= {0, 1}:
        return raw, grid
    present = ~np.isnan(raw)
    cells, owners = raw[present], people[present]
    # The rows of a value that counts as one person's go to the first of them.
    value_of = np.searchsorted(values, cells)
    first_owner = owners[np.unique(value_of, return_index=True)[1]]
    owners = np.where(holders[value_of] == 1, first_owner[value_of], owners)
    highest, lowest = _peaks(cells, owners), -_peaks(-cells, owners)
    if len(highest) < FEWEST_PEOPLE or lowest[FEWEST_PEOPLE - 1] > highest[FEWEST_PEOPLE - 1]:
        return _between_the_few(raw, values, grid, rng), grid
    grid = grid.widened(
        values[(values >= lowest[FEWEST_PEOPLE - 1]) & (values <= highest[FEWEST_PEOPLE - 1])]
    )
    cells, hidden = _with_made_up_tail(cells, highest, grid, rng), raw.copy()
    # Subtracting from zero never gives -0.0.
    hidden[present] = 0.0 - _with_made_up_tail(-cells, -lowest, grid, rng)
    return hidden, grid


def _peaks(cells: np.ndarray, people: np.ndarray) -> np.ndarray:
    """The highest cell of each of the people who reach highest, in falling order."""
    peaks = np.full(people.max() + 1, -np.inf)
    np.maximum.at(peaks, people, cells)
    return np.sort(peaks[np.isfinite(peaks)])[::-1][: FEWEST_PEOPLE + TAIL_PEOPLE]


def _with_made_up_tail(
    cells: np.ndarray, peaks: np.ndarray, grid: Grid, rng: np.random.Generator
) -> np.ndarray:
    """Spread the cells that too few people reach over a tail that the next people's values predict."""
    top = peaks[FEWEST_PEOPLE - 1]
    # Counts and ratings run on from there without a gap, as anyone would guess.
    for _ in range(FEWEST_PEOPLE):
        following = float(grid.above(top, strict=True))
        top = following if grid.step and following in peaks else top
    outliers = np.flatnonzero(cells > top)
    if not len(outliers):
        return cells
    rest = peaks[FEWEST_PEOPLE - 1 : max(FEWEST_PEOPLE + 1, min(len(peaks), len(cells) // 2))]
    plausible = TAIL_LENGTH * (rest - rest[-1]).mean() * rng.uniform(0.8, 1.2)
    length = min(plausible, (peaks[0] - top) * rng.uniform(*SHARE_OF_REAL_TAIL))
    ranks = np.unique(cells[outliers], return_inverse=True)[1] + 1
    hidden = cells.copy()
    hidden[outliers] = np.maximum(grid.below(top + length * ranks / ranks.max()), top)
    return hidden


def _between_the_few(raw: np.ndarray, values: np.ndarray, grid: Grid, rng: np.random.Generator) -> np.ndarray:
    """For too few people to have a bulk: a random stretch inside their range, or nothing if they agree."""
    if len(values) < 2:
        return np.full(len(raw), np.nan)
    low, high = values[0] + np.ptp(values) * np.array([rng.uniform(0.1, 0.4), rng.uniform(0.6, 0.9)])
    made_up = grid.snap(np.linspace(low, high, len(values)))
    return np.where(np.isnan(raw), np.nan, made_up[np.searchsorted(values, raw).clip(0, len(values) - 1)])
