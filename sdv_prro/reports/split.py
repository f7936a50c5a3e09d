"""The PRRO paper's stratified 40/40/20 split."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable

from sdv_prro.errors import InputError, nearest
from sdv_prro.reports.reader import Reader
from sdv_prro.table.values import holds_numbers

# A numeric target with more distinct values than this is stratified by this many quantiles.
NUMERIC_STRATA = 20
# Someone with this many times the mean number of rows is placed before the others are stratified.
LARGE_PERSON = 5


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
    *,
    metadata: Any = None,
) -> Split:
    """Shuffle a table into training, holdout and validation rows with equal shares of each class.

    All the rows of one person go to the same part, so the sizes are as near the shares as that allows.

    Args:
        data: A DataFrame, or a dict of one.
        target: The column to stratify by; a number is stratified by quantiles. None for a plain shuffle.
        shares: The fractions of the rows for training, holdout and validation.
        random_state: Seeds the shuffle. None gives another split each time.
        metadata: SDV metadata or its dict. Its `sequence_key` says whom a row is about. Without one, people
            are found as the synthesizer finds them, by the types and public columns given here or by dtypes.

    Returns:
        A named tuple `(train, holdout, validation)`, each in the form of `data`. Rows keep their index.

    Raises:
        InputError: The target is not a column, the shares do not add up to 1, or the people are too few.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import split_table
        >>> table = pd.DataFrame({'amount': range(100), 'fraud': [True] * 10 + [False] * 90})
        >>> [(len(part), int(part['fraud'].sum())) for part in split_table(table, target='fraud')]
        [(40, 4), (40, 4), (20, 2)]
    """
    if isinstance(data, Mapping) and len(data) == 1:
        [(name, table)] = data.items()
        parts = split_table(table, target, shares, random_state, metadata=metadata)
        return Split(*({name: part} for part in parts))
    if not isinstance(data, pd.DataFrame):
        raise InputError('split_table takes a DataFrame, or a dict of one.')
    sizes = _part_sizes(len(data), shares)
    if target is not None and target not in data:
        raise InputError(f'The table has no target column {target!r}.{nearest(target, data.columns)}')
    # Lists and dicts cannot be compared, and a repeated name cannot be looked up.
    is_plain = [x.dtype != object or x.map(is_hashable).all() for _, x in data.items()]
    described = data if metadata else data.loc[:, ~data.columns.duplicated() & is_plain]
    people = Reader.of(described, metadata, None if target is None else str(target)).people

    # Each row's person, numbered anew in a shuffled order.
    person = np.random.default_rng(random_state).permutation(people.count).argsort()[people.of_row]
    rows, person = data.iloc[np.argsort(person, kind='stable')], np.sort(person)
    by_stratum = np.argsort(pd.Series(_strata(rows, target)).groupby(person).min().to_numpy(), kind='stable')
    dealt, rows_each, room = np.empty(people.count, int), np.bincount(person), sizes.copy()
    is_large = rows_each > max(LARGE_PERSON * rows_each.mean(), len(rows) / 50)
    for large in sorted(np.flatnonzero(is_large), key=lambda x: -rows_each[x]):
        dealt[large] = room.argmax()
        room[dealt[large]] -= rows_each[large]
    by_stratum = by_stratum[~is_large[by_stratum]]
    dealt[by_stratum] = _deal(rows_each[by_stratum], room.clip(0))
    if len(np.unique(dealt)) < np.count_nonzero(sizes):
        raise InputError(f'{people.count} people are too few to split into shares of {tuple(shares)}.')
    return Split(*(rows[dealt[person] == part].copy() for part in range(3)))


def _deal(rows_each: np.ndarray, sizes: np.ndarray) -> list[int]:
    """Give each person to the emptiest part, so that any run of them, such as a stratum, is split evenly."""
    wanted, filled, parts = sizes.tolist(), [0.5] * len(sizes), []
    fullness = [0.5 / size if size else np.inf for size in wanted]
    for rows in rows_each.tolist():
        parts.append(part := fullness.index(min(fullness)))
        filled[part] += rows
        fullness[part] = filled[part] / wanted[part]
    return parts


def _part_sizes(rows: int, shares: Sequence[float]) -> np.ndarray:
    """The rows of each part. The last part with a share takes what rounding leaves over."""
    if len(shares) != 3 or min(shares) < 0 or not np.isclose(sum(shares), 1):
        raise InputError(f'shares must be three fractions that add up to 1, not {shares!r}.')
    sizes = np.floor(np.multiply(shares, rows) + 1e-9).astype(int)
    sizes[np.flatnonzero(shares)[-1]] += rows - sizes.sum()
    if (sizes[np.flatnonzero(shares)] == 0).any():
        raise InputError(f'{rows} rows are too few to split into shares of {tuple(shares)}.')
    return sizes


def _strata(rows: pd.DataFrame, target: Hashable | None) -> np.ndarray:
    """Each row's stratum. The rarest class comes first, so that training gets a row of it."""
    if target is None:
        return np.zeros(len(rows))
    cells = rows[target]
    if holds_numbers(cells) and cells.nunique() > NUMERIC_STRATA:
        return np.ceil(cells.astype(float).rank(pct=True).to_numpy() * NUMERIC_STRATA)
    classes = pd.factorize(cells, use_na_sentinel=False)[0]
    return np.bincount(classes)[classes] * len(rows) + classes
