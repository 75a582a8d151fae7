"""Serves each target on a thread of its own, so that none waits for another."""

from __future__ import annotations

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Generic, TypeVar, cast

from syncd.progress import Progress
from syncd.sync.proof import Target
from syncd.workers import Worker

T = TypeVar("T")
_WAKE_SECONDS = 1


class Errand(Generic[T]):
    """Work for one target. It gets that target with a workspace of its own."""

    def __init__(self, target: Target, work: Callable[[Target], T], *, after: float = 0, shows: bool = False) -> None:
        """It starts `after` so many seconds. With `shows` it moves the progress bar."""
        self.target, self._work, self.not_before = target, work, time.monotonic() + after
        self._own = target.workspace.fork(target.workspace.progress if shows else Progress())
        self.returned: T | None = None
        self._raised: BaseException | None = None
        self.has_ended = False

    def run(self) -> None:
        try:
            self.returned = self._work(replace(self.target, workspace=self._own))
        except Exception as error:
            self._raised = error
        finally:
            self._own.store.close()

    def hand_in(self) -> None:
        """Gives its findings to the workspace that sent it, or raises what it raised."""
        if self._raised:
            raise self._raised
        self.target.workspace.note_once(*self._own.notes)
        self.target.workspace.problems += [each for each in self._own.problems if each not in self._own.dropped]


class Lanes:
    """A lane has a thread only while it has errands, and never more than one, however long its target hangs."""

    def __init__(self, changed: threading.Condition | None = None) -> None:
        self._changed = changed or threading.Condition()
        self._queues: dict[Target, dict[Hashable, Errand[Any]]] = defaultdict(dict)
        self._workers: dict[Target, Worker[None]] = {}
        self._ended: list[Errand[Any]] = []

    def __enter__(self) -> Lanes:
        return self

    def __exit__(self, *_: object) -> None:
        self.give_up()

    def send(self, errand: Errand[T], kind: Hashable = None) -> Errand[T]:
        """It takes the place of an errand of its kind that has yet to start, and starts no later than that would."""
        target = errand.target
        with self._changed:
            if waiting := self._queues[target].get(kind):
                errand.not_before = min(errand.not_before, waiting.not_before)
            self._queues[target][kind] = errand
            if target not in self._workers:
                self._workers[target] = Worker(lambda: self._serve(target))
            self._changed.notify_all()
        return errand

    def _serve(self, target: Target) -> None:
        while errand := self._next(target):
            errand.run()
            with self._changed:
                errand.has_ended = True
                self._ended.append(errand)

    def _next(self, target: Target) -> Errand[Any] | None:
        with self._changed:
            self._changed.notify_all()
            while queue := self._queues[target]:
                kind = min(queue, key=lambda kind: queue[kind].not_before)
                if (wait := queue[kind].not_before - time.monotonic()) <= 0:
                    return queue.pop(kind)
                self._changed.wait(wait)
            del self._queues[target], self._workers[target]
        return None

    def is_busy(self, target: Target) -> bool:
        return target in self._workers

    def wait(self, errands: Iterable[Errand[Any]], until: Callable[[], float] = lambda: math.inf) -> bool:
        """Whether they ended before the time that `until` gives. If so, every errand that has ended hands in."""
        with self._changed:
            for errand in errands:
                while not errand.has_ended:
                    if (left := until() - time.monotonic()) <= 0:
                        return False
                    self._changed.wait(min(left, _WAKE_SECONDS))
            while self._ended:
                self._ended.pop(0).hand_in()
        return True

    def give_up(self) -> None:
        with self._changed:
            for queue in self._queues.values():
                queue.clear()
            workers = list(self._workers.values())
            self._changed.notify_all()
        for worker in workers:
            worker.give_up()


def side_by_side(targets: Sequence[Target], work: Callable[[Target], T]) -> dict[Target, T]:
    with Lanes() as lanes:
        errands = [lanes.send(Errand(target, work, shows=target == targets[0])) for target in targets]
        lanes.wait(errands)
    return {errand.target: cast(T, errand.returned) for errand in errands}
