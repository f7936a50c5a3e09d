"""Set the label model's class shares on a pool of synthetic rows."""

from dataclasses import dataclass

import numpy as np

from sdv_prro.backbones.cursors import LoneCursor, match_shares
from sdv_prro.table.values import Values
from sdv_prro.target.ensemble.label_model import HeldOut
from sdv_prro.target.labelling import Steering

MATCHING_ROUNDS = 120
# Restoring the real shares moves no logit further than this, so that it flips no label that is certain.
MOST_CORRECTION = 3.0
# A class share's relative sampling noise, times the root of the pool's rows. Closing a smaller gap than
# that would flip labels that are certain.
SHARE_NOISE = 1.5


@dataclass
class Pool:
    """Synthetic rows in which every hint is common, with the label model's logits for them."""

    values: Values
    is_valid: np.ndarray
    logits: np.ndarray
    # [rows, tokens]: what the rules allow the target.
    masks: np.ndarray
    hints: np.ndarray
    # The share of each hint among the real rows; a single 1 for a model without hints.
    hint_shares: np.ndarray

    def row_weights(self, hint_mix: np.ndarray) -> np.ndarray:
        """Weights under which the valid rows have this mix of hints."""
        counts = np.bincount(self.hints, minlength=len(hint_mix))
        return (hint_mix / np.maximum(counts, 1))[self.hints] * self.is_valid + 1e-15

    def probabilities(self, steering: Steering) -> np.ndarray:
        """[rows, tokens] for the target."""
        odds = LoneCursor(self.logits / steering.temperature + steering.bias).odds.numpy().T * self.masks
        return odds / odds.sum(axis=1, keepdims=True)

    def real_steering(self, shares: np.ndarray, held_out: HeldOut) -> Steering:
        """The steering that gives the real class shares and label noise."""
        # The label model may have been fitted on fewer rows of a large class.
        unthinned = np.log((shares + 1e-12) / (held_out.shares + 1e-12)) / held_out.temperature
        start = Steering(unthinned, held_out.temperature)
        shift = self._shift(start, shares, self.hint_shares, SHARE_NOISE / len(self.logits) ** 0.5)
        shift = (shift - np.median(shift[shares > 0])).clip(-MOST_CORRECTION, MOST_CORRECTION)
        return self.with_hints(Steering(unthinned + shift, held_out.temperature), self.hint_shares)

    def steering(self, shares: np.ndarray, temperature: float, hint_mix: np.ndarray) -> Steering:
        """The steering that gives exactly these shares."""
        shift = self._shift(Steering(np.zeros(len(shares)), temperature), shares, hint_mix, 0.0)
        return self.with_hints(Steering(shift.astype(float), temperature), hint_mix)

    def _shift(self, start: Steering, shares: np.ndarray, hint_mix: np.ndarray, noise: float) -> np.ndarray:
        """What to add to the bias to reach these shares, to within their relative `noise`."""
        odds = LoneCursor(np.log(self.probabilities(start) + 1e-30)).odds
        factors = match_shares(odds, shares, noise * shares, self.row_weights(hint_mix), MATCHING_ROUNDS)
        return factors.log().numpy()

    def with_hints(self, steering: Steering, mix: np.ndarray) -> Steering:
        """The steering, made to write this mix of hints and to guide the search for each class."""
        if len(mix) > 1:
            steering.hint_weights = mix / self.hint_shares.clip(1e-9) + 1e-12
            # Importance weights vary least if a hint is proposed by the root mean square of the chances.
            squares = self.probabilities(steering).T ** 2 @ np.eye(len(mix))[self.hints]
            steering.hint_guide = (
                np.sqrt(squares / np.bincount(self.hints, minlength=len(mix)).clip(1)) + 1e-3
            )
        return steering
