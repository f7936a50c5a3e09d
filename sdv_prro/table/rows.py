"""Tell which rows of some columns are equal."""

import numpy as np
import pandas as pd


def row_keys(columns: list[np.ndarray]) -> np.ndarray:
    """A whole number for each row, which only equal rows share."""
    groups, span = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        # Small whole numbers, such as classes, are digits as they stand. Hashing them would cost more.
        small = column.dtype.kind == 'i' and column.min(initial=0) >= -1 and column.max(initial=0) < 2**20
        digits = (column if small else pd.factorize(column)[0]).astype(np.int64) + 1
        base = int(digits.max(initial=0)) + 1
        if span * base > 2**62:
            groups, span = pd.factorize(groups)[0], len(groups)
        groups, span = groups * base + digits, span * base
    return groups


def group_rows(columns: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct rows of some columns: each row's group, and each group's first row."""
    groups = pd.factorize(row_keys(columns))[0]
    first = np.empty(groups.max(initial=-1) + 1, np.intp)
    first[groups[::-1]] = np.arange(len(groups))[::-1]
    return groups, first
