"""Decide what a column of text holds: numbers, dates, true and false, or just text."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import InputError
from sdv_prro.files import numbers
from sdv_prro.table.date_formats import best_readings, candidate_formats, parse_dates

# These mean "missing" among numbers, dates and booleans only. Among text they are values.
_PLACEHOLDERS = (
    r'(?i)^(?:n/?a|n\.a\.|<na>|nan|nat|null|none|\\n|[?.–—-]|--|[-+]?inf(?:inity)?'
    r'|#(?:n/a|div/0!|value!|ref!|name\?|num!|null!))$'
)
# A leading zero, a dialling prefix, or more digits than a float keeps.
_CODE = r'^(?:0\d+|\+\d{8,}|\d{16,})$'
_FEW_VALUES = 10
_STRAY_SHARE = 0.1


class TextColumn:
    """One column's cells, indexed by row number. Each different value is looked at once."""

    def __init__(self, cells: pd.Series, missing: Sequence[str], declared: Mapping[str, Any]) -> None:
        self.name = cells.name
        self.rows = cells.index
        self.sdtype = declared.get('sdtype')
        self.declared_format = declared.get('datetime_format')
        self.codes, distinct = pd.factorize(cells)
        text = pd.Series(distinct).str.strip()
        self.is_ascii = not text.str.contains(r'[^\x00-\x7f]').any()
        self.text = (text if self.is_ascii else text.str.normalize('NFC'))[~text.isin(['', *missing])]
        self.counts = np.bincount(self.codes)
        self.values = self.text[~self.text.str.contains(_PLACEHOLDERS)]

    def as_text(self) -> pd.Series:
        """The cells as they are spelt, without their padding."""
        return self._expand(self.text.astype(object))

    def typed(self, decimal: str | None, date_formats: Sequence[str]) -> pd.Series:
        """The column in its type. `decimal` settles numbers that either mark would fit."""
        if (
            self.declared_format
            or self.sdtype == 'text'
            or (self.values.empty and self.sdtype != 'numerical')
        ):
            return self.as_text()
        for read in (
            lambda: self._dates(list(date_formats)),
            self._booleans,
            lambda: self._numbers(decimal),
            lambda: self._dates(candidate_formats(self.values)),
        ):
            if (values := read()) is not None:
                break
        else:
            return self.as_text()
        if len(values) < len(self.text):
            placeholders = self.text.drop(values.index)
            warnings.warn(
                f'Column {self.name!r}: {self._count(placeholders):,} cells such as {placeholders.iloc[0]!r} '
                f'are read as missing. To keep them as a category, pass --text {self.name!r}.',
                stacklevel=2,
            )
        return self._expand(values)

    @cached_property
    def unit(self) -> str | None:
        """What stands beside each number. A few values such as '36 months' are better left as categories."""
        is_amount = len(self.values) > _FEW_VALUES or self.sdtype == 'numerical'
        return numbers.shared_unit(numbers.plain_signs(self.values)) if is_amount else None

    @cached_property
    def digits(self) -> pd.Series:
        """The values with plain digits and signs, and without their unit."""
        text = numbers.plain_signs(self.values if self.is_ascii else self.values.str.normalize('NFKC'))
        return text.str.replace(self.unit, '', regex=False).str.strip() if self.unit else text

    @cached_property
    def fitting(self) -> dict[str, pd.Series]:
        """For the decimal mark, or both, under which most values are numbers: which values those are."""
        fits = {mark: numbers.fits(self.digits, mark) for mark in '.,'}
        most = max(fit.sum() for fit in fits.values())
        return {mark: fit for mark, fit in fits.items() if fit.sum() == most}

    def proven_decimal(self) -> str | None:
        """The one decimal mark under which every value is a number."""
        (mark, fit), *others = self.fitting.items()
        return mark if fit.all() and not others else None

    def _numbers(self, decimal: str | None) -> pd.Series | None:
        if self.sdtype != 'numerical' and self.digits.str.contains(_CODE).any():
            return None
        mark = decimal if decimal in self.fitting else next(iter(self.fitting))
        if not self._holds('numerical', self.fitting[mark]):
            return None
        if decimal is None and len(self.fitting) > 1:
            unclear = self.values[self.digits.str.fullmatch(numbers.AMBIGUOUS)]
            if len(unclear):
                raise InputError(
                    f'{self._cell(unclear)}, in which the mark may be a decimal mark or may group thousands. '
                    "Name the decimal mark with --decimal '.' or --decimal ','."
                )
        if mark == ',' != decimal:
            warnings.warn(
                f'Column {self.name!r} is read with a decimal comma. If its values are lists or codes, '
                f'pass --text {self.name!r}.',
                stacklevel=2,
            )
        if self.unit:
            warnings.warn(f'Column {self.name!r} is read as numbers, without {self.unit!r}.', stacklevel=2)
        return numbers.to_numbers(self.digits, mark)

    def _booleans(self) -> pd.Series | None:
        lower = self.values.str.lower()
        return (lower == 'true').astype(bool) if len(lower) and lower.isin(['true', 'false']).all() else None

    def _dates(self, formats: list[str]) -> pd.Series | None:
        if self.sdtype not in (None, 'datetime') or not formats:
            return None
        text = self.values.astype(object)
        readings = best_readings(text, formats)
        if not readings:
            return None
        (date_format, dates), *others = readings.items()
        if dates.hasnans:
            in_any_format = pd.concat([parse_dates(text, other).notna() for other in formats], axis=1)
            if in_any_format.any(axis=1).all() and self.sdtype is None:
                self.sdtype = 'datetime'  # All are dates, in mixed spellings: that is no column of text.
        if not self._holds('datetime', dates.notna()):
            return None
        if others:
            other_format, other_dates = others[0]
            raise InputError(
                f'{self._cell(text[dates != other_dates])}, which can be read as two dates. '
                f"Pass --date-format '{date_format}' or --date-format '{other_format}'."
            )
        if '%y' in date_format:
            warnings.warn(f'Column {self.name!r}: two-digit years are read as 1969 to 2068.', stacklevel=2)
        return dates

    def _holds(self, sdtype: str, fits: pd.Series) -> bool:
        """Whether all values fit. A few that do not are more likely slips than proof of a text column."""
        strays, good = self.values[~fits], self.values[fits]
        if strays.empty:
            return True
        is_lone = self._count(strays) == 1 and self._count(good) > 2
        are_few = self._count(strays) <= _STRAY_SHARE * self._count(self.values) and len(good) > _FEW_VALUES
        are_codes = len(strays) > 2 and strays.str.contains(r'^[A-Z]+-?\d[\d.]*$|^\d+[A-Z]+$').mean() > 0.5
        if self.sdtype == sdtype or (self.sdtype is None and (is_lone or are_few) and not are_codes):
            row = self._row(strays)
            kind = 'numbers' if sdtype == 'numerical' else 'dates'
            header = f', take it as the header with --header-row {row}' if row == self.rows[0] else ''
            raise InputError(
                f'{self._cell(strays)}, which is unlike its {kind}. Read that as missing with --missing '
                f'{strays.iloc[0]!r}, leave the row out with --drop-row {row}{header}, or read the column '
                f'as text with --text {self.name!r}.'
            )
        return False

    def _expand(self, values: pd.Series) -> pd.Series:
        """From one entry for each different value to one for each row."""
        if len(values) < len(self.counts) and values.dtype.kind in 'ib':
            values = values.convert_dtypes()
        return values.reindex(range(len(self.counts))).take(self.codes).reset_index(drop=True)

    def _count(self, values: pd.Series) -> int:
        return int(self.counts[values.index].sum())

    def _row(self, values: pd.Series) -> int:
        return int(self.rows[np.argmax(self.codes == values.index[0])])

    def _cell(self, values: pd.Series) -> str:
        return f'Row {self._row(values)} of column {self.name!r} has {values.iloc[0]!r}'
