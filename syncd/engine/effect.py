"""What a command is about to change, in one form for all commands. It is shown, sealed, and kept for the undo."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.model import Change, Changes, Entry, Findings, Problem, is_within, parents, with_parents
from syncd.state.sync import Deletion, Doubt, State
from syncd.store.draft import Draft
from syncd.store.share_records import Shares
from syncd.store.trees import Objects
from syncd.sync.holds import Hold, HoldKind
from syncd.sync.report import Saved
from syncd.workspace import Workspace

_LISTS = ("unbraked", "given_up", "git_removed", "git_busy")
_MAPS = ("waiting", "git_back")


class OnDisk(NamedTuple):
    """A file that is not in step with `main` before a command, or after it."""

    base: Entry | None
    before: Entry | None
    after: Entry | None


class Pending(NamedTuple):
    """One line of the state by which a hold lasts, or ends without a loss."""

    table: str
    key: str
    value: str


@dataclass
class Effect(Findings):
    objects: Objects = field(kw_only=True)
    head: str | None = field(kw_only=True)
    """The commit that it starts from."""
    main: Changes = field(default_factory=dict)
    """With syncd's own records."""
    disk: dict[str, OnDisk] = field(default_factory=dict)
    scope: list[str] = field(default_factory=list)
    """The paths whose holds it begins or ends."""
    pending: list[Pending] = field(default_factory=list)
    """What the state says of those beforehand."""
    basis: str = ""
    """A digest of what it leaves alone, and yet rests on."""

    @property
    def seal(self) -> str | None:
        """None if it changes nothing. A change to any other file leaves it as it is."""
        parts = sorted(self.main.items()), sorted(self.disk.items()), self.scope
        return digest(*parts, self.basis) if any(parts) else None

    @property
    def files(self) -> Changes:
        """What a person sees: the change on this disk, or where there is none, that in the backup."""
        files = {path: change for path, change in self.main.items() if not is_within(path, ".syncd")}
        files |= {path: Change(old, new) for path, (_, old, new) in self.disk.items() if old != new}
        return dict(sorted(files.items()))

    @property
    def backup_files(self) -> Changes:
        """The changes in the backup that `files` lacks, because this disk changes in another way."""
        return {path: self.main[path] for path, change in self.files.items() if self.main.get(path, change) != change}


Confirm = Callable[[Effect], None]
"""Is called under the store's lock, once the disk is saved. It stops the command by raising."""


def effect_of(
    workspace: Workspace,
    state: State,
    edits: Mapping[str, Entry | None],
    *,
    objects: Objects | None = None,
    on_disk: Mapping[str, Entry | None] | None = None,
    holds: Iterable[Hold] = (),
    scope: Collection[str] = (),
) -> Effect:
    """`on_disk` has what this disk holds in place of the saved versions. Afterwards it is in step."""
    draft, main = Draft(objects or workspace.store), workspace.store.tree_of(state.head)
    trees = draft.trees
    after = trees.edit(main, {**_shared_alike(Shares(draft, main), edits), **edits})
    disk = {
        path: OnDisk(trees.file(state.base, path), entry, trees.file(after, path))
        for path, entry in (on_disk or {}).items()
    }
    paths = sorted({*scope, *disk})
    pending = set(pending_in(state, paths))
    for hold in holds:  # once its folder is back, only the brake can hold what that lacks
        if hold.kind is HoldKind.ROOT_MISSING:
            pending |= {Pending("held_out", hold.path, path) for path in disk.keys() & hold.undo.keys()}
    changes = trees.diff(main, after)
    pending.update(_arrivals_at(state, {path for path, (_, new) in changes.items() if not new}))  # they go with a file
    return Effect(objects=draft, head=state.head, main=changes, disk=disk, scope=paths, pending=sorted(pending))


def _shared_alike(shares: Shares, edits: Mapping[str, Entry | None]) -> dict[str, Entry | None]:
    """Each commit makes the shared instruction files equal."""
    names = shares.instruction_files
    edited = {entry.sha for name in names if (entry := edits.get(name))}
    if len(edited) != 1:
        return {}
    sha = edited.pop()
    return {name: Entry(now.mode, sha) for name in names if (now := shares.trees.file(shares.tree, name))}


def pending_in(state: State, paths: Collection[str]) -> Iterator[Pending]:
    named, above = set(paths), with_parents(paths)

    def concerns(path: str) -> bool:
        return path in above or not named.isdisjoint(parents(path))

    for table in ("held_out", "held_in"):
        for root, assets in getattr(state, table).items():
            yield from (Pending(table, root, asset) for asset in assets if concerns(asset))
    for table in _LISTS:
        yield from (Pending(table, "", path) for path in getattr(state, table) if concerns(path))
    for table in _MAPS:
        yield from (Pending(table, path, value) for path, value in getattr(state, table).items() if concerns(path))
    yield from (Pending("doubts", root, doubt.value) for root, doubt in state.doubts.items() if concerns(root))
    yield from _arrivals_at(state, named)
    yield from (Pending("deletions", each.asset, json.dumps(each)) for each in state.deletions if concerns(each.root))


def _arrivals_at(state: State, paths: Collection[str]) -> Iterator[Pending]:
    return (Pending("arrivals", path, " ".join(shas)) for path, shas in state.arrivals.items() if path in paths)


def replace_pending(state: State, paths: Collection[str], wanted: Iterable[Pending]) -> None:
    """A doubt and the brake's earlier deletions are about a whole root, and end by themselves."""
    going, named = set(pending_in(state, paths)), set(paths)
    for table, held in (("held_out", state.held_out), ("held_in", state.held_in)):
        for root in list(held):
            held[root] = [asset for asset in held[root] if (table, root, asset) not in going]
            if not held[root]:
                del held[root]
    for table in _LISTS:
        setattr(state, table, [path for path in getattr(state, table) if (table, "", path) not in going])
    for table in _MAPS:
        setattr(state, table, dict(each for each in getattr(state, table).items() if (table, *each) not in going))
    state.arrivals = {path: shas for path, shas in state.arrivals.items() if path not in named}
    for table, key, value in wanted:
        if table in _MAPS:
            getattr(state, table)[key] = value
        elif table == "arrivals":
            state.arrivals.setdefault(key, value.split())
        elif table == "deletions":
            if all(each.asset != key for each in state.deletions):
                state.deletions.append(Deletion(*json.loads(value)))
        elif table == "doubts":
            state.doubts.setdefault(key, Doubt(value))
        elif table in _LISTS:
            getattr(state, table).append(value)
        else:
            (state.held_in if table == "held_in" else state.held_out).setdefault(key, []).append(value)


def unsaved_among(saved: Saved, paths: Collection[str], but: Collection[str] = ()) -> Iterator[Problem]:
    """The problems at, above or under these paths. `but` are those whose held versions the caller sees to."""
    named, above, known = set(paths), with_parents(paths), with_parents(but)
    of_holds = {hold.problem for hold in saved.holds}
    held = [replace(hold.problem, path=path) for hold in saved.holds for path in hold.assets if path not in known]
    others = [each for each in saved.problems if each not in of_holds]
    for problem in (*held, *(each for each in others if each.code != Code.BROKEN_SKILL or each.path not in known)):
        if problem.path in above or not named.isdisjoint(parents(problem.path)):
            yield problem


def refuse_unsaved(saved: Saved, paths: Collection[str], but: Collection[str] = ()) -> None:
    """A file with an unsaved edit is never written, so the change would not reach this disk."""
    for problem in unsaved_among(saved, paths, but):
        message = f"{problem.message}; what is on the disk is not saved, so nothing was done"
        raise SyncdError(Code.UNSAVED, message, problem.remedy, problem.path, problem.line)


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def changed(path: str = "") -> SyncdError:
    return SyncdError(Code.CHANGED, "it has changed since it was shown, so nothing was done", "look at it again", path)
