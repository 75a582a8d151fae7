"""The first lines of `status`."""

from __future__ import annotations

from collections.abc import Iterator

from syncd.codes import Code
from syncd.engine.destination_status import Copy, Standing
from syncd.engine.status import Overview, Safety
from syncd.model import Verdict
from syncd.text import age, count

_OPENINGS = {
    Safety.SAFE: "Everything is safe",
    Safety.LOCAL: "Saved on this machine only",
    Safety.UNCONFIRMED: "Not confirmed lately",
    Safety.PARTLY: "Not everything is safe",
    Safety.UNSAFE: "Not safe",
}


def headline(found: Overview) -> str:
    if found.safety is Safety.SAFE and (doubts := warnings(found)):
        return f"Saved, but {', and '.join(doubts)}."
    return f"{_OPENINGS[found.safety]}: {', '.join(_reasons(found))}."


def warnings(found: Overview) -> list[str]:
    """What is wrong even if every destination holds this machine's snapshot."""
    codes = [note.code for note in found.notes]
    doubts = [f"anyone can read {note.path}" for note in found.notes if note.code == Code.PUBLIC_REMOTE]
    if Code.ONE_DISK in codes:
        doubts.append("every copy is on the same disk as your files")
    troubled = [each for each in found.machines if not each.is_here and each.verdict is not Verdict.OK]
    if len(troubled) < 3:
        doubts += [f"the last verdict on {each.name} was {each.verdict}" for each in troubled]
    else:
        doubts.append(f"the last verdict on {count(len(troubled), 'other machine')} was not OK")
    if waiting := codes.count(Code.BEHIND_LINK):
        doubts.append("a change waits behind a link" if waiting == 1 else "changes wait behind a link")
    return doubts


def next_step(found: Overview) -> str | None:
    """Problems carry their own remedies."""
    if found.commit is None:
        return "`syncd init [REMOTE]` finds your agents' folders and saves them" if found.unsaved else None
    lagging = any(copy.standing in (Standing.BEHIND, Standing.UNCONFIRMED) for copy in found.copies)
    if found.unsaved or lagging:
        return "`syncd backup` saves everything now, and asks every destination"
    if found.safety is Safety.LOCAL:
        return "`syncd init REMOTE` keeps a copy on another machine"
    return None


def _reasons(found: Overview) -> Iterator[str]:
    def standing(wanted: Standing) -> list[Copy]:
        return [copy for copy in found.copies if copy.standing is wanted]

    if found.commit and not (found.has_files or found.roots):
        is_dropped = any(problem.code == Code.DROPPED for problem in found.problems)
        yield "every root has been dropped from the backup" if is_dropped else "this machine has no roots"
    elif not found.has_files:
        yield "nothing is saved yet" if found.copies else "syncd cannot read its own files"
    elif found.safety is Safety.LOCAL:
        yield "there is no copy anywhere else"
    elif found.safety in (Safety.SAFE, Safety.UNCONFIRMED):
        named = standing(Standing.UNCONFIRMED) or found.copies
        yield f"{_names(named)} confirmed the snapshot {_oldest(named, found.now)}"
    else:
        if found.unsaved:
            yield count(len(found.unsaved), "unsaved change")
        if found.problems:
            yield count(len(found.problems), "problem")
        if failed := standing(Standing.FAILED):
            yield f"{_names(failed)} failed"
        if behind := standing(Standing.BEHIND):
            yield f"{_names(behind)} {'is' if len(behind) == 1 else 'are'} behind"
        if found.safety is Safety.UNSAFE and any(copy.address for copy in found.copies):
            latest = max(copy.confirmed or 0 for copy in found.copies)
            yield f"last confirmed push {age(found.now - latest)}" if latest else "no push was ever confirmed"


def _names(copies: list[Copy]) -> str:
    return " and ".join(copy.name for copy in copies) if len(copies) < 3 else count(len(copies), "destination")


def _oldest(copies: list[Copy], now: float) -> str:
    seconds = max((now - (copy.confirmed or 0) for copy in copies), key=abs)
    return age(seconds) if seconds > -60 else "by a clock that was ahead"
