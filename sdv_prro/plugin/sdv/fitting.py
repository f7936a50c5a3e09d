"""Put a `FittedTable` together from the real rows, the constraints and the transformers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from rdt.transformers.base import BaseMultiColumnTransformer, BaseTransformer
from sdv.metadata import Metadata

from sdv_prro.codecs.categories import Categories
from sdv_prro.codecs.steps import Coder
from sdv_prro.errors import InputError, RuleError, nearest
from sdv_prro.model.fitted import FittedTable, Stream
from sdv_prro.model.measure import (
    fit_model,
    learn_rules,
    tokenizing,
    warn_of_unseen_values,
    with_classes,
)
from sdv_prro.model.rewrites import Rewrites, Specs, harnessed
from sdv_prro.plugin.rdt import tokenizers
from sdv_prro.plugin.sdv.constraints import is_rule
from sdv_prro.rules.catalog import rules_from_dicts
from sdv_prro.rules.combinations import SeenCombinations
from sdv_prro.rules.formula import Arithmetic
from sdv_prro.rules.rule import Rule
from sdv_prro.rules.split_date import as_written
from sdv_prro.table.dtypes import StorageType
from sdv_prro.table.made_up import default_transformer
from sdv_prro.table.schema import (
    Schema,
    checked_table,
    is_learned,
    with_text_names,
    without_real_values,
)

_TOKENIZERS = {
    'categorical': tokenizers.CategoricalTokenizer,
    'ordinal': tokenizers.OrdinalTokenizer,
    'boolean': tokenizers.BooleanTokenizer,
    'numerical': tokenizers.NumericalTokenizer,
    'datetime': tokenizers.DatetimeTokenizer,
}
# Rows that stand in for the real ones when a constraint is added to a fitted model.
STAND_IN_ROWS = 1000


def default_transformers(metadata: Metadata, options: Mapping[str, Any]) -> dict[str, Any]:
    """A tokenizer for each learned column, and a generator, or None for serial numbers, for each other."""
    [described], keys = metadata.tables.values(), _keys(metadata)
    return {
        name: _TOKENIZERS.get(spec['sdtype'], _TOKENIZERS['categorical'])(
            protect_rare_values=options['protect_rare_values']
        )
        if is_learned(spec, name in keys)
        else default_transformer(spec, name in keys, options['locales'])
        for name, spec in described.columns.items()
    }


def check_transformers(transformers: Mapping[str, Any], specs: Specs) -> None:
    """Raise unless each transformer, or None, suits its column."""
    for name, transformer in transformers.items():
        if isinstance(transformer, BaseMultiColumnTransformer):
            raise InputError(
                'Transformers of several columns are set by the options pruning= and column_order=.'
            )
        if name not in specs:
            raise InputError(f'The table has no column {name!r}.{nearest(name, specs)}')
        if transformer is None:
            continue
        if not isinstance(transformer, BaseTransformer):
            raise InputError(f'Column {name!r} needs an RDT transformer or None, not {transformer!r}.')
        sdtype = specs[name]['sdtype']
        if not transformer.is_generator() and sdtype not in transformer.get_supported_sdtypes():
            raise InputError(
                f'Column {name!r} has the sdtype {sdtype!r}, which {transformer.get_name()} does not take.'
            )


def assemble(
    real: pd.DataFrame,
    weights: Any,
    metadata: Metadata,
    constraints: list[Any],
    transformers: Mapping[str, Any],
    options: Mapping[str, Any],
    great: Any,
    rng: np.random.Generator,
) -> FittedTable:
    """Fit everything."""
    table, protect = checked_table(real, metadata), options['protect_rare_values']
    weights = _checked_weights(weights, len(table))
    if protect and len(table) < 2:
        raise InputError(
            'Nothing can be learned from one row but that row. Pass protect_rare_values=False to copy it.'
        )
    rules, keys = _rules(constraints), _keys(metadata)
    needed = {name for rule in rules for name in rule.columns}
    needed |= set() if options['target'] is None else {str(options['target'])}
    ours = {name: t for name, t in transformers.items() if isinstance(t, tokenizers.ColumnTokenizer)}
    generators = {name: t for name, t in transformers.items() if t.is_generator()}
    if faked := needed & generators.keys():
        raise InputError(
            f'Column {faked.pop()!r} is the target or part of a rule, so it cannot be generated.'
        )

    [described] = metadata.tables.values()
    programmed = [constraint for constraint in constraints if not is_rule(constraint)]
    foreign = {name: t for name, t in transformers.items() if name not in ours | generators}
    rewrites, specs = Rewrites(), {name: described.columns[name] for name in table}
    if programmed or foreign:
        scrubbed = Metadata.load_from_dict(without_real_values(metadata))
        rewrites, table, specs = Rewrites.fit(
            table, scrubbed, programmed if options['enforce_rules'] else [], foreign, needed
        )
    specs = with_classes(specs, table, options)
    protected = {name for name in specs if protect and getattr(ours.get(name), 'protect_rare_values', True)}
    schema = Schema.fit(table, specs, keys, generators, protected - needed, options['locales'])
    fitted = FittedTable(real.columns.tolist(), keys, schema, rewrites, None)
    if not schema.learned:
        return fitted

    fitted.real = schema.read(table)
    learned = learn_rules(rules, fitted.real, protect)
    ways = tokenizing(table[list(schema.learned)], specs, ours, options)
    fitted.model = fit_model(fitted.real, weights, ways, learned, options, great, rng)
    for name in protected & schema.learned.keys():
        if schema.storage[name].categories:
            _forget_lone_values(schema.storage[name], fitted.model.layout.coders[name], table[name])
    return fitted


def _forget_lone_values(storage: StorageType, coder: Coder, cells: pd.Series) -> None:
    """A `category` dtype lists its values, and files such as Parquet keep that list."""
    counts = cells.value_counts()
    lone = set(counts.index[counts == 1]) - set(coder.labels if isinstance(coder, Categories) else ())
    storage.forget_categories(lambda label: label not in lone)


def add_to_fitted(
    fitted: FittedTable, constraints: list[Any], added: int, metadata: Metadata, options: Mapping[str, Any]
) -> None:
    """Enforce the last `added` constraints without training again. Nothing changes if that is impossible."""
    if not options['enforce_rules'] or not added:
        return
    rules = _rules(constraints)[len(_rules(constraints[:-added])) :]
    for name in (name for rule in rules for name in rule.columns):
        if name in fitted.schema.generated or name in fitted.rewrites.hidden:
            raise RuleError(
                f'Column {name!r} was not learned as it is, so a rule on it needs a new synthesizer.'
            )
    stand_in = with_text_names(fitted.sample(STAND_IN_ROWS, None, Stream(np.random.default_rng(0), 0, True)))
    judging = [harnessed(constraint) for constraint in constraints[-added:] if not is_rule(constraint)]
    for constraint in judging:
        constraint.fit(stand_in, Metadata.load_from_dict(without_real_values(metadata)))

    if fitted.model and rules:
        if fitted.real is not None:
            rules = learn_rules(rules, fitted.real, options['protect_rare_values'])
        else:
            rules = [_learned_without_real_rows(rule, fitted, stand_in) for rule in rules]
            warn_of_unseen_values(rules, fitted.model.layout.template)
        model = replace(fitted.model, rules=fitted.model.rules + rules)
        model.writer  # noqa: B018 (compiles the rules, and raises if they conflict)
        fitted.model = model
    fitted.rewrites.judging += judging


def _learned_without_real_rows(rule: Rule, fitted: FittedTable, stand_in: pd.DataFrame) -> Rule:
    inner, values = as_written(rule), fitted.schema.read(stand_in)
    if isinstance(inner, SeenCombinations) and not inner.given:
        raise RuleError(
            f"The rule '{rule}' is learned from the real rows, which a saved model does not keep. "
            'Give its mapping, or add it to a new synthesizer and fit that.'
        )
    if isinstance(inner, Arithmetic):
        values = values.take(~np.isinf(inner.expected(values))) if rule is inner else values
    return rule.learn(values.take(slice(0)) if isinstance(inner, SeenCombinations) else values)


def _rules(constraints: list[Any]) -> list[Rule]:
    return rules_from_dicts(constraint.to_dict() for constraint in constraints if is_rule(constraint))


def _keys(metadata: Metadata) -> list[str]:
    [described] = metadata.tables.values()
    return sorted(described._get_primary_and_alternate_keys())


def _checked_weights(weights: Any, rows: int) -> np.ndarray:
    weights = np.ones(rows) if weights is None else np.asarray(weights, float)
    if weights.shape != (rows,) or not (np.isfinite(weights) & (weights > 0)).all():
        raise InputError(f'sample_weight must hold one number above 0 for each of the {rows:,} rows.')
    return weights
