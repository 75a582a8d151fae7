"""Which id a project has: what this machine has seen of it, and what the repository records."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from syncd import locks
from syncd.config import Project
from syncd.hosts import identity
from syncd.hosts.agent_files import stamp
from syncd.hosts.checkouts import Checkout, checkout_around
from syncd.model import Entry, blob_id
from syncd.state.sightings import Sighting, Sightings
from syncd.store import records
from syncd.system import system
from syncd.workspace import Workspace

_PATIENCE = 1.0


def sightings(workspace: Workspace, stored: Sightings | None = None) -> dict[Path, Sighting]:
    return {Path(path): each for path, each in (stored or workspace.files.projects.read()).seen.items()}


def remember(workspace: Workspace, changed: dict[Path, Sighting]) -> None:
    if changed:
        with locks.hold(workspace.places.data / "projects.lock"):
            seen = {str(path): each for path, each in (sightings(workspace) | changed).items()}
            workspace.files.projects.update(seen=seen, is_marked=True)


def sight(
    workspace: Workspace, project: Project, home: Path, before: Sighting | None, *, is_new_folder: bool = False
) -> Sighting:
    """`is_new_folder` decides only where git cannot: a new clone of the same repository is the same project."""
    checkout, env = checkout_around(project.path, home), workspace.places.env
    if checkout is None:
        here = [identity.path_identity(project.path, home)]
        return (
            Sighting(here, replaces=project.id) if is_new_folder and not project.identity else before or Sighting(here)
        )
    if before and before.stamps == _stamps(checkout, before.oldest):
        return before
    inner = "" if checkout.path == project.path else "#" + project.path.relative_to(checkout.path).as_posix()
    unborn = _stamps(checkout, None)  # taken first, so that a change made while git runs is met next time
    url = identity.origin_of(checkout, env, home)
    oldest = before.oldest if before else None
    is_other = oldest is not None and not checkout.has_commit(oldest, env)
    if not oldest or is_other or (before and before.stamps[1] and not unborn[1]):
        oldest = identity.oldest_commit(checkout, env, _PATIENCE if url else None) or oldest
    is_settled = bool(url) or not is_other or oldest != (before and before.oldest)
    now = url or (identity.BY_COMMIT + oldest if oldest and is_settled and not unborn[1] else None)
    now = identity.printable(now + inner) if now else identity.path_identity(project.path, home)
    stamps = unborn[:2] if oldest and is_settled else unborn
    if before is None:
        return Sighting([now], oldest, stamps)
    if not before.oldest and is_new_folder and not inner:
        is_other = True
    elif not before.oldest and not identity.strength(before.identities[-1]):
        is_other = not inner and checkout.was_cloned  # git clones only into an empty folder
        if not (is_other or oldest):  # a clone that is under way cannot be told from `git init` yet
            return replace(before, stamps=stamps)
    is_new = now not in before.identities if identity.strength(now) else is_other and unborn[0] is not None
    if is_new and is_other and not project.identity:
        return Sighting([now], oldest if is_settled else None, stamps, project.id)
    if not is_new or not identity.strength(now):
        return replace(before, oldest=oldest, stamps=stamps)
    # A project that loses its `origin` does not become every other one that has its first commit.
    is_alias = identity.strength(now) >= identity.strength(before.identities[-1])
    return replace(before, identities=before.identities + [now] * is_alias, oldest=oldest, stamps=stamps)


def is_outdated(seen: Sighting | None, project: Project, folder: Path, home: Path) -> bool:
    if seen is None:
        return project.id is not None and os.path.isdir(folder)
    if project.id and seen.disowns(project.id):  # a run was interrupted before the project took its new id
        return True
    checkout = checkout_around(folder, home)
    return checkout is not None and seen.stamps != _stamps(checkout, seen.oldest)


def _stamps(checkout: Checkout, oldest: str | None) -> list[list[int] | None]:
    names = ("config", "shallow") if oldest else ("config", "shallow", "logs/HEAD", "refs/heads", "reftable")
    return [stamp(f"{checkout.common}/{name}") for name in names]


def identities_of(project: Project, seen: Sighting | None, home: Path) -> list[str]:
    if project.identity:
        return [identity.chosen_identity(project.identity, home)]
    return seen.identities if seen else []


def project_id_of(name: str) -> str | None:
    """The id in a root's name."""
    parts = name.split("/")
    return parts[1] if len(parts) > 2 and parts[0] == "projects" else None


class Register:
    """The identities that the repository records for each id. A record that is not well formed is passed over."""

    def __init__(self, workspace: Workspace, tree: str | None) -> None:
        store = workspace.store
        self.identities: dict[str, list[str]] = {}
        self._ids: dict[str, list[str]] = defaultdict(list)
        for name, folder in store.trees.children(store.trees.get(tree, records.PROJECTS)).items():
            for entry in store.trees.children(folder).values() if identity.ID.fullmatch(name) else ():
                value = records.load(store, entry).get("identity")
                if isinstance(value, str) and value and value == identity.printable(value):
                    self.identities.setdefault(name, []).append(value)
                    self._ids[value].append(name)

    def settled_id(self, own: str, identities: Iterable[str] = ()) -> str:
        """Ids that share an identity are one project. Every machine picks the same one."""
        # A path says where a project began. Another may begin there later.
        waiting = [own, *(name for each in identities if identity.strength(each) for name in self._ids.get(each, ()))]
        group: set[str] = set()
        while waiting:
            if (name := waiting.pop()) not in group:
                group.add(name)
                strong = filter(identity.strength, self.identities.get(name, ()))
                waiting += [other for each in strong for other in self._ids[each]]
        return min(group, key=self._rank)

    def _rank(self, name: str) -> tuple[int, int, str]:
        """The strongest identity comes first: the id that a URL already has may have no machine left to move it."""
        recorded = self.identities.get(name, ())
        return -max(map(identity.strength, recorded), default=-1), -len(recorded), name

    def knows(self, project_id: str, seen: Sighting) -> bool:
        """Whether a folder has an identity that gives this id, or is recorded for it."""
        now, recorded = seen.identities[-1], self.identities.get(project_id, [])
        if now in recorded or self.settled_id(identity.id_for(now), [now]) == self.settled_id(project_id):
            return True
        return seen.oldest is not None and identity.BY_COMMIT + seen.oldest in recorded

    def label(self, project_id: str) -> str:
        return max(sorted(self.identities.get(project_id, [project_id])), key=identity.strength)


def missing_project_records(workspace: Workspace, tree: str | None) -> dict[str, Entry | None]:
    """A record's path and content follow from its id and identity, so two machines never write one differently."""
    trees, edits = workspace.store.trees, dict[str, Entry | None]()
    seen = sightings(workspace) if workspace.config.projects else {}
    home = Path(system.real_path(workspace.places.home))
    for project in workspace.config.projects:
        is_saved = records.held_at(workspace.store, tree, f"projects/{project.id}")
        if project.id and identity.ID.fullmatch(project.id) and is_saved:
            sighting = seen.get(Path(system.real_path(project.path)))
            if not sighting or sighting.disowns(project.id) or sighting.chosen != project.identity:
                continue
            for each in identities_of(project, sighting, home):
                path = f"{records.PROJECTS}/{project.id}/{blob_id(each.encode())[:16]}.json"
                if not trees.get(tree, path):
                    edits[path] = records.put(workspace.store, {"identity": each})
    return edits
