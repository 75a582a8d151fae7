"""What the plan of `share` warns of: harm that a move does though every file arrives."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from syncd.checks.frontmatter import read_frontmatter
from syncd.codes import Code
from syncd.library.request import Proposal
from syncd.merge.encoding import readable
from syncd.model import SKILL_FILE, Problem
from syncd.sync.arrangement import Copy

_BESIDE = re.compile(r"(?<![\w./])\.\./(\w[\w.-]*\w)")


def side_effects(work: Proposal, copies: Mapping[str, Sequence[Copy]]) -> Iterator[Problem]:
    """`copies` has every skill by its folder's name, as it was before."""
    declaring: dict[str, dict[str, str]] = {}
    for name, copy in ((name, copy) for name, each in copies.items() for copy in each) if work.names else ():
        if entry := work.trees.file(work.tree, f"{copy.path}/{SKILL_FILE}"):
            data = work.objects.read(entry.sha)
            value = read_frontmatter(data).fields.get("name")
            declaring.setdefault(value.text if value else name, {}).setdefault(name, copy.path)
            if copy.path in work.edits:
                yield from _left_beside(work, copy.path, readable(data) or "")
    for declared, places in declaring.items():
        if len(places) > 1 and not places.keys().isdisjoint(work.names):
            message = f"{' and '.join(places.values())} give one name, and an agent that finds both may drop one"
            yield Problem(declared, Code.NAME_CLASH, message, "change the `name` in one SKILL.md")


def _left_beside(work: Proposal, place: str, text: str) -> Iterator[Problem]:
    folder = place.rpartition("/")[0]
    for name in dict.fromkeys(_BESIDE.findall(text)):
        if work.before(f"{folder}/{name}") and not work.after(work.in_library(name)):
            message = f"it refers to ../{name}, which stays in {folder}"
            yield Problem(place, Code.NOT_FOUND, message, "share that too, or copy it into the library")
