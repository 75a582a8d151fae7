"""Turns what agents write into plain text that is safe to keep in history."""

from __future__ import annotations

import re

from syncd.checks.secrets import redact
from syncd.text import cut_between_words, hide_passwords

_WINDOW = 64_000
_ESCAPES = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]|[\u200b\ufeff\u202a-\u202e\u2066-\u2069]")
_LINE_ENDS = re.compile("\r\n?|[\x85\u2028\u2029]")
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_SURROGATES = re.compile("[\ud800-\udfff]")
_MARKER = re.compile(r"(?:(?:#{1,6}|[-*+>]|\d{1,3}[.)]|\[[ xX]\])\s+|[•·]\s*|\d{1,3}、){1,4}")
_LINK = re.compile(r"!?\[([^\[\]]{1,300})\]\([^()\s]{0,500}\)")
_EMPHASIS = re.compile(r"`([^`]{1,300})`|\*\*([^*]{1,300})\*\*|<!--.{0,300}?-->")
_CLOCK = r"\d{1,2}[:：]\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?: ?[AP]M\b)?(?: ?(?:Z|UTC|GMT|CST)\b|[+-]\d\d:?\d\d| \+\d{4})?"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_WEEKDAY = r"(?:(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?\b|(?:周|星期)[一二三四五六日天])"
_DAY = (
    r"(?:\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.]\d{4}|\d{1,2}/\d{1,2}/\d\d"
    r"|20\d\d[01]\d[0-3]\d(?:[-_T]\d{4,6})?"
    r"|(?:\d{4} ?年 ?)?\d{1,2} ?月 ?\d{1,2} ?日"
    rf"|{_MONTH} \d{{1,2}}(?:st|nd|rd|th)?,? (?:{_CLOCK} )?\d{{4}}|\d{{1,2}}[ -]{_MONTH}[ -]\d{{4}})"
)
DATE = rf"(?:(?:{_WEEKDAY},? )?{_DAY}(?: ?[(（]?{_WEEKDAY}[)）]?)?(?:[T ,_]{{0,2}}{_CLOCK})?|{_CLOCK})(?!\d)"
"""A pattern, compiled on first use: most commits never need it."""


def clean(text: str) -> str:
    """Redacted lines with no control characters. Redaction comes before any cut that could hide a secret's shape."""
    # Taking a character out can join a secret's halves, and can also join it to the word before.
    text = hide_passwords(redact(cut_between_words(text, _WINDOW)))
    plain = _SURROGATES.sub("\ufffd", _CONTROLS.sub(" ", _LINE_ENDS.sub("\n", _ESCAPES.sub("", text))))
    text = text if plain == text else hide_passwords(redact(plain))
    return "\n".join(line.rstrip() for line in text.split("\n")).strip("\n")


def clean_line(text: str) -> str:
    return " ".join(clean(text).split())


def without_markup(line: str) -> str:
    line = line.strip()
    if marker := _MARKER.match(line):
        line = line[marker.end() :]
    line = _LINK.sub(r"\1", line)
    return " ".join(_EMPHASIS.sub(lambda found: found[1] or (found[2] or "").replace("`", ""), line).split())


def without_date(line: str) -> str:
    """Drops a date or time that opens a line, or that is set off at its end."""
    if found := re.match(rf"[\[(【（]?{DATE}[\])】）]?[\s|:：,，·—–-]*", line):
        line = line[found.end() :]
    end = line[-60:]
    found = re.search(rf"\s*(?:[\[(【（]{DATE}[\])】）]|\s[|·—–-]\s{DATE})$", end)
    return line[: len(line) - len(end) + found.start()] if found else line
