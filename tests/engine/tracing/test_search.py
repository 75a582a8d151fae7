import re
import shutil

import pytest

from tests.engine.history.driving import MEMORY, sync
from tests.support import fake_token, skill, words_of


def found(machine, *args):
    return [(each["path"], each["line"], each["text"]) for each in machine.json("search", *args)]


def gone(machine, *args):
    return [each for each in machine.json("search", *args, "--history") if "gone" in each]


def test_memory_and_skills_are_searched_whatever_the_case(solo):
    solo.append(MEMORY, "- Force-push on Fridays\n")
    solo.edit("never FORCE-PUSH")
    in_memory = ("memory/MEMORY.md", 4, "- Force-push on Fridays")
    assert found(solo, "force-push") == [("claude/skills/one/SKILL.md", 8, "never FORCE-PUSH"), in_memory]
    assert found(solo, "force-push", "MEMORY.md") == found(solo, "--regex", r"^- f\S+ on") == [in_memory]
    assert solo.say("search", "fridays") == "memory/MEMORY.md:4: - Force-push on Fridays\n"
    assert found(solo, "force.push") == found(solo, '"scope"') == []
    assert "--history" in solo.say("search", "nowhere")


@pytest.mark.parametrize(
    ("text", "codec", "typed"),
    [
        ("- 部署之前先运行全部测试", "gbk", "运行全部"),
        ("- 部署之前先运行全部测试", "utf-16", "运行全部"),
        ("- Le café est prêt à être servi", "cp1252", "CAFÉ"),
        ("- Le cafe\u0301 est servi", "utf-8-sig", "café"),
        ("- Die Straße — rechts", "utf-8", "STRASSE"),
        ("- Всегда писать тесты", "utf-8", "всегда"),
    ],
)
def test_any_language_and_encoding(solo, text, codec, typed):
    solo.write("notes/other.md", f"# Notes\r\n{text}\r\n".encode(codec))
    solo.save()
    assert found(solo, typed) == [("memory/other.md", 2, text)]
    (solo.home / "notes/other.md").unlink()
    solo.save()
    assert [each["text"] for each in gone(solo, typed)] == [text]


def test_an_ascii_locale_hides_nothing(solo):
    solo.append(MEMORY, "- 运行全部测试\n")
    assert len(found(solo, "运行".encode().decode("ascii", "surrogateescape"))) == 1


def test_words_are_found_across_a_wrapped_line(solo):
    solo.append(MEMORY, "- always deploy\n  on Friday\n")
    assert found(solo, "deploy on friday") == [("memory/MEMORY.md", 4, "- always deploy")]


def test_unsaved_and_broken_edits_are_read_and_nothing_is_saved(solo):
    head = solo.git("rev-parse", "main")
    solo.write("notes/new.md", "- zebra\n")
    solo.write(".claude/skills/one/SKILL.md", "no frontmatter, zebra\n")
    assert [path for path, _, _ in found(solo, "zebra")] == ["claude/skills/one/SKILL.md", "memory/new.md"]
    assert solo.git("rev-parse", "main") == head


def test_a_file_that_is_held_for_a_secret_is_named_and_not_printed(solo):
    solo.append(MEMORY, f"- token {fake_token()}\n")
    shown = solo.say("search", "token")
    assert "memory/MEMORY.md" in shown and "only what is saved" in shown and fake_token() not in shown


def test_a_root_that_is_not_on_this_machine_is_searched(duo):
    a, b = duo
    a.write("work/notes.md", "- the zebra lives elsewhere\n")
    a.say("add", a.home / "work", "--name", "work", "--kind", "memory")
    sync(a)
    b.say("sync", code=0)
    (match,) = b.json("search", "zebra")
    assert (match["path"], match["local_path"]) == ("work/notes.md", None)


def test_what_is_gone_says_when_it_went_and_how_to_get_it_back(duo, clock):
    a, b = duo
    a.append(MEMORY, "- port 6543\n")
    a.say("sync", "-m", "Learn the port")
    sync(b)
    b.write(MEMORY, "# Memory\n\n- first\n- port 80\n")
    b.save()
    a.write("notes/other.md", "- meanwhile\n")
    sync(a)
    b.say("sync", "-m", "Tidy up")
    sync(a)
    assert found(a, "6543") == []
    (match,) = a.json("search", "6543", "--history")
    assert (match["path"], match["line"], match["gone"]["machine"]) == ("memory/MEMORY.md", 4, "b")
    assert "Merge" not in match["gone"]["subject"]
    assert "- port 6543" in a.git("show", f"{match['commit']}:{match['path']}")
    assert a.say(*words_of(match["recover"])[1:]).endswith("- port 6543\n")
    assert [each["text"] for each in a.json("search", "port", "--history")] == ["- port 80", "- port 6543"]


def test_a_line_that_moved_or_came_back_is_not_gone(solo):
    solo.write("notes/old.md", "- zebra one\n")
    solo.append(MEMORY, "- zebra two\n")
    solo.save()
    (solo.home / "notes/old.md").rename(solo.home / "notes/new.md")
    solo.write(MEMORY, "# Memory\n")
    solo.save()
    solo.append(MEMORY, "- zebra two\n")
    solo.save()
    assert gone(solo, "zebra") == []
    (solo.home / "notes/new.md").unlink()
    assert [(each["path"], each["gone"]["commit"]) for each in gone(solo, "zebra")] == [("memory/new.md", None)]


def test_a_target_has_what_it_lost_under_an_earlier_name(solo):
    solo.edit("step a\nstep b\nzebra")
    solo.edit("step a\nstep b")
    (solo.skills / "one").rename(solo.skills / "uno")
    solo.save()
    assert [each["path"] for each in gone(solo, "zebra", "uno")] == ["claude/skills/one/SKILL.md"]
    assert gone(solo, "zebra", "two") == []


def test_a_version_that_was_only_ever_set_aside_is_found(solo):
    solo.write(".claude/skills/one/SKILL.md", "no frontmatter, zebra\n")
    solo.save()
    solo.write(".claude/skills/one/SKILL.md", skill("one", "v2\n"))
    solo.save()
    (match,) = gone(solo, "zebra", "one")
    assert match["path"] == "claude/skills/one/SKILL.md"
    assert solo.say(*words_of(match["recover"])[1:]) == "no frontmatter, zebra\n"


@pytest.mark.parametrize(
    ("args", "code"),
    [
        ((" ",), "bad-input"),
        (("caf\udce9",), "bad-input"),
        (("x" * 3000,), "bad-input"),
        (("--regex", "(unclosed"), "bad-pattern"),
        (("--regex", "(" * 900 + ")" * 900), "bad-pattern"),
        (("--regex", "((a{1000}){1000}){1000}"), "bad-pattern"),
        (("--regex", "(a|aa)+$"), "bad-pattern"),
        (("x", "picture.png"), "not-text"),
        (("x", "no-such-thing"), "unknown-target"),
    ],
)
def test_bad_input_gets_a_cause_and_a_remedy(solo, args, code):
    solo.append(MEMORY, "a" * 200 + "!\n")
    solo.write("notes/picture.png", b"\x89PNG\0\0\0x")
    solo.save()
    error = solo.error("search", *args)
    assert error["code"] == code and error["remedy"]


@pytest.mark.parametrize("args", [("search", "zebra"), ("search", "zebra", "--history"), ("blame", "MEMORY.md")])
def test_matched_text_cannot_drive_the_terminal(solo, args):
    solo.append(MEMORY, "- zebra \x1b]0;title\x07 \x1b[2J \u202e \x9b31m old\n")
    solo.say("backup", "-m", "Add \x1b]0;it\x07")
    solo.write(MEMORY, solo.read(MEMORY).replace("old", "new"))
    solo.save()
    for shown in (solo.say(*args), solo.at_terminal(*args)[1]):
        assert "zebra" in shown and not re.search("\x1b[]]|\x1b.2J|[\x07\x9b\u202e]", shown)


def test_a_deleted_skill_is_found(solo):
    solo.edit("zebra")
    shutil.rmtree(solo.skills / "one")
    solo.save()
    assert [each["line"] for each in gone(solo, "zebra", "one")] == [8]
