import pytest

from syncd.merge.text import combine, merge_text

BASE = "# Memory\n\n- likes tea\n- uses vim\n"


def merge(base, ours, theirs, path="memory/MEMORY.md", conflict=False):
    merged = merge_text(path, base.encode(), ours.encode(), theirs.encode(), memory=True)
    assert merged.conflict == conflict
    return merged.data.decode()


APPENDS = {
    "bullets": ("- a\n", "- b\n", "- b\n- a\n"),
    "identical": ("- same\n- a\n", "- b\n- same\n", "- b\n- same\n- a\n"),
    "prefix": ("- a\n- b\n- c\n", "- a\n", "- a\n- b\n- c\n"),
    "subset": ("- b\n", "- a\n- b\n- c\n", "- a\n- b\n- c\n"),
    "reordering": ("- b\n- a\n", "- a\n- b\n", "- a\n- b\n"),
    "plain lines": ("b\na\nc\n", "a\nd\nb\n", "a\nd\nb\nc\n"),
    "shared detail": ("- a\n  done\n", "- b\n  done\n", "- b\n  done\n- a\n  done\n"),
    "shared opening": ("- bug\n  one\n", "- bug\n  two\n", "- bug\n  two\n- bug\n  one\n"),
    "grown entry": ("- a\n  more\n", "- a\n- b\n", "- a\n  more\n- b\n"),
    "paragraphs": ("\nfirst\nall green\n", "\nsecond\nall green\n", "\nsecond\nall green\n\nfirst\nall green\n"),
    "one form": ("Q: a\nA: yes\n", "Q: b\nA: yes\n", "Q: b\nA: yes\nQ: a\nA: yes\n"),
    "fences": (
        "\n```sh\n# a\nmake\n```\n",
        "\n```sh\n# b\nmake\n```\n",
        "\n```sh\n# b\nmake\n```\n\n```sh\n# a\nmake\n```\n",
    ),
    "same command": ("\nA:\n\n```\nx\n```\n", "\nB:\n\n```\nx\n```\n", "\nB:\n\n```\nx\n```\n\nA:\n\n```\nx\n```\n"),
    "same heading": ("\n## Friday\n\n- a\n", "\n## Friday\n\n- b\n", "\n## Friday\n\n- b\n- a\n"),
    "two headings": ("\n## A\n- ok\n", "\n## B\n- ok\n", "\n## B\n- ok\n\n## A\n- ok\n"),
    "stays in its section": ("- a\n", "\n## New\n- b\n", "- a\n\n## New\n- b\n"),
    "subsection": ("\n### Sub\n- a\n", "\n## New\n- b\n", "\n### Sub\n- a\n\n## New\n- b\n"),
    "stays in its entry": ("  - with plugins\n", "- b\n", "  - with plugins\n- b\n"),
    "stays in its list": ("- a\n", "\nA remark.\n", "- a\n\nA remark.\n"),
    "rules": ("\n---\nfirst one\n", "\n---\nsecond one\n", "\n---\nsecond one\n\n---\nfirst one\n"),
    "new table": (
        "\n| k |\n|---|\n| a |\n",
        "\n| k |\n|---|\n| b |\n",
        "\n| k |\n|---|\n| b |\n| a |\n",
    ),
}


@pytest.mark.parametrize(("ours", "theirs", "both"), APPENDS.values(), ids=APPENDS)
def test_two_appends_are_kept_whole_and_once(ours, theirs, both):
    assert merge(BASE, BASE + ours, BASE + theirs) == BASE + both


@pytest.mark.parametrize(("ours", "theirs", "both"), APPENDS.values(), ids=APPENDS)
def test_merging_a_side_in_again_changes_nothing(ours, theirs, both):
    assert merge(BASE, BASE + ours, BASE + both) == BASE + both
    assert merge(BASE, BASE + both, BASE + theirs) == BASE + both


def test_entries_put_on_top_that_open_like_the_one_below_stay_whole():
    def log(*bodies):
        return "# Log\n\n" + "".join(f"### Entry\n```\n{body}\n```\n\n" for body in bodies)

    assert merge(log("old"), log("a", "old"), log("b", "old")) == log("b", "a", "old")


def test_an_entry_added_at_two_places_of_a_section_is_kept_once():
    ours, theirs = BASE + "- new\n", BASE.replace("- likes", "- new\n- likes")
    assert merge(BASE, ours, theirs) == theirs


def test_the_same_words_in_two_sections_are_two_entries():
    base = "## A\n- a\n## B\n- b\n"
    assert merge(base, base + "- ok\n", base.replace("- a\n", "- a\n- ok\n")) == "## A\n- a\n- ok\n## B\n- b\n- ok\n"


def test_a_heading_added_at_two_places_is_kept_once():
    base = "# Log\n\n## Monday\n- m\n"
    merged = merge(base, base + "\n## Friday\n- a\n", "# Log\n\n## Friday\n- b\n\n## Monday\n- m\n")
    assert merged == "# Log\n\n## Friday\n- b\n- a\n\n## Monday\n- m\n"


def test_edits_of_adjacent_lines_are_no_conflict():
    assert merge(BASE, BASE.replace("tea", "coffee"), BASE.replace("vim", "emacs")) == (
        "# Memory\n\n- likes coffee\n- uses emacs\n"
    )


@pytest.mark.parametrize("edited", ["- uses vim 9\n", "- quite another thing\n", "- new\n  ```\n  code\n  ```\n"])
def test_an_edit_of_the_last_line_and_an_append_are_no_conflict(edited):
    edit, append = BASE.replace("- uses vim\n", edited), BASE + "- b\n"
    assert merge(BASE, edit, append) == merge(BASE, append, edit) == edit + "- b\n"


def test_a_line_changed_twice_stays_twice_and_is_a_conflict():
    ours, theirs = BASE.replace("tea", "coffee"), BASE.replace("tea", "water")
    merged = merge(BASE, ours, theirs, conflict=True)
    assert merged == "# Memory\n\n- likes water\n- likes coffee\n- uses vim\n"
    assert combine("MEMORY.md", BASE.encode(), merged.encode(), theirs.encode()) == merged.encode()


def test_an_edited_line_outlives_its_deletion():
    edit, deletion = BASE.replace("tea", "green tea"), BASE.replace("- likes tea\n", "")
    assert merge(BASE, edit, deletion, conflict=True) == merge(BASE, deletion, edit, conflict=True) == edit


def test_an_edited_entry_outlives_its_deletion_whole():
    base = BASE + "- deploy\n  - from main\n  - on Monday\n"
    edit = base.replace("from main", "from main only")
    assert merge(base, edit, BASE, conflict=True) == merge(base, BASE, edit, conflict=True) == edit


def test_different_lines_of_one_entry_merge():
    base = BASE + "- deploy\n  - from main\n  - on Monday\n"
    ours, theirs = base.replace("deploy", "deploy often"), base.replace("  - from main\n", "")
    assert merge(base, ours, theirs) == BASE + "- deploy often\n  - on Monday\n"


def test_neighbouring_edits_in_a_log_of_plain_lines_merge():
    assert merge("one\ntwo\nsix\n", "one!\ntwo\nsix\n", "one\n- new\ntwo!\nsix\n") == "one!\n- new\ntwo!\nsix\n"


def test_a_plain_line_deleted_beside_an_append_stays_deleted():
    assert merge("one\n", "", "one\ntwo\n") == "two\n"


def test_a_deletion_beside_an_append_holds():
    assert merge(BASE, BASE.replace("- uses vim\n", ""), BASE + "- b\n") == "# Memory\n\n- likes tea\n- b\n"


def test_a_missing_final_newline_glues_nothing():
    assert merge("- x", "- x\n- a", "- x\n- b") == "- x\n- b\n- a"
    assert merge("- x", "- x\n- a\n", "- x\n- b") == "- x\n- b\n- a\n"


def test_files_with_no_base_are_joined_section_by_section():
    ours, theirs = "# M\n\n## A\n- x\n- a\n\n## B\n- y\n", "# M\n\n## B\n- y\n- b\n\n## A\n- x\n"
    assert merge("", ours, theirs) == "# M\n\n## B\n- y\n- b\n\n## A\n- x\n- a\n"


def test_logs_of_plain_lines_with_no_base_share_their_common_lines():
    assert merge("", "# M\n\nx\na\n", "# M\n\nx\nb\n") == "# M\n\nx\nb\na\n"


def test_json_lines_are_entries():
    assert merge('{"n":0}\n', '{"n":0}\n{"n":1}\n{"n":2}\n', '{"n":0}\n{"n":2}\n', "m/log.jsonl") == (
        '{"n":0}\n{"n":2}\n{"n":1}\n'
    )


@pytest.mark.parametrize("path", ["m/SKILL.md", "m/run.sh", "m/state.json", "m/state.yaml"])
def test_only_prose_gets_the_rules_for_memory(path):
    assert merge_text(path, b"x\n", b"x\na\n", b"x\nb\n", memory=True).data is None


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "both"),
    [
        ("", "a", "b", "b|a"),
        ("x", "x|a", "x|b", "x|b|a"),
        ("x|y", "y|a", "x|y|a|b", "y|a|b"),
        ("x", "x|a\nshared\n", "x|b\nshared", "x|b\nshared|a\nshared"),
        ("one\ntwo", "one!\ntwo", "one\ntwo!", "one!\ntwo!"),
        ("x|y", "x", "y", ""),
    ],
)
def test_hermes_memory_keeps_its_exact_format(base, ours, theirs, both):
    versions = [text.replace("|", "\n§\n") for text in (base, ours, theirs)]
    assert merge(*versions, path="hermes/memories/USER.md") == both.replace("|", "\n§\n")


def test_separated_entries_are_known_by_their_content_elsewhere():
    assert merge("x", "x\n§\na", "x\n§\nb") == "x\n§\nb\n§\na"


def test_a_separated_entry_changed_twice_stays_twice():
    assert merge("uses vim", "uses vim 8", "uses vim 9", "hermes/memories/USER.md", True) == "uses vim 9\n§\nuses vim 8"
