"""Loads a SKILL.md as one agent would, and says what is lost."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from syncd.checks.findings import Finding, finding
from syncd.checks.loaders import Loader, Retry
from syncd.checks.yaml_fields import BadYaml, Type, Value, read_yaml
from syncd.model import SKILL_FILE

_MOST_READ = 256 * 1024
"""Frontmatter that is not closed by then counts as never closed."""
_WRITTEN = re.compile(r"\ndescription:(.*(?:\n(?: .*|\r?$))*)", re.MULTILINE)


class Loss(IntEnum):
    NOTHING = 0
    PART = 1
    """The end of the description."""
    ALL = 2
    """The description, or the whole skill."""


class Failure(NamedTuple):
    loss: Loss
    finding: Finding
    is_symptom: bool = False
    """Whether a mistake in the frontmatter's syntax, if there is one, explains it better."""


def failure_in(loader: Loader, data: bytes, path: str, is_link: bool = False) -> Failure | None:
    if refusal := _file_refusal(loader, data, path, is_link):
        return Failure(Loss.ALL, refusal, refusal.code == "encoding")
    text = data[:_MOST_READ].decode(wide_codec(data) if loader.reads_utf16 else "utf-8", "replace")
    match = re.match(loader.block, text, re.DOTALL | re.MULTILINE)
    if not match or (match.end(1) == len(text) and len(data) > _MOST_READ):
        fix = "type three ASCII hyphens, alone on their line, above and below the fields"
        return Failure(Loss.ALL, finding("bad-delimiter", 1, "the frontmatter is not found", fix), True)
    block = match[1].replace("\r\n", "\n")
    if loader.max_block and len(block) > loader.max_block:
        message = f"the frontmatter has over {loader.max_block:,} characters"
        return Failure(Loss.ALL, finding("frontmatter-too-large", 1, message, "move long text into the body"))
    loaded = _description(loader, block, text)
    if isinstance(loaded, Failure) and loader.reads_lines:
        loaded = _by_lines(block)
    result = _cut(loaded, text, match.start(1), match.end(1)) if isinstance(loaded, str) else loaded
    if result and result.is_symptom and not re.match(r"\n---[ \t\r]*(?:\n|\Z)", text[match.end(1) - 1 :]):
        message = "the `---` in this line is taken for the end of the frontmatter"
        early = finding("early-delimiter", text.count("\n", 0, match.end(1)) + 1, message, "write it another way")
        return Failure(result.loss, early, result.loss is Loss.ALL)
    return result


def wide_codec(data: bytes) -> str:
    """The codec that a byte order mark names, or UTF-8."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    return "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"


def _file_refusal(loader: Loader, data: bytes, path: str, is_link: bool) -> Finding | None:
    if (name := path.rpartition("/")[2]) != SKILL_FILE:
        message = f"the file is named {name}, which agents do not find on Linux"
        return finding("file-name", 1, message, f"rename it to {SKILL_FILE}")
    if is_link and not loader.follows_link:
        return finding("linked-file", 1, "the file is a link", "link the skill's whole folder instead")
    if loader.max_file and len(data) > loader.max_file:
        return finding("file-too-large", 1, f"the file has {len(data):,} bytes", "move reference text into other files")
    if loader.needs_utf8:
        if data.startswith(codecs.BOM_UTF8):
            return finding("bom", 1, "the file starts with a byte order mark", "save it as UTF-8 without BOM")
        try:
            if not data.isascii():
                data.decode()
        except UnicodeDecodeError:
            return finding("encoding", 1, "the file is not UTF-8", "save it as UTF-8")
    return None


def _description(loader: Loader, block: str, text: str) -> str | Failure:
    try:
        root = _parse(loader, block)
    except BadYaml as error:
        retry = loader.retry
        try:
            if not retry or not re.match(retry.only_if, text, re.DOTALL):
                raise
            root = _parse(loader, _retried(retry, block))
        except BadYaml:
            if odd := re.search("[\x85\u2028\u2029]", block):
                message = f"this line holds the invisible line break U+{ord(odd[0]):04X}"
                line = block.count("\n", 0, odd.start()) + 2
                return Failure(Loss.ALL, finding("control-character", line, message, "delete it"), True)
            line = min(error.line, block.count("\n") + 1)
            message = f"the YAML is refused: {error.problem}"
            fix = "indent what belongs to a field with spaces, and put unusual text in quotes"
            return Failure(Loss.ALL, finding("bad-yaml", line, message, fix), True)
    fields = {key.text: value for key, value in root.pairs()}
    return next(_field_failures(loader, root, fields, block), None) or fields["description"].text


def _parse(loader: Loader, block: str) -> Value:
    for pattern, replacement in loader.dialect:
        block = re.sub(pattern, replacement, block, flags=re.MULTILINE)
    root = read_yaml(block, 2)
    for _, value in root.pairs() if loader.needs_indent else ():
        if value.last_line > value.line and value.style in ('"', "'", "["):
            for number, line in enumerate(block.split("\n")[value.line - 1 : value.last_line - 1], value.line + 1):
                if line[:1] not in " #]}":
                    raise BadYaml("a value goes on at the start of this line", number)
    return root


def _retried(retry: Retry, block: str) -> str:
    def as_text(line: re.Match[str]) -> str:
        return f"{line[1]}: |-\n  {line[2]}" if retry.as_block else line[1] + "'" + line[2].replace("'", "''") + "'"

    block = re.sub(retry.quotes, as_text, block, flags=re.MULTILINE)
    return re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), block) if retry.expands_tabs else block


def _field_failures(loader: Loader, root: Value, fields: dict[str, Value], block: str) -> Iterator[Failure]:
    def failure(code: str, key: str, message: str, fix: str, is_symptom: bool = False) -> Failure:
        return Failure(Loss.ALL, finding(code, _line_of(key, block), message, fix), is_symptom)

    for above, key in _repeated(root):
        if re.fullmatch(loader.unique, above + key):
            yield failure("duplicate-key", key, "this key is already set above", "keep one of them")
    for key, types in (("name", loader.names), ("description", loader.descriptions)):
        value = fields.get(key)
        is_empty = key == "description" and value and value.type is Type.TEXT and not value.text.strip()
        if not value or value.type is Type.NULL or is_empty:
            if key == "description" or loader.needs_name:
                yield _missing(key, block)
        elif value.type not in types or (
            loader.not_text and value.style == "" and re.fullmatch(loader.not_text, value.text)
        ):
            yield failure(f"{key}-not-string", key, f"`{key}` is not read as text", "put the value in quotes")
    if loader.max_name and (name := fields.get("name")) and len(name.text.strip()) > loader.max_name:
        yield failure("name-too-long", "name", "`name` is too long", f"shorten it to {loader.max_name}")
    if (metadata := fields.get("metadata")) and metadata.type not in loader.metadata:
        by_retry = metadata.text.startswith("{")
        fix = "write indented `key: value` lines under it"
        yield failure("metadata-not-mapping", "metadata", f"`metadata` is read as {metadata.type}", fix, by_retry)
    for inner, value in metadata.pairs() if metadata else ():
        if inner.text in loader.metadata_texts and value.type in (Type.LIST, Type.MAPPING):
            message = f"`{inner.text}` under `metadata` is read as {value.type}"
            yield failure("metadata-not-string", "metadata", message, "write it as one line of text, in quotes")


def _repeated(value: Value, above: str = "") -> Iterator[tuple[str, str]]:
    seen = set()
    for key, child in value.pairs():
        if key.text in seen:
            yield above, key.text
        seen.add(key.text)
        if child.children and not child.alias:
            yield from _repeated(child, f"{above}{key.text}/")
    for item in value.children if value.type is Type.LIST else ():
        if item.children and not item.alias:
            yield from _repeated(item, f"{above}/")


def _line_of(key: str, block: str) -> int:
    """Looked up in the text, since a retry can add lines."""
    starts = [match.start() for match in re.finditer(rf"(?m)^[ \t-]*+{re.escape(key)}[ \t]*:", block)]
    return block.count("\n", 0, starts[-1]) + 2 if starts else 1


def _by_lines(block: str) -> str | Failure:
    """The last description, up to a blank line, a comment or a key that is indented no further."""
    ends = r"[ \t]*+(?:$|#|(?:name|description)[ \t]*:)|(?!\1[ \t])[ \t]*+[a-z0-9_-]++[ \t]*:"
    found = re.findall(rf"(?im)^([ \t]*+)description[ \t]*:[ \t]*+(?:[>|][-+]?[ \t]*$)?(.*(?:\n(?!{ends}).*)*)", block)
    if not re.search(r"(?im)^[ \t]*+name[ \t]*:", block):
        return _missing("name", block)
    return (found and found[-1][1].strip(" \t\n\"'")) or _missing("description", block)


def _missing(key: str, block: str) -> Failure:
    found = finding(f"{key}-missing", _line_of(key, block), f"no `{key}` is found", f"add `{key}:` and its text")
    return Failure(Loss.ALL, found, True)


def _cut(loaded: str, text: str, start: int, end: int) -> Failure | None:
    """Compares what was loaded with the words that stand in the description's lines. The block is `start` to `end`."""
    start = text.rfind("\ndescription:", start - 1, end)
    if start < 0 or not (lines := _WRITTEN.match(text, start)) or (written := lines[1].strip()) == loaded:
        return None
    line = text.count("\n", 0, start) + 2
    if not written.startswith(("|", ">")):
        written = re.sub(r"(?m)^ ++#(?!\d).*", "", lines[1]).strip()
    if written.startswith(('"', "'")):
        written = re.sub(rf"(?<={written[0]})[ \t]++#.*\Z", "", written)
    has, wanted = (re.sub(r"\W+", "", each) for each in (loaded, written))
    if has == wanted or not wanted.startswith(has):
        return None
    if written[0] not in "|>" and re.sub(r"\W+", "", re.split(r"\s#", written)[0]) == has:
        message = "YAML takes ` #` for the start of a comment, so the rest of `description` is lost"
        return Failure(Loss.PART, finding("description-cut", line, message, "put the value in quotes"))
    found = finding("description-cut", line, "only the start of `description` is read", "write it on one line")
    return Failure(Loss.PART, found, True)
