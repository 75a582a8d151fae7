"""What the disk held before syncd's last few writes. Hooks import this while an agent waits, so it stays light."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path

from syncd.state.file import Slips

_MOST_KEPT = 50


def note(data: Path, head: str | None, base: str | None) -> None:
    slips = Slips(data / "recent-writes")
    with contextlib.suppress(OSError):
        slips.write(str(time.time_ns()), [head or "", base or ""])
        for old in sorted(slips.read())[:-_MOST_KEPT]:
            slips.remove(old)


def first_since(data: Path, moment: float) -> tuple[str, str] | None:
    """`main`, and the tree of what the disk held."""
    for key, value in sorted(Slips(data / "recent-writes").read().items()):
        with contextlib.suppress(TypeError, ValueError):
            head, base = value
            if moment <= int(key) / 1e9 <= time.time():
                return str(head), str(base)
    return None
