"""What every rule can do, and the rules that are plain logic."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sdv_prro.rules.predicates import ORDERINGS, Comparison, Predicate, Test
from sdv_prro.state import saved_as
from sdv_prro.table.values import Values


class Rule(ABC):
    """A statement about each row. `str` gives it in words."""

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """The columns that the rule reads."""

    @abstractmethod
    def holds(self, values: Values) -> np.ndarray:
        """Which rows obey the rule."""

    def learn(self, values: Values) -> 'Rule':
        """The rule, completed with what it takes from the real rows."""
        return self

    def named(self) -> list[tuple[str, Any]]:
        """Each (column, value) that the user wrote in the rule, apart from thresholds."""
        return []


@saved_as('clause')
@dataclass(frozen=True)
class Clause:
    """If every statement of `when` is true, so is `then`."""

    when: tuple[Predicate, ...]
    then: Predicate

    @property
    def predicates(self) -> tuple[Predicate, ...]:
        """Every statement, `then` last."""
        return (*self.when, self.then)

    def combine(self, truths: list[np.ndarray]) -> np.ndarray:
        """The clause's truth, given that of its `predicates`. The arrays may broadcast."""
        *conditions, holds = truths
        for condition in conditions:
            holds = holds | ~condition
        return holds


@saved_as('logic')
@dataclass(frozen=True)
class Logic(Rule):
    """Clauses that all hold."""

    clauses: tuple[Clause, ...]
    text: str

    @classmethod
    def if_then(cls, when: list[Predicate], then: list[Predicate], both_ways: bool = False) -> 'Logic':
        """`then` wherever `when`, and with `both_ways` nowhere else."""
        clauses = [Clause(tuple(when), result) for result in then]
        clauses += [Clause(tuple(then), condition) for condition in when if both_ways]
        condition, result = (' and '.join(map(str, part)) for part in (when, then))
        text = f'{result} exactly when {condition}' if both_ways else f'if {condition} then {result}'
        return cls(tuple(clauses), text if when else result)

    @property
    def predicates(self) -> list[Predicate]:
        """Every statement, once."""
        return list(dict.fromkeys(predicate for clause in self.clauses for predicate in clause.predicates))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for predicate in self.predicates for column in predicate.columns))

    def holds(self, values: Values) -> np.ndarray:
        truth = {predicate: predicate.truth(values) for predicate in self.predicates}
        return np.all([clause.combine([truth[p] for p in clause.predicates]) for clause in self.clauses], 0)

    def named(self) -> list[tuple[str, Any]]:
        tests = [p for p in self.predicates if isinstance(p, Test) and p.operator not in ORDERINGS]
        return [(test.column, literal) for test in tests for literal in test.literals]

    def __str__(self) -> str:
        return self.text


@saved_as('ascending')
@dataclass(frozen=True)
class Ascending(Logic):
    """SDV's `Inequality` and `Range`: any two of the cells that are present are in order."""

    @classmethod
    def of(cls, names: list[str], strict: bool) -> 'Ascending':
        """The rule for these columns, lowest first."""
        sign = '<' if strict else '<='
        clauses = [
            Clause(tuple(Test(name, 'not in', (None,)) for name in (low, high)), Comparison(low, sign, high))
            for low, high in itertools.combinations(names, 2)
        ]
        return cls(tuple(clauses), f' {sign} '.join(names))

    def learn(self, values: Values) -> 'Ascending':
        # SDV reads the dates' formats for an `Inequality`, but not for a `Range`.
        by_formats = len(self.columns) == 2
        clauses = [
            replace(clause, then=clause.then.at_real_precision(values, by_formats))
            for clause in self.clauses
            if isinstance(clause.then, Comparison)
        ]
        return replace(self, clauses=tuple(clauses))


@saved_as('increments')
@dataclass(frozen=True)
class Increments(Rule):
    """A number that is a multiple of `step`, or missing."""

    column: str
    step: float

    @property
    def columns(self) -> list[str]:
        return [self.column]

    def holds(self, values: Values) -> np.ndarray:
        return ~(values.raw[self.column] % self.step > 0)

    def __str__(self) -> str:
        return f'{self.column} is a multiple of {self.step}'


def named_values(rules: Iterable[Rule], column: str) -> list[Any]:
    """The values of a column that rules spell out. They are no secret: whoever wrote them knew them."""
    return [value for rule in rules for name, value in rule.named() if name == column]
