"""Give drawn values back in the dtype, zone and spelling that the real column had."""

import datetime
import decimal
import functools
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sdv_prro.state import saved_as
from sdv_prro.table import date_formats
from sdv_prro.table.offsets import Offsets
from sdv_prro.table.people import FEWEST_PEOPLE
from sdv_prro.table.values import codes, dates_from_numbers, label_index, parse_dates

_OBJECT_TYPES = {
    'integer': int,
    'boolean': bool,
    'decimal': lambda number: decimal.Decimal(repr(number)),
    'date': pd.Timestamp.date,
    'datetime': pd.Timestamp.to_pydatetime,
}
_NUMBERS = ('integer', 'floating', 'mixed-integer-float', 'integer-na')


def whole_numbers(digits: pd.Series) -> pd.Series:
    """Text as numbers, or NaN where it is none. Integers that a float would round stay exact."""
    numbers = pd.to_numeric(digits, errors='coerce')
    if numbers.dtype.kind != 'f' or not numbers.abs().max() >= 2**53 or numbers.count() < digits.count():
        return numbers
    return pd.Series([None if pd.isna(x) else int(x) for x in digits], digits.index, dtype=object)


@saved_as('storage')
@dataclass
class StorageType:
    """How a column is stored, in plain terms."""

    # The dtype's name or, for an Arrow dtype, a serialised Arrow schema.
    dtype: str | bytes
    # What the cells are, as `pandas.api.types.infer_dtype` names it.
    cells: str
    # For the `category` dtype: its categories, their own storage, and whether they are ordered.
    categories: tuple[list[Any], 'StorageType', bool] | None = None
    is_date: bool = False
    text_format: str | None = None
    zone: str | None = None
    # For text and objects that carry their offsets from UTC.
    offsets: Offsets | None = None
    fraction_digits: int = 6
    # Whether two-digit years are never in the future.
    is_past: bool = False

    @classmethod
    def of(cls, cells: pd.Series, is_date: bool = False, text_format: str | None = None) -> 'StorageType':
        """Learn a column's storage."""
        dtype = cells.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            inner = cls.of(pd.Series(dtype.categories), is_date, text_format)
            return cls('category', inner.cells, (dtype.categories.tolist(), inner, dtype.ordered), is_date)
        name: str | bytes = str(dtype.subtype if isinstance(dtype, pd.SparseDtype) else dtype)
        if isinstance(dtype, pd.ArrowDtype):
            name = pa.schema([('cells', dtype.pyarrow_dtype)]).serialize().to_pybytes()
        elif isinstance(dtype, pd.StringDtype):
            name = f'string[{dtype.storage}]'
        present = cells.dropna()
        storage = cls(name, pd.api.types.infer_dtype(present), None, is_date)
        if is_date and len(present):
            storage._learn_dates(present.reset_index(drop=True), text_format)
        return storage

    def _learn_dates(self, cells: pd.Series, text_format: str | None) -> None:
        dates = parse_dates(cells, text_format, is_past=False)
        self.zone = dates.dt.tz and pa.timestamp('us', dates.dt.tz).tz
        if cells.dtype.kind == 'M' or self.cells == 'date' or dates.isna().all():
            return
        text, dates = cells.astype(object)[dates.notna()].map(date_formats.as_text), dates.dropna()
        longest = text[text.str.len().idxmax()]
        if self.cells in ('string', *_NUMBERS):
            self.text_format = text_format or date_formats.guessed_format(longest)
            self.is_past = '%y' in (text_format or '') and date_formats.lies_in_the_past(
                dates, str(cells.name)
            )
            if fraction := re.search(r'(?:^\d{14}|:\d\d[.,])(\d+)', longest):
                self.fraction_digits = len(fraction[1])
        # An object in one zone gets its offset from that.
        if (self.cells == 'string' or not self.zone) and date_formats.has_offsets(text):
            self.offsets = Offsets.of(dates, date_formats.split_offsets(text)[1])

    def read_dates(self, cells: pd.Series, text_format: str | None) -> pd.Series:
        """Dates of this column, in its zone and its century."""
        storage = self.categories[1] if self.categories else self
        return parse_dates(cells, text_format, storage.zone, storage.is_past)

    def forget_withheld(self, cells: pd.Series, written: Collection[Any] | None) -> None:
        """Files keep a `category` dtype's list, so cut it down if some cells' values are not `written`.

        Unused values go too, since they may be those of people who were left out of the table.
        """
        if self.categories:
            labels, inner, ordered = self.categories
            counts = cells.value_counts()
            shown = set(counts.index[counts >= FEWEST_PEOPLE] if written is None else written)
            if not shown.issuperset(counts.index[counts > 0]):
                self.categories = [label for label in labels if label in shown], inner, ordered

    def forget_categories(self) -> None:
        """Empty the list of a `category` dtype."""
        if self.categories:
            self.categories = [], *self.categories[1:]

    def restore(self, raw: np.ndarray, labels: pd.Index | None = None, seed: int = 0) -> pd.Series:
        """A column of `Values`, stored as the real one was. Columns with one `seed` draw like offsets."""
        if labels is not None:
            # Converting the labels, not the cells, keeps this quick.
            positions = codes(raw)
            distinct = self.cast(pd.Series(labels, dtype=object)).array
            return pd.Series(distinct.take(positions, allow_fill=True)).pipe(self._keep_object)
        if self.categories:
            return self.cast(self.categories[1].restore(raw, seed=seed))
        if self.offsets:
            return self.cast(self._with_offsets(raw, self.offsets, seed))
        if self.is_date:
            return self.cast(self._dates(raw))
        if self.cells == 'string':
            spell = functools.partial(np.format_float_positional, trim='-')
            return self.cast(pd.Series(raw).map(spell, na_action='ignore'))
        return self.cast(self._objects(pd.Series(raw)))

    def cast(self, cells: pd.Series) -> pd.Series:
        """The cells in this dtype, or in the nearest one that can hold them."""
        if self.categories:
            labels, inner, ordered = self.categories
            every = label_index(list(dict.fromkeys([*labels, *cells.dropna().unique()])))
            return cells.astype(pd.CategoricalDtype(inner.cast(pd.Series(every, dtype=object)), ordered))
        if isinstance(self.dtype, bytes):
            arrow = pa.ipc.read_schema(pa.py_buffer(self.dtype)).field(0).type
            plain = pa.array(cells, from_pandas=True).cast(arrow, safe=False)
            return pd.Series(pd.arrays.ArrowExtensionArray(plain), index=cells.index)
        dtype = pd.api.types.pandas_dtype(self.dtype)
        if isinstance(dtype, np.dtype) and dtype.kind in 'iub' and cells.isna().any():
            return cells
        return cells.astype(dtype)

    def _keep_object(self, cells: pd.Series) -> pd.Series:
        return cells.astype(object) if self.dtype == 'object' else cells

    def _dates(self, raw: np.ndarray) -> pd.Series:
        positions, distinct = pd.factorize(raw, use_na_sentinel=False)
        dates = dates_from_numbers(distinct)
        if self.zone:
            zone = pa.timestamp('us', self.zone).to_pandas_dtype().tz
            dates = dates.tz_localize(zone, ambiguous=np.ones(len(dates), bool), nonexistent='shift_forward')
        cells = pd.Series(dates)
        if self.text_format:
            cells = date_formats.write_in_format(cells, self.text_format, self.fraction_digits)
            cells = cells if self.cells == 'string' else whole_numbers(cells)
        elif self.cells == 'string':
            cells = cells.map(datetime.datetime.isoformat, na_action='ignore')
        return self._objects(cells).take(positions).reset_index(drop=True)

    def _with_offsets(self, raw: np.ndarray, offsets: Offsets, seed: int) -> pd.Series:
        dates = pd.Series(dates_from_numbers(raw))
        spelling = (self.text_format or '%Y-%m-%dT%H:%M:%S.%f').removesuffix('%z').removesuffix('%Z')
        text = date_formats.write_in_format(dates, spelling.removesuffix('Z'), self.fraction_digits)
        text += offsets.draw(dates, np.random.default_rng(seed))
        if self.cells == 'string':
            return text
        return pd.Series(
            [None if pd.isna(x) else datetime.datetime.fromisoformat(x) for x in text], dtype=object
        )

    def _objects(self, cells: pd.Series) -> pd.Series:
        """Python values of the real column's type, where it held such."""
        if self.dtype != 'object' or self.cells not in _OBJECT_TYPES:
            return cells
        convert: Any = _OBJECT_TYPES[self.cells]
        return pd.Series([None if pd.isna(cell) else convert(cell) for cell in cells], dtype=object)
