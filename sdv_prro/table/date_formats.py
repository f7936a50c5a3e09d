"""Dates as text or digits: which formats fit, and how to read and write them. Years run from 1 to 9999."""

import datetime
import decimal
import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from sdv_prro.table.headers import BIRTH, DATED, words_of

ISO = 'ISO8601'
_GUESSED_CELLS = 12
_OFFSET = r'^(.*\d:\d\d(?:[.,]\d+)?(?: ?[AP]M)?) ?(Z|UTC|[+-]\d\d(?::?\d\d){0,2})$'
_SHORT_YEAR = re.compile(r'(\d\d?/\d\d?/|\d\d[.-]\d\d[.-]|\d\d?[ -][A-Za-z]{3}[ -])(\d\d)(?=$| )')
# pandas parses into nanoseconds, which reach only from 1677 to 2262.
_FAR_YEAR = r'0\d{3}|1[0-6]\d\d|2[2-9]\d\d|[3-9]\d{3}'
# The formats of dates that are all digits, by their count. Seventeen end in milliseconds.
_DIGIT_FORMATS = {
    6: ['%Y%m', '%y%m%d'],
    8: ['%Y%m%d', '%m%d%Y', '%d%m%Y'],
    10: ['%Y%m%d%H'],
    12: ['%Y%m%d%H%M'],
    14: ['%Y%m%d%H%M%S'],
    17: ['%Y%m%d%H%M%S%f'],
    20: ['%Y%m%d%H%M%S%f'],
}
# Under a name that says nothing of dates, fewer numbers than this can all be dates by chance.
_FEWEST_DIGIT_DATES = 13


def candidate_formats(text: pd.Series) -> list[str]:
    """The formats, month-first before day-first, that a few of these distinct values suggest."""
    formats: dict[str, None] = {}
    for cell in text.iloc[:: max(1, len(text) // _GUESSED_CELLS)]:
        if len(cell) > 40 or not re.search(r'\d', cell) or re.fullmatch(r'\d*[.,]?\d*', cell):
            continue
        short_year = _SHORT_YEAR.match(cell)  # pandas guesses only four-digit years.
        spelt_out = _SHORT_YEAR.sub(r'\g<1>20\2', cell, count=1) if short_year else cell
        for day_first in (False, True):
            guess = guessed_format(spelt_out, day_first) or ''
            if '%Y' in guess and re.search('%[mbB]', guess) and not re.match('%Y.%d', guess):
                formats[guess.replace('%Y', '%y') if short_year else guess] = None
    if any(known.startswith('%Y-%m-%d') for known in formats):
        formats[ISO] = None  # Lets rows differ in whether they give a time or its fractions.
    return list(formats)


def guessed_format(cell: str, day_first: bool = False) -> str | None:
    """The format of one date. pandas guesses none for a far year, so that is replaced."""
    with warnings.catch_warnings(action='ignore', category=UserWarning):
        return guess_datetime_format(re.sub(rf'^([^:]*?)\b({_FAR_YEAR})\b', r'\g<1>2000', cell), day_first)


def digit_formats(digits: pd.Series, name: str) -> list[str]:
    """The formats in which most of these distinct values, such as '20201130', are dates of our times."""
    is_named = DATED.search(words_of(name))
    if not all(map(str.isdecimal, digits)) or not (is_named or len(digits) >= _FEWEST_DIGIT_DATES):
        return []
    width = int(digits.str.len().max())
    formats = _DIGIT_FORMATS.get(width) or _DIGIT_FORMATS.get(width + 1, [])
    # One in 27 numbers of six digits is a date with a short year, so only a name can tell.
    years = {x: read_in_format(digits, x).dt.year for x in formats if is_named or '%y' not in x}
    return [x for x in years if years[x].between(1800, 2199).mean() >= 0.5]


def as_text(cell: object) -> str:
    """A date object in ISO 8601, or the digits that a number shows."""
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    return str(int(decimal.Decimal(str(cell))) if isinstance(cell, float | np.floating) else cell)


def has_offsets(text: pd.Series) -> bool:
    """Whether any of these times ends in an offset from UTC."""
    return bool(text.str.contains(r':\d.*(?:Z|UTC|[+-]\d[\d:]+)$').any())


def split_offsets(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each value without its offset from UTC, and that offset as it is spelt, or ''."""
    parts = text.astype(object).str.extract(_OFFSET)
    return parts[0].where(parts[0].notna(), text), parts[1].where(parts[1].notna(), '')


def read_in_format(text: pd.Series, date_format: str) -> pd.Series:
    """Dates, with NaT where the format does not fit. They have a zone only if one dtype can hold them all."""
    if re.fullmatch('(%[YymdHMS])+', date_format):
        # A number drops its leading zeros, and without them 202011 would pass for 1 January 2020.
        width = len(datetime.datetime(2000, 1, 1).strftime(date_format))
        text = text.str.zfill(width).where(text.str.len() <= width, '')
    may_have_offsets = date_format == ISO or re.search('%[zZ]', date_format)
    if not may_have_offsets or not has_offsets(text):
        return _read(text, date_format)
    clock, offsets = split_offsets(text)
    dates = _read(clock, re.sub(' ?%[zZ]|Z$', '', date_format))
    if offsets.nunique() > 1 or dates.dt.unit != 'ns' or dates.dt.tz:
        return dates
    return pd.to_datetime(text, format=date_format, errors='coerce')


def _read(text: pd.Series, date_format: str) -> pd.Series:
    dates = pd.to_datetime(text, format=date_format, errors='coerce')
    unread = text[dates.isna()]
    unread = unread[unread.str.contains(_FAR_YEAR)]
    far = [_read_far(cell, date_format) for cell in unread]
    if any(far):
        dates = dates.dt.as_unit('us').copy()
        dates[unread.index] = np.array(far, 'datetime64[us]')
    return dates


def _read_far(cell: str, date_format: str) -> datetime.datetime | None:
    try:
        if date_format == ISO:
            return datetime.datetime.fromisoformat(cell)
        return datetime.datetime.strptime(re.sub(r'(\.\d{6})\d+', r'\1', cell), date_format)
    except ValueError:
        return None


def best_readings(text: pd.Series, formats: list[str]) -> dict[str, pd.Series]:
    """The different readings that fit the most values, by format. Several mean an ambiguous column."""
    readings = {date_format: read_in_format(text, date_format) for date_format in formats}
    most = max((dates.count() for dates in readings.values()), default=0)
    best: dict[str, pd.Series] = {}
    for date_format, dates in readings.items():
        if most and dates.count() == most and not any(dates.equals(other) for other in best.values()):
            best[date_format] = dates
    return best


def all_are_dates(text: pd.Series, formats: list[str]) -> bool:
    """Whether each value fits one of the formats, if not all the same one."""
    return bool(np.any([read_in_format(text, x).notna() for x in formats], axis=0).all())


def lies_in_the_past(dates: pd.Series, name: str) -> bool:
    """Whether dates with two-digit years are births, or run on across 68 and 69, where centuries change."""
    years = np.unique(dates.dt.year.dropna())
    runs_on = len(years) > 1 and years[0] + 100 - years[-1] <= min(np.diff(years).max(), 10)
    return bool(runs_on or BIRTH.search(words_of(name)))


def before_today(dates: pd.Series) -> pd.Series:
    """The dates, with those in the future moved back by a century."""
    return dates.mask(dates > pd.Timestamp.now(dates.dt.tz), dates - pd.DateOffset(years=100))


def stays_in_the_future(dates: pd.Series, name: str) -> bool:
    """Whether some dates with two-digit years are read as yet to come, which may be a century late."""
    return not (lies_in_the_past(dates, name) or dates.equals(before_today(dates)))


def as_column(text: pd.Series, dates: pd.Series, date_format: str, name: str) -> pd.Series:
    """A reading in its right century. Times that no dtype holds with their offsets become ISO 8601 text."""
    dates = before_today(dates) if '%y' in date_format and lies_in_the_past(dates, name) else dates
    if dates.dt.tz or not has_offsets(text):
        return dates
    if text.str.match(r'\d{4}-').all():
        return text.astype(object)
    return dates.map(pd.Timestamp.isoformat) + split_offsets(text)[1]


def write_in_format(dates: pd.Series, date_format: str, fraction_digits: int = 6) -> pd.Series:
    """Dates as text. `strftime` alone gives six digits of a second, and drops a year's leading zeros."""
    if fraction_digits != 6 and '%f' in date_format:
        head, _, tail = date_format.partition('%f')
        fractions = dates.dt.strftime('%f').str.ljust(fraction_digits, '0').str[:fraction_digits]
        return write_in_format(dates, head) + fractions + (write_in_format(dates, tail) if tail else '')
    text, early = dates.dt.strftime(date_format).copy(), dates.dt.year < 1000
    text[early] = [date.strftime(date_format.replace('%Y', f'{date.year:04}')) for date in dates[early]]
    return text


def with_full_years(table: pd.DataFrame) -> pd.DataFrame:
    """A table for `to_csv`, which would write the first of January of the year 1 as 1-01-01."""
    table = table.copy(deep=False)
    for position, (_, cells) in enumerate(table.items()):
        if pd.api.types.is_datetime64_dtype(cells) and (cells.dt.year < 1000).any():
            has_times = (cells - cells.dt.normalize()).max() > pd.Timedelta(0)
            spelling = '%Y-%m-%d' + ' %H:%M:%S' * has_times + '.%f' * bool(cells.dt.microsecond.max())
            table.isetitem(position, write_in_format(cells, spelling))
    return table
