"""Write a table as CSV, TSV, Parquet or xlsx, whole or not at all."""

import datetime
import os
from pathlib import Path
from typing import Any

import pandas as pd

from sdv_prro.atomic import atomic_path
from sdv_prro.errors import InputError, LimitError

_FORMATS = {'.csv': 'csv', '.tsv': 'tsv', '.parquet': 'parquet', '.pq': 'parquet', '.xlsx': 'xlsx'}
_COMPRESSIONS = ('.gz', '.bz2', '.xz', '.zip')
_MAX_SHEET_ROWS = 1_048_575


def output_format(path: str | os.PathLike[str], num_rows: int) -> str:
    """The format that the file's name asks for. Raises if that cannot be written."""
    name = Path(Path(path).name.lower())
    compressed = name.suffix in _COMPRESSIONS
    file_format = _FORMATS.get(Path(name.stem).suffix if compressed else name.suffix)
    if file_format is None or (compressed and file_format not in ('csv', 'tsv')):
        raise InputError(
            f"Cannot tell how to write '{path}'. End its name in .csv, .tsv, .parquet or .xlsx; "
            f'the first two may be followed by {", ".join(_COMPRESSIONS)}.'
        )
    if file_format == 'xlsx' and num_rows > _MAX_SHEET_ROWS:
        raise LimitError(f'A worksheet holds at most {_MAX_SHEET_ROWS:,} rows. Write CSV or Parquet instead.')
    return file_format


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write the table, without its index, in the format that the file's name asks for."""
    file_format = output_format(path, len(table))
    with atomic_path(path) as scratch:
        if file_format == 'parquet':
            table.to_parquet(scratch, index=False)
        elif file_format == 'xlsx':
            _write_workbook(table, scratch)
        else:
            table.to_csv(scratch, index=False, sep='\t' if file_format == 'tsv' else ',')


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    for name, column in table.items():
        if any(ILLEGAL_CHARACTERS_RE.search(x) for x in (name, *column.unique()) if isinstance(x, str)):
            raise InputError(
                f'Column {name!r} holds control characters, which a workbook cannot. Write CSV or Parquet.'
            )
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet('data')

    def to_cell(value: Any) -> Any:
        if pd.isna(value):
            return None
        has_zone = isinstance(value, datetime.datetime) and value.tzinfo is not None
        too_long = isinstance(value, int) and abs(value) >= 10**15  # A workbook keeps 15 digits.
        if not (isinstance(value, str | bytes) or has_zone or too_long):
            return value
        cell = WriteOnlyCell(sheet, str(value))
        cell.data_type = 's'  # Otherwise text that starts with = is stored as a formula.
        return cell

    sheet.append([to_cell(str(name)) for name in table.columns])
    for row in table.astype(object).itertuples(index=False, name=None):
        sheet.append([to_cell(value) for value in row])
    workbook.save(path)
