"""The memory that Claude and Gemini keep for a project in their own homes."""

import json

import pytest

from tests.roots.people import kinds
from tests.support import git


def test_memory_of_an_unknown_path_is_saved_and_later_joins_its_project(ann, bob):
    there, here = bob.project("app"), ann.project("app")
    bob.write(bob.memory(there), "- bob\n")
    bob.backup(there)
    ann.write(ann.memory(here), "- ann\n")
    ann.write(ann.memory(here).with_name("topic.md"), "topic\n")
    ann.write(ann.memory(here).parent.with_name("session.jsonl"), "transcript")
    ann.backup()
    own_name = ann.memory(here).relative_to(ann.home / ".claude").as_posix()
    assert any(path.startswith("machines/") and path.endswith(own_name) for path in ann.saved())

    ann.append(ann.memory(here), "- not saved yet\n")
    ann.start_claude_in(here)
    assert not ann.backup().notes
    bob.backup()
    assert [path.split("/", 2)[2] for path in bob.saved()] == ["claude-memory/MEMORY.md", "claude-memory/topic.md"]
    assert sorted(bob.read(bob.memory(there)).splitlines()) == ["- ann", "- bob", "- not saved yet"]


def run_unlisted_claude(person, folder, name="session"):
    lines = [{"type": "queue-operation", "content": '"cwd":"/elsewhere"'}, {"type": "user", "cwd": str(folder)}]
    person.write(person.memory(folder).parent.with_name(f"{name}.jsonl"), "\n".join(map(json.dumps, lines)))


def test_a_project_that_claude_does_not_list_is_known_by_its_transcripts(ann, bob):
    here, there = ann.project("app"), bob.project("app")
    (here / "src").mkdir()
    run_unlisted_claude(ann, here / "src")
    ann.write(ann.memory(here), "- ann\n")
    ann.backup()
    run_unlisted_claude(bob, there)
    bob.write(bob.memory(there).parent.with_name("broken.jsonl"), b'{"cwd": "\xff\\x"')
    bob.memory(there).parent.mkdir()
    bob.backup()
    assert bob.read(bob.memory(there)) == "- ann\n"


def test_projects_under_one_folder_name_are_reported_and_not_merged(ann, bob):
    first, there = ann.project("work/甲乙"), bob.project("app")
    ann.write(ann.memory(first), "- first\n")
    ann.backup(first)
    second = ann.project("work/丙丁", "https://git.example.invalid/other")
    ann.start_claude_in(second)
    ann.append(ann.memory(second), "- second\n")
    [note] = [note for note in ann.backup().notes if note.code == "folder-clash"]
    assert "甲乙" in note.message and "丙丁" in note.message
    [own] = [path for path in ann.saved() if path.startswith("machines/")]
    assert ann.machine.git("show", f"main:{own}") == "- first\n- second"
    bob.backup(there)
    assert bob.read(bob.memory(there)) == "- first\n"


def test_work_trees_and_subfolders_share_the_main_memory(solo):
    main = solo.project("app")
    git("worktree", "add", "-q", solo.home / "feature", cwd=main)
    solo.write(solo.memory(main), "- one memory\n")
    solo.backup(solo.write("feature/src/deep/x.py", "").parent)
    assert [(place.path, len(place.roots)) for place in solo.projects()] == [(main, 1)]


def test_a_projects_setting_moves_its_memory(solo):
    project = solo.project("app")
    solo.write(solo.memory(project), "- before\n")
    solo.backup(project)
    settings = solo.write("app/.claude/settings.local.json", json.dumps({"autoMemoryDirectory": "~/notes/app"}))
    assert "root-moved" in kinds(solo.backup().notes)
    assert solo.read("notes/app/MEMORY.md") == "- before\n"
    solo.write(settings, "{half")
    solo.write("notes/app/later.md", "later\n")
    solo.backup()
    assert any(path.endswith("claude-memory/later.md") for path in solo.saved())


def test_the_users_setting_moves_all_memory(ann, bob):
    ann.write(".claude/settings.json", json.dumps({"autoMemoryDirectory": "~/mind"}))
    bob.write(".claude/settings.json", json.dumps({"autoMemoryDirectory": "~/brain"}))
    ann.write("mind/MEMORY.md", "- moved\n")
    ann.backup()
    bob.backup()
    assert bob.saved() == ["claude/auto-memory/MEMORY.md"]
    assert bob.read("brain/MEMORY.md") == "- moved\n"


def test_a_cloned_project_cannot_point_at_private_files(solo):
    project = solo.project("app")
    solo.write("private/diary.md", "private\n")
    solo.write("app/.claude/settings.local.json", json.dumps({"autoMemoryDirectory": "~/private"}))
    (project / ".claude/skills").symlink_to(solo.home / "private")
    git("add", "-f", ".", cwd=project)
    solo.backup(project)
    assert solo.saved() == []


def test_gemini_memory_is_placed_once_gemini_has_named_the_project(ann, bob):
    here, there = ann.project("app"), bob.project("src/app")
    ann.write(".gemini/projects.json", json.dumps({"projects": {str(here): "app"}}))
    for name in ("memory/MEMORY.md", "memory/.extraction.lock", "memory/skills/draft/SKILL.md", "chats/session.json"):
        ann.write(f".gemini/tmp/app/{name}", "- gemini\n")
    ann.backup()
    assert [path.split("/", 2)[2] for path in ann.saved()] == ["gemini-memory/MEMORY.md"]
    assert kinds(bob.backup(there).notes) == ["project-waits"]
    bob.write(".gemini/tmp/app-1/.project_root", str(there))
    bob.backup()
    assert bob.read(".gemini/tmp/app-1/memory/MEMORY.md") == "- gemini\n"


@pytest.mark.parametrize(
    "content",
    [
        b"\xff{",
        b"[" * 100_000,
        b'{"projects": {"\\u0000/": "../..", "/\\ud800": 1, "/": "x"}, "autoMemoryDirectory": "~"}',
    ],
    ids=["not-text", "deep", "bad-values"],
)
def test_a_malformed_agent_file_costs_no_memory(solo, content):
    for name in (".claude.json", ".claude/settings.json", ".gemini/projects.json", ".gemini/tmp/x/.project_root"):
        solo.write(name, content)
    solo.write(".claude/projects/-a/memory/MEMORY.md", "- claude\n")
    solo.write(".gemini/tmp/x/memory/MEMORY.md", "- gemini\n")
    solo.backup()
    assert [path.split("/")[2] for path in solo.saved()] == ["claude", "gemini"]


def test_memory_of_scope_machine_stays_so_when_it_moves(ann, bob):
    here, there = ann.project("app"), bob.project("app")
    ann.write(ann.memory(here), "- both\n")
    ann.backup(here)
    bob.backup(there)
    old = bob.memory(there).parent
    bob.machine.call("add", old, "--scope", "machine")
    bob.append(old / "MEMORY.md", "- only for bob\n")
    bob.backup(there)
    there = there.rename(there.with_name("app-new"))
    bob.memory(there).parent.parent.mkdir()
    old.rename(bob.memory(there).parent)
    bob.backup(there)
    ann.backup()
    assert ann.read(ann.memory(here)) == "- both\n"
    assert bob.read(bob.memory(there)) == "- both\n- only for bob\n"


def test_each_gemini_folder_of_a_skipped_project_stays_out(ann):
    here, config = ann.project("secret"), ann.machine.config
    for name in ("secret", "secret-1"):
        ann.write(f".gemini/tmp/{name}/.project_root", str(here))
        ann.write(f".gemini/tmp/{name}/memory/MEMORY.md", "- private\n")
    config.write_text(config.read_text().replace("\nskip:\n", "\nskip:\n  - ~/secret\n"))
    ann.backup()
    assert ann.saved() == []
