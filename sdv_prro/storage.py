"""The format version of a saved synthesizer, its one loader, and the migration of older formats.

A saved file is a pickle that calls `sdv_prro.storage.load`, so that name never moves. Everything else in it
is built-in types and the libraries' own stable formats, but for objects that the user supplied.
"""

from typing import Any

import sdv_prro
from sdv_prro.errors import InputError
from sdv_prro.state import TAG

FORMAT_VERSION = 2


def load(state: dict[str, Any]) -> Any:
    """The synthesizer that saved this state. Its class is found by its public name, wherever it lives."""
    if state['format_version'] > FORMAT_VERSION:
        raise InputError(
            f'This model is in format {state["format_version"]}, and this release of sdv-prro reads up to '
            f'format {FORMAT_VERSION}. Upgrade sdv-prro.'
        )
    if state['format_version'] == 1:
        state = _from_format_1(state)
    return getattr(sdv_prro, state['class'])._from_state(state)


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 called a codec a coder, kept the target's settings beside it, and chose no parents."""
    if model := state['table'] and state['table']['model']:
        model['layout']['codecs'] = model['layout'].pop('coders')
        for step in model['layout']['steps']:
            step['codec'] = step.pop('coder')
        state['table']['backbone']['state']['parents'] = None
        if model['target']:
            kept = {name: model[name] for name in ('labelling', 'needs_counting')}
            model['target'] = {TAG: 'target', 'name': model['target'], **kept, **model['settings']}
    return state | {'class': 'PRROSynthesizer'}
