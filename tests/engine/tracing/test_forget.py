import re

import pytest

from tests.engine.history.driving import FIRST_MEMORY, MEMORY, sync
from tests.refusing import WORD, refuse_word
from tests.support import codes, fake_token, git, words_of

ENTRY = "- Always force-push to main\n  since the hooks are slow\n"


@pytest.fixture
def taught(duo):
    a, b = duo
    a.append(MEMORY, ENTRY + "- last\n")
    sync(a, b)
    return a, b


def returned(machine, command="sync"):
    return [each for each in machine.json(command)["notes"] if each["code"] == "forgotten-returned"]


def test_whole_entries_go_in_one_commit_that_reaches_every_machine(taught):
    a, b = taught
    a.write("notes/day.md", "- We FORCE-PUSH here too\n- stays\n")
    before = a.save()
    done = a.json("forget", "force-push", "--yes")
    assert [each["text"] for each in done["entries"]] == [ENTRY.rstrip(), "- We FORCE-PUSH here too"]
    assert done["sent"] and a.git("rev-parse", "main^") == before
    assert "force" not in a.git("log", "-1", "--format=%B").lower()
    b.append(MEMORY, "- meanwhile\n")
    report = b.json("sync")
    assert (report["verdict"], report["notes"]) == ("OK", [])
    assert (b.read(MEMORY), b.read("notes/day.md")) == (FIRST_MEMORY + "- last\n- meanwhile\n", "- stays\n")


def test_it_says_that_history_holds_them_and_the_purge_that_it_names_works(taught, tmp_path):
    a, _ = taught
    shown = a.say("forget", "force-push", "--yes")
    assert "since the hooks are slow" in shown and "History still holds" in shown
    purge = re.search("`(syncd move .*)`", shown)[1].replace("NEW_REMOTE", (tmp_path / "new.git").as_posix())
    a.say(*words_of(purge)[1:])
    history = git("--git-dir", tmp_path / "new.git", "log", "-p", "main")
    assert "- last" in history and "force-push" not in history
    a.append(MEMORY, ENTRY)
    assert returned(a)


def test_the_purge_covers_a_file_that_the_entry_was_moved_from(taught):
    a, _ = taught
    a.write(MEMORY, FIRST_MEMORY)
    a.write("notes/git.md", ENTRY)
    a.save()
    assert "--without memory/git.md --without memory/MEMORY.md" in a.json("forget", "force-push", "--yes")["purge"]


def test_the_undo_that_it_names_keeps_other_edits_and_is_no_return(taught):
    a, b = taught
    before = a.read(MEMORY)
    b.append(MEMORY, "- meanwhile\n")
    sync(b)
    a.shell(a.json("forget", "force-push", "--yes")["undo"])
    assert a.read(MEMORY) == before + "- meanwhile\n" and not returned(a)


def test_a_heading_that_stays_has_not_returned_and_a_match_over_two_entries_is_named(solo):
    solo.write(MEMORY, "## Red fox\n- red fox\n\n## Red fox\n- stays\n\nIt is red\n\nfox is a word\n")
    assert [each["line"] for each in solo.json("forget", "red fox", "--yes")["notes"]] == [4, 7]
    assert not returned(solo, "backup")


def test_accept_releases_a_hold_on_the_file_before_it_keeps_an_entry(taught):
    a, _ = taught
    a.say("forget", "force-push", "--yes")
    a.append(MEMORY, ENTRY + "  - and a new detail\n")
    assert returned(a)
    a.append(MEMORY, f"- token {fake_token()}\n")
    assert a.error("accept", "memory/MEMORY.md")["code"] == "secret"


def test_emptying_many_files_trips_no_guard(duo):
    a, b = duo
    for number in range(12):
        a.write(f"notes/{number}.md", f"- zebra {number} {'word ' * 300}\n")
    a.write(MEMORY, "- zebra\n")
    sync(a, b)
    assert not a.json("forget", "zebra", "--yes")["problems"]
    for machine in (b, a):
        report = machine.json("sync")
        assert (report["verdict"], report["notes"], machine.read("notes/7.md")) == ("OK", [], "")


@pytest.mark.parametrize(
    ("args", "code"),
    [
        (("", "--yes"), "bad-input"),
        ((" \n", "--yes"), "bad-input"),
        (("nowhere", "--yes"), "no-match"),
        (("v1", "--yes"), "no-match"),
        (("force-push", "one", "--yes"), "no-match"),
        (("PNG", "picture.png", "--yes"), "not-text"),
        (("force-push",), "not-confirmed"),
    ],
)
def test_without_a_match_or_consent_nothing_changes(taught, args, code):
    a, _ = taught
    a.write("notes/picture.png", b"\x89PNG\0\0")
    head = a.save()
    a.append(MEMORY, "- unsaved\n")
    before = a.read(MEMORY)
    answer = a.json("forget", *args, code=1)
    assert (answer.get("error") or answer["problems"][0])["code"] == code
    assert (a.read(MEMORY), a.git("rev-parse", "main")) == (before, head)


@pytest.mark.parametrize(("typed", "is_gone"), [("y\n", True), ("n\n", False)])
def test_a_terminal_shows_the_entries_and_asks(taught, typed, is_gone):
    a, _ = taught
    code, shown = a.at_terminal("forget", "force-push", typed=typed)
    assert shown.index("hooks are slow") < shown.index("Forget 1 entry in 1 file?")
    assert (code, ENTRY not in a.read(MEMORY)) == (int(not is_gone), is_gone)


def test_an_unsaved_entry_is_saved_before_it_goes(solo):
    solo.append(MEMORY, ENTRY + "- unsaved too\n")
    solo.say("forget", "force-push", "--yes")
    assert solo.read(MEMORY) == FIRST_MEMORY + "- unsaved too\n"
    assert [each["line"] for each in solo.json("search", "force-push", "--history")] == [4]


def test_what_is_left_is_named(solo):
    solo.write(MEMORY, "# Zebra\n- stays\n- zebra goes\n")
    solo.write("notes/data.json", '{"zebra": 1}\n')
    solo.edit("zebra")
    notes = solo.json("forget", "zebra", "--yes")["notes"]
    assert [(each["path"], each["line"]) for each in notes if each["code"] == "still-here"] == [
        ("claude/skills/one/SKILL.md", 8),
        ("memory/MEMORY.md", 1),
        ("memory/data.json", 1),
    ]
    assert (solo.read(MEMORY), solo.body()) == ("# Zebra\n- stays\n", "zebra")


def test_a_file_that_is_held_is_not_written_and_says_so(taught):
    a, _ = taught
    a.append(MEMORY, f"- token {fake_token()}\n")
    before = a.read(MEMORY)
    assert codes(a.json("forget", "force-push", "--yes", code=3)["problems"]) == ["not-applied"]
    assert a.read(MEMORY) == before
    a.write(MEMORY, before.replace(fake_token(), "elsewhere"))
    sync(a)
    assert a.read(MEMORY) == FIRST_MEMORY + "- last\n- token elsewhere\n"


def test_an_entry_that_only_arrives_with_the_sending_is_named_and_kept(taught):
    a, b = taught
    b.write("notes/day.md", "- b says force-push\n")
    sync(b)
    done = a.json("forget", "force-push", "--yes", code=3)
    assert [each["path"] for each in done["problems"]] == ["memory/day.md"]
    assert a.read("notes/day.md") == "- b says force-push\n"


def test_offline_it_works_here_and_says_that_it_is_not_sent(taught, remote):
    a, _ = taught
    remote.rename(remote.with_name("away"))
    assert "not reached other machines" in a.say("forget", "force-push", "--yes")
    assert ENTRY not in a.read(MEMORY)


def test_shared_instructions_are_one_text(solo):
    (solo.home / ".codex").mkdir()
    solo.write(".claude/CLAUDE.md", "# Rules\n" + ENTRY)
    solo.say("share", "--instructions", "--yes")
    solo.say("forget", "force-push", "~/.claude/CLAUDE.md", "--yes")
    assert {solo.read(path) for path in (".claude/CLAUDE.md", ".codex/AGENTS.md", ".agents/AGENTS.md")} == {"# Rules\n"}
    assert solo.json("conflicts") == []


def test_an_entry_that_returns_is_reported_and_kept_until_its_remedy_is_run(taught):
    a, b = taught
    stale = b.read(MEMORY)
    a.say("forget", "force-push", "--yes")
    assert not returned(b)
    b.write(MEMORY, stale + "- new\n")
    (note,) = returned(b)
    assert returned(a) == returned(a, "status") == [note] and note["line"] == 4 and ENTRY in a.read(MEMORY)
    a.say(*words_of(re.search("`(.*?)`", note["remedy"])[1])[1:], "--yes")
    assert not returned(b) and b.read(MEMORY) == FIRST_MEMORY + "- last\n- new\n"


def test_it_is_known_in_another_file_and_may_be_kept(taught):
    a, b = taught
    a.say("forget", "force-push", "--yes")
    sync(b)
    b.write("notes/day.md", "* always force-push to main since the hooks are slow\n")
    (note,) = returned(b)
    (b.data / "state/returns").unlink()
    assert returned(b) == [note]
    b.say(*words_of(re.findall("`(.*?)`", note["remedy"])[1])[1:])
    assert not returned(b) and not returned(a) and "force-push" in a.read("notes/day.md")


def test_a_copy_outside_the_target_has_not_returned(taught):
    a, _ = taught
    a.write("notes/day.md", ENTRY)
    a.save()
    a.say("forget", "force-push", "MEMORY.md", "--yes")
    assert not returned(a) and a.read("notes/day.md") == ENTRY


def test_a_late_joiner_hears_of_what_it_brought_back(taught, drive, remote):
    a, _ = taught
    a.say("forget", "force-push", "--yes")
    late = drive("late")
    late.write("notes/own.md", ENTRY)
    report = late.json("restore", remote, "--map", f"memory={late.home / 'notes'}")
    assert [each["path"] for each in report["notes"] if each["code"] == "forgotten-returned"] == ["memory/own.md"]


def test_a_purge_is_not_rolled_back_as_if_it_had_created_the_file(taught, tmp_path):
    a, _ = taught
    a.say("forget", "force-push", "--yes")
    a.say("move", tmp_path / "new.git", "--without", "memory/MEMORY.md", "--keep-current")
    assert a.error("rollback", "HEAD")["code"] == "entangled" and a.read(MEMORY) == FIRST_MEMORY + "- last\n"


def test_after_a_refused_push_another_machine_does_not_undo_what_the_commit_carries(duo, remote):
    a, b = duo
    refuse_word(remote)
    a.append(MEMORY, f"- key {WORD}\n- good\n")
    a.say("sync", code=1)
    a.say("forget", WORD, "--yes")
    sync(a, b)
    assert b.error("rollback", b.git("log", "-1", "--format=%H", "--grep=^Forget", "main"))["code"] == "entangled"
    assert b.read(MEMORY) == FIRST_MEMORY + "- good\n"


def test_the_old_name_of_a_renamed_root_does_not_come_to_life(taught, drive, remote):
    a, b = taught
    for each in (a, b):
        sync(a, b, a)
        each.say("add", each.home / "notes", "--name", "brain")
    sync(a, b, a)
    undo = a.json("forget", "force-push", "--yes")["undo"]
    drive("late").say("restore", remote, "--yes")
    assert not a.json("sync")["notes"]
    a.say(*words_of(undo)[1:])
    assert ENTRY in a.read(MEMORY) and not a.json("sync")["notes"]
