from datetime import datetime

import pytest

from syncd.dates import parse_date

FRIDAY = datetime(2026, 12, 25, 10, 30)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Yesterday", "2026-12-24 23:59:59"),
        ("2 days ago", "2026-12-23 10:30"),
        ("2.hours.ago", "2026-12-25 08:30"),
        ("an hour ago", "2026-12-25 09:30"),
        ("5m", "2026-12-25 10:25"),
        ("last week", "2026-12-18 10:30"),
        ("3天前", "2026-12-22 10:30"),
        ("friday", "2026-12-18 23:59:59"),
        ("last mon", "2026-12-21 23:59:59"),
        ("9:05", "2026-12-25 09:05:59"),
        ("yesterday at 14:00", "2026-12-24 14:00:59"),
        ("昨天14:00", "2026-12-24 14:00:59"),
        ("2026-12-01", "2026-12-01 23:59:59"),
        ("20261201", "2026-12-01 23:59:59"),
        ("2026年12月1日", "2026-12-01 23:59:59"),
        ("2026-12-01T08:00:05Z", "2026-12-01 08:00:05+00:00"),
        ("2026-12-01 08:00:05 +0800", "2026-12-01 08:00:05+08:00"),
        ("Dec 1, 2025", "2025-12-01 23:59:59"),
        ("30 december", "2025-12-30 23:59:59"),
    ],
)
def test_dates_as_people_type_them(typed, meant):
    assert parse_date(typed, FRIDAY) == datetime.fromisoformat(meant)


@pytest.mark.parametrize("typed", ["", "ad", "12", "2026-13-01", "25:00", "999999 years ago", "0001-01-01", "1/2/26"])
def test_anything_else_is_not_guessed_at(typed):
    assert parse_date(typed, FRIDAY) is None
