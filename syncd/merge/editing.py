"""Takes a file to a browser's text box and back, in its own encoding and with its own line ends."""

from __future__ import annotations

import re

from syncd.merge.encoding import decode
from syncd.merge.matching import differences

_END = re.compile(r"\r\n|\r|\n")


def editable(data: bytes) -> str | None:
    """The text with `\\n` line ends. None if a browser would not hand it back as it got it."""
    found = decode(data)
    if found is None or not found.understood or "\0" in found.text:
        return None
    return _END.sub("\n", found.text)


def edited(data: bytes, text: str) -> bytes:
    """`text` is an edit of `editable(data)`. A line that stays keeps its end, and a new one gets the commonest.

    Raises UnicodeError if the file's encoding cannot hold the text.
    """
    found = decode(data)
    assert found
    old, new, ends = _END.split(found.text), _END.split(text), _END.findall(found.text)
    usual = max(("\n", "\r\n", "\r"), key=ends.count)
    ends.append(usual)
    if len(set(ends)) == 1:
        return found.encoding.encode(usual.join(new), "strict")
    for hunk in reversed(list(differences(old, new))):
        ends[hunk.start : hunk.end] = [usual] * (hunk.new_end - hunk.new_start)
    return found.encoding.encode("".join(map(str.__add__, new[:-1], ends)) + new[-1], "strict")
