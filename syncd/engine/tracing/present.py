"""The files as they are now: the backup, with this disk's unsaved changes. It takes no lock, and changes nothing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.model import Entry, Problem, blob_id, is_within, with_parents
from syncd.store.draft import Draft
from syncd.store.trees import folder
from syncd.sync.observe import locate_roots, observe, plan_for
from syncd.workspace import Workspace

_UNREAD = (Code.SECRET, Code.TOO_LARGE, Code.UNREADABLE, Code.FILE_IN_USE, Code.ROOT_TOO_LARGE, Code.OUTSIDE_LINK)


def path_of(workspace: Workspace, target: str | None, *, wary: bool = False) -> str | None:
    head = workspace.require_history().head
    if target is None or head is None:
        return None
    from syncd.engine.history.naming import find

    return find(workspace, head, target, wary=wary)


def not_text(path: str) -> SyncdError:
    return SyncdError(Code.NOT_TEXT, "it is a binary file, so it has no lines", "`syncd log` shows its history", path)


def files_under(objects: Draft, tree: str | None, under: str | None) -> dict[str, Entry]:
    found = objects.trees.files(objects.trees.get(tree, under) if under else folder(tree), under or "")
    return {path: found[path] for path in sorted(found) if found[path].is_file and not is_within(path, ".syncd")}


def unread_notes(problems: Sequence[Problem], under: str | None) -> list[Problem]:
    """A file that is held for a secret is named, and never printed."""
    return [
        Problem(each.path, each.code, f"only what is saved of it was read: {each.message}", each.remedy, each.line)
        for each in problems
        if each.code in _UNREAD and (not under or is_within(each.path, under) or is_within(under, each.path))
    ]


class Present:
    def __init__(self, workspace: Workspace, under: str | None = None, only: Sequence[str] | None = None) -> None:
        """`only` names the files under `under` that are wanted, where not all are."""
        self._under, self._only = under, only
        state = workspace.require_history()
        locate_roots(workspace, state)
        observed = observe(workspace, state, only if only is not None else [under] if under else None, keep=False)
        plan = plan_for(workspace, state, observed)
        self.objects = Draft(workspace.store)
        self.objects.objects |= observed.contents.objects | dict(plan.objects)
        self.tree = plan.tree
        self.broken = {aside.path: aside.version for aside in observed.seen.broken}
        """The edits on this disk that are kept out of `tree`."""
        self.notes = unread_notes(plan.findings.problems, under)
        if only is not None:
            around = with_parents(only)
            self.notes = [note for note in self.notes if note.path in around]

    def files(self) -> dict[str, Entry]:
        """Those that are wanted, with the edits that are kept out of `tree`."""
        if self._only is None:
            broken = {path: each for path, each in self.broken.items() if is_within(path, self._under or path)}
            return files_under(self.objects, self.tree, self._under) | broken
        entries = ((path, self.broken.get(path) or self.objects.trees.get(self.tree, path)) for path in self._only)
        return {path: entry for path, entry in entries if entry and entry.is_file}

    def read(self, files: Mapping[str, Entry]) -> Iterator[tuple[str, bytes]]:
        contents = self.objects.read_many([entry.sha for entry in files.values()])
        for (path, entry), data in zip(files.items(), contents, strict=True):
            if not data and entry.sha != blob_id(b""):  # a scan that stores nothing keeps only so much in memory
                self.notes.append(Problem(path, Code.UNSAVED, "not read: too much is unsaved", "run `syncd backup`"))
            yield path, data
