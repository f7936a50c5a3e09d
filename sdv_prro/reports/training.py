"""Train many downstream models side by side."""

import os
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from sdv_prro.atomic import atomic_path
from sdv_prro.reports.features import Matrices, encode
from sdv_prro.reports.measures import Scorer
from sdv_prro.reports.models import Prediction, choose_models, fit_predict
from sdv_prro.reports.reader import Reader
from sdv_prro.reports.task import Task

Measures = dict[str, np.ndarray]


@dataclass
class Job:
    """One model on one set of training rows."""

    training: str
    model_name: str
    model: Any
    data: Matrices
    cache_folder: str | os.PathLike[str] | None = None
    predictor: Callable[[Any, Matrices, int], Prediction] = fit_predict

    def predict(self, class_count: int) -> Prediction:
        """Train and predict, unless the cache folder holds the answer for this very model and data."""
        if self.cache_folder is None:
            return self.predictor(self.model, self.data, class_count)
        versions = [version(name) for name in ('sdv-prro', 'scikit-learn', 'torch')]
        key = joblib.hash((self.predictor.__name__, self.model, self.data, class_count, versions))
        path = Path(self.cache_folder, f'{key}.npz')
        if not path.exists():
            prediction = self.predictor(self.model, self.data, class_count)
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_path(path) as scratch:
                np.savez(scratch, *prediction)
        with np.load(path) as saved:
            return Prediction(*saved.values())


def matrices(task: Task, train: pd.DataFrame, validation: pd.DataFrame) -> Matrices:
    """Encode labelled rows for one set of models."""
    return encode(train[task.features], task.answers(train), validation[task.features])


def run_jobs(
    jobs: Iterable[Job], scorer: Scorer, class_count: int, n_jobs: int
) -> Iterator[tuple[str, str, Measures]]:
    """Yield each job's training rows, model name and measures, in order.

    Threads suffice, since the libraries release the interpreter lock, and they share the matrices.
    Each model keeps to one thread, so its result does not depend on the number of cores.
    """
    pools = ThreadpoolController()

    def run(job: Job) -> tuple[str, str, Measures]:
        # OpenMP keeps its limit per thread.
        with pools.select(user_api='openmp').limit(limits=1):
            return job.training, job.model_name, scorer.measure(job.predict(class_count))

    with _single_torch_thread(), pools.limit(limits=1), warnings.catch_warnings():
        warnings.simplefilter('ignore', ConvergenceWarning)
        parallel = joblib.Parallel(n_jobs, backend='threading', batch_size=1, return_as='generator')
        yield from parallel(joblib.delayed(run)(job) for job in jobs)


def score_models(
    train: Any,
    test: Any,
    metadata: Any,
    target: Hashable,
    positive_class: Any = None,
    models: Any = 'fast',
    exclude_features: Iterable[Hashable] = (),
    n_jobs: int = 1,
    cache_folder: str | os.PathLike[str] | None = None,
    reference: Any = None,
) -> pd.DataFrame:
    """Train models on one table and measure them on another: a row per model, a column per measure.

    The classes are those of `reference`, or else of `test`, so `train` may be synthetic.
    """
    reference = test if reference is None else reference
    reader = Reader.of(reference, metadata, str(target))
    task = Task.of(reader, reader.read(reference, 'real'), str(target), positive_class, exclude_features)
    validation = task.labelled(reader.read(test, 'test'), 'test')
    task.check_validation(validation)
    data = matrices(task, task.labelled(reader.read(train, 'training'), 'training'), validation)
    chosen = choose_models(models, bool(task.classes), seed=0)
    jobs = [Job('', name, model, data, cache_folder) for name, model in chosen.items()]
    scorer = Scorer(task.answers(validation), validation.index, len(task.classes), resamples=0, seed=0)
    results = run_jobs(jobs, scorer, len(task.classes), n_jobs)
    return pd.concat([pd.DataFrame(measures, index=[name]) for _, name, measures in results])


@contextmanager
def _single_torch_thread() -> Iterator[None]:
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
