"""What `share` and `unshare` are asked, and what their plans have in common."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.hosts.installed import Installed
from syncd.hosts.presets import BY_NAME
from syncd.model import Changes, Findings, Problem, is_within
from syncd.roots.library import Library
from syncd.store.share_records import EVERYONE, agent_of
from syncd.store.trees import Objects
from syncd.sync.arrangement import Arrangement
from syncd.system import shell
from syncd.text import nfc

THE_LIBRARY = "library"
"""Stands for the library's own copy after `--from`."""


@dataclass(frozen=True)
class Request:
    skills: Sequence[str] = ()
    everything: bool = False
    instructions: bool = False
    agents: Sequence[str] = ()
    source: str | None = None

    def __post_init__(self) -> None:
        if [bool(self.skills), self.everything, self.instructions].count(True) != 1:
            raise ValueError("name skills, or give `all` or `instructions`")
        if self.source and self.instructions:
            raise ValueError("instructions are united, and so have no `source`")

    @property
    def audience(self) -> frozenset[str]:
        return frozenset(self.agents or (EVERYONE,))


class LibraryPlan(Arrangement):
    """An arrangement, with what the user must be told of it."""

    def __init__(self, library: Library, objects: Objects, tree: str | None, unsaved: Sequence[Problem]) -> None:
        super().__init__(library, objects, tree)
        self.findings, self._unsaved = Findings(), unsaved

    def why_unsaved(self, path: str) -> Problem | None:
        """Nothing is moved or replaced unless all its bytes are in the store."""
        for each in self._unsaved:
            if is_within(each.path, path) or is_within(path, each.path):
                return Problem(
                    each.path, Code.UNSAVED, f"left as it is, until this is mended: {each.message}", each.remedy
                )
        return None

    def require_library(self) -> None:
        library = self.library
        place = library.workspace.places.tilde(library.root.path)
        if not library.path:
            remedy = f"make that folder, and run `syncd add {shell.quote(place)} --name {library.root.name}`"
            raise SyncdError(Code.NOT_COVERED, "the library is not a root that machines share", remedy, place)
        if self.has_two_libraries:
            message = f"the library is a link to {library.path} here, and the backup has it as a folder of its own"
            accept = f"`syncd accept {library.root.name}`"
            remedy = f"remove the link and run `syncd restore`; or make that link on every machine, and run {accept}"
            raise SyncdError(Code.IN_THE_WAY, message, remedy, place)


class Proposal(LibraryPlan):
    def __init__(
        self, library: Library, objects: Objects, tree: str | None, request: Request, unsaved: Sequence[Problem]
    ) -> None:
        super().__init__(library, objects, tree, unsaved)
        self.request = request
        self.differences: list[tuple[str, str, Changes]] = []
        """Two paths, and what leads from the first to the second, by the path inside them."""
        self.names: list[str] = []
        """Of the skills that it changes."""
        for name in (*request.agents, *filter(None, [request.source])):
            is_entry = name in BY_NAME and not BY_NAME[name].inside and name != agent_of(library.root.name)
            if not is_entry and not (name == THE_LIBRARY and name not in request.agents):
                agent_named(library.agents, name)

    def tell(self, problem: Problem) -> None:
        """Among all skills, one that is someone else's to keep is no fault."""
        is_note = problem.code in (Code.MANAGED_ELSEWHERE, Code.IGNORED) and not self.request.skills
        (self.findings.notes if is_note else self.findings.problems).append(problem)


def agent_named(agents: Sequence[Installed], name: str) -> Installed:
    if found := next((agent for agent in agents if agent.name == name), None):
        return found
    remedy = f"this machine has {', '.join(agent.name for agent in agents) or 'none'}"
    raise SyncdError(Code.NO_SUCH_AGENT, f"no agent called `{name}` is installed", remedy)


def skill_meant(typed: str) -> str:
    """A path means the skill that it ends in."""
    return nfc(typed).replace("\\", "/").rstrip("/").removesuffix("/SKILL.md").rpartition("/")[2]


def skills_named(wanted: Iterable[str], known: Collection[str]) -> list[str]:
    names = list(map(skill_meant, wanted))
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, 3, 0.7)
            remedy = f"did you mean {' or '.join(close)}?" if close else "`syncd skills` lists them"
            raise SyncdError(Code.UNKNOWN_TARGET, f"no agent here has a skill called `{name}`", remedy)
    return list(dict.fromkeys(names))
