"""Projects, relative paths, links and near misses as targets."""

import shutil

import pytest

from syncd.hosts.claude import folder_name
from syncd.system import system
from tests.support import git, skill, words_of

pytestmark = pytest.mark.in_process


def memory_of(machine, name):
    return f".claude/projects/{folder_name(str(machine.home / 'src' / name))}/memory/MEMORY.md"


def add_project(machine, name, repository=None):
    git("init", "-q", folder := machine.home / "src" / name)
    git("remote", "add", "origin", f"git@example.invalid:me/{repository or name}.git", cwd=folder)
    machine.write(memory_of(machine, name), f"- about {name}\n")
    machine.call("backup", cwd=folder)
    machine.append(memory_of(machine, name), "- second\n")
    machine.call("backup", cwd=folder)
    return folder


@pytest.fixture
def api(a, remote):
    """The folder of one of two projects."""
    a.add_skill("one")
    a.call("init", remote)
    add_project(a, "game")
    return add_project(a, "api")


def meant(machine, target, cwd=None):
    return machine.json("diff", target, cwd=cwd)["path"]


def error(machine, *args, cwd=None):
    return machine.json(*args, cwd=cwd, code=1)["error"]


def test_a_project_goes_by_its_folder_and_its_name(a, b, remote, api):
    (api / "deep").mkdir()
    project = meant(a, ".", api)
    assert project.startswith("projects/api-") and project.count("/") == 1
    others = [("api", None), ("api", api), ("~/src/api", None), ("../api", api), (".", api / "deep")]
    assert {meant(a, *each) for each in others} == {project}
    assert meant(a, "MEMORY.md", api / "deep") == meant(a, "api/MEMORY.md") == f"{project}/claude-memory/MEMORY.md"
    b.call("restore", remote, "--yes")
    assert meant(b, "api") == project


@pytest.mark.parametrize("target", [".", "api", "MEMORY.md"])
def test_a_rollback_in_a_project_touches_no_other(a, api, target):
    a.append(memory_of(a, "game"), "- third\n")
    a.call("rollback", target, cwd=api)
    assert a.read(memory_of(a, "api")) == "- about api\n" and a.read(memory_of(a, "game")).endswith("- third\n")


def test_a_projects_deleted_file_outranks_anothers_that_is_there(a, api):
    for name in ("api", "game"):
        a.write(memory_of(a, name).replace("MEMORY", "todo"), f"- finish {name}\n")
    a.call("backup")
    (own := a.home / memory_of(a, "api").replace("MEMORY", "todo")).unlink()
    a.call("rollback", "todo.md", cwd=api)
    assert own.read_text() == "- finish api\n"


def test_a_second_checkout_means_its_own_memory(a, api):
    other = add_project(a, "api-2", "api")
    a.call("rollback", ".", cwd=other)
    assert a.read(memory_of(a, "api-2")) == "- about api-2\n" and "second" in a.read(memory_of(a, "api"))


def test_a_rollback_never_picks_one_of_two_meanings(a, api):
    a.add_skill("api")
    a.write("notes/MEMORY.md", "- mine\n")
    a.write(memory_of(a, "game").replace("MEMORY", "levels"), "- ten\n")
    a.call("backup", "--memory-dir", "~/notes")
    (api / "deep").mkdir()
    assert meant(a, "api") == "claude/skills/api" and meant(a, "MEMORY.md", api).startswith("projects/api-")
    assert [error(a, "rollback", each, cwd=api)["code"] for each in ("api", "MEMORY.md")] == ["ambiguous"] * 2
    assert "projects/game-" in error(a, "rollback", "levels.md", cwd=api)["remedy"]
    assert error(a, "rollback", ".", cwd=api / "deep")["remedy"].endswith("name ~/src/api")


def test_a_roots_name_that_is_also_a_folder_here_must_be_spelt_out(a, api):
    a.write("notes/MEMORY.md", "- mine\n")
    a.call("backup", "--memory-dir", "~/notes")
    a.append("notes/MEMORY.md", "- more\n")
    here = (a.home / memory_of(a, "api")).parent.parent
    assert "./memory, /memory" in error(a, "rollback", "memory", cwd=here)["message"]
    assert a.json("rollback", "/memory", cwd=here)["path"] == "memory"
    assert a.json("rollback", "./memory", cwd=here)["path"].startswith("projects/api-")


def test_the_choices_come_one_to_a_line_and_each_works(a, api):
    _, *choices = a.call("log", "MEMORY.md", code=1).stderr.splitlines()
    assert [meant(a, each.strip()) for each in choices] == [each.strip() for each in choices] and len(choices) == 2


@pytest.mark.parametrize(
    ("command", "typed", "name"),
    [("log", "gmae", "game"), ("log", "claude/skils", "claude/skills"), ("remove", "gmae", "game")],
)
def test_a_near_miss_gets_a_suggestion_that_works(a, api, command, typed, name):
    assert error(a, command, typed)["remedy"] == f"did you mean {name}?"
    a.call(command, name)


@pytest.mark.parametrize("target", ["~/src/game", "game"])
def test_a_project_is_removed_whole_and_stays_out_until_it_is_added_again(a, api, target):
    before = a.stored()
    undo = a.call("remove", target).stdout.partition("To undo this: ")[2]
    a.append(memory_of(a, "game"), "- while it was out\n")
    result = a.json("sync")
    assert not result["saved"] and not result["notes"] and not any("game" in each["name"] for each in result["roots"])
    assert not a.json("sync", cwd=a.home / "src/game")["saved"] and a.stored() == before
    a.call(*words_of(undo)[1:])
    a.call("sync")
    assert "while it was out" in a.json("show", "game/MEMORY.md")["text"]


@pytest.mark.needs("links")
@pytest.mark.parametrize("how", ["beside it", "in place of a copy", "both from outside"])
def test_a_skill_that_is_linked_into_a_second_agent_is_one_skill(a, how):
    real, second = a.add_skill("one", "v1\n").parent, a.home / ".codex/skills/one"
    a.write(".codex/skills/other/SKILL.md", skill("other"))
    if how == "in place of a copy":
        shutil.copytree(real, second)
        a.call("backup")
        shutil.rmtree(second)
    elif how == "both from outside":
        outside = real.rename(a.home / "one")
        real.symlink_to(outside)
    second.symlink_to(real)
    a.call("backup")
    a.add_skill("one", "v2\n")
    a.call("backup")
    assert meant(a, "one") == "claude/skills/one"
    result = a.json("rollback", "one", code=None)
    assert result["path"] == "claude/skills/one"
    assert how == "both from outside" or (second / "SKILL.md").read_text().endswith("v1\n")


@pytest.mark.parametrize("target", ["api", "~/src/api"])
def test_a_project_whose_folder_is_gone_can_be_removed(a, api, target):
    a.write("src/api/CLAUDE.local.md", "- local\n")
    a.call("backup", cwd=api)
    system.remove_tree(api)
    a.call("remove", target)
    assert not [root for root in a.json("backup")["roots"] if "/api-" in root["name"]]


def test_a_dry_run_in_a_new_project_names_the_root_that_it_gets(a, api):
    git("init", "-q", folder := a.home / "src/new")
    git("remote", "add", "origin", "git@example.invalid:me/new.git", cwd=folder)
    a.write(memory_of(a, "new"), "- new\n")
    assert a.json("sync", "--dry-run", cwd=folder)["new_roots"] == a.json("sync", cwd=folder)["new_roots"] != []
