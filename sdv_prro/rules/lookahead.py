"""The values that a column may take such that the rest of its row can still obey every rule."""

import itertools
from collections.abc import Hashable, Iterable, Mapping

import numpy as np

from sdv_prro.columns.allowed import Allowed
from sdv_prro.columns.bins import Bins
from sdv_prro.columns.categories import Categories
from sdv_prro.columns.values import Values
from sdv_prro.errors import RuleError
from sdv_prro.rules.combinations import Combinations, group_rows
from sdv_prro.rules.compile import build_domains, compared_pairs, order_factors, rule_factors
from sdv_prro.rules.formula import Arithmetic
from sdv_prro.rules.network import Network
from sdv_prro.rules.predicates import EQUAL, GREATER, LESS, UNKNOWN, relation
from sdv_prro.rules.rule import Logic, Rule

# For each column with cells that are settled: in which rows, or True for all of them.
Settled = Mapping[str, np.ndarray | bool]


class LookAhead:
    """Rules, compiled for some columns. Rules that read other columns are left for a final check."""

    def __init__(self, rules: list[Rule], coders: Mapping[str, Categories | Bins], like: Values) -> None:
        """`like` gives the categories. Raises if no row can obey the rules."""
        rules = [rule for rule in rules if set(rule.columns) <= set(coders)]
        masked = [rule for rule in rules if isinstance(rule, Logic | Combinations)]
        self.formulas = [rule for rule in rules if isinstance(rule, Arithmetic)]
        self.bins = {name: coder for name, coder in coders.items() if isinstance(coder, Bins)}
        self.domains = build_domains(masked, coders, like)
        self.pairs = compared_pairs(masked)
        self.columns = set(self.domains) | {name for rule in self.formulas for name in rule.columns}
        self._links = order_factors(self.pairs, self.domains)
        self._factors = [(rule, rule_factors(rule, self.domains, like)) for rule in masked]
        self.network = self._network(range(len(masked)))
        if culprits := self.conflict(like, {}):
            raise RuleError(
                f'No row with the values of this table can obey these rules together: {"; ".join(culprits)}.'
            )
        self.gaps = self._chain_gaps()
        self._neighbours = {name: self._bearing_on(name) for name in self.columns}

    def allowed(self, name: str, values: Values, settled: Settled) -> Allowed | None:
        """What `name` may be in each row, given the settled cells; None if no rule reads it."""
        if name not in self.columns:
            return None
        settled = {other: rows for other, rows in settled.items() if other in self._neighbours[name]}
        if name not in self.domains:
            lowest, highest = (np.full(len(values), end) for end in self.bins[name].range)
            allowed = Allowed.anything(len(values)).within(lowest, highest)
        elif partners := [other for other in settled if (min(name, other), max(name, other)) in self.pairs]:
            allowed = self._beside(name, partners, values, settled)
        else:
            feasible = self.network.feasible(name, self._evidence(values, settled), len(values))
            allowed = self.domains[name].allowed(*feasible)
        return self._solved(name, self._chained(name, allowed, values, settled), values, settled)

    def possible(self, values: Values, settled: Settled) -> np.ndarray:
        """Which rows can be completed."""
        feasible, index = self.network.feasible(None, self._evidence(values, settled), len(values))
        return feasible[index, 0]

    def conflict(self, row: Values, settled: Settled) -> list[str]:
        """The fewest rules that leave one row with no completion; empty if it has one."""
        evidence = self._evidence(row, settled)
        needed = list(range(len(self._factors)))
        if self.network.feasible(None, evidence, 1)[0].all():
            return []
        for position in list(needed):
            others = [other for other in needed if other != position]
            if not self._network(others).feasible(None, evidence, 1)[0].all():
                needed = others
        return [str(self._factors[position][0]) for position in needed]

    def _bearing_on(self, name: str) -> set[Hashable]:
        """The other columns whose cells can matter to this one."""
        scopes: list[Iterable[Hashable]] = [rule.columns for rule in self.formulas if name in rule.columns]
        scopes += [factor.variables for factor in self.network.reaching({name}, set())]
        return set(itertools.chain.from_iterable(scopes)) - {name}

    def _network(self, positions: range | list[int]) -> Network:
        factors = self._links + [factor for position in positions for factor in self._factors[position][1]]
        support = {
            v: np.ones(n, bool) for factor in factors for v, n in zip(factor.variables, factor.table.shape)
        }
        return Network(factors, support | {name: domain.support for name, domain in self.domains.items()})

    def _evidence(self, values: Values, settled: Settled) -> dict[Hashable, np.ndarray]:
        evidence: dict[Hashable, np.ndarray] = {
            name: np.where(rows, self.domains[name].classes(values.raw[name]), -1)
            for name, rows in settled.items()
            if name in self.domains
        }
        for left, right in self.pairs:
            if left in settled and right in settled:
                relations = relation(values.raw[left], values.raw[right])
                evidence[left, right] = np.where(settled[left] & settled[right], relations, -1)
        return evidence

    def _beside(self, name: str, partners: list[str], values: Values, settled: Settled) -> Allowed:
        """Cut each row's number line at its settled partners, and ask about each piece in turn."""
        grid, evidence = self.bins[name].grid, self._evidence(values, settled)
        cells = [_cells(values, settled, other) for other in partners]
        # Rows that agree on all that matters are asked about once.
        index, first = group_rows([*evidence.values(), *cells])
        evidence = {variable: classes[first] for variable, classes in evidence.items()}
        known = [np.broadcast_to(settled[other], len(values))[first] for other in partners]
        cells = [column[first] for column in cells]
        pairs = [(min(name, other), max(name, other)) for other in partners]

        def ask(example: np.ndarray) -> Allowed:
            for pair, column, rows in zip(pairs, cells, known):
                relations = relation(example, column) if pair[0] == name else relation(column, example)
                evidence[pair] = np.where(rows, relations, -1)
            return self.domains[name].allowed(*self.network.feasible(name, evidence, len(first), pairs))

        infinity = np.full(len(first), np.inf)
        points = np.sort(np.where(np.isnan(cells), np.inf, cells), axis=0)
        pieces = []
        for position, (start, end) in enumerate(
            itertools.pairwise([-infinity, *points.repeat(2, 0), infinity])
        ):
            lowest, highest = grid.above(start, position % 2 == 0), grid.below(end, position % 2 == 0)
            pieces.append(ask(lowest).within(lowest, highest).per_row())
        present, low, high = (np.concatenate(part, axis=1) for part in zip(*pieces))
        absent = ask(infinity * np.nan)
        return Allowed(index, present, absent.missing[absent.index], low, high).merged(grid)

    def _chain_gaps(self) -> dict[tuple[str, str], float]:
        """The least `b - a` that chains such as `a < x < b` demand, which classes alone cannot see."""
        direct: dict[tuple[str, str], float] = {}
        for pair in self.pairs:
            can = self.network.feasible(pair, {}, 1)[0][0]
            steps = [self.bins[name].grid.step for name in pair]
            gap = (
                0.0 if can[EQUAL] else steps[0] if steps[0] == steps[1] and steps[0] else np.finfo(float).tiny
            )
            if not can[GREATER] and can[:UNKNOWN].any():
                direct[pair] = gap
            if not can[LESS] and can[:UNKNOWN].any():
                direct[pair[1], pair[0]] = gap
        gaps = dict(direct)
        for middle in {name for pair in direct for name in pair if not self.bins[name].has_missing}:
            before = [(low, gap) for (low, high), gap in gaps.items() if high == middle]
            after = [(high, gap) for (low, high), gap in gaps.items() if low == middle]
            for low, first in before:
                for high, second in after:
                    gaps[low, high] = max(gaps.get((low, high), 0), first + second)
        cycle = {
            low for (low, high), gap in gaps.items() if low == high and gap and not self.bins[low].has_missing
        }
        if cycle:
            culprits = [str(rule) for rule, _ in self._factors if len(cycle & set(rule.columns)) > 1]
            raise RuleError(
                f'These rules put columns in a circle, so no row obeys them: {"; ".join(culprits)}.'
            )
        return {pair: gap for pair, gap in gaps.items() if pair[0] != pair[1] and gap > direct.get(pair, -1)}

    def _chained(self, name: str, allowed: Allowed, values: Values, settled: Settled) -> Allowed:
        for (low, high), gap in self.gaps.items():
            if name not in (low, high):
                continue
            other, sign = (high, -1) if name == low else (low, 1)
            bound = _cells(values, settled, other)
            if not self.bins[other].has_missing:
                bound = np.where(settled.get(other, False), bound, self.bins[other].range[sign < 0])
            # The gap is shaved so that float noise cannot push the bound one step too far.
            bound = sign * self.bins[name].grid.above(sign * bound + gap * (1 - 1e-6))
            unbounded = np.full(len(values), np.nan)
            allowed = allowed.within(bound, unbounded) if sign > 0 else allowed.within(unbounded, bound)
        return allowed

    def _solved(self, name: str, allowed: Allowed, values: Values, settled: Settled) -> Allowed:
        """Bound the last open column of each formula by the others."""
        for rule in self.formulas:
            if name not in rule.columns:
                continue
            others = [other for other in rule.columns if other != name]
            cells = values.like({column: _cells(values, settled, column) for column in rule.columns})
            last = np.all(
                [np.broadcast_to(settled.get(other, False), len(values)) for other in others], axis=0
            )
            low, high = rule.bounds(cells) if name == rule.column else rule.operand_bounds(name, cells)
            grid = self.bins[name].grid
            if last.any() or rule.column in settled:
                allowed = allowed.within(grid.above(low), grid.below(high))
                if name == rule.column:
                    allowed = allowed.only(present=~(last & np.isnan(low)))
                else:
                    allowed = allowed.only(missing=np.isnan(cells.raw[rule.column]))
        return allowed


def _cells(values: Values, settled: Settled, name: str) -> np.ndarray:
    """A column, with NaN where it is still open."""
    return (
        np.where(settled[name], values.raw[name], np.nan) if name in settled else np.full(len(values), np.nan)
    )
