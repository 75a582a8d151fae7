"""Makes commits, and answers questions about ancestry."""

from __future__ import annotations

import time
from collections.abc import Sequence, Set
from typing import NamedTuple

from syncd.store.repository import Damaged, Repository

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


class Commit(NamedTuple):
    tree: str | None
    parents: tuple[str, ...]
    time: int
    message: str


def write_commit(
    repository: Repository, tree: str | None, parents: Sequence[str], message: str, author: str, *, utc: bool = False
) -> str:
    from dulwich import objects

    commit = objects.Commit()
    commit.tree = objects.ObjectID((tree or repository.add("tree", b"")).encode())
    commit.parents = [objects.ObjectID(parent.encode()) for parent in parents]
    name = "".join(char for char in author if char.isprintable() and char not in "<>").strip() or "syncd"
    commit.author = commit.committer = f"{name} <syncd@localhost>".encode()
    commit.author_time = commit.commit_time = int(time.time())
    commit.author_timezone = commit.commit_timezone = 0 if utc else time.localtime().tm_gmtoff // 60 * 60
    commit.message = message.encode("utf-8", "backslashreplace")
    return repository.add("commit", commit.as_raw_string())


def read_commit(repository: Repository, sha: str) -> Commit:
    return parse_commit(repository, sha, repository.read(sha))


def parse_commit(repository: Repository, sha: str, raw: bytes) -> Commit:
    header, _, message = raw.decode("utf-8", "replace").partition("\n\n")
    fields = [line.split(" ") for line in header.split("\n")]
    if fields[0][0] != "tree":
        raise Damaged(repository.path, f"{sha[:10]} is not a commit")
    stamp = next((words[-2] for words in fields if words[0] == "committer" and len(words) > 2), "")
    return Commit(
        None if fields[0][1] == EMPTY_TREE else fields[0][1],
        tuple(words[1] for words in fields if words[0] == "parent"),
        int(stamp) if stamp.isdecimal() else 0,
        message,
    )


def tree_of(repository: Repository, commit: str | None) -> str | None:
    return read_commit(repository, commit).tree if commit else None


def descends(repository: Repository, commit: str, ancestor: str) -> bool:
    """Whether `commit` is `ancestor` or comes after it. An ancestor that is not stored here is none."""
    if commit == ancestor or ancestor in read_commit(repository, commit).parents:
        return True
    return repository.run("merge-base", "--is-ancestor", ancestor, commit).code == 0


def merge_bases(repository: Repository, one: str, *others: str) -> list[str]:
    """There are several where each side has merged the other. The newest is first."""
    result = repository.run("merge-base", "--all", one, *others)
    if result.code > 1 or (result.code and result.err):
        raise repository.failure(result)
    return result.text.split()


def merge_base(repository: Repository, one: str, *others: str) -> str | None:
    return next(iter(merge_bases(repository, one, *others)), None)


def versions_in_history(repository: Repository, head: str, paths: Sequence[str], *more: str) -> Set[tuple[str, str]]:
    """Each (path, blob id) that any commit up to `head` held at or under these paths, newest first."""
    options = ("--format=", "--raw", "-z", "--no-abbrev", "--no-renames", "--full-history", "--root", "-m")
    words = repository.git("--literal-pathspecs", "log", *options, *more, head, "--", *paths).out.split(b"\0")
    return {
        (path.decode("utf-8", "surrogateescape"), line.split()[3].decode()): None
        for line, path in zip(words[::2], words[1::2], strict=False)
    }.keys()
