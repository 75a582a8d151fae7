import random
import shutil

import pytest

from syncd.model import FILE, Entry
from syncd.store.commits import write_commit
from syncd.store.history import graph_of
from syncd.summaries.message import Source, Summary, compose
from syncd.sync.commit import commit_edits
from syncd.text import width
from tests.engine.history.driving import FIRST_MEMORY, MEMORY, ONE, sync
from tests.support import codes, fake_token, skill


def outline(entries):
    return [(entry["commit"], [each["commit"] for each in entry["folded"]]) for entry in entries]


def test_a_task_folds_only_its_own_machines_commits(duo, clock):
    a, b = duo
    start, first = a.git("rev-parse", "main"), a.edit("v2")
    clock(5)
    theirs = b.edit("b's", "two")
    sync(b, a)
    clock(5)
    a.append(MEMORY, "- learnt\n")
    second = a.save()
    with a.workspace() as workspace, workspace.locked() as state:
        message = compose(Summary("Learn", Source.HOOK, "claude"), [], workspace.machine, covers=f"{start}..{second}")
        commit_edits(workspace, state, {}, message)
    task = state.head

    assert outline(a.json("log")) == [(task, [second, first]), (theirs, []), (start, [])]
    assert outline(a.json("log", "one")) == [(task, [first]), (start, [])]
    assert outline(a.json("log", "two", "-n", "1")) == [(theirs, [])]
    shown = a.say("log", "one", "-p", "-n", "1")
    assert "a, claude · SKILL.md" in shown and "-v1\n+v2" in shown and "There is more" in shown


def test_a_merge_is_listed_only_for_a_conflict(duo):
    a, b = duo
    for machine in duo:
        machine.append(MEMORY, f"- {machine.name}\n")
        machine.edit(machine.name)
    sync(a, b)
    assert "merge" not in [entry["source"] for entry in b.json("log", "MEMORY.md")]
    merge, *edits, _ = b.json("log", "one")
    assert merge["conflicts"][0]["path"] == "claude/skills/one/SKILL.md"
    assert sorted(entry["machine"] for entry in edits) == ["a", "b"]


def test_ranges_agree_with_git(solo, clock):
    rng, shas = random.Random(4), []
    with solo.workspace() as workspace:
        for number in range(60):
            clock(rng.randint(-50, 60))
            parents = rng.sample(shas[-5:], min(len(shas), rng.choice((1, 1, 2))))
            shas.append(write_commit(workspace.store, None, parents, f"{number}\n", "x"))
        graph = graph_of(workspace.store, shas[-1])
    for _ in range(20):
        old, new = rng.sample(sorted(graph.index), 2)
        expected = set(solo.git("rev-list", new).split()) - set(solo.git("rev-list", old).split())
        assert {node.sha for node in graph.between([old], new)} == expected


def test_a_terminal_gets_escaped_text_that_fits(solo):
    solo.write(".claude/skills/代码审查/SKILL.md", skill("review", "\x1b[2Jcleared\n"))
    solo.say("backup", "-m", "让代码审查技能学会检查空指针" * 3)
    with solo.workspace() as workspace, workspace.locked() as state:
        entry = Entry(FILE, workspace.store.add("blob", b""))
        commit_edits(workspace, state, {"odd\x1b[2J\n:name": entry}, "By hand \x1b[2J\n\nSyncd-Range: x..y\n")
    solo.env["NO_COLOR"] = "1"
    for args in (("log",), ("show", "代码审查")):
        code, shown = solo.at_terminal(*args)
        assert code == 0 and "\\x1b[2J" in shown and "\x1b" not in shown
        assert max(map(width, shown.splitlines())) <= 80


def test_a_pipe_gets_exact_bytes(solo):
    data = b"\xff\0\x1b[31m\r\nno end"
    solo.write("notes/data.bin", data)
    first = solo.save()
    solo.write("notes/data.bin", b"later")
    solo.save()
    solo.shell(f"syncd show data.bin --at {first[:7]} > got")
    assert (solo.home / "got").read_bytes() == data
    assert solo.json("show", "one")["text"] == skill("one", "v1\n")
    assert solo.error("show", "claude/skills")["code"] == "is-a-folder"


def test_diff_shows_what_is_unsaved_or_else_the_latest_change(solo):
    first = solo.git("rev-parse", "main")
    solo.edit("v2")
    solo.edit("v3")
    assert "-v1\n+v3" in solo.say("diff") and "-v1\n+v3" in solo.say("diff", "one")
    solo.add_skill("one", "v4\n")
    solo.add_skill("new")
    assert "-v3\n+v4" in solo.say("diff", "one") and "+# new" in solo.say("diff", "new")
    assert "-v1\n+v4" in solo.say("diff", "--at", first)
    assert solo.json("diff", "two")["span"] == "latest"


def test_diff_shows_held_edits_but_never_a_secret(solo):
    solo.append(MEMORY, f"- token {fake_token()}\n")
    solo.write("notes/new.md", fake_token())
    solo.write(ONE, "no frontmatter\n")
    solo.save()
    for args in ((), ("MEMORY.md",), ("new.md",), ("--at", "now"), ("--json",)):
        shown = solo.say("diff", *args)
        assert "GitHub token" in shown and fake_token() not in shown
    assert "+no frontmatter" in solo.say("diff", "one")
    shutil.rmtree(solo.skills)
    solo.skills.mkdir()
    found = solo.json("diff", "two")
    assert found["files"][0]["change"] == "deleted" and codes(found["problems"]) == ["deletions-held"]


def test_a_date_between_a_fork_and_its_merge_has_both_machines_work(duo, clock):
    a, b = duo
    for machine in duo:
        machine.append(MEMORY, f"- from {machine.name}\n")
        machine.save()
        then = clock(60)
    clock(60)
    a.append(MEMORY, "- later\n")
    sync(a, b)
    lines = b.say("show", "MEMORY.md", "--at", then).splitlines()
    assert sorted(lines) == sorted([*FIRST_MEMORY.splitlines(), "- from a", "- from b"])


def test_a_wrong_clock_does_not_pull_later_work_into_the_past(solo, clock):
    then = clock()
    clock(60)
    solo.edit("v2")
    clock(-86400)
    solo.edit("slow clock")
    clock(400 * 86400)
    solo.edit("fast clock")
    assert "v1" in solo.say("show", "one", "--at", then)
    assert "fast clock" in solo.say("show", "one", "--at", "now")


def test_a_target_is_found_however_it_is_named(solo, monkeypatch):
    solo.write(".agents/skills/linked/SKILL.md", skill("linked"))
    (solo.skills / "linked").symlink_to("../../.agents/skills/linked")
    solo.say("backup")
    monkeypatch.chdir(solo.skills / "one")
    for name in ("one", "one/", ".", "SKILL.md", "claude/skills/one", "~/" + ONE, "../one"):
        assert solo.json("show", name)["path"] == "claude/skills/one/SKILL.md"
    for name in ("linked", "../linked", "../linked/SKILL.md"):
        assert solo.json("show", name)["path"] == "agents/skills/linked/SKILL.md"


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (("log", "onee"), "unknown-target", "did you mean one"),
        (("log", ""), "unknown-target", "a skill's name"),
        (("log", "*"), "unknown-target", "a skill's name"),
        (("show", "SKILL.md"), "ambiguous", "claude/skills/two/SKILL.md"),
        (("show", "one", "--at", "whenever"), "bad-revision", "yesterday"),
        (("show", "one", "--at", "HEAD~9"), "bad-revision", "no one commit"),
        (("diff", "--at", "1999-01-01"), "too-early", "history begins at"),
        (("rollback", ".syncd/format"), "reserved", "own records"),
    ],
)
def test_bad_input_gets_a_cause_and_a_remedy(solo, args, code, words):
    error = solo.error(*args)
    assert error["code"] == code and words in error["message"] + error["remedy"]
