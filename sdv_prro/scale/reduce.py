"""Reduce a table of any size to a bounded number of weighted rows that stand for all of it.

Three passes run per partition: one counts classes and categories, one draws a small sample to fit the
pruner on, and one prunes. Every row has a known chance of being kept, and its weight is the inverse.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import InputError, LimitError, nearest
from sdv_prro.scale.partitions import Partitions
from sdv_prro.scale.statistics import Statistics
from sdv_prro.table.people import FEWEST_PEOPLE
from sdv_prro.table.spec import CATEGORY_SDTYPES, MODELLED_SDTYPES, check_class, has_classes
from sdv_prro.target.pruning import ROWS_PER_POSITIVE, Pruning

MAX_ROWS = 250_000
FEWEST_ROWS_PER_CLASS = 20
ROWS_PER_RARE_CATEGORY = 10
RARE_CATEGORY_BUDGET = 0.1
# Only a random few times as many rows as are kept get a signal score, which is the costly step.
SCORED_PER_KEPT = 2
PILOT_ROWS = 10_000
PILOT_POSITIVES = 1000


def reduce_table(
    source: Any,
    metadata: Any,
    target: Any = None,
    positive_class: Any = None,
    max_rows: int = MAX_ROWS,
    random_state: int | None = None,
    client: Any = None,
) -> tuple[pd.DataFrame, np.ndarray]:
    """At most `max_rows` rows, and for each the number of real rows that it stands for.

    Args:
        source: A Dask DataFrame, or the path of a Parquet file or folder.
        metadata: SDV metadata of its one table.
        target: With classes, these share `max_rows` equally, and each one's weights add up to its size.
        positive_class: The class that pruning aims at. By default the rarest.
        max_rows: A table within it comes back whole.
        random_state: With the same partitions, it gives the same rows on any number of workers.
        client: A `distributed.Client`. By default Dask's current scheduler.

    Returns:
        The rows, and their weights for `fit(..., sample_weight=...)`.

    Raises:
        InputError: The table is empty, or does not match the metadata.
        LimitError: `max_rows` is too few for the classes.

    Example:
        >>> import dask.dataframe as dd
        >>> import pandas as pd
        >>> from sdv_prro import PRROMetadata
        >>> from sdv_prro.scale.reduce import reduce_table
        >>> table = pd.DataFrame({'amount': [1.5, 2.5] * 500, 'fraud': [True] * 10 + [False] * 990})
        >>> metadata = PRROMetadata.detect_from_dataframes({'payments': table})
        >>> rows, weights = reduce_table(dd.from_pandas(table, 4), metadata, 'fraud', max_rows=100)
        >>> int(rows['fraud'].sum()), round(weights.sum())
        (10, 1000)
    """
    table = Partitions(source, client)
    sdtypes = _sdtypes(table.frame.columns, metadata)
    if target is not None:
        labels = {str(label): label for label in sdtypes}
        if str(target) not in labels:
            raise InputError(f'The target {target!r} is not a column.{nearest(target, labels)}')
        target = labels[str(target)]
    counted = [name for name, sdtype in sdtypes.items() if sdtype in CATEGORY_SDTYPES or name == target]
    statistics = table.reduce(counted or list(sdtypes)[:1], Statistics.of, Statistics.merge)
    if not statistics.rows:
        raise InputError('The table is empty.')
    classes = statistics.counts.get(target)
    if classes is None or not has_classes(sdtypes[target], len(classes), positive_class is not None):
        classes, target = pd.Series(dtype='int64'), None
    # The last stratum holds the rows without a class.
    sizes = np.append(classes.to_numpy(), statistics.rows - classes.sum())
    if max_rows < (fewest := min(FEWEST_ROWS_PER_CLASS * np.count_nonzero(sizes), statistics.rows)):
        raise LimitError(f'max_rows is {max_rows:,}, but this table and target need at least {fewest:,}.')

    rng = np.random.default_rng(random_state)
    plan = _Plan(target, classes.index, np.ones(len(sizes)))
    if statistics.rows > max_rows:
        categories = {name: c for name, c in statistics.counts.items() if sdtypes[name] in CATEGORY_SDTYPES}
        plan.rare, reserved = _rare_categories(categories, target, statistics.rows, max_rows)
        plan.shares = _equal_shares(sizes, max_rows - reserved)
        if len(classes) > 1:
            _aim_at_signal(plan, table, sdtypes, sizes, positive_class, rng)
    rows, chances = table.draw(plan, rng)
    return _weighted(rows, chances, plan.strata(rows), sizes, max_rows, rng)


def sample_rows(source: Any, max_rows: int, random_state: int | None = 0, client: Any = None) -> pd.DataFrame:
    """About `max_rows` rows from all over the table, each as likely as any other, to detect types on."""
    table = Partitions(source, client)
    count = table.reduce(list(table.frame.columns[:1]), len, sum)
    plan = _Plan(None, pd.Index([]), _equal_shares(np.array([count]), max_rows))
    return table.draw(plan, np.random.default_rng(random_state))[0]


@dataclass
class _Plan:
    """How the rows of any partition are drawn."""

    target: Any
    classes: pd.Index
    # The share to keep of each stratum.
    shares: np.ndarray
    # For each column, the chance that a row with one of its rare values needs.
    rare: dict[Any, pd.Series] = field(default_factory=dict)
    pruner: Pruning | None = None
    pruned_strata: list[int] = field(default_factory=list)

    def strata(self, part: pd.DataFrame) -> np.ndarray:
        if self.target is None:
            return np.zeros(len(part), int)
        return _positions(self.classes, part[self.target]) % len(self.shares)

    def __call__(self, part: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
        strata, draws = self.strata(part), rng.random(len(part))
        chances = usual = self.shares[strata]
        for name, needed in self.rare.items():
            chances = np.maximum(chances, np.append(needed, 0)[_positions(needed.index, part[name])])
        if self.pruner is not None:
            reach = np.minimum(SCORED_PER_KEPT * self.shares, 1)
            scored = np.isin(strata, self.pruned_strata) & (chances == usual) & (draws < reach[strata])
            keep_shares = {self.classes[i]: self.shares[i] / reach[i] for i in self.pruned_strata}
            chances[scored] = reach[strata[scored]] * self.pruner.keep_probabilities(
                part[scored], keep_shares
            )
        return np.where(draws < chances, chances, 0)


def _positions(known: pd.Index, cells: pd.Series) -> np.ndarray:
    """Each cell's position in `known`, or -1."""
    codes, distinct = pd.factorize(cells)
    return np.append(known.astype(object).get_indexer(distinct.astype(object)), -1)[codes]


def _sdtypes(labels: pd.Index, metadata: Any) -> dict[Any, str]:
    """The sdtypes by the frame's own labels. A mismatch is raised before any pass over the rows."""
    [described] = metadata.tables.values()
    names = list(map(str, labels))
    for name in described.columns:
        if name not in names:
            raise InputError(f'The metadata lists {name!r}, which the table lacks.{nearest(name, names)}')
    if unlisted := [name for name in names if name not in described.columns]:
        raise InputError(f'The table has columns that the metadata does not list: {unlisted}.')
    return {label: described.columns[str(label)]['sdtype'] for label in labels}


def _equal_shares(sizes: np.ndarray, budget: float) -> np.ndarray:
    """Each stratum's share under an equal split of the budget, in which small ones pass on their rest."""
    shares = np.ones(len(sizes))
    for done, stratum in enumerate(np.argsort(sizes)):
        quota = min(sizes[stratum], budget / (len(sizes) - done))
        shares[stratum] = quota / sizes[stratum] if sizes[stratum] else 1
        budget -= quota
    return shares


def _rare_categories(
    categories: dict[Any, pd.Series], target: Any, rows: int, max_rows: int
) -> tuple[dict[Any, pd.Series], float]:
    """The chances that keep a few rows of each rare category, and how many rows that takes.

    Columns with fewer rare values come first, for as long as the budget lasts.
    """
    too_few = ROWS_PER_RARE_CATEGORY * rows / max_rows
    rare = {name: c[(c >= FEWEST_PEOPLE) & (c < too_few)] for name, c in categories.items() if name != target}
    chances, reserved = {}, 0.0
    for name, counts in sorted(rare.items(), key=lambda item: len(item[1])):
        cost = counts.clip(upper=ROWS_PER_RARE_CATEGORY).sum()
        if 0 < cost <= RARE_CATEGORY_BUDGET * max_rows - reserved:
            chances[name] = (ROWS_PER_RARE_CATEGORY / counts).clip(upper=1)
            reserved += cost
    return chances, reserved


def _aim_at_signal(
    plan: _Plan,
    table: Partitions,
    sdtypes: dict[Any, str],
    sizes: np.ndarray,
    positive_class: Any,
    rng: np.random.Generator,
) -> None:
    """Give the plan a pruner for the classes that are many times as large as the class of interest."""
    labels = plan.classes.tolist()
    check_class(positive_class, labels, plan.target)
    positive = int(sizes[:-1].argmin()) if positive_class is None else labels.index(positive_class)
    is_large = (sizes > ROWS_PER_POSITIVE * sizes[positive]) & (plan.shares < 1)
    if not (pruned := np.flatnonzero(is_large[:-1]).tolist()):
        return
    # The pilot keeps the other classes in proportion, since the pruner ranks each score among theirs.
    pilot_shares = np.full(len(sizes), min(PILOT_ROWS / sizes.sum(), 1))
    pilot_shares[positive] = min(PILOT_POSITIVES / sizes[positive], 1)
    pilot, _ = table.draw(replace(plan, shares=pilot_shares, rare={}), rng)
    seed = int(rng.integers(2**32))
    features = {name: x for name, x in sdtypes.items() if name != plan.target and x in MODELLED_SDTYPES}
    plan.pruner = Pruning.fit(pilot, features, plan.target, True, 'auto', labels[positive], seed)
    plan.pruned_strata = pruned


def _weighted(
    rows: pd.DataFrame,
    chances: np.ndarray,
    strata: np.ndarray,
    sizes: np.ndarray,
    max_rows: int,
    rng: np.random.Generator,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Drop what chance drew above `max_rows`, and make each stratum's weights add up to its size."""
    weights, by_chance = 1 / chances, chances < 1
    weights[rng.choice(np.flatnonzero(by_chance), max(len(rows) - max_rows, 0), replace=False)] = 0
    for stratum in np.unique(strata[by_chance & (weights > 0)]):
        members = strata == stratum
        left_to_stand_for = sizes[stratum] - (members & ~by_chance).sum()
        weights[members & by_chance] *= left_to_stand_for / weights[members & by_chance].sum()
    return rows[weights > 0].reset_index(drop=True), weights[weights > 0]
