"""The values that a column may take such that the rest of its row can still obey every rule."""

import itertools
from collections.abc import Hashable, Iterable, Mapping

import numpy as np

from sdv_prro.errors import RuleError
from sdv_prro.rules.combinations import Combinations
from sdv_prro.rules.formula import Arithmetic
from sdv_prro.rules.precision import period_start
from sdv_prro.rules.predicates import relation
from sdv_prro.rules.rule import Logic, Rule
from sdv_prro.rules.solver import bounds
from sdv_prro.rules.solver.chains import Chains
from sdv_prro.rules.solver.factors import Pair, build_domains, compared_pairs, order_factors, rule_factors
from sdv_prro.rules.solver.network import Network
from sdv_prro.rules.solver.settled import Given, Settled, settled_cells, with_cells
from sdv_prro.rules.split_date import SplitDate, as_written
from sdv_prro.table.allowed import Allowed
from sdv_prro.table.grid import Extent
from sdv_prro.table.rows import group_rows
from sdv_prro.table.values import Values, dates_from_numbers


class LookAhead:
    """Rules, compiled for some columns. Rules that read other columns are left for a final check."""

    def __init__(self, rules: list[Rule], extents: Mapping[str, Extent], template: Values) -> None:
        """`template` gives the categories. Raises if no row can obey the rules."""
        self.rules, self.template = rules, template
        # Of the numbers and dates alone.
        self.extents = {name: extent for name, extent in extents.items() if name not in template.categories}
        rules = [as_written(rule) for rule in rules]
        self.dates = {x.name: x for x in rules if isinstance(x, SplitDate) and x.name in self.extents}
        rules = [rule for rule in rules if set(rule.columns) <= set(extents)]
        masked = [rule for rule in rules if isinstance(rule, Logic | Combinations)]
        self.formulas = [rule for rule in rules if isinstance(rule, Arithmetic)]
        self.domains = build_domains(masked, extents, template)
        self.pairs = compared_pairs(masked)
        self.columns = {*self.domains, *self.dates}
        self.columns |= {name for rule in [*self.formulas, *self.dates.values()] for name in rule.columns}
        self._links = order_factors(self.pairs, self.domains)
        self._factors = [(rule, rule_factors(rule, self.domains, template)) for rule in masked]
        self.network = self._network(range(len(masked)))
        self.chains = Chains(
            {pair: self.network.feasible(pair, {}, 1)[0][0] for pair in self.pairs if not pair.unit},
            self.extents,
        )
        in_circle = [str(rule) for rule in masked if len(self.chains.circle & set(rule.columns)) > 1]
        if culprits := self._fewest_culprits({}) or in_circle:
            raise RuleError(
                f'No row with the values of this table can obey these rules together: {"; ".join(culprits)}.'
            )
        self._neighbours = {
            name: self._bearing_on(name) for name in self.columns & {*self.domains, *self.extents}
        }

    def allowed(self, name: str, values: Values, settled: Settled) -> Allowed | None:
        """What `name` may be in each row, given the settled cells; None if no rule reads it."""
        if name not in self._neighbours:
            return None
        settled = {other: rows for other, rows in settled.items() if other in self._neighbours[name]}
        if name not in self.domains:
            allowed = Allowed.between(len(values), *self.extents[name].range)
        elif pairs := [pair for pair in self.pairs if name in pair.columns and pair.partner(name) in settled]:
            allowed = self._beside(name, pairs, values, settled)
        else:
            feasible = self.network.feasible(name, self._evidence(values, settled), len(values))
            allowed = self.domains[name].allowed(*feasible)
        if name not in self.extents:
            return allowed
        extent, allowed = self.extents[name], self.chains.narrow(name, allowed, values, settled)
        if name in self.dates and settled.keys() & self.dates[name].parts:
            allowed = allowed.shared_with(
                bounds.matching_days(self.dates[name], extent, values, settled), extent.grid
            )
        for rule in self.formulas:
            if name in rule.columns:
                allowed = bounds.narrow_by_formula(rule, name, extent.grid, allowed, values, settled)
        return allowed

    def deduced(self, values: Values, given: Given) -> tuple[Values, Given]:
        """Partial rows, with the open cells filled in that the given ones decide, or force out of range."""
        operands = [(rule, name) for rule in self.formulas for name in rule.operands if name in self.extents]
        # One pass for each formula carries a known result down the longest chain of them.
        for rule, name in operands * len(self.formulas):
            if rule.column in given:
                cells = bounds.decided(rule, name, self.extents[name], values, given)
                values, given = with_cells(values, given, name, cells)
        compared = [pair.columns for pair in self.pairs]
        for name, partner in [*compared, *(names[::-1] for names in compared)]:
            if partner in given and (stuck := ~self.possible(values, given)).any():
                for cells in bounds.just_past_range(
                    self.extents[name], settled_cells(values, given, partner)
                ):
                    helps = stuck & self.possible(*with_cells(values, given, name, cells))
                    values, given = with_cells(values, given, name, np.where(helps, cells, np.nan))
        return values, given

    def possible(self, values: Values, settled: Settled) -> np.ndarray:
        """Which rows can be completed."""
        satisfiable = self.network.satisfiable(self._evidence(values, settled), len(values))
        return np.logical_and.reduce([satisfiable, *self._can_hold(values, settled).values()])

    def conflict(self, row: Values, settled: Settled) -> list[str]:
        """The fewest rules that leave one row with no completion; empty if it has one."""
        failing = [text for text, can_hold in self._can_hold(row, settled).items() if not can_hold.all()]
        return failing[:1] or self._fewest_culprits(self._evidence(row, settled))

    def _can_hold(self, values: Values, settled: Settled) -> dict[str, np.ndarray]:
        """For the text of each split date and formula, the rows in which that rule alone can still hold."""
        checks = {}
        for name, date in self.dates.items():
            if settled.keys() & date.parts:
                first, last = dates_from_numbers(np.array(self.extents[name].range)).date
                checks[f'{date} from {first} to {last}'] = bounds.date_can_hold(
                    date, self.extents[name], values, settled
                )
        return checks | {
            str(x): bounds.formula_can_hold(x, self.extents, values, settled) for x in self.formulas
        }

    def _fewest_culprits(self, evidence: Mapping[Hashable, np.ndarray]) -> list[str]:
        if self.network.satisfiable(evidence, 1)[0]:
            return []
        needed = list(range(len(self._factors)))
        for position in list(needed):
            others = [other for other in needed if other != position]
            if not self._network(others).satisfiable(evidence, 1)[0]:
                needed = others
        return [str(self._factors[position][0]) for position in needed]

    def _bearing_on(self, name: str) -> set[Hashable]:
        """The other columns whose cells can matter to this one."""
        scopes: list[Iterable[Hashable]] = [rule.columns for rule in self.formulas if name in rule.columns]
        scopes += [factor.variables for factor in self.network.reaching({name}, set())]
        scopes += [self.dates[name].parts] if name in self.dates else []
        return set(itertools.chain.from_iterable(scopes)) - {name}

    def _network(self, positions: range | list[int]) -> Network:
        factors = self._links + [factor for position in positions for factor in self._factors[position][1]]
        support = {
            v: np.ones(n, bool) for factor in factors for v, n in zip(factor.variables, factor.table.shape)
        }
        return Network(factors, support | {name: domain.support for name, domain in self.domains.items()})

    def _evidence(self, values: Values, settled: Settled) -> dict[Hashable, np.ndarray]:
        evidence: dict[Hashable, np.ndarray] = {
            name: self.domains[name].classes(values.raw[name]) for name in settled if name in self.domains
        }
        for name, rows in settled.items():
            if name in evidence and rows is not True:
                evidence[name] = np.where(rows, evidence[name], -1)
        for pair in self.pairs:
            left, right, unit = pair
            if left in settled and right in settled:
                relations = relation(values.raw[left], values.raw[right], unit)
                evidence[pair] = np.where(settled[left] & settled[right], relations, -1)
        return evidence

    def _beside(self, name: str, pairs: list[Pair], values: Values, settled: Settled) -> Allowed:
        """Cut each row's number line at its settled partners, and ask about each piece in turn."""
        grid, evidence = self.extents[name].grid, self._evidence(values, settled)
        partners = [pair.partner(name) for pair in pairs]
        cells = [settled_cells(values, settled, other) for other in partners]
        # Rows that agree on all that matters are asked about once.
        index, first = group_rows([*evidence.values(), *cells])
        evidence = {variable: classes[first] for variable, classes in evidence.items()}
        known = [np.broadcast_to(settled[other], len(values))[first] for other in partners]
        cells = [column[first] for column in cells]

        def ask(example: np.ndarray) -> Allowed:
            for pair, column, rows in zip(pairs, cells, known):
                left, right = (example, column) if pair.left == name else (column, example)
                evidence[pair] = np.where(rows, relation(left, right, pair.unit), -1)
            return self.domains[name].allowed(*self.network.feasible(name, evidence, len(first), pairs))

        infinity = np.full(len(first), np.inf)
        # A partner that stands for a whole day cuts the line at both ends of that day.
        cuts = [
            period_start(column, pair.unit, later)
            for pair, column in zip(pairs, cells)
            for later in ((0, 1) if pair.unit else (0,))
        ]
        points = np.sort(np.where(np.isnan(cuts), np.inf, cuts), axis=0)
        pieces = []
        for position, (start, end) in enumerate(
            itertools.pairwise([-infinity, *points.repeat(2, 0), infinity])
        ):
            lowest, highest = grid.above(start, position % 2 == 0), grid.below(end, position % 2 == 0)
            pieces.append(ask(lowest).within(lowest, highest).per_row())
        present, low, high = (np.concatenate(part, axis=1) for part in zip(*pieces))
        absent = ask(infinity * np.nan)
        return Allowed(index, present, absent.missing[absent.index], low, high).merged(grid)
