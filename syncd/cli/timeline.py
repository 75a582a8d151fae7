"""Prints entries of the log, and changes to files, as text and as JSON."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from datetime import date, datetime

from syncd.cli.columns import BOLD, DIM, room, safe, styled, wrap
from syncd.cli.diffs import unified
from syncd.engine.compare import FileChange
from syncd.engine.history.latest import stretches
from syncd.engine.history.timeline import Event, Revision
from syncd.model import EXECUTABLE, Change, Changes
from syncd.text import count, shorten, width

_MOST_FOLDED = 4
_MOST_FILES = 3
_MARGIN = " " * len("  4be1c07  12:00  ")
_LAST_TIME = 253_000_000_000  # the calendar ends with the year 9999


def what(change: Change) -> str:
    return "deleted" if not change.new else "changed" if change.old else "added"


def net_changes(event: Event) -> Changes:
    return {path: Change(chain[-1].old, chain[0].new) for path, chain in stretches(event.revisions).items()}


def moment(revision: Revision) -> datetime:
    return datetime.fromtimestamp(min(revision.node.time, _LAST_TIME))


def day_heading(day: date) -> str:
    name = {0: "Today", 1: "Yesterday"}.get((date.fromtimestamp(time.time()) - day).days, f"{day:%A}")
    return styled(f"{name}, {day.isoformat()}", BOLD)


def event_lines(event: Event, target: str | None, *, full: bool) -> Iterator[str]:
    revision, message, space = event.revision, event.revision.message, room() - len(_MARGIN)
    first, *rest = wrap(safe(message.subject), space) or [""]
    style = BOLD if revision.task else None
    yield f"  {styled(revision.node.sha[:7], 'yellow')}  {styled(f'{moment(revision):%H:%M}', DIM)}  " + styled(
        first, style
    )
    yield from (_MARGIN + styled(line, style) for line in rest)
    who = safe(", ".join(filter(None, (message.machine_name or "outside syncd", message.agent))))
    files = _files(net_changes(event), target)
    summary = "" if full else safe(_in_brief(files, space - width(who) - 3))
    yield _MARGIN + styled(who, "cyan") + styled(f" · {summary}" * bool(summary), DIM)
    if full:
        body = ("\n\n" + message.body).partition("\n\nChanged:\n")[0].strip("\n")
        yield from (_MARGIN + part for line in body.split("\n") if body for part in wrap(safe(line), space))
        yield from (_MARGIN + styled(f"{what(change):7} {safe(path)}", DIM) for path, change in files.items())
    for aside in event.conflicts:
        text = safe(f"conflict in {aside.path}: {aside.detail}")
        yield from (_MARGIN + styled(line, "red") for line in wrap(text, space))
    shown = event.folded if full or len(event.folded) <= _MOST_FOLDED else event.folded[: _MOST_FOLDED - 1]
    for number, each in enumerate(shown, 1):
        branch = "└" if number == len(event.folded) else "├"
        line = f"{branch} {each.node.sha[:7]} {moment(each):%H:%M} {safe(each.message.subject)}"
        yield _MARGIN + styled(shorten(line, space), DIM)
    if hidden := len(event.folded) - len(shown):
        yield _MARGIN + styled(f"└ and {count(hidden, 'earlier automatic commit')}", DIM)


def _files(changes: Changes, target: str | None) -> Changes:
    if not target:
        return changes
    return {path[len(target) + 1 :] or path.rpartition("/")[2]: change for path, change in changes.items()}


def _in_brief(files: Mapping[str, Change], space: int) -> str:
    """The files by name where they fit, or else their number and the folder that holds them all."""
    named = ", ".join(path + f" ({what(change)})" * (not all(change)) for path, change in files.items())
    if len(files) <= _MOST_FILES and width(named) <= space:
        return named
    shared = []
    for names in zip(*(path.split("/") for path in files), strict=False):
        if len(set(names)) > 1:
            break
        shared.append(names[0])
    opening = f"{count(len(files), 'file')}{' in ' * bool(shared)}" * (len(files) > 1)
    while shared[1:] and shared[:-1] != ["…"] and width(opening + "/".join(shared)) > space:
        shared[: 1 + (shared[0] == "…")] = ["…"]
    return shorten(opening + "/".join(shared), max(space, 12))


def diff_lines(file: FileChange) -> list[str]:
    old, new = file.change
    labels = (f"a/{file.path}" if old else "/dev/null", f"b/{file.path}" if new else "/dev/null")
    header = [f"--- {labels[0]}", f"+++ {labels[1]}"]
    if file.new is None:
        return [*header, "It is a link, or it changed while it was being read"]
    mode = []
    if old and new and old.mode != new.mode and old.is_file and new.is_file:
        mode = ["It is now executable" if new.mode == EXECUTABLE else "It is no longer executable"]
    if file.old == file.new:
        return header + (mode or ["It is empty" if not file.old else "It changed between a file and a link"])
    return unified(file.old, file.new, *labels) + mode


def changes_json(changes: Changes) -> list[dict[str, str]]:
    return [{"path": path, "change": what(change)} for path, change in changes.items()]


def revision_json(revision: Revision) -> dict[str, object]:
    message = revision.message
    return {
        "commit": revision.node.sha,
        "time": revision.node.time,
        "subject": message.subject,
        "body": message.body,
        "machine": message.machine_name,
        "agent": message.agent,
        "source": message.source,
        "files": changes_json(revision.changes),
    }


def event_json(event: Event) -> dict[str, object]:
    return revision_json(event.revision) | {
        "files": changes_json(net_changes(event)),
        "folded": [revision_json(each) for each in event.folded],
        "conflicts": [{"path": aside.path, "detail": aside.detail} for aside in event.conflicts],
    }
