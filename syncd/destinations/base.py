"""What the engine asks of every destination."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.model import Address, Machine
from syncd.progress import Progress
from syncd.state.folder import DestinationFiles, StateFolder
from syncd.store.repository import Repository


class Overtaken(SyncdError):
    """The destination's head is not behind our commit."""

    def __init__(self) -> None:
        super().__init__(Code.OVERTAKEN, "it has commits that this machine has not merged", "run `syncd sync`")


class NotHeld(SyncdError):
    def __init__(self, commit: str) -> None:
        super().__init__(Code.NOT_HELD, f"it does not hold commit {commit[:7]}", "run `syncd backup`")


class TooLarge(SyncdError):
    """The host refuses a push for its size."""


class FileRefused(SyncdError):
    """The host refuses these versions of files, so it takes no commit whose history has one."""

    def __init__(self, versions: Collection[tuple[str, str]], message: str, remedy: str, code: Code) -> None:
        super().__init__(code, message, remedy)
        self.versions = frozenset(versions)
        """The repository path and blob id of each."""


class Context(NamedTuple):
    """What a destination works with."""

    address: Address
    local: Repository
    """Where pushed commits come from and fetched ones go."""
    machine: Machine
    folder: Path
    """For this machine's notes about this destination, and for scratch repositories."""
    files: StateFolder
    patience: float
    progress: Progress
    may_create: bool = False
    """Whether a missing repository counts as empty, at a git host that will make it for the first push."""

    @property
    def known(self) -> DestinationFiles:
        return self.files.of_destination(self.folder)

    def creating(self) -> Context:
        """For a caller that means to push. A repository that was used and is gone is never made again."""
        return self._replace(may_create=not (self.known.was_used or self.known.seen))


class Destination(Protocol):
    """Each failure is a SyncdError or an OSError. The caller holds this destination's lock."""

    def fetch(self) -> str | None:
        """Brings the destination's history into the local repository. Returns its head, or None if it has none."""

    def push(self, commit: str) -> None:
        """Moves the head forward to `commit`, or raises Overtaken."""

    def confirm(self, commit: str) -> str:
        """Asks again for the head, and raises unless that is `commit` or descends from it."""

    def standalone(self) -> AbstractContextManager[Repository]:
        """A plain repository made of what the destination holds and nothing else, with its head as `main`."""

    def repair(self, commit: str) -> bool:
        """Writes a damaged copy anew, if the copy is syncd's own. Says whether it did."""

    def publish_status(self, key: str, status: bytes | None) -> None:
        """Sets, or with None removes, one machine's status record. The key is made of hex digits."""

    def statuses(self) -> dict[str, bytes]:
        """Every machine's status record, as of the last `fetch`."""
