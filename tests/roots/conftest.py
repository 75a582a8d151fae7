import pytest

from tests.roots.people import Person


@pytest.fixture
def solo(a):
    return Person(a)


@pytest.fixture
def ann(a, remote):
    return Person(a, remote)


@pytest.fixture
def bob(b, remote):
    return Person(b, remote)
