"""A release knows few of the agents' folders. It carries the others along, and keeps the names that it gave."""

import re

from tests.hosts.test_agents import plant_everything
from tests.promises.versions import Installation
from tests.roots.people import URL, Person
from tests.support import git, skill


def test_a_machine_on_a_release_carries_the_new_roots_along(old, a, remote, tmp_path):
    b = Installation(tmp_path / "b", old)
    b.add_skill("first")
    b.run("init", remote)
    plant_everything(a)
    a.write(".hermes/profiles/work/SOUL.md", "soul\n")
    a.write(".claude/notes.md", "- imported\n")
    a.append(".claude/CLAUDE.md", "@notes.md\n")
    a.call("init", remote)
    before = a.stored()
    b.add_skill("second")
    b.run("sync")
    a.call("sync")
    assert a.stored() == sorted([*before, "claude/skills/second/SKILL.md"])
    assert a.read(".hermes/profiles/work/SOUL.md") == "soul\n"


def test_roots_that_a_release_took_in_places_now_known_go_on_being_saved(old, new, b, remote, tmp_path):
    a = Installation(tmp_path / "a", old)
    files = [".roo/skills/one/SKILL.md", ".roo/settings.json", ".claude/settings.json", ".claude/workflows/one.md"]
    for path in files:
        a.write(path, skill("one"))
    a.run("add", a.home / ".roo", "--name", "roo")
    a.run("add", a.home / ".claude/settings.json")
    a.run("add", a.home / files[3], "--name", "claude/workflows/one.md")
    a.run("init", remote)
    a.install(new)
    for path in files:
        a.append(path, "More.\n")
    a.run("sync")
    places = {"roo": ".roo", "settings.json": ".claude/settings.json", "claude/workflows/one.md": files[3]}
    b.call("restore", remote, *(f"--map={name}={b.home / path}" for name, path in places.items()))
    assert [b.read(path) for path in files] == [skill("one") + "More.\n"] * 4


def test_a_root_that_a_release_took_can_join_the_known_one_of_another_machine(old, new, a, remote, tmp_path):
    folders, person = (".claude/output-styles", "app/.claude/agents"), Person(a, remote)
    project, b = person.project("app"), Installation(tmp_path / "b", old)
    git("clone", "-q", project, b.home / "app")
    git("remote", "set-url", "origin", URL, cwd=b.home / "app")
    for folder in folders:
        a.write(f"{folder}/a.md", "from a\n")
        b.run("add", b.write(f"{folder}/b.md", "from b\n").parent)
    person.backup(project)
    b.run("init", remote)
    b.install(new)
    for place, name in re.findall(r"`syncd add (\S+) --name (\S+)` joins", b.run("backup", cwd=b.home / "app").stdout):
        b.run("add", place, "--name", name)
    b.run("sync")
    a.call("sync")
    assert [(b.read(f"{each}/a.md"), a.read(f"{each}/b.md")) for each in folders] == [("from a\n", "from b\n")] * 2


def test_a_release_gets_a_skill_that_an_agent_unknown_to_it_links_to_as_well(old, a, remote, tmp_path):
    source = a.write("src/demo/SKILL.md", skill("demo")).parent
    for home in (".augment", ".claude"):
        (a.home / home / "skills").mkdir(parents=True)
        (a.home / home / "skills/demo").symlink_to(source)
    a.call("init", remote)
    b = Installation(tmp_path / "b", old)
    b.run("init", remote)
    assert b.read(".claude/skills/demo/SKILL.md") == skill("demo")
