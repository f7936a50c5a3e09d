"""Which values of one variable leave a set of boolean tables satisfiable, by variable elimination."""

import math
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from sdv_prro.errors import LimitError
from sdv_prro.table.rows import group_rows

MAX_CELLS = 100_000_000
# Rows are split into smaller batches rather than build a larger table than this.
BATCH_CELLS = 30_000_000
# Below this size, planning an einsum costs more than it saves.
PLANNED_CELLS = 50_000
# Evidence with this few combinations is answered for all of them, once.
MOST_REMEMBERED_PATTERNS = 128
_ROWS = object()


@dataclass(frozen=True)
class Factor:
    """Which combinations of some variables are allowed: one axis for each."""

    variables: tuple[Hashable, ...]
    table: np.ndarray


def check_size(shape: list[int], what: object) -> None:
    """Refuse a table that is too large, before it is built."""
    if math.prod(shape) > MAX_CELLS:
        raise LimitError(
            f'{what} ties {math.prod(shape):,} combinations of values together, and the limit is '
            f'{MAX_CELLS:,}. Use fewer columns in one rule, or fewer rules that link the same columns.'
        )


class Network:
    """Factors over variables. Evidence gives each row's value of some variables, or -1 where it is open."""

    def __init__(self, factors: list[Factor], support: Mapping[Hashable, np.ndarray]) -> None:
        """`support` says which values each open variable can take."""
        self.factors = factors
        self.support = support
        self._answers: dict[Hashable, np.ndarray] = {}

    def feasible(
        self,
        query: Hashable | None,
        evidence: Mapping[Hashable, np.ndarray],
        rows: int,
        supposed: Collection[Hashable] = (),
    ) -> tuple[np.ndarray, np.ndarray]:
        """`[patterns, values]` of `query` with which a row can be completed, and each row's pattern.

        Only factors that open variables join to `query`, or to evidence that is merely `supposed`, are read.
        With no query, all are, and the one value says whether the row can be completed at all.
        """
        fixed = {variable for variable, values in evidence.items() if values.min(initial=0) >= 0} - {query}
        factors = self.factors if query is None else self.reaching({query, *supposed}, fixed)
        touched = {variable for factor in factors for variable in factor.variables}
        relevant = [variable for variable in evidence if variable in touched and variable != query]
        shape = [len(self.support[variable]) for variable in relevant]
        if fixed.issuperset(relevant) and math.prod(shape) <= MOST_REMEMBERED_PATTERNS:
            if (key := (query, tuple(relevant), tuple(supposed))) not in self._answers:
                every = dict(zip(relevant, np.indices(shape).reshape(len(shape), math.prod(shape))))
                self._answers[key] = self._answer(factors, every, fixed, query, math.prod(shape))
            index = np.zeros(rows, np.intp)
            for variable, size in zip(relevant, shape):
                index = index * size + evidence[variable]
            return self._answers[key], index
        index, first = group_rows([evidence[variable] for variable in relevant])
        distinct = {variable: evidence[variable][first] for variable in relevant}
        return self._answer(factors, distinct, fixed, query, len(first)), index

    def satisfiable(self, evidence: Mapping[Hashable, np.ndarray], rows: int) -> np.ndarray:
        """Which rows can be completed."""
        feasible, index = self.feasible(None, evidence, rows)
        return feasible[index, 0]

    def _answer(
        self,
        factors: list[Factor],
        evidence: Mapping[Hashable, np.ndarray],
        fixed: set[Hashable],
        query: Hashable | None,
        rows: int,
    ) -> np.ndarray:
        order, cells = self._plan(factors, fixed, query)
        batch = max(BATCH_CELLS // cells, 1)
        parts = []
        for start in range(0, max(rows, 1), batch):
            part = {variable: values[start : start + batch] for variable, values in evidence.items()}
            parts.append(self._eliminate(factors, part, fixed, order, query, min(batch, rows - start)))
        return np.concatenate(parts)

    def reaching(self, start: set[Hashable], fixed: set[Hashable]) -> list[Factor]:
        """The factors that variables outside `fixed` join to those of `start`."""
        reached, found, rest = set(start), [], self.factors
        while touching := [factor for factor in rest if reached.intersection(factor.variables)]:
            rest = [factor for factor in rest if not reached.intersection(factor.variables)]
            reached |= {variable for factor in touching for variable in factor.variables} - fixed
            found += touching
        return found

    def _plan(
        self, factors: list[Factor], fixed: set[Hashable], query: Hashable
    ) -> tuple[list[Hashable], int]:
        """Eliminate the variable with the smallest result first. Also gives the largest size for one row."""
        neighbours: dict[Hashable, set[Hashable]] = {}
        per_row, largest = set(), 1
        for factor in factors:
            scope = [variable for variable in factor.variables if variable not in fixed]
            for variable in scope:
                neighbours.setdefault(variable, set()).update(set(scope) - {variable})
            if len(scope) < len(factor.variables):
                per_row.update(scope)
                largest = max(largest, math.prod(len(self.support[variable]) for variable in scope))

        def shape(variable: Hashable) -> list[int]:
            return [len(self.support[other]) for other in neighbours[variable]]

        order = []
        while pending := [variable for variable in neighbours if variable != query]:
            variable = min(pending, key=lambda candidate: math.prod(shape(candidate)))
            check_size(shape(variable), 'This set of rules')
            largest = max(largest, math.prod(shape(variable)))
            linked = neighbours.pop(variable)
            for other in linked:
                neighbours[other] = (neighbours[other] | linked) - {other, variable}
            order.append(variable)
        return order, largest

    def _eliminate(
        self,
        factors: list[Factor],
        evidence: Mapping[Hashable, np.ndarray],
        fixed: set[Hashable],
        order: list[Hashable],
        query: Hashable | None,
        rows: int,
    ) -> np.ndarray:
        pending = [_observed(factor, evidence, fixed) for factor in factors]
        for variable in order:
            touching = [factor for factor in pending if variable in factor.variables]
            pending = [factor for factor in pending if variable not in factor.variables]
            touching.append(self._own_values(variable, evidence))
            rest = [other for factor in touching for other in factor.variables if other != variable]
            pending.append(_exists(touching, tuple(dict.fromkeys(rest))))
        allowed = np.ones((rows, 1), bool) if query is None else np.tile(self.support[query], (rows, 1))
        for factor in pending:
            table = factor.table.T if factor.variables[-1:] == (_ROWS,) else factor.table
            allowed &= table[:, None] if factor.variables == (_ROWS,) else table
        return allowed

    def _own_values(self, variable: Hashable, evidence: Mapping[Hashable, np.ndarray]) -> Factor:
        support = self.support[variable]
        if variable not in evidence:
            return Factor((variable,), support)
        given = evidence[variable][:, None]
        return Factor((_ROWS, variable), np.where(given < 0, support, given == np.arange(len(support))))


def _observed(factor: Factor, evidence: Mapping[Hashable, np.ndarray], fixed: set[Hashable]) -> Factor:
    axes = [axis for axis, variable in enumerate(factor.variables) if variable in fixed]
    if not axes:
        return factor
    table = np.moveaxis(factor.table, axes, range(len(axes)))
    rest = (variable for variable in factor.variables if variable not in fixed)
    return Factor((_ROWS, *rest), table[tuple(evidence[factor.variables[axis]] for axis in axes)])


def _exists(factors: list[Factor], keep: tuple[Hashable, ...]) -> Factor:
    """Where some value of the variables outside `keep` satisfies every factor."""
    # Factors with one scope are merged first, since an einsum takes few operands.
    merged: dict[tuple[Hashable, ...], np.ndarray] = {}
    for factor in factors:
        merged[factor.variables] = factor.table & merged.get(factor.variables, True)
    sizes = {variable: size for scope, table in merged.items() for variable, size in zip(scope, table.shape)}
    axis = {variable: position for position, variable in enumerate(sizes)}
    operands: list[object] = []
    for scope, table in merged.items():
        operands += [table.astype(np.float32), [axis[variable] for variable in scope]]
    plan = ('greedy', MAX_CELLS) if math.prod(sizes.values()) > PLANNED_CELLS else False
    counts = np.einsum(*operands, [axis[variable] for variable in keep], optimize=plan)  # type: ignore[call-overload]
    return Factor(keep, np.asarray(counts > 0))
