"""Works out what a root's changes take away. It counts what is lost, not how; `brake.py` decides what to hold."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Set

from msgspec import Struct

from syncd.checks import brake
from syncd.files.layout import Layout, Placed
from syncd.model import LINK, SKILL_FILE, TREE, Aside, AsideReason, Changes, Entry, Kind, is_within, parents
from syncd.store.share_records import LINKS
from syncd.store.trees import Objects
from syncd.sync.ancestry import share_kept
from syncd.sync.planning import Planning

_KEPT_BY_AN_EDIT = 0.5


class Toll(Struct, frozen=True):
    """Each way in which the unsaved changes of one root take something that was saved."""

    changes: Changes
    lost: set[str]
    """Deleted, emptied, or moved to where no agent loads it."""
    moved: set[str]
    """Gone from its name, though a new file is like it."""
    thinned: set[str]
    """Still there, but it lacks a saved line."""
    wiped: set[str]
    """If the whole root was wiped, those of the two kinds above that went with it."""
    unseen: set[str]
    """A fault hides it, so it may be any of these."""
    cut: dict[str, Changes]
    """The assets whose links now lead nowhere, each with the deletions in the roots that are the cause."""
    is_wiped: bool


def toll_of(work: Planning, placed: Placed, found: Changes, lost: Set[str]) -> Toll:
    """`found` has the changes of all roots, with those that a hold has taken since."""
    root = placed.prefix
    changes = {path: change for path, change in found.items() if is_within(path, root)}
    lost = changes.keys() & lost
    moved = {path for path, change in changes.items() if not change.new} - lost
    kept = {
        path: share_kept(work.draft.read, old, new)
        for path, (old, new) in changes.items()
        if old and new and path not in work.seen.blank and not is_blank(work.draft, old)
    }
    thinned = {path for path, share in kept.items() if share < 1}
    unseen = {path for fault in work.seen.faulty if is_within(fault, root) for path, _ in work.base.files(fault)}
    gone = lost | {path for path, share in kept.items() if share <= _KEPT_BY_AN_EDIT}
    if len(moved) < len(gone):  # among many losses, a few files that look renamed may only be like new ones
        gone |= moved
    is_wiped = bool(lost) and len(gone | unseen) >= brake.FEW and _is_all(work, root, gone)
    wiped = {path for path in thinned | moved if is_wiped and (path in gone or is_visible(root, path))}
    return Toll(changes, lost, moved, thinned, wiped, unseen, _cut_off(work, placed, found), is_wiped)


def losses(work: Planning, changes: Changes, renames: Mapping[str, str], blank: Set[str]) -> set[str]:
    """The paths that are deleted, emptied, or moved to where no agent loads them."""
    kept = {old for old, new in renames.items() if not _hides(work.layout, old, new)}
    return {
        path
        for path, (old, new) in changes.items()
        if old and (path in blank and old.is_file and not is_blank(work.draft, old) if new else path not in kept)
    }


def begun_anew(objects: Objects, changes: Changes, was_gone: Iterable[str], most_kept: float = 1) -> Iterator[Aside]:
    """The saved versions to set aside. Whoever finds no file starts a new one, and cannot know what that replaces."""
    for path in sorted(changes.keys() & was_gone):
        old, new = changes[path]
        kept = share_kept(objects.read, old, new) if old and new and not is_blank(objects, old) else 1
        if old and kept < 1 and kept <= most_kept:
            detail = "it was written anew while it was gone, without some saved lines"
            yield Aside(path, AsideReason.CONFLICT, detail, old)


def is_blank(objects: Objects, entry: Entry | None) -> bool:
    return entry is not None and entry.is_file and brake.is_blank(objects.read(entry.sha))


def emptied(objects: Objects, tree: str | None, edited: Iterable[str]) -> dict[str, Entry]:
    """The bases by which an edit beats an emptying that no brake has passed, as it beats a deletion."""
    return {path: entry for path in edited if (entry := objects.trees.file(tree, path)) and is_blank(objects, entry)}


def _hides(layout: Layout, old: str, new: str) -> bool:
    source, target = layout.owner(old), layout.owner(new)
    if not source or not target or source.root.kind is Kind.FILES:
        return False
    was_hidden, is_hidden = ("/." in f"/{root.inner(path)}" for root, path in ((source, old), (target, new)))
    was_skill, is_skill = (path.endswith("/" + SKILL_FILE) for path in (old, new))
    leaves_skills = source.root.kind is Kind.SKILLS and target.root.kind is not Kind.SKILLS
    return leaves_skills or (is_hidden and not was_hidden) or (was_skill and not is_skill)


def is_visible(root: str, path: str) -> bool:
    return "/." not in path[len(root) :]


def _is_all(work: Planning, root: str, paths: Set[str]) -> bool:
    """Whether these are all the saved files of a root that a scan can tell of, less the hidden and the blank ones."""
    return all(
        not work.seen.no_opinion.keys().isdisjoint((path, *parents(path))) or is_blank(work.draft, entry)
        for path, entry in work.base.files(root)
        if path not in paths and is_visible(root, path)
    )


def _cut_off(work: Planning, placed: Placed, changes: Changes) -> dict[str, Changes]:
    found: dict[str, Changes] = {}
    for link, target in work.seen.dangling.items():
        entry = work.trees.get(work.state.base, link) if is_within(link, placed.prefix) else None
        if not entry or link in work.changes or asset_of(work, placed, link) != link:
            continue
        if entry.mode != LINK:
            found |= {asset: {} for asset in assets_at(work, placed, entry, link)}
        elif target and _follows_rename(work, link, target):
            continue
        elif target and (cause := {p: c for p, c in changes.items() if not c.new and is_within(p, target)}):
            found[link] = cause
    return found


def _follows_rename(work: Planning, link: str, target: str) -> bool:
    """A shared skill that has another name in the library gets its links anew."""
    new = work.renames.get(f"{target}/{SKILL_FILE}", "")
    is_beside = new.endswith(f"/{SKILL_FILE}") and new.rsplit("/", 2)[0] == target.rpartition("/")[0]
    return is_beside and work.trees.file(work.main, f"{LINKS}/{link}") is not None


def _is_skill(work: Planning, placed: Placed, folder: str) -> bool:
    stray = folder == placed.prefix and placed.root.kind is not Kind.SKILLS
    return not stray and work.base.file(f"{folder}/{SKILL_FILE}") is not None


def asset_of(work: Planning, placed: Placed, path: str) -> str:
    """The innermost skill, so that one SKILL.md above many skills cannot make them count as one."""
    inside = itertools.takewhile(lambda folder: is_within(folder, placed.prefix), (path, *parents(path)))
    return next((folder for folder in inside if _is_skill(work, placed, folder)), path)


def assets_at(work: Planning, placed: Placed, entry: Entry | None, path: str, in_skill: bool = False) -> Iterator[str]:
    is_skill = entry is not None and entry.mode == TREE and _is_skill(work, placed, path)
    if is_skill or (entry and entry.mode != TREE and not in_skill):
        yield path
    for name, child in work.trees.children(entry).items():
        yield from assets_at(work, placed, child, f"{path}/{name}", in_skill or is_skill)
