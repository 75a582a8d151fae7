import pytest

from syncd.merge.stale import drops_arrivals

BEFORE = "- likes tea\n"
ARRIVED = BEFORE + "\n## Friday\n- use JUnit 5 for all tests\n- note from laptop\n"


@pytest.mark.parametrize(
    ("written", "dropped"),
    [
        (BEFORE, True),
        ("", True),
        (BEFORE + "- note from desktop\n", True),
        (BEFORE + "\n## Friday\n- my own entry\n", True),
        (ARRIVED + "- more\n", False),
        (BEFORE + "- note from laptop\n", False),
        (BEFORE + "- use JUnit 6 for all tests\n", False),
        (BEFORE + "* Note from laptop, checked\n", False),
        (ARRIVED.replace("\n", "\r\n"), False),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_rewrite_is_stale_when_nothing_that_arrived_is_left(written, dropped, encoding):
    assert drops_arrivals(BEFORE.encode(), ARRIVED.encode(), written.encode(encoding)) == dropped


def test_nothing_is_dropped_when_no_words_arrived():
    assert not drops_arrivals(b"- a\n- b\n", b"- a\n\n", b"- c\n")
    assert not drops_arrivals(b"\0a", b"\0b", b"\0a")


def test_a_separator_or_a_stamp_of_the_writers_own_hides_nothing():
    assert drops_arrivals(b"x", "x\n§\ntheirs".encode(), "x\n§\nmine".encode())
    assert drops_arrivals(b"modified: 1\n", b"modified: 2\n- theirs\n", b"modified: 2\n- mine\n")


def test_an_edit_made_from_the_stale_line_is_a_drop():
    line = "- deploy from the main branch on {}\n"
    assert drops_arrivals(
        line.format("Monday").encode(), line.format("Friday").encode(), line.format("Monday am").encode()
    )
