"""Reads `--at`: a commit, or a date as people type it."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from syncd.errors import SyncdError
from syncd.store.repository import Repository

_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800, "month": 2592000, "year": 31536000}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def parse_date(text: str, now: datetime) -> datetime | None:
    """A day without a time means its end, so that it takes in all of that day's changes."""
    words = " ".join(text.lower().split())
    end_of_today = now.replace(hour=23, minute=59, second=59)
    if words == "now":
        return now
    if words in (days := {"today": 0, "yesterday": 1, "今天": 0, "昨天": 1, "前天": 2}):
        return end_of_today - timedelta(days=days[words])
    if (day := words.removeprefix("last ")) in _WEEKDAYS:
        return end_of_today - timedelta(days=(now.weekday() - _WEEKDAYS.index(day) - 1) % 7 + 1)
    try:
        if match := re.fullmatch(r"(\d{1,6}|an?|last)[ .]?([a-z]+?)s?(?:[ .]ago)?", words):
            unit = next((length for name, length in _UNITS.items() if name.startswith(match[2])), None)
            return now - timedelta(seconds=unit * int(match[1] if match[1].isdigit() else 1)) if unit else None
        if match := re.fullmatch(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?(?:[ t](\d.*))?", words):
            return datetime.fromisoformat(f"{match[1]}-{match[2]:0>2}-{match[3]:0>2}T{_clock(match[4])}")
    except (ValueError, OverflowError):
        pass
    return None


def _clock(text: str | None) -> str:
    return re.sub(r"^(\d):", r"0\1:", text.upper().replace(" ", "")) if text else "23:59:59"


def commit_at(repository: Repository, head: str, text: str) -> str:
    if re.fullmatch(r"(?i)(head|main|[0-9a-f]{4,40})([~^]\d{0,6})*", text):
        revision = re.sub(r"(?i)^(head|main)", head, text)
        if found := repository.run("rev-parse", "--verify", "--quiet", revision + "^{commit}").text:
            return found
    if (when := parse_date(text, datetime.now())) is None:
        remedy = "give a commit from `syncd log`, or a date such as 2026-12-01, yesterday or '2 days ago'"
        raise SyncdError("bad-revision", f"`{text}` is neither a commit nor a date", remedy)
    # git reads a small number as anything but a time.
    stamp = max(int(when.timestamp()), 10**9) if when.year > 1970 else 10**9
    if found := repository.git("rev-list", "-1", f"--min-age={stamp}", head).text:
        return found
    raise SyncdError("too-early", f"nothing had been saved by {when:%Y-%m-%d %H:%M}", "give a later date")
