"""Stack the members on their out-of-fold scores, and turn the result into odds for the target's tokens."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import ndimage, optimize, special, stats

from sdv_prro.backbones.cursors import LOWEST_LOGIT
from sdv_prro.codecs.field import Field
from sdv_prro.state import saved_as
from sdv_prro.target.ensemble.additive import fit_additive
from sdv_prro.target.ensemble.booster import fit_booster
from sdv_prro.target.ensemble.estimator import fit_estimator
from sdv_prro.target.ensemble.forest import fit_forest
from sdv_prro.target.ensemble.problem import CategoryOrder, Member, Problem, deal_folds, folds_needed

# Boosting grows one tree per class in each round.
MOST_BOOSTED_CLASSES = 12
MOST_CLASSES = 100
# How firmly the members' weights are held equal, against what the folds say.
EVENNESS = 15.0
# A member with less of the total weight is not worth its time in sampling.
SMALLEST_WEIGHT = 0.1
SCATTER_LEVELS = 128
LOWEST_TEMPERATURE = 0.8


@dataclass
class HeldOut:
    """Real rows, with the logits that the model gave them before it had seen them."""

    rows: np.ndarray
    logits: np.ndarray
    # The temperature that leaves the labels their own noise, without what the model's doubt adds.
    temperature: float
    # Each token's share of all the rows that the model was fitted on, which may have been thinned.
    shares: np.ndarray


@saved_as('label_model')
@dataclass
class LabelModel:
    """Logits for the target's tokens, given the features' positions."""

    order: CategoryOrder
    members: list[Member]
    weights: np.ndarray
    intercept: np.ndarray
    tokens: int
    # For a number: rising levels of the prediction, and the logits of the bins at each level.
    scatter: tuple[np.ndarray, np.ndarray] | None
    held_out: HeldOut | None = field(default=None, init=False, repr=False)

    def cross_validation(self) -> HeldOut:
        """What fitting found out. It speaks of real rows, so it is never saved."""
        if self.held_out is None:
            raise TypeError('Only a newly fitted label model has out-of-fold scores.')
        return self.held_out

    def logits(self, positions: np.ndarray) -> np.ndarray:
        """[rows, tokens]. A missing target is all but impossible."""
        ordered = self.order.apply(positions)
        return self.stacked(np.stack([member.scores(positions, ordered) for member in self.members], axis=-1))

    def stacked(self, member_scores: np.ndarray) -> np.ndarray:
        """Logits from `[rows, outputs, members]`."""
        scores = np.einsum('rom,m->ro', member_scores, self.weights) + self.intercept
        if self.scatter:
            levels, table = self.scatter
            logits = table[np.searchsorted(levels[:-1] / 2 + levels[1:] / 2, scores[:, 0])]
        else:
            logits = special.log_expit(np.column_stack([-scores, scores]) if scores.shape[1] == 1 else scores)
        return np.pad(logits, [(0, 0), (0, self.tokens - logits.shape[1])], constant_values=4 * LOWEST_LOGIT)


def fit_label_model(
    fields: list[Field],
    positions: np.ndarray,
    target: Field,
    target_positions: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
    estimator: Any = None,
    deadline: float = math.inf,
) -> LabelModel:
    """Learn the target from rows that all have one. The class shares are for the caller to set."""
    tokens, has_classes = target_positions.astype(np.intp), target.edges is None
    counts = np.bincount(tokens, minlength=len(target.labels) - (target.missing is not None))
    if has_classes:
        outcomes = np.eye(len(counts))[tokens][:, int(len(counts) == 2) :]
        # Weights that undo the thinning of a large class would drown the rare one.
        weights = weights / (np.bincount(tokens, weights, len(counts)) / np.maximum(counts, 1))[tokens]
    else:
        outcomes = special.ndtri((stats.rankdata(target_positions)[:, None] - 0.5) / len(tokens))
        weights = weights / weights.mean()
    dealt = deal_folds(tokens, rng)
    order, ordered = CategoryOrder.fit(
        fields, positions, outcomes @ np.arange(1, outcomes.shape[1] + 1), dealt
    )
    folds = folds_needed(dealt, max(counts.min(), 1) if len(counts) == 2 else len(tokens))
    problem = Problem(
        fields, positions, np.ascontiguousarray(ordered), outcomes.astype(np.float32), has_classes,
        weights.astype(np.float32), folds, deadline,
    )  # fmt: skip

    members: list[Any]
    if estimator is not None:
        member, scores = fit_estimator(estimator, problem, rng)
        members, member_scores = [member], scores[..., None]
        mix, intercept = np.ones(1), np.zeros(outcomes.shape[1])
    else:
        fitters = [
            fit_additive,
            fit_forest,
            *([fit_booster] if outcomes.shape[1] <= MOST_BOOSTED_CLASSES else []),
        ]
        fitted = [fit(problem, rng) for fit in fitters]
        member_scores = np.stack([scores for _, scores in fitted], axis=-1).astype(float)
        mix = _stack(problem, member_scores)[0]
        useful = np.flatnonzero(mix >= SMALLEST_WEIGHT * mix.sum())
        members, member_scores = [fitted[index][0] for index in useful], member_scores[..., useful]
        mix, intercept = _stack(problem, member_scores)

    model = LabelModel(order, members, mix, intercept, len(target.labels), None)
    if not has_classes:
        predictions = member_scores[:, 0] @ mix + intercept
        model.scatter = _scatter(predictions, outcomes[problem.held_out, 0], counts)
    temperature = _temperature(problem, member_scores, mix, intercept)
    shares = np.bincount(tokens, minlength=model.tokens) / len(tokens)
    model.held_out = HeldOut(problem.held_out, model.stacked(member_scores), temperature, shares)
    return model


def _stack(problem: Problem, member_scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights of zero or more for the members, and intercepts, that calibrate the out-of-fold scores."""
    count, rows = member_scores.shape[2], problem.held_out
    outcomes, weights = problem.outcomes[rows], problem.weights[rows, None]
    centre = member_scores.mean(axis=0)
    centred = member_scores - centre

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        mix, intercept = parameters[:count], parameters[count:]
        scores, uneven = centred @ mix + intercept, mix - 1 / count
        errors = weights * (problem.means(scores) - outcomes)
        loss = (weights * problem.losses(scores, outcomes)).sum() + EVENNESS * uneven @ uneven / 2
        return loss, np.append(
            np.einsum('ro,rom->m', errors, centred) + EVENNESS * uneven, errors.sum(axis=0)
        )

    start = np.append(np.full(count, 1 / count), problem.baseline())
    bounds = [(0.0, 10.0)] * count + [(-30.0, 30.0)] * len(centre)
    best = optimize.minimize(objective, start, jac=True, method='L-BFGS-B', bounds=bounds).x
    return best[:count], best[count:] - centre @ best[:count]


def _temperature(
    problem: Problem, member_scores: np.ndarray, mix: np.ndarray, intercept: np.ndarray
) -> float:
    """Doubt of variance v flattens a logit by the root of 1 + v pi / 8. The members' spread gives v."""
    if not problem.has_classes or len(mix) < 2:
        return 1.0
    means = problem.means(member_scores @ mix + intercept)
    variance = np.average(member_scores.var(axis=2, ddof=1), weights=means * (1 - means) + 1e-12)
    return max(round(float(1 + variance * np.pi / 8) ** -0.5, 2), LOWEST_TEMPERATURE)


def _scatter(
    predictions: np.ndarray, outcomes: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """At each level of the prediction, where the errors of the rows predicted nearby would put the target."""
    order = np.argsort(predictions)
    predictions, errors = predictions[order], (outcomes - predictions)[order]
    centres = np.linspace(0, len(order) - 1, SCATTER_LEVELS).round().astype(np.intp)
    width = min(max(40, len(order) // 16), len(order))
    nearby = (centres - width // 2).clip(0, len(order) - width)[:, None] + np.arange(width)
    edges = special.ndtri(np.cumsum(counts)[:-1] / counts.sum())
    bins = np.searchsorted(edges, predictions[centres, None] + errors[nearby])
    table = np.array([np.bincount(row, minlength=len(counts)) for row in bins]) / width
    if len(counts) > 12:
        table = ndimage.gaussian_filter1d(table, 0.3 + 20 / width, axis=1)
    return predictions[centres], np.log(table + 1e-3 * counts / counts.sum() + 1e-12).astype(np.float32)
