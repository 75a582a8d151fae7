"""Single questions about a history, which git answers faster than we could."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from syncd.model import FILE, TREE, Entry
from syncd.store import path_index
from syncd.store.commits import read_commit
from syncd.store.memo import Memo
from syncd.store.repository import Repository

MACHINE_TRAILER = re.compile(r"^Syncd-Machine: (.+) \((\S+)\)$", re.MULTILINE)
_SYSTEM = re.compile(r"^Syncd-System: (\S+)$", re.MULTILINE)
_MOVE = re.compile(r"^Move (.+) to (.+)$", re.MULTILINE)
_PATHS = Memo[Sequence[str]](2)


def paths_in(repository: Repository, commit: str) -> list[str]:
    listing = repository.git("ls-tree", "-rz", "--name-only", commit).out
    return listing.decode("utf-8", "surrogateescape").split("\0")[:-1]


def known_paths_in(repository: Repository, commit: str) -> Sequence[str]:
    """Like `paths_in`, for a reader that asks again and again. It shows nothing about the state of the store."""
    return _PATHS.get(repository.path, commit, lambda: paths_in(repository, commit))


def paths_ever(repository: Repository, head: str) -> set[str]:
    listing = repository.git("log", "--format=", "--name-only", "-z", "--no-renames", "--root", "-m", head).out
    return set(filter(None, listing.decode("utf-8", "surrogateescape").split("\0")))


def renames(repository: Repository, head: str) -> list[tuple[str, str]]:
    """Oldest first, each file that a commit replaced by a like one at another path, with that path."""
    options = ("--format=", "--name-status", "-z", "-M", "-l0", "--diff-filter=R", "--topo-order", "--reverse")
    fields = repository.git("log", *options, head).out.decode("utf-8", "surrogateescape").split("\0")
    return list(zip(fields[1::3], fields[2::3], strict=True))


def objects_with_paths(repository: Repository, head: str) -> Iterator[tuple[str, str]]:
    """Every object in a history, each with one of the paths that it has had."""
    for line in repository.git("rev-list", "--objects", head).text.splitlines():
        sha, _, path = line.partition(" ")
        yield sha, path


def require_whole(repository: Repository, sha: str) -> None:
    """Raises unless everything that a commit or a tree refers to is there."""
    repository.git("rev-list", "--objects", "--quiet", sha)


def commit_times(repository: Repository, head: str, since: float) -> list[int]:
    """Merges are left out: they are no one's work."""
    lines = path_index.run(repository, "rev-list", "--timestamp", "--no-merges", f"--max-age={since:.0f}", head)
    return [int(line.partition(" ")[0]) for line in lines.splitlines()]


def commit_named(repository: Repository, revision: str) -> str | None:
    return repository.run("rev-parse", "--verify", "--quiet", revision + "^{commit}").text or None


def entry_for(repository: Repository, sha: str) -> Entry | None:
    """None unless it names a stored file or folder."""
    mode = {"tree": TREE, "blob": FILE}.get(repository.run("cat-file", "-t", sha).text)
    return Entry(mode, sha) if mode else None


def has_commit_by_another(repository: Repository, head: str, machine_id: str) -> bool:
    others = ("--invert-grep", "--fixed-strings", f"--grep=({machine_id})")
    return bool(repository.git("rev-list", "-1", *others, head).text)


def new_systems_of(repository: Repository, machine_id: str, head: str, known: Sequence[str]) -> set[str]:
    """The system tags in a machine's commits that `head` brings, and that neither `known` nor any ref leads to."""
    by_it = ("--basic-regexp", f"--grep=^Syncd-Machine: .*({machine_id})$", "--format=%B%x00")
    messages = repository.git("log", "--ignore-missing", *by_it, head, "--not", *known, "--all").text.split("\0")
    return {"".join(_SYSTEM.findall(message)) for message in messages[:-1]}


def moves_after(repository: Repository, since: str | None, head: str) -> list[tuple[str, str, str]]:
    """The commit, the old path and the new path of each move of a root, oldest first."""
    moves = ("--basic-regexp", "--all-match", "--grep=^Move ", "--grep=^Syncd-Source: command$", "--format=%H%n%B%x00")
    span = [head, f"^{since}"] if since else [head]
    listed = repository.git("log", "--topo-order", "--reverse", *moves, *span).text.split("\0")
    return [(each.split()[0], *move) for each in listed if (move := move_in(each))]


def move_in(message: str) -> tuple[str, str] | None:
    """The old and the new path of the root that a commit moved."""
    # A subject that was too long is repeated in full below it.
    return next(reversed(_MOVE.findall(message)), None) if "\nSyncd-Source: command" in message else None


def changing(
    repository: Repository, since: Sequence[str], heads: Sequence[str], path: str, most: int = -1
) -> list[str]:
    """The commits in between that differ in a path from any parent, even if a later one takes that back."""
    span = (*heads, "--not", *since)
    return repository.git("rev-list", f"--max-count={most}", "--full-history", *span, "--", path).text.split()


def boundary(repository: Repository, since: Sequence[str], heads: Sequence[str]) -> list[str]:
    """The parents that the commits in between have in the history up to `since`."""
    listed = repository.git("rev-list", "--boundary", *heads, "--not", *since).text.split()
    return [each[1:] for each in listed if each.startswith("-")]


def commits_after(repository: Repository, since: str | None, head: str, most: int = -1) -> list[str]:
    """Each comes before its parents. None are found if either end is not stored here."""
    span = [head, f"^{since}"] if since else [head]
    return repository.run("rev-list", "--topo-order", f"--max-count={most}", *span).text.split()


def commits_from(repository: Repository, head: str, skip: int, most: int) -> list[str]:
    """Newest first. Unlike a strict order, this one needs no walk of the whole history."""
    return repository.git("rev-list", f"--skip={skip}", f"--max-count={most}", head).text.split()


def commits_since_change(repository: Repository, head: str, path: str) -> int:
    last = repository.git("rev-list", "-1", head, "--", f":(literal){path}").text.strip()
    return int(repository.git("rev-list", "--count", f"{last or head}..{head}").text)


def last_changed_by(repository: Repository, head: str, machine: str, paths: Sequence[str]) -> list[str]:
    """The files under `paths` that a machine of this name changed when it last changed any."""
    by_it = ("--no-merges", "--full-history", "--topo-order", "--fixed-strings", f"--grep=Syncd-Machine: {machine} (")
    listing = ("--format=", "--name-only", "--no-renames", "-z")
    return repository.git("--literal-pathspecs", "log", "-1", *by_it, *listing, head, "--", *paths).text.split("\0")


def machines_in(repository: Repository, heads: Sequence[str]) -> set[tuple[str, str]]:
    """The name and id of each machine that has made a commit."""
    return set(MACHINE_TRAILER.findall(repository.git("log", "--format=%B", *heads).text))


def maker_of(repository: Repository, commit: str) -> tuple[str, str]:
    """The name and id of the machine that made a commit. They are empty if syncd did not."""
    return next(reversed(MACHINE_TRAILER.findall(read_commit(repository, commit).message)), ("", ""))


def last_to_change(repository: Repository, path: str, lines: str) -> tuple[str, str] | None:
    """The name and id of the machine that last added or removed a line of a file that matches a pattern."""
    search = ("log", "-1", "--format=%B", "--no-textconv", f"-G{lines}", "main", "--", f":(literal){path}")
    return next(reversed(MACHINE_TRAILER.findall(repository.run(*search).text)), None)
