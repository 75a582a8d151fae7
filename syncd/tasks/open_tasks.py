"""The tasks that agents have open, one small file each. Hooks import this while an agent waits, so it stays light."""

from __future__ import annotations

import contextlib
import os
import time
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from syncd.places import Places
from syncd.state.file import Slips
from syncd.store.head import glance_at_main

if TYPE_CHECKING:
    from syncd.workspace import Workspace

TASK_SECONDS = 3600
"""An interrupted agent never says that it is done, so a task counts as open for this long at most."""
BRIEF_SECONDS = 60
"""For a session that has had no prompt yet, and for a task whose summary is on its way."""
_KEPT_SECONDS = 86400


class Task(NamedTuple):
    key: str
    cwd: str
    head: str
    """Where `main` stood at the start; empty if there was no commit yet."""
    until: float

    @property
    def is_by_hand(self) -> bool:
        return self.key.startswith("folder-")


def is_open(places: Places) -> bool:
    return bool(every(places))


def is_urgent(workspace: Workspace, paths: Collection[str] | None) -> bool:
    """Whether these repository paths, or with None any root, hold a newly completed ledger line or a new summary."""
    from syncd.tasks.file_summaries import on_disk

    return any(on_disk(workspace, paths))


def key_for(agent: str | None, session: str, cwd: str) -> str:
    """Without a session, a task is known by its folder."""
    kind, name = ("session", f"{agent} {session}") if session else ("folder", cwd)
    return f"{kind}-{zlib.crc32(name.encode('utf-8', 'backslashreplace')):08x}"


def every(places: Places) -> list[Task]:
    now = time.time()
    return [task for task in _all(places) if now < task.until <= now + TASK_SECONDS + 1]


def start(places: Places, key: str, cwd: str, *, brief: bool = False) -> None:
    """A brief start leaves a running task alone: a session also starts anew when its context is compacted."""
    for task in _all(places):
        if task.key == key and brief and task.until > time.time():
            return
        if task.until < time.time() - _KEPT_SECONDS:
            forget(places, task)
    _write(
        places, Task(key, cwd, glance_at_main(places.store), time.time() + (BRIEF_SECONDS if brief else TASK_SECONDS))
    )


def find(places: Places, key: str, cwd: str) -> Task | None:
    """The task of this key, however long it took. A caller with no session may have gone into a subfolder."""
    tasks = _all(places)
    if own := next((task for task in tasks if task.key == key), None):
        return own
    return at(places, cwd, "folder-") if key.startswith("folder-") else None


def at(places: Places, cwd: str, kinds: str | tuple[str, ...] = ("folder-", "session-")) -> Task | None:
    """The latest open task that was started in this folder or above it."""
    near = [task for task in every(places) if task.key.startswith(kinds) and Path(cwd).is_relative_to(task.cwd)]
    return max(near, key=lambda task: (len(task.cwd), task.until), default=None)


def hand_over(places: Places, key: str, cwd: str) -> Task:
    """Keeps the daemon waiting until the summary is committed, and frees the key for the session's next task."""
    task = find(places, key, cwd)
    opened = task or Task("", cwd, "", 0)
    closing = opened._replace(key=f"done-{os.urandom(6).hex()}", until=time.time() + BRIEF_SECONDS)
    _write(places, closing)
    if task:
        forget(places, task)
    return closing


def forget(places: Places, task: Task) -> None:
    _slips(places).remove(task.key)


def _slips(places: Places) -> Slips:
    """Losing one costs only the grouping of commits."""
    return Slips(places.data / "tasks")


def _all(places: Places) -> list[Task]:
    found = []
    for key, values in _slips(places).read().items():
        with contextlib.suppress(ValueError, TypeError, OverflowError):
            cwd, head, until = values
            found.append(Task(key, str(cwd), str(head), float(until)))
    return found


def _write(places: Places, task: Task) -> None:
    _slips(places).write(task.key, [task.cwd, task.head, task.until])
