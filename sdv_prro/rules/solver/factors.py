"""Turn rules into factors over classes of values."""

import itertools
import math
from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from sdv_prro.rules.combinations import Combinations
from sdv_prro.rules.precision import period_start
from sdv_prro.rules.predicates import EQUAL, GREATER, LESS, UNKNOWN, Comparison, Predicate, Test, relation
from sdv_prro.rules.rule import Clause, Logic
from sdv_prro.rules.solver.domain import Domain
from sdv_prro.rules.solver.network import Factor, check_size
from sdv_prro.table.grid import Extent
from sdv_prro.table.values import Values

# A compared column with this few possible values has a class for each, which makes the look-ahead exact.
MOST_LISTED_NUMBERS = 32


class Pair(NamedTuple):
    """Two compared columns, in alphabetical order. It is also the variable for how their cells relate."""

    left: str
    right: str
    # That of the `Comparison`.
    unit: str | None = None

    @property
    def columns(self) -> tuple[str, str]:
        """Both columns."""
        return self.left, self.right

    def partner(self, name: str) -> str:
        """The column that `name` is compared with."""
        return self.right if name == self.left else self.left


def compared_pairs(rules: list[Logic | Combinations]) -> list[Pair]:
    """Every two columns that some rule compares, and the two ends of a chain of three."""
    pairs = [_pair(predicate) for predicate in _predicates(rules) if isinstance(predicate, Comparison)]
    return list(dict.fromkeys(itertools.chain(pairs, *_trios(pairs))))


def build_domains(
    rules: list[Logic | Combinations], extents: Mapping[str, Extent], template: Values
) -> dict[str, Domain]:
    """The classes of every column that a rule reads."""
    names = list(dict.fromkeys(name for rule in rules for name in rule.columns))
    every_test = [predicate for predicate in _predicates(rules) if isinstance(predicate, Test)]
    tests = {name: [test for test in every_test if test.column == name] for name in names}
    tables = [rule for rule in rules if isinstance(rule, Combinations)]
    listed = {name: [rule.encoded(name, template) for rule in tables if name in rule.names] for name in names}
    cuts = {}
    for name in names:
        tested = [template.encode(name, x.literals) for x in tests[name] if name not in template.categories]
        cuts[name] = np.concatenate([[], *tested, *listed[name]])
    compared = set()
    for group in _linked(compared_pairs(rules)):
        named = np.concatenate([cuts[name] for name in group])
        cuts |= dict.fromkeys(group, _shared_cuts(named, [extents[name] for name in group]))
        compared |= set(group)
    return {
        name: Domain(name, extents[name], template, tests[name], listed[name], cuts[name], name in compared)
        for name in names
    }


def _shared_cuts(named: np.ndarray, columns: list[Extent]) -> np.ndarray:
    """Compared columns share their cuts, so that two cells are either the same stretch or in order."""
    cuts = [named]
    for extent in columns:
        grid, (lowest, highest) = extent.grid, extent.range
        # With a cut on each side of a named value, any value in a stretch has another of its class beyond it.
        cuts += [np.array(extent.range), grid.above(named, strict=True), grid.below(named, strict=True)]
        if 0 < highest - lowest <= grid.step * MOST_LISTED_NUMBERS:
            cuts.append(grid.snap(np.arange(lowest, highest, grid.step)))
    return np.concatenate(cuts)


def _linked(pairs: list[Pair]) -> list[list[str]]:
    """The groups of columns that comparisons join, each in alphabetical order."""
    groups = DisjointSet(name for pair in pairs for name in pair.columns)
    for pair in pairs:
        groups.merge(*pair.columns)
    return [sorted(group) for group in groups.subsets()]


def _trios(pairs: list[Pair]) -> list[tuple[Pair, ...]]:
    """The three pairs of each group of three columns that are compared exactly."""
    groups = [group for group in _linked([pair for pair in pairs if not pair.unit]) if len(group) == 3]
    return [tuple(Pair(*names) for names in itertools.combinations(group, 2)) for group in groups]


def rule_factors(rule: Logic | Combinations, domains: Mapping[str, Domain], template: Values) -> list[Factor]:
    """Factors that all hold exactly where the rule does."""
    if isinstance(rule, Logic):
        return [_clause_factor(clause, domains, rule) for clause in rule.clauses]
    encoded = {name: rule.encoded(name, template) for name in rule.names}
    exists = np.all([domains[name].has(raw) for name, raw in encoded.items()], axis=0)
    classes = [domains[name].classes(raw[exists]) for name, raw in encoded.items()]
    shape = [len(domains[name].support) for name in rule.names]
    if rule.forbidden or len(shape) == 2 or math.prod(shape) <= max(exists.sum(), 1) * sum(shape):
        check_size(shape, f"The rule '{rule}'")
        table = np.full(shape, rule.forbidden)
        table[tuple(classes)] = not rule.forbidden
        return [Factor(rule.names, table)]
    # A variable for "which combination" spares a table over all the columns.
    check_size([int(exists.sum()), max(shape)], f"The rule '{rule}'")
    which = object()
    return [
        Factor((which, name), column[:, None] == np.arange(size))
        for name, column, size in zip(rule.names, classes, shape)
    ]


def order_factors(pairs: list[Pair], domains: Mapping[str, Domain]) -> list[Factor]:
    """What being numbers demands of the relations between compared columns."""
    transitive = np.zeros((4, 4, 4), bool)
    a, b, c = np.array(list(itertools.product([0, 1, 2, np.nan], repeat=3))).T
    transitive[relation(a, b), relation(a, c), relation(b, c)] = True
    return [_pair_factor(pair, domains) for pair in pairs] + [
        Factor(trio, transitive) for trio in _trios(pairs)
    ]


def _pair_factor(pair: Pair, domains: Mapping[str, Domain]) -> Factor:
    left, right = (domains[name] for name in pair.columns)
    check_size([len(left.support), len(right.support), 4], f'Comparing {pair.left} with {pair.right}')
    table = np.zeros((len(left.support), len(right.support), 4), bool)
    low, high = (period_start(end, pair.unit)[:, None] for end in (left.low, left.high))
    right_low, right_high = (period_start(end, pair.unit) for end in (right.low, right.high))
    table[:-1, :-1, LESS] = low < right_high
    table[:-1, :-1, EQUAL] = (low <= right_high) & (high >= right_low)
    table[:-1, :-1, GREATER] = high > right_low
    table[-1, :, UNKNOWN] = table[:, -1, UNKNOWN] = True
    return Factor((*pair.columns, pair), table)


def _clause_factor(clause: Clause, domains: Mapping[str, Domain], rule: Logic) -> Factor:
    truths = [_truth(predicate, domains) for predicate in clause.predicates]
    sizes = {variable: len(truth) for variable, truth in truths}
    check_size(list(sizes.values()), f"The rule '{rule}'")
    spread = [
        truth.reshape([-1 if other == variable else 1 for other in sizes]) for variable, truth in truths
    ]
    return Factor(tuple(sizes), clause.combine(spread))


def _truth(predicate: Predicate, domains: Mapping[str, Domain]) -> tuple[Hashable, np.ndarray]:
    if isinstance(predicate, Test):
        return predicate.column, predicate.truth(domains[predicate.column].examples)
    pair = _pair(predicate)
    seen_from_column = [LESS, EQUAL, GREATER] if pair.columns == predicate.columns else [GREATER, EQUAL, LESS]
    return pair, predicate.accepts(np.array([*seen_from_column, UNKNOWN]))


def _pair(comparison: Comparison) -> Pair:
    return Pair(min(comparison.columns), max(comparison.columns), comparison.unit)


def _predicates(rules: list[Logic | Combinations]) -> list[Predicate]:
    return list(dict.fromkeys(p for rule in rules if isinstance(rule, Logic) for p in rule.predicates))
