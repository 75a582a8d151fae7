"""When deletions look like an accident."""

from __future__ import annotations

WINDOW_SECONDS = 24 * 3600
MANY = 10
_FEW = 3


def should_hold(*, deleted: int, deleted_earlier: int, remaining: int, emptied: bool) -> bool:
    """Counts are assets of one root: going now, gone within the window, and left. `remaining` may stop at MANY."""
    total = deleted + deleted_earlier
    return deleted > 0 and (emptied or total >= MANY or total >= max(_FEW, remaining))


def has_shrunk(before: int, after: int) -> bool:
    """Whether a memory file lost so much that its owner should be told."""
    return before >= 1000 and after <= before // 5
