"""A file or folder, on this machine or at an fsspec URL such as `s3://bucket/rows`."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from sdv_prro.atomic import atomic_path
from sdv_prro.errors import InputError


@dataclass(frozen=True)
class Location:
    """An absolute path in a file system. `str` gives the local path or the URL."""

    system: Any
    path: str

    @classmethod
    def of(cls, name: str | os.PathLike[str], options: Mapping[str, Any] | None = None) -> 'Location':
        """Read a path or a URL. `options` are the URL's storage options, such as credentials."""
        if not isinstance(name, str) or '://' not in name:
            return cls(LocalFileSystem(), Path(name).absolute().as_posix())
        try:
            return cls(*fsspec.core.url_to_fs(name, **(options or {})))
        except (ImportError, ValueError) as error:
            raise InputError(f"Cannot open '{name}': {error}") from error

    def __truediv__(self, name: str) -> 'Location':
        return Location(self.system, f'{self.path.rstrip("/")}/{name}')

    def __str__(self) -> str:
        return str(self.address)

    @property
    def address(self) -> Path | str:
        """A `Path` on this machine, or else the URL."""
        is_local = isinstance(self.system, LocalFileSystem)
        return Path(self.path) if is_local else self.system.unstrip_protocol(self.path)

    def exists(self) -> bool:
        """Whether there is a file or a folder here."""
        return bool(self.system.exists(self.path))

    def is_file(self) -> bool:
        """Whether there is a file here."""
        return bool(self.system.isfile(self.path))

    def names(self) -> list[str]:
        """What a folder holds now; nothing if it does not exist. A file holds itself."""
        self.system.invalidate_cache(self.path)
        paths = self.system.ls(self.path, detail=False) if self.exists() else []
        return [PurePosixPath(path).name for path in paths]

    def make_folder(self) -> None:
        """Create this folder and those above it, unless they exist."""
        self.system.makedirs(self.path, exist_ok=True)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a local scratch path, which becomes this file if the block succeeds."""
        if isinstance(self.address, Path):
            with atomic_path(self.address) as scratch:
                yield scratch
        else:
            with tempfile.TemporaryDirectory() as folder:
                yield Path(folder, 'upload')
                self.system.put_file(os.path.join(folder, 'upload'), self.path)
