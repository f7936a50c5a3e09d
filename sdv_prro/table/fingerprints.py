"""Tell rows of one person without an identifier, by cells that repeat together more than chance explains.

The limits below were set on made-up exports, and checked to leave the 33 benchmark tables' categories real.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sdv_prro.table.headers import last_word_in, words_of
from sdv_prro.table.rows import row_keys
from sdv_prro.table.values import DAY, Values

# Each of the columns with the most different values is tried as the anchor: the cell that tells people apart.
MOST_ANCHORS = 8
MOST_PAIRS = 5000
FEWEST_GROUPS, MOST_ROWS_PER_GROUP = 25, 100
# Fewer or larger groups under a label are categories, each with its own attributes.
FEWEST_LABELLED_GROUPS, MOST_ROWS_PER_LABEL = 60, 25
# A value on more than this share of the rows, such as zero, is nobody's own. More such make a category.
LARGEST_GROUP_SHARE, MOST_LARGE_GROUPS = 0.05, 2
# A column goes with the anchor if this share of its disagreement vanishes between rows with one anchor.
AGREEMENT = 0.7
HIGHEST_CORRELATION = 0.75
# The most that two strangers may agree, by chance, on the columns that go with the anchor; and on a fine one.
CHANCE_TOGETHER, CHANCE_FINE = 0.3, 0.1
# Equal rows are copies if their columns, drawn independently, would give fewer than this many such rows.
EXPECTED_COPIES = 0.01
MOST_COPIES_PER_ROW = 10

_PLACE = last_word_in('airport|station|route|origin|dest|destination|city|town|county|state|country|region')


@dataclass
class _Column:
    """Cells as codes that rise with a quantity, and -1 where they are missing."""

    codes: np.ndarray
    is_label: bool
    is_date: bool = False
    is_id: bool = False
    is_place: bool = False

    @property
    def distinct(self) -> int:
        return int(self.codes.max(initial=-1)) + 1


def find_fingerprint(
    values: Values, ids: Mapping[str, np.ndarray]
) -> tuple[np.ndarray, tuple[str, ...]] | None:
    """Each row's anchor, or NaN, and the columns that repeat with it. `ids` are codes of made-up columns."""
    columns = {name: _Column(codes, is_label=False, is_id=True) for name, codes in ids.items()}
    for name, raw in values.raw.items():
        codes, is_place = pd.factorize(raw, sort=True)[0], bool(_PLACE.search(words_of(name)))
        columns[name] = _Column(codes, name in values.categories, name in values.dates, is_place=is_place)
    anchors = [
        name
        for name, column in columns.items()
        if FEWEST_GROUPS <= column.distinct <= 0.9 * (column.codes >= 0).sum()
        and not (column.is_date and _fills_its_days(values.raw[name]))
    ]
    anchors = sorted(anchors, key=lambda name: -columns[name].distinct)[:MOST_ANCHORS]
    found = []
    for name in dict.fromkeys([*ids, *anchors]):
        groups = columns[name].codes if name in ids else _small_groups(columns[name].codes)
        partners = _partners(name, groups, columns)
        if partners and _is_person(columns[name], [columns[x] for x in partners], groups):
            found.append((np.where(groups < 0, np.nan, groups), (name, *partners)))
    # A visit repeats all that its patient does, so the coarser of two is the person.
    return min(found, key=lambda fingerprint: _count(fingerprint[0]), default=None)


def _count(anchors: np.ndarray) -> int:
    return pd.Series(anchors).nunique() + int(np.isnan(anchors).sum())


def _fills_its_days(raw: np.ndarray) -> bool:
    """Days of events follow each other closely, and birth dates do not."""
    days = np.unique(raw[~np.isnan(raw)] // DAY)
    return bool(np.median(np.diff(days)) <= 1) if len(days) > 1 else True


def _small_groups(codes: np.ndarray) -> np.ndarray:
    """The codes, with -1 for a value that is too common to be one person's, or for all if many are."""
    is_large = np.bincount(codes[codes >= 0]) > min(LARGEST_GROUP_SHARE * len(codes), 2 * MOST_ROWS_PER_GROUP)
    return np.where(is_large[codes] | (is_large.sum() > MOST_LARGE_GROUPS), -1, codes)


def _partners(anchor: str, groups: np.ndarray, columns: Mapping[str, _Column]) -> list[str]:
    """The columns that rows with one anchor agree on, unless they merely rise and fall with the anchor."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.flatnonzero(groups >= 0))
    rows = rows[np.argsort(groups[rows], kind='stable')]
    is_same = groups[rows[1:]] == groups[rows[:-1]]
    inside, between = (rng.permutation(np.flatnonzero(x))[:MOST_PAIRS] for x in (is_same, ~is_same))
    if len(inside) < max(FEWEST_GROUPS, min(len(groups) / 10, MOST_PAIRS)) or not len(between):
        return []
    strangers = rng.permutation(inside)
    is_quantity = not (columns[anchor].is_label or columns[anchor].is_id)
    partners = []
    for name, column in columns.items():
        cells = column.codes[rows]
        chance = max(
            (cells[inside] == cells[strangers]).mean(), (cells[between] == cells[between + 1]).mean()
        )
        if name == anchor or chance > 0.6:
            continue
        agreement = ((cells[inside] == cells[inside + 1]).mean() - chance) / (1 - chance)
        if agreement < AGREEMENT:
            continue
        # The codes of quantities are their ranks.
        correlation = abs(np.corrcoef(groups[rows[between]], cells[between])[0, 1])
        if not (is_quantity and not column.is_label and correlation > HIGHEST_CORRELATION):
            partners.append(name)
    return partners


def _is_person(anchor: _Column, partners: list[_Column], groups: np.ndarray) -> bool:
    """Whether the groups are many and small, and their cells say more than one lookup would."""
    first = np.unique(groups, return_index=True)[1][int((groups < 0).any()) :]
    rows_each = (groups >= 0).sum() / len(first)
    if _chance(row_keys([column.codes[first] for column in partners])) > CHANCE_TOGETHER:
        return False
    columns = [anchor, *partners]
    fine = [x for x in columns if not x.is_label and not x.is_id and _chance(x.codes[first]) <= CHANCE_FINE]
    if anchor.is_id:
        return bool(fine)
    if names := [column for column in columns if column.is_label and column.distinct > len(first) / 2]:
        is_place = any(column.is_place for column in names)
        says_much = (len(fine) >= 2 or len(partners) >= 3) and not is_place
        is_catalogue = says_much or any(column.is_date for column in fine)
        return is_catalogue and len(first) >= FEWEST_LABELLED_GROUPS and rows_each <= MOST_ROWS_PER_LABEL
    return len(first) >= max(FEWEST_GROUPS, 2 * rows_each) and rows_each <= MOST_ROWS_PER_GROUP


def _chance(codes: np.ndarray) -> float:
    """How often two of these cells are equal."""
    return float(((np.unique(codes, return_counts=True)[1] / len(codes)) ** 2).sum())


def copies_of_rows(values: Values) -> np.ndarray:
    """A number that only copies of a row share; NaN if a row is unique, or equals others by chance.

    Rows that are equal by chance are likely ones, or have neighbours that differ in a single cell.
    """
    copies = np.full(len(values), np.nan)
    if len(values.raw) < 3:
        return copies
    codes = [pd.factorize(raw)[0] + 1 for raw in values.raw.values()]
    _, first, row, sizes = np.unique(
        row_keys(codes), return_index=True, return_inverse=True, return_counts=True
    )
    if len(first) < FEWEST_GROUPS or not 1 < len(values) / len(first) <= MOST_COPIES_PER_ROW:
        return copies
    # Each cell's share is taken from the other rows, or a rare value would explain its own copies.
    log_expected = np.log(len(values)) + sum(
        np.log((np.bincount(cells)[cells[first]] - sizes + 1) / len(values)) for cells in codes
    )
    is_copied = (sizes > 1) & (log_expected < np.log(EXPECTED_COPIES))
    # A row that fills much of a table is a default, such as all zeros.
    is_copied &= sizes <= max(2 * LARGEST_GROUP_SHARE * len(values), MOST_COPIES_PER_ROW)
    rng = np.random.default_rng(0)
    hashes = [rng.integers(2**40, size=cells.max() + 1)[cells[first]] for cells in codes]
    whole = np.sum(hashes, axis=0)
    for column in hashes:
        is_copied &= ~pd.Series(whole - column).duplicated(keep=False).to_numpy()
    return np.where(is_copied[row], row, copies)
