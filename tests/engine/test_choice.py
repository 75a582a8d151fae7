"""`restore --only` and `--except`: what is left out never arrives, is never deleted, and hides no edit."""

import os
import re
import shutil
from unittest import mock

import pytest

from syncd import api
from syncd.places import Places
from tests.destinations.vault.kit import KEY
from tests.library.helpers import forms, settle
from tests.roots.people import Person
from tests.support import InProcess, codes, files_in, git, skill, sync, wait_for, words_of
from tests.system.rules import refuse_links

WORK = ".claude/skills/work-db/SKILL.md"


@pytest.fixture
def machine_class():
    return InProcess


@pytest.fixture(autouse=True)
def first(a, remote):
    for name in ("one", "two", "work-db"):
        a.add_skill(name)
    a.write(".claude/skills/work-db/run.sh", "echo\n")
    a.write(".claude/CLAUDE.md", "Be brief.\n")
    a.write("notes/MEMORY.md", "- first\n")
    a.call("init", remote, "--machine", "a", env={"MEMORY_DIR": a.home / "notes"})


def skills(machine):
    return sorted(os.listdir(machine.skills)) if machine.skills.exists() else []


def is_quiet(machine):
    """It has no problem, no conflict and nothing to commit, by any command."""
    sync(machine)
    head = machine.git("rev-parse", "main")
    report = machine.json("backup", "--deep")
    machine.call("verify")
    assert machine.json("status")["safe"]
    return not {"conflict", "root-elsewhere"} & set(codes(report["notes"])) and machine.git("rev-parse", "main") == head


def test_what_is_left_out_does_not_arrive_now_or_later_and_is_deleted_nowhere(a, b, remote):
    before = a.stored()
    report = b.json("restore", remote, "--except", "WORK-*", "--except", "memory")
    assert skills(b) == ["one", "two"] and not (b.home / "notes").exists()
    assert codes(report["notes"]) == ["left-out"] and is_quiet(b) and b.stored() == before
    for name in ("work-new", "three"):
        a.add_skill(name)
    a.append(WORK, "More.\n")
    b.append(".claude/skills/one/SKILL.md", "From b.\n")

    settle(a, b)

    assert skills(b) == ["one", "three", "two"] and is_quiet(b)
    assert len(skills(a)) == 5 and "From b." in a.read(".claude/skills/one/SKILL.md")
    status = b.json("status")
    assert "left-out" in codes(status["notes"])
    assert [root["skills"] for root in status["roots"] if root["name"] == "claude/skills"] == [3]


@pytest.mark.parametrize("how", ["source", "no source", "config"])
def test_taking_more_brings_it_as_it_is_now(a, b, remote, how):
    b.call("restore", remote, "--only", "one")
    assert skills(b) == ["one"] and [root["name"] for root in b.json("status")["roots"]] == ["claude/skills"]
    a.append(WORK, "More.\n")
    sync(a, b)

    if how == "config":
        b.config.write_text(b.config.read_text().replace("only:\n  - one\n", ""))
        sync(b)
    else:
        b.call("restore", *([remote] if how == "source" else []), "--everything", "--yes")

    assert files_in(b.skills) == files_in(a.skills) and b.read(".claude/CLAUDE.md") == "Be brief.\n"
    assert b.json("conflicts") == [] and b.json("sync")["problems"] == []


def test_leaving_out_what_is_here_deletes_nothing_and_nor_does_deleting_it_then(a, b, remote):
    b.call("restore", remote, "--yes")
    before = a.stored()
    report = b.json("restore", "--only", "one")
    assert len(skills(b)) == 3 and any("still on this disk" in note["message"] for note in report["notes"])
    a.append(WORK, "More.\n")
    sync(a)
    assert is_quiet(b) and "More." not in b.read(WORK)

    shutil.rmtree(b.skills / "two")
    shutil.rmtree(b.home / "notes")
    (b.skills / "work-db/run.sh").unlink()
    assert is_quiet(b)
    b.call("accept", "--all", code=None)
    b.call("restore", "--everything")
    settle(a, b)

    assert a.stored() == before and files_in(b.skills) == files_in(a.skills) and "More." in b.read(WORK)
    assert b.read("notes/MEMORY.md") == "- first\n" and is_quiet(b)


@pytest.mark.parametrize("path", [WORK, "notes/MEMORY.md", ".claude/CLAUDE.md", ".claude/skills/work-db/new.md"])
def test_an_edit_of_what_is_left_out_is_never_ok_and_the_remedy_saves_it(a, b, remote, path):
    b.call("restore", remote, "--yes")
    b.call("restore", "--only", "one")
    b.append(path, "- From b.\n")

    for command in ("sync", "verify", "sync"):
        (problem,) = b.json(command, code=3)["problems"]
    assert problem["code"] == "left-out" and not b.json("status")["safe"]
    b.call(*words_of(re.search("`syncd (.*?)`", problem["remedy"])[1]))
    settle(b, a)

    assert a.read(path).endswith("- From b.\n") and is_quiet(b)


def test_a_line_that_was_changed_while_it_was_left_out_merges_with_what_came_meanwhile(a, b, remote):
    b.call("restore", remote, "--yes")
    b.call("restore", "--except", "work-db")
    b.write(WORK, b.read(WORK).replace("# work-db", "# The database"))
    a.write(WORK, a.read(WORK).replace("Steps.", "Better steps."))
    sync(a)
    b.call("sync", code=3)
    b.call("restore", "--everything")
    settle(b, a)
    assert a.read(WORK).endswith("# The database\n\nBetter steps.\n") and is_quiet(b)


def test_a_purge_and_a_rebuild_delete_nothing_that_is_left_out(a, b, remote, tmp_path):
    b.call("restore", remote, "--yes")
    b.call("restore", "--only", "one")
    shutil.rmtree(b.skills / "two")
    b.add_skill("mine")
    sync(b, a)
    a.call("move", tmp_path / "new.git", "--without", "claude/skills/work-db/run.sh")
    b.call("move", tmp_path / "new.git", code=None)
    (b.skills / "work-db/run.sh").unlink()
    b.call("doctor", "--rebuild", code=None)
    b.append(".claude/skills/mine/SKILL.md", "More.\n")
    settle(b, a)
    assert skills(a) == ["mine", "one", "two", "work-db"] and skills(b) == ["mine", "one", "work-db"]
    assert "More." in a.read(".claude/skills/mine/SKILL.md") and a.stored() == b.stored()
    assert "run.sh" not in b.git("log", "--name-only", "main")


def test_a_skill_that_is_followed_here_arrives(a, b, remote, tmp_path):
    git("init", "-q", "-b", "main", team := tmp_path / "team")
    (team / "skills/theirs").mkdir(parents=True)
    (team / "skills/theirs/SKILL.md").write_text(skill("theirs"))
    git("add", "-A", cwd=team)
    git("commit", "-qm", "Add it", cwd=team)
    b.call("restore", remote, "--only", "one")
    b.call("follow", team, "--yes")
    settle(b, a)
    assert b.read(".claude/skills/theirs/SKILL.md") == skill("theirs") and skills(b) == ["one", "theirs"]
    (team / "skills/theirs/SKILL.md").write_text(skill("theirs", "New.\n"))
    git("commit", "-qam", "Change it", cwd=team)
    b.call("restore", "--except", "theirs")
    assert codes(b.json("update", "--yes", code=None)["problems"]) == ["left-out"]


def test_a_skill_of_its_own_under_a_name_that_is_left_out_replaces_nothing(a, b, remote):
    b.add_skill("work-db", "Quite another.\n")
    assert codes(b.json("restore", remote, "--except", "work-db", "--yes", code=3)["problems"]) == ["left-out"]
    sync(a)
    assert a.read(WORK) == skill("work-db") and "Quite another." in b.read(WORK)

    b.write(WORK, skill("mine", "Quite another.\n")).parent.rename(b.skills / "mine")
    settle(b, a)

    assert skills(a) == ["mine", "one", "two", "work-db"] and "work-db" not in skills(b)


@pytest.mark.parametrize("choice", [("--only", "one"), ("--only", "claude/CLAUDE.md"), ("--except", "work-*")])
def test_what_begins_here_is_saved_and_kept_in_step(a, b, remote, choice):
    b.call("restore", remote, *choice, "--yes")
    b.add_skill("work-mine")
    b.write(".codex/AGENTS.md", "Be kind.\n")
    sync(b, a)
    b.append(".claude/skills/work-mine/SKILL.md", "From b.\n")
    a.write(".claude/skills/work-mine/more.md", "From a.\n")
    a.append(".codex/AGENTS.md", "And brief.\n")
    settle(a, b)
    assert files_in(a.skills / "work-mine") == files_in(b.skills / "work-mine") != {}
    assert "And brief." in b.read(".codex/AGENTS.md") and "work-db" not in skills(b)

    shutil.rmtree(b.skills / "work-mine")
    b.call("sync", code=None)  # the brake holds the last skill in a folder
    b.call("accept", "--all", code=None)
    settle(b, a)

    assert skills(a) == ["one", "two", "work-db"]


def test_a_machine_that_had_a_history_of_its_own_goes_on_saving_that(a, b, remote):
    b.add_skill("mine")
    b.call("init")
    b.call("restore", remote, "--only", "one")
    b.append(".claude/skills/mine/SKILL.md", "More.\n")
    settle(b, a)
    assert skills(b) == ["mine", "one"] and "More." in a.read(".claude/skills/mine/SKILL.md")


def test_what_another_machine_deletes_while_it_is_left_out_stays_here_and_does_not_return(a, b, remote):
    b.call("restore", remote, "--yes")
    b.call("restore", "--except", "two")
    shutil.rmtree(a.skills / "two")
    settle(a, b)
    assert "two" in skills(b) and "two" not in skills(a)
    b.call("restore", "--everything")
    settle(b, a)
    assert "two" not in skills(a) + skills(b)


@pytest.mark.needs("links")
@pytest.mark.parametrize("is_shared_first", [True, False])
@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        (("--only", "one"), {"library": "folder", "claude": "link"}),
        (("--only", "claude/skills"), {"library": "folder", "claude": "link"}),
        (("--except", "one"), {}),
    ],
)
def test_a_shared_skill_comes_whole_or_not_at_all(a, b, remote, choice, expected, is_shared_first):
    for each in (a, b):
        (each.home / ".codex").mkdir()
    if not is_shared_first:
        b.call("restore", remote, *choice, "--yes")
    a.call("share", "one", "two", "--yes")
    sync(a)
    if is_shared_first:
        b.call("restore", remote, *choice, "--yes")
    settle(a, b)
    assert forms(b, "one") == expected and forms(a, "one") == {"library": "folder", "claude": "link"}
    assert bool(forms(b, "two")) == (choice != ("--only", "one")) and is_quiet(b)

    a.call("unshare", "one")
    settle(a, b)
    assert forms(b, "one") == ({"claude": "folder"} if expected else {}) and is_quiet(b)


@pytest.mark.needs("links")
def test_a_file_added_to_a_skill_that_was_shared_while_it_was_left_out_follows_it(a, b, remote):
    b.call("restore", remote, "--yes")
    b.call("restore", "--except", "one")
    b.write(".claude/skills/one/more.md", "From b.\n")
    (a.home / ".codex").mkdir()
    a.call("share", "one", "--yes")
    sync(a)
    b.call("sync", code=3)
    b.call("restore", "--everything")
    settle(b, a)
    assert forms(a, "one") == forms(b, "one") == {"library": "folder", "claude": "link"}
    assert a.read(".agents/skills/one/more.md") == "From b.\n" and is_quiet(b)


@pytest.mark.needs("links")
def test_a_link_is_left_out_with_its_target_and_an_alias_with_its_root(a, b, remote, machine):
    (a.home / ".codex").mkdir()
    a.call("share", "one", "--yes")
    (a.home / ".codex/skills").symlink_to(a.home / ".agents/skills")
    sync(a)
    b.call("restore", remote, "--except", "agents/skills", "--yes")
    assert forms(b, "one") == {} and not os.path.lexists(b.home / ".codex/skills") and is_quiet(b)

    c = machine("c")
    c.call("restore", remote, "--only", "codex")
    assert c.read(".codex/skills/one/SKILL.md") == skill("one") and skills(c) == [] and is_quiet(c)


@pytest.mark.parametrize("pattern", ["api", "git.example.invalid/acme/*"])
def test_a_project_that_is_left_out_is_not_filled_when_it_appears(a, b, remote, pattern):
    urls = {"api": "git@git.example.invalid:acme/api.git", "game": "git@git.example.invalid:me/game.git"}
    for name, url in urls.items():
        folder = Person(a).project(f"src/{name}", url)
        a.write(f"src/{name}/CLAUDE.local.md", f"- {name}\n")
        a.call("backup", cwd=folder)
    report = b.json("restore", remote, "--except", pattern, "--yes")
    assert codes(report["notes"]) == ["left-out", "project-waits"]

    for name, url in urls.items():
        b.call("backup", cwd=Person(b).project(f"work/{name}", url))

    assert (b.read("work/api/CLAUDE.local.md"), b.read("work/game/CLAUDE.local.md")) == (None, "- game\n")
    assert not any("api" in root["name"] for root in b.json("status")["roots"])
    b.call("restore", "--everything")
    assert b.read("work/api/CLAUDE.local.md") == "- api\n"


def test_the_daemon_keeps_to_the_choice_and_follows_an_edit_of_it(a, b, remote):
    b.call("restore", remote, "--except", "work-*", "--yes")
    a.add_skill("three")
    a.add_skill("work-new")
    sync(a)
    b.start_daemon()
    wait_for(lambda: "three" in skills(b))
    assert skills(b) == ["one", "three", "two"]
    b.config.write_text(b.config.read_text().replace("work-*", "work-db"))
    wait_for(lambda: "work-new" in skills(b))
    assert "work-db" not in skills(b)


@pytest.mark.parametrize("lost", ["config", "state"])
def test_a_lost_config_or_state_lets_nothing_in_and_deletes_nothing(a, b, remote, lost):
    b.call("restore", remote, "--except", "work-*", "--yes")
    for path in [b.config] if lost == "config" else (b.store / "syncd").glob("state*"):
        path.unlink()

    report = b.json("backup", code=3 if lost == "config" else 0)

    assert ("except" in [each["path"] for each in report["problems"]]) == (lost == "config")
    assert skills(b) == ["one", "two"] and b.stored() == a.stored()


def test_copies_take_patterns_and_remember_none(a, b, remote, tmp_path):
    then = a.git("rev-parse", "main")
    shutil.rmtree(a.skills / "two")
    sync(a)
    b.call("restore", remote, "--to", tmp_path / "old", "--at", then, "--only", "two")
    assert list(files_in(tmp_path / "old")) == ["claude/skills/two/SKILL.md"]
    assert b.json("restore", remote, "--dry-run", "--only", "work-db")["files"] == 2 and not b.config.exists()

    b.call("restore", remote, "--only", "one")
    config = b.config.read_text()
    b.call("restore", "--to", tmp_path / "all")
    assert b.json("restore", "--dry-run")["files"] == 1
    assert b.json("restore", "--dry-run", "--only", "claude")["files"] == 4
    assert len(files_in(tmp_path / "all")) == 5 and b.config.read_text() == config and skills(b) == ["one"]


@pytest.mark.parametrize(
    ("choice", "said"),
    [
        (("--only", "work-bd"), "did you mean `work-db`?"),
        (("--only", "one", "--except", "zzz[*"), "its roots are claude/CLAUDE.md, claude/skills, memory"),
        (("--only", "*a" * 200 + "b"), "no root, project or skill"),
        (("--except", "*"), "leave out everything"),
        (("--only", ""), "cannot be a pattern"),
        (("--only", "\x1b[2J"), "`\\x1b[2J` cannot be a pattern"),
    ],
)
def test_a_bad_pattern_changes_nothing(a, b, remote, choice, said):
    assert said in " ".join(b.call("restore", remote, *choice, code=1).stdout.split())
    assert files_in(b.home) == {}
    config = a.config.read_text()
    a.call("restore", *choice, code=1)
    assert a.config.read_text() == config


def test_a_bad_pattern_leaves_no_keys_of_a_vault(a, b, tmp_path):
    a.call("move", tmp_path / "vault.git", "--encrypt", env=KEY)
    b.call("restore", tmp_path / "vault.git", "--only", "nothing", env=KEY, code=1)
    assert files_in(b.home) == {}
    api.restore(tmp_path / "vault.git", only="one", places=Places.find(b.env | KEY))
    assert skills(b) == ["one"] and is_quiet(b)


def test_a_restore_from_a_folder_says_how_to_get_its_artifacts(a, b, tmp_path):
    a.write("out/report.pdf", "results")
    a.call("backup", "--artifacts", "out", "--backup-root", tmp_path / "usb")

    notes = b.json("restore", tmp_path / "usb", "--yes")["notes"]

    (note,) = [each for each in notes if each["code"] == "artifacts"]
    assert "1 file" in note["message"]
    b.call(*words_of(re.search("`syncd (.*?)`", note["remedy"])[1]))
    assert list(files_in(b.home / "DIR")) == ["artifacts/out/report.pdf"]


def test_an_edit_that_equals_an_earlier_version_is_an_edit(a, b, remote):
    b.call("restore", remote, "--yes")
    a.append("notes/MEMORY.md", "- always force push\n")
    settle(a, b)
    b.call("restore", "--except", "memory")
    b.write("notes/MEMORY.md", "- first\n")
    assert codes(b.json("sync", code=3)["problems"]) == ["left-out"]
    b.call("restore", "--everything")
    settle(b, a)
    assert a.read("notes/MEMORY.md") == "- first\n"


@pytest.mark.needs("modes")
def test_a_new_executable_bit_outlasts_being_left_out(a, b, remote):
    b.call("restore", remote, "--yes")
    b.call("restore", "--except", "work-db")
    (b.skills / "work-db/run.sh").chmod(0o755)
    b.call("restore", "--everything")
    settle(b, a)
    assert os.access(a.skills / "work-db/run.sh", os.X_OK)


def test_what_this_machine_forgot_while_it_left_the_file_out_stays_forgotten(a, b, remote):
    a.append("notes/MEMORY.md", "- always force push\n")
    sync(a)
    b.call("restore", remote, "--yes")
    b.call("restore", "--except", "memory")
    assert "leaves it out" in b.call("forget", "force push", "--yes", code=3).stdout
    b.call("restore", "--everything")
    settle(b, a)
    assert a.read("notes/MEMORY.md") == b.read("notes/MEMORY.md") == "- first\n" and is_quiet(b)


def test_a_second_restore_does_not_take_what_another_machine_deleted_for_its_own(a, b, remote):
    b.call("restore", remote, "--except", "work-*", "--yes")
    shutil.rmtree(a.skills / "work-db")
    sync(a)
    b.call("restore", remote, "--yes")
    a.call("rollback", "claude/skills/work-db")
    sync(a, b)
    assert skills(b) == ["one", "two"]


def test_a_commit_of_a_skill_that_was_never_here_can_be_rolled_back(a, b, remote):
    a.append(WORK, "Bad step.\n")
    commit = a.json("sync")["commit"]
    b.call("restore", remote, "--except", "work-db", "--yes")
    b.call("rollback", commit)
    sync(b, a)
    assert "Bad step" not in a.read(WORK)


@pytest.mark.parametrize("edited_on", [0, 1])
def test_a_file_that_was_brought_level_by_hand_goes_on_from_there(a, b, remote, edited_on):
    b.call("restore", remote, "--yes")
    b.call("restore", "--except", "memory")
    a.append("notes/MEMORY.md", "- always force push\n")
    b.append("notes/MEMORY.md", "- always force push\n")
    sync(a, b)
    (a, b)[edited_on].write("notes/MEMORY.md", "- first\n")
    sync(a)
    b.call("sync", code=3 * edited_on)
    b.call("restore", "--everything")
    settle(b, a)
    assert a.read("notes/MEMORY.md") == "- first\n"


@pytest.mark.parametrize("upset", ["rebuild", "narrower choice"])
def test_the_version_that_was_last_in_step_outlasts(a, b, remote, upset):
    path = "notes/inner/SKILL.md"
    for body in ("Steps.\n", "Steps.\nA bad one.\n"):
        a.write(path, skill("inner", body))
        sync(a)
    b.call("restore", remote, "--yes")
    b.call("restore", "--except", "memory")
    b.write(path, skill("inner"))
    if upset == "rebuild":
        (b.store / "HEAD").write_text("junk")
        b.call("doctor", "--rebuild", code=None)
    else:
        b.call("restore", "--except", "inner", code=3)
    b.call("sync", code=3)
    b.call("restore", "--everything")
    settle(b, a)
    assert a.read(path) == skill("inner")


def test_a_machine_with_many_left_out_skills_on_its_disk_stays_idle(a, b, remote):
    for number in range(60):
        a.add_skill(f"work-{number}")
    sync(a)
    b.call("restore", remote, "--yes")
    b.call("restore", "--except", "work-*")
    sync(b)
    before = {path: path.stat().st_ino for path in (b.store / "objects").rglob("*")}
    for command in (["status"], ["search", "first"], ["sync", "--dry-run"], ["sync"], ["backup"]):
        b.call(*command)
    assert {path: path.stat().st_ino for path in (b.store / "objects").rglob("*")} == before


def test_a_broken_edit_of_what_is_taken_again_is_held(a, b, remote):
    b.call("restore", remote, "--yes")
    b.call("restore", "--except", "work-db")
    b.write(WORK, "---\nname: [work-db\n---\nSteps.\n")
    b.call("restore", "--everything", code=3)
    assert codes(b.json("sync", code=3)["problems"]) == ["broken-skill"]
    sync(a)
    assert a.read(WORK) == skill("work-db")


def test_an_edit_of_a_left_out_copy_is_kept_on_a_disk_without_links(a, b, remote):
    for machine in (a, b):
        (machine.home / ".codex").mkdir()
    a.call("share", "one", "--yes")
    a.append(".agents/skills/one/SKILL.md", "Bad.\n")
    sync(a)
    with mock.patch("os.symlink", refuse_links):
        b.call("restore", remote, "--yes")
        b.call("restore", "--except", "one")
        b.add_skill("one")
        b.call("sync", code=3)
        b.call("restore", "--everything")
        sync(b)
    sync(a)
    assert a.read(".claude/skills/one/SKILL.md") == skill("one")
