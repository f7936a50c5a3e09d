"""Read a table from a CSV, TSV, Parquet or xlsx file."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sdv_prro.errors import InputError, PRROError, nearest
from sdv_prro.files.cells import TextColumn
from sdv_prro.files.layout import Row, check_width, text_table, without_total
from sdv_prro.files.notices import notice
from sdv_prro.files.numbers import AMBIGUOUS
from sdv_prro.files.rows import expecting, sheet_rows, text_rows

_UNREAD = ('.xls', '.xlsb', '.ods', '.numbers', '.json', '.jsonl', '.pkl', '.feather', '.sav', '.dta')


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    drop_row: int | Collection[int] = (),
    decimal: str | None = None,
    date_format: str | Sequence[str] = (),
    missing: str | Sequence[str] = (),
    text: str | Sequence[str] = (),
    drop: str | Sequence[str] = (),
    columns: Mapping[str, Mapping[str, Any]] | None = None,
) -> pd.DataFrame:
    """Read a table as people save it, and give each column its type. What is assumed is told in warnings.

    Args:
        path: Delimited text (plain, `.gz`, `.bz2`, `.xz` or `.zip`), xlsx, or a Parquet file or folder.
        sheet: The worksheet to read. By default, the largest visible one.
        encoding: The encoding of text, such as `'cp1252'`. Detected by default.
        separator: What stands between cells: one character, or `'tab'`. Detected by default.
        header_row: The row of names, counted from 1, or 0 if there is none. Detected by default.
        drop_row: One or more rows to leave out, counted from 1 at the top of the file.
        decimal: `'.'` or `','`: the decimal mark in numbers such as 1.234, which either would fit.
        date_format: One or more `strptime` formats to try first, such as `'%d/%m/%Y'`.
        missing: One or more texts that stand for a missing value.
        text: One or more columns to keep as they are spelt.
        drop: One or more columns to leave out.
        columns: The `columns` of a metadata table, whose types override what the cells suggest.

    Returns:
        The table, with columns of numbers, dates, booleans or text.

    Raises:
        InputError: The file is missing, damaged or ambiguous. The message names the keyword that helps.
        LimitError: The file has more than 2,000 columns, or unpacks to more than 1 GB.

    Example:
        >>> from pathlib import Path
        >>> from sdv_prro import read_table
        >>> _ = Path('shops.csv').write_text('zip;sales\\n01067;1.234,50\\n10005;99,90\\n')
        >>> read_table('shops.csv').to_dict('list')
        {'zip': ['01067', '10005'], 'sales': [1234.5, 99.9]}
    """
    path = Path(path)
    drop_row, date_format, missing, text, drop = map(_listed, (drop_row, date_format, missing, text, drop))
    separator = '\t' if separator in ('tab', r'\t') else separator
    try:
        if not path.exists():
            raise InputError('There is no such file.')
        if path.suffix.lower() in _UNREAD:
            raise InputError(f'{path.suffix} files are not read. Save the table as CSV, xlsx or Parquet.')
        if decimal not in (None, '.', ',') or (separator is not None and len(separator) != 1):
            raise InputError("`decimal` takes '.' or ',', and `separator` takes one character or 'tab'.")
        if is_parquet(path):
            _refuse(sheet=sheet, encoding=encoding, separator=separator, header_row=header_row, text=text)
            _refuse(drop_row=drop_row, decimal=decimal, date_format=date_format, missing=missing)
            return without(_read_parquet(path), drop)
        if path.suffix.lower() in ('.xlsx', '.xlsm'):
            _refuse(encoding=encoding, separator=separator)
            rows: Iterable[Row] = sheet_rows(path, sheet, len(drop))
        else:
            _refuse(sheet=sheet)
            rows, separator = text_rows(path, encoding, separator)
        cells = text_table(rows, header_row, set(drop_row), len(drop))
        _require(cells, text, 'text')
        cells = without(without_total(cells, text), drop)
        declared = {**(columns or {}), **{name: {'sdtype': 'verbatim'} for name in text}}
        found = {name: TextColumn(cells[name], missing, declared.get(name, {})) for name in cells}
        if decimal is None and separator is not None:
            decimal = _file_decimal([found[name] for name in found if name not in text], separator)
        return pd.DataFrame({name: column.typed(decimal, date_format) for name, column in found.items()})
    except PRROError as error:
        raise type(error)(f"Cannot read '{path}'. {error}") from error


def is_parquet(path: Path) -> bool:
    """Whether the path names a Parquet file, or a folder, which is taken to hold such files."""
    return path.suffix.lower() in ('.parquet', '.pq') or path.is_dir()


def without(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The table less the columns that `drop` names."""
    _require(table, names, 'drop')
    check_width(len(table.columns), len(names))
    if set(names) == set(table.columns):
        raise InputError('`drop` leaves no column.')
    return table.drop(columns=list(names))


def _listed(values: Any) -> list[Any]:
    return [values] if isinstance(values, str | int) else list(values)


def _refuse(**options: Any) -> None:
    if given := [name for name, value in options.items() if value not in (None, [])]:
        raise InputError(f'`{given[0]}` does not apply to this kind of file.')


def _require(table: pd.DataFrame, names: Sequence[str], option: str) -> None:
    if absent := [name for name in names if name not in table.columns]:
        raise InputError(f'`{option}={absent[0]!r}` names no column.{nearest(absent[0], table.columns)}')


@expecting('Parquet')
def _read_parquet(path: Path) -> pd.DataFrame:
    if (table := pd.read_parquet(path)).empty:
        raise InputError('It has no rows of data.')
    return table.reset_index(drop=not any(table.index.names)).rename(columns=str)


def _file_decimal(columns: list[TextColumn], separator: str) -> str | None:
    """The decimal mark for columns like 1.234 that leave it open, where the rest of the file settles it."""
    numeric = [column for column in columns if all(fit.all() for fit in column.fitting.values())]
    proven = {mark for column in numeric if len(column.fitting) == 1 for mark in column.fitting}
    if len(proven) == 1 and proven != {separator}:
        return proven.pop()
    digits = [column.digits for column in numeric]
    if any(each.str.contains(',').any() for each in digits):
        return None
    if separator == ',':
        return '.'
    if all(any(each.str.fullmatch(like).any() for each in digits) for like in (AMBIGUOUS, r'[1-9]\d{4,}')):
        # A file that grouped its thousands would hold no number like 12345.
        notice("Numbers like 1.234 are read as fractions. If they are thousands, pass `decimal=','`.")
        return '.'
    return None
