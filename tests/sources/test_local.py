import os
import shutil
import subprocess

import pytest

from syncd import locks
from tests.library.helpers import settle
from tests.sources.team import LIBRARY, Team, changes, check_as_daemon, edit, in_library, text_of
from tests.support import codes, skill, wait_for

pytestmark = pytest.mark.needs("links")

NAME = "payroll"
WORDS = (b"acme", NAME.encode(), b"Confidential")


@pytest.fixture
def work(tmp_path):
    team = Team(tmp_path / "acme").add(NAME, "Confidential first.\n\nSecond.\n\nThird.\n")
    team.commit()
    return team


@pytest.fixture
def worker(pair, work):
    pair[0].call("follow", work.url, "--local", "--yes")
    return pair[0]


def assert_private(*repositories):
    for repository in repositories:
        command = ["git", "--git-dir", repository, "cat-file", "--batch-all-objects", "--batch"]
        everything = subprocess.run(command, capture_output=True, check=True).stdout
        assert b"SKILL.md" in everything and not [word for word in WORDS if word in everything]


def test_agents_have_it_and_no_destination_hears_of_it(worker, work, b, remote, tmp_path):
    assert "Confidential" in worker.read(f".claude/skills/{NAME}/SKILL.md") == text_of(worker, NAME)
    edit(worker, NAME, "Second", "My second")
    work.replace(NAME, "Third", "Their third").commit()
    worker.call("update", "--check")
    assert worker.json("backup", "--backup-root", tmp_path / "backup")["verdict"] == "OK"
    worker.call("update", "--yes")
    worker.call("share", "--all", "--yes")
    settle(worker, b)
    assert text_of(worker, NAME).endswith("My second.\n\nTheir third.\n") and NAME not in in_library(b)
    status = worker.json("status")
    assert [note["message"] for note in status["notes"] if note["code"] in ("local-source", "not-covered")] == [
        f"not backed up, by choice: 1 skill followed with --local ({NAME})"
    ]
    assert [row["source"] for row in worker.json("skills")["skills"] if row["name"] == NAME] == ["acme"]
    assert_private(remote, worker.store, *(tmp_path / "backup").glob("syncd/*.git"))


def test_it_stays_private_whatever_leads_to_it_and_whatever_state_is_lost(worker, remote):
    (worker.skills / "other-name").symlink_to(f"../../{LIBRARY}/{NAME}")
    worker.write(".claude/CLAUDE.md", "Rules.\n")
    (worker.home / ".codex").mkdir()
    (worker.home / ".codex/AGENTS.md").symlink_to(worker.skills / NAME / "SKILL.md")
    assert "--local" in worker.run("add", worker.skills / NAME, code=1).stderr
    worker.call("accept", "claude/skills/other-name", code=None)
    worker.call("backup", env={"SKILL_DIR": worker.home / ".agents/syncd-local/skills"}, code=None)
    shutil.rmtree(worker.data)
    shutil.rmtree(worker.home / ".agents/syncd-local/data")
    worker.call("restore", remote, "--yes", code=None)
    worker.call("backup", code=None)
    assert_private(remote)
    assert "Confidential" in text_of(worker, NAME)


def test_it_has_a_history_and_conflicts_of_its_own(worker, work):
    edit(worker, NAME, "Second", "My second")
    work.replace(NAME, "Second", "Their second").commit()
    worker.call("update", "--yes")
    (conflict,) = worker.json("conflicts")
    worker.call("resolve", conflict["path"], "--other")
    assert "Their second" in text_of(worker, NAME)
    worker.call("rollback", NAME)
    assert "My second" in text_of(worker, NAME)
    assert "Follow acme" in worker.run("log", f"~/.claude/skills/{NAME}").stdout


def test_its_edits_can_be_proposed(worker, work):
    edit(worker, NAME, "Second", "My second")
    assert "My second" in work.git("show", worker.json("propose", NAME, "--yes")["branch"])


def test_links_follow_its_skills_and_reach_a_later_agent(worker, work):
    (worker.home / ".hermes").mkdir()
    check_as_daemon(worker)
    assert worker.read(f".hermes/skills/{NAME}/SKILL.md")
    work.rename(NAME, "wages").commit()
    assert changes(worker.json("update", "--yes")) == {"wages": "renamed"}
    assert sorted(os.listdir(worker.home / ".hermes/skills")) == ["wages"] == in_library(worker)
    worker.call("rollback", "wages")
    assert sorted(os.listdir(worker.home / ".hermes/skills")) == [NAME] == in_library(worker)


def test_an_edited_skill_that_is_unfollowed_stays_local(worker, work, remote):
    work.add("other").commit()
    worker.call("update", "--yes")
    edit(worker, NAME, "Second", "My second")
    worker.call("unfollow", "acme", "--yes")
    assert "My second" in text_of(worker, NAME) and not os.path.lexists(worker.skills / "other")
    worker.call("sync")
    assert "local-source" in codes(worker.json("status")["notes"])
    assert_private(remote)


def test_following_it_again_without_the_flag_keeps_it_local(worker, work, remote):
    worker.call("follow", work.url, "--trust", "--yes")
    worker.call("follow", work.url, "--name", "again", "--yes", code=1)
    worker.call("sync")
    assert_private(remote)


def test_a_source_that_is_in_the_backup_is_not_made_local_in_silence(member, team):
    assert "is in the backup" in member.run("follow", team.url, "--local", "--yes", code=1).stderr


def test_a_skill_of_its_name_from_another_machine_does_not_overwrite_it(worker, b):
    b.write(f".claude/skills/{NAME}/SKILL.md", skill(NAME, "Another.\n"))
    b.call("sync")
    (problem,) = worker.json("sync", code=3)["problems"]
    assert "--local" in problem["message"] and "Confidential" in worker.read(f".claude/skills/{NAME}/SKILL.md")


def test_it_is_refused_while_a_daemon_runs_that_would_send_it(pair, work):
    with locks.hold(pair[0].data / "daemon.lock"):  # as by an older one
        assert "older syncd" in pair[0].run("follow", work.url, "--local", "--yes", code=1).stderr
    daemon = pair[0].start_daemon()
    wait_for(lambda: "is running" in (pair[0].read("daemon.out") or ""))
    pair[0].call("follow", work.url, "--local", "--yes")
    daemon.terminate()
    daemon.wait(20)
    assert_private(pair[0].store)


def test_its_name_neither_enters_an_ignore_file_nor_hides_a_root(worker, work):
    assert "left out already" in worker.run("skip", worker.skills / NAME, code=1).stderr
    work.add("claude").commit()
    worker.call("update", "--yes")
    assert "acme" not in worker.run("log", "claude/skills").stdout


def test_it_does_not_enter_the_backup_by_another_address(worker, work, tmp_path):
    (tmp_path / "other-way").symlink_to(work.path)
    work.add("wages").commit()
    assert "--local" in worker.run("follow", tmp_path / "other-way", "--only", "wages", "--yes", code=1).stderr


def test_a_namesake_from_another_machine_and_it_can_each_be_named(worker, work, b, tmp_path):
    public = Team(tmp_path / "public/acme").add("open")
    public.commit()
    b.call("follow", public.url, "--yes")
    settle(b, worker)
    work.replace(NAME, "Third", "Their third").commit()
    public.replace("open", "First", "Their").commit()
    check_as_daemon(worker)
    remedies = [note["remedy"] for note in worker.json("status")["notes"] if note["code"] == "update-waits"]
    assert [list(changes(worker.json(*each.split("`")[1].split()[1:], "--yes"))) for each in remedies] == [
        ["open"],
        [NAME],
    ]


def test_it_can_take_the_name_of_a_skill_that_the_user_has_just_renamed(pair, work):
    a, b = pair
    a.add_skill(NAME)
    settle(a, b)
    (a.skills / NAME).rename(a.skills / "mine")
    a.call("follow", work.url, "--local", "--yes")
    settle(a, b)
    assert not (b.skills / NAME).exists() and (b.skills / "mine").exists()
