"""Finds the bundled files to which a SKILL.md links."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

_MOST_BYTES = 1_000_000
_LINK = (
    r"""\]\((?:<([^<>\n]{1,300}+)>|([^\s()]{1,300}+))(?: +["'][^\n)]{0,200}+)?\)|^\[[^\]^]{1,100}+\]: +(\S{1,300})$"""
)
_FENCE = r"[ \t>]*+(`{3,}+(?!.*`)|~{3,}+)(.*)"


def linked_files(data: bytes, body_start: int) -> Iterator[tuple[int, str]]:
    """Each link's line, and its path from the skill's folder. Links shown as code are examples, and do not count."""
    body = data[body_start : body_start + _MOST_BYTES]
    if not re.search(rb"\](?:\(|: )(?!https?:|#)", body):
        return
    fence = ""
    for number, line in enumerate(body.decode("utf-8", "replace").split("\n"), data.count(b"\n", 0, body_start) + 1):
        if ("```" in line or "~~~" in line) and (match := re.match(_FENCE, line)):
            if not fence:
                fence = match[1]
            elif match[1].startswith(fence) and not match[2].strip():
                fence = ""
        elif not fence and "]" in line:
            for link in re.finditer(_LINK, re.sub(r"(?<!`)`++[^`]++`+", "code", line.rstrip())):
                if path := _bundled_path(link[link.lastindex or 0]):
                    yield number, path


def _bundled_path(target: str) -> str | None:
    target = re.split("[#?]", target)[0]
    if "%" in target:
        from urllib.parse import unquote

        target = unquote(target)
    is_file_like = re.search(r"\.[A-Za-z]\w{0,7}$|^(?:\.|scripts|references?|assets)/", target)
    if not is_file_like or re.search(r"^[/~]|^www\.|^path/to/|\.\.\.|[:{}$*<>@\x00]", target):
        return None
    path = posixpath.normpath(target)
    return None if path.partition("/")[0] in ("..", ".") else path
