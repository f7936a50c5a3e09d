"""Find the columns that give the target away on their own."""

from collections.abc import Iterable

import numpy as np
from scipy.stats import rankdata

from sdv_prro.table.values import Values

# A column leaks if it leaves less than this share of the target's variance unexplained. A copy of a
# balanced target with one label in a hundred flipped leaves 4%.
UNEXPLAINED_CLASSES, UNEXPLAINED_NUMBER = 0.05, 0.02
# With fewer rows outside the commonest class, a column could fit the target by chance.
FEWEST_ROWS = 10
MOST_ROWS = 20_000


def leaking_columns(values: Values, target: str, features: Iterable[str]) -> list[str]:
    """The features by which, if the rows are sorted, nearly every row has the target of the next.

    No row is compared with itself, so a column of many different values cannot pass by memorising.
    """
    # Shuffled, since a table is often sorted by its target.
    labelled = np.flatnonzero(~np.isnan(values.raw[target]))
    rows = np.random.default_rng(0).permutation(labelled)[:MOST_ROWS]
    has_classes = target in values.categories
    outcome = values.raw[target][rows] if has_classes else rankdata(values.raw[target][rows])
    if len(rows) - np.unique(outcome, return_counts=True)[1].max(initial=0) < FEWEST_ROWS:
        return []

    def changes(order: np.ndarray) -> np.ndarray:
        steps = np.diff(outcome[order])
        return steps != 0 if has_classes else steps**2

    limit = changes(np.arange(len(rows))).mean() * (
        UNEXPLAINED_CLASSES if has_classes else UNEXPLAINED_NUMBER
    )

    def leaks(name: str) -> bool:
        cells = np.nan_to_num(values.raw[name][rows], nan=np.inf)
        order = np.argsort(cells, kind='stable')
        errors, is_tie = changes(order), cells[order][1:] == cells[order][:-1]
        if name in values.categories or is_tie.mean() > 0.9:
            # Only rows with the same value are neighbours.
            return is_tie.mean() > 0.5 and errors[is_tie].mean() < limit
        # A threshold on a number has to change the target once.
        return (errors.sum() - errors.max()) / len(errors) < limit

    return [name for name in features if leaks(name)]
