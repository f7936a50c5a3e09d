"""Class shares that a user names, as a share or a count for every class."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from sdv_prro.errors import InputError, nearest

ROUNDING = 1e-6


def check_shares(shares: Any) -> None:
    """Raise unless `shares` maps classes to shares that add up to at most 1."""
    given = list(shares.values()) if isinstance(shares, Mapping) else []
    if (
        not given
        or not all(isinstance(x, numbers.Real) and float(x) >= 0 for x in given)
        or sum(given) > 1 + ROUNDING
    ):
        raise InputError(
            f'class_shares must map classes to shares that add up to at most 1, unlike {shares!r}.'
        )


def all_shares(shares: Mapping[Any, float], usual: Mapping[Any, float], target: str) -> dict[Any, float]:
    """A share for each class. Those that are not named split what is left as they usually do."""
    check_shares(shares)
    for label in shares:
        if label not in usual:
            raise InputError(f'The target {target!r} has no class {label!r}.{nearest(label, usual)}')
    left, others = (
        max(1 - sum(shares.values()), 0),
        sum(share for x, share in usual.items() if x not in shares),
    )
    if left > ROUNDING and not others:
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
