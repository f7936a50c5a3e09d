"""From a constraint's class name and parameters to its rule. SDV and SDMetrics both use it."""

import inspect
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sdv_prro.errors import RuleError, nearest
from sdv_prro.rules.combinations import Combinations, SeenCombinations
from sdv_prro.rules.formula import Arithmetic
from sdv_prro.rules.predicates import parse_predicates
from sdv_prro.rules.rule import Ascending, Increments, Logic, Rule
from sdv_prro.rules.split_date import OnDates, SplitDate, default_date_name


def _checked_names(column_names: Any) -> tuple[str, ...]:
    names = tuple(map(str, column_names)) if pd.api.types.is_list_like(column_names) else ()
    if len(names) < 2 or len(set(names)) < len(names):
        raise RuleError(f"'column_names' must list two or more different columns, not {column_names!r}.")
    return names


def combination_rows(column_names: Any, combinations: Any) -> tuple[tuple[Any, ...], ...]:
    """Combinations, given as tuples or as a DataFrame, as tuples in the order of the columns."""
    names = _checked_names(column_names)
    if isinstance(combinations, pd.DataFrame):
        combinations = combinations.rename(columns=str)
        if absent := [name for name in names if name not in combinations]:
            raise RuleError(f"The DataFrame of 'combinations' has no column {absent[0]!r}.")
        combinations = combinations[list(names)].itertuples(index=False, name=None)
    rows = list(combinations) if pd.api.types.is_list_like(combinations) else [combinations]
    for row in rows:
        is_row = isinstance(row, list | tuple | np.ndarray) and not any(map(pd.api.types.is_list_like, row))
        if not is_row or len(row) != len(names):
            raise RuleError(f'Each combination needs one value for each of {list(names)}, unlike {row!r}.')
    return tuple(map(tuple, rows))


def _if_then(when: Any, then: Any, both_ways: bool = False) -> Rule:
    if not isinstance(both_ways, bool):
        raise RuleError(f"'both_ways' must be True or False, not {both_ways!r}.")
    conditions, results = parse_predicates(when, 'when'), parse_predicates(then, 'then')
    if not results:
        raise RuleError("'then' must name at least one column.")
    return Logic.if_then(conditions, results, both_ways)


def _forbidden(column_names: Any, combinations: Any) -> Rule:
    names, rows = _checked_names(column_names), combination_rows(column_names, combinations)
    text = f'{" and ".join(names)} avoid {len(rows)} forbidden combinations'
    return Combinations(names, rows, forbidden=True, text=text)


def _one_to_one(column_names: Any, mapping: Any = None) -> Rule:
    pairs = list(mapping.items()) if isinstance(mapping, Mapping) else mapping
    rows = () if pairs is None else combination_rows(column_names, pairs)
    if any(len(set(side)) < len(set(rows)) for side in zip(*rows)):
        raise RuleError("'mapping' is not one to one: a value has two partners.")
    return SeenCombinations(_checked_names(column_names), one_to_one=True, given=rows)


def _formula(column_name: str, expression: str, tolerance: float = 0) -> Rule:
    if not isinstance(tolerance, numbers.Real) or not 0 <= tolerance < float('inf'):
        raise RuleError(f"'tolerance' must be a number of zero or more, not {tolerance!r}.")
    rule = Arithmetic(str(column_name), expression, float(tolerance))
    if rule.column in rule.operands:
        raise RuleError(f"The formula '{rule}' is a cycle: it uses its own result.")
    return rule


def _date_parts(year: str, month: str, day: str, name: str | None = None) -> SplitDate:
    parts = tuple(map(str, (year, month, day)))
    if len(set(parts)) < 3 or any(x is None or pd.api.types.is_list_like(x) for x in (year, month, day)):
        raise RuleError(f"'year', 'month' and 'day' must be three different columns, not {parts}.")
    if not isinstance(name, str | None) or name in parts:
        raise RuleError(f"The 'name' of a split date must be text and not one of its parts, unlike {name!r}.")
    return SplitDate(name or default_date_name(list(parts)), parts)


def _inequality(low_column_name: str, high_column_name: str, strict_boundaries: bool = False) -> Rule:
    return Ascending.of([low_column_name, high_column_name], strict_boundaries)


def _range(
    low_column_name: str, middle_column_name: str, high_column_name: str, strict_boundaries: bool = True
) -> Rule:
    return Ascending.of([low_column_name, middle_column_name, high_column_name], strict_boundaries)


def _one_hot(column_names: Any, learning_strategy: str = 'one_hot') -> Rule:
    names = _checked_names(column_names)
    rows = tuple(tuple(int(name == hot) for name in names) for hot in names)
    return Combinations(names, rows, forbidden=False, text=f'exactly one of {", ".join(names)} is 1')


RULE_BUILDERS: dict[str, Callable[..., Rule]] = {
    'IfThen': _if_then,
    'ForbiddenCombinations': _forbidden,
    'OneToOne': _one_to_one,
    'Formula': _formula,
    'DateParts': _date_parts,
    'FixedCombinations': lambda column_names: SeenCombinations(_checked_names(column_names)),
    'FixedIncrements': lambda column_name, increment_value: Increments(column_name, increment_value),
    'Inequality': _inequality,
    'Range': _range,
    'OneHotEncoding': _one_hot,
}


def rule_from_dict(constraint: Mapping[str, Any]) -> Rule:
    """The rule of one `{'class_name': ..., 'parameters': ...}`."""
    if not isinstance(constraint, Mapping) or set(constraint) != {'class_name', 'parameters'}:
        raise RuleError(f"A constraint needs the keys 'class_name' and 'parameters', unlike {constraint!r}.")
    name = constraint['class_name']
    if not isinstance(name, str) or name not in RULE_BUILDERS:
        raise RuleError(f'Unknown constraint class {name!r}.{nearest(name, RULE_BUILDERS)}')
    try:
        parameters = dict(constraint['parameters'])
        parameters.pop('table_name', None)
        dates = dict(parameters.pop('date_parts', None) or {})
        split_dates = [_date_parts(year, month, day, date) for date, (year, month, day) in dates.items()]
        inspect.signature(RULE_BUILDERS[name]).bind(**parameters)
    except (TypeError, ValueError) as error:
        raise RuleError(f'The parameters of {name} are wrong: {error}.') from error
    return _with_split_dates(RULE_BUILDERS[name](**parameters), split_dates)


def rules_from_dicts(constraints: Iterable[Mapping[str, Any]]) -> list[Rule]:
    """One rule for each constraint. Each can read the real columns, even if it names a split date."""
    rules = [rule_from_dict(constraint) for constraint in constraints]
    dates = [rule for rule in rules if isinstance(rule, SplitDate)]
    return [_with_split_dates(rule, dates) for rule in rules]


def _with_split_dates(rule: Rule, dates: list[SplitDate]) -> Rule:
    named = tuple(date for date in dates if date.name in rule.columns)
    return OnDates(rule, named) if named else rule
