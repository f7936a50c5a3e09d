"""Copies, closeness to the training rows, and the split that holds rows out."""

import numpy as np
import pandas as pd
import pytest
from sdmetrics.single_table import DCROverfittingProtection

from sdv_prro import split_table
from sdv_prro.errors import InputError
from sdv_prro.reports.overfitting import closer_to_train
from tests.reports.helpers import customers, describe, judge, row_of


def without_target(real, synthetic, holdout):
    return judge(real, synthetic, holdout=holdout, target=None)


def test_fresh_rows_pass_without_a_target(real, synthetic):
    report = without_target(real, synthetic, customers(400, 3))
    assert list(report.get_properties()['Property']) == ['Distributions', 'Overfitting']
    assert row_of(report, 'Overfitting', Metric='Closer To Training')['Synthetic'] == pytest.approx(
        0.5, abs=0.08
    )
    assert 'no sign of overfitting' in report.get_verdict()
    assert 'distributed like the real ones' in report.get_verdict()


def test_unlike_columns_are_named(real, synthetic):
    verdict = without_target(real, synthetic.assign(plan=None), None).get_verdict()
    assert 'unlike the real ones' in verdict
    assert "0.0%, for 'plan'" in verdict


def test_copies_are_counted(real, synthetic, validation):
    report = without_target(real, pd.concat([real[:100], synthetic[:300]]), validation)
    copies = row_of(report, 'Overfitting', Metric='Exact Copies')
    assert (copies['Synthetic'], copies['Expected']) == (0.25, 0)
    assert 'copy training rows' in report.get_verdict()


def test_blurred_copies_are_too_close(real, validation):
    report = without_target(real, real.assign(spend=real['spend'] + 1e-4), validation)
    assert row_of(report, 'Overfitting', Metric='Closer To Training')['Expected'] == 0.4
    assert 'too close to the training rows' in report.get_verdict()


def test_natural_duplicates_are_neither_refused_nor_called_copies(real, synthetic, validation):
    report = without_target(*(table.drop(columns='spend') for table in (real, synthetic, validation)))
    copies = row_of(report, 'Overfitting', Metric='Exact Copies')
    assert copies['Expected'] > 0.7
    assert 'no sign of overfitting' in report.get_verdict()
    assert 'are training rows' not in report.get_verdict()


def test_a_small_overlap_is_reported(real, synthetic, validation):
    verdict = judge(real, synthetic, pd.concat([validation[:540], real[:60]])).get_verdict()
    assert verdict.startswith('Some of the held-out rows are training rows. About 10%')


def test_the_closer_share_agrees_with_sdmetrics():
    train, synthetic, holdout = (customers(80, seed) for seed in range(3))
    theirs = DCROverfittingProtection.compute_breakdown(
        train, synthetic, holdout, describe(train), 'customers'
    )
    expected = theirs['synthetic_data_percentages']['closer_to_training']
    assert closer_to_train(train, synthetic, holdout) == pytest.approx(expected, abs=0.04)


def test_the_split_is_stratified_disjoint_and_repeatable():
    table = pd.DataFrame({'x': np.arange(1000), 'y': ['rare'] * 10 + ['common'] * 990})
    parts = split_table(table, 'y')
    assert [len(part) for part in parts] == [400, 400, 200]
    assert [part['y'].eq('rare').sum() for part in parts] == [4, 4, 2]
    assert sorted(pd.concat(parts)['x']) == list(table['x'])
    assert split_table({'t': table}, 'y').train['t'].equals(parts.train)
    assert not split_table(table, 'y', random_state=1).train.equals(parts.train)


def test_a_numeric_target_is_split_by_quantiles():
    table = pd.DataFrame({'y': np.arange(1000.0)})
    assert [part['y'].lt(100).sum() for part in split_table(table, 'y')] == [40, 40, 20]


@pytest.mark.parametrize(
    ('rows', 'options', 'message'),
    [(2, {}, 'too few'), (9, {'shares': (0.5, 0.6, 0)}, 'add up to 1'), (9, {'target': 'z'}, 'no target')],
)
def test_a_bad_split_names_its_cause(rows, options, message):
    with pytest.raises(InputError, match=message):
        split_table(customers(rows, 0), **options)


def test_fresh_rows_score_chance_when_many_tie_and_the_holdout_is_smaller():
    rows = pd.DataFrame(np.random.default_rng(0).integers(5, size=(7000, 5))).astype(str)
    train, holdout, fresh = rows[:4000], rows[4000:5000], rows[5000:]
    assert closer_to_train(train, fresh, holdout) == pytest.approx(0.8, abs=0.02)
