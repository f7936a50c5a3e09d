"""Find sets of up to four columns whose signed sum is nearly constant, without trying every set.

Such a set splits into two halves of one or two columns with equal sums. In a sketch (a random projection
of a few rows), equal halves are near neighbours, so a k-d tree over all halves finds them.
"""

import warnings

import numpy as np
from scipy.spatial import KDTree

# (column, sign) pairs, in column order, the first with sign 1.
Relation = tuple[tuple[int, int], ...]

DIMENSIONS = 8
# Few rows are likelier to hold no missing cell or exception; many are needed for mostly-zero columns.
SKETCH_ROWS = (9,) * 12 + (150,) * 4 + (1500,) * 2
CHECK_ROWS = 100
NEIGHBOURS = 4
# The sum must vary less than this share of the least varying of its columns.
MOST_SCATTER = 0.2


def find_relations(cells: np.ndarray, is_long: bool) -> list[Relation]:
    """Relations among the columns of `cells`, shortest first: of two columns, or if `is_long` of more."""
    rng = np.random.default_rng(0)
    # A column of zeros fills the second place of a half that has one column.
    cells = np.column_stack([cells, np.zeros(len(cells))])
    gaps = np.isnan(cells).sum(axis=1)
    found = set()
    for turn, size in enumerate(SKETCH_ROWS):
        # Every other sketch takes the fullest rows that have one chosen column, which may be rare.
        lacks_column = np.isnan(cells[:, rng.integers(cells.shape[1])])
        penalty = np.where(lacks_column, cells.shape[1], 0) if turn % 2 else 0
        order = np.argsort(gaps + penalty + rng.random(len(cells)))
        columns, signs = _equal_halves(cells[order[:size]], is_long, rng)
        steady = _is_steady(cells[order[: max(size, CHECK_ROWS)]], columns, signs)
        for members, member_signs in zip(columns[steady].tolist(), signs[steady].tolist()):
            terms = sorted(term for term in zip(members, member_signs) if term[1])
            found.add(tuple((column, sign * terms[0][1]) for column, sign in terms))
    wanted = [terms for terms in found if (len(terms) > 2) == is_long]
    return sorted(wanted, key=lambda terms: (len(terms), terms))


def _equal_halves(rows: np.ndarray, is_long: bool, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The columns and signs, each of shape (candidates, 4), of sums that nearly vanish on `rows`."""
    sketch = (rng.normal(size=(DIMENSIONS, len(rows))) @ (rows - rows[0] - (rows - rows[0]).mean(axis=0))).T
    sizes = np.linalg.norm(sketch, axis=1)
    usable, zero = np.flatnonzero(sizes > 0), rows.shape[1] - 1
    halves = [(column, zero, 1, 0) for column in usable]
    if is_long:
        halves += [(a, b, 1, sign) for a in usable for b in usable[usable > a] for sign in (1, -1)]
    if len(usable) < 2:
        return np.empty((0, 4), int), np.empty((0, 4), int)
    columns, signs = np.hsplit(np.array(halves), 2)
    points = (sketch[columns] * signs[..., None]).sum(axis=1)
    distances, matches = KDTree(np.vstack([points, -points])).query(points, NEIGHBOURS, eps=2)

    left, right = np.repeat(np.arange(len(points)), NEIGHBOURS), matches.ravel() % len(points)
    flips = np.where(matches.ravel() < len(points), -1, 1)[:, None]
    columns = np.hstack([columns[left], columns[right]])
    signs = np.hstack([signs[left], signs[right] * flips])
    in_order = np.sort(columns, axis=1)
    repeats = ((in_order[:, 1:] == in_order[:, :-1]) & (in_order[:, 1:] != zero)).any(axis=1)
    sizes[zero] = np.inf
    close = ~repeats & (distances.ravel() < MOST_SCATTER * sizes[columns].min(axis=1))
    return columns[close], signs[close]


def _is_steady(rows: np.ndarray, columns: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Which of the sums also hardly vary on these rows."""
    by_column, steady = np.ascontiguousarray(rows.T), np.zeros(len(columns), bool)
    batch = 1 + 200_000 // len(rows)
    with warnings.catch_warnings(action='ignore', category=RuntimeWarning):  # columns with no cell here
        spreads = np.append(np.nanstd(by_column[:-1], axis=1), np.inf)
        for start in range(0, len(columns), batch):
            part = slice(start, start + batch)
            sums = (by_column[columns[part]] * signs[part, :, None]).sum(axis=1)
            steady[part] = np.nanstd(sums, axis=1) < MOST_SCATTER * spreads[columns[part]].min(axis=1)
    return steady
