import pytest

from syncd.destinations.vault import wrappings
from tests.destinations.vault.kit import KEY, Host, QuickMachine


@pytest.fixture(autouse=True)
def cheap_passphrases(monkeypatch):
    """A vault names its own cost, so real processes open these too. The frozen vault has the real cost."""
    monkeypatch.setattr(wrappings, "_COST", (64, 1, 1))


@pytest.fixture
def machine_class():
    return QuickMachine


@pytest.fixture
def host(remote):
    return Host(remote)


@pytest.fixture
def recovery_key(a, remote):
    """Machine `a` has made a vault at `remote`."""
    return a.start(remote, "--encrypt", env=KEY)["recovery_key"]


@pytest.fixture
def pair(a, b, remote, recovery_key):
    b.join(remote)
    return a, b
