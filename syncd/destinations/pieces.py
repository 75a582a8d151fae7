"""Sends a backlog that a host did not take at once, in pieces that it does take.

A piece moves `main` forward wherever other machines may take the commit at its end. What cannot go that way (one side
of a merge, or some of the files of one large commit) is sent ahead under a temporary ref. All progress is therefore
on the host, and a later push starts from there.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from syncd.codes import Code
from syncd.destinations.backlog import Backlog, Step, Version, weight_of
from syncd.destinations.base import Context, TooLarge
from syncd.destinations.failures import HOOK, HungUp, Rejected, limit_in
from syncd.destinations.host_notes import notes_in
from syncd.destinations.refusals import Inquiry, Rehearse, file_refused
from syncd.errors import SyncdError
from syncd.model import parents
from syncd.store.commits import tree_of
from syncd.store.records import FORMAT_PATH
from syncd.store.repository import MAIN
from syncd.store.stand_ins import may_lack_work
from syncd.text import size

T = TypeVar("T")

# A commit that differs from the last one in these could stop other machines, or let them undo a purge.
_GUARDS = (FORMAT_PATH, ".syncd/moved", ".syncd/purges")
_SMALL = 256 << 10
"""No host hangs up on a push of less than this for its size."""
_HANG_UPS = 3
_GROWS_AFTER = 8


class Host(NamedTuple):
    push: Callable[..., None]
    """Takes refspecs."""
    rehearse: Rehearse
    head: str | None
    ahead_ref: str
    """The name for what is sent ahead."""
    ahead: str | None
    """What an earlier push sent ahead."""


class _Piece(NamedTuple):
    steps: list[Step]
    """None of them, if it is part of one."""
    versions: list[Version]
    weight: int
    main: str | None = None
    ahead: str | None = None


class Pieces:
    def __init__(self, context: Context, host: Host, commit: str) -> None:
        self._context, self._host, self._commit = context, host, commit
        self._notes = notes_in(context.folder)
        self._backlog = backlog = Backlog(context.local, commit, host.head)
        self._head, self._ahead, self._todo = host.head, host.ahead, backlog.steps
        self._there: set[Version] = set()
        """The versions that the last commit under the temporary ref has."""
        if host.ahead:
            lacking = set(context.local.git("rev-list", commit, f"^{host.ahead}").text.split())
            self._todo = [step for step in backlog.steps if step.commit in lacking]
            pending = (version for step in self._todo for version in step.versions)
            self._there = {each for each in pending if backlog.entry_at(host.ahead, each.path) == each.entry}
            if self._todo == backlog.steps and not self._there:
                self._ahead = None
        self._budget = self._notes.read().budget or 0

    @property
    def builds_on_earlier(self) -> bool:
        """Whether what was sent ahead before is of any use."""
        return self._ahead is not None

    def send(self, failure: SyncdError | None) -> None:
        """`failure` is what came of pushing it all at once, if that was tried."""
        if failure:
            self._give_way(self._whole(self._todo, self._commit), failure)
        taken = 0
        while True:
            piece = self._next()
            self._context.progress.step(f"Pushing to {self._context.address.name} in pieces")
            try:
                self._push(piece)
            except (TooLarge, HungUp, Rejected) as error:
                self._give_way(piece, error)
                taken = 0
                continue
            if piece.main == self._commit:
                return
            self._head, self._ahead = piece.main or self._head, piece.ahead or self._ahead
            if not piece.main:
                self._there = set() if piece.steps else self._there_after(piece.versions)
            sent = {step.commit for step in piece.steps}
            self._todo = [step for step in self._todo if step.commit not in sent]
            taken += 1
            if taken % _GROWS_AFTER == 0:  # a bad line, or a bad guess at weights, may have made them far too small
                self._budget *= 2

    def _push(self, piece: _Piece) -> None:
        main = [f"{piece.main}:{MAIN}"] if piece.main else []
        ahead = [f"+{piece.ahead}:{self._host.ahead_ref}"] if piece.ahead else []
        self._host.push(*main, *ahead)

    def _there_after(self, sent: Sequence[Version]) -> set[Version]:
        paths = {version.path for version in sent}
        return {version for version in self._there if version.path not in paths}.union(sent)

    def _unsent(self, step: Step) -> list[Version]:
        return [version for version in step.versions if version not in self._there]

    def _next(self) -> _Piece:
        steps = _within(self._budget, self._todo, lambda step: weight_of(self._unsent(step)))
        if len(steps) == 1 and len(unsent := self._unsent(steps[0])) > 1 and weight_of(unsent) > self._budget:
            return self._part(steps[0], unsent)
        if len(steps) == len(self._todo):
            return self._whole(steps, self._commit)
        if stop := self._last_stop(steps):
            return self._whole(_leading_to(stop, steps), stop)
        return self._whole(steps, None)

    def _last_stop(self, steps: Sequence[Step]) -> str | None:
        """The last of these commits to which `main` can move. Other machines would take a gap in one for an edit."""
        backlog, above = self._backlog, {self._head}
        for step in backlog.steps:
            if self._head is None or not above.isdisjoint(step.parents):
                above.add(step.commit)
        guards = [backlog.entry_at(self._commit, path) for path in _GUARDS]
        commits = (step.commit for step in reversed(steps) if step.commit in above)
        commits = (each for each in commits if [backlog.entry_at(each, path) for path in _GUARDS] == guards)
        return next((each for each in commits if not may_lack_work(self._context.local, each)), None)

    def _whole(self, steps: list[Step], main: str | None) -> _Piece:
        """git leaves out of a pack only the files of commits that are parents of what it sends. So where files were
        sent ahead, a child of the commit that has them goes along."""
        unsent = [self._unsent(step) for step in steps]
        ahead = None
        if not main:
            inner = {parent for step in steps for parent in step.parents}
            tips = [step.commit for step in steps if step.commit not in inner]
            ahead = self._backlog.draft(tips[-1], (), [*tips, self._ahead])
        elif unsent != [step.versions for step in steps]:
            ahead = self._backlog.draft(self._ahead, (), [self._ahead])
        return _Piece(steps, [each for some in unsent for each in some], sum(map(weight_of, unsent)), main, ahead)

    def _part(self, step: Step, unsent: list[Version]) -> _Piece:
        """A file that may be too large goes first, so that little is sent before that is known."""
        heaviest = max(unsent, key=lambda version: version.weight)
        fitting = _within(self._budget - weight_of(()), unsent, lambda version: version.weight)
        versions = [heaviest] if heaviest.weight > self._budget else fitting
        start = self._ahead if self._there else next(iter(step.parents), None)
        ahead = self._backlog.draft(start, versions, [self._ahead, *step.parents])
        return _Piece([], versions, weight_of(versions), None, ahead)

    def _give_way(self, piece: _Piece, error: SyncdError) -> None:
        """Makes the next piece smaller, or raises if that cannot help."""
        if isinstance(error, Rejected):
            error = self._inquire(piece, error)
        if not isinstance(error, TooLarge | HungUp) or (isinstance(error, HungUp) and piece.weight < _SMALL):
            raise error
        if len(piece.steps) <= 1 and len(piece.versions) <= 1:
            raise self._alone_too_large(piece, error)
        stated = limit_in(error.problem.message) or piece.weight
        self._budget = max(min(piece.weight // 2, stated * 4 // 5), 1)
        self._notes.update(budget=self._budget)

    def _inquire(self, piece: _Piece, rejection: Rejected) -> SyncdError:
        versions = piece.versions
        if piece.main:  # a rule for `main` alone now meets what was sent ahead, too
            steps = _leading_to(piece.main, self._backlog.steps)
            versions = [version for step in steps for version in step.versions]
        found = Inquiry(rejection, versions, self._backlog, self._head, self._host.rehearse, self._notes).result()
        if found is not rejection or piece.main or rejection.answer is not HOOK:
            return found
        if len(piece.versions) == 1 and piece.weight > self._budget:
            try:
                self._host.rehearse(self._backlog.draft(self._head, piece.versions, [self._head]))
            except (TooLarge, HungUp) as error:
                return error
            except Rejected:
                pass
        message = f"the host takes no push that large, and refuses its parts under refs/syncd/ ({rejection.quoted()})"
        raise TooLarge(Code.PUSH_TOO_LARGE, message, "raise the host's limit, or let it take refs under refs/syncd/")

    def _alone_too_large(self, piece: _Piece, error: SyncdError) -> SyncdError:
        """The piece has one file at most. That is to blame, unless the listings of its folders weigh more."""
        version = next(iter(piece.versions), None)
        if not version or version.size < self._around(version, piece):
            return error
        if isinstance(error, HungUp) and version.key not in (refused := self._notes.read().refused):
            if not self._always_hangs_up(version):
                return error
            self._notes.update(refused=[*refused, version.key])
        versions = [
            each for each in self._backlog.versions if each.path == version.path and each.weight > version.weight
        ]
        why = "the host hangs up on every push of it" if isinstance(error, HungUp) else error.problem.message
        cause = f"it is {size(version.size)}, and {why}"
        remedy = "delete or shrink the file, or raise the limit on the host or its proxy"
        code = Code.PUSH_REFUSED if error.code == Code.PUSH_REFUSED else Code.FILE_REFUSED
        return file_refused([version, *versions], cause, remedy, code)

    def _around(self, version: Version, piece: _Piece) -> int:
        """The bytes of the commit and the trees that go with a file."""
        local, commit = self._context.local, piece.main or piece.ahead
        assert commit
        folders = [self._backlog.entry_at(commit, folder) for folder in parents(version.path)]
        shas = [commit, tree_of(local, commit), *(folder.sha for folder in folders if folder)]
        return sum(len(local.read(sha)) for sha in shas if sha)

    def _always_hangs_up(self, version: Version) -> bool:
        """Tells a silent limit from a bad line: each time, the host hears out a push only if it lacks the file."""
        backlog, head = self._backlog, self._head
        for _ in range(_HANG_UPS - 1):
            if not self._host.rehearse(backlog.draft(head, (), [head])):
                return False
            try:
                self._host.rehearse(backlog.draft(head, [version], [head]))
            except (TooLarge, HungUp):
                continue
            return False
        return True


def _within(budget: int, items: Iterable[T], weigh: Callable[[T], int]) -> list[T]:
    """As many of the first as fit, and at least one."""
    found: list[T] = []
    for item in items:
        budget -= weigh(item)
        if found and budget < 0:
            break
        found.append(item)
    return found


def _leading_to(commit: str, steps: Sequence[Step]) -> list[Step]:
    wanted = {commit}
    for step in reversed(steps):
        if step.commit in wanted:
            wanted.update(step.parents)
    return [step for step in steps if step.commit in wanted]
