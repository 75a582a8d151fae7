"""Reads where `main` stands without loading git's libraries, for a hook that an agent waits on."""

from __future__ import annotations

from pathlib import Path


def glance_at_main(store: Path) -> str:
    """Empty if there is no commit yet. Nothing checks that it names one."""
    try:
        return (store / "refs/heads/main").read_text(encoding="ascii").strip()
    except (OSError, ValueError):
        return ""
