"""From the options `backbone` and `device` to a backbone. Language models are imported only when named."""

import os
from typing import Any

import numpy as np
import torch

from sdv_prro.backbones.compact import CompactBackbone
from sdv_prro.backbones.contract import Backbone
from sdv_prro.backbones.parents import choose_parents
from sdv_prro.backbones.training import TrainingRows
from sdv_prro.codecs.field import Field
from sdv_prro.errors import InputError


def pick_device(device: Any) -> torch.device:
    """The device that an option names."""
    if device == 'auto':
        return torch.device('cuda' if torch.cuda.is_available() else 'cpu')
    try:
        chosen = torch.device(device)
    except (RuntimeError, TypeError) as error:
        raise InputError(f"device must be 'auto', 'cpu' or 'cuda', not {device!r}.") from error
    if chosen.type == 'cpu' or (chosen.type == 'cuda' and (chosen.index or 0) < torch.cuda.device_count()):
        return chosen
    raise InputError(f"device is {device!r}, but this machine has no such CUDA device. Use 'auto' or 'cpu'.")


def check_backbone(name: str | os.PathLike[str], options: dict[str, Any] | None) -> None:
    """Raise unless the backbone takes these options."""
    if name != 'compact':
        from sdv_prro.backbones.pretrained.options import Options

        Options.parse(options)
    elif options:
        raise InputError("backbone_options are for a pretrained backbone; 'compact' takes none.")


def new_backbone(
    name: str | os.PathLike[str],
    options: dict[str, Any] | None,
    device: torch.device,
    fields: list[Field],
    shares: list[np.ndarray],
    rows: TrainingRows,
    great: Any = None,
) -> Backbone:
    """An untrained backbone for these rows and token shares, or that of a fitted be-great model."""
    if great is not None:
        from sdv_prro.backbones.pretrained.great import backbone_from_great

        return backbone_from_great(great, fields, device, options)
    if name == 'compact':
        size = rows.effective_rows
        return CompactBackbone.create(fields, shares, size, choose_parents(fields, rows.tokens, size)).to(
            device
        )
    from sdv_prro.backbones.pretrained.backbone import PretrainedBackbone

    return PretrainedBackbone.create(name, fields, options, device)


def backbone_state(backbone: Backbone) -> dict[str, Any]:
    """A backbone as plain state, with the names of the steps that it reads."""
    return {
        'kind': 'compact' if isinstance(backbone, CompactBackbone) else 'pretrained',
        'steps': [field.name for field in backbone.fields],
        'state': backbone.to_state(),
    }


def load_backbone(saved: dict[str, Any], fields: list[Field], device: torch.device) -> Backbone:
    """The inverse of `backbone_state`. `fields` are those of all the steps of a row."""
    read = [field for field in fields if field.name in saved['steps']]
    if saved['kind'] == 'compact':
        return CompactBackbone.from_state(read, saved['state']).to(device)
    from sdv_prro.backbones.pretrained.backbone import PretrainedBackbone

    return PretrainedBackbone.from_state(read, saved['state'], device)
