"""The PRRO paper's stratified 40/40/20 split."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sdv_prro.errors import InputError, nearest
from sdv_prro.table.values import holds_numbers

# A numeric target with more distinct values than this is stratified by this many quantiles.
NUMERIC_STRATA = 20


class Split(NamedTuple):
    """Three disjoint parts of a table."""

    train: Any
    holdout: Any
    validation: Any


def split_table(
    data: pd.DataFrame | Mapping[str, pd.DataFrame],
    target: Hashable | None = None,
    shares: Sequence[float] = (0.4, 0.4, 0.2),
    random_state: int | None = 0,
) -> Split:
    """Shuffle a table into training, holdout and validation rows with equal shares of each class.

    Rows keep their index labels. A dict of one table gives three such dicts.
    """
    if isinstance(data, Mapping) and len(data) == 1:
        [(name, table)] = data.items()
        return Split(*({name: part} for part in split_table(table, target, shares, random_state)))
    if not isinstance(data, pd.DataFrame):
        raise InputError('split_table takes a DataFrame, or a dict of one.')
    if len(shares) != 3 or min(shares) < 0 or not np.isclose(sum(shares), 1):
        raise InputError(f'shares must be three fractions that add up to 1, not {shares!r}.')
    sizes = np.floor(np.multiply(shares, len(data)) + 1e-9).astype(int)
    sizes[np.flatnonzero(shares)[-1]] += len(data) - sizes.sum()
    if (sizes[np.flatnonzero(shares)] == 0).any():
        raise InputError(f'{len(data)} rows are too few to split into shares of {tuple(shares)}.')

    rows = data.iloc[np.random.default_rng(random_state).permutation(len(data))]
    # Interleave the three parts evenly, so that any run of rows, such as a stratum, is split in proportion.
    turns = np.concatenate([(np.arange(size) + 0.5) / max(size, 1) for size in sizes])
    dealt = np.repeat(np.arange(3), sizes)[np.argsort(turns, kind='stable')]
    parts = np.empty(len(rows), int)
    parts[np.argsort(_strata(rows, target), kind='stable')] = dealt
    return Split(*(rows[parts == part].copy() for part in range(3)))


def _strata(rows: pd.DataFrame, target: Hashable | None) -> np.ndarray:
    """Each row's stratum. The rarest class comes first, so that training gets a row of it."""
    if target is None:
        return np.zeros(len(rows))
    if target not in rows:
        raise InputError(f'The table has no target column {target!r}.{nearest(target, rows.columns)}')
    cells = rows[target]
    if holds_numbers(cells) and cells.nunique() > NUMERIC_STRATA:
        return np.ceil(cells.astype(float).rank(pct=True).to_numpy() * NUMERIC_STRATA)
    classes = pd.factorize(cells, use_na_sentinel=False)[0]
    return np.bincount(classes)[classes] * len(rows) + classes
