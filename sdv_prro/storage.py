"""The format of a saved synthesizer, its one loader, and the migration of older formats.

A saved file is a pickle that calls `sdv_prro.storage.load`, so that name never moves. Its argument holds the
format version, the pickled state and a checksum of both. That state is built-in types and the libraries' own
stable formats, but for objects that the user supplied.
"""

import hashlib
import pickle
from typing import Any

import cloudpickle

import sdv_prro
from sdv_prro.errors import InputError
from sdv_prro.state import TAG, from_state, to_state

FORMAT_VERSION = 2


def sealed(state: dict[str, Any]) -> dict[str, Any]:
    """What `load` takes, for a synthesizer's state."""
    content = cloudpickle.dumps(to_state(state))
    return {
        'format_version': FORMAT_VERSION,
        'checksum': _checksum(FORMAT_VERSION, content),
        'content': content,
    }


def load(saved: dict[str, Any]) -> Any:
    """The synthesizer that saved this. Its class is found by its public name, wherever it lives."""
    version = saved.get('format_version')
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f'This model is in format {version}, and this release of sdv-prro reads up to '
            f'format {FORMAT_VERSION}. Upgrade sdv-prro.'
        )
    state = _from_format_1(saved) if version == 1 and 'table' in saved else _unsealed(saved)
    # Importing the class registers the tags that its state uses.
    synthesizer_class = getattr(sdv_prro, state['class'])
    return synthesizer_class._from_state(from_state(state))


def _checksum(version: Any, content: bytes) -> bytes:
    digest = hashlib.sha256(repr(version).encode())
    digest.update(content)
    return digest.digest()


def _unsealed(saved: dict[str, Any]) -> dict[str, Any]:
    version, content = saved.get('format_version'), saved.get('content')
    if not isinstance(content, bytes) or saved.get('checksum') != _checksum(version, content):
        raise InputError('The model file is damaged: its checksum is wrong. Copy it again, or fit again.')
    return pickle.loads(content)


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 called a codec a coder, kept the target's settings beside it, and chose no parents."""
    if state['table']:
        state['table']['unenforced'] = []
    if model := state['table'] and state['table']['model']:
        model['layout']['codecs'] = model['layout'].pop('coders')
        for step in model['layout']['steps']:
            step['codec'] = step.pop('coder')
        state['table']['backbone']['state']['parents'] = None
        if model['target']:
            kept = {name: model[name] for name in ('labelling', 'needs_counting')}
            model['target'] = {TAG: 'target', 'name': model['target'], **kept, **model['settings']}
    return state | {'class': 'PRROSynthesizer', 'subclass': None}
