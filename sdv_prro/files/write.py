"""Write a table as CSV, TSV, Parquet or xlsx, whole or not at all."""

import datetime
import os
import re
from contextlib import closing
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from sdv_prro.atomic import atomic_path
from sdv_prro.errors import InputError, LimitError
from sdv_prro.table.date_formats import with_full_years

_ENDING = re.compile(r'\.(csv|tsv)(?:\.gz|\.bz2|\.xz|\.zip)?$|\.(parquet|pq|xlsx)$')
_MAX_SHEET_ROWS, _MAX_CELL_CHARACTERS = 1_048_575, 32_767


def output_format(path: str | os.PathLike[str], num_rows: int) -> str:
    """The format that the file's name asks for. Raises if that cannot be written."""
    if not (ending := _ENDING.search(os.fspath(path).lower())):
        raise InputError(f"Cannot write '{path}'. End its name in .csv, .tsv, .csv.gz, .parquet or .xlsx.")
    if ending[2] == 'xlsx' and num_rows > _MAX_SHEET_ROWS:
        raise LimitError(f'A worksheet holds at most {_MAX_SHEET_ROWS:,} rows. Write CSV or Parquet instead.')
    return ending[1] or ending[2]


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table, without its index, whole or not at all.

    Args:
        table: The rows to write. In a workbook, text stays text and never becomes a formula.
        path: The file. Its name ends in `.csv`, `.tsv`, `.parquet` or `.xlsx`; the first two may be
            followed by `.gz`, `.bz2`, `.xz` or `.zip`. An existing file is replaced and keeps its mode.

    Raises:
        InputError: The name asks for no known format, or a workbook cannot hold a character.
        LimitError: A workbook cannot hold so many rows, or so long a text.
        OSError: The folder does not exist or cannot be written to.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import read_table, write_table
        >>> write_table(pd.DataFrame({'zip': ['01067', '10005'], 'sales': [12.5, 7.25]}), 'shops.xlsx')
        >>> read_table('shops.xlsx')['zip'].tolist()
        ['01067', '10005']
    """
    file_format = output_format(path, len(table))
    with atomic_path(path) as scratch:
        if file_format in ('csv', 'tsv'):
            with_full_years(table).to_csv(scratch, index=False, sep='\t' if file_format == 'tsv' else ',')
        elif file_format == 'xlsx':
            workbook = Workbook(write_only=True)
            with closing(workbook.create_sheet('data')) as sheet:
                for row in [map(str, table.columns), *table.astype(object).to_numpy()]:
                    sheet.append([_to_cell(value, sheet, name) for name, value in zip(table.columns, row)])
            workbook.save(scratch)
        else:
            table.to_parquet(scratch, index=False)


def _keeps(value: Any) -> bool:
    """Whether a workbook keeps the value: it has 15 digits, no zones, and wrong days before March 1900."""
    if isinstance(value, datetime.date):
        return getattr(value, 'tzinfo', None) is None and (value.year, value.month) >= (1900, 3)
    if pd.api.types.is_number(value):
        return abs(value) < (float('inf') if isinstance(value, float) else 10**15)
    return isinstance(value, datetime.time | datetime.timedelta)


def _to_cell(value: Any, sheet: Any, column: object) -> Any:
    if pd.isna(value) is True:  # For a list, it is an array.
        return None
    if _keeps(value):
        return value
    # A workbook spells a carriage return as _x000D_, and the underscore of such text as _x005F_.
    text = re.sub(r'\r|_(?=x[0-9A-Fa-f]{4})', lambda found: f'_x{ord(found[0]):04X}_', str(value))
    if illegal := re.search(r'[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]', text):
        raise InputError(f'Column {column!r} holds {illegal[0]!r}, which xlsx cannot. Write CSV or Parquet.')
    if len(text.encode('utf-16-le')) // 2 > _MAX_CELL_CHARACTERS:
        raise LimitError(f'Column {column!r} has text over {_MAX_CELL_CHARACTERS:,} characters. Write CSV.')
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = 's'  # Otherwise text that starts with = is stored as a formula.
    return cell
