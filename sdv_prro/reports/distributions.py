"""How each column, and the target's classes, are distributed in the real and the synthetic rows."""

import numpy as np
import pandas as pd
from sdmetrics.single_column import KSComplement, TVComplement

from sdv_prro.reports.groups import OTHER, Groups, group_cells, group_column
from sdv_prro.reports.reader import is_category
from sdv_prro.reports.tables import Tables
from sdv_prro.reports.task import MAX_CLASSES, Task
from sdv_prro.table.values import label_text

MOST_GROUPS = 10


def column_scores(tables: Tables) -> pd.DataFrame:
    """SDMetrics' shape score of each column, and its share of missing cells.

    Categories that must be withheld count as one, together with those that the synthesizer made up.
    """
    rows = []
    for name, real in tables.real.items():
        synthetic = tables.synthetic[name]
        if secrets := tables.reader.secrets.get(name):
            kept = set(real.dropna()) - secrets
            real, synthetic = (x.where(x.isin(kept) | x.isna(), OTHER) for x in (real, synthetic))
        metric = TVComplement if is_category(real) else KSComplement
        # Those metrics leave missing cells out, and refuse a column that has nothing else.
        is_empty = [real.isna().all(), synthetic.isna().all()]
        score = float(all(is_empty)) if any(is_empty) else metric.compute(real, synthetic)
        rows.append((name, metric.__name__, score, real.isna().mean(), synthetic.isna().mean()))
    return pd.DataFrame(rows, columns=['Column', 'Metric', 'Score', 'Real Missing', 'Synthetic Missing'])


def column_shares(tables: Tables) -> pd.DataFrame:
    """For each column, the share of the rows in each group of values."""
    parts = []
    for name, real in tables.real.items():
        cells = pd.concat([real, tables.synthetic[name]])
        groups = group_column(tables.reader, name, cells, MOST_GROUPS, tables.reader.is_date(name))
        parts.append(_shares(groups, len(real), 'Values').assign(Column=name))
    return pd.concat(parts, ignore_index=True)[['Column', 'Values', 'Real', 'Synthetic']]


def class_shares(task: Task, tables: Tables) -> pd.DataFrame:
    """Each class's share, and the paper's discount: how much of the real share the synthetic rows lose.

    A class that one real person holds, or none, goes unnamed.
    """
    real, synthetic = (rows[task.target].dropna() for rows in (tables.real, tables.synthetic))
    labels = pd.concat([real, synthetic]).map(label_text)
    shares = _shares(group_cells(labels, len(real), MAX_CLASSES, fewest_people=2), len(real), 'Class')
    return shares.assign(Discount=1 - shares['Synthetic'] / shares['Real'].replace(0, np.nan))


def _shares(groups: Groups, real_rows: int, heading: str) -> pd.DataFrame:
    real, synthetic = (
        np.bincount(part, minlength=len(groups.labels)) / len(part)
        for part in np.split(groups.positions, [real_rows])
    )
    return pd.DataFrame({heading: groups.labels, 'Real': real, 'Synthetic': synthetic})
