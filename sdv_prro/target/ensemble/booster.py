"""Boosted trees, with the number of rounds chosen on the folds."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sdv_prro.state import saved_as
from sdv_prro.target.ensemble.problem import Problem

ROUNDS_PER_LOOK = 8
MOST_LOOKS = 40
# A look counts as progress if the held-out loss falls by this share.
MIN_PROGRESS = 0.003
# Below this many cells, threads cost more than they save.
THREADED_CELLS = 200_000


@saved_as('booster')
@dataclass
class Booster:
    """An XGBoost model in its stable binary JSON format."""

    model: bytes

    @cached_property
    def _loaded(self) -> Any:
        import xgboost

        return xgboost.Booster(model_file=bytearray(self.model))

    def scores(self, positions: np.ndarray, ordered: np.ndarray) -> np.ndarray:
        """The trees' summed margins."""
        return self._loaded.inplace_predict(ordered, predict_type='margin').reshape(len(ordered), -1)


def fit_booster(problem: Problem, rng: np.random.Generator) -> tuple[Booster, np.ndarray]:
    """The model and its out-of-fold scores."""
    import xgboost

    rows = len(problem.weights)
    threads = 0 if problem.ordered.size > THREADED_CELLS else 1
    settings = {
        'objective': 'binary:logistic' if problem.has_classes else 'reg:squarederror',
        'eta': 0.15,
        'max_depth': 3 if rows < 500 else 4 if rows < 2000 else 6,
        'min_child_weight': 1 if problem.has_classes else 5,
        'lambda': 3,
        'subsample': 0.8,
        'colsample_bytree': float(np.clip(4 / np.sqrt(len(problem.fields)), 0.2, 0.8)),
        'max_bin': 32 if rows < 1500 else 128 if rows < 8000 else 256,
        'nthread': threads,
        'seed': int(rng.integers(2**31)),
    }

    def start(rows: np.ndarray | slice) -> tuple[Any, Any]:
        matrix = xgboost.DMatrix(
            problem.ordered[rows], problem.outcomes[rows], weight=problem.weights[rows], nthread=threads
        )
        return xgboost.Booster(settings, [matrix]), matrix

    def grow(model: Any, matrix: Any, rounds: range) -> None:
        for number in rounds:
            model.update(matrix, number)

    folds = [(*start(problem.fitted_in(fold)), problem.ordered[fold]) for fold in problem.folds]
    best_loss, stale = np.inf, 0
    for look in range(MOST_LOOKS):
        parts = []
        for model, matrix, held_out in folds:
            grow(model, matrix, range(look * ROUNDS_PER_LOOK, (look + 1) * ROUNDS_PER_LOOK))
            parts.append(model.inplace_predict(held_out, predict_type='margin').reshape(len(held_out), -1))
        loss = problem.held_out_loss(np.concatenate(parts))
        stale = 0 if loss < best_loss * (1 - MIN_PROGRESS) else stale + 1
        if loss < best_loss or not look:
            best_loss, best_scores, best_looks = loss, np.concatenate(parts), look + 1
        if stale == 2 or time.monotonic() > problem.deadline:
            break
    model, matrix = start(slice(None))
    grow(model, matrix, range(best_looks * ROUNDS_PER_LOOK))
    return Booster(bytes(model.save_raw('ubj'))), best_scores
