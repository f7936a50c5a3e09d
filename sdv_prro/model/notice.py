"""Tell the user, once for a fit, what was done to protect people and how to change it."""

import warnings
from collections.abc import Mapping

import pandas as pd

from sdv_prro.codecs.codec import Codec
from sdv_prro.codecs.fitting import TRACE
from sdv_prro.errors import InputError, listed
from sdv_prro.table.people import FEWEST_PEOPLE, People
from sdv_prro.table.spec import Kind, TableSpec


def check_enough_people(people: People, spec: TableSpec) -> None:
    """Refuse many rows about so few people that every value of theirs would have to be withheld."""
    is_protected = any(spec.columns[name].is_protected for name in spec.learned)
    if is_protected and people.repeat and people.count < FEWEST_PEOPLE:
        raise InputError(
            f'By {people.columns[0]!r}, the rows are about only {people.count} people, and a value needs '
            f'{FEWEST_PEOPLE} to be released. If it does not name people, pass '
            f'`public_columns={list(people.columns)!r}`.'
        )


def warn_of_protection(
    table: pd.DataFrame, spec: TableSpec, people: People, codecs: Mapping[str, Codec]
) -> None:
    """Name the made-up columns but keys, and the learned ones in which more than a trace is withheld."""
    whole = {
        name: column.sdtype
        for name, column in spec.columns.items()
        if column.kind is Kind.MADE_UP and name not in spec.keys
    }
    shares = {name: _withheld_share(table[name], codecs[name]) for name in spec.learned}
    partly = {name: f'{share:.0%} of its cells' for name, share in shares.items() if share >= TRACE}
    sentences = []
    if people.columns and people.count <= 0.9 * len(table):
        sentences.append(
            f'Rows with the same {", ".join(map(repr, people.columns[:4]))} count as one person, '
            f'which makes {people.count:,} people.'
        )
    if whole:
        kinds = {
            name: 'identifier' if x in ('id', 'categorical') else x.replace('_', ' ')
            for name, x in whole.items()
        }
        sentences.append(f'These columns are made up: {_with_notes(kinds)}.')
    if partly:
        sentences.append(f'Rare or personal values are replaced in {_with_notes(partly)}.')
    if sentences:
        # Any example must be harmless to follow, so personal data and the people's own columns are never one.
        safe = [name for name in partly if not spec.columns[name].personal and name not in people.columns]
        example = safe[0] if safe else 'COLUMN'
        advice = f'To keep a column that holds no secret, name it as in `public_columns={[example]!r}`.'
        warnings.warn(' '.join([*sentences, advice]), stacklevel=2)


def _withheld_share(cells: pd.Series, codec: Codec) -> float:
    if codec.categories is None:
        return 0.0 if codec.count else float(cells.notna().any())
    return float((cells.notna() & ~cells.astype(object).isin(codec.categories)).mean())


def _with_notes(notes: Mapping[str, str]) -> str:
    return listed(f'{name!r} ({note})' for name, note in notes.items())
