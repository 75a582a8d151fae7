"""Makes long lists of roots and findings short."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from syncd.codes import Code
from syncd.model import Problem
from syncd.text import some_of

if TYPE_CHECKING:
    from syncd import api

R = TypeVar("R", bound="api.RootInfo")

PROJECTS = "projects"
_MOST_NAMED = 3
_URGENT = (Code.FORGOTTEN_RETURNED, Code.CONFLICT, Code.PUBLIC_REMOTE)


def by_owner(roots: Iterable[R]) -> dict[str, list[R]]:
    """One group for each agent, and one for all projects. A root that is alone keeps its full name."""
    groups: dict[str, list[R]] = {}
    for root in roots:
        groups.setdefault(root.name.partition("/")[0], []).append(root)
    return {name if len(group) > 1 else group[0].name: group for name, group in groups.items()}


def common_place(roots: Iterable[api.RootInfo]) -> Path | None:
    try:
        return Path(os.path.commonpath([root.path for root in roots]))
    except ValueError:  # on different drives
        return None


def folded(findings: Iterable[Problem], most: int, lister: str, named: int = _MOST_NAMED) -> list[Problem]:
    """Of a kind with more than `most`, the first stay and one further finding names the others. Urgent kinds lead."""
    kinds: dict[str, list[Problem]] = {}
    for finding in findings:
        kinds.setdefault(finding.code, []).append(finding)
    shown = []
    for first, *others in sorted(kinds.values(), key=lambda kind: kind[0].code not in _URGENT):
        if len(others) < most or first.code == Code.FORGOTTEN_RETURNED:
            shown += [first, *others]
            continue
        examples, rest = others[: most // 2 - 1], others[most // 2 - 1 :]
        places = sorted({each.path for each in rest if each.path})
        message = f"{len(rest):,} more of this kind" + (f": {some_of(places, named)}" if places else "")
        shown += [first, *examples, Problem("", first.code, message, f"{lister} lists them all")]
    return shown
