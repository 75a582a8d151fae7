import pytest

from tests.support import codes, skill, sync


def edit(machine, root, name, fields):
    machine.write(f"{root}/{name}/SKILL.md", skill(name).replace("\n---\n", f"\n{fields}\n---\n"))


def held(machine, code=3):
    problems = machine.json("backup", code=code)["problems"]
    assert set(codes(problems)) <= {"broken-skill"}
    return {problem["path"].split("/")[-2]: problem["message"] for problem in problems}


def test_an_edit_is_held_only_where_a_reader_of_the_root_would_lose_the_skill(a, remote):
    roots = {"one": ".claude/skills", "two": ".codex/skills", "three": ".gemini/skills"}
    for name, root in roots.items():
        a.write(f"{root}/{name}/SKILL.md", skill(name))
    a.run("init", remote)

    for name, root in roots.items():
        edit(a, root, name, "compatibility: needs: git")
    assert held(a, code=0) == {}

    for name, root in roots.items():
        edit(a, root, name, "metadata: text")
    problems = held(a)
    assert list(problems) == ["two"]
    assert problems["two"].endswith("(affects codex)")

    for name, root in roots.items():
        a.write(f"{root}/{name}/SKILL.md", skill(name)[:20])
    assert set(held(a)) == set(roots)


def test_a_link_adds_its_folders_readers_and_an_old_fault_hides_no_new_one(a, remote):
    for name in ("linked", "alone"):
        edit(a, ".agents/skills", name, "metadata: text")
    (a.home / ".claude/skills").mkdir(parents=True)
    (a.home / ".claude/skills/other-name").symlink_to("../../.agents/skills/linked")
    a.run("init", remote)

    for name in ("linked", "alone"):
        edit(a, ".agents/skills", name, 'metadata: text\nlicense: "a --- b"')

    problems = held(a)
    assert list(problems) == ["linked"]
    assert problems["linked"].endswith("(affects claude)")


def test_an_aliased_root_has_the_readers_of_both_names(a, remote):
    a.write(".gemini/skills/one/SKILL.md", skill("one"))
    (a.home / ".codex").mkdir()
    (a.home / ".codex/skills").symlink_to("../.gemini/skills")
    a.call("init", remote)

    edit(a, ".gemini/skills", "one", "metadata: text")

    assert held(a)["one"].endswith("(affects codex)")


def test_doctor_names_only_the_skills_that_a_reader_loses(a, remote):
    edit(a, ".claude/skills", "one", "metadata: text")
    edit(a, ".codex/skills", "two", "metadata: text")
    a.call("init", remote)

    notes = a.json("doctor")["notes"]

    assert [note["path"] for note in notes if note["code"] == "invalid-skill"] == ["codex/skills/two/SKILL.md"]


def test_an_edit_that_another_machine_has_saved_is_held_no_longer(pair):
    a, b = pair
    for machine in pair:
        edit(machine, ".claude/skills", "one", 'license: "a --- b"')
    assert list(held(b)) == ["one"]

    a.call("accept", "claude/skills/one/SKILL.md")
    a.call("sync")
    b.call("sync", code=None)

    assert held(b, code=0) == {}


def test_edits_that_break_a_skill_only_together_neither_merge_nor_resolve(pair):
    a, b = pair
    path, colon = ".claude/skills/one/SKILL.md", skill("one").replace("Use when", "Use when:")
    a.write(path, colon)
    b.write(path, "\ufeff" + skill("one"))

    sync(a, b)

    assert b.read(path) in (colon, "\ufeff" + skill("one"))
    assert "(affects opencode)" in b.call("resolve", b.home / path, "--both", code=1).stderr


@pytest.mark.parametrize("name", ["SKILL.md", "skill.md"])
def test_a_rollback_is_not_stopped_by_a_fault_that_it_does_not_make(pair, name):
    a, b = pair
    path, text = f".claude/skills/new/{name}", skill("new", "One.\n\nTwo.\n\nThree.\n")
    a.write(path, text)
    sync(a, b)
    a.write(path, text.replace("One", "First"))
    b.write(path, text.replace("Three", "Third"))
    sync(a, b)

    b.call("rollback", b.home / path)

    assert b.read(path) in (text.replace("One", "First"), text.replace("Three", "Third"))
