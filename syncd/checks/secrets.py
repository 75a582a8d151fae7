"""Finds credentials by their shape.

Everything works on bytes, so UTF-8, GBK and any other superset of ASCII need no decoding. A first backup sends every
byte through here: each pass is a `find`, or a pattern that begins with a literal, and the large pattern of token
shapes sees only the rare long runs of token characters. `wide` and `escapes` give other readings of the same bytes.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from syncd.checks import escapes
from syncd.checks.placeholders import looks_like_password, looks_random
from syncd.checks.tokens import LONGEST_LEAD, SHORTEST_RUN, TOKENS
from syncd.checks.wide import narrow_lines, readings

MOST_REPORTED = 100
REDACTED = "[redacted]"

_MARKS = bytes(1 if bytes([byte]).isalnum() or byte in b"_-" + escapes.JOINERS else 0 for byte in range(256))
# The end of a run, not its start: `find` can then jump a whole needle ahead at every gap between words.
_RUN_END = b"\1" * SHORTEST_RUN + b"\0"
_PLAIN_WORDS = b"abcdefghijklmnopqrstuvwxyz_-" + escapes.JOINERS
_ENV_TEMPLATES = frozenset(("example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema", "md"))

# What lies between the lines of a key that is quoted, indented, commented out or inside a JSON string.
_GAP = rb"""(?:[\s"'>#+,]|\\{1,2}[nr]){0,80}"""
# What comes before a key id may be the second byte of a GBK character, or the end of `\u4E0A`.
_EDGE = rb"(?:(?<![A-Z0-9+]....)|(?<=[\x81-\xfe].....)|(?<=\\u........))"
# These three share a capital I, which is rare in prose, and so share one pass.
_CAPITAL_I = (
    rb"I(?:A(?<=A[KS]IA)" + _EDGE + rb"(?P<aws>[A-Z0-9]{16})(?![A-Za-z0-9])"
    rb"|(?<=LTAI)" + _EDGE + rb"(?P<alibaba>[A-Za-z0-9]{20})(?![A-Za-z0-9+])"
    rb"|VATE KEY(?: BLOCK)?-----(?:" + _GAP + rb"[A-Z][A-Za-z-]{2,12}: [^\n\\]{0,100}+){0,4}" + _GAP
    + rb"(?P<key>[A-Za-z0-9+/]{60,}+)(?!\.\.\.))"
)  # fmt: skip
_KEY_END = rb"-----END [A-Z ]{0,30}-----"
_KEY_REST = (
    rb"(?s)(?:" + _GAP + rb"[A-Za-z0-9+/=]{16,}+)*+"
    rb"(?:(?:(?!-----BEGIN).){0,16000}?" + _KEY_END + rb"|" + _GAP + rb"[A-Za-z0-9+/]{1,15}+=++)?"
)  # fmt: skip
_REST_OF_WORD = rb"[\w-]{1,4000}"
_KEY_IDS = ("an AWS access key", "an Alibaba Cloud key", "a Tencent Cloud key")
_OTHER_HALF = rb"[A-Za-z0-9+/](?:[A-Za-z0-9+/]|\\[+/]){29,}"
_BESIDE = 500
_SHAPELESS = ("an AWS secret key", "a password in a URL", "a credential in a .env file")
_LONGER_THAN_A_WORD = 8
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
    value: bytes
    """With its escapes undone."""


def find_secrets(data: bytes, path: str, *, known: Iterable[bytes] = ()) -> list[Secret]:
    """At most one secret a line, in order. `path` only tells whether this is a `.env` file.

    One that is also in any of the `known` contents is left out. Those are read only if there is a secret.
    """
    env, old = _is_env_file(path), None
    for text, lines_before in _texts(data):
        if spans := _spans(text, env):
            if old is None:
                texts = (text for each in known for text, _ in _texts(each))
                old = {span.value for text in texts for span in _spans(text, env, thorough=0 not in text)}
            if new := [span for span in spans if span.value not in old]:
                return _by_line(text, new, lines_before + 1)
    return []


def redact(text: str) -> str:
    """Replaces each credential in a message."""
    data = text.encode("utf-8", "surrogatepass")
    clean = _redacted(data, env=False, thorough=True)
    return text if clean == data else clean.decode("utf-8", "surrogatepass")


def redact_file(data: bytes, path: str, *, saved: bytes = b"") -> bytes | None:
    """The same bytes with each credential replaced, in the encoding that it was in. None if one would remain.

    A password also goes where it stands by itself, unless the `saved` version has told it already.
    """
    env, wide = _is_env_file(path), readings(data)
    passwords = {each for text, _ in _texts(data) for each in _passwords(_spans(text, env))}
    for told, _ in _texts(saved) if passwords else ():
        for text in (told, *(layer.text for layer in escapes.layers(told))):
            passwords -= {text[start:end] for start, end in _places(text, passwords)}
    for reading in wide:
        if (clean := _redacted(text := reading.text_of(data), env, passwords)) != text:
            if reading.with_text(data, text) != data:
                return None
            data = reading.with_text(data, clean)
    data = _redacted(data, env, passwords, thorough=not wide)
    return None if find_secrets(data, path) else data


def _texts(data: bytes) -> Iterator[tuple[bytes, int]]:
    """Each way to read the data as a superset of ASCII, with the number of lines that it cannot see."""
    for reading in readings(data):
        yield _with_newlines(reading.text_of(data)), narrow_lines(data)
    yield _with_newlines(data), 0
    if 0 in data:
        yield data.translate(None, b"\0"), 0


def _with_newlines(text: bytes) -> bytes:
    return text if b"\n" in text else text.replace(b"\r", b"\n")


def _by_line(text: bytes, spans: list[_Span], line: int) -> list[Secret]:
    found: list[Secret] = []
    counted = 0
    for span in sorted(spans, key=lambda span: span.start):
        line += text.count(b"\n", counted, span.start)
        counted = span.start
        if not found or found[-1].line != line:
            found.append(Secret(span.kind, line))
    return found[:MOST_REPORTED]


def _redacted(text: bytes, env: bool, passwords: set[bytes] | None = None, *, thorough: bool = False) -> bytes:
    spans = _spans(text, env, thorough=thorough)
    passwords = _passwords(spans) if passwords is None else passwords
    parts, done = [], 0
    for start, end in sorted([*(span[:2] for span in spans), *_other_halves(text, spans), *_repeats(text, passwords)]):
        if start >= done:
            parts += [text[done:start], REDACTED.encode()]
        done = max(done, end)
    return b"".join([*parts, text[done:]])


def _passwords(spans: list[_Span]) -> set[bytes]:
    return {span.value for span in spans if span.kind in _SHAPELESS}


def _repeats(text: bytes, passwords: set[bytes]) -> Iterator[tuple[int, int]]:
    """A password is known only by what surrounds it, and notes repeat it without that."""
    yield from _places(text, passwords)
    for layer in escapes.layers(text) if passwords else ():
        yield from (layer.source_of(*place) for place in _places(layer.text, passwords))


def _places(text: bytes, passwords: set[bytes]) -> Iterator[tuple[int, int]]:
    """In one pass, however many there are. A short one counts only as a word of its own."""
    if not passwords:
        return
    width = min(_LONGER_THAN_A_WORD, *map(len, passwords))
    lengths: dict[bytes, set[int]] = {}
    for password in passwords:
        lengths.setdefault(password[:width], set()).add(len(password))
    first, *rest = (b"[%s]" % re.escape(bytes(sorted({*column}))) for column in zip(*lengths, strict=True))
    for start in map(re.Match.start, re.finditer(b"%s(?=%s)" % (first, b"".join(rest)), text)):
        for length in lengths.get(text[start : start + width], ()):
            end = start + length
            if end <= len(text) and text[start:end] in passwords:
                is_in_a_word = text[max(0, start - 1) : start].isalnum() or text[end : end + 1].isalnum()
                if length >= _LONGER_THAN_A_WORD or not is_in_a_word:
                    yield start, end


def _other_halves(text: bytes, spans: list[_Span]) -> Iterator[tuple[int, int]]:
    """A cloud's key id has a shape. The secret that is noted beside it has none."""
    for span in spans:
        if span.kind in _KEY_IDS:
            for word in _compiled(_OTHER_HALF).finditer(text, max(0, span.start - _BESIDE), span.end + _BESIDE):
                if word[0].lower() != word[0] and looks_random(word[0]):
                    yield word.span()


def _spans(text: bytes, env: bool, *, thorough: bool = False) -> list[_Span]:
    """Unless `thorough`, all of the text is unescaped only if that finds a secret in a part around some escape."""
    runs = _long_runs(text)
    found = list(_plain_spans(text, runs, env))
    if not (found or thorough):
        parts = escapes.suspect_parts(text, runs)
        if not parts or not any(_unescaped_spans(parts)):
            return []
    return [*found, *_unescaped_spans(text)]


def _unescaped_spans(text: bytes) -> Iterator[_Span]:
    for layer in escapes.layers(text):
        for start, end, kind, value in _plain_spans(layer.text, _long_runs(layer.text), env=False):
            yield _Span(*layer.source_of(start, end), kind, value)


def _plain_spans(data: bytes, runs: list[tuple[int, int]], env: bool) -> Iterator[_Span]:
    yield from _tokens(data, runs)
    yield from _keys(data)
    if (first := data.find(b"_")) >= 0:
        for match in _compiled(_AWS_SECRET).finditer(data, first, data.rfind(b"_") + 100):
            if looks_random(match[1]):
                yield _span(data, *match.span(1), "an AWS secret key")
    if b"@" in data:
        yield from _url_passwords(data)
    if env:
        for match in _compiled(_ENV_LINE).finditer(data):
            if _compiled(_ENV_SECRET_NAME).search(match[1]) and looks_like_password(match[2]):
                yield _span(data, *match.span(2), "a credential in a .env file")


def _span(data: bytes, start: int, end: int, kind: str) -> _Span:
    return _Span(start, end, kind, data[start:end])


def _long_runs(data: bytes) -> list[tuple[int, int]]:
    marks = bytearray(data).translate(_MARKS)  # a bytearray translates faster than bytes do
    marks.append(0)
    runs, end = [], 0
    while (tail := marks.find(_RUN_END, end)) >= 0:
        start, end = marks.rfind(0, 0, tail) + 1, tail + SHORTEST_RUN
        if data[start:end].strip(_PLAIN_WORDS):
            runs.append((start, end))
    return runs


def _tokens(data: bytes, runs: list[tuple[int, int]]) -> Iterator[_Span]:
    for start, end in runs:
        lead = LONGEST_LEAD if data[start - 1] in b".:" else 0
        for match in _token_pattern().finditer(data, max(0, start - lead), end + 1):
            branch = match.lastindex or 0
            if match.end() > start and looks_random(match[branch]):
                rest = _compiled(_REST_OF_WORD).match(data, match.end())  # it may be longer than its shape knows
                yield _span(data, match.start(), (rest or match).end(), TOKENS[branch - 1].kind)


def _keys(data: bytes) -> Iterator[_Span]:
    position = 0
    while match := _compiled(_CAPITAL_I).search(data, position):
        position = match.end()
        if not looks_random(match[match.lastindex or 0]):
            continue
        if match["aws"]:
            yield _span(data, match.start() - 2, position, "an AWS access key")
        elif match["alibaba"]:
            yield _span(data, match.start() - 3, position, "an Alibaba Cloud key")
        else:
            header = data.rfind(b"-----BEGIN", max(0, match.start() - 40), match.start())
            if rest := _compiled(_KEY_REST).match(data, position):
                position = rest.end()
            yield _span(data, match.start() - 2 if header < 0 else header, position, "a private key")


def _url_passwords(data: bytes) -> Iterator[_Span]:
    for match in _compiled(_URL).finditer(data, 0, data.rfind(b"@") + 256):
        user, password, host = match.groups()
        if password == user or re.match(rb"\d+[?#,;)\x80-\xff]", password):  # a port, with an address further on
            continue
        # Tutorials are full of word passwords for a database on this machine or in the next container.
        local = b"." not in host or host in (b"127.0.0.1", b"0.0.0.0")
        if looks_like_password(password) and not (local and re.fullmatch(rb"[a-z_-]+", password)):
            yield _span(data, *match.span(2), "a password in a URL")


def _is_env_file(path: str) -> bool:
    if "env" not in path[-24:].lower():
        return False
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
        # The letter before a token may be the second byte of a GBK character, or the end of an escape.
        edge = rf"(?:(?<![A-Za-z0-9+]{prefix})|(?<=[\x81-\xfe\\].{prefix})|(?<=%..{prefix})"
        edge += rf"|(?<=\\u....{prefix}))"
        branches.append(f"{prefix}{edge if shape.whole_word else ''}{shape.middle}({shape.body})")
    return re.compile("|".join(branches).encode())
