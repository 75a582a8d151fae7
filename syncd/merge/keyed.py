"""Merges JSON that a tool owns by key. Such a tool takes a file that does not parse for an empty one."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from syncd.merge.encoding import decode
from syncd.merge.layout import read_documents, write_merged

Values = dict[str, Any]

_LOCK_VERSIONS = {".skill-lock.json": 3, "skills-lock.json": 1}
_MANIFEST = "gemini-extension.json"
_TIMES = ("installedAt", "updatedAt")
_UI_STATE = ("dismissed", "lastSelectedAgents")
_UNITED = ("excludeTools",)
_ABSENT = object()


class KeyedMerge(NamedTuple):
    data: bytes
    clashes: bool
    """Whether both sides changed one value. Ours is the one in `data`."""


def is_keyed(path: str) -> bool:
    return is_lock(path) or _name(path) == _MANIFEST


def is_lock(path: str) -> bool:
    return _name(path) in _LOCK_VERSIONS


def breaks_json(path: str, result: bytes, *sources: bytes) -> bool:
    """Whether a `.json` file that was made from valid ones is not valid. A key that appears twice hides a value."""
    return path.lower().endswith(".json") and _parse(result) is _ABSENT and _ABSENT not in map(_parse, sources)


def is_readable(path: str, data: bytes) -> bool:
    return _read(path, data) is not None


def is_begun_anew(path: str, old: bytes, new: bytes) -> bool:
    """Whether a lock file lacks installs of its old version, and has none of them as it was."""
    had, has = ((_read(path, data) or {}).get("skills", {}) for data in (old, new))
    return bool(had.keys() - has.keys()) and not any(_same(had[name], has.get(name)) for name in had)


def soundness(path: str, data: bytes) -> int:
    """Of two sides that cannot be merged, the sounder one stays."""
    values = _read(path, data)
    return 0 if values is None else 2 if values.get("version") == _LOCK_VERSIONS.get(_name(path)) else 1


def merge_keys(path: str, base: bytes, ours: bytes, theirs: bytes) -> KeyedMerge | None:
    """None unless both sides parse and have one format. Without a clash, the order of the sides changes no byte."""
    mine, other = _read(path, ours), _read(path, theirs)
    if mine is None or other is None or not _have_one_format(path, mine, other):
        return None
    old = _read(path, base)
    if old is None or not _have_one_format(path, old, mine):
        old, base = {}, b""
    merger = _Merger(is_lock(path))
    merged = merger.objects((), old, mine, other)
    if _name(path) == "skills-lock.json" and "skills" in merged:
        merged["skills"] = dict(sorted(merged["skills"].items()))
    whole = [data for data, values in ((ours, mine), (theirs, other)) if _same(values, merged)]
    data = min(whole) if whole else _write(merged, base, *sorted((ours, theirs)))
    return KeyedMerge(data, merger.clashes) if _same(_parse(data), merged) else None


def shared_part(path: str, old: bytes, new: bytes) -> bytes | None:
    """An old version of a lock file, with only the installs that the new one has too."""
    before, now = _read(path, old), _read(path, new)
    if before is None or now is None:
        return None
    had, has = before.get("skills", {}), now.get("skills", {})
    skills = {name: entry for name, entry in had.items() if _adds_nothing(has.get(name), entry)}
    return (json.dumps({"version": before.get("version"), "skills": skills}, indent=2) + "\n").encode()


def undoes_installs(path: str, before: bytes, arrived: bytes, written: bytes) -> bool:
    """Whether a lock file has a change of its own, and none of those that led from `before` to `arrived`."""
    old, new, now = ((_read(path, data) or {}).get("skills", {}) for data in (before, arrived, written))

    def changed(skills: Values) -> set[str]:
        return {name for name in old | skills if not _adds_nothing(skills.get(name), old.get(name))}

    return bool(changed(new) and changed(now)) and changed(new).isdisjoint(changed(now))


class _Merger:
    def __init__(self, is_lock: bool) -> None:
        self._is_lock, self.clashes = is_lock, False

    def objects(self, keys: tuple[str, ...], base: Values, ours: Values, theirs: Values) -> Values:
        first, second = sorted((list(ours), list(theirs)))
        merged = {
            key: self._value((*keys, key), *(side.get(key, _ABSENT) for side in (base, ours, theirs)))
            for key in dict.fromkeys([*base, *first, *second])
        }
        return {key: value for key, value in merged.items() if value is not _ABSENT}

    def _value(self, keys: tuple[str, ...], base: Any, ours: Any, theirs: Any) -> Any:
        if _same(ours, base) or _same(ours, theirs) or _same(theirs, base):
            return theirs if _same(ours, base) else ours
        if self._is_lock and keys[0] == "skills" and len(keys) == 2:
            return self._install(base, ours, theirs)
        if ours is _ABSENT or theirs is _ABSENT:
            return theirs if ours is _ABSENT else ours
        if isinstance(ours, dict) and isinstance(theirs, dict) and (len(keys) == 1 or isinstance(base, dict)):
            return self.objects(keys, base if isinstance(base, dict) else {}, ours, theirs)
        if self._is_lock and keys[0] in _UI_STATE:
            return _either(ours, theirs)
        if keys[-1] in _UNITED and _is_names(ours) and _is_names(theirs):
            old = base if _is_names(base) else []
            return [name for name in old if name in ours and name in theirs] + sorted({*ours, *theirs} - {*old})
        self.clashes = True
        return ours

    def _install(self, base: Any, ours: Any, theirs: Any) -> Any:
        """An entry describes one install, so it is taken whole from one side."""
        ours_yields = _adds_nothing(ours, base) or _adds_nothing(ours, theirs)
        theirs_yields = _adds_nothing(theirs, base) or _adds_nothing(theirs, ours)
        if ours_yields or theirs_yields:
            return _either(ours, theirs) if ours_yields and theirs_yields else theirs if ours_yields else ours
        self.clashes |= _ABSENT not in (ours, theirs)
        return theirs if ours is _ABSENT else ours


def _adds_nothing(entry: Any, other: Any) -> bool:
    """Whether it is the same install. Times do not count, nor do the fields that `gh` drops from every entry."""
    if not (isinstance(entry, dict) and isinstance(other, dict)):
        return _same(entry, other)
    return all(_same(entry.get(key), other.get(key)) for key in {*entry, "pinnedRef"} if key not in _TIMES)


def _either(ours: Any, theirs: Any) -> Any:
    """The fuller one, and the same one on every machine."""
    return max(ours, theirs, key=lambda value: (len(text := _canonical(value)), text))


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _same(one: Any, other: Any) -> bool:
    """To Python, 1 and true are equal."""
    return _canonical(one) == _canonical(other)


def _canonical(value: Any) -> str:
    return "" if value is _ABSENT else json.dumps(value, sort_keys=True)


def _have_one_format(path: str, one: Values, other: Values) -> bool:
    """A manifest's `version` is the extension's own."""
    return not is_lock(path) or _same(one.get("version"), other.get("version"))


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _read(path: str, data: bytes) -> Values | None:
    values = _parse(data)
    if not isinstance(values, dict) or (is_lock(path) and not isinstance(values.get("skills", {}), dict)):
        return None
    return None if _is_deeper(values, 50) else values


def _is_deeper(value: Any, levels: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return levels < 0 or any(_is_deeper(each, levels - 1) for each in inner)


def _parse(data: bytes) -> Any:
    found = decode(data)
    try:
        value = json.loads(found.text if found and found.understood else "", object_pairs_hook=_unique)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return _ABSENT
    return value


def _unique(pairs: list[tuple[str, Any]]) -> Values:
    if len(values := dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice")
    return values


def _write(values: Values, *versions: bytes) -> bytes:
    """With the indentation, encoding and line ends of the base and the two sides."""
    documents = read_documents(*versions)
    assert documents
    indents = (re.match(r'([ \t]+)"', line) for side in documents[1:] for line in side.lines[:2])
    text = json.dumps(values, indent=next((each[1] for each in indents if each), 2), ensure_ascii=False)
    return write_merged(text.encode("utf-8", "backslashreplace").decode().split("\n"), *documents, bare_end=False)
