"""The label model's place in a row: which cells it reads, and how its odds are steered."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sdv_prro.codecs.bins import Bins
from sdv_prro.codecs.steps import Coder
from sdv_prro.state import saved_as
from sdv_prro.table.values import Values
from sdv_prro.target.ensemble.label_model import LabelModel

# A hidden first cell, the class that the backbone writes the features for. It keeps a rare class's
# features together; the label model then decides the real target from the features alone.
HINT = '\0hint'


@saved_as('steering')
@dataclass
class Steering:
    """What turns the label model's logits into the wanted class shares and sharpness."""

    bias: np.ndarray
    temperature: float = 1.0
    # A factor on the odds of each hint.
    hint_weights: np.ndarray | None = None
    # [classes, hints]: which hints to favour in a search for rows of each class.
    hint_guide: np.ndarray | None = None


@saved_as('labelling')
@dataclass
class Labelling:
    """The label model, the columns that it reads, and its steering."""

    model: LabelModel
    features: list[str]
    steering: Steering


def positions(
    names: list[str], coders: Mapping[str, Coder], values: Values, tokens: Mapping[str, np.ndarray]
) -> np.ndarray:
    """[rows, names]: each cell's token, plus how far into its bin a number lies.

    Unlike the numbers themselves these have no outliers, and a tree's thresholds on them are not real values.
    """
    matrix = np.empty((len(names), len(values)), np.float32)
    for line, name in zip(matrix, names):
        coder, raw = coders[name], values.raw[name]
        token = tokens[name] if name in tokens else np.maximum(coder.encode(raw), 0)
        line[:] = token
        if isinstance(coder, Bins) and coder.count:
            widths = np.append(np.maximum(np.diff(coder.edges), 1e-300), 1)
            line += np.fmin(np.fmax((raw - coder.edges[token]) / widths[token], 0), 0.99)
    return matrix.T
