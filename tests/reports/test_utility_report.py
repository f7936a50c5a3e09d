"""The report's interface, verdict and baselines, and what it does with bad input."""

import numpy as np
import pandas as pd
import pytest
import sdmetrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from sdv_prro import AppendantUtility, ReplacementUtility, UtilityReport
from sdv_prro.errors import InputError
from tests.reports.helpers import QUICK, customers, describe, judge, row_of


def test_it_behaves_like_an_sdmetrics_report(real, synthetic, validation, tmp_path, capsys):
    report = UtilityReport(models=QUICK)
    with pytest.raises(ValueError, match='not been generated'):
        report.get_properties()
    tables = [{'customers': table} for table in (real, synthetic)]
    report.generate(*tables, describe(real) | {'target': 'churn'}, validation_data={'customers': validation})
    printed = capsys.readouterr().out
    assert '9/9' in printed
    assert 'Replacement Score' in printed
    assert list(report.get_properties()['Property']) == ['Replacement', 'Appendant']
    assert report.get_score() == pytest.approx(report.get_properties()['Score'].mean())
    assert report.get_info()['num_rows_real_data'] == 400
    report.save(tmp_path / 'report.pkl')
    loaded = UtilityReport.load(tmp_path / 'report.pkl')
    pd.testing.assert_frame_equal(
        loaded.get_details('Appendant', 'customers'), report.get_details('Appendant')
    )
    assert np.float64(real['spend'].max()).tobytes() not in (tmp_path / 'report.pkl').read_bytes()
    with pytest.raises(InputError, match="Did you mean 'Appendant'"):
        report.get_details('apendant')
    with pytest.raises(InputError, match="covers the table 'customers'"):
        report.get_details('Appendant', table_name='orders')


@pytest.mark.parametrize(
    ('name', 'column', 'axis'),
    [
        ('Replacement', 'Difference', 'x'),
        ('Summary', 'Difference', 'x'),
        ('Class Shares', 'Synthetic', 'y'),
        ('Overfitting', 'Synthetic', 'y'),
        ('Disclosure', 'Real Values Released', 'y'),
        ('Copies', 'Synthetic', 'y'),
        ('Membership', 'AUC', 'y'),
        ('Attribute Inference', 'Training People', 'y'),
        ('Distributions', 'Score', 'y'),
        ('Value Shares', 'Real', 'y'),
    ],
)
def test_a_visualization_plots_its_details(report, name, column, axis):
    plotted = np.concatenate([trace[axis] for trace in report.get_visualization(name).data])
    assert set(report.get_details(name)[column]) <= set(plotted)


@pytest.mark.parametrize(
    ('metric', 'name'), [(ReplacementUtility, 'Replacement'), (AppendantUtility, 'Appendant')]
)
def test_the_metrics_are_registered_and_agree_with_the_report(
    report, real, synthetic, validation, metric, name
):
    assert getattr(sdmetrics.single_table, metric.__name__) is metric
    settings = {'target': 'churn', 'models': QUICK, 'validation_data': validation}
    score = metric.compute(real, synthetic, describe(real), **settings)
    assert metric.normalize(score) == report.get_properties().set_index('Property')['Score'][name]
    breakdown = metric.compute_breakdown(real, synthetic, **settings)
    assert breakdown['F1']['Change'] == row_of(report, 'Summary', Training=name, Metric='F1')['Change']
    with pytest.raises(InputError, match='needs a target'):
        metric.compute(real, synthetic)


def test_any_estimator_can_be_a_model(real, synthetic, validation):
    mine = LinearSVC()
    details = judge(real, synthetic, validation, models=[mine, 'gaussian_nb']).get_details('Replacement')
    assert list(details['Model'].unique()) == ['LinearSVC', 'Gaussian NB']
    assert (details.query("Metric == 'AUC'")['Synthetic'] > 0.85).all()
    assert not hasattr(mine, 'coef_')


class Counted(LogisticRegression):
    sizes = []

    def fit(self, features, answers):
        self.sizes.append(len(features))
        return super().fit(features, answers)


def test_the_real_baseline_is_trained_once_and_a_cache_keeps_it(real, synthetic, validation, tmp_path):
    def trained_on(real):
        Counted.sizes.clear()
        report = judge(real, synthetic[:300], validation, models=Counted(), cache_folder=tmp_path)
        return sorted(Counted.sizes), report.get_details('Summary')

    (first, fresh), (second, cached) = trained_on(real), trained_on(real)
    assert (first, second) == ([300, 400, 700, 800], [300, 700])
    pd.testing.assert_frame_equal(fresh, cached)
    assert trained_on(real[:350])[0] == [300, 350, 650, 700]


def test_large_tables_are_sampled_and_the_verdict_says_so(real, validation):
    Counted.sizes.clear()
    report = judge(real, customers(2000, 1), validation, models=Counted(), max_rows=600, control=False)
    assert sorted(Counted.sizes) == [400, 600, 1000]
    assert '600 (max_rows) of the 2,000 synthetic rows' in report.get_verdict()


def test_a_true_gain_is_called_one(real, validation):
    verdict = judge(real[:30], customers(3000, 1), validation, models='XGBoost').get_verdict()
    assert 'train better models' in verdict
    assert 'Adding the synthetic rows helps.' in verdict


def test_a_higher_f1_from_a_shifted_class_share_is_not_called_a_gain():
    def rare(rows, seed):
        table = customers(rows, seed)
        return table.assign(churn=table['spend'] + np.random.default_rng(seed + 9).normal(0, 1.5, rows) > 3)

    real = rare(2000, 0)
    repeated = pd.concat([real[real['churn']]] * 5)
    report = judge(real, repeated, rare(3000, 1), models='Logistic Regression', baselines='all')
    f1 = report.get_details('Summary').query("Metric == 'F1'").set_index('Training')
    for training in ('Appendant', 'Strong Model', 'SMOTE', 'Random Undersampling', 'Cluster Centroids'):
        assert f1['Difference Low'][training] > 0
    assert 'Adding the synthetic rows does not help' in report.get_verdict()


@pytest.mark.parametrize(
    'leak', [lambda x: x['churn'] + '!', lambda x: 10 * (x['churn'] == 'yes') + x['spend']]
)
def test_a_column_that_gives_the_target_away_is_named(report, real, synthetic, validation, leak):
    tables = [table.assign(outcome=leak) for table in (real, synthetic, validation)]
    assert judge(*tables).get_verdict().startswith("The column 'outcome' gives the target away")
    excluded = judge(*tables, exclude_features=['outcome'])
    assert 'away' not in excluded.get_verdict()
    pd.testing.assert_frame_equal(excluded.get_details('Summary'), report.get_details('Summary'))


@pytest.mark.parametrize('label', ['no', 'yes'])
def test_a_single_class_is_scored_as_a_failure(real, synthetic, validation, label):
    report = judge(real, synthetic.assign(churn=label), validation)
    assert set(report.get_details('Replacement').query("Metric == 'AUC'")['Synthetic']) == {0.5}
    assert report.get_properties()['Score'][0] == 0
    assert "a single value of 'churn'" in report.get_verdict()


def test_a_target_that_nothing_predicts_is_pointed_out(real, synthetic, validation):
    tables = [table[['age', 'churn']] for table in (real, synthetic, validation)]
    assert "The real rows do not predict 'churn'" in judge(*tables).get_verdict()


def test_unseen_categories_missing_cells_dates_and_keys_work(real, synthetic, validation):
    def untidy(table, plan):
        table = table.assign(key=np.argsort(np.argsort(table['churn'])), empty=np.nan)
        table['joined'] = (
            pd.Timestamp('2020-06-01') + pd.to_timedelta(90 * table.pop('spend'), 'D')
        ).dt.strftime('%d/%m/%Y')
        table.loc[::7, 'plan'] = plan
        table.loc[::11, ['age', 'plan', 'joined', 'churn']] = None
        return table

    tables = [untidy(real, 'a'), untidy(synthetic, 'b').drop(columns='key'), untidy(validation, 'c')]
    metadata = describe(tables[0], key='id', joined={'sdtype': 'datetime', 'datetime_format': '%d/%m/%Y'})
    report = judge(*tables, metadata=metadata)
    auc = row_of(report, 'Replacement', Model='Logistic Regression', Metric='AUC')
    assert 0.85 < auc['Real'] < 0.97
    assert auc['Synthetic'] > 0.85
    assert '2020-04-01 to <2020-07-01' in set(report.get_details('Value Shares')['Values'])


@pytest.mark.parametrize(
    ('change', 'message'),
    [
        ({'synthetic': customers(50, 1).drop(columns='plan')}, "synthetic data lacks these columns: 'plan'"),
        ({'validation': customers(50, 2).drop(columns='age')}, "validation data lacks these columns: 'age'"),
        ({'validation': customers(50, 2).query("churn == 'no'")}, "class of interest, 'churn' = 'yes'"),
        ({'validation': None}, 'pass validation_data'),
        ({'validation': customers(400, 0)[::3]}, 'validation data repeats the training rows'),
        ({'holdout': customers(400, 0)}, 'holdout data repeats the training rows'),
        ({'synthetic': customers(0, 1)}, 'synthetic data is empty'),
        ({'synthetic': customers(50, 1).assign(churn='maybe')}, 'No row of the synthetic data'),
        ({'synthetic': customers(50, 1).assign(age='old')}, "'age' takes numbers"),
        ({'target': 'Churn'}, "Did you mean 'churn'"),
        ({'positive_class': 'Yes'}, "Did you mean 'yes'"),
        ({'exclude_features': ['plans']}, "Did you mean 'plan'"),
        ({'models': ['xgbost']}, "Did you mean 'XGBoost'"),
        ({'models': Ridge()}, 'scikit-learn classifier'),
        ({'baselines': ['smoke']}, "Did you mean 'SMOTE'"),
        ({'baselines': 'all', 'target': 'spend'}, "'spend' is numerical"),
        ({'public_columns': ['plans']}, "Did you mean 'plan'"),
        ({'resamples': 0}, 'resamples must be'),
    ],
)
def test_bad_input_names_its_cause(real, synthetic, validation, change, message):
    with pytest.raises(InputError, match=message):
        judge(**{'real': real, 'synthetic': synthetic, 'validation': validation} | change)


def test_a_failed_generate_leaves_the_report_as_it_was(real, synthetic, validation):
    report = judge(real, synthetic, validation)
    before = report.get_verdict(), report.get_info()
    with pytest.raises(InputError):
        report.generate(real[:99], synthetic, None, verbose=False)
    assert (report.get_verdict(), report.get_info()) == before
