"""A table as float arrays: the one form that rules, tokenizers and models all read."""

import datetime
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sdv_prro.errors import InputError, RuleError
from sdv_prro.table import date_formats

DAY = 86_400e6


@dataclass
class Values:
    """Columns as float64, NaN where missing.

    A number is itself, a date is its microseconds since 1970 on its own wall clock, and a category is
    its position in `categories`.
    """

    raw: dict[str, np.ndarray]
    categories: dict[str, pd.Index] = field(default_factory=dict)
    # The date columns, each with the format of its text.
    dates: dict[str, str | None] = field(default_factory=dict)
    # The time zones of the date columns that were read from a table and have one.
    zones: dict[str, datetime.tzinfo] = field(default_factory=dict)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, columns: Mapping[str, Mapping[str, Any]]) -> 'Values':
        """Read those of the metadata's `columns` that the frame has."""
        values = cls({})
        for label, cells in frame.items():
            if (name := str(label)) not in columns:
                continue
            sdtype = columns[name]['sdtype']
            if sdtype == 'datetime':
                values.dates[name] = columns[name].get('datetime_format')
                dates = parse_dates(cells, values.dates[name])
                values.raw[name] = date_numbers(dates)
                values.zones |= {name: dates.dt.tz} if dates.dt.tz else {}
            elif is_quantity(cells, sdtype):
                values.raw[name] = numbers(cells)
            else:
                values.raw[name], values.categories[name] = category_codes(cells)
        return values

    def __len__(self) -> int:
        return len(next(iter(self.raw.values()), ()))

    def __getitem__(self, name: str) -> np.ndarray | pd.Categorical:
        if name not in self.categories:
            return self.raw[name]
        return pd.Categorical.from_codes(codes(self.raw[name]), self.categories[name])

    def take(self, rows: np.ndarray | slice) -> 'Values':
        """The given rows."""
        return self.with_raw({name: column[rows] for name, column in self.raw.items()})

    def with_raw(self, raw: dict[str, np.ndarray]) -> 'Values':
        """Other rows, with the same categories, date formats and zones."""
        return Values(raw, self.categories, self.dates, self.zones)

    def renumbered(self, template: 'Values') -> 'Values':
        """The same cells, with categories numbered as in `template`. Any that it lacks come after its own."""
        raw, categories = dict(self.raw), dict(template.categories)
        for name in self.categories.keys() & template.categories.keys():
            positions = {label: position for position, label in enumerate(template.categories[name])}
            moved = [positions.setdefault(label, len(positions)) for label in self.categories[name]]
            raw[name] = np.array([*moved, np.nan])[codes(raw[name])]
            categories[name] = label_index(list(positions))
        return Values(raw, categories, template.dates)

    def append(self, others: Iterable['Values']) -> 'Values':
        """These rows and then those of `others`, which have the same columns and categories."""
        parts = [self, *others]
        return self.with_raw({name: np.concatenate([part.raw[name] for part in parts]) for name in self.raw})

    def complete(self, names: Iterable[str]) -> np.ndarray:
        """The rows in which none of these columns is missing."""
        return ~np.logical_or.reduce([np.isnan(self.raw[name]) for name in names])

    def check_one_clock(self, names: Iterable[str]) -> None:
        """Dates are wall-clock times, so those of different zones cannot be compared."""
        zones = {str(self.zones[name]): name for name in names if name in self.zones}
        if len(zones) > 1:
            listed = ' and '.join(f'{name!r} ({zone})' for zone, name in zones.items())
            raise RuleError(f'A rule ties {listed} together. Convert them to one time zone first.')

    def numeric(self, name: str) -> np.ndarray:
        """A column as quantities, also where it is a category whose values are numbers or dates."""
        if name not in self.categories:
            return self.raw[name]
        labels = pd.Series(self.categories[name], name=name).infer_objects()
        quantities = date_numbers(labels) if labels.dtype.kind == 'M' else numbers(labels)
        return np.append(quantities, np.nan)[codes(self.raw[name])]

    def encode(self, name: str, literals: Iterable[Any]) -> np.ndarray:
        """What a user's spellings are in `raw[name]`. A category that the column lacks becomes -1."""
        literals = list(literals)
        if name in self.categories:
            positions = {label: position for position, label in enumerate(self.categories[name])}
            if isinstance(next(iter(positions), None), datetime.date):
                positions |= {label.isoformat(): position for label, position in positions.items()}
            return np.array([np.nan if pd.isna(x) else positions.get(x, -1) for x in literals], float)
        if name in self.dates:
            return np.array(
                [_date_literal(name, x, self.dates[name], self.zones.get(name)) for x in literals]
            )
        return numbers(pd.Series(literals, dtype=object, name=name))

    def decode(self, name: str, raw: np.ndarray) -> list[Any]:
        """The inverse of `encode`, as Python values, with None for missing."""
        if name in self.categories:
            labels = [*self.categories[name], None]
            return [labels[code] for code in codes(raw)]
        if name in self.dates:
            return [None if pd.isna(date) else date.isoformat() for date in dates_from_numbers(raw)]
        return [None if np.isnan(number) else number for number in raw.tolist()]


def codes(raw: np.ndarray) -> np.ndarray:
    """Category positions as integers, with -1 for missing, so that they index a table's last entry."""
    return np.fmax(raw, -1).astype(np.intp)


def category_codes(cells: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each cell's position among the values present, and those values."""
    positions, labels = pd.factorize(cells)
    plain = [label.item() if isinstance(label, np.generic) else label for label in labels]
    return np.where(positions < 0, np.nan, positions), label_index(plain)


def label_index(labels: list[Any]) -> pd.Index:
    """An index that keeps each label as the Python value that it is."""
    return pd.Index(labels, dtype=object, tupleize_cols=False)


def label_text(value: Any) -> str:
    """The same text for 1, 1.0 and '1'."""
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value)


def holds_numbers(cells: pd.Series) -> bool:
    """Whether every cell that is present is a number, and not a boolean."""
    present = cells.cat.categories if isinstance(cells.dtype, pd.CategoricalDtype) else cells
    return pd.api.types.infer_dtype(present, skipna=True) in ('integer', 'floating', 'mixed-integer-float')


def is_quantity(cells: pd.Series, sdtype: str) -> bool:
    """Whether a column is read as numbers or dates, and not as categories."""
    return sdtype in ('numerical', 'datetime') or (sdtype == 'ordinal' and holds_numbers(cells))


def numbers(cells: pd.Series) -> np.ndarray:
    """A column of numbers, however it is stored."""
    try:
        quantities = cells.astype(object) if cells.dtype.kind == 'O' else cells
        plain = pd.to_numeric(quantities).to_numpy(dtype=float, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise InputError(f'Column {cells.name!r} takes numbers: {error}') from error
    if cells.dtype.kind == 'f' and getattr(cells.dtype, 'subtype', cells.dtype).itemsize == 4:
        # Go by the digits that the user sees: widened directly, 0.1 would become 0.10000000149.
        return pa.array(plain.astype(np.float32)).cast(pa.string()).cast(pa.float64()).to_numpy().copy()
    return plain


def check_finite(raw: np.ndarray, name: str) -> None:
    """Raise if a column holds a number that no bin can."""
    if np.isinf(raw).any():
        raise InputError(f'Column {name!r} holds an infinite number. Replace it, or make it missing.')


def as_floats(cells: pd.Series, sdtype: str) -> np.ndarray:
    """A column of numbers as they are, or one of dates in days since 1970."""
    if sdtype == 'datetime' and not holds_numbers(cells):
        return date_numbers(parse_dates(cells, None)) / DAY
    return numbers(cells)


def parse_dates(
    cells: pd.Series, text_format: str | None, zone: str | None = None, is_past: bool | None = None
) -> pd.Series:
    """A column of dates, however it is stored, in a NumPy-backed dtype.

    Args:
        cells: Dates, or their text or digits.
        text_format: How those are spelt. Guessed by default.
        zone: Where to move times that have an offset. Otherwise each keeps its own wall clock.
        is_past: Whether two-digit years are never in the future. By default the column shows it.
    """
    if isinstance(cells.dtype, pd.ArrowDtype):
        plain = pa.array(cells).to_pandas(date_as_object=False)
        cells = pd.Series(plain.array, index=cells.index, name=cells.name)
    if cells.dtype.kind == 'M':
        return cells.dt.tz_convert(zone) if zone and cells.dt.tz else cells
    # Equal instants with different offsets are equal objects, so those are not merged.
    is_text = pd.api.types.infer_dtype(cells) in ('string', 'categorical') or holds_numbers(cells)
    positions, distinct = pd.factorize(cells) if is_text else (np.arange(len(cells)), cells)
    try:
        dates = _read_dates(pd.Series(distinct.tolist(), dtype=object), text_format, zone)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f'Column {cells.name!r} takes dates: {str(error).splitlines()[0]}') from error
    if '%y' in (text_format or ''):
        is_past = date_formats.lies_in_the_past(dates, str(cells.name)) if is_past is None else is_past
        dates = date_formats.before_today(dates) if is_past else dates
    return pd.Series(dates.array.take(positions, allow_fill=True), cells.index, name=cells.name)


def _read_dates(cells: pd.Series, text_format: str | None, zone: str | None) -> pd.Series:
    present = cells[cells.notna() & ~cells.isin(['', 'NaT', 'nan'])]
    is_spelt = present.map(lambda cell: not isinstance(cell, datetime.date | np.datetime64)).any()
    if not is_spelt or (not text_format and holds_numbers(present)):
        zones = {str(getattr(cell, 'tzinfo', None)) for cell in present}
        with suppress(pd.errors.OutOfBoundsDatetime):
            if len(zones) <= 1:
                return parse_dates(pd.to_datetime(cells), None, zone)
    text = present.map(date_formats.as_text)
    formats = [text_format] if text_format and is_spelt else date_formats.candidate_formats(text)
    readings = (date_formats.read_in_format(text, x) for x in [*formats, date_formats.ISO])
    dates = next(readings)
    if dates.hasnans and not text_format:
        dates = next((x for x in readings if not x.hasnans), dates)
    if dates.hasnans:
        # pandas reads a mix of text and date objects, and otherwise says what is wrong.
        dates = pd.to_datetime(present.map(str) if holds_numbers(present) else present, format=text_format)
    elif zone and not dates.dt.tz and (date_formats.split_offsets(text)[1] != '').all():
        with suppress(pd.errors.OutOfBoundsDatetime):
            dates = pd.to_datetime(text, format=text_format or date_formats.ISO, utc=True)
    return parse_dates(dates.reindex(cells.index), None, zone)


def date_numbers(dates: pd.Series) -> np.ndarray:
    """Microseconds since 1970 on the column's wall clock, so that midnights stay whole days."""
    stamps = dates.dt.tz_localize(None).to_numpy()
    present = ~np.isnat(stamps)
    if stamps.dtype == 'datetime64[ns]' and present.any():
        # Nanoseconds are dropped, but never so that a time falls before the column's first.
        nanoseconds = stamps[present].view(np.int64)
        exact = np.maximum(nanoseconds // 1000, min(-(-nanoseconds.min() // 1000), nanoseconds.max() // 1000))
    else:
        exact = stamps[present].astype('datetime64[us]').view(np.int64)
    # Floats skip microseconds after 2255. Rounding outwards could leave the year 9999.
    raw, nearest = np.full(len(stamps), np.nan), exact.astype(float)
    raw[present] = np.where(
        np.abs(nearest.astype(np.int64)) > np.abs(exact), np.nextafter(nearest, 0), nearest
    )
    return raw


def dates_from_numbers(raw: np.ndarray) -> pd.DatetimeIndex:
    """The inverse of `date_numbers`, without a zone."""
    missing = np.isnan(raw)
    exact = np.where(missing, 0, raw).astype(np.int64)
    if (far := np.abs(exact) > 2**53).any():
        # Where floats skip microseconds, give back the whole millisecond, or the .999999, that was skipped.
        whole = (exact + 500) // 1000 * 1000
        whole -= (whole > exact) & (whole % 10**6 == 0)
        exact = np.where(far & (np.abs(whole - exact) < np.spacing(np.abs(raw))), whole, exact)
    stamps = exact.view('datetime64[us]')
    stamps[missing] = np.datetime64('NaT', 'us')
    return pd.DatetimeIndex(stamps)


def _date_literal(name: str, literal: Any, text_format: str | None, zone: datetime.tzinfo | None) -> float:
    """A date in the column's own format or in ISO 8601. Other spellings could be read two ways."""
    if pd.isna(literal):
        return np.nan
    if not isinstance(literal, datetime.date | np.datetime64):
        text = pd.Series([date_formats.as_text(literal)])
        readings = (date_formats.read_in_format(text, x)[0] for x in (text_format, date_formats.ISO) if x)
        date = next((reading for reading in readings if not pd.isna(reading)), None)
        if date is None:
            raise InputError(f"Column {name!r} takes dates such as '2024-12-31', not {literal!r}.")
        literal = date
    stamp = pd.Timestamp(literal)
    if zone and stamp.tz and (local := stamp.tz_convert(zone)).utcoffset() != stamp.utcoffset():
        raise InputError(
            f'Column {name!r} keeps the time of {zone}, so write {stamp} as {local.isoformat()!r}.'
        )
    return float(date_numbers(pd.Series(np.array([stamp.tz_localize(None).asm8])))[0])


def with_text_names(table: pd.DataFrame) -> pd.DataFrame:
    """A view of the table with text column names and a plain index."""
    table = table.set_axis([str(label) for label in table], axis=1, copy=False)
    if table.columns.has_duplicates:
        raise InputError(f'Column {table.columns[table.columns.duplicated()][0]!r} appears more than once.')
    return table.set_axis(pd.RangeIndex(len(table)), copy=False)
