"""Utility mode: choose the class shares, the label sharpness and the pruning that train the best models."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from sdv_prro.backbones.cursors import LoneCursor
from sdv_prro.codecs.codec import Codec
from sdv_prro.table.values import Values
from sdv_prro.target.labelling import Labelling, Steering, positions
from sdv_prro.target.scoring import Validation
from sdv_prro.target.steering import Pool

# Set on holdout rows of the benchmark tables.
TEMPERATURES = (0.25, 0.5)
# Scatter in a numeric target only adds to a model's error, so nearly all of it goes.
NUMERIC_TEMPERATURE = 0.1
MOST_VALIDATION_ROWS = 4000


@dataclass
class Trial:
    """One choice of settings, the steering that carries it out, and the class shares that result."""

    temperature: float
    majority_kept: float
    steering: Steering
    # Of the pool's rows.
    weights: np.ndarray
    shares: np.ndarray


class SettingsSearch:
    """Tries settings on a pool of synthetic rows, and scores them on real ones."""

    def __init__(
        self,
        labelling: Labelling,
        pool: Pool,
        codecs: Mapping[str, Codec],
        rows: Values,
        target: str,
        real_shares: np.ndarray,
        positive: int,
        rng: np.random.Generator,
    ) -> None:
        """`rows` are the real ones, and `positive` is the token of the class of interest."""
        self.labelling, self.pool, self.codecs, self.real_shares = labelling, pool, codecs, real_shares
        self.real_rows, self.rng = len(rows), rng
        held_out, classes = labelling.model.cross_validation(), len(real_shares)
        labels = rows.raw[target][held_out.rows].astype(np.intp)
        # These turn the held-out rows' class shares, perhaps thinned, into the real ones.
        factors = real_shares / (np.bincount(labels, minlength=classes).clip(1) / len(labels)) + 1e-12
        mass = special.softmax(held_out.logits[:, :classes] + np.log(factors), axis=1) * factors[labels, None]
        picked = rng.permutation(len(labels))[:MOST_VALIDATION_ROWS]
        self.validation = Validation(
            self._features(rows.take(held_out.rows[picked])),
            mass[picked] + 1e-12,
            [positive] if classes == 2 else list(range(classes)),
        )
        self.decision_bias = np.log(factors) + _best_offsets(self.validation, real_shares)

    def majority_choices(self) -> Sequence[float]:
        """All of the largest class, as few as the rarest has, and half way; all, if that cannot help."""
        imbalance = self.real_shares.min() / self.real_shares.max()
        can_help = len(self.pool.hint_shares) > 1 and imbalance < 0.5
        return [1.0, imbalance**0.5, imbalance] if can_help else [1.0]

    def best(self, shares: np.ndarray | None, temperatures: Sequence[float], kept: Sequence[float]) -> Trial:
        """The best of these settings. With no `shares`, those follow from the best decision threshold."""
        trials = [self._trial(shares, *settings) for settings in itertools.product(temperatures, kept)]
        if len(trials) == 1:
            return trials[0]
        features = self._features(self.pool.values)
        # Every trial gets the same random numbers, so that only its settings tell.
        noise, seed = self.rng.standard_exponential(len(features)), int(self.rng.integers(2**31))

        def score(trial: Trial) -> float:
            rows = np.argsort(-np.log(trial.weights) - noise)[: min(10 * self.real_rows, len(features) // 2)]
            odds = self.pool.probabilities(trial.steering)[rows, : len(self.real_shares)]
            labels = LoneCursor(np.log(odds + 1e-30)).draw(None, np.random.default_rng(seed))
            return self.validation.trees_score(features[rows], labels, seed)

        return max(trials, key=score)

    def _trial(self, shares: np.ndarray | None, temperature: float, kept: float) -> Trial:
        pool, real = self.pool, self.real_shares
        mix = np.minimum(pool.hint_shares, max(kept * real.max(), real.min()) if kept < 1 else 1)
        weights, for_missing = pool.row_weights(mix), (0, pool.logits.shape[1] - len(real))
        if shares is None:
            bias = np.pad(self.decision_bias, for_missing) / temperature
            steering = pool.with_hints(Steering(bias, temperature), mix)
            shares = (weights @ pool.probabilities(steering))[: len(real)]
        else:
            steering = pool.steering(np.pad(shares, for_missing), temperature, mix)
        return Trial(float(temperature), float(kept), steering, weights, shares / shares.sum())

    def _features(self, rows: Values) -> np.ndarray:
        return self.labelling.model.order.apply(positions(self.labelling.features, self.codecs, rows, {}))


def _best_offsets(validation: Validation, real_shares: np.ndarray) -> np.ndarray:
    """What to add to the classes' logits so that the likeliest class is the best decision."""
    if len(real_shares) == 2:
        towards, strengths = np.eye(2)[validation.scored_classes[0]], np.arange(-4, 9, 0.125)
    else:
        towards, strengths = -np.log(real_shares + 1e-12), np.linspace(0, 1, 11)
    logits = np.log(validation.mass)
    scores = np.array([validation.decisions_score((logits + s * towards).argmax(axis=1)) for s in strengths])
    # Where many strengths do about as well, the middle one is the safest.
    return np.median(strengths[scores >= scores.max() - 0.003]) * towards


def with_less_scatter(labelling: Labelling, codec: Codec, kept: float, rng: np.random.Generator) -> Labelling:
    """Pull a numeric target towards its predicted mean, so that the share `kept` of its scatter is left."""
    levels, logits = labelling.model.scatter or (np.empty(0), np.empty(0))
    bins = np.arange(codec.count)
    means = codec.draw(np.repeat(bins, 256), None, rng).reshape(codec.count, -1).mean(axis=1)
    odds = special.softmax(logits + labelling.steering.bias[: codec.count], axis=1)
    centres = (odds @ means)[:, None]
    # Each value is split between the two bins beside it, which keeps the mean.
    places = np.interp(centres + kept * (means - centres), means, bins)
    nearness = np.maximum(1 - np.abs(places[..., None] - bins), 0)
    narrowed = np.log(np.einsum('lb,lbt->lt', odds, nearness) + 1e-9).astype(np.float32)
    model = replace(labelling.model, scatter=(levels, narrowed))
    return Labelling(model, labelling.features, Steering(np.zeros(codec.size)))
