"""The rules as SDMetrics constraints, which `run_diagnostic` finds by their class names."""

import inspect
from typing import Any

import pandas as pd
from sdmetrics.multi_table.statistical.constraints.base import BaseConstraint
from sdmetrics.multi_table.statistical.constraints.error import ConstraintNotApplicableError

from sdv_prro.errors import nearest
from sdv_prro.rules.catalog import RULE_BUILDERS, rule_from_dict
from sdv_prro.table.values import Values

Tables = dict[str, pd.DataFrame]


class RuleTwin(BaseConstraint):
    """Scores the rule of its own class name."""

    def __init__(self, table_name: str | None = None, **parameters: Any) -> None:
        super().__init__()
        self.table_name = table_name
        self._rule = rule_from_dict({'class_name': type(self).__name__, 'parameters': parameters})
        self._learned = self._rule

    @classmethod
    def _get_init_parameters(cls) -> list[str]:
        return [*inspect.signature(RULE_BUILDERS[cls.__name__]).parameters, 'table_name', 'date_parts']

    def _validate_data(self, data: Tables, metadata: dict[str, Any]) -> None:
        table = self._get_single_table_name(metadata)
        if table not in data or table not in metadata['tables']:
            raise ConstraintNotApplicableError(f"The rule '{self._rule}' names the unknown table {table!r}.")
        present = set(map(str, data[table].columns)) & set(metadata['tables'][table]['columns'])
        for name in self._rule.columns:
            if name not in present:
                raise ConstraintNotApplicableError(
                    f"The rule '{self._rule}' names {name!r}, which is not a column.{nearest(name, present)}"
                )

    def _values(self, data: Tables, metadata: dict[str, Any]) -> Values:
        table = self._get_single_table_name(metadata)
        columns = metadata['tables'][table]['columns']
        return Values.from_frame(data[table], {name: columns[name] for name in self._rule.columns})

    def _fit(self, data: Tables, metadata: dict[str, Any]) -> None:
        self._learned = self._rule.learn(self._values(data, metadata))

    def _is_valid(self, data: Tables, metadata: dict[str, Any]) -> dict[str, pd.Series]:
        table = self._get_single_table_name(metadata)
        return {table: pd.Series(self._learned.holds(self._values(data, metadata)), data[table].index)}


class IfThen(RuleTwin):
    """The twin of `sdv_prro.IfThen`."""


class ForbiddenCombinations(RuleTwin):
    """The twin of `sdv_prro.ForbiddenCombinations`."""


class OneToOne(RuleTwin):
    """The twin of `sdv_prro.OneToOne`."""


class Formula(RuleTwin):
    """The twin of `sdv_prro.Formula`."""


class DateParts(RuleTwin):
    """The twin of `sdv_prro.DateParts`."""
