"""Why `validate --fix` leaves a finding as it is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from syncd.checks.findings import Finding, Severity

_YOUR_WORDS = "only you can say what it should be"
_NO_BOUNDS = "it is not certain where the fields start and end"
_YOUR_CUT = "only you can say what to leave out"
_REASONS = {
    "file-name": "the folder has a SKILL.md already",
    "unreadable": "the file cannot be read",
    "linked-file": "a copy would no longer follow the file that it links to",
    "binary": "there is no text to repair",
    "encoding": "the encoding can only be guessed, and a wrong guess would garble the text",
    "line-endings": "the file mixes kinds of line end",
    "no-frontmatter": "only you can describe the skill",
    "text-before-frontmatter": "what comes before `---` may be meant to stay",
    "one-line-frontmatter": _NO_BOUNDS,
    "bad-delimiter": _NO_BOUNDS,
    "unclosed-frontmatter": _NO_BOUNDS,
    "early-delimiter": "quotes do not hide it, and other characters would change your text",
    "frontmatter-too-large": _YOUR_CUT,
    "file-too-large": _YOUR_CUT,
    "too-complex": _YOUR_CUT,
    "name-too-long": _YOUR_CUT,
    "control-character": "it may stand for a character that was lost",
    "bad-quotes": "a quote or backslash may be part of the text or of the YAML",
    "merge-conflict": "only you can choose a side",
    "duplicate-key": "only you can choose which to keep",
    "description-cut": "the rest may be a comment or more of the description",
    "description-missing": _YOUR_WORDS,
    "description-not-string": _YOUR_WORDS,
    "name-missing": _YOUR_WORDS,
    "name-not-string": _YOUR_WORDS,
    "metadata-not-mapping": "only you can name its keys",
    "metadata-not-string": _YOUR_WORDS,
    "secret": "it has to be revoked, not only removed",
}
_SYNTAX = (
    *("bullet-list", "tab-indent", "unicode-space", "full-width-colon", "missing-space", "unindented-line"),
    *("unquoted-colon", "unquoted-value", "bad-yaml", "not-a-mapping"),
)
_FATAL = (
    *("bad-quotes", "merge-conflict", "one-line-frontmatter", "unclosed-frontmatter", "bad-delimiter"),
    *("too-complex", "control-character", "frontmatter-too-large"),
)


def reasons(findings: Sequence[Finding]) -> Iterator[tuple[Finding, str]]:
    """`findings` are those that remain after the repairs, in order of path. Mere advice gets no reason."""
    for _, group in groupby(findings, lambda found: found.path):
        in_file = list(group)
        yield from ((found, reason) for found in in_file if (reason := _reason(found, in_file)))


def _reason(found: Finding, in_file: Sequence[Finding]) -> str | None:
    if found.code in _SYNTAX or (found.code == "text-before-frontmatter" and "blank" in found.message):
        # Parsing goes on past each mistake that can be mended, so the last one is what stopped it.
        last = max((each.line for each in in_file if each.code in _SYNTAX + _FATAL), default=0)
        if last > found.line:
            return f"the block is rewritten only if all of it then parses, so mend line {last} first"
        return "it can be read in more than one way"
    if found.severity is not Severity.ERROR:
        return None
    return _REASONS.get(found.code, "no repair is certain to keep its meaning")
