"""Dates as people type them."""

from __future__ import annotations

import contextlib
import re
from datetime import date, datetime, time, timedelta

LAST_TIME = 253_000_000_000  # the calendar ends with the year 9999
_UNITS = {
    1: ("s", "sec", "second", "秒"),
    60: ("m", "min", "minute", "分钟"),
    3600: ("h", "hr", "hour", "小时"),
    86400: ("d", "day", "天"),
    7 * 86400: ("w", "wk", "week", "周", "星期"),
    30 * 86400: ("mo", "month", "月"),
    365 * 86400: ("y", "yr", "year", "年"),
}
_SECONDS = {name: seconds for seconds, names in _UNITS.items() for name in names}
_DAYS_BACK = {"": 0, "today": 0, "yesterday": 1, "今天": 0, "昨天": 1, "前天": 2}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_AGO = r"(?:(\d{1,6})[ .]?|(?:an?|last)[ .])个?(\w+?)(?:[ .]ago| ?前)?"
_CLOCK = r"(.*?)(?:(?<=\d)t| at | |(?<=[天日])|^)(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?(z|[+-]\d\d(?::?\d\d)?)?"


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(min(seconds, LAST_TIME))


def day_name(day: date, today: date) -> str:
    return {0: "Today", 1: "Yesterday"}.get((today - day).days, f"{day:%A}")


def parse_date(text: str, now: datetime) -> datetime | None:
    """A day without a time means its end, so that it takes in all of that day's changes."""
    words = " ".join(text.lower().replace(",", " ").split())
    with contextlib.suppress(ValueError, OverflowError, OSError):
        if when := _parse(words, now) if 0 < len(words) < 100 else None:
            when.timestamp()  # some years cannot be put on this system's clock
            return when
    return None


def _parse(words: str, now: datetime) -> datetime | None:
    if words == "now":
        return now
    match = re.fullmatch(_AGO, words)
    if match and (unit := _SECONDS.get(match[2]) or _SECONDS.get(match[2].removesuffix("s"))):
        return datetime.fromtimestamp(now.timestamp() - unit * int(match[1] or 1))
    clock = time(23, 59, 59)
    if match := re.fullmatch(_CLOCK, words):
        # `syncd log` shows minutes, and a time copied from it must take in that commit.
        seconds = ":59" * (match[3].count(":") == 1)
        words, clock = match[1], time.fromisoformat(f"{match[2]:0>2}{match[3]}{seconds}{(match[4] or '').upper()}")
    day = _day(words, now.date())
    return datetime.combine(day, clock) if day else None


def _day(words: str, today: date) -> date | None:
    if words in _DAYS_BACK:
        return today - timedelta(days=_DAYS_BACK[words])
    if (weekday := _number(words.removeprefix("last "), _WEEKDAYS)) is not None:
        return today - timedelta(days=(today.weekday() - weekday - 1) % 7 + 1)
    if match := re.fullmatch(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?|(\d{4})(\d\d)(\d\d)", words):
        return date(*map(int, filter(None, match.groups())))
    match = re.fullmatch(r"(?:([a-z]+) (\d\d?)|(\d\d?) ([a-z]+))(?: (\d{4}))?", words)
    if match and (month := _number(match[1] or match[4], _MONTHS)) is not None:
        day = int(match[2] or match[3])
        return date(int(match[5] or today.year - ((month + 1, day) > (today.month, today.day))), month + 1, day)
    return None


def _number(word: str, names: tuple[str, ...]) -> int | None:
    return next((number for number, name in enumerate(names) if len(word) > 2 and name.startswith(word)), None)
