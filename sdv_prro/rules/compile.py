"""Turn rules into factors over classes of values."""

import itertools
import math
from collections.abc import Hashable, Mapping

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from sdv_prro.columns.bins import Bins
from sdv_prro.columns.categories import Categories
from sdv_prro.columns.values import Values
from sdv_prro.rules.combinations import Combinations
from sdv_prro.rules.domain import Domain
from sdv_prro.rules.network import Factor, check_size
from sdv_prro.rules.predicates import EQUAL, GREATER, LESS, UNKNOWN, Comparison, Predicate, Test
from sdv_prro.rules.rule import Clause, Logic

# Two compared columns, in alphabetical order. It is also the variable for how their cells relate.
Pair = tuple[str, str]


def compared_pairs(rules: list[Logic | Combinations]) -> list[Pair]:
    """Every two columns that some rule compares."""
    return list(dict.fromkeys(_pair(p) for p in _predicates(rules) if isinstance(p, Comparison)))


def build_domains(
    rules: list[Logic | Combinations], coders: Mapping[str, Categories | Bins], like: Values
) -> dict[str, Domain]:
    """The classes of every column that a rule reads."""
    names = list(dict.fromkeys(name for rule in rules for name in rule.columns))
    tests = [predicate for predicate in _predicates(rules) if isinstance(predicate, Test)]
    tables = [rule for rule in rules if isinstance(rule, Combinations)]
    listed = {name: [rule.encoded(name, like) for rule in tables if name in rule.names] for name in names}
    cuts: dict[str, list[float]] = {name: [] for name in names}
    for name in names:
        if isinstance(coder := coders[name], Bins):
            literals = [like.encode(name, test.literals) for test in tests if test.column == name]
            cuts[name] = [*coder.range, *itertools.chain(*literals, *listed[name])]
    # Compared columns share their cuts, so that two cells are either the same stretch or in order.
    linked = DisjointSet(names)
    for pair in compared_pairs(rules):
        linked.merge(*pair)
    return {
        name: Domain(
            name,
            coders[name],
            like,
            [test for test in tests if test.column == name],
            listed[name],
            itertools.chain.from_iterable(cuts[other] for other in linked.subset(name)),
            compared=linked.subset_size(name) > 1,
        )
        for name in names
    }


def rule_factors(rule: Logic | Combinations, domains: Mapping[str, Domain], like: Values) -> list[Factor]:
    """Factors that all hold exactly where the rule does."""
    if isinstance(rule, Logic):
        return [_clause_factor(clause, domains, rule) for clause in rule.clauses]
    encoded = {name: rule.encoded(name, like) for name in rule.names}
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


def pair_factor(pair: Pair, domains: Mapping[str, Domain]) -> Factor:
    """How the cells of two columns can relate."""
    left, right = (domains[name] for name in pair)
    check_size([len(left.support), len(right.support), 4], f'Comparing {pair[0]} with {pair[1]}')
    table = np.zeros((len(left.support), len(right.support), 4), bool)
    below, above = left.low[:, None] - right.high, left.high[:, None] - right.low
    table[:-1, :-1, LESS] = below < 0
    table[:-1, :-1, EQUAL] = (below <= 0) & (above >= 0)
    table[:-1, :-1, GREATER] = above > 0
    table[-1, :, UNKNOWN] = table[:, -1, UNKNOWN] = True
    return Factor((*pair, pair), table)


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
    seen_from_column = [LESS, EQUAL, GREATER] if pair == predicate.columns else [GREATER, EQUAL, LESS]
    return pair, predicate.accepts(np.array([*seen_from_column, UNKNOWN]))


def _pair(comparison: Comparison) -> Pair:
    return min(comparison.columns), max(comparison.columns)


def _predicates(rules: list[Logic | Combinations]) -> list[Predicate]:
    return list(dict.fromkeys(p for rule in rules if isinstance(rule, Logic) for p in rule.predicates))
