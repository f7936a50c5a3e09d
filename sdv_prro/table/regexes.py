"""Number the different texts that match a regex, so that any range of them can be made without the others."""

import functools
import re
import string
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

import numpy as np

# Counts stop here, so that their sums fit 64 bits. No table has so many rows.
MOST_TEXTS = 2**50
LONGEST, MOST_STATES = 256, 20_000
_PLAIN = string.digits + string.ascii_letters

# What is still to be matched: characters as text, alternatives as a frozenset, and (least, most, item).
_Rest = tuple[Any, ...]


class Matches:
    """The texts that match, shortest first. They are the paths of a deterministic automaton, so all differ.

    Args:
        regex: A pattern without look-arounds and back-references.
        whole_numbers: Keep only the texts that are how an integer is written: digits, with no leading zero.

    Raises:
        ValueError: The pattern has a construct that cannot be counted.
    """

    def __init__(self, regex: str, whole_numbers: bool) -> None:
        states = [_expanded({_items(_parser.parse(regex))})]
        moves: list[list[tuple[str, int]]] = []
        numbered: dict[frozenset[_Rest], int] = {}
        for state in states:
            if len(states) > MOST_STATES:
                raise ValueError('it is too intricate')
            characters = {character for rest in state if rest for character in rest[0]}
            moves.append([])
            for character in sorted(characters & set(string.digits) if whole_numbers else characters):
                following = _expanded({rest[1:] for rest in state if rest and character in rest[0]})
                if whole_numbers and character == '0' and len(moves) == 1:
                    following &= {()}
                if numbered.setdefault(following, len(states)) == len(states):
                    states.append(following)
                moves[-1].append((character, numbered[following]))
        self._characters = [np.array([character for character, _ in x], 'U1') for x in moves]
        self._targets = [np.array([target for _, target in x], np.intp) for x in moves]
        # For each length, how many texts of that length lead from each state to a match.
        self._counts = [np.array([() in state for state in states], np.int64)]
        self._ends = [0]
        while len(self._counts) <= LONGEST and self._counts[-1].any() and self._ends[-1] < MOST_TEXTS:
            self._counts.append(np.minimum([self._counts[-1][x].sum() for x in self._targets], MOST_TEXTS))
            self._ends.append(self._ends[-1] + int(self._counts[-1][0]))
        self.size = min(self._ends[-1], MOST_TEXTS)

    def at(self, ranks: np.ndarray) -> np.ndarray:
        """The texts with these numbers, each of which is less than `size`."""
        lengths, texts = np.searchsorted(self._ends, ranks, 'right'), np.empty(len(ranks), object)
        for length in np.unique(lengths):
            rows = lengths == length
            texts[rows] = self._of_length(int(length), ranks[rows] - self._ends[length - 1])
        return texts

    def _of_length(self, length: int, ranks: np.ndarray) -> np.ndarray:
        characters, states = np.empty((len(ranks), length), 'U1'), np.zeros(len(ranks), np.intp)
        for position in range(length):
            current = states.copy()
            for state in np.flatnonzero(np.bincount(current)):
                rows, targets = np.flatnonzero(current == state), self._targets[state]
                starts = np.append(0, np.cumsum(self._counts[length - position - 1][targets]))
                move = np.searchsorted(starts, ranks[rows], 'right') - 1
                ranks[rows] -= starts[move]
                characters[rows, position], states[rows] = self._characters[state][move], targets[move]
        return characters.view(f'U{length}')[:, 0]


@functools.lru_cache(maxsize=32)
def matches(regex: str, whole_numbers: bool) -> Matches:
    """The `Matches` of a regex, built once."""
    return Matches(regex, whole_numbers)


def _items(parsed: Any) -> _Rest:
    items: list[Any] = []
    for code, value in parsed:
        if code.name in ('MAX_REPEAT', 'MIN_REPEAT'):
            items.append((value[0], np.inf if value[1] is _parser.MAXREPEAT else value[1], _items(value[2])))
        elif code.name == 'BRANCH':
            items.append(frozenset(map(_items, value[1])))
        elif code.name == 'SUBPATTERN':
            items += _items(value[3])
        elif code.name in ('LITERAL', 'NOT_LITERAL', 'IN', 'ANY'):
            items.append(_characters(_parser.SubPattern(parsed.state, [(code, value)])))
        elif code.name != 'AT' or 'BOUNDARY' in value.name:
            raise ValueError('it looks ahead, behind or back')
    return tuple(items)


def _characters(parsed: Any) -> str:
    """What one position may hold: the characters that it names, and the letters and digits that it allows."""
    [(code, value)] = parsed
    candidates = set(_PLAIN + ' ' * (value == [(_parser.CATEGORY, _parser.CATEGORY_SPACE)]))
    for kind, named in value if code.name == 'IN' else [(code, value)]:
        if kind.name in ('LITERAL', 'RANGE'):
            first, last = named if kind.name == 'RANGE' else (named, named)
            candidates.update(map(chr, range(first, min(last, first + 255) + 1)))
    pattern: re.Pattern[str] = _compiler.compile(parsed)
    return ''.join(sorted(filter(pattern.fullmatch, candidates)))


def _expanded(rests: set[_Rest]) -> frozenset[_Rest]:
    """The same rests, with choices and repeats opened until each is empty or starts with characters."""
    pending, seen = list(rests), set(rests)
    for rest in pending:
        if not rest or isinstance(rest[0], str):
            continue
        if isinstance(rest[0], frozenset):
            opened = {choice + rest[1:] for choice in rest[0]}
        else:
            least, most, item = rest[0]
            opened = {(*item, (max(least - 1, 0), most - 1, item), *rest[1:])} if most else set()
            opened |= set() if least else {rest[1:]}
        pending += opened - seen
        seen |= opened
    return frozenset(rest for rest in seen if not rest or isinstance(rest[0], str))
