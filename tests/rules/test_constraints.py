"""The constraint classes on their own, with SDV's synthesizers, and in SDV's diagnostic."""

import json

import numpy as np
import pandas as pd
import pytest
from sdv import cag
from sdv.cag._errors import ConstraintNotMetError
from sdv.evaluation import run_diagnostic
from sdv.metadata import Metadata
from sdv.sampling import Condition
from sdv.single_table import GaussianCopulaSynthesizer
from sdv.utils import load_constraints

from sdv_prro import Column, DateParts, ForbiddenCombinations, Formula, IfThen, OneToOne
from sdv_prro.errors import RuleError
from sdv_prro.plugin.sdv.constraints import constraint_from_dict, link_dates, validate_constraints

SDTYPES = {
    'room': 'categorical',
    'code': 'categorical',
    'cancelled': 'boolean',
    'nights': 'numerical',
    'rate': 'numerical',
    'total': 'numerical',
    'paid': 'numerical',
    'in_year': 'numerical',
    'in_month': 'categorical',
    'in_day': 'numerical',
    'closed': 'datetime',
}


def describe(**more):
    columns = {name: {'sdtype': sdtype} for name, sdtype in (SDTYPES | more).items()}
    return Metadata.load_from_dict({'tables': {'stays': {'columns': columns}}})


@pytest.fixture(scope='module')
def stays():
    rng = np.random.default_rng(0)
    code, nights, rate = rng.integers(3, size=300), rng.integers(1, 9, 300), rng.uniform(50, 90, 300).round(2)
    arrival = pd.Timestamp('2021-01-01') + pd.to_timedelta(rng.integers(700, size=300), unit='D')
    cancelled = (rng.random(300) < 0.5) & (code != 2)
    return pd.DataFrame(
        {
            'room': np.array(['single', 'double', 'suite'])[code],
            'code': code,
            'cancelled': cancelled,
            'nights': nights,
            'rate': rate,
            'total': (nights * rate).round(2),
            'paid': (nights * rate * rng.uniform(0.92, 1.08, 300)).round(2),
            'in_year': arrival.year,
            'in_month': arrival.month_name(),
            'in_day': arrival.day,
            'closed': arrival + pd.to_timedelta(np.where(cancelled, -nights, nights), unit='D'),
        }
    )


def all_rules():
    return [
        DateParts('in_year', 'in_month', 'in_day', name='arrival'),
        IfThen(
            {'cancelled': np.True_}, {'closed': {'<=': Column('arrival'), '>': pd.Timestamp('2020-12-01')}}
        ),
        ForbiddenCombinations(['room', 'cancelled'], pd.DataFrame({'cancelled': [True], 'room': ['suite']})),
        OneToOne(['code', 'room'], {np.int64(0): 'single'}),
        Formula('paid', 'total', tolerance=np.float32(0.1)),
        Formula('total', 'nights * rate'),
    ]


def fitted(constraints, table):
    synthesizer = GaussianCopulaSynthesizer(describe(), default_distribution='norm')
    synthesizer.add_constraints(constraints)
    synthesizer.fit({'stays': table})
    return synthesizer


@pytest.mark.parametrize('link', [list, link_dates])
def test_a_stock_synthesizer_obeys_every_rule(stays, link):
    fake = fitted(link(all_rules()), stays).sample(400)['stays']

    arrival = pd.to_datetime(
        fake.in_year.astype(str) + fake.in_month + fake.in_day.astype(str), format='%Y%B%d'
    )
    assert len(fake) == 400
    assert fake.dtypes.equals(stays.dtypes)
    assert (fake.closed <= arrival)[fake.cancelled].all()
    assert not fake.cancelled[fake.room == 'suite'].any()
    assert set(zip(fake.code, fake.room)) == set(zip(stays.code, stays.room))
    assert np.allclose(fake.total, fake.nights * fake.rate)
    assert 0.05 < (fake.paid / fake.total - 1).abs().max() <= 0.1


def test_a_stock_synthesizer_takes_conditions_and_refuses_a_forbidden_one(stays):
    synthesizer = fitted(all_rules(), stays)

    fake = synthesizer.sample_from_conditions([Condition({'room': 'suite', 'in_month': 'May'}, 5)])['stays']

    assert fake[['room', 'in_month', 'cancelled']].values.tolist() == [['suite', 'May', False]] * 5
    with pytest.raises(ConstraintNotMetError):
        synthesizer.sample_from_conditions([Condition({'room': 'suite', 'cancelled': True})])


def test_a_rule_on_columns_that_a_built_in_merges_is_still_enforced(stays):
    rules = [cag.FixedCombinations(['room', 'code']), IfThen({'room': 'suite'}, {'cancelled': False})]
    fake = fitted(rules, stays).sample(300)['stays']
    assert not fake.cancelled[fake.room == 'suite'].any()


def test_real_rows_that_break_a_rule_draw_one_warning(stays):
    table = stays.copy()
    table.loc[:1, ['in_month', 'in_day']] = 'February', 30
    with pytest.warns(UserWarning, match='2 of 300 real rows break') as caught:
        fake = fitted(all_rules()[:1], table).sample(500)['stays']
    assert sum('break' in str(warning.message) for warning in caught) == 1
    assert fake.notna().all(axis=None)


def test_constraints_round_trip_through_a_file(stays, tmp_path):
    rules = link_dates(all_rules())
    fitted(rules, stays).get_constraints(tmp_path / 'rules.json')

    loaded = load_constraints(tmp_path / 'rules.json')

    assert [rule.to_dict() for rule in loaded] == json.loads((tmp_path / 'rules.json').read_text())
    assert list(map(str, loaded)) == list(map(str, rules))
    assert loaded[1].date_parts == {'arrival': ['in_year', 'in_month', 'in_day']}
    assert (loaded[3].mapping, loaded[4].tolerance) == ([[0, 'single']], 0.1)


def test_the_diagnostic_scores_each_rule(stays):
    fake = stays.copy()
    fake.loc[0:2, ['in_month', 'in_day', 'cancelled']] = 'April', 31, False
    fake.loc[3:8, ['cancelled', 'closed', 'room', 'code']] = True, pd.Timestamp('2030-01-01'), 'single', 0
    fake.loc[9:17, ['room', 'code', 'cancelled', 'closed']] = 'suite', 2, True, pd.Timestamp('2020-12-31')
    fake.loc[18:29, ['room', 'code']] = 'double', 2
    fake.loc[30:44, 'paid'] *= 2
    fake.loc[45:62, 'rate'] += 0.01

    dicts = [rule.to_dict() for rule in link_dates(all_rules())]
    report = run_diagnostic({'stays': stays}, {'stays': fake}, describe(), dicts, verbose=False)

    scores = report.get_details('Constraint Validity')['Score']
    assert scores.tolist() == pytest.approx([0.99, 0.98, 0.97, 0.96, 0.95, 0.94])


def test_constraints_print_in_words_and_as_calls():
    rule = IfThen({'room': ['suite', 'double']}, {'paid': {'>=': Column('rate')}})
    assert str(rule) == "if room in ['suite', 'double'] then paid >= rate"
    assert repr(Formula('total', 'rate * 2')) == "Formula(column_name='total', expression='rate * 2')"


@pytest.mark.parametrize(
    ('build', 'message'),
    [
        (lambda: IfThen({'a': {'=>': 1}}, {'b': 1}), "Unknown operator '=>'"),
        (lambda: IfThen('a > 1', {'b': 1}), "'when' must be a dict"),
        (lambda: IfThen({'a': 1}, {}), 'at least one column'),
        (lambda: IfThen({'a': {'<': None}}, {'b': 1}), 'missing value'),
        (lambda: IfThen({'a': len}, {'b': 1}), 'can name text'),
        (lambda: IfThen({'a': 1}, {'b': 1}, 'stays'), 'True or False'),
        (lambda: ForbiddenCombinations(['a'], [(1,)]), 'two or more'),
        (lambda: ForbiddenCombinations(['a', 'b'], ('x', 'y')), 'one value for each'),
        (lambda: ForbiddenCombinations(['a', 'b'], [(['x', 'z'], 'y')]), 'one value for each'),
        (lambda: ForbiddenCombinations(['a', 'b'], pd.DataFrame({'a': [1]})), "no column 'b'"),
        (lambda: OneToOne(['a', 'b'], {'x': 1, 'y': 1}), 'not one to one'),
        (lambda: Formula('a', 'b ** 2'), 'character 4'),
        (lambda: Formula('a', 'a + 1'), 'cycle'),
        (lambda: Formula('a', 'b', -1), 'tolerance'),
        (lambda: DateParts('y', 'm', 'm'), 'three different'),
        (lambda: constraint_from_dict({'class_name': 'IfThan', 'parameters': {}}), "mean 'IfThen'"),
        (lambda: constraint_from_dict({'class_name': 'Formula', 'parameters': {}}), 'column_name'),
        (lambda: constraint_from_dict({'class_name': 'Range'}), "'parameters'"),
    ],
)
def test_malformed_arguments_raise_at_once(build, message):
    with pytest.raises(RuleError, match=message):
        build()


@pytest.mark.parametrize(
    ('constraints', 'message'),
    [
        ([IfThen({'rom': 'suite'}, {'nights': 1})], "Did you mean 'room'"),
        ([cag.Inequality('rate', 'totl')], "Did you mean 'total'"),
        ([all_rules()[0], Formula('closed', 'arival + nights')], "Did you mean 'arrival'"),
        ([OneToOne(['room', 'city'])], r"update_column\(column_name='city', sdtype='categorical'"),
        ([OneToOne(['room', 'code'], table_name='stay')], "Did you mean 'stays'"),
        ([Formula('paid', 'total'), Formula('total', 'rate'), Formula('rate', 'paid')], 'cycle.*rate = paid'),
        ([Formula('paid', 'total'), Formula('paid', 'rate')], "Two rules compute 'paid'"),
        ([DateParts('in_year', 'in_month', 'in_day', name='closed')], 'another `name`'),
        ([Formula('closed', 'rate + 1')], 'date equal to a number'),
        ([Formula('room', 'rate * 2')], "must be 'numerical'"),
        ([IfThen({}, {'rate': {'<': Column('closed')}})], 'both must be'),
        ([IfThen({}, {'rate': {'<': 'high'}})], 'takes numbers'),
        ([IfThen({}, {'closed': {'<': '01/02/2020'}})], 'takes dates'),
        (['rate < 3'], 'Expected a constraint'),
    ],
)
def test_rules_that_do_not_fit_the_metadata_are_refused(constraints, message):
    with pytest.raises(RuleError, match=message):
        validate_constraints(constraints, describe(city='city'))


def test_built_ins_load_from_dicts_and_validate_in_any_order():
    built_ins = [
        cag.FixedCombinations(['room', 'code']),
        cag.Inequality('rate', 'total'),
        cag.Range('nights', 'rate', 'paid', strict_boundaries=False),
        cag.FixedIncrements('nights', 1),
        cag.OneHotEncoding(['code', 'cancelled']),
    ]
    loaded = [constraint_from_dict(constraint.to_dict()) for constraint in built_ins]

    validate_constraints([*loaded, *all_rules()[::-1], cag.ProgrammableConstraint()], describe())

    assert list(map(repr, loaded)) == list(map(repr, built_ins))


def test_an_impossible_date_borrows_a_real_one_and_a_missing_date_stays_missing():
    table = pd.DataFrame({'y': [2023, 2023, 2023, None], 'm': [1, 2, 3, None], 'd': [31, 30, 5, None]})
    columns = {name: {'sdtype': 'numerical'} for name in table}
    metadata = Metadata.load_from_dict({'tables': {'t': {'columns': columns}}})
    rule = DateParts('y', 'm', 'd')
    with pytest.warns(UserWarning, match='1 of 4 real rows'):
        rule.fit({'t': table}, metadata)
    first, borrowed, last, missing = rule.transform({'t': table})['t']['date']
    assert (first, last) == (pd.Timestamp('2023-01-31'), pd.Timestamp('2023-03-05'))
    assert borrowed in (first, last) and pd.isna(missing)
