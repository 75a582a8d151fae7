"""The store, for when it is all that holds some of the roots and so must give proof like a destination."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from syncd.state.file import Cache
from syncd.state.kinds import Audited
from syncd.store import audit
from syncd.store.repository import Repository


class OwnStore:
    def __init__(self, store: Repository, audited: Cache[Audited]) -> None:
        self._store, self._audited = store, audited

    def fetch(self) -> str | None:
        return self._store.ref()

    def push(self, commit: str) -> None:
        """Every commit is made here."""

    def confirm(self, commit: str) -> str:
        audit.check_files(self._store, commit, self._audited)
        return commit

    @contextlib.contextmanager
    def standalone(self) -> Iterator[Repository]:
        if head := self._store.ref():
            audit.check_files(self._store, head, self._audited, thorough=True)
        yield self._store

    def repair(self, commit: str) -> bool:
        return False

    def publish_status(self, key: str, status: bytes | None) -> None:
        """No other machine reads it."""

    def statuses(self) -> dict[str, bytes]:
        return {}
