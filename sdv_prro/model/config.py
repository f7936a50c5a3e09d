"""The options of a fit, each declared once with its default, its meaning and its check.

`PRROSynthesizer` and `PRROSampler` inherit them, and the command line makes its flags from them. So that
`--help` stays instant, this module imports no large library.
"""

import os
import textwrap
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Protocol, runtime_checkable

from sdv_prro.checks import ANYTHING, BOOLEAN, CLASS_SHARES, POSITIVE, Expected, number, one_of, whole_number
from sdv_prro.errors import InputError, nearest

COLUMN_ORDERS = one_of('target_last', 'target_first', 'importance', 'original')


@runtime_checkable
class Pruner(Protocol):
    """What a fit reads of a `SignalPruner`."""

    threshold: float | str
    target: Any
    positive_class: Any
    random_state: int | None


def _is_estimator(value: Any) -> bool:
    return hasattr(value, 'get_params') and hasattr(value, 'fit') and not isinstance(value, type)


_NAMES = Expected(lambda x: isinstance(x, Collection) and not isinstance(x, str), 'a list of column names')
_BACKBONE = Expected(lambda x: isinstance(x, str | os.PathLike), "'compact', or a model's name or folder")
_PRUNING = Expected(lambda x: x in ('auto', None) or isinstance(x, Pruner), "'auto', None or a SignalPruner")
_LABEL_MODEL = Expected(
    lambda x: _is_estimator(x) or x in ('auto', None), "'auto', None or a scikit-learn estimator"
)


def _option(default: Any, meaning: str, expected: Expected = ANYTHING) -> Any:
    expected = expected.or_none() if default is None else expected
    return field(default=default, metadata={'meaning': meaning, 'expected': expected})


@dataclass(kw_only=True, eq=False, repr=False)
class Config:
    """Each option is stored as it was given, under its own name, as SDV and scikit-learn require."""

    positive_class: Any = _option(None, 'The class of interest. By default the rarest.')
    optimize_for: str = _option(
        'fidelity',
        "'fidelity' keeps the real class shares and label noise; 'utility' changes them to train models.",
        one_of('fidelity', 'utility'),
    )
    class_shares: Mapping[Any, float] | None = _option(
        None, "Each class's share. By default the real one, or the one that utility mode picks.", CLASS_SHARES
    )
    label_temperature: float | None = _option(
        None, "Divides the label model's logits, so lower makes the labels surer.", POSITIVE
    )
    majority_kept: float | None = _option(
        None,
        "The share of the largest class's rows that the features are modelled on.",
        number(lambda x: 0 < x <= 1, 'a share above 0 and up to 1'),
    )
    backbone: str | os.PathLike[str] = _option(
        'compact', "'compact', or the name or folder of a Hugging Face language model.", _BACKBONE
    )
    backbone_options: dict[str, Any] | None = _option(None, 'How a pretrained backbone is trained.')
    pruning: Pruner | str | None = _option(
        'auto', "Which rows train the backbone. 'auto' thins only classes of over 10,000 rows.", _PRUNING
    )
    column_order: str = _option('target_last', 'The order in which columns are written.', COLUMN_ORDERS)
    label_model: Any = _option(
        'auto',
        "What writes the target: 'auto' is an ensemble, and with none the backbone does.",
        _LABEL_MODEL,
    )
    exclude_features: Collection[Any] = _option(
        (), 'Columns that are outcomes: they agree with the target, but never decide it.', _NAMES
    )
    protect_rare_values: bool = _option(
        True, 'Make up personal data, and withhold values that fewer than five people hold.', BOOLEAN
    )
    public_columns: Collection[Any] = _option(
        (),
        'Columns that hold no secret, such as products: they are learned as they are, however rare.',
        _NAMES,
    )
    rule_loss_weight: float = _option(
        50.0,
        'The weight of the rule loss in training; 0 turns it off.',
        number(lambda x: x >= 0, 'a number of 0 or more'),
    )
    enforce_rules: bool = _option(True, 'Let no row break a rule.', BOOLEAN)
    epochs: int | None = _option(None, 'The most passes over the rows in training.', whole_number(1))
    max_fit_seconds: float | None = _option(None, 'The most seconds that training may take.', POSITIVE)
    device: str = _option('auto', "'auto', 'cpu' or 'cuda'.")
    random_state: int | None = _option(None, 'One seed gives one table on one machine.', whole_number(0))
    verbose: bool = _option(True, 'Show progress bars.', BOOLEAN)


def options_of(config: Config) -> dict[str, Any]:
    """The options alone, by name."""
    return {option.name: getattr(config, option.name) for option in fields(Config)}


def with_option_docs(docstring: str | None) -> str:
    """The docstring, with an entry for each option in place of its line `{options}`."""
    before, _, after = (docstring or '').partition('{options}')
    indent = before.rpartition('\n')[2]
    wrapper = textwrap.TextWrapper(110, initial_indent=indent, subsequent_indent=indent + '    ')
    entries = [wrapper.fill(f'{option.name}: {option.metadata["meaning"]}') for option in fields(Config)]
    return before + '\n'.join(entries).lstrip() + after


def needs_label_model(config: Config) -> bool:
    """Whether some option can only be met by steering a label model."""
    return config.label_temperature is not None or (config.majority_kept or 1) < 1


def check_config(config: Config, target: str | None, columns: Collection[str]) -> None:
    """Raise an `InputError` for the first option that cannot be used with this target and these columns."""
    for option in fields(Config):
        option.metadata['expected'].check(option.name, getattr(config, option.name))
    for role, names in {
        'excluded feature': config.exclude_features,
        'public column': config.public_columns,
    }.items():
        for name in names:
            if str(name) not in columns:
                raise InputError(f'The {role} {name!r} is not a column.{nearest(name, columns)}')
    if target in set(map(str, config.exclude_features)):
        raise InputError(f'The target {target!r} cannot be one of exclude_features.')
    if target is None and (given := _about_a_target(config)):
        raise InputError(f'{given[0]} needs a target. Pass target= with the column that models predict.')
    if config.label_temperature is not None and config.label_model is None:
        raise InputError('label_temperature needs a label model, but label_model is None.')
    pruner = config.pruning
    if isinstance(pruner, Pruner) and pruner.target is not None and str(pruner.target) != target:
        raise InputError(f"The pruner's target {pruner.target!r} is not the synthesizer's, {target!r}.")


def _about_a_target(config: Config) -> list[str]:
    is_given = {
        'positive_class': config.positive_class is not None,
        "optimize_for='utility'": config.optimize_for == 'utility',
        'class_shares': config.class_shares is not None,
        'label_temperature': config.label_temperature is not None,
        'majority_kept': config.majority_kept is not None,
        'exclude_features': len(config.exclude_features) > 0,
        'label_model': config.label_model not in ('auto', None),
        'pruning': isinstance(config.pruning, Pruner),
        'column_order': config.column_order in ('importance', 'target_first'),
    }
    return [name for name in is_given if is_given[name]]
