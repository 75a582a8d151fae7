"""Works out the base for a rebuilt store.

A wrong base loses edits: if it names the live version while `main` has an older one, the older one is written to the
disk. So it keeps only what the damage has not touched, and the rest is told from the live files.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from syncd.files.whereabouts import whereabouts
from syncd.model import TREE, Entry, parents
from syncd.state.sync import State
from syncd.store.commits import versions_in_history
from syncd.store.store import Store
from syncd.store.trees import folder
from syncd.sync.base import Base
from syncd.sync.observe import observe
from syncd.workspace import Workspace


def live_files(workspace: Workspace, old: State) -> dict[str, Entry]:
    """Also stores them with their folders, which gives back every lost object that the disk still holds."""
    seen = observe(workspace, State(accepted_links=old.accepted_links), keep=True, rehash=True).seen
    live = {path: change.new for path, change in seen.changes.items() if change.new}
    workspace.store.trees.edit(None, live)
    return live


@dataclass
class _Remains:
    """What can be read of a tree."""

    files: dict[str, Entry] = field(default_factory=dict)
    holes: set[str] = field(default_factory=set)

    def read(self, store: Store, present: set[str], entry: Entry | None, path: str = "") -> _Remains:
        if entry is None or (entry.mode == TREE and entry.sha not in present):
            self.holes.add(path)
        elif entry.mode != TREE:
            self.files[path] = entry
        else:
            for name, child in store.trees.children(entry).items():
                self.read(store, present, child, f"{path}/{name}" if path else name)
        return self

    def knows(self, path: str) -> bool:
        return not self.holes or self.holes.isdisjoint(("", path, *parents(path)))


def rebuild_base(
    workspace: Workspace,
    old: State,
    head: str | None,
    live: dict[str, Entry],
    present: set[str],
    *,
    head_was_here: bool,
) -> None:
    """`head_was_here` says that this machine has had `head` or something later.

    With no state, nothing says what had reached the disk. The next cycle then finds a base as it does after any loss.
    """
    if head is None or not old.machine:
        Base(workspace.store.trees, old).rebuild({})
        return
    store, layout = workspace.store, workspace.layout
    base = _Remains().read(store, present, folder(old.base))
    old_main = _Remains().read(store, present, folder(store.tree_of(old.head)) if old.head in present else None)
    main = dict(store.trees.walk(folder(store.tree_of(head))))
    history = versions_in_history(store, head, list(layout.by_prefix)) if layout.roots else set()
    unsettled = set(old.unsettled)

    def base_of(path: str) -> Entry | None:
        was, now, here = base.files.get(path), main.get(path), live.get(path)
        if base.knows(path) and old_main.knows(path):
            if was == old_main.files.get(path):  # nothing waited to be applied, so any difference is this disk's edit
                return now
            if now == old_main.files.get(path) and (was is None or was.sha in present):
                return was
        if was == now or here == now:
            return now
        if here is None or now is None:
            return None  # whichever side has the file keeps it
        if base.knows(path) and was is None:
            return None
        was_waiting = not unsettled.isdisjoint((path, *parents(path)))
        if head_was_here and not was_waiting:
            return now  # the disk held that version, so what it holds now is an edit of it
        if was and (path, was.sha) in history:
            return was
        # An old version on the disk may be one that is behind or one that was put back. With no base, both are kept.
        return here if not head_was_here and (path, here.sha) in history else None

    paths = {*base.files, *filter(layout.owner, main)}
    # A root that is away has no files to judge by, and is judged when it returns.
    old.joining += [placed.prefix for placed in layout.roots if not whereabouts(placed, None).exists]
    Base(store.trees, old).rebuild({path: entry for path in paths if (entry := base_of(path))})
