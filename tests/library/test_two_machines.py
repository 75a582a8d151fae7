"""One machine shares or unshares while another works on the same skill."""

import shutil

import pytest

from tests.library.helpers import LIBRARY, copy_skill, forms, replace, settle
from tests.support import codes, fake_token, files_in, git, skill

pytestmark = pytest.mark.needs("links")
SHARED = {"library": "folder", "claude": "link", "hermes": "link"}
orders = pytest.mark.parametrize("order", [1, -1], ids=["sharer first", "editor first"])


@pytest.fixture
def copies(agents):
    copy_skill(agents[0], "one", "codex", "hermes")
    settle(*agents)
    return agents


@orders
def test_edits_of_every_collapsed_copy_reach_the_library(copies, order):
    a, b = copies
    a.call("share", "one", "--yes")
    replace(b, ".claude/skills/one/SKILL.md", "First", "1st")
    replace(b, ".codex/skills/one/SKILL.md", "Third", "3rd")
    b.write(".hermes/skills/one/new.md", "new\n")
    (b.home / ".hermes/skills/one/run.sh").unlink()
    settle(*copies[::order])
    for machine in copies:
        assert forms(machine, "one") == SHARED
        assert "1st step.\n\nSecond step.\n\n3rd" in machine.read(f"{LIBRARY}/one/SKILL.md")
        assert (machine.read(f"{LIBRARY}/one/new.md"), machine.read(f"{LIBRARY}/one/run.sh")) == ("new\n", None)
        assert machine.json("conflicts") == []


@orders
def test_both_share_and_both_edit(copies, order):
    a, b = copies
    for machine, old, new in ((a, "First", "1st"), (b, "Third", "3rd")):
        machine.call("share", "one", "--yes")
        replace(machine, ".claude/skills/one/SKILL.md", old, new)
    settle(*copies[::order])
    for machine in copies:
        assert forms(machine, "one") == SHARED
        assert "1st step.\n\nSecond step.\n\n3rd" in machine.read(f"{LIBRARY}/one/SKILL.md")
        assert machine.json("conflicts") == []


def test_edits_of_one_line_are_a_conflict_of_the_librarys_file(copies):
    a, b = copies
    a.call("share", "one", "--yes")
    replace(a, f"{LIBRARY}/one/SKILL.md", "First", "Here")
    replace(b, ".codex/skills/one/SKILL.md", "First", "There")
    settle(a, b)
    assert [each["path"] for each in a.json("conflicts")] == ["agents/skills/one/SKILL.md"]
    a.call("resolve", "one", "--both")
    assert all(word in a.read(f"{LIBRARY}/one/SKILL.md") for word in ("Here", "There"))


def test_a_conflict_follows_its_skill_into_the_library(agents):
    a, b = agents
    replace(a, ".claude/skills/one/SKILL.md", "First", "Here")
    replace(b, ".claude/skills/one/SKILL.md", "First", "There")
    settle(a, b)
    a.call("share", "one", "--yes")
    (note,) = (each for each in a.json("backup")["notes"] if each["code"] == "conflict")
    a.call("resolve", note["path"], "--both")
    assert all(word in a.read(f"{LIBRARY}/one/SKILL.md") for word in ("Here", "There"))


def test_a_rejoin_that_ends_sharing_says_so(agents, remote):
    a, _ = agents
    before = a.git("rev-parse", "main")
    a.call("share", "one", "--yes")
    a.call("sync")
    git("--git-dir", remote, "update-ref", "refs/heads/main", before)
    assert "not-shared" in codes(a.json("sync", "--rejoin")["notes"])
    assert a.read(".claude/skills/one/run.sh") == a.read(".hermes/skills/one/run.sh") == "echo one\n"


def test_an_edit_of_a_copy_that_was_given_up_stays_that_agents_own(agents):
    a, b = agents
    a.write(".hermes/skills/one/SKILL.md", skill("one", "Quite another thing.\n"))
    settle(a, b)
    a.call("share", "one", "--from", "claude", "--yes")
    b.append(".hermes/skills/one/SKILL.md", "Edited.\n")
    settle(a, b)
    assert "Quite another thing.\nEdited." in a.read(".hermes/skills/one/SKILL.md")
    assert "First step." in b.read(".claude/skills/one/SKILL.md")


def test_an_edit_that_is_held_keeps_its_folder_and_follows_later(copies):
    a, b = copies
    a.call("share", "one", "--yes")
    a.call("sync")
    b.append(".claude/skills/one/SKILL.md", f"Keep this. {fake_token()}\n")
    assert codes(b.json("sync", code=3)["problems"]) == ["secret"]
    assert b.read(".claude/skills/one/run.sh") == "echo one\n"
    replace(b, ".claude/skills/one/SKILL.md", fake_token(), "")
    settle(b, a)
    assert forms(b, "one") == SHARED
    assert "Keep this." in a.read(f"{LIBRARY}/one/SKILL.md")


def test_a_write_to_a_file_that_was_open_during_the_move_reaches_the_library(copies):
    a, _ = copies
    with open(a.home / ".codex/skills/one/SKILL.md", "a") as file:
        a.call("share", "one", "--yes")
        file.write("Late.\n")
    a.call("backup")
    assert a.read(f"{LIBRARY}/one/SKILL.md").endswith("Late.\n")


@orders
def test_an_edit_follows_a_skill_that_is_unshared(agents, order):
    a, b = agents
    a.call("share", "one", "--yes")
    settle(a, b)
    a.call("unshare", "one")
    (b.home / ".qwen").mkdir()
    replace(b, ".claude/skills/one/SKILL.md", "First", "1st")
    settle(*agents[::order])
    for machine in agents:
        assert forms(machine, "one") == {"claude": "folder"}
        assert "1st" in machine.read(".claude/skills/one/SKILL.md")
    assert not (b.home / ".qwen/skills/one").is_symlink()


def test_a_rollback_of_sharing_keeps_another_machines_edit(copies):
    a, b = copies
    replace(b, ".codex/skills/one/SKILL.md", "First", "1st")
    b.call("sync")
    a.call("share", "one", "--yes")
    settle(a, b)
    while "library" in forms(a, "one"):
        undone = a.json("rollback", "one")["undone_change"]
    assert undone["subject"] == "Share one"
    assert forms(a, "one") == dict.fromkeys(("claude", "codex", "hermes"), "folder")


@orders
@pytest.mark.parametrize("undo", ["unshare", "rollback"])
def test_one_machine_shares_while_the_other_shares_and_takes_that_back(agents, order, undo):
    a, b = agents
    copy_skill(a, "one", "codex")
    settle(a, b)
    for folder in (".claude", ".codex"):
        a.write(f"{folder}/skills/one/new.md", "new\n")
    before = files_in(a.skills / "one")
    a.call("share", "one", "--yes")
    a.call(undo, "one")
    (b.home / ".hermes").mkdir()
    b.call("share", "one", "--yes")
    settle(*agents[::order])
    assert files_in((a.skills / "one").resolve()) == files_in((b.skills / "one").resolve()) == before
    a.call("unshare", "one")
    assert forms(a, "one") == {"claude": "folder", "codex": "folder"}


@orders
@pytest.mark.parametrize("edited", ["SKILL.md", "run.sh"])
def test_each_machine_removes_the_copy_that_the_other_keeps(agents, order, edited):
    a, b = agents
    copy_skill(a, "one", "library")
    copy_skill(a, "two", "library")
    settle(a, b)
    a.call("share", "one", "--yes")
    shutil.rmtree(b.home / LIBRARY / "one")
    b.append(f".claude/skills/one/{edited}", "# edited\n")
    before = files_in(b.skills / "one")
    settle(*agents[::order])
    assert files_in(a.home / LIBRARY / "one") == files_in((b.skills / "one").resolve()) == before


def test_a_skill_stays_while_the_deletion_of_the_librarys_copy_is_held(agents):
    a, b = agents
    copy_skill(a, "one", "library")
    settle(a, b)
    a.call("share", "one", "--yes")
    a.call("sync")
    shutil.rmtree(b.home / LIBRARY / "one")
    b.call("sync", code=3)
    assert b.read(".claude/skills/one/run.sh") == "echo one\n"
    b.call("restore")
    settle(b, a)
    assert forms(b, "one") == SHARED


def test_an_ignored_file_stays_ignored_where_its_skill_has_no_folder_to_return_to(agents):
    a, b = agents
    a.write(".hermes/skills/three/SKILL.md", skill("three"))
    a.write(".hermes/skills/three/.syncdignore", "private.txt\n")
    a.call("share", "three", "--yes")
    settle(a, b)
    b.call("remove", "hermes/skills")
    b.write(f"{LIBRARY}/three/private.txt", "mine\n")
    a.call("unshare", "three")
    settle(a, b)
    assert "private" not in b.git("log", "--all", "--name-only", "--format=")


def test_a_copy_that_met_its_link_is_given_back(agents):
    a, b = agents
    a.call("share", "one", "--yes")
    a.call("sync")
    copy_skill(b, "one", "hermes")
    settle(b, a)
    assert forms(b, "one") == SHARED
    a.call("unshare", "one")
    assert forms(a, "one") == {"claude": "folder", "hermes": "folder"}


def test_a_copy_that_is_collapsed_while_another_machine_unshares_is_given_back(agents):
    a, b = agents
    a.call("share", "one", "--yes")
    settle(a, b)
    shutil.copytree(b.home / LIBRARY / "one", b.home / ".codex/skills/one")
    b.call("sync")
    a.call("unshare", "one")
    settle(a, b)
    assert forms(b, "one") == {"claude": "folder", "codex": "folder"}


@pytest.mark.parametrize("order", [1, -1])
def test_a_link_to_a_copy_that_another_machine_shares_meanwhile_still_leads_to_it(agents, order):
    a, b = agents
    a.write(".codex/skills/three/SKILL.md", skill("three"))
    settle(a, b)
    a.call("share", "three", "--agent", "hermes", "--yes")
    (b.skills / "three").symlink_to("../../.codex/skills/three")
    for machine in agents[::order] * 2:
        machine.call("sync")
    settle(a, b)
    assert forms(a, "three") == {"library": "folder", "claude": "link", "codex": "link", "hermes": "link"}


@orders
def test_a_link_that_is_given_again_while_another_machine_renames_its_skill_does_not_dangle(agents, order):
    a, b = agents
    a.call("share", "one", "--yes")
    a.call("unshare", "one", "--agent", "hermes")
    settle(a, b)
    a.call("share", "one", "--yes")
    (b.home / LIBRARY / "one").rename(b.home / LIBRARY / "uno")
    settle(*agents[::order])
    assert forms(a, "one") == forms(b, "one") == {}
