import pytest

from tests.reports.helpers import customers, judge


@pytest.fixture
def real():
    return customers(400, 0)


@pytest.fixture
def synthetic():
    return customers(400, 1)


@pytest.fixture
def validation():
    return customers(600, 2)


@pytest.fixture(scope='session')
def report():
    return judge(customers(400, 0), customers(400, 1), customers(600, 2), customers(400, 3))
