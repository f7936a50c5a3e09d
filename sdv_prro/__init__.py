"""Synthetic tables that train good models and never break a business rule.

Names resolve on first use: SDV, RDT and SDMetrics load this package from their entry points while
they are still being imported, so it must not import any of them itself. The names are listed
once, in `__init__.pyi`, where editors and type checkers find them too.
"""

import ast
from importlib import import_module, resources
from typing import Any

from sdv_prro import moved  # noqa: F401

_STUB = ast.parse(resources.files(__name__).joinpath('__init__.pyi').read_text(encoding='utf-8'))
_IMPORTS = [node for node in _STUB.body if isinstance(node, ast.ImportFrom)]
_HOMES = {alias.name: str(node.module) for node in _IMPORTS for alias in node.names}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
