"""Write a file completely or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(destination: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path of the same name, which replaces `destination` if the block succeeds."""
    destination = Path(destination)
    if not destination.parent.is_dir():
        raise FileNotFoundError(f"The folder '{destination.parent}' does not exist.")
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix='.partial-') as folder:
        scratch = Path(folder, destination.name)
        yield scratch
        os.replace(scratch, destination)
