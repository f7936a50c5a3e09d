"""What every command does at the terminal: progress, warnings and errors, each as one line on stderr."""

import ast
import re
import shlex
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click

from sdv_prro.cli.options import READING
from sdv_prro.errors import PRROError

_HOST_ERROR_MODULES = (
    'sdv.errors',
    'sdv.metadata.errors',
    'sdv.cag._errors',
    'sdv.data_processing.errors',
    'rdt.errors',
)
_INTERRUPTED = 130
_LIST_FLAGS = {'public_columns': '--public', 'exclude_features': '--exclude-features'}
_FLAGS = {str(option.name): option.opts[0] for option in READING} | _LIST_FLAGS
_KEYWORD = re.compile(rf'`(?P<name>{"|".join(_FLAGS)})(?:=(?P<value>.+?))?`(?![\w\'"])')


def _is_quiet() -> bool:
    """Whether `--quiet` was given."""
    return bool(click.get_current_context().meta.get('quiet'))


def shows_bars() -> bool:
    """Whether to draw progress bars, which would flood a log file."""
    return sys.stderr.isatty() and not _is_quiet()


def progress(message: str) -> None:
    """Say what happens next."""
    if not _is_quiet():
        click.echo(message, err=True)


def run_command(command: click.Command, arguments: Sequence[str] | None) -> int:
    """Run a command and return its exit status. Only a fault of the program gives a traceback."""
    shown: set[str] = set()

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            _complain('Warning', message)

    # Unwinding as for Ctrl-C removes partial files when a scheduler ends the process.
    former_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            warnings.filterwarnings('ignore', category=FutureWarning)
            warnings.filterwarnings('ignore', 'We strongly recommend saving the metadata')
            return command.main(arguments, prog_name='sdv-prro', standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        _complain('Error', error.format_message())
        return error.exit_code
    except click.Abort:
        click.echo('Interrupted.', err=True)
        return _INTERRUPTED
    except _input_errors() as error:
        _complain('Error', error)
        return 1
    finally:
        signal.signal(signal.SIGTERM, former_handler)


def _complain(kind: str, message: object) -> None:
    lines = filter(None, map(str.strip, _KEYWORD.sub(_as_flag, str(message)).splitlines()))
    click.echo(f'{kind}: {" ".join(lines)}', err=True)


def _as_flag(keyword: re.Match[str]) -> str:
    """The library's advice as it is typed here: --header-row 3 for `header_row=3`."""
    flag = _FLAGS[keyword['name']]
    if keyword['name'] in _LIST_FLAGS and keyword['value']:
        with suppress(SyntaxError, ValueError):  # A backtick in a name cuts the list short.
            return ' '.join(f'{flag} {shlex.quote(name)}' for name in ast.literal_eval(keyword['value']))
    return f'{flag} {keyword["value"]}' if keyword['value'] else flag


def _input_errors() -> tuple[type[Exception], ...]:
    """Our errors and those of the host libraries. One that is not loaded cannot have raised."""
    modules = filter(None, map(sys.modules.get, _HOST_ERROR_MODULES))
    members = [member for module in modules for member in vars(module).values() if isinstance(member, type)]
    return (PRROError, OSError, *(member for member in members if issubclass(member, Exception)))
