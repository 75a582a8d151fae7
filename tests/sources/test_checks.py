"""What the daemon does with sources, and how the user hears of it."""

import json
import sys

import pytest

from tests.hangs import set_timeout
from tests.library.helpers import settle
from tests.sources.team import check_as_daemon, configure, edit, text_of
from tests.support import Machine, codes, git, wait_for


def waits(machine):
    return [note["message"] for note in machine.json("status", code=None)["notes"] if note["code"] == "update-waits"]


def test_the_daemon_says_that_an_update_waits_in_status_a_notification_and_the_hook(two, team):
    a, _ = two
    record = "import os; open('told', 'a').write(os.environ['SYNCD_EVENT'] + os.environ['SYNCD_MESSAGE'])"
    configure(a, notify=False, notify_command=[sys.executable, "-c", record])
    commit = team.replace("one", "First", "Their").commit()
    a.start_daemon()
    wait_for(lambda: a.read("told"))
    assert a.read("told").startswith(f"updateteam: an update to {commit[:7]} waits") and "First" in text_of(a, "one")
    assert len(waits(a)) == 1 and a.json("status")["verdict"] == "OK"
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(a.home)})
    said = Machine.run(a, "task", "start", "--hook", "claude", input=payload).stdout
    assert "team: update-waits" in said
    a.call("update", "--yes")
    assert waits(a) == []


def test_a_source_that_hangs_delays_no_backup_of_the_daemon(a, team, httpd, remote):
    team.git("push", "-q", httpd.repository, "main")
    httpd.give_password(a)
    a.call("follow", httpd.url, "--yes")
    a.call("init", remote)
    set_timeout(a, 600)
    httpd.hung = True
    daemon = a.start_daemon("--debounce", "0.1")
    wait_for(lambda: httpd.hung_requests)
    edit(a, "one", "First", "My first")
    wait_for(lambda: "My first" in git("--git-dir", remote, "show", "main:agents/skills/one/SKILL.md"))
    assert a.json("backup")["verdict"] == "OK"
    daemon.terminate()
    daemon.wait(20)


@pytest.fixture
def trusting(member, team):
    member.call("follow", team.url, "--trust", "--yes")
    return member


def test_trust_applies_an_update_with_no_flag(trusting, team):
    edit(trusting, "one", "Fourth", "My fourth")
    team.replace("one", "First", "Their").commit()
    assert check_as_daemon(trusting).returncode == 0
    assert "Their" in text_of(trusting, "one") and "My fourth" in text_of(trusting, "one") and waits(trusting) == []


@pytest.mark.parametrize(
    "risk",
    [
        lambda team: team.write("skills/two/run.py", "print()\n").commit(),
        lambda team: team.add("three").commit(),
        lambda team: team.commit("--amend"),
        lambda team: team.add("inner", folder="skills/one/inner").commit(),
        lambda team: team.rename("two", "dos").commit(),
        lambda team: team.replace("two", "Quite", "\n" * 210_000).commit(),
    ],
    ids=["script", "new skill", "force-push", "skill in a skill", "rename", "padding"],
)
def test_trust_applies_nothing_of_an_update_with_a_flag(trusting, team, risk):
    risk(team.replace("one", "First", "Their"))
    check_as_daemon(trusting)
    assert "First" in text_of(trusting, "one") and "flag" in waits(trusting)[0]


def test_trust_does_not_apply_again_what_was_rolled_back(trusting, team):
    team.replace("one", "First", "Their").commit()
    check_as_daemon(trusting)
    trusting.call("rollback", "one")
    check_as_daemon(trusting)
    assert "First" in text_of(trusting, "one") and waits(trusting)
    trusting.call("update", "--yes")
    team.replace("one", "Fourth", "Last").commit()
    check_as_daemon(trusting)
    assert "Last" in text_of(trusting, "one")


def test_a_check_commits_nothing_for_a_commit_that_touches_no_skill(trusting, team):
    before = trusting.git("rev-parse", "main")
    team.write("README.md", "More.\n").commit()
    check_as_daemon(trusting)
    assert trusting.git("rev-parse", "main") == before and waits(trusting) == []


def test_a_failed_check_does_not_end_a_waiting_update(member, team):
    team.replace("one", "First", "Their").commit()
    check_as_daemon(member)
    team.path.rename(team.path.with_name("away"))
    assert check_as_daemon(member).returncode == 1
    assert {"update-waits", "source-unchecked"} <= set(codes(member.json("status", code=None)["notes"]))


@pytest.mark.needs("links")
def test_trust_does_not_apply_a_change_behind_a_link(trusting, team):
    (team.path / "skills/one/run.sh").symlink_to("notes.md")
    team.commit()
    trusting.call("update", "--yes")
    team.write("skills/one/notes.md", "echo changed\n").commit()
    check_as_daemon(trusting)
    assert text_of(trusting, "one", "run.sh") == "A note.\n" and waits(trusting)


def test_an_update_of_which_nothing_can_be_taken_gets_a_note(member, team):
    team.write("skills/one/SKILL.md", "Broken.\n").commit()
    check_as_daemon(member)
    assert "one/SKILL.md: not taken" in member.run("status", code=None).stdout


def test_trust_is_withdrawn_with_no_update_and_no_source(trusting, team):
    team.replace("one", "First", "Their").commit()
    team.path.rename(away := team.path.with_name("away"))
    trusting.call("follow", team.url, "--no-trust", "--yes")
    away.rename(team.path)
    check_as_daemon(trusting)
    assert "First" in text_of(trusting, "one") and waits(trusting)


def test_trust_does_not_give_the_users_own_skill_to_more_agents(trusting, team):
    trusting.add_skill("three")
    team.write("skills/three/SKILL.md", trusting.read(".claude/skills/three/SKILL.md")).commit()
    check_as_daemon(trusting)
    assert text_of(trusting, "three") is None and waits(trusting)


def test_a_look_at_another_ref_leaves_no_update_waiting(member, team):
    team.git("checkout", "-qb", "next")
    team.replace("one", "First", "Their").commit()
    team.git("checkout", "-q", "main")
    assert member.json("follow", team.url, "--ref", "next", "--check")["updates"] and waits(member) == []


def test_a_rollback_suspends_trust_though_another_machine_updates_meanwhile(two, team):
    a, b = two
    a.call("follow", team.url, "--trust", "--yes")
    team.replace("one", "First", "Bad").replace("two", "Quite", "Bad").commit()
    a.call("update", "--yes")
    a.call("rollback", "one")
    settle(a, b)
    a.call("update", "--yes")
    b.call("rollback", "two")
    settle(a, b)
    check_as_daemon(a)
    assert "Bad" not in text_of(a, "two")


def test_a_change_of_trust_leaves_a_flagged_update_waiting(member, team):
    team.write("skills/one/run.sh", "echo\n").commit()
    check_as_daemon(member)
    member.call("follow", team.url, "--trust", "--yes")
    assert waits(member)


@pytest.mark.parametrize("what", ["a skill that is refused", "a clash in a local skill"])
def test_trust_applies_nothing_of_which_status_would_keep_quiet(member, team, what):
    member.call("unfollow", "team", "--yes")
    member.call("follow", team.url, "--trust", "--yes", *["--local"] * ("local" in what))
    if "local" in what:
        edit(member, "one", "Third", "My")
    else:
        member.add_skill("three")
        team.add("three")
    team.replace("one", "Third", "Their").replace("two", "Quite", "Not").commit()
    check_as_daemon(member)
    assert "Quite" in text_of(member, "two") and "update-waits" in codes(member.json("status", code=None)["notes"])
