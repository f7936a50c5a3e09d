"""The statements that an if-then rule is made of."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import InputError, RuleError, nearest
from sdv_prro.rules.precision import coarser_unit, period_start
from sdv_prro.state import saved_as
from sdv_prro.table.values import Values

ORDERINGS = {'<': operator.lt, '<=': operator.le, '>': operator.gt, '>=': operator.ge}
OPERATORS = ('==', '!=', *ORDERINGS, 'in', 'not in')
RETYPE = "Set a column's sdtype with metadata.update_column."
# How two cells relate.
LESS, EQUAL, GREATER, UNKNOWN = range(4)
_RELATIONS = {
    '<': [LESS],
    '<=': [LESS, EQUAL],
    '>': [GREATER],
    '>=': [GREATER, EQUAL],
    '==': [EQUAL],
    '!=': [LESS, GREATER, UNKNOWN],
}


@dataclass(frozen=True)
class Column:
    """Another column of the same row, as an operand in an `IfThen`. In JSON it is `{"column": name}`.

    Args:
        name: The column, or the `name` of a `DateParts`. Both sides must be numbers, or both dates.

    Example:
        >>> from sdv_prro import Column, IfThen
        >>> rule = IfThen(when={'paid': True}, then={'paid_on': {'>=': Column('ordered_on')}})
        >>> print(rule)
        if paid == True then paid_on >= ordered_on
    """

    name: str

    def __repr__(self) -> str:
        return f'Column({self.name!r})'


@saved_as('test')
@dataclass(frozen=True)
class Test:
    """A column against constants. Equality is `in` with one value; an ordering has one value."""

    __test__ = False

    column: str
    operator: str
    literals: tuple[Any, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns read."""
        return (self.column,)

    def truth(self, values: Values) -> np.ndarray:
        """Where the statement is true. A missing cell equals None and fails every ordering."""
        try:
            if self.operator in ORDERINGS:
                return ORDERINGS[self.operator](values.numeric(self.column), self._threshold(values))
            raw, named = values.raw[self.column], values.encode(self.column, self.literals)
        except InputError as error:
            reason = str(error)
            if self.column in values.categories:
                reason = 'Only numbers and dates have an order, so list the categories.'
            raise RuleError(f'Cannot test whether {self}. {reason}') from error
        listed = np.isin(raw, named) | (np.isnan(raw) & np.isnan(named).any())
        return listed if self.operator == 'in' else ~listed

    def _threshold(self, values: Values) -> float:
        if self.column not in values.categories:
            return values.encode(self.column, self.literals)[0]
        labels = values.categories[self.column]
        if not len(labels):
            return np.nan
        dates: dict[str, str | None] = {self.column: None} if isinstance(labels[0], pd.Timestamp) else {}
        return Values({}, dates=dates).encode(self.column, self.literals)[0]

    def __str__(self) -> str:
        if len(self.literals) != 1:
            return f'{self.column} {self.operator} {list(self.literals)!r}'
        sign = {'in': '==', 'not in': '!='}.get(self.operator, self.operator)
        return f'{self.column} {sign} {self.literals[0]!r}'


@saved_as('comparison')
@dataclass(frozen=True)
class Comparison:
    """A column against another column."""

    column: str
    operator: str
    other: str
    # For dates: the NumPy unit, such as 'D', that both are cut down to first.
    unit: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns read."""
        return (self.column, self.other)

    def truth(self, values: Values) -> np.ndarray:
        """Where the statement is true."""
        mixes_kinds = (self.column in values.dates) != (self.other in values.dates)
        if mixes_kinds or set(self.columns) & set(values.categories):
            raise RuleError(
                f"Cannot test whether {self}: both must be 'numerical', or both 'datetime'. {RETYPE}"
            )
        values.check_one_clock(self.columns)
        return self.accepts(relation(values.raw[self.column], values.raw[self.other], self.unit))

    def at_real_precision(self, values: Values, by_formats: bool) -> 'Comparison':
        """The same at the precision of the coarser of two dates, if more of these rows obey that.

        With `by_formats`, as many rows are enough where both columns have a format.
        """
        coarse = replace(self, unit=coarser_unit(values, self.columns))
        gain = coarse.truth(values).sum() - self.truth(values).sum()
        is_declared = by_formats and all(values.dates.get(name) for name in self.columns)
        return coarse if gain > 0 or (gain == 0 and is_declared) else self

    def accepts(self, relations: np.ndarray) -> np.ndarray:
        """Which of the `relations` of `column` to `other` make the statement true."""
        return np.isin(relations, _RELATIONS[self.operator])

    def __str__(self) -> str:
        return f'{self.column} {self.operator} {self.other}'


Predicate = Test | Comparison


def relation(left: np.ndarray, right: np.ndarray, unit: str | None = None) -> np.ndarray:
    """For each pair of cells: LESS, EQUAL, GREATER, or UNKNOWN if one is missing."""
    left, right = period_start(left, unit), period_start(right, unit)
    return np.select([left < right, left == right, left > right], [LESS, EQUAL, GREATER], UNKNOWN)


def parse_predicates(statement: Any, part: str) -> list[Predicate]:
    """Read the `when` or the `then` of a rule."""
    if not isinstance(statement, Mapping):
        raise RuleError(f"'{part}' must be a dict of column names and values, not {statement!r}.")
    predicates = []
    for column, test in statement.items():
        if not isinstance(test, Mapping) or set(test) == {'column'}:
            is_list = pd.api.types.is_list_like(test) and not _column_name(test)
            test = {'in': test} if is_list else {'==': test}
        if not test:
            raise RuleError(f"'{part}' says nothing about column {column!r}.")
        predicates += [_predicate(str(column), sign, operand) for sign, operand in test.items()]
    return predicates


def rows_meeting(statement: Any, part: str, values: Values) -> np.ndarray:
    """Which rows meet the `when` or the `then` of a rule."""
    met = np.ones(len(values), bool)
    for predicate in parse_predicates(statement, part):
        met &= predicate.truth(values)
    return met


def _column_name(operand: Any) -> str | None:
    if isinstance(operand, Mapping) and set(operand) == {'column'}:
        return str(operand['column'])
    return str(operand.name) if isinstance(operand, Column) else None


def _predicate(column: str, sign: str, operand: Any) -> Predicate:
    if sign not in OPERATORS:
        raise RuleError(
            f'Unknown operator {sign!r} for column {column!r}.{nearest(sign, OPERATORS)} '
            f'The operators are {", ".join(OPERATORS)}.'
        )
    if other := _column_name(operand):
        if sign not in _RELATIONS or other == column:
            raise RuleError(f'Cannot test whether {column} {sign} {other}.')
        return Comparison(column, sign, other)
    takes_list = sign in ('in', 'not in')
    literals = tuple(operand) if takes_list and pd.api.types.is_list_like(operand) else (operand,)
    if any(pd.api.types.is_list_like(literal) or _column_name(literal) for literal in literals):
        raise RuleError(f'Column {column!r}: {sign!r} cannot take {operand!r}.')
    if sign in ORDERINGS and pd.isna(operand):
        raise RuleError(f"Column {column!r}: nothing is {sign} a missing value. Use '==' or '!=' with None.")
    return Test(column, {'==': 'in', '!=': 'not in'}.get(sign, sign), literals)
