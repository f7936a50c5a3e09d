"""Write a file completely or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def link_target(path: str | os.PathLike[str]) -> Path:
    """The file that writing to this path changes: itself, unless it is a symbolic link."""
    return Path(os.path.realpath(path) if os.path.islink(path) else path)


@contextmanager
def atomic_path(destination: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path of the same name, which replaces `destination` if the block succeeds.

    An existing file keeps its permissions, and a symbolic link has its target replaced.
    """
    target = link_target(destination)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"The folder '{target.parent}' does not exist.")
    if target.exists() and not target.is_file():
        raise FileExistsError(f"'{target}' is a folder or a device. Name a file.")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix='.partial-') as folder:
        scratch = Path(folder, Path(destination).name)
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        os.replace(scratch, target)
