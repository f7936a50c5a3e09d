"""Rules through `PRROSynthesizer`, checked with plain pandas.

The models are barely trained, so that it is the rules and not the model that keep the rows valid.
"""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from sdv import cag
from sdv.evaluation import run_diagnostic
from sdv.sampling import Condition
from sdv.utils import load_constraints, load_synthesizer

from sdv_prro import (
    Column,
    DateParts,
    ForbiddenCombinations,
    Formula,
    IfThen,
    OneToOne,
    PRROMetadata,
    PRROSynthesizer,
    RuleReport,
)
from sdv_prro.errors import ConditionError, RuleError
from tests.tiny_models import tiny_model

ROWS = 400
GRADES = {'school': 1, 'college': 2, 'doctorate': 3}


def describe(table):
    sdtypes = {'O': 'categorical', 'b': 'boolean', 'M': 'datetime'}
    columns = {name: {'sdtype': sdtypes.get(cells.dtype.kind, 'numerical')} for name, cells in table.items()}
    return PRROMetadata.load_from_dict({'tables': {'t': {'columns': columns}}})


def fit(table, rules, metadata=None, **options):
    defaults = {'epochs': 1, 'rule_loss_weight': 0, 'random_state': 0, 'verbose': False}
    synthesizer = PRROSynthesizer(metadata or describe(table), **defaults | options)
    synthesizer.add_constraints(rules)
    synthesizer.fit({'t': table})
    return synthesizer


def discarded(synthesizer):
    """How many of 3,000 rows come out invalid, before `sample` replaces them."""
    draft = synthesizer._table.model.writer.draft(3000, np.random.default_rng(0))
    return np.isinf(draft.log_weight).sum()


def given(synthesizer, rows=40, **cells):
    return synthesizer.sample_from_conditions([Condition(cells, rows)])['t']


@pytest.fixture(scope='module')
def people():
    rng = np.random.default_rng(0)
    age = rng.integers(17, 70, ROWS)
    degree = np.where(age < 25, rng.choice(['school', 'college'], ROWS), rng.choice(list(GRADES), ROWS))
    role = rng.choice(['husband', 'wife', 'child'], ROWS)
    has_loan = rng.random(ROWS) < 0.5
    return pd.DataFrame(
        {
            'approved': np.where(has_loan & (age > 30) & (rng.random(ROWS) < 0.6), 'yes', 'no'),
            'degree': degree,
            'age': age,
            'grade': pd.Series(degree).map(GRADES),
            'sex': np.select([role == 'husband', role == 'wife'], ['m', 'f'], rng.choice(['m', 'f'], ROWS)),
            'role': role,
            'loan': np.where(has_loan, rng.uniform(1, 900, ROWS).round(2), np.nan),
            'has_loan': has_loan,
        }
    )


def people_rules():
    return [
        IfThen({'degree': 'doctorate'}, {'age': {'>=': 25}}),
        OneToOne(['degree', 'grade']),
        ForbiddenCombinations(['sex', 'role'], [('f', 'husband'), ('m', 'wife')]),
        IfThen({'has_loan': False}, {'loan': None}, both_ways=True),
        IfThen({'approved': 'yes'}, {'age': {'>': 30}, 'has_loan': True}),
    ]


def check_people(rows, count):
    assert len(rows) == count
    assert (rows.age[rows.degree == 'doctorate'] >= 25).all()
    assert (rows.grade == rows.degree.map(GRADES)).all()
    assert not (rows.sex + rows.role).isin(['fhusband', 'mwife']).any()
    assert (rows.loan.notna() == rows.has_loan).all()
    assert ((rows.age > 30) & rows.has_loan)[rows.approved == 'yes'].all()


@pytest.fixture(scope='module')
def people_model(people):
    return fit(people, people_rules(), target='approved')


@pytest.fixture(scope='module')
def stays():
    rng = np.random.default_rng(0)
    arrival = pd.Timestamp('2020-01-01') + pd.to_timedelta(rng.integers(500, size=ROWS), unit='D')
    cancelled, nights = rng.random(ROWS) < 0.4, rng.integers(1, 12, ROWS)
    rate = np.where(rng.random(ROWS) < 0.1, np.nan, rng.uniform(40, 200, ROWS).round(2))
    scatter = np.where(rng.random(ROWS) < 0.3, 1, rng.uniform(0.85, 1.15, ROWS))
    return pd.DataFrame(
        {
            'paid': (nights * rate * scatter).round(2),
            'total': (nights * rate).round(2),
            'closed': arrival + pd.to_timedelta(rng.integers(30, size=ROWS) * (1 - 2 * cancelled), unit='D'),
            'departure': arrival + pd.to_timedelta(nights, unit='D'),
            'year': arrival.year,
            'month': arrival.month_name(),
            'day': arrival.day,
            'nights': nights,
            'rate': rate,
            'cancelled': cancelled.astype(int),
        }
    )


def stay_rules():
    return [
        IfThen({'cancelled': 1}, {'closed': {'<=': Column('arrival')}}),
        IfThen({'cancelled': 0}, {'closed': {'>=': Column('arrival')}}),
        DateParts('year', 'month', 'day', name='arrival'),
        Formula('departure', 'arrival + nights'),
        Formula('paid', 'total', tolerance=0.16),
        Formula('total', 'nights * rate'),
    ]


def check_stays(rows, count):
    year, day = (rows[part].astype(int).astype(str) for part in ('year', 'day'))
    arrival = pd.to_datetime(year + rows.month + day, format='%Y%B%d')
    assert len(rows) == count
    assert np.where(rows.cancelled == 1, rows.closed <= arrival, rows.closed >= arrival).all()
    assert ((rows.departure - arrival).dt.days == rows.nights).all()
    assert np.allclose(rows.total, rows.nights * rows.rate, equal_nan=True)
    assert rows.paid.isna().equals(rows.rate.isna())
    assert not ((rows.paid / rows.total - 1).abs() > 0.16 + 1e-9).any()


@pytest.fixture(scope='module')
def stay_model(stays):
    return fit(stays, stay_rules(), target='cancelled')


@pytest.mark.parametrize('order', ['target_last', 'importance', 'target_first', 'original'])
def test_every_column_order_obeys_the_rules_and_discards_nothing(people, stays, order):
    synthesizer = fit(people, people_rules(), target='approved', column_order=order)
    check_people(synthesizer.sample(2000)['t'], 2000)
    assert discarded(synthesizer) == 0
    assert discarded(fit(stays, stay_rules()[:3], target='cancelled', column_order=order)) == 0
    check_stays(fit(stays, stay_rules(), target='cancelled', column_order=order).sample(2000)['t'], 2000)


def test_a_pretrained_backbone_obeys_the_same_rules(people, stays, tmp_path):
    options = {'backbone': tiny_model(tmp_path), 'rule_loss_weight': 5}
    check_people(fit(people[:80], people_rules(), **options).sample(60)['t'], 60)
    synthesizer = fit(stays[:80], stay_rules(), **options)
    check_stays(synthesizer.sample(60)['t'], 60)
    check_stays(given(synthesizer, 5, cancelled=1), 5)


def test_the_loss_alone_cuts_violations_and_no_enforcement_means_none(people):
    def violations(weight):
        options = {'epochs': 8, 'enforce_rules': False, 'rule_loss_weight': weight}
        rows = fit(people, people_rules(), **options).sample(5000)['t']
        return (rows.grade != rows.degree.map(GRADES)).sum() + (rows.loan.notna() != rows.has_loan).sum()

    assert violations(50) < violations(0) / 2


@pytest.mark.parametrize(
    'cells',
    [{'grade': 3}, {'age': 18}, {'approved': 'yes'}, {'loan': None}, {'role': 'wife', 'loan': 12.345}],
    ids=str,
)
def test_rules_hold_under_a_condition(people_model, cells):
    rows = given(people_model, **cells)
    check_people(rows, 40)
    assert all((rows[x].isna() if value is None else rows[x] == value).all() for x, value in cells.items())


@pytest.mark.parametrize(
    'cells',
    [
        {'closed': pd.Timestamp('2020-06-01')},
        {'departure': pd.Timestamp('2020-03-01'), 'cancelled': 1},
        {'month': 'February', 'day': 29},
        {'year': 2020, 'month': 'May', 'day': 31},
        {'day': 31},
        {'total': 420.0},
        {'paid': 500.0},
        {'rate': None},
        {'total': None},
        {'nights': 3, 'rate': 100.0},
    ],
    ids=str,
)
def test_rules_between_columns_hold_under_a_condition(stay_model, cells):
    rows = given(stay_model, 20, **cells)
    check_stays(rows, 20)
    assert all((rows[x].isna() if value is None else rows[x] == value).all() for x, value in cells.items())


def test_rules_hold_under_class_shares(people_model):
    rows = people_model.sample(400, class_shares={'yes': 0.9, 'no': 0.1})['t']
    check_people(rows, 400)
    assert (rows.approved == 'yes').sum() == 360


def test_imputed_cells_obey_the_rules(people, people_model, stays, stay_model):
    for table, model, check in [(people, people_model, check_people), (stays, stay_model, check_stays)]:
        holes = table[:60].mask(np.random.default_rng(0).random((60, table.shape[1])) < 0.3)
        filled = model.impute({'t': holes})['t']
        check(filled.infer_objects(), 60)
        assert ((filled == holes) | holes.isna()).all(axis=None)


def test_a_row_that_breaks_a_rule_is_impossible(people, people_model):
    rows = people[people.role == 'wife'][:2].assign(sex=['f', 'm'])
    assert np.isfinite(people_model.log_prob({'t': rows})['t']).tolist() == [True, False]


def test_rules_survive_saving_and_are_scored(stays, stay_model, tmp_path):
    stay_model.save(tmp_path / 'model.pkl')
    loaded = load_synthesizer(tmp_path / 'model.pkl')
    loaded.get_constraints(tmp_path / 'rules.json')
    rules, fake, report = load_constraints(tmp_path / 'rules.json'), loaded.sample(1000), RuleReport()

    check_stays(fake['t'], 1000)
    assert fake['t'].dtypes.equals(stays.dtypes)
    diagnostic = run_diagnostic(
        {'t': stays}, fake, describe(stays), [x.to_dict() for x in rules], verbose=False
    )
    assert diagnostic.get_details('Constraint Validity')['Score'].tolist() == [1] * 6
    report.generate({'t': stays}, fake, describe(stays), rules, verbose=False)
    assert report.get_details()['Synthetic Violations'].tolist() == [0] * 6


def test_rules_declared_in_metadata_need_no_other_setup(stays, tmp_path):
    metadata = describe(stays)
    metadata.add_constraints([*stay_rules(), cag.Inequality('nights', 'total')])
    metadata.save_to_json(tmp_path / 'metadata.json')
    check_stays(fit(stays, [], PRROMetadata.load_from_json(tmp_path / 'metadata.json')).sample(500)['t'], 500)


def test_rules_added_after_fitting_are_masked_too(people):
    synthesizer = fit(people, [], target='approved')
    synthesizer.add_constraints([*people_rules(), IfThen({'sex': 'f'}, {'loan': {'not in': [5.5], '!=': 7}})])
    check_people(synthesizer.sample(2000)['t'], 2000)
    synthesizer.add_constraints([IfThen({'role': 'child', 'has_loan': True}, {'loan': {'<': 123.456}})])

    rows = synthesizer.sample(3000)['t']

    assert 115 < rows.loan[rows.role == 'child'].max() < 123.456
    assert discarded(synthesizer) == 0


@pytest.mark.parametrize('late', [[0, 1], [3], [4], [5], [0, 1, 2, 3]], ids=str)
def test_rules_between_columns_can_be_added_after_fitting(stays, late):
    synthesizer = fit(stays, [rule for at, rule in enumerate(stay_rules()) if at not in late])
    synthesizer.add_constraints([stay_rules()[at] for at in late])
    check_stays(synthesizer.sample(100)['t'], 100)


def test_a_formula_keeps_the_real_scatter_and_its_exact_rows(stays):
    def shape(rows):
        errors = (rows.paid / rows.total - 1).dropna().abs()
        return [(errors == 0).mean(), (errors <= 0.1).mean()]

    rows = fit(stays, stay_rules(), epochs=5).sample(5000)['t']
    assert shape(rows) == pytest.approx(shape(stays), abs=0.05)


def test_a_rule_can_read_the_result_of_a_formula(stays):
    table = stays[~((stays.total > 1000) & (stays.cancelled == 1))]
    rules = [*stay_rules(), IfThen({'total': {'>': 1000}}, {'cancelled': 0})]
    rows = fit(table, rules, target='cancelled', column_order='target_first').sample(2000)['t']
    check_stays(rows, 2000)
    assert set(rows.cancelled[rows.total > 1000]) == {0}


@pytest.mark.parametrize('target', ['total', 'nights', 'month'])
def test_the_target_can_be_a_result_an_operand_or_part_of_a_date(stays, target):
    check_stays(fit(stays, stay_rules(), target=target).sample(300)['t'], 300)


@pytest.mark.parametrize('spell', [int, '{:02}'.format, lambda month: f'{pd.Timestamp(2000, month, 1):%b}'])
def test_months_keep_their_spelling_and_missing_dates_stay_whole(stays, spell):
    table = stays[['year', 'day']].assign(month=pd.to_datetime(stays.month, format='%B').dt.month.map(spell))
    table = table.mask(stays.rate.isna())
    rows = fit(table, [DateParts('year', 'month', 'day')]).sample(2000)['t']
    assert set(rows.month.dropna()) == set(table.month.dropna())
    assert set(rows.isna().sum(axis=1)) == {0, 3}


@pytest.mark.parametrize('step', [1, -1])
def test_chained_rules_hold_beside_built_ins_in_either_order(step):
    rng = np.random.default_rng(0)
    a, (low, middle, high) = rng.integers(4, size=ROWS), np.sort(rng.random((3, ROWS)) * 99, axis=0)
    b = np.where(a == 0, 1, rng.integers(3, size=ROWS))
    table = pd.DataFrame({'c': np.where(b == 1, 0, rng.integers(3, size=ROWS)), 'a': a, 'b': b}).astype(str)
    table = table.assign(
        high=high, low=low, middle=middle, top=high + a, d=table.c.map({'0': 'x', '1': 'y', '2': 'y'})
    )
    table = table.assign(
        pack=rng.integers(1, 40, ROWS) * 6, is_x=(table.d == 'x') * 1, is_y=(table.d == 'y') * 1
    )
    rules = [
        IfThen({'a': '0'}, {'b': '1'}),
        cag.FixedCombinations(['c', 'd']),
        ForbiddenCombinations(['b', 'c'], [('1', '1'), ('1', '2')]),
        cag.Inequality('high', 'top'),
        cag.Range('low', 'middle', 'high'),
        cag.FixedIncrements('pack', 6),
        cag.OneHotEncoding(['is_x', 'is_y']),
    ]
    synthesizer = fit(table, rules[::step], target='d')

    rows = synthesizer.sample(2000)['t']

    assert set(rows.b[rows.a == '0']) == {'1'} and set(rows.c[rows.b == '1']) == {'0'}
    assert set(rows.c + rows.d) == {'0x', '1y', '2y'}
    assert rows.eval('low < middle < high <= top and pack % 6 == 0 and is_x + is_y == 1').all()
    assert discarded(synthesizer) == 0


def test_a_strict_order_of_date_strings_holds_with_a_condition_on_the_later(stays):
    table = pd.DataFrame(
        {'start': stays.departure - pd.to_timedelta(stays.nights, unit='D'), 'end': stays.departure}
    )
    metadata = describe(table)
    for name in table:
        metadata.update_column(column_name=name, sdtype='datetime', datetime_format='%d/%m/%Y')
    texts = table.map(lambda date: f'{date:%d/%m/%Y}')
    synthesizer = fit(texts, [cag.Inequality('start', 'end', strict_boundaries=True)], metadata)

    rows = given(synthesizer, end='05/02/2020')

    assert set(rows.end) == {'05/02/2020'}
    assert (pd.to_datetime(rows.start, format='%d/%m/%Y') < '2020-02-05').all()


def test_a_comparison_and_its_partner_may_be_missing(stays):
    table = stays[['rate', 'total']].assign(rate=stays.rate.mask(stays.nights == 2))
    rows = fit(table, [cag.Inequality('rate', 'total')]).sample(2000)['t']
    assert not (rows.rate > rows.total).any()
    assert (rows.rate.isna() & rows.total.notna()).any()


def test_fifty_chained_rules_and_five_thousand_values_in_a_synthesizer():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(list('abcde'), (ROWS, 20))).add_prefix('c')
    links = [(f'c{first}', f'c{first + step}') for step in (1, 2, 3) for first in range(20 - step)][:50]
    with pytest.warns(UserWarning, match='break'):
        chained = fit(table, [ForbiddenCombinations(pair, [('a', 'b'), ('c', 'c')]) for pair in links])
    codes = pd.DataFrame({'code': [f'c{i}' for i in range(5000)], 'town': [f't{i}' for i in range(5000)]})
    mapped = fit(
        pd.concat([codes] * 2), [OneToOne(['code', 'town'])], max_fit_seconds=0.5, public_columns=list(codes)
    ).sample(500)['t']

    rows = chained.sample(500)['t']

    assert not any((rows[a] + rows[b]).isin(['ab', 'cc']).any() for a, b in links)
    assert discarded(chained) == 0
    assert mapped.code.str[1:].equals(mapped.town.str[1:])


def test_broken_real_rows_draw_one_warning_and_the_output_obeys(people, stays):
    table, dates = people.copy(), stays.copy()
    table.loc[:1, ['role', 'sex']] = 'wife', 'm'
    table.loc[2, 'grade'] = table.grade[2] % 3 + 1
    dates.loc[0, ['month', 'day']] = 'February', 30
    dates.loc[dates.total.idxmax(), 'total'] = 1
    for broken, rules, check, text in [
        (table, people_rules(), check_people, '1 of 400 .* one to one.* 2 of 400 .*sex and role'),
        (dates, stay_rules(), check_stays, '1 of 400 .* real date.* 1 of 400 .*total = nights'),
    ]:
        with warnings.catch_warnings(record=True, action='always') as caught:
            synthesizer = fit(broken, rules)
        [message] = [str(warning.message) for warning in caught if 'break' in str(warning.message)]
        assert pd.Series(message).str.contains(text).all()
        check(synthesizer.sample(1000)['t'], 1000)


def test_a_misspelt_value_draws_a_warning_with_the_nearest(people):
    with pytest.warns(UserWarning, match="'Doctorat'.*Did you mean 'doctorate'"):
        fit(people, [IfThen({'degree': 'Doctorat'}, {'age': {'>=': 25}})])


@pytest.mark.filterwarnings('ignore:.*break the rule')
def test_contradictions_raise_before_training_and_name_the_rules(people, monkeypatch):
    rules = [IfThen({'sex': 'm'}, {'age': {'>': 40}}), IfThen({}, {'sex': 'm', 'age': {'<': 30}})]
    synthesizer = fit(people, people_rules()[:1])
    monkeypatch.setattr('torch.Tensor.backward', lambda *_: pytest.fail('It trained.'))

    for add in (lambda: fit(people, [*people_rules(), *rules]), lambda: synthesizer.add_constraints(rules)):
        with pytest.raises(RuleError, match=r"age > 40; sex == 'm' and age < 30"):
            add()
    assert len(synthesizer.get_constraints()) == 1


@pytest.mark.parametrize(
    ('model', 'cells', 'message'),
    [
        ('people_model', {'grade': 3, 'age': 20}, 'age >= 25.*one to one'),
        ('people_model', {'approved': 'yes', 'loan': None}, 'exactly when.*approved'),
        ('stay_model', {'month': 'February', 'day': 30}, 'real date'),
        ('stay_model', {'year': 2021, 'month': 'February', 'day': 29}, 'real date'),
        ('stay_model', {'nights': 2, 'rate': 50.0, 'total': 300.0}, r'total = nights \* rate'),
        ('stay_model', {'year': 2021, 'month': 'December'}, 'real date from 2020-01-.. to 2021-05'),
        ('stay_model', {'departure': pd.Timestamp('2020-03-09'), 'nights': 2, 'month': 'May'}, 'real date'),
        ('stay_model', {'rate': 100.0, 'total': 250.0}, r'total = nights \* rate'),
        ('stay_model', {'rate': None, 'total': 300.0}, r'total = nights \* rate'),
        (
            'stay_model',
            {'year': 2020, 'month': 'May', 'day': 1, 'cancelled': 1, 'closed': pd.Timestamp('2020-05-02')},
            'closed <= arrival',
        ),
    ],
)
def test_a_condition_against_the_rules_names_them(request, model, cells, message):
    with pytest.raises(ConditionError, match=message):
        given(request.getfixturevalue(model), **cells)


def test_a_division_by_zero_stops_the_fit(stays):
    table = stays.assign(nights=stays.nights - 1)
    with pytest.raises(RuleError, match=r'divides by zero in \d+ real rows'):
        fit(table, [Formula('rate', 'total / nights')])


def test_a_rule_on_a_faked_column_is_refused_with_the_fix(people):
    metadata = describe(people)
    metadata.update_column(column_name='role', sdtype='id')
    with pytest.raises(RuleError, match='update_column') as error:
        fit(people, people_rules(), metadata)

    exec(str(error.value).split('call ')[1].rstrip('.'), {'metadata': metadata})

    check_people(fit(people, people_rules(), metadata).sample(100)['t'], 100)


def test_a_value_that_a_rule_names_is_kept_though_one_row_holds_it(people):
    table = people[['role', 'sex']].copy()
    table.loc[0] = 'regent', 'f'
    rows = given(fit(table, [IfThen({'role': 'regent'}, {'sex': 'f'})]), role='regent')
    assert set(rows.sex) == {'f'}


def test_rules_read_integer_column_names_and_any_dtype(people):
    for dtypes in itertools.product(['category', 'string[pyarrow]'], ['Int64', 'float32']):
        table = people[['degree', 'age']].set_axis([0, 1], axis=1).astype(dict(enumerate(dtypes)))
        metadata = describe(table.rename(columns=str).astype({'0': object}))
        rows = fit(table, [IfThen({0: 'doctorate'}, {1: {'>=': 25}})], metadata).sample(500)['t']
        assert rows[1][rows[0] == 'doctorate'].min() >= 25


@pytest.mark.parametrize('strict', [False, True])
def test_a_known_extreme_pushes_its_partner_past_the_blurred_range(strict):
    table = pd.DataFrame({'low': [*range(100), 900], 'high': [*range(1, 101), 901]})
    synthesizer = fit(table, [cag.Inequality('low', 'high', strict)])
    with pytest.warns(UserWarning, match='far from 900'):
        rows = synthesizer.sample_remaining_columns(table[['low']])['t']
    assert (rows.high - rows.low).min() >= strict


def test_a_class_that_is_a_number_can_be_an_operand(stays):
    table = stays[['cancelled', 'nights']].assign(used=stays.nights * (1 - stays.cancelled))
    synthesizer = fit(table, [Formula('used', 'nights * (1 - cancelled)')], target='cancelled')
    rows = pd.concat([synthesizer.sample(200)['t'], given(synthesizer, used=3)])
    assert (rows.used == rows.nights * (1 - rows.cancelled)).all()
    assert set(rows.cancelled) == {0, 1}


@pytest.mark.parametrize(
    ('rule', 'message'),
    [
        (cag.Inequality('closed', 'departure'), 'one time zone'),
        (IfThen({}, {'closed': {'<': '2020-06-01T20:00Z'}}), "as '2020-06-02T05:00:00.09:00'"),
        (IfThen({'month': {'>': 'May'}}, {'day': 1}), 'list the categories'),
        (Formula('day', 'month + 1'), "Column 'month' takes numbers"),
    ],
)
def test_what_cannot_be_compared_is_refused(stays, rule, message):
    zones = {'closed': 'Asia/Tokyo', 'departure': 'UTC'}
    with pytest.raises(RuleError, match=message):
        fit(stays.assign(**{name: stays[name].dt.tz_localize(zone) for name, zone in zones.items()}), [rule])


@pytest.mark.parametrize('target', ['cancelled', None])
def test_a_comparison_does_not_distort_the_class_that_it_depends_on(stays, target):
    arrival = stays.departure - pd.to_timedelta(stays.nights, unit='D')
    table = stays[['closed', 'year', 'month', 'day', 'cancelled']]
    table = table.assign(closed=arrival + pd.to_timedelta(np.where(stays.cancelled, -90, 1), unit='D'))

    rows = fit(table, stay_rules()[:3], target=target, epochs=20).sample(4000)['t']

    assert rows.cancelled.mean() == pytest.approx(table.cancelled.mean(), abs=0.05)
