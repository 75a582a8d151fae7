"""Plans for roots whose base is missing or in doubt: an edit stays, and what was deleted does not return."""

from __future__ import annotations

from collections.abc import Collection

from syncd.codes import Code
from syncd.files.layout import Placed
from syncd.model import Change, Entry, Problem
from syncd.state.sync import Doubt
from syncd.sync.ancestry import Joined, Kin, displaced_by, find_bases, nearest
from syncd.sync.holds import Hold, HoldKind, some
from syncd.sync.planning import Planning


def join_roots(work: Planning, joining: Collection[str]) -> Collection[str]:
    """Finds bases in history for the files at these paths, which have none. Returns the paths that got one."""
    files = {path: new for path in joining if (new := work.changes[path].new)}
    situation, layout = work.situation, work.layout
    joined = find_bases(
        work.draft,
        files,
        work.main,
        situation.past,
        is_memory=layout.is_memory,
        machine_id=situation.machine.id,
        root_of=lambda path: placed.prefix if (placed := layout.owner(path)) else None,
    )
    work.rebase(joined.bases)
    work.asides += joined.asides
    work.state.unbraked += joined.unbraked
    work.remarks += outdated_notes(joined)
    return joined.bases


def outdated_notes(joined: Joined) -> list[Problem]:
    if not joined.outdated:
        return []
    first, more = min(joined.outdated), len(joined.outdated) - 1
    what = f"it and {more:,} more were old copies of files" if more else "it was an old copy of a file"
    message = f"{what} deleted since on another machine, and the deletion stands"
    return [Problem(first, Code.STAYS_DELETED, message, f"`syncd rollback {first}` brings it back")]


def weigh_doubt(work: Planning, placed: Placed, doubt: Doubt) -> None:
    """Goes through a root's changes, any of which may come from the folder being another than the base was made of."""
    changes = work.changes_in(placed)
    if doubt.absent_arrives:
        work.rebase({path: None for path, change in changes.items() if not change.new})
    if doubt is Doubt.RESUMED:
        return
    older: dict[str, Entry | None] = {}
    for path, (was, here) in changes.items():
        there = work.trees.file(work.main, path)
        if not here or here.sha in (each.sha for each in (was, there) if each) or work.release.covers(path):
            continue
        kin = nearest(work.draft.read, here, [was, *(each.entry for each in work.situation.past(path))])
        if not was:
            if doubt.holds_old_copies and not there and kin and kin.version.sha == here.sha:
                older[path] = here
        elif kin and kin.version.sha != was.sha and doubt.holds_old_copies:
            older[path] = here if kin.version.sha == here.sha else kin.version
        elif not kin and doubt is Doubt.ELSEWHERE:
            work.rebase({path: None})
        elif _is_suspect(doubt, was, kin):
            work.asides.append(displaced_by(path, was, kin))
    if older:
        _hold_old_copies(work, placed, older, changes)


def _is_suspect(doubt: Doubt, was: Entry, kin: Kin | None) -> bool:
    if kin is None:
        return doubt is not Doubt.COPIED
    return kin.version.sha != was.sha or (doubt is Doubt.ELSEWHERE and not kin.is_kept_whole)


def _hold_old_copies(
    work: Planning, placed: Placed, older: dict[str, Entry | None], changes: dict[str, Change]
) -> None:
    paths = sorted(older)
    message = f"its folder is not the one that was saved, and has older versions of {some(paths)}, which are held"
    remedy = (
        "`syncd restore` brings them up to date and keeps what they add; "
        f"`syncd accept {placed.root.name}` saves them as they are"
    )
    held = {path: changes[path] for path in paths}
    work.hold(Hold(HoldKind.OLD_COPY, placed.prefix, message, remedy, paths, held, older))


def end_doubts(work: Planning) -> None:
    """A doubt lasts while its root has a hold: a copy that is still under way will bring more of the same."""
    held = {hold.path for hold in work.holds if hold.kind in (HoldKind.DELETIONS, HoldKind.OLD_COPY)}
    for prefix in [placed.prefix for placed in work.doubted()]:
        if prefix not in held:
            del work.state.doubts[prefix]
        elif work.state.doubts[prefix].absent_arrives:
            work.state.doubts[prefix] = Doubt.REPLACED
