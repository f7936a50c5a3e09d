"""Which real values that must not be released are in the synthetic rows, column by column."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sdv_prro.reports.privacy.chance import Chance, noise_limit
from sdv_prro.reports.privacy.identifiers import identifier_chance
from sdv_prro.reports.privacy.numbers import number_chance
from sdv_prro.reports.reader import is_category
from sdv_prro.reports.tables import Tables
from sdv_prro.rules.rule import named_values
from sdv_prro.table.people import FEWEST_PEOPLE, label_holders
from sdv_prro.table.secrets import number_holders
from sdv_prro.table.values import label_text

LEARNED, MADE_UP, PUBLIC = 'learned', 'made up', 'public'


class _Column(NamedTuple):
    """The people behind each different real value, which of those are secret, and which are released."""

    people: np.ndarray
    is_secret: np.ndarray
    is_released: np.ndarray
    chance: Chance


def disclosure_details(tables: Tables) -> pd.DataFrame:
    """A row for each column. It holds counts, and no value."""
    reader, rows = tables.reader, []
    for name in reader.columns:
        if name not in tables.real:
            treatment, column = MADE_UP, _identifiers(tables, name)
        else:
            treatment = PUBLIC if name in reader.spec.public else LEARNED
            column = (_labels if is_category(tables.real[name]) else _numbers)(tables, name)
        released, chance = column.is_released[column.is_secret], column.chance
        is_many = released.sum() > noise_limit(chance.expected, len(released), len(reader.columns))
        rows.append(
            {
                'Column': name,
                'Treatment': treatment,
                'Protected Values': len(released),
                'Real Values Released': int(released.sum()),
                'By Chance': float(chance.expected),
                'Fewest People': pd.Series(column.people[column.is_released], dtype=float).min(),
                'Flagged': bool(is_many or (released & chance.unguessable).any()),
            }
        )
    return pd.DataFrame(rows)


def _labels(tables: Tables, name: str) -> _Column:
    """Nobody guesses a category, so chance releases none."""
    reader, held = tables.reader, label_holders(tables.real[name].dropna())
    named = {reader.label(name, value) for value in named_values(reader.rules, name)}
    is_secret = held.index.isin(reader.secrets.get(name, set()) - named)
    chance = Chance(0.0, np.ones(is_secret.sum(), bool))
    return _Column(held.to_numpy(), is_secret, held.index.isin(tables.synthetic[name]), chance)


def _numbers(tables: Tables, name: str) -> _Column:
    reader, real, synthetic = tables.reader, tables.real[name].dropna(), tables.synthetic[name].dropna()
    cells, people, is_date = real.to_numpy(), real.index.to_numpy(), reader.is_date(name)
    values, held = number_holders(cells, people, is_date)
    is_named = np.isin(values, reader.values.encode(name, named_values(reader.rules, name)))
    is_secret = (held < FEWEST_PEOPLE) & ~is_named & reader.spec.columns[name].is_protected
    chance = Chance(0.0, np.zeros(0, bool))
    if is_secret.any():
        chance = number_chance(cells, people, is_secret, synthetic.to_numpy(), is_date, len(reader.columns))
    return _Column(held, is_secret, np.isin(values, synthetic), chance)


def _identifiers(tables: Tables, name: str) -> _Column:
    """Every value is secret. The synthetic rows may lack the column."""
    reader = tables.reader
    real, synthetic = (
        cells.dropna().astype(object).map(label_text).astype(object)
        for cells in (reader.real[name].set_axis(tables.real.index), tables.given.get(name, pd.Series()))
    )
    held = label_holders(real)
    is_secret = ~held.index.isin(map(label_text, named_values(reader.rules, name)))
    chance = Chance(0.0, np.zeros(is_secret.sum(), bool))
    if is_secret.any() and len(synthetic):
        sdtype = reader.spec.columns[name].sdtype
        chance = identifier_chance(held[is_secret], synthetic, sdtype, len(reader.columns))
    return _Column(held.to_numpy(), is_secret, held.index.isin(synthetic), chance)
