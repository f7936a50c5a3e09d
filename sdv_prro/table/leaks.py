"""Warn of a column that gives the target away."""

import warnings
from collections.abc import Collection, Mapping

import numpy as np

from sdv_prro.codecs.bins import Bins
from sdv_prro.codecs.layout import Layout

# A column leaks if it leaves less than this share of the target's variance unexplained.
UNEXPLAINED = 0.02
# With fewer rows for each of its tokens, a column could fit the target by chance.
ROWS_PER_TOKEN = 10


def warn_of_leaks(
    layout: Layout, tokens: Mapping[str, np.ndarray], target: str, excluded: Collection[str]
) -> None:
    """Name the features from which alone the target can be read."""
    coder = layout.coders[target]
    labelled = tokens[target] < coder.size - coder.has_missing
    labels = tokens[target][labelled]
    overall = _impurity(np.zeros_like(labels), labels, isinstance(coder, Bins))
    leaks = [
        name
        for name in layout.coders
        if name in tokens
        and name not in (target, *excluded)
        and len(labels) >= ROWS_PER_TOKEN * max(layout.coders[name].size, 3)
        and _impurity(tokens[name][labelled], labels, isinstance(coder, Bins)) < UNEXPLAINED * overall
    ]
    if leaks:
        names = repr(leaks[0]) if len(leaks) == 1 else f'Each of {leaks!r}'
        warnings.warn(
            f'{names} alone gives the target {target!r} away. If it is an outcome, not known when the '
            f'prediction is made, pass exclude_features={leaks!r}.',
            stacklevel=2,
        )


def _impurity(groups: np.ndarray, labels: np.ndarray, are_ordered: bool) -> float:
    """The squared error left when each group predicts its own mean label or class shares."""
    sizes = np.maximum(np.bincount(groups), 1)
    if are_ordered:
        return float((labels.astype(float) ** 2).sum() - (np.bincount(groups, labels) ** 2 / sizes).sum())
    classes = int(labels.max()) + 1
    cells, counts = np.unique(groups.astype(np.int64) * classes + labels, return_counts=True)
    return float(len(labels) - (counts**2 / sizes[cells // classes]).sum())
