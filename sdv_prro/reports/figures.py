"""Plotly figures of a report's tables. Plotly reads tags in text, so all text is escaped."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd
import plotly.express as px
from plotly.subplots import make_subplots

from sdv_prro.reports.contingency import RuleView

COLOURS = ['#51607a', '#0f9488']
FORBIDDEN = '#c62828'
# For each table that is not a comparison of models: what names a group of bars, and the bars.
_BARS = {
    'Attribute Inference': ('Column', ['Held-Out People', 'Training People']),
    'Copies': ('Metric', ['Expected', 'Synthetic']),
    'Disclosure': ('Column', ['By Chance', 'Real Values Released']),
    'Membership': ('Attack', ['Noise Limit', 'AUC']),
    'Class Shares': ('Class', ['Real', 'Synthetic']),
    'Distributions': ('Column', ['Score']),
    'Overfitting': ('Metric', ['Expected', 'Synthetic']),
    'Rules': ('Rule', ['Real Rate', 'Synthetic Rate']),
    'Value Shares': ('Values', ['Real', 'Synthetic']),
}
_TICKS = {'Disclosure': ',', 'Membership': '.2f'}


def figure(name: str, details: pd.DataFrame) -> Any:
    """Bars for a table of shares; for models, each difference against real with its interval."""
    details = details.map(lambda cell: escape(cell, quote=False) if isinstance(cell, str) else cell)
    style = {'title': name, 'template': 'plotly_white', 'color_discrete_sequence': COLOURS}
    if name in _BARS:
        label, bars = _BARS[name]
        if name == 'Value Shares':
            details[label] = details['Column'] + ': ' + details[label]
        if name == 'Membership':
            details[label] += ': ' + details['Rows']
        details[bars] = details[bars].astype(float)
        no_titles = {'variable': '', 'value': ''}
        chart = px.bar(details, x=label, y=bars, barmode='group', labels=no_titles, **style)
        return chart.update_xaxes(type='category').update_yaxes(tickformat=_TICKS.get(name, '.1%'))
    chart = px.scatter(
        details,
        x='Difference',
        y='Model' if 'Model' in details else 'Training',
        error_x=(details['Difference High'] - details['Difference']).to_numpy(),
        error_x_minus=(details['Difference'] - details['Difference Low']).to_numpy(),
        facet_col='Metric',
        facet_col_wrap=3,
        facet_row_spacing=0.15,
        hover_data=['Real', 'Synthetic', 'Change'],
        height=650,
        **style,
    )
    chart.for_each_annotation(lambda note: note.update(text=note.text.removeprefix('Metric=')))
    return chart.add_vline(0, line_width=1).update_xaxes(matches=None, showticklabels=True)


def heatmaps(views: list[RuleView]) -> Any:
    """A row of two heatmaps for each rule, with a cross on every forbidden cell."""
    tables = [(view.title, view.table) for view in views if view.table]
    titles = [escape(f'{role}: {title}') for title, _ in tables for role in ('Real', 'Synthetic')]
    chart = make_subplots(len(tables), 2, shared_yaxes=True, subplot_titles=titles)
    for row, (_, table) in enumerate(tables, 1):
        across, down = (np.array([escape(x) for x in labels]) for labels in (table.columns, table.rows))
        marked_rows, marked_columns = np.nonzero(table.forbidden)
        for column, counts in enumerate((table.real, table.synthetic), 1):
            place = {'row': row, 'col': column}
            chart.add_heatmap(
                x=across,
                y=down,
                z=np.sqrt(counts / counts.sum()),
                text=counts,
                hovertemplate='%{y}, %{x}: %{text} rows<extra></extra>',
                colorscale=['white', COLOURS[1]],
                showscale=False,
                **place,
            )
            chart.add_scatter(
                x=across[marked_columns],
                y=down[marked_rows],
                text=[str(count or '') for count in counts[table.forbidden]],
                mode='markers+text',
                textposition='middle right',
                marker={'symbol': 'x-thin', 'line': {'color': FORBIDDEN, 'width': 1}},
                name='forbidden',
                hoverinfo='skip',
                showlegend=row == column == 1,
                **place,
            )
            chart.update_xaxes(title=escape(table.column_name), type='category', **place)
            chart.update_yaxes(type='category', autorange='reversed', **place)
        chart.update_yaxes(title=escape(table.row_name), row=row, col=1)
    chart.update_annotations(font_size=11)
    return chart.update_layout(height=550 * len(tables), template='plotly_white')
