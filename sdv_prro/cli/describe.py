"""`init`: show what was detected and suggested, and write the metadata."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sdv_prro.cli.console import progress
from sdv_prro.cli.inputs import spec_of
from sdv_prro.errors import InputError, listed
from sdv_prro.plugin.sdv.metadata import PRROMetadata
from sdv_prro.suggestions.suggest import suggest_rules
from sdv_prro.table.spec import Kind, TableSpec


def write_metadata(table: pd.DataFrame, metadata: PRROMetadata, accepted: Sequence[int], path: Path) -> str:
    """Write the metadata with the suggested rules of these numbers, and return the summary."""
    progress('Looking for rules')
    suggestions = suggest_rules(dict.fromkeys(metadata.tables, table), metadata)
    if max(accepted, default=0) > len(suggestions):
        raise InputError(f'There is no rule {max(accepted)} to accept: {len(suggestions)} are suggested.')
    metadata.add_constraints(suggestions[number - 1] for number in sorted(set(accepted)))
    metadata.save_to_json(path, mode='overwrite')
    spec = spec_of(table, metadata)
    return '\n\n'.join(
        [
            f'{len(table):,} rows, {table.shape[1]:,} columns\n{_people(table, spec)}',
            _columns(table, metadata, spec),
            'To correct these, repeat with --force and --type, --public or --entity.',
            _rules(suggestions, accepted),
            f'Wrote {path}. Edit it if need be, then pass it to `run` or `fit` as --metadata.',
        ]
    )


def _people(table: pd.DataFrame, spec: TableSpec) -> str:
    people = spec.people(table)
    if not people.repeat:
        return 'Each row counts as one person.'
    rows = f'Rows with the same {listed(map(repr, people.columns))}' if people.columns else 'Copies of a row'
    return f'{rows} count as one person, which makes {people.count:,} people.'


def _columns(table: pd.DataFrame, metadata: PRROMetadata, spec: TableSpec) -> str:
    [described] = metadata.tables.values()
    width = max(map(len, ['Column', *table]))
    lines = [f'{"Column":<{width}}  {"Type":<18} {"Distinct":>9} {"Missing":>9}']
    for name, column in described.columns.items():
        roles = {
            'target': name == metadata.target,
            'primary key': name == described.primary_key,
            'entity': name == spec.entity,
            'public': name in spec.public,
            'values are made up': spec.columns[name].kind is Kind.MADE_UP,
        }
        counts = f'{table[name].nunique():>9,} {table[name].isna().sum():>9,}'
        notes = ', '.join(role for role, applies in roles.items() if applies)
        lines.append(f'{name:<{width}}  {column["sdtype"]:<18} {counts}  {notes}'.rstrip())
    return '\n'.join(lines)


def _rules(suggestions: Sequence[Any], accepted: Sequence[int]) -> str:
    if not suggestions:
        return 'No rules to suggest.'
    lines = ['Suggested rules, strongest first. To apply one, repeat with --force --accept-rule N.']
    for number, rule in enumerate(suggestions, 1):
        state = 'accepted; ' if number in accepted else ''
        lines.append(f'{number:>3}. {rule} ({state}real rows that break it: {rule.exceptions:,})')
    return '\n'.join(lines)
