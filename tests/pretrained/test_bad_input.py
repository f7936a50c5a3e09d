import json
from pathlib import Path

import pytest
import torch
import transformers

from sdv_prro.codecs.field import Field
from sdv_prro.errors import InputError, LimitError
from tests.pretrained.helpers import create, fit, random_rows, sample
from tests.tiny_models import tiny_model


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'batch_size': 4}, "Did you mean 'batch_rows'"),
        ({'batch_rows': 0}, 'positive whole number'),
        ({'sample_rows': 2.5}, 'positive whole number'),
        ({'learning_rate': float('nan')}, 'positive number'),
        ({'precision': 'fp16'}, 'bf16'),
        ({'trust_remote_code': 'no'}, 'True or False'),
        ({'lora': 8}, 'LoraConfig'),
        ({'lora': {'rank': 8}}, "'lora' does not suit.*rank"),
        ({'lora': {'target_modules': ['absent']}}, "'lora' does not suit.*absent"),
    ],
)
def test_bad_options_are_named(gpt2, options, message):
    with pytest.raises(InputError, match=message):
        create(gpt2, **options)


def test_a_missing_model_says_what_to_give(tmp_path):
    for path in (tmp_path, tmp_path / 'absent'):
        with pytest.raises(InputError, match=r'Cannot load.*save_pretrained'):
            create(path)


def test_damaged_weights_are_refused(tmp_path):
    path = tiny_model(tmp_path)
    Path(path, 'model.safetensors').write_bytes(b'cut short')
    with pytest.raises(InputError, match='Cannot load'):
        create(path)


def test_a_folder_without_a_tokenizer_is_refused(tmp_path):
    path = tiny_model(tmp_path)
    for file in Path(path).glob('tokenizer*'):
        file.unlink()
    with pytest.raises(InputError, match='tokenizer'):
        create(path)


@pytest.mark.parametrize('family', ['t5', 'bart', 'distilbert'])
def test_other_kinds_of_model_are_refused_before_their_weights_are_read(tmp_path, family):
    transformers.AutoConfig.for_model(family).save_pretrained(tmp_path)
    with pytest.raises(InputError, match='not a causal language model'):
        create(tmp_path)


def test_an_encoder_that_loads_as_a_decoder_is_refused(tmp_path):
    with pytest.raises(InputError, match='not a causal language model'):
        create(tiny_model(tmp_path, 'bert'))


def test_a_short_context_names_the_longest_column(tmp_path):
    fields = [Field('age', ['1', '2']), Field('essay', ['short', 'word ' * 40])]
    with pytest.raises(LimitError, match=r"holds 32.*'essay'"):
        create(tiny_model(tmp_path, context=32), fields)


def test_a_models_own_code_is_not_run_unasked(tmp_path):
    path = Path(tiny_model(tmp_path))
    config = json.loads((path / 'config.json').read_text())
    config |= {'model_type': 'own', 'auto_map': {'AutoConfig': 'own.OwnConfig'}}
    (path / 'config.json').write_text(json.dumps(config))
    (path / 'own.py').write_text('raise SystemExit("the code ran")')
    with pytest.raises(InputError, match='trust_remote_code'):
        create(path)


@pytest.mark.parametrize(
    'error',
    [
        torch.OutOfMemoryError('CUDA out of memory.'),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
    ],
)
def test_lack_of_memory_names_the_setting(gpt2, error):
    def fail(*_):
        raise error

    backbone = create(gpt2)
    backbone.network.model.get_input_embeddings().weight.register_hook(fail)
    with pytest.raises(LimitError, match='batch_rows'):
        fit(backbone, random_rows(20), epochs=1)
    backbone.network.model.register_forward_pre_hook(fail)
    with pytest.raises(LimitError, match='sample_rows'):
        sample(backbone, 2)
