"""Hold real rows out, and judge synthetic rows on them."""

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
from sdv_prro.errors import InputError
from sdv_prro.files.read import read_table
from sdv_prro.files.write import write_table
from sdv_prro.plugin.sdv.metadata import PRROMetadata
from sdv_prro.reports.split import split_table
from sdv_prro.reports.utility_report import UtilityReport
from sdv_prro.table.spec import has_classes

_MIN_HOLDOUT_ROWS = 10
_LINE_WIDTH = 100


def hold_out(
    table: pd.DataFrame, metadata: PRROMetadata, settings: dict[str, Any], share: float, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Training and held-out rows. None are held out where they would be too few to judge by."""
    target = metadata.target
    if len(table) * share >= _MIN_HOLDOUT_ROWS:
        train, holdout, _ = split_table(table, target, (1 - share, share, 0), seed)
        positive = typed_settings(settings, table, target).get('positive_class')
        if target is None:
            return train, holdout
        if holdout[target].nunique() > 1 and (positive is None or holdout[target].eq(positive).any()):
            return train, holdout
    if share:
        warnings.warn('There are too few rows, or too few of one class, to hold any out.', stacklevel=2)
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


def write_report(
    train: pd.DataFrame,
    synthetic: pd.DataFrame,
    holdout: pd.DataFrame,
    metadata: PRROMetadata,
    settings: dict[str, Any],
    models: str,
    path: Path,
) -> str:
    """Write the page and return its verdict. Utility is judged only where rows were held out."""
    progress('Judging the synthetic rows')
    task: dict[str, Any] = {}
    if (target := metadata.target) and len(holdout):
        typed = typed_settings(settings, train, target)
        task = {key: typed[key] for key in ('positive_class', 'exclude_features') if key in typed}
        task |= {'target': target, 'models': models}
        if has_classes(columns_of(metadata)[target]['sdtype'], train[target].nunique()):
            # The rarest of several classes may be too rare to have been held out.
            counts = train[target].value_counts(ascending=True)
            judged = counts.index[counts.index.isin(holdout[target])]
            if len(judged) < len(counts):
                task.setdefault('positive_class', next(iter(judged), None))
    [name] = metadata.tables
    report = UtilityReport(**task)
    with redirect_stdout(sys.stderr):  # SDMetrics prints its progress.
        report.generate(
            {name: train},
            {name: synthetic},
            metadata.to_sdv(),
            holdout_data={name: holdout} if len(holdout) else None,
            constraints=[constraint.to_dict() for constraint in metadata.constraints],
            verbose=shows_bars(),
        )
    report.save_html(path)
    findings = report.get_verdict().splitlines()
    return '\n'.join(textwrap.fill(f'- {line}', _LINE_WIDTH, subsequent_indent='  ') for line in findings)
