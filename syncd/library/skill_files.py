"""What a SKILL.md on this disk says of itself, and which agents drop it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from syncd.checks.advice import text_field
from syncd.checks.frontmatter import read_frontmatter
from syncd.checks.loaders import LOADERS
from syncd.checks.secrets import redact
from syncd.checks.skill import why_dropped
from syncd.files.contents import read_or_none
from syncd.files.statcache import stamp_of
from syncd.store.memo import Memo
from syncd.system import system

UNTESTED = ""
"""Stands for every agent whose loader is not known."""


class SkillFile(NamedTuple):
    name: str
    description: str | None
    """With any credential replaced."""
    dropped: Mapping[str, str]
    """Why, by agent."""


_KNOWN = Memo[SkillFile](20_000)


def skill_file(local: str, limit: int) -> SkillFile:
    is_link = system.is_link(local)
    return _KNOWN.get((local, limit, is_link), stamp_of([local]), lambda: _read(local, limit, is_link))


def _read(local: str, limit: int, is_link: bool) -> SkillFile:
    agents = (*LOADERS, UNTESTED)
    if (data := read_or_none(local, limit)) is None:
        return SkillFile("", None, dict.fromkeys(agents, "its SKILL.md cannot be read"))
    frontmatter = read_frontmatter(data)
    name, description = frontmatter.fields.get("name"), text_field(frontmatter, "description")
    dropped = why_dropped(agents, data, Path(local).as_posix(), is_link=is_link)
    return SkillFile(name.text if name else "", redact(description.text) if description else None, dropped)
