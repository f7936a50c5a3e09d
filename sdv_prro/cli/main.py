"""The commands and their options. Each imports its work only when it runs, so that help is instant."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from sdv_prro.cli import options
from sdv_prro.cli.console import progress, run_command
from sdv_prro.cli.outputs import check_folder, check_output, is_same_file

Options = dict[str, Any]

_DEMO_FOLDER = Path('demo-output')
_RUN_FILES = ('synthetic.csv', 'report.html', 'model.pkl', 'split.csv')
_MOST_ROWS_IN_A_FILE = 20_000_000


def main(arguments: Sequence[str] | None = None) -> None:
    """The `sdv-prro` program."""
    sys.exit(run_command(cli, arguments))


@click.group(context_settings={'help_option_names': ['-h', '--help'], 'max_content_width': 110})
@click.version_option(package_name='sdv-prro')
def cli() -> None:
    """Synthetic tables that train good models and never break a business rule.

    Try `sdv-prro demo`, then `sdv-prro run DATA --target COLUMN --output FOLDER`.
    """


@cli.command()
@click.argument('data', type=options.INPUT)
@options.output('The folder to write to.')
@options.target
@options.metadata
@options.describing
@options.rows('How many rows to make. Default: as many as DATA has.')
@click.option(
    '--holdout',
    type=click.FloatRange(0, 0.5),
    default=0.2,
    metavar='SHARE',
    help='The share of rows, in whole people, kept back to judge the model. Default: 0.2. 0 keeps none.',
)
@options.models
@options.seed
@options.force
@options.quiet
@options.synthesizing
@options.reading
def run(
    data: Path,
    output: Path,
    target: str | None,
    metadata_path: Path | None,
    described: Options,
    force: bool,
    reading: Options,
    **choices: Any,
) -> None:
    """From a file to synthetic data, a report and a model.

    DATA is a CSV, TSV, Parquet or xlsx file. Nothing is written unless the rows pass a privacy audit.
    """
    keeps_metadata = is_same_file(output / 'metadata.json', metadata_path)
    names = _RUN_FILES if keeps_metadata else (*_RUN_FILES, 'metadata.json')
    check_folder(output, names, [data, metadata_path], force)
    progress(f'Reading {data}')
    from sdv_prro.cli import inputs

    inputs.refuse_large(data)
    table, metadata = inputs.load_table(data, reading, metadata_path, target, described)
    from sdv_prro.cli import pipeline

    click.echo(pipeline.run(table, metadata, output, write_metadata=not keeps_metadata, **choices))


@cli.command()
@options.output(f'The folder to write to. Default: {_DEMO_FOLDER}.', default=_DEMO_FOLDER)
@options.rows('How many rows to make. Default: as many as Adult has.')
@options.seed
@options.force
@options.quiet
@options.synthesizing
def demo(output: Path, force: bool, **choices: Any) -> None:
    """Do `run` on the Adult census table, with four rules."""
    check_folder(output, (*_RUN_FILES, 'metadata.json'), [], force or output == _DEMO_FOLDER)
    progress('Reading the Adult census table')
    from sdv_prro import PRROMetadata
    from sdv_prro.cli import pipeline
    from sdv_prro.demo import TARGET, adult_rules, load_adult

    table = load_adult()
    metadata = PRROMetadata.detect_from_dataframes({'adult': table}, target=TARGET)
    metadata.add_constraints(adult_rules())
    click.echo(pipeline.run(table, metadata, output, **choices))


@cli.command()
@click.argument('data', type=options.INPUT)
@options.output('The file to write. Default: metadata.json.', default=Path('metadata.json'))
@options.target
@options.describing
@click.option(
    '--accept-rule',
    type=click.IntRange(min=1),
    multiple=True,
    metavar='N',
    help='Write the suggested rule of this number into the metadata. Repeatable.',
)
@options.force
@options.quiet
@options.reading
def init(
    data: Path,
    output: Path,
    target: str | None,
    described: Options,
    accept_rule: Sequence[int],
    force: bool,
    reading: Options,
) -> None:
    """Detect column types, suggest rules, and write metadata to edit."""
    check_output(output, [data], force)
    progress(f'Reading {data}')
    from sdv_prro.cli import inputs

    if inputs.is_large(data):
        from sdv_prro.cli import large

        table, metadata = inputs.load_table(data, reading, None, target, described, large.preview)
    else:
        table, metadata = inputs.load_table(data, reading, None, target, described)
    from sdv_prro.cli import describe

    click.echo(describe.write_metadata(table, metadata, accept_rule, output))


@cli.command()
@click.argument('data', type=options.INPUT)
@options.output('The model file to write.')
@options.target
@options.metadata
@options.describing
@options.seed
@options.force
@options.quiet
@options.synthesizing
@options.reading
@options.partitioning
def fit(
    data: Path,
    output: Path,
    target: str | None,
    metadata_path: Path | None,
    described: Options,
    seed: int,
    force: bool,
    settings: Options,
    reading: Options,
    scaling: Options,
) -> None:
    """Train a model on every row of DATA.

    Parquet, as a file or a folder, is read in partitions if it has more than 5,000,000 rows.
    """
    check_output(output, [data, metadata_path], force)
    progress(f'Reading {data}')
    from sdv_prro.cli import inputs

    if scaling or inputs.is_large(data):
        from sdv_prro.cli import large

        table, metadata, weights = large.reduce(
            data, reading, metadata_path, target, described, settings, seed, scaling
        )
        trained = f'{len(table):,} weighted rows, which stand for all {weights.sum():,.0f},'
    else:
        (table, metadata), weights = inputs.load_table(data, reading, metadata_path, target, described), None
        trained = f'All {len(table):,} rows'
    from sdv_prro.cli import model

    model.fit(table, metadata, settings, seed, weights).save(output)
    click.echo(f'{trained} trained the model (--seed {seed}).')
    click.echo(f'Wrote {output}. Keep it as private as the real table.')


@cli.command()
@click.argument('model_path', metavar='MODEL', type=options.INPUT)
@options.output('A .csv, .tsv, .parquet or .xlsx file or, with no extension, a folder of Parquet shards.')
@options.rows('How many rows to make.', required=True)
@options.pairs(
    '--condition',
    '--where',
    'conditions',
    metavar='COLUMN=VALUE',
    help='Give every row this value; none means missing. Repeatable.',
)
@options.pairs(
    '--class-share', 'class_shares', metavar='CLASS=SHARE', help="A class's share of the rows. Repeatable."
)
@options.seed
@options.force
@options.quiet
@options.sharding
def sample(
    model_path: Path,
    output: Path,
    rows: int,
    conditions: Sequence[str],
    class_shares: Sequence[str],
    seed: int,
    force: bool,
    scaling: Options,
) -> None:
    """Make synthetic rows from a saved model.

    A folder takes any number of rows in bounded memory. If that is interrupted, repeat the command.

    MODEL is a pickle: use only one from a source that you trust.
    """
    to_folder = output.is_dir() or not output.suffix
    if to_folder and (conditions or force):
        raise click.UsageError('--condition and --force need a file as --output, such as rows.csv.')
    if not to_folder:
        if scaling or rows > _MOST_ROWS_IN_A_FILE:
            raise click.UsageError(
                f'--shard-rows, --workers, --scheduler and more than {_MOST_ROWS_IN_A_FILE:,} rows '
                'need a folder as --output: a name with no extension.'
            )
        check_output(output, [model_path], force)
    from sdv_prro.files.write import output_format, write_table

    if not to_folder:
        output_format(output, rows)
    progress(f'Loading {model_path}')
    from sdv_prro.cli import large, model

    synthesizer = model.load(model_path)
    if to_folder:
        seed = large.sample(synthesizer, rows, output, seed, class_shares, scaling)
    else:
        write_table(model.sample(synthesizer, rows, seed, conditions, class_shares), output)
    click.echo(f'Wrote {rows:,} synthetic rows to {output} (--seed {seed}).')


@cli.command()
@click.argument('real', type=options.INPUT)
@click.argument('synthetic', type=options.INPUT)
@options.output('The page to write. Default: report.html.', default=Path('report.html'))
@click.option('--holdout', type=options.INPUT, help='A file of real rows that the synthesizer never saw.')
@click.option('--split', type=options.INPUT, help='Instead, the split.csv that `run` wrote for REAL.')
@options.target
@options.metadata
@options.describing
@options.models
@options.force
@options.quiet
@options.task
@options.reading
def report(
    real: Path,
    synthetic: Path,
    output: Path,
    holdout: Path | None,
    split: Path | None,
    target: str | None,
    metadata_path: Path | None,
    described: Options,
    models: str,
    force: bool,
    settings: Options,
    reading: Options,
) -> None:
    """Judge any synthesizer's output against its training rows."""
    if holdout and split:
        raise click.UsageError('Give --holdout or --split, not both.')
    check_output(output, [real, synthetic, holdout, split, metadata_path], force)
    progress(f'Reading {real} and {synthetic}')
    from sdv_prro.cli import inputs

    inputs.refuse_large(real, synthetic, holdout)
    train, metadata = inputs.load_table(real, reading, metadata_path, target, described)
    made = inputs.read_matching(synthetic, train, metadata, {'decimal': '.'})
    unseen = inputs.read_matching(holdout, train, metadata, reading) if holdout else train.iloc[:0]
    from sdv_prro.cli import judge

    if split:
        train, unseen = judge.read_split(split, train)
    if metadata.target and unseen.empty:
        raise click.UsageError(
            'To judge a target, give real rows that were not trained on: --holdout or --split.'
        )
    judged = judge.judge(train, made, unseen, metadata, settings, models)
    judged.save_html(output)
    click.echo(judge.verdict(judged))
    click.echo(f'\nWrote {output}. It shows no real row.')
    if not judged.audit.passes:
        click.echo(f'Do not share {synthetic}: it fails the privacy audit. {judge.faults(judged.audit)}')
