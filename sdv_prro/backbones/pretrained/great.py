"""Adopt a model that be-great fitted, without training it again."""

import copy
import json
import os
from pathlib import Path
from typing import Any

import torch

from sdv_prro.backbones.pretrained import loading
from sdv_prro.backbones.pretrained.backbone import PretrainedBackbone, fit_to_script
from sdv_prro.backbones.pretrained.great_texts import great_texts
from sdv_prro.backbones.pretrained.memory import advice_on_memory
from sdv_prro.backbones.pretrained.options import Options
from sdv_prro.backbones.pretrained.script import Script
from sdv_prro.codecs.field import Field
from sdv_prro.errors import InputError, nearest


def great_columns(model_or_folder: Any) -> list[str]:
    """The columns that a `be_great.GReaT`, or the one saved in a folder, was fitted on."""
    return [str(column) for column in _attributes(model_or_folder)['columns']]


def backbone_from_great(
    model_or_folder: Any, fields: list[Field], device: torch.device, options: dict[str, Any] | None = None
) -> PretrainedBackbone:
    """A backbone with a copy of the model's weights, and none of the real values that be-great keeps."""
    parsed = Options.parse(options)
    attributes, columns = _attributes(model_or_folder), great_columns(model_or_folder)
    for field in fields:
        if field.name not in columns:
            hint = nearest(field.name, columns)
            raise InputError(f'The GReaT model was not fitted on the column {field.name!r}.{hint}')
    with advice_on_memory('model'), torch.random.fork_rng(devices=[]):
        model, tokenizer = _weights(model_or_folder, attributes, parsed)
        texts = [great_texts(field, attributes, model, tokenizer) for field in fields]
        script = Script(tokenizer, [field.name for field in fields], texts)
        backbone = PretrainedBackbone(fields, script, fit_to_script(model, script), parsed, device)
    backbone.network.freeze()
    return backbone


def _attributes(source: Any) -> dict[str, Any]:
    if isinstance(source, str | os.PathLike):
        try:
            attributes = json.loads(Path(source, 'config.json').expanduser().read_text(encoding='utf-8'))
        except (OSError, ValueError) as error:
            raise InputError(f'{str(source)!r} is not a folder that GReaT.save wrote: {error}') from error
    else:
        attributes = getattr(source, '__dict__', {})
    if not isinstance(attributes, dict) or not {'llm', 'columns', 'num_cols'} <= attributes.keys():
        raise InputError(
            'Expected a fitted be_great.GReaT, or the folder that its save method wrote. To fit one, install '
            "be-great, which is this package's extra 'great'."
        )
    if not attributes['columns']:
        raise InputError('The GReaT model has not been fitted. Call its fit method first.')
    return attributes


def _weights(source: Any, attributes: dict[str, Any], options: Options) -> tuple[Any, Any]:
    """Our own model, with adapters folded in, and its tokenizer."""
    import peft

    if isinstance(source, str | os.PathLike):
        # GReaT.load_from_dir would offer to run remote code, and cannot be told not to.
        model, tokenizer = loading.load(attributes['llm'], options.trust_remote_code)
        folder = Path(source).expanduser()
        with loading.loading(str(folder)):
            if (folder / 'lora_adapter').is_dir():
                model = peft.PeftModel.from_pretrained(model, folder / 'lora_adapter', torch_device='cpu')
            else:
                model.load_state_dict(torch.load(folder / 'model.pt', map_location='cpu', weights_only=True))
    else:
        model, tokenizer = copy.deepcopy((source.model, source.tokenizer))
        # A Trainer in mixed precision leaves its own wrapper on the model.
        vars(model).pop('forward', None)
        vars(model).pop('_original_forward', None)
    model = model.cpu().float()
    return (model.merge_and_unload() if isinstance(model, peft.PeftModel) else model).eval(), tokenizer
