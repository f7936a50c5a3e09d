"""The rules as SDMetrics constraints, which `run_diagnostic` finds by their class names."""

import inspect
from typing import Any

import pandas as pd
from sdmetrics.multi_table.statistical.constraints.base import BaseConstraint
from sdmetrics.multi_table.statistical.constraints.error import ConstraintNotApplicableError

from sdv_prro.errors import RuleError
from sdv_prro.rules.catalog import RULE_BUILDERS, rule_from_dict
from sdv_prro.rules.validation import check_columns_exist
from sdv_prro.table.values import Values

DataByTable = dict[str, pd.DataFrame]


class RuleScorer(BaseConstraint):
    """Scores the rule of its own class name."""

    def __init__(self, table_name: str | None = None, **parameters: Any) -> None:
        super().__init__()
        self.table_name = table_name
        self._rule = rule_from_dict({'class_name': type(self).__name__, 'parameters': parameters})
        self._learned = self._rule

    @classmethod
    def _get_init_parameters(cls) -> list[str]:
        return [*inspect.signature(RULE_BUILDERS[cls.__name__]).parameters, 'table_name', 'date_parts']

    def _validate_data(self, data: DataByTable, metadata: dict[str, Any]) -> None:
        table = self._get_single_table_name(metadata)
        if table not in data or table not in metadata['tables']:
            raise ConstraintNotApplicableError(f"The rule '{self._rule}' names the unknown table {table!r}.")
        present = set(map(str, data[table].columns)) & set(metadata['tables'][table]['columns'])
        try:
            check_columns_exist(self._rule, present)
        except RuleError as error:
            raise ConstraintNotApplicableError(str(error)) from error

    def _values(self, data: DataByTable, metadata: dict[str, Any]) -> Values:
        table = self._get_single_table_name(metadata)
        columns = metadata['tables'][table]['columns']
        return Values.from_frame(data[table], {name: columns[name] for name in self._rule.columns})

    def _fit(self, data: DataByTable, metadata: dict[str, Any]) -> None:
        self._learned = self._rule.learn(self._values(data, metadata))

    def _is_valid(self, data: DataByTable, metadata: dict[str, Any]) -> dict[str, pd.Series]:
        table = self._get_single_table_name(metadata)
        return {table: pd.Series(self._learned.holds(self._values(data, metadata)), data[table].index)}


class IfThen(RuleScorer):
    """Scores `sdv_prro.IfThen`."""


class ForbiddenCombinations(RuleScorer):
    """Scores `sdv_prro.ForbiddenCombinations`."""


class OneToOne(RuleScorer):
    """Scores `sdv_prro.OneToOne`."""


class Formula(RuleScorer):
    """Scores `sdv_prro.Formula`."""


class DateParts(RuleScorer):
    """Scores `sdv_prro.DateParts`."""
