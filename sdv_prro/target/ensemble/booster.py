"""Boosted trees, with the number of rounds chosen on the folds."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sdv_prro.state import saved_as
from sdv_prro.target.ensemble.problem import Problem

# This block and `_settings` were tuned on the holdout rows of other splits of the benchmark tables.
ROUNDS_PER_EVALUATION = 8
MOST_ROUNDS = 320
# For tables of fewer rows than each key.
DEPTHS = {500: 3, 2000: 4, np.inf: 6}
HISTOGRAM_BINS = {1500: 32, 8000: 128, np.inf: 256}
# An evaluation counts as progress if the held-out loss falls by this share.
MIN_PROGRESS = 0.003

# Below this many cells, threads cost more than they save.
THREADED_CELLS = 200_000


@saved_as('booster')
@dataclass
class Booster:
    """An XGBoost model in its stable binary JSON format."""

    model: bytes
    # The margins of a row of zeros. XGBoost before 3.1 silently drops the intercept of a later one's model.
    origin: np.ndarray | None = None

    @cached_property
    def _loaded(self) -> Any:
        import xgboost

        return xgboost.Booster(model_file=bytearray(self.model))

    @cached_property
    def _lost_intercept(self) -> np.ndarray | float:
        return 0.0 if self.origin is None else self.origin - _origin(self._loaded)

    def scores(self, positions: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        """The trees' summed margins."""
        return _margins(self._loaded, encoded) + self._lost_intercept


def fit_booster(problem: Problem, rng: np.random.Generator) -> tuple[Booster, np.ndarray]:
    """The model and its out-of-fold scores."""
    import xgboost

    settings = _settings(problem, rng)

    def start(rows: np.ndarray | slice) -> tuple[Any, Any]:
        features, outcomes, weights = (
            problem.encoded[rows],
            problem.outcomes[rows],
            problem.tree_weights[rows],
        )
        matrix = xgboost.DMatrix(features, outcomes, weight=weights, nthread=settings['nthread'])
        return xgboost.Booster(settings, [matrix]), matrix

    folds = [(*start(problem.training_mask(fold)), problem.encoded[fold]) for fold in problem.folds]
    best_loss, stale = np.inf, 0
    for rounds in range(ROUNDS_PER_EVALUATION, MOST_ROUNDS + 1, ROUNDS_PER_EVALUATION):
        for model, matrix, _ in folds:
            for number in range(rounds - ROUNDS_PER_EVALUATION, rounds):
                model.update(matrix, number)
        scores = np.concatenate([_margins(model, held_out) for model, _, held_out in folds])
        loss = problem.held_out_loss(scores)
        stale = 0 if loss < best_loss * (1 - MIN_PROGRESS) else stale + 1
        if loss < best_loss or rounds == ROUNDS_PER_EVALUATION:
            best_loss, best_scores, best_rounds = loss, scores, rounds
        if stale == 2 or time.monotonic() > problem.deadline:
            break
    model, matrix = start(slice(None))
    for number in range(best_rounds):
        model.update(matrix, number)
    return Booster(bytes(model.save_raw('ubj')), _origin(model)), best_scores


def _settings(problem: Problem, rng: np.random.Generator) -> dict[str, Any]:
    return {
        'objective': 'binary:logistic' if problem.has_classes else 'reg:squarederror',
        'eta': 0.15,
        'max_depth': next(depth for limit, depth in DEPTHS.items() if len(problem.weights) < limit),
        # Five people for a number, and four or more for classes, where a row's hessian is at most 1/4.
        'min_child_weight': (1 if problem.has_classes else 5) * problem.rows_per_person,
        'lambda': 3,
        'subsample': 0.8,
        'colsample_bytree': float(np.clip(4 / np.sqrt(len(problem.fields)), 0.2, 0.8)),
        'max_bin': next(bins for limit, bins in HISTOGRAM_BINS.items() if len(problem.weights) < limit),
        'nthread': 0 if problem.encoded.size > THREADED_CELLS else 1,
        'seed': int(rng.integers(2**31)),
    }


def _origin(model: Any) -> np.ndarray:
    return _margins(model, np.zeros((1, model.num_features()), np.float32))


def _margins(model: Any, encoded: np.ndarray) -> np.ndarray:
    return model.inplace_predict(encoded, predict_type='margin').reshape(len(encoded), -1)
