"""Prints entries of the log."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from datetime import date

from syncd import api
from syncd.cli.columns import BOLD, DIM, room, safe, styled, wrap
from syncd.dates import day_name, moment
from syncd.model import is_within
from syncd.text import count, shorten, width, without_file_list

_MOST_FOLDED = 4
_MOST_FILES = 3
_MARGIN = " " * len("  4be1c07  12:00  ")


def day_heading(day: date) -> str:
    return styled(f"{day_name(day, date.fromtimestamp(time.time()))}, {day.isoformat()}", BOLD)


def entry_lines(entry: api.LogEntry, target: str | None, *, full: bool) -> Iterator[str]:
    space = room() - len(_MARGIN)
    first, *rest = wrap(safe(entry.subject), space) or [""]
    style = BOLD if entry.is_task else None
    clock = styled(f"{moment(entry.time):%H:%M}", DIM)
    yield f"  {styled(entry.commit[:7], 'yellow')}  {clock}  {styled(first, style)}"
    yield from (_MARGIN + styled(line, style) for line in rest)
    who = safe(", ".join(filter(None, (entry.machine or "outside syncd", entry.agent))))
    files = _files(entry.files, target)
    summary = "" if full else safe(_in_brief(files, space - width(who) - 3))
    yield _MARGIN + styled(who, "cyan") + styled(f" · {summary}" if summary else "", DIM)
    if full:
        body = without_file_list(entry.body)
        yield from (_MARGIN + part for line in body.split("\n") if body for part in wrap(safe(line), space))
        yield from (_MARGIN + styled(f"{change:7} {safe(path)}", DIM) for path, change in files.items())
    for conflict in entry.conflicts:
        text = safe(f"conflict in {conflict.path}: {conflict.detail}")
        yield from (_MARGIN + styled(line, "red") for line in wrap(text, space))
    shown = entry.folded if full or len(entry.folded) <= _MOST_FOLDED else entry.folded[: _MOST_FOLDED - 1]
    for number, each in enumerate(shown, 1):
        branch = "└" if number == len(entry.folded) else "├"
        line = f"{branch} {each.commit[:7]} {moment(each.time):%H:%M} {safe(each.subject)}"
        yield _MARGIN + styled(shorten(line, space), DIM)
    if hidden := len(entry.folded) - len(shown):
        yield _MARGIN + styled(f"└ and {count(hidden, 'earlier automatic commit')}", DIM)


def _files(files: list[api.ChangedFile], target: str | None) -> dict[str, str]:
    """What happened to each, by its path within the target; in full for an earlier place of a shared skill."""
    if not target:
        return {file.path: file.change for file in files}
    inside = {file.path: file.path[len(target) + 1 :] for file in files if is_within(file.path, target)}
    return {inside.get(file.path, file.path) or file.path.rpartition("/")[2]: file.change for file in files}


def _in_brief(files: Mapping[str, str], space: int) -> str:
    """The files by name where they fit, or else their number and the folder that holds them all."""
    named = ", ".join(path if change == "changed" else f"{path} ({change})" for path, change in files.items())
    if len(files) <= _MOST_FILES and width(named) <= space:
        return named
    shared = []
    for names in zip(*(path.split("/") for path in files), strict=False):
        if len(set(names)) > 1:
            break
        shared.append(names[0])
    opening = f"{count(len(files), 'file')}{' in ' if shared else ''}" if len(files) > 1 else ""
    while shared[1:] and shared[:-1] != ["…"] and width(opening + "/".join(shared)) > space:
        shared[: 1 + (shared[0] == "…")] = ["…"]
    return shorten(opening + "/".join(shared), max(space, 12))
