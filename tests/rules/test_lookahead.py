"""The look-ahead against brute force, and at the sizes that a dense table could not hold."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from sdv_prro.codecs.categories import Categories
from sdv_prro.codecs.fitting import CodecOptions, fit_codec
from sdv_prro.codecs.layout import Layout
from sdv_prro.codecs.sketch import fit_bins
from sdv_prro.errors import LimitError, RuleError
from sdv_prro.rules.catalog import rules_from_dicts
from sdv_prro.rules.predicates import Column
from sdv_prro.rules.solver.lookahead import LookAhead
from sdv_prro.table.grid import Grid
from sdv_prro.table.values import Values

SEEDED = settings(max_examples=80, deadline=None, derandomize=True, database=None, phases=['generate'])
SIGNS = ['==', '!=', '<', '<=', '>', '>=']
CATEGORIES = {'p': ['a', 'b', 'c'], 'q': ['a', 'b', None]}
SMALL = CATEGORIES | {'x': [0, 1, 2, 3], 'y': [1, 2, 3, 4, None], 'z': [0.5, 1.0, 1.5, 2.0, 2.5]}
# Too many numbers to list one by one, so that compared columns are reasoned about in stretches.
LARGE = CATEGORIES | {'x': list(range(60)), 'y': [*range(10, 80), None]}


def constraint(class_name, **parameters):
    return {'class_name': class_name, 'parameters': parameters}


def if_then(when, then, both_ways=False):
    return constraint('IfThen', when=when, then=then, both_ways=both_ways)


def compiled(rules, codecs, template):
    return LookAhead(rules, {name: codec.extent for name, codec in codecs.items()}, template)


def prepare(table, constraints, num_bins=5):
    """The table's values, its codecs and its learned rules."""
    sdtypes = {
        name: {'sdtype': 'categorical' if table[name].dtype == object else 'numerical'} for name in table
    }
    values, codecs = Values.from_frame(table, sdtypes), {}
    for name, raw in values.raw.items():
        if name in values.categories:
            codecs[name] = fit_codec(
                values, name, CodecOptions(protect=False), np.arange(len(raw)), np.random.default_rng(0)
            )
        else:
            codecs[name] = fit_bins(raw, Grid.of_numbers(raw), num_bins, np.random.default_rng(0))
    values = values.renumbered(Layout(codecs, {}, [], []).template)
    return values, codecs, [rule.learn(values) for rule in rules_from_dicts(constraints)]


def obeys(rules, values):
    return np.all([rule.holds(values) for rule in rules], axis=0)


def sample(table, constraints, order, rows=300, num_bins=5):
    """Rows drawn evenly from the tokens that the look-ahead allows. None may meet a dead end."""
    template, codecs, rules = prepare(table, constraints, num_bins)
    ahead, rng = compiled(rules, codecs, template), np.random.default_rng(0)
    drawn = template.with_raw({name: np.full(rows, np.nan) for name in table})
    for position, name in enumerate(order):
        allowed = ahead.allowed(name, drawn, dict.fromkeys(order[:position], True))
        weights = (
            codecs[name].weights(allowed)[allowed.index] if allowed else np.ones((rows, codecs[name].size))
        )
        assert weights.any(axis=1).all(), f'dead end at {name}'
        tokens = (rng.uniform(1, 2, weights.shape) * (weights > 0)).argmax(axis=1)
        drawn.raw[name] = codecs[name].draw(tokens, allowed, rng)
    assert obeys(rules, drawn).all()
    return drawn


@st.composite
def statements(draw, domains, least):
    statement = {}
    for name in draw(st.lists(st.sampled_from(list(domains)), min_size=least, max_size=2, unique=True)):
        value = st.sampled_from(domains[name])
        tests = [st.tuples(st.sampled_from(['in', 'not in']), st.lists(value, min_size=1, max_size=2))]
        if name not in CATEGORIES:
            threshold = st.sampled_from(
                [x + half for x in domains[name] if x is not None for half in (0, 0.25)]
            )
            others = st.sampled_from([Column(x) for x in domains if x != name and x not in CATEGORIES])
            tests += [st.tuples(st.sampled_from(SIGNS), operand) for operand in (threshold, others)]
        statement[name] = dict([draw(st.one_of(tests))])
    return statement


@st.composite
def combinations(draw, domains):
    names = draw(st.lists(st.sampled_from(list(domains)), min_size=2, max_size=3, unique=True))
    rows = draw(st.lists(st.tuples(*(st.sampled_from(domains[name]) for name in names)), max_size=8))
    return constraint('ForbiddenCombinations', column_names=names, combinations=rows)


def rule_sets(domains):
    logic = st.builds(if_then, statements(domains, 0), statements(domains, 1), st.booleans())
    conditional = st.builds(if_then, statements(domains, 1), statements(domains, 1))
    return st.lists(logic | conditional | combinations(domains), min_size=1, max_size=4)


def admitted(allowed, codec, candidates):
    """[rows, candidates]: whether each value is allowed."""
    if isinstance(codec, Categories):
        return codec.weights(allowed)[allowed.index][:, codec.encode(candidates)] > 0
    present, low, high = (part[..., None] for part in allowed.per_row())
    inside = (present & (low <= candidates) & (candidates <= high)).any(axis=1)
    return np.where(np.isnan(candidates), allowed.missing[allowed.index, None], inside)


@pytest.mark.parametrize('domains', [SMALL, LARGE], ids=['small', 'large'])
def test_a_value_is_allowed_exactly_when_its_row_can_be_completed(domains):
    every_row = pd.DataFrame(itertools.product(*domains.values()), columns=list(domains))

    @SEEDED
    @given(rule_sets(domains), st.permutations(list(domains)))
    def check(constraints, order):
        values, codecs, rules = prepare(every_row, constraints)
        valid = values.take(obeys(rules, values))
        if not len(valid):
            with pytest.raises(RuleError, match='obey'):
                compiled(rules, codecs, values)
            return
        ahead, rng = compiled(rules, codecs, values), np.random.default_rng(0)
        # Each row has its own known cells, as when imputing. The first in order is known in all of them.
        rows = values.take(rng.integers(len(values), size=24))
        settled = {name: rng.random(24) < 0.5 for name in order[1:]} | {order[0]: True}
        agrees = {
            name: np.isclose(rows.raw[name][:, None], valid.raw[name], equal_nan=True)
            | ~np.reshape(known, (-1, 1))
            for name, known in settled.items()
        }
        possible = ahead.possible(rows, {name: settled[name] for name in ahead.columns})
        for name in ahead.columns:
            completions = np.all([agrees[other] for other in order if other != name], axis=0)
            candidates = np.unique(values.raw[name])
            expected = completions @ np.isclose(valid.raw[name][:, None], candidates, equal_nan=True)
            found = admitted(ahead.allowed(name, rows, settled), codecs[name], candidates)
            alive = completions.any(axis=1)
            assert (found[alive] == expected[alive]).all()
        assert (possible == np.all(list(agrees.values()), axis=0).any(axis=1)).all()
        sample(every_row, constraints, order, rows=100)

    check()


@pytest.fixture(scope='module')
def amounts():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            'kind': rng.choice(['a', 'b'], 2000).astype(object),
            'price': rng.lognormal(2, 1, 2000).round(2),
            'count': rng.integers(0, 200, 2000),
            'stock': rng.integers(0, 200, 2000),
            'limit': rng.integers(0, 200, 2000),
            'exact': np.where(rng.random(2000) < 0.1, np.nan, rng.normal(10, 5, 2000)),
        }
    )


@SEEDED
@given(
    st.sampled_from(['price', 'count', 'exact']),
    st.floats(3, 15).map(lambda x: round(x, 3)) | st.sampled_from([4.1, 4.675, 7, 1.1 * 3]),
    st.sampled_from(SIGNS[1:]),
    st.permutations(['kind', 'price', 'count', 'exact']),
)
def test_rounding_never_carries_a_draw_across_a_threshold_or_a_partner(amounts, name, threshold, sign, order):
    partner = Column('price' if name != 'price' else 'exact')
    rules = [
        if_then({'kind': 'a'}, {name: {sign: threshold}}),
        if_then({'kind': 'b'}, {name: {sign: partner}}),
    ]

    drawn = sample(amounts[order], rules, order)

    assert set(drawn['kind']) == {'a', 'b'}
    assert (drawn['price'].round(2) == drawn['price']).all()
    assert (drawn['count'] % 1 == 0).all()


@pytest.mark.parametrize(
    'order', list(itertools.permutations(['kind', 'count', 'stock', 'limit'])), ids='-'.join
)
def test_chains_of_comparisons_leave_room_for_the_middle(amounts, order):
    table = amounts[list(order)]
    names = {'low_column_name': 'count', 'middle_column_name': 'stock', 'high_column_name': 'limit'}
    sample(table, [constraint('Range', **names)], order, rows=2000)
    sample(table, [if_then({'kind': 'a'}, {'stock': {'>=': Column('count'), '<=': Column('limit')}})], order)


def test_a_cut_bin_keeps_its_share_of_the_weight(amounts):
    values, codecs, rules = prepare(amounts, [if_then({}, {'price': {'>': 9.99}})])
    allowed = compiled(rules, codecs, values).allowed('price', values, {})
    shares = np.bincount(codecs['price'].encode(values['price'])) / len(values)

    mass = codecs['price'].weights(allowed)[allowed.index[0]] @ shares

    assert mass == pytest.approx((amounts.price > 9.99).mean(), abs=0.005)


def test_draws_in_a_cut_bin_follow_the_real_values(amounts):
    rule = if_then({}, {'count': {'not in': list(range(20, 170))}})
    values, codecs, rules = prepare(amounts[['count']], [rule], num_bins=1)
    allowed = compiled(rules, codecs, values).allowed('count', values, {})

    drawn = codecs['count'].draw(np.zeros(len(values), int), allowed, np.random.default_rng(0))

    assert ks_2samp(drawn, values['count'][obeys(rules, values)]).statistic < 0.08


@pytest.mark.parametrize('seed', range(3))
def test_fifty_rules_chained_over_twenty_columns(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.choice(list('abcdefghij'), (500, 20)).astype(object)).add_prefix('c')
    links = [(first, first + step) for step in (1, 2, 3) for first in range(20 - step)][:50]
    rules = [
        if_then(
            {f'c{a}': list(rng.choice(list('abcdefghij'), 3))},
            {f'c{b}': list(rng.choice(list('abcdefghij'), 5))},
        )
        for a, b in links
    ]
    drawn = sample(table, rules, list(rng.permutation(table.columns)), rows=500)
    assert len(pd.DataFrame(drawn.raw).drop_duplicates()) == 500


@pytest.mark.parametrize('class_name', ['OneToOne', 'FixedCombinations'])
def test_a_rule_between_two_columns_of_five_thousand_values(class_name):
    table = pd.DataFrame({'code': [f'c{i}' for i in range(5000)], 'town': [f't{i}' for i in range(5000)]})
    drawn = sample(
        table, [constraint(class_name, column_names=['code', 'town'])], ['town', 'code'], rows=1000
    )
    assert [code[1:] for code in drawn['code']] == [town[1:] for town in drawn['town']]


def test_real_combinations_of_many_columns_need_no_table_over_all_of_them():
    table = pd.DataFrame(np.random.default_rng(0).integers(40, size=(300, 8)).astype(str).astype(object))
    table = table.add_prefix('c')
    sample(table, [constraint('FixedCombinations', column_names=list(table))], list(table)[::-1])


def test_rules_that_tie_too_much_together_are_refused():
    table = pd.DataFrame(np.tile(np.arange(30)[:, None], 12).astype(str).astype(object)).add_prefix('c')
    same = [(str(value), str(value)) for value in range(30)]
    pairs = itertools.combinations(table, 2)
    rules = [constraint('ForbiddenCombinations', column_names=pair, combinations=same) for pair in pairs]
    with pytest.raises(LimitError, match='the limit is'):
        sample(table, rules, list(table))


def test_a_contradiction_names_only_the_rules_that_cause_it(amounts):
    rules = [
        if_then({'kind': 'a'}, {'count': {'>': 500}}),
        if_then({'stock': 3}, {'limit': 4}),
        if_then({'kind': 'b'}, {'price': None}),
    ]
    with pytest.raises(RuleError, match=r"then count > 500; if kind == 'b' then price == None\.$"):
        sample(amounts, rules, list(amounts))


def test_a_circle_of_comparisons_is_a_contradiction(amounts):
    names = ['count', 'stock', 'limit', 'price', 'count']
    rules = [if_then({}, {low: {'<': Column(high)}}) for low, high in itertools.pairwise(names)]
    with pytest.raises(RuleError, match='count < stock'):
        sample(amounts, rules, list(amounts))


@pytest.fixture(scope='module')
def days():
    dates = pd.date_range('2019-11-20', '2021-03-10').insert(0, pd.NaT)
    table = pd.DataFrame({'year': dates.year, 'month': dates.month_name(), 'day': dates.day, 'on': dates})
    sdtypes = {'year': 'numerical', 'month': 'categorical', 'day': 'numerical', 'on': 'datetime'}
    values = Values.from_frame(table, {name: {'sdtype': sdtype} for name, sdtype in sdtypes.items()})
    bins = fit_bins(values['on'], Grid.of_dates(values['on']), 9, np.random.default_rng(0))
    date = constraint('DateParts', year='year', month='month', day='day', name='on')
    rules = [rules_from_dicts([x])[0] for x in (date, if_then({}, {'on': {'!=': '2020-02-29'}}))]
    return values, bins, compiled(rules, {'on': bins}, values)


@pytest.mark.parametrize('known', ['year', 'month', 'day', 'year month', 'year day', 'month day'])
def test_the_known_parts_of_a_split_date_leave_exactly_their_days(days, known):
    values, bins, ahead = days
    rng, settled = np.random.default_rng(0), dict.fromkeys(known.split(), True)
    rows = values.with_raw(
        {name: np.append(rng.permutation(raw), np.nan) for name, raw in values.raw.items()}
    )
    same = [np.isclose(rows.raw[part][:, None], values.raw[part], equal_nan=True) for part in settled]
    matching, is_leap_day = np.all(same, axis=0), values['on'] == values.encode('on', ['2020-02-29'])

    found = admitted(ahead.allowed('on', rows, settled), bins, values['on'])

    assert (found == matching & ~is_leap_day).all()
    assert (ahead.possible(rows, settled) == matching.any(axis=1)).all()


def test_a_known_result_decides_operands_down_a_chain_and_past_their_range():
    table = pd.DataFrame({'a': range(10), 'b': range(10)}).eval('both = a + b').eval('twice = 2 * both')
    formulas = [('both', 'a + b'), ('twice', '2 * both')]
    template, codecs, rules = prepare(
        table, [constraint('Formula', column_name=x, expression=y) for x, y in formulas]
    )
    rows = template.with_raw({'a': np.array([1, 1, np.nan]), 'twice': np.array([8.0, 24.0, 8.0])})

    filled, given = compiled(rules, codecs, template).deduced(rows, {x: ~np.isnan(rows[x]) for x in rows.raw})

    assert filled['both'].tolist() == [4, 12, 4]
    assert filled['b'][given['b']].tolist() == [3, 11]
