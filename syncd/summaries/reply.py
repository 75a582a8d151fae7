"""Picks the line of an agent's reply that says what it did."""

from __future__ import annotations

import re

from syncd.merge.likeness import words
from syncd.merge.markdown import Outline, has_words
from syncd.summaries.plain import clean, without_markup
from syncd.text import shorten

_LINES = 200
_COLUMNS = 300
_FILLER = re.compile(
    r"(?:(?:all |it's |that's |task |work )?(?:done|set|finished|completed?)|ok(?:ay)?|sure|great|perfect|excellent"
    r"|got it|alright|success|of course|certainly|you're (?:absolutely )?right|summary|tl;dr"
    r"|好的?|(?:任务|全部)?已?完成了?|搞定了?|没问题|总结|摘要)(?:\s*[!.,:！。，：]+(?:\s+|$|(?=[^\x00-\x7f]))|\s+[—–-]\s+|\W*$)",
    re.IGNORECASE,
)
_EMPTY_TALK = re.compile(
    r"(?:(?:task |final )?summary(?: of (?:the )?(?:changes|work))?|overview|results?|changes(?: made)?|details|notes?"
    r"|what (?:i |was )?(?:did|changed|done)|files? (?:changed|modified)|next steps|verification|testing|tests"
    r"|(?:任务|工作|变更|修改|改动)?(?:总结|摘要|概述|内容|说明|结果)|backup-(?:ok|fail|partial))\W*$"
    r"|here(?:'s|’s| is| are) (?:a |the |my )?(?:\w+ )?(?:summary|what|changes|rundown)"
    r"|let me know|would you like|do you want|feel free|i made the following|以下是|如有|如果需要",
    re.IGNORECASE,
)
_INTENT = re.compile(
    r"(?:(?:now|first|next|then),? )?(?:i(?: will|['’]ll| need to|(?: am|['’]m) going to)|let(?: me|['’]s| us)) "
    r"|(?:首先|现在|接下来)?，?(?:我先|我将|我会|我来|让我)",
    re.IGNORECASE,
)


def one_line(reply: str) -> str:
    """The one redacted line that best serves as a subject, or "" if there is none."""
    # The extra fence closes one that a truncated reply left open.
    lines = [*clean(reply).split("\n")[:_LINES], "```"]
    outline = Outline(lines)
    fallback = ""
    for index, raw in enumerate(lines):
        if outline.in_fence(index) or raw.lstrip().startswith(("```", "~~~", "|")):
            continue
        line = _without_filler(without_markup(raw))
        if not has_words(line) or _EMPTY_TALK.match(line) or line.endswith(("?", "？")):
            continue
        if len(words(line)) > (3 if line.endswith((":", "：")) else 1) and not _INTENT.match(line):
            return _subject(line)
        fallback = fallback or line
    return _subject(fallback)


def _without_filler(line: str) -> str:
    for _ in range(3):
        line = line.lstrip("✅✔️✓🎉👍✨ ")
        if found := _FILLER.match(line):
            line = line[found.end() :]
    return line


def _subject(line: str) -> str:
    # Taking markup out can join the halves of a secret.
    return shorten(clean(line).rstrip(":： "), _COLUMNS)
