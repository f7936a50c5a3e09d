"""Where commands may write, checked before any slow work."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sdv_prro.atomic import atomic_path, link_target
from sdv_prro.errors import InputError


def check_output(path: Path, inputs: Iterable[Path | None], force: bool) -> None:
    """Refuse a file that is an input, that exists and is not to be replaced, or that cannot be written."""
    folder = link_target(path).parent
    if not folder.is_dir():
        raise InputError(f"The folder '{folder}' does not exist.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"The folder '{folder}' cannot be written to.")
    if path.is_dir():
        raise InputError(f"'{path}' is a folder. Name a file.")
    if any(is_same_file(path, source) for source in inputs):
        raise InputError(f"'{path}' is an input, and is never overwritten. Choose another --output.")
    if path.exists() and not force:
        raise InputError(f"'{path}' already exists. Pass --force to replace it.")


def check_folder(folder: Path, names: Iterable[str], inputs: Iterable[Path | None], force: bool) -> None:
    """`check_output` for each file of a folder, which need not exist yet."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"'{folder}' is a file. Name a folder.")
    for name in names if folder.exists() else ():
        check_output(folder / name, inputs, force)


def is_same_file(path: Path, other: Path | None) -> bool:
    """Whether both lead to one existing file, through any links."""
    return other is not None and path.exists() and path.samefile(other)


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` together if the block succeeds."""
    nearest_existing = next(path for path in (folder, *folder.parents) if path.is_dir())
    with tempfile.TemporaryDirectory(dir=nearest_existing, prefix='.partial-') as scratch:
        yield Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as replacements:
            for path in list(Path(scratch).iterdir()):
                shutil.move(path, replacements.enter_context(atomic_path(folder / path.name)))
