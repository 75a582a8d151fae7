"""When deletions look like an accident."""

from __future__ import annotations

WINDOW_SECONDS = 24 * 3600
MANY = 10
FEW = 3
_NOTHING = b" \t\r\n\0\xef\xbb\xbf"


def should_hold(*, deleted: int, deleted_earlier: int, remaining: int, emptied: bool) -> bool:
    """Counts are assets of one root: going now, gone within the window, and left. `remaining` may stop at MANY."""
    total = deleted + deleted_earlier
    return deleted > 0 and (emptied or total >= MANY or total >= max(FEW, remaining))


def is_blank(data: bytes) -> bool:
    """Whether a file holds nothing but white space, or the zeros that a crash leaves."""
    return not data[:64].strip(_NOTHING) and not data.strip(_NOTHING)


def has_shrunk(before: int, after: int) -> bool:
    """Whether a memory file lost so much that its owner should be told."""
    return before >= 1000 and after <= before // 5
