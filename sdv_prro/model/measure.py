"""From the synthesizer's options and a real table to a fitted model: prune, reorder, tokenize and train."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.backbones.compact import CompactBackbone
from sdv_prro.backbones.contract import Backbone
from sdv_prro.backbones.training import Budget
from sdv_prro.codecs.field import Field
from sdv_prro.codecs.layout import Tokenizing
from sdv_prro.errors import InputError, nearest
from sdv_prro.model.config import pick_device
from sdv_prro.model.fit import Plan, fit_table
from sdv_prro.model.rewrites import Specs
from sdv_prro.model.table_model import TableModel
from sdv_prro.plugin.rdt.pruner import FEWEST_ROWS_PER_CLASS, SignalPruner
from sdv_prro.plugin.rdt.reorderer import ColumnReorderer
from sdv_prro.rules.ordering import comparisons_last
from sdv_prro.rules.rule import Rule
from sdv_prro.table.schema import ROWS_TO_JUDGE_UNIQUENESS, is_mostly_unique
from sdv_prro.table.values import Values, holds_numbers
from sdv_prro.target.utility import Wishes


def with_classes(specs: Specs, table: pd.DataFrame, options: Mapping[str, Any]) -> Specs:
    """The specs, with a target that has classes marked as categorical whatever it is stored as."""
    if options['target'] is None:
        return specs
    target = str(options['target'])
    count = table[target].nunique()
    if count < 2:
        raise InputError(f'The target {target!r} needs two or more classes or values, but has {count}.')
    if count >= ROWS_TO_JUDGE_UNIQUENESS and is_mostly_unique(table[target], specs[target]['sdtype']):
        raise InputError(
            f'Most values of the target {target!r} occur once, so they are not classes. If they are numbers, '
            "give it the sdtype 'numerical'."
        )
    names_classes = options['positive_class'] is not None or options['class_shares'] is not None
    if specs[target]['sdtype'] == 'numerical' and count > (100 if names_classes else 2):
        if names_classes:
            raise InputError(f'positive_class and class_shares need classes, but {target!r} is a number.')
        return specs
    classes = table[target].dropna().unique().tolist()
    for label in [options['positive_class'], *(options['class_shares'] or ())]:
        if label is not None and label not in classes:
            raise InputError(f'The target {target!r} has no class {label!r}.{nearest(label, classes)}')
    return specs | {target: {'sdtype': 'categorical'}}


def learn_rules(rules: list[Rule], values: Values, protect: bool) -> list[Rule]:
    """The rules, completed from the real rows, with one warning if any of those break them."""
    learned = [rule.learn(values) for rule in rules]
    broken = [(rule, int((~rule.holds(values)).sum())) for rule in learned]
    if counts := [
        f"{count:,} of {len(values):,} real rows break the rule '{rule}'" for rule, count in broken if count
    ]:
        warnings.warn(f'{"; ".join(counts)}. They are kept for training.', stacklevel=2)
    warn_of_unseen_values(learned, values)
    return [rule.without_lone_values(values) for rule in learned] if protect else learned


def warn_of_unseen_values(rules: list[Rule], template: Values) -> None:
    """A rule that names a category which the column lacks is probably misspelt."""
    for rule in rules:
        named = [(name, value) for name, value in rule.named() if name in template.categories]
        unseen = [(name, value) for name, value in named if template.encode(name, [value])[0] == -1]
        if unseen:
            name, value = unseen[0]
            others = f' Nor do {len(unseen) - 1} more of its values occur.' if len(unseen) > 1 else ''
            warnings.warn(
                f"The rule '{rule}' names {value!r}, which column {name!r} never holds."
                f'{nearest(value, template.categories[name])}{others}',
                stacklevel=2,
            )


def tokenizing(
    table: pd.DataFrame, specs: Specs, tokenizers: Mapping[str, Any], options: Mapping[str, Any]
) -> dict[str, Tokenizing]:
    """How each of the table's columns becomes tokens. A class of the target is never withheld."""
    ways = {
        name: _tokenizing(cells, specs[name], tokenizers.get(name), options) for name, cells in table.items()
    }
    if options['target'] is not None and specs[target := str(options['target'])]['sdtype'] == 'categorical':
        ways[target] = replace(ways[target], protect=False)
    return ways


def fit_model(
    values: Values,
    weights: np.ndarray,
    ways: Mapping[str, Tokenizing],
    rules: list[Rule],
    options: Mapping[str, Any],
    great: Any,
    rng: np.random.Generator,
) -> TableModel:
    """Fit the learned columns. With `great`, a fitted be-great model, the backbone is taken from it."""
    target = None if options['target'] is None else str(options['target'])
    excluded = [str(name) for name in options['exclude_features']]
    order, pruned = [name for name in values.raw if name not in excluded], weights
    if target:
        # Plain numbers and codes, so that the pruner and the reorderer read every dtype alike.
        frame = pd.DataFrame({name: values[name] for name in order}, copy=False)
        sdtypes = {name: 'categorical' if name in values.categories else 'numerical' for name in frame}
        reorderer = ColumnReorderer(options['column_order'], target, int(rng.integers(2**31)))
        order = [str(name) for name in reorderer.fit(frame, sdtypes).order_]
        pruned = weights * _pruning(frame, sdtypes, target, options, rng)

    wishes = Wishes(
        options['optimize_for'] == 'utility',
        options['positive_class'],
        options['class_shares'],
        options['label_temperature'],
        options['majority_kept'] or (None if options['pruning'] == 'auto' else 1.0),
    )
    backbone_labels = (
        options['label_model'] == 'auto' and order[-1] != target and not wishes.needs_label_model
    )
    # Outcomes follow the target, so that they agree with it although it is not predicted from them.
    order += [name for name in values.raw if name in excluded]
    budget = Budget(
        options['epochs'], options['max_fit_seconds'], options['rule_loss_weight'], options['verbose']
    )
    plan = Plan(
        order=comparisons_last(order, rules, target),
        tokenizing=ways,
        new_backbone=partial(_backbone, options=options, great=great),
        budget=budget if great is None else None,
        rules=rules,
        enforce_rules=options['enforce_rules'],
        target=target,
        excluded=excluded,
        label_model=None if backbone_labels else options['label_model'],
        hints=options['backbone'] == 'compact',
        wishes=wishes,
    )
    return fit_table(values, weights, pruned, plan, rng)


def _pruning(
    frame: pd.DataFrame,
    sdtypes: dict[str, str],
    target: str,
    options: Mapping[str, Any],
    rng: np.random.Generator,
) -> np.ndarray:
    """Each row's weight in the backbone's training; zero if it is dropped."""
    given = SignalPruner() if options['pruning'] == 'auto' else options['pruning']
    if given is None or (
        given.threshold == 'auto' and (len(frame) <= FEWEST_ROWS_PER_CLASS or frame.shape[1] < 3)
    ):
        return np.ones(len(frame))
    positive = options['positive_class'] if given.positive_class is None else given.positive_class
    seed = int(rng.integers(2**31)) if given.random_state is None else given.random_state
    pruner = SignalPruner(given.threshold, target, positive, seed)
    pruner.fit_transform(frame, sdtypes)
    weights = np.zeros(len(frame))
    weights[pruner.kept_indices_] = pruner.weights_
    if frame[target][weights > 0].nunique() < 2:
        raise InputError(
            f'Pruning at {given.threshold} keeps only one class of {target!r}. Lower the threshold.'
        )
    return weights


def _tokenizing(
    cells: pd.Series, spec: Mapping[str, Any], tokenizer: Any, options: Mapping[str, Any]
) -> Tokenizing:
    is_ordinal = spec['sdtype'] == 'ordinal'
    order = getattr(tokenizer, 'order', None) or (spec.get('range_values') if is_ordinal else None)
    if order is None and isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        order = list(cells.cat.categories)
    return Tokenizing(
        protect=options['protect_rare_values'] and getattr(tokenizer, 'protect_rare_values', True),
        num_bins=getattr(tokenizer, 'num_bins', Tokenizing.num_bins),
        order=order,
        seen_only=is_ordinal,
        rounds=options['enforce_rounding'] or not (holds_numbers(cells) and cells.dtype.kind == 'f'),
    )


def _backbone(
    fields: list[Field], shares: list[np.ndarray], rows: int, options: Mapping[str, Any], great: Any
) -> Backbone:
    device = pick_device(options['device'])
    if great is not None:
        from sdv_prro.backbones.pretrained.great import backbone_from_great

        return backbone_from_great(great, fields, device, options['backbone_options'])
    if options['backbone'] == 'compact':
        return CompactBackbone.create(fields, shares, rows).to(device)
    from sdv_prro.backbones.pretrained.backbone import PretrainedBackbone

    return PretrainedBackbone.create(options['backbone'], fields, options['backbone_options'], device)
