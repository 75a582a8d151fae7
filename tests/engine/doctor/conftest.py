import pytest

from tests.support import InProcess


@pytest.fixture
def machine_class():
    return InProcess
