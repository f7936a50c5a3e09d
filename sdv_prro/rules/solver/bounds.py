"""What a formula, a comparison or the known parts of a split date leave for the cells that are still open."""

from collections.abc import Iterator

import numpy as np

from sdv_prro.rules.formula import Arithmetic
from sdv_prro.rules.solver.settled import Settled, all_settled, any_missing, settled_cells
from sdv_prro.rules.split_date import SplitDate
from sdv_prro.table.allowed import Allowed
from sdv_prro.table.grid import Extent, Grid
from sdv_prro.table.rows import group_rows
from sdv_prro.table.values import DAY, Values, dates_from_numbers

# A date whose known parts match more stretches of days than this is only kept between the first and last.
MOST_STRETCHES = 32


def solutions(
    rule: Arithmetic, name: str, grid: Grid, values: Values, settled: Settled
) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest value of a formula's last open column; NaN where it has no bounds."""
    cells = values.with_raw({column: settled_cells(values, settled, column) for column in rule.columns})
    low, high = rule.bounds(cells) if name == rule.column else rule.operand_bounds(name, cells)
    return grid.above(low), grid.below(high)


def decided(rule: Arithmetic, name: str, extent: Extent, values: Values, settled: Settled) -> np.ndarray:
    """An operand's value where it has one solution, or none inside its range; elsewhere NaN."""
    (low, high), (lowest, highest) = solutions(rule, name, extent.grid, values, settled), extent.range
    is_decided = (low == high) | (low < high) & ((low > highest) | (high < lowest))
    return np.where(is_decided, np.where(low > highest, low, high), np.nan)


def just_past_range(extent: Extent, partner: np.ndarray) -> Iterator[np.ndarray]:
    """Where a partner is at or past an end of the range: the value that meets it, and then the next."""
    (lowest, highest), grid = extent.range, extent.grid
    for strict in (False, True):
        beyond = [grid.above(partner, strict), grid.below(partner, strict)]
        yield np.select([partner >= highest, partner <= lowest], beyond, np.nan)


def narrow_by_formula(
    rule: Arithmetic, name: str, grid: Grid, allowed: Allowed, values: Values, settled: Settled
) -> Allowed:
    """Keep one of a formula's columns to what the others leave for it."""
    is_last = all_settled(values, settled, set(rule.columns) - {name})
    if not is_last.any() and rule.column not in settled:
        return allowed
    low, high = solutions(rule, name, grid, values, settled)
    allowed = allowed.within(low, high)
    if name == rule.column:
        return allowed.only(present=~(is_last & np.isnan(low)), missing=np.isnan(low) | rule.may_be_missing)
    lacks_result = np.isnan(settled_cells(values, settled, rule.column))
    is_the_cause = is_last & lacks_result & ~any_missing(values, settled, set(rule.operands) - {name})
    return allowed.only(present=~is_the_cause | rule.may_be_missing, missing=lacks_result)


def formula_can_hold(
    rule: Arithmetic, extents: dict[str, Extent], values: Values, settled: Settled
) -> np.ndarray:
    """False where the result is known, but an operand is missing or the last open one has no value."""
    if rule.column not in settled:
        return np.ones(len(values), bool)
    fails = any_missing(values, settled, rule.operands)
    for name in extents.keys() & rule.operands:
        low, high = solutions(rule, name, extents[name].grid, values, settled)
        fails |= (low > high) & ~all_settled(values, settled, [name])
    return ~fails | np.isnan(settled_cells(values, settled, rule.column))


def matching_days(date: SplitDate, extent: Extent, values: Values, settled: Settled) -> Allowed:
    """The days of the date's range that agree with its settled parts, unless all three are settled."""
    cells = values.with_raw({part: settled_cells(values, settled, part) for part in date.parts})
    is_partial = ~all_settled(values, settled, date.parts)
    # A label that is no number, such as 'unknown', matches no day.
    parts = [np.nan_to_num(date.numbers(cells, part), nan=-1) for part in date.parts]
    parts = [
        np.where(is_partial & ~np.isnan(cells.raw[x]), part, np.nan) for x, part in zip(date.parts, parts)
    ]
    is_missing = any_missing(values, settled, date.parts) & is_partial
    index, first = group_rows([*parts, is_missing])
    year, month, day = (part[first, None] for part in parts)

    ends = (np.array(extent.range) / DAY).astype('datetime64[D]').astype('datetime64[M]')
    one = np.timedelta64(1, 'M')
    months = np.arange(ends[0], ends[1] + one, one)
    start, following = (x.astype('datetime64[D]').astype(float) for x in (months, months + one))
    low = np.maximum(start + np.nan_to_num(day - 1), np.maximum(start, extent.range[0] / DAY))
    high = np.fmin(start + day - 1, np.minimum(following - 1, extent.range[1] / DAY))
    present = (low <= high) & ~is_missing[first, None]
    for known, every in zip((year, month), np.divmod(months.astype(int) + 1970 * 12, 12) + np.c_[[0, 1]]):
        present &= np.isnan(known) | (known == every)
    missing = (np.isnan(year) & np.isnan(month) & np.isnan(day))[:, 0] & extent.has_missing
    days = Allowed(index, present, missing, low * DAY, high * DAY).merged(Grid(DAY))
    return days if days.present.shape[1] <= MOST_STRETCHES else days.hull()


def date_can_hold(date: SplitDate, extent: Extent, values: Values, settled: Settled) -> np.ndarray:
    """Whether the settled parts are those of some day, the settled one if there is one, or are missing."""
    days = matching_days(date, extent, values, settled)
    can_hold = (days.present.any(axis=1) | days.missing)[days.index]
    if date.name in settled:
        fixed = dates_from_numbers(settled_cells(values, settled, date.name))
        agrees = [
            ~all_settled(values, settled, [part]) | (date.numbers(values, part) == numbers)
            for part, numbers in zip(date.parts, (fixed.year, fixed.month, fixed.day))
            if part in settled
        ]
        can_hold = np.where(settled[date.name], np.all(agrees, axis=0), can_hold)
    whole = all_settled(values, settled, date.parts)
    return np.where(whole, date.holds(values), can_hold) if whole.any() else can_hold
