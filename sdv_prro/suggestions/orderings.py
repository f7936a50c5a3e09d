"""Find pairs of numbers or of dates that overlap in range and yet are always in order."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from sdv_prro.suggestions.evidence import LEAST_EVIDENCE, Candidate, evidence, nearly_none
from sdv_prro.suggestions.levels import Levels
from sdv_prro.table.values import Values

SCREENING_ROWS = 400
# If shuffled rows are out of order less often than this, the columns merely have different scales.
LEAST_CHANCE = 0.05
MOST_CONDITION_LEVELS = 6
TIES_FOR_STRICT = 15


def find_orderings(
    values: Values, levels: list[Levels], explained: Iterable[list[str]], rate: float
) -> list[Candidate]:
    """Orderings outside the `explained` groups of columns. Those of dates may depend on a category."""
    names = [name for name in values.raw if name not in values.categories]
    skipped = {pair for group in explained for pair in itertools.permutations(group, 2)}
    pairs = [
        (low, high)
        for low, high in itertools.permutations(names, 2)
        if (low in values.dates) == (high in values.dates) and (low, high) not in skipped
    ]
    ordered = {}
    for low, high in pairs:
        strength, sign = _test(values.raw[low], values.raw[high], rate, len(pairs))
        if strength >= LEAST_EVIDENCE:
            ordered[low, high] = _candidate(values, {}, low, sign, high, strength)

    complete = [name for name in names if not np.isnan(values.raw[name]).any()]
    found = []
    for (low, high), candidate in ordered.items():
        if not any((low, middle) in ordered and (middle, high) in ordered for middle in complete):
            found.append(candidate)
    conditions = [column for column in levels if len(column) <= MOST_CONDITION_LEVELS]
    for low, high in pairs:
        if low in values.dates and not {(low, high), (high, low)} & set(ordered):
            tests = len(pairs) * len(conditions) * 2**MOST_CONDITION_LEVELS
            options = [_conditional(values, low, high, column, rate, tests) for column in conditions]
            found += sorted(filter(None, options), key=lambda candidate: candidate.evidence)[-1:]
    return found


def _test(low: np.ndarray, high: np.ndarray, rate: float, tests: float) -> tuple[float, str]:
    """The evidence that `low` never exceeds `high`, and the sign to say it with."""
    if np.count_nonzero(low[:SCREENING_ROWS] > high[:SCREENING_ROWS]) > SCREENING_ROWS * (0.02 + rate):
        return -np.inf, ''
    present = ~np.isnan(low) & ~np.isnan(high)
    low, high = low[present], high[present]
    # The rows are in random order, so a shift pairs them as chance would.
    shuffled = np.roll(high, 1)
    broken, expected = np.count_nonzero(low > high), np.count_nonzero(low > shuffled)
    if expected <= LEAST_CHANCE * len(low) or not nearly_none(broken, expected, rate):
        return -np.inf, ''
    is_strict = not (low == high).any() and np.count_nonzero(low == shuffled) >= TIES_FOR_STRICT
    return float(evidence(len(low), broken, expected / (len(low) + 1), tests)), '<' if is_strict else '<='


def _conditional(
    values: Values, low: str, high: str, column: Levels, rate: float, tests: float
) -> Candidate | None:
    def test(rows: np.ndarray) -> tuple[float, str]:
        return _test(values.raw[low][rows], values.raw[high][rows], rate, tests)

    if column.name in (low, high):
        return None
    chosen = np.array([test(column.codes == level)[0] >= LEAST_EVIDENCE for level in range(len(column))])
    strength, sign = test(chosen[column.codes])
    if strength < LEAST_EVIDENCE or chosen.all():
        return None
    return _candidate(values, column.statement(chosen), low, sign, high, strength)


def _candidate(
    values: Values, when: dict[str, Any], low: str, sign: str, high: str, strength: float
) -> Candidate:
    # A missing cell fails every ordering, so the rule must not apply to it.
    present = {name: {'!=': None} for name in (low, high) if np.isnan(values.raw[name]).any()}
    return Candidate('IfThen', {'when': when | present, 'then': {low: {sign: {'column': high}}}}, strength)
