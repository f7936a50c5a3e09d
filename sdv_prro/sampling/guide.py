"""Steer the draws before a known cell towards values that go with it."""

from functools import cached_property

import numpy as np

from sdv_prro.codecs.steps import Step
from sdv_prro.sampling.masks import product, without_missing
from sdv_prro.sampling.writer import Known, Writer
from sdv_prro.target.labelling import HINT

# A known column guides an earlier one if their mutual information is this share of the lower entropy.
STRONG_LINK = 0.25
MOST_PAIR_CELLS = 1_000_000
PROBE_CELLS = 1_000_000


class PairGuide:
    """Guides each step by the known cell that says most about it, going by the model's own rows.

    A guide only saves draws: the rows' weights undo it.
    """

    def __init__(self, writer: Writer, fills_gaps: bool, rng: np.random.Generator) -> None:
        """With `fills_gaps`, an open cell is missing only where a rule demands it."""
        self.writer, self.fills_gaps, self.rng = writer, fills_gaps, rng
        self.steps = {step.name: step for step in writer.layout.steps}
        self._links: dict[tuple[str, str], tuple[float, np.ndarray | None]] = {}

    def __call__(self, step: Step, known: Known) -> np.ndarray | None:
        """Positive `[rows or 1, tokens]`, or None."""
        names = list(self.steps)
        later = [name for name in names[names.index(step.name) + 1 :] if name in known.given]
        links = [(*self._link(step, self.steps[name]), name) for name in later]
        weights = None
        for _, lift, name in sorted(links, key=lambda link: link[0]):
            if lift is not None:
                tokens = self.steps[name].encode(known.values)
                usable = known.given[name] & (tokens >= 0)
                weights = np.where(usable[:, None], lift[tokens], 1 if weights is None else weights)
        present = without_missing(step) if self.fills_gaps and step.name != HINT else None
        return product(weights, present)

    @cached_property
    def _probe(self) -> dict[str, np.ndarray]:
        rows = min(self.writer.backbone.probe_rows, PROBE_CELLS // len(self.steps))
        return self.writer.draft(rows, self.rng).tokens

    def _link(self, step: Step, known: Step) -> tuple[float, np.ndarray | None]:
        """Two steps' mutual information and, if it is high, `[known's tokens, step's tokens]` of lift."""
        target = self.writer.target
        if HINT in self.steps and target and target.labelling and known.name == target.name:
            # The hint alone carries the class to all the features.
            return np.inf, target.labelling.steering.hint_guide if step.name == HINT else None
        if not known.is_absolute or known.codec.size * step.codec.size > MOST_PAIR_CELLS:
            return 0.0, None
        if (step.name, known.name) not in self._links:
            self._links[step.name, known.name] = _lift(
                self._probe[known.name], self._probe[step.name], known, step
            )
        return self._links[step.name, known.name]


def _lift(
    known_tokens: np.ndarray, tokens: np.ndarray, known: Step, step: Step
) -> tuple[float, np.ndarray | None]:
    shape = known.codec.size, step.codec.size
    joint = np.bincount(known_tokens * shape[1] + tokens, minlength=shape[0] * shape[1]).reshape(shape)
    rows, columns = joint.sum(axis=1), joint.sum(axis=0)
    entropies = _entropy(rows), _entropy(columns)
    by_chance = (np.count_nonzero(rows) - 1) * (np.count_nonzero(columns) - 1) / (2 * len(tokens))
    shared = sum(entropies) - _entropy(joint) - min(by_chance, min(entropies) / 2)
    if shared <= STRONG_LINK * min(entropies):
        return shared, None
    overall = (columns + 0.5) / (columns + 0.5).sum()
    lift = (joint + overall) / (rows[:, None] + 1) / overall
    # Keeping a part of the unguided odds bounds the weights.
    return shared, (0.3 + 0.7 * lift).astype(np.float32)


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log(shares))
