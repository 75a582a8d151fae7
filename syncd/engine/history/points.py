"""Reads `--at`: a commit, or a date as people type it."""

from __future__ import annotations

import re
from datetime import datetime

from syncd.codes import Code
from syncd.dates import parse_date
from syncd.errors import SyncdError
from syncd.store import queries, stand_ins
from syncd.store.history import Graph, graph_of
from syncd.store.repository import Repository

_REVISION = re.compile(r"(?i)(head|main|[0-9a-f]{4,40})((?:[~^]\d{0,6})*)")


def commits_at(repository: Repository, head: str, text: str) -> list[str]:
    """Newest first. A date gives several where machines had changes at that time that were merged only later.

    Each is given as it was first written, with any version that a host refused.
    """
    originals = stand_ins.originals(repository)
    return [originals.get(sha, sha) for sha in _named(repository, head, text)]


def _named(repository: Repository, head: str, text: str) -> list[str]:
    text, now = text.strip(), datetime.now()
    if match := _REVISION.fullmatch(text):
        revision = (head if match[1].lower() in ("head", "main") else match[1]) + match[2]
        found = queries.commit_named(repository, revision)
        if found and stand_ins.includes(repository, head, found):
            return [found]
    if (when := parse_date(text, now)) is None:
        cause = "names no one commit in this history" if match else "is neither a commit nor a date"
        remedy = "give a commit from `syncd log`, or a date such as 2026-12-01, yesterday or '2 days ago'"
        raise SyncdError(Code.BAD_REVISION, f"`{text}` {cause}", remedy)
    graph = graph_of(repository, head)
    if tips := _tips(graph, when.timestamp(), now.timestamp()):
        return tips
    first = datetime.fromtimestamp(min(node.time for node in graph.nodes if not node.parents))
    remedy = f"history begins at {first:%Y-%m-%d %H:%M:%S}; give a later date"
    raise SyncdError(Code.TOO_EARLY, f"nothing had been saved by {when:%Y-%m-%d %H:%M}", remedy)


def _tips(graph: Graph, when: float, now: float) -> list[str]:
    """A commit is no older than its parents, whatever its clock said, and a time in the future says nothing."""
    made: set[str] = set()
    built_on: set[str] = set()
    for node in reversed(graph.nodes):
        if (node.time <= when or node.time > now) and made.issuperset(node.parents):
            made.add(node.sha)
            built_on.update(node.parents)
    return sorted(made - built_on, key=graph.index.__getitem__)
