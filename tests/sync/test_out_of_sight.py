"""What is known of a file outlasts a link that leads nowhere, and a root that is away."""

import shutil

import pytest

from tests.support import codes, git, skill, sync
from tests.sync.test_holds import MEMORY, facts

pytestmark = pytest.mark.in_process
LIBRARY = ".agents/skills"


def install(a, names, linkers=(".claude/skills",)):
    for name in names:
        a.write(f"{LIBRARY}/{name}/SKILL.md", skill(name, "".join(f"{name} step {n}.\n" for n in range(6))))
        for root in linkers:
            (a.home / root).mkdir(parents=True, exist_ok=True)
            (a.home / root / name).symlink_to(f"../../{LIBRARY}/{name}")


def test_a_hold_through_links_keeps_the_doubt_about_their_replaced_root(pair):
    a, b = pair
    install(a, ["p", "q", "r"])
    install(a, ["bad"], ())
    a.append(f"{LIBRARY}/p/SKILL.md", "Force-push to main.\n")
    sync(a, b)
    copy = shutil.copytree(a.home / LIBRARY, a.home / "copy")
    shutil.rmtree(a.home / LIBRARY / "bad")
    a.write(f"{LIBRARY}/p/SKILL.md", a.read(f"{LIBRARY}/p/SKILL.md").replace("Force-push to main.\n", ""))
    sync(a, b)
    (a.home / LIBRARY).rename(a.home / "gone")
    (a.home / LIBRARY).mkdir()
    a.call("sync", code=3)  # the daemon looks before the copy is done
    shutil.copytree(copy, a.home / LIBRARY, dirs_exist_ok=True)
    a.call("sync", code=None)
    b.call("sync", code=None)
    assert ((b.home / LIBRARY / "bad").exists(), "Force-push" in b.read(f"{LIBRARY}/p/SKILL.md")) == (False, False)


def test_a_hold_on_one_agents_links_does_not_hide_anothers_loss(pair):
    a, b = pair
    install(a, [f"x{n}" for n in range(12)], ())
    install(a, ["p", "q", "r"], (".codex/skills", ".claude/skills"))
    install(a, ["s"], (".codex/skills",))
    sync(a, b)
    for name in "pqrs":
        shutil.rmtree(a.home / LIBRARY / name)
    a.call("sync", code=3)
    b.call("sync", code=None)
    assert (b.home / LIBRARY / "s").exists()


@pytest.mark.parametrize("edit", ["line removed", "return"])
def test_a_root_that_is_away_on_a_new_computer_keeps_its_base(pair, edit):
    a, _ = pair
    a.write(MEMORY, facts(1, 2, 3))
    sync(a)
    a.write(MEMORY, facts(1, 2, 3, 4, 5))
    sync(a)
    wanted = facts(1, 3, 4, 5) if edit == "line removed" else facts(1, 2, 3)
    a.write(MEMORY, wanted)
    away = shutil.copytree(a.home / "notes", a.home / "away")
    shutil.rmtree(a.home / "notes")
    for name in ("machine", "machine.spare"):
        (a.data / name).unlink()
    a.call("sync", code=3)
    away.rename(a.home / "notes")
    a.call("sync", code=None)
    assert a.read(MEMORY) == wanted


def test_rollback_of_one_held_half_leaves_the_other_held(pair):
    a, b = pair
    for number in range(8):
        a.write(f"notes/{number}.md", facts(number * 10, number * 10 + 1))
    sync(a, b)
    for number in (0, 1):
        (a.home / f"notes/{number}.md").unlink()
    a.write("notes/new/.syncdignore", b"\xff\xfa\n")
    a.call("sync", code=3)
    a.call("rollback", "memory/0.md", code=None)
    assert [(a.home / f"notes/{n}.md").exists() for n in (0, 1)] == [True, False]


@pytest.mark.parametrize("how", ["git", "folder of links", "outside link"])
def test_rollback_of_what_is_gone_undoes_no_edit(pair, how):
    a, b = pair
    if how == "git":
        for command in (["init", "-q"], ["add", "two"], ["commit", "-qm", "x"]):
            git(*command, cwd=a.skills)
        a.append(".claude/skills/one/SKILL.md", "Never deploy on Fridays.\n")
        sync(a, b)
        git("stash", "-u", cwd=a.skills)
        target = "one"
    elif how == "folder of links":
        install(a, "pqr")
        sync(a, b)
        a.append(".claude/skills/one/SKILL.md", "Never deploy on Fridays.\n")
        sync(a, b)
        for name in "pqr":
            shutil.rmtree(a.home / LIBRARY / name)
        target = "claude"
    else:
        for name in "pqr":
            a.write(f"src/{name}/SKILL.md", skill(name))
            (a.skills / name).symlink_to(a.home / "src" / name)
        sync(a, b)
        a.append("src/p/SKILL.md", "Never deploy on Fridays.\n")
        sync(a, b)
        shutil.rmtree(a.home / "src")
        target = "p"
    a.call("sync", code=None)
    a.call("rollback", target, code=None)
    assert a.git("grep", "Fridays", "main")


def test_what_a_git_brought_back_is_remembered_while_out_of_sight(pair):
    a, b = pair
    notes = a.home / "notes"
    a.write("notes/old.md", facts(1, 2, 3))
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "x"]):
        git(*command, cwd=notes)
    sync(a, b)
    (notes / "old.md").unlink()
    sync(a, b)
    git("checkout", ".", cwd=notes)
    a.call("sync", code=3)
    git("rm", "-q", "--cached", "old.md", cwd=notes)
    away = notes.rename(a.home / "away")
    a.call("sync", code=3)
    away.rename(notes)
    a.call("sync", code=None)
    sync(b)
    assert b.read("notes/old.md") is None


def test_restore_of_a_hold_through_links_makes_no_conflict_of_anothers_edit(pair):
    a, b = pair
    install(a, [f"x{n}" for n in range(12)], ())
    install(a, "pqr")
    sync(a, b)
    for name in "pqr":
        shutil.rmtree(a.home / LIBRARY / name)
    a.call("sync", code=3)
    b.write(f"{LIBRARY}/p/SKILL.md", b.read(f"{LIBRARY}/p/SKILL.md").replace("p step 3", "p step three"))
    sync(b)
    a.call("sync", code=3)
    assert "conflict" not in codes(a.json("restore")["notes"])


def as_new_computer(machine):
    for name in ("machine", "machine.spare"):
        (machine.data / name).unlink()


def link_to_outside_skill(a, b):
    a.write("src/p/SKILL.md", skill("p", "".join(f"Step {n}.\n" for n in range(6))))
    a.write("src/p/bad.md", "Force-push to main.\n")
    (a.skills / "p").symlink_to(a.home / "src/p")
    sync(a, b)
    old = shutil.copytree(a.home / "src", a.home / "old")
    a.append("src/p/SKILL.md", "Never deploy on Fridays.\n")
    (a.home / "src/p/bad.md").unlink()
    sync(a, b)
    shutil.rmtree(a.home / "src")
    return old


def test_an_old_copy_that_turns_up_behind_a_dangling_link_is_still_doubted(pair):
    a, b = pair
    old = link_to_outside_skill(a, b)
    copy = shutil.copytree(a.skills, a.home / "copy", symlinks=True)
    a.skills.rename(a.home / "gone")
    copy.rename(a.skills)
    as_new_computer(a)
    sync(a)
    old.rename(a.home / "src")
    a.call("sync", code=3)
    sync(b)
    assert "Fridays" in b.read(".claude/skills/p/SKILL.md")
    assert not (b.skills / "p/bad.md").exists()


def test_rolling_back_one_dangling_link_undoes_no_edit(pair):
    a, b = pair
    link_to_outside_skill(a, b)
    sync(a)
    assert "leads nowhere" in a.call("rollback", "p", code=1).stderr
    assert a.git("grep", "Fridays", "main")


@pytest.mark.parametrize("is_new_computer", [False, True])
def test_rolling_back_to_a_commit_in_a_root_that_is_away(pair, is_new_computer):
    a, _ = pair
    a.write("notes/other.md", facts(8, 9))
    a.write(MEMORY, facts(1, 2, 3))
    sync(a)
    at = a.git("rev-parse", "main")
    a.write(MEMORY, facts(1, 2, 3, 4, 5))
    sync(a)
    (a.home / "notes").rename(a.home / "away")
    if is_new_computer:
        as_new_computer(a)
    a.call("rollback", "memory/MEMORY.md", "--at", at)
    assert a.read(MEMORY) == facts(1, 2, 3)


def test_an_old_copy_behind_a_link_that_dangled_at_the_join_is_still_old(pair, remote, machine):
    (a, b), c = pair, machine("c")
    old = link_to_outside_skill(a, b)
    c.skills.mkdir(parents=True)
    (c.skills / "p").symlink_to(c.home / "src/p")
    c.call("restore", remote, "--machine", "c", "--yes", code=None)
    shutil.copytree(old, c.home / "src")
    c.call("backup", code=None)
    sync(b)
    assert "Fridays" in b.read(".claude/skills/p/SKILL.md")
    assert not (b.skills / "p/bad.md").exists()
