"""Makes a subject from the changes themselves, when no one supplied a summary."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, replace

from syncd.merge.encoding import readable
from syncd.merge.frontmatter import split_frontmatter
from syncd.merge.markdown import has_words, heading_level, is_indented
from syncd.merge.text import is_prose
from syncd.model import SKILL_FILE, Change, Changes, Entry, ReadBlob
from syncd.summaries.message import SUBJECT_COLUMNS
from syncd.summaries.plain import clean, clean_line, without_date, without_markup
from syncd.text import count, shorten, width

_FILES_READ = 3
_LARGEST = 4_000_000
_LINES_SEEN = 40
_QUOTED_COLUMNS = 200
_RIVAL = "bring another version of"
_VERBS = ("add", "update", _RIVAL, "rename", "remove")
_EVOLUTION = "evolution.md"
_MARKS = {"🕳": "pitfall", "💡": "pattern", "🧭": "decision review"}
_NOISE = re.compile(r"\s*(?:```|~~~|#!|modified:)")


@dataclass(frozen=True)
class _Item:
    """What happened to one asset."""

    verb: str
    noun: str
    name: str
    paths: list[str]


def describe(
    changes: Changes,
    read: ReadBlob,
    *,
    asset: Callable[[str], str],
    is_memory: Callable[[str], bool],
    renames: Mapping[str, str],
    rivals: Set[str] = frozenset(),
) -> str:
    """One redacted line. However large the change, it reads only a few blobs.

    `rivals` are files that a machine joins with, and that may be set aside rather than replace the saved ones.
    """
    found = _items(changes, asset, is_memory, renames)
    items = [item if rivals.isdisjoint(item.paths) else replace(item, verb=_RIVAL) for item in found]
    if not items:
        return _records(changes)
    notes = [item for item in items if item.noun == "memory file" and item.verb in ("add", "update")]
    said = _memory([item.paths[0] for item in notes], changes, read) if 0 < len(notes) <= _FILES_READ else ""
    others = [item for item in items if item not in notes] if said else items
    if len(items) == 1 and others:
        return clean_line(_single(items[0], changes, read, renames))
    listed = _list(others, named=True)
    if width(listed) > (SUBJECT_COLUMNS // 2 if said else SUBJECT_COLUMNS):
        listed = _list(others, named=False)
    return clean_line("; ".join(filter(None, (listed, said))))


def _items(
    changes: Changes, asset: Callable[[str], str], is_memory: Callable[[str], bool], renames: Mapping[str, str]
) -> Iterator[_Item]:
    groups: dict[str, list[str]] = defaultdict(list)
    for path in changes:
        if not path.startswith(".syncd/"):
            groups[asset(path)].append(path)
    mains = {name: name if paths == [name] else f"{name}/{SKILL_FILE}" for name, paths in groups.items()}
    owners = {main: name for name, main in mains.items()}
    moved = {name: owners[renames[main]] for name, main in mains.items() if renames.get(main) in owners}
    arrivals = set(moved.values())
    for name in sorted(groups.keys() - arrivals):
        main = mains[name]
        noun = "skill" if main != name else "memory file" if is_memory(name) else "file"
        change = changes.get(main)
        if name in moved:
            yield _Item("rename", noun, " to ".join(_distinct(name, moved[name])), groups[name])
        else:
            verb = "add" if change and not change.old else "remove" if change and not change.new else "update"
            yield _Item(verb, noun, _last(name), groups[name])


def _last(path: str) -> str:
    return path.rpartition("/")[2]


def _distinct(old: str, new: str) -> tuple[str, str]:
    return (_last(old), _last(new)) if _last(old) != _last(new) else (_last(old), new.rpartition("/")[0] + "/")


def _records(changes: Changes) -> str:
    asides = [change for path, change in changes.items() if path.startswith(".syncd/aside/")]
    if asides:
        return "Set a version aside" if any(change.new for change in asides) else "Settle a version that was set aside"
    return "Update the records of roots and projects" if changes else "Record that nothing changed"


def _list(items: list[_Item], *, named: bool) -> str:
    phrases = []
    for verb in _VERBS:
        parts = []
        for noun in ("skill", "memory file", "file"):
            names = [item.name for item in items if (item.verb, item.noun) == (verb, noun)]
            if names and named and len(set(names)) == len(names) <= 3:
                kind = "" if noun != "skill" else "skill " if len(names) == 1 else "skills "
                parts.append(kind + ", ".join(names))
            elif names:
                parts.append(count(len(names), noun))
        if parts:
            phrases.append(f"{verb} {' and '.join(parts)}")
    text = "; ".join(phrases)
    return text[:1].upper() + text[1:]


def _single(item: _Item, changes: Changes, read: ReadBlob, renames: Mapping[str, str]) -> str:
    subject = _list([item], named=True)
    if item.verb != "update":
        return subject
    path = min(item.paths, key=lambda each: (_last(each) != SKILL_FILE, each))
    old, new = changes[path]
    inside = path.rpartition(f"/{item.name}/")[2] if item.noun == "skill" else ""
    moved = next((each for each in item.paths if renames.get(each) in item.paths), None)
    if moved and _last(path) != SKILL_FILE:
        detail = "rename " + " to ".join(_distinct(moved, renames[moved]))
    elif not (old and new):
        detail = f"{'add' if new else 'remove'} {inside}"
    elif old.sha == new.sha:
        detail = f"make {inside or 'it'} {'executable' if new.mode & 0o100 else 'not executable'}"
    elif inside not in ("", SKILL_FILE) and not is_prose(path):
        detail = f"edit {inside}"
    else:
        # Only prose is quoted: a line of settings says little, and is where a private value would be.
        detail = _quote_change(*_changed_lines(changes[path], read)) if inside or is_prose(path) else ""
    return f"{subject}: {detail}" if detail else subject


def _memory(paths: list[str], changes: Changes, read: ReadBlob) -> str:
    lines = {path: _changed_lines(changes[path], read) for path in paths if is_prose(path)}
    phrases = []
    for path in [path for path in lines if _last(path) == _EVOLUTION]:
        if tally := _tally(lines[path][0]):
            phrases.append(f"{_EVOLUTION}: {tally}")
            del lines[path]
    # An index line sums up the topic file that was written with it.
    order = sorted(lines, key=lambda path: (_last(path) != "MEMORY.md", path))
    added, removed = ([line for path in order for line in lines[path][side]] for side in (0, 1))
    if quoted := _quote_change(added, removed):
        phrases.append(f"memory: {quoted}")
    return "; ".join(phrases)


def _tally(lines: list[str]) -> str:
    found: Counter[str] = Counter()
    for line in lines:
        marks = [mark for mark in _MARKS if mark in line]
        # A line with several marks is the legend.
        if len(marks) == 1 and not is_indented(line):
            found[marks[0]] += 1
    return ", ".join(count(found[mark], noun) for mark, noun in _MARKS.items() if found[mark])


def _changed_lines(change: Change, read: ReadBlob) -> tuple[list[str], list[str]]:
    """Those added and those removed. A body's lines come before its frontmatter's."""
    old, new = _lines(change.old, read), _lines(change.new, read)
    if old is None or new is None:
        return [], []
    if new[: len(old)] == old:
        return new[len(old) :], []
    before, after = Counter(old), Counter(new)
    return _surplus(after, before), _surplus(before, after)


def _surplus(lines: Counter[str], others: Counter[str]) -> list[str]:
    return [line for line, times in lines.items() if times > others.get(line, 0)]


def _lines(entry: Entry | None, read: ReadBlob) -> list[str] | None:
    if entry is None:
        return []
    data = read(entry.sha) if entry.is_file else None
    text = readable(data) if data is not None and len(data) <= _LARGEST else None
    if text is None:
        return None
    front, body = split_frontmatter(text.rstrip("\n").split("\n"))
    return body + front


def _quote_change(added: list[str], removed: list[str]) -> str:
    if line := _quote(added):
        return line
    line = _quote(removed)
    return f"remove {line}" if line else ""


def _quote(lines: list[str]) -> str:
    """The first line that says something. Lines are redacted together, since a key spans several."""
    lines = clean("\n".join(lines[:_LINES_SEEN])).split("\n")
    for line in sorted(lines, key=lambda each: heading_level(each) > 0):
        text = without_date(without_markup(line)).strip("| ")
        if has_words(text) and not _NOISE.match(line):
            return shorten(clean(text), _QUOTED_COLUMNS)  # taking markup out can join the halves of a secret
    return ""
