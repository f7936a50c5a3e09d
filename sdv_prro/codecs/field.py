"""All that a backbone or a label model knows of a column."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Field:
    """One column, as a backbone sees it."""

    name: str
    # The text of each token: a category, a typical value of a bin, or 'None'. Texts may repeat.
    labels: list[str]
    # How many tokens, from the first, are bins in rising order.
    ordered: int = 0
    # For numbers, the lowest value of each bin and then the highest value of the last.
    edges: np.ndarray | None = None
    # The token of a missing cell, if the column has one.
    missing: int | None = None

    @classmethod
    def of(
        cls,
        name: str,
        labels: list[str],
        has_missing: bool,
        ordered: int,
        edges: np.ndarray | None = None,
    ) -> 'Field':
        """The field with these labels for the cells that are present."""
        if has_missing:
            return cls(name, [*labels, 'None'], ordered, edges, missing=len(labels))
        return cls(name, labels, ordered, edges)
