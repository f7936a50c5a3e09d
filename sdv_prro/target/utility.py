"""Utility mode: choose the class shares, the label sharpness and the pruning that train the best models."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from sdv_prro.backbones.cursors import LoneCursor
from sdv_prro.codecs.bins import Bins
from sdv_prro.codecs.categories import Categories
from sdv_prro.errors import InputError
from sdv_prro.model.table_model import TableModel
from sdv_prro.table.values import Values
from sdv_prro.target.labelling import Labelling, Steering, positions
from sdv_prro.target.scoring import Examiner
from sdv_prro.target.shares import all_shares
from sdv_prro.target.steering import Pool

TEMPERATURES = (0.25, 0.5)
# Scatter in a numeric target only adds to a model's error, so nearly all of it goes.
NUMERIC_TEMPERATURE = 0.1
MOST_EXAM_ROWS = 4000


@dataclass(frozen=True)
class Wishes:
    """What the user asked of the target. Utility mode chooses whatever is None."""

    for_utility: bool = False
    positive_class: Any = None
    class_shares: dict[Any, float] | None = None
    temperature: float | None = None
    majority_kept: float | None = None

    @property
    def needs_label_model(self) -> bool:
        """Whether only a label model can grant them."""
        return self.temperature is not None or (self.majority_kept or 1) < 1


def grant(
    wishes: Wishes, model: TableModel, pool: Pool | None, rows: Values, rng: np.random.Generator
) -> None:
    """Steer a fitted model, and record its settings under the names of the synthesizer's options."""
    coder, labelling = model.layout.coders[str(model.target)], model.labelling
    model.settings = {
        'class_shares': None,
        'label_temperature': labelling and labelling.steering.temperature,
        'majority_kept': 1.0,
    }
    if (wishes.majority_kept or 1) < 1 and (pool is None or len(pool.hint_shares) == 1):
        raise InputError(
            'majority_kept needs the compact backbone and a last column with 10 classes at most.'
        )
    is_steered = wishes.for_utility or wishes.needs_label_model
    if isinstance(coder, Bins):
        if labelling and is_steered:
            model.settings['label_temperature'] = wishes.temperature or NUMERIC_TEMPERATURE
            _narrow_scatter(labelling, coder, model.settings['label_temperature'], rng)
        return

    real = np.asarray(model.target_shares)[: len(coder.labels)]
    shares = None
    if wishes.class_shares:
        shares = np.array(
            [*all_shares(wishes.class_shares, dict(zip(coder.labels, real)), str(model.target)).values()]
        )
    if labelling and pool and is_steered:
        shares = _steer_classes(wishes, shares, model, labelling, pool, coder, rows, rng)
    elif shares is not None or wishes.for_utility:
        # With no out-of-fold scores to go by, utility mode goes half the way to equal classes.
        shares, model.needs_counting = np.sqrt(real) / np.sqrt(real).sum() if shares is None else shares, True
    model.settings['class_shares'] = dict(zip(coder.labels, (real if shares is None else shares).tolist()))


def _steer_classes(
    wishes: Wishes,
    shares: np.ndarray | None,
    model: TableModel,
    labelling: Labelling,
    pool: Pool,
    coder: Categories,
    rows: Values,
    rng: np.random.Generator,
) -> np.ndarray:
    """Try each temperature and pruning that is still open, keep the best, and give its class shares."""
    classes = len(coder.labels)
    real = np.asarray(model.target_shares)[:classes]
    examiner, prior = _examiner(wishes, model, labelling, coder, rows, rng)
    if shares is None and not wishes.for_utility:
        shares = real
    offsets = np.pad(prior + _best_offsets(examiner, real), (0, coder.has_missing))

    def steering(temperature: float, kept: float) -> tuple[Steering, np.ndarray]:
        mix = np.minimum(pool.hint_shares, max(kept * real.max(), real.min()) if kept < 1 else 1)
        if shares is None:
            return pool.with_hints(Steering(offsets / temperature, temperature), mix), pool.row_weights(mix)
        return pool.steer(np.pad(shares, (0, coder.has_missing)), temperature, mix), pool.row_weights(mix)

    temperatures = (
        [wishes.temperature]
        if wishes.temperature
        else TEMPERATURES
        if wishes.for_utility
        else [labelling.steering.temperature]
    )
    imbalance = real.min() / real.max()
    can_prune = wishes.for_utility and len(pool.hint_shares) > 1 and imbalance < 0.5
    prunings = (
        [wishes.majority_kept]
        if wishes.majority_kept
        else imbalance ** np.arange(0, 1.1, 0.5)
        if can_prune
        else [1]
    )
    candidates = list(itertools.product(temperatures, prunings))
    scores = [0.0]
    if len(candidates) > 1:
        features = labelling.model.order.apply(
            positions(labelling.features, model.layout.coders, pool.draft.values, {})
        )
        # Every candidate meets the same luck, so that only its settings tell.
        luck, seed = rng.standard_exponential(len(features)), int(rng.integers(2**31))
        scores = []
        for candidate in candidates:
            tried, weights = steering(*candidate)
            chosen = np.argsort(-np.log(weights) - luck)[: min(10 * len(rows), len(features) // 2)]
            labels = LoneCursor(np.log(pool.probabilities(tried)[chosen, :classes] + 1e-30)).draw(
                None, np.random.default_rng(seed)
            )
            scores.append(examiner.students_score(features[chosen], labels, seed))

    temperature, kept = candidates[int(np.argmax(scores))]
    labelling.steering, weights = steering(temperature, kept)
    model.settings |= {'label_temperature': float(temperature), 'majority_kept': float(kept)}
    reached = (weights @ pool.probabilities(labelling.steering))[:classes] if shares is None else shares
    return reached / reached.sum()


def _examiner(
    wishes: Wishes,
    model: TableModel,
    labelling: Labelling,
    coder: Categories,
    rows: Values,
    rng: np.random.Generator,
) -> tuple[Examiner, np.ndarray]:
    """Also give the logits that turn the label model's class shares, perhaps thinned, into the real ones."""
    held_out, classes = labelling.model.cross_validation(), len(coder.labels)
    real = np.asarray(model.target_shares)[:classes]
    labels = rows.raw[str(model.target)][held_out.rows].astype(np.intp)
    factors = real / (np.bincount(labels, minlength=classes).clip(1) / len(labels)) + 1e-12
    mass = special.softmax(held_out.logits[:, :classes] + np.log(factors), axis=1) * factors[labels, None]
    picked = rng.permutation(len(labels))[:MOST_EXAM_ROWS]
    features = positions(labelling.features, model.layout.coders, rows.take(held_out.rows[picked]), {})
    positive = np.argmin(real) if wishes.positive_class is None else coder.labels.index(wishes.positive_class)
    judged = [int(positive)] if classes == 2 else list(range(classes))
    return Examiner(labelling.model.order.apply(features), mass[picked] + 1e-12, judged), np.log(factors)


def _best_offsets(examiner: Examiner, real: np.ndarray) -> np.ndarray:
    """What to add to the classes' logits so that the likeliest class is the best decision."""
    if len(real) == 2:
        towards, strengths = np.eye(2)[examiner.judged[0]], np.arange(-4, 9, 0.125)
    else:
        towards, strengths = -np.log(real + 1e-12), np.linspace(0, 1, 11)
    logits = np.log(examiner.mass)
    scores = np.array([examiner.decisions_score((logits + s * towards).argmax(axis=1)) for s in strengths])
    # Where many strengths do about as well, the middle one is the safest.
    return np.median(strengths[scores >= scores.max() - 0.003]) * towards


def _narrow_scatter(labelling: Labelling, coder: Bins, temperature: float, rng: np.random.Generator) -> None:
    """Pull a numeric target towards its predicted mean, keeping `temperature` of its scatter."""
    levels, logits = labelling.model.scatter or (np.empty(0), np.empty(0))
    means = (
        coder.draw(np.repeat(np.arange(coder.count), 256), None, rng).reshape(coder.count, -1).mean(axis=1)
    )
    odds = special.softmax(logits + labelling.steering.bias[: coder.count], axis=1)
    centres = (odds @ means)[:, None]
    # Each value is split between the two bins beside it, which keeps the mean.
    places = np.interp(centres + temperature * (means - centres), means, np.arange(coder.count))
    nearness = np.maximum(1 - np.abs(places[..., None] - np.arange(coder.count)), 0)
    labelling.model.scatter = (
        levels,
        np.log(np.einsum('lb,lbt->lt', odds, nearness) + 1e-9).astype(np.float32),
    )
    labelling.steering = Steering(np.zeros(coder.size))
