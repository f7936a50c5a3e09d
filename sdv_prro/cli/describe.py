"""`init`: show what was detected and suggested, and write the metadata."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sdv_prro.cli.console import progress
from sdv_prro.errors import InputError
from sdv_prro.plugin.sdv.metadata import PRROMetadata
from sdv_prro.suggestions.suggest import suggest_rules
from sdv_prro.table.spec import is_learned


def write_metadata(table: pd.DataFrame, metadata: PRROMetadata, accepted: Sequence[int], path: Path) -> str:
    """Write the metadata with the suggested rules of these numbers, and return the summary."""
    progress('Looking for rules')
    suggestions = suggest_rules(dict.fromkeys(metadata.tables, table), metadata)
    if max(accepted, default=0) > len(suggestions):
        raise InputError(f'There is no rule {max(accepted)} to accept: {len(suggestions)} are suggested.')
    metadata.add_constraints(suggestions[number - 1] for number in sorted(set(accepted)))
    metadata.save_to_json(path, mode='overwrite')
    return '\n\n'.join(
        [
            f'{len(table):,} rows, {table.shape[1]:,} columns',
            _columns(table, metadata),
            _rules(suggestions, accepted),
            f'Wrote {path}. Edit it if need be, then pass it to `run` or `fit` as --metadata.',
        ]
    )


def _columns(table: pd.DataFrame, metadata: PRROMetadata) -> str:
    [described] = metadata.tables.values()
    width = max(map(len, ['Column', *table]))
    lines = [f'{"Column":<{width}}  {"Type":<14} {"Distinct":>9} {"Missing":>9}']
    for name, column in described.columns.items():
        roles = {
            'target': name == metadata.target,
            'primary key': name == described.primary_key,
            'values are made up': name == described.primary_key or not is_learned(column),
        }
        counts = f'{table[name].nunique():>9,} {table[name].isna().sum():>9,}'
        notes = ', '.join(role for role, applies in roles.items() if applies)
        lines.append(f'{name:<{width}}  {column["sdtype"]:<14} {counts}  {notes}'.rstrip())
    return '\n'.join(lines)


def _rules(suggestions: Sequence[Any], accepted: Sequence[int]) -> str:
    if not suggestions:
        return 'No rules to suggest.'
    lines = ['Suggested rules, strongest first. To apply one, repeat with --force --accept-rule N.']
    for number, rule in enumerate(suggestions, 1):
        state = 'accepted; ' if number in accepted else ''
        lines.append(f'{number:>3}. {rule} ({state}real rows that break it: {rule.exceptions:,})')
    return '\n'.join(lines)
