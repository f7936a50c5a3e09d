"""Signal-based pruning as an RDT transformer."""

import abc
from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import InputError
from sdv_prro.plugin.rdt.whole_table import WholeTableTransformer
from sdv_prro.target.pruning import Pruning, is_class


@dataclass(frozen=True)
class PruningSummary:
    """What a pruner kept. Shares are those of the class of interest among rows with a target."""

    rows_before: int
    rows_after: int
    positive_class: Any
    share_before: float
    share_after: float
    weighted_share: float

    def __str__(self) -> str:
        kept = f'Kept {self.rows_after:,} of {self.rows_before:,} rows.'
        if self.rows_after == self.rows_before:
            return kept
        return (
            f'{kept} The share of {self.positive_class!r} went from {self.share_before:.2%} '
            f'to {self.share_after:.2%} ({self.weighted_share:.2%} with the weights).'
        )


class SignalPruner(WholeTableTransformer, abc.ABC):
    """Keep the class of interest, and of the other rows those that resemble it.

    Args:
        threshold: A number from -1 to 1 keeps each other row whose Spearman correlation with some
            row of interest exceeds it (the PRRO paper's Algorithm 1). `'auto'` thins only very large
            classes, at random, favouring rows with a high correlation, and weights what it keeps.
        target: The class column. By default the last one.
        positive_class: The class of interest. By default the rarest.
        random_state: Seeds the `'auto'` form.

    Attributes:
        positive_class_: After `fit`, the class of interest.
        kept_indices_: After `transform`, the positions of the kept rows.
        weights_: How many rows each of those stands for.
        summary_: How the class share moved.

    Raises:
        InputError: `threshold` is neither 'auto' nor a correlation.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import SignalPruner
        >>> rows = [(1, 2, 3, 'fraud'), (2, 5, 9, 'fine'), (9, 5, 2, 'fine')]
        >>> table = pd.DataFrame(rows, columns=['a', 'b', 'c', 'label'])
        >>> SignalPruner(threshold=0.3).fit_transform(table).index.tolist()
        [0, 1]
    """

    _pruning: Pruning | None = None

    def __init__(
        self,
        threshold: float | str = 'auto',
        target: Hashable | None = None,
        positive_class: Any = None,
        random_state: int | None = None,
    ) -> None:
        is_correlation = isinstance(threshold, Real) and -1 <= float(threshold) <= 1
        if not is_correlation and threshold != 'auto':
            raise InputError(f"threshold must be 'auto' or a number from -1 to 1, not {threshold!r}.")
        super().__init__(target, random_state)
        self.threshold = threshold
        self.positive_class = positive_class

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if '_scorer' in state:  # Pickles of format 1 held the parts of the pruning one by one.
            parts = ('threshold', 'target_', 'positive_class_', '_scorer', '_references', '_usual_scores')
            self._pruning = Pruning(*map(state.get, (*parts, 'keep_shares_')))  # type: ignore[arg-type]

    def _fit(self, data: pd.DataFrame) -> None:
        has_classes = self._target_has_classes(data, names_classes=self.positive_class is not None)
        self._pruning = Pruning.fit(
            data,
            self._features,
            self.target_,
            has_classes,
            self.threshold,
            self.positive_class,
            self.random_state,
        )
        self.positive_class_ = self._pruning and self._pruning.positive_class

    def transform(self, data: pd.DataFrame) -> pd.DataFrame:
        """Drop rows.

        Args:
            data: Any table with the fitted columns.

        Returns:
            The kept rows, in their order and with their index.
        """
        self._check_fitted()
        self._require(data, [*self._features, self.target_])
        weights = self._pruning.weights(data, self.random_state) if self._pruning else np.ones(len(data))
        self.kept_indices_ = np.flatnonzero(weights)
        self.weights_ = weights[self.kept_indices_]

        positive, labelled = is_class(data[self.target_], self.positive_class_), data[self.target_].notna()
        shares = [
            float(counted[positive].sum() / (counted[labelled].sum() or 1))
            for counted in (np.ones(len(data)), weights > 0, weights)
        ]
        self.summary_ = PruningSummary(len(data), len(self.weights_), self.positive_class_, *shares)
        return data.take(self.kept_indices_)

    def reverse_transform(self, data: pd.DataFrame) -> pd.DataFrame:
        """Dropped rows do not come back.

        Args:
            data: Any table.

        Returns:
            That table, as it is.
        """
        return data
