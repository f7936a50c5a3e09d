import numpy as np
import pandas as pd
import pytest
from rdt import HyperTransformer
from rdt.errors import NotFittedError
from rdt.transformers import BaseTransformer, get_default_transformers
from scipy.stats import spearmanr

from sdv_prro import ColumnReorderer, SignalPruner
from sdv_prro.errors import InputError
from sdv_prro.target import signal
from sdv_prro.target.pruning import Pruning


def numeric_table(class_sizes, columns=6, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(list(class_sizes), list(class_sizes.values())))
    table = pd.DataFrame(rng.normal(size=(len(labels), columns))).add_prefix('x')
    table.loc[labels == 'yes', 'x0'] += 3
    return table.assign(y=labels)


def double_loop(cells, is_positive, threshold):
    # Rounding removes only the float noise around a correlation that equals the threshold.
    return [
        index
        for index, row in enumerate(cells)
        if is_positive[index]
        or any(round(spearmanr(row, other).statistic, 10) > threshold for other in cells[is_positive])
    ]


@pytest.mark.filterwarnings('ignore:An input array is constant')
@pytest.mark.parametrize('threshold', [-0.5, 0.3, 0.7, 0.9])
def test_threshold_matches_a_double_loop_over_spearmanr(threshold, monkeypatch):
    monkeypatch.setattr(signal, 'ROWS_PER_CHUNK', 50)
    monkeypatch.setattr(signal, 'ROWS_PER_BLOCK', 7)
    monkeypatch.setattr(signal, 'REFERENCES_PER_BLOCK', 2)
    table = numeric_table({'no': 115, 'yes': 5}, columns=5)
    table.iloc[::2, :5] = table.iloc[::2, :5].round()
    table.iloc[[table['y'].eq('no').idxmax(), table['y'].eq('yes').idxmax()], :5] = 1.0
    pruner = SignalPruner(threshold)

    pruned = pruner.fit_transform(table)

    expected = double_loop(table.iloc[:, :5].to_numpy(), table['y'].eq('yes').to_numpy(), threshold)
    assert 5 < len(expected) < len(table)
    assert pruner.kept_indices_.tolist() == expected
    assert pruner.weights_.tolist() == [1] * len(expected)
    pd.testing.assert_frame_equal(pruned, table.iloc[expected])


def test_categories_dates_and_missing_cells_are_ranked_as_documented():
    rng = np.random.default_rng(1)
    codes, days = rng.integers(0, 4, 80), rng.integers(0, 4, 80)
    numbers = pd.Series(rng.uniform(0, 4, 80)).mask(rng.random(80) < 0.2)
    flags, labels = rng.random(80) < 0.5, np.arange(80) < 3
    table = pd.DataFrame(
        {
            'letter': pd.Categorical(np.array(['a', 'b', 'c', None])[codes], categories=['c', 'b', 'a']),
            'day': pd.to_datetime(days, unit='D').as_unit('s'),
            'number': numbers.astype('Float64'),
            'flag': flags,
            'y': labels,
        }
    )
    cells = np.column_stack([codes, days, numbers.fillna(numbers.median()), flags])

    assert SignalPruner(0.7).fit_transform(table).index.tolist() == double_loop(cells, labels, 0.7)


@pytest.mark.parametrize('dtype', ['object', 'category', 'string'])
def test_rows_without_a_target_are_kept(dtype):
    table = numeric_table({'no': 50, 'yes': 5, '?': 20})
    table['y'] = table['y'].mask(table['y'] == '?').astype(dtype)
    pruner = SignalPruner(1)

    pruned = pruner.fit_transform(table)

    assert (len(pruned), pruned['y'].isna().sum()) == (25, 20)
    assert 'from 9.09% to 100.00%' in str(pruner.summary_)


@pytest.mark.parametrize('sizes', [{'no': 9000, 'yes': 20}, {'no': 16_000, 'yes': 4000}])
def test_auto_keeps_small_and_fairly_balanced_tables_whole(sizes):
    table, pruner = numeric_table(sizes), SignalPruner()

    pd.testing.assert_frame_equal(pruner.fit_transform(table), table)
    assert (pruner.weights_ == 1).all()


def test_auto_favours_signal_and_its_weights_undo_the_bias():
    table = numeric_table({'no': 60_000, 'maybe': 3000, 'yes': 100})
    pruner = SignalPruner(random_state=0)

    pruned = pruner.fit_transform(table)

    assert pruned['y'].value_counts().to_dict() == {
        'no': pytest.approx(10_000, rel=0.04),
        'maybe': 3000,
        'yes': 100,
    }
    thinned = pruned['y'].eq('no').to_numpy()
    signal_feature, weights = pruned.loc[thinned, 'x0'], pruner.weights_[thinned]
    assert signal_feature.mean() > 0.1
    assert np.average(signal_feature, weights=weights) == pytest.approx(0, abs=0.04)
    assert weights.max() < 2.1 * weights.mean()
    assert pruner.summary_.weighted_share == pytest.approx(100 / 63_100)
    assert pruned.index.equals(SignalPruner(random_state=0).fit_transform(table).index)


def pruning_of(table):
    return Pruning.fit(table, dict.fromkeys(table.columns.drop('y'), 'numerical'), 'y', True, seed=0)


@pytest.mark.parametrize('columns', [0, 1])
def test_auto_thins_evenly_when_no_correlation_is_defined(columns):
    table = numeric_table({'no': 20_000, 'yes': 10}).iloc[:, 6 - columns :]

    probabilities = pruning_of(table).keep_probabilities(table)

    assert set(probabilities) == {0.5, 1}


def test_a_pruner_fitted_on_a_sample_scores_partitions_alike():
    table = numeric_table({'no': 3000, 'yes': 60}).assign(key=range(3060))
    pruner = pruning_of(table.head(1000))

    whole = pruner.keep_probabilities(table, {'no': 0.1})
    parts = [pruner.keep_probabilities(part, {'no': 0.1}) for part in (table[:7], table[7:7], table[7:])]

    np.testing.assert_allclose(np.concatenate(parts), whole, atol=0.005)
    assert whole[table['y'] == 'no'].mean() == pytest.approx(0.1, rel=0.3)


def test_keys_do_not_count_as_features():
    table = numeric_table({'no': 100, 'yes': 5})
    keyed = table.assign(key=range(105))
    sdtypes = dict.fromkeys(table, 'numerical') | {'y': 'categorical', 'key': 'id'}

    pruned = SignalPruner(0.7, target='y').fit_transform(keyed, sdtypes)

    pd.testing.assert_frame_equal(pruned, keyed.loc[SignalPruner(0.7).fit_transform(table).index])


def test_auto_leaves_a_numeric_target_alone():
    table = numeric_table({'no': 50, 'yes': 5})

    assert len(SignalPruner(target='x0').fit_transform(table)) == 55


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'threshold': 'atuo'}, 'threshold must be'),
        ({'threshold': 30}, 'threshold must be'),
        ({'target': 'Y'}, "Did you mean 'y'"),
        ({'positive_class': 'Yes'}, "Did you mean 'yes'"),
        ({'target': 'x0', 'threshold': 0.3}, 'is numeric'),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        SignalPruner(**options).fit(numeric_table({'no': 50, 'yes': 5}))


def test_bad_tables_name_their_cause():
    table = numeric_table({'no': 50, 'yes': 5})
    for bad, message in [
        (table[:0], 'empty'),
        (table.assign(y='no'), 'two or more classes'),
        (table[['x0', 'y']], 'two or more columns'),
        (table[['x0', 'x0', 'y']], 'more than once'),
        ({'table': table}, 'one DataFrame'),
    ]:
        with pytest.raises(InputError, match=message):
            SignalPruner(0.3).fit(bad)
    with pytest.raises(InputError, match="no column 'x1'"):
        SignalPruner().fit(table).transform(table.drop(columns='x1'))
    with pytest.raises(NotFittedError):
        SignalPruner().transform(table)


def test_prunes_inside_a_hyper_transformer():
    table = numeric_table({'no': 100, 'yes': 5})
    sdtypes = dict.fromkeys(table, 'numerical') | {'y': 'categorical'}
    pipeline = HyperTransformer()
    pipeline.set_config({'sdtypes': sdtypes, 'transformers': {tuple(table): SignalPruner(0.7)}})

    pd.testing.assert_frame_equal(pipeline.fit_transform(table), SignalPruner(0.7).fit_transform(table))


def test_rdt_never_picks_these_as_defaults():
    assert not {SignalPruner, ColumnReorderer} & set(BaseTransformer.get_subclasses())
    assert all(type(default).__module__.startswith('rdt.') for default in get_default_transformers().values())
