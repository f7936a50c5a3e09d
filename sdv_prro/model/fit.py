"""The whole fit, from top to bottom. Start here."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.backbones.choice import new_backbone, pick_device
from sdv_prro.backbones.training import Budget, TrainingRows, train
from sdv_prro.codecs.fitting import CodecOptions
from sdv_prro.codecs.steps import Step
from sdv_prro.errors import InputError
from sdv_prro.model import fit_target
from sdv_prro.model.config import Config, Pruner
from sdv_prro.model.fitted import FittedTable
from sdv_prro.model.measure import RealRows, measure
from sdv_prro.model.notice import check_enough_people, warn_of_protection
from sdv_prro.model.rewrites import Rewrites
from sdv_prro.model.table_model import TableModel
from sdv_prro.rules.ordering import comparisons_last
from sdv_prro.rules.rule import Rule
from sdv_prro.rules.solver.lookahead import LookAhead
from sdv_prro.sampling.writer import Writer
from sdv_prro.table.schema import Schema
from sdv_prro.table.spec import TableSpec
from sdv_prro.table.values import Values
from sdv_prro.target.labelling import HINT
from sdv_prro.target.ordering import column_order, feature_importances
from sdv_prro.target.pruning import FEWEST_ROWS_PER_CLASS, Pruning
from sdv_prro.torch_settings import seeded


@dataclass
class RealTable:
    """The checked rows, and all that the user said about their columns."""

    # The column labels as they were given. Those of `rows` are text, and follow `rewrites`.
    labels: list[Any]
    rows: pd.DataFrame
    # How many real rows each row stands for.
    weights: np.ndarray
    spec: TableSpec
    rules: list[Rule]
    codec_options: Mapping[str, CodecOptions]
    # For each made-up column, an RDT generator, or None for serial numbers.
    generators: Mapping[str, Any]
    rewrites: Rewrites


def fit_table(table: RealTable, config: Config, rng: np.random.Generator, great: Any = None) -> FittedTable:
    """Fit everything. `great` is a fitted be-great model to take the backbone from, as it is."""
    schema = Schema.fit(table.rows, table.spec, table.generators)
    values = schema.read(table.rows)
    people = table.spec.people(table.rows, values)
    real, model, codecs = RealRows(values, people.of_row, table.codec_options), None, {}
    if schema.learned:
        check_enough_people(people, table.spec)
        model = _fit_model(real, table, config, rng, great)
        codecs = model.writer.layout.codecs
    for name, options in table.codec_options.items():
        if options.protect:
            schema.storage[name].forget_withheld(table.rows[name], codecs[name].categories)
    warn_of_protection(table.rows, table.spec, people, codecs)
    return FittedTable(table.labels, table.spec.keys, schema, table.rewrites, model, real)


def _fit_model(
    real_rows: RealRows, table: RealTable, config: Config, rng: np.random.Generator, great: Any
) -> TableModel:
    real, people = real_rows.values, real_rows.people
    started, seconds, target = time.monotonic(), config.max_fit_seconds or math.inf, table.spec.target

    # PRRO's two steps: order the columns, and prune the rows. Outcomes follow the target, so that they
    # agree with it although it is not predicted from them.
    excluded = set(map(str, config.exclude_features))
    order, pruned_weights = [name for name in real.raw if name not in excluded], table.weights
    if target:
        order, pruned_weights = _order_and_prune(real, order, table.weights, target, config, rng)
    is_target_last = order[-1] == target
    order += [name for name in real.raw if name in excluded]

    # Measure the real rows, and compile the rules. A be-great model knows only the real columns.
    order = comparisons_last(order, table.rules, target)
    measured = measure(real_rows, order, table.rules, config.enforce_rules and great is None, rng)
    layout, rules, rows = measured.layout, measured.rules, measured.rows
    look_ahead = LookAhead(rules, layout.extents, layout.template)

    # Share the steps out. The label model, if there is one, writes the target, and the backbone the rest.
    features, steps = [], layout.steps
    if target:
        fit_target.warn_of_leaks(real, target, excluded)
        features = fit_target.label_features(layout, target, is_target_last, config)
    if target and features and steps[-1].name == target:
        layout = replace(layout, steps=[*fit_target.hint_steps(layout, target, config), *steps])
        steps, rows = layout.steps[:-1], rows.with_raw(rows.raw | {HINT: rows.raw[target]})

    # Train both.
    kept = np.flatnonzero(pruned_weights)
    training = _training_rows(steps, rows.take(kept), pruned_weights[kept], people[kept], look_ahead, config)
    shares = [step.shares(tokens, training.weights) for step, tokens in zip(steps, training.tokens.T)]
    fields, device = [step.field(layout.template) for step in steps], pick_device(config.device)
    label_model, losses = None, []
    with seeded(int(rng.integers(2**63))):
        backbone = new_backbone(
            config.backbone, config.backbone_options, device, fields, shares, training, great
        )
        if target and features:
            label_model = fit_target.fit_labels(
                layout, rows, table.weights, people, features, target, config, started + seconds / 2, rng
            )
        if great is None:
            seconds_left = max(started + seconds - time.monotonic(), 1e-3)
            budget = Budget(config.epochs, seconds_left, config.rule_loss_weight, config.verbose)
            losses = train(backbone, training, budget, rng)
        backbone.calibrate(shares, rng)

    # Set the target's class shares and sharpness, on rows that the new model writes.
    enforced = look_ahead if config.enforce_rules else LookAhead([], layout.extents, layout.template)
    writer = Writer(layout, backbone, enforced, None)
    if target:
        steered = fit_target.steer(writer, target, label_model, features, rows, pruned_weights, config, rng)
        writer = replace(writer, target=steered)
    return TableModel(writer, losses)


def _order_and_prune(
    real: Values, names: list[str], weights: np.ndarray, target: str, config: Config, rng: np.random.Generator
) -> tuple[list[str], np.ndarray]:
    """The columns in order, and each row's weight in the backbone's training: zero if it is dropped."""
    # Plain numbers and codes, so that every dtype is read alike.
    frame = pd.DataFrame({name: real[name] for name in names}, copy=False)
    features = {name: 'categorical' if name in real.categories else 'numerical' for name in names}
    has_classes, seed = features.pop(target) == 'categorical', int(rng.integers(2**31))
    importances = {}
    if config.column_order == 'importance':
        importances = feature_importances(frame, features, target, has_classes, seed)
    order = column_order(names, target, config.column_order, importances)

    pruner = config.pruning if isinstance(config.pruning, Pruner) else None
    threshold = pruner.threshold if pruner else 'auto'
    is_small = len(frame) <= FEWEST_ROWS_PER_CLASS or len(features) < 2
    if config.pruning is None or (threshold == 'auto' and is_small):
        return order, weights
    positive = (
        pruner.positive_class if pruner and pruner.positive_class is not None else config.positive_class
    )
    seed = pruner.random_state if pruner and pruner.random_state is not None else int(rng.integers(2**31))
    if pruning := Pruning.fit(frame, features, target, has_classes, threshold, positive, seed):
        weights = weights * pruning.weights(frame, seed)
    if frame[target][weights > 0].nunique() < 2:
        raise InputError(f'Pruning at {threshold} keeps only one class of {target!r}. Lower the threshold.')
    return order, weights


def _training_rows(
    steps: list[Step], rows: Values, weights: np.ndarray, people: np.ndarray, rules: LookAhead, config: Config
) -> TrainingRows:
    """The tokens of the backbone's `steps` and, for the rule loss, which tokens the rules allowed there."""
    masks, written = {}, dict[str, bool]()
    for position, step in enumerate(steps):
        allowed = (
            rules.allowed(step.name, rows, written) if config.rule_loss_weight and step.is_absolute else None
        )
        if allowed:
            patterns = step.codec.weights(allowed) > 0
            # A real row that has already broken a rule may have nothing left.
            patterns[~patterns.any(axis=1)] = True
            if not patterns.all():
                masks[position] = patterns, allowed.index
        written[step.name] = True
    return TrainingRows(
        np.column_stack([step.encode(rows).astype(np.int32) for step in steps]), weights, masks, people
    )
