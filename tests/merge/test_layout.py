import codecs

import pytest

from syncd.merge.encoding import readable
from syncd.merge.text import combine, merge_text

BASE, OURS, THEIRS = "# 记忆\n- 喜欢喝茶\n", "- 使用中文回答\n", "- 测试要先写\n"
SAVED = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "gbk": lambda text: text.encode("gbk"),
    "utf-16": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-le"),
}


def merge(base, ours, theirs):
    merged = merge_text("MEMORY.md", base, ours, theirs, memory=True)
    assert not merged.conflict
    return merged.data


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_keeps_the_way_it_was_saved(save):
    assert merge(save(BASE), save(BASE + OURS), save(BASE + THEIRS)) == save(BASE + THEIRS + OURS)
    assert merge(b"", save(BASE + OURS), save(BASE + THEIRS)) == save(BASE + THEIRS + OURS)


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_conversion_on_either_side_is_one_more_change(save):
    both = BASE + THEIRS + OURS
    assert merge(BASE.encode(), save(BASE + OURS), (BASE + THEIRS).encode()) == save(both)
    assert merge(save(BASE), save(BASE + OURS), (BASE + THEIRS).encode()) == both.encode()


def test_mixed_line_ends_stay_with_their_lines():
    assert merge(b"- x\r\n- y\n", b"- x\r\n- y\n- a\r\n", b"- x\r\n- y\n- b\n") == b"- x\r\n- y\n- b\n- a\r\n"


def test_bytes_in_no_known_encoding_are_carried_exactly():
    base, stray = BASE.encode(), OURS.encode("gbk")
    merged = merge(base, base + stray, base + THEIRS.encode())
    assert merged == base + THEIRS.encode() + stray
    assert readable(merged) == BASE + THEIRS + OURS


def test_text_that_the_old_encoding_cannot_hold_makes_it_utf8():
    ours = "- café\n- a\n".encode("cp1252")
    assert merge("- café\n".encode(), ours, "- café\n- 茶\n".encode()) == "- café\n- 茶\n- a\n".encode()


def test_a_stray_nul_or_colour_code_leaves_a_file_text():
    base = b"- the build printed \x1b[32mok\x1b[0m\0 and then stopped for no reason at all\n"
    assert merge(base, base + b"- a\n", base + b"- b\n") == base + b"- b\n- a\n"
    assert readable(base) == "- the build printed ok and then stopped for no reason at all\n"


def test_binary_data_is_never_merged():
    versions = b"\x89PNG\0\0\n1\n", b"\x89PNG\0\0\n1\n2\n", b"0\n\x89PNG\0\0\n1\n"
    assert merge_text("notes", *versions, memory=True).data is None
    assert combine("notes", *versions) is None
