"""Find the table among a file's rows: below any titles, under its header and above any total."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from sdv_prro.errors import InputError

Row = tuple[int, list[str]]

_HEAD_ROWS = 60
_CHUNK_ROWS = 20_000
_NUMBER = re.compile(r'[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?')
_TOTAL = re.compile(r'(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal|合计|合計)( ?:)?', re.IGNORECASE)


def text_table(rows: Iterable[list[str]], header_row: int | None, drop_rows: Collection[int]) -> pd.DataFrame:
    """The table's cells as Arrow text, indexed by their row numbers in the file, from 1."""
    filled = (
        (number, row)
        for number, row in enumerate(rows, 1)
        if number not in drop_rows and ''.join(row).replace('-', '').strip()  # Dashes alone are a ruled line.
    )
    header, body = _split_header(filled, header_row)
    chunks, numbers = [], []
    while chunk := list(islice(body, _CHUNK_ROWS)):
        cells = _aligned(chunk, header)
        chunks.append(pa.table([pa.array(column, pa.string()) for column in zip(*cells)], _names(header)))
        numbers += [number for number, _ in chunk]
    if not chunks:
        raise InputError('It has no rows of data.')
    table = pa.concat_tables(chunks).to_pandas(types_mapper=lambda _: pd.StringDtype('pyarrow'))
    table.index = np.array(numbers)
    unused = [name for name, given in zip(table, header) if not given and _is_blank(table[name])]
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        warnings.warn(
            f'Column names such as {repeated[0]!r} are repeated: later ones end in _2, _3 and so on.',
            stacklevel=2,
        )
    return _without_footer(table.drop(columns=unused))


def _is_blank(cells: pd.Series) -> bool:
    return bool((cells.str.strip() == '').all())


def _split_header(rows: Iterator[Row], header_row: int | None) -> tuple[list[str], Iterator[Row]]:
    """The names, which are empty where the file gives none, and the rows of data."""
    rows = (row for row in rows if row[0] >= (header_row or 0))
    head = list(islice(rows, _HEAD_ROWS))
    if not head:
        raise InputError('It has no rows of data.')
    if header_row and head[0][0] != header_row:
        raise InputError(f'--header-row {header_row} names a row that is empty or dropped.')
    if header_row is None:
        head = _below_titles(head)
    (number, first), below = head[0], [cells for _, cells in head[1:]]
    if header_row == 0 or (header_row is None and _is_data(first, below)):
        if header_row is None:
            warnings.warn(
                f'Row {number} looks like data, so the columns are named column_1, column_2 and so on. '
                f'If it holds their names, pass --header-row {number}.',
                stacklevel=2,
            )
        return [''] * len(first), chain(head, rows)
    names = [unicodedata.normalize('NFC', ' '.join(name.strip().splitlines())) for name in first]
    # Files that were joined end to end repeat their header.
    return names, (row for row in chain(head[1:], rows) if row[1] != first or len(first) == 1)


def _below_titles(head: list[Row]) -> list[Row]:
    """The rows from the first that is more than half as full as those further down."""
    counts = [sum(bool(cell.strip()) for cell in cells) for _, cells in head]
    usual = np.median(counts[len(counts) // 2 :])
    for start, ((number, cells), count) in enumerate(zip(head, counts)):
        has_unnamed_index = count == len(cells) - 1 == usual - 1 and not cells[0]
        if count > usual / 2 or has_unnamed_index:
            if start:
                warnings.warn(
                    f'The table is read from row {number}; the rows above look like titles. '
                    'If not, name the header with --header-row.',
                    stacklevel=2,
                )
            return head[start:]
    return head


def _is_data(first: list[str], below: list[list[str]]) -> bool:
    """Whether a row is like those below it, as a row of names is not."""
    columns = [
        (top.strip(), [cell.strip() for cell in cells if cell.strip()]) for top, *cells in zip(first, *below)
    ]
    above_numbers = [
        top
        for top, cells in columns
        if top and sum(map(bool, map(_NUMBER.fullmatch, cells))) > len(cells) / 2
    ]
    if not above_numbers:
        return sum(top in cells for top, cells in columns) > len(columns) / 2
    if all(map(str.isdecimal, above_numbers)) and len(above_numbers) > 2:
        counts_up = (np.diff([int(top) for top in above_numbers]) == 1).all()
        return not counts_up  # Names such as 0, 1, 2 or 2021, 2022, 2023.
    return all(_NUMBER.fullmatch(top) or top in ('?', 'NA') for top in above_numbers)


def _aligned(rows: list[Row], header: list[str]) -> Iterator[list[str]]:
    """Each row's cells, one for each name. Rows may differ only in empty cells at their end."""
    width = len(header)
    needed = max((position for position, name in enumerate(header, 1) if name), default=width)
    for number, cells in rows:
        if len(cells) == width:
            yield cells
        elif len(cells) >= needed and not ''.join(cells[width:]).strip():
            yield (cells + [''] * width)[:width]
        else:
            raise InputError(
                f'Row {number} has {len(cells)} cells, but the table has {width} columns. Leave it out '
                f'with --drop-row {number}, or settle the layout with --separator or --header-row.'
            )


def _names(header: list[str]) -> list[str]:
    """A different name for every column."""
    taken = set(header)
    names: dict[str, None] = {}
    for position, given in enumerate(header, 1):
        name = stem = given or f'column_{position}'
        copy = 1
        while name in names or (name != given and name in taken):
            copy += 1
            name = f'{stem}_{copy}'
        names[name] = None
    return list(names)


def _without_footer(table: pd.DataFrame) -> pd.DataFrame:
    """Leave out last rows that are labelled as totals, or that hold nothing but one remark."""
    while len(table) > 2 and table.shape[1] > 1:
        filled = {name: cell.strip() for name, cell in table.iloc[-1].items() if cell.strip()}
        is_remark = len(filled) == 1 and table.shape[1] > 2
        labels = [
            name
            for name, cell in filled.items()
            if _TOTAL.fullmatch(cell) or (is_remark and ' ' in cell and cell[0] not in '0123456789')
        ]
        if not any((table[name].str.strip() == filled[name]).sum() == 1 for name in labels):
            break
        warnings.warn(f'Row {table.index[-1]} looks like a total or a remark, and is left out.', stacklevel=2)
        table = table.iloc[:-1]
    return table
