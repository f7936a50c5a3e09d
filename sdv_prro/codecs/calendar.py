"""Dates that keep to some days, such as weekdays or the first of each month."""

from dataclasses import dataclass, field

import numpy as np

from sdv_prro.codecs.bins import Bins
from sdv_prro.state import saved_as
from sdv_prro.table.grid import Grid, sentinels
from sdv_prro.table.values import DAY, dates_from_numbers

# Fewer different dates can miss a weekday by chance.
DATES_TO_JUDGE_WEEKDAYS, FEWEST_DATES = 40, 4
MONTH_END = 31


@saved_as('calendar')
@dataclass(frozen=True)
class Calendar:
    """The days of some weekdays or else one day of each month, numbered in a row."""

    # NumPy's `weekmask`, Monday first, such as '1111100'.
    weekdays: str | None = None
    # In a shorter month, its last day.
    day_of_month: int = 1
    # The one time of day that all dates have, in microseconds.
    time: float = 0.0

    @classmethod
    def of(cls, raw: np.ndarray) -> 'Calendar | None':
        """The days that a column of dates keeps to; None if its times differ, or it has every midnight."""
        apart = sentinels(raw)
        distinct = np.setdiff1d(raw[~np.isnan(raw)], apart)
        if len(distinct) < FEWEST_DATES or np.ptp(distinct % DAY):
            return None
        days, time = dates_from_numbers(distinct), float(distinct[0] % DAY)
        if days.is_month_end.all() or days.day.nunique() == 1:
            return cls(None, MONTH_END if days.is_month_end.all() else int(days.day[0]), time)
        if days.weekday.nunique() < (7 if len(days) >= DATES_TO_JUDGE_WEEKDAYS else 2):
            return cls(''.join('1' if weekday in days.weekday else '0' for weekday in range(7)), time=time)
        return cls('1111111', time=time) if time or len(apart) else None

    def numbers(self, raw: np.ndarray) -> np.ndarray:
        """Each date's number among the calendar's days."""
        days = (np.nan_to_num(raw) // DAY).astype('datetime64[D]')
        if self.weekdays:
            numbers = np.busday_count(
                np.busday_offset('1970', 0, 'forward', self.weekdays), days, self.weekdays
            )
        else:
            numbers = days.astype('datetime64[M]').astype(np.int64)
        return np.where(np.isnan(raw), np.nan, numbers)

    def dates(self, numbers: np.ndarray) -> np.ndarray:
        """The midnights of the days with these numbers."""
        if self.weekdays:
            return np.busday_offset('1970-01-01', numbers, 'forward', self.weekdays).astype(float) * DAY
        months = numbers.astype('datetime64[M]')
        bounds = (months, months + np.timedelta64(1, 'M'))
        first, following = (x.astype('datetime64[D]').astype(float) for x in bounds)
        return np.minimum(first + self.day_of_month - 1, following - 1) * DAY


@saved_as('calendar_bins')
@dataclass
class CalendarBins(Bins):
    """Bins of the calendar's day numbers, which alone are saved, spread out into a segment for each day."""

    calendar: Calendar
    numbered: Bins
    # Dates such as 9999-12-31 23:59:59, which need not keep to the calendar.
    apart: list[float] = field(default_factory=list)
    grid: Grid = field(init=False)
    lows: np.ndarray = field(init=False)
    highs: np.ndarray = field(init=False)
    shares: np.ndarray = field(init=False)
    starts: np.ndarray = field(init=False)
    has_missing: bool = field(init=False)

    def __post_init__(self) -> None:
        bins = self.numbered
        segments = [np.arange(low, high + 1, bins.grid.step) for low, high in zip(bins.lows, bins.highs)]
        lengths = np.array([len(segment) for segment in segments], np.intp)
        numbers = np.concatenate([[], *segments]).astype(np.int64)
        self.lows = self.highs = self.calendar.dates(numbers) + self.calendar.time
        for date, number in zip(self.apart, self.calendar.numbers(np.array(self.apart))):
            self.lows[numbers == number] = date
        self.grid, self.has_missing = Grid.of_dates(self.lows), bins.has_missing
        self.shares = np.append(0, np.cumsum(np.repeat(np.diff(bins.shares) / lengths, lengths)))
        self.starts = np.append(0, np.cumsum(lengths))[bins.starts]
