"""Write what users save, in today's formats, for every later release to be tested on.

After raising `FORMAT_VERSION`, run `python -m tests.saved.make` once, and keep the older files.
"""

import pickle
import tempfile
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
from sdv.cag import FixedIncrements, Inequality
from sdv.single_table import GaussianCopulaSynthesizer

from sdv_prro import (
    CategoricalTokenizer,
    Column,
    ColumnReorderer,
    DateParts,
    Formula,
    IfThen,
    NumericalTokenizer,
    OneToOne,
    PRROMetadata,
    PRROSampler,
    RuleReport,
    SignalPruner,
    UtilityReport,
)
from sdv_prro.storage import FORMAT_VERSION
from tests.synthesizer.helpers import describe, fit, sample
from tests.tiny_models import tiny_model

FOLDER = Path(__file__).parent / 'files'
SHARDS = {'num_rows': 12, 'shard_rows': 4}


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


def path_of(name):
    return FOLDER / f'format-{FORMAT_VERSION}-{name}'


def save_models():
    table, metadata, rules = orders()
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
            synthesizer.save(path_of(f'{kind}.pkl'))
            np.savetxt(path_of(f'{kind}.txt'), synthesizer.log_prob({'t': table.head(12)})['t'], '%.5f')


def load(name):
    return pickle.loads(path_of(name).read_bytes())


def save_shards():
    """A folder whose run was stopped before its last shard, and beside it that shard."""
    *_, last = load('compact.pkl').sample_to_parquet(folder=path_of('shards'), **SHARDS)
    last.rename(path_of('last-shard.parquet'))


def save_metadata_and_reports():
    table, metadata, rules = orders()
    described = PRROMetadata.load_from_dict(metadata.to_dict() | {'target': 'late'})
    described.add_constraints(rules)
    described.save_to_json(path_of('metadata.json'))
    train, holdout, synthetic = table[:180], table[180:], sample(load('compact.pkl'), 200)
    utility, adherence = UtilityReport(models='Logistic Regression', resamples=20), RuleReport()
    utility.generate(train, synthetic, described, holdout_data=holdout, verbose=False)
    adherence.generate(train, synthetic, described, verbose=False)
    for name, report in {'utility': utility, 'rules': adherence}.items():
        report.save(path_of(f'{name}.report'))
        path_of(f'{name}.verdict').write_text(report.get_verdict() + '\n')


def save_pickled_objects():
    """Our objects as other libraries save them: inside SDV's own synthesizers, pipelines and transformers."""
    table, metadata, rules = orders()
    described = PRROMetadata.load_from_dict(metadata.to_dict() | {'target': 'late'})
    copula = GaussianCopulaSynthesizer(described)
    copula.add_constraints(rules[:4])
    copula.fit({'t': table})
    features = table[['kind', 'count', 'price', 'late']]
    objects = {
        'copula': copula,
        'sampler': PRROSampler(num_rows=10, constraints=[IfThen({'kind': 'bulk'}, {'count': {'>': 5}})]),
        'pruner': SignalPruner(0.3).fit(features),
        'reorderer': ColumnReorderer('target_first').fit(features),
        'price': NumericalTokenizer(num_bins=4),
        'kind': CategoricalTokenizer(),
    }
    objects['pruner'].transform(features)
    for name in ('price', 'kind'):
        objects[name].fit(table, name)
    path_of('objects.pickle').write_bytes(cloudpickle.dumps(objects))


if __name__ == '__main__':
    save_models()
    save_shards()
    save_metadata_and_reports()
    save_pickled_objects()
