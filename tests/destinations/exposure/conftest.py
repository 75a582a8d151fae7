import pytest

from tests.destinations.exposure.forge import serving, stay_on_loopback


@pytest.fixture
def forge(tmp_path):
    with serving(tmp_path / "forge") as server:
        yield server


@pytest.fixture
def a(a):
    a.add_skill("one")
    stay_on_loopback(a)
    return a
