import functools
import os
import socket

import pytest

from tests.agents.home import AGENTS, AgentMachine
from tests.agents.model import mock_model

PROGRAMS = os.environ.get("AGENT_PROGRAMS")


@pytest.fixture(scope="session")
def model():
    if not PROGRAMS or [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("these tests need the namespace that `make test-agents` makes", pytrace=False)
    with mock_model() as server:
        yield server


@pytest.fixture
def machine_class(model):
    return functools.partial(AgentMachine, model=model)


@pytest.fixture(params=AGENTS)
def agent(request):
    return request.param
