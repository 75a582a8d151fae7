"""What goes when an entry is taken out of a memory file, and that nothing else does."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncd.merge.entries import Page

LONG = "The staging database is rebuilt every night from the latest dump of"


def without(data, word="X", path="MEMORY.md"):
    page = Page(path, data)
    return page.without(page.choose(lambda entry: word in page.text(entry))[0])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("- a\n- X\n- b\n", "- a\n- b\n"),
        ("- a\n- b\n  more X\n  - below\n\n  ```\n- code\n  ```\n- c\n", "- a\n- c\n"),
        ("1. a\n2. X\n3. b\n", "1. a\n3. b\n"),
        ("# M\n\nOne.\n\nThe X is\nwrapped here.\n\nTwo.\n", "# M\n\nOne.\n\nTwo.\n"),
        (f"{LONG}\nX, so nothing stays.\n\nTwo.\n", "Two.\n"),
        ("One.\n\nX.\n", "One.\n"),
        ("fact one\nfact X\nfact three\n", "fact one\nfact three\n"),
        ("Use tabs\nNever X.\nPrefer uv\n", "Use tabs\nPrefer uv\n"),
        (f"{LONG}\n{LONG} X\n", f"{LONG}\n"),
        (f"09:00 {LONG}\n10:00 X.\n", f"09:00 {LONG}\n"),
        ("- a\nuses X\n", "- a\n"),
        ("Rules:\n- a\n- X\n", "Rules:\n- a\n"),
        ("Rules of X:\n- a\n", "Rules of X:\n- a\n"),
        ("- a\n\nNever on X:\n\n- drop\n", "- a\n\nNever on X:\n\n- drop\n"),
        ("Push with **X**\n\nOther.\n", "Other.\n"),
        ("**X**\n\nDo this.\n", "**X**\n\nDo this.\n"),
        ("On X:\n\n- X\n\nOther.\n", "Other.\n"),
        ("X\n====\n\n- a\n", "X\n====\n\n- a\n"),
        ("X\n---\n- X\n\nNext\n---\n- a\n", "Next\n---\n- a\n"),
        ("- Avoid X\nnpm test must pass\n", "npm test must pass\n"),
        ("| k | v |\n|---|---|\n| a | X |\n| b | 2 |\n", "| k | v |\n|---|---|\n| b | 2 |\n"),
        ("| X | v |\n|---|---|\n| a | 1 |\n", "| X | v |\n|---|---|\n| a | 1 |\n"),
        ("# M\n\n## X\n- a\n", "# M\n\n## X\n- a\n"),
        ("# M\n\n## X\n- X again\n\n## Next\n- b\n", "# M\n\n## Next\n- b\n"),
        ("# M\n\n## Topic\n- X\n\n## Next\n", "# M\n\n## Topic\n\n## Next\n"),
        ("- a\n\n---\n\n- X\n\n---\n- b\n", "- a\n\n---\n\n---\n- b\n"),
        ("---\nname: n\ndescription: >\n  about X\ntype: t\n---\n\nX.\n", "---\nname: n\ntype: t\n---\n"),
        ("a\n§\nX\nmore\n§\nb", "a\n§\nb"),
        ("a\n§\nX", "a"),
        ("X\n§\nX\n§\nb", "b"),
        ("- a\r\n- X\n- b\r\n", "- a\r\n- b\r\n"),
        ("- a\n- X", "- a"),
        ("- X\n", ""),
    ],
)
def test_a_whole_entry_goes_with_one_gap(before, after):
    assert without(before.encode()).decode() == after


def test_each_json_line_is_an_entry():
    assert without(b'{"a": 1}\n{"b": "X"}\n{"c": 3}\n', path="log.jsonl") == b'{"a": 1}\n{"c": 3}\n'


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "utf-16-be", "gbk"])
def test_the_encoding_stays(codec):
    kept = "# 记忆\r\n- 用户喜欢使用制表符缩进代码\r\n"
    assert without((kept + "- 部署之前先运行全部测试\r\n").encode(codec), "部署") == kept.encode(codec)


def test_lines_of_two_encodings_keep_their_bytes():
    kept = "- café\n- naïve\n".encode() + "- 用户喜欢使用制表符缩进代码\n".encode("gbk")
    assert without(b"- X\n" + kept) == kept


def test_an_entry_is_known_again_in_another_dress():
    digests = [
        (page := Page("MEMORY.md", text)).digest(page.entries[0])
        for text in (b"- Never push on Friday.\n", b"1. never push\r\n   on friday\r\n", b"- Never push on Monday.\n")
    ]
    assert digests[0] == digests[1] != digests[2]


LINES = (
    "",
    "",
    "- a",
    "- X",
    "  b",
    "  X",
    "# H",
    "## X",
    "c.",
    "D",
    "X:",
    "```",
    "---",
    "| X |",
    "|---|",
    "§",
    "k: X",
)


@given(st.lists(st.sampled_from(LINES), max_size=12))
def test_only_what_was_shown_goes(lines):
    page = Page("MEMORY.md", "".join(line + "\n" for line in lines).encode())
    going, _ = page.choose(lambda entry: "X" in page.text(entry))
    if going:
        shown = {number for entry in going for number in range(entry.start, entry.end)}
        expected = [line for number, line in enumerate(lines) if number not in shown and line not in ("", "§")]
        assert [line for line in page.without(going).decode().split("\n") if line not in ("", "§")] == expected
