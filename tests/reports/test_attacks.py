"""Copies, membership and attribute inference: each tells a leak from other people's rows."""

import numpy as np
import pandas as pd
import pytest

from tests.people.tables import clinic
from tests.reports.helpers import judge, row_of


def survey(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list('abcde'))
    return table.assign(answer=rng.choice(list('wxyz'), rows))


def blurred(table):
    noise = np.random.default_rng(9).normal(0, 0.05, (len(table), 5))
    return table.assign(**dict(table[list('abcde')] + noise))


def attack(real, synthetic, holdout=None):
    return judge(real, synthetic, holdout=holdout, target=None)


@pytest.mark.parametrize('rows', [50, 150, 1500])
def test_other_people_pass(rows):
    report = attack(survey(rows, 0), survey(rows, 1), survey(rows // 2, 2))
    assert report.get_info()['passes_audit']
    assert report.get_details('Membership').query("Rows == 'Everyone'")['AUC'].between(0.3, 0.7).all()


def test_blurred_copies_fail_both_attacks_and_nothing_reassures():
    report = attack(survey(300, 0), blurred(survey(300, 0)), survey(100, 2))
    assert (report.get_details('Membership').query("Attack != 'Rare Values'")['AUC'] > 0.95).all()
    row = row_of(report, 'Attribute Inference', Column='answer')
    assert (row['Training People'], row['Held-Out People']) == pytest.approx((1, 0.25), abs=0.1)
    verdict = report.get_verdict()
    assert 'can tell who was in' in verdict
    assert "'answer'" in verdict.partition('training person reveals')[2]
    assert 'No column releases' not in verdict


def test_real_values_in_new_rows_give_membership_away():
    real = survey(300, 0)
    report = attack(real, survey(300, 1).assign(a=real['a']), survey(100, 2))
    assert row_of(report, 'Membership', Attack='Rare Values', Rows='Everyone')['AUC'] > 0.95


def test_leaked_outliers_are_found_although_everyone_else_is_safe():
    real = survey(600, 0)
    far = real.loc[np.square(real[list('abcde')]).sum(axis=1).nlargest(100).index]
    report = attack(real, pd.concat([blurred(far), survey(600, 1)]), survey(600, 2))
    rows = report.get_details('Membership').query("Attack == 'Calibrated Distance'").set_index('Rows')
    assert rows['AUC']['Outliers'] > rows['AUC']['Everyone'] + 0.03


def test_copies_of_common_values_are_flagged_without_a_holdout():
    real, other = (pd.DataFrame(np.random.default_rng(x).integers(3, size=(300, 7))) for x in (0, 1))
    assert attack(real, other).get_info()['passes_audit']
    assert 'were not tested' in attack(real, other).get_verdict()
    assert attack(real, real).get_verdict().startswith('The synthetic rows repeat distinctive real rows.')


def test_attacks_score_people_and_leave_out_those_with_training_rows():
    real, others = clinic(100), clinic(40, seed=2)
    holdout = pd.concat([others, real[:80].assign(amount=1.0)])
    report = attack(real, clinic(100, seed=1), holdout)
    assert row_of(report, 'Membership', Attack='Nearest Row', Rows='Everyone')['People'] == 140
    assert report.get_verdict().startswith(
        'Some of the held-out rows belong to people in the training rows. 20.0%'
    )
    assert row_of(report, 'Overfitting', Metric='Closer To Training')['Expected'] == pytest.approx(100 / 140)
    assert report.get_info()['passes_audit']
