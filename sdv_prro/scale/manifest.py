"""The record of what a folder of shards was made with, so that a rerun never mixes two outputs."""

import hashlib
import json
import os
from collections.abc import Iterable
from typing import Any

import pandas as pd

from sdv_prro.errors import InputError
from sdv_prro.locations import Location

# Parquet readers pass over names that begin with an underscore.
NAME = '_manifest.json'


def fingerprint(rows: pd.DataFrame, constraints: Iterable[Any]) -> str:
    """A digest of a model's rows from a fixed seed, and of its rules, which may bind too seldom to show."""
    rules = json.dumps([rule.to_dict() for rule in constraints], default=lambda part: type(part).__name__)
    return hashlib.sha256((rows.to_csv() + rules).encode()).hexdigest()


def recorded_seed(folder: Location | str | os.PathLike[str]) -> int | None:
    """The seed of the run that began this folder, if one did."""
    return _read(folder if isinstance(folder, Location) else Location.of(folder)).get('random_state')


def claim(folder: Location, settings: dict[str, Any]) -> None:
    """Record the settings in a new or empty folder, or check that they are those it was begun with."""
    names = [name for name in folder.names() if not name.startswith('.')]
    if NAME in names:
        check(folder, settings)
    elif names or folder.is_file():
        raise InputError(f"'{folder}' holds other data. Name a new or empty folder.")
    else:
        folder.make_folder()
        with (folder / NAME).writing() as scratch:
            scratch.write_text(json.dumps(settings, indent=2) + '\n', 'utf-8')


def check(folder: Location, settings: dict[str, Any]) -> None:
    """Raise unless the folder records these settings."""
    if not (recorded := _read(folder)):
        raise InputError(f"'{folder / NAME}' is missing. On a cluster, name a folder that all workers share.")
    for name, value in settings.items():
        if recorded.get(name) != value:
            other = 'another model' if name == 'model' else f'{name} {recorded.get(name)}, not {value}'
            raise InputError(f"'{folder}' was begun with {other}. Delete it, or name another folder.")


def _read(folder: Location) -> dict[str, Any]:
    file = folder / NAME
    try:
        return dict(json.loads(file.system.cat_file(file.path))) if file.is_file() else {}
    except (ValueError, TypeError) as error:
        raise InputError(f"'{file}' is damaged. Delete the folder, or name another.") from error
