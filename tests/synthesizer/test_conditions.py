import numpy as np
import pandas as pd
import pytest
from sdv.sampling import Condition, DataFrameCondition

from sdv_prro import ForbiddenCombinations, IfThen
from sdv_prro.errors import ConditionError, InputError
from tests.synthesizer.helpers import customers, distance, fit, given, sample


@pytest.fixture(scope='module')
def chain():
    """a, b, c and y, each a noisy copy of the one before."""
    rng, rows = np.random.default_rng(0), 8000
    columns = [rng.choice(3, rows, p=[0.7, 0.2, 0.1])]
    for _ in range(2):
        columns.append(np.where(rng.random(rows) < 0.7, columns[-1], rng.integers(3, size=rows)))
    table = pd.DataFrame(dict(zip('abc', np.array(list('xyz'))[columns])))
    return table.assign(y=np.where(rng.random(rows) < np.array([0.02, 0.1, 0.6])[columns[-1]], 'yes', 'no'))


@pytest.mark.parametrize('options', [{}, {'target': 'y'}, {'target': 'y', 'label_model': None}])
def test_conditions_follow_the_known_joint_distribution(chain, options):
    """Within a total variation of 0.06 of the real rows that meet the condition."""
    synthesizer = fit(chain, **options)
    for cells in ({'y': 'yes'}, {'c': 'z'}, {'a': 'z'}, {'b': 'y', 'y': 'yes'}):
        meeting = chain[(chain[list(cells)] == list(cells.values())).all(axis=1)]
        assert distance(given(synthesizer, 4000, **cells), meeting) < 0.06 + (len(meeting) < 300) * 0.04
        assert distance(sample(synthesizer, 4000).assign(**cells), meeting) > 0.15 or cells == {'a': 'z'}


def test_conditions_agree_with_filtering_under_rules(chain):
    rules = [IfThen({'a': 'y'}, {'c': {'!=': 'z'}}), ForbiddenCombinations(['b', 'y'], [('y', 'yes')])]
    with pytest.warns(UserWarning, match='real rows break'):
        synthesizer = fit(chain, constraints=rules, target='y', rule_loss_weight=0)
    free = sample(synthesizer, 200_000)
    assert distance(given(synthesizer, 8000, y='yes'), free[free['y'] == 'yes']) < 0.03
    assert distance(given(synthesizer, 8000, c='z'), free[free['c'] == 'z']) < 0.03


def test_log_prob_is_the_sampling_distribution(chain, backbone):
    with pytest.warns(UserWarning, match='real rows break'):
        synthesizer = fit(
            chain.head(300), constraints=[IfThen({'a': 'y'}, {'c': 'y'})], target='y', **backbone
        )
    every = pd.MultiIndex.from_product([list('xyz')] * 3 + [['no', 'yes']], names=chain.columns)
    masses = np.exp(synthesizer.log_prob({'t': every.to_frame()})['t'])
    assert masses.sum() == pytest.approx(1, abs=1e-3)
    assert (masses['y'].drop('y', level='c') == 0).all()
    drawn = sample(synthesizer, 20_000).value_counts(normalize=True)
    assert masses.sub(drawn, fill_value=0).abs().sum() / 2 < 0.025


def test_log_prob_of_impossible_cells(fitted, real):
    rows = real.head(4).assign(plan=['gold', 'pro', 'pro', 'pro'], age=[30, 500, None, 30])
    assert np.isfinite(fitted.log_prob({'t': rows})['t']).tolist() == [False, False, False, True]


def test_a_rare_class_gets_distinct_rows_that_look_like_it():
    rng = np.random.default_rng(0)
    is_rare = np.arange(1000) < 5
    table = pd.DataFrame({'x': rng.normal(5 * is_rare), 'z': rng.normal(-5 * is_rare), 'y': is_rare})
    rows = given(fit(table, target='y'), 200, y=True)
    assert rows['y'].all()
    assert len(rows.drop_duplicates()) == 200
    assert rows['x'].median() > 2
    assert rows['z'].median() < -2


def test_conditions_keep_their_order_and_their_cells(real, backbone):
    conditions = [
        Condition({'bill': 51.237}, 3),
        Condition({'churn': 'yes', 'age': 40}, 2),
        DataFrameCondition(pd.DataFrame({'plan': ['pro', 'basic']})),
        Condition({'bill': 20.0}),
    ]
    rows = fit(real.head(300), target='churn', **backbone).sample_from_conditions(conditions)['t']
    assert rows.dtypes.equals(real.dtypes)
    assert rows['bill'][[0, 1, 2, 7]].tolist() == [51.237] * 3 + [20]
    assert (rows.loc[3:4, ['churn', 'age']] == ['yes', 40]).all(axis=None)
    assert rows['plan'][[5, 6]].tolist() == ['pro', 'basic']


def test_ten_thousand_known_rows_are_completed_in_their_order(fitted):
    truth = customers(10_000, seed=1).set_axis(np.arange(10_000)[::-1])
    rows = fitted.sample_remaining_columns(truth[['bill', 'churn']])['t']
    assert rows[['bill', 'churn']].equals(truth[['bill', 'churn']])
    assert (rows['plan'] == truth['plan']).mean() > 0.93
    assert rows.groupby('churn')['calls'].mean().diff().iloc[1] > 1.5


def test_a_known_missing_value_is_a_condition():
    rng = np.random.default_rng(0)
    has_loan = rng.random(600) < 0.5
    table = pd.DataFrame({'has_loan': has_loan, 'loan': np.where(has_loan, rng.normal(9, 1, 600), np.nan)})
    known = pd.DataFrame({'loan': [np.nan, 9.0] * 100})
    rows = fit(table).sample_remaining_columns(known)['t']
    assert rows['loan'].equals(known['loan'])
    assert (rows['has_loan'] == known['loan'].notna()).mean() > 0.95


def test_impute_fills_only_the_gaps(fitted):
    truth = customers(500, seed=2).set_axis([3] * 500).astype({'plan': 'category', 'calls': 'Int64'})
    gappy = truth.mask(np.random.default_rng(0).random(truth.shape) < 0.2)
    filled = fitted.impute({'t': gappy})['t']
    assert filled.notna().all(axis=None)
    pd.testing.assert_frame_equal(filled.mask(gappy.isna()), gappy)
    telling = (gappy['plan'].isna() & gappy['bill'].notna()).to_numpy()
    assert (filled['plan'] == truth['plan'])[telling].mean() > 0.85
    assert fitted.impute({'t': truth})['t'].equals(truth)
    assert fitted.impute({'t': truth[['age']]})['t'].columns.tolist() == [
        'age',
        'churn',
        'plan',
        'calls',
        'bill',
    ]


def test_impute_leaves_no_gap_in_a_column_that_has_them(real, backbone):
    gappy = real.head(300).mask(np.random.default_rng(0).random((300, 5)) < 0.2)
    assert fit(gappy, target='churn', **backbone).impute({'t': gappy.head(60)})['t'].notna().all(axis=None)


def test_impute_keeps_a_new_category(fitted, real):
    with pytest.warns(UserWarning, match="no category 'gold'"):
        filled = fitted.impute({'t': real.head(3).assign(plan='gold', bill=np.nan)})['t']
    assert (filled['plan'] == 'gold').all()
    assert filled['bill'].notna().all()


def test_class_shares_are_exact(backbone):
    table = pd.DataFrame({'x': np.arange(100.0), 'y': ['no'] * 96 + ['yes'] * 4})
    rows = sample(fit(table, target='y', **backbone), 100, class_shares={'yes': 0.5, 'no': 0.5})
    assert rows['y'].value_counts().to_dict() == {'yes': 50, 'no': 50}
    assert rows['y'][:50].nunique() == 2


def test_unnamed_classes_split_the_rest(real):
    rows = sample(fit(real, target='plan'), 1000, class_shares={'pro': 0.6})
    assert rows['plan'].value_counts().to_dict() == pytest.approx(
        {'pro': 600, 'basic': 250, 'plus': 150}, abs=15
    )


@pytest.mark.parametrize(
    ('shares', 'cause'),
    [
        ({'Yes': 0.5}, "Did you mean 'yes'"),
        ({'yes': 0.7, 'no': 0.7}, 'add up'),
        ({'yes': 0.2, 'no': 0.2}, 'add up to 1'),
        ({'yes': -0.1}, 'shares'),
    ],
)
def test_bad_class_shares_raise(fitted, shares, cause):
    with pytest.raises((InputError, ConditionError), match=cause):
        sample(fitted, 10, class_shares=shares)


@pytest.mark.parametrize(
    ('cells', 'cause'),
    [
        ({'plan': 'Pro'}, "Did you mean 'pro'"),
        ({'pan': 'pro'}, "Did you mean 'plan'"),
        ({'age': 500}, 'runs from 18'),
        ({'age': 30.5}, 'whole numbers'),
        ({'age': 'old'}, 'takes numbers'),
        ({'age': None}, 'never missing'),
    ],
)
def test_an_impossible_condition_names_its_cause(fitted, cells, cause):
    with pytest.raises(ConditionError, match=cause):
        given(fitted, 5, **cells)
