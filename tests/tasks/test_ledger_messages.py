from syncd.places import Places
from syncd.tasks import open_tasks
from syncd.workspace import Workspace
from tests.support import wait_for
from tests.tasks.conftest import history, make_project

LEDGER = "shop/.superpowers/sdd/checkout/progress.md"


def begin(machine, plan, lines=""):
    project = make_project(machine, "shop", memory=None)
    machine.write("shop/docs/plan.md", "# Plan\n\n### Task 1: Add the basket\n\n### Task 2: Take payments\n")
    machine.write(LEDGER, f"# SDD ledger — plan: {plan}\n{lines}")
    machine.run("backup", cwd=project)
    return project


def is_urgent(machine):
    with Workspace(Places.find(machine.env)) as workspace:
        answer = open_tasks.is_urgent(workspace, machine.stored())
        assert open_tasks.is_urgent(workspace, None) == answer
        return answer


def test_a_completed_line_is_urgent_and_commits_under_the_title_in_the_plan(a):
    project = begin(a, "docs/plan.md")
    a.append(LEDGER, "Task 1: fix round 1/5 (naming)\n")
    assert not is_urgent(a)
    a.append(LEDGER, "Ruling: keep cents — no rounding — none\n")
    a.append(LEDGER, "Task 1: complete (commits 1531e9f..93d6f5c, tests: 2/2 pass)\n")
    assert is_urgent(a)
    a.run("backup", cwd=project)
    last = history(a)[0]
    assert (last.subject, last.source, is_urgent(a)) == ("Task 1: Add the basket", "ledger", False)
    assert all(text in last.body for text in ("1531e9f..93d6f5c", "2/2 pass", "Ruling: keep cents"))
    a.append(LEDGER, "Task 2: complete (commits 93d6f5c..0a1b2c3, review clean)\n")
    a.run("backup", "-m", "Finish checkout", cwd=project)
    last = history(a)[0]
    assert last.subject == "Finish checkout" and "Task 2: Take payments" in last.body


def test_a_plan_outside_the_worktree_is_not_read_and_a_malformed_ledger_is_saved(a):
    a.write("diary.md", "## Task 3: A private heading\n")
    project = begin(a, "../diary.md", "Task 1: complete\nTask 2: complete\n")
    assert history(a)[0].source == "import"
    a.append(LEDGER, "Task 3: complete\n")
    a.run("backup", cwd=project)
    assert history(a)[0].subject == "Complete task 3 of diary"
    a.write(LEDGER, b"\xff\xfe\x00Task 4: complete (" + b"\x00\x80" * 999)
    a.run("backup", cwd=project)
    assert history(a)[0].source == "diff"


def test_the_daemon_pushes_a_completed_line_though_a_task_is_open(a, remote):
    project = begin(a, "docs/plan.md")
    a.run("init", remote)
    a.run("add", "--project", make_project(a, "blog"))
    a.append(LEDGER, "Task 2: fix round 1/5 (naming)\n")
    a.start_daemon("--debounce", "0.05")
    wait_for(lambda: history(a, remote)[0].source == "diff")
    open_tasks.start(Places.find(a.env), "session-1", str(project))
    a.append("blog/.superagent/memory/MEMORY.md", "- About the blog\n")
    a.append(LEDGER, "Task 2: complete (commits 93d6f5c..0a1b2c3, review clean)\n")
    wait_for(lambda: history(a, remote)[0].subject == "Task 2: Take payments")
    assert history(a, remote)[1].subject == "memory: About the blog"


def test_a_completed_line_claims_only_its_own_project_wherever_backup_runs(a):
    blog = make_project(a, "blog")
    begin(a, "docs/plan.md")
    a.append(LEDGER, "Task 1: complete\n")
    a.run("backup", cwd=blog)
    last = history(a)[0]
    assert (last.subject, "blog" in last.body) == ("Task 1: Add the basket", False)
