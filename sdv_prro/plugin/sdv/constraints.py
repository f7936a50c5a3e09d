"""The rules as SDV constraints.

`PRROSynthesizer` reads only their `to_dict()`. The hooks here serve SDV's own synthesizers.
"""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np
import pandas as pd
from sdv import cag
from sdv.cag._errors import ConstraintNotMetError
from sdv.cag.base import BaseConstraint
from sdv.metadata import Metadata

from sdv_prro.errors import RuleError, nearest
from sdv_prro.rules.catalog import RULE_BUILDERS, combination_rows, rule_from_dict, rules_from_dicts
from sdv_prro.rules.json_values import to_json_value
from sdv_prro.rules.split_date import OnDates, as_written
from sdv_prro.rules.validation import check_rule, check_rules
from sdv_prro.table.dtypes import StorageType
from sdv_prro.table.values import DAY, Values, dates_from_numbers

DataByTable = dict[str, pd.DataFrame]


class RuleNotMetError(RuleError, ConstraintNotMetError):
    """A `RuleError` that SDV also knows as its own."""


class RuleConstraint(BaseConstraint):
    """A constraint that SDV's own synthesizers enforce by rejecting rows. `str` gives it in words."""

    def __init__(self, table_name: str | None, **parameters: Any) -> None:
        super().__init__()
        if not isinstance(table_name, str | None):
            raise RuleError(f"'table_name' must be text, not {table_name!r}.")
        self.table_name = table_name
        # The year, month and day columns of each split date that the rule names.
        self.date_parts: dict[str, list[str]] = {}
        self._learned: Any = None
        for name, value in parameters.items():
            setattr(self, name, to_json_value(value))
        rule_from_dict(self.to_dict())

    def get_constraint_dict(self) -> dict[str, Any]:
        """Describe the constraint in plain JSON values, as `to_dict` does.

        Returns:
            A new dict with the keys 'class_name' and 'parameters'.
        """
        constraint = super().get_constraint_dict()
        if self.date_parts:
            constraint['parameters']['date_parts'] = self.date_parts
        return deepcopy(constraint)

    @classmethod
    def load_constraint_from_dict(cls, parameters: Mapping[str, Any]) -> Self:
        """Rebuild a constraint that `to_dict` described.

        Args:
            parameters: The 'parameters' entry of that dict.

        Returns:
            A new, unfitted constraint.

        Raises:
            RuleError: A parameter is unknown, missing or malformed.
        """
        rule_from_dict({'class_name': cls.__name__, 'parameters': parameters})
        constraint = cls(**{key: value for key, value in parameters.items() if key != 'date_parts'})
        constraint.date_parts = to_json_value(parameters.get('date_parts') or {})
        return constraint

    def __str__(self) -> str:
        return str(rule_from_dict(self.to_dict()))

    def _rule(self, metadata: Metadata) -> Any:
        """The rule for this metadata, in which an earlier `DateParts` may have replaced parts by a date."""
        rule = rule_from_dict(self.to_dict())
        has_dates = set(self.date_parts) <= set(self._columns(metadata))
        return as_written(rule) if has_dates else rule

    def _columns(self, metadata: Metadata) -> dict[str, dict[str, Any]]:
        return metadata.tables[_table_name(self, metadata)].columns

    def _values(self, data: DataByTable, metadata: Metadata) -> Values:
        columns = self._columns(metadata)
        read = {name: columns[name] for name in self._rule(metadata).columns}
        return Values.from_frame(data[_table_name(self, metadata)], read)

    def _validate_constraint_with_metadata(self, metadata: Metadata) -> None:
        try:
            check_rule(self._rule(metadata), self._columns(metadata), _table_name(self, metadata))
        except RuleError as error:
            raise RuleNotMetError(str(error)) from error

    def _validate_constraint_with_data(self, data: DataByTable, metadata: Metadata) -> None:
        """Some real rows may break the rule, but not all. SDV also sends each condition here, as one row."""
        values = self._values(data, metadata)
        complete = len(values) > 0 and set(values.raw) >= set(self._rule(metadata).columns)
        if complete and not self._holds(values, metadata).any():
            raise RuleNotMetError(f"No row obeys the rule '{self}'.")

    def fit(self, data: DataByTable | pd.DataFrame, metadata: Metadata) -> None:
        """Learn what the rule takes from the real rows, and warn if some of them break it.

        SDV's own synthesizers call this when they are fitted.

        Args:
            data: The real table, alone or in a dict by name.
            metadata: Its column types.

        Raises:
            RuleError: The rule does not fit the columns, or no real row obeys it.
        """
        self._learned = None
        super().fit(data, metadata)

    def _fit(self, data: DataByTable, metadata: Metadata) -> None:
        values = self._values(data, metadata)
        self._learned = self._rule(metadata).learn(values)
        if broken := int((~self._learned.holds(values)).sum()):
            warnings.warn(f"{broken:,} of {len(values):,} real rows break the rule '{self}'.", stacklevel=2)

    def _holds(self, values: Values, metadata: Metadata) -> np.ndarray:
        return (self._learned or self._rule(metadata).learn(values)).holds(values)

    def _is_valid(self, data: DataByTable, metadata: Metadata) -> dict[str, pd.Series]:
        valid = {name: pd.Series(True, table.index) for name, table in data.items()}
        valid[_table_name(self, metadata)][:] = self._holds(self._values(data, metadata), metadata)
        return valid

    def _transform(self, data: DataByTable) -> DataByTable:
        return data

    def _reverse_transform(self, data: DataByTable) -> DataByTable:
        return data


class IfThen(RuleConstraint):
    """Wherever `when` is true, so is `then`.

    A missing cell equals None and nothing else, and fails `<`, `<=`, `>` and `>=`.

    Args:
        when: Tests by column name, all of which a row must pass; `{}` means always. A test is a value,
            a list of values, None (missing), or a dict of `==`, `!=`, `<`, `<=`, `>`, `>=`, `in` and
            `not in`. An operand may be a `Column`.
        then: The tests that those rows must pass too, in the same form.
        both_ways: Also require `when` wherever `then` is true.
        table_name: The table that the rule is about. Needed only if the metadata has several.

    Raises:
        RuleError: A test is malformed, or `then` is empty.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import IfThen, RuleReport
        >>> rule = IfThen(when={'degree': 'PhD'}, then={'age': {'>=': 25}})
        >>> table = pd.DataFrame({'degree': ['PhD', 'PhD', 'None'], 'age': [31, 19, 19]})
        >>> report = RuleReport()
        >>> report.generate(table, table, constraints=[rule], verbose=False)
        >>> report.get_details()['Real Violations'].item()  # the PhD aged 19
        1
    """

    def __init__(
        self,
        when: Mapping[Any, Any],
        then: Mapping[Any, Any],
        both_ways: bool = False,
        table_name: str | None = None,
    ) -> None:
        super().__init__(table_name, when=when, then=then, both_ways=both_ways)


class ForbiddenCombinations(RuleConstraint):
    """No row holds one of the listed combinations of values.

    Args:
        column_names: Two or more columns.
        combinations: Tuples in the order of `column_names`, or a DataFrame with those columns.
            None stands for a missing cell.
        table_name: The table that the rule is about. Needed only if the metadata has several.

    Raises:
        RuleError: There are fewer than two columns, or a combination has the wrong length.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import ForbiddenCombinations, RuleReport
        >>> rule = ForbiddenCombinations(['plan', 'support'], [('free', 'phone')])
        >>> table = pd.DataFrame({'plan': ['free', 'free', 'pro'], 'support': ['mail', 'phone', 'phone']})
        >>> report = RuleReport()
        >>> report.generate(table, table, constraints=[rule], verbose=False)
        >>> report.get_details()['Real Violations'].item()  # the second row
        1
    """

    def __init__(
        self,
        column_names: Sequence[Any],
        combinations: Iterable[Sequence[Any]] | pd.DataFrame,
        table_name: str | None = None,
    ) -> None:
        names = to_json_value(column_names)
        super().__init__(table_name, column_names=names, combinations=combination_rows(names, combinations))


class OneToOne(RuleConstraint):
    """Each value of one column has one partner in the other, as a code has one name.

    Args:
        column_names: Two or more columns.
        mapping: Known partners, as a dict or as tuples in the order of `column_names`. A value that it
            leaves out takes its commonest partner in the real rows.
        table_name: The table that the rule is about. Needed only if the metadata has several.

    Raises:
        RuleError: There are fewer than two columns, or `mapping` gives a value two partners.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import OneToOne, RuleReport
        >>> rule = OneToOne(['country', 'code'])
        >>> table = pd.DataFrame({'country': ['Peru', 'Peru', 'Peru'], 'code': ['PE', 'PE', 'PR']})
        >>> report = RuleReport()
        >>> report.generate(table, table, constraints=[rule], verbose=False)
        >>> report.get_details()['Real Violations'].item()  # Peru is usually 'PE'
        1
    """

    def __init__(
        self,
        column_names: Sequence[Any],
        mapping: Mapping[Any, Any] | Iterable[Sequence[Any]] | None = None,
        table_name: str | None = None,
    ) -> None:
        names = to_json_value(column_names)
        has_text_keys = isinstance(mapping, Mapping) and all(type(key) is str for key in mapping)
        # Any other mapping is kept as pairs, since JSON would turn its keys into text.
        if mapping is not None and not has_text_keys:
            pairs = mapping.items() if isinstance(mapping, Mapping | pd.Series) else mapping
            mapping = combination_rows(names, pairs)
        super().__init__(table_name, column_names=names, mapping=mapping)


class _Rewriting(RuleConstraint):
    """A constraint under which SDV's synthesizers model one stand-in column and compute some others."""

    def _replacement(self, metadata: Metadata) -> tuple[list[str], str, str]:
        """The computed columns, the name of their stand-in, and its sdtype."""
        raise NotImplementedError

    def _stand_in_cells(self, values: Values) -> Any:
        """The stand-in column of these rows."""
        raise NotImplementedError

    def _computed_cells(self, name: str, stand_in: pd.Series, values: Values) -> np.ndarray:
        """One computed column, from the sampled stand-in and the other sampled columns."""
        raise NotImplementedError

    def _get_updated_metadata(self, metadata: Metadata) -> Metadata:
        computed, stand_in, sdtype = self._replacement(metadata)
        description = metadata.to_dict()
        table = description['tables'][_table_name(self, metadata)]
        table['columns'] = {name: column for name, column in table['columns'].items() if name not in computed}
        table['columns'][stand_in] = {'sdtype': sdtype}
        return Metadata.load_from_dict(description)

    def _fit(self, data: DataByTable, metadata: Metadata) -> None:
        super()._fit(data, metadata)
        table, values = data[_table_name(self, metadata)], self._values(data, metadata)
        self._categories = values.categories
        self._storage = {
            name: StorageType.of(table[name], name in values.dates, values.dates.get(name))
            for name in self._replacement(metadata)[0]
        }

    def _transform(self, data: DataByTable) -> DataByTable:
        computed, stand_in, _ = self._replacement(self.metadata)
        table, values = data[_table_name(self, self.metadata)], self._values(data, self.metadata)
        # A condition may lack columns. SDV then meets it by rejection.
        if set(values.raw) >= set(self._learned.columns):
            table[stand_in] = self._stand_in_cells(values)
        table.drop(columns=computed, errors='ignore', inplace=True)
        return data

    def _reverse_transform(self, data: DataByTable) -> DataByTable:
        computed, stand_in, _ = self._replacement(self.metadata)
        table, values = data[_table_name(self, self.metadata)], self._values(data, self.metadata)
        cells = table.pop(stand_in)
        for name in computed:
            raw = self._computed_cells(name, cells, values)
            table[name] = self._storage[name].restore(raw, self._categories.get(name)).set_axis(table.index)
        return data


class Formula(_Rewriting):
    """A column equals an expression of other columns. A missing operand gives a missing result.

    Args:
        column_name: The result, a number or a date.
        expression: Numbers, column names, `+ - * /` and brackets. Put a name in backticks if it has
            spaces or signs. A date plus a number adds days. It is parsed, never run as Python.
        tolerance: How far the result may lie from the expression's value: a share of that value or,
            for a date, a number of days.
        table_name: The table that the rule is about. Needed only if the metadata has several.

    Raises:
        RuleError: The expression is malformed or uses its own result, or `tolerance` is negative.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import Formula, RuleReport
        >>> rule = Formula('total', 'price * count', tolerance=0.1)
        >>> table = pd.DataFrame({'price': [10, 10, 10], 'count': [2, 2, 2], 'total': [20, 21, 25]})
        >>> report = RuleReport()
        >>> report.generate(table, table, constraints=[rule], verbose=False)
        >>> report.get_details()['Real Violations'].item()  # 25 is more than 10% off
        1
    """

    def __init__(
        self, column_name: str, expression: str, tolerance: float = 0, table_name: str | None = None
    ) -> None:
        super().__init__(table_name, column_name=column_name, expression=expression, tolerance=tolerance)

    def _replacement(self, metadata: Metadata) -> tuple[list[str], str, str]:
        if (name := str(self.column_name)) not in self._columns(metadata):
            raise RuleNotMetError(f"Add the DateParts of {name!r} before the formula '{self}'.")
        return [name], f'{name}#residual', 'numerical'

    def _formula(self, values: Values) -> tuple[Any, Values]:
        if isinstance(self._learned, OnDates):
            return self._learned.rule, self._learned.joined(values)
        return self._learned, values

    def _stand_in_cells(self, values: Values) -> np.ndarray:
        rule, values = self._formula(values)
        # The residual is missing only where the result is missing though its operands are present.
        residual = np.where(np.isfinite(rule.expected(values)), rule.residual(values), 0)
        return residual.clip(-rule.tolerance, rule.tolerance)

    def _computed_cells(self, name: str, stand_in: pd.Series, values: Values) -> np.ndarray:
        rule, values = self._formula(values)
        return rule.result(values, stand_in.to_numpy(float))


class DateParts(_Rewriting):
    """Three columns form a day of the calendar, or are all missing. They are modelled as one date.

    Args:
        year: The column of years.
        month: The column of months: numbers, English names or their abbreviations.
        day: The column of days of the month.
        name: What other rules call the date. By default what the three names begin with, or 'date'.
        table_name: The table that the rule is about. Needed only if the metadata has several.

    Raises:
        RuleError: The three columns are not different, or `name` is one of them.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import DateParts, RuleReport
        >>> rule = DateParts('y', 'm', 'd', name='arrival')
        >>> table = pd.DataFrame({'y': [2023, 2024], 'm': ['Feb', 'Feb'], 'd': [29, 29]})
        >>> report = RuleReport()
        >>> report.generate(table, table, constraints=[rule], verbose=False)
        >>> report.get_details()['Real Violations'].item()  # 2023 was no leap year
        1
    """

    def __init__(
        self, year: str, month: str, day: str, name: str | None = None, table_name: str | None = None
    ) -> None:
        super().__init__(table_name, year=year, month=month, day=day, name=name)

    def _replacement(self, metadata: Metadata) -> tuple[list[str], str, str]:
        rule = self._rule(metadata)
        return rule.columns, rule.name, 'datetime'

    def _stand_in_cells(self, values: Values) -> np.ndarray:
        joined = self._learned.with_borrowed_dates(values, np.random.default_rng(0))
        return dates_from_numbers(joined.raw[self._learned.name]).as_unit('ns').to_numpy()

    def _computed_cells(self, name: str, stand_in: pd.Series, values: Values) -> np.ndarray:
        date = Values.from_frame(stand_in.to_frame(), {self._learned.name: {'sdtype': 'datetime'}})
        days = {key: np.round(raw / DAY) * DAY for key, raw in date.raw.items()}
        return self._learned.part(name, Values(days, self._categories))


_OWN_CLASSES = {cls.__name__: cls for cls in (IfThen, ForbiddenCombinations, OneToOne, Formula, DateParts)}


def constraint_from_dict(constraint: Mapping[str, Any]) -> BaseConstraint:
    """One of our constraints or of SDV's built-in ones, from `{'class_name': ..., 'parameters': ...}`."""
    rule_from_dict(constraint)
    name = constraint['class_name']
    constraint_class = _OWN_CLASSES.get(name) or getattr(cag, name)
    try:
        return constraint_class.load_constraint_from_dict(constraint['parameters'])
    except (TypeError, ValueError) as error:
        raise RuleError(f'The parameters of {name} are wrong: {error}') from error


def is_rule(constraint: Any) -> bool:
    """Whether the rule engine can read this constraint, unlike one that the user programmed."""
    if not isinstance(constraint, BaseConstraint | cag.ProgrammableConstraint):
        raise RuleError(f'Expected a constraint, such as IfThen(...), not {constraint!r}.')
    return isinstance(constraint, BaseConstraint) and type(constraint).__name__ in RULE_BUILDERS


def validate_constraints(constraints: Iterable[Any], metadata: Metadata) -> None:
    """Raise a `RuleError` unless the constraints fit the metadata and each other."""
    by_table: dict[str, list[dict[str, Any]]] = {}
    for constraint in filter(is_rule, constraints):
        by_table.setdefault(_table_name(constraint, metadata), []).append(constraint.to_dict())
    for name, dicts in by_table.items():
        check_rules(rules_from_dicts(dicts), metadata.tables[name].columns, name)


def link_dates(constraints: Iterable[Any]) -> list[Any]:
    """Copies in which a rule that names a split date carries its parts, and so can be scored alone."""
    linked = [deepcopy(constraint) for constraint in constraints]
    own = [constraint for constraint in linked if isinstance(constraint, RuleConstraint)]
    rules = rules_from_dicts(constraint.to_dict() for constraint in own)
    for constraint, rule in zip(own, rules):
        if isinstance(rule, OnDates):
            constraint.date_parts = {date.name: list(date.parts) for date in rule.dates}
    return linked


def _table_name(constraint: BaseConstraint, metadata: Metadata) -> str:
    name = constraint.table_name
    if name is None and (count := len(metadata.tables)) != 1:
        raise RuleError(f"The metadata has {count} tables, so a constraint needs 'table_name'.")
    if name is not None and name not in metadata.tables:
        raise RuleError(f'A constraint names the unknown table {name!r}.{nearest(name, metadata.tables)}')
    return next(iter(metadata.tables)) if name is None else name
