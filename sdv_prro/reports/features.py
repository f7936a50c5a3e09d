"""Turn rows into the dense matrix that the downstream models read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sdv_prro.reports.reader import is_category

# Rarer categories, like unseen ones, get no indicator.
MAX_CATEGORIES = 64
# Keeps a wild synthetic or validation value finite in float32 arithmetic.
MAX_DEVIATIONS = 1e6


@dataclass
class Matrices:
    """Training and validation features, and the number of the table column that each feature came from."""

    train: np.ndarray
    answers: np.ndarray
    validation: np.ndarray
    fields: np.ndarray


def encode(train: pd.DataFrame, answers: np.ndarray, validation: pd.DataFrame) -> Matrices:
    """Standardise numbers and one-hot encode categories, learning from the training rows alone."""
    rows = pd.concat([train, validation])
    blocks = [
        (_indicators if is_category(cells) else _standardised)(cells, len(train)) for _, cells in rows.items()
    ]
    matrix = np.hstack(blocks, dtype=np.float32)
    fields = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    return Matrices(matrix[: len(train)], answers, matrix[len(train) :], fields)


def _indicators(cells: pd.Series, training_rows: int) -> np.ndarray:
    """Missing is a category like any other."""
    positions, _ = pd.factorize(cells, sort=True, use_na_sentinel=False)
    counts = np.bincount(positions[:training_rows])
    common = np.argsort(-counts, kind='stable')[:MAX_CATEGORIES]
    return positions[:, None] == np.sort(common[counts[common] > 0])


def _standardised(cells: pd.Series, training_rows: int) -> np.ndarray:
    """A missing cell becomes the median, and gets an indicator if training rows have any."""
    missing = cells.isna().to_numpy()
    if missing[:training_rows].all():
        return np.zeros((len(cells), 1))
    numbers = cells.fillna(cells.iloc[:training_rows].median()).to_numpy()
    known = numbers[:training_rows]
    scaled = (numbers - known.mean()) / (known.std() if np.ptp(known) else np.inf)
    scaled = scaled.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
    return np.column_stack([scaled, missing] if missing[:training_rows].any() else [scaled])
