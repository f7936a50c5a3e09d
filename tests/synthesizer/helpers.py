"""Small tables with known structure, and short ways to fit and sample them."""

import numpy as np
import pandas as pd
from sdv.metadata import Metadata
from sdv.sampling import Condition

from sdv_prro import PRROSynthesizer


def describe(table, primary_key=None, **specs):
    """Metadata from the dtypes. A spec is an sdtype or a whole dict."""
    columns = {}
    for label, cells in table.items():
        is_number = pd.api.types.is_any_real_numeric_dtype(cells)
        default = 'datetime' if cells.dtype.kind == 'M' else 'numerical' if is_number else 'categorical'
        spec = specs.get(str(label), default)
        columns[str(label)] = spec if isinstance(spec, dict) else {'sdtype': spec}
    key = {'primary_key': primary_key} if primary_key else {}
    return Metadata.load_from_dict({'tables': {'t': {'columns': columns} | key}})


def fit(table, metadata=None, constraints=(), **options):
    synthesizer = PRROSynthesizer(
        metadata or describe(table), **{'random_state': 0, 'verbose': False} | options
    )
    synthesizer.add_constraints(list(constraints))
    synthesizer.fit({'t': table})
    return synthesizer


def sample(synthesizer, rows=1000, **options):
    return synthesizer.sample(rows, **options)['t']


def given(synthesizer, rows, **cells):
    return synthesizer.sample_from_conditions([Condition(cells, rows)])['t']


def customers(rows=1200, seed=0):
    """Churn is likelier on the basic plan and with many calls. The bill follows the plan."""
    rng = np.random.default_rng(seed)
    plan = rng.choice(['basic', 'plus', 'pro'], rows, p=[0.5, 0.3, 0.2])
    calls = rng.poisson(3, rows)
    bill = (pd.Series(plan).map({'basic': 20, 'plus': 50, 'pro': 90}) + rng.normal(0, 5, rows)).round(2)
    odds = np.exp(-5.5 + 2 * (plan == 'basic') + 0.8 * calls)
    churn = np.where(rng.random(rows) < odds / (1 + odds), 'yes', 'no')
    return pd.DataFrame(
        {'churn': churn, 'plan': plan, 'calls': calls, 'bill': bill, 'age': rng.integers(18, 80, rows)}
    )


def distance(left, right):
    """Total variation between the rows' distributions."""
    shares = [table.value_counts(normalize=True, dropna=False) for table in (left, right)]
    return shares[0].sub(shares[1], fill_value=0).abs().sum() / 2
