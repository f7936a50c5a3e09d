"""The measures of a prediction, on the validation rows and on every bootstrap resample at once."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sdv_prro.reports.features import person_answers
from sdv_prro.reports.models import Prediction

LOWER_IS_BETTER = ('Log Loss', 'RMSE', 'MAE')
# Resamples are measured in blocks of about this many weights, to bound memory.
BLOCK_CELLS = 1_000_000


class Scorer:
    """Measures any number of predictions on the same resamples, which makes their differences paired."""

    def __init__(self, answers: np.ndarray, people: Any, class_count: int, resamples: int, seed: int) -> None:
        self.answers = answers
        # A binary target is judged by its class of interest; more classes count equally.
        classes = list(np.unique(answers)) if class_count else []
        self.scored_classes = [1] if class_count == 2 else classes
        people = pd.factorize(people)[0]
        strata = person_answers(answers if class_count else np.zeros(len(answers)), people)
        draws, rng = np.ones((len(strata), 1 + resamples), np.uint8), np.random.default_rng(seed)
        for stratum in np.unique(strata):
            group = np.flatnonzero(strata == stratum)
            for column in range(1, 1 + resamples):
                draws[group, column] = np.bincount(rng.choice(len(group), len(group)), minlength=len(group))
        # [rows, 1 + resamples]: how often each row's person is drawn. The first column is the rows as given.
        self.draws = draws[people]

    def measure(self, prediction: Prediction) -> dict[str, np.ndarray]:
        """For each measure, its value followed by its value on each resample."""
        measure = self._classification if self.scored_classes else self._regression
        step = max(BLOCK_CELLS // len(self.answers), 1)
        blocks = [
            measure(prediction, self.draws[:, start : start + step].astype(float))
            for start in range(0, self.draws.shape[1], step)
        ]
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def _classification(self, prediction: Prediction, weights: np.ndarray) -> dict[str, np.ndarray]:
        scores, choices = prediction
        per_class = [
            _one_class(self.answers == label, choices == label, scores[:, label], weights)
            for label in self.scored_classes
        ]
        measures = {name: np.mean([one[name] for one in per_class], axis=0) for name in per_class[0]}
        epsilon = np.finfo(float).eps
        likelihood = scores[np.arange(len(weights)), self.answers].clip(epsilon, 1 - epsilon)
        return measures | {'Log Loss': -np.log(likelihood) @ weights / weights.sum(axis=0)}

    def _regression(self, prediction: Prediction, weights: np.ndarray) -> dict[str, np.ndarray]:
        errors, centred = prediction.scores - self.answers, self.answers - self.answers.mean()
        terms = [errors**2, abs(errors), centred, centred**2]
        squared, absolute, mean, moment = terms @ weights / weights.sum(axis=0)
        return {'R2': 1 - _ratio(squared, moment - mean**2), 'RMSE': np.sqrt(squared), 'MAE': absolute}


def _one_class(
    actual: np.ndarray, chosen: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> dict[str, np.ndarray]:
    true_positives, predicted, positives = np.array([actual & chosen, chosen, actual], float) @ weights
    # Both curves change only at the scores of positive rows, so rows are pooled at and between those.
    steps = np.unique(-scores[actual])
    pools = np.searchsorted(steps, -scores, 'left') + np.searchsorted(steps, -scores, 'right')

    def pooled(rows: np.ndarray) -> np.ndarray:
        shape = (2 * len(steps) + 1, len(rows))
        return sparse.csr_array((np.ones(rows.sum()), (pools[rows], np.flatnonzero(rows))), shape) @ weights

    found, wrong = pooled(actual)[1::2], pooled(~actual)  # [steps, resamples], [pools, resamples]
    found_so_far, wrong_so_far = found.cumsum(axis=0), wrong.cumsum(axis=0)[1::2]
    misordered = (found * (wrong_so_far - wrong[1::2] / 2)).sum(axis=0)
    precisions = _ratio(found_so_far, found_so_far + wrong_so_far)
    # A resample of people can lack a class, and then measures nothing.
    positives, negatives = (np.where(x > 0, x, np.nan) for x in (positives, weights.sum(axis=0) - positives))
    return {
        'AUC': 1 - misordered / (positives * negatives),
        'Average Precision': (found * precisions).sum(axis=0) / positives,
        'F1': 2 * true_positives / (predicted + positives),
        'Precision': _ratio(true_positives, predicted),
        'Recall': true_positives / positives,
    }


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
