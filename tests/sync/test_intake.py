from tests.support import codes, skill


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
