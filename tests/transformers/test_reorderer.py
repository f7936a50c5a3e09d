import numpy as np
import pandas as pd
import pytest
from rdt import HyperTransformer

from sdv_prro import ColumnReorderer
from sdv_prro.errors import InputError


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    strong, weak = rng.integers(0, 3, 1200), rng.normal(size=1200)
    return pd.DataFrame(
        {
            'strong': pd.Categorical(np.array(['a', None, 'c'])[strong]),
            'y': np.array([0, 5, 2])[strong] + weak,
            'weak': pd.Series(weak).mask(rng.random(1200) < 0.1),
            'day': pd.to_datetime(rng.integers(0, 999, 1200), unit='D'),
        }
    )


@pytest.mark.parametrize(
    ('order', 'expected'),
    [
        ('target_last', ['strong', 'weak', 'day', 'y']),
        ('target_first', ['y', 'strong', 'weak', 'day']),
        ('importance', ['day', 'weak', 'strong', 'y']),
        ('original', ['strong', 'y', 'weak', 'day']),
    ],
)
def test_each_order_and_its_inverse(table, order, expected):
    reorderer = ColumnReorderer(order, target='y', random_state=0)

    reordered = reorderer.fit_transform(table)

    assert reorderer.order_ == expected
    pd.testing.assert_frame_equal(reordered, table[expected])
    pd.testing.assert_frame_equal(reorderer.reverse_transform(reordered), table)


@pytest.mark.parametrize('edges', [[-9, 3.5, 19], [-9, 1, 3.5, 19]])
def test_importance_for_classes_with_missing_labels(table, edges):
    table['y'] = pd.cut(table['y'], edges).mask(table.index % 9 == 0)

    assert ColumnReorderer('importance', 'y', random_state=0).fit(table).order_[-2:] == ['strong', 'y']


def test_importance_sees_a_class_too_rare_for_a_plain_sample():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100_000, 4)))
    table[4] = table[1] > table[1].nlargest(30).min()
    state = np.random.get_state()[1].copy()

    assert ColumnReorderer('importance', random_state=0).fit(table).order_[-2:] == [1, 4]
    assert (np.random.get_state()[1] == state).all()


def test_too_few_rows_keep_the_feature_order(table):
    assert ColumnReorderer('importance', 'y').fit(table.head(3)).order_ == ['strong', 'weak', 'day', 'y']


def test_absent_columns_are_skipped_and_unknown_ones_stay_put(table):
    reorderer = ColumnReorderer(target='y').fit(table)

    assert list(reorderer.transform(table[['y', 'day']].assign(new=1))) == ['day', 'y', 'new']


def test_reorders_inside_a_hyper_transformer(table):
    sdtypes = {'strong': 'categorical', 'y': 'numerical', 'weak': 'numerical', 'day': 'datetime'}
    pipeline = HyperTransformer()
    pipeline.set_config({'sdtypes': sdtypes, 'transformers': {tuple(table): ColumnReorderer(target='y')}})

    reordered = pipeline.fit_transform(table)

    pd.testing.assert_frame_equal(reordered, table[['strong', 'weak', 'day', 'y']])
    pd.testing.assert_frame_equal(pipeline.reverse_transform(reordered), table)


def test_a_misspelt_order_is_refused():
    with pytest.raises(InputError, match="Did you mean 'importance'"):
        ColumnReorderer('importnace')
