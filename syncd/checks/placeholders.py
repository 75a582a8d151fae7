"""Tells the stand-ins that documentation uses from real credentials."""

from __future__ import annotations

import re
from itertools import pairwise

_SAYS_SO = rb"(?i)example|placeholder|redacted|change_?me|dummy|sample|your[_-]|[_-]here(?![a-z])"
_TEMPLATE = rb"(?i)\A[$%<\[({]|[<>{}]|\$\(|\*\*|\.\.\.|xxx|\xe2\x80\xa6|\A(?:your|replace|insert|enter|todo|op://)"
# Passwords made only of these words and a counting number are what people type in a tutorial.
_STOCK_WORDS = (
    rb"(?i)p[a@][s$]{2}(?:w[o0]r?d|phrase)?|pwd?|secrets?|secure|strong|super|token|key|api|access|auth|app|user(?:name)?"
    rb"|admin|root|guest|test(?:ing)?|fake|demo|dev(?:elopment)?|prod(?:uction)?|local|postgres(?:ql)?|mysql|redis|mongo"
    rb"|minio|default|change|this|some|the|my|me|db|in|sk|foo|bar|abc|none|null|true|false|hunter2|1234?5?6?7?8?|[-_.!]"
)


def looks_random(body: bytes) -> bool:
    """Whether the variable part of a token was generated, not typed as `xxxx`, `1234abcd` or words."""
    if re.search(_SAYS_SO, body) or re.fullmatch(rb"[a-z_-]+|[A-Z]+[_-][A-Z_-]+", body):
        return False
    sample = body[:80]
    jumps = sum(abs(one - other) > 1 for one, other in pairwise(sample))
    return jumps >= len(sample) * 0.4 and len(set(sample)) > 4


def looks_like_password(value: bytes) -> bool:
    if len(value) < 4 or len(set(value)) < 3 or re.search(_SAYS_SO, value) or re.search(_TEMPLATE, value):
        return False
    if re.fullmatch(rb"[A-Z]+(?:_[A-Z]+)+|[\x80-\xff]+", value):  # DB_PASSWORD, 你的密码
        return False
    return len(re.sub(_STOCK_WORDS, b"", value)) > 2
