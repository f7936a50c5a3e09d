import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from sdv_prro.backbones.pretrained.backbone import PretrainedBackbone
from sdv_prro.codecs.field import Field
from tests.pretrained.helpers import FIELDS, create, distribution, fit, linked_rows, log_probs, sample
from tests.tiny_models import tiny_model


@pytest.mark.parametrize(
    ('family', 'options'),
    [('gpt2', {}), ('llama', {'precision': 'bf16'}), ('gpt2', {'lora': True}), ('llama', {'lora': {'r': 8}})],
)
def test_fine_tuning_learns_a_link_that_survives_saving(tmp_path, monkeypatch, family, options):
    path = tiny_model(tmp_path / 'models', family)
    monkeypatch.chdir(tmp_path)
    backbone = create(path, learning_rate=5e-3, batch_rows=16, **options)
    fit(backbone, linked_rows(300), epochs=6)
    backbone.calibrate(
        [np.bincount(c, minlength=len(f.labels)) / 300 for c, f in zip(linked_rows(300).T, FIELDS)],
        np.random.default_rng(0),
    )
    rows = sample(backbone, 200)
    assert (rows[:, 3] == rows[:, 0]).mean() > 0.85

    shutil.rmtree(tmp_path / 'models')
    saved = pickle.dumps(backbone.to_state())
    assert b'torch._utils' not in saved and b'sdv_prro.' not in saved
    np.testing.assert_array_equal(
        sample(PretrainedBackbone.from_state(FIELDS, pickle.loads(saved)), 200), rows
    )
    assert not os.listdir()


def test_lora_trains_only_adapters(gpt2):
    trained = [name for name, weight in create(gpt2, lora=True).named_parameters() if weight.requires_grad]
    assert trained and all('lora' in name for name in trained)


def test_the_rule_loss_is_the_log_of_the_allowed_mass(folder):
    backbone = create(folder)
    allowed = np.array([[True, False, True, False, False, True, True]])
    _, rule_loss = backbone(torch.tensor([[2, 1, 0, 0]]), {3: torch.as_tensor(allowed)})
    rule_loss.sum().backward()
    assert rule_loss.item() == pytest.approx(
        -np.log(distribution(backbone, [2, 1, 0]) @ allowed[0]), abs=1e-4
    )
    assert all(weight.grad.isfinite().all() for weight in backbone.parameters())


TEAM_SCRIPT = """
import sys
import numpy as np
import torch.distributed as distributed
from tests.pretrained.helpers import create, fit, linked_rows, log_probs
from sdv_prro.errors import InputError

rank, store, model = int(sys.argv[1]), sys.argv[2], sys.argv[3]
distributed.init_process_group('gloo', f'file://{store}', rank=rank, world_size=2)
backbone = create(model, batch_rows=7, learning_rate=1e-3)
fit(backbone, linked_rows(40), epochs=2)
np.save(f'{store}-{rank}.npy', log_probs(backbone, linked_rows(40)))
# One process is out of time at once, and one has no row to work on.
assert len(fit(create(model, batch_rows=1), linked_rows(40), seconds=[1e-9, 600][rank])) == 1
try:
    fit(create(model), linked_rows(40)[rank:], epochs=1)
except InputError as error:
    print(error)
distributed.destroy_process_group()
"""


@pytest.mark.skipif(sys.platform != 'linux', reason='names the loopback interface')
def test_two_processes_train_as_one(gpt2, tmp_path, request):
    shared = os.environ | {'WORLD_SIZE': '2', 'GLOO_SOCKET_IFNAME': 'lo', 'OMP_NUM_THREADS': '1'}
    shared |= {'MASTER_ADDR': '127.0.0.1', 'LOCAL_WORLD_SIZE': '2'}
    processes = [
        subprocess.Popen(
            [sys.executable, '-c', TEAM_SCRIPT, rank, tmp_path / 'store', gpt2],
            env=shared | {'RANK': rank, 'LOCAL_RANK': rank},
            cwd=request.config.rootpath,
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in '01'
    ]
    for process in processes:
        request.addfinalizer(process.kill)
    alone = create(gpt2, batch_rows=7, learning_rate=1e-3)
    fit(alone, linked_rows(40), epochs=2)
    for process in processes:
        assert 'same data and random_state' in process.communicate(timeout=240)[0]
    first, second = (np.load(tmp_path / f'store-{rank}.npy') for rank in '01')
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first, log_probs(alone, linked_rows(40)), atol=1e-3)


def test_distilgpt2_learns_what_it_could_not_know():
    fields = [Field('country', ['France', 'Japan']), Field('capital', ['Tokyo', 'Paris'])]
    backbone = create('distilbert/distilgpt2', fields, precision='auto')
    assert distribution(backbone, [0])[1] > 0.5
    fit(backbone, np.tile([[0, 0], [1, 1]], (16, 1)), epochs=5)
    assert distribution(backbone, [0])[0] > 0.8
    assert distribution(backbone, [1])[1] > 0.8


OWN_CODE = """
from transformers import LlamaConfig, LlamaForCausalLM

class OwnConfig(LlamaConfig):
    model_type = 'own'

class OwnModel(LlamaForCausalLM):
    config_class = OwnConfig
"""


def test_a_trusted_models_own_code_is_saved_with_it(tmp_path, monkeypatch):
    monkeypatch.setattr('transformers.dynamic_module_utils.HF_MODULES_CACHE', str(tmp_path / 'modules'))
    monkeypatch.setattr(sys, 'path', [*sys.path])
    path = Path(tiny_model(tmp_path, 'llama'))
    classes = {'AutoConfig': 'own.OwnConfig', 'AutoModelForCausalLM': 'own.OwnModel'}
    config = json.loads((path / 'config.json').read_text()) | {'model_type': 'own', 'auto_map': classes}
    (path / 'config.json').write_text(json.dumps(config))
    (path / 'own.py').write_text(OWN_CODE)
    backbone = create(path, trust_remote_code=True)
    state = backbone.to_state()
    shutil.rmtree(path)
    loaded = PretrainedBackbone.from_state(FIELDS, state)
    assert type(loaded.network.model).__name__ == 'OwnModel'
    np.testing.assert_array_equal(sample(loaded, 20), sample(backbone, 20))
