"""Set the label model's class shares on a pool of synthetic rows."""

from dataclasses import dataclass

import numpy as np

from sdv_prro.backbones.cursors import LoneCursor, match_shares
from sdv_prro.sampling.writer import Draft, Writer
from sdv_prro.target.labelling import HINT, Steering

MATCHING_ROUNDS = 120
# Restoring the real shares moves no logit further than this, so that it flips no label that is certain.
MOST_CORRECTION = 3.0


@dataclass
class Pool:
    """Synthetic rows in which every hint is common, with the label model's logits for them."""

    draft: Draft
    logits: np.ndarray
    masks: np.ndarray | None
    hints: np.ndarray
    # The share of each hint among the real rows; a single 1 for a model without hints.
    hint_shares: np.ndarray

    @classmethod
    def draw(cls, writer: Writer, hint_shares: np.ndarray, rng: np.random.Generator) -> 'Pool':
        """Write the pool."""
        rows = min(writer.backbone.probe_rows, max(writer.backbone.cursor_rows, 256))
        evener = (1 + 1 / (len(hint_shares) * hint_shares.clip(1e-9)))[None]
        drafts = []
        for _ in range(-(-rows // writer.backbone.cursor_rows)):
            batch = min(rows, writer.backbone.cursor_rows)
            drafts.append(
                writer.draft(batch, rng, guide=lambda step, known: evener if step.name == HINT else None)
            )
        draft = Draft.joined(drafts)
        labels = [part.label for part in drafts if part.label]
        logits = np.concatenate([logits for logits, _ in labels])
        masks = np.concatenate([np.broadcast_to(1.0 if m is None else m, x.shape) for x, m in labels])
        return cls(draft, logits, masks, draft.tokens.get(HINT, np.zeros(len(logits), np.intp)), hint_shares)

    def row_weights(self, hint_mix: np.ndarray) -> np.ndarray:
        """Weights under which the valid rows have this mix of hints."""
        counts = np.bincount(self.hints, minlength=len(hint_mix))
        return (hint_mix / np.maximum(counts, 1))[self.hints] * np.isfinite(self.draft.log_weight) + 1e-15

    def probabilities(self, steering: Steering) -> np.ndarray:
        """[rows, tokens] for the target."""
        odds = LoneCursor(self.logits / steering.temperature + steering.bias).odds.numpy().T * self.masks
        return odds / odds.sum(axis=1, keepdims=True)

    def steer(
        self,
        shares: np.ndarray,
        temperature: float = 1.0,
        hint_mix: np.ndarray | None = None,
        doubt: float = 0.0,
        start: np.ndarray | float = 0.0,
    ) -> Steering:
        """The steering that gives the target these shares.

        `doubt` is their relative noise in the pool: within it, the bias stays near `start`.
        """
        steering = Steering(np.zeros(len(shares)) + start, temperature)
        mix = self.hint_shares if hint_mix is None else hint_mix
        odds, weights = LoneCursor(np.log(self.probabilities(steering) + 1e-30)).odds, self.row_weights(mix)
        shift = match_shares(odds, shares, doubt * shares, weights, MATCHING_ROUNDS).log().numpy()
        if doubt:
            shift = (shift - np.median(shift[shares > 0])).clip(-MOST_CORRECTION, MOST_CORRECTION)
        steering.bias += shift
        return self.with_hints(steering, mix)

    def with_hints(self, steering: Steering, mix: np.ndarray) -> Steering:
        """The steering, made to write this mix of hints and to guide the search for each class."""
        if len(mix) > 1:
            steering.hint_weights = mix / self.hint_shares.clip(1e-9) + 1e-12
            # The proposal with the steadiest weights goes by the root of their mean square.
            squares = self.probabilities(steering).T ** 2 @ np.eye(len(mix))[self.hints]
            steering.hint_guide = (
                np.sqrt(squares / np.bincount(self.hints, minlength=len(mix)).clip(1)) + 1e-3
            )
        return steering
