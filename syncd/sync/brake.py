"""Holds a loss that looks like an accident, on its way out or in. It counts what is lost, not how."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Set

from syncd.checks import brake
from syncd.files.layout import Layout, Placed
from syncd.model import LINK, SKILL_FILE, TREE, Change, Changes, Entry, Kind, is_within, parents
from syncd.state.sync import Deletion
from syncd.store.trees import Objects
from syncd.sync.ancestry import share_kept
from syncd.sync.holds import Hold, HoldKind, as_on_disk, some
from syncd.sync.planning import Planning

_KEPT_BY_AN_EDIT = 0.5


def losses(work: Planning, changes: Changes, renames: Mapping[str, str], blank: Callable[[str], bool]) -> set[str]:
    """The paths that are deleted, emptied, or moved to where no agent loads them."""
    kept = {old for old, new in renames.items() if not _hides(work.layout, old, new)}
    return {
        path
        for path, (old, new) in changes.items()
        if old and (blank(path) and old.is_file and not is_blank(work, old) if new else path not in kept)
    }


def is_blank(work: Planning, entry: Entry | None) -> bool:
    return entry is not None and entry.is_file and brake.is_blank(work.draft.read(entry.sha))


def _hides(layout: Layout, old: str, new: str) -> bool:
    source, target = layout.owner(old), layout.owner(new)
    if not source or not target or source.root.kind is Kind.FILES:
        return False
    was_hidden, is_hidden = ("/." in f"/{root.inner(path)}" for root, path in ((source, old), (target, new)))
    was_skill, is_skill = (path.endswith("/" + SKILL_FILE) for path in (old, new))
    leaves_skills = source.root.kind is Kind.SKILLS and target.root.kind is not Kind.SKILLS
    return leaves_skills or (is_hidden and not was_hidden) or (was_skill and not is_skill)


def brake_outgoing(work: Planning) -> None:
    state, layout = work.state, work.layout
    _expire(work)
    # In another folder, what looks like a rename may be the file as it was before one. What is held went earlier.
    held = set().union(*state.held_out.values())
    renames = {old: new for old, new in work.renames.items() if _is_sure(work, layout.owner(old))}
    renames = {old: new for old, new in renames.items() if not _around(held, [old])}
    lost = losses(work, work.changes, renames, work.seen.blank.__contains__)
    linking = {placed.prefix for path in work.seen.dangling if (placed := layout.owner(path))}
    losing = {placed.prefix for path in lost if (placed := layout.owner(path))}
    # Roots with links come first, since their hold may cover a deletion in another.
    for prefix in [*sorted(linking), *sorted((losing | state.held_out.keys()) - linking)]:
        if (placed := layout.by_prefix.get(prefix)) and work.is_seen(placed):
            _brake_root(work, placed, lost)


def _is_sure(work: Planning, placed: Placed | None) -> bool:
    doubt = placed and work.state.doubts.get(placed.prefix)
    return not (doubt and doubt.holds_any_loss)


def _brake_root(work: Planning, placed: Placed, lost: Set[str]) -> None:
    state, root, own = work.state, placed.prefix, work.changes_in(placed)
    cut, rewritten = _cut_off(work, placed), _rewritten(work, own)
    was_held = set(state.held_out.get(root, ()))
    unseen = {path for fault in work.seen.faulty if is_within(fault, root) for path, _ in work.base.files(fault)}
    gone = {path for path in own if path in lost or (path in rewritten and rewritten[path] <= _KEPT_BY_AN_EDIT)}
    # Among many losses, a few files that look renamed may only be like new ones.
    moved = {path for path, change in own.items() if not change.new and path not in lost}
    gone |= moved if len(moved) < len(gone) else set()
    is_wiped = len(gone | unseen) >= brake.FEW and not lost.isdisjoint(own) and _is_all(work, root, gone)
    wiped = {path for path in rewritten.keys() | moved if is_wiped and (path in gone or _is_visible(root, path))}
    anew = {path for path in rewritten if asset_of(work, placed, path) in was_held}
    for asset in cut.keys() & was_held:
        if work.release.covers(asset) and not cut[asset]:  # its content has nowhere else to be deleted from
            work.changes |= {path: Change(entry, None) for path, entry in work.base.files(asset)}
    stuck = cut.keys() | _around(was_held, state.git_busy)
    # What a fault hides may have been begun anew. It stays on the list, to be judged when it shows.
    unjudged = _around(was_held, unseen) | {asset_of(work, placed, path) for path in unseen if is_wiped}
    is_sure = _is_sure(work, placed) and not is_wiped
    listed, held = _weigh(work, placed, own, lost | wiped | anew, state.held_out, stuck | unjudged, is_sure=is_sure)
    if assets := sorted(stuck.intersection(listed) | {asset_of(work, placed, path) for path in held}):
        anew = {path for path in rewritten if asset_of(work, placed, path) in assets}
        held |= {path: own[path] for path in (*anew, *moved) if asset_of(work, placed, path) in assets}
        held |= {path: change for asset in assets for path, change in cut.get(asset, {}).items()}
        is_plain = cut.keys().isdisjoint(assets) and not any(change.new for change in held.values())
        how = "deleted here" if is_plain else "deleted, emptied or cut off from their links here"
        is_followed = any(cut.get(asset) == {} for asset in assets)
        back = "mend the links that lead nowhere, or remove them, and then " if is_followed else ""
        remedy = (
            f"{back}`syncd restore` puts them back; `syncd accept {placed.root.name}` deletes them on every machine"
        )
        message = f"{some(assets)} {how}, and held"
        # With no base, what was begun anew is merged with the saved version, and not replaced by it.
        undo = as_on_disk(held) | dict.fromkeys(anew)
        work.hold(Hold(HoldKind.DELETIONS, root, message, remedy, assets, held, undo))


def _around(assets: set[str], paths: Iterable[str]) -> set[str]:
    return assets.intersection(up for path in paths for up in (path, *parents(path)))


def _is_visible(root: str, path: str) -> bool:
    return "/." not in path[len(root) :]


def _is_all(work: Planning, root: str, paths: Set[str]) -> bool:
    """Whether these are all the saved files of a root that a scan can tell of, and that `rm *` would take."""
    others = (path for path, _ in work.base.files(root) if path not in paths and _is_visible(root, path))
    return all(not work.seen.no_opinion.keys().isdisjoint((path, *parents(path))) for path in others)


def _rewritten(work: Planning, changes: Changes) -> dict[str, float]:
    """The files that lack a saved line, each with the share that it keeps. Under a held name they were begun anew."""
    shares = {
        path: share_kept(work.draft.read, old, new)
        for path, (old, new) in changes.items()
        if old and new and path not in work.seen.blank
    }
    return {path: share for path, share in shares.items() if share < 1}


def _cut_off(work: Planning, placed: Placed) -> dict[str, Changes]:
    """The saved assets whose links now lead nowhere, each with the deletions in the roots that are the cause."""
    found: dict[str, Changes] = {}
    for link, target in work.seen.dangling.items():
        entry = work.trees.get(work.state.base, link) if is_within(link, placed.prefix) else None
        if not entry or link in work.changes or asset_of(work, placed, link) != link:
            continue
        if entry.mode != LINK:
            found |= {asset: {} for asset in _assets(work, placed, entry, link)}
        elif target and (cause := {p: c for p, c in work.changes.items() if not c.new and is_within(p, target)}):
            found[link] = cause
    return found


def emptied(objects: Objects, tree: str | None, edited: Iterable[str]) -> dict[str, Entry]:
    """The bases by which an edit beats an emptying that no brake has passed, as it beats a deletion."""
    there = {path: entry for path in edited if (entry := objects.trees.file(tree, path))}
    return {path: entry for path, entry in there.items() if entry.is_file and brake.is_blank(objects.read(entry.sha))}


def brake_incoming(work: Planning, writes: Changes) -> None:
    """Takes out of `writes` the losses that no machine's brake has passed, if they are many."""
    state = work.state
    unbraked = {path for path in state.unbraked if path in writes}
    lost = set()
    if unbraked:
        from syncd.merge.renames import find_renames

        renames = find_renames(writes, work.draft.read)
        lost = unbraked & losses(work, writes, renames, lambda p: p in unbraked and is_blank(work, writes[p].new))
    away = [path for path in state.unbraked if not work.layout.owner(path) and work.base.has(path)]
    never_here = [path for path in state.unbraked if not work.base.has(path)]
    waiting = (path for path in unbraked if (path in lost or not writes[path].new) and not work.release.covers(path))
    state.unbraked = sorted({*away, *waiting})
    if not lost:
        state.held_in = {}
    for placed in work.layout.roots if lost else ():
        own = {path: change for path, change in writes.items() if is_within(path, placed.prefix)}
        assets, held = _weigh(work, placed, own, lost, state.held_in)
        if assets:
            how = "outside syncd, or while this root was not in step"
            message = f"{some(assets)} deleted in the repository {how}, and held here"
            remedy = f"`syncd restore` puts them back there; `syncd accept {placed.root.name}` deletes them here too"
            work.holds.append(Hold(HoldKind.INCOMING, placed.prefix, message, remedy, assets, held))
            for path in held:
                del writes[path]
            # `restore` may have to put these back too, for the machines that have them.
            kept = (path for path in state.unbraked if path not in own or path in held)
            state.unbraked = [*kept, *(path for path in never_here if is_within(path, placed.prefix))]


def _weigh(
    work: Planning,
    placed: Placed,
    changes: Changes,
    lost: Set[str],
    holds: dict[str, list[str]],
    stuck: Set[str] = frozenset(),
    *,
    is_sure: bool = True,
) -> tuple[list[str], Changes]:
    """The assets of one root that are to be held, and their changes. Unless it `is_sure`, any loss is too much.

    `stuck` assets count as lost though they have no change to hold.
    """
    state, root = work.state, placed.prefix
    gone = {path: asset_of(work, placed, path) for path in changes if path in lost}
    going = {asset for path, asset in gone.items() if not is_sure or path in (asset, f"{asset}/{SKILL_FILE}")}
    was_held = set(holds.pop(root, ()))
    going |= stuck | was_held.intersection(gone.values())
    if not going or placed.preset.disposable:
        return [], {}
    if released := {asset for asset in going if work.release.covers(asset)}:
        going, was_held = going - released, was_held - released
        if not going:
            state.deletions = [deletion for deletion in state.deletions if deletion.root != root]
            return [], {}
    earlier = {each.asset for each in state.deletions if each.root == root and _is_lost(work, each.asset)}
    assets = _assets(work, placed, work.trees.get(state.base, root), root)
    counted = going | earlier
    if any(_is_visible(root, each) for each in counted):  # `rm *` leaves hidden files, which so prove nothing
        assets = (each for each in assets if _is_visible(root, each))
    remaining = len(list(itertools.islice((each for each in assets if each not in counted), brake.MANY)))
    emptied = not remaining and not any(change.new and path not in lost for path, change in changes.items())
    # A hold ends when the user says so or all its files are back, never because time passed or others were added.
    still = bool(was_held & going)
    too_many = brake.should_hold(deleted=len(going), deleted_earlier=len(earlier), remaining=remaining, emptied=emptied)
    if still or too_many or (gone and not is_sure):
        # A skill that has been installed again still lacks its other files.
        going |= {asset for asset in gone.values() if not work.release.covers(asset)}
        holds[root] = sorted(going)
        return holds[root], {path: changes[path] for path, asset in gone.items() if asset in going}
    passing = going - earlier - stuck
    state.deletions = [each for each in state.deletions if each.asset not in passing]
    state.deletions += [Deletion(work.situation.now, root, asset, state.base or "") for asset in sorted(passing)]
    return [], {}


def _is_lost(work: Planning, asset: str) -> bool:
    entry = work.trees.get(work.state.base, asset)
    return entry is None or is_blank(work, entry)


def _is_skill(work: Planning, placed: Placed, folder: str) -> bool:
    stray = folder == placed.prefix and placed.root.kind is not Kind.SKILLS
    return not stray and work.base.file(f"{folder}/{SKILL_FILE}") is not None


def asset_of(work: Planning, placed: Placed, path: str) -> str:
    """The innermost skill, so that one SKILL.md above many skills cannot make them count as one."""
    inside = itertools.takewhile(lambda folder: is_within(folder, placed.prefix), parents(path))
    return next((folder for folder in inside if _is_skill(work, placed, folder)), path)


def _assets(work: Planning, placed: Placed, entry: Entry | None, path: str, in_skill: bool = False) -> Iterator[str]:
    is_skill = entry is not None and entry.mode == TREE and _is_skill(work, placed, path)
    if is_skill or (entry and entry.mode != TREE and not in_skill):
        yield path
    for name, child in work.trees.children(entry).items():
        yield from _assets(work, placed, child, f"{path}/{name}", in_skill or is_skill)


def _expire(work: Planning) -> None:
    """The window stands still for a root with a hold, so that `restore` can put back all that it lost."""
    state = work.state
    since, held = work.situation.now - brake.WINDOW_SECONDS, state.held_out.keys() | state.held_in.keys()
    state.deletions = [deletion for deletion in state.deletions if deletion.time > since or deletion.root in held]
