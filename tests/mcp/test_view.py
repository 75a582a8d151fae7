"""Nothing of another project gets through, by any tool. Each of its names and texts has `zebra` in it."""

import pytest

from syncd import api
from syncd.hosts.claude import folder_name
from tests.mcp.client import project, serving
from tests.support import fake_token, git, skill

pytestmark = pytest.mark.in_process

OURS, THEIRS = (f"{name}/.superagent/memory/MEMORY.md" for name in ("app", "zebra"))
MOVED = "- a fact that goes from one project to the other\n"


def head(machine):
    return machine.git("rev-parse", "main")


def test_no_target_and_no_history_leads_into_another_project(a, remote, tmp_path):
    a.add_skill("one", "A shared fact.\n")
    app, zebra = project(a, "app", "- our fact\n"), project(a, "zebra", f"- zebra fact\n- old zebra fact\n{MOVED}")
    a.write("zebra/.claude/skills/zebra-deploy/SKILL.md", skill("zebra-deploy"))
    a.write("zebra/docs/notes/NOTES.md", "- zebra fact under a shared name\n")
    a.write(".claude/projects/-gone-zebra/memory/MEMORY.md", "- zebra fact of an unknown project\n")
    a.call("init", remote)
    a.call("destination", "add", "usb", tmp_path / "usb", "--folder")
    a.call("add", zebra / "docs/notes", "--name", "jottings", "--kind", "memory")
    a.call("backup", "-m", "Begin zebra", cwd=zebra)
    a.write(THEIRS, f"- zebra fact\n{MOVED}")
    a.call("backup", "-m", "Tidy zebra", cwd=zebra)
    theirs = head(a)
    a.call("backup", cwd=app)
    a.append(OURS, "\n")
    a.call("backup", "-m", "Begin the app", cwd=app)
    a.write(THEIRS, "- zebra fact\n")
    a.append(OURS, MOVED)
    a.append(".claude/skills/one/SKILL.md", "A fact learnt there.\n")
    a.call("backup")
    spanning = head(a)
    a.add_skill("one", "A fact learnt there.\n")
    a.append(THEIRS, "- more zebra\n")
    a.call("backup", "-m", "Drop a line for zebra", cwd=zebra)
    a.call("backup", "-m", "A zebra task that changed nothing", cwd=zebra)
    stored = [path for path in a.stored() if "zebra" in path or path.startswith(("jottings", "machines"))]
    assert len(stored) == 5
    git("worktree", "add", "-q", a.home / "branch", cwd=app)
    (a.home / "branch/src").mkdir()

    with serving(a, a.home / "branch/src") as server:
        found = server.call("search", text="fact", history=True)["matches"]
        assert {each["text"] for each in found} == {"- our fact", MOVED[:-1], "A shared fact.", "A fact learnt there."}
        entries = server.call("log")["entries"]
        assert "Begin the app" in [each["subject"] for each in entries] and theirs not in server.heard
        for target in ("one", "MEMORY.md", str(a.home / OURS)):
            assert server.call("log", target=target)["entries"]
            assert server.call("blame", target=target)["lines"]
        assert server.call("blame", target="MEMORY.md")["lines"][-1]["first_path"] == ""
        assert "+A fact learnt there." in server.call("show", target=spanning)["text"]
        assert "app" in server.call("status")["projects"][0]["id"]
        for near in ("zebr", "zebr-deploy", "NOTES.m", "projects", "machines", ".syncd", "~", "../..", "jottings"):
            assert server.error("show", target=near)["code"] == "unknown-target"
        assert "zebra" not in server.heard

        own = next(each["path"] for each in found if "app" in each["path"])
        targets = [*stored, "zebra", "zebra/MEMORY.md", "zebra-deploy", str(zebra), f"../../{THEIRS}", theirs[:9]]
        targets += [f"{own}/../../../../{stored[-1]}", ".syncd/projects", ".syncd/format"]
        for target in targets:
            for tool, more in [("show", {}), ("log", {})] + [
                ("show", {"at": theirs}),
                ("blame", {}),
                ("search", {"text": "fact"}),
            ] * (target in stored[-2:]):
                error = server.error(tool, target=target, **more)
                assert error["code"] == "unknown-target"
                assert "zebra" not in (error["message"].replace(target, "") + error["remedy"]), target

    with serving(a, zebra) as server:
        found = server.call("search", text="fact")["matches"]
        assert [each["text"] for each in found if each["text"][0] == "-"] == [
            "- zebra fact under a shared name",
            "- zebra fact",
        ]
        assert server.call("log", target=theirs)["entries"][0]["subject"] == "Tidy zebra"


def test_another_projects_trouble_counts_in_the_verdict_and_is_not_named(pair):
    a, b = pair
    for machine in (a, b):
        machine.call("backup", cwd=project(machine, "zebra", "- the limit is 1\n"))
    b.call("backup", cwd=project(b, "zebra-two", "- only there\n"))
    app = project(a, "app", "- our fact\n")
    a.call("backup", cwd=app)
    for machine in (a, b):
        machine.write("zebra/.claude/skills/s/SKILL.md", skill("s"))
        machine.call("backup", cwd=machine.home / "zebra")
    for machine in (b, a):
        machine.write("zebra/.claude/skills/s/SKILL.md", skill("s", f"zebra steps of {machine.name}\n"))
    b.append(THEIRS, "- zebra news\n")
    b.add_skill("three")
    b.call("backup")
    a.write("zebra/.superagent/memory/zebra-key.md", f"{fake_token()}\n")

    with serving(a, app) as server:
        status = server.call("status")
        assert (status["safe"], status["problems"], status["unsaved"]) == (False, [], [])
        assert (status["problems_elsewhere"], status["unsaved_elsewhere"]) == (1, 1)
        done = server.call("backup", summary="Finish")
        assert (done["verdict"], done["problems"], done["problems_elsewhere"]) == ("PARTIAL", [], 1)
        assert [each["path"] for each in done["arrived"]] == ["claude/skills/three"]
        assert "syncd status" in done["next"][-1]
        assert {"conflict", "project-waits"} <= {each["code"] for each in a.json("status", code=None)["notes"]}
        server.call("status")
        server.call("log")
        server.call("search", text="steps", history=True)
        server.call("show", target="HEAD")
        a.write("app/.superagent/memory/key.md", f"{fake_token()}\n")
        assert server.call("backup")["problems"][0]["path"].endswith("memory/key.md")
        assert "zebra" not in server.heard


def view_from(machine, folder, monkeypatch):
    monkeypatch.chdir(folder)
    return api.ProjectView(api.Places.find(machine.env))


def test_memory_that_was_saved_before_its_project_was_known_keeps_its_history_to_that_project(a, remote, monkeypatch):
    app, zebra = project(a, "app", "- ours\n"), project(a, "zebra", "- theirs\n")
    memory = f".claude/projects/{folder_name(str(zebra))}/memory/MEMORY.md"
    a.write(memory, "- an early fact\n- a lasting one\n")
    a.call("init", remote)
    a.write(memory, "- a lasting one\n")
    for folder in (a.home, app, zebra):
        a.call("backup", cwd=folder)

    assert [each.text for each in view_from(a, zebra, monkeypatch).search("early", history=True)] == ["- an early fact"]
    for folder in (app, a.home):
        assert view_from(a, folder, monkeypatch).search("early", history=True) == []


@pytest.mark.needs("shell")
def test_a_host_that_refuses_another_projects_file_gives_the_commands_verdict_and_no_name(a, remote, monkeypatch):
    app, zebra = project(a, "app", "- ours\n"), project(a, "zebra", "- theirs\n")
    a.call("init", remote, cwd=app)
    for folder in (app, zebra):
        a.call("backup", cwd=folder)
    [path] = [each for each in a.stored() if "zebra" in each]
    (remote / "hooks").mkdir(exist_ok=True)
    a.write(remote / "hooks/pre-receive", f"#!/bin/sh\necho 'error: {path} is not allowed' >&2\nexit 1\n", 0o755)
    a.append(THEIRS, "- more\n")
    whole = a.json("backup", code=None)
    assert whole["verdict"] != "OK" and "zebra" in str(whole["problems"])

    view = view_from(a, app, monkeypatch)
    for result in (view.backup(), view.status()):
        assert result.verdict == whole["verdict"] and result.problems_elsewhere
        assert "zebra" not in api.to_json(result)


def test_a_skill_that_stays_on_this_machine_is_in_view(a, remote, monkeypatch):
    a.write("source/skills/pricing/SKILL.md", skill("pricing", "Round half up.\n"))
    git("init", "-q", "-b", "main", source := a.home / "source")
    git("add", ".", cwd=source)
    git("commit", "-qm", "Start", cwd=source)
    a.add_skill("one")
    a.call("init", remote)
    a.call("follow", source, "--local", "--yes")
    view = view_from(a, a.home, monkeypatch)
    [match] = view.search("half up")
    assert "half up" in view.show(match.path).text
    assert view.blame("pricing")[0].subject == view.log("pricing")[0].subject == a.json("log", "pricing")[0]["subject"]


def test_a_rollback_does_not_quote_a_summary_that_is_withheld(a, remote, monkeypatch):
    a.add_skill("one")
    app, zebra = project(a, "app", "- ours\n"), project(a, "zebra", "- theirs\n")
    a.call("init", remote)
    for folder in (app, zebra):
        a.call("backup", cwd=folder)
    a.append(THEIRS, "- more\n")
    a.append(".claude/skills/one/SKILL.md", "A late step.\n")
    a.call("backup", "-m", f"Fix {'the billing of ' * 4}zebra", cwd=zebra)
    a.call("rollback", "one")

    view = view_from(a, app, monkeypatch)
    assert view.log()[0].subject == view.search("late step", history=True)[0].gone.subject == "Roll back one"
    assert "zebra" not in api.to_json([view.log(), view.show("HEAD").text])
