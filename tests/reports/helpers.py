"""Small tables and reports for the tests of this folder."""

import numpy as np
import pandas as pd

from sdv_prro import UtilityReport

QUICK = ['Logistic Regression', 'Decision Tree']


def customers(rows, seed):
    """About a fifth churn, as `spend` and `plan` partly tell."""
    rng = np.random.default_rng(seed)
    spend, plan = rng.normal(size=rows), rng.choice(['basic', 'plus', 'pro'], rows)
    risk = 1.5 * spend + (plan == 'pro') + rng.normal(size=rows)
    table = pd.DataFrame({'spend': spend, 'age': rng.integers(20, 70, rows), 'plan': plan})
    return table.assign(churn=np.where(risk > 1.9, 'yes', 'no'))


def describe(table, **sdtypes):
    """Metadata from the dtypes, unless a column's is given."""
    kinds = {'i': 'numerical', 'f': 'numerical', 'M': 'datetime'}
    found = {name: kinds.get(cells.dtype.kind, 'categorical') for name, cells in table.items()} | sdtypes
    columns = {name: {'sdtype': kind} if isinstance(kind, str) else kind for name, kind in found.items()}
    return {'tables': {'customers': {'columns': columns}}}


def judge(real, synthetic, validation=None, holdout=None, metadata=None, constraints=None, **settings):
    defaults = {'target': 'churn', 'models': QUICK, 'resamples': 100, 'n_jobs': 1}
    report = UtilityReport(**defaults | settings)
    report.generate(
        real, synthetic, metadata, constraints, False, validation_data=validation, holdout_data=holdout
    )
    return report


def rule(class_name, **parameters):
    return {'class_name': class_name, 'parameters': parameters}


def row_of(report, name, **match):
    details = report.get_details(name)
    [row] = details[(details[list(match)] == pd.Series(match)).all(axis=1)].to_dict('records')
    return row


def flagged(report):
    return report.get_details('Disclosure').query('Flagged')['Column'].tolist()


def page_of(report, folder):
    report.save_html(folder / 'page.html')
    return (folder / 'page.html').read_text(encoding='utf-8')
