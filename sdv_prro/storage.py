"""The saved form of a synthesizer: a format version and plain state.

A saved file is a pickle that calls `sdv_prro.storage.load`, so that name never moves. Everything else in it
is built-in types, NumPy arrays and the libraries' own stable formats, but for objects that the user supplied.
"""

import os
from dataclasses import fields
from typing import Any

import numpy as np
from sdv._utils import _get_transformer_init_kwargs
from sdv.metadata import Metadata

from sdv_prro.backbones.compact import CompactBackbone
from sdv_prro.backbones.contract import Backbone
from sdv_prro.errors import InputError
from sdv_prro.model.config import pick_device
from sdv_prro.model.fitted import FittedTable, Stream
from sdv_prro.model.table_model import TableModel
from sdv_prro.plugin.rdt import tokenizers
from sdv_prro.plugin.rdt.pruner import SignalPruner
from sdv_prro.plugin.sdv.constraints import constraint_from_dict, is_rule
from sdv_prro.plugin.sdv.synthesizer import PRROSynthesizer
from sdv_prro.state import from_state, to_state
from sdv_prro.table.schema import without_real_values

FORMAT_VERSION = 1
_SDV_ATTRIBUTES = ('_creation_date', '_fitted', '_fitted_date', '_fitted_sdv_version', '_synthesizer_id')
_TABLE_PARTS = ('labels', 'keys', 'schema', 'rewrites')


def state_of(synthesizer: PRROSynthesizer) -> dict[str, Any]:
    """Everything that `load` needs, and no real row."""
    options = synthesizer.get_parameters()
    if isinstance(options['pruning'], SignalPruner):
        options['pruning'] = _get_transformer_init_kwargs(options['pruning'])
    if not isinstance(options['label_model'], str | None):
        from sklearn.base import clone

        options['label_model'] = clone(options['label_model'])
    options |= {
        'backbone': os.fspath(options['backbone']),
        'device': str(options['device']),
        'exclude_features': tuple(options['exclude_features']),
    }
    return {
        'format_version': FORMAT_VERSION,
        'metadata': without_real_values(synthesizer._original_metadata),
        'options': options,
        'constraints': [c.to_dict() if is_rule(c) else c for c in synthesizer._constraints],
        'transformers': {name: _transformer_state(t) for name, t in synthesizer._transformers.items()},
        'sdv': {name: getattr(synthesizer, name) for name in _SDV_ATTRIBUTES},
        'table': synthesizer._table and _table_state(synthesizer._table),
        'seed': synthesizer._seed,
        'stream': (synthesizer._stream.rng.bit_generator.state, synthesizer._stream.first_row),
    }


def load(state: dict[str, Any]) -> PRROSynthesizer:
    """The synthesizer of `state_of`. A model from a GPU comes back on the CPU where there is none."""
    if state['format_version'] > FORMAT_VERSION:
        raise InputError(
            f'This model is in format {state["format_version"]}, and this release of sdv-prro reads up to '
            f'format {FORMAT_VERSION}. Upgrade sdv-prro.'
        )
    options = dict(state['options'])
    if isinstance(options['pruning'], dict):
        options['pruning'] = SignalPruner(**options['pruning'])
    if options['device'] != 'cpu':
        options['device'] = 'auto'
    metadata = Metadata.load_from_dict(state['metadata'])
    metadata._reset_updated_flag()
    synthesizer = PRROSynthesizer(metadata, **options)
    synthesizer._constraints = [
        constraint_from_dict(c) if isinstance(c, dict) else c for c in state['constraints']
    ]
    synthesizer._transformers = {name: _transformer(saved) for name, saved in state['transformers'].items()}
    synthesizer.__dict__.update(state['sdv'])
    synthesizer._table = state['table'] and _table(state['table'], options['device'])
    synthesizer._seed, synthesizer._stream = state['seed'], Stream(np.random.default_rng(0))
    synthesizer._stream.rng.bit_generator.state, synthesizer._stream.first_row = state['stream']
    return synthesizer


def _transformer_state(transformer: Any) -> Any:
    if not isinstance(transformer, tokenizers.ColumnTokenizer):
        return transformer
    return type(transformer).__name__, _get_transformer_init_kwargs(transformer)


def _transformer(saved: Any) -> Any:
    return getattr(tokenizers, saved[0])(**saved[1]) if isinstance(saved, tuple) else saved


def _table_state(table: FittedTable) -> dict[str, Any]:
    state = to_state({name: getattr(table, name) for name in _TABLE_PARTS}) | {'model': None}
    if model := table.model:
        parts = {
            field.name: getattr(model, field.name) for field in fields(model) if field.name != 'backbone'
        }
        state['model'] = to_state(parts)
        state['backbone'] = {
            'kind': 'compact' if isinstance(model.backbone, CompactBackbone) else 'pretrained',
            'steps': [field.name for field in model.backbone.fields],
            'state': model.backbone.to_state(),
        }
    return state


def _table(state: dict[str, Any], device: str) -> FittedTable:
    table = FittedTable(**{name: from_state(state[name]) for name in _TABLE_PARTS}, model=None)
    if state['model']:
        parts, saved = from_state(state['model']), state['backbone']
        kind: type[Backbone] = CompactBackbone
        if saved['kind'] == 'pretrained':
            from sdv_prro.backbones.pretrained.backbone import PretrainedBackbone

            kind = PretrainedBackbone
        layout = parts['layout']
        read = [step.field(layout.template) for step in layout.steps if step.name in saved['steps']]
        table.model = TableModel(
            backbone=kind.from_state(read, saved['state']).to(pick_device(device)), **parts
        )
    return table
