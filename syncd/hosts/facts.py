"""The kinds of fact that make up an agent's entry in `agents.py`."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

from syncd.model import Kind


class Known(StrEnum):
    """How well a fact is known. One without a mark of its own is known as well as its agent."""

    RUN = "run"
    """Seen by running the agent."""
    READ = "read"
    """In its makers' documentation or source."""
    CLAIMED = "claimed"
    """An installer or a third party says so."""


class SizeLimit(NamedTuple):
    """How large a memory file may be for its agent."""

    glob: str
    effect: str
    """What the agent does with a larger one. `{}` stands for the limit."""
    characters: int
    lines: int | None = None


class Preset(NamedTuple):
    """A folder or a file that is saved wherever it is found."""

    path: str
    """Under the agent's home or the project, unless it starts with `~/` or `$VARIABLE/`."""
    kind: Kind
    leave_out: tuple[str, ...] = ()
    """Globs, matched against the whole path inside the root."""
    locked: tuple[str, ...] = ()
    """The files in it for which the agent holds `flock` on `<file>.lock` while it writes."""
    disposable: bool = False
    """Deleted on purpose when its work is done, and so exempt from the brake."""
    bundled: bool = False
    """Holds the agent's own skills too, listed in `.bundled_manifest`."""
    limits: tuple[SizeLimit, ...] = ()
    imports: bool = False
    """The agent also loads the files that it names with `@`."""
    ignores_links: bool = False
    """The agent may pass over a link to a skill elsewhere, and so gets a copy of one that is shared."""
    label: str = ""
    """Its name in the repository, if that is not its path."""
    known: Known | None = None

    @property
    def name(self) -> str:
        return self.label or self.path

    @property
    def is_file(self) -> bool:
        return self.path.endswith((".md", ".json", ".goosehints"))


class Variable(NamedTuple):
    name: str
    rest: str = ""
    """The path from its value to the home."""
    adds: bool = False
    """It names a further home, and the usual one is still read."""
    is_usual: bool = False
    """Windows always sets it, so it gives the usual place there."""
    known: Known | None = None


class Reads(NamedTuple):
    """Another entry's root that this agent loads too."""

    root: str
    known: Known | None = None
    is_assumed: bool = False
    """An installer only acts as if it did, so sharing does not rely on it."""
    needs_usual_home: bool = False


class Siblings(NamedTuple):
    """Further homes that the agent itself makes, such as profiles. `{}` stands for a name."""

    place: str
    """Relative to the home, or under `~/`."""
    label: str
    """Follows the home's label."""


class Agent(NamedTuple):
    name: str
    known: Known
    home: str = ""
    """Under the user's home, or under the home of the agent named by `inside`. Empty if none is known."""
    presets: tuple[Preset, ...] = ()
    project: tuple[Preset, ...] = ()
    """What it loads from a project."""
    reads: tuple[Reads, ...] = ()
    variables: tuple[Variable, ...] = ()
    """The first that is set moves the home."""
    private: tuple[str, ...] = ()
    """Its credentials, settings and transcripts, beyond the usual names: globs for the top of its home, or paths."""
    own: tuple[str, ...] | None = None
    """Its caches, state and program files, likewise. None if nobody has listed them."""
    shelf: str = ""
    """The private folder in which `<project>/memory` is not private."""
    inside: str | None = None
    siblings: Siblings | None = None
    instructions: str = ""
    """The preset that holds the user's rules for every project. Never a persona, or the agent's own memory."""
    falls_back_to: str = ""
    """The agent whose instructions it reads while it has no file of its own."""
    nests: bool = False
    """It also finds skills in subfolders."""
