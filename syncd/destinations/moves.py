"""What `syncd move` leaves in the old history and in the new, for other machines to obey."""

from __future__ import annotations

import contextlib
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from syncd.checks.names import redact_name
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.model import FILE, Entry, parents
from syncd.store.commits import descends, read_commit, tree_of, write_commit
from syncd.store.repository import Repository
from syncd.store.stand_ins import brings
from syncd.store.trees import Trees
from syncd.system import shell
from syncd.text import hide_passwords

_NOTICE = ".syncd/moved"
PURGES = ".syncd/purges"
_COMMIT = re.compile("[0-9a-f]{40}")
_UNREADABLE = (ValueError, KeyError, TypeError, RecursionError)


class Notice(NamedTuple):
    commit: str
    to: str = ""
    sent: str | None = None
    """What the new remote held then. One that lacks it has been rewritten since."""


class Moved(SyncdError):
    def __init__(self, location: str, last: str | None, notice: Notice) -> None:
        super().__init__(
            Code.MOVED,
            f"it has moved to {location}, so nothing is pushed; changes are still saved here",
            f"if you made that move, follow it with `syncd move {shell.quote(location)}`",
        )
        self.location = location
        self.last = last
        """The commit before the notice."""
        self.notice = notice


def with_notice(repository: Repository, head: str, location: str, sent: str) -> str:
    notice = _put(repository, {"to": redact_name(hide_passwords(location)), "sent": sent})
    tree = Trees(repository).edit(tree_of(repository, head), {_NOTICE: notice})
    return write_commit(repository, tree, [head], "Move to another remote\n", "syncd")


def without_notice(repository: Repository, head: str) -> str:
    tree = Trees(repository).edit(tree_of(repository, head), {_NOTICE: None})
    return write_commit(repository, tree, [head], "Stay, under another address\n", "syncd")


def refuse_moved(repository: Repository, head: str) -> None:
    commit = read_commit(repository, head)
    if entry := Trees(repository).file(commit.tree, _NOTICE):
        location, notice = "NEW_REMOTE", Notice(head)
        with contextlib.suppress(*_UNREADABLE):
            values = json.loads(repository.read(entry.sha))
            # It ends up in a remedy that someone may paste into a shell, so anything unusual is left out.
            if re.fullmatch(r"[\w/][\w@%+=:,./~-]{0,500}", values["to"]):
                location = values["to"]
            sent = _COMMIT.fullmatch(str(values.get("sent")))
            notice = Notice(head, values["to"], sent[0] if sent else None)
        raise Moved(location, next(iter(commit.parents), None), notice)


class Purge(NamedTuple):
    """Says that paths were dropped from a history, without saying which."""

    hashes: frozenset[str]
    commits: tuple[str, ...]
    """The earliest commits that held them. A history that has one of these must not be merged back in."""
    seen: str | None
    """The last commit that was read from the old remote. What was pushed there after it is not in the new history."""
    made_from: str | None
    """The commit that was written anew."""

    @classmethod
    def of(cls, paths: Iterable[str], commits: Iterable[str], seen: str | None, made_from: str) -> Purge:
        return cls(frozenset(map(_hash, paths)), tuple(sorted(commits)), seen, made_from)

    def target_of(self, path: str) -> str | None:
        """The dropped file or folder that a path is, or lies in."""
        return next((each for each in (path, *parents(path)) if _hash(each) in self.hashes), None)

    def edit(self, repository: Repository) -> dict[str, Entry]:
        values: dict[str, object] = {
            "paths": sorted(self.hashes),
            "commits": self.commits,
            "seen": self.seen,
            "from": self.made_from,
        }
        record = _put(repository, values)
        return {f"{PURGES}/{record.sha[:16]}.json": record}


def unmet_purges(repository: Repository, theirs: str, ours: str | None) -> Iterator[Purge]:
    """The purges in their history that ours still has the dropped commits of, and then any others that ours lacks.

    A later purge may name only commits that an earlier one wrote, which ours cannot have.
    """
    purges = _purges_in(repository, theirs)
    unmet = [each for each in purges if ours and any(_still_has(repository, ours, theirs, c) for c in each.commits)]
    yield from unmet
    if ours and unmet:
        known = _purges_in(repository, ours)
        yield from (each for each in purges if each not in unmet and each not in known)


def refuse_purged(repository: Repository, head: str, location: str) -> None:
    if any(unmet_purges(repository, head, repository.ref())):
        raise SyncdError(
            Code.HISTORY_REWRITTEN,
            "files were dropped from its history that this machine's history still holds, so nothing is pushed",
            f"run `syncd move {shell.quote(location)}`, which adopts its history and keeps your edits",
        )


def refuse_unpurged(repository: Repository, head: str) -> None:
    """A history that has the record of the purge as well was republished on purpose."""
    unmet = unmet_purges(repository, ours, head) if (ours := repository.ref()) else ()
    if any(each not in _purges_in(repository, head) for each in unmet):
        raise SyncdError(
            Code.HISTORY_REWRITTEN,
            "it still holds files that were dropped from this machine's history, so it is not merged",
            "use the remote that the purge made, or an empty repository; if this is a destination, remove it first",
        )


def _purges_in(repository: Repository, head: str) -> list[Purge]:
    trees, purges = Trees(repository), []
    for entry in trees.children(trees.get(tree_of(repository, head), PURGES)).values():
        with contextlib.suppress(*_UNREADABLE):
            values = json.loads(repository.read(entry.sha))
            commits = [each for each in values["commits"] if _COMMIT.fullmatch(each)]
            seen, made_from = (
                values[key] if _COMMIT.fullmatch(str(values.get(key))) else None for key in ("seen", "from")
            )
            purges.append(Purge(frozenset(values["paths"]), tuple(commits), seen, made_from))
    return purges


def _still_has(repository: Repository, ours: str, theirs: str, commit: str) -> bool:
    """One that they have too was republished on purpose."""
    return ours != theirs and brings(repository, ours, theirs, commit) and not descends(repository, theirs, commit)


def _hash(path: str) -> str:
    return hashlib.sha256(path.encode("utf-8", "surrogateescape")).hexdigest()


def _put(repository: Repository, values: dict[str, object]) -> Entry:
    return Entry(FILE, repository.add("blob", (json.dumps(values, indent=2, sort_keys=True) + "\n").encode()))
