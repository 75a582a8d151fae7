"""Finds credentials by their shape.

Everything works on bytes, so UTF-8, GBK and any other superset of ASCII need no decoding. A first backup sends every
byte through here: each pass is a `find`, or a pattern that begins with a literal, and the large pattern of token
shapes sees only the rare long runs of token characters.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import NamedTuple

from syncd.checks.placeholders import looks_like_password, looks_random
from syncd.checks.tokens import LONGEST_LEAD, SHORTEST_RUN, TOKENS

MOST_REPORTED = 100
REDACTED = "[redacted]"

_MARKS = bytes(1 if bytes([byte]).isalnum() or byte in b"_-" else 0 for byte in range(256))
# The end of a run, not its start: `find` can then jump a whole needle ahead at every gap between words.
_RUN_END = b"\1" * SHORTEST_RUN + b"\0"
_PLAIN_WORDS = b"abcdefghijklmnopqrstuvwxyz_-"
_ENV_TEMPLATES = frozenset(("example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema", "md"))

# What lies between the lines of a key that is quoted, indented, commented out or inside a JSON string.
_GAP = rb"""(?:[\s"'>#+,]|\\{1,2}[nr]){0,80}"""
# These three share a capital I, which is rare in prose, and so share one pass.
_CAPITAL_I = (
    rb"I(?:A(?<=A[KS]IA)(?<![A-Z0-9+]....)(?P<aws>[A-Z0-9]{16})(?![A-Za-z0-9])"
    rb"|(?<=LTAI)(?<![A-Z0-9+]....)(?P<alibaba>[A-Za-z0-9]{20})(?![A-Za-z0-9+])"
    rb"|VATE KEY(?: BLOCK)?-----(?:" + _GAP + rb"[A-Z][A-Za-z-]{2,12}: [^\n\\]{0,100}+){0,4}" + _GAP
    + rb"(?P<key>[A-Za-z0-9+/]{60,}+)(?!\.\.\.))"
)  # fmt: skip
_KEY_REST = rb"(?s).{0,16000}?-----END [A-Z ]{0,30}-----|(?:" + _GAP + rb"[A-Za-z0-9+/=]{16,}+){0,400}"
_AWS_SECRET = rb"""_(?:access_key|ACCESS_KEY)["']?[ \t]{0,20}[=: ][ \t]{0,20}["']?([A-Za-z0-9+/]{40})(?![\w+/])"""
_URL = rb"""://([^\s:/"'`]{0,200}+):([^\s/"'`]{1,256})@([\w.\[-]{1,255})"""
_ENV_LINE = (
    rb"""(?m)^(?:\xef\xbb\xbf)?[ \t]{0,20}(?:export )?(\w{1,100}+)[ \t]{0,20}=[ \t]{0,20}["']?([^\s"']{1,500})"""
)
_ENV_SECRET_NAME = rb"(?i)(?<!public_)(?<!publishable_)key\d*$|(?:token|secret|passw(?:or)?d|pass|pwd|credentials?)\d*$"


@dataclass(frozen=True)
class Secret:
    """Where a credential is and what it is. The value is left out, so nothing can print or store it."""

    kind: str
    line: int


class _Span(NamedTuple):
    start: int
    end: int
    kind: str


def find_secrets(data: bytes, path: str) -> list[Secret]:
    """At most one secret a line, in order. `path` only tells whether this is a `.env` file."""
    env = "env" in path[-24:].lower() and _is_env_file(path)
    if 0 not in data:
        return _scan(data, env)
    if data.startswith((b"\xff\xfe", b"\xfe\xff")) and (found := _scan(data.decode("utf-16", "replace").encode(), env)):
        return found
    # Without its zero bytes, ASCII is ASCII again in UTF-16 that has no mark or was appended to a UTF-8 file.
    return _scan(data, env) or _scan(data.translate(None, b"\0"), env)


def redact(text: str) -> str:
    """Replaces each credential in a message."""
    data = text.encode("utf-8", "surrogatepass")
    parts, done = [], 0
    for start, end, _ in sorted(_spans(data, env=False)):
        if start >= done:
            parts += [data[done:start], REDACTED.encode()]
        done = max(done, end)
    return b"".join([*parts, data[done:]]).decode("utf-8", "surrogatepass") if parts else text


def _scan(data: bytes, env: bool) -> list[Secret]:
    found: list[Secret] = []
    line, counted = 1, 0
    for span in sorted(islice(_spans(data, env), MOST_REPORTED), key=lambda span: span.start):
        line += data.count(b"\n", counted, span.start)
        counted = span.start
        if not found or found[-1].line != line:
            found.append(Secret(span.kind, line))
    return found


def _spans(data: bytes, env: bool) -> Iterator[_Span]:
    yield from _tokens(data)
    yield from _keys(data)
    if b"_" in data:
        for match in _compiled(_AWS_SECRET).finditer(data):
            if looks_random(match[1]):
                yield _Span(*match.span(1), "an AWS secret key")
    if b"@" in data:
        yield from _url_passwords(data)
    if env:
        for match in _compiled(_ENV_LINE).finditer(data):
            if _compiled(_ENV_SECRET_NAME).search(match[1]) and looks_like_password(match[2]):
                yield _Span(*match.span(2), "a credential in a .env file")


def _tokens(data: bytes) -> Iterator[_Span]:
    marks = bytearray(data).translate(_MARKS)  # a bytearray translates faster than bytes do
    marks.append(0)
    end = 0
    while (tail := marks.find(_RUN_END, end)) >= 0:
        start, end = marks.rfind(0, 0, tail) + 1, tail + SHORTEST_RUN
        if not data[start:end].strip(_PLAIN_WORDS):
            continue
        lead = LONGEST_LEAD if data[start - 1] in b".:" else 0
        for match in _token_pattern().finditer(data, max(0, start - lead), end + 1):
            branch = match.lastindex or 0
            if match.end() > start and looks_random(match[branch]):
                yield _Span(*match.span(), TOKENS[branch - 1].kind)


def _keys(data: bytes) -> Iterator[_Span]:
    position = 0
    while match := _compiled(_CAPITAL_I).search(data, position):
        position = match.end()
        if not looks_random(match[match.lastindex or 0]):
            continue
        if match["aws"]:
            yield _Span(match.start() - 2, position, "an AWS access key")
        elif match["alibaba"]:
            yield _Span(match.start() - 3, position, "an Alibaba Cloud key")
        else:
            header = data.rfind(b"-----BEGIN", max(0, match.start() - 40), match.start())
            if rest := _compiled(_KEY_REST).match(data, position):
                position = rest.end()
            yield _Span(match.start() - 2 if header < 0 else header, position, "a private key")


def _url_passwords(data: bytes) -> Iterator[_Span]:
    for match in _compiled(_URL).finditer(data, 0, data.rfind(b"@") + 256):
        user, password, host = match.groups()
        if password == user or re.match(rb"\d+[?#,;)\x80-\xff]", password):  # a port, with an address further on
            continue
        # Tutorials are full of word passwords for a database on this machine or in the next container.
        local = b"." not in host or host in (b"127.0.0.1", b"0.0.0.0")
        if looks_like_password(password) and not (local and re.fullmatch(rb"[a-z_-]+", password)):
            yield _Span(*match.span(2), "a password in a URL")


def _is_env_file(path: str) -> bool:
    words = path.rpartition("/")[2].lower().split(".")
    named = words[:2] in (["", "env"], ["", "envrc"]) or (len(words) > 1 and words[-1] == "env")
    return named and _ENV_TEMPLATES.isdisjoint(words)


@cache
def _compiled(pattern: bytes) -> re.Pattern[bytes]:
    return re.compile(pattern)


@cache
def _token_pattern() -> re.Pattern[bytes]:
    branches = []
    for shape in TOKENS:
        prefix = re.escape(shape.prefix)
        # The letter before a token may be the second byte of a GBK character, or the end of `\n` or `%20`.
        edge = rf"(?:(?<![A-Za-z0-9+]{prefix})|(?<=[\x81-\xfe\\].{prefix})|(?<=%..{prefix}))"
        branches.append(f"{prefix}{edge if shape.whole_word else ''}{shape.middle}({shape.body})")
    return re.compile("|".join(branches).encode())
