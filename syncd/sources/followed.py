"""The sources that are followed on this machine."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.sources import local
from syncd.sources.addresses import address_of, is_same
from syncd.store.source_records import Source, sources_in
from syncd.system import system
from syncd.text import hide_passwords
from syncd.workspace import Workspace


class Followed(NamedTuple):
    source: Source
    home: Workspace
    """The one whose store has its record."""
    name: str
    """The source's own; or `local/NAME` for a local one, once another machine has followed a namesake."""

    @property
    def is_local(self) -> bool:
        return self.home.places.is_local


def _sources_of(home: Workspace) -> dict[str, Source]:
    return sources_in(home.store, home.store.tree_of(home.store.peek().head))


class Homes(contextlib.ExitStack):
    """The stores that have their records: the backup's, and the one for local sources."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace

    def local_home(self, *, create: bool) -> Workspace:
        home = local.open_local(self.workspace, create=create)
        self.callback(home.store.close)
        return home

    def every(self) -> Iterator[Followed]:
        saved = _sources_of(self.workspace)
        yield from (Followed(each, self.workspace, name) for name, each in saved.items())
        if self.workspace.places.has_local():
            home = self.local_home(create=self.workspace.writes)
            for name, each in _sources_of(home).items():
                yield Followed(each, home, f"local/{name}" if name in saved else name)

    def named(self, name: str) -> Followed:
        """By its name or its address."""
        known = list(self.every())
        found = [each for each in known if each.name == name]
        if not found and name:
            address = address_of(name, self.workspace.places)
            found = [each for each in known if is_same(each.source.url, hide_passwords(address))]
        if not found:
            names = ", ".join(each.name for each in known)
            remedy = f"you follow {names}" if names else "`syncd follow URL` follows one"
            raise SyncdError(Code.NO_SUCH_SOURCE, f"no source called `{hide_passwords(name)}` is followed", remedy)
        return found[-1]

    def real_folders(self) -> dict[str, str]:
        """Those of the followed skills, each with its source's name."""
        return {
            system.real_path(placed.local(place)): name
            for source, home, name in self.every()
            for skill in source.skills
            for place in skill.places
            if (placed := home.layout.owner(place))
        }
