"""What a release knew of a destination still counts after an upgrade."""

import pytest

from tests.destinations.exposure.forge import serving
from tests.promises.versions import Installation
from tests.support import codes, git


@pytest.fixture
def a(old, tmp_path):
    a = Installation(tmp_path / "a", old)
    a.add_skill("one")
    return a


@pytest.mark.parametrize("spelling", ["{}/link", "{}/remote.git", "file://{}/remote"])
def test_a_purge_is_noticed_under_the_spelling_that_it_used_and_under_others(a, new, remote, tmp_path, spelling):
    git("init", "-q", "--bare", remote)
    (link := tmp_path / "link").symlink_to(remote)
    a.run("init", link)
    a.add_skill("two")
    a.run("sync")
    a.install(new)
    assert [each["standing"] for each in a.json("status")["destinations"]] == ["current"]
    git("--git-dir", remote, "update-ref", "refs/heads/main", "main^")
    a.config.write_text(a.config.read_text().replace(str(link), spelling.format(tmp_path)))
    assert codes(a.json("sync", code=1)["problems"]) == ["history-rewritten"]


def test_pushes_to_a_public_remote_go_on_with_a_note_and_the_release_still_works(a, old, new, tmp_path):
    with serving(tmp_path / "forge") as forge:
        forge.strangers = "served"
        a.run("init", forge.with_password)
        a.install(new)
        a.add_skill("two")
        assert "public-remote" in codes(a.json("backup")["notes"]) and forge.holds(a)
        a.install(old)
        assert [each["standing"] for each in a.json("status")["destinations"]] == ["current"]
