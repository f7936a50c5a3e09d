"""The audit of single columns as a classifier: it flags released values, and not those that chance gives."""

import numpy as np
import pandas as pd
import pytest

from sdv_prro import PRROMetadata
from tests.people.tables import IDENTIFYING, clinic, faker, register
from tests.reports.helpers import customers, describe, flagged, judge, row_of, rule

ROWS = 600


def audit(real, synthetic, metadata=None, **settings):
    return judge(real, synthetic, metadata=metadata, target=None, **settings)


def faked(method, locale='en_US'):
    def cells(rng):
        fake = faker(locale, int(rng.integers(10**6)))
        return [getattr(fake, method)() for _ in range(ROWS)]

    return cells


HARMLESS = {
    'dense integers': (lambda rng: rng.integers(500, size=ROWS), 'numerical'),
    'weekdays': (lambda rng: rng.choice(pd.bdate_range('2020', '2026'), ROWS, replace=False), 'datetime'),
    'prices': (lambda rng: rng.integers(1500, size=ROWS) + 0.99, 'numerical'),
    'heaped': (lambda rng: [round(x, -rng.integers(4)) for x in rng.lognormal(9, 1, ROWS)], 'numerical'),
    'ratios': (lambda rng: rng.integers(1, 80, ROWS) / rng.integers(1, 80, ROWS), 'numerical'),
    'row counter': (lambda rng: np.arange(ROWS), 'id'),
    'serial keys': (lambda rng: [f'K-{n:04}' for n in rng.permutation(2 * ROWS)[:ROWS]], 'id'),
    **{x: (faked(x), x) for x in ('name', 'first_name', 'city', 'job', 'state_abbr', 'postcode')},
}


@pytest.mark.parametrize('kind', HARMLESS)
def test_values_that_recur_by_chance_are_counted_but_not_flagged(kind):
    cells, sdtype = HARMLESS[kind]
    real, other = (customers(ROWS, x).assign(x=cells(np.random.default_rng(x))) for x in (0, 1))
    row = row_of(audit(real, other, describe(real, x=sdtype)), 'Disclosure', Column='x')
    assert row['Real Values Released'] > 0
    assert not row['Flagged']


@pytest.mark.parametrize('kind', ['weekdays', 'prices', 'heaped', 'name', 'city'])
def test_the_same_columns_are_flagged_when_copied(kind):
    cells, sdtype = HARMLESS[kind]
    real = customers(ROWS, 0).assign(x=cells(np.random.default_rng(0)))
    copied = customers(ROWS, 1).assign(x=real['x'])
    assert flagged(audit(real, copied, describe(real, x=sdtype))) == ['x']


def test_repeated_people_are_one_holder_each_and_other_people_pass():
    real = clinic()
    report = audit(real, real.assign(amount=clinic(seed=1)['amount']))
    assert flagged(report) == IDENTIFYING
    assert row_of(report, 'Disclosure', Column='salary')['Real Values Released'] == 200
    assert row_of(report, 'Disclosure', Column='patient')['Fewest People'] == 1
    assert row_of(report, 'Disclosure', Column='diagnosis')['Fewest People'] > 30
    assert report.get_verdict().startswith("The synthetic rows release real values of 'patient', 'Anschrift'")
    assert audit(real, clinic(seed=1)).get_info()['passes_audit']


def test_birth_dates_of_people_without_an_identifier_are_flagged():
    real, other = register()[0], register(seed=1)[0]
    assert flagged(audit(real, other)) == []
    assert flagged(audit(real, other.assign(born=other['born'].mask(other.index < 1000, real['born'])))) == [
        'born'
    ]


@pytest.mark.parametrize(
    ('name', 'value'),
    [
        ('plan', 'unicorn'),
        ('age', 7000),
        ('spend', 0.123456789012),
        ('card', '4539148803436467'),
        ('mail', 'ada@okafor.net'),
    ],
)
def test_one_released_value_is_a_fault(name, value):
    def table(seed):
        fake = faker(seed=seed)
        cards, mails = zip(*((fake.credit_card_number('visa16'), fake.email()) for _ in range(300)))
        return customers(300, seed).assign(card=cards, mail=mails)

    real, synthetic = table(0), table(1)
    real.loc[0, name] = value
    assert flagged(audit(real, synthetic)) == []
    synthetic.loc[5, name] = value
    assert flagged(audit(real, synthetic)) == [name]


def test_a_few_names_that_many_rows_share_are_flagged(real, synthetic):
    fake = faker()
    managers = np.resize([fake.name() for _ in range(20)], len(real))
    assert flagged(audit(real.assign(boss=managers), synthetic.assign(boss=managers))) == ['boss']


def test_hundreds_of_columns_raise_no_false_alarm():
    def table(seed):
        rng = np.random.default_rng(seed)
        return pd.DataFrame({n: rng.lognormal(n % 7, 1, 300).round(n % 5) for n in range(300)})

    assert judge(table(0), table(1), holdout=table(2), target=None).get_info()['passes_audit']


def test_classes_values_that_a_rule_names_and_public_columns_are_exempt(real, synthetic, validation):
    for table in (real, synthetic):
        table.loc[0, ['plan', 'churn']] = 'unicorn', 'moved'
    assert flagged(judge(real, synthetic, validation, positive_class='yes')) == ['plan']
    real, synthetic = (table.drop(columns='churn') for table in (real, synthetic))
    named = [rule('IfThen', when={'plan': 'unicorn'}, then={'age': {'>': 1}})]
    assert flagged(audit(real, synthetic, constraints=named)) == []
    metadata = PRROMetadata.detect_from_dataframes({'t': real}, public_columns=['plan'])
    for report in (audit(real, synthetic, metadata), audit(real, synthetic, public_columns=['plan'])):
        row = row_of(report, 'Disclosure', Column='plan')
        assert (row['Treatment'], row['Real Values Released'], row['Fewest People']) == ('public', 0, 1)
        assert 'unicorn' in set(report.get_details('Value Shares')['Values'])


def test_made_up_labels_are_scored_by_their_pooled_share(real, synthetic):
    real.loc[:99, 'plan'] = [f'rare {n}' for n in range(100)]
    scores = []
    for count in (100, 300):
        made = synthetic.assign(plan=synthetic['plan'].mask(synthetic.index < count, 'other-1'))
        scores.append(row_of(audit(real, made), 'Distributions', Column='plan')['Score'])
    assert scores == pytest.approx([1, 0.5], abs=0.06)
