"""Stories about two machines. tests/merge/ has the merge rules one by one."""

import os
import shutil

import pytest

from tests.support import codes, files_in, skill, sync

MEMORY, ONE = "notes/MEMORY.md", ".claude/skills/one/SKILL.md"


def in_step(a, b):
    return all(files_in(a.home / root) == files_in(b.home / root) for root in ("notes", ".claude"))


def test_a_machine_that_joins_keeps_the_files_of_both(a, b, remote):
    for number in range(10):
        a.add_skill(f"s{number}")
    b.add_skill("own")
    a.run("init", remote)
    b.run("init", remote)
    a.run("sync")
    assert len(os.listdir(a.skills)) == len(os.listdir(b.skills)) == 11


def test_joining_with_an_old_copy_just_updates_it(pair, machine, remote):
    a, _ = pair
    a.add_skill("one", "Newer.\n")
    a.run("sync")
    c = machine("c")
    c.add_skill("one")
    c.run("init", remote)
    assert c.read(ONE) == skill("one", "Newer.\n") and c.json("conflicts") == []


def test_a_deletion_spreads_and_both_appends_stay(pair):
    a, b = pair
    shutil.rmtree(a.skills / "two")
    a.append(MEMORY, "- from a\n- same\n")
    b.append(MEMORY, "- from b\n- same\n")
    sync(a, b, a)
    assert sorted(a.read(MEMORY).splitlines()[4:]) == ["- from a", "- from b", "- same"]
    assert in_step(a, b) and not (b.skills / "two").exists()


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig"])
def test_memory_as_people_save_it_merges_like_a_clean_file(pair, encoding):
    a, b = pair
    a.write("notes/zh.md", "- 第一条\r\n".encode(encoding))
    sync(a, b)
    a.write("notes/zh.md", "- 第一条\r\n- 甲写的\r\n".encode(encoding))
    b.write("notes/zh.md", "- 第一条\r\n- 乙写的\r\n".encode(encoding))
    sync(a, b, a)
    assert (a.home / "notes/zh.md").read_bytes() == "- 第一条\r\n- 甲写的\r\n- 乙写的\r\n".encode(encoding)


@pytest.mark.parametrize(
    ("choice", "body"), [("--keep", "B's.\n"), ("--other", "A's.\n"), ("--both", None), ("--edit", "Edited.\n")]
)
def test_a_conflict_is_seen_everywhere_and_settled_anywhere(pair, choice, body):
    a, b = pair
    a.add_skill("one", "A's.\n")
    b.add_skill("one", "B's.\n")
    b.append(MEMORY, "- goes on\n")
    sync(a, b)
    assert codes(a.json("sync")["notes"]) == ["conflict"]
    assert in_step(a, b) and a.read(ONE) == skill("one", "B's.\n") and len(files_in(a.skills)) == 2
    for each in pair:
        assert "-B's.\n+A's." in each.run("conflicts").stdout

    edited = a.write("edited.md", skill("one", "Edited.\n"))
    a.run("resolve", "one", choice, env={"EDITOR": f"cp {edited}"})
    sync(a, b)
    assert b.json("conflicts") == [] and in_step(a, b)
    assert b.read(ONE) == skill("one", body) if body else {"A's.", "B's."} <= set(b.read(ONE).splitlines())


def test_one_line_of_memory_changed_twice_keeps_both(pair):
    a, b = pair
    for each in pair:
        each.write(MEMORY, each.read(MEMORY).replace("first", f"first, says {each.name}"))
    sync(a, b, a)
    assert a.read(MEMORY) == "# Memory\n\n- first, says a\n- first, says b\n- second\n"
    assert [conflict["path"] for conflict in a.json("conflicts")] == ["memory/MEMORY.md"]


def test_an_edit_follows_a_renamed_skill(pair):
    a, b = pair
    (a.skills / "one").rename(a.skills / "uno")
    b.add_skill("one", "Steps.\nMore steps.\n")
    b.write(".claude/skills/one/new.md", "new")
    sync(a, b, a)
    assert sorted(files_in(a.skills)) == ["two/SKILL.md", "uno/SKILL.md", "uno/new.md"] and in_step(a, b)
    assert "More steps" in a.read(".claude/skills/uno/SKILL.md")


def test_a_change_of_case_is_a_rename(pair):
    a, b = pair
    (a.home / MEMORY).rename(a.home / "notes/memory.md")
    sync(a, b)
    assert os.listdir(b.home / "notes") == ["memory.md"] and in_step(a, b)


def test_a_file_against_a_folder_keeps_both(pair):
    a, b = pair
    a.write("notes/topic", "a file")
    b.write("notes/topic/page.md", "in a folder")
    sync(a, b, a)
    assert a.read("notes/topic/page.md") == "in a folder" and in_step(a, b)
    assert "+a file" in a.run("conflicts").stdout

    assert "rename that first" in b.run("resolve", "memory/topic", "--other", code=1).stderr
    (b.home / "notes/topic").rename(b.home / "notes/pages")
    b.run("resolve", "memory/topic", "--other")
    sync(b, a)
    assert a.read("notes/topic") == "a file" and a.read("notes/pages/page.md") and in_step(a, b)


def test_binary_files_conflict_and_the_executable_bit_syncs(pair):
    a, b = pair
    for each in pair:
        each.write(".claude/skills/one/logo.png", b"\x89PNG\0" + each.name.encode())
    (a.home / ONE).chmod(0o755)
    sync(a, b, a)
    assert in_step(a, b) and os.access(b.home / ONE, os.X_OK)
    assert "not both text" in a.run("resolve", "logo.png", "--both", code=1).stderr


def test_a_rewrite_from_a_stale_copy_is_a_conflict_that_both_mends(pair):
    a, b = pair
    stale = b.read(MEMORY)
    for line in ("- arrived\n", "- arrived later\n"):
        a.append(MEMORY, line)
        sync(a, b)
    b.write(MEMORY, stale + "- b's own\n")
    sync(b, a)
    assert "arrived" not in a.read(MEMORY)
    assert [conflict["reason"] for conflict in a.json("conflicts")] == ["stale-rewrite"]

    a.run("resolve", a.home / MEMORY, "--both")
    assert sorted(a.read(MEMORY).splitlines()[4:]) == ["- arrived", "- arrived later", "- b's own"]


def test_a_merge_past_what_the_agent_reads_is_a_note(a, b, remote):
    path = ".hermes/memories/USER.md"
    a.write(path, "start")
    a.run("init", remote)
    b.run("restore", remote)
    for each in (a, b):
        each.append(path, "\n§\n" + each.name * 800)
    a.run("sync")
    assert codes(b.json("sync")["notes"]) == ["memory-too-long"]
    assert b.read(path).split("\n§\n") == ["start", "a" * 800, "b" * 800]


def test_days_offline_then_back(pair, remote):
    a, b = pair
    away = remote.rename(remote.with_name("away"))
    for day in range(3):
        for each in pair:
            each.append(MEMORY, f"- day {day} on {each.name}\n")
            each.run("sync", code=1)
    away.rename(remote)
    sync(a, b, a)
    assert len(set(a.read(MEMORY).splitlines())) == len(a.read(MEMORY).splitlines()) == 10 and in_step(a, b)


def test_removing_a_root_deletes_nothing_and_it_stays_removed(pair):
    a, b = pair
    a.run("remove", "claude/skills")
    b.add_skill("three")
    sync(a, b)
    assert [root["name"] for root in a.json("sync")["roots"]] == ["memory"]
    assert sorted(os.listdir(a.skills)) == ["one", "two"] and len(os.listdir(b.skills)) == 3

    a.run("add", a.skills)
    a.run("sync")
    assert in_step(a, b)


def test_roots_never_nest_and_names_are_checked(pair):
    a, _ = pair
    a.write("other/x.md", "x")
    assert "already saved" in a.run("add", a.skills / "one", code=1).stderr
    for name in ("memory", "memory/inner", "projects", "claude", "../x", ".syncd"):
        assert "--name" in a.run("add", "~/other", "--name", name, code=1).stderr
