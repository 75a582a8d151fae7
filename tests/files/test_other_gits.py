"""Roots in which another git works too: a project's, or a checkout of dotfiles."""

import os
import shutil
import time

import pytest

from syncd import git as runner
from syncd.codes import Code
from syncd.engine.prepare import cycle_for
from syncd.errors import SyncdError
from syncd.files import scan
from syncd.hosts.other_git import OtherGit
from syncd.places import Places
from syncd.workspace import Workspace
from tests.support import Machine, codes, fake_token, git, skill, sync

pytestmark = pytest.mark.in_process
MINE = "app/.claude/skills/mine/SKILL.md"
ONE = "dotfiles/skills/one/SKILL.md"
NEW = "dotfiles/skills/new/SKILL.md"
NOTE = ["tracked-elsewhere"]


def run(folder, *lines):
    for line in lines:
        git(*line.split(), cwd=folder)


def commit(folder):
    run(folder, "add -A", "commit -qm change")


def notes(machine, code=0):
    return codes(machine.json("sync", code=code)["notes"])


@pytest.fixture
def app(a, b, remote):
    """A project on two machines, with the untracked skill `mine`. Returns its folder on A."""
    for each in (a, b):
        git("init", "-q", "-b", "main", each.home / "app")
        run(each.home / "app", "commit -q --allow-empty -m start", "remote add origin git@example.invalid:me/app.git")
        each.add_skill("demo")
    a.write(MINE, skill("mine"))
    for each in (a, b):
        each.call("add", "--project", each.home / "app")
        each.call("init", remote)
    assert b.read(MINE)
    return a.home / "app"


@pytest.fixture
def dotfiles(a, b, remote, tmp_path):
    """On two machines, ~/.claude/skills links into a clone that tracks three skills. Returns the clone on A."""
    git("init", "-q", "--bare", "-b", "main", tmp_path / "dotfiles.git")
    for each in (a, b):
        git("clone", "-q", tmp_path / "dotfiles.git", each.home / "dotfiles")
        if each is a:
            for name in ("one", "two", "three"):
                a.write(f"dotfiles/skills/{name}/SKILL.md", skill(name, "Step 1.\nStep 2.\n"))
            commit(a.home / "dotfiles")
            run(a.home / "dotfiles", "push -qu origin HEAD")
        each.skills.parent.mkdir()
        each.skills.symlink_to(each.home / "dotfiles/skills")
        each.call("init", remote)
    return a.home / "dotfiles"


@pytest.fixture
def asked(monkeypatch):
    """The git commands that were started in a checkout of dotfiles."""
    commands, start = [], runner.start

    def watch(*args, **options):
        if "dotfiles" in os.path.basename(options.get("cwd") or ""):
            commands.append(args)
        return start(*args, **options)

    monkeypatch.setattr(runner, "start", watch)
    return commands


@pytest.mark.parametrize("is_alone", [False, True])
@pytest.mark.parametrize("scan_between", [False, True])
def test_a_skill_that_is_committed_on_a_branch_stays_on_the_other_machine(a, b, app, scan_between, is_alone):
    run(app, "switch -qc feature")
    commit(app)
    if not is_alone:
        a.write("app/.claude/skills/other/SKILL.md", skill("other"))
    if scan_between:
        assert notes(a) == []
    run(app, "switch -q main")
    assert notes(a) == notes(a) == NOTE
    sync(b)
    assert (a.read(MINE), b.read(MINE)) == (None, skill("mine"))
    run(app, "switch -q feature")
    assert notes(a) == []


@pytest.mark.parametrize("command", ["accept mine", "restore"])
def test_the_user_lets_the_deletion_go_or_has_the_file_back(a, b, app, command):
    run(app, "switch -qc feature")
    commit(app)
    run(app, "switch -q main")
    sync(a)
    a.call("accept", "--all", code=None)
    assert notes(a) == NOTE
    a.call(*command.split())
    assert notes(a) == notes(b) == []
    assert a.read(MINE) == b.read(MINE) == (skill("mine") if command == "restore" else None)


def test_a_deletion_on_the_other_machine_ends_the_note(a, b, app):
    a.write("app/.claude/skills/other/SKILL.md", skill("other"))
    run(app, "stash -qu -- .claude/skills/mine")
    sync(a, b)
    (b.home / MINE).unlink()
    sync(b, a)
    assert notes(a) == []


@pytest.mark.parametrize("path", [MINE, "app/CLAUDE.local.md"])
def test_a_saved_file_that_its_project_now_tracks_is_dropped_once_it_differs(a, b, app, path):
    a.write(path, skill("mine"))
    a.call("add", "--project", app)
    sync(a)
    commit(app)
    sync(a)
    a.append(path, "More.\n")
    [problem] = a.json("sync", code=3)["problems"]
    assert problem["code"] == "dropped" and problem["path"].endswith(os.path.basename(path))
    a.call("accept", problem["path"])
    a.append(path, "Still more.\n")
    sync(a)
    assert a.git("show", f"main:{problem['path']}") == skill("mine").strip()


def test_a_tracked_file_that_catches_up_with_the_saved_version_is_not_dropped(a, b, app):
    commit(app)
    b.append(MINE, "More.\n")
    sync(b, a)
    assert a.read(MINE) == skill("mine")
    a.append(MINE, "More.\n")
    sync(a)


def test_a_tracked_link_in_the_place_of_a_saved_file_is_not_followed(a, app):
    a.write("private/SKILL.md", skill("private"))
    shutil.rmtree((a.home / MINE).parent)
    (a.home / MINE).parent.symlink_to(a.home / "private")
    commit(app)
    assert codes(a.json("sync", code=3)["problems"]) == ["dropped"]
    assert "private" not in a.git("log", "-p", "main")


def test_a_stash_that_clears_the_way_for_a_pull_deletes_nothing(a, b, dotfiles):
    a.write(NEW, skill("new"))
    commit(dotfiles)
    run(dotfiles, "push -q")
    sync(a)
    [note] = b.json("sync")["notes"]
    assert (note["path"], note["code"]) == ("claude/skills", *NOTE) and "syncd remove" in note["remedy"]
    run(b.home / "dotfiles", "stash -qu")
    [note] = b.json("sync")["notes"]
    assert "syncd accept claude/skills/new" in note["remedy"]
    sync(a)
    assert (a.read(NEW), b.read(NEW)) == (skill("new"), None)
    run(b.home / "dotfiles", "pull -q")
    assert "syncd remove" in b.json("sync")["notes"][0]["remedy"]


@pytest.mark.parametrize(
    "lines",
    [
        ["add -A", "commit -qm new", "reset -q --hard HEAD~"],
        ["add -A", "commit -qm new", "rm -qr skills/new"],
        ["add -A", "commit -qm new", "sparse-checkout set skills/one skills/two skills/three"],
        ["switch -q --detach", "add -A", "commit -qm new", "switch -q main"],
        ["stash -qu", "-c user.name=x stash store -m later HEAD"],
    ],
    ids=["reset", "rm", "sparse", "detached", "older stash"],
)
def test_no_deletion_spreads_from_gits_work(a, b, dotfiles, lines):
    a.write("dotfiles/skills/new/记 忆.md", "x\n")
    a.write(NEW, skill("new"))
    sync(a)
    run(dotfiles, *lines)
    sync(a, b)
    assert a.read(NEW) is None
    assert sorted(os.listdir(b.skills / "new")) == ["SKILL.md", "记 忆.md"]


def test_what_git_removed_stays_held_when_git_forgets_it_and_in_a_scan_of_other_places(a, dotfiles):
    a.write(NEW, skill("new"))
    sync(a)
    run(dotfiles, "stash -qu")
    sync(a)
    run(dotfiles, "stash drop -q")
    with Workspace(Places.find(a.env)) as workspace:
        cycle_for(workspace).save(["claude/rules"])
    sync(a)
    assert "claude/skills/new/SKILL.md" in a.stored()


@pytest.mark.parametrize("place", ["home", "skill", "link"])
def test_the_git_may_be_around_the_home_inside_a_skill_or_behind_a_link(a, place):
    a.add_skill("two")
    folder = a.home / ("elsewhere/one" if place == "link" else ".claude/skills/one")
    a.write(folder / "SKILL.md", skill("one"))
    if place == "link":
        (a.skills / "one").symlink_to(folder)
    top = {"home": a.home, "skill": folder, "link": folder.parent}[place]
    run(top, "init -q", f"add {folder}", "commit -qm one")
    a.write(folder / "more.md", "More.\n")
    a.call("backup")
    run(top, f"stash -qu -- {folder}")
    assert codes(a.json("backup")["notes"]).count(*NOTE) == 1
    assert "claude/skills/one/more.md" in a.stored()


@pytest.mark.parametrize("path", [ONE, NEW])
def test_a_plain_rm_is_a_deletion(a, b, dotfiles, path):
    a.write(NEW, skill("new"))
    sync(a, b)
    shutil.rmtree((a.home / path).parent)
    sync(a, b)
    assert b.read(path) is None


def test_a_deletion_waits_while_git_is_at_work(a, b, dotfiles):
    lock = a.write("dotfiles/.git/index.lock", "")
    (a.home / ONE).unlink()
    assert "at work" in a.json("sync")["notes"][0]["message"]
    assert "claude/skills/one/SKILL.md" in a.stored()
    lock.unlink()
    sync(a, b)
    assert b.read(ONE) is None


def test_a_file_that_git_writes_again_just_after_the_scan_is_not_deleted(a, dotfiles, monkeypatch):
    real = scan.Scanner.scan

    def scan_then_check_out(*args):
        seen = real(*args)
        run(dotfiles, "checkout -q -- .")
        return seen

    sync(a)
    (a.home / ONE).unlink()
    head = a.git("rev-parse", "main")
    monkeypatch.setattr(scan.Scanner, "scan", scan_then_check_out)
    sync(a)
    assert a.git("rev-parse", "main") == head


def test_a_git_that_cannot_answer_holds_a_deletion_and_no_edit(a, dotfiles):
    a.write("dotfiles/.git/index", "damaged")
    (a.home / ONE).unlink()
    a.write("dotfiles/skills/two/SKILL.md", skill("two", "Other.\n"))
    assert notes(a) == NOTE
    assert "claude/skills/one/SKILL.md" in a.stored()
    assert "Other." in a.git("show", "main:claude/skills/two/SKILL.md")


@pytest.mark.parametrize(
    "lines",
    [
        ["stash -q"],
        ["checkout -q -- ."],
        ["commit -qam more", "reset -q --hard HEAD~"],
        ["switch -qc more", "commit -qam more", "switch -q main"],
        ["config core.autocrlf true", "stash -q"],
        ["stash -q", "hash-object -w skills/one/SKILL.md"],
    ],
    ids=["stash", "checkout", "reset", "switch", "line ends", "stored again"],
)
def test_lines_that_git_takes_back_are_a_conflict(a, b, dotfiles, lines):
    b.append(ONE, "Step 3.\n")
    sync(b, a)
    run(dotfiles, *lines)
    assert notes(a) == ["conflict", *NOTE]
    assert "another git" in a.call("conflicts").stdout
    a.call("resolve", "one", "--other")
    sync(a, b)
    assert "Step 3." in a.read(ONE) and "Step 3." in b.read(ONE)


def test_a_version_that_syncd_never_saw_is_a_conflict_too_when_git_puts_it_back(a, dotfiles):
    a.write(NEW, skill("new"))
    commit(dotfiles)
    a.append(NEW, "More.\n")
    sync(a)
    run(dotfiles, "stash -q")
    assert notes(a) == ["conflict", *NOTE]


def test_a_committed_edit_that_drops_uncommitted_lines_is_saved_with_a_conflict(a, b, dotfiles):
    a.append(ONE, "Step 3.\n")
    sync(a)
    a.write(ONE, skill("one", "One step.\n"))
    commit(dotfiles)
    assert notes(a) == notes(b) == ["conflict", *NOTE]
    assert b.read(ONE) == skill("one", "One step.\n")


def test_an_edit_that_drops_committed_lines_is_no_conflict_for_being_committed_or_pulled(a, b, dotfiles):
    a.write("dotfiles/skills/two/SKILL.md", skill("two", "One step.\n"))
    commit(dotfiles)
    run(dotfiles, "push -q")
    run(b.home / "dotfiles", "pull -q")
    assert notes(b) == notes(a) == NOTE


@pytest.mark.parametrize("command", ["restore", "accept claude/skills", "accept --all"])
def test_a_deleted_skill_that_a_stash_brings_back_is_held(a, b, dotfiles, command):
    shutil.rmtree((a.home / ONE).parent)
    sync(a, b)
    run(b.home / "dotfiles", "stash -qu")
    for _ in range(2):
        assert codes(b.json("sync", code=3)["problems"]) == ["old-copy-held"]
    sync(a)
    assert a.read(ONE) is None
    b.call(*command.split())
    sync(b, a)
    assert a.read(ONE) == b.read(ONE)
    assert (a.read(ONE) is None) == (command == "restore")


def test_a_deleted_line_that_a_stash_brings_back_is_a_conflict(a, b, dotfiles):
    a.write(ONE, skill("one", "Step 1.\n"))
    sync(a, b)
    run(b.home / "dotfiles", "stash -qu")
    assert notes(b) == notes(a) == ["conflict", *NOTE]
    a.call("resolve", "one", "--other")
    assert "Step 2." not in a.read(ONE)


def test_a_new_skill_or_line_is_saved_though_it_is_committed(a, b, dotfiles):
    a.write(NEW, skill("new"))
    a.append(ONE, "Step 3.\n")
    commit(dotfiles)
    assert notes(a) == notes(b) == NOTE
    assert b.read(NEW) and "Step 3." in b.read(ONE)


@pytest.mark.parametrize("body", ["Step 1.\n", "Step 1.\nStep 2.\nStep 3.\n"])
def test_undoing_an_edit_by_hand_is_no_conflict(a, dotfiles, body):
    before = a.read(ONE)
    a.write(ONE, skill("one", body))
    sync(a)
    a.write(ONE, before)
    assert notes(a) == NOTE


def untrack(machine):
    machine.write("dotfiles/.gitignore", "/skills/*/\n")
    machine.write("dotfiles/skills/README.md", "Left to syncd.\n")
    run(machine.home / "dotfiles", "rm -rq --cached skills")
    commit(machine.home / "dotfiles")


def test_after_untracking_a_plain_rm_waits_for_the_users_word(a, b, dotfiles):
    untrack(a)
    sync(a)
    shutil.rmtree((a.home / ONE).parent)
    assert "syncd accept claude/skills/one" in a.json("sync")["notes"][0]["remedy"]
    a.call("accept", "claude/skills/one")
    sync(a, b)
    assert b.read(ONE) is None


@pytest.mark.parametrize("then", ["nothing", "a skill is added", "an editor removes its swap file"])
def test_the_pull_that_untracks_the_skills_deletes_nothing(a, b, dotfiles, then):
    untrack(a)
    run(dotfiles, "push -q")
    run(b.home / "dotfiles", "pull -q")
    time.sleep(0.05)
    if then == "a skill is added":
        b.write(NEW, skill("new"))
    elif then != "nothing":
        b.write("dotfiles/skills/.README.md.swp", "x").unlink()
    assert notes(b) == NOTE
    assert "claude/skills/one/SKILL.md" in b.stored()


def test_a_skill_that_is_renamed_back_by_hand_is_renamed_everywhere(a, b, dotfiles):
    a.write("dotfiles/skills/one/helper.md", "Help.\n")
    sync(a, b)
    commit(dotfiles)
    for old, new in (("one", "uno"), ("uno", "one")):
        (a.skills / old).rename(a.skills / new)
        sync(a, b)
    a.call("restore")
    for each in (a, b):
        assert sorted(path.parent.name for path in each.skills.glob("*/SKILL.md")) == ["one", "three", "two"]
        assert each.read("dotfiles/skills/one/helper.md")


def test_lines_that_a_switch_drops_are_a_conflict_though_git_add_follows(a, dotfiles):
    run(dotfiles, "switch -qc other")
    a.append(ONE, "On the other branch.\n")
    commit(dotfiles)
    run(dotfiles, "switch -q main")
    a.append(ONE, "Step 3.\n")
    commit(dotfiles)
    sync(a)
    run(dotfiles, "switch -q other")
    time.sleep(0.05)
    a.write(NEW, skill("new"))
    run(dotfiles, "add -A", "hash-object -w skills/one/SKILL.md")
    assert notes(a) == ["conflict", *NOTE]


@pytest.mark.parametrize("is_edited_since", [False, True])
def test_a_hard_reset_of_a_staged_skill_deletes_it_nowhere_else(a, b, dotfiles, is_edited_since):
    b.write(NEW, skill("new"))
    b.write("dotfiles/skills/new/copy.md", b.read(ONE))
    sync(b, a)
    run(dotfiles, "add -A")
    if is_edited_since:
        b.append(NEW, "More.\n")
        sync(b, a)
    run(dotfiles, "reset -q --hard")
    sync(a, b)
    assert a.read(NEW) is None
    assert sorted(os.listdir(b.skills / "new")) == ["SKILL.md", "copy.md"]


def test_a_plain_rm_of_the_copy_of_a_committed_file_is_a_deletion(a, b, dotfiles):
    a.write("dotfiles/LICENSE", "Free.\n")
    commit(dotfiles)
    copy = a.write("dotfiles/skills/one/LICENSE", "Free.\n")
    sync(a, b)
    copy.unlink()
    sync(a, b)
    assert b.read("dotfiles/skills/one/LICENSE") is None


def test_a_git_that_once_gave_no_answer_is_asked_again(a, b, dotfiles, monkeypatch):
    def time_out(*args, **options):
        raise SyncdError(Code.TIMEOUT, "no answer", "")

    (a.home / ONE).unlink()
    with monkeypatch.context() as patch:
        patch.setattr(OtherGit, "_run", time_out)
        sync(a)
    assert "claude/skills/one/SKILL.md" in a.stored()
    sync(a, b)
    assert b.read(ONE) is None


def test_a_stale_lock_that_holds_a_deletion_is_a_problem(a, b, dotfiles):
    lock = a.write("dotfiles/.git/index.lock", "")
    os.utime(lock, (time.time() - 3600,) * 2)
    sync(a)
    (a.home / ONE).unlink()
    [problem] = a.json("sync", code=3)["problems"]
    assert str(lock) in problem["remedy"]
    lock.unlink()
    sync(a, b)
    assert b.read(ONE) is None


def test_git_is_asked_only_when_something_is_lost_and_only_once(a, dotfiles, asked):
    a.append(ONE, "Step 3.\n")
    a.write(NEW, skill("new"))
    assert notes(a) == notes(a) == NOTE
    assert not asked
    run(dotfiles, "stash -qu -- skills/new")
    sync(a)
    assert asked
    asked.clear()
    sync(a)
    assert not asked


def test_asking_git_changes_nothing_and_runs_nothing_of_the_users(a, dotfiles):
    a.write(NEW, skill("new"))
    a.append(ONE, "Step 3.\n")
    sync(a)
    run(dotfiles, "stash -qu")
    script = a.write("script", f"#!/bin/sh\ntouch {a.home}/ran\n", 0o755)
    for key in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv", "diff.external", "core.pager"):
        git("config", key, script, cwd=dotfiles)
    a.write("dotfiles/.git/info/attributes", "* filter=x diff=x\n")
    shutil.copy(script, dotfiles / ".git/hooks/post-index-change")
    before = {path: path.stat().st_mtime_ns for path in (dotfiles / ".git").rglob("*")}
    assert notes(a) == ["conflict", *NOTE]
    assert {path: path.stat().st_mtime_ns for path in (dotfiles / ".git").rglob("*")} == before
    assert not (a.home / "ran").exists()


@pytest.mark.parametrize("form", ["--index-version 2", "--index-version 4", "--split-index"])
def test_the_note_is_only_for_a_root_of_which_that_git_tracks_files(a, form):
    a.add_skill("one")
    for path in (".claude/skills-old/x", "copy/.claude/skills/x", ".claude/CLAUDE.md"):
        a.write(path, "x\n")
    run(a.home, "init -q", "add .claude/skills-old copy .claude/CLAUDE.md", f"update-index {form}")
    found = a.json("backup")["notes"]
    assert [note["path"] for note in found if note["code"] in NOTE] == ["claude/CLAUDE.md"]
    run(a.home, "add .claude/skills")
    assert codes(a.json("backup")["notes"]).count(*NOTE) == 2


@pytest.mark.parametrize("is_held_first", [False, True])
def test_a_file_that_is_begun_anew_after_git_removed_it_is_a_conflict(a, b, dotfiles, is_held_first):
    a.write(NEW, skill("new", "Months of work.\n"))
    sync(a, b)
    run(dotfiles, "stash -u")
    sync(a)
    if is_held_first:
        a.write(NEW, skill("new", fake_token() + "\n"))
        a.call("sync", code=3)
    a.write(NEW, skill("new", "Afresh.\n"))
    assert "conflict" in notes(a)
    a.call("resolve", "new", "--other")
    assert "Months of work." in a.read(NEW)


@pytest.mark.parametrize("steps", ["Step 1.\n", "Step 1.\nStep 2.\nStep 3.\n"])
def test_discarding_a_saved_return_to_an_earlier_commit_is_a_conflict(a, dotfiles, steps):
    first = a.read(ONE)
    a.write(ONE, skill("one", steps))
    commit(dotfiles)
    sync(a)
    a.write(ONE, first)
    sync(a)
    run(dotfiles, "checkout .")
    assert "conflict" in notes(a)


def test_a_pull_of_a_new_version_that_has_a_deleted_line_is_a_conflict(a, b, dotfiles, tmp_path):
    git("clone", "-q", tmp_path / "dotfiles.git", clone := tmp_path / "clone")
    (clone / "skills/one/SKILL.md").write_text(a.read(ONE) + "Step 3.\n")
    run(clone, "commit -qam change", "push -q")
    b.write(ONE, skill("one", "Step 2.\n"))
    sync(b, a)
    run(dotfiles, "stash -u", "pull -q")
    assert "conflict" in notes(a)


def test_a_small_edit_of_a_file_that_git_has_brought_back_is_no_conflict(a, dotfiles):
    a.write(NEW, skill("new", "".join(f"Step {number}.\n" for number in range(20))))
    sync(a)
    run(dotfiles, "stash -u")
    sync(a)
    run(dotfiles, "stash pop")
    a.write(NEW, a.read(NEW).replace("Step 7.", "Step seven."))
    assert notes(a) == NOTE


def test_keeping_both_keeps_the_lines_that_git_brought(a, dotfiles):
    run(dotfiles, "switch -qc work")
    a.write(ONE, skill("one", "From the branch.\n\nStep 1.\nStep 2.\n"))
    commit(dotfiles)
    run(dotfiles, "switch -q main")
    a.append(ONE, "Saved by syncd alone.\n")
    sync(a)
    run(dotfiles, "stash -q", "merge -q work")
    sync(a)
    a.call("resolve", "one", "--both")
    assert "From the branch." in a.read(ONE) and "Saved by syncd alone." in a.read(ONE)


@pytest.mark.parametrize("deleted", [["one"], ["one", "two", "three"]])
@pytest.mark.parametrize("was_saved", [True, False])
def test_a_deleted_skill_that_a_stash_brings_back_stays_held(a, b, remote, deleted, was_saved):
    for name in ("one", "two", "three"):
        a.add_skill(name)
    a.write(".claude/CLAUDE.md", "- Be brief\n")
    run(top := a.home / ".claude", "init -q -b main")
    commit(top)
    if not was_saved:
        a.append(".claude/skills/one/SKILL.md", "Never committed.\n")
    a.call("init", remote)
    b.call("restore", remote, "--yes")
    for name in deleted:
        shutil.rmtree(b.skills / name)
    b.call("accept", "--all")
    sync(b, a)
    for command in ("stash -qu", "rm -rq --cached skills"):
        run(top, command)
        assert codes(a.json("sync", code=3)["problems"]) == ["old-copy-held"]
    sync(b)
    assert not (b.skills / "one").exists()


def test_restore_does_not_delete_a_new_skill_that_has_a_deleted_ones_name(a, dotfiles):
    shutil.rmtree(dotfiles / "skills/one")
    sync(a)
    a.write(ONE, text := skill("one", "".join(f"New step {number}.\n" for number in range(20))))
    run(dotfiles, "add -A")
    a.call("restore", code=3)
    assert a.read(ONE) == text
    a.call("accept", "one")
    sync(a)


def test_a_project_that_another_user_owns_keeps_its_tracked_files(a, monkeypatch):
    app = a.write("app/.claude/skills/team/SKILL.md", skill("team")).parents[3]
    for step in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(*step, cwd=app)
    a.write(MINE, skill("mine"))
    run = runner.run

    def as_a_stranger(*args, env, **options):  # git's own switch stands in for a second user
        is_in_app = str(options.get("cwd")).startswith(str(app))
        return run(*args, env={**env, "GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"} if is_in_app else env, **options)

    monkeypatch.setattr(runner, "run", as_a_stranger)
    a.call("backup", cwd=app)
    assert [path.split("/")[-2] for path in a.stored()] == ["mine"]


def test_a_projects_root_that_git_cannot_enter_stops_nothing_else(a):
    app = a.write(MINE, skill("mine")).parents[3]
    git("init", cwd=app)
    a.call("backup", cwd=app)
    a.add_skill("one")
    (app / ".claude/skills").chmod(0)
    try:
        Machine.run(a, "backup", code=3, unprivileged=True)
    finally:
        (app / ".claude/skills").chmod(0o755)
    assert "claude/skills/one/SKILL.md" in a.stored()
