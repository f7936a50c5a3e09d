"""Dataclasses and arrays as plain state: built-in types, with no import path of ours or NumPy's in it."""

import dataclasses
import io
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

_Class = TypeVar('_Class', bound=type)
TAG = '__saved__'
_TAGS: dict[type, str] = {}
# What rebuilds a value from the fields of each tag.
_BUILDERS: dict[str, Callable[..., Any]] = {
    'array': lambda npy: np.load(io.BytesIO(npy)),
    'scalar': lambda npy: np.load(io.BytesIO(npy))[()],
    'objects': lambda items, shape: np.fromiter(items, object).reshape(shape),
}


def saved_as(tag: str) -> Callable[[_Class], _Class]:
    """Register a dataclass. The tag and the field names are part of the file format; its name is not."""

    def register(cls: _Class) -> _Class:
        _TAGS[cls], _BUILDERS[tag] = tag, cls
        return cls

    return register


def to_state(value: Any) -> Any:
    """Replace every registered dataclass, NumPy array and NumPy scalar inside `value` by a tagged dict."""
    if type(value) is dict:
        return {_plain_key(key): to_state(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(to_state, value))
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return _numpy_state(value)
    if tag := _TAGS.get(type(value)):
        names = [field.name for field in dataclasses.fields(value) if field.init]
        return {TAG: tag} | {name: to_state(getattr(value, name)) for name in names}
    return value


def from_state(state: Any) -> Any:
    """The inverse of `to_state`."""
    if type(state) in (list, tuple):
        return type(state)(map(from_state, state))
    if type(state) is not dict:
        return state
    fields = {key: from_state(item) for key, item in state.items()}
    return _BUILDERS[fields.pop(TAG)](**fields) if TAG in fields else fields


def _plain_key(key: Any) -> Any:
    return key.item() if isinstance(key, np.generic) else key


def _numpy_state(value: np.ndarray | np.generic) -> dict[str, Any]:
    """NumPy's pickles name its private modules, which move. Its `.npy` format does not change."""
    if value.dtype == object:
        return {TAG: 'objects', 'items': to_state(value.ravel().tolist()), 'shape': value.shape}
    file = io.BytesIO()
    np.save(file, value, allow_pickle=False)
    return {TAG: 'array' if isinstance(value, np.ndarray) else 'scalar', 'npy': file.getvalue()}
