"""A release knows few of the agents' folders. It carries the others along, and keeps the names that it gave."""

from tests.hosts.test_agents import plant_everything
from tests.promises.versions import Installation
from tests.support import skill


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
