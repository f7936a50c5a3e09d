"""What can be checked about rules from the column types alone."""

import graphlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from sdv_prro.errors import RuleError, nearest
from sdv_prro.rules.formula import Arithmetic
from sdv_prro.rules.rule import Rule
from sdv_prro.rules.split_date import SplitDate, as_written
from sdv_prro.table.values import Values, label_index

MODELLED_SDTYPES = ('categorical', 'ordinal', 'boolean', 'numerical', 'datetime')
# The `columns` of one table's metadata.
Columns = Mapping[str, Mapping[str, Any]]


def check_rules(rules: list[Rule], columns: Columns, table_name: str) -> None:
    """Raise unless the rules fit the columns and each other."""
    dates = [rule.name for rule in rules if isinstance(rule, SplitDate)]
    for rule in rules:
        check_rule(rule, columns, table_name, dates)
    _check_computed_columns(list(dict.fromkeys(map(as_written, rules))))


def check_rule(rule: Rule, columns: Columns, table_name: str, dates: list[str] | None = None) -> None:
    """Raise unless each column exists, is modelled, and has a type that the rule can read."""
    for name in rule.columns:
        if name not in columns:
            hint = nearest(name, [*columns, *(dates or ())])
            raise RuleError(f"The rule '{rule}' names {name!r}, which is not a column.{hint}")
        if (sdtype := columns[name].get('sdtype')) not in MODELLED_SDTYPES:
            raise RuleError(
                f"The rule '{rule}' names {name!r}, whose sdtype is {sdtype!r}, so its values are made up. "
                f'To learn them from the data, call metadata.update_column(column_name={name!r}, '
                f"sdtype='categorical', table_name={table_name!r})."
            )
    if isinstance(rule, SplitDate) and rule.name in columns:
        raise RuleError(
            f"The date of '{rule}' is called {rule.name!r}, like a column. Give it another `name`."
        )
    sdtypes = {name: columns[name]['sdtype'] for name in rule.columns}
    # Only the data tell whether an ordinal column holds numbers.
    if 'ordinal' not in sdtypes.values():
        no_rows = Values(
            {name: np.zeros(0) for name in sdtypes},
            {name: label_index([]) for name, kind in sdtypes.items() if kind in ('categorical', 'boolean')},
            {
                name: columns[name].get('datetime_format')
                for name, kind in sdtypes.items()
                if kind == 'datetime'
            },
        )
        rule.learn(no_rows).holds(no_rows)


def _check_computed_columns(rules: list[Rule]) -> None:
    """Each column is computed by one rule at most, and never from itself."""
    sources: dict[str, list[str]] = {}
    makers: dict[str, Rule] = {}
    dates: dict[str, Rule] = {}
    for rule in rules:
        made: dict[str, list[str]] = {}
        if isinstance(rule, Arithmetic):
            made = {rule.column: rule.operands}
        elif isinstance(rule, SplitDate):
            made = {part: [rule.name] for part in rule.parts}
            if dates.setdefault(rule.name, rule) is not rule:
                raise RuleError(f'Two split dates are called {rule.name!r}. Give one of them another `name`.')
        for name in made:
            if makers.setdefault(name, rule) is not rule:
                raise RuleError(f"Two rules compute {name!r}: '{makers[name]}' and '{rule}'. Keep one.")
        sources |= made
    try:
        graphlib.TopologicalSorter(sources).prepare()
    except graphlib.CycleError as error:
        circle = '; '.join(dict.fromkeys(str(makers[name]) for name in error.args[1]))
        raise RuleError(f'These formulas form a cycle: {circle}.') from error
