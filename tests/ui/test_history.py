import json

import pytest

from tests.support import Machine, git, sync

pytestmark = pytest.mark.ui


def subjects(you):
    return you.page.locator(".subject").all_inner_texts()


def test_the_timeline_is_filtered_by_machine_agent_project_and_skill(pair, open_page):
    a, b = pair
    git("init", "-q", project := a.home / "shop")
    git("remote", "add", "origin", "git@example.com:me/shop.git", cwd=project)
    a.write("shop/CLAUDE.local.md", "- Port 6543\n")
    a.call("add", "--project", project)
    a.append("shop/CLAUDE.local.md", "- Port 6544\n")
    a.call("sync", "-m", "Find the port")
    b.add_skill("one", "Other steps.\n")
    b.call("sync", "-m", "Rework one")
    event = {"session_id": "s", "cwd": str(a.home), "last_assistant_message": "Learn a third thing"}
    a.append("notes/MEMORY.md", "- third\n")
    Machine.run(a, "task", "done", "--hook", "codex", input=json.dumps(event | {"hook_event_name": "Stop"}))
    you = open_page(a).visit("/history").sees("Learn a third thing")
    sync(a)

    def filtered(label, value):
        field = you.visit("/history").page.get_by_label(label).first
        field.fill(value) if label == "Skill" else field.select_option(label=value)
        return subjects(you.press("Filter"))

    assert "Rework one" in filtered("Machine", "b")
    assert "Find the port" not in subjects(you)
    assert filtered("Agent", "codex") == ["Learn a third thing"]
    assert filtered("Project", "shop")[0] == "Find the port"
    assert "Rework one" not in subjects(you)
    assert filtered("Skill", "one") == ["Rework one", subjects(you)[-1]]
    assert filtered("Skill", "no such") == []
    you.sees("No change matches")


def test_a_change_is_read_rolled_back_on_both_machines_and_brought_back(pair, open_page):
    a, b = pair
    before = a.read("notes/MEMORY.md")
    b.write("notes/MEMORY.md", after := before.replace("second", "wrong"))
    b.call("sync", "-m", "Learn something wrong")
    sync(a)
    you = open_page(a).press("History", "nav").press("Learn something wrong")
    assert (you.text("del"), you.text("ins")) == ("- second", "- wrong")
    you.press("Roll back")
    assert (you.text("del"), you.text("ins"), a.read("notes/MEMORY.md")) == ("- wrong", "- second", after)
    you.confirm()
    sync(a, b)
    assert a.read("notes/MEMORY.md") == b.read("notes/MEMORY.md") == before
    you.undo()
    assert a.read("notes/MEMORY.md") == after


def test_a_skill_returns_to_a_version_unless_it_changed_since_the_plan(pair, open_page):
    a, _ = pair
    path = a.add_skill("one", "Good steps.\n")
    a.call("backup", "-m", "The good one")
    a.add_skill("one", "Bad steps.\n")
    a.call("backup")
    you = open_page(a).visit("/history?skill=one").press("Return to this: The good one").sees("Bad steps.")
    a.add_skill("one", "Newest steps.\n")
    you.press("Confirm").sees("It changed since you saw it")
    assert "Newest steps." in path.read_text()
    you.press("Look again").press("Return to this: The good one").sees("Newest steps.").confirm()
    assert "Good steps." in path.read_text()


def test_older_entries_are_on_further_pages(pair, open_page):
    a, _ = pair
    for number in range(31):
        a.append("notes/MEMORY.md", f"- {number}\n")
        a.call("task", "done", "-m", f"Task {number}")
    you = open_page(a).visit("/history")
    assert subjects(you) == [f"Task {number}" for number in range(30, 0, -1)]
    assert subjects(you.press("Older"))[0] == "Task 0"
    assert subjects(you.press("Newer"))[0] == "Task 30"
