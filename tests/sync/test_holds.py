"""A hold lasts until the user ends it, and its remedy loses nothing."""

import shutil

import pytest

from tests.remote_edits import push_by_hand
from tests.support import Machine, codes, fake_token, files_in, git, skill, sync, wait_for

pytestmark = pytest.mark.in_process
MEMORY = "notes/MEMORY.md"


def facts(*numbers):
    return "# Notes\n\n" + "".join(f"- fact number {n} about topic {n * 7}\n" for n in numbers)


def replace_folder(folder, copy):
    folder.rename(folder.with_name("gone"))
    copy.rename(folder)


def edit_on_the_web(remote, tmp_path, edit):
    clone = tmp_path / "web"
    git("clone", "-q", "-b", "main", remote, clone)
    edit(clone)
    git("commit", "-qam", "web", cwd=clone)
    git("push", "-q", cwd=clone)


def test_restore_of_an_old_copy_deletes_no_lines(pair):
    a, b = pair
    a.write("notes/MEMORY.md", facts(1, 2, 3, 4, 5))
    shutil.copytree(a.home / "notes", a.home / "copy")  # another backup tool, between two snapshots
    a.write("notes/MEMORY.md", facts(1, 2, 30, 31, 3, 4, 5))
    sync(a)
    a.append("notes/MEMORY.md", "- latest\n")
    sync(a, b)
    replace_folder(a.home / "notes", a.home / "copy")
    a.call("sync", code=None)
    a.call("restore", code=None)
    a.call("sync", code=None)
    b.call("sync", code=None)
    assert "number 30" in b.read("notes/MEMORY.md")


def test_a_replaced_folder_does_not_undo_a_rename(pair):
    a, b = pair
    a.write("notes/old.md", facts(*range(10)))
    sync(a)
    a.write("notes/old.md", facts(*range(11)))
    shutil.copytree(a.home / "notes", a.home / "copy")
    (a.home / "notes/old.md").rename(a.home / "notes/new.md")
    sync(a)
    a.write("notes/new.md", facts(*range(14)))
    sync(a, b)
    replace_folder(a.home / "notes", a.home / "copy")
    a.call("sync", code=None)
    b.call("sync", code=None)
    assert b.read("notes/new.md") == facts(*range(14))


@pytest.mark.parametrize("how", ["broken", "secret", "valid"])
def test_a_hold_outlasts_a_file_begun_anew(pair, how):
    a, b = pair
    for name in ("three", "four"):
        a.add_skill(name, facts(*range(len(name) * 100, len(name) * 100 + 12)))
    sync(a, b)
    for name in ("one", "two", "three"):
        shutil.rmtree(a.skills / name)
    a.call("sync", code=3)
    text = {"broken": "# draft\n", "secret": skill("three", fake_token()), "valid": skill("three", "New.\n")}
    a.write(".claude/skills/three/SKILL.md", text[how])
    a.call("sync", code=None)
    b.call("sync", code=None)
    assert (b.skills / "one").exists()


def test_an_incoming_hold_outlasts_an_edit(pair, remote, tmp_path):
    a, b = pair
    for n in (1, 2):
        a.write(f"notes/t{n}.md", facts(n))
    sync(a, b)
    edit_on_the_web(remote, tmp_path, lambda clone: shutil.rmtree(clone / "memory"))
    a.call("sync", code=3)
    a.append("notes/MEMORY.md", "- third\n")
    a.call("sync", code=None)
    assert a.read("notes/t1.md")


@pytest.mark.parametrize("command", [("restore",), ("rollback", "three")])
def test_no_remedy_publishes_a_held_stub_in_place_of_the_skill(pair, command):
    a, b = pair
    a.add_skill("three", facts(*range(12)))
    sync(a, b)
    for name in ("one", "two", "three"):
        shutil.rmtree(a.skills / name)
    a.call("sync", code=None)
    a.add_skill("three", "Stub.\n")
    a.call("sync", code=None)
    a.call(*command, code=None)
    a.call("sync", code=None)
    b.call("sync", code=None)
    assert "number 5" in b.read(".claude/skills/three/SKILL.md")


def test_an_edit_on_the_web_does_not_make_an_accepted_deletion_suspect(pair, remote, tmp_path):
    a, b = pair
    for n in (1, 2, 3):
        a.write(f"notes/t{n}.md", facts(n))
    sync(a, b)
    edit_on_the_web(
        remote, tmp_path, lambda clone: [(clone / f"memory/t{n}.md").write_text(facts(n, 9)) for n in (1, 2, 3)]
    )
    sync(a)
    for n in (1, 2, 3):
        (a.home / f"notes/t{n}.md").unlink()
    a.call("sync", code=None)
    a.call("accept", "--all", code=None)
    sync(a)
    b.call("sync")


@pytest.mark.parametrize("what", ["deletions", "old copy"])
def test_a_rejoin_waits_for_a_hold_to_be_settled(pair, remote, what):
    a, _ = pair
    first = git("--git-dir", remote, "rev-parse", "main")
    shutil.copytree(a.home / "notes", a.home / "copy")
    if what == "deletions":
        for n in (1, 2, 3):
            a.write(f"notes/t{n}.md", facts(n))
        sync(a)
        for n in (1, 2, 3):
            (a.home / f"notes/t{n}.md").unlink()
    else:
        a.append("notes/MEMORY.md", "- third\n")
        sync(a)
        replace_folder(a.home / "notes", a.home / "copy")
    a.call("sync", code=None)
    git("--git-dir", remote, "update-ref", "refs/heads/main", first)
    a.call("sync", "--rejoin", code=None)
    a.call("restore", code=None)
    assert a.read("notes/t1.md") if what == "deletions" else "third" in a.read("notes/MEMORY.md")


def test_adding_a_root_again_does_not_save_a_held_stub(pair):
    a, b = pair
    a.write("notes/MEMORY.md", facts(*range(12)))
    sync(a, b)
    (a.home / "notes/MEMORY.md").unlink()
    a.call("sync", code=3)
    a.write("notes/MEMORY.md", "- stub\n")
    a.call("sync", code=3)
    a.call("remove", "memory", code=None)
    a.call("add", a.home / "notes", "--name", "memory", "--kind", "memory", code=None)
    a.call("sync", code=None)
    b.call("sync", code=None)
    assert "number 5" in b.read("notes/MEMORY.md")


def test_a_replaced_folder_brings_all_of_a_deleted_skill_that_was_edited(pair, tmp_path):
    a, _ = pair
    a.write(".claude/skills/one/run.sh", "echo 1\n")
    sync(a)
    shutil.copytree(a.skills, tmp_path / "copy")
    shutil.rmtree(a.skills / "one")
    sync(a)
    (tmp_path / "copy/one/SKILL.md").write_text(skill("one", "Steps.\nRun run.sh.\n"))
    replace_folder(a.skills, tmp_path / "copy")
    sync(a)
    assert "claude/skills/one/run.sh" in a.stored()


def add_notes(a, b):
    for number in range(4):
        a.write(f"notes/{number}.md", facts(number))
    sync(a, b)
    return [f"memory/{number}.md" for number in range(4)]


def test_a_machine_that_was_behind_puts_back_the_newest_versions(pair, remote):
    a, b = pair
    notes = add_notes(a, b)
    a.append("notes/0.md", "- added since\n")
    a.write("notes/fresh.md", "- never reached b\n")
    sync(a)
    wanted = files_in(a.home / "notes")
    push_by_hand(remote, dict.fromkeys([*notes, "memory/fresh.md"]))
    for _ in range(2):
        b.call("sync", code=3)
    b.call("restore")
    sync(b, a)
    assert files_in(a.home / "notes") == files_in(b.home / "notes") == wanted


def test_restore_leaves_out_an_incoming_deletion_that_was_accepted(pair, remote):
    a, b = pair
    push_by_hand(remote, dict.fromkeys(add_notes(a, b)))
    b.call("sync", code=3)
    b.call("accept", "memory/0.md")
    b.call("restore")
    assert files_in(b.home / "notes").keys() == {"MEMORY.md", "1.md", "2.md", "3.md"}


def test_a_machine_that_joins_by_restore_does_not_undo_the_deletions_that_it_holds(pair, machine, remote):
    (a, _), late = pair, machine("late")
    shutil.copytree(a.skills, late.skills)
    for name in ("one", "two"):
        shutil.rmtree(a.skills / name)
    a.call("accept", "--all")
    sync(a)
    assert codes(late.json("restore", remote, "--yes", code=3)["problems"]) == ["incoming-deletions-held"]
    sync(a)
    assert not files_in(a.skills)


@pytest.mark.parametrize("is_scanned_between", [False, True])
@pytest.mark.parametrize("path", [".claude/skills/one/LEARNED.md", "notes/MEMORY.md"])
def test_a_file_that_is_begun_anew_in_a_wiped_root_replaces_nothing(pair, path, is_scanned_between):
    a, b = pair
    a.write(path, facts(7, 8))
    a.add_skill("three")
    add_notes(a, b)
    wipe(a.home / "notes" if path == MEMORY else a.skills)
    if is_scanned_between:
        a.call("sync", code=3)
    a.write(path, "- begun anew\n")
    for _ in range(2):
        a.call("sync", code=3)
    sync(b)
    assert b.read(path) == facts(7, 8)
    a.call("restore")
    assert a.git("grep", "fact number 8", "main") and a.git("grep", "begun anew", "main")


def test_a_skill_that_is_deleted_while_its_edit_is_held_stays_whole(pair):
    a, b = pair
    a.write(".claude/skills/one/run.sh", "echo\n")
    sync(a, b)
    a.write(".claude/skills/one/SKILL.md", "---\nname: [\n---\nBroken.\n")
    shutil.rmtree(b.skills / "one")
    sync(b)
    a.call("sync", code=3)
    a.add_skill("one", "Mended.\n")
    sync(a, b)
    assert files_in(b.skills / "one").keys() == {"SKILL.md", "run.sh"}


def test_a_write_over_a_file_that_has_just_arrived_is_a_conflict(pair):
    a, b = pair
    a.write("notes/today.md", "- from a\n")
    sync(a, b)
    b.write("notes/today.md", "- from b\n")
    assert codes(b.json("sync")["notes"]) == ["conflict"]
    b.call("resolve", "today.md", "--both")
    assert sorted(b.read("notes/today.md").splitlines()) == ["- from a", "- from b"]


def test_a_root_of_one_file_is_in_doubt_once_its_folder_is_replaced(pair):
    a, b = pair
    a.write(".claude/CLAUDE.md", facts(1))
    sync(a)
    shutil.copytree(a.home / ".claude", copy := a.home / "copy")
    a.write(".claude/CLAUDE.md", facts(1, 2))
    sync(a)
    replace_folder(a.home / ".claude", copy)
    assert codes(a.json("sync", code=3)["problems"]) == ["old-copy-held"]
    a.call("restore")
    sync(a, b)
    assert a.read(".claude/CLAUDE.md") == b.read(".claude/CLAUDE.md") == facts(1, 2)


def test_a_root_that_restore_moves_takes_its_unsaved_edits_along(pair):
    a, _ = pair
    a.append("notes/MEMORY.md", "- unsaved\n")
    a.call("restore", "--map", f"memory={a.home / 'new'}")
    assert "unsaved" in a.read("new/MEMORY.md")


def test_restore_leaves_earlier_deletions_on_the_web_alone(pair, remote):
    a, b = pair
    notes = add_notes(a, b)
    a.write("notes/wrong.md", "- wrong\n")
    sync(a)
    push_by_hand(remote, {"memory/wrong.md": None})
    push_by_hand(remote, dict.fromkeys([*notes, "memory/MEMORY.md"]) | {"memory/INDEX.md": a.read(MEMORY)})
    b.call("sync", code=3)
    assert [each["path"] for each in b.json("restore")["notes"]] == ["memory/wrong.md"]
    assert files_in(b.home / "notes").keys() == {"INDEX.md", "0.md", "1.md", "2.md", "3.md"}


@pytest.mark.parametrize("path", [".claude/CLAUDE.md", MEMORY])
def test_the_one_file_that_is_begun_anew_in_a_small_root_replaces_nothing(pair, path):
    a, b = pair
    a.write(path, facts(7, 8))
    notes = [a.write(f"notes/{number}.md", facts(number)) for number in range(2)]
    sync(a, b)
    if path == MEMORY:
        for note in notes:
            note.unlink()
    else:
        (a.home / path).unlink()
        a.call("sync", code=3)
    a.write(path, "- begun anew\n")
    a.call("sync", code=3)
    a.call("restore")
    sync(a, b)
    assert "fact number 8" in b.read(path) and "begun anew" in b.read(path)


def test_a_write_over_the_first_memory_to_arrive_is_a_conflict(pair):
    a, b = pair
    a.write(".claude/CLAUDE.md", "- from a\n")
    sync(a, b)
    b.write(".claude/CLAUDE.md", "- from b\n")
    assert codes(b.json("sync")["notes"]) == ["conflict"]


def test_one_file_that_is_put_back_by_hand_releases_no_other(pair):
    a, b = pair
    notes = add_notes(a, b)
    for number in range(3):
        (a.home / f"notes/{number}.md").unlink()
    a.call("sync", code=3)
    a.write("notes/0.md", facts(0))
    a.call("sync", code=3)
    assert set(notes) <= set(a.stored())


@pytest.mark.parametrize("is_fetched", [False, True])
def test_an_edit_beats_an_emptying_on_the_web(pair, remote, is_fetched):
    a, b = pair
    push_by_hand(remote, dict.fromkeys(add_notes(a, b), ""))
    if is_fetched:
        a.call("sync", code=3)
    a.append("notes/0.md", "- added\n")
    a.call("sync", code=3)
    assert a.read("notes/0.md") == facts(0) + "- added\n"


def wipe(folder):
    for each in folder.iterdir():
        shutil.rmtree(each) if each.is_dir() else each.unlink()


@pytest.mark.parametrize("way", ["removed", "allowed"])
def test_a_secret_in_a_file_that_was_begun_anew_does_not_end_its_hold(pair, way):
    a, b = pair
    add_notes(a, b)
    wipe(a.home / "notes")
    a.call("sync", code=3)
    a.write(MEMORY, f"- begun anew\n- {fake_token()}\n")
    a.call("restore", code=3)
    if way == "allowed":
        assert a.at_terminal("accept", "MEMORY.md", typed="y\n")[0] == 0
    else:
        a.write(MEMORY, "- begun anew\n")
    a.call("sync", code=None)
    assert a.git("grep", "-e", "- second", "main")


def test_an_ignored_file_does_not_hide_that_a_root_was_wiped(pair):
    a, b = pair
    add_notes(a, b)
    a.config.write_text(a.config.read_text().replace("\nignore:\n", "\nignore:\n  - 0.md\n"))
    wipe(a.home / "notes")
    a.write(MEMORY, "- begun anew\n")
    a.call("sync", code=3)
    assert a.git("grep", "-e", "- second", "main")


def test_a_busy_git_does_not_end_a_hold(pair):
    a, b = pair
    notes = add_notes(a, b)
    for command in ("init -q", "add -A", "commit -qm notes"):
        git(*command.split(), cwd=a.home / "notes")
    for number in range(3):
        (a.home / f"notes/{number}.md").unlink()
    wait_for(lambda: "deletions-held" in codes(a.json("sync", code=None)["problems"]))
    for number in range(10, 14):
        a.write(f"notes/{number}.md", f"Another thing, {number}.\n")
    lock = a.write("notes/.git/index.lock", "")
    a.call("sync", code=3)
    lock.unlink()
    a.call("sync", code=3)
    assert set(notes) <= set(a.stored())


def test_an_old_copy_behind_its_old_ignore_file_is_judged_once_it_shows(pair):
    a, _ = pair
    ignore = a.write("notes/.syncdignore", "drafts/\n")
    a.write("notes/drafts/plan.md", facts(1, 2))
    sync(a)
    shutil.copytree(a.home / "notes", copy := a.home / "copy")
    ignore.unlink()
    sync(a)
    a.write("notes/drafts/plan.md", facts(1, 2, 3))
    sync(a)
    replace_folder(a.home / "notes", copy)
    for code in (3, 0):
        a.call("restore", code=code)
    assert a.read("notes/drafts/plan.md") == facts(1, 2, 3)


MINE = ".claude/skills/one/references/mine.md"


def wipe_skills(a, b):
    a.write(MINE, facts(1, 2, 3))
    for name in ("three", "four"):
        a.add_skill(name)
    sync(a, b)
    wipe(a.skills)


@pytest.mark.parametrize(("is_scanned_between", "mine"), [(False, None), (True, None), (True, "Begun anew.\n")])
def test_a_skill_that_is_installed_again_leaves_its_other_files_held(pair, is_scanned_between, mine):
    a, b = pair
    wipe_skills(a, b)
    if is_scanned_between:
        a.call("sync", code=3)
    a.add_skill("one")
    if mine:
        a.write(MINE, mine)
    a.call("sync", code=3)
    sync(b)
    assert b.read(MINE) == facts(1, 2, 3)
    a.call("restore", code=None)
    assert a.git("grep", "fact number 2", "main")


def test_restore_puts_back_a_held_skill_around_its_faulty_file(pair):
    a, b = pair
    wipe_skills(a, b)
    a.call("sync", code=3)
    a.write(MINE, fake_token())
    assert codes(a.json("restore", code=3)["problems"]) == ["secret"]
    assert a.read(".claude/skills/one/SKILL.md") == b.read(".claude/skills/one/SKILL.md")
    a.write(MINE, "Begun anew.\n")
    assert codes(a.json("sync", code=3)["problems"]) == ["deletions-held"]


def test_a_secret_in_a_held_skill_can_be_allowed_and_replaces_nothing(pair):
    a, b = pair
    wipe_skills(a, b)
    a.write(MINE, token := fake_token())
    a.call("restore", code=3)
    assert a.at_terminal("accept", "mine.md", typed="y\n")[0] == 0
    sync(a, b)
    assert b.read(MINE) == token
    assert a.git("grep", "fact number 2", "main")


@pytest.mark.parametrize("left", [None, ".hidden.md"])
@pytest.mark.parametrize("has_secret", [False, True])
def test_a_wipe_is_seen_past_a_secret_or_a_hidden_file(pair, left, has_secret):
    a, b = pair
    if left:
        a.write(f"notes/{left}", "kept\n")
    add_notes(a, b)
    for each in (a.home / "notes").glob("[!.]*"):
        each.unlink()
    a.write(MEMORY, f"- begun anew\n{fake_token() * has_secret}")
    a.call("sync", code=3)
    a.write(MEMORY, "- begun anew\n")
    a.call("sync", code=3)
    a.call("restore")
    assert {"- second", "- begun anew"} <= set(a.read(MEMORY).splitlines())


def test_a_fault_in_their_folder_does_not_end_the_hold_on_files(pair):
    a, b = pair
    for number in range(4):
        a.write(f"notes/daily/{number}.md", facts(number))
    sync(a, b)
    shutil.rmtree(daily := a.home / "notes/daily")
    a.call("sync", code=3)
    for number in range(10, 16):
        a.write(f"notes/{number}.md", f"Another thing, {number}.\n")
    daily.symlink_to(a.write("elsewhere/file", "text\n").parent)
    a.call("sync", code=3)
    daily.unlink()
    assert codes(a.json("sync", code=3)["problems"]) == ["deletions-held"]


def test_allowing_a_secret_accepts_no_old_copy(pair):
    a, b = pair
    a.write(MEMORY, facts(1, 2, 3))
    sync(a)
    shutil.copytree(a.home / "notes", copy := a.home / "copy")
    a.write(MEMORY, facts(1, 2, 3, 4))
    sync(a, b)
    replace_folder(a.home / "notes", copy)
    a.append(MEMORY, f"- {fake_token()}\n")
    a.call("sync", code=3)
    assert a.at_terminal("accept", "MEMORY.md", typed="y\n")[0] == 0
    a.call("resolve", "MEMORY.md", "--both")
    assert a.read(MEMORY).count("- fact") == 4


def test_an_emptying_on_the_web_is_held_in_a_skill_that_is_edited_here(pair, remote):
    a, b = pair
    a.write(MINE, facts(1))
    for name in ("three", "four"):
        a.add_skill(name)
    sync(a, b)
    push_by_hand(remote, {path: "" for path in a.stored() if path.startswith("claude/skills/")})
    a.append(".claude/skills/one/SKILL.md", "One more step.\n")
    a.call("sync", code=3)
    assert a.read(MINE) == facts(1)


def test_a_secret_that_another_machine_allowed_stops_holding(pair):
    a, b = pair
    for each in pair:
        each.write("notes/api.md", f"token: {fake_token()}\n")
        each.call("backup", code=3)
    a.at_terminal("accept", "memory/api.md", typed="y\n")
    sync(a, b)


@pytest.mark.parametrize("is_gone", [False, True])
def test_the_note_on_another_machines_broken_edit_can_be_ended(pair, is_gone):
    a, b = pair
    b.write(".claude/skills/one/SKILL.md", "no frontmatter\n")
    b.call("backup", code=3)
    assert codes(a.json("backup")["notes"]) == ["broken-elsewhere"]
    assert "its own path" in a.call("accept", "claude/skills", code=1).stderr
    a.call("accept", "one")
    sync(a)
    if not is_gone:
        b.call("backup", code=3)
    assert codes(a.json("backup")["notes"]) == ([] if is_gone else ["broken-elsewhere"])
    assert a.read(".claude/skills/one/SKILL.md") == skill("one")
    assert b.read(".claude/skills/one/SKILL.md") == "no frontmatter\n"


def test_what_was_typed_to_settle_a_conflict_outlasts_a_refusal(pair):
    a, b = pair
    a.add_skill("one", "Steps on a.\n")
    b.add_skill("one", "Steps on b.\n")
    sync(a, b)
    typed = b.write("typed.md", "An hour of work, and no frontmatter.\n")
    env = {"EDITOR": f"cp {typed}", "TMPDIR": str(b.home)}
    said = Machine.run(b, "resolve", "one", "--edit", env=env, code=1).stderr
    [kept] = b.home.glob("syncd-resolve-*")
    assert str(kept) in said and kept.read_text() == typed.read_text()
