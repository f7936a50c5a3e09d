"""Hold real people out, and judge synthetic rows on them."""

import sys
import textwrap
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.cli.console import progress, shows_bars
from sdv_prro.cli.inputs import columns_of, typed_settings
from sdv_prro.errors import InputError, LimitError, PRROError
from sdv_prro.files.read import read_table
from sdv_prro.files.write import write_table
from sdv_prro.plugin.sdv.metadata import PRROMetadata
from sdv_prro.reports.base import Contents
from sdv_prro.reports.privacy.audit import Audit
from sdv_prro.reports.privacy.findings import privacy_findings
from sdv_prro.reports.reader import Reader
from sdv_prro.reports.split import split_table
from sdv_prro.reports.tables import Tables
from sdv_prro.reports.utility_report import UtilityReport
from sdv_prro.table.spec import has_classes

_MIN_HOLDOUT_PEOPLE = 10
_LINE_WIDTH = 100


class AuditFailure(PRROError):
    """The synthetic rows fail the audit, and no model has been trained to judge them."""

    def __init__(self, audit: Audit, reader: Reader) -> None:
        super().__init__(faults(audit))
        self.audit, self.reader = audit, reader


class AuditedReport(UtilityReport):
    """A report that keeps its audit, and that knows the target even where no row was held out."""

    audit: Audit
    stops_at_leak = False

    def _audit(self, tables: Tables) -> Audit:
        self.audit = super()._audit(tables)
        if self.stops_at_leak and not self.audit.passes:
            raise AuditFailure(self.audit, tables.reader)
        return self.audit

    def _add_utility(self, contents: Contents, tables: Tables, verbose: bool) -> None:
        if tables.validation is None:
            return
        try:
            super()._add_utility(contents, tables, verbose)
        except LimitError as error:  # The rows are made and audited by now, and worth keeping.
            warnings.warn(f'No model was trained to judge the rows. {error}', stacklevel=2)


def hold_out(
    table: pd.DataFrame,
    metadata: PRROMetadata,
    settings: dict[str, Any],
    share: float,
    people: int,
    seed: int,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Training and held-out rows of so many `people`. None are held out where they would be too few."""
    target = metadata.target
    if people * share >= _MIN_HOLDOUT_PEOPLE:
        train, holdout, _ = split_table(table, target, (1 - share, share, 0), seed, metadata=metadata)
        positive = typed_settings(settings, table, target).get('positive_class')
        if target is None:
            return train, holdout
        if holdout[target].nunique() > 1 and (positive is None or holdout[target].eq(positive).any()):
            return train, holdout
    if share:
        warnings.warn('There are too few people, or too few of one class, to hold any out.', stacklevel=2)
    return table, table.iloc[:0]


def write_split(table: pd.DataFrame, holdout: pd.DataFrame, path: Path) -> None:
    """Record each row's part by its position in the table, from 1. No value is written."""
    parts = np.where(table.index.isin(holdout.index), 'holdout', 'train')
    write_table(pd.DataFrame({'row': np.arange(1, len(table) + 1), 'part': parts}), path)


def read_split(path: Path, table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training and held-out rows that `write_split` recorded."""
    split = read_table(path)
    if list(split) != ['row', 'part'] or len(split) != len(table):
        raise InputError(f"'{path}' is not the split.csv of this table of {len(table):,} rows.")
    trained = (split.sort_values('row')['part'] == 'train').to_numpy()
    return table[trained], table[~trained]


def judge(
    train: pd.DataFrame,
    synthetic: pd.DataFrame,
    holdout: pd.DataFrame,
    metadata: PRROMetadata,
    settings: dict[str, Any],
    models: str,
    stops_at_leak: bool = False,
) -> AuditedReport:
    """The report. Utility is judged only where rows were held out."""
    progress('Judging the synthetic rows')
    task: dict[str, Any] = {}
    if (target := metadata.target) and len(holdout):
        typed = typed_settings(settings, train, target)
        task = {key: typed[key] for key in ('positive_class', 'exclude_features') if key in typed}
        task |= {'models': models}
        if has_classes(columns_of(metadata)[target]['sdtype'], train[target].nunique()):
            # The rarest of several classes may be too rare to have been held out.
            counts = train[target].value_counts(ascending=True)
            judged = counts.index[counts.index.isin(holdout[target])]
            if len(judged) < len(counts):
                task.setdefault('positive_class', next(iter(judged), None))
    [name] = metadata.tables
    report = AuditedReport(**task)
    report.stops_at_leak = stops_at_leak
    with redirect_stdout(sys.stderr):  # SDMetrics prints its progress.
        report.generate(
            {name: train},
            {name: synthetic},
            metadata,
            holdout_data={name: holdout} if len(holdout) else None,
            verbose=shows_bars(),
        )
    return report


def faults(audit: Audit) -> str:
    """What a failed audit found, with the columns that it concerns."""
    return ' '.join(finding.headline for finding in privacy_findings(audit))


def verdict(report: UtilityReport) -> str:
    """The findings as a list for the terminal."""
    findings = report.get_verdict().splitlines()
    return '\n'.join(textwrap.fill(f'- {line}', _LINE_WIDTH, subsequent_indent='  ') for line in findings)
