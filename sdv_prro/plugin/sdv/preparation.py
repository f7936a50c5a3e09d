"""From SDV's metadata, constraints and transformers to the table that a fit takes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sdv.metadata import Metadata

from sdv_prro.codecs.fitting import CodecOptions
from sdv_prro.codecs.tails import storable_range
from sdv_prro.errors import InputError
from sdv_prro.model.config import Config
from sdv_prro.model.fit import RealTable
from sdv_prro.plugin.rdt.tokenizers import is_taken_over
from sdv_prro.plugin.sdv.constraints import is_rule
from sdv_prro.plugin.sdv.rewrites import fit_rewrites
from sdv_prro.plugin.sdv.rules import rules_of
from sdv_prro.plugin.sdv.transformers import default_generator
from sdv_prro.plugin.sdv.validation import checked_table
from sdv_prro.table.grid import Grid
from sdv_prro.table.spec import (
    Kind,
    TableSpec,
    check_class,
    dtype_order,
    is_identifier,
)


def prepare(
    real: pd.DataFrame,
    weights: Any,
    metadata: Metadata,
    target: str | None,
    constraints: list[Any],
    transformers: Mapping[str, Any],
    config: Config,
    enforce_min_max_values: bool,
    enforce_rounding: bool,
    locales: list[str],
) -> RealTable:
    """Check the rows, let the user's own code rewrite them, and decide how each column is treated."""
    rows, rules = checked_table(real, metadata), rules_of(constraints)
    weights = _checked_weights(weights, len(rows))
    if config.protect_rare_values and len(rows) < 2:
        raise InputError(
            'Nothing can be learned from one row but that row. Pass protect_rare_values=False to copy it.'
        )
    tokenizers = {name: x for name, x in transformers.items() if is_taken_over(x)}
    generators = {name: x for name, x in transformers.items() if x.is_generator()}
    needed = {name for rule in rules for name in rule.columns} | ({target} if target else set())
    if faked := needed & generators.keys():
        raise InputError(
            f'Column {faked.pop()!r} is the target or part of a rule, so it cannot be generated.'
        )

    programmed = [x for x in constraints if not is_rule(x) and config.enforce_rules]
    others = {name: x for name, x in transformers.items() if name not in tokenizers | generators}
    rewrites, rows, described = fit_rewrites(rows, metadata, programmed, others, needed)

    options = {
        name: tokenizers[name].codec_options() if name in tokenizers else CodecOptions() for name in rows
    }
    spec = TableSpec.of(
        rows,
        described,
        target,
        names_classes=config.positive_class is not None or config.class_shares is not None,
        public=set(map(str, config.public_columns)),
        unprotected={name for name in rows if not (config.protect_rare_values and options[name].protect)},
        ruled=needed,
        generated=generators,
    )
    if target:
        _check_target(rows[target], spec, config)
    for name, column in spec.columns.items():
        if column.kind is Kind.MADE_UP and name not in generators:
            repeats = rows[name].nunique() <= rows[name].count() / 2
            entry = {'sdtype': column.personal} if column.personal else column.entry
            generators[name] = default_generator(entry, name in spec.keys, locales, repeats)
    options = {
        name: _codec_options(options[name], rows[name], spec, enforce_rounding) for name in spec.learned
    }
    if not enforce_min_max_values:
        options = {
            name: replace(x, limits=storable_range(rows[name], spec.columns[name]))
            for name, x in options.items()
        }
    return RealTable(real.columns.tolist(), rows, weights, spec, rules, options, generators, rewrites)


def _checked_weights(weights: Any, rows: int) -> np.ndarray:
    weights = np.ones(rows) if weights is None else np.asarray(weights, float)
    if weights.shape != (rows,) or not (np.isfinite(weights) & (weights > 0)).all():
        raise InputError(f'sample_weight must hold one number above 0 for each of the {rows:,} rows.')
    return weights


def _check_target(cells: pd.Series, spec: TableSpec, config: Config) -> None:
    values = cells.dropna().unique().tolist()
    if len(values) < 2:
        raise InputError(
            f'The target {spec.target!r} needs two or more classes or values, but has {len(values)}.'
        )
    if spec.has_classes and len(values) > 2 and is_identifier(cells):
        raise InputError(
            f'Most values of the target {spec.target!r} occur once, so they are not classes. If they are '
            "numbers, give it the sdtype 'numerical'."
        )
    for label in [config.positive_class, *(config.class_shares or ())]:
        if label is not None and not spec.has_classes:
            raise InputError(
                f'positive_class and class_shares need classes, but {spec.target!r} is a number.'
            )
        check_class(label, values, spec.target)


def _codec_options(
    options: CodecOptions, cells: pd.Series, spec: TableSpec, enforce_rounding: bool
) -> CodecOptions:
    """A tokenizer's options, completed from the metadata."""
    column, is_class = spec.columns[str(cells.name)], cells.name == spec.target and spec.has_classes
    is_ordinal = column.entry['sdtype'] == 'ordinal' and not is_class
    return replace(
        options,
        protect=column.is_protected,
        is_personal=column.personal is not None,
        order=options.order
        or (column.entry.get('range_values') if is_ordinal else None)
        or dtype_order(cells),
        seen_only=is_ordinal,
        grid=Grid() if cells.dtype.kind == 'f' and not enforce_rounding else None,
    )
