"""Writes and reads commit messages."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from syncd.model import Machine
from syncd.summaries.plain import clean, clean_line
from syncd.summaries.reply import one_line
from syncd.text import count, shorten

__all__ = ["SUBJECT_COLUMNS", "Parsed", "Source", "Summary", "compose", "one_line", "parse"]

SUBJECT_COLUMNS = 72
_TEXT_CHARACTERS = 8000
_ASSETS = 50
_NAME_COLUMNS = 200
_MEANS_SOMETHING_TO_GIT = re.compile(r"syncd-[\w-]*\s*:|---|diff -|Index: |. -+ >8 -", re.IGNORECASE)
_TRAILER = re.compile(r"Syncd-([A-Za-z]+): *(.*)")
_MACHINE = re.compile(r"(.*?) ?\(([^()]*)\)")


class Source(StrEnum):
    MESSAGE = "message"
    HOOK = "hook"
    SUMMARIES = "summaries"
    LEDGER = "ledger"
    DIFF = "diff"
    IMPORT = "import"
    MERGE = "merge"
    COMMAND = "command"


@dataclass(frozen=True)
class Summary:
    text: str
    source: Source
    agent: str | None = None
    body: tuple[str, ...] = ()


@dataclass(frozen=True)
class Parsed:
    """A commit that syncd did not make has a subject and a body, and nothing else."""

    subject: str
    body: str = ""
    machine_name: str | None = None
    machine_id: str | None = None
    agent: str | None = None
    source: Source | None = None
    covers: str | None = None


def compose(summary: Summary, assets: Sequence[str], machine: Machine, *, covers: str | None = None) -> str:
    text = clean(summary.text).strip()
    opening = " ".join(text.partition("\n")[0].split())
    subject = _subject(opening or _stand_in(assets))
    trailers = {
        "Machine": f"{_name(machine.name)} ({_name(machine.id)})".lstrip(),
        "System": machine.system,
        "Agent": _name(summary.agent or ""),
        "Source": summary.source.value,
        "Range": _name(covers or ""),
        "Brake": "passed",
    }
    paragraphs = [
        subject,
        _paragraph(text.partition("\n")[2] if subject == opening else text),
        _paragraph(clean("\n".join(summary.body))),
        _asset_list(assets),
        "\n".join(f"Syncd-{key}: {value}" for key, value in trailers.items() if value),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def parse(message: str) -> Parsed:
    subject, _, rest = message.replace("\r\n", "\n").strip("\n").partition("\n")
    body, _, last = rest.rpartition("\n\n")
    lines = last.split("\n")
    trailers = {found[1]: found[2].strip() for found in map(_TRAILER.fullmatch, lines) if found}
    if not trailers:
        return Parsed(subject, rest.strip("\n"))
    machine = _MACHINE.fullmatch(trailers.get("Machine", "")[:2000])
    return Parsed(
        subject,
        body.strip("\n"),
        machine_name=machine[1] if machine else None,
        machine_id=machine[2] if machine else None,
        agent=trailers.get("Agent"),
        source=next((source for source in Source if source == trailers.get("Source")), None),
        covers=trailers.get("Range"),
    )


def _subject(line: str) -> str:
    return shorten(f'"{line}"' if _MEANS_SOMETHING_TO_GIT.match(line) else line, SUBJECT_COLUMNS)


def _stand_in(assets: Sequence[str]) -> str:
    if not assets:
        return "Record a task with no summary"
    return f"Update {_name(assets[0]) if len(assets) == 1 else count(len(assets), 'asset')}".rstrip()


def _name(text: str) -> str:
    return shorten(clean_line(text), _NAME_COLUMNS)


def _paragraph(text: str) -> str:
    """Indents the lines that git would take for a trailer or for the start of a patch."""
    if len(text) > _TEXT_CHARACTERS:
        text = text[:_TEXT_CHARACTERS] + "…"
    lines = text.strip("\n").split("\n")
    return "\n".join("  " + line if _MEANS_SOMETHING_TO_GIT.match(line) else line for line in lines)


def _asset_list(assets: Sequence[str]) -> str:
    lines = [f"- {_name(asset)}" for asset in assets[:_ASSETS]]
    if len(assets) > _ASSETS:
        lines.append(f"- and {len(assets) - _ASSETS:,} more")
    return "\n".join(["Changed:", *lines]) if lines else ""
