"""Say which setting to lower when memory runs out."""

import contextlib
from collections.abc import Iterator

from sdv_prro.errors import LimitError

# PyTorch raises a plain RuntimeError on the CPU and on Apple GPUs.
SIGNS = ('out of memory', "can't allocate memory", 'not enough memory')
ADVICE = {
    'batch_rows': "while training. In backbone_options, lower 'batch_rows' or set 'lora' to True,",
    'sample_rows': "while reading or writing rows. In backbone_options, lower 'sample_rows',",
    'model': "while loading. Use device='cpu',",
}


@contextlib.contextmanager
def advice_on_memory(setting: str) -> Iterator[None]:
    """Raise a `LimitError` with the advice for `setting` in place of a failed allocation."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in SIGNS):
            raise
        message = f'The language model ran out of memory {ADVICE[setting]} or choose a smaller backbone.'
        raise LimitError(message) from error
