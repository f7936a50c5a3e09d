"""The signal score: a row's highest Spearman correlation with a row of the class of interest."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from sdv_prro.table.values import as_floats, is_quantity

ROWS_PER_CHUNK = 65_536
# A block of 1,024 x 256 correlations stays in the processor's cache.
ROWS_PER_BLOCK = 1024
REFERENCES_PER_BLOCK = 256


class SignalScorer:
    """Turns rows into unit vectors of ranks, whose dot product is their Spearman correlation."""

    def __init__(self, data: pd.DataFrame, sdtypes: dict[Any, str], standardize: bool) -> None:
        self._sdtypes = sdtypes
        self._categories = {
            name: pd.Categorical(np.asarray(data[name].dropna().unique(), dtype=object)).categories
            for name, sdtype in sdtypes.items()
            if not is_quantity(data[name], sdtype)
        }
        # Per column: the stand-in for a missing number, the centre and the scale.
        self._statistics = np.tile([0.0, 0.0, 1.0], (len(sdtypes), 1))
        for position, name in enumerate(sdtypes):
            cells = self._cells(data[name])
            if (finite := cells[np.isfinite(cells)]).size:
                scaling = (finite.mean(), finite.std() or 1.0) if standardize else (0.0, 1.0)
                self._statistics[position] = np.median(finite), *scaling

    def _cells(self, column: pd.Series) -> np.ndarray:
        if column.name not in self._categories:
            return as_floats(column, self._sdtypes[column.name])
        categories = self._categories[column.name]
        codes = pd.Categorical(column, categories=categories).codes
        return np.where(codes < 0, float(len(categories)), codes)

    def rank_vectors(self, rows: pd.DataFrame) -> np.ndarray:
        """Shape (rows, features). A row whose cells all tie has no correlation and is all NaN."""
        cells = np.empty((len(rows), len(self._sdtypes)))
        for position, name in enumerate(self._sdtypes):
            cells[:, position] = self._cells(rows[name])
        medians, centres, scales = self._statistics.T
        cells = (np.where(np.isnan(cells), medians, cells) - centres) / scales
        ranks = rankdata(cells, axis=1) - (cells.shape[1] + 1) / 2
        with np.errstate(invalid='ignore'):
            return ranks / np.linalg.norm(ranks, axis=1, keepdims=True)

    def scores(self, rows: pd.DataFrame, references: np.ndarray, enough: float = np.inf) -> np.ndarray:
        """Each row's highest correlation with a reference, or minus infinity where none is defined.

        The search for a row stops once its score exceeds `enough`.
        """
        references = references[~np.isnan(references).any(axis=1)]
        scores = np.full(len(rows), -np.inf)
        for start in range(0, len(rows), ROWS_PER_CHUNK):
            vectors = self.rank_vectors(rows.iloc[start : start + ROWS_PER_CHUNK])
            best = scores[start : start + ROWS_PER_CHUNK]
            for first in range(0, len(references), REFERENCES_PER_BLOCK):
                some_references = references[first : first + REFERENCES_PER_BLOCK]
                undecided = np.flatnonzero(best <= enough)
                for offset in range(0, len(undecided), ROWS_PER_BLOCK):
                    block = undecided[offset : offset + ROWS_PER_BLOCK]
                    best[block] = np.fmax(best[block], (some_references @ vectors[block].T).max(axis=0))
        return scores
