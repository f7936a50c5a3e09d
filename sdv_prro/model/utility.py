"""Utility mode: choose the class shares, the label sharpness and the pruning that train the best models."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sdv_prro.columns.values import Values
from sdv_prro.model.steering import Pool
from sdv_prro.model.table_model import TableModel


@dataclass(frozen=True)
class Wishes:
    """What the user asked of the target. Whatever is None is chosen in utility mode, and left real otherwise."""

    for_utility: bool = False
    positive_class: Any = None
    class_shares: dict[Any, float] | None = None
    temperature: float | None = None
    may_prune: bool = True

    @property
    def needs_label_model(self) -> bool:
        """Whether only a label model can grant them."""
        return self.temperature is not None


def steer_for_utility(
    model: TableModel, pool: Pool, rows: Values, weights: np.ndarray, wishes: Wishes, rng: np.random.Generator
) -> None:
    model._debug = pool, rows, weights
