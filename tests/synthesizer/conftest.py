import pytest

from tests.synthesizer.helpers import customers, fit
from tests.tiny_models import tiny_model


@pytest.fixture(scope='session')
def real():
    return customers()


@pytest.fixture(scope='session')
def _fitted(real):
    return fit(real, target='churn')


@pytest.fixture
def fitted(_fitted):
    _fitted.reset_sampling(random_state=0)
    return _fitted


@pytest.fixture(scope='session', params=['compact', 'pretrained'])
def backbone(request, tmp_path_factory):
    """The options of each backbone."""
    if request.param == 'compact':
        return {}
    return {
        'backbone': tiny_model(tmp_path_factory.mktemp('model')),
        'backbone_options': {'learning_rate': 5e-3, 'batch_rows': 32},
        'epochs': 4,
    }
