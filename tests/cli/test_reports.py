"""What `init`, `sync`, `backup`, `verify` and `status` print."""

import json
import re
import shutil

import pytest

from syncd.hosts.claude import folder_name
from tests.remote_edits import push_by_hand
from tests.support import fake_token, sync

pytestmark = pytest.mark.in_process


def lines(machine, *args, **options):
    return machine.call(*args, **options).stdout.splitlines()


def on_screen(machine, *args):
    """The lines that stay on a terminal of 80 columns."""
    machine.env |= {"COLUMNS": "80", "NO_COLOR": "1"}
    after_progress = machine.at_terminal(*args)[1].rpartition("\x1b[2K")[2]
    shown = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", after_progress)
    return [line.rpartition("\r")[2] for line in shown.split("\r\n")[:-1]]


def with_projects(machine, number):
    folders = [machine.home / f"src/p{each}" for each in range(number)]
    for folder in folders:
        folder.mkdir(parents=True)
        machine.write(f".claude/projects/{folder_name(str(folder))}/memory/MEMORY.md", f"- about {folder.name}\n")
    machine.write(".claude.json", json.dumps({"projects": {str(folder): {} for folder in folders}}))


def test_sync_says_what_was_saved_and_what_arrived_from_where(pair, machine, remote):
    a, b = pair
    c = machine("c")
    c.call("restore", remote, "--machine", "c", "--yes")
    b.add_skill("three")
    shutil.rmtree(b.skills / "two")
    c.append("notes/MEMORY.md", "- from c\n")
    sync(b, c)
    a.add_skill("one", "Edited.\n")
    *news, verdict = lines(a, "sync")
    assert sorted(news) == [
        "arrived  from b: two (deleted), three (new)",
        "arrived  from c: memory/MEMORY.md",
        "saved    one",
    ]
    assert re.fullmatch(r"SYNC-OK 3 files, \d+ B, commit [0-9a-f]{7}, origin confirmed", verdict)
    assert lines(a, "sync") == [verdict]
    one = {"path": "claude/skills/one", "change": "changed", "is_skill": True, "machine": "a", "is_here": True}
    assert c.json("sync")["arrived"] == [one]


def test_a_deletion_that_is_held_has_not_arrived(pair, remote):
    a, _ = pair
    push_by_hand(remote, {"claude/skills/one/SKILL.md": None, "claude/skills/two/SKILL.md": None})
    result = a.json("sync", code=3)
    assert result["arrived"] == [] and (a.skills / "one").exists()


def test_what_was_saved_offline_is_named_when_it_goes_out(pair, remote):
    a, _ = pair
    away = remote.rename(remote.with_name("away"))
    a.add_skill("three")
    assert lines(a, "sync", code=1)[0] == "saved    three (new)"
    away.rename(remote)
    assert lines(a, "sync")[:-1] == ["sent     three (new)"]


def test_much_news_is_one_line_and_a_new_root_is_named_once(pair):
    a, b = pair
    for number in range(40):
        a.add_skill(f"new-{number}")
    a.write(".codex/AGENTS.md", "- be brief\n")
    sync(a)
    assert lines(b, "sync")[:-1] == [
        "root     codex/AGENTS.md  ~/.codex/AGENTS.md",
        "arrived  from a: 40 skills and 1 file (all new): new-0, new-1, …",
    ]
    assert len(lines(b, "sync")) == 1


def test_200_projects_leave_sync_a_line_or_two_and_status_one_screen(a, b, remote):
    a.add_skill("one")
    for name in (".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"):
        a.write(name, "- be brief\n")
    with_projects(a, 200)
    first = lines(a, "init", remote, "--machine", "a")
    assert len(first) < 15 and "roots    projects  200 in 200 projects" in first
    b.call("restore", remote, "--machine", "b", "--yes")
    assert len(lines(a, "sync")) == len(lines(b, "sync")) == 1
    for machine, row in ((a, "200 projects 200 files saved"), (b, "200 projects not on this machine")):
        shown = on_screen(machine, "status")
        assert len(shown) < 24 and max(map(len, shown)) <= 80
        assert row in [" ".join(line.split()) for line in shown]
    assert sum("claude-memory" in line for line in lines(a, "status", "-v")) == 200
    assert sum("not on this machine" in line for line in lines(b, "status", "-v")) == 200


def test_25_roots_are_grouped_and_the_one_in_trouble_is_not(a, remote):
    for number in range(25):
        a.call("add", a.write(f"r{number}/note.md", "text\n").parent)
    assert len(lines(a, "init", remote)) < 15
    assert len(lines(a, "sync")) == 1
    a.write("r24/note.md", fake_token())
    roots = a.call("status").stdout.partition("\nRoots\n")[2].partition("\n\n")[0].splitlines()
    assert [row.split()[0] for row in roots] == ["r24", "r0", "r1", "r10", "others"] and "1 problem" in roots[0]


def test_a_restore_with_no_source_names_what_came_back_and_no_root(pair):
    a, _ = pair
    shutil.rmtree(a.skills / "two")
    assert lines(a, "restore")[:-1] == ["written  1 skill: claude/skills/two"]
    shutil.rmtree(a.skills / "one")
    shutil.rmtree(a.skills / "two")
    a.call("sync", code=3)
    assert lines(a, "restore")[:-1] == ["written  2 skills: claude/skills/one, claude/skills/two"]


def test_a_drill_does_not_read_as_a_restore(pair):
    a, _ = pair
    for command in (("verify",), ("backup", "--deep")):
        (verdict,) = lines(a, *command)
        assert verdict.endswith(", origin restore test passed")
    assert a.json("verify")["destinations"][0]["depth"] == "restored"


def test_many_notes_of_one_kind_fold_and_the_json_has_all(pair):
    a, b = pair
    names = [f"s{number}" for number in range(8)]
    for machine in pair:
        for name in names:
            machine.add_skill(name, f"By {machine.name}.\n")
    sync(a)
    notes = [line for line in lines(b, "sync") if line.startswith("note")]
    assert len(notes) == 2 and "syncd resolve" in notes[0] and "7 more of this kind" in notes[1]
    assert all(f"/{name}/" in "".join(notes) for name in names)
    assert len(b.json("sync")["notes"]) == 8
    assert [b.call("status", *flag).stdout.count("both versions") for flag in ((), ("-v",))] == [1, 8]


def test_a_problem_wraps_between_words_and_keeps_its_path_and_command_whole(pair):
    a, _ = pair
    a.write("notes/a note with  spaces in its rather long name.md", fake_token())
    a.write(".claude/skills/one/SKILL.md", "---\nname: [\n---\n")
    shown = on_screen(a, "sync")
    assert max(map(len, shown[:-1])) <= 80 and shown[-1].startswith("SYNC-PARTIAL")
    for whole in (
        "memory/a note with  spaces in its rather long name.md:1",
        "`syncd accept claude/skills/one/SKILL.md`",
    ):
        assert any(whole in line for line in shown)
    assert len(lines(a, "sync", code=3)) == 3  # a pipe gets one line for each
