"""syncd against a real Gitea, with and without encryption."""

import pytest

from tests.destinations.vault.kit import MEMORY

pytestmark = pytest.mark.hosts


def test_two_machines_sync_through_a_private_repository_with_a_token(pair, repository):
    a, b = pair
    b.remember("third")
    status = a.json("sync")
    assert a.live() == b.live() and "- third" in a.read(MEMORY) and not status["notes"]
    assert {each["name"] for each in a.json("status")["machines"]} == {"a", "b"}
    a.run("verify")
