"""Life goes on in a root that was wiped, and nothing that is done there takes a saved line with it."""

import shutil

import pytest

from tests.remote_edits import push_by_hand
from tests.support import codes, fake_token, files_in, git, skill, sync
from tests.sync.test_holds import MEMORY, MINE, facts, replace_folder, wipe, wipe_skills

pytestmark = pytest.mark.in_process
ONE = ".claude/skills/one/SKILL.md"
TEMPLATE = "## What I worked on today\n\n{}\n\n## Decisions that were made\n\n## Open questions for tomorrow\n"


def wipe_daily_notes(a, b):
    """Returns the notes as they were saved."""
    for day in range(1, 5):
        a.write(f"notes/day-{day}.md", TEMPLATE.format(f"- site {day} opens at {day + 5}"))
    sync(a, b)
    wipe(a.home / "notes")
    return files_in(b.home / "notes")


def test_a_new_note_from_the_same_template_is_no_rename_of_a_held_one(pair):
    a, b = pair
    wanted = wipe_daily_notes(a, b)
    a.call("sync", code=3)
    a.write("notes/day-5.md", TEMPLATE.format("- fixed the parser"))
    a.call("sync", code=3)
    a.call("restore")
    sync(a, b)
    assert wanted.items() < files_in(b.home / "notes").items()


def test_installing_a_held_skill_for_another_agent_does_not_delete_it(pair):
    a, b = pair
    a.write(".codex/skills/other/SKILL.md", skill("other"))
    wipe_skills(a, b)
    a.call("sync", code=3)
    a.write(".codex/skills/one/SKILL.md", skill("one"))
    a.call("sync", code=3)
    a.call("restore")
    sync(a, b)
    assert files_in(b.skills / "one").keys() == {"SKILL.md", "references/mine.md"}


def test_moving_a_held_skill_does_not_end_its_hold(pair):
    a, b = pair
    wipe_skills(a, b)
    a.call("sync", code=3)
    for name in ("one", "two", "three", "four"):
        a.add_skill(name)
    a.call("sync", code=3)
    (a.skills / "tools").mkdir()
    (a.skills / "one").rename(a.skills / "tools/one")
    for _ in range(2):
        a.call("sync", code=3)
    sync(b)
    assert b.read(MINE) == facts(1, 2, 3)


@pytest.mark.parametrize("memory", [None, "- begun anew\n"])
def test_many_hidden_files_do_not_make_a_wipe_a_small_loss(pair, memory):
    a, b = pair
    for number in range(4):
        a.write(f"notes/.obsidian/{number}.json", f'{{"n": {number}}}\n')
    for number in range(2):
        a.write(f"notes/{number}.md", facts(number))
    sync(a, b)
    wanted = files_in(b.home / "notes")
    for each in (a.home / "notes").glob("[!.]*"):
        each.unlink()
    if memory:
        a.write(MEMORY, memory)
    assert codes(a.json("sync", code=3)["problems"]) == ["deletions-held"]
    sync(b)
    assert files_in(b.home / "notes") == wanted


def test_a_new_file_does_not_make_a_wipe_a_small_loss(pair):
    a, b = pair
    a.write(MINE, facts(1, 2, 3))
    sync(a, b)
    wipe(a.skills)
    a.write(MINE, "Begun anew.\n")
    a.write(".claude/skills/one/log.md", "Ran once.\n")
    a.call("sync", code=3)
    sync(b)
    assert b.read(MINE) == facts(1, 2, 3)


@pytest.mark.parametrize("is_scanned_between", [False, True])
def test_a_skill_that_is_installed_again_keeps_the_users_lines(pair, is_scanned_between):
    a, b = pair
    a.append(ONE, "Never deploy on Fridays.\n")
    wipe_skills(a, b)
    if is_scanned_between:
        a.call("sync", code=3)
    a.add_skill("one")
    a.call("sync", code=3)
    sync(b)
    assert "Fridays" in b.read(ONE)
    a.call("restore")
    sync(a, b)
    assert a.git("grep", "Fridays", "main")


def test_allowing_a_secret_accepts_no_broken_skill(pair):
    a, b = pair
    a.write(ONE, f"---\nname: [\n---\nUse {fake_token()}\n")
    code, shown = a.at_terminal("accept", "claude/skills/one/SKILL.md", typed="y\n")
    assert (code, "also breaks the skill" in shown) == (1, True)
    assert codes(a.json("sync", code=3)["problems"]) == ["secret"]
    sync(b)
    assert b.read(ONE) == skill("one")


def test_a_note_from_the_same_template_before_the_first_scan_hides_no_wipe(pair):
    a, b = pair
    wanted = wipe_daily_notes(a, b)
    a.write("notes/day-5.md", TEMPLATE.format("- fixed the parser"))
    a.write(MEMORY, "- begun anew\n")
    a.call("sync", code=3)
    a.call("restore")
    sync(a, b)
    assert wanted.keys() < files_in(b.home / "notes").keys()
    assert "- second" in b.read(MEMORY)


def test_a_held_skill_keeps_a_file_that_a_new_skill_has_too(pair):
    a, b = pair
    licence = "".join(f"Clause {n} applies.\n" for n in range(20))
    a.write(".claude/skills/two/LICENSE.txt", licence)
    wipe_skills(a, b)
    a.add_skill("one")
    a.add_skill("pdf", facts(*range(50, 70)))
    a.write(".claude/skills/pdf/LICENSE.txt", licence)
    a.call("sync", code=3)
    a.call("restore")
    sync(a, b)
    assert b.read(".claude/skills/two/LICENSE.txt") == licence


def test_a_root_of_which_only_a_hidden_file_is_left_was_emptied(pair):
    a, b = pair
    a.write("notes/.syncdignore", "*.log\n")
    sync(a, b)
    (a.home / MEMORY).unlink()
    assert codes(a.json("sync", code=3)["problems"]) == ["deletions-held"]


def test_an_edit_to_a_hidden_file_that_a_wipe_spared_is_not_held(pair, tmp_path):
    a, b = pair
    a.write("notes/.obsidian/panes", facts(*range(20)))
    for number in range(3):
        a.write(f"notes/{number}.md", facts(number))
    sync(a, b)
    trashed = [each.rename(tmp_path / each.name) for each in list((a.home / "notes").glob("[!.]*"))]
    a.write("notes/.obsidian/panes", facts(*range(19)))
    a.call("sync", code=3)
    for each in trashed:
        each.rename(a.home / "notes" / each.name)
    a.call("sync")


def test_accepting_a_hold_after_the_state_was_lost_keeps_the_lines_that_never_arrived(pair):
    a, b = pair
    wipe_skills(a, b)
    a.add_skill("one")
    a.call("sync", code=3)
    b.append(ONE, "Never deploy on Fridays.\n")
    sync(b)
    a.call("sync", code=3)
    a.append(ONE, "Ask first.\n")
    (a.store / "syncd").rename(a.home / "lost")
    a.call("sync", code=3)
    a.call("accept", "--all")
    assert a.git("grep", "Fridays", "main")


def test_an_empty_file_that_is_made_again_hides_no_wipe(pair):
    a, b = pair
    for name in ("USER.md", "SOUL.md"):
        a.write(f"notes/{name}", facts(1, 2, 3))
    a.write("notes/HEARTBEAT.md", "")
    sync(a, b)
    wanted = files_in(b.home / "notes")
    wipe(a.home / "notes")
    for name, text in {"USER.md": "# User\n", "SOUL.md": "# Soul\n", "HEARTBEAT.md": ""}.items():
        a.write(f"notes/{name}", text)
    assert codes(a.json("sync", code=3)["problems"]) == ["deletions-held"]
    sync(b)
    assert files_in(b.home / "notes") == wanted


def add_notes(a, b, count):
    a.write(MEMORY, facts(101, 102, 103))
    for number in range(count):
        a.write(f"notes/{number}.md", facts(number * 10, number * 10 + 1))
    sync(a, b)


def test_a_file_begun_anew_elsewhere_does_not_replace_a_held_one_in_silence(pair, remote):
    a, b = pair
    add_notes(a, b, 4)
    push_by_hand(remote, {f"memory/{name}.md": None for name in ("MEMORY", 0, 1, 2)})
    assert codes(a.json("sync", code=3)["problems"]) == ["incoming-deletions-held"]
    push_by_hand(remote, {"memory/MEMORY.md": "- begun anew\n"})
    assert codes(a.json("sync", code=3)["notes"]) == ["conflict"]
    a.call("restore")
    a.call("resolve", "MEMORY.md", "--both")
    assert {*facts(101, 102, 103).splitlines(), "- begun anew"} == set(a.read(MEMORY).splitlines())


def test_restore_sets_aside_an_earlier_loss_that_was_begun_anew(pair):
    a, b = pair
    add_notes(a, b, 4)
    (a.home / MEMORY).unlink()
    sync(a)
    wipe(a.home / "notes")
    a.call("sync", code=3)
    a.write(MEMORY, "- begun anew\n")
    assert "conflict" in codes(a.json("restore")["notes"])
    a.call("resolve", "MEMORY.md", "--both")
    assert {*facts(101, 102, 103).splitlines(), "- begun anew"} == set(a.read(MEMORY).splitlines())


def test_the_held_half_of_a_rename_is_set_aside_for_a_file_begun_anew(pair):
    a, b = pair
    add_notes(a, b, 4)
    (a.home / MEMORY).rename(a.home / "notes/archive.md")
    a.append("notes/archive.md", f"- token {fake_token()}\n")
    assert codes(a.json("sync", code=3)["problems"]) == ["deletions-held", "secret"]
    a.write(MEMORY, "- begun anew\n")
    assert codes(a.json("sync", code=3)["notes"]) == ["conflict"]
    assert a.git("grep", "number 102", "main")


def test_a_new_skill_above_held_files_does_not_end_their_hold(pair):
    a, b = pair
    for number in range(12):
        a.write(f".claude/skills/research/{number}.md", facts(number))
    sync(a, b)
    shutil.rmtree(a.skills / "research")
    a.call("sync", code=3)
    a.add_skill("research")
    for _ in range(2):
        a.call("sync", code=3)
    a.call("restore")
    assert a.read(".claude/skills/research/3.md") == facts(3)


def test_filling_two_empty_files_is_no_wipe(pair):
    a, b = pair
    for name in ("USER.md", "SOUL.md"):
        a.write(f"notes/{name}", "")
    sync(a, b)
    (a.home / MEMORY).unlink()
    a.write("notes/USER.md", facts(1))
    a.write("notes/SOUL.md", facts(2))
    assert a.json("sync")["verdict"] == "OK"


def test_a_busy_git_does_not_end_the_doubt_about_a_replaced_folder(pair):
    a, b = pair
    add_notes(a, b, 4)
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "notes"]):
        git(*command, cwd=a.home / "notes")
    a.write("notes/new.md", facts(77, 78))
    sync(a, b)
    git("clone", "-q", a.home / "notes", a.home / "copy")
    replace_folder(a.home / "notes", a.home / "copy")
    lock = a.write("notes/.git/index.lock", "")
    a.call("sync", code=None)
    lock.unlink()
    a.call("sync", code=None)
    sync(b)
    assert b.read("notes/new.md") == facts(77, 78)


@pytest.mark.parametrize("is_installed_again", [False, True])
def test_a_hold_on_links_does_not_hide_that_their_root_was_wiped(pair, is_installed_again):
    a, b = pair
    for number, name in enumerate(("p", "q", "r", "own")):
        a.write(f".agents/skills/{name}/SKILL.md", skill(name, facts(*range(number * 10, number * 10 + 5))))
    for name in "pqr":
        (a.skills / name).symlink_to(f"../../.agents/skills/{name}")
    sync(a, b)
    wipe(a.home / ".agents/skills")
    if is_installed_again:
        a.write(".agents/skills/own/SKILL.md", skill("own"))
    a.call("sync", code=3)
    sync(b)
    assert "number 32" in b.read(".agents/skills/own/SKILL.md")
    a.call("restore")
    assert a.git("grep", "number 32", "main")


def test_a_new_note_that_arrives_is_no_rename_of_a_held_one(pair, remote):
    a, b = pair
    for day in range(1, 5):
        a.write(f"notes/day-{day}.md", TEMPLATE.format(f"- site {day} opens at {day + 5}"))
    sync(a, b)
    wanted = files_in(a.home / "notes")
    push_by_hand(remote, {f"memory/{name}": None for name in wanted})
    a.call("sync", code=3)
    push_by_hand(remote, {"memory/day-5.md": TEMPLATE.format("- fixed the parser")})
    a.call("sync", code=3)
    assert wanted.items() < files_in(a.home / "notes").items()


@pytest.mark.parametrize("is_wiped_twice", [False, True])
def test_restore_sets_aside_an_earlier_loss_that_lacks_one_line_of_many(pair, is_wiped_twice):
    a, b = pair
    add_notes(a, b, 4)
    a.write(MEMORY, facts(*range(200, 231)))
    sync(a)
    (a.home / MEMORY).unlink()
    sync(a)
    for step in ("write", "wipe") if is_wiped_twice else ("wipe", "write"):
        a.write(MEMORY, facts(*range(200, 230))) if step == "write" else wipe(a.home / "notes")
        a.call("sync", code=None)
    a.call("restore")
    assert a.git("grep", "number 230", "main")


def test_a_fault_in_a_file_begun_anew_does_not_end_its_wait(pair):
    a, b = pair
    add_notes(a, b, 4)
    (a.home / MEMORY).rename(a.home / "notes/archive.md")
    a.append("notes/archive.md", f"- token {fake_token()}\n")
    a.call("sync", code=3)
    for text in (f"- begun anew\n- token {fake_token()}\n", "- begun anew\n"):
        a.write(MEMORY, text)
        a.call("sync", code=3)
    assert a.git("grep", "number 102", "main")


@pytest.mark.parametrize("is_root_away", [False, True])
def test_what_a_git_removed_is_remembered_while_it_is_out_of_sight(pair, is_root_away):
    a, b = pair
    a.write("notes/sub/x.md", facts(1, 2, 3))
    a.write("notes/sub/y.md", facts(4))
    for command in (["init", "-q"], ["add", "MEMORY.md", "sub/y.md"], ["commit", "-qm", "notes"]):
        git(*command, cwd=a.home / "notes")
    sync(a, b)
    git("stash", "-u", cwd=a.home / "notes")
    sync(a)
    if is_root_away:
        away = (a.home / "notes").rename(a.home / "away")
        a.call("sync", code=3)
        away.rename(a.home / "notes")
    else:
        unreadable = a.write("notes/sub/.syncdignore", b"\xff\xfa\n")
        a.call("sync", code=3)
        unreadable.unlink()
    a.write("notes/sub/x.md", "- anew\n")
    assert "conflict" in codes(a.json("sync")["notes"])
