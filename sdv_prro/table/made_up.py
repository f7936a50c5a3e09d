"""Columns that are made up instead of learned: keys, other identifiers and personal data.

A generator keeps no real value. Given a row number and a seed, it gives the same cells on any machine.
"""

import itertools
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.state import saved_as
from sdv_prro.table.identifiers import Form, RegexKeys, serial_numbers
from sdv_prro.table.people import FEWEST_PEOPLE
from sdv_prro.table.personal import LONG_ID_DIGITS
from sdv_prro.table.values import holds_numbers, label_text

# The stand-in column that an RDT generator is fitted on has at most this many rows.
STAND_IN_ROWS = 10_000
DIGIT_SDTYPES = ('phone_number', 'credit_card_number', 'ssn')
MOST_LAYOUTS = 20
_PREFIXES = {'id': 'sdv-id-', 'unknown': 'sdv-pii-'}


@saved_as('serial')
@dataclass
class Serial:
    """Serial numbers, as text if there is a `prefix`."""

    prefix: str | None
    start: int
    # How many values the rows share; None if each row has its own.
    distinct: int | None
    missing_share: float

    def cells(self, first_row: int, rows: int, rng: np.random.Generator, is_shard: bool) -> pd.Series:
        """The cells of some consecutive rows."""
        serials = pd.Series(self.start + serial_numbers(first_row, rows, self.distinct, rng))
        if self.prefix is not None:
            serials = pd.Series([f'{self.prefix}{number:06}' for number in serials.tolist()], dtype=object)
        return serials.mask(rng.random(rows) < self.missing_share) if self.missing_share else serials


@saved_as('rdt_generator')
@dataclass
class Delegated:
    """One of RDT's generators, rebuilt from its class name and arguments."""

    column: str
    class_name: str
    arguments: dict[str, Any]
    # How often each real value occurs, and how many cells are missing, in a bounded sample.
    repeats: np.ndarray
    missing: int
    # The transformer that has made all rows so far, since Faker remembers its unique values.
    _live: Any = field(default=None, init=False, repr=False)

    def cells(self, first_row: int, rows: int, rng: np.random.Generator, is_shard: bool) -> pd.Series:
        """The cells of some consecutive rows."""
        seed, is_unique = int(rng.integers(2**31)), self.arguments.get('cardinality_rule') == 'unique'
        is_faker = self.class_name == 'AnonymizedFaker'
        continues = is_unique and is_faker and not is_shard and first_row > 0
        transformer = self._live if continues and self._live else self._fitted(seed)
        if self.class_name == 'IndexGenerator':
            transformer.starting_value += first_row
        elif self.class_name == 'RegexGenerator' and is_unique and first_row:
            _skip(transformer, first_row)
        cells = transformer.reverse_transform(pd.DataFrame(index=range(rows)))[self.column]
        if is_unique and is_faker and first_row and transformer is not self._live:
            # Rows made elsewhere may hold the same values, so the row number keeps these apart.
            return pd.Series([f'{first_row + row}-{cell}' for row, cell in enumerate(cells)])
        self._live = self._live if is_shard else transformer
        return cells

    def _fitted(self, seed: int) -> Any:
        """RDT seeds a generator from the cells that it is fitted on."""
        from rdt import transformers

        stand_in = [f'{seed}-{value}' for value in np.repeat(np.arange(len(self.repeats)), self.repeats)]
        transformer = getattr(transformers, self.class_name)(**self.arguments)
        state = np.random.get_state()
        transformer.fit(pd.DataFrame({self.column: stand_in + [None] * self.missing}), self.column)
        np.random.set_state(state)
        return transformer


@saved_as('digits')
@dataclass
class Digits:
    """Random digits in the layouts of the real numbers, such as '+49 ### ####'."""

    layouts: list[str]
    shares: np.ndarray
    # Whether the last digit is a Luhn check digit, as on a card.
    has_check_digit: bool
    # How many values the rows share; None if each row has its own.
    distinct: int | None
    missing_share: float

    def cells(self, first_row: int, rows: int, rng: np.random.Generator, is_shard: bool) -> pd.Series:
        """The cells of some consecutive rows."""
        if self.distinct is None:
            numbers = self._numbers(rows, rng)
        else:
            # The same values in every call, so that shards share them too.
            numbers = rng.choice(self._numbers(self.distinct, np.random.default_rng(self.distinct)), rows)
        return pd.Series(numbers, dtype=object).mask(rng.random(rows) < self.missing_share)

    def _numbers(self, count: int, rng: np.random.Generator) -> np.ndarray:
        from stdnum import luhn

        layouts = np.array(self.layouts)[rng.choice(len(self.layouts), count, p=self.shares)]
        characters = layouts.view('U1')
        characters[characters == '#'] = rng.integers(10, size=(characters == '#').sum()).astype('U1')
        if not self.has_check_digit:
            return layouts
        return np.array([x[:-1] + luhn.calc_check_digit(re.sub(r'\D', '', x[:-1])) for x in layouts.tolist()])


MadeUp = Serial | Delegated | Digits | Form | RegexKeys


def _skip(regex: Any, rows: int) -> None:
    """Move a `RegexGenerator` past the values of earlier rows."""
    if rows < regex.generator_size:
        regex.generator, regex.generated = itertools.islice(regex.generator, rows, None), rows
    else:
        regex.reverse_transform(pd.DataFrame(index=range(rows)))


def fit_made_up(cells: pd.Series, sdtype: str, transformer: Any, is_key: bool) -> MadeUp:
    """A generator of columns shaped like this one."""
    if type(transformer).__name__ == 'RegexGenerator' and is_key and cells.is_unique:
        return RegexKeys.of(cells, transformer.regex_format, transformer.generation_order == 'scrambled')
    if transformer is not None:
        from sdv._utils import _get_transformer_init_kwargs

        sample = cells.head(STAND_IN_ROWS)
        counts = sample.value_counts().to_numpy(np.int64)
        arguments = _get_transformer_init_kwargs(transformer)
        return Delegated(
            str(cells.name),
            type(transformer).__name__,
            arguments,
            counts[counts > 0],
            int(sample.isna().sum()),
        )
    present = cells.dropna()
    distinct = present.nunique()
    shared = None if distinct > 0.5 * len(present) else max(distinct, 1)
    missing_share = 1 - len(present) / len(cells)
    texts = present.drop_duplicates().head(STAND_IN_ROWS).map(label_text).astype(str)
    is_long_number = texts.str.fullmatch(rf'\d{{{LONG_ID_DIGITS},18}}').all()
    if len(texts) and not is_key and (sdtype in DIGIT_SDTYPES or is_long_number):
        # A layout keeps a country's code or else the first digit, which many share, and no letter.
        parts = texts.str.extract(r'(?s)^(\+\d\d?|\(?\d?)(.*)')
        layouts = parts[0] + parts[1].str.replace(r'[^\Wx]', '#', regex=True)
        counts = layouts.value_counts().head(MOST_LAYOUTS)
        counts = counts[counts >= min(FEWEST_PEOPLE, counts.iloc[0])]
        shares = counts.to_numpy() / counts.sum()
        return Digits(counts.index.tolist(), shares, sdtype == 'credit_card_number', shared, missing_share)
    if not len(present) or not holds_numbers(present):
        ids = present.drop_duplicates().astype(object).astype(str)
        form = Form.of(ids, shared, missing_share) if sdtype == 'id' else None
        return form or Serial(_PREFIXES.get(sdtype, 'sdv-text-'), 0, shared, missing_share)
    # Starting past the real numbers keeps them all out. Only their count of digits shows.
    start = 10 ** len(str(int(max(present.astype(object).max(), 0))))
    return Serial(None, start if start < 2**53 else 0, shared, missing_share)
