import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from be_great import GReaT

from sdv_prro.backbones.pretrained.backbone import PretrainedBackbone
from sdv_prro.backbones.pretrained.great import backbone_from_great, great_columns
from sdv_prro.codecs.field import Field
from sdv_prro.errors import InputError
from sdv_prro.table.values import date_numbers
from tests.pretrained.great_models import fit_great
from tests.pretrained.helpers import CPU, distribution, sample

DAYS = date_numbers(pd.Series(pd.to_datetime(['2021-01-01', '2021-02-01', '2021-02-28'])))
FIELDS = [
    Field('kind', ['red', 'blue']),
    # No real size is a bin's label, and none falls in the middle bin.
    Field('size', ['15', '45', '75'], ordered=3, edges=np.array([10.0, 30, 60, 99])),
    Field('day', ['2021-01-15', '2021-02-15'], ordered=2, edges=DAYS),
]


def test_a_bin_gets_the_mass_of_the_numbers_in_it(great):
    backbone = backbone_from_great(great, FIELDS, CPU)
    assert distribution(backbone, [0])[0] > 0.8
    assert distribution(backbone, [1])[2] > 0.8
    assert distribution(backbone, [1]).sum() == pytest.approx(1)
    assert distribution(backbone, [0, 0])[0] == pytest.approx(0.85, abs=0.12)
    assert [column[0][0] for column in backbone.script.texts] == ['red', '15.0', '15/01/2021']


def test_the_users_model_and_random_state_are_left_alone(great):
    weights, state = (
        pickle.dumps([w.detach().numpy() for w in great.model.parameters()]),
        torch.get_rng_state(),
    )
    config = great.model.config.to_dict()
    saved = backbone_from_great(great, FIELDS, CPU).to_state()
    PretrainedBackbone.from_state(FIELDS, saved)
    assert weights == pickle.dumps([w.detach().numpy() for w in great.model.parameters()])
    assert config == great.model.config.to_dict()
    assert torch.equal(state, torch.get_rng_state())
    assert b'lone-secret' not in pickle.dumps(saved)


@pytest.mark.parametrize('settings', [{'bf16': True, 'use_cpu': True}, {'efficient_finetuning': 'lora'}])
@pytest.mark.filterwarnings('ignore:fan_in_fan_out')
def test_object_folder_and_saved_state_agree(tmp_path, settings):
    great = fit_great(tmp_path, 'gpt2', 64, epochs=2, learning_rate=1e-2, **settings)
    great.save(str(tmp_path / 'saved'))
    assert great_columns(tmp_path / 'saved') == great_columns(great) == ['kind', 'size', 'day']
    adopted = backbone_from_great(great, FIELDS, CPU)
    for other in (
        backbone_from_great(tmp_path / 'saved', FIELDS, CPU),
        PretrainedBackbone.from_state(FIELDS, adopted.to_state()),
    ):
        np.testing.assert_allclose(distribution(other, [0]), distribution(adopted, [0]), atol=1e-2)
        assert sample(other, 5).shape == (5, 3)


def test_what_is_not_a_fitted_great_is_refused(great, gpt2, tmp_path):
    for source, message in [
        (GReaT(gpt2), 'not been fitted'),
        (gpt2, 'Expected a fitted'),
        (42, 'Expected a fitted'),
        (tmp_path, 'not a folder'),
    ]:
        with pytest.raises(InputError, match=message):
            great_columns(source)
    with pytest.raises(InputError, match=r"'sise'\. Did you mean 'size'"):
        backbone_from_great(great, [Field('sise', ['1'])], CPU)
