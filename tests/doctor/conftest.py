import pytest

from tests.support import InProcess


@pytest.fixture
def a(tmp_path):
    machine = InProcess(tmp_path / "a", "a")
    yield machine
    machine.stop_daemons()
