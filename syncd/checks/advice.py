"""The warnings of a SKILL.md: breaches of the Agent Skills spec that agents forgive, and likely mistakes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from syncd.checks.field_names import AGENT_FIELDS, KNOWN_FIELDS, SPEC_FIELDS
from syncd.checks.findings import Finding, finding
from syncd.checks.frontmatter import Frontmatter
from syncd.checks.secrets import redact
from syncd.checks.skill import folder_name, is_blank
from syncd.checks.triggers import lacks_trigger
from syncd.checks.yaml_fields import Type, Value
from syncd.text import shorten

SPEC_NAME = r"[a-z0-9]+(?:-[a-z0-9]+)*"
MAX_DESCRIPTION = 1024
MAX_COMPATIBILITY = 500
MAX_FILE = 256_000
MOST_OF_A_KIND = 20


def quoted(text: str) -> str:
    """A piece of the user's file, for a message. Redacted first, as a token cut short is no longer recognised."""
    return f"`{shorten(redact(text), 60)}`"


def warnings_in(frontmatter: Frontmatter, size: int, path: str) -> Iterator[Finding]:
    if size > MAX_FILE:
        yield finding("file-too-large", 1, f"the file has {size:,} bytes", "move reference text into bundled files")
    if frontmatter.root is None:
        return
    yield from _name(frontmatter, folder_name(path))
    yield from _description(frontmatter)
    yield from _optional_fields(frontmatter.fields)
    yield from islice(duplicate_keys(frontmatter.root), MOST_OF_A_KIND)
    yield from _unknown_fields(frontmatter, frontmatter.root)


def text_field(frontmatter: Frontmatter, key: str) -> Value | None:
    value = frontmatter.fields.get(key)
    return value if value and value.type is Type.TEXT and not is_blank(value) else None


def duplicate_keys(value: Value) -> Iterator[Finding]:
    seen: dict[str, int] = {}
    for key, _ in value.pairs():
        if key.text in seen:
            message = f"{quoted(key.text)} is already set on line {seen[key.text]}"
            yield finding("duplicate-key", key.line, message, "keep one of them")
        seen.setdefault(key.text, key.line)
    for child in value.children:
        if child.children and not child.alias:
            yield from duplicate_keys(child)


def _name(frontmatter: Frontmatter, folder: str) -> Iterator[Finding]:
    if not (name := text_field(frontmatter, "name")):
        return
    if not re.fullmatch(SPEC_NAME, name.text):
        message = f"the name {quoted(name.text)} is not in the spec's form"
        yield finding("name-format", name.line, message, "use lower-case letters, digits and single inner hyphens")
    if folder and name.text != folder:
        message = f"the name {quoted(name.text)} differs from the folder {quoted(folder)}"
        yield finding("name-folder", name.line, message, "rename one of them")


def _description(frontmatter: Frontmatter) -> Iterator[Finding]:
    if not (value := text_field(frontmatter, "description")):
        return
    if (length := len(value.text.strip())) > MAX_DESCRIPTION:
        message = f"`description` has {length:,} characters, and the model may be shown only the first 1,024"
        yield finding("description-too-long", value.line, message, f"shorten it to {MAX_DESCRIPTION:,}")
    if re.match(r"[A-Za-z]+(?: [\w,'-]+)+:|[^\x00-\x7f][^:]{5}", frontmatter.lines.get(value.last_line + 1, "")):
        message = "this line is read as a new field, not as more of `description`"
        yield finding("description-cut", value.last_line + 1, message, "indent it, and put the whole value in quotes")
    manual = frontmatter.fields.get("disable-model-invocation")
    exempt = "when_to_use" in frontmatter.fields or (manual and manual.text.lower() == "true")
    if not exempt and lacks_trigger(value.text):
        message = "`description` does not say when to use the skill, and agents choose by it"
        yield finding("description-no-trigger", value.line, message, 'add a sentence such as "Use when ..."')


def _optional_fields(fields: dict[str, Value]) -> Iterator[Finding]:
    if (hint := fields.get("argument-hint")) and hint.type is Type.LIST:
        yield finding("argument-hint-list", hint.line, "`argument-hint` is read as a list", "put the value in quotes")
    if (needs := fields.get("compatibility")) and (needs.type is not Type.TEXT or len(needs.text) > MAX_COMPATIBILITY):
        message = f"`compatibility` is not text of up to {MAX_COMPATIBILITY} characters"
        yield finding("compatibility", needs.line, message, "say in a sentence what the skill needs")
    for key in ("license", "allowed-tools"):
        if (value := fields.get(key)) and value.type is not Type.TEXT:
            yield finding("field-type", value.line, f"`{key}` is {value.type}", "write it as one line of text")
    if (metadata := fields.get("metadata")) and (
        metadata.type is not Type.MAPPING or any(child.type is not Type.TEXT for child in metadata.children)
    ):
        message = "`metadata` does not map text to text"
        yield finding("field-type", metadata.line, message, "put numbers in quotes and flatten nested values")


def _unknown_fields(frontmatter: Frontmatter, root: Value) -> Iterator[Finding]:
    for key in islice((key for key, _ in root.pairs() if key.text not in SPEC_FIELDS), 5 * MOST_OF_A_KIND):
        meant = None if key.text in KNOWN_FIELDS else _meant(key.text)
        # A misspelt `name` or `description` is reported as an error.
        if meant and meant not in frontmatter.fields and meant not in ("name", "description"):
            yield finding("misspelt-field", key.line, f"agents ignore {quoted(key.text)}", f"did you mean `{meant}`?")
        message = f"{quoted(key.text)} is not a field of the spec"
        yield finding("unknown-field", key.line, message, "move it under `metadata`")


@lru_cache(maxsize=512)
def _meant(key: str) -> str | None:
    from difflib import get_close_matches

    known = {_letters(field): field for field in SPEC_FIELDS + AGENT_FIELDS}
    written = _letters(key)
    if written in known:
        return known[written]
    # Short words lie close together (`agents`, `path`, `mode`), so only long ones are guessed at.
    close = get_close_matches(written, known, 1, 0.85) if 7 <= len(written) <= 30 else []
    return known[close[0]] if close else None


def _letters(key: str) -> str:
    return re.sub(r"[-_ ]", "", key.lower())
