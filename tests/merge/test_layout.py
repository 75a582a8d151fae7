import codecs
import sys
from itertools import permutations

import pytest

from syncd.merge.encoding import as_text, readable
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


def test_a_colour_code_does_not_hide_a_legacy_encoding():
    assert readable("- José likes \x1b[32mcafé\x1b[0m\n".encode("cp1252")) == "- José likes café\n"


def test_binary_data_is_never_merged():
    versions = b"\x89PNG\0\0\n1\n", b"\x89PNG\0\0\n1\n2\n", b"0\n\x89PNG\0\0\n1\n"
    assert merge_text("notes", *versions, memory=True).data is None
    assert combine("notes", *versions) is None


NOTES = [
    *(f"- {note}\n".encode("gbk") for note in ("喜欢喝茶", "目录", "測試", "用 `x` 啊")),
    *(f"- {note}\n".encode("cp1252") for note in ("café", "it’s", "Größe")),
    *(f"- {note}\n".encode() for note in ("voilà", "茶", "naïve", "plain")),
    "- 日本語のメモだあ\n".encode("shift_jis"),
    "- любит чай\n".encode("cp1251"),
    "- 使用者喜歡喝茶\n".encode("big5"),
    "- 한국어 메모\n".encode("euc_kr"),
    "- вода\n".encode("cp866"),
]


@pytest.mark.parametrize("path", ["MEMORY.md", "hermes/memories/USER.md"])
def test_a_wrong_guess_changes_no_byte(path):
    for old, mine, other in permutations(NOTES, 3):
        merged = merge_text(path, old, old + mine, old + other, memory=True).data
        assert {line.rstrip() for line in (old, mine, other)} <= set(merged.splitlines())


def test_a_guess_that_no_other_version_bears_out_converts_nothing():
    base, russian = b"- tea\n", "- любит чай\n".encode("cp1251")
    assert merge(base, base + russian, base + THEIRS.encode()) == base + THEIRS.encode() + russian
    wide = (base.decode() + THEIRS).encode("utf-16")
    assert merge(base, base + russian, wide) == base + THEIRS.encode() + russian


def test_a_utf8_line_in_a_file_that_is_converted_is_not_converted_again():
    text = "- café\n- Größe\n"
    base = text.encode("cp1252")
    merged = merge_text("MEMORY.md", base, base + "- naïve\n".encode(), text.encode(), memory=True)
    assert merged.data == (text + "- naïve\n").encode()


def test_one_stray_line_leaves_the_rest_of_a_file_utf8():
    assert as_text("- naïve\r\n".encode() + "- café\r\n".encode("cp1252")) == "- naïve\r\n- café\r\n"


def test_unicode_is_read_without_loading_the_detector(monkeypatch):
    monkeypatch.setitem(sys.modules, "charset_normalizer", None)
    assert {readable(save(BASE)) for name, save in SAVED.items() if name != "gbk"} == {BASE}
