"""The options that several commands share. A group reaches its command as one dict of those given."""

import functools
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]

INPUT = click.Path(exists=True, path_type=Path)
_POSITIVE = click.IntRange(min=1)


def _group(name: str, *options: click.Option) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gather(**arguments: Any) -> Any:
            values = {option.name: arguments.pop(str(option.name)) for option in options}
            given = {key: value for key, value in values.items() if value not in (None, ())}
            return command(**arguments, **{name: given})

        gather.__dict__.setdefault('__click_params__', []).extend(reversed(options))
        return gather

    return decorate


def _option(*names: str, **settings: Any) -> click.Option:
    return click.Option(names, **settings)


def _switch(name: str, text: str) -> click.Option:
    return click.Option([f'--{name}/--no-{name}'], default=None, help=f'{text} On by default.')


def _pruning(_: click.Context, __: click.Parameter, value: str | None) -> str | float | None:
    try:
        return value if value in (None, 'auto', 'none') else float(str(value))
    except ValueError as error:
        raise click.BadParameter("give 'auto', 'none' or a threshold such as 0.3.") from error


def _pairs(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    for value in values:
        if '=' not in value:
            raise click.BadParameter(f'{value!r} has no "=".')
    return values


reading = _group(
    'reading',
    _option('--sheet', metavar='NAME', help='The worksheet to read. Default: the largest.'),
    _option('--encoding', metavar='NAME', help='The encoding of text that is not Unicode, such as cp1252.'),
    _option('--separator', metavar='CHAR', help="What stands between cells: one character, or 'tab'."),
    _option('--header-row', type=click.IntRange(min=0), metavar='N', help='The row of names; 0 for none.'),
    _option('--drop-row', type=_POSITIVE, multiple=True, metavar='N', help='Leave out a row. Repeatable.'),
    _option('--decimal', type=click.Choice(['.', ',']), help='The decimal mark in numbers like 1.234.'),
    _option('--date-format', multiple=True, metavar='FORMAT', help="Such as '%d/%m/%Y'. Repeatable."),
    _option('--missing', multiple=True, metavar='TEXT', help='Read this text as missing. Repeatable.'),
    _option('--text', multiple=True, metavar='COLUMN', help='Keep a column as it is spelt. Repeatable.'),
    _option('--drop', multiple=True, metavar='COLUMN', help='Leave out a column. Repeatable.'),
)

_TASK = (
    _option('--positive-class', metavar='VALUE', help='The class of interest. Default: the rarest.'),
    _option(
        '--exclude-features',
        multiple=True,
        metavar='COLUMN',
        help='Synthesize a column, but do not predict the target from it. Repeatable.',
    ),
)
task = _group('settings', *_TASK)
synthesizing = _group(
    'settings',
    *_TASK,
    _option(
        '--optimize-for',
        type=click.Choice(['fidelity', 'utility']),
        help='fidelity (default) keeps class shares and label noise; utility changes them to train models.',
    ),
    _option('--label-temperature', type=float, metavar='X', help='Lower makes the labels surer.'),
    _option(
        '--majority-kept', type=float, metavar='SHARE', help='Model the features on less of the majority.'
    ),
    _option('--backbone', metavar='NAME', help="'compact' (default), or a Hugging Face model or folder."),
    _option('--pruning', callback=_pruning, help="'auto' (default), 'none', or a threshold such as 0.3."),
    _option(
        '--column-order',
        type=click.Choice(['target_last', 'importance', 'target_first', 'original']),
        help='The order in which columns are generated. Default: target_last.',
    ),
    _option(
        '--label-model', type=click.Choice(['auto', 'none']), help='none: the backbone writes the target.'
    ),
    _option('--rule-loss-weight', type=click.FloatRange(min=0), metavar='X', help='0 turns the loss off.'),
    _switch('enforce-rules', 'Let no row break a rule.'),
    _switch('protect-rare-values', 'Keep values that one row holds out of the output.'),
    _switch('enforce-min-max-values', 'Stay within the real ranges.'),
    _switch('enforce-rounding', 'Round numbers as the real ones are.'),
    _option('--locales', multiple=True, metavar='LOCALE', help='For faked columns, such as de_DE.'),
    _option('--epochs', type=_POSITIVE, metavar='N', help='An upper limit on training.'),
    _option('--max-fit-seconds', type=click.FloatRange(min=0, min_open=True), metavar='X', help='Likewise.'),
    _option('--device', metavar='NAME', help="'auto' (default), 'cpu' or 'cuda'."),
)

_CLUSTER = (
    _option('--workers', type=_POSITIVE, metavar='N', help='Use this many Dask processes on this machine.'),
    _option('--scheduler', metavar='ADDRESS', help='Use a running Dask cluster, such as tcp://HOST:8786.'),
)
partitioning = _group(
    'scaling',
    _option(
        '--max-rows',
        type=_POSITIVE,
        metavar='N',
        help='Read Parquet in partitions, and train on at most this many weighted rows.',
    ),
    *_CLUSTER,
)
sharding = _group(
    'scaling',
    _option('--shard-rows', type=_POSITIVE, metavar='N', help='The rows in each file of a folder.'),
    *_CLUSTER,
)

target = click.option('--target', metavar='COLUMN', help='The column that models will predict.')
metadata = click.option(
    '--metadata', 'metadata_path', type=INPUT, help='Types, target and rules as JSON. Default: detected.'
)
models = click.option(
    '--models',
    type=click.Choice(['fast', 'all']),
    default='fast',
    help='Which models judge the data: five (default) or all ten.',
)
seed = click.option(
    '--seed',
    type=click.IntRange(0, 2**32 - 1),
    metavar='N',
    default=lambda: secrets.randbelow(10**6),
    help='Makes the result repeatable. Default: a new one, which is printed.',
)
force = click.option('--force', is_flag=True, help='Replace existing output. An input is never replaced.')
quiet = click.option(
    '--quiet',
    '-q',
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, value: context.meta.update(quiet=value),
    help='Show no progress.',
)


def output(text: str, **settings: Any) -> Callable[[Command], Command]:
    """The `--output` option, which is required unless it has a default."""
    required = 'default' not in settings
    path = click.Path(path_type=Path)
    return click.option('--output', '-o', type=path, required=required, help=text, **settings)


def rows(text: str, required: bool = False) -> Callable[[Command], Command]:
    """The `--rows` option."""
    return click.option('--rows', '-n', type=_POSITIVE, metavar='N', required=required, help=text)


def pairs(*names: str, **settings: Any) -> Callable[[Command], Command]:
    """A repeatable option whose values are two things with `=` between them."""
    return click.option(*names, multiple=True, callback=_pairs, **settings)
