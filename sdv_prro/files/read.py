"""Read a table from a CSV, TSV, Parquet or xlsx file."""

import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from sdv_prro.errors import InputError, nearest
from sdv_prro.files.cells import TextColumn
from sdv_prro.files.layout import text_table
from sdv_prro.files.numbers import AMBIGUOUS
from sdv_prro.files.rows import sheet_rows, text_rows

_PARQUET = ('.parquet', '.pq')
_WORKBOOK = ('.xlsx', '.xlsm')
_UNREAD = ('.xls', '.xlsb', '.ods', '.numbers', '.json', '.jsonl', '.pkl', '.feather', '.sav', '.dta')


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    drop_row: Collection[int] = (),
    decimal: str | None = None,
    date_format: str | Sequence[str] = (),
    missing: str | Sequence[str] = (),
    text: str | Sequence[str] = (),
    drop: str | Sequence[str] = (),
    columns: Mapping[str, Mapping[str, Any]] | None = None,
) -> pd.DataFrame:
    """A typed table. Input that could be read in two ways raises `InputError`, which names the option.

    The keywords are the command line's flags of the same names. `columns` is a metadata table's
    `columns`, whose types take precedence over what the cells suggest.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    date_format, missing, text, drop = (
        [x] if isinstance(x, str) else x for x in (date_format, missing, text, drop)
    )
    separator = '\t' if separator in ('tab', r'\t') else separator
    try:
        if not path.exists():
            raise InputError('There is no such file.')
        if suffix in _UNREAD:
            raise InputError(f'{suffix} files are not read. Save the table as CSV, xlsx or Parquet.')
        if decimal not in (None, '.', ',') or (separator is not None and len(separator) != 1):
            raise InputError("--decimal takes '.' or ',', and --separator takes one character or 'tab'.")
        if is_parquet(path):
            _refuse(sheet=sheet, encoding=encoding, separator=separator, header_row=header_row, text=text)
            _refuse(drop_row=drop_row, decimal=decimal, date_format=date_format, missing=missing)
            return without(_read_parquet(path), drop)
        if suffix in _WORKBOOK:
            _refuse(encoding=encoding, separator=separator)
            cells = text_table(_choose_sheet(path, sheet), header_row, drop_row)
        else:
            _refuse(sheet=sheet)
            rows, separator = text_rows(path, encoding, separator)
            cells = text_table(rows, header_row, drop_row)
        _require(cells, text, '--text')
        cells = without(cells, drop)
        found = {name: TextColumn(cells[name], missing, (columns or {}).get(name, {})) for name in cells}
        if decimal is None and separator is not None:
            decimal = _file_decimal([found[name] for name in found if name not in text], separator)
        return pd.DataFrame(
            {
                name: column.as_text() if name in text else column.typed(decimal, date_format)
                for name, column in found.items()
            }
        )
    except InputError as error:
        raise InputError(f"Cannot read '{path}'. {error}") from error


def is_parquet(path: Path) -> bool:
    """Whether the path names a Parquet file, or a folder, which is taken to hold such files."""
    return path.suffix.lower() in _PARQUET or path.is_dir()


def _refuse(**options: Any) -> None:
    for name, value in options.items():
        if value or value == 0:
            raise InputError(f'--{name.replace("_", "-")} does not apply to this kind of file.')


def _require(table: pd.DataFrame, names: Sequence[str], flag: str) -> None:
    for name in names:
        if name not in table.columns:
            raise InputError(f'{flag} names {name!r}, which is not a column.{nearest(name, table.columns)}')


def without(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The table less the columns that `--drop` names."""
    _require(table, names, '--drop')
    if set(names) == set(table.columns):
        raise InputError('--drop leaves no column.')
    return table.drop(columns=list(names))


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_parquet(path)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f'It is not valid Parquet: {error}') from error
    if table.empty:
        raise InputError('It has no rows of data.')
    return table.reset_index(drop=not any(table.index.names)).rename(columns=str)


def _choose_sheet(path: Path, sheet: str | None) -> list[list[str]]:
    rows, names = sheet_rows(path, sheet)
    if len(names) > 1:
        warnings.warn(
            f'The largest sheet, {names[0]!r}, is read. For one of {names[1:]}, pass --sheet.', stacklevel=3
        )
    return rows


def _file_decimal(columns: list[TextColumn], separator: str) -> str | None:
    """The decimal mark for columns like 1.234 that leave it open, where the rest of the file settles it."""
    proven = {column.proven_decimal() for column in columns} - {None}
    if len(proven) == 1 and proven != {separator}:
        return proven.pop()
    numeric = [column.digits for column in columns if all(fit.all() for fit in column.fitting.values())]
    if any(digits.str.contains(',').any() for digits in numeric):
        return None
    if separator == ',':
        return '.'
    unclear = any(digits.str.fullmatch(AMBIGUOUS).any() for digits in numeric)
    if unclear and any(digits.str.fullmatch(r'[1-9]\d{4,}').any() for digits in numeric):
        warnings.warn(
            'Numbers like 1.234 are read as fractions, since other numbers in the file do not group their '
            "thousands. If the point does group thousands, pass --decimal ','.",
            stacklevel=3,
        )
        return '.'
    return None
