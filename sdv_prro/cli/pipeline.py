"""`run`: split, fit, sample and judge, then write every file or none."""

from pathlib import Path
from typing import Any

import pandas as pd

from sdv_prro.cli import judge, model
from sdv_prro.cli.outputs import staged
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
    train, unseen = judge.hold_out(table, metadata, settings, holdout, seed)
    with staged(folder) as scratch:
        synthesizer = model.fit(train, metadata, settings, seed)
        synthesizer.save(scratch / 'model.pkl')
        synthetic = model.sample(synthesizer, rows or len(table), seed)
        write_table(synthetic, scratch / 'synthetic.csv')
        verdict = judge.write_report(
            train, synthetic, unseen, metadata, settings, models, scratch / 'report.html'
        )
        judge.write_split(table, unseen, scratch / 'split.csv')
        if write_metadata:
            metadata.save_to_json(scratch / 'metadata.json')

    trained = f'All {len(table):,} rows trained the model (--seed {seed}), so none were left to judge it on.'
    if len(unseen):
        trained = (
            f'{len(train):,} of the {len(table):,} rows, drawn at random (--seed {seed}), trained the model. '
            f'The other {len(unseen):,} judged it.\nTo train on every row, pass --holdout 0.'
        )
    return '\n'.join(
        [
            '',
            verdict,
            '',
            trained,
            '',
            f'Meant for sharing, in {folder}:',
            f'  synthetic.csv  {len(synthetic):,} synthetic rows',
            '  report.html    the findings above in full; it shows no real row',
            'To keep with the real table:',
            '  model.pkl      for `sdv-prro sample`',
            '  metadata.json  column types, target and rules; edit it and pass it as --metadata',
            '  split.csv      which rows trained the model',
        ]
    )
