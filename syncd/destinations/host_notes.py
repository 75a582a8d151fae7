"""What pushes and listings have shown of a git host. It is a cache: without it, the host is asked again."""

from __future__ import annotations

from pathlib import Path

from msgspec import Struct, field

from syncd.codes import Code
from syncd.model import Problem
from syncd.state.file import Cache


class HostNotes(Struct, frozen=True):
    budget: int | None = None
    """While a backlog is going out, the weight of a piece."""
    refused: list[tuple[str, str]] = field(default_factory=list)
    """The path and blob id of each version that took several pushes to find."""
    unexplained: str | None = None
    """A digest of the versions among which a search last found nothing."""
    undeletable: list[str] = field(default_factory=list)
    """Temporary refs that it would not remove."""
    clones_elsewhere: bool = False
    """Whether its default branch is not `main`."""


def notes_in(folder: Path) -> Cache[HostNotes]:
    return Cache(folder / "host", HostNotes)


def default_branch_notes(name: str, folder: Path) -> list[Problem]:
    """From the folder of this machine's notes on a destination, which is not itself touched."""
    if not any(notes_in(each).read().clones_elsewhere for each in (folder, folder / "vault")):
        return []
    message = "its default branch is not `main`, so a plain clone looks empty or out of date; syncd is not affected"
    remedy = "make `main` the default in the host's settings, or run `git symbolic-ref HEAD refs/heads/main` there"
    return [Problem(name, Code.DEFAULT_BRANCH, message, remedy)]
