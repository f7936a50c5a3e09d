"""A scikit-learn estimator of the user's, in place of the ensemble."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from sdv_prro.errors import InputError
from sdv_prro.estimators import seeded_copy
from sdv_prro.state import saved_as
from sdv_prro.target.ensemble.problem import Problem, log_odds

MOST_INDICATORS = 32


@saved_as('estimator')
@dataclass
class Estimator:
    """Numbers reach it as ranks from 0 to 1, and categories one-hot or, if many, target-encoded."""

    fitted: Any
    # Each feature's number of tokens, and whether they are in order.
    features: list[tuple[int, bool]]
    # For classes, how many outputs the problem has.
    outputs: int | None

    def matrix(self, positions: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        """The estimator's input, `[rows, inputs]`."""
        parts = []
        for feature, (size, is_ordered) in enumerate(self.features):
            if is_ordered:
                parts.append(positions[:, feature] / size)
            elif size <= MOST_INDICATORS:
                parts.append(positions[:, [feature]] == np.arange(size))
            else:
                parts.append(encoded[:, feature])
        return np.column_stack(parts).astype(float)

    def scores(self, positions: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        """Its probabilities as log odds or, lacking those, its plain predictions."""
        matrix = self.matrix(positions, encoded)
        if self.outputs is None:
            return np.reshape(self.fitted.predict(matrix), (-1, 1))
        probabilities = np.zeros((len(matrix), max(self.outputs, 2)))
        if hasattr(self.fitted, 'predict_proba'):
            probabilities[:, self.fitted.classes_] = self.fitted.predict_proba(matrix)
        else:
            probabilities[np.arange(len(matrix)), self.fitted.predict(matrix)] = 1
        return log_odds(probabilities[:, -self.outputs :])


def fit_estimator(estimator: Any, problem: Problem, rng: np.random.Generator) -> tuple[Estimator, np.ndarray]:
    """A copy fitted on all rows, and out-of-fold scores from one more copy for each fold."""
    if is_classifier(estimator) != problem.has_classes:
        kinds = {True: 'a classifier, since the target has classes', False: 'a regressor for a number'}
        raise InputError(
            f'label_model must be {kinds[problem.has_classes]}, but it is {type(estimator).__name__}.'
        )
    outputs = problem.outcomes.shape[1]
    labels = problem.outcomes.argmax(axis=1) if outputs > 1 else problem.outcomes[:, 0]
    labels = labels.astype(int) if problem.has_classes else labels
    features = [(len(field.labels), field.ordered > 0) for field in problem.fields]
    seed = int(rng.integers(2**31))

    def fit(rows: np.ndarray | slice) -> Estimator:
        member = Estimator(seeded_copy(estimator, seed), features, outputs if problem.has_classes else None)
        member.fitted.fit(member.matrix(problem.positions[rows], problem.encoded[rows]), labels[rows])
        return member

    whole = fit(slice(None))
    scores = []
    for fold in problem.folds:
        rows = problem.training_mask(fold)
        # A class of one row leaves some fold with a single class, which most classifiers refuse.
        member = fit(rows) if np.ptp(labels[rows]) else whole
        scores.append(member.scores(problem.positions[fold], problem.encoded[fold]))
    return whole, np.concatenate(scores)
