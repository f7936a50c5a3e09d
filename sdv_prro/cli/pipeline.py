"""`run`: split, fit, sample, audit and judge, then write every file or none."""

from pathlib import Path
from typing import Any

import pandas as pd

from sdv_prro.cli import judge
from sdv_prro.cli.inputs import spec_of
from sdv_prro.cli.outputs import staged
from sdv_prro.cli.protection import audited_rows
from sdv_prro.files.write import write_table
from sdv_prro.plugin.sdv.metadata import PRROMetadata


def run(
    table: pd.DataFrame,
    metadata: PRROMetadata,
    folder: Path,
    *,
    settings: dict[str, Any],
    seed: int,
    rows: int | None = None,
    holdout: float = 0.2,
    models: str = 'fast',
    write_metadata: bool = True,
) -> str:
    """Fill the folder and return the summary."""
    people = spec_of(table, metadata).people(table).count
    train, unseen = judge.hold_out(table, metadata, settings, holdout, people, seed)
    with staged(folder) as scratch:
        made = audited_rows(train, unseen, metadata, settings, seed, rows or len(table), models)
        made.synthesizer.reset_sampling(random_state=seed)
        made.synthesizer.save(scratch / 'model.pkl')
        write_table(made.rows, scratch / 'synthetic.csv')
        made.report.save_html(scratch / 'report.html')
        judge.write_split(table, unseen, scratch / 'split.csv')
        if write_metadata:
            made.metadata.save_to_json(scratch / 'metadata.json')

    whole = f'The {len(table):,} rows are about {people:,} people.'
    trained = f'All {len(table):,} rows trained the model (--seed {seed}), so none were left to judge it on.'
    if len(unseen):
        trained = (
            f'{len(train):,} of the {len(table):,} rows, drawn at random as whole people (--seed {seed}), '
            f'trained the model.\nThe other {len(unseen):,} judged it. '
            'To train on every row, pass --holdout 0.'
        )
    heading = f'Meant for sharing, in {folder}:'
    if not made.report.audit.passes:
        heading = (
            f'The privacy audit failed. {judge.faults(made.report.audit)}\nDo not share these, in {folder}:'
        )
    return '\n'.join(
        [
            '',
            judge.verdict(made.report),
            '',
            whole,
            trained,
            *([f'To pass the privacy audit, it was fitted with {made.remedies}.'] if made.remedies else []),
            '',
            heading,
            f'  synthetic.csv  {len(made.rows):,} synthetic rows',
            '  report.html    the findings above in full; it shows no real row',
            'To keep with the real table:',
            '  model.pkl      for `sdv-prro sample`',
            '  metadata.json  column types, target and rules; edit it and pass it as --metadata',
            '  split.csv      which rows trained the model',
        ]
    )
