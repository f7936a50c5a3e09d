"""The rows of a text file or a worksheet, each as its number and its cells as text."""

import bz2
import csv
import datetime
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import chardet
import clevercsv
import openpyxl
from clevercsv.dialect import SimpleDialect

from sdv_prro.errors import InputError, LimitError, PRROError, nearest
from sdv_prro.files.layout import Row, check_width
from sdv_prro.files.notices import notice
from sdv_prro.files.numbers import AMBIGUOUS

MAX_UNPACKED_BYTES = 10**9
_SAMPLE_CHARACTERS = 10_000
_ESCAPED_CONTROL = re.compile('_x(00[01][0-9A-Fa-f]|005F)_')  # 005F is the escape's own underscore.
_UNPACKING_ERRORS = (OSError, EOFError, RuntimeError, BadZipFile, lzma.LZMAError, zlib.error)


@contextmanager
def expecting(kind: str) -> Iterator[None]:
    """Turn what the unpackers and parsers raise on a broken file into one message."""
    try:
        yield
    except (PRROError, PermissionError):
        raise
    except (*_UNPACKING_ERRORS, LookupError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f'It is damaged, has a password, or is not valid {kind}: {error}') from error


def text_rows(path: Path, encoding: str | None, separator: str | None) -> tuple[Iterator[Row], str]:
    """The rows of a delimited file, which may be compressed, and the separator between their cells."""
    text = _decode(_unpack(path) if path.suffix.lower() in _OPENERS else path.read_bytes(), encoding)
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), 'utf-8-sig')  # StringIO holds four bytes a character.
    dialect = _dialect(lines, separator)
    return _split(lines, dialect), dialect['delimiter']


@expecting('compressed text')
def _unpack(path: Path) -> bytes:
    with _OPENERS[path.suffix.lower()](path) as file:
        content = file.read(MAX_UNPACKED_BYTES + 1)
    _check_unpacked(len(content))
    return content


def _open_zip(path: Path) -> IO[bytes]:
    with ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r'^__MACOSX/|\.DS_Store$|/$', name)]
        if len(names) != 1:
            raise InputError(f'It holds {len(names)} files, not one. Unpack it, and name the table.')
        return archive.open(names[0])


_OPENERS: dict[str, Any] = {'.gz': gzip.open, '.bz2': bz2.open, '.xz': lzma.open, '.zip': _open_zip}


def _check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise LimitError(f'It unpacks past the limit of {MAX_UNPACKED_BYTES:,} bytes. Save it as plain CSV.')


def _decode(content: bytes, encoding: str | None) -> str:
    guess = chardet.detect(content, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(content) + 1)
    name = encoding or guess['encoding'] or 'utf-8'
    try:
        text = content.decode(name)
    except (LookupError, UnicodeError) as error:
        raise InputError(f"It is not {name} text. Name its encoding, as in `encoding='cp1252'`.") from error
    is_guessed = encoding is None and not name.lower().startswith(('utf', 'ascii'))
    if is_guessed and (word := re.search(r'[A-Za-z]{0,20}+[^\x00-\x7f]\w{0,20}', text)):
        notice(f'The file is read as {name}, which gives {word[0]!r}. If that is wrong, pass `encoding`.')
    return text


def _dialect(lines: IO[str], separator: str | None) -> dict[str, Any]:
    """The settings for `csv.reader`, from the first lines and from later ones with quotes and escapes."""
    head = lines.readlines(_SAMPLE_CHARACTERS)
    later = [''.join(islice((line for line in lines if mark in line), len(head))) for mark in ('"', '\\"')]
    sample = re.sub('[\0~`]', 'x', ''.join(head + later))  # CleverCSV raises on NUL and quotes by the others.
    found = clevercsv.Detector().detect(sample, separator or ',;\t|') or SimpleDialect(',', '"', '')
    delimiter = separator or found.delimiter or ','
    # A strict reader catches a quote that is never closed, but allows no padding after one that is.
    is_padded = re.search(f'(?m)(^|{re.escape(delimiter)}) *"[^"\n]*" +($|{re.escape(delimiter)})', sample)
    standard = {'delimiter': delimiter, 'strict': not is_padded}
    # Many programs that write tabs quote nothing, even if some of their text stands in quotes.
    may_be_unquoted = delimiter == '\t' and not sample.startswith('"') and not found.escapechar
    quote = '' if may_be_unquoted and found.quotechar == '"' else found.quotechar
    # CleverCSV misjudges some standard files, such as those with line breaks or paths in their cells.
    if '"' in sample and (found.escapechar or not quote):
        with suppress(InputError):
            if all(_split(lines, standard)):
                return standard
    return standard | {'quotechar': quote or None, 'escapechar': found.escapechar or None}


def _split(lines: IO[str], dialect: dict[str, Any]) -> Iterator[Row]:
    lines.seek(0)
    former_limit, number = csv.field_size_limit(MAX_UNPACKED_BYTES), 0
    try:
        for number, cells in enumerate(csv.reader(lines, skipinitialspace=True, **dialect), 1):
            yield number, cells
    except csv.Error as error:
        raise InputError(f'The quotation marks from row {number + 1} on do not pair up: {error}.') from error
    finally:
        csv.field_size_limit(former_limit)


@expecting('xlsx')
def sheet_rows(path: Path, sheet: str | None, dropped: int) -> list[Row]:
    """The rows of the named or else the largest visible sheet, without the columns that are empty."""
    content = io.BytesIO(path.read_bytes())
    _check_unpacked(sum(part.file_size for part in ZipFile(content).infolist()))
    if damaged := ZipFile(content).testzip():
        raise BadZipFile(f'{damaged} fails its checksum')
    workbook = openpyxl.load_workbook(content, read_only=True)
    if sheet is not None and sheet not in (names := workbook.sheetnames):
        raise InputError(f'It has no sheet {sheet!r}, only {names}.{nearest(sheet, names)}')
    visible = [each.title for each in workbook.worksheets if each.sheet_state == 'visible']
    sheets = {name: _filled_rows(workbook[name], dropped) for name in ([sheet] if sheet else visible)}
    title, rows = max(sheets.items(), key=lambda item: sum(map(len, item[1].values())))
    if others := [name for name in sheets if sheets[name] and name != title]:
        notice(f'The largest sheet, {title!r}, is read. For one of {others}, pass `sheet`.')
    if formulas := [(n, column) for n, row in rows.items() for column in row if row[column] is None]:
        rows = _filled_rows(openpyxl.load_workbook(content, read_only=True, data_only=True)[title], dropped)
        results = {rows.get(n, {}).get(column) for n, column in formulas}
        if None in results or results == {'0'}:  # Some programs save 0 for want of a result.
            notice('Some formulas have no saved result. Save the workbook from a spreadsheet program.')
    columns = sorted(set().union(*rows.values()))
    return [(number, [row.get(column) or '' for column in columns]) for number, row in rows.items()]


def _filled_rows(worksheet: Any, dropped: int) -> dict[int, dict[int, str | None]]:
    """The filled cells, by row and column. Type 'str' is a formula's result, which may be empty."""
    worksheet.reset_dimensions()  # They may be wrong, or span the whole grid because of one formatted cell.
    rows = {}
    for number, cells in enumerate(worksheet.iter_rows(), 1):
        if row := {x.column: _spell(x) for x in cells if x.value is not None or x.data_type == 'str'}:
            check_width(len(row), dropped)
            rows[number] = row
    return rows


def _spell(cell: Any) -> str | None:
    """A typed cell as text that can be read back in one way only, or None for a formula."""
    if cell.data_type == 'f':
        return None
    value = '' if cell.value is None else cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat(' ').removesuffix(' 00:00:00')
    if isinstance(value, bool) or not isinstance(value, int | float):
        return _ESCAPED_CONTROL.sub(lambda escape: chr(int(escape[1], 16)), str(value))
    if value % 1 == 0:
        shows_leading_zeros = re.fullmatch('00+', cell.number_format or '')
        return str(int(value)).zfill(len(cell.number_format) if shows_leading_zeros else 0)
    return f'{value}0' if re.fullmatch(AMBIGUOUS, str(value)) else str(value)
