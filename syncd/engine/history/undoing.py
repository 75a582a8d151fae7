"""Plans a rollback: the edits to `main` that take a change back, or that return to an earlier time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from syncd.codes import Code
from syncd.engine.history import shared_instructions
from syncd.engine.history.following import Undoing, pinned_as, pinned_under
from syncd.engine.history.latest import Walk, asset_within, stretches
from syncd.engine.history.sharing import arranged_as, as_named_now, undo_sharing, withdrawn_links
from syncd.engine.history.timeline import Revision, Timeline
from syncd.errors import SyncdError
from syncd.model import SKILL_FILE, Change, Entry, Problem, is_within, parents
from syncd.store.history import deleted_paths
from syncd.store.share_records import Shares
from syncd.store.source_records import record_path
from syncd.store.stand_ins import stand_in
from syncd.store.store import Store
from syncd.summaries.message import parse
from syncd.sync.merging import Edits
from syncd.sync.several_heads import tree_at
from syncd.sync.shared_edits import after_move
from syncd.sync.taken_edits import Line
from syncd.text import count
from syncd.workspace import Workspace


@dataclass(frozen=True)
class Plan:
    edits: Edits = field(default_factory=dict)
    undone: list[Revision] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)


def undo_latest(workspace: Workspace, head: str, target: str) -> Plan:
    """Takes out that change alone, so lines that another machine wrote beside it or after it stay."""
    store, main = workspace.store, workspace.store.tree_of(head)
    pinned = pinned_under(store, main, target)
    pins = sorted(set(map(record_path, pinned.values())))  # an update that clashes changes nothing else
    walk = Walk(store, Timeline(store, head, target, discarded=False, indexed=False, also=pins), target)
    shares = Shares(store, main)
    for change in walk.changes():
        if change[0].is_sharing:
            if edits := _undo_sharing(workspace, shares, walk, target, change):
                return Plan(edits, change)
            continue
        if change[0].is_following and (edits := _undo_following(workspace, head, walk, target, change)):
            return Plan(edits, change)
        edits = Edits()
        for old_path, chain in (by_path := stretches(change)).items():
            path = _followed(shares, old_path, target, by_path)
            if change[0].is_following and not pinned.keys().isdisjoint(parents(path)):
                continue  # a later update has taken its place
            current = entry = edits.get(path, store.trees.file(main, path))
            for step in chain:
                entry = reverse(workspace, path, step, entry, change)
            # If a host refused a SKILL.md just before its move, the version after that looks like its creation.
            is_creation = not entry and path.removesuffix(f"/{SKILL_FILE}") == shares.home_around(path) != path
            if entry != current and not is_creation:
                edits[path] = entry
        for path in (path for path, entry in edits.items() if entry):
            if any(other not in edits for other in store.trees.in_the_way(main, path)):
                raise _entangled(path, change)
        for revision in change if shares else ():
            for problem in withdrawn_links(shares, Shares(store, walk.trees(revision)[0]), edits):
                raise SyncdError(**vars(problem))
        if edits:
            return Plan(edits, change)
    remedy = "`syncd log` shows its history, and `--at` goes to any version in it"
    raise SyncdError(
        Code.NOTHING_TO_UNDO, "it is as it was first saved, and a creation is never undone", remedy, target
    )


def _followed(shares: Shares, path: str, target: str, changes: Mapping[str, list[Change]]) -> str:
    """Where a change that was made before a move is taken back. A copy that it deleted returns to its own place."""
    if not shares or not (old := shares.home_around(path)):
        return path
    skill_file = changes.get(f"{old}/{SKILL_FILE}")
    if path == old or (skill_file and not skill_file[0].new):
        return path
    new = shares.home_around(target)
    return new + path[len(old) :] if new and not is_within(path, target) else after_move(shares, path)


def _undo_sharing(workspace: Workspace, now: Shares, walk: Walk, target: str, change: list[Revision]) -> Edits:
    store = workspace.store
    before, after = (Shares(store, tree) for tree in walk.trees(change[0]))
    if not shared_instructions.has_changed(before, after):
        return _by_file(store, now.tree, undo_sharing(now, before, after, target))

    def take_back(path: str, step: Change) -> Entry | None:
        return reverse(workspace, path, step, store.trees.file(now.tree, path), change)

    edits = {} if walk.is_undone(change[0]) else shared_instructions.undo(now, before, after, target, take_back)
    return _by_file(store, now.tree, edits)


def _undo_following(workspace: Workspace, head: str, walk: Walk, target: str, change: list[Revision]) -> Edits:
    store = workspace.store
    main, since = store.tree_of(head), Line(store, [change[0].node.sha], [head])
    undoing = Undoing(store, main, *walk.trees(change[0]), partial(reverse, workspace, change=change), since)
    return _by_file(store, main, undoing.edits(target))


def _by_file(store: Store, main: str | None, edits: Edits) -> Edits:
    return {path: each.new for path, each in store.trees.diff(main, store.trees.edit(main, edits)).items()}


def reverse(
    workspace: Workspace, path: str, step: Change, current: Entry | None, change: list[Revision]
) -> Entry | None:
    from syncd.checks.skill import breakage
    from syncd.files.readers import Readers
    from syncd.merge.renames import is_skill_file
    from syncd.merge.text import merge_text
    from syncd.roots.aliases import aliases_here

    store, (old, new) = workspace.store, step
    if current in (new, old):
        return old
    if not current or not new:  # a later deletion, or an edit that beat this deletion, has overtaken it
        return current
    if not (old and old.is_file and new.is_file and current.is_file):
        raise _entangled(path, change)
    versions = [store.read(entry.sha) for entry in (new, current, old)]
    merged = merge_text(path, *versions, memory=workspace.layout.is_memory(path))
    if merged.data is None or merged.conflict:
        raise _entangled(path, change)
    readers = Readers(workspace.layout, aliases_here(workspace))
    if is_skill_file(path) and breakage(readers.of(path), merged.data, path, versions[1]):
        raise _entangled(path, change)
    return Entry(old.mode if current.mode == new.mode else current.mode, store.add("blob", merged.data))


def _entangled(path: str, change: list[Revision]) -> SyncdError:
    what = f"change {change[0].node.sha[:7]}" if change else "the change"
    message = f"{what} cannot be taken out without another that overlaps it; nothing was done"
    return SyncdError(Code.ENTANGLED, message, "pick a version from `syncd log`, and give it with --at", path)


def return_to(workspace: Workspace, head: str, target: str, tips: Sequence[str]) -> Plan:
    """An asset is removed only if it stood deleted at that time, and never for being newer."""
    store, main, then = workspace.store, workspace.store.tree_of(head), tree_at(workspace, tips)
    shares = Shares(store, main)
    arranged, places = arranged_as(shares, Shares(store, then), target)
    arranged |= shared_instructions.as_it_was(shares, Shares(store, then), target)
    arranged |= pinned_as(store, main, then, target)
    arranged, covered = _by_file(store, main, arranged), {*places, *arranged}
    then = as_named_now(shares, then, target)
    changes = store.trees.diff(main, then, target)
    changes = {path: each for path, each in changes.items() if covered.isdisjoint((path, *parents(path)))}
    asset = asset_within(store, (main,), target)
    absent = {name for path in changes if not store.trees.get(then, name := asset(path)) and not changes[path].new}
    gone = deleted_paths(store, tips, target) if absent or not store.trees.get(then, target) else set()
    if not gone and not arranged and not store.trees.get(then, target):
        raise SyncdError(Code.TOO_EARLY, "it did not exist yet at that time", "`syncd log` shows its history", target)
    newer = absent - gone - {folder for path in gone for folder in parents(path)}
    newer -= {asset(other) for path in changes if changes[path].new for other in store.trees.in_the_way(main, path)}
    edits = arranged | {path: change.new for path, change in changes.items() if asset(path) not in newer}
    notes = [Problem(name, Code.NEWER, "it was created later, and is kept") for name in sorted(newer)]
    withdrawn = withdrawn_links(shares, Shares(store, then), edits)
    edits = {path: entry for path, entry in edits.items() if not any(is_within(path, each.path) for each in withdrawn)}
    notes += [*withdrawn, *_behind_links(shares, then, target, covered)]
    return Plan(edits, notes=notes + (_others_work(workspace, head, target, tips) if edits else []))


def _behind_links(shares: Shares, then: str | None, target: str, covered: set[str]) -> Iterator[Problem]:
    for place in (place for name in shares.linked for place in shares.links(name) if is_within(place, target)):
        skill = shares.link_at(place) or ""
        if (
            skill not in covered
            and (earlier := shares.trees.get(then, skill))
            and earlier != shares.trees.get(shares.tree, skill)
        ):
            message = f"it links to {skill}, which has changed since and is kept"
            yield Problem(place, Code.NEWER, message, "roll that back by its own name")


def _others_work(workspace: Workspace, head: str, target: str, tips: Sequence[str]) -> list[Problem]:
    timeline = Timeline(workspace.store, head, target, discarded=False, indexed=False)
    starts = [tip if tip in timeline.graph.index else stand_in(workspace.store, head, tip) for tip in tips]
    later = {node.sha for node in timeline.graph.between(filter(None, starts), head)}
    by_machine: dict[str, list[str]] = {}
    for node in timeline.nodes():
        if node.sha in later and len(node.parents) < 2:
            message = parse(node.message)
            if message.machine_id != workspace.machine.id:
                by_machine.setdefault(message.machine_name or "outside syncd", []).append(node.sha)
    return [
        Problem(
            target, Code.OTHERS_UNDONE, f"this also undid {count(len(shas), 'change')} from {name}, up to {shas[0][:7]}"
        )
        for name, shas in by_machine.items()
    ]
