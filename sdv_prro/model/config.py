"""Check the synthesizer's options, so that a misspelt one fails at once and by name."""

import numbers
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch

from sdv_prro.errors import InputError, nearest
from sdv_prro.plugin.rdt.pruner import SignalPruner
from sdv_prro.plugin.rdt.reorderer import ORDERS
from sdv_prro.target.shares import check_shares

TARGET_SDTYPES = ('categorical', 'ordinal', 'boolean', 'numerical')


def check_options(options: Mapping[str, Any], columns: Mapping[str, Mapping[str, Any]]) -> None:
    """Raise an `InputError` for the first option that cannot be used with these columns."""
    _one_of(options, 'optimize_for', ('fidelity', 'utility'))
    _one_of(options, 'column_order', ORDERS)
    for name in ('protect_rare_values', 'enforce_rules', 'verbose'):
        _require(options, name, isinstance(options[name], bool | np.bool_), 'True or False')
    for name, lowest in (('epochs', 1), ('random_state', 0)):
        if options[name] is not None:
            check_count(name, options[name], lowest)
    for name in ('max_fit_seconds', 'label_temperature'):
        _require(
            options, name, options[name] is None or _number(options[name]) > 0, 'a number above 0, or None'
        )
    _require(options, 'rule_loss_weight', _number(options['rule_loss_weight']) >= 0, 'a number of 0 or more')
    kept = options['majority_kept']
    _require(
        options,
        'majority_kept',
        kept is None or 0 < _number(kept) <= 1,
        'a share above 0 and up to 1, or None',
    )
    pruning, label_model = options['pruning'], options['label_model']
    _require(
        options,
        'pruning',
        pruning in ('auto', None) or isinstance(pruning, SignalPruner),
        "'auto', None or a SignalPruner",
    )
    is_estimator = (
        hasattr(label_model, 'get_params')
        and hasattr(label_model, 'fit')
        and not isinstance(label_model, type)
    )
    _require(
        options,
        'label_model',
        is_estimator or label_model in ('auto', None),
        "'auto', None or a scikit-learn estimator",
    )
    if options['class_shares'] is not None:
        check_shares(options['class_shares'])
    pick_device(options['device'])
    _check_backbone(options)
    _check_target(options, columns)


def check_count(name: str, value: Any, lowest: int) -> None:
    """Raise unless `value` is a whole number of at least `lowest`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < lowest:
        raise InputError(f'{name} must be a whole number of {lowest} or more, not {value!r}.')


def check_target_column(target: Any, columns: Mapping[str, Mapping[str, Any]]) -> None:
    """Raise unless `target` names a column that models can predict."""
    if str(target) not in columns:
        raise InputError(f'The target {target!r} is not a column.{nearest(target, columns)}')
    if (sdtype := columns[str(target)].get('sdtype')) not in TARGET_SDTYPES:
        raise InputError(
            f'The target {str(target)!r} has the sdtype {sdtype!r}. '
            f'It must be one of {", ".join(TARGET_SDTYPES)}.'
        )


def pick_device(device: Any) -> torch.device:
    """The device that an option names."""
    if device == 'auto':
        return torch.device('cuda' if torch.cuda.is_available() else 'cpu')
    try:
        chosen = torch.device(device)
    except (RuntimeError, TypeError) as error:
        raise InputError(f"device must be 'auto', 'cpu' or 'cuda', not {device!r}.") from error
    if chosen.type != 'cpu' and not (
        chosen.type == 'cuda' and (chosen.index or 0) < torch.cuda.device_count()
    ):
        raise InputError(
            f"device is {device!r}, but this machine has no such CUDA device. Use 'auto' or 'cpu'."
        )
    return chosen


def _check_backbone(options: Mapping[str, Any]) -> None:
    backbone = options['backbone']
    _require(
        options, 'backbone', isinstance(backbone, str | os.PathLike), "'compact', or a model's name or folder"
    )
    if backbone != 'compact':
        from sdv_prro.backbones.pretrained.options import Options

        Options.parse(options['backbone_options'])
    elif options['backbone_options']:
        raise InputError("backbone_options are for a pretrained backbone; 'compact' takes none.")


def _check_target(options: Mapping[str, Any], columns: Mapping[str, Mapping[str, Any]]) -> None:
    excluded = options['exclude_features']
    _require(options, 'exclude_features', pd.api.types.is_list_like(excluded), 'a list of column names')
    if options['target'] is not None:
        check_target_column(options['target'], columns)
    for name in excluded:
        if name is not None and str(name) not in columns:
            raise InputError(f'The excluded feature {name!r} is not a column.{nearest(name, columns)}')
    if options['target'] is None:
        needing = {
            'positive_class': options['positive_class'] is not None,
            "optimize_for='utility'": options['optimize_for'] == 'utility',
            'class_shares': options['class_shares'] is not None,
            'label_temperature': options['label_temperature'] is not None,
            'majority_kept': options['majority_kept'] is not None,
            'exclude_features': len(excluded) > 0,
            'label_model': options['label_model'] not in ('auto', None),
            'pruning': options['pruning'] not in ('auto', None),
            'column_order': options['column_order'] in ('importance', 'target_first'),
        }
        if given := [name for name, is_given in needing.items() if is_given]:
            raise InputError(f'{given[0]} needs a target. Pass target= with the column that models predict.')
        return
    target = str(options['target'])
    if target in map(str, excluded):
        raise InputError(f'The target {target!r} cannot be one of exclude_features.')
    if options['label_temperature'] is not None and options['label_model'] is None:
        raise InputError('label_temperature needs a label model, but label_model is None.')
    pruner = options['pruning']
    if isinstance(pruner, SignalPruner) and pruner.target is not None and str(pruner.target) != target:
        raise InputError(f"The pruner's target {pruner.target!r} is not the synthesizer's, {target!r}.")


def _number(value: Any) -> float:
    """The value, or NaN, which fails every comparison, if it is not a finite number."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool) and np.isfinite(float(value))
    return float(value) if is_number else np.nan


def _one_of(options: Mapping[str, Any], name: str, choices: tuple[str, ...]) -> None:
    if options[name] not in choices:
        raise InputError(
            f'{name} must be one of {choices}, not {options[name]!r}.{nearest(options[name], choices)}'
        )


def _require(options: Mapping[str, Any], name: str, holds: Any, expected: str) -> None:
    if not holds:
        raise InputError(f'{name} must be {expected}, not {options[name]!r}.')
