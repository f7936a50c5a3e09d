"""The quickest way to run a dense layer on this machine."""

import contextlib
import functools
from pathlib import Path

import torch

# Below this many rows, choosing a special kernel takes longer than it saves.
MANY_ROWS = 768


@functools.cache
def cpu_has_bfloat16() -> bool:
    """Whether Linux reports a processor that computes in bfloat16. Emulating it is slower than float32."""
    description = Path('/proc/cpuinfo')
    return description.is_file() and b'avx512_bf16' in description.read_bytes()


def half_precision(inputs: torch.Tensor) -> contextlib.AbstractContextManager[object]:
    """Train in bfloat16 where the processor has it and the batch is large enough to gain."""
    if inputs.is_cpu and len(inputs) >= MANY_ROWS and cpu_has_bfloat16():
        return torch.autocast('cpu', torch.bfloat16)
    return contextlib.nullcontext()


def linear(
    inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None, relu: bool = False
) -> torch.Tensor:
    """`inputs @ weight.T + bias`. For inference on many rows, this calls oneDNN through a private operator.

    With `functional.linear` alone, sampling takes 5 to 45% longer on an AMD EPYC (`benchmarks.own_code`).
    """
    is_plain = torch.is_grad_enabled() or torch.is_autocast_enabled('cpu') or not inputs.is_cpu
    if is_plain or max(len(inputs), len(weight)) < MANY_ROWS or not torch.backends.mkldnn.is_available():
        outputs = torch.nn.functional.linear(inputs, weight, bias)
        return outputs.relu_() if relu else outputs
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, 'relu' if relu else 'none', [], '')
