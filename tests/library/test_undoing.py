"""`unshare`, and history across the move."""

import shutil

import pytest

from tests.library.helpers import LIBRARY, copy_skill, everything, forms, settle
from tests.support import codes, skill, words_of

pytestmark = pytest.mark.needs("links")
SHARED = {"library": "folder", "claude": "link", "hermes": "link"}


@pytest.mark.parametrize("command", ["unshare", "rollback"])
@pytest.mark.parametrize("wanted", ["one", "--all"])
def test_it_returns_to_every_agent_that_it_came_from(agents, command, wanted):
    a, b = agents
    copy_skill(a, "one", "codex")
    before = everything(a)[".codex/skills"]
    a.call("share", wanted, "--yes")
    settle(a, b)
    b.call(command, "one")
    settle(b, a)
    for machine in agents:
        assert forms(machine, "one") == {"claude": "folder", "codex": "folder"}
        assert everything(machine)[".codex/skills"] == before
    assert ("library" in forms(a, "two")) == (wanted == "--all")


@pytest.mark.parametrize("command", ["unshare", "rollback"])
def test_a_skill_that_began_in_the_library_stays_there_and_all_leaves_it_alone(agents, command):
    a, _ = agents
    a.write(f"{LIBRARY}/three/SKILL.md", skill("three"))
    a.call("share", "--all", "--yes")
    a.call(command, "three")
    a.call("backup")
    assert forms(a, "three") == {"library": "folder"}


@pytest.mark.parametrize("command", ["unshare", "rollback"])
def test_it_returns_to_a_folder_that_this_machine_never_had(agents, command):
    a, b = agents
    a.write(".codex/skills/three/SKILL.md", skill("three"))
    a.call("share", "three", "--yes")
    settle(a, b)
    b.call(command, "three")
    assert forms(b, "three") == {"codex": "folder"}


def test_unshare_returns_the_edited_skill_with_what_is_not_saved(agents):
    a, _ = agents
    a.call("share", "one", "--yes")
    a.append(".hermes/skills/one/SKILL.md", "More.\n")
    a.write(".hermes/skills/one/node_modules/x.js", "x")
    a.call("unshare", "one")
    assert forms(a, "one") == {"claude": "folder"}
    assert a.read(".claude/skills/one/SKILL.md").endswith("More.\n")
    assert a.read(".claude/skills/one/node_modules/x.js") == "x"


def test_a_skill_that_is_taken_from_an_agent_is_not_given_again_until_asked(agents):
    a, b = agents
    a.call("share", "--all", "--yes")
    a.call("unshare", "one", "--agent", "hermes")
    settle(a, b)
    assert forms(b, "one") == {"library": "folder", "claude": "link"}
    b.call("rollback", "one")
    assert forms(b, "one") == SHARED
    b.call("unshare", "one", "--agent", "hermes")
    b.call("share", "one", "--agent", "hermes", "--yes")
    assert forms(b, "one") == SHARED


def test_rollback_brings_back_a_link_or_an_own_copy_that_was_deleted(agents):
    a, _ = agents
    a.call("share", "--all", "--yes")
    (a.skills / "one").unlink()
    a.call("rollback", a.skills / "one")
    assert forms(a, "one") == SHARED
    (a.skills / "one").unlink()
    a.add_skill("one", "Its own.\n")
    a.call("backup", "-m", "Make a copy")
    shutil.rmtree(a.skills / "one")
    a.call("rollback", a.skills / "one")
    assert a.read(".claude/skills/one/SKILL.md") == skill("one", "Its own.\n")
    assert "First step." in a.read(f"{LIBRARY}/one/SKILL.md")


def test_what_cannot_be_unshared_says_why(agents):
    a, _ = agents
    a.call("share", "one", "--yes")
    assert "codex reads the library itself" in a.call("unshare", "one", "--agent", "codex", code=1).stdout
    assert codes(a.json("unshare", "two", code=1)["problems"]) == ["not-shared"]
    assert forms(a, "one") == SHARED


def test_rollback_of_the_library_takes_back_all_of_share_all(agents):
    a, _ = agents
    before = everything(a)
    a.call("share", "--all", "--yes")
    a.call("rollback", a.home / LIBRARY)
    assert everything(a) == before
    a.write(f"{LIBRARY}/three/SKILL.md", skill("three"))
    a.call("backup")
    assert (forms(a, "one"), forms(a, "three")) == ({"claude": "folder"}, {"library": "folder"})


def test_rollbacks_go_back_through_edits_unshare_and_share_in_turn(agents):
    a, _ = agents
    path = ".claude/skills/one/SKILL.md"
    seen = []
    for command in ("backup", "share", "backup", "unshare", "backup"):
        seen.append((forms(a, "one"), a.read(path)))
        if command == "backup":
            a.append(path, f"Edit {len(seen)}.\n")
        a.call(command, *{"backup": ["-m", "Edit"], "share": ["one", "--yes"], "unshare": ["one"]}[command])
    for earlier in reversed(seen):
        a.call("rollback", "one")
        assert (forms(a, "one"), a.read(path)) == earlier
    assert "nothing-to-undo" in a.call("rollback", "one", "--json", code=1).stdout


def test_the_undo_that_rollback_prints_shares_it_again(agents):
    a, _ = agents
    a.call("share", "one", "--yes")
    a.call(*words_of(a.json("rollback", "one")["undo"])[1:])
    a.call("backup")
    assert forms(a, "one") == SHARED


def test_log_show_and_diff_follow_a_skill_across_the_move(agents):
    a, _ = agents
    first = a.git("rev-parse", "main")
    a.append(".claude/skills/one/SKILL.md", "Before.\n")
    a.call("backup", "-m", "Edit before")
    a.call("share", "one", "--yes")
    a.append(".claude/skills/one/SKILL.md", "After.\n")
    a.call("backup", "-m", "Edit after")
    for target in ("one", "agents/skills/one/SKILL.md", a.skills / "one", a.home / ".hermes/skills/one"):
        subjects = [entry["subject"] for entry in a.json("log", target)]
        assert (subjects[:3], len(subjects)) == (["Edit after", "Share one", "Edit before"], 4), target
    assert a.json("show", "one", "--at", first)["text"].endswith("Third step.\n")
    assert [each["change"] for each in a.json("diff", "one", "--at", first)["files"]] == ["changed"]
    a.call("rollback", "agents/skills/one/SKILL.md", "--at", first)
    assert (forms(a, "one"), a.read(f"{LIBRARY}/one/SKILL.md")[-12:]) == (SHARED, "Third step.\n")
    a.call("unshare", "one")
    assert "Edit after" in a.call("log", "one").stdout


@pytest.mark.parametrize("at", [False, True])
def test_rollback_of_an_agents_folder_reaches_the_skills_that_came_from_it(agents, at):
    a, _ = agents
    a.call("share", "one", "--yes")
    then = ["--at", a.git("rev-parse", "main")]
    a.append(".claude/skills/one/SKILL.md", "A mistake.\n")
    assert codes(a.json("rollback", a.home / ".hermes/skills", *then)["notes"]) == ["newer"]
    a.call("rollback", a.skills, *(then if at else ()))
    assert forms(a, "one") == SHARED
    assert "mistake" not in a.read(".claude/skills/one/SKILL.md")


def test_a_copy_that_was_given_up_is_shown_by_its_own_path(agents):
    a, _ = agents
    a.write(".codex/skills/one/SKILL.md", skill("one", "Codex's.\n"))
    a.call("backup")
    then = a.git("rev-parse", "main")
    a.call("share", "one", "--from", "claude", "--yes")
    for target in ("codex/skills/one", "codex/skills/one/SKILL.md"):
        assert a.json("show", target, "--at", then)["text"] == skill("one", "Codex's.\n")


def test_a_copy_that_was_collapsed_later_is_given_back_by_a_return_to_an_earlier_time(agents):
    a, b = agents
    then = a.git("rev-parse", "main")
    shutil.copytree(b.skills / "one", b.home / ".qwen/skills/one")
    a.call("share", "one", "--yes")
    settle(a, b)
    assert (b.home / ".qwen/skills/one").is_symlink()
    a.call("rollback", "one", "--at", then)
    settle(a, b)
    assert forms(b, "one") == {"claude": "folder"}
    assert b.read(".qwen/skills/one/run.sh") == "echo one\n"


@pytest.mark.parametrize("by_time", [False, True])
def test_rollback_leaves_the_librarys_copy_for_a_link_that_was_made_by_hand(agents, by_time):
    a, b = agents
    at = ["--at", a.git("rev-parse", "main")] * by_time
    a.call("share", "one", "--agent", "claude", "--yes")
    (a.home / ".hermes/skills").mkdir()
    (a.home / ".hermes/skills/one").symlink_to("../../.agents/skills/one")
    a.call("backup")
    a.call("rollback", "one", *at)
    settle(a, b)
    assert forms(b, "one") == {"library": "folder", "claude": "folder", "hermes": "link"}


@pytest.mark.parametrize("command", ["unshare", "rollback"])
@pytest.mark.parametrize("home", [".codex/skills", LIBRARY])
def test_a_link_that_leads_through_one_of_syncds_keeps_its_skill(agents, command, home):
    a, b = agents
    a.write(f"{home}/three/SKILL.md", skill("three"))
    a.call("share", "three", "--agent", "claude", "--yes")
    (a.home / ".hermes/skills").mkdir()
    (a.home / ".hermes/skills/three").symlink_to("../../.claude/skills/three")
    assert codes(a.json("unshare", "three", "--agent", "claude", code=1)["problems"]) == ["in-the-way"]
    a.call(command, "three")
    settle(a, b)
    assert forms(b, "three")["hermes"] == "link"


@pytest.mark.parametrize("command", ["unshare", "rollback"])
@pytest.mark.parametrize("other", ["hermes", "library"])
def test_a_copy_that_returns_without_what_is_never_saved_says_where_that_is(agents, command, other):
    a, _ = agents
    copy_skill(a, "one", other)
    a.write(".claude/skills/one/node_modules/x/index.js", "x")
    a.call("share", "one", "--yes")
    (note,) = [each for each in a.json(command, "one")["notes"] if each["code"] == "moved"]
    lacking, holder = ("hermes", "claude") if other == "hermes" else ("claude", "agents")
    assert note["path"] == f"{lacking}/skills/one"
    assert f"node_modules, which is never saved, and is in {holder}/skills/one" in note["message"]


def test_rollback_of_a_folder_brings_back_no_link_whose_skill_is_no_longer_shared(agents):
    a, _ = agents
    a.write(".hermes/skills/own/SKILL.md", skill("own"))
    a.call("share", "one", "two", "--yes")
    then, folder = a.git("rev-parse", "main"), a.home / ".hermes/skills"
    a.call("unshare", "one")
    a.write(".hermes/skills/one/SKILL.md", skill("one", "Another.\n"))
    a.call("backup")
    (a.home / LIBRARY / "two").rename(a.home / LIBRARY / "dos")
    a.call("backup")
    before = everything(a)
    assert a.json("rollback", folder, code=1)["error"]["code"] == "not-shared"
    assert codes(a.json("rollback", folder, "--at", then)["notes"]).count("not-shared") == 2
    assert everything(a) == before


def share_and_bring_a_later_copy(a, first):
    """Returns the commit before the sharing."""
    a.write(f"{first}/three/SKILL.md", skill("three"))
    a.call("backup")
    then = a.git("rev-parse", "main")
    a.call("share", "three", "--yes")
    a.write(".qwen/skills/three/SKILL.md", skill("three"))
    a.call("backup")
    return then


def test_a_later_copy_comes_back_though_the_librarys_stays(agents):
    a, _ = agents
    then = share_and_bring_a_later_copy(a, LIBRARY)
    a.call("rollback", "three", "--at", then)
    a.call("backup")
    assert not (a.home / ".qwen/skills/three").is_symlink()
    assert a.read(".qwen/skills/three/SKILL.md") == a.read(f"{LIBRARY}/three/SKILL.md") == skill("three")


@pytest.mark.parametrize("first", [LIBRARY, ".claude/skills"])
def test_a_skill_is_rolled_back_from_a_link_that_took_its_place_in_the_library(agents, first):
    a, _ = agents
    then = share_and_bring_a_later_copy(a, first)
    (a.home / LIBRARY / "three").rename(a.skills / "moved")
    (a.home / LIBRARY / "three").symlink_to("../../.claude/skills/moved")
    a.call("backup")
    a.call("rollback", a.home / first, "--at", then)
    assert not (a.home / first / "three").is_symlink()
    assert a.read(f"{first}/three/SKILL.md") == skill("three")


def link_skills(machine, agent, to):
    folder = machine.home / f".{agent}/skills"
    shutil.rmtree(folder)
    folder.symlink_to(machine.home / to)
    machine.call("backup", code=None)
    machine.call("accept", f"{agent}/skills")


@pytest.mark.parametrize(("undo", "verdict"), [("unshare", "OK"), ("rollback", "PARTIAL")])
def test_a_skill_stays_if_its_folder_has_become_a_link_to_the_library(agents, undo, verdict):
    a, _ = agents
    a.call("share", "--all", "--yes")
    link_skills(a, "claude", LIBRARY)
    a.call(undo, "one", code=None)
    assert a.json("backup", code=None)["verdict"] == verdict
    assert (a.skills / "one/SKILL.md").is_file()


def test_a_skill_stays_on_the_one_machine_where_its_folder_is_such_a_link(agents):
    a, b = agents
    a.call("share", "--all", "--yes")
    settle(a, b)
    link_skills(b, "claude", LIBRARY)
    settle(b, a)
    a.call("unshare", "one")
    a.call("sync")
    assert "syncd restore" in b.json("sync", code=None)["problems"][0]["remedy"]
    assert (b.skills / "one/SKILL.md").is_file()
    b.skills.unlink()
    b.call("restore", "--yes")
    settle(b, a)
    assert forms(b, "one") == {"claude": "folder"}
    assert forms(b, "two")["claude"] == "link"


@pytest.mark.parametrize("undo", ["unshare", "rollback"])
@pytest.mark.parametrize("linked", [0, 1])
def test_a_link_to_another_folder_that_gets_the_skill_holds_nothing_up(agents, undo, linked):
    a, b = agents
    copy_skill(a, "one", "hermes")
    a.call("share", "one", "--yes")
    settle(a, b)
    link_skills(agents[linked], "hermes", ".claude/skills")
    settle(a, b)
    a.call(undo, "one")
    settle(a, b)
    assert forms(a, "one") == forms(b, "one") == {"claude": "folder", "hermes": "folder"}


def test_unshare_waits_while_the_folder_that_a_skill_came_from_leads_elsewhere(agents):
    a, _ = agents
    a.write(".hermes/skills/three/SKILL.md", skill("three"))
    a.call("share", "three", "--yes")
    link_skills(a, "hermes", ".claude/skills")
    (problem,) = a.json("unshare", "three", code=1)["problems"]
    assert (problem["code"], a.read(".hermes/skills/three/SKILL.md")) == ("in-the-way", skill("three"))
    (a.home / ".hermes/skills").unlink()
    a.call("restore", "--yes")
    a.call("unshare", "three")
    assert forms(a, "three") == {"hermes": "folder"}


def test_unshare_says_if_a_skill_returns_to_no_folder_of_this_machine(a):
    a.write(".hermes/skills/one/SKILL.md", skill("one"))
    a.add_skill("two")
    a.call("share", "one", "--yes")
    shutil.rmtree(a.home / ".hermes")
    a.call("remove", "hermes/skills")
    assert ("moved", "hermes/skills/one") in [
        (each["code"], each["path"]) for each in a.json("unshare", "one")["notes"]
    ]
    a.call("rollback", "one")
    assert (a.home / LIBRARY / "one/SKILL.md").is_file()
