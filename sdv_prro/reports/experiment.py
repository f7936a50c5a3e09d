"""Train the same models on real, synthetic and combined rows, and measure them on the same real rows."""

import os
import sys
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from sdv_prro.checks import whole_number
from sdv_prro.errors import InputError
from sdv_prro.reports.baselines import choose_resamplers, resampled, strong_prediction
from sdv_prro.reports.measures import Scorer
from sdv_prro.reports.models import choose_models
from sdv_prro.reports.reader import column_names
from sdv_prro.reports.results import APPENDANT, DOUBLED, REAL, REPLACEMENT, STRONG, Results
from sdv_prro.reports.tables import Tables
from sdv_prro.reports.task import Task
from sdv_prro.reports.training import Job, matrices, run_jobs


@dataclass
class Settings:
    """The keywords of `UtilityReport`, which describes them."""

    target: Hashable | None = None
    positive_class: Any = None
    models: Any = None
    exclude_features: Iterable[Hashable] | str = ()
    baselines: Iterable[str] | str = ()
    control: bool = True
    max_rows: int = 100_000
    resamples: int = 500
    n_jobs: int = -1
    random_state: int = 0
    cache_folder: str | os.PathLike[str] | None = None
    public_columns: Iterable[Hashable] | str = ()

    def __post_init__(self) -> None:
        for name, least in {'max_rows': 10, 'resamples': 20, 'random_state': 0}.items():
            whole_number(least).check(name, getattr(self, name))
        self.baselines = choose_resamplers(self.baselines)
        self.public_columns = column_names(self.public_columns)


class Experiment:
    """Labelled rows and models, checked and ready to train."""

    def __init__(self, tables: Tables, settings: Settings) -> None:
        if tables.target is None:
            raise InputError('Utility needs a target: pass target=, the column that the models predict.')
        if tables.validation is None:
            raise InputError(
                'Utility is measured on real rows that the synthesizer never saw: pass validation_data. '
                'split_table sets such rows aside.'
            )
        self.settings = settings
        self.task = Task.of(
            tables.reader, tables.real, tables.target, settings.positive_class, settings.exclude_features
        )
        if settings.baselines and not self.task.classes:
            raise InputError(f'The baselines balance classes, but {tables.target!r} is numerical.')
        self.models = choose_models(settings.models, bool(self.task.classes), settings.random_state)
        # For each table that was sampled down to `max_rows`, how many labelled rows it had.
        self.thinned: dict[str, int] = {}
        self.real = self._labelled(tables.real, 'real')
        self.synthetic = self._labelled(tables.synthetic, 'synthetic')
        self.validation = self._labelled(tables.validation, 'validation')
        self.task.check_validation(self.validation)

    def run(self, trainings: Sequence[str], verbose: bool = False) -> Results:
        """Measure the models on the real rows and on each of `trainings`."""
        classes, seed = len(self.task.classes), self.settings.random_state
        scorer = Scorer(
            self.task.answers(self.validation), self.validation.index, classes, self.settings.resamples, seed
        )
        results = Results({training: {} for training in (REAL, *trainings)})
        finished = run_jobs(self._jobs(trainings), scorer, classes, self.settings.n_jobs)
        total = sum(1 if training == STRONG else len(self.models) for training in results.measures)
        for training, model, measures in tqdm(
            finished, 'Training models', total, file=sys.stdout, disable=not verbose, unit='model'
        ):
            results.measures[training][model] = measures
        return results

    def _jobs(self, trainings: Sequence[str]) -> Iterator[Job]:
        """The jobs, the longest first. Only those that see no synthetic row are cached."""
        seed, cache = self.settings.random_state, self.settings.cache_folder
        real = matrices(self.task, self.real, self.validation)
        if STRONG in trainings:
            yield Job(STRONG, STRONG, seed, real, cache, strong_prediction)
        parts = {
            REPLACEMENT: [self.synthetic],
            APPENDANT: [self.real, self.synthetic],
            DOUBLED: [self.real, self.real],
        }
        for training in (name for name in (*trainings, REAL) if name != STRONG):
            if training in parts:
                data = matrices(self.task, self.task.shuffled(pd.concat(parts[training])), self.validation)
            else:
                data = real if training == REAL else resampled(training, real, seed)
            folder = None if training in (REPLACEMENT, APPENDANT) else cache
            yield from (Job(training, name, model, data, folder) for name, model in self.models.items())

    def _labelled(self, rows: pd.DataFrame, role: str) -> pd.DataFrame:
        labelled = self.task.labelled(rows, role)
        if len(labelled) <= self.settings.max_rows:
            return labelled
        self.thinned[role] = len(labelled)
        by_answer = np.argsort(self.task.answers(labelled), kind='stable')
        evenly = np.linspace(0, len(labelled) - 1, self.settings.max_rows).astype(int)
        return labelled.iloc[np.sort(by_answer[evenly])]
