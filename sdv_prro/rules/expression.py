"""Arithmetic over columns. The text is parsed to a tree of four operators and never run as Python."""

import operator
import re
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np

from sdv_prro.errors import RuleError

# A number, a column name, or (sign, left, right).
Tree = float | str | tuple[Any, ...]

MAX_TOKENS = 200
_SIGNS = {'+': operator.add, '-': operator.sub, '*': operator.mul, '/': operator.truediv}
_INVERSE = {'+': operator.sub, '-': operator.add, '*': operator.truediv, '/': operator.mul}
_TOKEN = re.compile(
    r'(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<name>[^\W\d]\w*)|`(?P<quoted>[^`]+)`|(?P<sign>\S)'
)


def parse(text: str) -> Tree:
    """Read numbers, names (in backticks if need be), `+ - * /` and brackets."""
    if not isinstance(text, str):
        raise RuleError(f'An expression must be text, not {text!r}.')
    tokens = list(_TOKEN.finditer(text))[::-1]
    if len(tokens) > MAX_TOKENS:
        raise RuleError(f'An expression may have {MAX_TOKENS} names, numbers and signs, not {len(tokens)}.')

    def fail(expected: str) -> NoReturn:
        place = tokens[-1].start() if tokens else len(text)
        raise RuleError(
            f'Expected {expected} at character {place + 1} of the expression {text!r}. '
            'It may hold numbers, column names (in `backticks` if need be), + - * / and brackets.'
        )

    def accept(signs: str) -> str | None:
        return tokens.pop()['sign'] if tokens and tokens[-1]['sign'] in set(signs) else None

    def chain(signs: str, read_term: Callable[[], Tree]) -> Tree:
        tree = read_term()
        while sign := accept(signs):
            tree = (sign, tree, read_term())
        return tree

    def sum_of_products() -> Tree:
        return chain('+-', lambda: chain('*/', operand))

    def operand() -> Tree:
        if sign := accept('+-'):
            return (sign, 0.0, operand())
        if accept('('):
            tree = sum_of_products()
            return tree if accept(')') else fail("')'")
        if not tokens or tokens[-1]['sign']:
            fail('a number or a column name')
        token = tokens.pop()
        return float(token['number']) if token['number'] else token['name'] or token['quoted']

    tree = sum_of_products()
    return fail('one of + - * /') if tokens else tree


def names(tree: Tree) -> list[str]:
    """The column names in the tree, as often as they occur."""
    if isinstance(tree, tuple):
        return names(tree[1]) + names(tree[2])
    return [tree] if isinstance(tree, str) else []


def evaluate(tree: Tree, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """The value in each row: NaN if an operand is missing, infinite after a division by zero."""
    if not isinstance(tree, tuple):
        return columns[tree] if isinstance(tree, str) else np.array(tree)
    left, right = evaluate(tree[1], columns), evaluate(tree[2], columns)
    with np.errstate(all='ignore'):
        result = _SIGNS[tree[0]](left, right)
    undefined = np.isinf(left) | np.isinf(right) | np.isnan(result)
    return np.where(np.isnan(left) | np.isnan(right), np.nan, np.where(undefined, np.inf, result))


def solve(tree: Tree, name: str, result: np.ndarray, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """The value of `name`, which occurs once, for which the tree gives `result`."""
    if not isinstance(tree, tuple):
        return result
    sign, left, right = tree
    on_left = name in names(left)
    other = evaluate(right if on_left else left, columns)
    with np.errstate(all='ignore'):
        inner = _INVERSE[sign](result, other) if on_left or sign in '+*' else _SIGNS[sign](other, result)
    return solve(left if on_left else right, name, inner, columns)


def date_count(tree: Tree, dates: Mapping[str, Any]) -> int:
    """The dates added less the dates subtracted: 1 for a date, 0 for a number, else meaningless."""
    if not isinstance(tree, tuple):
        return int(tree in dates)
    left, right = date_count(tree[1], dates), date_count(tree[2], dates)
    if tree[0] in '*/' and (left or right):
        raise RuleError('A date cannot be multiplied or divided.')
    return left - right if tree[0] == '-' else left + right
