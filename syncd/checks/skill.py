"""The errors of a SKILL.md: what makes an agent drop the skill or lose its description."""

from __future__ import annotations

from collections.abc import Iterator

from syncd.checks.findings import Finding as Finding
from syncd.checks.findings import finding
from syncd.checks.frontmatter import Frontmatter, read_frontmatter
from syncd.checks.yaml_fields import Type, Value
from syncd.model import SKILL_FILE

MAX_NAME = 64


def is_skill_file(path: str) -> bool:
    return path[-9:].lower() in ("/skill.md", "skill.md")


def folder_name(path: str) -> str:
    return path.rpartition("/")[0].rpartition("/")[2]


def skill_errors(data: bytes, path: str) -> list[Finding]:
    return errors_in(read_frontmatter(data), path)


def errors_in(frontmatter: Frontmatter, path: str) -> list[Finding]:
    errors = list(frontmatter.findings)
    if (name := path.rpartition("/")[2]) != SKILL_FILE:
        message = f"the file is named {name}, which agents do not find on Linux"
        errors.append(finding("file-name", 1, message, f"rename it to {SKILL_FILE}"))
    if frontmatter.root:
        errors += _required(frontmatter, "name", f"add `name: {folder_name(path) or 'my-skill'}`")
        errors += _required(frontmatter, "description", "add a `description:` of what it does and when to use it")
        value = frontmatter.fields.get("name")
        if value and len(value.text.strip()) > MAX_NAME:
            message = f"`name` has {len(value.text.strip()):,} characters"
            errors.append(finding("name-too-long", value.line, message, f"shorten it to {MAX_NAME}"))
    return errors


def is_blank(value: Value) -> bool:
    return value.type is Type.NULL or (value.type is Type.TEXT and not value.text.strip())


def near_miss(frontmatter: Frontmatter, field: str) -> Value | None:
    """The key that was probably meant to be `field`."""
    from difflib import SequenceMatcher

    for key, _ in frontmatter.root.pairs() if frontmatter.root else ():
        text = key.text.lower()
        if abs(len(text) - len(field)) <= 2 and SequenceMatcher(None, text, field).ratio() >= 0.75:
            return key
    return None


def _required(frontmatter: Frontmatter, field: str, fix: str) -> Iterator[Finding]:
    value = frontmatter.fields.get(field)
    if value is None:
        if key := near_miss(frontmatter, field):
            written = key.text.encode("unicode_escape").decode()  # the difference may be an invisible character
            yield finding(f"{field}-missing", key.line, f"there is `{written}` but no `{field}`", f"write `{field}:`")
        else:
            yield finding(f"{field}-missing", 1, f"the frontmatter has no `{field}`", fix)
    elif is_blank(value):
        if frontmatter.lines.get(value.line, "").partition(":")[2].strip().startswith("#"):
            message = f"`{field}` starts with `#`, which makes it a comment"
            yield finding(f"{field}-missing", value.line, message, "put the value in quotes")
        else:
            yield finding(f"{field}-missing", value.line, f"`{field}` is empty", fix)
    elif value.type is not Type.TEXT:
        message = f"`{field}` is read as {value.type}, not as text"
        yield finding(f"{field}-not-string", value.line, message, "put the value in quotes")
