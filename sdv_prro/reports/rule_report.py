"""How often the real and the synthetic rows break each rule."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import pandas as pd
from sdmetrics.visualization import set_plotly_config

from sdv_prro.errors import InputError
from sdv_prro.reports.base import Report
from sdv_prro.reports.contingency import RuleView, view_rule
from sdv_prro.reports.figures import heatmaps
from sdv_prro.reports.reader import Reader, carried, column_names
from sdv_prro.reports.verdict import rule_finding
from sdv_prro.rules.catalog import rules_from_dicts
from sdv_prro.rules.validation import check_columns_exist
from sdv_prro.table.values import Values


class RuleReport(Report):
    """Count the violations of each rule in the output of any synthesizer. Its one property is 'Rules'.

    Args:
        public_columns: Columns that hold no secret, beside those of a `PRROMetadata`. The page may show
            their values, however rare.

    Example:
        >>> import pandas as pd
        >>> from sdv_prro import IfThen, RuleReport
        >>> real = pd.DataFrame({'age': [12, 15, 30, 41], 'drives': [False, False, True, True]})
        >>> synthetic = real.assign(drives=[True, False, True, False])
        >>> rule = IfThen(when={'drives': True}, then={'age': {'>=': 16}})
        >>> report = RuleReport()
        >>> report.generate(real, synthetic, constraints=[rule], verbose=False)
        >>> report.get_score()
        0.75
        >>> print(report.get_verdict())
        The synthetic rows break rules (1 of 1). The real rows break none of them.
    """

    public_columns: Iterable[str] = ()

    def __init__(self, public_columns: Iterable[Hashable] | str = ()) -> None:
        super().__init__()
        self.public_columns = column_names(public_columns)

    def generate(
        self,
        real_data: Any,
        synthetic_data: Any,
        metadata: Any = None,
        constraints: Iterable[Any] | None = None,
        verbose: bool = True,
    ) -> None:
        """Check each rule on the real and the synthetic rows.

        Args:
            real_data: The rows that the synthesizer was fitted on: a DataFrame, or a dict of one.
            synthetic_data: Its output, in either form.
            metadata: SDV metadata or its dict. With None, dtypes and contents decide.
            constraints: Rules to check, as objects or dicts. By default those of a `PRROMetadata`.
            verbose: Print the scores.

        Raises:
            InputError: There is no rule, or a table is empty or lacks a column.
            RuleError: A rule is malformed, or does not fit the columns.
        """
        if not (rules := constraint_dicts(constraints, metadata)):
            raise InputError('There is no rule to check: pass constraints, or a PRROMetadata that has some.')
        with self._generating(verbose) as contents:
            reader = Reader.of(real_data, metadata, None, None, self.public_columns, rules_from_dicts(rules))
            details, contents.rules = measure_rules(reader, synthetic_data, rules)
            contents.details['Rules'], contents.scores['Rules'] = details, details['Score'].mean()
            contents.findings.append(rule_finding(details))
            contents.info |= {
                'table_name': reader.table_name,
                'num_rows_real_data': len(reader.frame(real_data, 'real')),
                'num_rows_synthetic_data': len(reader.frame(synthetic_data, 'synthetic')),
            }

    def get_details(self, property_name: str = 'Rules', table_name: str | None = None) -> pd.DataFrame:
        """Get the violations of each rule.

        Args:
            property_name: Only 'Rules'.
            table_name: If given, it must be the table that the report covers.

        Returns:
            A row for each rule, in the given order: real and synthetic counts and rates, and the score.

        Raises:
            InputError: The report has no such property, or covers another table.
            ValueError: The report has not been generated.
        """
        return super().get_details(property_name, table_name)

    @set_plotly_config
    def get_visualization(
        self, property_name: str = 'Rules', table_name: str | None = None, *, rule: int | None = None
    ) -> Any:
        """Plot real and synthetic contingency tables side by side, with forbidden cells marked.

        Args:
            property_name: Only 'Rules'.
            table_name: If given, it must be the table that the report covers.
            rule: The position of one rule in `get_details()`. By default all are drawn.

        Returns:
            A Plotly figure of heatmaps, or of the violation rates if no rule has a contingency table.

        Raises:
            InputError: There is no rule at that position, or it has no contingency table.
            ValueError: The report has not been generated.
        """
        details, views = self.get_details(property_name, table_name), self._contents.rules
        if rule is not None and rule not in details.index:
            raise InputError(f'rule must be a position from 0 to {len(views) - 1}, not {rule!r}.')
        with_table = [view for view in (views if rule is None else [views[rule]]) if view.table]
        if not with_table and rule is not None:
            raise InputError(f"The rule '{details['Rule'][rule]}' has no contingency table.")
        return heatmaps(with_table) if with_table else super().get_visualization(property_name)


def constraint_dicts(constraints: Iterable[Any] | None, metadata: Any) -> list[Mapping[str, Any]]:
    """The given constraints, or else the metadata's, as dicts."""
    given = (carried(metadata, 'constraints') or []) if constraints is None else constraints
    if not isinstance(given, list | tuple):
        raise InputError(f'constraints must be a list, not a {type(given).__name__}.')
    return [rule.to_dict() if hasattr(rule, 'to_dict') else rule for rule in given]


def measure_rules(
    reader: Reader, synthetic_data: Any, constraints: list[Mapping[str, Any]]
) -> tuple[pd.DataFrame, list[RuleView]]:
    """The violations of each of the reader's rules, stated as `constraints`, and what a page may show."""
    rules = reader.rules
    for rule in rules:
        check_columns_exist(rule, reader.columns)
    names = list(dict.fromkeys(name for rule in rules for name in rule.columns))
    real, synthetic = (
        Values.from_frame(reader.frame(data, role, names)[names], reader.columns)
        for data, role in ((reader.real, 'real'), (synthetic_data, 'synthetic'))
    )
    both, rows, views = _stacked(real, synthetic), [], []
    for constraint, stated in zip(constraints, rules):
        rule = stated.learn(real)
        in_real, in_synthetic = ~rule.holds(real), ~rule.holds(synthetic)
        rows.append((str(rule), in_real.sum(), in_synthetic.sum(), in_real.mean(), in_synthetic.mean()))
        views.append(view_rule(rule, constraint, both, reader))
    headings = ['Rule', 'Real Violations', 'Synthetic Violations', 'Real Rate', 'Synthetic Rate']
    details = pd.DataFrame(rows, columns=headings)
    return details.assign(Score=1 - details['Synthetic Rate']), views


def _stacked(real: Values, synthetic: Values) -> Values:
    """The real rows and then the synthetic ones, under one numbering of the categories."""
    synthetic = synthetic.renumbered(real)
    return synthetic.with_raw(real.raw).append([synthetic])
