"""A repository that anyone can read, on a real Gitea."""

import pytest

from tests.destinations.vault.kit import KEY
from tests.support import codes, git

pytestmark = pytest.mark.hosts


def on_github(machine, repository):
    """An SSH address on github.com. Both it and its HTTPS twin lead to Gitea."""
    for prefix in ("git@github.com:", "https://github.com/"):
        setting = f"url.{repository.server.url}/.insteadOf"
        git("config", "--file", machine.home / ".gitconfig", "--add", setting, prefix)
    return f"git@github.com:{repository.name}.git"


@pytest.fixture(params=["http", "ssh"])
def address(request, a):
    return lambda repository: repository.url if request.param == "http" else on_github(a, repository)


def test_nothing_goes_to_a_public_repository_in_plain_text_without_a_yes(gitea, a, address):
    repository = gitea.create(private=False)
    a.add_skill("one")
    assert a.fails("init", address(repository))["code"] == "public-remote"
    a.run("backup", code=None)
    assert not repository.git("for-each-ref")
    a.run("init", address(repository), "--yes")
    assert repository.git("rev-parse", "main") == a.git("rev-parse", "main")


def test_a_repository_that_becomes_public_is_reported(a, repository, address):
    assert "public-remote" not in codes(a.start(address(repository))["notes"])
    repository.change(private=False)
    assert "public-remote" in codes(a.json("verify")["notes"])
    assert "public-remote" in codes(a.json("status")["notes"])
    repository.change(private=True)
    assert "public-remote" not in codes(a.json("verify")["notes"])


def test_a_vault_may_be_public_and_restores_with_no_login(gitea, a, b):
    repository = gitea.create(private=False)
    assert "public-remote" not in codes(a.start(repository.url, "--encrypt", env=KEY)["notes"])
    (b.home / ".gitconfig").unlink()
    b.run("restore", repository.url, "--to", "out", env=KEY)
    assert [path.read_text() for path in (b.home / "out").rglob("MEMORY.md")] == [a.read("notes/MEMORY.md")]
