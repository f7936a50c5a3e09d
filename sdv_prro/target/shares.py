"""Class shares that a user names, as a share or a count for every class."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sdv_prro.checks import CLASS_SHARES, SHARE_ROUNDING
from sdv_prro.errors import InputError
from sdv_prro.table.spec import check_class


def all_shares(shares: Mapping[Any, float], usual: Mapping[Any, float], target: str) -> dict[Any, float]:
    """A share for each class. Those that are not named split what is left as they usually do."""
    CLASS_SHARES.check('class_shares', shares)
    for label in shares:
        check_class(label, usual, target)
    left = max(1 - sum(shares.values()), 0)
    others = sum(share for label, share in usual.items() if label not in shares)
    if left > SHARE_ROUNDING and not others:
        raise InputError(
            f'class_shares names every class, so the shares must add up to 1, unlike {shares!r}.'
        )
    every = {label: shares.get(label, left * share / (others or 1)) for label, share in usual.items()}
    return {label: share / sum(every.values()) for label, share in every.items()}


def class_counts(shares: Mapping[Any, float], rows: int) -> np.ndarray:
    """Whole numbers of rows that add up to `rows`, by the largest remainders."""
    exact = np.array(list(shares.values())) * rows
    counts = np.floor(exact + 1e-9).astype(int)
    counts[np.argsort(counts - exact, kind='stable')[: rows - counts.sum()]] += 1
    return counts
