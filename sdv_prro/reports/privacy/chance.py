"""How many real values a synthesizer would hit by chance, judged without any held-out row."""

from typing import NamedTuple

import numpy as np
from scipy.stats import norm

# How often one check of the audit may flag a harmless table, however many columns or attacks it tries.
FALSE_ALARMS = 0.001
# The released values must exceed chance by this share of it, and by more than noise.
MARGIN = 0.4


class Chance(NamedTuple):
    """For the secret values of one column."""

    # How many of them would be released.
    expected: float
    # Which of them would never be, so that one alone is a leak.
    unguessable: np.ndarray


def deviations(tests: int) -> float:
    """The standard deviations that the largest of so many harmless figures stays under."""
    return float(norm.isf(FALSE_ALARMS / tests))


def recurrences(holders: np.ndarray, is_secret: np.ndarray, draws: int) -> float:
    """How many of the secret values would recur among `draws` other people, by Good and Turing's estimate.

    It leaves one person out at a time, and so needs no model of weekdays, round prices or other heaps.
    """
    sizes = np.bincount(holders, minlength=holders.max(initial=0) + 2)
    held = holders[is_secret]
    rates = (held + 1) * sizes[held + 1] / sizes[held]
    return float((1 - np.exp(-rates * draws / max(holders.sum(), 1))).sum())


def noise_limit(chance: float, secrets: int, columns: int) -> float:
    """The most released values that chance explains. Its estimate is noisier than the count itself."""
    variance = 3 * (chance + 1) * max(1 - chance / max(secrets, 1), 0)
    return chance + max(MARGIN * min(chance, secrets - chance), deviations(columns) * variance**0.5)
