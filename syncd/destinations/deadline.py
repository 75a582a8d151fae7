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
from syncd.destinations.urls import as_path
from syncd.disks import Disks
from syncd.errors import SyncdError
from syncd.model import Address, Role
from syncd.state.file import Stamp
from syncd.text import slug
from syncd.workers import Worker

SUMMARIES_FOLDER = "task-summaries"
SUMMARIES = os.path.join(SUMMARIES_FOLDER, "SUMMARIES.md")
T = TypeVar("T")
_LONGEST_TURN = 600
_MOST_STUCK = 3
_given_up: dict[tuple[str, str | None], list[Worker[Any]]] = {}
"""Per location and disk, the threads of this process that a system call may still hold."""


class Deadline:
    def __init__(self, address: Address, folder: Path, patience: float, disks: Disks) -> None:
        """`folder` has this machine's notes about it."""
        self._location, self._folder, self.patience = as_path(address.location), folder, patience
        self._disk = disks.far_disk_of(self._location)
        self.is_far = self._disk is not None
        self._own_part = os.path.join(self._location, "syncd" if address.role is Role.FOLDER else "")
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
        stuck = self._stuck()
        if not (self.is_far or stuck):
            return True
        if len(stuck) >= _MOST_STUCK and self.was_silent:  # until another process has reached it
            return False
        from syncd.destinations.knock import answers

        paths = [self._location, os.path.join(self._location, SUMMARIES)]
        lock = self._folder / f"knock-{slug(self._disk or 'near')}.lock"
        return answers(paths, seconds, lock, every_file_in=self._own_part if stuck else "")

    def _stuck(self) -> list[Worker[Any]]:
        return [each for each in _given_up.get((self._location, self._disk), ()) if each.is_alive]

    def require_answer(self) -> None:
        """Comes before anything else touches its disk."""
        with self._noting_silence():
            if not self.answers(self.patience):
                raise self.expired()

    def watch(
        self, work: Callable[[], T], is_excused: Callable[[], bool], on_giving_up: Callable[[], None], briefly: float
    ) -> T:
        """Does work on its disk, and gives that up if it stands still. Over a network, git keeps the deadline.

        `briefly`, unless 0, is a shorter wait. A disk that misses it may only be busy or asleep, so nothing is noted.
        """
        if not os.path.isabs(self._location):
            return work()
        worker, has_ended = Worker(work), False
        with contextlib.nullcontext() if briefly else self._noting_silence():
            try:
                if not (has_ended := worker.wait(briefly or self.patience, is_excused)):
                    raise self.expired()
            finally:
                if not has_ended:
                    worker.give_up()
                    on_giving_up()
                    _given_up[self._location, self._disk] = [*self._stuck(), worker]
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
            if Stamp(self._silent).read() not in (0, before):
                raise self.expired()
