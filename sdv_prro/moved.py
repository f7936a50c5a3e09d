"""Find the classes that files saved by an earlier release name under modules that have since moved.

SDV's own synthesizers and scikit-learn's pipelines pickle our constraints, metadata and transformers by
import path, so moving a module would otherwise strand those files.
"""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_NEW_HOMES = {
    'columns': 'table',
    'columns.bins': 'codecs.bins',
    'columns.categories': 'codecs.categories',
    'columns.grid': 'table.grid',
    'columns.storage_types': 'table.dtypes',
    'synthesizer': 'plugin.sdv',
    'synthesizer.constraints': 'plugin.sdv.constraints',
    'synthesizer.metadata': 'plugin.sdv.metadata',
    'synthesizer.sampler': 'plugin.sampler',
    'transformers': 'plugin.rdt',
    'transformers.pruner': 'plugin.rdt.pruner',
    'transformers.reorderer': 'plugin.rdt.reorderer',
    'transformers.signal': 'target.signal',
    'transformers.tokenizers': 'plugin.rdt.tokenizers',
}


class _MovedModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        package, _, old_path = name.partition('.')
        return ModuleSpec(name, self) if package == __package__ and old_path in _NEW_HOMES else None

    def exec_module(self, module: ModuleType) -> None:
        new_home = import_module(f'.{_NEW_HOMES[module.__name__.partition(".")[2]]}', __package__)
        module.__dict__.update(__path__=[], __getattr__=lambda name: getattr(new_home, name))


# First, or a stale cache folder of an old package would be taken for that package.
sys.meta_path.insert(0, _MovedModules())
