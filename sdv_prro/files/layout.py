"""Find the table among a file's rows: below any titles, under its header and above any total."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, count, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from sdv_prro.errors import MAX_COLUMNS, InputError, LimitError
from sdv_prro.files.notices import notice
from sdv_prro.files.numbers import ends_in_sum

Row = tuple[int, list[str]]

_HEAD_ROWS, _FOOT_ROWS, _CHUNK_ROWS = 60, 4, 2_000
_TEXT = pd.StringDtype('pyarrow')
_TOTAL = re.compile(r'(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal|合计|合計)\b ?:?', re.IGNORECASE)


def check_width(columns: int, dropped: int) -> None:
    """Refuse a table that has too many columns even without those that are to be dropped."""
    if columns - dropped > MAX_COLUMNS:
        raise LimitError(f'It has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.')


def text_table(rows: Iterable[Row], header_row: int | None, drop_row: set[int], dropped: int) -> pd.DataFrame:
    """The table's cells as Arrow text, indexed by their row numbers in the file."""
    filled = (row for row in rows if row[0] not in drop_row and ''.join(row[1]).strip())
    header, body = _split_header(filled, header_row)
    check_width(sum(map(bool, header)) or len(header), dropped)
    names, chunks = _names(header), []
    while chunk := dict(islice(body, _CHUNK_ROWS)):
        columns = [pa.array(column, pa.string()) for column in zip(*_aligned(chunk, header))]
        chunks.append(pa.table([pa.array(list(chunk)), *columns], ['', *names]))
    if not chunks:
        raise InputError('It has no rows of data.')
    table = pa.concat_tables(chunks).to_pandas(types_mapper={pa.string(): _TEXT}.get).set_index('')
    return table[[name for name, given in zip(names, header) if given or any(table[name].str.strip())]]


def _split_header(rows: Iterator[Row], header_row: int | None) -> tuple[list[str], Iterator[Row]]:
    """The names, which are empty where the file gives none, and the rows of data."""
    if not (head := list(islice((row for row in rows if row[0] >= (header_row or 0)), _HEAD_ROWS))):
        return [], rows
    if header_row and head[0][0] != header_row:
        raise InputError(f'`header_row={header_row}` names a row that is empty or dropped.')
    start = _count_titles(head) if header_row is None else 0
    (number, first), below = head[start], head[start + 1 :]
    is_like_data = _is_data(first, below)
    if is_like_data and header_row is None:
        notice(f'Row {number} is read as data. If it holds the column names, pass `header_row={number}`.')
        # With no header between them and the data, rows of its width may be data with empty cells.
        header_row, start = 0, [len(cells) for _, cells in head].index(len(first))
    if start:
        notice(f'Rows above row {head[start][0]} are left out as titles. To keep them, pass `header_row`.')
    if header_row == 0:
        return [''] * len(first), chain(head[start:], rows)
    names = [unicodedata.normalize('NFC', ' '.join(name.strip().splitlines())) for name in first]
    # Files that were joined end to end repeat their header.
    return names, (row for row in chain(below, rows) if row[1] != first or is_like_data or len(first) == 1)


def _count_titles(head: list[Row]) -> int:
    """How many rows come before the first that is more than half as full as those further down."""
    filled = np.array([sum(bool(cell.strip()) for cell in cells) for _, cells in head])
    usual, first = np.median(filled[len(filled) // 2 :]), head[0][1]
    has_unnamed_index = not first[0] and filled[0] + 1 == len(first) == usual
    return 0 if has_unnamed_index else int(np.argmax(filled > usual / 2))


def _is_data(first: list[str], below: list[Row]) -> bool:
    """Whether a row is like those below it, as a row of names is not."""
    rows = [map(str.strip, cells) for cells in (first, *(cells for _, cells in below))]
    columns = [(top, list(filter(None, cells))) for top, *cells in zip(*rows)]
    above_numbers = [top for top, cells in columns if top and 2 * sum(map(_is_number, cells)) > len(cells)]
    if not above_numbers:
        return sum(top in cells for top, cells in columns) > len(columns) / 2
    if all(map(str.isdecimal, above_numbers)) and len(above_numbers) > 2:
        return set(np.diff([int(top) for top in above_numbers])) != {1}  # Names such as 2021, 2022, 2023.
    return all(_is_number(top) or top in ('?', 'NA') for top in above_numbers)


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r'[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?', cell))


def _aligned(rows: dict[int, list[str]], header: list[str]) -> Iterator[list[str]]:
    """Each row's cells, one for each name. Rows may differ only in empty cells at their end."""
    width = len(header)
    needed = max((position for position, name in enumerate(header, 1) if name), default=width)
    for number, cells in rows.items():
        if len(cells) != width and (len(cells) < needed or ''.join(cells[width:]).strip()):
            advice = f'Pass `drop_row={number}`, or settle the layout with `separator` or `header_row`.'
            raise InputError(f'Row {number} has {len(cells)} cells, but there are {width} columns. {advice}')
        yield cells if len(cells) == width else (cells + [''] * width)[:width]


def _names(header: list[str]) -> list[str]:
    """A different name for every column."""
    names, reserved = list[str](), set(header)
    for position, given in enumerate(header, 1):
        stem = given or f'column_{position}'
        numbered = (f'{stem}_{n}' for n in count(2) if f'{stem}_{n}' not in reserved)
        names.append(next(numbered) if stem in (names if given else header) else stem)
        reserved.add(names[-1])
    if renamed := [name for name, given in zip(names, header) if given and name != given]:
        notice(f'Some column names are repeated, so later ones are numbered, as {renamed[0]!r} is.')
    return names


def without_total(table: pd.DataFrame, verbatim: Collection[str]) -> pd.DataFrame:
    """Leave out a last row that is labelled as a total, outside these columns, and holds the sums."""
    for number in table.index[2:][-_FOOT_ROWS:]:
        filled = {name: cell.strip() for name, cell in table.loc[number].items() if cell.strip()}
        labels = [name for name, cell in filled.items() if name not in verbatim and _TOTAL.match(cell)]
        figures = [name for name, cell in filled.items() if name not in labels and re.search('[1-9]', cell)]
        is_remark = len(filled) == 1 and table.shape[1] > 2 and ' ' in ''.join(filled.values())
        if labels and figures and all(ends_in_sum(table.loc[:number, name]) for name in figures):
            notice(f'Row {number} holds the totals, and is left out. To keep it, pass `text={labels[0]!r}`.')
            table = table.drop(index=number)
        elif is_remark or any(_TOTAL.fullmatch(filled[name]) for name in labels):
            notice(f'Row {number} is read as data. If it is a total or a remark, pass `drop_row={number}`.')
    return table
