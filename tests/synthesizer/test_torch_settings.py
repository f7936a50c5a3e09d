"""The user's torch settings and ours leave each other alone. No test here needs a GPU."""

import copy

import pytest
import torch

from sdv_prro import UtilityReport
from sdv_prro.backbones.choice import backbone_state, load_backbone
from sdv_prro.backbones.pretrained import options
from tests.synthesizer.helpers import fit, given, sample
from tests.tiny_models import tiny_model


@pytest.fixture(autouse=True)
def _restore_default_dtype():
    yield
    torch.set_default_dtype(torch.float32)


def test_the_default_dtype_and_no_grad_have_no_effect(real, backbone):
    def rows():
        synthesizer = copy.deepcopy(fit(real.head(300), target='churn', **backbone | {'epochs': 1}))
        scores = synthesizer.log_prob({'t': real.head(5)})['t']
        return sample(synthesizer, 1000), given(synthesizer, 5, age=40), scores

    expected = rows()
    torch.set_default_dtype(torch.float64)
    with torch.no_grad():
        assert all(new.equals(old) for new, old in zip(rows(), expected))
    assert torch.get_default_dtype() == torch.float64


def test_the_default_dtype_has_no_effect_on_a_report(real):
    def score():
        report = UtilityReport(target='churn', models=['DeepFM'], resamples=20)
        report.generate(real[:300], real[300:600], holdout_data=real[600:], verbose=False)
        return report.get_score()

    expected = score()
    torch.set_default_dtype(torch.float64)
    assert score() == expected


def test_a_fit_on_the_cpu_touches_no_gpu(real, monkeypatch):
    touched = []
    monkeypatch.setattr(torch.cuda, 'device_count', lambda: 2)
    for name in ('get_rng_state', 'set_rng_state', 'manual_seed', 'manual_seed_all', '_lazy_init'):
        monkeypatch.setattr(torch.cuda, name, lambda *arguments, name=name: touched.append(name))
    state = torch.get_rng_state()
    sample(copy.deepcopy(fit(real, target='churn', device='cpu', epochs=1)))
    assert touched == []
    assert torch.get_rng_state().equal(state)


def test_a_loaded_language_model_takes_the_precision_of_its_device(real, tmp_path, monkeypatch):
    """The `meta` device stands in for a GPU that computes in bfloat16."""
    monkeypatch.setattr(options, '_has_bfloat16', lambda device: device.type == 'meta')
    backbone = fit(real.head(50), backbone=tiny_model(tmp_path), epochs=1)._table.model.writer.backbone
    moved = load_backbone(backbone_state(backbone), backbone.fields, torch.device('meta'))
    assert (backbone.network.dtype, moved.network.dtype) == (torch.float32, torch.bfloat16)
    assert torch.bfloat16 in {weight.dtype for weight in moved.parameters()}
