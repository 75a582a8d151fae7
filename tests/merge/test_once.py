"""Lines that move, seem to move, or reach both sides apart: none comes back or doubles in silence."""

import pytest

from syncd.merge.text import combine, merge_text

DETAILS = "  ```sh\n  # build\n  make\n  ```\n"
TEA, VIM, ZSH, GIT = (f"- the user prefers {name} at work\n" for name in ("tea", "vim", "zsh", "git"))


def merge(base, one, other, path="memory/MEMORY.md"):
    """The text and whether there is a conflict, each way round."""
    results = [
        merge_text(path, base.encode(), ours.encode(), theirs.encode(), memory=True)
        for ours, theirs in ((one, other), (other, one))
    ]
    return [(each.data.decode(), each.conflict) for each in results]


def test_a_deleted_entry_stays_deleted_when_an_entry_like_its_neighbour_is_added():
    old, new = f"- api needs\n{DETAILS}", f"- web needs\n{DETAILS}"
    assert merge(old + TEA, old, TEA + new) == [(new, False)] * 2


def test_nothing_lands_between_a_new_paragraph_and_its_code():
    entry = "tests run with\n\n```\nmake\n```\n"
    for text, _ in merge("## Old\n\n- a\n", f"{entry}\n- a\n", "## Old\n\n- b\n- a\n"):
        assert entry in text
        assert "- b\n" in text


def test_an_entry_moved_on_one_side_and_deleted_on_the_other_is_a_conflict():
    assert merge(TEA + VIM + ZSH, VIM + ZSH + TEA, VIM + ZSH) == [(VIM + ZSH + TEA, True)] * 2


def test_an_entry_moved_to_two_sections_is_a_conflict():
    page = "## A\n{}- a\n- aa\n## B\n{}- b\n## C\n{}- c\n".format
    assert merge(page(TEA, "", ""), page("", TEA, ""), page("", "", TEA)) == [(page("", TEA, TEA), True)] * 2


def test_an_entry_moved_on_one_side_only_is_no_conflict():
    assert merge(TEA + VIM + ZSH, VIM + ZSH + TEA, TEA + GIT + VIM + ZSH) == [(GIT + VIM + ZSH + TEA, False)] * 2


def test_a_json_line_that_was_moved_and_deleted_is_gone():
    assert merge("[1]\n[2]\n[3]\n", "[2]\n[3]\n[1]\n", "[2]\n[3]\n", "m/log.jsonl") == [("[2]\n[3]\n", False)] * 2


def test_a_long_separated_entry_changed_twice_holds_its_other_lines_once():
    merged = merge("editor\nvim", "editor\nvim 8", "editor\nvim 9", "hermes/memories/USER.md")
    assert merged == [("editor\nvim 9\nvim 8", True), ("editor\nvim 8\nvim 9", True)]


def test_with_no_base_an_edited_section_of_a_repeated_title_is_one_section():
    page = f"## Notes\n- first\n\n## Notes\n{TEA}{VIM}{ZSH}"
    assert merge("", page + "- a\n", page + "- b\n")[0] == (page + "- b\n- a\n", False)


@pytest.mark.parametrize("path", ["MEMORY.md", "run.sh"])
def test_keeping_both_sides_does_not_repeat_what_they_share(path):
    both = combine(path, b"- old\n", f"- a\n{TEA}- b\n".encode(), f"- c\n{TEA}- d\n".encode()).decode()
    assert sorted(both.splitlines()) == ["- a", "- b", "- c", "- d", TEA.strip()]


@pytest.mark.parametrize(
    ("path", "shape"), [("MEMORY.md", "## {}\n" + TEA), ("run.sh", "if {}; then\n  echo it did not work out\nfi\n")]
)
def test_keeping_both_sides_keeps_a_line_under_each_of_its_owners(path, shape):
    one, other = shape.format("a"), shape.format("b")
    both = combine(path, b"old\n", one.encode(), other.encode()).decode()
    assert one in both
    assert other in both


def test_a_separated_entry_split_on_one_side_and_edited_on_the_other_is_there_once():
    for text, _ in merge("tea\nvim\nzsh", "tea\n§\nvim\nzsh", "tea\nvim\nzsh\ngit", "hermes/memories/USER.md"):
        assert text == "tea\n§\nvim\nzsh\ngit"


def test_a_deleted_line_that_the_other_side_split_off_is_a_conflict():
    for _, conflict in merge(f"{TEA}{VIM}{ZSH}{GIT}", f"{TEA}{VIM}{ZSH}", f"{TEA}{VIM}{ZSH}§\nnew\n{GIT}"):
        assert conflict
