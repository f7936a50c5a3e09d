"""What can be checked about rules from the column types alone."""

import graphlib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from sdv_prro.errors import RuleError, nearest
from sdv_prro.rules.formula import Arithmetic
from sdv_prro.rules.rule import Rule
from sdv_prro.rules.split_date import SplitDate, as_written
from sdv_prro.table.spec import MODELLED_SDTYPES
from sdv_prro.table.values import Values, label_index

# The `columns` of one table's metadata.
Columns = Mapping[str, Mapping[str, Any]]


def check_rules(rules: list[Rule], columns: Columns, table_name: str) -> None:
    """Raise unless the rules fit the columns and each other."""
    dates = [rule.name for rule in rules if isinstance(rule, SplitDate)]
    for rule in rules:
        check_rule(rule, columns, table_name, dates)
    _check_computed_columns(list(dict.fromkeys(map(as_written, rules))))


def check_columns_exist(rule: Rule, columns: Collection[str], dates: Collection[str] = ()) -> None:
    """Raise if the rule names an unknown column. The message may offer one of the split `dates`."""
    for name in rule.columns:
        if name not in columns:
            hint = nearest(name, [*columns, *dates])
            raise RuleError(f"The rule '{rule}' names {name!r}, which is not a column.{hint}")


def check_rule(rule: Rule, columns: Columns, table_name: str, dates: Collection[str] = ()) -> None:
    """Raise unless each column exists, is modelled, and has a type that the rule can read."""
    check_columns_exist(rule, columns, dates)
    for name in rule.columns:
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
        labelled = [name for name in sdtypes if sdtypes[name] in ('categorical', 'boolean')]
        dated = [name for name in sdtypes if sdtypes[name] == 'datetime']
        no_rows = Values(
            raw={name: np.zeros(0) for name in sdtypes},
            categories={name: label_index([]) for name in labelled},
            dates={name: columns[name].get('datetime_format') for name in dated},
        )
        rule.learn(no_rows).holds(no_rows)


def _check_computed_columns(rules: list[Rule]) -> None:
    """Each column is computed by one rule at most, and never from itself."""
    sources: dict[str, list[str]] = {}
    computed_by: dict[str, Rule] = {}
    dates: dict[str, Rule] = {}
    for rule in rules:
        computed: dict[str, list[str]] = {}
        if isinstance(rule, Arithmetic):
            computed = {rule.column: rule.operands}
        elif isinstance(rule, SplitDate):
            computed = {part: [rule.name] for part in rule.parts}
            if dates.setdefault(rule.name, rule) is not rule:
                raise RuleError(f'Two split dates are called {rule.name!r}. Give one of them another `name`.')
        for name in computed:
            if computed_by.setdefault(name, rule) is not rule:
                raise RuleError(f"Two rules compute {name!r}: '{computed_by[name]}' and '{rule}'. Keep one.")
        sources |= computed
    try:
        graphlib.TopologicalSorter(sources).prepare()
    except graphlib.CycleError as error:
        cycle = '; '.join(dict.fromkeys(str(computed_by[name]) for name in error.args[1]))
        raise RuleError(f'These formulas form a cycle: {cycle}.') from error
