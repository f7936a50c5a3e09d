"""Decide what a column of text holds: numbers, dates, true and false, or just text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import InputError
from sdv_prro.files import numbers
from sdv_prro.files.notices import notice
from sdv_prro.table.date_formats import all_are_dates, as_column, best_readings, candidate_formats

# These mean "missing" among numbers, dates and booleans only. Among text they are values.
_PLACEHOLDERS = (
    r'(?i)^(?:|n/?a|n\.a\.|<na>|nan|nat|null|none|\\n|[?.–—-]|--|[-+]?inf(?:inity)?'
    r'|#(?:n/a|div/0!|value!|ref!|name\?|num!|null!))$'
)
# A leading zero, a dialling prefix, or more digits than a float keeps.
_CODE = r'^(?:0\d+(?:[.,]\d+)?|\+\d{8,}|\d{16,})$'
_AMOUNT = rf'{numbers.CURRENCY}|%|\d[.,]\d'
_FEW_VALUES = 10
_STRAY_SHARE = 0.1
_PREVAILING_SHARE = 2 / 3


class TextColumn:
    """One column's cells, indexed by row number. Each different value is looked at once.

    `text` holds the filled values, `values` those that are no placeholders, and `digits` the same with plain
    signs and without `unit`. `fitting` tells which of them are numbers, for each decimal mark that fits most.
    The sdtype 'verbatim' keeps the cells as they are spelt.
    """

    def __init__(self, cells: pd.Series, missing: Sequence[str], declared: Mapping[str, Any]) -> None:
        self.name, self.rows = cells.name, cells.index
        self.sdtype = 'verbatim' if declared.get('datetime_format') else declared.get('sdtype')
        self.codes, distinct = pd.factorize(cells)
        self.counts = pd.Series(np.bincount(self.codes))
        text = pd.Series(distinct).str.strip()
        is_ascii = not text.str.contains(r'[^\x00-\x7f]').any()
        self.text = (text if is_ascii else text.str.normalize('NFC'))[~text.isin(['', *missing])]
        self.values = self.text[~self.text.str.contains(_PLACEHOLDERS)]
        signed = numbers.plain_signs(self.values if is_ascii else self.values.str.normalize('NFKC'))
        digits, self.unit = numbers.split_unit(signed)
        self.digits = digits[~digits.str.contains(_PLACEHOLDERS)] if self.unit else digits
        fits = {mark: numbers.fits(self.digits, mark) for mark in '.,'}
        most = max(fit.sum() for fit in fits.values())
        self.fitting = {mark: fit for mark, fit in fits.items() if fit.sum() == most}

    def typed(self, decimal: str | None, date_formats: list[str]) -> pd.Series:
        """The column in its type. `decimal` settles numbers that either mark would fit."""
        values = self._parsed(decimal, date_formats)
        if values is None:
            values = (self.text if self.sdtype in ('id', 'verbatim') else self._in_one_case()).astype(object)
        elif len(gaps := self.text[~self.text.index.isin(values.index)]):
            self._notice(f'has {self._count(gaps):,} cells such as {gaps.iloc[0]!r}, read as missing')
        if len(values) < len(self.counts) and values.dtype.kind in 'ib':
            values = values.convert_dtypes()
        return values.reindex(self.counts.index).take(self.codes).reset_index(drop=True)

    def _parsed(self, decimal: str | None, date_formats: list[str]) -> pd.Series | None:
        if self.sdtype in ('text', 'verbatim') or (self.values.empty and self.sdtype != 'numerical'):
            return None
        if (dates := self._dates(date_formats)) is not None:
            return dates
        if len(lower := self.values.str.lower()) and lower.isin(['true', 'false']).all():
            return (lower == 'true').astype(bool)
        values = self._numbers(decimal)
        return self._dates(candidate_formats(self.values)) if values is None else values

    def _in_one_case(self) -> pd.Series:
        """The text, with values that differ only in letter case given the spelling that prevails."""
        lower = self.text.str.lower()
        if lower.is_unique:
            return self.text
        counts = self.counts[self.text.index]
        share = counts.groupby(self.text).transform('sum') / counts.groupby(lower).transform('sum')
        usual = self.text.where(share > _PREVAILING_SHARE).groupby(lower).transform('first')
        if len(rare := self.text[usual.notna() & (share < _PREVAILING_SHARE)]):
            self._notice(f'has cells such as {rare.iloc[0]!r}, read as the usual {usual[rare.index[0]]!r}')
        if len(rivals := self.text[usual.isna()]):
            notice(f'Column {self.name!r} has {rivals.iloc[0]!r} in several letter cases, which stay apart.')
        return usual.fillna(self.text)

    def _numbers(self, decimal: str | None) -> pd.Series | None:
        # A few whole numbers with a word, such as '36 months', are better left as categories.
        is_few = len(self.values) <= _FEW_VALUES
        are_labels = self.unit and is_few and not self.values.str.contains(_AMOUNT).any()
        if self.sdtype != 'numerical' and (are_labels or self.digits.str.contains(_CODE).any()):
            return None
        mark = decimal if decimal in self.fitting else next(iter(self.fitting))
        if not self._holds('numerical', self.fitting[mark]):
            return None
        is_open = decimal is None and len(self.fitting) > 1
        if is_open and len(unclear := self.digits[self.digits.str.fullmatch(numbers.AMBIGUOUS)]):
            advice = "Name the decimal mark with `decimal='.'` or `decimal=','`."
            raise InputError(f'{self._cell(unclear)}, in which the mark may also group thousands. {advice}')
        if mark == ',' and decimal != ',':
            self._notice('is read as numbers with a decimal comma')
        if self.unit:
            self._notice(f'is read as numbers, without {self.unit!r}')
        values = numbers.to_numbers(self.digits, mark)
        # Spellings such as 250.0 beside 250.00 may be different codes.
        fractions = self.digits[values.duplicated(keep=False) & self.digits.str.contains(f'[{mark}]')]
        if len(alike := fractions[values[fractions.index].duplicated() & ~fractions.duplicated()]):
            self._notice(f'is read as numbers, though it spells {alike.iloc[0]!r} in more than one way')
        return values

    def _dates(self, formats: list[str]) -> pd.Series | None:
        if self.sdtype not in (None, 'datetime') or not (readings := best_readings(self.values, formats)):
            return None
        (date_format, dates), *others = readings.items()
        if dates.hasnans and all_are_dates(self.values, formats):
            self.sdtype = 'datetime'  # All are dates, in mixed spellings: that is no column of text.
        if not self._holds('datetime', dates.notna()):
            return None
        if others:
            other_format, other_dates = others[0]
            advice = f'Pass `date_format={date_format!r}` or `date_format={other_format!r}`.'
            raise InputError(f'{self._cell(dates[dates != other_dates])}, which can be two dates. {advice}')
        dates = as_column(self.values, dates, date_format, str(self.name))
        if '%y' in date_format:
            self._notice(f'has two-digit years, read as {str(dates.min())[:4]} to {str(dates.max())[:4]}')
        return dates

    def _holds(self, sdtype: str, fits: pd.Series) -> bool:
        """Whether all values fit. A few that do not are more likely slips than proof of a text column."""
        if fits.all():
            return True
        strays, good = self.values[fits.index[~fits]], fits[fits]
        is_lone = self._count(strays) == 1 and self._count(good) > 2
        are_few = self._count(strays) <= _STRAY_SHARE * self._count(fits) and len(good) > _FEW_VALUES
        are_codes = len(strays) > 2 and strays.str.contains(r'^[A-Z]+-?\d[\d.]*$|^\d+[A-Z]+$').mean() > 0.5
        if self.sdtype != sdtype and (self.sdtype or are_codes or not (is_lone or are_few)):
            return False
        row, kind = self._row(strays), 'numbers' if sdtype == 'numerical' else 'dates'
        header = f', `header_row={row}`' if row == self.rows[0] else ''
        advice = f'`missing={strays.iloc[0]!r}`, `drop_row={row}`{header} or `text={self.name!r}`'
        raise InputError(f'{self._cell(strays)}, which is unlike its {kind}. Pass {advice}.')

    def _count(self, values: pd.Series) -> int:
        return int(self.counts[values.index].sum())

    def _row(self, values: pd.Series) -> int:
        return int(self.rows[np.argmax(self.codes == values.index[0])])

    def _cell(self, values: pd.Series) -> str:
        return f'Row {self._row(values)} of column {self.name!r} has {self.text[values.index[0]]!r}'

    def _notice(self, change: str) -> None:
        notice(f'Column {self.name!r} {change}. To keep it as it is spelt, pass `text={self.name!r}`.')
