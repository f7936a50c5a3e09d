import pytest

from tests.pretrained.great_models import fit_great
from tests.tiny_models import tiny_model


@pytest.fixture(scope='session')
def gpt2(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp('models'), 'gpt2')


@pytest.fixture(scope='session', params=['gpt2 bytes', 'gpt2 greedy', 'llama pieces', 'llama bytes'])
def folder(request, tmp_path_factory):
    family, style = request.param.split()
    return tiny_model(tmp_path_factory.mktemp('models'), family, style=style)


@pytest.fixture(scope='session')
def great(tmp_path_factory):
    return fit_great(tmp_path_factory.mktemp('great'), 'llama', 320, epochs=25, learning_rate=1e-2)
