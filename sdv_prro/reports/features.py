"""Turn rows into the dense matrix that the downstream models read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sdv_prro.reports.reader import is_category

# The rarest categories of a column with more than this share one indicator. Unseen ones get none.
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
    # Each training row's person, numbered from zero.
    people: np.ndarray


def person_answers(answers: np.ndarray, people: np.ndarray) -> np.ndarray:
    """What people are stratified by: the highest answer of each, which among classes is the rarest."""
    return pd.Series(answers).groupby(people).max().to_numpy()


def encode(train: pd.DataFrame, answers: np.ndarray, validation: pd.DataFrame) -> Matrices:
    """Standardise numbers and one-hot encode categories, learning from the training rows alone.

    The index of `train` tells its people apart.
    """
    rows, count = pd.concat([train, validation]), len(train)
    categorical = np.array([is_category(cells) for _, cells in rows.items()])
    blocks, fields = [], np.empty(0, np.intp)
    for transform, chosen in ((_standardised, ~categorical), (_one_hot, categorical)):
        if chosen.any():
            block, columns = transform(rows.loc[:, chosen].to_numpy(), count)
            blocks.append(block)
            fields = np.append(fields, np.flatnonzero(chosen)[columns])
    matrix = np.hstack(blocks, dtype=np.float32).take(fields.argsort(kind='stable'), axis=1)
    return Matrices(matrix[:count], answers, matrix[count:], np.sort(fields), pd.factorize(train.index)[0])


def _one_hot(cells: np.ndarray, training_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The features, and the column of each. Missing is a category like any other."""
    encoder = OneHotEncoder(max_categories=MAX_CATEGORIES, handle_unknown='ignore', dtype=bool)
    widths = [min(len(labels), MAX_CATEGORIES) for labels in encoder.fit(cells[:training_rows]).categories_]
    return encoder.transform(cells).toarray(), np.repeat(np.arange(len(widths)), widths)


def _standardised(cells: np.ndarray, training_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The features, and the column of each.

    A missing cell becomes the median, and gets an indicator if some training rows lack the column and others
    do not. A column that is constant in the training rows is zero in all rows.
    """
    imputer = SimpleImputer(strategy='median', keep_empty_features=True).fit(cells[:training_rows])
    filled, missing = imputer.transform(cells), np.isnan(cells)
    known = filled[:training_rows]
    scaled = StandardScaler().fit(known).transform(filled) * (np.ptp(known, axis=0) > 0)
    gaps = np.flatnonzero(missing[:training_rows].std(axis=0))
    features = np.hstack([scaled.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS), missing[:, gaps]])
    return features, np.append(np.arange(cells.shape[1]), gaps)
