"""A repository that the first push makes, at a stand-in for such a host, and one whose default branch is `master`."""

import shutil

import pytest

from tests.support import codes

pytestmark = [pytest.mark.in_process, pytest.mark.parametrize("way", ["http"], indirect=True)]


def test_init_makes_the_repository_and_neither_restore_nor_a_later_sync_does(a, b, host, httpd):
    httpd.creates = True
    shutil.rmtree(host.repository)
    assert "no repository at that address" in b.run("restore", host.url, code=1).stdout
    assert not host.repository.exists()
    a.add_skill("one")
    assert a.json("init", host.url)["verdict"] == "OK"
    shutil.rmtree(host.repository)
    a.add_skill("two")
    assert codes(a.json("sync", code=1)["problems"]) == ["not-found"] and not host.repository.exists()


def test_a_move_makes_the_new_repository(a, host, httpd, remote):
    httpd.creates = True
    shutil.rmtree(host.repository)
    a.add_skill("one")
    a.run("init", remote)
    a.run("move", host.url)
    assert host.refs()["refs/heads/main"] == a.git("rev-parse", "main")


def test_another_default_branch_is_a_note_until_it_is_changed(a, host):
    host.git("symbolic-ref", "HEAD", "refs/heads/master")
    a.add_skill("one")
    for command in (["init", host.url], ["sync"]):
        assert "default-branch" in codes(a.json(*command)["notes"])
    host.git("symbolic-ref", "HEAD", "refs/heads/main")
    assert "default-branch" not in codes(a.json("sync")["notes"])
