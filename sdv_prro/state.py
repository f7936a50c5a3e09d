"""Dataclasses as plain state: built-in types and NumPy arrays, with no import path of ours in it."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

_Class = TypeVar('_Class', bound=type)
TAG = '__saved__'
_CLASSES: dict[str, type] = {}


def saved_as(tag: str) -> Callable[[_Class], _Class]:
    """Register a dataclass. The tag and the field names are part of the file format; its name is not."""

    def register(cls: _Class) -> _Class:
        _CLASSES[tag] = cls
        return cls

    return register


def to_state(value: Any) -> Any:
    """Replace every registered dataclass inside `value` by a tagged dict of its constructor's fields."""
    if isinstance(value, dict):
        return {key: to_state(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(to_state, value))
    if dataclasses.is_dataclass(value):
        for tag, cls in _CLASSES.items():
            if type(value) is cls:
                names = [field.name for field in dataclasses.fields(value) if field.init]
                return {TAG: tag} | {name: to_state(getattr(value, name)) for name in names}
    return value


def from_state(state: Any) -> Any:
    """The inverse of `to_state`."""
    if type(state) in (list, tuple):
        return type(state)(map(from_state, state))
    if not isinstance(state, dict):
        return state
    fields = {key: from_state(item) for key, item in state.items()}
    return _CLASSES[fields.pop(TAG)](**fields) if TAG in fields else fields
