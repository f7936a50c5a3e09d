"""Which formats a column of text may be dates in. Reading files and detecting types share this."""

import re
import warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format

ISO = 'ISO8601'
_GUESSED_CELLS = 12
_OFFSET = r':\d\d(?:\.\d+)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)$'
_SHORT_YEAR = re.compile(r'(\d\d?/\d\d?/|\d\d[.-]\d\d[.-]|\d\d?[ -][A-Za-z]{3}[ -])(\d\d)(?=$| )')


def candidate_formats(text: pd.Series) -> list[str]:
    """The formats, month-first before day-first, that a few of these distinct values suggest."""
    formats: dict[str, None] = {}
    for cell in text.iloc[:: max(1, len(text) // _GUESSED_CELLS)]:
        if len(cell) > 40 or not re.search(r'\d', cell) or re.fullmatch(r'\d*[.,]?\d*', cell):
            continue
        short_year = _SHORT_YEAR.match(cell)  # pandas guesses only four-digit years.
        spelt_out = _SHORT_YEAR.sub(r'\g<1>20\2', cell, count=1) if short_year else cell
        for day_first in (False, True):
            with warnings.catch_warnings(action='ignore', category=UserWarning):
                guess = guess_datetime_format(spelt_out, dayfirst=day_first) or ''
            if '%Y' in guess and re.search('%[mbB]', guess) and not re.match('%Y.%d', guess):
                formats[guess.replace('%Y', '%y') if short_year else guess] = None
    if any(known.startswith('%Y-%m-%d') for known in formats):
        formats[ISO] = None  # Lets rows differ in whether they give a time or its fractions.
    return list(formats)


def read_in_format(text: pd.Series, date_format: str) -> pd.Series:
    """Dates, with NaT where the format does not fit. Times whose offsets differ come back in UTC."""
    offsets = text.str.extract(_OFFSET, expand=False).nunique(dropna=False)
    return pd.to_datetime(text, format=date_format, errors='coerce', utc=offsets > 1)


def best_readings(text: pd.Series, formats: list[str]) -> dict[str, pd.Series]:
    """The different readings that fit the most values, by format. Several mean an ambiguous column."""
    readings = {date_format: read_in_format(text, date_format) for date_format in formats}
    most = max((dates.count() for dates in readings.values()), default=0)
    best: dict[str, pd.Series] = {}
    for date_format, dates in readings.items():
        if most and dates.count() == most and not any(dates.equals(other) for other in best.values()):
            best[date_format] = dates
    return best
