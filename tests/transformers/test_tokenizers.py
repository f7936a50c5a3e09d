import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import rdt
from hypothesis import given, settings
from hypothesis import strategies as st
from sdv.metadata import Metadata
from sdv.single_table import GaussianCopulaSynthesizer

from sdv_prro import (
    BooleanTokenizer,
    CategoricalTokenizer,
    DatetimeTokenizer,
    NumericalTokenizer,
    OrdinalTokenizer,
)
from sdv_prro.errors import InputError

DAYS = ['2021-03-01', '1969-11-30', '2021-10-31', None]
TIMES = pd.to_datetime(['2021-03-28 03:30:01', '2021-01-05 23:00:00', None])
TEXTS = ['a, b', 'x is y', 'None', '', 'St. Louis', '東京', None]
SEEDED = settings(max_examples=120, deadline=None, derandomize=True, database=None)


def arrow(values, kind):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values, from_pandas=True).cast(kind)))


def tokens_of(tokenizer, cells):
    return tokenizer.fit_transform(pd.DataFrame({'x': cells}), 'x')['x']


def values_of(tokenizer, tokens):
    return tokenizer.reverse_transform(pd.DataFrame({'x': tokens}))['x']


COLUMNS = [
    *((CategoricalTokenizer(), pd.Series(TEXTS, dtype=x)) for x in (object, 'string', 'string[pyarrow]')),
    (CategoricalTokenizer(), pd.Series(TEXTS, dtype='category')),
    (CategoricalTokenizer(), arrow(TEXTS, pa.string())),
    (CategoricalTokenizer(), arrow(TEXTS, pa.dictionary(pa.int8(), pa.string()))),
    (CategoricalTokenizer(), pd.Series([1, 'one', 2.5, None], dtype=object)),
    (CategoricalTokenizer(), pd.Series([1, 2, None], dtype=object)),
    (CategoricalTokenizer(), pd.Series([2**62 + 1, 7, None], dtype='Int64')),
    (CategoricalTokenizer(), pd.Series([3, 1], dtype='uint8')),
    (CategoricalTokenizer(), pd.Series([0.1, np.nan], dtype='float32')),
    (CategoricalTokenizer(), pd.Series(TIMES).dt.tz_localize('Europe/Paris')),
    (CategoricalTokenizer(), pd.Series(pd.to_datetime(DAYS).date).where(pd.notna(DAYS), None)),
    (CategoricalTokenizer(), pd.Series(pd.to_timedelta([1, 2, None], unit='D'))),
    (CategoricalTokenizer(), pd.Series(pd.period_range('2020-01', periods=3, freq='M'))),
    (CategoricalTokenizer(), pd.Series(pd.cut([1, 5, 9], [0, 3, 6, 10]))),
    (CategoricalTokenizer(), pd.Series([None, None], dtype=object)),
    (OrdinalTokenizer(), pd.Series(pd.Categorical(['lo', 'hi', None], ['lo', 'mid', 'hi'], ordered=True))),
    (BooleanTokenizer(), pd.Series([True, False])),
    *(
        (BooleanTokenizer(), pd.Series([True, False, None], dtype=x))
        for x in (object, 'boolean', 'bool[pyarrow]')
    ),
    *(
        (NumericalTokenizer(), pd.Series([1, 12, 0], dtype=x))
        for x in ('int8', 'uint64', 'float16', 'category')
    ),
    *(
        (NumericalTokenizer(), pd.Series([-3, 12, None], dtype=x))
        for x in (object, 'Int16', 'Float64', 'float', 'int32[pyarrow]')
    ),
    *(
        (NumericalTokenizer(), pd.Series([0.1, 19.99, None], dtype=x))
        for x in (object, 'float32', 'Float32', 'float[pyarrow]', 'double[pyarrow]')
    ),
    (NumericalTokenizer(), pd.Series([np.pi, 1e-300, -1e300])),
    (NumericalTokenizer(), pd.Series([decimal.Decimal('1.25'), decimal.Decimal('7.10'), None])),
    (NumericalTokenizer(), arrow([decimal.Decimal('1.15'), None], pa.decimal128(6, 2))),
    (NumericalTokenizer(), pd.Series(['1', '20', None])),
    (NumericalTokenizer(), pd.Series(['1.5', '20.25', None], dtype='string')),
    (NumericalTokenizer(), pd.Series([np.nan])),
    (NumericalTokenizer(), pd.Series([7])),
    *((DatetimeTokenizer(), pd.Series(TIMES.as_unit(unit))) for unit in ('s', 'ms', 'us', 'ns')),
    *(
        (DatetimeTokenizer(), pd.Series(TIMES.as_unit('s').tz_localize(zone)))
        for zone in ('UTC', 'Europe/Paris', datetime.timezone(datetime.timedelta(hours=5.5)))
    ),
    (DatetimeTokenizer(), pd.Series(np.array(['1500-01-01', '9999-12-31'], 'datetime64[s]'))),
    (DatetimeTokenizer(), arrow(TIMES, pa.timestamp('ns'))),
    (DatetimeTokenizer(), arrow(TIMES, pa.timestamp('us', 'Asia/Tokyo'))),
    (DatetimeTokenizer(), arrow(pd.to_datetime(DAYS), pa.date32())),
    (DatetimeTokenizer(), pd.Series([datetime.date(2020, 2, 29), datetime.date(2001, 1, 1), None])),
    (DatetimeTokenizer(), pd.Series([datetime.datetime(2020, 2, 29, 5), None], dtype=object)),
    *((DatetimeTokenizer(), pd.Series(DAYS, dtype=x)) for x in (object, 'string', 'category')),
    (DatetimeTokenizer(), arrow(DAYS, pa.string())),
    (DatetimeTokenizer(), pd.Series(['2021-03-01', '9999-12-31'])),
    (DatetimeTokenizer(), pd.Series([pd.NaT])),
    (DatetimeTokenizer(datetime_format='%d/%m/%Y'), pd.Series(['01/02/2020', '25/12/2021', None])),
    (DatetimeTokenizer(datetime_format='%Y%m%d'), pd.Series([20200229, 20211231])),
    (DatetimeTokenizer(datetime_format='%Y-%m-%d %H:%M%z'), pd.Series(['2020-02-29 10:30+0200', None])),
]


@pytest.mark.parametrize(('tokenizer', 'distinct'), COLUMNS, ids=lambda x: str(getattr(x, 'dtype', x)))
def test_repeated_values_come_back_exactly_and_in_their_dtype(tokenizer, distinct):
    cells = pd.concat([distinct] * 5).set_axis(range(100, 100 + 5 * len(distinct))).rename('x')

    tokens = tokens_of(tokenizer, cells)
    back = values_of(tokenizer, tokens)

    assert tokens.dtype == np.int64
    assert sorted(set(tokens)) == list(range(tokenizer.num_tokens))
    assert back.dtype == cells.dtype
    assert back.isna().equals(cells.isna())
    assert back.dropna().tolist() == cells.dropna().tolist()
    assert list(map(type, back.dropna())) == list(map(type, cells.dropna()))


@SEEDED
@given(
    st.lists(st.integers(-30, 30) | st.integers(-(10**9), 10**9) | st.none(), min_size=1, max_size=150),
    st.sampled_from([0, 2, 5, None]),
    st.integers(2, 48),
    st.booleans(),
)
def test_a_drawn_number_keeps_its_token_precision_and_range(whole, decimals, num_bins, protect):
    cells = pd.Series(whole, dtype=float)
    cells = cells / 7**0.5 if decimals is None else (cells / 10**decimals).round(decimals)
    # The one number of a few people is withheld altogether.
    tokenizer = NumericalTokenizer(num_bins, protect and bool(cells.count() >= 5 or cells.nunique() > 1))

    tokens = tokens_of(tokenizer, cells)
    back = values_of(tokenizer, tokens)

    assert tokenizer.transform(back.to_frame())['x'].equals(tokens)
    assert back.isna().equals(cells.isna())
    assert back.dropna().between(cells.min(), cells.max()).all()
    assert decimals is None or back.round(decimals).equals(back)
    assert tokens[cells.sort_values().index].is_monotonic_increasing


def test_drawn_numbers_follow_the_real_distribution_and_keep_a_frequent_value():
    rng = np.random.default_rng(0)
    cells = pd.Series(np.where(rng.random(20_000) < 0.3, 0, rng.lognormal(3, 1, 20_000)))
    tokenizer = NumericalTokenizer()

    back = values_of(tokenizer, tokens_of(tokenizer, cells))

    assert (back == 0).equals(cells == 0)
    assert not back[back > 0].isin(cells).any()
    assert back.mean() == pytest.approx(cells.mean(), rel=0.02)
    assert tokenizer.num_tokens == pytest.approx(48, abs=5)


def test_a_lone_category_is_neither_returned_nor_pickled():
    cells = pd.Series(['a', 'b'] * 5 + ['only-me'], dtype='category')
    tokenizer, open_tokenizer = CategoricalTokenizer(), CategoricalTokenizer(protect_rare_values=False)

    with pytest.warns(UserWarning, match="1 cells of column 'x'"):
        assert set(values_of(tokenizer, tokens_of(tokenizer, cells))) == {'a', 'b'}
    assert b'only-me' not in pickle.dumps(tokenizer)
    assert values_of(open_tokenizer, tokens_of(open_tokenizer, cells)).iloc[-1] == 'only-me'


@pytest.mark.parametrize('dtype', [float, 'category'])
def test_a_lone_extreme_is_neither_returned_nor_pickled(dtype):
    tokenizer = NumericalTokenizer()
    tokens = tokens_of(tokenizer, pd.Series([*range(100), 987654.0], dtype=dtype))

    assert values_of(tokenizer, [tokens.max()] * 500).astype(float).max() < 1000
    assert not any(np.array(987654, kind).tobytes() in pickle.dumps(tokenizer) for kind in ('<f8', '>f8'))


def test_ordinal_tokens_rise_with_the_order():
    cells = ['high', 'low', 'mid', None, 'low']
    assert tokens_of(OrdinalTokenizer(['low', 'mid', 'high']), cells).tolist() == [2, 0, 1, 3, 0]
    assert tokens_of(OrdinalTokenizer(), [10, 9, 100] * 5).tolist() == [1, 0, 2] * 5


def test_tokens_that_a_model_blurred_go_to_the_nearest():
    tokenizer = CategoricalTokenizer()
    tokens_of(tokenizer, list('abc') * 5)
    assert values_of(tokenizer, [-4, 0.8, 7.2, np.nan]).fillna('?').tolist() == list('abc?')


def test_draws_replay_and_leave_the_global_random_state_alone():
    tokenizer, before = NumericalTokenizer(), np.random.get_state()[1].copy()
    tokens = tokens_of(tokenizer, np.linspace(0, 1, 1000))

    first, second = values_of(tokenizer, tokens), values_of(tokenizer, tokens)
    tokenizer.reset_randomization()

    assert values_of(tokenizer, tokens).equals(first)
    assert not second.equals(first)
    assert (np.random.get_state()[1] == before).all()


def test_they_serve_a_stock_synthesizer_and_never_become_defaults():
    tokenizers = {
        'categorical': CategoricalTokenizer(),
        'ordinal': OrdinalTokenizer(['s', 'm', 'l']),
        'boolean': BooleanTokenizer(),
        'numerical': NumericalTokenizer(),
        'datetime': DatetimeTokenizer(),
    }
    cells = [list('abcd'), list('smls'), [True, False] * 2, [1.5, 2, 9, None], pd.to_datetime(DAYS)]
    table = pd.concat([pd.DataFrame(dict(zip(tokenizers, cells)))] * 20, ignore_index=True)
    columns = {name: {'sdtype': name} for name in table}
    synthesizer = GaussianCopulaSynthesizer(Metadata.load_from_dict({'tables': {'t': {'columns': columns}}}))
    synthesizer.auto_assign_transformers({'t': table})
    synthesizer.update_transformers(tokenizers)
    synthesizer.fit({'t': table})

    fake = synthesizer.sample(100)['t']

    assert all(fake[name].isin(table[name]).all() for name in table)
    assert not any('Tokenizer' in x.__name__ for x in rdt.transformers.BaseTransformer.get_subclasses())
    assert rdt.transformers.NumericalTokenizer is NumericalTokenizer


@pytest.mark.parametrize(
    ('run', 'message'),
    [
        (lambda: NumericalTokenizer(num_bins=1), 'num_bins'),
        (lambda: DatetimeTokenizer(num_bins='%Y'), 'num_bins'),
        (lambda: OrdinalTokenizer(order='abc'), 'order'),
        (lambda: OrdinalTokenizer(order=['a', 'a']), 'different values'),
        (lambda: CategoricalTokenizer(protect_rare_values='no'), 'True or False'),
        (lambda: tokens_of(OrdinalTokenizer(['a']), ['a', 'b']), "'b', which is not in"),
        (lambda: tokens_of(BooleanTokenizer(), ['yes']), "not 'yes'"),
        (lambda: tokens_of(NumericalTokenizer(), ['1', 'many']), 'takes numbers'),
        (lambda: tokens_of(NumericalTokenizer(), [1, np.inf]), 'infinite'),
        (lambda: tokens_of(DatetimeTokenizer(), ['2020-01-01', 'soon']), 'takes dates'),
        (lambda: tokens_of(NumericalTokenizer(), []), 'no rows'),
    ],
)
def test_bad_input_names_the_cause(run, message):
    with pytest.raises(InputError, match=message):
        run()
