"""The models that each format version is tested with.

After raising `FORMAT_VERSION`, run `python -m tests.synthesizer.saved_models` once, and keep the older files.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sdv.cag import FixedIncrements, Inequality

from sdv_prro import Column, DateParts, Formula, IfThen, OneToOne
from sdv_prro.storage import FORMAT_VERSION
from tests.synthesizer.helpers import describe, fit
from tests.tiny_models import tiny_model

FOLDER = Path(__file__).parent / 'saved'


def orders():
    """A table with every kind of column and rule. It uses no random generator, so it never changes."""
    row = pd.Series(np.arange(240))
    placed = pd.Timestamp('2023-01-01') + pd.to_timedelta(row * 37 % 200, 'D')
    kind = row.mod(3).map({0: 'express', 1: 'plain', 2: 'bulk'})
    count, price = (row * 7 % 9 + 1) * 5, (row * 13 % 50 + 10) / 4
    table = pd.DataFrame(
        {
            'id': row + 1,
            'email': 'user' + row.astype(str) + '@corp.test',
            'kind': kind,
            'code': kind.str[0].astype('category'),
            'year': placed.dt.year.astype('int64'),
            'month': placed.dt.month_name(),
            'day': placed.dt.day.astype('int64'),
            'shipped': (placed + pd.to_timedelta(row % 5, 'D')).mask(row % 11 == 0),
            'count': count,
            'price': price,
            'total': count * price,
            'late': ((count > 25) & (price > 8)) ^ (row % 13 == 0),
        }
    )
    rules = [
        OneToOne(['kind', 'code']),
        DateParts('year', 'month', 'day', name='placed'),
        IfThen({'shipped': {'!=': None}}, {'shipped': {'>=': Column('placed')}}),
        Formula('total', 'count * price'),
        FixedIncrements('count', 5),
        Inequality('price', 'total'),
    ]
    return table, describe(table, 'id', id='id', email='email'), rules


def main():
    table, metadata, rules = orders()
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        kinds = {
            'compact': {'target': 'late', 'optimize_for': 'utility'},
            'numeric': {'target': 'price'},
            'pretrained': {'target': 'late', 'backbone': tiny_model(scratch), 'epochs': 1},
        }
        for kind, options in kinds.items():
            synthesizer = fit(table, metadata, rules, **options)
            if kind == 'pretrained':
                synthesizer.backbone = 'tiny-gpt2'
            path = FOLDER / f'format-{FORMAT_VERSION}-{kind}.pkl'
            synthesizer.save(path)
            np.savetxt(path.with_suffix('.txt'), synthesizer.log_prob({'t': table.head(12)})['t'], '%.5f')


if __name__ == '__main__':
    main()
