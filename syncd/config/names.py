"""Rules for the names of roots, which become folders of the repository."""

from __future__ import annotations

from collections.abc import Iterable

from syncd.checks.paths import unsafe_because
from syncd.hosts.presets import USER_PRESETS
from syncd.model import Root, is_within, parents

_ABOVE_PRESETS = {parent for name in USER_PRESETS for parent in parents(name)}


def name_fault(name: str) -> str | None:
    parts = name.split("/")
    if unsafe_because(name) or not name.isprintable() or max(len(part.encode()) for part in parts) > 255:
        return "is not a relative path of plain names"
    in_project = parts[0] == "projects" and len(parts) > 2
    if parts[0] in ("machines", ".syncd") or (parts[0] == "projects" and not in_project) or name in _ABOVE_PRESETS:
        return "is reserved"
    if any(parent in USER_PRESETS for parent in parents(name)):
        return "lies inside an agent's root"
    return None


def clashing_root(name: str, roots: Iterable[Root]) -> Root | None:
    return next((root for root in roots if is_within(name, root.name) or is_within(root.name, name)), None)
