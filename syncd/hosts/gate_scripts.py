"""The scripts that a skill calls at the end of a task."""

from __future__ import annotations

from pathlib import Path

NAMES = ("backup.sh", "backup.ps1")


def read(name: str) -> str:
    """A wheel has them in the package, and a checkout beside it."""
    package = Path(__file__).resolve().parent.parent
    folder = package / "hooks" if (package / "hooks").is_dir() else package.parent / "hooks"
    return (folder / name).read_text(encoding="utf-8")
