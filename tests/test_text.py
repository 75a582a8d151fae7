import pytest

from syncd.text import shorten, width

FAMILY, HEART = "👨\u200d👩\u200d👧", "❤\ufe0f"


@pytest.mark.parametrize(("text", "columns"), [("abc", 3), ("记忆", 4), ("e\u0301", 1), (FAMILY, 2), (HEART, 2)])
def test_width_is_what_a_terminal_shows(text, columns):
    assert width(text) == columns


@pytest.mark.parametrize(
    ("text", "columns", "shown"),
    [
        ("fits", 4, "fits"),
        ("one two", 5, "one…"),
        ("使用中文", 6, "使用…"),
        (FAMILY * 3, 5, FAMILY * 2 + "…"),
        ("bad \udcff byte", 6, "bad \udcff…"),
        ("e" + "\u0301" * 100, 2, "e" + "\u0301" * 7 + "…"),
        ("no room", 0, "…"),
    ],
    ids=ascii,
)
def test_text_is_cut_between_characters(text, columns, shown):
    assert shorten(text, columns) == shown
