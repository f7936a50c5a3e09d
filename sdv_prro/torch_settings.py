"""Keep torch's global settings from reaching our networks, and our seeds from reaching the user's program."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def standard_settings() -> Iterator[None]:
    """Create tensors in float32 and record gradients, whatever the program has set."""
    dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        torch.set_default_dtype(dtype)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the CPU's generator, which draws all first weights. `torch.manual_seed` would seed every GPU."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
