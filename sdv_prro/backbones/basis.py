"""Smooth functions of a bin's rank, so that what is learned about one bin carries over to its neighbours."""

import numpy as np

from sdv_prro.codecs.field import Field

# These were tuned on the holdout rows of other splits of the benchmark tables.
# With this many bins or fewer, each is better learned on its own.
FEW_BINS = 6
WAVE_DECAY = 1.5


def smooth_basis(field: Field, waves: int) -> np.ndarray:
    """[tokens, waves]: cosines of rising frequency and falling amplitude; zero for tokens with no rank."""
    basis = np.zeros((len(field.labels), waves), np.float32)
    if field.ordered > 2:
        rank = (np.arange(field.ordered) + 0.5) / field.ordered
        frequency = np.arange(1, waves + 1)
        basis[: field.ordered] = (
            np.sqrt(2) * np.cos(np.pi * rank[:, None] * frequency) / frequency**WAVE_DECAY
        )
    return basis


def stands_alone(field: Field, shares: np.ndarray) -> np.ndarray:
    """Which tokens need parameters of their own: categories, missing, and bins of one very common value."""
    alone = np.ones(len(field.labels), bool)
    if field.edges is not None and field.ordered > FEW_BINS:
        alone[: field.ordered] = shares[: field.ordered] > max(0.15, 4 / field.ordered)
    return alone
