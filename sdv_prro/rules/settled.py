"""Rows that are partly written."""

from collections.abc import Iterable, Mapping

import numpy as np

from sdv_prro.columns.values import Values

# For each column with cells that are settled: in which rows, or True for all of them.
Settled = Mapping[str, np.ndarray | bool]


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
