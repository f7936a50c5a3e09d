"""Find combinations of two columns that are absent, or nearly so, though chance makes them common."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sdv_prro.suggestions.evidence import LEAST_EVIDENCE, Candidate, evidence, nearly_none
from sdv_prro.suggestions.levels import FEWEST_ROWS, Levels

# A pair of columns that needs more if-then rules than this gets one list of combinations.
MOST_RULES_PER_PAIR = 3


class _Pair:
    """The contingency table of two columns. `down` selects levels of the first, `across` of the second."""

    def __init__(self, first: Levels, second: Levels, rate: float, tests: float) -> None:
        self.first, self.second, self.tests = first, second, tests
        cells = np.bincount(first.codes * len(second) + second.codes, minlength=len(first) * len(second))
        self.counts, self.rows = cells.reshape(len(first), len(second)), len(first.codes)
        self.empty = nearly_none(self.counts, np.outer(first.counts, second.counts) / self.rows, rate)

    def _evidence(self, down: np.ndarray, across: np.ndarray, both: np.ndarray) -> np.ndarray:
        # Either margin may be taken as the trials: both bound the hypergeometric tail.
        return np.maximum(
            evidence(down, both, across / self.rows, self.tests),
            evidence(across, both, down / self.rows, self.tests),
        )

    def absent(self) -> np.ndarray:
        """The cells whose absence chance does not explain."""
        strengths = self._evidence(self.first.counts[:, None], self.second.counts, self.counts)
        meaningful = np.outer(self.first.meaningful, self.second.meaningful)
        return self.empty & meaningful & (strengths >= LEAST_EVIDENCE)

    def block_evidence(self, down: np.ndarray, across: np.ndarray) -> float:
        """The evidence that no row has one of the levels `down` with one of the levels `across`."""
        totals = self.first.counts[down].sum(), self.second.counts[across].sum()
        # Correct for having picked the block from all those of its size.
        choices = sum((min(side.sum(), (~side).sum()) - 1) * np.log10(len(side)) for side in (down, across))
        return float(self._evidence(*totals, self.counts[down][:, across].sum()) - max(choices, 0))

    def equivalences(self) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
        """Sets of levels of the two columns that only occur together, all but the largest such set."""
        if self.empty.sum() < sum(self.empty.shape) - 2:
            return
        down, across = np.nonzero(~self.empty)
        size = len(self.first) + len(self.second)
        links = coo_array((np.ones(len(down)), (down, across + len(self.first))), shape=(size, size))
        count, groups = connected_components(links, directed=False)
        rows = np.bincount(groups, np.append(self.first.counts, self.second.counts))
        for group in np.lexsort([rows, np.bincount(groups)])[: min(count - 1, MOST_RULES_PER_PAIR)]:
            down, across = np.split(groups == group, [len(self.first)])
            strength = min(self.block_evidence(down, ~across), self.block_evidence(~down, across))
            if strength >= LEAST_EVIDENCE and self.first.counts[down].sum() >= FEWEST_ROWS:
                yield strength, down, across


class _Forbidden:
    """The cells that the rules so far forbid, to tell whether a further rule says anything new."""

    def __init__(self) -> None:
        self._cells: dict[str, dict[str, np.ndarray]] = defaultdict(dict)

    def add(self, pair: _Pair, cells: np.ndarray) -> None:
        first, second = pair.first.name, pair.second.name
        cells = cells | self._cells[first].get(second, False)
        self._cells[first][second], self._cells[second][first] = cells, cells.T

    def implied(self, pair: _Pair) -> np.ndarray:
        """The cells that are forbidden outright, or that leave some third column with no value."""
        first, second = self._cells[pair.first.name], self._cells[pair.second.name]
        cells = np.zeros_like(pair.empty) | first.get(pair.second.name, False)
        for third in first.keys() & second.keys():
            cells |= ~(~first[third] @ ~second[third].T)
        return cells


def find_absences(levels: list[Levels], mapped: Iterable[list[str]], rate: float) -> list[Candidate]:
    """Rules for the absent cells, less those that follow from stronger rules or from `mapped` pairs."""
    tests = sum(map(len, levels)) ** 2 / 2
    pairs = (_Pair(first, second, rate, tests) for first, second in itertools.combinations(levels, 2))
    with_gaps = [pair for pair in pairs if pair.empty.any()]
    forbidden, covered = _Forbidden(), {frozenset(names) for names in mapped}
    for pair in with_gaps:
        if frozenset([pair.first.name, pair.second.name]) in covered:
            forbidden.add(pair, pair.empty)

    found = _equivalence_rules(with_gaps, forbidden)
    gaps = [(pair, cells) for pair in with_gaps if (cells := pair.absent()).any()]
    for pair, cells in sorted(gaps, key=lambda gap: -_expected_rows(*gap)):
        new_cells = cells & ~forbidden.implied(pair)
        forbidden.add(pair, cells)
        if new_cells.any():
            found += _one_way_rules(pair, new_cells)
    return found


def _expected_rows(pair: _Pair, cells: np.ndarray) -> float:
    """How many rows these cells would hold if the two columns were independent."""
    return float(pair.first.counts @ cells @ pair.second.counts) / pair.rows


def _equivalence_rules(pairs: list[_Pair], forbidden: _Forbidden) -> list[Candidate]:
    options = []
    for pair in pairs:
        for strength, down, across in pair.equivalences():
            when, then = pair.first.statement(down), pair.second.statement(across)
            # On a tie, prefer 'internet == No' with 'tv == No service' to two columns with 'No service'.
            rank = (-round(strength), list(when.values()) == list(then.values()))
            options.append((rank, strength, pair, down[:, None] != across, when, then))
    found = []
    for _, strength, pair, cells, when, then in sorted(options, key=lambda option: option[0]):
        if (cells & ~forbidden.implied(pair)).any():
            found.append(Candidate('IfThen', {'when': when, 'then': then, 'both_ways': True}, strength))
        forbidden.add(pair, cells)
    return found


def _blocks(cells: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The cells as rectangles: rows with the same pattern, and that pattern."""
    return [
        ((cells == pattern).all(axis=1), pattern) for pattern in np.unique(cells[cells.any(axis=1)], axis=0)
    ]


def _one_way_rules(pair: _Pair, cells: np.ndarray) -> list[Candidate]:
    """If-then rules that forbid the cells, in the direction that needs fewer, or one list of them."""
    first, second = pair.first, pair.second
    forward, backward = _blocks(cells), _blocks(cells.T)
    if _cost(forward, first) <= _cost(backward, second):
        blocks, condition, result = forward, first, second
        strengths = [pair.block_evidence(down, across) for down, across in forward]
    else:
        blocks, condition, result = backward, second, first
        strengths = [pair.block_evidence(down, across) for across, down in backward]
    strengths = [max(strength, LEAST_EVIDENCE) for strength in strengths]
    named = cells[: len(first.labels), : len(second.labels)]
    if len(blocks) > MOST_RULES_PER_PAIR and named.sum() == cells.sum():
        combinations = [(first.labels[down], second.labels[across]) for down, across in np.argwhere(cells)]
        parameters = {'column_names': [first.name, second.name], 'combinations': combinations}
        return [Candidate('ForbiddenCombinations', parameters, max(strengths))]
    rules = [{'when': condition.statement(when), 'then': result.statement(~never)} for when, never in blocks]
    return [Candidate('IfThen', rule, strength) for rule, strength in zip(rules, strengths)]


def _cost(blocks: list[tuple[np.ndarray, np.ndarray]], condition: Levels) -> tuple[int, int]:
    """Fewer rules are better; on a tie, those whose `when` covers fewer rows."""
    return len(blocks), sum(condition.counts[when].sum() for when, _ in blocks)
