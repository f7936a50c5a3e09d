"""The record of what a folder of shards was made with, so that a rerun never mixes two outputs."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from sdv_prro.atomic import atomic_path
from sdv_prro.errors import InputError

# Parquet readers pass over names that begin with an underscore.
NAME = '_manifest.json'


def fingerprint(rows: pd.DataFrame, constraints: Iterable[Any]) -> str:
    """A digest of a model's rows from a fixed seed, and of its rules, which may bind too seldom to show."""
    rules = json.dumps([rule.to_dict() for rule in constraints], default=lambda part: type(part).__name__)
    return hashlib.sha256((rows.to_csv() + rules).encode()).hexdigest()


def recorded_seed(folder: Path) -> int | None:
    """The seed of the run that began this folder, if one did."""
    return _read(folder).get('random_state')


def claim(folder: Path, settings: dict[str, Any]) -> None:
    """Record the settings in a new or empty folder, or check that they are those it was begun with."""
    if recorded := _read(folder):
        for name, value in settings.items():
            if recorded.get(name) != value:
                other = 'another model' if name == 'model' else f'{name} {recorded.get(name)}, not {value}'
                raise InputError(f"'{folder}' was begun with {other}. Delete it, or name another folder.")
        return
    if folder.is_file() or any(not path.name.startswith('.') for path in folder.glob('*')):
        raise InputError(f"'{folder}' holds other data. Name a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with atomic_path(folder / NAME) as scratch:
        scratch.write_text(json.dumps(settings, indent=2) + '\n', 'utf-8')


def _read(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / NAME).read_bytes())) if (folder / NAME).is_file() else {}
    except (ValueError, TypeError) as error:
        raise InputError(f"'{folder / NAME}' is damaged. Delete the folder, or name another.") from error
