"""Someone commits to a vault on the host's pages. It is reported, syncing goes on, and tampering is still refused."""

import os
import subprocess
import sys

import pytest

from syncd.destinations.vault import commits
from tests.destinations.vault.kit import CHANGE, KEY, MEMORY, NEW_KEY, Host, everything_in
from tests.remote_edits import link, push_by_hand
from tests.support import REPO, codes, files_in, git

NOTES = {"NOTES.md": "written on the web\n"}


def edited(report):
    return [note for note in report["notes"] if note["code"] == "vault-edited"]


def merge(host, *parents, files=NOTES, records_of=None):
    """Makes `main` a merge that has the records of one parent, or of `records_of`, and these files."""
    host.git("update-ref", "refs/heads/merging", records_of or parents[0])
    tree = push_by_hand(host.path, files, "merging") + "^{tree}"
    commit = host.git("commit-tree", tree, "-m", "Merge", *(word for each in parents for word in ("-p", each)))
    host.git("update-ref", "refs/heads/main", commit)
    host.git("update-ref", "-d", "refs/heads/merging")


def test_a_file_added_on_the_web_is_reported_and_enters_no_root(pair, machine, remote, host, tmp_path):
    a, b = pair
    push_by_hand(remote, NOTES | {"claude/planted/SKILL.md": "planted", "\x1b[2Jlink": link("/etc")})
    (note,) = edited(a.remember("third"))
    assert "NOTES.md" in note["message"] and "not encrypted" in note["message"] and "\x1b" not in note["message"]
    assert host.git("show", "main:NOTES.md") == "written on the web"
    fresh = machine("fresh")
    copied = fresh.json("restore", remote, "--to", tmp_path / "out", env=KEY)
    for report in (b.json("sync"), b.json("status"), b.json("verify"), copied, fresh.join(remote)):
        assert edited(report) == [note]
    assert a.live() == b.live() == fresh.live() and "- third" in fresh.read(MEMORY)
    assert b"written on the web" not in everything_in(a.store, a.skills, fresh.skills, tmp_path / "out")


def test_edits_of_every_kind_between_records_leave_the_vault_whole(pair, machine, remote, tmp_path):
    a, b = pair
    push_by_hand(remote, NOTES)
    push_by_hand(remote, {"NOTES.md": "changed", "SYNCD-VAULT": "My backup"})
    a.remember("third")
    push_by_hand(remote, {"NOTES.md": None})
    a.run("key", "passwd", env=CHANGE)
    push_by_hand(remote, {})
    b.run("key", "unlock", env=NEW_KEY)
    b.remember("fourth")
    push_by_hand(remote, {"SYNCD-VAULT": None})
    assert edited(a.json("sync"))
    fresh = machine("fresh")
    assert fresh.fails("restore", remote)["code"] == "no-passphrase"
    fresh.join(remote, env=NEW_KEY)
    assert a.live() == b.live() == fresh.live() and "- fourth" in a.read(MEMORY)
    script = [sys.executable, REPO / "scripts/recover.py", remote, tmp_path / "recovered"]
    subprocess.run(script, env=a.env | NEW_KEY, check=True, capture_output=True)
    assert git("rev-parse", "main", cwd=tmp_path / "recovered") == a.git("rev-parse", "main")


@pytest.mark.parametrize("order", [1, -1], ids=["pull request", "git pull"])
def test_a_merge_of_a_branch_that_left_before_the_last_records_is_an_edit(pair, remote, host, order):
    a, b = pair
    host.git("branch", "notes", "main")
    push_by_hand(remote, NOTES, "notes")
    a.remember("third")
    merge(host, *["main", "notes"][::order], records_of="main")
    assert edited(a.remember("fourth")) and edited(b.json("verify", code=None))
    b.run("sync")
    assert a.live() == b.live()


def test_republish_moves_the_edits_to_a_branch_at_the_remote_and_at_a_mirror(pair, remote, host, tmp_path):
    a, b = pair
    mirror = Host(tmp_path / "mirror.git")
    a.run("destination", "add", "spare", mirror.path)
    a.run("sync")
    last_record = host.git("rev-parse", "main")
    for each in (host, mirror):
        push_by_hand(each.path, NOTES)
    assert {note["path"] for note in edited(a.remember("third"))} == {"origin", "spare"}
    b.run("sync")
    report = a.json("sync", "--republish")
    assert codes(report["notes"]).count("repaired") == 2 and not edited(report)
    for each in (host, mirror):
        (branch,) = each.git("branch", "--list", "edits-*").split()
        assert each.git("show", f"{branch}:NOTES.md") and branch in str(report["notes"])
        assert all(record.keys() == {"SYNCD-VAULT", "keys", "part-0000"} for record in each.records())
    assert host.git("rev-parse", "main~1") == last_record
    assert not edited(b.remember("fourth")) and not edited(a.json("sync"))

    merge(host, "main", host.git("branch", "--list", "edits-*"))  # as the host then offers to
    assert edited(a.remember("fifth"))
    b.run("sync")
    assert a.live() == b.live()


def test_a_host_that_takes_no_forced_push_keeps_the_edit_and_gets_the_backup(pair, remote, host):
    a, b = pair
    host.git("config", "receive.denyNonFastForwards", "true")
    push_by_hand(remote, NOTES)
    a.append(MEMORY, "- third\n")
    assert codes(a.json("sync", "--republish", code=3)["problems"]) == ["vault-edited"]
    assert host.git("branch", "--list", "edits-*") == ""
    b.run("sync")
    assert a.live() == b.live()


def test_edits_are_set_aside_at_a_host_that_limits_a_push(pair, remote, host):
    a, b = pair
    host.git("config", "receive.maxInputSize", "200k")
    push_by_hand(remote, NOTES)
    for name in ("x", "y"):
        a.write(f".claude/skills/one/{name}.bin", os.urandom(150_000))
        a.remember(name)
    a.run("sync", "--republish")
    assert not edited(b.json("sync")) and a.live() == b.live()


def test_a_record_that_arrives_during_republish_is_not_forced_away(pair, remote, host, monkeypatch):
    a, b = pair
    push_by_hand(remote, NOTES)
    without_edits = commits.without_edits

    def overtaken(*args):
        monkeypatch.setattr(commits, "without_edits", without_edits)
        b.remember("meanwhile")
        return without_edits(*args)

    monkeypatch.setattr(commits, "without_edits", overtaken)
    assert not edited(a.json("sync", "--republish"))
    a.run("sync")
    assert "- meanwhile" in a.read(MEMORY) and len(host.records()) == 2


def test_tampering_that_comes_with_a_web_edit_is_refused(pair, machine, remote, host):
    a, b = pair
    a.remember("third")
    host.git("branch", "fork", "main~1")
    good, before, fresh = host.git("rev-parse", "main"), b.live(), machine("fresh")
    first, last = host.records()
    attacks = [
        lambda: push_by_hand(remote, NOTES | {"part-0000": "changed"}),
        lambda: push_by_hand(remote, NOTES | {"part-0000": None}),
        lambda: push_by_hand(remote, NOTES | {"part-0001": "added"}),
        lambda: push_by_hand(remote, NOTES | {"keys": None}),
        lambda: push_by_hand(remote, NOTES | {"keys": last["keys"] + b"\n"}),
        lambda: push_by_hand(remote, NOTES | first),
        lambda: push_by_hand(remote, NOTES, orphan=True),
        lambda: merge(host, "main", push_by_hand(remote, NOTES, "fork"), records_of="fork"),
        lambda: merge(host, "main", push_by_hand(remote, {"part-0000": "another record"}, "fork")),
        lambda: (push_by_hand(remote, {"part-0000": None, "keys": None}), push_by_hand(remote, last)),
    ]
    for attack in attacks:
        host.git("update-ref", "refs/heads/main", good)
        attack()
        served = host.refs()
        for refusal in (a.fails("sync", "--republish"), b.fails("sync"), fresh.fails("restore", remote, env=KEY)):
            assert refusal["code"] == "tampered", refusal
        assert b.live() == before and host.refs() == served and files_in(fresh.home) == {}


def test_a_rollback_under_a_web_edit_is_noticed(a, remote, host, recovery_key):
    a.remember("third")
    host.git("update-ref", "refs/heads/main", "main~1")
    push_by_hand(remote, NOTES)
    problem = a.fails("sync")
    assert problem["code"] == "history-rewritten" and "rolled back from record 1 to record 0" in problem["message"]
    assert not edited(a.json("sync", "--republish")) and len(host.records()) == 2


def test_a_commit_made_in_a_backup_folders_copy_stops_no_restore_and_is_written_over(a, b, tmp_path):
    disk = tmp_path / "disk"
    a.start("--encrypt", env=KEY | {"BACKUP_ROOT": disk})
    (copy,) = disk.glob("syncd/*.git")
    push_by_hand(copy, NOTES)
    b.join(disk)
    assert a.live() == b.live()
    assert "repaired" in codes(a.json("backup")["notes"])
    assert "NOTES.md" not in Host(copy).records()[-1]
