"""The language model itself: its vocabulary, its precision, LoRA, and the two ways to run it."""

import functools
from typing import Any

import numpy as np
import torch
from transformers.pytorch_utils import Conv1D

from sdv_prro.backbones.pretrained import attention
from sdv_prro.errors import InputError

LORA_DEFAULTS: dict[str, Any] = {'r': 16, 'lora_alpha': 32, 'target_modules': 'all-linear'}


class Network(torch.nn.Module):
    """A causal model whose matrix products run in `dtype`. It is *packed* if it uses tree attention."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model.eval()
        self.dtype = torch.float32
        self._stock_attention = model.config._attn_implementation
        self._has_adapters = False
        head = model.get_output_embeddings()
        head.forward = functools.partial(_linear_in_float32, head)

    def train(self, mode: bool = True) -> 'Network':
        """Dropout stays off: it is slow on a CPU, and early stopping does its job."""
        return self

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return self.model.device

    @property
    def is_packed(self) -> bool:
        """Whether `packed` can be used, rather than `padded`."""
        return self.model.config._attn_implementation == attention.NAME

    def set_packed(self, packed: bool) -> None:
        """Switch to tree attention, if the architecture has a place for it, or back."""
        if self.model._can_set_attn_implementation():
            self.model.set_attn_implementation(attention.NAME if packed else self._stock_attention)

    def packed(
        self, pieces: np.ndarray, positions: np.ndarray, kept: np.ndarray, plan: attention.AttentionPlan
    ) -> torch.Tensor:
        """[kept, vocabulary]: the logits at the places `kept` of one packed sequence."""
        position_ids, places = (torch.as_tensor(x, device=self.device) for x in (positions[None], kept))
        return self._run(pieces[None], position_ids=position_ids, logits_to_keep=places, tree_plan=plan)[0]

    def padded(self, pieces: np.ndarray) -> torch.Tensor:
        """[rows, length, vocabulary], without a cache. A causal model never sees padding on the right."""
        return self._run(pieces)

    def add_adapters(self, settings: dict[str, Any]) -> None:
        """Freeze the model and train LoRA adapters instead."""
        import peft

        is_transposed = any(isinstance(module, Conv1D) for module in self.model.modules())
        layout: dict[str, Any] = {'fan_in_fan_out': is_transposed}
        try:
            config = peft.LoraConfig(**LORA_DEFAULTS | layout | settings)
            self.model = peft.LoraModel(self.model, config, 'default').eval()
        except (TypeError, ValueError) as error:
            raise InputError(f"Backbone option 'lora' does not suit this model: {error}") from error
        self._has_adapters = True
        self._cast_frozen_weights()

    def freeze(self) -> None:
        """End training: fold adapters in, and keep the weights in the type that they are used in."""
        if self._has_adapters:
            self.model, self._has_adapters = self.model.float().merge_and_unload(), False
        self.zero_grad()
        self.requires_grad_(False)
        self._cast_frozen_weights()

    def _cast_frozen_weights(self) -> None:
        head = self.model.get_output_embeddings()
        for module in self.model.modules():
            is_linear = isinstance(module, torch.nn.Linear | Conv1D) and module is not head
            if is_linear and not module.weight.requires_grad:
                module.to(self.dtype)

    def _run(self, pieces: np.ndarray, **inputs: Any) -> torch.Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            return self.model(torch.as_tensor(pieces, device=self.device), use_cache=False, **inputs).logits


def keep_pieces(model: Any, pieces: list[int]) -> None:
    """Cut the vocabulary down to `pieces`, renumbered from zero: no other logit is computed or trained."""
    embedding, head = model.get_input_embeddings(), model.get_output_embeddings()
    if pieces[-1] >= embedding.num_embeddings:
        raise InputError('The tokenizer has more tokens than the model. Use the one it was trained with.')
    with torch.no_grad():
        # A set, since the two layers may share their weight.
        for parameter in {*embedding.parameters(), *head.parameters()}:
            parameter[: len(pieces)] = parameter[pieces]
    embedding.padding_idx = None
    for config in (model.config, model.config.get_text_config(), model.generation_config):
        config.pad_token_id = config.bos_token_id = config.eos_token_id = None
    model.resize_token_embeddings(len(pieces))


def _linear_in_float32(layer: torch.nn.Linear, hidden: torch.Tensor) -> torch.Tensor:
    # GPT-2's logits lie near -100, where bfloat16 values are 0.5 apart.
    with torch.autocast(hidden.device.type, enabled=False):
        return torch.nn.functional.linear(hidden.float(), layer.weight, layer.bias)
