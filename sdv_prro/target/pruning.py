"""Signal-based pruning: drop the rows that say least about the class of interest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import InputError
from sdv_prro.table.spec import check_class
from sdv_prro.target.signal import SignalScorer

FEWEST_ROWS_PER_CLASS = 10_000
ROWS_PER_POSITIVE = 5
MOST_REFERENCES = 512
CALIBRATION_ROWS = 5000
# Rank correlations take few values, so one can equal the threshold and must not pass by rounding.
ROUNDING = 1e-9


@dataclass
class Pruning:
    """Keeps rows by their signal score: those above a threshold or, for 'auto', a weighted sample."""

    threshold: float | str
    target: Any
    positive_class: Any
    scorer: SignalScorer
    # The rank vectors of rows of the class of interest.
    references: np.ndarray
    # For 'auto': the sorted scores of other rows, and the share to keep of each class that is thinned.
    usual_scores: np.ndarray
    keep_shares: dict[Any, float]

    @classmethod
    def fit(
        cls,
        data: pd.DataFrame,
        features: dict[Any, str],
        target: Any,
        has_classes: bool,
        threshold: float | str = 'auto',
        positive_class: Any = None,
        seed: int | None = None,
    ) -> 'Pruning | None':
        """Learn from a table, given its features' sdtypes. None where 'auto' has no classes to go by."""
        is_auto = threshold == 'auto'
        if not has_classes:
            if is_auto and positive_class is None:
                return None
            raise InputError(f'Pruning needs a target with classes, but {target!r} is numeric.')
        if not is_auto and len(features) < 2:
            raise InputError('Pruning by a threshold needs two or more columns besides the target.')
        counts = {label: rows for label, rows in data[target].value_counts(sort=False).items() if rows}
        if len(counts) < 2:
            raise InputError(f'The target {target!r} needs two or more classes but has {len(counts)}.')
        check_class(positive_class, counts, target)
        positive = min(counts, key=counts.__getitem__) if positive_class is None else positive_class
        positives = data[is_class(data[target], positive)]
        scorer = SignalScorer(data, features, standardize=is_auto)
        if not is_auto:
            return cls(threshold, target, positive, scorer, scorer.rank_vectors(positives), np.empty(0), {})

        rng = np.random.default_rng(seed)
        budget = max(FEWEST_ROWS_PER_CLASS, ROWS_PER_POSITIVE * len(positives))
        shares = {label: budget / rows for label, rows in counts.items() if rows > budget}
        references = scorer.rank_vectors(
            positives.sample(min(len(positives), MOST_REFERENCES), random_state=rng)
        )
        others = np.flatnonzero(_is_other(data[target], positive))
        usual = data.iloc[rng.choice(others, min(len(others), CALIBRATION_ROWS), replace=False)]
        return cls(
            threshold, target, positive, scorer, references, np.sort(scorer.scores(usual, references)), shares
        )

    def keep_probabilities(
        self, data: pd.DataFrame, keep_shares: dict[Any, float] | None = None
    ) -> np.ndarray:
        """The chance of keeping each row; 0 or 1 for a threshold. `keep_shares` replace the fitted ones."""
        probabilities = np.ones(len(data))
        if self.threshold != 'auto':
            others, bar = _is_other(data[self.target], self.positive_class), float(self.threshold) + ROUNDING
            probabilities[others] = self.scorer.scores(data[others], self.references, enough=bar) > bar
            return probabilities
        for label, share in (self.keep_shares if keep_shares is None else keep_shares).items():
            rows = is_class(data[self.target], label)
            scores = self.scorer.scores(data[rows], self.references)
            below = np.searchsorted(self.usual_scores, scores, side='left')
            up_to = np.searchsorted(self.usual_scores, scores, side='right')
            percentile = (below + up_to) / (2 * len(self.usual_scores))
            # The mean stays at `share`, and the floor of half of it holds weights to twice their mean.
            probabilities[rows] = share + min(share, 1 - share) * (percentile - 0.5)
        return probabilities

    def weights(self, data: pd.DataFrame, seed: int | None) -> np.ndarray:
        """Draw the rows to keep: how many rows each stands for, and zero for one that is dropped."""
        probabilities = self.keep_probabilities(data)
        draws = np.random.default_rng(seed).random(len(data))
        weights = np.divide(1, probabilities, out=np.zeros(len(data)), where=draws < probabilities)
        for label in self.keep_shares:
            rows = is_class(data[self.target], label)
            weights[rows] *= rows.sum() / (weights[rows].sum() or 1)  # makes the class shares exact
        return weights


def is_class(labels: pd.Series, label: Any) -> np.ndarray:
    """Which rows have this label."""
    return (labels == label).to_numpy(dtype=bool, na_value=False)


def _is_other(labels: pd.Series, positive_class: Any) -> np.ndarray:
    return labels.notna().to_numpy() & ~is_class(labels, positive_class)
