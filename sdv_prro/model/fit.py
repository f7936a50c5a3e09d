"""Fit a table's model: lay out the columns, train the backbone and the label model, and set class shares."""

import math
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from sdv_prro.backbones.contract import Backbone
from sdv_prro.backbones.training import Budget, TrainingRows, train
from sdv_prro.codecs.categories import Categories
from sdv_prro.codecs.field import Field
from sdv_prro.codecs.layout import Layout, Tokenizing, fit_layout
from sdv_prro.codecs.steps import ResidualStep, Step, field_of
from sdv_prro.errors import InputError
from sdv_prro.model.table_model import TableModel
from sdv_prro.rules.rule import Rule
from sdv_prro.rules.solver.lookahead import LookAhead
from sdv_prro.sampling.writer import look_ahead
from sdv_prro.table.leaks import warn_of_leaks
from sdv_prro.table.rows import group_rows
from sdv_prro.table.values import Values
from sdv_prro.target.ensemble.label_model import MOST_CLASSES, LabelModel, fit_label_model
from sdv_prro.target.labelling import HINT, Labelling, Steering, positions
from sdv_prro.target.steering import Pool
from sdv_prro.target.utility import Wishes, grant

MOST_HINTS = 10
# The label model sees at most this many rows, shared evenly by the classes that have that many.
MOST_LABEL_ROWS = 200_000
# A class share's relative noise, times the root of the pool's rows. Closing a smaller gap than that
# would flip labels that are certain.
SHARE_DOUBT = 1.5


@dataclass
class Plan:
    """Everything that decides a fit, but for the rows."""

    order: list[str]
    tokenizing: Mapping[str, Tokenizing]
    # Builds a backbone from its fields, their tokens' shares and the number of rows.
    new_backbone: Callable[[list[Field], list[np.ndarray], int], Backbone]
    # None for a backbone that is already trained.
    budget: Budget | None
    rules: list[Rule] = field(default_factory=list)
    enforce_rules: bool = True
    target: str | None = None
    excluded: Collection[str] = ()
    # 'auto', None or an estimator.
    label_model: Any = None
    hints: bool = False
    wishes: Wishes = field(default_factory=Wishes)


def fit_table(
    values: Values, weights: np.ndarray, pruned: np.ndarray, plan: Plan, rng: np.random.Generator
) -> TableModel:
    """`weights` are for the label model, and `pruned`, zero for a dropped row, for the backbone."""
    started, seconds = time.monotonic(), (plan.budget and plan.budget.seconds) or math.inf
    # A backbone that is already trained knows only the real columns.
    reshapes = plan.enforce_rules and plan.budget is not None
    layout, rows = fit_layout(values, plan.order, plan.tokenizing, plan.rules, reshapes, rng)
    rules = look_ahead(layout, plan.rules, layout.template)
    features = _features(layout, plan)
    steps = _backbone_steps(layout, plan, bool(features))
    rows.raw[HINT] = rows.raw[plan.target or steps[0].name]
    tokens = {step.name: step.encode(rows).astype(np.int32) for step in layout.steps}
    if plan.target in tokens:
        warn_of_leaks(layout, tokens, plan.target, plan.excluded)

    kept = np.flatnonzero(pruned)
    training = TrainingRows(np.column_stack([tokens[step.name][kept] for step in steps]), pruned[kept])
    shares = [_shares(step, column, training.weights) for step, column in zip(steps, training.tokens.T)]
    with torch.random.fork_rng():
        torch.manual_seed(int(rng.integers(2**63)))
        backbone = plan.new_backbone([step.field(layout.template) for step in steps], shares, len(kept))
        label_model = None
        if features:
            label_model = _fit_labels(layout, rows, weights, features, plan, started + seconds / 2, rng)
        model = TableModel(layout, backbone, plan.target, None, plan.rules if plan.enforce_rules else [])
        if plan.budget:
            if plan.budget.rule_loss_weight:
                training.allowed = _rule_masks(layout, steps, rules, rows.take(kept))
            left = max(started + seconds - time.monotonic(), 1e-3)
            model.losses = train(backbone, training, replace(plan.budget, seconds=left), rng)
        backbone.calibrate(shares, rng)

    if plan.target:
        target, labelled = Step(plan.target, layout.coders[plan.target]), ~np.isnan(rows.raw[plan.target])
        model.target_shares, pool = _shares(target, target.encode(rows)[labelled], pruned[labelled]), None
        if label_model:
            model.labelling = Labelling(label_model, features, Steering(np.zeros(label_model.tokens)))
            pool = Pool.draw(model.writer, shares[0] if steps[0].name == HINT else np.ones(1), rng)
            model.labelling.steering = _real_steering(pool, model.target_shares, label_model)
        grant(plan.wishes, model, pool, rows, rng)
    return model


def _real_steering(pool: Pool, shares: np.ndarray, label_model: LabelModel) -> Steering:
    """The real class shares and label noise."""
    held_out = label_model.cross_validation()
    unthinned = np.log((shares + 1e-12) / (held_out.shares + 1e-12)) / held_out.temperature
    return pool.steer(
        shares, held_out.temperature, doubt=SHARE_DOUBT / len(pool.logits) ** 0.5, start=unthinned
    )


def _features(layout: Layout, plan: Plan) -> list[str]:
    """The columns that the label model reads; none if the backbone writes the target."""
    names = [step.name for step in layout.steps]
    if plan.label_model is None or plan.target is None:
        return []
    place = names.index(plan.target) if plan.target in names else 0
    features = names[:place] + [
        p for date in layout.split_dates if date.name in names[:place] for p in date.parts
    ]
    features = [name for name in features if name not in plan.excluded]
    coder = layout.coders[plan.target]
    if not features:
        obstacle = 'no feature is written before the target'
    elif isinstance(layout.steps[place], ResidualStep):
        obstacle = 'a formula computes the target'
    elif isinstance(coder, Categories) and len(coder.labels) > MOST_CLASSES:
        obstacle = f'the target has more than {MOST_CLASSES} classes'
    elif coder.size - coder.has_missing < 2:
        obstacle = 'the target has too few rows to tell its values apart'
    else:
        return features
    if isinstance(plan.label_model, str) and not plan.wishes.needs_label_model:
        return []
    raise InputError(f'label_model, label_temperature and majority_kept cannot apply: {obstacle}.')


def _backbone_steps(layout: Layout, plan: Plan, has_label_model: bool) -> list[Step]:
    """The backbone reads a target that it does not write only if more cells follow. Else it gets a hint."""
    last = layout.steps[-1]
    if not has_label_model or last.name != plan.target:
        return layout.steps
    if plan.hints and isinstance(last.coder, Categories) and len(last.coder.labels) <= MOST_HINTS:
        layout.steps.insert(0, Step(HINT, last.coder))
    return layout.steps[:-1]


def _shares(step: Step, tokens: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.bincount(tokens, weights, step.coder.size) / weights.sum()


def _fit_labels(
    layout: Layout,
    rows: Values,
    weights: np.ndarray,
    features: list[str],
    plan: Plan,
    deadline: float,
    rng: np.random.Generator,
) -> LabelModel:
    target = str(plan.target)
    chosen = np.flatnonzero(~np.isnan(rows.raw[target]))
    if len(chosen) > MOST_LABEL_ROWS:
        classes = rows.raw[target][chosen] * (target in rows.categories)
        groups = group_rows([classes])[0]
        counts = np.bincount(groups)
        chosen = chosen[rng.random(len(chosen)) * counts[groups] < MOST_LABEL_ROWS / len(counts)]
    rows = rows.take(chosen)
    fields = [field_of(name, layout.coders[name], name in rows.dates) for name in [*features, target]]
    matrix = positions([*features, target], layout.coders, rows, {})
    estimator = None if isinstance(plan.label_model, str) else plan.label_model
    model = fit_label_model(
        fields[:-1], matrix[:, :-1], fields[-1], matrix[:, -1], weights[chosen], rng, estimator, deadline
    )
    held_out = model.cross_validation()
    held_out.rows = chosen[held_out.rows]
    return model


def _rule_masks(
    layout: Layout, steps: list[Step], rules: LookAhead, rows: Values
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """For each backbone step that rules restrict: the distinct masks, and which is each row's."""
    masks = {}
    settled: dict[str, bool] = {}
    positions_of = {step.name: position for position, step in enumerate(steps)}
    for step in layout.steps:
        if step.name in positions_of and not isinstance(step, ResidualStep):
            allowed = rules.allowed(step.name, rows, settled)
            table = step.coder.weights(allowed) > 0 if allowed else np.ones((1, 1), bool)
            # A real row that has already broken a rule may have nothing left.
            table[~table.any(axis=1)] = True
            if allowed and not table.all():
                masks[positions_of[step.name]] = table, allowed.index
        settled[step.name] = True
    return masks
