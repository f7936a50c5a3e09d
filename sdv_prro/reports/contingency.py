"""What a shared page shows of a rule: its text, and real and synthetic counts with forbidden cells."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.reports.groups import Cut, Groups, group_cells
from sdv_prro.rules.combinations import Combinations
from sdv_prro.rules.predicates import ORDERINGS, Test, rows_meeting
from sdv_prro.rules.rule import Logic, Rule
from sdv_prro.rules.split_date import OnDates, as_written
from sdv_prro.table.values import Values, codes, label_text

MOST_LABELS = 16
# Values of each group on which the rule is tried.
PROBES = 12


@dataclass
class Contingency:
    """Counts of rows by two groupings. A cell is `forbidden` if no value in it obeys the rule."""

    row_name: str
    column_name: str
    rows: list[str]
    columns: list[str]
    real: np.ndarray
    synthetic: np.ndarray
    forbidden: np.ndarray


@dataclass
class RuleView:
    """A rule without any rare or private value."""

    title: str
    table: Contingency | None


def view_rule(
    rule: Rule, constraint: Mapping[str, Any], values: Values, real_rows: int, public: list[str]
) -> RuleView:
    """`values` holds the real rows first. Only values of the `public` columns may be shown."""
    is_private = _names_private_value(rule, values.take(slice(real_rows)), public)
    names = ', '.join(rule.columns)
    title = f'A rule on {names} that names a rare or private value' if is_private else str(rule)
    is_pair = len(rule.columns) == 2 and set(rule.columns) <= set(public)
    if isinstance(rule, Logic | Combinations) and is_pair and not (is_private and _tests(rule)):
        return RuleView(title, _by_values(rule, values, real_rows))
    if isinstance(rule, Logic) and constraint['class_name'] == 'IfThen':
        return RuleView(title, _by_truth(constraint['parameters'], values, real_rows))
    return RuleView(title, None)


def _tests(rule: Rule) -> list[Test]:
    """The statements whose constants the rule's text spells out."""
    rule = as_written(rule)
    return [test for test in rule.predicates if isinstance(test, Test)] if isinstance(rule, Logic) else []


def _names_private_value(rule: Rule, real: Values, public: list[str]) -> bool:
    for date in rule.dates if isinstance(rule, OnDates) else ():
        real, public = date.joined(real), [*public, date.name]
    for test in _tests(rule):
        literals = [literal for literal in test.literals if not pd.isna(literal)]
        if literals and test.column not in public:
            return True
        cells = pd.Series(real.raw[test.column])
        lone = cells.drop_duplicates(keep=False)
        if test.column not in real.categories and test.operator in ORDERINGS:
            lone = lone[lone.isin([cells.min(), cells.max()])]
        if np.isin(real.encode(test.column, literals), lone).any():
            return True
    return False


def _by_values(rule: Rule, values: Values, real_rows: int) -> Contingency:
    """The rule is tried on every pairing of a few values from each group."""
    first, second = rule.columns
    rows, columns = (_grouped(rule, name, values, real_rows) for name in (first, second))
    pairs = _probes(values.raw[first], rows).merge(_probes(values.raw[second], columns), how='cross')
    tried = values.with_raw({first: pairs['value_x'].to_numpy(), second: pairs['value_y'].to_numpy()})
    allowed = np.zeros((len(rows.labels), len(columns.labels)), bool)
    for row, column, holds in (
        (pairs['group_x'].to_numpy(), pairs['group_y'].to_numpy(), rule.holds(tried)),
        (rows.positions, columns.positions, rule.holds(values)),
    ):
        allowed[row[holds], column[holds]] = True
    return _counted(first, second, rows, columns, real_rows, ~allowed)


def _by_truth(parameters: Mapping[str, Any], values: Values, real_rows: int) -> Contingency:
    """Two by two: whether a row meets the `when`, and whether it meets the `then`."""
    when, then = (
        Groups(['met', 'not met'], np.where(rows_meeting(parameters[part], part, values), 0, 1))
        for part in ('when', 'then')
    )
    forbidden = np.array([[False, True], [parameters.get('both_ways', False), False]])
    return _counted('when', 'then', when, then, real_rows, forbidden)


def _grouped(rule: Rule, name: str, values: Values, real_rows: int) -> Groups:
    if name in values.categories:
        labels = np.array([*map(label_text, values.categories[name]), None], object)
        return group_cells(pd.Series(labels[codes(values.raw[name])]), real_rows, MOST_LABELS)
    # A constant in the rule becomes a border, so that no range is partly forbidden by it.
    sides = {'<': [False], '>=': [False], '<=': [True], '>': [True]}
    cuts = [
        Cut(value, closed)
        for test in _tests(rule)
        if test.column == name
        for value in values.encode(name, test.literals[:MOST_LABELS])
        if not np.isnan(value)
        for closed in sides.get(test.operator, [False, True])
    ]
    cells = pd.Series(values.raw[name]).replace([np.inf, -np.inf], np.nan)
    return group_cells(cells, real_rows, MOST_LABELS, name in values.dates, cuts)


def _probes(cells: np.ndarray, groups: Groups) -> pd.DataFrame:
    """Up to `PROBES` distinct values of each group, its lowest and highest among them."""
    distinct = pd.DataFrame({'group': groups.positions, 'value': cells}).drop_duplicates()
    return pd.concat(
        part.iloc[np.unique(np.linspace(0, len(part) - 1, PROBES).astype(int))]
        for _, part in distinct.sort_values('value').groupby('group')
    )


def _counted(
    row_name: str, column_name: str, rows: Groups, columns: Groups, real_rows: int, forbidden: np.ndarray
) -> Contingency:
    cells = np.ravel_multi_index((rows.positions, columns.positions), forbidden.shape)
    real, synthetic = (
        np.bincount(part, minlength=forbidden.size).reshape(forbidden.shape)
        for part in np.split(cells, [real_rows])
    )
    return Contingency(row_name, column_name, rows.labels, columns.labels, real, synthetic, forbidden)
