"""Choose which earlier columns each column may read, in a small table.

There, most of what a network can learn between columns is noise, and noise is what points to single people.
Columns that read only what they clearly depend on fit unseen rows as well, and training rows less closely.
"""

import numpy as np
from scipy import linalg, special, stats

from sdv_prro.codecs.field import Field

# These were set on the benchmark tables, by a membership attack and by utility on holdout rows.
MOST_ROWS = 2500
# The chance that a column gets a parent which it does not depend on.
SIGNIFICANCE = 0.03
MOST_TERMS = 12
# From this many rows on, a column with few columns before it reads them all, and so finds interactions too.
ROWS_FOR_INTERACTIONS = 500
# Bounds the table of correlations between all terms.
MOST_TERMS_IN_ALL = 4096


def choose_parents(fields: list[Field], tokens: np.ndarray, rows: int) -> np.ndarray | None:
    """`[column, earlier column]`: whether the one reads the other. None if `rows` are enough to read all.

    Each column takes parents one by one, by a chi-squared test of their partial correlations with it.
    """
    if rows >= MOST_ROWS:
        return None
    most_terms = int(np.clip(MOST_TERMS_IN_ALL // len(fields), 2, MOST_TERMS))
    terms = [_terms(field, column, rows, most_terms) for field, column in zip(fields, tokens.T)]
    owner = np.repeat(np.arange(len(fields)), [block.shape[1] for block in terms])
    correlations = (matrix := np.hstack(terms)).T @ matrix
    # Fewer rows bear fewer parents, and so does a wider table, since every tie adds to what is memorised.
    most = max(min(round(rows**0.5 / 4), int(0.8 * rows / len(fields))), 1)
    parents = np.zeros((len(fields), len(fields)), bool)
    for column in range(1, len(fields)):
        end = np.searchsorted(owner, column, side='right')
        if rows >= ROWS_FOR_INTERACTIONS and column <= most:
            parents[column, :column] = True
        else:
            parents[column, _forward_selection(correlations[:end, :end], owner[:end], column, rows, most)] = (
                True
            )
    return parents


def _terms(field: Field, tokens: np.ndarray, rows: int, most: int) -> np.ndarray:
    """Orthonormal, centred columns: low powers of a bin's rank, or indicators of the commonest tokens."""
    if field.ordered > 3:
        is_missing = tokens >= field.ordered
        rank = np.where(is_missing, 0, stats.rankdata(tokens) / len(tokens) - 0.5)
        powers = range(1, 3 if rows < ROWS_FOR_INTERACTIONS else 5)
        terms = np.column_stack([rank, is_missing, *(rank**power for power in powers[1:])])[:, :most]
    else:
        terms = tokens[:, None] == np.argsort(-np.bincount(tokens), kind='stable')[:most]
    return linalg.orth(terms - terms.mean(axis=0), rcond=1e-6)


def _forward_selection(
    correlations: np.ndarray, owner: np.ndarray, column: int, rows: int, most: int
) -> list[int]:
    """The parents of the last `column`. `owner` gives each term's column."""
    own, sizes = owner == column, np.bincount(owner, minlength=column + 1)
    # Each term's coordinates in the space that the chosen parents span.
    explained = np.zeros((len(owner), 0))
    chosen: list[int] = []
    while len(chosen) < most and own.any():
        left = np.maximum(1 - (explained**2).sum(axis=1), 1e-6)
        partial = (correlations[:, own] - explained @ explained[own].T) ** 2 / left[:, None] / left[own]
        statistic = rows * np.bincount(owner, partial.sum(axis=1), column + 1)[:column]
        freedom = np.maximum(sizes[:column], 1) * own.sum()
        # Wilson and Hilferty's normal score of a chi-squared value, which ranks what p-values round to zero.
        scores = (np.cbrt(statistic / freedom) - 1 + 2 / (9 * freedom)) / np.sqrt(2 / (9 * freedom))
        if scores.max() < -special.ndtri(SIGNIFICANCE / column):
            break
        chosen.append(int(scores.argmax()))
        added = owner == chosen[-1]
        residuals = correlations[:, added] - explained @ explained[added].T
        variances, directions = np.linalg.eigh(residuals[added])
        is_new = variances > 1e-6
        explained = np.hstack([explained, residuals @ directions[:, is_new] / np.sqrt(variances[is_new])])
    return chosen
