"""Rules that list combinations of values."""

import operator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sdv_prro.errors import InputError, RuleError
from sdv_prro.rules.rule import Rule
from sdv_prro.state import saved_as
from sdv_prro.table.rows import group_rows, row_keys
from sdv_prro.table.values import Values, codes


@saved_as('combinations')
@dataclass(frozen=True)
class Combinations(Rule):
    """The `given` and the `learned` combinations are the only ones allowed, or else are forbidden."""

    names: tuple[str, ...]
    given: tuple[tuple[Any, ...], ...]
    forbidden: bool
    text: str
    learned: tuple[tuple[Any, ...], ...] = ()

    @property
    def columns(self) -> list[str]:
        return list(self.names)

    def listed(self, name: str) -> list[Any]:
        """One column of the combinations."""
        position = self.names.index(name)
        return [row[position] for row in self.given + self.learned]

    def encoded(self, name: str, values: Values) -> np.ndarray:
        """One column of the combinations, encoded as `values` encodes that column."""
        encoding = values.categories.get(name), values.dates.get(name, False), values.zones.get(name)
        cached = self._last_encoded.get(name)
        if cached is None or not all(map(operator.is_, encoding, cached[0])):
            try:
                self._last_encoded[name] = encoding, values.encode(name, self.listed(name))
            except InputError as error:
                raise RuleError(f"Cannot apply the rule '{self}'. {error}") from error
        return self._last_encoded[name][1]

    @cached_property
    def _last_encoded(self) -> dict[str, tuple[tuple[Any, ...], np.ndarray]]:
        """A cache of `encoded`: sampling checks every batch, and all batches have the same encoding."""
        return {}

    def holds(self, values: Values) -> np.ndarray:
        columns = []
        for name in self.names:
            cells = np.concatenate([values.raw[name], self.encoded(name, values)])
            # Adding one keeps a category that the column lacks, -1, apart from a missing cell.
            columns.append(codes(cells + 1) if name in values.categories else cells)
        keys = row_keys(columns)
        return np.isin(keys[: len(values)], keys[len(values) :], invert=self.forbidden)

    def named(self) -> list[tuple[str, Any]]:
        return list(dict.fromkeys(pair for row in self.given for pair in zip(self.names, row)))

    def __str__(self) -> str:
        return self.text


@saved_as('seen_combinations')
@dataclass(frozen=True)
class SeenCombinations(Rule):
    """Only the combinations of the real rows; with `one_to_one`, only each value's usual partner."""

    names: tuple[str, ...]
    one_to_one: bool = False
    given: tuple[tuple[Any, ...], ...] = ()

    @property
    def columns(self) -> list[str]:
        return list(self.names)

    def holds(self, values: Values) -> np.ndarray:
        return self.learn(values).holds(values)

    def learn(self, values: Values) -> Rule:
        given = Combinations(self.names, self.given, forbidden=False, text=str(self))
        groups, first = group_rows([values.raw[name] for name in self.names])
        seen = values.take(first[np.argsort(-np.bincount(groups), kind='stable')])
        if self.one_to_one:
            seen = seen.take(self._partners(seen, given))
        rows = zip(*(seen.decode(name, seen.raw[name]) for name in self.names))
        return replace(given, learned=tuple(rows))

    def _partners(self, seen: Values, given: Combinations) -> np.ndarray:
        """Which rows of `seen`, commonest first, to allow so that no value has two partners.

        The given pairs take precedence. A row with a missing cell is always allowed.
        """
        taken = {(name, value) for name in self.names for value in given.encoded(name, seen)}
        keep = ~seen.complete(self.names)
        for row in np.flatnonzero(~keep):
            cells = {(name, seen.raw[name][row]) for name in self.names}
            if not cells & taken:
                keep[row] = True
                taken |= cells
        return keep

    def named(self) -> list[tuple[str, Any]]:
        return Combinations(self.names, self.given, forbidden=False, text='').named()

    def __str__(self) -> str:
        names = ' and '.join(self.names)
        return f'{names} map one to one' if self.one_to_one else f'{names} keep their real combinations'
