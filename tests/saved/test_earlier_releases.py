"""Whatever users saved with an earlier release opens whole. `make.py` wrote the files."""

import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from sdv.utils import load_synthesizer

from sdv_prro import PRROMetadata, RuleReport, UtilityReport
from sdv_prro.storage import FORMAT_VERSION
from tests.saved.make import FOLDER, SHARDS, orders
from tests.synthesizer.helpers import given, sample


@pytest.fixture(params=range(1, FORMAT_VERSION + 1), ids='format {}'.format)
def saved(request):
    return lambda name: FOLDER / f'format-{request.param}-{name}'


@pytest.mark.parametrize('kind', ['compact', 'numeric', 'pretrained'])
def test_a_model(saved, kind):
    synthesizer = load_synthesizer(saved(f'{kind}.pkl'))
    table, _, rules = orders()
    recorded = np.loadtxt(saved(f'{kind}.txt'))
    # A language model runs in bfloat16 on the processors that have it.
    rounding = 0.02 if kind == 'pretrained' else 1e-3
    scores = synthesizer.log_prob({'t': table})['t']
    np.testing.assert_allclose(scores[: len(recorded)], recorded, atol=rounding)
    synthetic = pd.concat([sample(synthesizer, 300), given(synthesizer, 20, kind='express')])
    assert synthetic.dtypes.equals(table.dtypes)
    assert len(synthesizer.get_constraints()) == len(rules)
    assert len(synthesizer.get_loss_values()) and synthesizer.get_utility_settings()['majority_kept']
    synthesizer.validate_constraints(synthetic)


def test_an_unfinished_folder_of_shards(saved, tmp_path):
    folder = shutil.copytree(saved('shards'), tmp_path / 'shards')
    *_, last = load_synthesizer(saved('compact.pkl')).sample_to_parquet(folder=folder, **SHARDS)
    pd.testing.assert_frame_equal(pd.read_parquet(last), pd.read_parquet(saved('last-shard.parquet')))


def test_metadata(saved):
    metadata = PRROMetadata.load_from_json(saved('metadata.json'))
    assert metadata.target == 'late'
    assert [type(rule) for rule in metadata.constraints] == [type(rule) for rule in orders()[2]]


@pytest.mark.parametrize(('name', 'kind'), [('utility', UtilityReport), ('rules', RuleReport)])
def test_a_report(saved, name, kind, tmp_path):
    report = kind.load(saved(f'{name}.report'))
    assert report.get_verdict() + '\n' == saved(f'{name}.verdict').read_text()
    assert 0 < report.get_score() <= 1
    assert len(report.get_details('Rules')) == len(orders()[2])
    assert report.get_visualization('Rules').data
    report.save_html(tmp_path / 'report.html')
    assert 'kind and code map one to one' in (tmp_path / 'report.html').read_text()


def test_our_objects_inside_other_pickles(saved):
    objects, table = pickle.loads(saved('objects.pickle').read_bytes()), orders()[0]
    rows = objects['copula'].sample(20)['t']
    np.testing.assert_allclose(rows['total'], rows['count'] * rows['price'])
    features = table[['kind', 'count', 'price', 'late']]
    assert len(objects['sampler'].fit_resample(features.iloc[:, :3], table['late'])[0]) == len(table) + 10
    summary = objects['pruner'].summary_
    assert len(objects['pruner'].transform(features)) == summary.rows_after
    assert objects['reorderer'].transform(features).columns[0] == 'late'
    assert objects['price'].transform(table)['price'].nunique() == objects['price'].num_tokens
    assert objects['kind'].reverse_transform(objects['kind'].transform(table))['kind'].equals(table['kind'])
