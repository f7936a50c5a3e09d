"""The figures are right, and depend on nothing that they should not."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sdv_prro.reports.features import encode
from sdv_prro.reports.measures import Scorer
from sdv_prro.reports.models import Prediction
from sdv_prro.reports.networks import NeuralModel, _Network
from tests.reports.helpers import customers, describe, judge, row_of


def test_real_rows_as_their_own_replacement_change_nothing_in_any_of_the_ten_models(real, validation):
    report = judge(
        real, real.sample(frac=1, random_state=0), validation, models=None, control=False, n_jobs=2
    )
    details = report.get_details('Replacement')
    assert details['Model'].nunique() == 10
    assert (details[['Difference', 'Difference Low', 'Difference High']] == 0).all(axis=None)
    assert (details['Change'].dropna() == 0).all()
    assert (details.query("Metric == 'AUC'")['Real'] > 0.65).all()
    assert 'can replace the real rows, within noise' in report.get_verdict()


def test_the_control_is_the_real_rows_as_their_own_appendant(real, validation):
    report = judge(real, real, validation)
    pd.testing.assert_frame_equal(report.get_details('Appendant'), report.get_details('Real Rows Twice'))
    assert row_of(report, 'Appendant', Model='Logistic Regression', Metric='Log Loss')['Difference'] != 0


def test_shuffled_labels_score_chance(real, validation):
    shuffled = customers(3000, 1)
    shuffled['churn'] = shuffled['churn'].sample(frac=1, random_state=0).to_numpy()
    report = judge(real, shuffled, validation, models=['Decision Tree', 'XGBoost'], control=False)
    assert row_of(report, 'Summary', Training='Replacement', Metric='AUC')['Synthetic'] == pytest.approx(
        0.5, abs=0.06
    )
    assert 'train worse models' in report.get_verdict()
    assert 'does not help' in report.get_verdict()


@pytest.mark.parametrize('name', ['Replacement', 'Appendant'])
def test_plain_scikit_learn_gives_the_same_figures(report, real, synthetic, validation, name):
    def figures(train):
        encoder = make_column_transformer((StandardScaler(), ['spend', 'age']), (OneHotEncoder(), ['plan']))
        model = make_pipeline(encoder, LogisticRegression()).fit(train, train['churn'] == 'yes')
        truth, scores = validation['churn'] == 'yes', model.predict_proba(validation)[:, 1]
        return pd.Series(
            {
                'AUC': metrics.roc_auc_score(truth, scores),
                'Average Precision': metrics.average_precision_score(truth, scores),
                'F1': metrics.f1_score(truth, scores > 0.5),
                'Precision': metrics.precision_score(truth, scores > 0.5),
                'Recall': metrics.recall_score(truth, scores > 0.5),
                'Log Loss': metrics.log_loss(truth, scores),
            }
        )

    before, after = figures(real), figures(pd.concat([real, synthetic]) if name == 'Appendant' else synthetic)
    expected = {
        'Real': before,
        'Synthetic': after,
        'Difference': after - before,
        'Change': after / before - 1,
    }
    details = report.get_details(name).query("Model == 'Logistic Regression'").set_index('Metric')
    pd.testing.assert_frame_equal(
        details[list(expected)], pd.DataFrame(expected), atol=1e-4, check_names=False
    )


def test_each_resample_is_measured_as_scikit_learn_weights_it_with_ties_and_three_classes():
    rng = np.random.default_rng(0)
    answers, counts = rng.integers(0, 3, 200), rng.integers(1, 4, (200, 3))
    scores = counts / counts.sum(axis=1, keepdims=True)
    scorer = Scorer(answers, np.arange(200), 3, resamples=3, seed=0)
    measured = scorer.measure(Prediction(scores, scores.argmax(axis=1)))
    for column, weights in enumerate(scorer.draws.T):
        keywords = {'sample_weight': weights.astype(float), 'average': 'macro'}
        assert [measured[name][column] for name in ('AUC', 'Average Precision', 'F1')] == pytest.approx(
            [
                metrics.roc_auc_score(answers, scores, multi_class='ovr', **keywords),
                metrics.average_precision_score(np.eye(3)[answers], scores, **keywords),
                metrics.f1_score(answers, scores.argmax(axis=1), **keywords),
            ]
        )
    assert len(set(measured['AUC'])) == 4


def test_summaries_average_first_and_divide_afterwards(report):
    means = report.get_details('Replacement').query("Metric == 'AUC'")[['Real', 'Synthetic']].mean()
    summary = row_of(report, 'Summary', Training='Replacement', Metric='AUC')
    assert summary['Change'] == pytest.approx(means['Synthetic'] / means['Real'] - 1)
    share = (means['Synthetic'] - 0.5) / (means['Real'] - 0.5)
    assert report.get_properties()['Score'][0] == pytest.approx(min(share, 1))


@pytest.mark.parametrize(
    'retype',
    [
        lambda labels: labels.astype('category'),
        lambda labels: labels == 'yes',
        lambda labels: (labels == 'yes').astype(float),
        lambda labels: (labels == 'no').astype('Int64'),
    ],
)
def test_row_order_and_label_types_change_nothing(report, real, synthetic, validation, retype):
    tables = [x.sort_values('churn', ascending=False) for x in (real, synthetic, validation)]
    other = judge(*(table.assign(churn=retype(table['churn'])) for table in tables), n_jobs=2)
    pd.testing.assert_frame_equal(other.get_details('Summary'), report.get_details('Summary'))


def test_each_table_may_type_its_labels_differently(report, real, synthetic, validation):
    other = judge(
        real.assign(churn=real['churn'] == 'yes'),
        synthetic.assign(churn=np.where(synthetic['churn'] == 'yes', '1', '0')),
        validation.assign(churn=(validation['churn'] == 'yes') * 1.0),
        positive_class=1,
    )
    pd.testing.assert_frame_equal(other.get_details('Summary'), report.get_details('Summary'))


def test_class_shares_and_discount(real, validation):
    real = real.assign(churn=['yes'] * 80 + ['no'] * 320)
    report = judge(real, real.iloc[::-1][:350].assign(age=30), validation)
    assert row_of(report, 'Class Shares', Class='yes') == pytest.approx(
        {'Class': 'yes', 'Real': 0.2, 'Synthetic': 30 / 350, 'Discount': 1 - 30 / 350 / 0.2}
    )


def test_preprocessing_learns_from_training_rows_only():
    train = pd.DataFrame({'x': [1.0, 3.0], 'c': ['a', 'b']})
    data = encode(train, np.array([0, 1]), pd.DataFrame({'x': [1002.0, np.nan], 'c': ['new', 'b']}))
    assert data.train.tolist() == [[-1, 1, 0], [1, 0, 1]]
    assert data.validation.tolist() == [[1000, 0, 0], [0, 0, 1]]


def test_deepfm_adds_the_pairwise_products_of_embeddings_that_its_deep_part_shares():
    network = _Network(3, torch.zeros(1), np.array([0, 1, 1]), seed=0).requires_grad_(False)
    network.embeddings *= 20
    first, second = 2 * network.embeddings[0], network.embeddings[2]
    hidden = torch.cat([first, second])
    for layer in network.layers:
        hidden = (hidden @ layer).relu()
    expected = first @ second + hidden @ network.head
    assert network(torch.tensor([[2.0, 0, 1]])).item() == pytest.approx(expected.item(), rel=1e-4)


@pytest.mark.parametrize('factorised', [False, True])
def test_the_networks_learn_an_interaction(factorised):
    features = np.random.default_rng(0).normal(size=(1000, 2)).astype(np.float32)
    answers = (features.prod(axis=1) > 0).astype(int)
    model = NeuralModel(factorised, True, 0)
    scores = model.fit_predict(features[:700], answers[:700], features[700:], np.arange(2), np.arange(700))
    assert metrics.roc_auc_score(answers[700:], scores[:, 1]) > 0.95


def test_three_classes(real, synthetic, validation):
    tables = [
        x.assign(churn=pd.cut(x['spend'] + x['age'] / 20, [-9, 1.5, 3.2, 9], labels=[*'abc']))
        for x in (real, synthetic, validation)
    ]
    report = judge(*tables, models=['Logistic Regression', 'XGBoost', 'DeepFM'], control=False)
    assert (report.get_details('Replacement').query("Metric == 'AUC'")['Synthetic'] > 0.95).all()
    assert row_of(report, 'Summary', Training='Strong Model', Metric='F1')['Synthetic'] > 0.85
    assert len(report.get_details('Class Shares')) == 3


def test_a_numeric_target_gets_regressors_and_their_measures(real, synthetic, validation, tmp_path):
    tables = [x.assign(churn=1000 * x['spend'] + 50 * x['age']) for x in (real, synthetic, validation)]
    report = judge(*tables, metadata=describe(tables[0]), models='all', control=False)
    details = report.get_details('Replacement')
    assert list(details['Metric'].unique()) == ['R2', 'RMSE', 'MAE']
    assert details['Model'].nunique() == 7
    assert (details.query("Metric == 'R2'")['Synthetic'] > 0.8).all()
    report.save_html(tmp_path / 'page.html')
    assert 'RMSE' in (tmp_path / 'page.html').read_text(encoding='utf-8')
