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


def test_keeping_both_sides_drops_no_copy_of_a_line_that_one_side_has_twice():
    line = b"- Restart the server and wait for its log\n"
    base = b"- Build\n## Later\n- Ship\n"
    current = b"- Build\n" + line + b"## Later\n- Ship\n" + line
    assert combine("SKILL.md", base, current, b"- Build\n- Ship\n").count(line) == 2


def test_an_entry_that_both_added_stands_once_where_one_side_removed_the_headings():
    for text, _ in merge("## One\n## Two\n", TEA, f"{TEA}## One\n{VIM}"):
        assert sorted(text.splitlines(keepends=True)) == [TEA, VIM]


@pytest.mark.parametrize("base", ["", "Old.\n"])
@pytest.mark.parametrize("leads", [("Always:", "Never:"), ("**Staging**", "**Production**")])
def test_one_line_that_the_sides_added_to_different_lists_stays_in_both(base, leads):
    lists = [f"{lead}\n{TEA}" for lead in leads]
    for text, _ in merge(base, *(f"Old.\n\n{each}" for each in lists)):
        assert all(each in text for each in lists)


@pytest.mark.parametrize("gap", ["", "\n  "])
def test_entries_that_only_open_alike_both_stay_whole(gap):
    entries = [f"{TEA}{gap}in the morning.\n", f"{TEA}{gap}unless there is coffee.\n"]
    for text, _ in merge("- Old\n", f"- Old\n{entries[0]}- Apples\n", f"- Old\n{entries[1]}- Pears\n"):
        assert all(each in text for each in entries)


@pytest.mark.parametrize("old", ["", VIM])
@pytest.mark.parametrize(
    "page",
    [
        "Staging:\n- one\n{}\nProduction:\n- two\n{}",
        "Staging:\n\n- one\n{}\nProduction:\n\n- two\n{}",
        "Staging\n---\n- one\n{}\nProduction\n---\n- two\n{}",
        "---\nlikes:\n- one\n{}---\n\n- two\n{}",
    ],
)
def test_one_change_to_each_of_two_lists_is_made_in_both(page, old):
    merged = merge(page.format(old, old), page.format(TEA, old), page.format(old, TEA))
    assert [text for text, _ in merged] == [page.format(TEA, TEA)] * 2


@pytest.mark.parametrize("label", ["Production:\n\n", "Production\n---\n", "---\n", "## Production\n"])
@pytest.mark.parametrize("first", ["- one\n{}- two\n", "- one\n- two\n{}", "- one\n- two\n\nStaging\n---\n{}"])
def test_an_entry_that_one_side_added_to_a_new_list_does_not_leave_either_in_silence(first, label):
    base = "- one\n- two\n"
    for text, conflict in merge(base, first.format(TEA), f"{base}\n{label}{TEA}"):
        assert conflict or text.count(TEA) == 2


def test_keeping_both_sides_of_a_script_tells_its_labelled_blocks_apart():
    page, line = "  # staging:\n{}echo a\n  # production:\n{}echo b\n".format, "systemctl restart the worker now\n"
    versions = (each.encode() for each in (page("", ""), page(line, ""), page("", line)))
    assert combine("run.sh", *versions).decode() == page(line, line)


@pytest.mark.parametrize("base", ["- one\n", f"{TEA}- one\n"])
@pytest.mark.parametrize("entry", [TEA, "Deploys need **two approvals**\n", f"Steps:\n\n{TEA}"])
def test_an_entry_below_two_new_labels_does_not_leave_either_in_silence(base, entry):
    for text, conflict in merge(base, *(f"{base}\n**{label}**\n\n{entry}" for label in ("Staging", "Production"))):
        assert conflict or text.count(entry) == base.count(entry) + 2


def test_a_log_whose_entries_share_a_line_grows_at_the_top_without_a_conflict():
    first, second, third, fourth = (f"Status: done\nTask: {name}\n---\n" for name in ("tea", "vim", "zsh", "git"))
    base = second + first
    assert merge(base, third + base, fourth + base) == [(fourth + third + base, False), (third + fourth + base, False)]
