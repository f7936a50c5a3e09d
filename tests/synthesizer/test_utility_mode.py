import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, r2_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sdv_prro import IfThen
from sdv_prro.errors import InputError
from tests.synthesizer.helpers import customers, fit, given, sample


def tree_f1(train, test, target='churn'):
    features = ['calls', 'age', 'bill']
    tree = DecisionTreeClassifier(random_state=0).fit(train[features], train[target])
    return f1_score(test[target], tree.predict(test[features]), average='macro')


@pytest.fixture(scope='module')
def tuned(real):
    return fit(real, target='churn', optimize_for='utility')


def test_utility_mode_trains_a_better_tree_than_the_real_rows(tuned, real):
    test = customers(5000, seed=1)
    assert tree_f1(sample(tuned, 10_000), test) > tree_f1(real, test) + 0.01


def test_the_settings_describe_the_sample_and_can_be_passed_back(tuned, real):
    settings = tuned.get_utility_settings()
    again = fit(real, target='churn', optimize_for='utility', **settings)
    assert settings['class_shares']['yes'] > (real['churn'] == 'yes').mean()
    assert settings['label_temperature'] < 0.8
    for synthesizer in (tuned, again):
        shares = sample(synthesizer, 10_000)['churn'].value_counts(normalize=True).to_dict()
        assert shares == pytest.approx(settings['class_shares'], abs=0.02)
    assert again.get_utility_settings()['majority_kept'] == settings['majority_kept']


@pytest.mark.parametrize('mode', ['fidelity', 'utility'])
@pytest.mark.parametrize('label_model', ['auto', None])
def test_class_shares_can_be_fixed_by_hand(real, mode, label_model):
    synthesizer = fit(
        real, target='churn', optimize_for=mode, class_shares={'yes': 0.4}, label_model=label_model
    )
    assert (sample(synthesizer, 4000)['churn'] == 'yes').mean() == pytest.approx(0.4, abs=0.02)
    assert (sample(synthesizer, 100, class_shares={'yes': 0.1})['churn'] == 'yes').sum() == 10


def test_a_lower_temperature_makes_labels_surer(real):
    def surprise(temperature):
        rows = sample(fit(real, target='churn', label_temperature=temperature), 5000)
        assert (rows['churn'] == 'yes').mean() == pytest.approx((real['churn'] == 'yes').mean(), abs=0.02)
        return (rows['churn'][rows['calls'] <= 2] == 'yes').mean()

    assert surprise(0.1) < surprise(1) / 5


def test_pruning_the_majority_moves_the_features_towards_the_rare_class(real):
    whole, pruned = (
        fit(real, target='churn', optimize_for='utility', majority_kept=kept) for kept in (1, 0.25)
    )
    assert sample(pruned, 4000)['calls'].mean() > sample(whole, 4000)['calls'].mean() + 0.3
    assert (
        fit(real, target='churn', optimize_for='utility', pruning=None).get_utility_settings()[
            'majority_kept'
        ]
        == 1
    )


def test_rules_and_conditions_hold_under_sharp_labels(real, backbone):
    rule = IfThen({'calls': {'>=': 7}}, {'churn': 'no'})
    with pytest.warns(UserWarning, match='real rows break'):
        synthesizer = fit(
            real.head(400), constraints=[rule], target='churn', optimize_for='utility', **backbone
        )
    rows = pd.concat([sample(synthesizer, 1500), given(synthesizer, 50, churn='yes')])
    assert set(rows['churn'][rows['calls'] >= 7]) == {'no'}


def test_rare_classes_of_a_multiclass_target_get_more_rows(real):
    rng = np.random.default_rng(0)
    table = real.assign(
        tier=pd.cut(real['calls'] + rng.normal(0, 1.5, len(real)), [-9, 4, 6.5, 99], labels=False)
    )
    table = table.astype({'tier': str})
    synthetic = sample(fit(table, target='tier', optimize_for='utility'), 5000)
    assert (synthetic['tier'] == '2').mean() > 1.3 * (table['tier'] == '2').mean()


def test_a_numeric_target_loses_its_scatter_but_not_its_mean():
    def table(seed):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 3, 1500)
        return pd.DataFrame({'x': x, 'y': np.exp(x) * rng.exponential(size=1500)})

    def r2(train):
        return r2_score(
            table(1)['y'], DecisionTreeRegressor().fit(train[['x']], train['y']).predict(table(1)[['x']])
        )

    synthetic = sample(fit(table(0), target='y', optimize_for='utility'), 5000)
    assert synthetic['y'].mean() == pytest.approx(table(0)['y'].mean(), rel=0.1)
    assert r2(synthetic) > max(r2(table(0)), 0) + 0.2


@pytest.mark.parametrize(
    'options',
    [{'majority_kept': 0.5, 'target': 'bill'}, {'label_temperature': 0.5, 'column_order': 'target_first'}],
)
def test_a_setting_that_cannot_apply_is_refused(real, options):
    with pytest.raises(InputError, match=next(iter(options))):
        fit(real, **{'target': 'churn'} | options)
