"""A release shares a remote with a machine that shares skills and instructions."""

import shutil

import pytest

from tests.promises.test_stored import KEY, plain_and_encrypted, restore, sync
from tests.promises.versions import Installation
from tests.support import files_in, skill

CLAUDE, CODEX, LIBRARY = ".claude/skills", ".codex/skills", ".agents/skills"
FILES = (".claude/CLAUDE.md", ".codex/AGENTS.md")
STEPS = "First step.\n\nSecond step.\n\nThird step.\n"


@pytest.fixture
def pair(old, new, remote, tmp_path):
    """A new and an old machine in step. Claude and Codex have identical copies of each skill."""

    def make(names, encrypted=False):
        a, b = Installation(tmp_path / "a", new), Installation(tmp_path / "b", old)
        for name in names:
            for folder in (CLAUDE, CODEX):
                a.write(f"{folder}/{name}/SKILL.md", skill(name, STEPS))
                a.write(f"{folder}/{name}/scripts/run.sh", f"echo {name}\n", 0o755)
        a.write(FILES[0], "- Use tabs\n- Answer in English\n")
        a.write(FILES[1], "- Use tabs\n- Never push to main\n")
        a.run("init", remote, "--machine", "a", *["--encrypt"] * encrypted, env=KEY if encrypted else {})
        restore(b, remote, encrypted)
        return a, b

    return make


def settle(*machines):
    """After three syncs, a round more makes no commit."""
    sync(*machines, machines[0])
    head = machines[0].git("rev-parse", "main")
    sync(*machines[::-1])
    assert {machine.git("rev-parse", "main") for machine in machines} == {head}


def found(machine, *folders):
    """The name and files of each skill that an agent finds in these folders."""
    places = (place for folder in folders for place in (machine.home / folder).glob("*"))
    return sorted(((place.name, files_in(place.resolve())) for place in places), key=lambda each: each[0])


def loaded(machine):
    return {"claude": found(machine, CLAUDE), "codex": found(machine, CODEX, LIBRARY)}


def replace(machine, path, before, after):
    assert before in machine.read(path)
    machine.write(path, machine.read(path).replace(before, after))


@plain_and_encrypted
def test_a_releases_agents_keep_every_skill_through_sharing_and_undoing(pair, encrypted):
    a, b = pair([f"skill-{number}" for number in range(14)], encrypted)
    before = loaded(b)

    for command, links in (
        (["share", "skill-0", "--yes"], 1),
        (["rollback", "skill-0"], 0),
        (["share", "--all", "--yes"], 14),
        (["unshare", "--all"], 0),
    ):
        a.run(*command)
        settle(a, b)
        assert loaded(b) == before, command
        assert sum(place.is_symlink() for place in b.skills.iterdir()) == links, command


@pytest.mark.parametrize(("order", "encrypted"), [(1, True), (-1, False)], ids=["sharer first", "release first"])
def test_what_a_release_edits_during_the_move_stays_with_the_agent(pair, order, encrypted):
    a, b = pair(["one", "two"], encrypted)
    a.run("share", "one", "--yes")
    replace(b, f"{CLAUDE}/one/SKILL.md", "First", "1st")
    replace(b, f"{CODEX}/one/SKILL.md", "Third", "3rd")
    b.write(f"{CODEX}/one/new.md", "new\n")

    settle(*(a, b)[::order])

    assert loaded(a) == loaded(b)
    assert (a.skills / "one").is_symlink() and "1st step." in a.read(f"{CLAUDE}/one/SKILL.md")
    [edited] = [files for _, files in loaded(a)["codex"] if "new.md" in files]
    assert b"3rd step." in edited["SKILL.md"][0] and "scripts/run.sh" in edited


@plain_and_encrypted
def test_a_releases_edits_of_the_shared_instructions_reach_the_other_agents(pair, encrypted):
    a, b = pair(["one"], encrypted)
    (a.home / ".gemini").mkdir()
    a.run("share", "--instructions", "--yes")
    settle(a, b)
    assert {b.read(path) for path in FILES} == {"- Use tabs\n- Answer in English\n- Never push to main\n"}

    replace(b, FILES[0], "- Use tabs\n", "")
    b.append(FILES[1], "- Write tests first\n")
    sync(b)
    settle(a, b)

    texts = {machine.read(path) for machine in (a, b) for path in FILES} | {a.read(".gemini/GEMINI.md")}
    assert texts == {"- Answer in English\n- Never push to main\n- Write tests first\n"}


def test_on_a_release_a_link_waits_for_what_is_never_saved(pair):
    a, b = pair(["one", "two"])
    cache = b.write(f"{CLAUDE}/one/__pycache__/run.pyc", "compiled")
    a.run("share", "one", "--yes")
    sync(a)
    assert "move that folder" in b.run("sync", code=3).stdout
    sync(a)
    assert cache.exists() and b.read(f"{CLAUDE}/one/SKILL.md") is None
    assert (a.skills / "one").is_symlink()

    shutil.rmtree(cache.parent)
    settle(b, a)

    assert (b.skills / "one").is_symlink() and loaded(b) == loaded(a)


def test_an_upgrade_makes_the_link_that_a_releases_leftovers_were_in_the_way_of(pair, new):
    a, b = pair(["one"])
    b.write(f"{CLAUDE}/one/__pycache__/x.pyc", "litter")
    (b.home / CLAUDE / "one/assets").mkdir()
    a.run("share", "one", "--yes")
    a.run("sync")
    b.run("sync", code=3)
    b.install(new)
    b.run("sync")
    assert b.read(f"{CLAUDE}/one/scripts/run.sh") == "echo one\n"
