"""Render a report as one HTML page with no script and no link to anything else."""

from collections.abc import Mapping
from typing import Any

import jinja2
import pandas as pd

from sdv_prro.reports.measures import LOWER_IS_BETTER
from sdv_prro.reports.results import interval_sign
from sdv_prro.table.people import FEWEST_PEOPLE

# The page draws this many columns, those with the lowest shape scores, and counts the rest.
MOST_COLUMNS = 60


def render_page(contents: Mapping[str, Any]) -> str:
    """Every value is escaped, so a user's text stays text."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader('sdv_prro.reports'), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {'show': _show, 'direction': _direction}
    records = {name: table.to_dict('records') for name, table in contents['details'].items()}
    return environment.get_template('page.html.jinja').render(
        contents, details=records, fewest_people=FEWEST_PEOPLE, most_columns=MOST_COLUMNS
    )


def _show(number: float, form: str = '') -> str:
    """Without a format, three decimals, or none from 1,000 up."""
    if pd.isna(number):
        return 'n/a'
    size = ',.0f' if abs(number) >= 1000 else '.3f'
    return format(number, form + size if form in ('', '+') else form).replace('-', '−')


def _direction(row: Mapping[str, Any]) -> str:
    """'gain' or 'loss' where the interval leaves zero out."""
    sign = interval_sign(row['Difference Low'], row['Difference High'])
    if row['Metric'] in LOWER_IS_BETTER:
        sign = -sign
    return {1: 'gain', 0: 'noise', -1: 'loss'}[sign]
