"""The user's `backbone_options`."""

import dataclasses
import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import torch

from sdv_prro.backbones.kernels import cpu_has_bfloat16
from sdv_prro.errors import InputError, nearest

PRECISIONS = ('auto', 'bf16', 'fp32')


@dataclass(frozen=True)
class Options:
    """How to load, tune and run the model. `None` picks a value that suits the device."""

    # True, or keywords for `peft.LoraConfig`.
    lora: bool | dict[str, Any] = False
    batch_rows: int | None = None
    sample_rows: int | None = None
    learning_rate: float | None = None
    precision: str = 'auto'
    trust_remote_code: bool = False

    @classmethod
    def parse(cls, options: dict[str, Any] | None) -> 'Options':
        """Refuse unknown names and unusable values."""
        known = [field.name for field in dataclasses.fields(cls)]
        for name in options or {}:
            if name not in known:
                raise InputError(
                    f'Unknown backbone option {name!r}.{nearest(name, known)} '
                    f'The options are {", ".join(known)}.'
                )
        parsed = cls(**(options or {}))
        checks = {
            'lora': (isinstance(parsed.lora, bool | dict), 'True, False or a dict of LoraConfig keywords'),
            'batch_rows': (_unset_or_positive(parsed.batch_rows, Integral), 'a positive whole number'),
            'sample_rows': (_unset_or_positive(parsed.sample_rows, Integral), 'a positive whole number'),
            'learning_rate': (_unset_or_positive(parsed.learning_rate, Real), 'a positive number'),
            'precision': (parsed.precision in PRECISIONS, f'one of {PRECISIONS}'),
            'trust_remote_code': (isinstance(parsed.trust_remote_code, bool), 'True or False'),
        }
        for name, (is_valid, wanted) in checks.items():
            if not is_valid:
                raise InputError(f'Backbone option {name!r} must be {wanted}, not {getattr(parsed, name)!r}.')
        return parsed

    @property
    def uses_lora(self) -> bool:
        """An empty dict asks for LoRA with its defaults."""
        return self.lora is not False

    def dtype(self, device: torch.device) -> torch.dtype:
        """The type of matrix products: by default bfloat16 only where the hardware computes in it."""
        use_bfloat16 = self.precision == 'bf16' or (self.precision == 'auto' and _has_bfloat16(device))
        return torch.bfloat16 if use_bfloat16 else torch.float32


def _unset_or_positive(value: Any, kind: type) -> bool:
    return value is None or (isinstance(value, kind) and value is not True and math.inf > value > 0)  # type: ignore[operator]


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == 'cuda':
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == 'cpu' and cpu_has_bfloat16()
