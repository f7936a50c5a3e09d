"""Explain the options that SDV's own synthesizers take and ours does not."""

import functools
from typing import Any, TypeVar

from sdv_prro.errors import InputError

_Class = TypeVar('_Class', bound=type)

ONLY_COPULAS = (
    'is only for copulas. PRROSynthesizer fits no named distribution: it learns the shape of each column '
    'from its quantiles.'
)
_NETWORK_OPTIONS = (
    'embedding_dim', 'generator_dim', 'discriminator_dim', 'generator_lr', 'generator_decay',
    'discriminator_lr', 'discriminator_decay', 'discriminator_steps', 'log_frequency', 'pac',
    'compress_dims', 'decompress_dims', 'l2scale', 'loss_factor', 'batch_size',
)  # fmt: skip
_REASONS = {
    **dict.fromkeys(('numerical_distributions', 'default_distribution'), f'{ONLY_COPULAS} Leave it out.'),
    **dict.fromkeys(
        _NETWORK_OPTIONS, 'is only for CTGAN or TVAE. PRROSynthesizer sizes its own training. Leave it out.'
    ),
    **dict.fromkeys(('enable_gpu', 'cuda'), "is only for CTGAN or TVAE. Pass device='cpu' or device='cuda'."),
}


def explains_other_options(cls: _Class) -> _Class:
    """Make a class's constructor say why it lacks such an option, in place of Python's `TypeError`."""
    construct = vars(cls)['__init__']

    @functools.wraps(construct)
    def checked(self: Any, *arguments: Any, **options: Any) -> None:
        if others := [name for name in options if name in _REASONS]:
            raise InputError(f'{others[0]} {_REASONS[others[0]]}')
        construct(self, *arguments, **options)

    cls.__init__ = checked  # type: ignore[misc]
    return cls
