"""Signal-based pruning: drop the rows that say least about the class of interest."""

import abc
from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import InputError, nearest
from sdv_prro.plugin.rdt.whole_table import WholeTableTransformer
from sdv_prro.target.signal import SignalScorer

FEWEST_ROWS_PER_CLASS = 10_000
ROWS_PER_POSITIVE = 5
MOST_REFERENCES = 512
CALIBRATION_ROWS = 5000
# Rank correlations take few values, so one can equal the threshold and must not pass by rounding.
ROUNDING = 1e-9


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

    After `transform`, `kept_indices_` holds the positions of the kept rows, `weights_` their weights
    and `summary_` how the class share moved.
    """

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

    def _fit(self, data: pd.DataFrame) -> None:
        is_auto = self.threshold == 'auto'
        self.positive_class_ = None
        self.keep_shares_: dict[Any, float] = {}
        if not self._has_classes:
            if is_auto and self.positive_class is None:
                return
            raise InputError(f'Pruning needs a target with classes, but {self.target_!r} is numeric.')
        if not is_auto and len(self._features) < 2:
            raise InputError('Pruning by a threshold needs two or more columns besides the target.')

        counts = data[self.target_].value_counts(sort=False).loc[lambda counts: counts > 0]
        self.positive_class_ = self._choose_class(counts.to_dict())
        positives = data[self._is_class(data, self.positive_class_)]
        self._scorer = SignalScorer(data, self._features, standardize=is_auto)
        if not is_auto:
            self._references = self._scorer.rank_vectors(positives)
            return

        budget = max(FEWEST_ROWS_PER_CLASS, ROWS_PER_POSITIVE * len(positives))
        self.keep_shares_ = {label: budget / rows for label, rows in counts.items() if rows > budget}
        rng = np.random.default_rng(self.random_state)
        references = positives.sample(min(len(positives), MOST_REFERENCES), random_state=rng)
        self._references = self._scorer.rank_vectors(references)
        others = np.flatnonzero(self._is_other(data))
        usual = data.iloc[rng.choice(others, min(len(others), CALIBRATION_ROWS), replace=False)]
        self._usual_scores = np.sort(self._scorer.scores(usual, self._references))

    def _choose_class(self, counts: dict[Any, int]) -> Any:
        if len(counts) < 2:
            raise InputError(f'The target {self.target_!r} needs two or more classes but has {len(counts)}.')
        if self.positive_class is None:
            return min(counts, key=counts.__getitem__)
        if self.positive_class not in counts:
            hint = nearest(self.positive_class, counts)
            raise InputError(f'The target {self.target_!r} has no class {self.positive_class!r}.{hint}')
        return self.positive_class

    def _is_class(self, data: pd.DataFrame, label: Any) -> np.ndarray:
        return (data[self.target_] == label).to_numpy(dtype=bool, na_value=False)

    def _is_other(self, data: pd.DataFrame) -> np.ndarray:
        return data[self.target_].notna().to_numpy() & ~self._is_class(data, self.positive_class_)

    def keep_probabilities(
        self, data: pd.DataFrame, keep_shares: dict[Any, float] | None = None
    ) -> np.ndarray:
        """The chance of keeping each row of any table with the fitted columns; 0 or 1 for a threshold.

        For a table in partitions, fit on a sample and give `keep_shares`, the share to keep of each
        class that is to be thinned. Weight each kept row by one over its probability.
        """
        self._check_fitted()
        self._require(data, [*self._features, self.target_])
        probabilities = np.ones(len(data))
        if self.threshold != 'auto':
            others, bar = self._is_other(data), float(self.threshold) + ROUNDING
            probabilities[others] = self._scorer.scores(data[others], self._references, enough=bar) > bar
            return probabilities
        for label, share in (self.keep_shares_ if keep_shares is None else keep_shares).items():
            rows = self._is_class(data, label)
            scores = self._scorer.scores(data[rows], self._references)
            below = np.searchsorted(self._usual_scores, scores, side='left')
            up_to = np.searchsorted(self._usual_scores, scores, side='right')
            percentile = (below + up_to) / (2 * len(self._usual_scores))
            # The mean stays at `share`, and the floor of half of it holds weights to twice their mean.
            probabilities[rows] = share + min(share, 1 - share) * (percentile - 0.5)
        return probabilities

    def transform(self, data: pd.DataFrame) -> pd.DataFrame:
        """The kept rows, in their order and with their index."""
        probabilities = self.keep_probabilities(data)
        draws = np.random.default_rng(self.random_state).random(len(data))
        weights = np.divide(1, probabilities, out=np.zeros(len(data)), where=draws < probabilities)
        for label in self.keep_shares_:
            rows = self._is_class(data, label)
            weights[rows] *= rows.sum() / (weights[rows].sum() or 1)  # makes the class shares exact
        self.kept_indices_ = np.flatnonzero(weights)
        self.weights_ = weights[self.kept_indices_]

        positive, labelled = self._is_class(data, self.positive_class_), data[self.target_].notna().to_numpy()
        shares = [
            float(counted[positive].sum() / (counted[labelled].sum() or 1))
            for counted in (np.ones(len(data)), weights > 0, weights)
        ]
        self.summary_ = PruningSummary(len(data), len(self.weights_), self.positive_class_, *shares)
        return data.take(self.kept_indices_)

    def reverse_transform(self, data: pd.DataFrame) -> pd.DataFrame:
        """Dropped rows do not come back: the table is returned as it is."""
        return data
