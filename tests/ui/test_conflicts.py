import shutil

import pytest

from tests.support import fake_token, files_in, sync

pytestmark = pytest.mark.ui
MEMORY, NOTES = "notes/MEMORY.md", ".claude/skills/one/notes.md"


def clash(pair, encode=str.encode):
    """Returns the words of the current version, and of the one set aside."""
    a, b = pair
    a.write(NOTES, encode("Notes on style.\n\nAnswer briefly\n"))
    sync(a, b)
    for each, words in ((a, "in French"), (b, "用中文")):
        each.write(NOTES, encode(f"Notes on style.\n\nAnswer {words}\n"))
    sync(a, b, a)
    return (
        ("in French", "用中文")
        if b"French" in (a.home / NOTES).read_bytes().replace(b"\0", b"")
        else ("用中文", "in French")
    )


@pytest.mark.parametrize(
    ("button", "kept"), [("Keep the current", [0]), ("Keep the one set aside", [1]), ("Keep both", [0, 1])]
)
def test_a_conflict_is_settled_for_both_machines_and_opened_again(pair, open_page, button, kept):
    a, b = pair
    sides, before = clash(pair), a.read(NOTES)
    you = open_page(a).press("Review", "#attention")
    left, right = (you.page.locator(f".sides .{side}") for side in ("removed", "added"))
    assert (left.inner_text(), right.inner_text()) == tuple(f"Answer {words}" for words in sides)
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    you.press(button).confirm()
    sync(a, b)
    assert [at for at, words in enumerate(sides) if words in b.read(NOTES)] == kept
    assert b.json("conflicts") == []
    you.undo().press("Continue").sees(*sides)
    assert a.read(NOTES) == before


def test_an_edit_is_written_in_the_files_own_encoding(pair, open_page):
    def encode(text):
        return text.replace("\n", "\r\n").encode("utf-16")

    a, _ = pair
    sides = clash(pair, encode)
    you = open_page(a).visit("/conflicts").press("Edit")
    assert all(words in you.page.locator("textarea").input_value() for words in sides)
    you.page.locator("textarea").fill(final := "\n# Notes\n\n- 用法语 & </textarea> +%41\n")
    you.press("Review this version").press("Back to your text").press("Review this version").confirm()
    assert (a.home / NOTES).read_bytes() == encode(final)
    you.press("Continue").sees("Nothing waits for you")


def test_an_edit_of_a_file_that_changed_is_refused_and_its_text_is_kept(pair, open_page):
    a, _ = pair
    clash(pair)
    you = open_page(a).visit("/conflicts").press("Edit")
    you.page.locator("textarea").fill("- Typed with care\n")
    a.append(NOTES, "- Written meanwhile\n")
    you.press("Review this version").sees("It changed since you saw it")
    assert "Written meanwhile" in a.read(NOTES)
    you.press("Back to your text").sees("The file changed after you began", "Written meanwhile")
    assert you.page.locator("textarea").input_value() == "- Typed with care\n"


@pytest.mark.parametrize("button", ["Put back", "Accept"])
def test_held_deletions_are_put_back_or_accepted(pair, open_page, button):
    a, b = pair
    for number in range(12):
        a.add_skill(f"s{number}")
    sync(a, b)
    whole = files_in(a.skills)
    for number in range(12):
        shutil.rmtree(a.skills / f"s{number}")
    left = files_in(a.skills)
    a.call("sync", code=3)
    you = open_page(a).press("Review", "#attention").sees("s11/SKILL.md").press(button).confirm()
    assert files_in(a.skills) == (whole if button == "Put back" else left)
    a.call("sync")
    assert ("claude/skills/s3/SKILL.md" in a.stored()) == (button == "Put back")
    you.undo()
    assert files_in(a.skills) == left if button == "Put back" else "claude/skills/s3/SKILL.md" in a.stored()


@pytest.mark.parametrize("button", ["Put back", "Accept"])
def test_a_broken_skill_is_put_back_or_accepted(pair, open_page, button):
    a, b = pair
    good = a.read(path := ".claude/skills/one/SKILL.md")
    a.write(path, "No frontmatter.\n")
    a.call("sync", code=3)
    open_page(a).visit("/conflicts").sees("name: one", "No frontmatter.").press(button).confirm()
    sync(a, b)
    assert a.read(path) == b.read(path) == (good if button == "Put back" else "No frontmatter.\n")


def test_a_held_secret_is_redacted_on_every_screen_and_cannot_be_accepted(pair, open_page):
    a, _ = pair
    a.append(MEMORY, f"- The deploy key is {fake_token()}\n")
    a.add_skill("three", f"Log in with {fake_token()}\n")
    a.call("sync", code=3)
    you = open_page(a).visit("/conflicts").sees("The deploy key is", "GitHub token")
    assert you.page.get_by_role("button", name="Accept").count() == 0
    for path in ("/", "/conflicts", "/history", "/memory", "/memory?q=key", "/skills", "/skills/one?name=three"):
        assert fake_token()[-20:] not in you.visit(path).page.content()


def test_typed_text_stays_when_the_command_has_ended(pair, open_page):
    clash(pair)
    you = open_page(pair[0]).visit("/conflicts").press("Edit")
    you.page.locator("textarea").fill("My words.\n")
    you.served.process.kill()
    you.page.locator("#offline").wait_for()
    you.page.get_by_role("button", name="Review this version").click()
    assert you.page.locator("textarea").input_value() == "My words.\n"
