"""The order of the columns, so that a left-to-right generator learns the target from the features."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.table.values import as_floats, is_quantity

MOST_ROWS = 6000
FEWEST_ROWS = 8
MOST_CLASSES = 20
SHUFFLES = 3


def column_order(names: list[Any], target: Any, order: str, importances: Mapping[Any, float]) -> list[Any]:
    """The names in one of the orders of the option `column_order`, the least important features first."""
    if order == 'original':
        return names
    others = sorted((name for name in names if name != target), key=lambda x: importances.get(x, -np.inf))
    return [target, *others] if order == 'target_first' else [*others, target]


def feature_importances(
    data: pd.DataFrame, features: Mapping[Any, str], target: Any, has_classes: bool, seed: int | None
) -> dict[Any, float]:
    """For features, given with their sdtypes: how much shuffling each raises a forest's held-out error."""
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.inspection import permutation_importance

    rng = np.random.default_rng(seed)
    rows = data.take(_sample_rows(data[target], has_classes, rng))
    if len(rows) < FEWEST_ROWS or not features:
        return dict.fromkeys(features, 0.0)
    matrix = np.column_stack([_ranks(rows[name], sdtype) for name, sdtype in features.items()])
    if has_classes:
        classes = np.minimum(_ranks(rows[target], 'categorical'), MOST_CLASSES)
        outcome = np.eye(max(classes.max(), 1) + 1)[classes]
    else:
        outcome = rows[target].rank().to_numpy() / len(rows)
    unseen, seed = len(rows) // 4, int(rng.integers(2**31))
    forest = ExtraTreesRegressor(30, min_samples_leaf=3, max_features=0.5, random_state=seed)
    forest.fit(matrix[unseen:], outcome[unseen:])
    rises = permutation_importance(
        forest,
        matrix[:unseen],
        outcome[:unseen],
        scoring='neg_mean_squared_error',
        n_repeats=SHUFFLES,
        random_state=seed,
    )
    return dict(zip(features, rises.importances_mean.tolist()))


def _sample_rows(target: pd.Series, has_classes: bool, rng: np.random.Generator) -> np.ndarray:
    """A bounded, shuffled sample of the rows with a target, in which rare classes stay whole."""
    target = target.reset_index(drop=True).dropna().sample(frac=1, random_state=rng)
    if has_classes:
        target = target.groupby(target, observed=True, sort=False).cumcount().sort_values(kind='stable')
    return rng.permutation(target.index[:MOST_ROWS])


def _ranks(cells: pd.Series, sdtype: str) -> np.ndarray:
    """Numbers that a tree can split on: ranks of quantities, or categories from the commonest down."""
    if is_quantity(cells, sdtype):
        return pd.Series(as_floats(cells, sdtype)).rank().fillna(-len(cells)).to_numpy()
    codes, _ = pd.factorize(cells, use_na_sentinel=False)
    return np.argsort(np.argsort(-np.bincount(codes), kind='stable'))[codes]
