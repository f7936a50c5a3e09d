"""The options that several commands share. A group reaches its command as one dict of those given."""

import dataclasses
import functools
import secrets
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sdv_prro.model.config import Config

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


def _pruning(value: str) -> str | float:
    try:
        return value if value in ('auto', 'none') else float(value)
    except ValueError as error:
        raise click.BadParameter("give 'auto', 'none' or a threshold such as 0.3.") from error


# How the options whose values are objects in Python are typed at a terminal.
_TYPED_AS: dict[str, dict[str, Any]] = {
    'pruning': {'type': _pruning, 'metavar': 'auto|none|THRESHOLD'},
    'label_model': {'type': click.Choice(['auto', 'none'])},
    'positive_class': {'metavar': 'VALUE'},
}
# These have flags of their own, such as --seed, or are for Python only.
_WITHOUT_FLAG = ('class_shares', 'backbone_options', 'public_columns', 'random_state', 'verbose')


def _flag(option: dataclasses.Field[Any]) -> click.Option:
    """The flag of one of the synthesizer's options."""
    name, text, expected = (
        option.name.replace('_', '-'),
        option.metadata['meaning'],
        option.metadata['expected'],
    )
    kind = next(iter(typing.get_args(option.type)), option.type)
    if option.name in _TYPED_AS:
        return _option(f'--{name}', help=text, **_TYPED_AS[option.name])
    if kind is bool:
        return _switch(name, text)
    if option.default == ():
        return _option(f'--{name}', multiple=True, metavar='COLUMN', help=f'{text} Repeatable.')

    def check(_: click.Context, __: click.Parameter, value: Any) -> Any:
        if value is not None and not expected.accepts(value):
            raise click.BadParameter(f'it must be {expected.words.removesuffix(", or None")}.')
        return value

    text += '' if option.default is None else f' Default: {option.default}.'
    return _option(
        f'--{name}',
        type=click.Choice(expected.choices) if expected.choices else kind,
        callback=check,
        help=text,
    )


def _pairs(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    for value in values:
        if '=' not in value:
            raise click.BadParameter(f'{value!r} has no "=".')
    return values


READING = (
    _option('--sheet', metavar='NAME', help='The worksheet to read. Default: the largest.'),
    _option('--encoding', metavar='NAME', help='Such as cp1252. Default: detected.'),
    _option('--separator', metavar='CHAR', help="What stands between cells: one character, or 'tab'."),
    _option('--header-row', type=click.IntRange(min=0), metavar='N', help='The row of names; 0 for none.'),
    _option('--drop-row', type=_POSITIVE, multiple=True, metavar='N', help='Leave out a row. Repeatable.'),
    _option('--decimal', type=click.Choice(['.', ',']), help='The decimal mark in numbers like 1.234.'),
    _option('--date-format', multiple=True, metavar='FORMAT', help="Such as '%d/%m/%Y'. Repeatable."),
    _option('--missing', multiple=True, metavar='TEXT', help='Read this text as missing. Repeatable.'),
    _option('--text', multiple=True, metavar='COLUMN', help='Keep a column as it is spelt. Repeatable.'),
    _option('--drop', multiple=True, metavar='COLUMN', help='Leave out a column. Repeatable.'),
)
reading = _group('reading', *READING)

describing = _group(
    'described',
    _option(
        '--entity', metavar='COLUMN', help='The column that says whom a row is about. Default: detected.'
    ),
    _option(
        '--public',
        multiple=True,
        metavar='COLUMN',
        help='A column that holds no secret: it is learned as it is. Repeatable.',
    ),
    _option(
        '--type',
        'types',
        multiple=True,
        callback=_pairs,
        metavar='COLUMN=SDTYPE',
        help='Correct a type, as in ward=categorical. Repeatable.',
    ),
)

_FLAGS = {
    option.name: _flag(option) for option in dataclasses.fields(Config) if option.name not in _WITHOUT_FLAG
}
task = _group('settings', _FLAGS['positive_class'], _FLAGS['exclude_features'])
synthesizing = _group(
    'settings',
    *_FLAGS.values(),
    _switch('enforce-min-max-values', 'Stay within the real ranges.'),
    _switch('enforce-rounding', 'Round numbers as the real ones are.'),
    _option('--locales', multiple=True, metavar='LOCALE', help='For made-up names, such as de_DE.'),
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
