"""Rows that are partly written."""

from collections.abc import Iterable, Mapping

import numpy as np

from sdv_prro.table.values import Values

# For each column with cells that are settled: in which rows, or True for all of them.
Settled = Mapping[str, np.ndarray | bool]
Given = dict[str, np.ndarray]


def settled_cells(values: Values, settled: Settled, name: str) -> np.ndarray:
    """A column, with NaN where it is still open."""
    if name not in settled:
        return np.full(len(values), np.nan)
    return np.where(settled[name], values.raw[name], np.nan)


def all_settled(values: Values, settled: Settled, names: Iterable[str]) -> np.ndarray:
    """The rows in which each of these columns is settled."""
    rows = np.ones(len(values), bool)
    for name in names:
        rows &= settled.get(name, False)
    return rows


def any_missing(values: Values, settled: Settled, names: Iterable[str]) -> np.ndarray:
    """The rows in which one of these columns is settled as missing."""
    rows = np.zeros(len(values), bool)
    for name in settled.keys() & set(names):
        rows |= settled[name] & np.isnan(values.raw[name])
    return rows


def with_cells(values: Values, given: Given, name: str, cells: np.ndarray) -> tuple[Values, Given]:
    """The rows, with those of `cells` that are not NaN put into the open places of a column."""
    rows = ~np.isnan(cells) & ~all_settled(values, given, [name])
    if not rows.any():
        return values, given
    column = np.where(rows, cells, settled_cells(values, given, name))
    return values.with_raw(values.raw | {name: column}), given | {name: rows | given.get(name, False)}
