"""What a source offers at one commit. It is fetched before any lock is taken, so no backup waits for it."""

from __future__ import annotations

import difflib
import fnmatch
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.model import Problem
from syncd.sources.adoption import Installation, installed_version
from syncd.sources.layouts import Contents, Offered, find_skills
from syncd.sources.upstream import Upstream
from syncd.store.commits import read_commit
from syncd.store.source_records import Source


class Offer(NamedTuple):
    before: Source | None
    wanted: Source
    """With the settings that it is to have, and the new commit."""
    upstream: Upstream
    contents: Contents
    is_rewritten: bool
    installed: Mapping[str, Offered | None]
    """The skills that another tool took from it, each with the version that it took, if that is known."""
    again: Sequence[str]
    """The skills that the user names, and so wants even after deleting them."""


def is_named(found: Offered, patterns: Sequence[str]) -> bool:
    """Without a wildcard."""
    return not {found.name, found.path or ".", found.path.rpartition("/")[2]}.isdisjoint(patterns)


def is_wanted(found: Offered, patterns: Sequence[str]) -> bool:
    matches = any(fnmatch.fnmatchcase(each, pattern) for pattern in patterns for each in found[:2])
    return is_named(found, patterns) or (matches and not found.is_hidden)


def hidden_notes(offer: Offer) -> Iterator[Problem]:
    skills, only = offer.contents.skills, offer.wanted.only
    hidden = sorted({each.name for each in skills} - {each.name for each in skills if is_wanted(each, only)})
    if hidden and "*" in only:
        message = f"left out as templates, examples or internal: {', '.join(hidden[:10])}{', …' if hidden[10:] else ''}"
        yield Problem(offer.wanted.name, Code.NOT_FOLLOWED, message, "--only takes one by its name")


def is_current(before: Source | None, wanted: Source, commit: str) -> bool:
    return before is not None and before == wanted and before.commit.startswith(commit) and not before.behind


def fetch_offer(
    upstream: Upstream,
    before: Source | None,
    wanted: Source,
    commit: str,
    installed: Sequence[Installation],
    named: Sequence[str] = (),
) -> Offer:
    contents = find_skills(upstream.files(commit), upstream.read, wanted.name)
    if not contents.skills:
        remedy = "your skills stay as they are" if before else "check the address and the --ref"
        raise SyncdError(Code.EMPTY_SOURCE, f"it has no SKILL.md at {commit[:7]}", remedy)
    _require_known(contents.skills, named)
    is_rewritten = before is not None and not upstream.descends(commit, before.commit)
    followed, by_name = before.by_name if before else {}, {each.name: each for each in contents.skills}
    if new := [each for each in installed if each.name in by_name and each.name not in followed]:
        upstream.deepen()
    versions = {each.name: installed_version(upstream, commit, by_name[each.name], each) for each in new}
    wanted = replace(wanted, commit=commit, time=read_commit(upstream.copy, commit).time)
    return Offer(before, wanted, upstream, contents, is_rewritten, versions, named)


def _require_known(skills: Sequence[Offered], patterns: Sequence[str]) -> None:
    for pattern in patterns:
        if not any(is_wanted(found, [pattern]) for found in skills):
            close = difflib.get_close_matches(pattern, [found.name for found in skills], 3, 0.6)
            remedy = f"did you mean {' or '.join(close)}?" if close else "`syncd follow URL --check` lists them"
            raise SyncdError(Code.UNKNOWN_TARGET, f"it has no skill called `{pattern}`", remedy)
