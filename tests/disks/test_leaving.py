"""A remote on a mount that never answers can be left for another."""

import pytest

from tests.disks.fuse import dead_mount
from tests.disks.test_dead_mount import run
from tests.hangs import holds, set_timeout

pytestmark = pytest.mark.disks


@pytest.mark.parametrize("takes_requests", [False, True], ids=["never read", "never answered"])
@pytest.mark.parametrize("way", ["move", "init"])
def test_a_dead_remote_gives_way_to_a_new_one(a, remote, tmp_path, way, takes_requests):
    (tmp_path / "nas").mkdir()
    a.add_skill("one")
    a.call("init", tmp_path / "nas/remote.git")
    set_timeout(a, 1)
    with dead_mount(tmp_path / "nas", takes_requests=takes_requests):
        if way == "move":
            assert "the old remote was not read" in run(a, "move", remote, code=3)
        else:
            run(a, "destination", "remove", "origin")
            run(a, "init", remote)
    assert holds(remote, a)
