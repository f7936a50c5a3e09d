"""The rules of a synthesizer's constraints, and how a fitted model takes on more of them."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sdv.metadata import Metadata

from sdv_prro.errors import RuleError
from sdv_prro.model.fitted import FittedTable, Stream
from sdv_prro.model.measure import learn_rules, warn_of_unseen_values
from sdv_prro.plugin.sdv.constraints import is_rule
from sdv_prro.plugin.sdv.rewrites import fitted_constraint
from sdv_prro.rules.catalog import rules_from_dicts
from sdv_prro.rules.combinations import SeenCombinations
from sdv_prro.rules.formula import Arithmetic
from sdv_prro.rules.rule import Rule
from sdv_prro.rules.split_date import as_written
from sdv_prro.table.values import Values, with_text_names

# Rows that stand in for the real ones when a constraint is added to a fitted model.
STAND_IN_ROWS = 1000


def rules_of(constraints: list[Any]) -> list[Rule]:
    """A rule for each constraint but those that the user programmed."""
    return rules_from_dicts(constraint.to_dict() for constraint in constraints if is_rule(constraint))


def unenforced(
    fitted: FittedTable, constraints: list[Any], real: pd.DataFrame, metadata: Metadata
) -> list[Any]:
    """The constraints of a fit that did not enforce them, ready to judge rows."""
    with warnings.catch_warnings(action='ignore'):  # The fit has said which real rows break them.
        rules = learn_rules(rules_of(constraints), fitted.real) if fitted.real else []
    return [*rules, *_programmed(constraints, with_text_names(real), metadata)]


def _programmed(constraints: list[Any], table: pd.DataFrame, metadata: Metadata) -> list[Any]:
    return [fitted_constraint(x, table, metadata) for x in constraints if not is_rule(x)]


def add_to_fitted(fitted: FittedTable, added: list[Any], metadata: Metadata, enforce: bool) -> None:
    """Take on more constraints without training again. Nothing changes if that is impossible."""
    rules = rules_of(added)
    for name in (name for rule in rules for name in rule.columns):
        if name in fitted.schema.generated or name in fitted.rewrites.hidden:
            raise RuleError(
                f'Column {name!r} was not learned as it is, so a rule on it needs a new synthesizer.'
            )
    stand_in = with_text_names(fitted.sample(STAND_IN_ROWS, None, Stream(np.random.default_rng(0), 0, True)))
    judging = _programmed(added, stand_in, metadata)
    if fitted.model and rules:
        if fitted.real is not None:
            rules = learn_rules(rules, fitted.real)
        else:
            rules = [_learned_without_real_rows(rule, fitted.schema.read(stand_in)) for rule in rules]
            warn_of_unseen_values(rules, fitted.model.writer.layout.template)
    if not enforce:
        fitted.unenforced += [*rules, *judging]
        return
    if fitted.model and rules:
        fitted.model = fitted.model.with_rules(rules)
    fitted.rewrites.judging += judging


def _learned_without_real_rows(rule: Rule, stand_in: Values) -> Rule:
    if isinstance(inner := as_written(rule), SeenCombinations):
        if not inner.given:
            raise RuleError(
                f"The rule '{rule}' is learned from the real rows, which a saved model does not keep. "
                'Give its mapping, or add it to a new synthesizer and fit that.'
            )
        return rule.learn(stand_in.take(slice(0)))
    if isinstance(rule, Arithmetic):
        return rule.learn(stand_in.take(~np.isinf(rule.expected(stand_in))))
    return rule.learn(stand_in)
