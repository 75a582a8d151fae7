"""The store: this machine's repository, with its locks and its state."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from syncd import locks
from syncd.state.file import Fact, encode
from syncd.state.sync import State
from syncd.store import commits, stand_ins
from syncd.store.repository import Damaged, Repository
from syncd.store.trees import Trees

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")

EARLIER = "refs/syncd/earlier/"
"""Under it lie the histories that `main` has left behind."""


class Store(Repository):
    def __init__(self, path: Path, env: Mapping[str, str], on_lost: Callable[[Path], None] = lambda path: None) -> None:
        super().__init__(path, env)
        self.trees = Trees(self)
        # Inside the repository, so that a base never outlives the objects that it names.
        self._file = Fact(path / "syncd" / "state", State)
        self._saved = b""
        self._on_lost = on_lost

    @contextlib.contextmanager
    def locked(self) -> Iterator[State]:
        """The one lock that commands and the daemon share. It is never held across a network call."""
        with locks.hold(self.path.parent / "store.lock"):
            if not self.is_intact():
                self.create()
            state = self.peek()
            self._saved = b"" if self._file.used_spare else encode(state)
            if state.head and state.head != self._main():
                self.set_ref(state.head)
            try:
                yield state
                self.save(state)
            except BaseException:
                self.close()
                self.trees = Trees(self)  # it may know trees that were never written
                raise

    def using_git(self, *, alone: bool = False, wait: float = 600) -> contextlib.AbstractContextManager[None]:
        """Shared by work that runs git outside the store's lock. Sweeping and repacking take it alone."""
        return locks.hold(self.path.parent / "git.lock", shared=not alone, wait=wait)

    def peek(self) -> State:
        """The state, for readers that hold no lock."""
        state, main = self._file.read(), self._main()
        if self._file.used_spare and main and main != state.head:
            state = State()  # a power cut left the spare behind, and an outdated base is worse than none
        if main and main not in (state.head, state.leaving) and self.has(main):
            ahead = state.head is None or not self.has(state.head) or commits.descends(self, main, state.head)
            state.head = main if ahead else state.head
        state.was_lost |= bool(state.head and not state.machine)
        if state.was_lost:
            self._on_lost(self._file.path)
        if state.head is None and (self.path / "refs/heads/main").exists():
            raise Damaged(self.path, "main does not name a commit")
        return state

    def _main(self) -> str | None:
        try:
            return self.ref()
        except Damaged:
            return None

    def save(self, state: State) -> None:
        """Objects, then state, then `main`: a crash between the last two is mended by `locked`."""
        encoded = encode(state)
        if encoded != self._saved:
            self.flush()
            self._file.put(encoded)
            self._saved = encoded
            if state.head and state.head != self._main():
                self.set_ref(state.head)

    def is_on_a_ref(self, commit: str, pattern: str = "refs") -> bool:
        """Whether `main` or any other ref leads to it."""
        return bool(self.git("for-each-ref", "--contains", commit, pattern).text)

    def is_left_behind(self, commit: str) -> bool:
        """Whether it is, or goes on from, a commit that `main` had until a rejoin gave it up."""
        earlier = self.git("for-each-ref", "--format=%(objectname)", EARLIER).text.split()
        shared = (sha for each in earlier for sha in stand_ins.shared_work(self, commit, each)[:1])
        return any(not stand_ins.includes(self, self.ref() or each, each) for each in shared)

    def remove_refs(self, pattern: str) -> None:
        for path in self.path.glob(pattern):
            path.unlink()

    def tree_of(self, commit: str | None) -> str | None:
        return commits.tree_of(self, commit)


@contextlib.contextmanager
def in_background(store: Store, read: Callable[[Store], T]) -> Iterator[Future[T]]:
    """Reads on another thread, which gains time where that is mostly waiting for git."""
    from concurrent.futures import ThreadPoolExecutor

    with Store(store.path, store.env) as beside, ThreadPoolExecutor(1) as pool:
        yield pool.submit(read, beside)
