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
from sdv_prro.target.ensemble.problem import CategoryOrder, Member, Problem, assign_folds, folds_needed

# Boosting grows one tree per class in each round.
MOST_BOOSTED_CLASSES = 12
MOST_CLASSES = 100

# These were tuned on the holdout rows of other splits of the benchmark tables.
# The strength of the ridge penalty that pulls the members' weights towards being equal.
WEIGHT_PENALTY = 15.0
# A member with a smaller share of the total weight is dropped, which speeds up sampling.
SMALLEST_WEIGHT = 0.1
SCATTER_LEVELS = 128
LOWEST_TEMPERATURE = 0.8


@dataclass
class HeldOut:
    """Real rows and their out-of-fold logits."""

    rows: np.ndarray
    logits: np.ndarray
    # Dividing the logits by this removes the model's own uncertainty and leaves the noise of the labels.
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
        """The out-of-fold results. They describe real rows, so they are never saved."""
        if self.held_out is None:
            raise TypeError('Only a newly fitted label model has out-of-fold scores.')
        return self.held_out

    def logits(self, positions: np.ndarray) -> np.ndarray:
        """[rows, tokens]. A missing target is all but impossible."""
        encoded = self.order.apply(positions)
        return self.stacked(np.stack([member.scores(positions, encoded) for member in self.members], axis=-1))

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
    people: np.ndarray | None = None,
) -> LabelModel:
    """Learn the target from rows that all have one. The class shares are for the caller to set.

    `people` has an integer for each row, shared by the rows of one person. Folds and bags then take whole
    people, and a tree's leaf rests on about five of them or more. None makes each row its own person, and so
    does a table of one person, which has nobody to hold out.
    """
    tokens, has_classes = target_positions.astype(np.intp), target.edges is None
    counts = np.bincount(tokens, minlength=len(target.labels) - (target.missing is not None))
    outcomes, weights = _outcomes(target_positions, weights, counts, has_classes)
    if people is None or np.ptp(people) == 0:
        people = np.arange(len(tokens))
    people = np.unique(people, return_inverse=True)[1]
    fold_of = assign_folds(tokens, people, rng)
    folds = folds_needed(fold_of, tokens, people, is_binary=len(counts) == 2)
    order, encoded = CategoryOrder.fit(fields, positions, outcomes, fold_of)
    problem = Problem(
        fields, positions, encoded, outcomes.astype(np.float32), has_classes, weights, folds, people, deadline
    )

    members: list[Member]
    if estimator is None:
        members, member_scores = _fit_members(problem, rng)
        mix, intercept = _stack(problem, member_scores)
    else:
        member, scores = fit_estimator(estimator, problem, rng)
        members, member_scores = [member], scores[..., None]
        mix, intercept = np.ones(1), np.zeros(outcomes.shape[1])

    scatter = None
    if not has_classes:
        scatter = _scatter(member_scores[:, 0] @ mix + intercept, outcomes[problem.held_out, 0], counts)
    model = LabelModel(order, members, mix, intercept, len(target.labels), scatter)
    temperature = _temperature(problem, member_scores, mix, intercept)
    shares = np.bincount(tokens, minlength=model.tokens) / len(tokens)
    model.held_out = HeldOut(problem.held_out, model.stacked(member_scores), temperature, shares)
    return model


def _outcomes(
    positions: np.ndarray, weights: np.ndarray, counts: np.ndarray, has_classes: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The target as `Problem.outcomes`, and the weights scaled to a mean of 1."""
    if not has_classes:
        normal_scores = special.ndtri((stats.rankdata(positions)[:, None] - 0.5) / len(positions))
        return normal_scores, (weights / weights.mean()).astype(np.float32)
    tokens = positions.astype(np.intp)
    # Scale within each class: weights that undo the thinning of a large class would swamp a rare one.
    class_means = np.bincount(tokens, weights, len(counts)) / np.maximum(counts, 1)
    indicators = np.eye(len(counts))[tokens]
    outcomes = indicators[:, 1:] if len(counts) == 2 else indicators
    return outcomes, (weights / class_means[tokens]).astype(np.float32)


def _fit_members(problem: Problem, rng: np.random.Generator) -> tuple[list[Member], np.ndarray]:
    """The members that are worth keeping, and their out-of-fold scores, `[rows, outputs, members]`."""
    fitted: list[tuple[Member, np.ndarray]] = [fit_additive(problem), fit_forest(problem, rng)]
    if problem.outcomes.shape[1] <= MOST_BOOSTED_CLASSES:
        fitted.append(fit_booster(problem, rng))
    member_scores = np.stack([scores for _, scores in fitted], axis=-1).astype(float)
    mix, _ = _stack(problem, member_scores)
    kept = np.flatnonzero(mix >= SMALLEST_WEIGHT * mix.sum())
    return [fitted[index][0] for index in kept], member_scores[..., kept]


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
        loss = (weights * problem.losses(scores, outcomes)).sum() + WEIGHT_PENALTY * uneven @ uneven / 2
        mix_gradient = np.einsum('ro,rom->m', errors, centred) + WEIGHT_PENALTY * uneven
        return loss, np.append(mix_gradient, errors.sum(axis=0))

    start = np.append(np.full(count, 1 / count), problem.baseline())
    bounds = [(0.0, 10.0)] * count + [(-30.0, 30.0)] * len(centre)
    best = optimize.minimize(objective, start, jac=True, method='L-BFGS-B', bounds=bounds).x
    return best[:count], best[count:] - centre @ best[:count]


def _temperature(problem: Problem, scores: np.ndarray, mix: np.ndarray, intercept: np.ndarray) -> float:
    """Uncertainty of variance v divides a logit by sqrt(1 + v pi / 8). v is the variance among members."""
    if not problem.has_classes or len(mix) < 2:
        return 1.0
    means = problem.means(scores @ mix + intercept)
    variance = np.average(scores.var(axis=2, ddof=1), weights=means * (1 - means) + 1e-12)
    return max(round(float(1 + variance * np.pi / 8) ** -0.5, 2), LOWEST_TEMPERATURE)


def _scatter(
    predictions: np.ndarray, outcomes: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Levels of the prediction, and the bins' logits at each, from the residuals of the nearest rows."""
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
