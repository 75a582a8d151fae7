"""Keeps users' text as text: safe to show, and measured in terminal columns."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_URL_USER = re.compile(r"\b([a-zA-Z][a-zA-Z0-9+.-]{0,20}://)([^/\s]{1,2000})@")


def visible(text: str) -> str:
    """One line, with control characters, direction overrides and undecodable bytes spelt out."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode("ascii"), text)


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def shorten(text: str, columns: int) -> str:
    """Cuts to a number of columns, ending in `…` when something was cut."""
    head = text[: 4 * columns]  # combining marks take no room, so a text of any length could fit
    if head == text and width(text) <= columns:
        return text
    from rich.cells import set_cell_size

    return set_cell_size(head, max(columns - 1, 0)).rstrip() + "…"


def cut_between_words(text: str, length: int) -> str:
    """The word that the cut falls in goes too: half a credential would no longer be recognised as one."""
    if len(text) <= length:
        return text
    head = text[:length]
    invisible = {char for char in set(head) if not char.isprintable() and not char.isspace()}
    return head.rstrip("".join([*map(chr, range(33, 127)), *invisible]))


def hide_passwords(text: str) -> str:
    """Removes credentials from the URLs in a text. Over HTTP a user name alone is often a token."""

    def hide(match: re.Match[str]) -> str:
        return match[0] if "ssh" in match[1] and ":" not in match[2] else match[1]

    return _URL_USER.sub(hide, text)


def without_file_list(body: str) -> str:
    """A commit's body, less the list of changed files that syncd ends it with."""
    return ("\n\n" + body).partition("\n\nChanged:\n")[0].strip("\n")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def some_of(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def did_you_mean(typed: str, names: Iterable[str], form: str = "{}") -> str:
    """A question that offers the nearest names, or "" if none is near."""
    import difflib

    known = {name.lower(): name for name in sorted(names)}
    close = difflib.get_close_matches(typed.lower()[:200], known, 3, 0.7)
    likeness = [difflib.SequenceMatcher(None, name, typed.lower()[:200]).ratio() for name in close]
    best = [form.format(known[name]) for name, ratio in zip(close, likeness, strict=True) if ratio > likeness[0] - 0.05]
    return f"did you mean {' or '.join(best)}?" if best else ""


def size(number: float) -> str:
    for unit in ("B", "KB", "MB"):
        if number < 1000:
            return f"{number:.0f} B" if unit == "B" else f"{number:.1f} {unit}"
        number /= 1000
    return f"{number:.1f} GB"


def age(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return count(int(seconds // length), unit) + " ago"
    return "just now"


def decode_settings(data: bytes) -> str:
    """The text of a file that a person edits: UTF-8, or UTF-16 with its mark. Raises UnicodeDecodeError.

    Nothing is guessed: a misread path or pattern would silently match other files.
    """
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")


def legacy_codec(data: bytes) -> str | None:
    """A guess for text that is not Unicode: `gb18030`, which includes GBK, or `cp1252`."""
    from charset_normalizer import from_bytes

    # The library samples a few places, which in an English page are all ASCII, and takes colour codes for noise.
    sample = b"\n".join(line for line in data.splitlines() if not line.isascii()).replace(b"\x1b", b"")
    # At its default threshold, Markdown's punctuation makes it turn down one short note in ten.
    best = from_bytes(sample, cp_isolation=["gb18030", "cp1252"], threshold=1.0, preemptive_behaviour=False).best()
    return best.encoding if best and sample else None


def nfc(name: str) -> str:
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def slug(text: str) -> str:
    """A name that is safe as one part of a path, on any system."""
    return re.sub(r"[^\w-]+", "-", nfc(text)).strip("-")[:40] or "x"
