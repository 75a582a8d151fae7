"""Reads and extends `task-summaries/SUMMARIES.md`, to which agents append in whatever form they like."""

from __future__ import annotations

import re

from syncd.merge.encoding import Encoding, decode, readable
from syncd.merge.extents import at_entry_starts
from syncd.merge.likeness import likeness, words
from syncd.merge.markdown import TABLE_RULE, Outline
from syncd.merge.matching import differences
from syncd.summaries.plain import DATE, clean, clean_line, without_markup
from syncd.summaries.subjects import Found, entries_in

_OWN = "<!-- syncd -->"
_INDENT = "  "
_LATEST = 3
_TAIL_LINES = 300
_MOST_LINES = 2000
_LONGEST_SUMMARY = 8000
_CORRECTION = 0.8


def new_entries(old: bytes, new: bytes) -> list[str]:
    """The entries added, in file order and without syncd's own. Each one's first line can serve as a subject."""
    if old and new.startswith(old) and readable(new) is None:
        # Windows PowerShell appends UTF-16 to a file of any encoding.
        old, new = b"", new[len(old) :]
    before, after = _agents_lines(old), _agents_lines(new)
    known = set(map(str.strip, before))
    found: list[Found] = []
    budget = _MOST_LINES
    for a, b, c, d in reversed(at_entry_starts(differences(before, after), Outline(after))):
        while a < b and c < d and likeness(before[a], after[c]) >= _CORRECTION:
            a, c = a + 1, c + 1
        c = max(c, d - budget)
        budget -= d - c
        if c < d and (a == b == len(before) or not known.issuperset(map(str.strip, after[c:d]))):
            found += reversed(entries_in(after[c:d], _table_header(after, c)))
    return [clean("\n".join([entry.subject, *entry.rest])) for entry in reversed(found) if entry.subject]


def append_entry(existing: bytes, summary: str, when: str) -> bytes | None:
    """The bytes to append, or None when the summary has no words or the latest entries already hold it."""
    found = decode(existing)
    text = found.text if found else ""
    encoding = Encoding(found.encoding.codec if found else "utf-8")
    summary = clean(summary).strip()[:_LONGEST_SUMMARY].replace("<!--", "&lt;!--")
    summary = encoding.encode(summary, "xmlcharrefreplace").decode(encoding.codec)
    if not words(summary) or _holds(existing, summary):
        return None
    first, *rest = filter(str.strip, summary.split("\n"))
    lines = [f"- {clean_line(when)}: {first} {_OWN}", *(_INDENT + line for line in rest), ""]
    if text and not text.endswith(("\n\n", "\n\r\n", _OWN + "\n", _OWN + "\r\n")):
        lines[:0] = [""] if text.endswith(("\n", "\r")) else ["", ""]
    end = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\r" if "\r" in text and "\n" not in text else "\n"
    return encoding.encode(end.join(lines), "xmlcharrefreplace")


def _lines(data: bytes) -> list[str]:
    text = (readable(data) or "").rstrip()
    return [line.rstrip() for line in text.split("\n")] if text else []


def _agents_lines(data: bytes) -> list[str]:
    lines = []
    own = False
    for line in _lines(data):
        own = _OWN in line or (own and line.startswith(_INDENT))
        if not own:
            lines.append(line)
    return lines


def _table_header(lines: list[str], place: int) -> str:
    if lines[place].startswith("|") or not lines[place]:
        for index in range(place - 1, 0, -1):
            if lines[index].startswith(("|-", "| -", "|:", "| :")) and TABLE_RULE.match(lines[index]):
                return lines[index - 1]
    return ""


def _holds(existing: bytes, summary: str) -> bool:
    lines = _lines(existing)[-_TAIL_LINES:]
    wanted = (_phrases(summary), _phrases(f": {summary}"))  # after our date, a list marker counts as words
    latest = [entry.source for entry in entries_in(lines)[-_LATEST:]]
    # Under an agent's heading, all of syncd's later entries would count as that one.
    own = [index for index, line in enumerate(lines) if _OWN in line]
    if len(own) >= _LATEST:
        recent = set(lines[own[-_LATEST] :])
        latest = [[line for line in entry if line in recent] for entry in latest]
    return any(each in _phrases(clean("\n".join(entry))) for entry in latest for each in wanted)


def _phrases(text: str) -> str:
    """Words, with a bar wherever a phrase ends, so that `Fix login` is not found in `Fix login redirect`."""
    text = re.sub(DATE, r"|\g<0>|", "\n".join(without_markup(line) for line in text.replace(_OWN, "").split("\n")))
    phrases = (" ".join(words(part)) for part in re.split(r"[\n|:：;；。!！()（）\[\]【】—]|\.(?:\s|$)|\s[–-]\s", text))
    return f"|{'|'.join(filter(None, phrases))}|"
