import os

import pytest

from tests.destinations.vault.kit import KEY, QuickMachine
from tests.gitea.server import gitea_server

PROGRAM = os.environ.get("GITEA_PROGRAM")


@pytest.fixture(scope="session")
def gitea():
    if not PROGRAM:
        pytest.fail("these tests need the namespace that `make test-hosts` makes", pytrace=False)
    with gitea_server(PROGRAM) as server:
        yield server


@pytest.fixture
def machine_class(gitea):
    class LoggedIn(QuickMachine):
        def __init__(self, home, name):
            super().__init__(home, name)
            gitea.log_in(self)

    return LoggedIn


@pytest.fixture(params=[False, True], ids=["plain", "encrypted"])
def encrypted(request):
    return request.param


@pytest.fixture
def start(encrypted):
    """Sets up a first machine, plain or encrypted."""
    return lambda machine, *args: machine.start(*args, "--encrypt", env=KEY) if encrypted else machine.start(*args)


@pytest.fixture
def join(encrypted):
    return lambda machine, url: machine.join(url, env=KEY if encrypted else {})


@pytest.fixture
def repository(gitea):
    """Private and empty."""
    return gitea.create()


@pytest.fixture
def pair(a, b, repository, start, join):
    start(a, repository.url)
    join(b, repository.url)
    return a, b
