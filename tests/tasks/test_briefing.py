"""What a start hook puts into the conversation."""

import json
import time

import pytest

from syncd.hosts.claude import default_memory
from tests.support import fake_token, git, skill, sync, wait_for
from tests.tasks.conftest import history, hook, make_project

CLAUDE, CODEX = ".claude/CLAUDE.md", ".codex/AGENTS.md"


def answer(machine, agent="claude", event="SessionStart", **payload):
    return json.loads(hook(machine, "start", agent, hook_event_name=event, **payload).stdout or "{}")


def told(machine, agent="claude", event="SessionStart", **payload):
    return answer(machine, agent, event, **payload).get("hookSpecificOutput", {}).get("additionalContext", "")


@pytest.fixture
def two(a, b, remote):
    for path in (CLAUDE, CODEX):
        a.write(path, "- Known already\n")
    a.call("init", remote)
    b.call("restore", remote, "--yes")
    return a, b


def test_an_agent_is_told_the_new_lines_of_its_own_files_in_this_project_and_nothing_else(two):
    a, b = two
    for name in ("shop", "blog"):
        project = make_project(a, name, memory=None)
        a.write(default_memory(a.home / ".claude", project) / "MEMORY.md", f"- About the {name}\n")
        a.call("backup", cwd=project)
        b.call("add", "--project", make_project(b, name, memory=None))
    sync(b)
    for name in ("shop", "blog"):
        a.append(default_memory(a.home / ".claude", a.home / name) / "MEMORY.md", f"- {name} 价格以分计\n")
    a.append(CLAUDE, "- For Claude\n@style.md\n")
    a.write(".claude/style.md", "- Imported\n")
    a.append(CODEX, "- For Codex\n")
    a.write(".claude/rules/always.md", "- A rule\r\n".encode("utf-16"))
    a.write(".claude/rules/some.md", "---\npaths: ['*.go']\n---\n- Only for Go\n")
    sync(a)
    b.append(CLAUDE, "- Written here\n")

    text = told(b, cwd=b.home / "shop")

    assert [line for line in text.split("\n") if line.startswith("- ")] == [
        "- shop 价格以分计",
        "- For Claude",
        "- Imported",
        "- A rule",
    ]
    for name in ("shop", "blog"):
        a.append(default_memory(a.home / ".claude", a.home / name) / "MEMORY.md", f"- More on the {name}\n")
    sync(a)
    b.env["CLAUDE_PROJECT_DIR"] = str(b.home / "shop")
    text = told(b, event="UserPromptSubmit", cwd=b.home / "blog")  # its shell has gone there
    assert [line for line in text.split("\n") if line.startswith("- ")] == ["- More on the shop"]


def test_what_arrives_between_two_prompts_is_told_at_the_second_and_is_bounded(two):
    a, b = two
    assert told(b, "codex") == ""
    a.write(CODEX, "".join(f"- 第 {number} 条规则\n" for number in range(5000)))
    sync(a, b)
    text = told(b, "codex", "UserPromptSubmit")
    assert "第 0 条" in text and "read it again" in text and "Known already" not in text
    assert len(text.encode()) < 6000 and text.endswith("on the disk]")


def test_what_another_process_wrote_while_the_agent_was_starting_is_told(two):
    a, b = two
    a.append(CODEX, "- For Codex\n")
    sync(a, b)
    assert "- For Codex" in told(b, "codex")
    for slip in list((b.data / "recent-writes").iterdir()):
        slip.rename(slip.with_name(str(int(slip.name) - 300 * 10**9)))
    for age, is_told in ((0, False), (600, True)):
        began = f"{int((time.time() - age) * 1000):012x}"
        session = f"{began[:8]}-{began[8:]}-7000-8000-000000000000"
        assert ("- For Codex" in told(b, "codex", session_id=session)) == is_told


def test_a_fetched_skill_is_named_to_the_agents_that_find_it(two):
    a, b = two
    a.write(".agents/skills/linked/SKILL.md", skill("linked"))
    a.write(".codex/skills/other/SKILL.md", skill("other"))
    a.add_skill("plain")
    (a.skills / "linked").symlink_to(a.home / ".agents/skills/linked")
    sync(a)
    told(b, "codex", session_id="early")  # it fetches all of them
    a.write(".agents/skills/linked/SKILL.md", skill("linked", "Other steps.\n"))
    a.write(".codex/skills/other/SKILL.md", skill("other", "Other steps.\n"))
    sync(a)
    specific = answer(b)["hookSpecificOutput"]
    assert specific["reloadSkills"] and "Helps with linked" in specific["additionalContext"]
    assert "other" not in specific["additionalContext"] and "plain" not in specific["additionalContext"]
    assert "reloadSkills" not in answer(b, "codex", session_id="early")["hookSpecificOutput"]


def test_a_held_secret_is_told_once_without_its_value_and_again_if_it_returns(ready):
    for _ in range(2):
        ready.append(CLAUDE, f"- Token {fake_token()}\n")
        ready.call("backup", code=3)
        found = answer(ready)
        line = found["hookSpecificOutput"]["additionalContext"]
        assert line == found["systemMessage"] and "a change is held (claude/CLAUDE.md: secret)" in line
        assert "\n" not in line and fake_token() not in line
        assert told(ready, session_id="another") == ""
        ready.write(CLAUDE, "- Be brief\n")
        ready.call("backup")


def test_a_hold_that_has_ended_is_not_told_and_another_projects_is_not_named(ready):
    ready.call("backup", cwd=make_project(ready, "merger"))
    ready.append(CLAUDE, f"- Token {fake_token()}\n")
    ready.append("merger/.superagent/memory/MEMORY.md", f"- Token {fake_token()}\n")
    ready.call("backup", code=3)
    ready.write(CLAUDE, "- Be brief\n")
    assert told(ready).startswith("syncd: a change is held. ")


def test_a_conflict_and_a_failing_backup_are_each_told_once(pair, remote):
    a, b = pair
    for machine in pair:
        machine.add_skill("one", f"Steps of {machine.name}.\n")
    sync(a)
    assert "there is a conflict (claude/skills/one/SKILL.md" in told(b)
    remote.rename(remote.with_name("gone"))
    b.call("backup", code=1)
    text = told(b)
    assert "the backup is failing (origin: " in text and "conflict" not in text
    assert told(b) == ""


def test_what_only_one_folders_hooks_meet_is_told_there_once_whatever_else_runs(ready):
    shop = make_project(ready, "shop", memory=None)
    git("worktree", "add", "-q", tree := ready.home / "tree", cwd=shop)
    ready.write("tree/.superagent/memory/MEMORY.md", "- Lost\n")
    shop.rename(ready.home / "moved")
    for expected in (True, False):
        hook(ready, "done", cwd=tree)
        ready.call("backup")
        assert ("the backup is partial" in told(ready, cwd=tree)) == expected


def test_a_backup_folder_that_only_the_daemon_has_is_told_of_once(ready):
    ready.env["BACKUP_ROOT"] = str(ready.write("file", "") / "backup")
    ready.start_daemon()
    del ready.env["BACKUP_ROOT"]
    wait_for(lambda: ready.read(ready.data / "alerts/daemon"))
    assert "the backup is failing (folder: " in told(ready)
    assert told(ready) == ""


def test_a_hold_in_an_agents_second_home_is_not_named(ready):
    ready.write("work/skills/merger/SKILL.md", skill("merger", fake_token()))
    ready.call("backup", code=3, env={"CLAUDE_CONFIG_DIR": ready.home / "work"})
    assert told(ready).startswith("syncd: a change is held. ")


def test_a_broken_config_is_told_and_damaged_notes_break_nothing(ready):
    for path in ("alerts/files", "alerts/told", "conversations/x"):
        ready.write(ready.data / path, '[7, {"a": []}]')
    ready.config.write_text("roots: [")
    hook(ready, "done", "gemini")
    assert "the backup is failing" in told(ready, "gemini", "BeforeAgent")
    assert answer(ready, "gemini", "BeforeAgent") == {}


def test_gemini_gets_the_projects_memory_in_a_subfolder_or_worktree_but_not_in_a_repository_inside(a):
    shop = make_project(a, "shop")
    git("worktree", "add", "-q", a.home / "tree", cwd=shop)
    make_project(a, "shop/vendor", memory=None)
    (shop / "api").mkdir()
    for name, folder in (("shop", shop), ("api", shop / "api")):
        a.write(f".gemini/tmp/{name}/.project_root", str(folder))
        a.write(f".gemini/tmp/{name}/memory/MEMORY.md", f"- About the {name}\n")
    a.call("backup")
    for folder, knows in (("tree", True), ("shop/vendor", False), ("shop/api", True)):
        assert ("About the shop" in told(a, "gemini", cwd=a.home / folder, session_id=folder)) == knows
    a.append(".gemini/tmp/shop/memory/MEMORY.md", "- Learnt since\n")
    a.call("backup")
    assert told(a, "gemini", "BeforeAgent", cwd=a.home / "tree", session_id="tree").endswith("lines:\n- Learnt since")
    a.append("shop/.superagent/memory/MEMORY.md", "- From the subfolder\n")
    hook(a, "done", "gemini", cwd=shop / "api", session_id="shop/api", prompt_response="Priced the API")
    assert history(a)[0].subject == "Priced the API"


def test_cursor_runs_claudes_hooks_under_its_own_name_and_gets_none_of_claudes_memory(two):
    a, b = two
    a.append(CLAUDE, "- For Claude\n")
    sync(a)
    shop = make_project(b, "shop")
    cursor = {"cwd": "", "workspace_roots": [shop], "cursor_version": "3.2", "conversation_id": "c", "session_id": None}
    assert answer(b, event="sessionStart", **cursor) == {} and "For Claude" in b.read(CLAUDE)
    b.append("shop/.superagent/memory/MEMORY.md", "- From Cursor\n")
    hook(b, "done", hook_event_name="stop", **cursor)
    assert (history(b)[0].subject, history(b)[0].agent) == ("memory: From Cursor", "cursor")
