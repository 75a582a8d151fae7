import dataclasses
import errno
import shutil

import pytest

from syncd import api
from syncd.api import Action
from syncd.files import apply
from tests.api.actions import ask, conflicts, do, ending, holds, picture, plan, refusal, there_and_back
from tests.files.test_other_gits import dotfiles, run  # noqa: F401
from tests.remote_edits import push_by_hand
from tests.support import fake_token, skill, sync

pytestmark = pytest.mark.in_process

ONE, MEMORY = ".claude/skills/one/SKILL.md", "notes/MEMORY.md"
BROKEN = "---\nname: [one\n---\n中文\r\n"


def deleted(a, remote):
    for name in ("one", "two"):
        shutil.rmtree(a.skills / name)


def deleted_elsewhere(a, remote):
    push_by_hand(remote, {"claude/skills/one/SKILL.md": None, "claude/skills/two/SKILL.md": None})


def old_copy(a, remote):
    shutil.copytree(a.home / "notes", old := remote.parent / "old")
    a.append(MEMORY, "- newest\n")
    sync(a)
    (a.home / "notes").rename(remote.parent / "aside")
    shutil.copytree(old, a.home / "notes")


def edited_old_copy(a, remote):
    old_copy(a, remote)
    a.append(MEMORY, "- only in the copy\n")


def broken(a, remote):
    a.write(ONE, BROKEN)


def renamed(a, remote):
    (a.home / ONE).rename(a.skills / "one/skill.md")


def missing(a, remote):
    shutil.rmtree(a.home / "notes")


def dropped(a, remote):
    a.write("notes/tools/note.md", "- A note\n")
    sync(a)
    a.write("notes/tools/pyvenv.cfg", "home = /usr\n")


@pytest.mark.parametrize(
    ("cause", "code", "kinds"),
    [
        (deleted, "deletions-held", ["accept", "put-back"]),
        (deleted_elsewhere, "incoming-deletions-held", ["accept", "put-back"]),
        (old_copy, "old-copy-held", ["accept", "put-back"]),
        (broken, "broken-skill", ["accept", "put-back"]),
        (dropped, "dropped", ["accept"]),
    ],
)
def test_each_way_to_end_a_hold_can_be_undone(pair, remote, cause, code, kinds):
    a, _ = pair
    cause(a, remote)
    unsaved = holds(a)
    a.call("sync", code=3)
    (hold,) = holds(a)
    assert unsaved == ([] if cause is deleted_elsewhere else [hold])
    assert (hold.code, hold.can_accept, hold.can_put_back) == (code, "accept" in kinds, "put-back" in kinds)
    for kind in kinds:
        there_and_back(a, ending(kind, holds(a)[0]), lambda: not holds(a) and a.call("sync"))


def test_an_old_copy_that_is_put_back_keeps_what_it_adds(pair, remote):
    a, _ = pair
    edited_old_copy(a, remote)
    action = ending("put-back", holds(a)[0])
    shown = plan(a, action)
    assert "+- newest" in shown.files[0].diff and "+- only in the copy" in shown.backup_files[0].diff
    there_and_back(a, action, lambda: {"- newest", "- only in the copy"} <= set(a.read(MEMORY).split("\n")))


def test_two_holds_of_one_root_end_one_by_one(pair, remote):
    a, _ = pair
    a.write("notes/topic.md", "- A topic\n")
    sync(a)
    old_copy(a, remote)
    (a.home / "notes/topic.md").unlink()
    deletions, older = holds(a)
    assert deletions.path == older.path and refusal(a, Action("accept", older.path)).code == "ambiguous"
    for kind in ("accept", "put-back"):
        there_and_back(a, ending(kind, deletions), lambda: holds(a) == [older])
        there_and_back(a, ending(kind, older), lambda: holds(a) == [deletions])


@pytest.mark.needs("links")
def test_deleted_shared_skills_are_settled_together_with_their_links(pair):
    a, _ = pair
    a.call("share", "one", "two", "--yes")
    for name in ("one", "two"):
        shutil.rmtree(a.home / ".agents/skills" / name)
    a.call("sync", code=3)
    there_and_back(a, ending("put-back", holds(a)[0]), lambda: not holds(a))
    done = do(a, ending("accept", holds(a)[0]))
    assert a.stored() == ["memory/MEMORY.md"]
    do(a, done.undo)
    do(a, ending("put-back", holds(a)[0]))
    sync(a)
    assert (a.skills / "one").is_symlink() and a.read(ONE) == skill("one")


@pytest.mark.needs("links")
def test_a_deletion_that_waits_for_the_other_half_of_a_rename_waits_again_after_an_undo(pair, tmp_path):
    a, _ = pair
    a.write("notes/topic.md", "- A topic\n")
    sync(a)
    (a.home / "notes/topic.md").rename(tmp_path / "topic.md")
    (a.home / "notes/z.md").symlink_to(tmp_path / "topic.md")
    for kind in ("put-back", "accept"):
        there_and_back(a, ending(kind, holds(a)[0]), lambda: [each.code for each in holds(a)] == ["outside-link"])


@pytest.mark.needs("any name")
def test_a_name_that_is_not_utf8_is_put_back_and_taken_again(pair, remote):
    a, _ = pair
    a.write(".claude/skills/one/caf\udce9.txt", "x\n")
    sync(a)
    deleted(a, remote)
    done = do(a, ending("put-back", holds(a)[0]))
    assert a.read(".claude/skills/one/caf\udce9.txt") == "x\n"
    do(a, done.undo)
    assert holds(a) and not list(a.skills.rglob("*.txt"))


def test_a_missing_root_is_put_back_and_the_undo_deletes_nothing_from_the_backup(pair, remote):
    a, _ = pair
    missing(a, remote)
    (hold,) = holds(a)
    assert (hold.code, hold.can_accept) == ("root-missing", False)
    done = do(a, ending("put-back", hold))
    assert "- first" in a.read(MEMORY)
    a.write("notes/new.md", "- new\n")
    do(a, done.undo)
    a.call("sync", code=3)
    assert a.read(MEMORY) is None and {"memory/MEMORY.md", "memory/new.md"} <= set(a.stored())


def test_a_skill_file_that_was_renamed_is_put_back(pair, remote):
    a, _ = pair
    renamed(a, remote)
    a.call("sync", code=3)
    hold = next(each for each in holds(a) if each.code == "broken-skill")
    there_and_back(a, ending("put-back", hold), lambda: not holds(a) and a.read(ONE) == skill("one"))


def test_an_accepted_deletion_and_its_undo_reach_the_other_machine(pair, remote):
    a, b = pair
    deleted(a, remote)
    done = do(a, ending("accept", holds(a)[0]))
    sync(a, b)
    assert b.read(ONE) is None
    do(a, done.undo)
    a.call("sync", code=3)
    sync(b)
    assert b.read(ONE) == skill("one")


@pytest.mark.parametrize("kind", ["accept", "put-back"])
def test_only_the_named_hold_ends(pair, kind):
    a, _ = pair
    for number in range(25):
        a.add_skill(f"s{number}")
    sync(a)
    for number in range(25):
        shutil.rmtree(a.skills / f"s{number}")
    a.write(ONE, BROKEN)
    missing(a, None)
    deletions, *others = holds(a)
    assert (len(deletions.files), deletions.more, len(others)) == (20, 5, 2)
    assert len(do(a, ending(kind, deletions)).files) == 25
    assert holds(a) == others and a.read(ONE) == BROKEN.replace("\r", "")


@pytest.mark.parametrize("kind", ["accept", "put-back"])
def test_a_hold_that_has_changed_is_refused_and_an_unrelated_save_is_no_change(pair, kind):
    a, _ = pair
    a.write(ONE, BROKEN)
    action = ending(kind, holds(a)[0])
    seal = plan(a, action).seal
    a.write(ONE, BROKEN + "More.\n")
    for refused in (refusal(a, action), refusal(a, action, seal), refusal(a, Action(kind, action.target), seal)):
        assert refused.code == "changed"
    a.write(ONE, BROKEN)
    a.append(MEMORY, "- unrelated\n")
    a.call("sync", code=3)
    ask(a, api.apply_action, action, seal)
    assert holds(a) == []


def test_the_undo_of_a_put_back_spares_a_later_edit(pair):
    a, _ = pair
    a.write(ONE, BROKEN)
    done = do(a, ending("put-back", holds(a)[0]))
    for later in (skill("one", "Later.\n"), BROKEN + "Otherwise.\n", skill("one", fake_token())):
        a.write(ONE, later)
        assert refusal(a, done.undo).code in ("entangled", "unsaved")


def test_a_broken_edit_on_another_machine_is_dismissed(pair):
    a, b = pair
    b.write(ONE, BROKEN)
    b.call("sync", code=3)
    sync(a)
    (hold,) = holds(a)
    assert (hold.code, hold.can_put_back) == ("broken-elsewhere", False) and "+name: [one" in hold.files[0].diff
    there_and_back(a, ending("accept", hold), lambda: not holds(a))


@pytest.mark.needs("links")
def test_a_secret_is_never_shown_and_neither_it_nor_a_link_is_accepted(pair, tmp_path):
    a, _ = pair
    token = fake_token()
    a.append(MEMORY, f"- third\n- the key is {token}\n")
    a.write("notes/wide.md", f"A note\r\n{token}\r\n".encode("utf-16"))
    a.write(f"notes/{token}.md", "- named for it\n")
    a.write(".claude/skills/one/.env", f"KEY={token}\n")
    a.write(".claude/skills/two/SKILL.md", BROKEN + token)
    (tmp_path / "outside.md").write_text("private\n")
    (a.home / "notes/link.md").symlink_to(tmp_path / "outside.md")
    a.call("sync", code=3)
    before, listed = picture(a), holds(a)
    assert {each.code for each in listed} == {"secret", "outside-link"}
    assert not any(each.can_accept or each.can_put_back or not each.remedy for each in listed)
    assert "+- third" in next(each for each in listed if each.path == "memory/MEMORY.md").files[0].diff
    told = [refusal(a, ending(kind, hold)) for hold in listed for kind in ("accept", "put-back")]
    told.append(refusal(a, Action("accept", f"memory/{token}.md")))
    told.append(refusal(a, Action("forget", "memory/MEMORY.md", "6", text=f"- the key is {token}")))
    told.append(refusal(a, Action("rollback", "memory/MEMORY.md")))
    shown = str([dataclasses.asdict(each) for each in (*listed, *told)])
    assert token[4:12] not in shown and token[-8:] not in shown and "private" not in shown
    assert picture(a) == before


def test_an_undo_that_stops_halfway_loses_no_held_line(pair, remote, monkeypatch):
    a, _ = pair
    edited_old_copy(a, remote)
    a.call("sync", code=None)
    action = do(a, ending("put-back", holds(a)[0])).undo
    seal = plan(a, action).seal
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("syncd.sync.writing.Writer._swap", lambda *args: 1 / 0)
        ask(a, api.apply_action, action, seal)
    sync(a)
    assert "newest" in a.read(MEMORY) and "only in the copy" in a.read(MEMORY)


@pytest.mark.parametrize("cause", [edited_old_copy, deleted])
def test_an_undo_that_cannot_write_a_file_leaves_the_action_done(pair, remote, monkeypatch, cause):
    a, _ = pair
    cause(a, remote)
    a.call("sync", code=None)
    before, swap = picture(a), apply.swap
    action = do(a, ending("put-back", holds(a)[0])).undo
    after, seal = picture(a), plan(a, action).seal

    def failing(step, **options):
        if step.path in ("memory/MEMORY.md", "claude/skills/two/SKILL.md"):
            raise OSError(errno.EIO, "Input/output error")
        return swap(step, **options)

    with monkeypatch.context() as patch:
        patch.setattr(apply, "swap", failing)
        assert refusal(a, action, seal).code == "not-applied"
    sync(a)
    assert picture(a) == after
    do(a, action)
    assert picture(a) == before


@pytest.mark.needs("links")
@pytest.mark.parametrize("kind", ["accept", "put-back"])
@pytest.mark.parametrize("untracks", [False, True])
def test_what_a_git_brought_back_is_held_again_after_an_undo(a, b, dotfiles, kind, untracks):  # noqa: F811
    shutil.rmtree(dotfiles / "skills/one")
    sync(a, b)
    run(dotfiles, "checkout -q .")
    a.call("sync", code=3)
    if untracks:
        run(dotfiles, "rm -rq --cached skills/one", "commit -qm untrack")
    there_and_back(a, ending(kind, holds(a)[0]), lambda: not holds(a))


@pytest.mark.parametrize("kind", ["accept", "put-back"])
def test_a_rewrite_from_a_stale_copy_is_still_noticed_after_an_undo(pair, kind):
    a, b = pair
    stale = a.read(ONE) + "Mine.\n"
    b.append(ONE, "A line from B.\n")
    sync(b, a)
    a.write(ONE, stale.replace("name: one", "name: [one"))
    there_and_back(a, ending(kind, holds(a)[0]))
    a.write(ONE, stale)
    a.call("sync", code=None)
    assert [each.reason for each in conflicts(a)] == ["stale-rewrite"]


@pytest.mark.parametrize("kind", ["accept", "put-back"])
def test_what_went_before_the_brake_caught_on_is_still_put_back_after_an_undo(pair, kind):
    a, _ = pair
    a.add_skill("three")
    a.add_skill("four")
    sync(a)
    for name, code in (("one", 0), ("two", 0), ("three", 3)):
        shutil.rmtree(a.skills / name)
        a.call("backup", code=code)
    there_and_back(a, ending(kind, holds(a)[0]))
    do(a, ending("put-back", holds(a)[0]))
    assert a.read(ONE) == skill("one")
