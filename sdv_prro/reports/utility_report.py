"""Can I train on this instead of the real table, and does adding it help?"""

import os
from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from sdv_prro.reports import distributions, verdict
from sdv_prro.reports.base import Contents, Report
from sdv_prro.reports.experiment import Experiment, Settings
from sdv_prro.reports.privacy.audit import Audit
from sdv_prro.reports.privacy.findings import privacy_findings
from sdv_prro.reports.results import APPENDANT, DOUBLED, REPLACEMENT, STRONG
from sdv_prro.reports.rule_report import constraint_dicts, measure_rules
from sdv_prro.reports.tables import Tables
from sdv_prro.rules.catalog import rules_from_dicts

# Fewer held-out rows of training people than this change no figure.
LEAST_SHARED = 0.005


class UtilityReport(Report):
    """Judge the output of any synthesizer by the models that it trains, and audit its privacy.

    Args:
        target: The column to predict. By default that of a `PRROMetadata`. Without one, only
            privacy and distributions are reported.
        positive_class: The class of interest. By default the rarest.
        models: 'all' (the default), 'fast', names or scikit-learn estimators, alone or in a list or dict.
        exclude_features: Columns that the models may not read.
        baselines: 'all', or some of 'Random Undersampling', 'Cluster Centroids' and 'SMOTE'.
        control: Also train on two copies of the real rows, to see what repetition alone does.
        max_rows: Models see a stratified sample of any table with more rows.
        resamples: The number of bootstrap resamples behind each interval.
        n_jobs: Models trained at once. By default one for each core.
        random_state: Seeds the models and the bootstrap.
        cache_folder: Keeps the predictions of models trained on real rows, for later reports.
        public_columns: Columns that hold no secret, beside those of a `PRROMetadata`. The audit exempts
            their values, and the page may show them.

    Raises:
        InputError: A baseline is unknown, or `max_rows`, `resamples` or `random_state` is too small.

    Example:
        Fresh real rows play the part of a perfect synthesizer here.

        >>> from sdv_prro import UtilityReport, split_table
        >>> from sdv_prro.demo import load_adult
        >>> table = load_adult().head(1000)[['age', 'education-num', 'hours-per-week', 'income']]
        >>> train, fresh, validation = split_table(table, target='income')
        >>> report = UtilityReport(target='income', models='Logistic Regression')
        >>> report.generate(train, fresh, validation_data=validation, verbose=False)
        >>> report.get_properties()['Property'].tolist()
        ['Replacement', 'Appendant']
        >>> report.get_score() > 0.9
        True
    """

    def __init__(
        self,
        target: Hashable | None = Settings.target,
        positive_class: Any = Settings.positive_class,
        models: Any = Settings.models,
        exclude_features: Iterable[Hashable] | str = Settings.exclude_features,
        *,
        baselines: Iterable[str] | str = Settings.baselines,
        control: bool = Settings.control,
        max_rows: int = Settings.max_rows,
        resamples: int = Settings.resamples,
        n_jobs: int = Settings.n_jobs,
        random_state: int = Settings.random_state,
        cache_folder: str | os.PathLike[str] | None = Settings.cache_folder,
        public_columns: Iterable[Hashable] | str = Settings.public_columns,
    ) -> None:
        super().__init__()
        self.settings = Settings(
            target=target,
            positive_class=positive_class,
            models=models,
            exclude_features=exclude_features,
            baselines=baselines,
            control=control,
            max_rows=max_rows,
            resamples=resamples,
            n_jobs=n_jobs,
            random_state=random_state,
            cache_folder=cache_folder,
            public_columns=public_columns,
        )

    def generate(
        self,
        real_data: Any,
        synthetic_data: Any,
        metadata: Any = None,
        constraints: Iterable[Any] | None = None,
        verbose: bool = True,
        *,
        validation_data: Any = None,
        holdout_data: Any = None,
    ) -> None:
        """Train the models, and compare the synthetic rows with the real ones.

        Args:
            real_data: The rows that the synthesizer was fitted on: a DataFrame, or a dict of one.
            synthetic_data: Its output, in either form.
            metadata: SDV metadata or its dict. With None, dtypes and contents decide.
            constraints: Rules to check, as objects or dicts. By default those of a `PRROMetadata`.
            verbose: Show progress and print the scores.
            validation_data: Real rows that the synthesizer never saw, on which the models are measured.
            holdout_data: More such rows, against which overfitting, membership and attribute inference
                are measured. If given alone, they serve as the validation rows too.

        Raises:
            InputError: A table is empty or lacks a column, a model is unknown, or the unseen rows are
                missing though there is a target, or repeat the training rows.
            RuleError: A rule is malformed, or does not fit the columns.
            LimitError: The target has more than 100 classes.
        """
        with self._generating(verbose) as contents:
            rules = constraint_dicts(constraints, metadata)
            tables = Tables.read(
                real_data,
                synthetic_data,
                metadata,
                self.settings.target,
                validation_data,
                holdout_data,
                public_columns=self.settings.public_columns,
                rules=rules_from_dicts(rules),
            )
            contents.info |= {
                'table_name': tables.reader.table_name,
                'num_rows_real_data': len(tables.real),
                'num_people_real_data': tables.reader.people.count,
                'num_rows_synthetic_data': len(tables.synthetic),
                'unmeasured_columns': [name for name in tables.reader.columns if name not in tables.real],
            }
            # Rules come first, so that a fault in one does not wait for the models.
            if rules:
                contents.details['Rules'], contents.rules = measure_rules(
                    tables.reader, synthetic_data, rules
                )
            audit = self._audit(tables)
            if tables.overlap:
                contents.findings.append(verdict.overlap_finding(tables.overlap))
            elif tables.shared >= LEAST_SHARED:
                contents.findings.append(verdict.shared_people_finding(tables.shared))
            if tables.target is not None:
                self._add_utility(contents, tables, verbose)
            _add_distributions(contents, tables)
            _add_privacy(contents, audit)
            if rules:
                contents.findings.append(verdict.rule_finding(contents.details['Rules']))

    def _audit(self, tables: Tables) -> Audit:
        """It runs before any model is trained, so that a subclass can stop at a leak."""
        return Audit.of(tables)

    def _add_utility(self, contents: Contents, tables: Tables, verbose: bool) -> None:
        experiment = Experiment(tables, self.settings)
        task = experiment.task
        repeated = [DOUBLED] if self.settings.control else []
        by_model = [*repeated, *self.settings.baselines]
        trainings = [REPLACEMENT, APPENDANT, *by_model, STRONG]
        results = experiment.run(trainings, verbose)
        for name in (REPLACEMENT, APPENDANT):
            contents.scores[name] = results.score(name)
        contents.details |= {name: results.details(name) for name in (REPLACEMENT, APPENDANT, *by_model)}
        summaries = pd.concat({name: results.summary(name) for name in trainings}, names=['Training', None])
        contents.details['Summary'] = summaries.reset_index('Training').reset_index(drop=True)
        contents.findings += verdict.utility_findings(experiment, results)
        contents.info |= {'target': task.target, 'num_rows_validation_data': len(experiment.validation)}
        if task.classes:
            shares = contents.details['Class Shares'] = distributions.class_shares(task, tables)
            if len(task.classes) == 2 and task.classes[-1] in set(shares['Class']):
                contents.info['positive_class'] = task.classes[-1]


def _add_distributions(contents: Contents, tables: Tables) -> None:
    """Distributions are scored only without a target, since better training rows may depart from them."""
    scores = contents.details['Distributions'] = distributions.column_scores(tables)
    contents.details['Value Shares'] = distributions.column_shares(tables)
    if 'Summary' not in contents.details:
        contents.scores['Distributions'] = scores['Score'].mean()
        finding = verdict.distribution_finding(scores, len(tables.real), len(tables.synthetic))
        contents.findings.append(finding)


def _add_privacy(contents: Contents, audit: Audit) -> None:
    """A leak is the first thing that the verdict says."""
    contents.details |= audit.details
    if 'Overfitting' in audit.details:
        contents.scores['Overfitting'] = audit.details['Overfitting']['Score'].min()
    contents.info['passes_audit'] = audit.passes
    position = len(contents.findings) if audit.passes else 0
    contents.findings[position:position] = privacy_findings(audit)
