"""Code of the user's own around the model: programmable constraints, and RDT transformers that are not ours.

It sees whole tables before the fit and after sampling. Rows that a constraint finds invalid are rejected.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.state import saved_as


@saved_as('rewrites')
@dataclass
class Rewrites:
    """Fitted constraints and transformers, in the order in which they change a table."""

    chained: list[Any] = field(default_factory=list)
    # Constraints that would hide the target or a rule's column, and so only judge rows.
    judging: list[Any] = field(default_factory=list)
    transformers: list[Any] = field(default_factory=list)
    # The real columns that the model does not see as they are.
    hidden: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.chained or self.judging or self.transformers)

    def undo(self, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        """The valid rows of a sampled table, with their index, in the real table's columns."""
        for transformer in reversed(self.transformers):
            transformer.set_random_state(np.random.RandomState(rng.integers(2**31)), 'reverse_transform')
            table = transformer.reverse_transform(table)
        for constraint in reversed(self.chained):
            table = constraint.reverse_transform(table) if len(table) else table
            table = _valid(constraint, table)
        for constraint in self.judging:
            table = _valid(constraint, table)
        return table

    def accepted(self, table: pd.DataFrame) -> np.ndarray:
        """Which rows of a table in the real columns are valid beside the others, as a unique value is."""
        table = seen = table.reset_index(drop=True)
        for constraint in self.chained:
            seen = _valid(constraint, seen)
            if len(seen) and constraint is not self.chained[-1]:
                seen = constraint.transform(seen)
        seen = table.loc[seen.index]
        for constraint in self.judging:
            seen = _valid(constraint, seen)
        return table.index.isin(seen.index)


def _valid(constraint: Any, table: pd.DataFrame) -> pd.DataFrame:
    return table[np.asarray(constraint.is_valid(table), bool)] if len(table) else table
