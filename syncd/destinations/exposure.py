"""Keeps a first plain push from a repository that anyone can read, and notices when one becomes so."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from syncd.codes import Code
from syncd.destinations.base import Context, NotHeld
from syncd.destinations.urls import is_path
from syncd.errors import SyncdError
from syncd.model import Address, Role
from syncd.state.kinds import Answer, Exposure, Probed
from syncd.store.commits import tree_of
from syncd.store.trees import Trees

if TYPE_CHECKING:
    from syncd.destinations.anonymous import AnonymousRead

_RECHECK_SECONDS = 300
_LONGEST_RECHECK = 5
_GLANCE = 0.1
_SILENCE_STANDS, _SILENCE_STANDS_AT_FIRST = 86400, 300
"""For how long after a read got no answer the next ones are hardly waited for."""

MAKE_PRIVATE = "make the repository private"


class Public(SyncdError):
    def __init__(self, *, is_new: bool = False, path: str = "") -> None:
        """One that `is_new` is not in the config yet."""
        how = "repeat the command with --yes" if is_new else "run `syncd backup --yes`"
        super().__init__(
            Code.PUBLIC_REMOTE,
            "anyone can read it with no login, so nothing was pushed",
            f"{MAKE_PRIVATE}, or use encryption; to publish your skills and memory there, {how}",
            path,
        )


def can_be_public(address: Address) -> bool:
    return address.role is not Role.FOLDER and not is_path(address.location)


class Lookout:
    """For one visit to a plain destination. It reads with no login once at most, and again after a first push."""

    def __init__(self, context: Context) -> None:
        self._context, self._known = context, context.known
        self._has_looked = False

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Looks beside a read, if that is due."""
        self._exposure()
        is_due = not 0 <= time.time() - self._known.probed.read().time < _RECHECK_SECONDS
        with self._looking() if is_due and not self._has_looked else contextlib.nullcontext():
            yield

    def saw(self, head: str | None) -> None:
        """One with no backup, be it empty or with a README, may be another than was pushed to at this address."""
        local = self._context.local
        if head is None or not Trees(local).get(tree_of(local, head), ".syncd"):
            self._known.exposure.update(pushed=False)

    @contextlib.contextmanager
    def pushing(self, *, is_status: bool = False) -> Iterator[None]:
        exposure = self._exposure()
        if not exposure.lets_pushes_go:
            if not self._has_looked and not (is_status and exposure.readable):
                self._look()
            if self._exposure().readable:
                raise Public()
        with self._looking() if exposure.pushed and not (self._has_looked or is_status) else contextlib.nullcontext():
            yield
        if not exposure.pushed:
            self._known.exposure.update(pushed=True)
            self._look()  # the push may have created it

    def _exposure(self) -> Exposure:
        """Earlier releases kept no such record, so it starts from what they did keep."""
        if (exposure := self._known.exposure.find()) is None:
            self._known.exposure.write(exposure := Exposure(pushed=self._known.was_used))
        return exposure

    def _look(self) -> None:
        with self._looking():
            pass

    @contextlib.contextmanager
    def _looking(self) -> Iterator[None]:
        """If the work gets no answer itself, the read is given up: its silence would say nothing."""
        from syncd.destinations.anonymous import AnonymousRead

        read = AnonymousRead(self._context)
        try:
            yield
        except NotHeld:
            self._record(read)
            raise
        else:
            self._record(read)
        finally:
            read.stop()

    def _record(self, read: AnonymousRead) -> None:
        now, silent = time.time(), self._known.probed.read().silent
        is_first, longest = not self._exposure().lets_pushes_go, self._context.patience / 2
        is_shunned = 0 <= now - silent < (_SILENCE_STANDS_AT_FIRST if is_first else _SILENCE_STANDS)
        answer = read.answer(_GLANCE if is_shunned else longest if is_first else min(longest, _LONGEST_RECHECK))
        self._has_looked = True
        if answer in (Answer.READABLE, Answer.REFUSED):
            self._known.exposure.update(readable=answer is Answer.READABLE)
        silent = 0 if answer is not Answer.SILENT else silent if is_shunned else now
        self._known.probed.write(Probed(answer, now, silent))
