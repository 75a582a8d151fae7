import json

import pytest

from tests.engine.history.driving import MEMORY, sync
from tests.support import skill, wait_for

RULE, OTHER = "- never deploy on a Friday", "- the tests need a database"


def subjects(machine, target="MEMORY.md"):
    return {each["text"].strip(): each["subject"] for each in machine.json("blame", target) if each["text"]}


def task(machine, subject, files):
    for path, text in files.items():
        machine.write(path, text) if text is not None else (machine.home / path).unlink()
    machine.say("backup", "-m", subject)


def test_each_line_has_its_time_machine_and_task_through_a_merge(duo, clock):
    a, b = duo
    a.append(MEMORY, f"{RULE}\n  done\n")
    b.append(MEMORY, f"{OTHER}\n  done\n")
    a.say("sync", "-m", "By a")
    clock(100)
    b.say("sync", "-m", "By b")
    sync(a)
    lines = a.json("blame", "MEMORY.md")[3:]
    assert [(each["line"], each["text"], each["machine"], each["subject"]) for each in lines] == [
        (4, RULE, "a", "By a"),
        (5, "  done", "a", "By a"),
        (6, OTHER, "b", "By b"),
        (7, "  done", "b", "By b"),
    ]
    assert lines[2]["time"] - lines[0]["time"] == 100
    assert b.json("blame", "MEMORY.md")[3:] == lines


def test_an_automatic_commit_goes_by_its_task_and_agent(solo):
    event = {"session_id": "s", "cwd": str(solo.home)}
    solo.run("task", "start", "--hook", "claude", input=json.dumps(event | {"hook_event_name": "UserPromptSubmit"}))
    solo.append(MEMORY, RULE + "\n")
    commit = solo.save()
    ending = event | {"hook_event_name": "Stop", "last_assistant_message": "Learn about Fridays"}
    solo.run("task", "done", "--hook", "claude", input=json.dumps(ending))
    line = wait_for(lambda: (last := solo.json("blame", "MEMORY.md")[-1])["agent"] and last)
    assert (line["commit"], line["agent"], line["subject"]) == (commit, "claude", "Learn about Fridays")


def test_a_line_keeps_its_origin_when_moved_indented_converted_or_brought_back(solo, clock):
    task(solo, "Rule", {MEMORY: f"# Memory\n- first\n{RULE}\n"})
    task(solo, "Other", {MEMORY: f"# Memory\n- first\n{RULE}\n{OTHER}\n"})
    task(solo, "Sort", {MEMORY: f"{OTHER}\r\n# Memory\r\n  {RULE}\r\n".encode("utf-16")})
    task(solo, "Cut", {MEMORY: f"# Memory\n{OTHER}\n"})
    clock(86400)
    task(solo, "Back", {MEMORY: f"# Memory\n{OTHER}\n{RULE}\n- new\n"})
    found = subjects(solo)
    assert (found[RULE], found[OTHER], found["- new"]) == ("Rule", "Other", "Back")


def test_renames_and_moves_between_files_are_looked_through(solo, clock):
    task(solo, "Rule", {"notes/day.md": f"# Day\n{RULE}\n- stays\n"})
    clock(86400)
    task(solo, "Rename", {"notes/day.md": None, "notes/old/day.md": f"# Day\n{RULE}\n- stays\n"})
    clock(86400)
    task(solo, "Gather", {"notes/old/day.md": "# Day\n- stays\n", MEMORY: f"# Memory\n{RULE}\n{OTHER}\n"})
    lines = solo.json("blame", "MEMORY.md")
    assert [(each["subject"], each["first_path"]) for each in lines[1:]] == [
        ("Rule", "memory/day.md"),
        ("Gather", "memory/MEMORY.md"),
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_a_move_in_two_writes_is_looked_through(solo, clock, order):
    task(solo, "Rule", {"notes/day.md": f"# Day\n{RULE}\n"})
    clock(86400)
    for path, text in [("notes/day.md", "# Day\n"), (MEMORY, f"# Memory\n{RULE}\n")][::order]:
        solo.write(path, text)
        solo.save()
        clock(30)
    assert subjects(solo)[RULE] == "Rule"


def test_the_same_words_in_another_file_are_not_its_origin(solo):
    task(solo, "There", {"notes/day.md": f"{RULE}\n"})
    task(solo, "Here", {MEMORY: f"# Memory\n{RULE}\n", "notes/day.md": f"{RULE}\n- more\n"})
    assert subjects(solo)[RULE] == "Here"


def test_an_edit_that_follows_a_rename_on_another_machine(duo):
    a, b = duo
    text = "".join(f"- fact number {number}\n" for number in range(5))
    task(a, "Facts", {"notes/day.md": text})
    sync(b)
    task(a, "Rename", {"notes/day.md": None, "notes/facts.md": text})
    task(b, "Rule", {"notes/day.md": f"{text}{RULE}\n"})
    assert set(subjects(b, "facts.md").values()) == {"Facts", "Rule"}
    assert [each["subject"] for each in b.json("log", "facts.md") if each["subject"] in ("Facts", "Rule")] == [
        "Rule",
        "Facts",
    ]


def test_sharing_is_looked_through(solo):
    (solo.home / ".codex").mkdir()
    task(solo, "Claude's", {".claude/CLAUDE.md": f"{RULE}\n", ".claude/skills/one/SKILL.md": skill("one", "Step.\n")})
    task(solo, "Codex's", {".codex/AGENTS.md": f"{OTHER}\n"})
    solo.say("share", "--instructions", "--yes")
    solo.say("share", "one", "--yes")
    assert subjects(solo, "~/.codex/AGENTS.md") == {RULE: "Claude's", OTHER: "Codex's"}
    assert subjects(solo, "one")["Step."] == "Claude's"


def test_a_renamed_root_is_looked_through(duo):
    a, b = duo
    task(a, "Rule", {MEMORY: f"{RULE}\n"})
    sync(b, a)
    a.say("add", a.home / "notes", "--name", "brain")
    sync(a)
    assert subjects(a, "brain/MEMORY.md") == {RULE: "Rule"}
    assert "Rule" in [each["subject"] for each in a.json("log", "brain/MEMORY.md")]


def test_unsaved_lines_are_marked_and_numbered_as_on_the_disk(solo):
    solo.write(MEMORY, f"{RULE}\n# Memory\n")
    new, old = solo.json("blame", "MEMORY.md")
    assert (new["commit"], new["subject"], old["line"], old["commit"]) == (
        None,
        "not saved yet",
        2,
        solo.git("rev-parse", "main"),
    )


def test_what_has_no_lines_is_refused(solo):
    task(solo, "Add", {"notes/picture.png": b"\x89PNG\0\0", "notes/empty.md": ""})
    assert solo.error("blame", "picture.png")["code"] == "not-text"
    assert solo.error("blame", "memory")["code"] == "is-a-folder"
    assert solo.json("blame", "empty.md") == []


def test_the_log_follows_a_file_and_a_skill_but_not_a_later_namesake(solo):
    task(solo, "Write", {"notes/day.md": f"{RULE}\n{OTHER}\n", ".claude/skills/one/SKILL.md": skill("one", "Step.\n")})
    (solo.skills / "one").rename(solo.skills / "uno")
    task(solo, "Rename", {"notes/day.md": None, "notes/rules.md": f"{RULE}\n{OTHER}\n"})
    task(solo, "Namesake", {"notes/day.md": "- another\n", ".claude/skills/one/SKILL.md": skill("one")})
    task(solo, "Again", {"notes/rules.md": None, "notes/laws.md": f"{RULE}\n{OTHER}\n"})
    assert [each["subject"] for each in solo.json("log", "laws.md")] == ["Again", "Rename", "Write"]
    assert [each["subject"] for each in solo.json("log", "uno")][:2] == ["Rename", "Write"]
