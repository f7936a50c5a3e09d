"""New identifiers that follow a regex, or the form of the real ones. Each row's number decides its own."""

import itertools
import math
import re
import string
import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sdv_prro.errors import InputError, LimitError
from sdv_prro.state import saved_as
from sdv_prro.table.people import FEWEST_PEOPLE
from sdv_prro.table.regexes import matches
from sdv_prro.table.values import holds_numbers

# Keys are shuffled among this many of a regex's shortest matches, so those of `\d+` fit 32 bits.
SHUFFLED_KEYS = 10**9
# A column has a form if this share of its values agree in length and punctuation.
SHARE_IN_FORM = 0.8
LONGEST_FORM = 128
# If real ids fill more of their form than this, new ones get another digit, so that none is real.
MOST_FILLED = 0.1
_CLASSES = (string.digits, string.ascii_uppercase, string.ascii_lowercase)


@saved_as('regex_keys')
@dataclass
class RegexKeys:
    """Keys that all differ and all match a regex: as integers too, which cannot start with a zero."""

    column: str
    regex: str
    whole_numbers: bool
    # None gives them in rising order.
    seed: int | None

    @classmethod
    def of(cls, cells: pd.Series, regex: str, is_shuffled: bool) -> 'RegexKeys':
        """Raise if the regex has fewer keys than the real table has rows."""
        seed = _checksum(cells) if is_shuffled else None
        keys = cls(str(cells.name), regex, holds_numbers(cells), seed)
        try:
            matches(regex, keys.whole_numbers)
        except ValueError as error:
            raise InputError(f'The regex {regex!r} of {cells.name!r} cannot make keys: {error}.') from error
        keys._check_room(len(cells))
        return keys

    def cells(self, first_row: int, rows: int, rng: np.random.Generator, is_shard: bool) -> pd.Series:
        """The cells of some consecutive rows."""
        self._check_room(first_row + rows)
        texts, ranks = matches(self.regex, self.whole_numbers), first_row + np.arange(rows)
        if self.seed is not None:
            size = min(texts.size, SHUFFLED_KEYS)
            ranks = np.where(ranks < size, _shuffled(ranks, size, self.seed), ranks)
        return pd.Series(texts.at(ranks), dtype=object)

    def _check_room(self, rows: int) -> None:
        if rows > (size := matches(self.regex, self.whole_numbers).size):
            kind = 'integers' if self.whole_numbers else 'values'
            raise LimitError(
                f'The key {self.column!r} needs {rows:,} different {kind}, but only {size:,} match '
                f'{self.regex!r}. Widen its "regex_format" in the metadata, or remove it.'
            )


@saved_as('form')
@dataclass
class Form:
    """Ids such as 'C-00512' or UUIDs. Once the form is used up, they get more digits."""

    # The characters that each position may hold.
    alphabets: list[str]
    seed: int
    # How many values the rows share; None if each row has its own.
    distinct: int | None
    missing_share: float

    @classmethod
    def of(cls, texts: pd.Series, distinct: int | None, missing_share: float) -> 'Form | None':
        """The form of all of a column's different values, if enough of them share one."""
        if len(texts) < FEWEST_PEOPLE:
            return None
        if texts.str.len().nunique() > 1:
            texts = _padded(texts)
        outlines = texts.str.replace('[0-9A-Za-z]', 'x', regex=True)
        outline = outlines.mode()[0]
        alike = texts[outlines == outline].drop_duplicates()
        is_shared = len(alike) >= max(FEWEST_PEOPLE, SHARE_IN_FORM * len(texts))
        if not is_shared or ' ' in outline or len(outline) > LONGEST_FORM:
            return None
        characters = alike.to_numpy(str).view('U1').reshape(len(alike), -1)
        alphabets = _alphabets([pd.Series(column).value_counts() for column in characters.T])
        first = next(position for position, x in enumerate(alphabets) if len(x) > 1)
        unused = ''.join(sorted(set(alphabets[first]) - set(characters[:, first])))
        if alphabets[first] == string.digits and len(unused) >= len(string.digits) / 2:
            alphabets[first] = unused
        elif len(texts) / math.prod(map(len, alphabets)) > MOST_FILLED:
            alphabets.insert(_first_digit(alphabets), string.digits[1:])
        return cls(alphabets, _checksum(alike), distinct, missing_share)

    def cells(self, first_row: int, rows: int, rng: np.random.Generator, is_shard: bool) -> pd.Series:
        """The cells of some consecutive rows."""
        serials = serial_numbers(first_row, rows, self.distinct, rng)
        # The last positions tell serial numbers apart. Any before them are filled from a hash.
        sizes = [math.prod(map(len, self.alphabets[start:])) for start in range(len(self.alphabets))]
        size = next(size for size in sizes if size < 2**62)
        ranks, characters = _shuffled(serials, size, self.seed), np.empty((rows, len(sizes)), 'U1')
        for position, alphabet in reversed(list(enumerate(self.alphabets))):
            if sizes[position] > size:
                ranks = pd.util.hash_array(serials * len(sizes) + position + self.seed)
            ranks, digits = np.divmod(ranks, len(alphabet))
            characters[:, position] = np.array(list(alphabet))[digits]
        ids = characters.view(f'U{len(sizes)}')[:, 0].astype(object)
        at, past = _first_digit(self.alphabets), np.flatnonzero(serials >= size)
        ids[past] = [f'{x[:at]}{lap}{x[at:]}' for x, lap in zip(ids[past], (serials[past] // size).tolist())]
        cells = pd.Series(ids, dtype=object)
        return cells.mask(rng.random(rows) < self.missing_share) if self.missing_share else cells


def serial_numbers(first_row: int, rows: int, distinct: int | None, rng: np.random.Generator) -> np.ndarray:
    """Each row's own number or, if the rows share `distinct` values, one of those."""
    return first_row + np.arange(rows) if distinct is None else rng.integers(distinct, size=rows)


def _padded(texts: pd.Series) -> pd.Series:
    """'P7' beside 'P512' as 'P007'."""
    parts = texts.str.extract(r'(?s)^(.*?)([0-9]*)$')
    width = int(parts[1].str.len().max())
    return parts[0] + parts[1].where(parts[1] == '', parts[1].str.zfill(min(width, LONGEST_FORM)))


def _alphabets(counts: list[pd.Series]) -> list[str]:
    """What each position may hold, given how many ids have each character there."""
    seen = [''.join(sorted(x.index)) for x in counts]
    varying = ''.join(x for x in seen if len(x) > 1)
    is_hex = re.fullmatch('[0-9a-f]+|[0-9A-F]+', varying) and any(re.search(r'\d\D', x) for x in seen)
    alphabets: list[str] = []
    for is_number, positions in itertools.groupby(zip(seen, counts), lambda x: x[0].isdecimal()):
        run = list(positions)
        if is_number and any(len(x) > 1 for x, _ in run):
            alphabets += [string.digits] * len(run)
            continue
        for characters, count in run:
            whole = varying if is_hex else ''.join(x for x in _CLASSES if set(x) & set(characters))
            # Where no character occurs only once, there are probably no others.
            alphabets.append(characters if count.min() > 1 else ''.join(sorted(set(whole))))
    return alphabets


def _first_digit(alphabets: list[str]) -> int:
    """Where a number starts that can take more digits; without one, the end."""
    return next((at for at, x in enumerate(alphabets) if len(x) > 1 and x.isdecimal()), len(alphabets))


def _shuffled(numbers: np.ndarray, size: int, seed: int) -> np.ndarray:
    """A different number below `size` for each one below it. Golden-ratio strides spread any run evenly."""
    stride = next(x for x in itertools.count(int(size * 0.6180339887)) if math.gcd(x, size) == 1)
    return ((numbers.astype(object) + seed) * stride % size).astype(np.int64)


def _checksum(cells: pd.Series) -> int:
    """A seed that differs between columns, and from which no value can be told."""
    return zlib.crc32(pd.util.hash_pandas_object(cells, index=False).to_numpy().tobytes()) % 2**16
