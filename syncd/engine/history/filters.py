"""What the log can be narrowed to: who made commits, and the projects and skills that the backup has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from syncd.engine.history.project_names import project_of
from syncd.model import SKILL_FILE, is_within, parents
from syncd.roots.projects import describe_projects
from syncd.store import queries, records
from syncd.store.history import graph_of
from syncd.summaries.message import parse
from syncd.text import hide_passwords, nfc
from syncd.workspace import Workspace


def project_folder(path: str) -> str | None:
    """The outermost folder of a repository path that belongs to a project."""
    return min(filter(project_of, (path, *parents(path))), key=len, default=None)


def makers(workspace: Workspace, head: str) -> tuple[set[str], set[str]]:
    """The names of the machines, and those of the agents."""
    nodes = graph_of(workspace.store, head).nodes
    # Few differ before their range, and one of each kind says it all.
    kinds = {node.message.rstrip("\n").rpartition("\n\n")[2].partition("\nSyncd-Range:")[0]: node for node in nodes}
    messages = [parse(node.message) for node in kinds.values()]
    return {each.machine_name or "" for each in messages} - {""}, {each.agent or "" for each in messages} - {""}


def projects(workspace: Workspace, head: str) -> dict[str, str]:
    """The name of each, by its folder in the repository."""
    tree = workspace.store.tree_of(head)
    names = {
        each.id: nfc(each.path.name) if each.path else hide_passwords(each.identity).rpartition("/")[2]
        for each in describe_projects(workspace, tree, deleted=True)
    }
    folders = filter(None, (project_folder(root.path) for root in records.roots(workspace.store, tree)))
    return {folder: names.get(key := project_of(folder) or "") or key for folder in folders}


def skills(workspace: Workspace, head: str) -> dict[str, str]:
    """The name of each, by its folder in the repository."""
    files = (path.rpartition("/") for path in queries.known_paths_in(workspace.store, head))
    return {
        folder: folder.rpartition("/")[2]
        for folder, _, name in files
        if name == SKILL_FILE and folder and not is_within(folder, ".syncd")
    }


def told_apart(names: Mapping[str, str]) -> dict[str, str]:
    """Sorted by name. One that several paths have is followed by the place of each."""
    times = Counter(names.values())
    unique = {
        path: name if times[name] == 1 else f"{name} ({path.removesuffix('/' + name)})" for path, name in names.items()
    }
    return dict(sorted(unique.items(), key=lambda item: (item[1].casefold(), item[0])))
