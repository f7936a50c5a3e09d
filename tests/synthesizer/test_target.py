import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.svm import LinearSVC

from sdv_prro import SignalPruner
from sdv_prro.errors import InputError
from tests.synthesizer.helpers import customers, fit, sample


def predictions(train, test):
    def features(table):
        return table[['calls', 'bill', 'age']]

    return (
        LogisticRegression(max_iter=500)
        .fit(features(train), train['churn'])
        .predict_proba(features(test))[:, 1]
    )


@pytest.mark.parametrize(
    'options',
    [
        {},
        {'label_model': None},
        {'label_model': LogisticRegression()},
        {'column_order': 'importance'},
        {'column_order': 'target_first'},
        {'column_order': 'original'},
        {'pruning': None},
    ],
    ids=str,
)
def test_every_recipe_keeps_the_signal_and_the_class_share(real, options):
    synthetic, test = sample(fit(real, target='churn', **options), 5000), customers(3000, seed=1)
    assert synthetic.columns.equals(real.columns)
    assert (synthetic['churn'] == 'yes').mean() == pytest.approx((real['churn'] == 'yes').mean(), rel=0.1)
    scores = [roc_auc_score(test['churn'], predictions(rows, test)) for rows in (synthetic, real)]
    assert scores[0] > scores[1] - 0.02


def test_the_default_keeps_the_label_noise(fitted, real):
    test = customers(5000, seed=1)
    losses = [log_loss(test['churn'], predictions(rows, test)) for rows in (sample(fitted, 10_000), real)]
    assert losses[0] < losses[1] * 1.03


def test_an_estimator_without_probabilities_gives_its_decisions(real):
    synthetic = sample(fit(real, target='churn', label_model=LinearSVC()), 2000)
    assert roc_auc_score(synthetic['churn'], predictions(real, synthetic)) > 0.98


def test_a_multiclass_target(real):
    synthetic = sample(fit(real, target='plan'), 4000)
    assert synthetic.groupby('plan')['bill'].median().to_dict() == pytest.approx(
        {'basic': 20, 'plus': 50, 'pro': 90}, abs=2
    )
    shares = [table['plan'].value_counts(normalize=True).to_dict() for table in (synthetic, real)]
    assert shares[0] == pytest.approx(shares[1], abs=0.02)


@pytest.mark.parametrize('label_model', ['auto', LinearRegression()])
def test_a_numeric_target_is_drawn_with_its_real_scatter(label_model):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 2000)
    table = pd.DataFrame({'y': 3 * x + rng.normal(0, 3, 2000), 'x': x, 'noise': rng.random(2000)})
    synthetic = sample(fit(table, target='y', label_model=label_model), 5000)
    assert (synthetic['y'] - 3 * synthetic['x']).std() == pytest.approx(3, rel=0.12)
    assert synthetic['y'].std() == pytest.approx(table['y'].std(), rel=0.05)


def test_a_zero_inflated_target_keeps_its_zeros():
    rng = np.random.default_rng(0)
    x = rng.random(1500)
    table = pd.DataFrame(
        {'x': x, 'y': np.where(rng.random(1500) < x / 2, rng.lognormal(3, 1, 1500), 0).round(2)}
    )
    synthetic = sample(fit(table, target='y'), 5000)
    assert (synthetic['y'] == 0).mean() == pytest.approx((table['y'] == 0).mean(), abs=0.02)
    assert (synthetic['y'][synthetic['x'] < 0.2] == 0).mean() > 0.88


@pytest.mark.parametrize('label_model', ['auto', None])
def test_rows_without_a_target_train_the_features_only(real, label_model):
    table = real.assign(churn=real['churn'].where(real['plan'] != 'pro'))
    synthetic = sample(fit(table, target='churn', label_model=label_model), 3000)
    assert synthetic['churn'].notna().all()
    assert (synthetic['plan'] == 'pro').mean() == pytest.approx(0.2, abs=0.03)


def test_a_class_of_one_row_and_a_target_alone():
    table = pd.DataFrame({'x': np.arange(60) % 5, 'y': ['a'] * 40 + ['b'] * 19 + ['c']})
    assert set(sample(fit(table, target='y'), 2000)['y']) == {'a', 'b', 'c'}
    assert set(sample(fit(table[['y']], target='y'), 2000)['y']) == {'a', 'b', 'c'}


def test_an_outcome_draws_a_warning_and_once_excluded_follows_the_target(real):
    table = real.assign(status=real['churn'].map({'yes': 'closed', 'no': 'open'}))
    with pytest.warns(UserWarning, match=r"'status' alone gives.*exclude_features=\['status'\]"):
        fit(table, target='churn')
    synthesizer = fit(table, target='churn', exclude_features=['status'])
    synthetic = sample(synthesizer, 3000)
    assert 'status' not in synthesizer._table.target.labelling.features
    assert ((synthetic['status'] == 'closed') == (synthetic['churn'] == 'yes')).mean() > 0.98


def test_a_threshold_prunes_and_shifts_the_class_share():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 8)), columns=list('abcdefgh')).assign(y=np.arange(600) < 30)
    pruner = SignalPruner(0.8, 'y')
    kept = pruner.fit_transform(table)['y'].mean()
    assert kept > 0.12
    assert sample(fit(table, target='y', pruning=SignalPruner(0.8)), 5000)['y'].mean() == pytest.approx(
        kept, rel=0.1
    )


def test_automatic_pruning_leaves_the_output_unbiased():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(40_000, 3)), columns=list('abc'))
    table['y'] = rng.random(40_000) < 0.004 * np.exp(1.5 * table['a'])
    synthetic = sample(fit(table, target='y'), 60_000)
    assert synthetic['y'].mean() == pytest.approx(table['y'].mean(), rel=0.12)
    assert synthetic[list('abc')].mean().abs().max() < 0.05


def test_a_label_model_of_the_wrong_kind_raises(real):
    with pytest.raises(InputError, match='must be a classifier'):
        fit(real, target='churn', label_model=LinearRegression())
    with pytest.raises(InputError, match='no feature is written before'):
        fit(real, target='churn', label_model=LogisticRegression(), column_order='target_first')
