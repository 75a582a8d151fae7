"""Which folders of a project become roots, and when."""

import os

from syncd.engine.manage_projects import adopt_current
from syncd.engine.manage_roots import remove_root
from syncd.hosts import left_out
from syncd.hosts.agent_files import stamp
from syncd.hosts.presets import IN_PROJECT
from syncd.model import Verdict
from syncd.roots.discover import lookouts, undiscovered
from syncd.sync.unsaved import find_unsaved
from tests.roots.people import kinds
from tests.support import codes, files_in, git, skill, wait_for


def inner(paths):
    return [path.split("/", 2)[2] for path in paths]


def test_add_project_takes_the_known_folders_and_leaves_tracked_files_to_git(solo):
    project = solo.project("app")
    solo.write("app/.claude/skills/team/SKILL.md", skill("team"))
    git("add", ".", cwd=project)
    inside = {name: "" if preset.is_file else "/mine/SKILL.md" for name, preset in IN_PROJECT.items()}
    for name, preset in IN_PROJECT.items():
        solo.write(project / (preset.path + inside[name]), skill("mine"))
    solo.write("app/.claude/settings.local.json", "{}")
    added = solo.machine.json("add", "--project", project / ".claude")
    assert added["project"]["identity"] == "git.example.invalid/me/app"
    assert len(added["roots"]) == len(IN_PROJECT)
    solo.backup()
    assert inner(solo.saved()) == sorted(name + inside[name] for name in IN_PROJECT)


def test_a_work_trees_git_is_asked_once_and_its_tracked_folders_get_no_note(solo, monkeypatch):
    project = solo.project("app")
    for path in (".claude/agents/a.md", ".claude/agent-memory/a.md", "skills-lock.json"):
        solo.write(project / path, "{}")
    git("add", ".", cwd=project)
    git("commit", "-qm", "Track", cwd=project)
    git("worktree", "add", "-q", solo.home / "tree", cwd=project)
    solo.write("app/.claude/agent-memory-local/a.md", "mine\n")
    solo.write("app/.claude/agents/b.md", "mine\n")
    assert solo.backup(project).notes == []
    assert inner(solo.saved()) == ["claude-agent-memory-local/a.md", "claude-agents/b.md"]
    asked, real = [], left_out.list_tracked
    monkeypatch.setattr(left_out, "list_tracked", lambda folder, *rest: asked.append(folder) or real(folder, *rest))
    with solo.workspace() as workspace:
        find_unsaved(workspace)
    assert sorted(asked) == [project, solo.home / "tree"]


def test_add_project_refuses_bad_input(a):
    assert "cannot be a project" in a.run("add", "--project", a.home, code=1).stderr
    assert "no such folder" in a.run("add", "--project", "missing", code=1).stderr
    assert "takes no PATH" in a.run("add", "x", "--project", ".", code=2).stderr


def test_the_home_folder_is_never_a_project(solo):
    git("init", "-q", solo.home)
    solo.write(".superagent/memory/MEMORY.md", "- home\n")
    solo.backup(solo.write("plain/file", "").parent, MEMORY_DIR=solo.home / ".superagent/memory")
    assert solo.projects() == []
    assert solo.saved() == ["memory/MEMORY.md"]


def test_two_gates_in_one_repository_keep_their_own_memory(solo):
    solo.project("mono")
    for name in ("api", "web"):
        solo.write(f"mono/{name}/.superagent/memory/MEMORY.md", f"- {name}\n")
        solo.backup(solo.home / "mono" / name)
    assert [path.split("/")[1].split("-")[0] for path in solo.saved()] == ["api", "web"]


def test_a_given_memory_folder_is_a_root_of_its_project(ann, bob):
    ann.project("app")
    bob.project("src/app")
    ann.write("app/notes/agent/MEMORY.md", "- ann\n")
    ann.backup(MEMORY_DIR=ann.home / "app/notes/agent")
    assert inner(ann.saved()) == ["notes-agent/MEMORY.md"]
    (bob.home / "src/app/notes/agent").mkdir(parents=True)
    bob.backup(MEMORY_DIR=bob.home / "src/app/notes/agent")
    assert bob.read("src/app/notes/agent/MEMORY.md") == "- ann\n"
    git("add", ".", cwd=bob.home / "src/app")
    assert kinds(bob.backup(MEMORY_DIR=bob.home / "src/app/notes/agent").notes) == ["left-to-git"]


def test_a_given_memory_folder_that_is_a_repository_is_saved_whole(solo):
    memory = solo.project("mind")
    solo.write("mind/MEMORY.md", "- tracked\n")
    git("add", ".", cwd=memory)
    solo.backup(memory, MEMORY_DIR=memory)
    assert solo.saved() == ["memory/MEMORY.md"]


def test_a_removed_root_stays_removed_and_does_not_nag(solo):
    project = solo.project("app")
    solo.write("app/CLAUDE.local.md", "- local\n")
    solo.write(".cursor/skills/x/SKILL.md", skill("x"))
    with solo.workspace() as workspace:
        for root in solo.backup(project).roots[1:]:
            workspace.refresh()
            remove_root(workspace, root.name)
    report = solo.backup(project)
    assert ([root.name for root in report.roots], report.notes) == (["claude/skills"], [])


def test_verify_sees_project_memory_that_was_never_saved_and_adopts_nothing(solo):
    solo.backup()
    project = solo.project("app")
    solo.start_claude_in(project)
    solo.write(solo.memory(project), "- new\n")
    before = files_in(solo.home)
    with solo.workspace() as workspace:
        assert [root.path for root in undiscovered(workspace)] == [solo.memory(project).parent]
    assert files_in(solo.home) == before
    assert codes(solo.machine.json("verify", code=3)["problems"]) == ["unsaved"]


def test_a_known_project_is_adopted_again_without_starting_git(solo, tmp_path):
    project = solo.project("app")
    solo.write("app/.superpowers/sdd/plan/progress.md", "Task 1: complete\n")
    solo.backup(project)
    trace = tmp_path / "trace"
    with solo.workspace(GIT_TRACE=trace) as workspace:
        adopt_current(workspace, project)
        assert not trace.exists()
        adopt_current(workspace, solo.project("new"))
        assert trace.exists()


def test_each_thing_that_needs_a_root_changes_a_lookout(solo):
    project = solo.project("app")
    solo.backup(project)
    for change in (
        lambda: solo.write(".codex/AGENTS.md", "a new agent\n"),
        lambda: solo.write(solo.memory(project).parent.with_name("session.jsonl"), ""),
        lambda: solo.write(solo.memory(project), "- memory\n"),
        lambda: solo.write("app/.superagent/memory/MEMORY.md", "- gate\n"),
        lambda: git("worktree", "add", "-q", solo.home / "feature", cwd=project),
        lambda: solo.write("feature/.superpowers/sdd/one/progress.md", ""),
        lambda: solo.write("feature/.superpowers/sdd/two/progress.md", ""),
        lambda: git("switch", "-qc", "next", cwd=solo.home / "feature"),
        lambda: solo.start_claude_in(project),
    ):
        with solo.workspace() as workspace:
            paths = lookouts(workspace)
        for path in filter(os.path.isdir, paths):
            os.utime(path, (0, 0))
        before = list(map(stamp, paths))
        change()
        assert list(map(stamp, paths)) != before


def test_a_removed_work_tree_leaves_its_files_in_the_backup_and_no_problem(solo):
    project = solo.project("app")
    solo.write("app/CLAUDE.local.md", "- main\n")
    for name in ("one", "two"):
        git("worktree", "add", "-q", solo.home / name, cwd=project)
        solo.write(f"{name}/CLAUDE.local.md", f"- {name}\n")
        solo.backup(solo.home / name)
        assert solo.read(f"{name}/CLAUDE.local.md") == f"- {name}\n"
        git("worktree", "remove", "--force", solo.home / name, cwd=project)
        assert kinds(solo.backup(project).notes) == ["worktree-removed"]
    assert len(solo.saved()) == 3


def test_a_project_that_cannot_be_adopted_is_no_ok(solo):
    project = solo.project("app")
    solo.write("app/CLAUDE.local.md", "- local\n")
    config = solo.read(solo.machine.config)
    solo.write(solo.machine.config, config.replace("projects:\n", "projects:\n  - path: ~/app\n    id: ../x\n"))
    assert kinds(solo.backup(project, Verdict.PARTIAL).problems) == ["project-unreadable"]


def test_the_daemon_picks_up_a_new_project_and_its_plan(solo):
    solo.backup()
    solo.machine.start_daemon("--debounce", "0.1")
    solo.machine.add_skill("second")
    wait_for(lambda: len(solo.stored()) == 2)
    project = solo.project("app")
    solo.start_claude_in(project)
    solo.write(solo.memory(project), "- new\n")
    wait_for(lambda: inner(solo.saved()) == ["claude-memory/MEMORY.md"])
    solo.write("app/.superpowers/sdd/plan/progress.md", "Task 1: complete\n")
    wait_for(lambda: "ledgers/main/plan/progress.md" in inner(solo.saved()))
