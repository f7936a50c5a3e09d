"""What the two reports share: SDMetrics' report interface over results computed once."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import pandas as pd
from sdmetrics.reports.base_report import BaseReport
from sdmetrics.visualization import set_plotly_config

from sdv_prro.atomic import atomic_path
from sdv_prro.errors import InputError, nearest
from sdv_prro.reports.contingency import RuleView
from sdv_prro.reports.figures import figure
from sdv_prro.reports.page import render_page
from sdv_prro.reports.verdict import Finding


@dataclass
class Contents:
    """Everything that a generated report knows. It holds statistics, and no row of any table."""

    # What was compared, such as the target and the numbers of rows.
    info: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    details: dict[str, pd.DataFrame] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    rules: list[RuleView] = field(default_factory=list)


class Report(BaseReport):
    """A subclass's `generate` fills the `Contents` that `_generating` yields."""

    _contents: Contents

    def get_properties(self) -> pd.DataFrame:
        """List the scores, whose mean is `get_score()`.

        Returns:
            A row for each 'Property', with its 'Score' from 0 to 1.

        Raises:
            ValueError: The report has not been generated.
        """
        return pd.DataFrame(self._generated().scores.items(), columns=['Property', 'Score'])

    def get_details(self, property_name: str, table_name: str | None = None) -> pd.DataFrame:
        """Get the numbers behind a property, or one of the report's other tables.

        Args:
            property_name: 'Replacement', 'Appendant', 'Summary', 'Disclosure', 'Copies', 'Membership',
                'Attribute Inference', 'Overfitting', 'Distributions', 'Class Shares', 'Value Shares',
                'Rules', 'Real Rows Twice' or a baseline, if it was measured.
            table_name: If given, it must be the table that the report covers.

        Returns:
            A copy of that table.

        Raises:
            InputError: The report has no such property, or covers another table.
            ValueError: The report has not been generated.
        """
        details, covered = self._generated().details, self._contents.info['table_name']
        if covered and table_name not in (None, covered):
            raise InputError(f'This report covers the table {covered!r}, not {table_name!r}.')
        if property_name not in details:
            raise InputError(
                f'This report has no {property_name!r}.{nearest(property_name, details)} '
                f'It has {", ".join(map(repr, details))}.'
            )
        return details[property_name].copy()

    @set_plotly_config
    def get_visualization(self, property_name: str, table_name: str | None = None) -> Any:
        """Plot one of the report's tables.

        Args:
            property_name: Any name that `get_details` takes.
            table_name: If given, it must be the table that the report covers.

        Returns:
            A Plotly figure.

        Raises:
            InputError: The report has no such property, or covers another table.
            ValueError: The report has not been generated.
        """
        return figure(property_name, self.get_details(property_name, table_name))

    def get_verdict(self) -> str:
        """Say in plain words what the report found.

        Returns:
            One finding to a line, each with its evidence.

        Raises:
            ValueError: The report has not been generated.
        """
        return '\n'.join(map(str, self._generated().findings))

    def save(self, filepath: str | os.PathLike[str]) -> None:
        """Pickle the report for `load`. It holds statistics and the text of the rules, but no rows.

        Args:
            filepath: The file to write or replace.
        """
        with atomic_path(filepath) as scratch:
            super().save(scratch)

    def save_html(self, filepath: str | os.PathLike[str]) -> None:
        """Write one page that opens offline and shows no real row.

        Args:
            filepath: The file to write or replace.

        Raises:
            ValueError: The report has not been generated.
        """
        page = render_page(vars(self._generated()))
        with atomic_path(filepath) as scratch:
            scratch.write_text(page, encoding='utf-8', errors='replace')

    def _generated(self) -> Contents:
        self._check_report_generated()
        return self._contents

    @contextmanager
    def _generating(self, verbose: bool) -> Iterator[Contents]:
        """If the block fails, the report stays as it was."""
        contents, start = Contents({'generated_date': date.today().isoformat()}), time.monotonic()
        yield contents
        self._contents, self.is_generated = contents, True
        self._overall_score = float(pd.Series(contents.scores).mean())
        fixed = {key: self.report_info[key] for key in ('report_type', 'sdmetrics_version')}
        timing = {'generation_time': time.monotonic() - start}
        self.report_info: dict[str, Any] = fixed | contents.info | timing
        if verbose:
            print(*(f'{name} Score: {score:.2%}' for name, score in contents.scores.items()), sep='\n')
            print(f'Overall Score (Average): {self._overall_score:.2%}')
