"""Bounds every wait for one destination: for its disk, for work on that disk, and for another visitor."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from syncd import locks
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.model import Address, Role
from syncd.state.file import Stamp
from syncd.workers import Worker

SUMMARIES_FOLDER = "task-summaries"
SUMMARIES = os.path.join(SUMMARIES_FOLDER, "SUMMARIES.md")
T = TypeVar("T")
_LONGEST_TURN = 600
_MOST_STUCK = 3
_given_up: dict[str, list[Worker[Any]]] = {}
"""Per location, the threads of this process that a system call may still hold."""


class Deadline:
    def __init__(self, address: Address, folder: Path, patience: float, *, is_far: bool) -> None:
        """`folder` has this machine's notes about it. One that `is_far` lies on another disk than the user's files."""
        self._location, self._folder, self.patience, self.is_far = address.location, folder, patience, is_far
        self._own_part = os.path.join(address.location, "syncd" if address.role is Role.FOLDER else "")
        self._silent = folder / "silent"

    @property
    def was_silent(self) -> bool:
        """Whether the last visit timed out. Then nothing waits for it that can do without."""
        return self._silent.exists()

    def expired(self) -> SyncdError:
        is_path = os.path.isabs(self._location)
        return SyncdError(
            Code.TIMEOUT,
            f"{'its disk' if is_path else 'the server'} did not answer for {self.patience:g} seconds",
            f"check {'that disk' if is_path else 'the network and the server'}, or raise `network_timeout` if it is "
            "only slow",
        )

    def answers(self, seconds: float) -> bool:
        """Where a thread is stuck, it takes an answer from every file, so that others do not join that one."""
        stuck = [each for each in _given_up.get(self._location, ()) if not each.has_ended]
        if not (self.is_far or stuck):
            return True
        from syncd.destinations.knock import answers

        paths, lock = [self._location, os.path.join(self._location, SUMMARIES)], self._folder / "knock.lock"
        return len(stuck) < _MOST_STUCK and answers(paths, seconds, lock, every_file_in=self._own_part if stuck else "")

    def require_answer(self) -> None:
        """Comes before anything else touches its disk."""
        with self._noting_silence():
            if not self.answers(self.patience):
                raise self.expired()

    def watch(self, work: Callable[[], T], is_excused: Callable[[], bool], on_giving_up: Callable[[], None]) -> T:
        """Does work on its disk, and gives that up if it stands still. Over a network, git keeps the deadline."""
        if not os.path.isabs(self._location):
            return work()
        worker, has_ended = Worker(work), False
        with self._noting_silence():
            try:
                if not (has_ended := worker.wait(self.patience, is_excused)):
                    raise self.expired()
            finally:
                if not has_ended:
                    worker.give_up()
                    on_giving_up()
                    others = _given_up.get(self._location, ())
                    _given_up[self._location] = [each for each in (*others, worker) if not each.has_ended]
        return worker.result()

    @contextlib.contextmanager
    def _noting_silence(self) -> Iterator[None]:
        try:
            yield
        except SyncdError as error:
            if error.code == Code.TIMEOUT:
                with contextlib.suppress(OSError):
                    Stamp(self._silent).write(time.time())
            raise

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """The destination's lock, once its disk has answered."""
        self.require_answer()
        with contextlib.ExitStack() as stack:
            self._take_lock(stack)
            before = Stamp(self._silent).read()
            try:
                with self._noting_silence():
                    yield
            finally:
                if before and before == Stamp(self._silent).read():
                    self._silent.unlink(missing_ok=True)
                    _given_up.pop(self._location, None)

    def _take_lock(self, stack: contextlib.ExitStack) -> None:
        """If the visit before this one times out, so does this one, or each in a queue would wait its own time."""
        began, before, is_held = time.monotonic(), Stamp(self._silent).read(), False
        while not is_held:
            try:
                stack.enter_context(locks.hold(self._folder / "lock", wait=0.1))
                is_held = True
            except locks.Busy:
                if time.monotonic() - began > _LONGEST_TURN:
                    raise
            now, is_late = Stamp(self._silent).read(), time.monotonic() - began > self.patience
            if now and (now != before or is_late):
                raise self.expired()
