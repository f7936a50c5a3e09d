import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from imblearn.utils import estimator_checks as imblearn_checks
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.utils import estimator_checks as sklearn_checks

from sdv_prro import IfThen, PRROSampler
from sdv_prro.errors import InputError


def test_frames_come_back_balanced_with_the_real_rows_first(real):
    X, y = real.drop(columns='churn').astype({'plan': 'category'}), real['churn']
    sampler = clone(PRROSampler(constraints=[IfThen({'plan': 'pro'}, {'bill': {'>': 60}})], random_state=0))
    new_X, new_y = sampler.fit_resample(X, y)
    assert new_y.value_counts().nunique() == 1
    assert new_X.head(len(X)).equals(X)
    assert new_y.head(len(y)).equals(y)
    assert new_y.name == 'churn'
    assert new_X['bill'][new_X['plan'] == 'pro'].min() > 60
    assert new_X['calls'][len(X) :].mean() > X['calls'].mean() + 1


def test_arrays_stay_arrays_and_a_seed_repeats(real):
    X, y = real[['calls', 'bill']].to_numpy(np.float32), (real['churn'] == 'yes').to_numpy(np.int8)
    first, second = (PRROSampler(sampling_strategy=0.5, random_state=3).fit_resample(X, y) for _ in range(2))
    assert (first[0].dtype, first[1].dtype) == (np.float32, np.int8)
    assert first[1].sum() == (y == 0).sum() // 2
    np.testing.assert_array_equal(first[0], second[0])


def test_num_rows_adds_rows_of_every_class(real):
    sampler = PRROSampler(num_rows=500, optimize_for='utility', random_state=0)
    _, y = sampler.fit_resample(real.drop(columns='churn'), real[['churn']])
    assert y.shape == (len(real) + 500, 1)
    assert y['churn'][len(real) :].nunique() == 2


def test_balanced_classes_get_no_rows():
    X, y = np.arange(40.0).reshape(20, 2), [0, 1] * 10
    np.testing.assert_array_equal(PRROSampler().fit_resample(X, y)[0], X)


def test_a_pipeline_synthesizes_inside_each_fold_so_noise_scores_as_noise():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(900, 4))), np.arange(900) % 10 == 0
    pipeline = make_pipeline(PRROSampler(random_state=0), LogisticRegression())
    assert (
        cross_val_score(pipeline, X, y, cv=3, scoring='average_precision', error_score='raise').mean() < 0.2
    )


QUICK = PRROSampler(epochs=1, label_model=None, random_state=0)


@sklearn_checks.parametrize_with_checks([QUICK])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@imblearn_checks.parametrize_with_checks([QUICK])
def test_imbalanced_learn_checks(estimator, check):
    check(estimator)


def test_lists_and_one_hot_frames_keep_their_form(real):
    X, y = real[['plan', 'calls']].to_numpy().tolist(), pd.get_dummies(real['churn'])
    new_X, new_y = clone(QUICK).fit_resample(X, y)
    assert new_X[: len(X)] == X
    assert [type(cell) for cell in new_X[-1]] == [str, int]
    assert new_y.head(len(y)).equals(y)
    assert new_y['yes'].sum() == new_y['no'].sum() == len(new_X) / 2


def test_the_options_reach_the_synthesizer(real):
    sampler = PRROSampler(num_rows=10, majority_kept=0.5, epochs=1, random_state=0)
    sampler.fit_resample(real.drop(columns='churn'), real['churn'])
    assert sampler.synthesizer_.get_utility_settings()['majority_kept'] == 0.5


@pytest.mark.parametrize(
    'X', [np.zeros((4, 0)), np.zeros(4), sparse.eye(4).tocsr(), pd.DataFrame(index=range(4))]
)
@pytest.mark.parametrize('method', ['fit', 'fit_resample'])
def test_what_is_no_table_is_refused(X, method):
    with pytest.raises(InputError, match='dense 2-D array'):
        getattr(PRROSampler(), method)(X, [0, 0, 0, 1])


def test_mismatched_input_is_refused():
    with pytest.raises(InputError, match='one label for each row'):
        PRROSampler().fit_resample(np.zeros((5, 2)), [0, 1])
