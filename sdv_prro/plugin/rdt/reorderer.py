"""Column reordering, so that a left-to-right generator learns the target from the features."""

import abc
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import InputError, nearest
from sdv_prro.plugin.rdt.whole_table import QUANTITIES, WholeTableTransformer, as_numbers

ORDERS = ('target_last', 'target_first', 'importance', 'original')
MOST_ROWS = 6000
FEWEST_ROWS = 8
MOST_CLASSES = 20
SHUFFLES = 3


def _ranks(column: pd.Series, sdtype: str) -> np.ndarray:
    """Numbers that a tree can split on: ranks of quantities, or categories from the commonest down."""
    if sdtype in QUANTITIES:
        return as_numbers(column, sdtype).rank().fillna(-len(column)).to_numpy()
    codes, _ = pd.factorize(column, use_na_sentinel=False)
    return np.argsort(np.argsort(-np.bincount(codes), kind='stable'))[codes]


def _arrange(data: pd.DataFrame, order: list[Any]) -> pd.DataFrame:
    """Put the named columns in order, within the places that they hold. Other columns stay put."""
    ordered = (name for name in order if name in data)
    return data[[next(ordered) if name in order else name for name in data]]


class ColumnReorderer(WholeTableTransformer, abc.ABC):
    """Move the target, and optionally sort the features by how well they predict it.

    Args:
        order: `'target_last'` and `'target_first'` are the two arms of the PRRO paper's Algorithm 2.
            `'importance'` is its Algorithm 3: the target last, and the feature with the highest
            permutation importance next to it. `'original'` changes nothing.
        target: The column that models predict. By default the last one.
        random_state: Seeds `'importance'`.

    After `fit`, `order_` lists the columns, and for `'importance'`, `importances_` holds the scores.
    """

    def __init__(
        self, order: str = 'target_last', target: Hashable | None = None, random_state: int | None = None
    ) -> None:
        if order not in ORDERS:
            raise InputError(f'order must be one of {ORDERS}, not {order!r}.{nearest(order, ORDERS)}')
        super().__init__(target, random_state)
        self.order = order

    def _fit(self, data: pd.DataFrame) -> None:
        others = [name for name in data if name != self.target_]
        if self.order == 'importance':
            self.importances_ = dict(zip(self._features, self._importances(data).tolist()))
            others.sort(key=lambda name: self.importances_.get(name, -np.inf))
        self.order_ = [self.target_, *others] if self.order == 'target_first' else [*others, self.target_]
        if self.order == 'original':
            self.order_ = list(data)

    def _importances(self, data: pd.DataFrame) -> np.ndarray:
        """The rise in a forest's squared error on unseen rows when each feature is shuffled."""
        from sklearn.ensemble import ExtraTreesRegressor
        from sklearn.inspection import permutation_importance

        rng = np.random.default_rng(self.random_state)
        rows = self._sample_rows(data, rng)
        if len(rows) < FEWEST_ROWS or not self._features:
            return np.zeros(len(self._features))
        features = np.column_stack([_ranks(rows[name], sdtype) for name, sdtype in self._features.items()])
        if self._has_classes:
            classes = np.minimum(_ranks(rows[self.target_], 'categorical'), MOST_CLASSES)
            outcome = np.eye(max(classes.max(), 1) + 1)[classes]
        else:
            outcome = _ranks(rows[self.target_], self.columns_to_sdtypes[self.target_]) / len(rows)
        unseen, seed = len(rows) // 4, int(rng.integers(2**31))
        forest = ExtraTreesRegressor(30, min_samples_leaf=3, max_features=0.5, random_state=seed)
        forest.fit(features[unseen:], outcome[unseen:])
        return permutation_importance(
            forest,
            features[:unseen],
            outcome[:unseen],
            scoring='neg_mean_squared_error',
            n_repeats=SHUFFLES,
            random_state=seed,
        ).importances_mean

    def _sample_rows(self, data: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        """A bounded, shuffled sample of the rows with a target, in which rare classes stay whole."""
        target = data[self.target_].reset_index(drop=True).dropna().sample(frac=1, random_state=rng)
        if self._has_classes:
            turns = target.groupby(target, observed=True, sort=False).cumcount()
            target = turns.sort_values(kind='stable')
        return data.take(rng.permutation(target.index[:MOST_ROWS]))

    def _output_order(self) -> list[Any]:
        return self.order_

    def transform(self, data: pd.DataFrame) -> pd.DataFrame:
        """The table with its columns in `order_`."""
        self._check_fitted()
        return _arrange(data, self.order_)

    def reverse_transform(self, data: pd.DataFrame) -> pd.DataFrame:
        """The table with its columns in the order that `fit` saw."""
        self._check_fitted()
        return _arrange(data, self.columns)
