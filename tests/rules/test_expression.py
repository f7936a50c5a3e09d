"""The grammar of formulas, and what a formula means."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sdv_prro.errors import RuleError
from sdv_prro.rules import expression
from sdv_prro.rules.formula import Arithmetic
from sdv_prro.table.values import Values

SEEDED = settings(max_examples=200, deadline=None, derandomize=True, database=None)
COLUMNS = {'a': np.array([3.0, -1.5]), 'b': np.array([7.25, 11.0]), 'né_2': np.array([0.3, 19.0])}
TEXTS = st.recursive(
    st.sampled_from([*COLUMNS, '2', '0.5', '.25', '3.', '1e2']),
    lambda inner: (
        st.builds('{}{}{}'.format, inner, st.sampled_from([' + ', '-', ' * ', '/']), inner)
        | st.builds('({})'.format, inner)
        | st.builds('-{}'.format, inner)
    ),
    max_leaves=8,
)


def values(dates=(), **columns):
    sdtypes = {name: {'sdtype': 'datetime' if name in dates else 'numerical'} for name in columns}
    return Values.from_frame(pd.DataFrame(columns), sdtypes)


@SEEDED
@given(TEXTS)
def test_arithmetic_agrees_with_python(text):
    result = expression.evaluate(expression.parse(text), COLUMNS)
    assume(np.isfinite(result).all())
    assert np.allclose(result, eval(text, {}, COLUMNS))


@SEEDED
@given(TEXTS)
def test_solving_for_an_operand_gives_the_same_result(text):
    tree = expression.parse(f'({text}) * b - 1'.replace('a', 'x', 1) if 'a' in text else f'{text} - x')
    result = expression.evaluate(tree, COLUMNS | {'x': np.array([2.7, 5.3])})
    solved = expression.solve(tree, 'x', result, COLUMNS)
    assume(np.isfinite([result, solved]).all())
    assert np.allclose(expression.evaluate(tree, COLUMNS | {'x': solved}), result)


@SEEDED
@given(st.text('ab12.e+-*/()` _[\'",\n٣²', max_size=12))
def test_any_text_is_parsed_or_refused_with_its_place(text):
    try:
        tree = expression.parse(text)
    except RuleError as error:
        assert 'at character' in str(error)
    else:
        assert all(name in text for name in expression.names(tree))


@pytest.mark.parametrize(
    ('text', 'place'),
    [('abs(a)', 4), ('a.real', 2), ('a ** 2', 4), ('a[0]', 2), ('a b', 3), ('(a', 3), ('', 1), ('a > 1', 3)],
)
def test_python_outside_the_grammar_is_refused_at_its_place(text, place):
    with pytest.raises(RuleError, match=f'at character {place} '):
        expression.parse(text)


def test_a_deep_expression_is_refused_before_it_exhausts_the_stack():
    assert expression.parse('(' * 99 + 'a' + ')' * 99) == 'a'
    with pytest.raises(RuleError, match='may have 200'):
        expression.parse('(' * 5000 + 'a')


def test_backticks_quote_any_name():
    assert expression.parse('2 * `Volume (c.c.)`') == ('*', 2.0, 'Volume (c.c.)')


def test_a_result_may_be_rounded_or_missing_but_needs_its_operands():
    table = values(a=[1, 1, 1, None, None], third=[0.33, 0.34, None, None, 0.33])
    assert Arithmetic('third', 'a / 3').learn(table).holds(table).tolist() == [True, False, True, True, False]
    assert not Arithmetic('third', 'a / 3').learn(table.take(slice(2))).holds(table)[2]


def test_dates_take_day_counts_and_a_tolerance_in_days():
    table = values(['a', 'b'], a=['2020-02-27'] * 3, n=[3, 2, 1], b=['2020-03-01'] * 3)
    assert Arithmetic('b', 'a + n', 1).learn(table).holds(table).tolist() == [True, True, False]
    assert Arithmetic('n', 'b - a').learn(table).holds(table).tolist() == [True, False, False]


def test_a_division_by_zero_points_at_the_row():
    with pytest.raises(RuleError, match='divides by zero in 1 real rows, first at position 2'):
        Arithmetic('c', 'a / b').learn(values(a=[1, 2, 3], b=[1, 2, 0], c=[1, 1, 1]))


@SEEDED
@given(st.floats(-99, 99), st.floats(-1, 1), st.sampled_from([0, 0.01, 0.1, 2]))
def test_any_residual_gives_a_rounded_result_that_obeys(operand, residual, tolerance):
    table = values(a=[operand], total=[0.01])
    rule = Arithmetic('total', 'a * 1.07', tolerance).learn(table)

    table.raw['total'] = rule.result(table, np.array([residual]))

    assert rule.holds(table).all()
    assert table['total'].round(2) == table['total']


def test_single_precision_explains_an_error_only_if_many_rows_share_it():
    a, b = np.random.default_rng(0).random((2, 100), np.float32)
    single = values(a=a, b=b, c=a * b)
    whole = values(a=np.arange(100) + 5e6, b=1, c=np.arange(100) + 5e6 + (np.arange(100) == 7))

    assert Arithmetic('c', 'a * b').learn(single).holds(single).all()
    assert Arithmetic('c', 'a * b').learn(whole).holds(whole).sum() == 99
