"""Find columns that predict the target almost perfectly on their own."""

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

from sdv_prro.reports.measures import Scorer
from sdv_prro.reports.models import Prediction
from sdv_prro.reports.schema import is_category
from sdv_prro.reports.task import Task

# The AUC, or R2, from which a single column counts as giving the target away.
GIVEN_AWAY = 0.99
MOST_ROWS = 10_000


def leaking_columns(task: Task, real: pd.DataFrame, validation: pd.DataFrame) -> list[str]:
    """The features whose values alone tell the target, in training and in validation rows alike."""
    real, validation = real.iloc[:MOST_ROWS], validation.iloc[:MOST_ROWS]
    answers = [task.answers(rows) for rows in (real, validation)]
    if any(np.ptp(part) == 0 for part in answers):
        return []
    classes = len(task.classes)
    scorers = [Scorer(part, classes, resamples=0, seed=0) for part in answers]
    truth = pd.DataFrame(np.eye(classes)[answers[0]] if classes else answers[0])

    def leaks(name: str) -> bool:
        groups = _groups(pd.concat([real[name], validation[name]]), truth)
        means = truth.groupby(groups[: len(real)]).mean().reindex(groups).fillna(truth.mean()).to_numpy()
        for scorer, scores in zip(scorers, np.split(means if classes else means[:, 0], [len(real)])):
            measures = scorer.measure(Prediction(scores, scores.argmax(axis=1) if classes else scores))
            if measures['AUC' if classes else 'R2'][0] < GIVEN_AWAY:
                return False
        return True

    return [name for name in task.features if leaks(name)]


def _groups(cells: pd.Series, truth: pd.DataFrame) -> np.ndarray:
    """A category is its own group; numbers are grouped by a tree on the training rows, which come first."""
    if is_category(cells):
        return pd.factorize(cells)[0]
    ranks = cells.rank(method='dense', na_option='top').to_numpy()[:, None]
    tree = DecisionTreeRegressor(max_leaf_nodes=64, min_samples_leaf=2, random_state=0)
    return tree.fit(ranks[: len(truth)], truth).apply(ranks)
