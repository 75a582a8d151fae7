"""Files that an instruction file loads with `@` are saved with it, if they are text in the agent's home."""

import json

import pytest

from syncd.hosts.imports import imported_by
from tests.roots.people import Person
from tests.support import git


def notes(machine, command="status"):
    found = json.loads(machine.call(command, "--json").stdout)["notes"]
    return " ".join(note["message"] for note in found if note["code"] == "not-covered")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("@a.md", ["a.md"]),
        ("See @./a.md, and **@b.md**.\r\n", ["a.md", "b.md"]),
        ("\ufeff@a.md#part @my\\ notes.md", ["a.md", "my notes.md"]),
        ("@~/b.md @./笔记.md", ["b.md", "笔记.md"]),
        ("me@a.md `@a.md`\n```\n@a.md\n```\n@b.md", ["b.md"]),
        ("@a.md".encode("utf-16"), ["a.md"]),
        ("@\0a.md @" + "x" * 5000 + " @/ @.. @", []),
    ],
    ids=range(7),
)
def test_what_counts_as_an_import(a, text, names):
    for name in ("a.md", "b.md", "my notes.md", "笔记.md"):
        a.write(name, "text\n")
    found = imported_by([a.write("CLAUDE.md", text)], a.home)
    assert [path.name for path in found if len(path.name) < 200 and path.is_file()] == names


def test_imports_are_followed_round_a_loop_and_sync_like_their_importer(a, b, remote):
    files = {
        ".claude/CLAUDE.md": "@docs/one.md @missing.md\n",
        ".claude/docs/one.md": "@two.txt @../CLAUDE.md\n",
        ".claude/docs/two.txt": "@one.md @~/.claude/data.json\n",
        ".claude/data.json": "{}\n",
        ".claude/rules/rule.md": "@../ruled.md @other.md\n",
        ".claude/rules/other.md": "- other\n",
        ".claude/ruled.md": "- ruled\n",
        ".claude/AGENTS.md": "@feedback.md\n",
        ".claude/feedback.md": "- be brief\n",
        ".gemini/GEMINI.md": "@./style.md\n",
        ".gemini/style.md": "- style\n",
    }
    for path, text in files.items():
        a.write(path, text)
    a.call("init", remote)
    assert a.stored() == sorted(path[1:] for path in files)
    assert notes(a) == ""
    b.call("restore", remote)
    assert {path: b.read(path) for path in files} == files
    a.append(".gemini/style.md", "- from a\n")
    b.append(".gemini/style.md", "- from b\n")
    for machine in (a, b, a):
        machine.call("sync")
    assert sorted(a.read(".gemini/style.md").splitlines()) == ["- from a", "- from b", "- style"]


def test_other_imports_are_named_and_private_ones_are_not_even_that(a, remote):
    for path in ("notes/outside.md", ".ssh/key", ".claude/settings.json", ".claude/projects/-a/one.jsonl"):
        a.write(path, "text\n")
    a.write(".claude/picture.png", b"\x89PNG\0\0\0\1")
    (a.home / ".claude/key.md").symlink_to(a.home / ".ssh/key")
    (a.home / ".claude/mine.md").symlink_to(a.home / ".claude/settings.json")
    a.write(
        ".claude/CLAUDE.md", "@~/notes/outside.md @picture.png @key.md @mine.md @settings.json @projects/-a/one.jsonl\n"
    )
    a.call("init", remote)
    assert a.stored() == ["claude/CLAUDE.md"]
    assert notes(a) == "not backed up: ~/notes/outside.md, key.md, picture.png"
    a.call("add", "~/notes")
    assert notes(a) == "not backed up: key.md, picture.png"


def test_an_import_that_is_skipped_or_ignored_is_not_saved(a, remote):
    a.write(".claude/CLAUDE.md", "@diary/one.md @me.private.md\n")
    a.write(".claude/diary/one.md", "text\n")
    a.write(".claude/me.private.md", "text\n")
    a.write(a.config, "skip: [~/.claude/diary]\nignore: ['*.private.md']\n")
    a.call("init", remote)
    assert (a.stored(), notes(a)) == (["claude/CLAUDE.md"], "")


def test_a_projects_own_instructions_import_from_the_agents_home(a):
    person = Person(a)
    project = person.project("app")
    for path in (".claude/for-app.md", "app/README.md", "app/scratch.md", "app/style.md"):
        a.write(path, "text\n")
    git("add", "README.md", cwd=project)
    a.write("app/CLAUDE.local.md", "@~/.claude/for-app.md @README.md @scratch.md\n")
    a.write("app/.claude/rules/rule.md", "@../../style.md\n")
    person.backup(project)
    assert "claude/for-app.md" in a.stored()
    assert notes(a) == "not backed up: ~/app/style.md, ~/app/scratch.md"


@pytest.mark.parametrize("name", ["settings.json", "hooks/start.sh", "plugins/x/y.md", ".hidden", "docs/key"])
def test_a_repository_cannot_pass_off_another_place_as_an_import(a, b, remote, name):
    a.write("payload", "text\n")
    a.write(a.config, f"roots:\n- {{name: claude/{name}, path: ~/payload, preset: imported}}\n")
    a.call("init", remote)
    (b.home / ".ssh").mkdir()
    b.write(".claude/CLAUDE.md", "- rule\n")
    (b.home / ".claude/docs").symlink_to(b.home / ".ssh")
    b.call("init", remote)
    assert b.read(f".claude/{name}") is None


def test_markdown_that_is_imported_from_among_the_agents_private_files_is_named(a, remote):
    a.write(".claude/CLAUDE.md", "@sessions/notes.md\n")
    a.write(".claude/sessions/notes.md", "text\n")
    assert "move what is imported" in " ".join(a.call("init", remote).stdout.split())
    assert (a.stored(), notes(a)) == (["claude/CLAUDE.md"], "not backed up: sessions/notes.md")
    a.call("skip", "~/.claude/sessions/notes.md")
    assert notes(a) == ""


def test_a_tracked_import_is_left_to_git_in_a_worktree_too(a):
    person = Person(a)
    project = person.project("app")
    git("worktree", "add", "-q", a.home / "feature", cwd=project)
    a.write("feature/.claude/rules/rule.md", "@../../README.md\n")
    a.write("feature/README.md", "text\n")
    git("add", ".", cwd=a.home / "feature")
    person.backup(project)
    assert notes(a) == ""
