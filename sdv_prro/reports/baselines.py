"""What the real rows achieve without any synthesizer: a strong model, and classic resampling."""

import itertools
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model
from sklearn.cluster import KMeans
from sklearn.metrics import f1_score, precision_recall_curve

from sdv_prro.errors import InputError, nearest
from sdv_prro.reports.features import Matrices, person_answers
from sdv_prro.reports.models import Prediction, fit_predict

UNDERSAMPLING, CENTROIDS, SMOTE = RESAMPLERS = ('Random Undersampling', 'Cluster Centroids', 'SMOTE')
FOLDS = 3
# The blend's weights are multiples of one over this.
BLEND_STEPS = 5
MOST_ROWS_PER_TREE = 4000


def choose_resamplers(names: Iterable[str] | str) -> list[str]:
    """The full names of the wanted resamplers. 'all' is the three."""
    spellings = {name.casefold(): [name] for name in RESAMPLERS}
    spellings |= {'all': list(RESAMPLERS), 'undersampling': [UNDERSAMPLING]}
    chosen = []
    for name in [names] if isinstance(names, str) else names:
        if (spelling := str(name).replace('_', ' ').casefold()) not in spellings:
            raise InputError(
                f'There is no baseline {name!r}.{nearest(name, RESAMPLERS)} '
                f"Choose from 'all', {', '.join(map(repr, RESAMPLERS))}."
            )
        chosen += spellings[spelling]
    return list(dict.fromkeys(chosen))


def resampler(name: str, rarest_class_rows: int, seed: int) -> Any:
    """The imbalanced-learn sampler that gives every class as many rows."""
    from imblearn import over_sampling, under_sampling

    if name == UNDERSAMPLING:
        return under_sampling.RandomUnderSampler(random_state=seed)
    if name == CENTROIDS:
        # With thousands of clusters, k-means++ would take longer than all the models together.
        return under_sampling.ClusterCentroids(estimator=KMeans(init='random', n_init=1, random_state=seed))
    if rarest_class_rows < 2:
        raise InputError('SMOTE needs two real rows of every class.')
    return over_sampling.SMOTE(k_neighbors=min(5, rarest_class_rows - 1), random_state=seed)


def resampled(name: str, data: Matrices, seed: int) -> Matrices:
    """Encoded training rows, balanced by the named resampler."""
    sampler = resampler(name, np.unique(data.answers, return_counts=True)[1].min(), seed)
    train, answers = sampler.fit_resample(data.train, data.answers)
    # Undersampling keeps real rows. The other two make rows that are nobody's.
    people = data.people[sampler.sample_indices_] if name == UNDERSAMPLING else np.arange(len(answers))
    return replace(data, train=train.astype(np.float32), answers=answers, people=pd.factorize(people)[0])


def strong_prediction(seed: int, data: Matrices, class_count: int) -> Prediction:
    """Blend boosted trees, a random forest and a linear model, and decide where F1 is highest.

    The weights and the threshold come from out-of-fold predictions for the training rows alone. A person's
    rows share a fold, unless all rows are one person's.
    """
    people = data.people if data.people.max() else np.arange(len(data.people))
    folds = (np.argsort(person_answers(data.answers, people), kind='stable').argsort() % FOLDS)[people]
    members = _members(len(folds), bool(class_count), seed)
    validation = np.array([fit_predict(member, data, class_count).scores for member in members])
    out_of_fold = np.zeros((len(members), len(folds), *validation.shape[2:]))
    for fold in np.unique(folds):
        held = folds == fold
        part = Matrices(data.train[~held], data.answers[~held], data.train[held], data.fields, people[~held])
        out_of_fold[:, held] = [fit_predict(member, part, class_count).scores for member in members]

    # Squared error: for classes it is the Brier score, which one confident mistake cannot dominate.
    truth = np.eye(class_count)[data.answers] if class_count else data.answers
    grid = itertools.product(range(BLEND_STEPS + 1), repeat=len(members))
    blends = [np.divide(steps, BLEND_STEPS) for steps in grid if sum(steps) == BLEND_STEPS]
    weights = min(blends, key=lambda blend: np.square(np.tensordot(blend, out_of_fold, 1) - truth).sum())
    out_of_fold, scores = np.tensordot(weights, out_of_fold, 1), np.tensordot(weights, validation, 1)
    return Prediction(scores, _tuned_choices(out_of_fold, data.answers, scores) if class_count else scores)


def _members(rows: int, is_classifier: bool, seed: int) -> list[Any]:
    import xgboost

    boosting = {
        # Fewer trees on a small table, which overfits sooner.
        'n_estimators': int(np.clip(rows**0.5, 40, 150)),
        'max_depth': 3 if rows < 2000 else 5,
        'learning_rate': 0.1,
        'subsample': 0.8,
        'colsample_bytree': 0.6,
    }
    forest = {
        'n_estimators': 80,
        'max_samples': MOST_ROWS_PER_TREE / rows if rows > MOST_ROWS_PER_TREE else None,
        'random_state': seed,
    }
    if is_classifier:
        return [
            xgboost.XGBClassifier(**boosting, n_jobs=1, random_state=seed),
            ensemble.RandomForestClassifier(**forest, criterion='entropy'),
            linear_model.LogisticRegression(C=0.3, max_iter=300),
        ]
    return [
        xgboost.XGBRegressor(**boosting, n_jobs=1, random_state=seed),
        ensemble.RandomForestRegressor(**forest, max_features=1 / 3),
        linear_model.Ridge(),
    ]


def _tuned_choices(out_of_fold: np.ndarray, answers: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Classes chosen to maximise F1: by a threshold if there are two, else by weighting up rare ones."""
    if scores.shape[1] == 2:
        precision, recall, thresholds = precision_recall_curve(answers, out_of_fold[:, 1])
        best = np.argmax((precision * recall / (precision + recall).clip(1e-12))[:-1])
        # Halfway to the next lower score, which matters where the classes lie far apart.
        return (scores[:, 1] >= thresholds[max(best - 1, 0) : best + 1].mean()).astype(int)
    counts = np.bincount(answers, minlength=scores.shape[1]).clip(1)
    class_weights = [counts**-power for power in np.linspace(0, 1, 11)]
    f1 = [f1_score(answers, (out_of_fold * x).argmax(axis=1), average='macro') for x in class_weights]
    return (scores * class_weights[np.argmax(f1)]).argmax(axis=1)
