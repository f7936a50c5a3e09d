import datetime
import decimal
import random
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from sdv.metadata import Metadata

from sdv_prro.errors import PRROError
from tests.synthesizer.helpers import customers, describe, fit, given, sample

RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def same_draws_in_any_order():
    RNG.bit_generator.state = np.random.default_rng(0).bit_generator.state


@pytest.mark.parametrize(
    'table',
    [
        pd.DataFrame(RNG.normal(size=(11, 25))),
        pd.DataFrame({'only': RNG.integers(9, size=50)}),
        pd.DataFrame({'a': [1.5, 2.5], 'b': ['x', 'x']}),
        pd.DataFrame(
            {'same': 7, 'word': 'w', 'none': np.nan, 'nothing': None, 'never': pd.NaT, 'x': range(40)}
        ),
        pd.DataFrame(RNG.integers(4, size=(50, 1000))),
    ],
    ids=['short', 'one column', 'two rows', 'constant and missing', 'wide'],
)
def test_odd_shapes(table):
    synthetic = sample(fit(table, epochs=2), 30)
    assert synthetic.shape == (30, table.shape[1])
    assert synthetic.dtypes.equals(table.dtypes)
    for label in table.columns[table.nunique(dropna=False) == 1]:
        assert synthetic[label].nunique(dropna=False) == 1
        assert len(table) < 5 or synthetic[label].equals(table[label].head(30))


def test_empty_and_constant_features_beside_a_target():
    table = pd.DataFrame({'same': 7, 'none': np.nan, 'nothing': None, 'y': ['a', 'b'] * 6})
    assert set(sample(fit(table, target='y'))['y']) == {'a', 'b'}


def test_one_row_is_copied_only_on_request():
    table = pd.DataFrame({'a': [3], 'b': ['x']})
    assert sample(fit(table, protect_rare_values=False), 1).equals(table)


def test_long_column_names_fit_or_name_the_context(backbone):
    table = pd.DataFrame(RNG.integers(3, size=(100, 60)), columns=[f'{n:02}' + 'q' * 38 for n in range(60)])
    if backbone:
        with pytest.raises(PRROError, match='context'):
            fit(table, **backbone)
    else:
        assert sample(fit(table), 10).shape == (10, 60)


def test_unique_text_is_replaced_with_a_warning():
    table = pd.DataFrame({'note': [f'secret {row}' for row in range(20_000)], 'x': np.arange(20_000) % 3})
    with pytest.warns(UserWarning, match="made up: 'note'"):
        synthetic = sample(fit(table, epochs=1))
    assert not synthetic['note'].str.contains('secret').any()


def test_thousands_of_skewed_codes_are_modelled_in_bounded_memory():
    codes = (np.random.default_rng(0).zipf(1.15, 200_000) - 1) % 5000
    table = pd.DataFrame({'postcode': [f'P{code}' for code in codes], 'north': codes % 2 == 0})
    tracemalloc.start()
    synthetic = sample(fit(table, max_fit_seconds=1), 20_000)
    assert tracemalloc.get_traced_memory()[1] < 300e6
    tracemalloc.stop()
    assert synthetic['postcode'].nunique() > 3000
    assert (synthetic['postcode'] == 'P0').mean() == pytest.approx((codes == 0).mean(), abs=0.01)


@pytest.mark.parametrize('target', [None, 'flag'])
def test_one_percent_of_ones(target):
    table = pd.DataFrame({'x': RNG.normal(size=1000), 'flag': [0] * 990 + [1] * 10})
    assert sample(fit(table, target=target), 5000)['flag'].mean() == pytest.approx(0.01, abs=0.003)


def test_missing_cells_keep_their_share_and_pattern():
    has_loan = RNG.random(1000) < 0.4
    table = pd.DataFrame(
        {
            'loan': np.where(has_loan, RNG.lognormal(8, 1, 1000), np.nan),
            'score': np.where(np.arange(1000) % 10 < 3, np.nan, RNG.random(1000)),
            'has_loan': has_loan,
        }
    )
    synthetic = sample(fit(table), 5000)
    assert synthetic['score'].isna().mean() == pytest.approx(0.3, abs=0.02)
    assert (synthetic['loan'].notna() == synthetic['has_loan']).mean() > 0.99


def stored_many_ways():
    numbers, gap = pd.Series(RNG.integers(0, 40, 300)), np.arange(300) % 9 == 0
    words, days = (
        numbers.mod(3).map(dict(enumerate('abc'))),
        pd.Timestamp('2021-03-01') + pd.to_timedelta(numbers, 'D'),
    )
    table = pd.DataFrame(
        {
            'nullable': numbers.astype('Int16').mask(gap),
            'period': days.dt.to_period('W'),
            'interval': pd.cut(numbers, 3),
            'unsigned': numbers.astype('uint8'),
            'single': (numbers / 10).astype('float32'),
            'flag': numbers > 9,
            'maybe': (numbers > 9).astype('boolean').mask(gap),
            'category': words.astype(pd.CategoricalDtype(['c', 'b', 'a', 'unused'], ordered=True)),
            'string': words.astype('string').mask(gap),
            'arrow_text': words.astype(pd.ArrowDtype(pa.string())),
            'arrow_number': numbers.astype('int32[pyarrow]').mask(gap),
            'objects': numbers.astype(object),
            'decimals': numbers.map(lambda number: decimal.Decimal(number) / 4),
            'seconds': days.astype('datetime64[s]'),
            'micros': days.astype('datetime64[us]'),
            'zoned': days.dt.tz_localize('Europe/Berlin').mask(gap),
            'arrow_date': days.astype('timestamp[ns][pyarrow]'),
            'dates': days.dt.date,
            'spelt': days.dt.strftime('%d/%m/%Y'),
        }
    )
    spelt = {'sdtype': 'datetime', 'datetime_format': '%d/%m/%Y'}
    return table, describe(
        table, objects='numerical', decimals='numerical', dates='datetime', spelt=spelt, maybe='boolean'
    )


def test_every_dtype_comes_back_with_its_values():
    table, metadata = stored_many_ways()
    synthesizer = fit(table, metadata, target='flag')
    for synthetic in (sample(synthesizer), synthesizer.impute({'t': table})['t']):
        assert synthetic.dtypes.equals(table.dtypes)
        for name in table:
            assert set(synthetic[name].dropna()) <= set(table[name].dropna()), name
    known = table.drop(columns='flag').head(20)
    pd.testing.assert_frame_equal(synthesizer.sample_remaining_columns(known)['t'][known.columns], known)
    assert np.isfinite(synthesizer.log_prob({'t': table})['t']).all()


def test_detected_metadata_works_for_every_dtype_that_sdv_detects():
    table = stored_many_ways()[0].drop(
        columns=['decimals', 'arrow_text', 'arrow_date', 'dates', 'objects', 'period', 'interval']
    )
    assert sample(fit(table, Metadata.detect_from_dataframes({'t': table}), epochs=1)).dtypes.equals(
        table.dtypes
    )


def test_a_date_condition_in_any_spelling_or_zone():
    synthesizer = fit(*stored_many_ways(), epochs=1)
    rows = given(
        synthesizer,
        2,
        spelt='05/03/2021',
        zoned=pd.Timestamp('2021-03-04 23:00', tz='UTC'),
        seconds='2021-03-06',
        dates=datetime.date(2021, 3, 7),
    )
    assert rows.loc[0, 'spelt'] == '05/03/2021'
    assert rows.loc[0, 'zoned'] == pd.Timestamp('2021-03-05', tz='Europe/Berlin')
    assert rows.loc[0, 'seconds'] == pd.Timestamp('2021-03-06')


def test_a_sparse_column_comes_back_dense():
    table = pd.DataFrame({'x': pd.arrays.SparseArray([0, 0, 0, 2.5] * 20, fill_value=0)})
    assert sample(fit(table))['x'].value_counts(normalize=True)[2.5] == pytest.approx(0.25, abs=0.02)


def test_dates_keep_to_their_days():
    table = pd.DataFrame(
        {
            'month': pd.date_range('2000-01-01', periods=300, freq='MS'),
            'workday': pd.bdate_range('2020-01-01', periods=300),
        }
    )
    synthetic = sample(fit(table))
    assert synthetic['month'].dt.is_month_start.all()
    assert (synthetic['workday'].dt.weekday < 5).all()


def test_awkward_text_is_returned_exactly(backbone):
    words = ['a, b', 'x is y', 'None', '', 'St. Louis', '東京', None]
    table = pd.DataFrame({'what is it': words * 20, 'n': range(140)})
    assert set(sample(fit(table, **backbone), 300)['what is it'].fillna('gap')) == {*words[:-1], 'gap'}


def test_integer_names_and_metadata_in_another_order():
    table = pd.DataFrame({2: RNG.normal(100, 1, 200), 0: list('ab') * 100, 1: RNG.integers(3, size=200)})
    synthesizer = fit(table, describe(table[[0, 1, 2]]), target=0)
    for synthetic in (sample(synthesizer), synthesizer.sample_remaining_columns(table[[1]])['t']):
        assert synthetic.columns.tolist() == [2, 0, 1]
        assert synthetic[2].min() > 90
        assert set(synthetic[0]) == {'a', 'b'}


def test_precision_and_range():
    table = pd.DataFrame(
        {
            'fine': RNG.random(500),
            'price': RNG.uniform(1, 99, 500).round(2),
            'month': RNG.integers(1, 13, 500),
        }
    )
    synthetic = sample(fit(table), 3000)
    assert synthetic['price'].equals(synthetic['price'].round(2))
    assert not synthetic['fine'].equals(synthetic['fine'].round(10))
    assert set(synthetic['month']) == set(range(1, 13))
    assert (synthetic.min() >= table.min()).all()
    assert (synthetic.max() <= table.max()).all()
    unrounded = sample(fit(table, enforce_rounding=False))
    assert not unrounded['price'].equals(unrounded['price'].round(2))


def identified(rows=300):
    table = customers(rows).assign(
        id=np.arange(1, rows + 1),
        code=[f'AB{row:04}' for row in range(rows)],
        email=[f'user{row}@corp.test' for row in range(rows)],
        name=[f'Person {row}' for row in range(rows)],
        agent_id=pd.array(np.arange(rows) % 12 + 100, 'Int16'),
        shop=pd.Categorical([f'S{row % 5}' for row in range(rows)]),
    )
    metadata = describe(
        table,
        'id',
        id='id',
        code={'sdtype': 'id', 'regex_format': 'Z[0-9]{5}'},
        email='email',
        name='name',
        agent_id='id',
        shop='id',
    )
    metadata.add_alternate_keys(['code', 'email'])
    return table, metadata


def test_keys_and_personal_data_are_made_up():
    table, metadata = identified()
    synthesizer = fit(table, metadata, target='churn')
    synthetic = pd.concat([sample(synthesizer, 200), given(synthesizer, 100, plan='pro')])
    assert synthetic.dtypes.drop('shop').equals(table.dtypes.drop('shop'))
    for name in ('id', 'code', 'email', 'name', 'agent_id', 'shop'):
        assert not set(synthetic[name]) & set(table[name]), name
    assert synthetic[['id', 'code', 'email']].nunique().tolist() == [300] * 3
    assert synthetic['code'].str.fullmatch(r'Z\d{5}').all()
    assert synthetic['email'].str.contains('@').all()
    assert synthetic['agent_id'].nunique() == 12


def test_shards_repeat_and_share_no_key():
    synthesizer = fit(*identified())
    shards = [synthesizer.sample_shard(first, 50, seed=1) for first in (0, 50, 100)]
    assert synthesizer.sample_shard(50, 50, seed=1).equals(shards[1])
    assert pd.concat(shards)[['id', 'code', 'email']].nunique().tolist() == [150] * 3


def test_a_table_of_identifiers_alone():
    table, _ = identified(20)
    table = table[['id', 'email']]
    assert sample(fit(table, describe(table, 'id', id='id', email='email')), 7).notna().sum().tolist() == [
        7,
        7,
    ]


def test_seeds_decide_everything_and_global_state_is_untouched(backbone):
    table, metadata = identified(120)

    def states():
        return (
            np.random.get_state()[1].tolist(),
            np.random.get_state()[2],
            random.getstate(),
            torch.get_rng_state().tolist(),
        )

    before = states()
    first, second, other = (
        sample(fit(table, metadata, target='churn', random_state=seed, **backbone), 50) for seed in (1, 1, 2)
    )
    assert first.equals(second)
    assert not first.equals(other)
    assert states() == before
