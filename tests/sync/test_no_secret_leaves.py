"""Plants a token in every channel, and then reads every object and file that has left the machine."""

import contextlib
import hashlib
import os
import sqlite3
import subprocess

import pytest

from tests.support import Machine, codes, git, skill, spellings, sync
from tests.tasks.conftest import hook, make_project

pytestmark = pytest.mark.in_process


class Tokens(dict):
    """One for each channel, so that a failure names the channel."""

    def __missing__(self, channel):
        digest = hashlib.sha256(channel.encode()).hexdigest()
        return self.setdefault(channel, "gh" + "p_" + digest[:18] + digest[18:36].upper())

    def escaped(self, channel, way="markdown"):
        return spellings(self[channel])[way]

    def found_in(self, data):
        """Even eight characters of a random part count, in any case and width."""
        text = data.replace(b"\0", b"").lower()
        parts = {channel: token.lower().encode() for channel, token in self.items()}
        return [channel for channel, token in parts.items() if any(token[at : at + 8] in text for at in (4, 18, 32))]


def everything_in(*folders):
    found = []
    for path in (path for folder in folders for path in (folder, *folder.rglob("*"))):
        found.append(os.fsencode(path))
        if path.is_file():
            found.append(path.read_bytes())
        elif (path / "objects").is_dir():
            found.append(subprocess.check_output(["git", "-C", path, "cat-file", "--batch-all-objects", "--batch"]))
    return b"\n".join(found)


def repeated_password(token):
    return f"Use postgres://app:{token[4:]}@db.acme.io, or PGPASSWORD={token[4:]}"


def plant_in_files(a, tokens):
    a.write("notes/database.md", repeated_password(tokens["a password in a file"]))
    for way in spellings(tokens["a file"]):
        a.write(f"notes/{way}.md", f"- a note\n- the key is {tokens.escaped(way, way)}\n")
    for codec in ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "cp1252"):
        a.write(f"notes/{codec}.md", f"- café\n- é{tokens.escaped(codec)}é\n".encode(codec))
    a.write(f"notes/{tokens['a file name']}.md", "- a note\n")
    a.write(f"notes/{tokens.escaped('a folder name', 'percent')}/inner.md", "- a note\n")
    a.write(f"notes/{tokens['a link target']}", "- a note\n")
    (a.home / "notes/link.md").symlink_to(tokens["a link target"])
    a.write(".claude/skills/one/SKILL.md", f"---\n{tokens.escaped('a broken skill')}: [\n---\n")
    a.write(
        ".claude/skills/two/SKILL.md", skill("two").replace("name: two", f'name: "{tokens.escaped("yaml", "yaml")}"')
    )
    with contextlib.closing(sqlite3.connect(a.home / "notes/facts.db")) as database, database:
        database.execute("PRAGMA page_size = 512")
        database.execute("CREATE TABLE facts (text)")
        database.execute("INSERT INTO facts VALUES (?)", [" " * 517 + tokens["a database"] + " " * 495])
    assert tokens["a database"].encode() not in (a.home / "notes/facts.db").read_bytes()  # it lies across two pages


def plant_in_messages(a, tokens, project):
    for way in ("plain", "markdown", "zero width", "control", "entity", "bold"):
        a.call("backup", "-m", f"{'word ' * 11}{tokens.escaped('-m ' + way, way)}\n\n{tokens['a body']}", code=3)
    a.call("backup", "-m", repeated_password(tokens["a password in a message"]), code=3)
    a.call("task", "done", "-m", "Check it", "--", "echo", tokens.escaped("a command", "percent"), code=None)
    a.write("shop/plan.md", f"## Task 1: Rotate {tokens.escaped('a plan')}\n")
    a.write("shop/.superpowers/sdd/plan/progress.md", "# SDD ledger - plan: plan.md\n\nTask 1: complete\n")
    a.call("backup", cwd=project, code=3)
    token = tokens["a quoted line"]
    a.append("notes/MEMORY.md", f"- {'.' * 170} x [{token[:24]}](https://example.com){token[24:]}\n")
    del tokens["a quoted line"]  # in the file it is two words, which no one takes for a token
    a.call("backup", code=3)
    assert token[4:12] not in a.git("log", "--format=%B")


def test_no_token_reaches_a_destination(a, b, remote, tmp_path):
    tokens, usb, mirror, moved = Tokens(), tmp_path / "usb", tmp_path / "mirror.git", tmp_path / "moved.git"
    for name in ("one", "two"):
        a.add_skill(name)
    a.write("notes/MEMORY.md", "# Memory\n\n- first\n")
    a.call("init", remote, "--machine", tokens["a machine name"], env={"MEMORY_DIR": a.home / "notes"})
    a.call("destination", "add", "usb", usb, "--folder")
    a.call("destination", "add", "mirror", mirror)
    b.call("restore", remote, "--yes", "--machine", "b")

    for each in (a, b):
        each.add_skill("one", f"As {each.name} has it.\n")
    sync(b, a)
    editor = a.write("editor", f"#!/bin/sh\nprintf '%s\\n' '{tokens.escaped('an editor')}' >> \"$1\"\n", 0o755)
    refusal = a.call("resolve", "one", "--edit", env={"EDITOR": editor, "TMPDIR": a.home}, code=1)
    assert "holds a GitHub token" in refusal.stderr

    plant_in_files(a, tokens)
    for place in (tokens["a root name"], f"{tokens['a place']}/plain"):
        a.write(f"{place}/page.md", "- a note\n")
        a.call("add", place, code=None)
    a.write("own/page.md", "- a note\n")
    a.call("add", "own", "--scope", "machine", code=None)
    origin = (
        f"https://{tokens['a user']}@example.invalid/{tokens.escaped('an origin', 'percent')}?t={tokens['a query']}"
    )
    project = make_project(a, "shop", origin)
    a.call("backup", cwd=project, code=3)
    plant_in_messages(a, tokens, project)
    hook(Machine(a.home, a.name), "done", last_assistant_message=f"Rotated the key {tokens.escaped('a reply')} today")

    a.write("out/report.md", tokens.escaped("an artifact"))
    a.write(f"out/{tokens['in an artifact']}.md", "figures\n")
    named = a.write(f"report-{tokens['an artifact name']}.md", "figures\n")
    a.call("backup", "--artifacts", "out", "--artifacts", named, code=3)
    a.call("rollback", "own", code=None)
    assert set(codes(a.json("sync", code=3)["problems"])) == {"secret"}
    (tmp_path / tokens["a new address"]).symlink_to(tmp_path)
    a.call("move", tmp_path / tokens["a new address"] / moved.name, code=None)

    sent = everything_in(remote, mirror, usb, moved)
    assert tokens.found_in(sent) == []
    for sign in (b"Rotated the key [redacted] today", b"Task 1: Rotate [redacted]", b"Passed: echo [redacted]"):
        assert sign in sent
    assert "[redacted]" in (usb / "task-summaries/SUMMARIES.md").read_text()
    assert '"to"' in git("--git-dir", remote, "log", "-p", "main", "--", ".syncd/moved")
