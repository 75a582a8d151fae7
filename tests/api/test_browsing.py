"""What a front reads: it is true, and reading it changes nothing."""

import os
import time

import pytest

from syncd import api, locks
from syncd.api import Exact
from tests.support import fake_token, files_in, git, skill, sync, wait_for

pytestmark = pytest.mark.in_process
MEMORY = "notes/MEMORY.md"


def at(machine):
    return {"places": api.Places.find(machine.env)}


def task(machine, summary, agent, line):
    machine.append(MEMORY, f"- {line}\n")
    api.backup(message=summary, agent=agent, **at(machine))


def subjects(machine, /, *target, **options):
    return [each.subject for each in api.log(*target, **options, **at(machine))]


@pytest.fixture
def busy(pair):
    """Three tasks by two machines and two agents, and a merge."""
    a, b = pair
    b.add_skill("three")
    task(a, "First", "claude", "one")
    task(b, "Second", "codex", "two")
    sync(a)
    task(a, "Third", "codex", "three")
    return a


def test_the_log_keeps_to_a_machine_and_an_agent_and_goes_on_from_any_entry(busy):
    assert subjects(busy, agent="codex") == ["Third", "Second"]
    assert subjects(busy, agent="codex", machine="a") == ["Third"]
    assert subjects(busy, agent="codex", skip=1) == subjects(busy, "three", machine="b") == ["Second"]
    assert subjects(busy, agent="code") == subjects(busy, machine="") == subjects(busy, "three", machine="a") == []
    whole = api.log(**at(busy))
    assert [each for skip in range(len(whole) + 1) for each in api.log(skip=skip, limit=1, **at(busy))] == whole
    assert [each["subject"] for each in busy.json("log", "--agent", "codex", "--machine", "b")] == ["Second"]
    shown = busy.call("log", "--agent", "claude").stdout
    assert "First" in shown and "Third" not in shown
    assert "No entry matches" in busy.call("log", "--machine", "nobody").stdout
    with pytest.raises(ValueError, match="negative"):
        api.log(skip=-1, **at(busy))


def test_every_commit_has_its_own_entry(busy):
    commits = busy.git("rev-list", "main").split()
    assert busy.git("rev-list", "--merges", "main")
    entries = {each: api.log(Exact(each), limit=1, **at(busy))[0] for each in commits}
    assert [each.commit for each in entries.values()] == commits
    assert all(entries[each.commit] == each for each in api.log(**at(busy)))


def test_a_diff_reads_only_the_files_that_are_asked_for(a):
    for number in range(5):
        a.add_skill(f"s{number}")
    a.call("backup", code=None)
    commit = Exact(a.git("rev-parse", "main"))
    whole = api.diff(commit, **at(a))
    lost = a.git("rev-parse", "main:claude/skills/s0/SKILL.md")
    (a.store / "objects" / lost[:2] / lost[2:]).chmod(0o600)
    (a.store / "objects" / lost[:2] / lost[2:]).unlink()
    part = api.diff(commit, skip=1, limit=2, **at(a))
    assert (part.files, part.total, whole.total) == (whole.files[1:3], 5, 5)


def test_filters_name_what_the_log_can_be_narrowed_to(busy):
    busy.write(".codex/skills/one/SKILL.md", skill("one", "Other steps.\n"))
    for folder in ("work/shop", "play/shop"):
        git("init", "-q", busy.home / folder)
        busy.write(f"{folder}/CLAUDE.local.md", f"- {folder}\n")
        busy.call("add", "--project", busy.home / folder)
    before = api.history_filters(**at(busy))
    task(busy, "Fourth", "hermes", "four")
    found = api.history_filters(**at(busy))
    assert (found.machines, found.agents, before.agents) == (
        ["a", "b"],
        ["claude", "codex", "hermes"],
        ["claude", "codex"],
    )
    assert [each.name for each in found.skills] == ["one (claude/skills)", "one (codex/skills)", "three", "two"]
    assert len({each.name for each in found.projects if each.name.startswith("shop")}) == 2
    for each in (*found.skills, *found.projects):
        files = [file.path for entry in api.log(Exact(each.path), **at(busy)) for file in entry.files]
        assert files and all(path.startswith(each.path + "/") for path in files)


def test_memory_is_listed_and_searched_without_skills_or_binary_files(pair):
    a = pair[0]
    a.add_skill("one", "A needle.\n")
    a.write(".claude/skills/one/AGENTS.md", "A needle.\n")
    a.write(".claude/CLAUDE.md", "- needle\n".encode("utf-16"))
    a.write("notes/日记/一.md", "- 记住这根针，不要忘记 needle\r\n- needle again\r\n".encode("gbk"))
    a.write("notes/photo.png", b"\x89PNG\0\0\0needle")
    git("init", "-q", a.home / "shop")
    a.write("shop/CLAUDE.local.md", "- A rule\n")
    a.call("backup", cwd=a.home / "shop")
    files = api.memory_files(**at(a))
    assert [(each.group, each.name) for each in files] == [
        ("claude", "CLAUDE.md"),
        ("memory", "MEMORY.md"),
        ("memory", "日记/一.md"),
        ("shop", "CLAUDE.local.md"),
    ]
    assert all(each.size == api.show(Exact(each.path), **at(a)).size for each in files)
    a.append(MEMORY, "- an unsaved needle\n")

    def found(**options):
        return [each.path for each in api.search("needle", **options, **at(a))]

    memory = ["claude/CLAUDE.md", "memory/MEMORY.md", "memory/日记/一.md", "memory/日记/一.md"]
    assert found(memory_only=True) == memory and len(found()) == 6
    assert found(memory_only=True, limit=3) == memory[:3] and found(limit=0) == []
    a.add_skill("one")
    a.write(".claude/CLAUDE.md", "- Nothing\n")
    a.call("backup")
    assert found(memory_only=True, history=True) == [*memory[1:], memory[0]]


def test_a_machine_with_nothing_saved_has_empty_lists_and_stays_untouched(a):
    assert api.history_filters(**at(a)) == api.HistoryFilters([], [], [], [])
    assert (api.memory_files(**at(a)), api.skill_findings(**at(a))) == ([], {})
    assert api.waiting_updates(**at(a)) == api.UpdateResult()
    assert api.change_stamp(**at(a)) and not list(a.home.iterdir())


def test_skills_say_where_they_are_saved_and_what_is_wrong_without_a_secret(pair, monkeypatch):
    a, token = pair[0], fake_token()
    (a.home / ".codex").mkdir()
    a.call("share", "one", "--yes")
    a.write(".claude/skills/leaky/SKILL.md", f"---\nname: {token}\ndescription: Use when {token} is due.\n---\n")
    later = time.time_ns() + 10**10  # so that every file counts as settled, and what is known of it is kept
    monkeypatch.setattr(time, "time_ns", lambda: later)
    rows = api.skills(**at(a)).skills
    assert [(each.name, each.path, each.is_shared) for each in rows] == [
        ("leaky", None, False),
        ("one", "agents/skills/one", True),
        ("two", "claude/skills/two", False),
    ]
    found = api.skill_findings(**at(a))
    assert {(each.path, each.code) for each in found["leaky"]} >= {("leaky/SKILL.md", "secret")}
    assert rows[0].description.startswith("Use when") and token not in repr((rows, found))
    assert api.skill_findings(["two", "../skills/two", "nobody"], **at(a)) == {"two": []}
    a.write(".claude/skills/two/SKILL.md", "---\nname: two\ndescription: Use when new.\n---\n[More](more.md)\n")
    assert [each.code for each in api.skill_findings("two", **at(a))["two"]] == ["missing-file"]
    assert api.skills(**at(a)).skills[2].description == "Use when new."
    a.write(".claude/skills/two/more.md", "More.\n")
    assert api.skill_findings("two", **at(a)) == {"two": []}


def test_a_name_that_two_skills_declare_is_given_without_its_secret(a):
    for folder in ("one", "two"):
        a.write(f".codex/skills/{folder}/SKILL.md", f"---\nname: {fake_token()}\ndescription: Use when due.\n---\n")
    rows = api.skills(**at(a)).skills
    assert [each.flags for each in rows] == [["twice"]] * 2 and fake_token() not in repr(rows)


def read_every_screen(machine):
    for read in (api.status, api.history_filters, api.memory_files, api.skills, api.skill_findings, api.log):
        read(**at(machine))
    api.waiting_updates(**at(machine))
    api.search("first", memory_only=True, limit=1, **at(machine))
    api.blame(Exact("memory/MEMORY.md"), **at(machine))
    api.diff(Exact(api.log(Exact("claude/skills/one"), **at(machine))[0].commit), **at(machine))


def test_reading_changes_nothing_waits_for_no_lock_and_leaves_nothing_open(pair):
    a = pair[0]
    a.append(MEMORY, "- unsaved\n")

    def kept():
        return api.change_stamp(**at(a)), files_in(a.store), files_in(a.data / "spare"), files_in(a.home / "notes")

    before = kept()
    with locks.hold(a.data / "store.lock"):
        read_every_screen(a)
    assert kept() == before
    if os.path.isdir("/proc/self/fd"):
        opened = len(os.listdir("/proc/self/fd"))
        read_every_screen(a)
        assert len(os.listdir("/proc/self/fd")) <= opened


def test_the_stamp_follows_every_change_that_a_screen_shows(pair, remote):
    a, b = pair
    stamps = [api.change_stamp(**at(a))]

    def changes(*command):
        if command:
            a.call(*command, code=None)
        stamps.append(api.change_stamp(**at(a)))
        return stamps[-1] != stamps[-2]

    changes("backup")
    assert not changes("backup")
    a.append(MEMORY, "- third\n")
    assert changes("backup")
    b.add_skill("three")
    sync(b)
    assert changes("sync")
    for name in ("key", "other"):
        held = a.write(f"notes/{name}.md", fake_token())
        assert changes("backup")
        held.unlink()
    assert changes("backup")
    with open(a.config, "a") as file:
        file.write("# Edited.\n")
    assert changes()
    remote.rename(remote.with_name("away"))
    remote.write_text("no repository")
    assert changes("backup")
    (a.data / "state/verdicts").unlink()
    (a.data / "state/verdicts").mkdir()
    assert changes()


def test_the_stamp_rests_while_the_daemon_idles_and_tells_of_its_start_and_end(a, httpd):
    a.add_skill("one")
    httpd.give_password(a)
    a.call("init", httpd.url)
    verdicts = a.data / "state/verdicts"
    before = api.change_stamp(**at(a))
    daemon = a.start_daemon("--poll", "1")

    def after_a_round():
        last = verdicts.read_bytes()
        wait_for(lambda: verdicts.read_bytes() != last)
        return api.change_stamp(**at(a))

    after_a_round()
    running = after_a_round()
    assert before != running == after_a_round()
    daemon.kill()
    daemon.wait()
    assert api.change_stamp(**at(a)) != running
