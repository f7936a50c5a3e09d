"""Column reordering, so that a left-to-right generator learns the target from the features."""

import abc
from collections.abc import Hashable
from typing import Any

import pandas as pd

from sdv_prro.model.config import COLUMN_ORDERS
from sdv_prro.plugin.rdt.whole_table import WholeTableTransformer
from sdv_prro.target.ordering import column_order, feature_importances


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

    Attributes:
        order_: After `fit`, the columns in their new order.
        importances_: For `'importance'`, each feature's score.

    Raises:
        InputError: `order` is none of the four.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import ColumnReorderer
        >>> table = pd.DataFrame({'churn': [0, 1], 'age': [30, 40], 'plan': ['basic', 'pro']})
        >>> list(ColumnReorderer(target='churn').fit_transform(table))
        ['age', 'plan', 'churn']
    """

    def __init__(
        self, order: str = 'target_last', target: Hashable | None = None, random_state: int | None = None
    ) -> None:
        COLUMN_ORDERS.check('order', order)
        super().__init__(target, random_state)
        self.order = order

    def _fit(self, data: pd.DataFrame) -> None:
        importances = {}
        if self.order == 'importance':
            importances = self.importances_ = feature_importances(
                data, self._features, self.target_, self._target_has_classes(data), self.random_state
            )
        self.order_ = column_order(list(data), self.target_, self.order, importances)

    def _output_order(self) -> list[Any]:
        return self.order_

    def transform(self, data: pd.DataFrame) -> pd.DataFrame:
        """Reorder the columns.

        Args:
            data: A table with some or all of the fitted columns.

        Returns:
            The table with those columns in `order_`.
        """
        self._check_fitted()
        return _arrange(data, self.order_)

    def reverse_transform(self, data: pd.DataFrame) -> pd.DataFrame:
        """Undo `transform`.

        Args:
            data: A table with some or all of the fitted columns.

        Returns:
            The table with those columns in the order that `fit` saw.
        """
        self._check_fitted()
        return _arrange(data, self.columns)
