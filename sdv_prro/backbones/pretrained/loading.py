"""Read a model and its tokenizer from a hub, a folder or saved bytes, and write them back."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from sdv_prro.errors import InputError

EXAMPLE = "'distilbert/distilgpt2'"


def not_causal(name: str) -> InputError:
    """The error for a model that does not write left to right."""
    return InputError(f'{name!r} is not a causal language model. Choose a decoder such as {EXAMPLE}.')


def load(name: str, trust_remote_code: bool) -> tuple[Any, Any]:
    """The model, in float32 on the CPU, and its tokenizer."""
    # An explicit False also keeps transformers from asking on the terminal.
    trust = {'trust_remote_code': trust_remote_code}
    with loading(name):
        config = transformers.AutoConfig.from_pretrained(name, **trust)
        is_listed = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        if config.is_encoder_decoder or not (is_listed or hasattr(config, 'auto_map')):
            raise not_causal(name)
        if getattr(config, 'activation_function', None) == 'gelu_new':
            # The same function, in one kernel instead of eight.
            config.activation_function = 'gelu_pytorch_tanh'
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **trust)
        if not tokenizer.encode('a', add_special_tokens=False):
            raise InputError(f'{name!r} has no tokenizer. Save one there with tokenizer.save_pretrained.')
        causal = transformers.AutoModelForCausalLM
        return causal.from_pretrained(name, config=config, dtype=torch.float32, **trust), tokenizer


@contextlib.contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn a failure to read the model `name` into advice."""
    try:
        with _no_progress_bars() if Path(name).is_dir() else contextlib.nullcontext():
            yield
    except InputError:
        raise
    except (OSError, ValueError, SafetensorError) as error:
        if 'trust_remote_code' in str(error):
            raise InputError(
                f'{name!r} needs to run its own Python code. If you trust that code, pass '
                "backbone_options={'trust_remote_code': True}."
            ) from error
        raise InputError(
            f"Cannot load the language model {name!r}. Give 'compact', a model on the Hugging Face hub such "
            f'as {EXAMPLE}, or a folder written by save_pretrained; for a gated model, log in first. '
            f'The cause: {str(error).strip().splitlines()[0]}'
        ) from error


def to_files(model: Any, tokenizer: Any) -> dict[str, bytes]:
    """The contents of a model folder."""
    with tempfile.TemporaryDirectory() as folder, _no_progress_bars():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder, save_jinja_files=False)
        return {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir()) if path.is_file()}


def from_files(files: dict[str, bytes], trust_remote_code: bool) -> tuple[Any, Any]:
    """The inverse of `to_files`."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, Path(name).name).write_bytes(content)
        model, tokenizer = load(folder, trust_remote_code)
        for parameter in model.parameters():
            # Weights may be mapped from the file that is about to go.
            parameter.data = parameter.data.clone()
    return model, tokenizer


@contextlib.contextmanager
def _no_progress_bars() -> Iterator[None]:
    were_shown = transformers.logging.is_progress_bar_enabled()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        if were_shown:
            transformers.logging.enable_progress_bar()
