"""Which of a column's rare numbers or dates a synthesizer would hit by chance."""

import numpy as np

from sdv_prro.reports.privacy.chance import FALSE_ALARMS, Chance, recurrences
from sdv_prro.table.grid import MAX_DIGITS, Grid
from sdv_prro.table.people import FEWEST_PEOPLE, holders
from sdv_prro.table.values import DAY

# Neighbours lie this many steps of the column's grid away. The longer strides keep a price's ending.
STRIDES = (1, 5, 10, 100)
# A number is far if it lies this many times the others' range, and this many grid steps, outside that range.
FAR_RANGES, FAR_STEPS = 3, 50


def number_chance(
    real: np.ndarray,
    people: np.ndarray,
    is_secret: np.ndarray,
    synthetic: np.ndarray,
    is_date: bool,
    columns: int,
) -> Chance:
    """For cells of which none is missing. `is_secret` tells of each different real value, in rising order.

    Chance is the higher of two counts: the values that recur among real people, and the neighbours of the
    secret values that the synthetic rows hold.
    """
    values, positions = np.unique(real, return_inverse=True)
    held, made = holders(positions, people, len(values)), np.unique(synthetic)
    grid = Grid.of_dates(values) if is_date else Grid.of_numbers(values).widened(values)
    strides = [grid.step, DAY, 7 * DAY] if is_date else [grid.step * stride for stride in STRIDES]
    neighbours = [
        np.isin(grid.snap(values[is_secret, None] + stride * np.array([-2, -1, 1, 2])), made).sum() / 4
        for stride in strides
        if stride
    ]
    units = np.full(len(values), grid.step) if is_date else np.maximum(_last_digits(values), grid.step)
    unguessable = too_precise(values, held, units, made, columns) | _far(values, real, people, grid)
    return Chance(max([recurrences(held, is_secret, len(synthetic)), *neighbours]), unguessable[is_secret])


def too_precise(
    values: np.ndarray, held: np.ndarray, units: np.ndarray | float, made: np.ndarray, columns: int
) -> np.ndarray:
    """Which of these sorted values have so much room around them, in `units`, that no draw would hit one."""
    crowding = max(len(made) / len(values), 1)
    room = np.minimum(_gaps(values, values) / crowding, _gaps(values, made))
    is_precise = (units * len(values) * columns < FALSE_ALARMS * room) & np.isfinite(room)
    # Where people share such values, as they do thirds, the digits promise more than they keep.
    return is_precise & ~(is_precise & (held > 1)).any()


def _gaps(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The distance from each value to the nearest of the sorted `others` that differs from it."""
    ends = np.concatenate([[-np.inf], others, [np.inf]])
    below, above = ends[np.searchsorted(ends, values) - 1], ends[np.searchsorted(ends, values, 'right')]
    return np.minimum(values - below, above - values)


def _last_digits(values: np.ndarray) -> np.ndarray:
    """The place of each number's last digit that is not zero, such as 100 for 1,200."""
    places = 10 ** np.floor(np.log10(np.where(values == 0, 1, np.abs(values))))
    for _ in range(MAX_DIGITS):
        multiples = values / places
        places = np.where(np.isclose(multiples, multiples.round(), 1e-14, 0), places, places / 10)
    return places


def _far(values: np.ndarray, real: np.ndarray, people: np.ndarray, grid: Grid) -> np.ndarray:
    """Which values lie far outside the range that enough people reach."""
    rising = np.argsort(real)
    ends = [
        real[order][np.sort(np.unique(people[order], return_index=True)[1])]
        for order in (rising, rising[::-1])
    ]
    if len(ends[0]) < 4 * FEWEST_PEOPLE:
        return np.zeros(len(values), bool)
    low, high = (end[FEWEST_PEOPLE - 1] for end in ends)
    reach = max(FAR_RANGES * (high - low), FAR_STEPS * grid.step)
    return (values < low - reach) | (values > high + reach)
