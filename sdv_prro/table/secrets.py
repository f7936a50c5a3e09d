"""Which real values must not be released. The synthesizer withholds them, and the report looks for them."""

import numpy as np
import pandas as pd

from sdv_prro.table.people import FEWEST_PEOPLE, holders
from sdv_prro.table.personal import holds_personal_data
from sdv_prro.table.values import codes, holds_numbers

# In a column of personal data, a value with this share of the rows, such as 'unassigned', is nobody's.
FILLER_SHARE = 0.3
# Up to this many small whole numbers are a scale, such as a rating, whose values anyone can guess.
MOST_SCALE_VALUES = 20
# A number this precise, among many others, is one person's on several rows unless it is on very many.
PRECISE_DIGITS, MANY_VALUES, MANY_ROWS = 6, 50, 50


def secret_labels(
    raw: np.ndarray, labels: pd.Index, people: np.ndarray, is_personal: bool = False
) -> np.ndarray:
    """Which of a column's categories too few people hold, or hold personal data."""
    if all(isinstance(label, bool) for label in labels) or _is_scale(labels):
        return np.zeros(len(labels), bool)
    secret = holders(codes(raw), people, len(labels)) < FEWEST_PEOPLE
    if is_personal:
        secret |= np.bincount(codes(raw) + 1, minlength=len(labels) + 1)[1:] < FILLER_SHARE * len(raw)
    for position in np.flatnonzero(~secret):
        secret[position] = isinstance(labels[position], str) and holds_personal_data(labels[position])
    return secret


def _is_scale(labels: pd.Index) -> bool:
    if len(labels) > MOST_SCALE_VALUES or not holds_numbers(pd.Series(labels, dtype=object)):
        return False
    numbers = labels.to_numpy(float)
    return bool((numbers % 1 == 0).all() and np.abs(numbers).max() <= 2 * len(numbers))


def number_holders(
    raw: np.ndarray, people: np.ndarray, is_date: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """A column's different numbers in rising order, and how many people hold each."""
    positions, values = pd.factorize(raw, sort=True)
    counts = holders(positions, people, len(values))
    if len(values) >= MANY_VALUES and not is_date:
        suspects = np.flatnonzero((counts > 1) & (counts < MANY_ROWS))
        rounded = np.char.mod(f'%.{PRECISE_DIGITS - 1}g', values[suspects]).astype(float)
        # Precise values recur by chance only where a column has few others that are held once.
        if (counts == 1).sum() > len(values) / 2:
            counts[suspects[rounded != values[suspects]]] = 1
    return values, counts
