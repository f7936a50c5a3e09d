"""How a fitted model writes the target: the hint, the cells that the label model reads, and its steering."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sdv_prro.codecs.codec import Codec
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


@saved_as('target')
@dataclass
class Target:
    """The column that models predict, and the settings in use for it, under the names of their options."""

    name: str
    # None if the backbone writes the target.
    labelling: Labelling | None
    # None for a number.
    class_shares: dict[Any, float] | None = None
    label_temperature: float | None = None
    majority_kept: float = 1.0
    # Whether `class_shares` are met by conditioning on each class, and not by steering the label model.
    needs_counting: bool = False


def positions(
    names: list[str], codecs: Mapping[str, Codec], values: Values, tokens: Mapping[str, np.ndarray]
) -> np.ndarray:
    """[rows, names]: each cell's token, plus how far into its bin a number lies.

    Unlike the numbers themselves these have no outliers, and a tree's thresholds on them are not real values.
    """
    matrix = np.empty((len(names), len(values)), np.float32)
    for line, name in zip(matrix, names):
        codec, raw = codecs[name], values.raw[name]
        token = tokens[name] if name in tokens else np.maximum(codec.encode(raw), 0)
        line[:] = token
        line += codec.offsets(raw, token)
    return matrix.T
