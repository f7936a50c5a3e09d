import json

import numpy as np
import pandas as pd
import pytest

from sdv_prro import PRROMetadata, PRROSynthesizer, suggest_rules
from sdv_prro.errors import InputError
from sdv_prro.rules.catalog import rules_from_dicts
from sdv_prro.suggestions import suggest
from sdv_prro.table.values import Values

ROWS = 3000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def describe(table):
    sdtypes = {'O': 'categorical', 'b': 'boolean', 'M': 'datetime'}
    columns = {name: {'sdtype': sdtypes.get(cells.dtype.kind, 'numerical')} for name, cells in table.items()}
    return PRROMetadata.load_from_dict({'tables': {'table': {'columns': columns}}})


def suggestions(table, **options):
    return suggest_rules({'table': table}, describe(table), **options)


def texts(table, **options):
    return [str(rule) for rule in suggestions(table, **options)]


def noise(rng, columns=6):
    return pd.DataFrame(
        rng.lognormal(3, 1, (ROWS, columns)).round(2), columns=[f'x{i}' for i in range(columns)]
    )


def households(rng):
    role = rng.choice(['Husband', 'Wife', 'Child', 'Lodger'], ROWS)
    sex = np.select([role == 'Husband', role == 'Wife'], ['M', 'F'], rng.choice(['M', 'F'], ROWS))
    grade = rng.integers(1, 9, ROWS)
    return pd.DataFrame(
        {'role': role, 'sex': sex, 'grade': grade, 'school': np.array(list('?hcafbged'))[grade]}
    )


def bookings(rng):
    arrival = pd.Timestamp('2020-01-01') + pd.to_timedelta(rng.integers(0, 900, ROWS), unit='D')
    cancelled, gap = rng.random(ROWS) < 0.4, rng.integers(0, 20, ROWS)
    return pd.DataFrame(
        {
            'arrival_year': arrival.year,
            'arrival_month': arrival.month_name(),
            'arrival_day': arrival.day,
            'cancelled': cancelled,
            'closed': arrival + pd.to_timedelta(np.where(cancelled, -gap, gap), unit='D'),
        }
    )


@pytest.mark.parametrize('rows', [1, 12, 200, ROWS])
def test_independent_columns_suggest_nothing(rng, rows):
    makers = [
        lambda: rng.choice(list('abcdef'), rows, p=[0.7, 0.2, 0.05, 0.03, 0.01, 0.01]),
        lambda: rng.zipf(1.5, rows).astype(str),
        lambda: rng.random(rows) < 0.02,
        lambda: rng.poisson(0.05, rows),
        lambda: rng.integers(1, 13, rows),
        lambda: rng.integers(1, 29, rows),
        lambda: rng.integers(1990, 2020, rows),
        lambda: np.where(rng.random(rows) < 0.3, np.nan, rng.normal(size=rows) * 10.0 ** rng.integers(6)),
        lambda: pd.to_datetime(rng.integers(0, 999, rows), unit='D'),
        lambda: np.full(rows, 7),
        lambda: np.full(rows, np.nan),
    ]
    table = pd.DataFrame({f'c{number}': make() for number, make in enumerate(makers * 2)})

    assert texts(table) == []
    assert texts(pd.concat([table] * 3)) == []


def test_absent_combinations_and_one_to_one_columns_with_their_counts(rng):
    table = households(rng)
    table.loc[table['role'].eq('Wife').idxmax(), 'sex'] = 'M'

    found = suggestions(table)

    assert {str(rule): (rule.support, rule.exceptions) for rule in found} == {
        'school and grade map one to one': (ROWS, 0),
        "if role == 'Husband' then sex == 'M'": (table['role'].eq('Husband').sum(), 0),
        "if role == 'Wife' then sex == 'F'": (table['role'].eq('Wife').sum(), 1),
    }
    assert found[0].evidence > found[1].evidence > found[2].evidence > 3
    assert texts(table, max_rules=1) == [str(found[0])]
    assert len(texts(table, exception_rate=0)) == 2


def test_columns_that_say_the_same_thing_are_each_tied_to_one_column(rng):
    internet = rng.choice(['DSL', 'Fibre', 'No'], ROWS)
    extras = {name: np.where(internet == 'No', 'n/a', rng.choice(['Yes', 'No'], ROWS)) for name in 'abcd'}

    assert sorted(texts(pd.DataFrame(extras | {'internet': internet}))) == [
        f"internet == 'No' exactly when {name} == 'n/a'" for name in 'abcd'
    ]


def test_a_number_that_is_missing_for_a_reason(rng):
    status = rng.choice(['open', 'paid', 'void'], ROWS)
    table = noise(rng, 2).assign(status=status)
    table.loc[status == 'open', 'x0'] = np.nan

    assert texts(table) == ["status == 'open' exactly when x0 == None"]


def test_a_hierarchy_is_one_rule_for_each_step(rng):
    town = rng.integers(0, 200, ROWS)
    table = pd.DataFrame({'town': town, 'county': town // 10, 'land': town // 50}).astype(str)

    assert texts(table) == [
        'town and county keep their real combinations',
        'county and land keep their real combinations',
    ]


def test_a_value_that_one_row_holds_is_never_named(rng):
    table = households(rng)
    table.loc[table['role'].eq('Wife').idxmax(), 'sex'] = 'secret'
    table.loc[0, ['role', 'school']] = 'secret'

    found = suggestions(table)

    assert len(found) >= 3
    assert 'secret' not in json.dumps([rule.to_dict() for rule in found]) + str(list(map(str, found)))


@pytest.mark.parametrize(
    'expression',
    [
        '250 * x1',
        'x1 / 12',
        'x1 + 30',
        'x1 + x4',
        'x0 + x2 + x5',
        'x0 + x2 - x5',
        'x2 * x3',
        'x2 / x3',
        '0.19 * x2 * x3',
        'x0 * x1 * x2',
    ],
)
def test_formulas_survive_rounding_missing_cells_and_a_slip(rng, expression):
    table = noise(rng).mask(rng.random((ROWS, 6)) < 0.05)
    table['result'] = table.eval(expression).round(2)
    table.loc[table['result'].idxmin(), 'result'] = 12345

    (formula,) = suggestions(table)

    assert str(formula) == f'result = {expression}'
    assert formula.exceptions == 1


def test_a_difference_is_written_as_a_total_and_awkward_names_are_quoted(rng):
    table = noise(rng).rename(columns={'x0': 'list price'})

    assert texts(table.assign(net=table['list price'] - table['x1'])) == ['list price = x1 + net']
    assert texts(table.assign(gross=table['list price'] * 2)) == ['gross = 2 * `list price`']


def test_a_sum_of_columns_that_are_mostly_zero(rng):
    table = pd.DataFrame(rng.poisson(0.04, (ROWS, 12))).add_prefix('n')

    assert texts(table.assign(total=table['n1'] + table['n5'] + table['n7'])) == ['total = n1 + n5 + n7']


def test_formulas_that_follow_from_others_are_left_out(rng):
    table = noise(rng).eval('subtotal = x0 + x1').eval('total = subtotal + x2').eval('cents = 100 * total')

    assert sorted(texts(table.round(2))) == [
        'cents = 100 * total',
        'subtotal = x0 + x1',
        'total = x2 + subtotal',
    ]


def test_a_product_with_scatter_gets_a_tolerance(rng):
    table = noise(rng)
    table['bill'] = (table['x0'] * table['x1'] * rng.uniform(0.95, 1.05, ROWS)).round(2)

    assert texts(table) in (['bill = x0 * x1 (tolerance 0.05)'], ['bill = x0 * x1 (tolerance 0.06)'])


def test_a_date_plus_a_count_of_days(rng):
    table = pd.DataFrame({'start': bookings(rng)['closed'], 'nights': rng.integers(1, 15, ROWS)})
    table['end'] = table['start'] + pd.to_timedelta(table['nights'], unit='D')

    assert texts(table) == ['end = start + nights']


def test_orderings_are_a_chain_that_allows_for_missing_cells(rng):
    table = pd.DataFrame(np.sort(rng.integers(1, 99, (ROWS, 3))), columns=['low', 'middle', 'high'])
    table['high'] = (table['high'] + 1).mask(rng.random(ROWS) < 0.2)
    table['far_above'] = rng.integers(1000, 2000, ROWS)

    assert sorted(texts(table)) == ['if high != None then middle < high', 'low <= middle']


def test_a_split_date_comes_before_the_rules_that_name_it(rng):
    first, *others = texts(bookings(rng))

    assert first == 'arrival_year, arrival_month, arrival_day form a real date'
    assert sorted(others) == [
        'if cancelled == False then arrival <= closed',
        'if cancelled == True then closed <= arrival',
    ]


def test_a_split_date_needs_telling_names_or_enough_rows(rng):
    named = bookings(rng).iloc[:, :3]
    unnamed = named.set_axis(['a', 'b', 'c'], axis=1)

    assert [len(texts(table)) for table in (named[:100], unnamed[:100], unnamed)] == [1, 0, 1]


def test_all_suggestions_hold_together_in_a_synthesizer(rng):
    table = pd.concat(
        [households(rng), bookings(rng), noise(rng, 2).eval('total = x0 + x1').round(2)], axis=1
    )
    metadata, found = describe(table), suggestions(table)
    synthesizer = PRROSynthesizer(metadata, epochs=1, random_state=0, verbose=False)
    synthesizer.add_constraints(found)
    synthesizer.fit({'table': table})

    synthetic = synthesizer.sample(500)['table']

    real, fake = (Values.from_frame(rows, metadata.tables['table'].columns) for rows in (table, synthetic))
    assert len(found) == 7
    for rule in rules_from_dicts([constraint.to_dict() for constraint in found]):
        assert rule.learn(real).holds(fake).all(), str(rule)


def test_a_bare_frame_with_a_key_needs_no_metadata(rng):
    table = households(rng).assign(person_id=range(ROWS), copy_id=range(ROWS))

    assert len(suggest_rules(table)) == 3


def test_a_table_past_the_limit_draws_a_warning(rng, monkeypatch):
    monkeypatch.setattr(suggest, 'MOST_COLUMNS', 2)

    with pytest.warns(UserWarning, match='first 2 of 4 columns'):
        assert len(texts(households(rng))) == 2


def test_bad_input_names_its_cause(rng):
    table = households(rng)
    for arguments, message in [
        (({'a': table, 'b': table},), 'one DataFrame'),
        ((table[:0],), 'empty'),
        ((table.rename(columns={'role': 'Role'}), describe(table)), "Did you mean 'Role'"),
        ((table, {}), 'SDV Metadata'),
        ((table, None, -1), 'max_rules'),
        ((table, None, 5, 3), 'exception_rate'),
    ]:
        with pytest.raises(InputError, match=message):
            suggest_rules(*arguments)
