"""The rows of a text file or a worksheet, as lists of text."""

import csv
import datetime
import io
import json
import lzma
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from pandas.io.common import get_handle

from sdv_prro.errors import InputError, nearest
from sdv_prro.files.numbers import AMBIGUOUS

_SNIFFED_LINES = 100
_SNIFFED_CHARACTERS = 200_000


def text_rows(path: Path, encoding: str | None, separator: str | None) -> tuple[Iterator[list[str]], str]:
    """The rows of a delimited file, which may be compressed, and the separator between their cells."""
    import clevercsv

    try:
        with get_handle(path, 'rb', compression='infer', is_text=False) as opened:
            content = opened.handle.read()
    except (OSError, EOFError, ValueError, ImportError, BadZipFile, lzma.LZMAError, zlib.error) as error:
        raise InputError(f'It cannot be unpacked: {error}') from error
    try:
        text = content.decode(encoding or json.detect_encoding(content))
    except LookupError as error:
        raise InputError(f'--encoding {encoding} is not a known encoding.') from error
    except UnicodeError as error:
        raise InputError(
            f'It is not {encoding or "Unicode"} text. Name its encoding, as in --encoding cp1252.'
        ) from error
    text = text.removeprefix('\ufeff').replace('\0', '')
    if separator is None:
        sample = ''.join(islice(io.StringIO(text[:_SNIFFED_CHARACTERS], None), _SNIFFED_LINES))
        dialect = clevercsv.Detector().detect(sample, delimiters=[',', ';', '\t', '|'])
        separator = (dialect and dialect.delimiter) or ','
    return _split(text, separator), separator


def _split(text: str, separator: str) -> Iterator[list[str]]:
    if '" ' in text:
        # Padding after a closing quote would fail the strict reader, which is what catches an unclosed one.
        edge = f'[{re.escape(separator)}\\r\\n]'
        text = re.sub(f'((?:^|{edge}) *"(?:[^"]|"")*+") *(?={edge}|$)', r'\1', text)
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), 'utf-8')  # StringIO holds four bytes a character.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    complete = 0
    try:
        for row in reader:
            complete = reader.line_num
            yield row
    except csv.Error as error:
        raise InputError(
            f'The quotation marks from line {complete + 1} on do not pair up: {error}.'
        ) from error


def sheet_rows(path: Path, sheet: str | None) -> tuple[list[list[str]], list[str]]:
    """The rows of the named or else the largest visible sheet, and the sheets that hold data, it first."""
    import openpyxl

    try:
        workbook = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (BadZipFile, KeyError, OSError) as error:
        raise InputError('It is not an xlsx workbook, or it is damaged or has a password.') from error
    if sheet is not None and sheet not in workbook.sheetnames:
        names = workbook.sheetnames
        raise InputError(f'It has no sheet {sheet!r}, only {names}.{nearest(sheet, names)}')
    sheets = {}
    for worksheet in workbook.worksheets:
        if worksheet.title == sheet or (sheet is None and worksheet.sheet_state == 'visible'):
            worksheet.reset_dimensions()  # Some programs record them wrongly.
            sheets[worksheet.title] = [[_spell(cell) for cell in row] for row in worksheet.iter_rows()]
    sizes = {name: sum(bool(cell) for row in rows for cell in row) for name, rows in sheets.items()}
    names = sorted(filter(sizes.__getitem__, sizes), key=sizes.__getitem__, reverse=True)
    rows = sheets[names[0]] if names else []
    width = max(map(len, rows), default=0)
    return [row + [''] * (width - len(row)) for row in rows], names


def _spell(cell: Any) -> str:
    """A typed cell as text that can be read back in one way only."""
    value = cell.value
    if value is None:
        return ''
    if isinstance(value, datetime.datetime):
        return value.isoformat(' ').removesuffix(' 00:00:00')
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if value % 1 == 0:
        shows_leading_zeros = re.fullmatch('00+', cell.number_format or '')
        return str(int(value)).zfill(len(cell.number_format) if shows_leading_zeros else 0)
    return f'{value}0' if re.fullmatch(AMBIGUOUS, str(value)) else str(value)
