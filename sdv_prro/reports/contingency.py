"""What a shared page shows of a rule: its text, and real and synthetic counts with forbidden cells."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.reports.groups import Cut, Groups, group_column
from sdv_prro.reports.reader import Reader
from sdv_prro.rules.combinations import Combinations
from sdv_prro.rules.predicates import ORDERINGS, Test, rows_meeting
from sdv_prro.rules.rule import Logic, Rule
from sdv_prro.rules.split_date import OnDates, as_written
from sdv_prro.table.people import holders
from sdv_prro.table.personal import holds_personal_data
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
    # The people behind each real count, if they were counted.
    people: np.ndarray | None = None


@dataclass
class RuleView:
    """A rule without any rare or private value."""

    title: str
    table: Contingency | None


def view_rule(rule: Rule, constraint: Mapping[str, Any], values: Values, reader: Reader) -> RuleView:
    """`values` holds the real rows first. Only values of the measured columns may be shown."""
    is_private = _names_private_value(rule, values.take(slice(len(reader.real))), reader)
    names = ', '.join(rule.columns)
    title = f'A rule on {names} that names a rare or private value' if is_private else str(rule)
    is_pair = len(rule.columns) == 2 and set(rule.columns) <= set(reader.measured)
    if isinstance(rule, Logic | Combinations) and is_pair and not (is_private and _tests(rule)):
        return RuleView(title, _by_values(rule, values, reader))
    if isinstance(rule, Logic) and constraint['class_name'] == 'IfThen':
        return RuleView(title, _by_truth(constraint['parameters'], values, reader))
    return RuleView(title, None)


def _tests(rule: Rule) -> list[Test]:
    """The statements whose constants the rule's text spells out."""
    rule = as_written(rule)
    return [test for test in rule.predicates if isinstance(test, Test)] if isinstance(rule, Logic) else []


def _names_private_value(rule: Rule, real: Values, reader: Reader) -> bool:
    shown = [name for name in reader.measured if not reader.spec.columns[name].personal]
    for date in rule.dates if isinstance(rule, OnDates) else ():
        real, shown = date.joined(real), [*shown, date.name]
    for test in _tests(rule):
        if test.column in reader.spec.public:
            continue
        literals = [literal for literal in test.literals if not pd.isna(literal)]
        if literals and test.column not in shown:
            return True
        if any(isinstance(literal, str) and holds_personal_data(literal) for literal in literals):
            return True
        positions, distinct = pd.factorize(real.raw[test.column])
        cells = pd.Series(distinct)
        lone = cells[holders(positions, reader.people.of_row, len(cells)) == 1]
        if test.column not in real.categories and test.operator in ORDERINGS:
            lone = lone[lone.isin([cells.min(), cells.max()])]
        if np.isin(real.encode(test.column, literals), lone).any():
            return True
    return False


def _by_values(rule: Rule, values: Values, reader: Reader) -> Contingency:
    """The rule is tried on every pairing of a few values from each group."""
    first, second = rule.columns
    rows, columns = (_grouped(rule, name, values, reader) for name in (first, second))
    pairs = _probes(values.raw[first], rows).merge(_probes(values.raw[second], columns), how='cross')
    tried = values.with_raw({first: pairs['value_x'].to_numpy(), second: pairs['value_y'].to_numpy()})
    allowed = np.zeros((len(rows.labels), len(columns.labels)), bool)
    for row, column, holds in (
        (pairs['group_x'].to_numpy(), pairs['group_y'].to_numpy(), rule.holds(tried)),
        (rows.positions, columns.positions, rule.holds(values)),
    ):
        allowed[row[holds], column[holds]] = True
    return _counted(first, second, rows, columns, reader, ~allowed)


def _by_truth(parameters: Mapping[str, Any], values: Values, reader: Reader) -> Contingency:
    """Two by two: whether a row meets the `when`, and whether it meets the `then`."""
    when, then = (
        Groups(['met', 'not met'], np.where(rows_meeting(parameters[part], part, values), 0, 1))
        for part in ('when', 'then')
    )
    forbidden = np.array([[False, True], [parameters.get('both_ways', False), False]])
    return _counted('when', 'then', when, then, reader, forbidden)


def _grouped(rule: Rule, name: str, values: Values, reader: Reader) -> Groups:
    if name in values.categories:
        labels = np.array([*map(label_text, values.categories[name]), None], object)
        return group_column(reader, name, pd.Series(labels[codes(values.raw[name])]), MOST_LABELS, False)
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
    return group_column(reader, name, cells, MOST_LABELS, name in values.dates, cuts)


def _probes(cells: np.ndarray, groups: Groups) -> pd.DataFrame:
    """Up to `PROBES` distinct values of each group, its lowest and highest among them."""
    distinct = pd.DataFrame({'group': groups.positions, 'value': cells}).drop_duplicates()
    return pd.concat(
        part.iloc[np.unique(np.linspace(0, len(part) - 1, PROBES).astype(int))]
        for _, part in distinct.sort_values('value').groupby('group')
    )


def _counted(
    row_name: str, column_name: str, rows: Groups, columns: Groups, reader: Reader, forbidden: np.ndarray
) -> Contingency:
    cells = np.ravel_multi_index((rows.positions, columns.positions), forbidden.shape)
    real, synthetic = (
        np.bincount(part, minlength=forbidden.size).reshape(forbidden.shape)
        for part in np.split(cells, [len(reader.real)])
    )
    people = holders(cells[: len(reader.real)], reader.people.of_row, forbidden.size).reshape(forbidden.shape)
    return Contingency(row_name, column_name, rows.labels, columns.labels, real, synthetic, forbidden, people)
