"""What the user keeps out stays out, and one project's memory never becomes another's."""

import json
import shutil

import pytest

from syncd.engine import task
from syncd.hosts.claude import folder_name
from syncd.places import Places
from syncd.tasks.jobs import Job
from tests.roots.people import URL
from tests.support import Machine, codes, git, skill

pytestmark = pytest.mark.in_process
OTHER = "git@git.example.invalid:client/other.git"


def skip(machine, path):
    machine.config.write_text(machine.config.read_text().replace("\nskip:\n", f"\nskip:\n  - {path}\n"))


def test_nothing_of_a_skipped_project_is_saved(a, ann):
    skip(a, app := ann.project("client"))
    ann.start_claude_in(app)
    a.write(ann.memory(app), "- confidential\n")
    a.write("client/.superagent/memory/MEMORY.md", "- confidential\n")
    a.call("backup", cwd=app)
    assert ann.saved() == []


def test_a_removed_root_does_not_return_through_a_link(a, remote):
    a.add_skill("one")
    (a.home / ".agents").mkdir()
    (a.home / ".agents/skills").symlink_to(a.skills)
    a.call("init", remote)
    stored = a.stored()
    a.call("remove", "claude/skills")
    a.add_skill("private")
    a.call("backup", code=None)
    assert a.stored() == stored


def test_geminis_memory_of_a_replaced_project_is_not_the_new_ones(a, ann):
    app = ann.project("app")
    a.write(".gemini/projects.json", json.dumps({"projects": {str(app): "app"}}))
    a.write(".gemini/tmp/app/memory/MEMORY.md", "- about the first\n")
    a.call("backup", cwd=app)
    shutil.rmtree(app)
    ann.project("fresh", OTHER).rename(app)
    assert "folder-clash" in codes(a.json("backup", cwd=app)["notes"])
    assert [path.split("/")[0] for path in ann.saved()] == ["machines", "projects"]


@pytest.fixture
def vacated(a, ann):
    """The place of a project that has moved away."""
    app = ann.project("app")
    a.write(ann.memory(app), "- about the first\n")
    a.call("backup", cwd=app)
    a.call("backup", cwd=app.rename(a.home / "moved"))
    return app


def test_a_repository_where_a_project_moved_away_does_not_get_its_memory(a, ann, vacated):
    ann.project("fresh", OTHER).rename(vacated)
    a.call("backup", cwd=vacated)
    assert not [path for path in ann.saved() if path.startswith("projects/other")]


def test_a_plain_folder_where_a_project_moved_away_is_another_project(a, ann, vacated):
    a.write("app/CLAUDE.local.md", "- about something else\n")
    a.call("backup", cwd=vacated)
    assert a.read("moved/CLAUDE.local.md") is None
    assert len({project.id for project in ann.projects()}) == 2


def test_agent_memory_that_was_shared_by_hand_stays_shared_after_a_lost_config(a, b, remote):
    memory = a.write(".claude/projects/-gone/memory/MEMORY.md", "- one\n")
    a.call("init", remote)
    a.call("add", memory.parent, "--name", "kept")
    a.call("sync")
    b.call("restore", remote, "--machine", "b", "--map", f"kept={b.home}/kept")
    a.config.unlink()
    a.call("backup", code=3)
    a.call("init", remote)
    a.append(memory, "- two\n")
    a.call("backup")
    b.call("sync")
    assert b.read("kept/MEMORY.md") == "- one\n- two\n"


@pytest.mark.parametrize("folder", ["app/.superagent/memory", "app/notes/agent"])
def test_a_restore_puts_no_personal_notes_into_the_project_that_the_variable_names(a, ann, b, remote, folder):
    a.call("backup", env={"MEMORY_DIR": a.write("notes/MEMORY.md", "- personal\n").parent})
    app = ann.project("app")
    a.call("backup", env={"MEMORY_DIR": a.write(f"{folder}/MEMORY.md", "- about app\n").parent})
    git("clone", "-q", app, b.home / "app")
    git("remote", "set-url", "origin", URL, cwd=b.home / "app")
    b.call("restore", remote, "--machine", "b", "--yes", env={"MEMORY_DIR": b.home / folder})
    assert b.read(f"{folder}/MEMORY.md") in (None, "- about app\n")
    assert b.read("notes/MEMORY.md") == "- personal\n"


def test_a_restore_puts_no_root_inside_another(a, b, remote):
    a.add_skill("one")
    a.write("myskills/two/SKILL.md", skill("two"))
    a.call("init", remote, "--machine", "a", env={"SKILL_DIR": a.home / "myskills"})
    b.call("init", remote, "--machine", "b")
    stored = b.stored()
    b.call("restore", env={"SKILL_DIR": b.skills / "one"})
    assert codes(b.json("restore", "--map", f"skills={b.skills}/one", code=3)["problems"]) == ["same-folder"]
    assert (b.stored(), [path.name for path in (b.skills / "one").iterdir()]) == (stored, ["SKILL.md"])


def test_a_restore_after_the_id_was_lost_makes_one_new_machine(a, remote):
    a.call("add", a.write("own/note.md", "- mine\n").parent, "--scope", "machine")
    a.call("init", remote)
    for name in ("machine", "machine.spare"):
        (a.data / name).unlink()
    a.call("restore", code=None)
    a.call("backup")
    assert len(a.stored()) == 2


def test_a_skipped_projects_memory_stays_out_in_any_home_and_for_any_subfolder(a, ann):
    a.call("backup")
    skip(a, app := ann.project("client"))
    a.write(f".claude-work/projects/{folder_name(str(app))}/memory/MEMORY.md", "- confidential\n")
    inner = a.write("client/api/.superagent/memory/MEMORY.md", "- confidential\n").parents[2]
    a.write(".gemini/projects.json", json.dumps({"projects": {str(inner): "api"}}))
    a.write(".gemini/tmp/api/memory/MEMORY.md", "- confidential\n")
    a.call("backup", cwd=inner, env={"CLAUDE_CONFIG_DIR": a.home / ".claude-work"})
    assert ann.saved() == []


def test_adding_a_project_ends_its_skip_by_whichever_link(a, ann):
    ann.project("disk/app")
    a.write("disk/app/CLAUDE.local.md", "- wanted\n")
    (a.home / "src").symlink_to(a.home / "disk")
    skip(a, "~/src/app")
    a.call("add", "--project", a.home / "src/app")
    a.call("backup")
    assert len(ann.saved()) == 1


def test_a_projects_root_that_is_added_again_has_its_old_name(a, ann):
    app = ann.project("app")
    notes = a.write("app/CLAUDE.local.md", "- one\n")
    a.call("backup", cwd=app)
    before = ann.saved()
    a.call("remove", notes)
    a.call("add", notes)
    a.call("backup", cwd=app)
    assert ann.saved() == before


def test_a_fresh_restore_puts_no_root_where_the_variable_names_one_skill(a, b, remote):
    a.add_skill("one")
    a.write("myskills/two/SKILL.md", skill("two"))
    a.call("init", remote, "--machine", "a", env={"SKILL_DIR": a.home / "myskills"})
    b.call("restore", remote, "--machine", "b", "--yes", env={"SKILL_DIR": b.skills / "one"})
    assert [path.name for path in (b.skills / "one").iterdir()] == ["SKILL.md"]


def test_a_skipped_work_tree_stays_out(a, ann):
    git("worktree", "add", "-q", "-b", "side", side := a.home / "side", cwd=ann.project("app"))
    skip(a, side)
    a.write("side/.superagent/memory/MEMORY.md", "- confidential\n")
    a.call("backup", cwd=side)
    assert ann.saved() == []


def test_the_variable_in_a_skipped_project_does_not_name_the_personal_memory(a, b, ann, bob):
    a.call("backup", env={"MEMORY_DIR": a.write("notes/MEMORY.md", "- personal\n").parent})
    skip(b, app := bob.project("client"))
    memory = b.write("client/.superagent/memory/MEMORY.md", "- confidential\n")
    b.call("backup", cwd=app, env={"MEMORY_DIR": memory.parent})
    a.call("sync")
    assert (a.read("notes/MEMORY.md"), memory.read_text()) == ("- personal\n", "- confidential\n")


def test_a_restore_puts_no_personal_notes_into_claudes_memory_of_a_project(a, ann, b, remote):
    a.call("backup", env={"MEMORY_DIR": a.write("notes/MEMORY.md", "- personal\n").parent})
    there = b.home / ".claude/projects/-app/memory"
    b.call("restore", remote, "--machine", "b", "--yes", env={"MEMORY_DIR": there})
    assert (b.read(there / "MEMORY.md"), b.read("notes/MEMORY.md")) == (None, "- personal\n")


def test_memory_that_was_shared_by_a_clashs_remedy_follows_its_project(a, ann):
    app = ann.project("app")
    memory = a.write(ann.memory(app), "- about the first\n")
    a.call("backup", cwd=app)
    shutil.rmtree(app)
    ann.project("fresh", OTHER).rename(app)
    note = next(each for each in a.json("backup", cwd=app)["notes"] if each["code"] == "folder-clash")
    memory.write_text("- about the second\n")
    a.call("add", memory.parent, "--name", note["remedy"].rstrip("`").split()[-1])
    a.call("backup", cwd=app)
    a.call("backup", cwd=(moved := app.rename(a.home / "moved")))
    assert a.read(ann.memory(moved)) == "- about the second\n"


def test_removing_a_root_that_is_a_repository_does_not_end_its_project(a, ann):
    a.call("add", app := ann.project("app"))
    a.call("remove", "app")
    a.write(ann.memory(app), "- about app\n")
    a.call("backup", cwd=app)
    assert len(ann.saved()) == 1


def test_a_backup_in_a_skipped_project_says_so(a, ann):
    skip(a, app := ann.project("client"))
    assert "ignored" in codes(a.json("backup", cwd=app)["notes"])


def test_a_work_tree_that_was_moved_by_hand_does_not_become_the_personal_memory(a, b, ann, bob):
    a.call("backup", env={"MEMORY_DIR": a.write("notes/MEMORY.md", "- personal\n").parent})
    git("worktree", "add", "-q", "-b", "side", side := b.home / "side", cwd=bob.project("app"))
    b.write("side/.superagent/memory/MEMORY.md", "- about app\n")
    b.call("backup", cwd=side)
    b.call("backup", cwd=side.rename(b.home / "moved"), code=3)
    a.call("sync")
    assert a.read("notes/MEMORY.md") == "- personal\n"


def test_a_removed_memory_with_a_git_of_its_own_stays_out(a, ann):
    git("init", "-q", a.write(".superagent/memory/MEMORY.md", "- one\n").parent)
    a.call("backup")
    a.call("remove", "memory")
    a.write(".superagent/memory/private.md", "- private\n")
    a.call("backup")
    assert "memory/private.md" not in a.stored()


def test_removing_a_root_that_links_to_a_repository_does_not_end_its_project(a, ann):
    repository = ann.project("src/skills")
    a.write("src/skills/one/SKILL.md", skill("one"))
    (a.home / ".codex").mkdir()
    (a.home / ".codex/skills").symlink_to(repository)
    a.call("backup")
    a.call("remove", "codex/skills")
    a.write(ann.memory(repository), "- about the repository\n")
    a.call("backup", cwd=repository)
    assert [path for path in a.stored() if path.endswith("MEMORY.md")]


def test_a_second_checkouts_root_that_is_added_again_stays_its_own(a, ann):
    for name in ("app", "second"):
        notes = a.write(ann.project(name) / "CLAUDE.local.md", f"- {name}\n")
        a.call("backup", cwd=notes.parent)
    before = ann.saved()
    a.call("remove", notes)
    a.call("add", notes)
    a.call("backup")
    assert ann.saved() == before


def side_tree(machine, project, name="side"):
    git("worktree", "add", "-q", "-b", name, machine.home / name, cwd=project)
    return machine.home / name


def test_a_skipped_project_inside_an_agents_home_stays_out(a, ann):
    skip(a, app := ann.project(".openclaw/workspace/client"))
    a.write(app / "CLAUDE.local.md", "- confidential\n")
    a.write(ann.memory(app), "- confidential\n")
    a.call("backup", cwd=app)
    assert ann.saved() == []


def test_claudes_memory_of_a_skipped_projects_subfolder_and_work_tree_stays_out(a, ann):
    skip(a, app := ann.project("client"))
    (app / "api").mkdir()
    ann.start_claude_in(*(folders := (app / "api", side_tree(a, app))))
    for folder in folders:
        a.write(ann.memory(folder), "- confidential\n")
    a.call("backup")
    assert ann.saved() == []


def test_a_skipped_work_trees_subfolder_stays_out_until_the_note_is_followed(a, ann):
    skip(a, side := side_tree(a, ann.project("app")))
    a.write("side/api/.superagent/memory/MEMORY.md", "- confidential\n")
    a.write("side/.superagent/memory/MEMORY.md", "- wanted later\n")
    a.call("backup", cwd=side / "api")
    assert ann.saved() == []
    a.call("add", "--project", side)
    a.call("backup", cwd=side)
    assert a.git("grep", "wanted later", "main")


def test_no_root_moves_into_a_skipped_work_tree(a, ann):
    one = side_tree(a, app := ann.project("app"), "one")
    skip(a, side_tree(a, app, "private"))
    a.write("one/.superagent/memory/MEMORY.md", "- public\n")
    a.write("private/.superagent/memory/secret.md", "- confidential\n")
    a.call("backup", cwd=one)
    git("worktree", "remove", "--force", one, cwd=app)
    a.call("backup", cwd=app, code=None)
    assert not [path for path in a.stored() if "secret" in path]


def test_an_agents_reply_in_a_skipped_project_words_no_commit(a, ann):
    a.call("backup")
    skip(a, app := ann.project("client"))
    a.add_skill("demo", "Edited by hand elsewhere.\n")
    job = Job("done", str(app), "session", False, "claude", "", "Drafted the confidential merger.")
    assert task.work(Places.find(a.env), job)
    assert a.git("grep", "by hand", "main")
    assert "confidential" not in a.git("log", "main")


def test_adding_a_project_brings_back_no_removed_root_that_links_to_it(a, ann):
    repository = ann.project("src/skills")
    a.write("src/skills/one/SKILL.md", skill("one"))
    (a.home / ".codex").mkdir()
    (a.home / ".codex/skills").symlink_to(repository)
    a.call("backup")
    a.call("remove", "codex/skills")
    a.write("src/skills/private/SKILL.md", skill("private"))
    a.call("add", "--project", repository)
    a.call("backup")
    assert not [path for path in a.stored() if "private" in path]


def test_a_removed_root_in_a_project_stays_out_though_it_is_a_repository(a, ann):
    app = ann.project("app")
    git("init", "-q", skills := a.write("app/.claude/skills/one/SKILL.md", skill("one")).parents[1])
    a.call("add", skills, "--name", "mine")
    a.call("backup", cwd=app)
    a.call("remove", "mine")
    a.write(skills / "private/SKILL.md", skill("private"))
    a.call("backup", cwd=app)
    assert not [path for path in a.stored() if "private" in path]


def test_removing_a_projects_link_skips_no_project_that_it_leads_to(a, ann):
    repository = ann.project("src/skills", OTHER)
    a.write("src/skills/one/SKILL.md", skill("one"))
    (link := ann.project("app") / ".claude/skills").parent.mkdir()
    link.symlink_to(repository)
    a.call("backup", cwd=a.home / "app")
    a.call("remove", link)
    a.write(ann.memory(repository), "- about the skills\n")
    a.call("backup", cwd=repository)
    assert a.git("grep", "about the skills", "main")


def test_a_work_trees_memory_that_is_added_again_does_not_join_the_personal_memory(a, b, ann, bob):
    a.call("backup", env={"MEMORY_DIR": a.write("notes/MEMORY.md", "- personal\n").parent})
    side = side_tree(b, bob.project("app"))
    memory = b.write("side/.superagent/memory/MEMORY.md", "- about app\n").parent
    b.call("backup", cwd=side)
    b.call("remove", memory)
    b.call("add", memory)
    b.call("backup", cwd=side)
    a.call("sync")
    assert a.read("notes/MEMORY.md") == "- personal\n"


def test_the_memory_of_the_home_folder_is_saved_through_a_link(a, ann):
    a.write("dotfiles/superagent/memory/MEMORY.md", "- wanted\n")
    (a.home / ".superagent").symlink_to(a.home / "dotfiles/superagent")
    a.call("backup")
    assert a.git("grep", "wanted", "main")
    a.call("verify")


def test_a_task_that_removes_its_own_work_tree_is_delivered(a, ann, remote):
    side = side_tree(a, ann.project("app"))
    a.add_skill("learned")
    Machine.run(a, "task", "done", "-m", "Done", "--", "git", "worktree", "remove", "--force", side, cwd=side)
    assert git("--git-dir", remote, "grep", "learned", "main")


@pytest.mark.parametrize("place", ["first", "second"])
def test_a_new_work_tree_does_not_get_the_memory_of_a_removed_one(a, remote, place):
    a.add_skill("one")
    a.call("init", remote)
    app = a.write("app/README", "An app.\n").parent
    for step in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(*step, cwd=app)

    def back_up(name, top=None):
        top = top or name
        a.write(f"{top}/notes/MEMORY.md", f"- about {name}\n")
        a.write(f"{top}/notes/{name}.md", f"- only {name}\n")
        a.call("backup", cwd=a.home / top, env={"MEMORY_DIR": a.home / top / "notes"})

    back_up("app")
    git("worktree", "add", "-b", "first", a.home / "first", cwd=app)
    back_up("first")
    git("worktree", "remove", "--force", a.home / "first", cwd=app)
    back_up("app")
    git("worktree", "add", "-b", "second", a.home / place, cwd=app)
    back_up("second", place)
    assert a.read(f"{place}/notes/MEMORY.md") == "- about second\n"
    assert a.read(f"{place}/notes/first.md") is None
