"""`restore --no-join`: a container gets everything, and the remote learns nothing of it."""

import json
import re
import shutil

import pytest

from tests.destinations.vault.kit import KEY
from tests.roots.people import Person
from tests.support import REPO, InProcess, codes, files_in, git, run_program, sync, wait_for

ONE = ".claude/skills/one/SKILL.md"


@pytest.fixture
def machine_class():
    return InProcess


def set_up(a, remote, *options, env=None):
    for name in ("one", "two", "three"):
        a.add_skill(name, "First.\n\nSecond.\n\nThird.\n")
    a.write("notes/MEMORY.md", "- first\n")
    project = Person(a).project("src/app")
    a.write(Person(a).memory(project), "- of the app\n")
    a.call("init", remote, *options, env={"MEMORY_DIR": a.home / "notes", **(env or {})})
    a.call("backup", cwd=project)


@pytest.mark.parametrize("key", [{}, KEY], ids=["plain", "encrypted"])
def test_nothing_in_that_home_leaves_a_trace_and_a_second_run_keeps_its_edits(a, b, remote, key):
    set_up(a, remote, *(["--encrypt"] if key else []), env=key)
    before = files_in(remote)
    b.call("restore", remote, "--no-join", env=key)
    assert files_in(b.skills) == files_in(a.skills) and b.read("notes/MEMORY.md") == "- first\n"
    b.write(ONE, b.read(ONE).replace("First.", "First, in the container."))
    b.write("notes/MEMORY.md", "- first, in the container\n")
    assert b.json("backup")["destinations"][0]["this_machine_only"]
    b.call("task", "done", "-m", "A task")
    assert codes(b.json("sync", code=1)["problems"]) == ["no-remote"]
    b.call("uninstall", "--yes")
    assert files_in(remote) == before

    a.write(ONE, a.read(ONE).replace("Third.", "Third, at home."))
    a.write("notes/MEMORY.md", "- first, at home\n")
    a.append(".claude/skills/two/SKILL.md", "More.\n")
    shutil.rmtree(a.skills / "three")
    sync(a)
    before = files_in(remote)
    b.call("restore", remote, "--no-join", env=key)

    assert "in the container" in b.read(ONE) and "at home" in b.read(ONE) and not (b.skills / "three").exists()
    assert "in the container" in b.read("notes/MEMORY.md") and "More." in b.read(".claude/skills/two/SKILL.md")
    assert files_in(remote) == before


def test_an_edit_that_clashes_stays_on_the_disk(a, b, remote):
    set_up(a, remote)
    b.call("restore", remote, "--no-join")
    for each in (a, b):
        each.write(ONE, each.read(ONE).replace("Second.", f"Second, says {each.name}."))
    sync(a)
    assert "conflict" in codes(b.json("restore", remote, "--no-join")["notes"])
    assert "says b" in b.read(ONE)


@pytest.mark.needs("shell")
def test_the_dev_container_recipe_works_with_a_login_that_cannot_push(a, b, httpd):
    set_up(a, httpd.repository)
    httpd.refusal, refs = (403, "read-only token"), git("ls-remote", httpd.repository)
    recipe = json.loads(re.search("```json\n(.*?)```", (REPO / "docs/machines.md").read_text(), re.DOTALL)[1])
    person = Person(b)
    shutil.rmtree(b.data)
    project = person.project("workspaces/app")
    env = (
        b.env
        | dict.fromkeys(recipe["remoteEnv"], "")
        | {"AGENT_FILES": httpd.url.replace("//", f"//me:{httpd.password}@")}
    )

    for _ in range(2):
        done = run_program(["sh", "-c", recipe["postStartCommand"]], env=env, cwd=project, input="")
        assert done.returncode == 0, done.stdout + done.stderr

    assert person.memory(project).read_text() == "- of the app\n" and b.read(ONE) == a.read(ONE)
    assert not [path for path, (data, _) in files_in(b.home).items() if httpd.password.encode() in data]
    b.append(ONE, "More.\n")
    head = b.git("rev-parse", "main")
    b.start_daemon()
    wait_for(lambda: b.git("rev-parse", "main") != head)
    assert git("ls-remote", httpd.repository) == refs


def test_it_asks_for_no_passphrase_even_at_a_terminal(a, b, remote):
    set_up(a, remote, "--encrypt", env=KEY)
    code, shown = b.at_terminal("restore", remote, "--no-join")
    assert code == 1 and "SYNCD_PASSPHRASE" in shown and files_in(b.home) == {}


def test_it_is_refused_where_it_could_not_keep_its_promise(a, b, remote):
    set_up(a, remote)
    assert codes(a.json("restore", remote, "--no-join", code=1)["problems"]) == ["other-remote"]
    assert codes(b.json("restore", "--no-join", code=1)["problems"]) == ["usage"]
    b.call("restore", remote, "--no-join")
    git(
        "--git-dir",
        remote,
        "update-ref",
        "refs/heads/main",
        git("--git-dir", remote, "commit-tree", "-m", "x", "main^{tree}"),
    )
    assert codes(b.json("restore", remote, "--no-join", code=1)["problems"]) == ["history-rewritten"]


def test_joining_later_sends_the_edits(a, b, remote):
    set_up(a, remote)
    b.call("restore", remote, "--no-join")
    b.append(ONE, "More.\n")
    b.call("restore", remote)
    sync(a)
    assert a.read(ONE).endswith("More.\n")
