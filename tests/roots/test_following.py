"""Memory follows a project's identity from machine to machine."""

import json
import shutil

import pytest

from syncd.engine.prepare import cycle_for
from tests.roots.people import URL, Person, commit, kinds
from tests.support import codes, fake_token, git

TOOL = "https://git.example.invalid/them/tool"


def test_one_project_at_two_paths_has_one_memory(ann, bob):
    here = ann.project("p")
    there = bob.project("src/other", f"https://me:{fake_token()}@Git.Example.invalid:8443/me/app/")
    ann.write(ann.memory(here), "- from ann\n")
    bob.write(bob.memory(there), "- from bob\n")
    ann.backup(here)
    bob.backup(there)
    ann.backup(here)
    assert ann.read(ann.memory(here)) == bob.read(bob.memory(there)) == "- from ann\n- from bob\n"
    assert fake_token() not in bob.machine.git("log", "-p", "main") + bob.read(bob.machine.config)
    before = ann.head()
    bob.backup(there)
    ann.backup(here)
    assert ann.head() == bob.head() == before


def test_memory_waits_as_a_note_until_the_project_appears(ann, bob):
    here = ann.project("app")
    ann.write(ann.memory(here), "- claude\n")
    ann.write("app/.superagent/memory/MEMORY.md", "- gate\n")
    ann.backup(here)
    assert kinds(bob.backup().notes) == ["project-waits"]
    [waiting] = bob.projects()
    assert (waiting.identity, waiting.path, len(waiting.roots)) == ("git.example.invalid/me/app", None, 2)
    there = bob.project("code/app")
    bob.start_claude_in(there)
    assert not bob.backup().notes
    assert bob.read(bob.memory(there)) == "- claude\n"
    assert bob.read("code/app/.superagent/memory/MEMORY.md") == "- gate\n"
    assert [place.path for place in bob.projects()] == [there]


def test_a_project_with_nothing_to_save_is_ready_for_memory_from_elsewhere(ann, bob):
    there, here = bob.project("b"), ann.project("a")
    bob.backup(there)
    ann.write("a/CLAUDE.local.md", "- mine\n")
    ann.backup(here)
    bob.backup()
    assert bob.read("b/CLAUDE.local.md") == "- mine\n"


def test_restore_places_the_projects_that_are_here_and_notes_the_others(ann, b, remote):
    for name in ("one", "two"):
        project = ann.project(name, f"https://git.example.invalid/{name}")
        ann.write(ann.memory(project), f"- {name}\n")
        ann.start_claude_in(project)
    ann.write(".claude/projects/-gone/memory/MEMORY.md", "- unknown\n")
    ann.backup()
    bob = Person(b)
    there = bob.project("x", "ssh://git@git.example.invalid/one.git")
    bob.start_claude_in(there)
    report = b.json("restore", remote)
    assert codes(report["notes"]) == ["project-waits"]
    assert bob.read(bob.memory(there)) == "- one\n"
    assert bob.read(".claude/projects/-gone/memory/MEMORY.md") == "- unknown\n"


def test_the_first_id_outlasts_git_init_and_a_rename(ann, b, remote):
    here = ann.home / "app"
    ann.write("app/.superagent/memory/MEMORY.md", "- from ann\n")
    ann.backup(here)
    first = ann.saved()
    ann.project("app", url=None)
    ann.backup(here)
    git("remote", "add", "origin", "https://git.example.invalid/me/old", cwd=here)
    ann.backup(here)
    git("remote", "set-url", "origin", URL, cwd=here)
    ann.backup(here)
    assert ann.saved() == first

    bob = Person(b)
    there = bob.project("elsewhere")
    bob.write("elsewhere/.superagent/memory/MEMORY.md", "- from bob\n")
    bob.backup(there)
    assert bob.saved() != first
    bob.join(remote)
    bob.backup(there)
    assert bob.saved() == first
    assert bob.read("elsewhere/.superagent/memory/MEMORY.md") == "- from ann\n- from bob\n"


def test_two_ids_that_turn_out_to_be_one_project_lose_nothing(ann, bob, machine, remote):
    cat = Person(machine("c"), remote)
    folders = {ann: ann.project("app", url=None), bob: bob.project("app"), cat: cat.project("app")}
    ann.write(ann.memory(folders[ann]), "- ann\n")
    bob.write(bob.memory(folders[bob]), "- bob\n")
    for person, folder in folders.items():
        person.backup(folder)
    cat.append(cat.memory(folders[cat]), "- cat, while away\n")
    git("remote", "add", "origin", URL, cwd=folders[ann])
    for person in (ann, bob, cat, ann, bob):
        person.backup()
    assert len(ann.saved()) == 1
    for person, folder in folders.items():
        assert sorted(person.read(person.memory(folder)).splitlines()) == ["- ann", "- bob", "- cat, while away"]


def test_without_origin_the_first_commit_is_the_identity_but_not_in_a_shallow_clone(solo):
    full = solo.project("full", url=None)
    first = git("rev-parse", "HEAD", cwd=full)
    commit(full, "Second")
    git("clone", "-q", "--depth=1", full.as_uri(), solo.home / "shallow")
    git("remote", "remove", "origin", cwd=solo.home / "shallow")
    solo.backup(full)
    solo.backup(solo.home / "shallow")
    assert [place.identity for place in solo.projects()] == [f"commit:{first}", "path:~/shallow"]


def test_the_config_overrides_the_identity(ann, bob):
    here = ann.project("app")
    ann.write(ann.memory(here), "- shared\n")
    ann.backup(here)
    fork = bob.project("fork", "https://git.example.invalid/bob/fork")
    config = bob.read(bob.machine.config)
    bob.write(bob.machine.config, config.replace("projects:\n", f"projects:\n  - path: ~/fork\n    identity: {URL}\n"))
    bob.backup()
    assert bob.read(bob.memory(fork)) == "- shared\n"


def test_an_override_parts_a_checkout_from_its_project_and_deletes_nothing(ann, bob):
    here, there = ann.project("app"), bob.project("app")
    ann.write(ann.memory(here), "- both\n")
    ann.backup(here)
    bob.backup(there)
    bob.write(bob.machine.config, bob.read(bob.machine.config).replace("    id:", "    identity: client-two\n    id:"))
    bob.append(bob.memory(there), "- client two\n")
    bob.backup()
    ann.backup()
    assert ann.read(ann.memory(here)) == "- both\n"
    assert [path.split("/")[1].rpartition("-")[0] for path in ann.saved()] == ["app", "client-two"]


def test_restore_finds_a_project_by_the_memory_variable(ann, b, remote):
    ann.write("app/.superagent/memory/MEMORY.md", "- gate\n")
    ann.backup(ann.home / "app")
    (b.home / "app").mkdir()
    b.run("restore", remote, env={"MEMORY_DIR": b.home / "app/.superagent/memory"})
    assert b.read("app/.superagent/memory/MEMORY.md") == "- gate\n"
    assert [place.path for place in Person(b).projects()] == [b.home / "app"]


def test_another_repository_in_the_same_folder_is_no_alias(ann, bob):
    here = ann.project("app")
    ann.write(ann.memory(here), "- first project\n")
    ann.backup(here)
    shutil.rmtree(here)
    git("init", "-q", here)
    commit(here, "Something else")
    git("remote", "add", "origin", "https://git.example.invalid/them/tool", cwd=here)
    assert {"project-replaced", "folder-clash"} <= set(kinds(ann.backup(here).notes))
    tool = bob.project("tool", "https://git.example.invalid/them/tool")
    bob.backup(tool)
    assert bob.read(bob.memory(tool)) is None
    assert ann.read(ann.memory(here)) == "- first project\n"


def test_a_project_that_is_moved_takes_its_memory_along(solo):
    old = solo.project("old")
    solo.write(solo.memory(old), "- claude\n")
    solo.write("old/CLAUDE.local.md", "- local\n")
    solo.backup(old)
    new = old.rename(solo.home / "new")
    assert "root-moved" in kinds(solo.backup(new).notes)
    assert solo.read(solo.memory(new)) == "- claude\n"
    assert [(place.path, len(place.roots)) for place in solo.projects()] == [(new, 2)]


def test_a_second_checkout_is_saved_apart(solo):
    for name in ("one", "two"):
        project = solo.project(name)
        solo.write(solo.memory(project), f"- {name}\n")
        report = solo.backup(project)
    assert kinds(report.notes) == ["machine-scope"]
    assert [path.split("/")[0] for path in solo.saved()] == ["machines", "projects"]
    assert solo.read(solo.memory(solo.home / "one")) == "- one\n"


def test_records_from_the_repository_choose_no_place(ann, bob, remote, tmp_path):
    here = ann.project("app")
    ann.write(ann.memory(here), "- good\n")
    ann.backup(here)
    name = f"projects/{ann.projects()[0].id}/hooks"
    clone = tmp_path / "clone"
    git("clone", "-q", remote, clone)
    files = {
        f"{name}/pre-commit": "echo\n",
        ".syncd/roots/x.json": json.dumps({"path": name, "name": name, "place": ".git/hooks"}),
        ".syncd/projects/no id/x.json": json.dumps({"identity": "git.example.invalid/me/app"}),
        ".syncd/projects/other/x.json": json.dumps({"identity": ["not", "text"]}),
        ".syncd/projects/other/y.json": "{",
        ".syncd/projects/file": "",
    }
    for path, text in files.items():
        ann.write(clone / path, text)
    git("add", ".", cwd=clone)
    commit(clone, "Edit by hand")
    git("push", "-q", cwd=clone)
    there = bob.project("app")
    assert kinds(bob.backup(there).notes) == ["project-waits"]
    assert bob.read(bob.memory(there)) == "- good\n"
    assert not (there / ".git/hooks/pre-commit").exists()


def test_a_save_that_looks_for_no_project_still_keeps_a_replaced_one_apart(solo):
    """As the daemon's does, between two looks around."""
    here = solo.project("app")
    solo.write("app/CLAUDE.local.md", "- app\n")
    solo.backup(here)
    [first] = solo.saved()
    shutil.rmtree(here)
    solo.project("tool", TOOL).rename(here)
    solo.write("app/CLAUDE.local.md", "- tool\n")
    with solo.workspace() as workspace:
        cycle_for(workspace).save([first])
    assert solo.machine.git("show", f"main:{first}") == "- app"


@pytest.mark.parametrize("is_known", [False, True])
def test_a_link_in_a_projects_place_is_that_project_only_if_it_leads_there(solo, is_known):
    here, tool = solo.project("app"), solo.project("tool", TOOL)
    for name in ("app", "tool"):
        solo.write(f"{name}/CLAUDE.local.md", f"- {name}\n")
    for folder in (tool, here) if is_known else (here,):
        solo.backup(folder)
    before = solo.saved()
    here.symlink_to(here.rename(solo.home / "moved"))
    solo.backup()
    assert solo.saved() == before
    here.unlink()
    here.symlink_to(tool)
    assert "project-replaced" in kinds(solo.backup().notes)
    assert [solo.machine.git("show", f"main:{path}") for path in solo.saved()] == ["- app", "- tool"]
    assert [place.path for place in solo.projects()] == [tool, None]


def contents(person):
    return sorted(person.machine.git("show", f"main:{path}") for path in person.saved())


def test_a_repository_begun_anew_is_another_project_until_its_origin_says_otherwise(solo):
    here = solo.project("app")
    solo.write("app/CLAUDE.local.md", "- old\n")
    solo.write(solo.memory(here), "- claude\n")
    solo.backup(here)
    shutil.rmtree(here)
    git("init", "-q", here)
    solo.write("app/CLAUDE.local.md", "- new\n")
    assert "project-replaced" in kinds(solo.backup(here).notes)
    assert {"- new", "- old"} < set(contents(solo))
    solo.project("app")
    solo.backup(here)
    assert not solo.backup(here).notes
    assert contents(solo) == ["- claude", "- old\n- new"]


def test_a_clone_is_no_alias_of_the_plain_folder_that_it_replaces(solo):
    here, tool = solo.home / "app", solo.project("tool", TOOL)
    for folder in (here, tool):
        solo.write(folder / "CLAUDE.local.md", f"- {folder.name}\n")
        solo.backup(folder)
    shutil.rmtree(here)
    git("clone", "-q", tool, here)
    git("remote", "set-url", "origin", TOOL, cwd=here)
    assert "project-replaced" in kinds(solo.backup().notes)
    solo.backup()
    assert contents(solo) == ["- app", "- tool"]


def test_two_projects_that_take_turns_in_one_work_tree_folder_stay_apart(solo):
    work, projects = solo.home / "work", [solo.project("app"), solo.project("tool", TOOL)]
    solo.backup(projects[1])
    for project in projects:
        shutil.rmtree(work, ignore_errors=True)
        git("worktree", "add", "-q", work, cwd=project)
        solo.write("work/CLAUDE.local.md", f"- {project.name}\n")
        solo.backup(work)
    assert contents(solo) == ["- app", "- tool"]
