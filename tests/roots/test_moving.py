"""A project's folder or work tree moves, and what is edited there stays as it was edited."""

import shutil

import pytest

from syncd.model import Verdict
from tests.roots.people import kinds
from tests.support import fake_token, git, skill

FIRST = skill("one", "- a\n- b\n")
SECOND = FIRST + "- c\n"
LEDGER = ".superpowers/sdd/login/progress.md"
FOLDERS = [".claude/skills/one", ".superpowers/sdd/login", "docs/notes"]
EDITS = {"an added line": SECOND + "- d\n", "a deleted line": SECOND.replace("- a\n", ""), "a return": FIRST}


def fill(person, top):
    """A skill, a ledger and a memory folder that was given, each in its second version."""
    for text in (FIRST, SECOND):
        for folder in FOLDERS:
            person.write(top / folder / "SKILL.md", text)
            person.write(top / folder / "extra.md", "extra\n")
        person.backup(top, MEMORY_DIR=top / "docs/notes")


def edit_and_back_up(person, top, text, *, deletes=True):
    """Returns the codes of the notes."""
    before = person.saved()
    for folder in FOLDERS:
        person.write(top / folder / "SKILL.md", text)
        if deletes:
            (top / folder / "extra.md").unlink()
    notes = person.backup(top).notes
    assert [person.read(top / folder / "SKILL.md") for folder in FOLDERS] == [text] * 3
    assert person.saved() == [path for path in before if not (deletes and path.endswith("extra.md"))]
    saved = [person.machine.git("show", f"main:{path}") for path in person.saved() if path.endswith("SKILL.md")]
    assert saved.count(text.strip()) == 3
    return set(kinds(notes))


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.needs("birth times")
def test_an_edit_in_a_renamed_project_is_current(solo, edit):
    fill(solo, old := solo.project("old"))
    assert edit_and_back_up(solo, old.rename(solo.home / "new"), EDITS[edit]) == {"root-moved"}


@pytest.mark.needs("birth times")
def test_an_edit_in_a_renamed_second_checkout_is_current(solo):
    first = solo.project("first")
    solo.write(first / FOLDERS[0] / "SKILL.md", SECOND)
    solo.backup(first)
    fill(solo, old := solo.project("old"))
    assert "conflict" not in edit_and_back_up(solo, old.rename(solo.home / "new"), FIRST)


@pytest.mark.needs("birth times")
def test_an_edit_in_a_moved_work_tree_is_current(solo):
    project = solo.project("app")
    git("worktree", "add", "-qb", "feature", solo.home / "old", cwd=project)
    fill(solo, solo.home / "old")
    git("worktree", "move", solo.home / "old", solo.home / "new", cwd=project)
    assert edit_and_back_up(solo, solo.home / "new", FIRST) == {"root-moved"}


def test_an_edit_in_a_project_that_was_moved_by_copying_is_current(solo):
    fill(solo, old := solo.project("old"))
    new = shutil.copytree(old, solo.home / "new")
    shutil.rmtree(old)
    assert edit_and_back_up(solo, new, EDITS["a deleted line"], deletes=False) == {"root-moved"}


def test_a_ledger_that_was_let_go_while_its_project_was_away_keeps_an_edit(ann, bob):
    ledger = ".superpowers/sdd/login/progress.md"
    here, there = ann.project("old"), bob.project("app")
    ann.write(here / ledger, "- a\n")
    ann.backup(here)
    bob.backup(there)
    bob.append(there / ledger, "- b\n")
    bob.backup()
    ann.backup()
    here = here.rename(ann.home / "new")
    ann.backup()
    ann.write(here / ledger, "- a\n")
    ann.backup(here)
    assert ann.read(here / ledger) == "- a\n"


def test_claudes_unsaved_notes_follow_a_moved_project_and_join_the_new_ones(solo):
    old = solo.project("old")
    solo.write(solo.memory(old), "- saved\n")
    solo.backup(old)
    solo.append(solo.memory(old), "- unsaved\n")
    new = old.rename(solo.home / "new")
    solo.write(solo.memory(new), "- new\n")
    solo.backup(new)
    assert sorted(solo.read(solo.memory(new)).splitlines()) == ["- new", "- saved", "- unsaved"]


def test_claudes_folder_that_is_moved_along_keeps_an_edit(solo):
    old = solo.project("old")
    for text in ("- a\n", "- a\n- b\n"):
        solo.write(solo.memory(old), text)
        solo.backup(old)
    new = old.rename(solo.home / "new")
    solo.memory(old).parents[1].rename(solo.memory(new).parents[1])
    solo.write(solo.memory(new), "- a\n")
    assert kinds(solo.backup(new).notes) == ["root-moved"]
    assert solo.read(solo.memory(new)) == "- a\n"


def test_notes_that_were_saved_under_claudes_new_name_join_those_of_the_moved_project(solo):
    old = solo.project("old")
    solo.write(solo.memory(old), "- saved\n")
    solo.backup(old)
    new = old.rename(solo.home / "new")
    solo.write(solo.memory(new), "- new\n")
    solo.backup()
    solo.backup(new)
    assert sorted(solo.read(solo.memory(new)).splitlines()) == ["- new", "- saved"]


def test_a_work_tree_that_was_moved_by_hand_is_named_until_it_is_repaired(solo):
    git("worktree", "add", "-q", "-b", "feature", tree := solo.home / "tree", cwd=solo.project("app"))
    solo.write("tree/CLAUDE.local.md", "- one\n")
    solo.backup(tree)
    moved = tree.rename(solo.home / "moved")
    solo.append("moved/CLAUDE.local.md", "- two\n")
    for command in ("backup", "verify"):
        (problem,) = solo.machine.json(command, cwd=moved, code=3)["problems"]
        assert "git worktree repair" in problem["remedy"]
    git("worktree", "repair", cwd=moved)
    solo.backup(moved)
    assert solo.machine.git("grep", "-e", "- two", "main")


@pytest.mark.parametrize("place", ["app/.worktrees/feature", "beside"])
def test_a_work_tree_whose_project_was_renamed_is_named_and_becomes_no_project(solo, place):
    git("worktree", "add", "-q", "-b", "feature", solo.home / place, cwd=(app := solo.project("app")))
    solo.write(f"{place}/{LEDGER}", "- one\n")
    solo.backup(app)
    app, tree = app.rename(solo.home / "app2"), solo.home / place.replace("app", "app2")
    solo.append(tree / LEDGER, "- two\n")
    for folder in [tree, app] if tree.is_relative_to(app) else [tree]:
        assert kinds(solo.backup(folder, Verdict.PARTIAL).problems) == ["dropped"]
    git("worktree", "repair", tree, cwd=app)
    solo.backup(tree)
    (saved,) = solo.saved()
    assert solo.machine.git("show", f"main:{saved}") == "- one\n- two"


@pytest.mark.needs("birth times")
def test_a_work_tree_that_git_moves_is_followed_without_discovery(solo):
    git("worktree", "add", "-q", "-b", "feature", solo.home / "tree", cwd=(app := solo.project("app")))
    solo.write(f"tree/{LEDGER}", "- one\n")
    for command in (["add", solo.machine.skills], ["init", "--no-discover"], ["add", "--project", app], ["backup"]):
        solo.machine.call(*command)
    git("worktree", "move", solo.home / "tree", solo.home / "moved", cwd=app)
    solo.append(f"moved/{LEDGER}", "- two\n")
    solo.backup(solo.home / "moved")
    assert solo.machine.git("grep", "-e", "- two", "main")


def test_verify_sees_the_memory_that_a_moved_project_has_in_its_new_place(solo):
    solo.write(solo.memory(app := solo.project("app")), "- one\n")
    solo.backup(app)
    moved = app.rename(solo.home / "app2")
    solo.write(solo.memory(moved), "- one\n- two\n")
    solo.machine.call("verify", cwd=moved, code=3)


@pytest.mark.parametrize("is_cloned_anew", [False, True])
def test_a_project_that_a_new_computer_has_elsewhere_keeps_its_base(a, ann, is_cloned_anew):
    app = ann.project("app")
    a.write("app/.claude/skills/deploy/SKILL.md", skill("deploy", "Build.\nTest.\nShip.\n"))
    ann.backup(app)
    away = shutil.copytree(app, a.home / "elsewhere")
    shutil.rmtree(app)
    for name in ("machine", "machine.spare"):
        (a.data / name).unlink()
    ann.backup(verdict=Verdict.PARTIAL)
    wanted = skill("deploy", "Build.\nTest.\nShip.\n" if is_cloned_anew else "Build.\nTest twice.\nShip.\n")
    if is_cloned_anew:
        shutil.rmtree(away / ".claude")
        away = away.rename(app)
    else:
        a.write(away / ".claude/skills/deploy/SKILL.md", wanted)
    ann.backup(away)
    assert a.read(away / ".claude/skills/deploy/SKILL.md") == wanted


@pytest.fixture
def renamed(ann):
    """The project's old and new folder. Claude wrote a line after the last backup."""
    old = ann.project("old")
    ann.write(ann.memory(old), "- a\n- b\n")
    ann.write(ann.memory(old).with_name("topic.md"), "- topic\n")
    ann.backup(old)
    ann.append(ann.memory(old), "- late\n")
    ann.backup(new := old.rename(ann.home / "new"))
    return old, new


def test_claudes_old_folder_of_a_renamed_project_is_no_root_and_is_not_restored(ann, renamed, b, remote):
    old, new = renamed
    ann.backup(new)
    assert [path.split("/")[0] for path in ann.saved()] == ["projects"] * 2
    assert ann.read(ann.memory(new)) == ann.read(ann.memory(old)) == "- a\n- b\n- late\n"
    ann.machine.call("doctor")
    b.call("restore", remote, "--from-machine", "a", "--yes")
    assert not list(b.home.glob(".claude/projects/*/memory/*"))


@pytest.mark.parametrize("name", ["MEMORY.md", "more/new.md"])
def test_what_is_written_to_claudes_old_folder_later_is_saved(ann, renamed, name):
    old, new = renamed
    ann.write(ann.memory(old).parent / name, "- from a session that was still open\n")
    ann.backup(new)
    (own,) = [path for path in ann.saved() if path.startswith("machines/") and path.endswith(name)]
    assert ann.machine.git("show", f"main:{own}") == "- from a session that was still open"


def test_what_could_not_be_saved_from_claudes_old_folder_stays_a_problem(solo):
    old = solo.project("old")
    solo.write(solo.memory(old), "- a\n")
    solo.backup(old)
    solo.write(solo.memory(old).with_name("key.md"), fake_token())
    new = old.rename(solo.home / "new")
    for _ in range(2):
        assert "secret" in kinds(solo.backup(new, Verdict.PARTIAL).problems)


@pytest.mark.parametrize("is_cleared", [False, True])
def test_a_project_that_gets_its_name_back_has_its_latest_memory(ann, renamed, is_cleared):
    old, new = renamed
    ann.write(ann.memory(new), "- a\n- late\n- newer\n")
    ann.backup(new)
    if is_cleared:
        ann.memory(old).with_name("topic.md").unlink()
    assert kinds(ann.backup(new.rename(old)).notes) == ["root-moved"]
    ann.backup(old)
    assert ann.read(ann.memory(old)) == "- a\n- late\n- newer\n"
    assert ann.read(ann.memory(old).with_name("topic.md")) == "- topic\n"
    assert [path.split("/")[0] for path in ann.saved()] == ["projects"] * 2
