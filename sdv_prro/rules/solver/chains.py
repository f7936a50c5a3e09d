"""The room that chains such as `a < x < b` need, which classes of values alone cannot see."""

from collections.abc import Mapping

import numpy as np

from sdv_prro.rules.predicates import EQUAL, GREATER, LESS, UNKNOWN
from sdv_prro.rules.solver.factors import Pair
from sdv_prro.rules.solver.settled import Settled, settled_cells
from sdv_prro.table.allowed import Allowed
from sdv_prro.table.grid import Extent
from sdv_prro.table.values import Values


class Chains:
    """The least `high - low` for each two columns that are in order in every row."""

    def __init__(self, relations: Mapping[Pair, np.ndarray], extents: Mapping[str, Extent]) -> None:
        """`relations` says, for each exactly compared pair, which ways its cells can relate."""
        self.extents = extents
        direct: dict[tuple[str, str], float] = {}
        for (left, right, _), can in relations.items():
            step = extents[left].grid.step if extents[left].grid.step == extents[right].grid.step else 0
            gap = 0.0 if can[EQUAL] else step or float(np.finfo(float).tiny)
            if can[:UNKNOWN].any() and not can[GREATER]:
                direct[left, right] = gap
            if can[:UNKNOWN].any() and not can[LESS]:
                direct[right, left] = gap
        gaps = dict(direct)
        for middle in {name for pair in direct for name in pair if not extents[name].has_missing}:
            before = [(low, gap) for (low, high), gap in gaps.items() if high == middle]
            after = [(high, gap) for (low, high), gap in gaps.items() if low == middle]
            for low, first in before:
                for high, second in after:
                    gaps[low, high] = max(gaps.get((low, high), 0), first + second)
        # The columns that would have to exceed themselves.
        self.circle = {name for name in extents if gaps.get((name, name)) and not extents[name].has_missing}
        self.gaps = {
            pair: gap for pair, gap in gaps.items() if pair[0] != pair[1] and gap > direct.get(pair, -1)
        }

    def narrow(self, name: str, allowed: Allowed, values: Values, settled: Settled) -> Allowed:
        """Keep a column far enough from those above and below it."""
        floors: dict[int, list[np.ndarray]] = {1: [], -1: []}
        for (low, high), gap in self.gaps.items():
            if name not in (low, high):
                continue
            other, sign = (high, -1) if name == low else (low, 1)
            bound = settled_cells(values, settled, other)
            if not self.extents[other].has_missing:
                bound = np.where(settled.get(other, False), bound, self.extents[other].range[sign < 0])
            # The gap is shaved so that float noise cannot push the bound one step too far.
            floors[sign].append(sign * bound + gap * (1 - 1e-6))
        if not any(floors.values()):
            return allowed
        unbounded, grid = np.full(len(values), np.nan), self.extents[name].grid
        lowest, highest = (sign * grid.above(np.fmax.reduce([unbounded, *floors[sign]])) for sign in (1, -1))
        return allowed.within(lowest, highest)
