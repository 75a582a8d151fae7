"""Holds a loss that looks like an accident, on its way out or in."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Set

from msgspec.structs import replace

from syncd.checks import brake
from syncd.files.layout import Placed
from syncd.model import SKILL_FILE, Aside, Change, Changes, is_within, parents, with_parents
from syncd.state.sync import Deletion
from syncd.store.share_records import Shares
from syncd.sync.holds import Hold, HoldKind, as_on_disk, some
from syncd.sync.losses import Toll, asset_of, assets_at, begun_anew, is_blank, is_visible, losses, toll_of
from syncd.sync.planning import Planning
from syncd.sync.shared_edits import new_places
from syncd.system import shell


def brake_outgoing(work: Planning) -> None:
    state, layout = work.state, work.layout
    _expire(work)
    # In another folder, what looks like a rename may be the file as it was before one. What is held went earlier.
    held = set().union(*state.held_out.values())
    _release_linked(work, held)
    renames = {old: new for old, new in work.renames.items() if _is_sure(work, layout.owner(old))}
    renames = {old: new for old, new in renames.items() if not _around(held, [old])}
    lost = losses(work, work.changes, renames, work.seen.blank)
    if lost and (shares := Shares(work.draft, work.main)):  # a crash may have come between a move and its record
        gone = (path for path in lost if not work.changes[path].new)
        moves = ((path, to + path[len(up) :]) for path in gone for up in parents(path) for to in new_places(shares, up))
        lost -= {path for path, there in moves if there in work.changes and work.changes[there].new}
    found = dict(work.changes)
    linking = {placed.prefix for path in work.seen.dangling if (placed := layout.owner(path))}
    losing = {placed.prefix for path in lost if (placed := layout.owner(path))}
    # Roots with links come first, since their hold may cover a deletion in another.
    for prefix in [*sorted(linking), *sorted((losing | state.held_out.keys()) - linking)]:
        if (placed := layout.by_prefix.get(prefix)) and work.is_seen(placed):
            _brake_root(work, placed, toll_of(work, placed, found, lost))
    # What is held through a link is listed in its own root too, which takes over once the link leads somewhere.
    for hold in work.holds:
        for root, asset in _assets_of(work, (path for path in hold.changes if not is_within(path, hold.path))):
            state.held_out[root] = sorted({*state.held_out.get(root, ()), asset})
            state.deletions = [each for each in state.deletions if each.asset != asset or not work.base.has(asset)]


def _release_linked(work: Planning, held: Set[str]) -> None:
    """Or the target's own root, or another link to it, would hold the same deletion again."""
    dangling = work.seen.dangling
    if targets := {to for link, to in dangling.items() if to and link in held and work.release.names(link)}:
        links = (link for link, to in dangling.items() if to in targets)
        work.release = replace(work.release, linked=frozenset((*targets, *links)))


def _assets_of(work: Planning, paths: Iterable[str]) -> set[tuple[str, str]]:
    return {(placed.prefix, asset_of(work, placed, path)) for path in paths if (placed := work.layout.owner(path))}


def _is_sure(work: Planning, placed: Placed | None) -> bool:
    doubt = placed and work.state.doubts.get(placed.prefix)
    return not (doubt and doubt.holds_any_loss)


def _brake_root(work: Planning, placed: Placed, toll: Toll) -> None:
    """Decides by asset. Of an asset that is held, no change goes out that takes a saved line."""
    state, changes = work.state, toll.changes
    was_held = {asset_of(work, placed, each) for each in state.held_out.get(placed.prefix, ())}
    for asset in filter(work.release.covers, toll.cut.keys() & was_held):
        if not toll.cut[asset]:  # its content has nowhere else to be deleted from
            work.changes |= {path: Change(entry, None) for path, entry in work.base.files(asset)}
    asset_at = {path: asset_of(work, placed, path) for path in toll.lost | toll.moved | toll.thinned}
    counted = toll.lost | toll.wiped | {path for path in toll.thinned if asset_at[path] in was_held}
    stuck = toll.cut.keys() | _around(was_held, state.git_busy)
    # What a fault hides may have been begun anew. It stays on the list, to be judged when it shows.
    unjudged = _around(was_held, toll.unseen) | {asset_of(work, placed, path) for path in toll.unseen if toll.is_wiped}
    is_sure = _is_sure(work, placed) and not toll.is_wiped
    listed = _weigh(work, placed, changes, counted, state.held_out, stuck | unjudged, is_sure=is_sure)
    if assets := listed & (stuck | {asset_at[path] for path in counted if path in work.changes}):
        _hold(work, placed, toll, assets, {path: changes[path] for path in asset_at if asset_at[path] in assets})


def _hold(work: Planning, placed: Placed, toll: Toll, assets: set[str], held: Changes) -> None:
    causes = [toll.cut[asset] for asset in assets if asset in toll.cut]
    held = held | {path: change for cause in causes for path, change in cause.items()}
    is_plain = not causes and not any(change.new for change in held.values())
    how = "deleted here" if is_plain else "deleted, emptied or cut off from their links here"
    back = "" if all(causes) else "mend the links that lead nowhere, or remove them, and then "
    name = shell.quote(placed.root.name)
    remedy = f"{back}`syncd restore` puts them back; `syncd accept {name}` deletes them on every machine"
    # With no base, what was begun anew is merged with the saved version, and not replaced by it.
    undo = as_on_disk(held) | dict.fromkeys(toll.thinned & held.keys())
    message = f"{some(sorted(assets))} {how}, and held"
    work.hold(Hold(HoldKind.DELETIONS, placed.prefix, message, remedy, sorted(assets), held, undo))


def _around(assets: set[str], paths: Iterable[str]) -> set[str]:
    return assets & with_parents(paths)


def brake_incoming(work: Planning, writes: Changes) -> list[Aside]:
    """Takes out of `writes` the losses that no machine's brake has passed, if they are many.

    Returns the held versions that a file which was begun anew elsewhere replaces.
    """
    state = work.state
    was_held = {path for assets in state.held_in.values() for asset in assets for path, _ in work.base.files(asset)}
    asides = [
        aside for aside in begun_anew(work.draft, writes, was_held) if not is_blank(work.draft, writes[aside.path].new)
    ]
    unbraked = {path for path in state.unbraked if path in writes}
    lost = set()
    if unbraked:
        from syncd.merge.renames import find_renames

        renames = {old: new for old, new in find_renames(writes, work.draft.read).items() if old not in was_held}
        blank = {path for path in unbraked if is_blank(work.draft, writes[path].new)}
        lost = unbraked & losses(work, writes, renames, blank)
    away = [path for path in state.unbraked if not work.layout.owner(path) and work.base.has(path)]
    never_here = [path for path in state.unbraked if not work.base.has(path)]
    waiting = (path for path in unbraked if (path in lost or not writes[path].new) and not work.release.covers(path))
    state.unbraked = sorted({*away, *waiting})
    if not lost:
        state.held_in = {}
    for placed in work.layout.roots if lost else ():
        own = {path: change for path, change in writes.items() if is_within(path, placed.prefix)}
        if assets := sorted(listed := _weigh(work, placed, own, lost, state.held_in)):
            held = {path: own[path] for path in own.keys() & lost if asset_of(work, placed, path) in listed}
            how = "outside syncd, or while this root was not in step"
            message = f"{some(assets)} deleted in the repository {how}, and held here"
            name = shell.quote(placed.root.name)
            remedy = f"`syncd restore` puts them back there; `syncd accept {name}` deletes them here too"
            work.holds.append(Hold(HoldKind.INCOMING, placed.prefix, message, remedy, assets, held))
            for path in held:
                del writes[path]
            # `restore` may have to put these back too, for the machines that have them.
            kept = (path for path in state.unbraked if path not in own or path in held)
            state.unbraked = [*kept, *(path for path in never_here if is_within(path, placed.prefix))]
    return asides


def _weigh(
    work: Planning,
    placed: Placed,
    changes: Changes,
    lost: Set[str],
    holds: dict[str, list[str]],
    stuck: Set[str] = frozenset(),
    *,
    is_sure: bool = True,
) -> set[str]:
    """The assets of one root that are to be held. Unless it `is_sure`, any loss is too much.

    `stuck` assets count as lost though they have no change to hold.
    """
    state, root = work.state, placed.prefix
    gone = {path: asset_of(work, placed, path) for path in changes if path in lost}
    going = {asset for path, asset in gone.items() if not is_sure or path in (asset, f"{asset}/{SKILL_FILE}")}
    was_held = {asset_of(work, placed, each) for each in holds.pop(root, ())}  # a skill may have formed around one
    going |= stuck | was_held.intersection(gone.values())
    if not going or placed.preset.disposable:
        return set()
    if released := {asset for asset in going if work.release.covers(asset)}:
        going, was_held = going - released, was_held - released
        if not going:
            state.deletions = [deletion for deletion in state.deletions if deletion.root != root]
            return set()
    earlier = {each.asset for each in state.deletions if each.root == root and _is_lost(work, each.asset)}
    assets = assets_at(work, placed, work.trees.get(state.base, root), root)
    counted = going | earlier
    if any(is_visible(root, each) for each in counted):  # `rm *` leaves hidden files, which so prove nothing
        assets = (each for each in assets if is_visible(root, each))
    remaining = len(list(itertools.islice((each for each in assets if each not in counted), brake.MANY)))
    emptied = not remaining and not any(change.new and path not in lost for path, change in changes.items())
    # A hold ends when the user says so or all its files are back, never because time passed or others were added.
    still = bool(was_held & going)
    too_many = brake.should_hold(deleted=len(going), deleted_earlier=len(earlier), remaining=remaining, emptied=emptied)
    if still or too_many or (gone and not is_sure):
        # A skill that has been installed again still lacks its other files.
        going |= {asset for asset in gone.values() if not work.release.covers(asset)}
        holds[root] = sorted(going)
        return going
    passing = going - earlier - stuck
    state.deletions = [each for each in state.deletions if each.asset not in passing]
    state.deletions += [Deletion(work.situation.now, root, asset, state.base or "") for asset in sorted(passing)]
    return set()


def _is_lost(work: Planning, asset: str) -> bool:
    entry = work.trees.get(work.state.base, asset)
    return entry is None or is_blank(work.draft, entry)


def _expire(work: Planning) -> None:
    """The window stands still for a root with a hold, so that `restore` can put back all that it lost."""
    state = work.state
    since, held = work.situation.now - brake.WINDOW_SECONDS, state.held_out.keys() | state.held_in.keys()
    state.deletions = [deletion for deletion in state.deletions if deletion.time > since or deletion.root in held]
