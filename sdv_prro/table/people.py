"""Which rows are one person's. Every threshold, holdout and fold counts people, not rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sdv_prro.table import headers
from sdv_prro.table.fingerprints import copies_of_rows, find_fingerprint
from sdv_prro.table.personal import personal_sdtype
from sdv_prro.table.values import Values

# A value that fewer people hold is withheld.
FEWEST_PEOPLE = 5
# An identifier with fewer different values names shops or doctors, unless its header says otherwise.
FEWEST_ENTITIES, FEWEST_NAMED_ENTITIES = 25, 8
MOST_ROWS_PER_ID = 25
# The sdtypes of which each person has a value of their own.
_OWN_SDTYPES = (
    'name',
    'email',
    'phone_number',
    'ssn',
    'credit_card_number',
    'iban',
    'street_address',
    'address',
)


@dataclass(frozen=True)
class People:
    """Each row's person, numbered from zero, and the columns that showed it: none if only copied rows did."""

    of_row: np.ndarray
    columns: tuple[str, ...] = ()

    @property
    def count(self) -> int:
        """The number of people."""
        return int(self.of_row.max(initial=-1)) + 1

    @property
    def repeat(self) -> bool:
        """Whether anyone has several rows."""
        return self.count < len(self.of_row)

    @classmethod
    def by(cls, cells: pd.Series | np.ndarray, columns: tuple[str, ...] = ()) -> 'People':
        """Rows with the same cell are one person's. A row whose cell is missing is a person of its own."""
        codes = pd.factorize(cells)[0]
        return cls(pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0], columns)


def holders(codes: np.ndarray, people: np.ndarray, size: int) -> np.ndarray:
    """How many different people hold each of `size` codes. Rows with a negative code hold none."""
    held, span = codes >= 0, int(people.max(initial=0)) + 1
    pairs = pd.unique(codes[held].astype(np.int64) * span + people[held])
    return np.bincount(pairs // span, minlength=size)


def label_holders(cells: pd.Series) -> pd.Series:
    """How many people hold each different label, in sorted order. The index gives each cell's person."""
    positions, labels = pd.factorize(cells, sort=True)
    return pd.Series(holders(positions, cells.index.to_numpy(), len(labels)), labels)


def find_people(
    table: pd.DataFrame, learned: Values, identifiers: Mapping[str, str], public: Collection[str]
) -> People:
    """Tell people apart by an identifier, or else by cells that repeat together, or else by copied rows.

    Args:
        table: The real rows.
        learned: Their columns that are not made up.
        identifiers: The sdtype of each column that is made up.
        public: Columns that say nothing about who someone is.
    """
    own, others = _ranked_identifiers(table, identifiers)
    if own:
        people = People.by(table[own[0]], (own[0],))
        # Order numbers, say, can all differ while their rows are still copies.
        return people if people.repeat else _by_copies(learned)
    private = learned.with_raw({name: raw for name, raw in learned.raw.items() if name not in public})
    ids = {name: pd.factorize(table[name])[0] for name in others}
    if found := find_fingerprint(private, ids):
        return People.by(*found)
    for name in others:
        people = People.by(table[name], (name,))
        if people.count >= max(FEWEST_ENTITIES, len(table) / MOST_ROWS_PER_ID):
            return people
    return _by_copies(learned)


def entity_column(table: pd.DataFrame, identifiers: Mapping[str, str]) -> str | None:
    """Which of these made-up columns, given with their sdtypes, surely says whom each row is about."""
    return next(iter(_ranked_identifiers(table, identifiers)[0]), None)


def _ranked_identifiers(table: pd.DataFrame, identifiers: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The columns that name the row's subject, surest first, and other repeated ids, coarsest first."""
    own, others = {}, {}
    for name, sdtype in identifiers.items():
        words, distinct, present = headers.words_of(name), table[name].nunique(), table[name].count()
        if headers.THING.search(words) or present < len(table) / 2:
            continue
        # A column that is called just 'name' is made up to be safe, but may list races or cars.
        is_doubtful = headers.OTHER_PERSON.search(words) or (
            words == 'name' and not personal_sdtype(table[name])
        )
        if headers.SUBJECT.search(words) and distinct >= FEWEST_NAMED_ENTITIES:
            own[name] = (sdtype != 'id', False, distinct)
        elif sdtype in _OWN_SDTYPES and distinct >= FEWEST_ENTITIES and not is_doubtful:
            own[name] = (True, True, distinct)
        elif sdtype in ('id', *_OWN_SDTYPES) and FEWEST_NAMED_ENTITIES <= distinct < present:
            others[name] = distinct
    return sorted(own, key=own.__getitem__), sorted(others, key=others.__getitem__)


def _by_copies(learned: Values) -> People:
    return People.by(copies_of_rows(learned))
