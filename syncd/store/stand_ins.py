"""Commits that stand for others: the same work, written again because a host refuses something in it.

Each names the commits that it stands for in its header, so every machine can tell that the two are one piece of work.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from syncd.store.commits import descends, merge_bases, tree_of
from syncd.store.repository import Repository

HEADER = b"syncd-stands-for "
KEPT = "refs/syncd/kept/"
"""Under it, named after the commit that took its place, lies each head that `main` had before it was written again."""


class Written(NamedTuple):
    sha: str
    parents: list[str]
    stands_for: list[str]
    """The one that was written first comes first."""

    @property
    def names(self) -> list[str]:
        return [*self.stands_for, self.sha]


def _parse(sha: str, raw: bytes) -> Written:
    lines = raw.partition(b"\n\n")[0].split(b"\n")

    def ids(key: bytes) -> list[str]:
        values = (line.removeprefix(key) for line in lines if line.startswith(key))
        return [value.decode() for value in values if len(value) == 40 and not value.strip(b"0123456789abcdef")]

    return Written(sha, ids(b"parent "), ids(HEADER))


def read(repository: Repository, commit: str) -> Written:
    return _parse(commit, repository.read(commit))


def _beyond(repository: Repository, head: str, *others: str) -> Iterator[Written]:
    """The commits that `head` leads to and `others` do not, each before its parents. Any may be unknown here."""
    span = [head, *(f"^{other}" for other in others)]
    out = repository.git("rev-list", "--ignore-missing", "--topo-order", "--header", *span).out
    return (_parse(raw[:40].decode(), raw[41:]) for raw in out.split(b"\0") if raw)


def stand_in(repository: Repository, head: str, commit: str) -> str | None:
    """The newest commit up to `head` that stands for `commit`."""
    if commit in read(repository, head).stands_for:
        return head
    return next((each.sha for each in _beyond(repository, head, commit) if commit in each.stands_for), None)


def includes(repository: Repository, head: str, commit: str) -> bool:
    """Whether `head` has a commit's work: it comes after that commit, or after one that stands for it."""
    return descends(repository, head, commit) or stand_in(repository, head, commit) is not None


def brings(repository: Repository, head: str, other: str, commit: str) -> bool:
    """Whether to merge `head` into `other` would add a commit, or one that stands for it."""
    return any(commit in each.names for each in _beyond(repository, head, other))


def other_work(repository: Repository, head: str, other: str) -> list[str]:
    """The commits up to `head` that `other` has in no form."""
    known = {name for each in _beyond(repository, other) for name in each.names}
    return [each.sha for each in _beyond(repository, head, other) if known.isdisjoint(each.names)]


def is_copy_of(repository: Repository, copy: str, commit: str) -> bool:
    """Whether `copy` stands for `commit` and has every file of it too."""
    is_named = repository.has(copy) and commit in read(repository, copy).stands_for
    return is_named and tree_of(repository, copy) == tree_of(repository, commit)


def first_form(repository: Repository, commit: str) -> str:
    """The commit as it was first written, if that is here: a stand-in may have files that no machine ever had."""
    first = read(repository, commit).names[0]
    return first if repository.has(first) else commit


def may_lack_work(repository: Repository, commit: str) -> bool:
    """Whether it is a stand-in that is not known to have every file of the commit that it stands for."""
    is_stand_in = bool(read(repository, commit).stands_for)
    return is_stand_in and not is_copy_of(repository, commit, first_form(repository, commit))


def shared_work(repository: Repository, one: str, other: str) -> list[str]:
    """Like `merge_bases`, but a commit and its stand-in count as one. The earlier is given, since it lacks nothing."""
    bases = merge_bases(repository, one, other)
    if one in bases or other in bases:
        return bases
    theirs = {name: each for each in _beyond(repository, other, one) for name in each.names}
    found, older = list[str](), set[str]()
    for ours in _beyond(repository, one, other):
        twin = next(filter(None, map(theirs.get, ours.names)), None)
        if twin and ours.sha not in older:
            found.append(min(ours, twin, key=lambda each: len(each.stands_for)).sha)
        if twin or ours.sha in older:
            older.update(ours.parents)
    return repository.git("merge-base", "--independent", *found, *bases).text.split() if found else bases


def kept_heads(repository: Repository) -> dict[str, str]:
    """For each head that `main` was given when it was written again, the one that it had before."""
    if (repository.path / "packed-refs").exists():  # someone has run `git gc`
        names = repository.git("for-each-ref", "--format=%(refname:lstrip=3)", KEPT).text.split()
    else:
        names = [path.name for path in repository.path.glob(KEPT + "*")]
    return {name: sha for name in names if (sha := repository.ref(KEPT + name))}


def _replacements(repository: Repository) -> Iterator[tuple[str, str]]:
    """Each commit that this machine wrote again and still has, with the one that took its place."""
    for new, old in kept_heads(repository).items():
        kept = {each.sha for each in _beyond(repository, old, new)}
        for each in _beyond(repository, new, old):
            yield from ((sha, each.sha) for sha in each.stands_for[-1:] if sha in kept)


def _end_of(steps: Mapping[str, str], sha: str) -> str:
    while sha in steps:
        sha = steps[sha]
    return sha


def originals(repository: Repository) -> dict[str, str]:
    """For each commit that this machine wrote again, the one that it began as, with the versions that were refused."""
    earlier = {new: old for old, new in _replacements(repository)}
    return {sha: _end_of(earlier, sha) for sha in earlier}


def current(repository: Repository, head: str, commit: str) -> str:
    """What an id that was noted earlier has become in `main`, whose head is given."""
    if not kept_heads(repository) or descends(repository, head, commit):
        return commit
    return _end_of(dict(_replacements(repository)), commit)
