"""Finds the files that instruction files load with `@path`."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from syncd.hosts.agent_files import is_path, stamp
from syncd.hosts.homes import Home
from syncd.hosts.presets import IMPORTED
from syncd.hosts.private import is_inert
from syncd.merge.encoding import readable
from syncd.model import Kind, Root, Scope
from syncd.places import expand
from syncd.system import system
from syncd.text import nfc

_MAX_BYTES = 50_000_000
_MOST = 1000
"""Of the names in one file, and of the files that are read for one agent."""
_CODE = re.compile(r"(?ms)^ {0,3}(`{3,}+|~{3,}+)[^`\n]*+\n.*?(?:^ {0,3}\1|\Z)|`[^`\n]*+`")
_IMPORT = re.compile(r"(?<![^\s*_>(\[])@((?:\\ |[^\s\\]){1,1000})")
_SENTENCE_ENDS = ".,;:!?)]*_\"'，。；：）"


def imported_by(files: Iterable[Path], user_home: Path) -> Iterator[Path]:
    """Each path once, through any number of steps and round any loop. It need not exist."""
    queue = list(files)
    seen, read = set(queue), set[str]()
    for file in queue:
        if not (now := stamp(file)) or not os.path.isfile(file) or (real := system.real_path(file)) in read:
            continue
        if len(read) == _MOST:
            return
        read.add(real)
        for name in _names(file, tuple(now)) or ():
            paths = _resolved(name, file, real, user_home) if is_path(str(file.parent / name)) else []
            paths = [path for path in paths if path not in seen]
            seen.update(paths)
            queue += [path for path in paths if path.suffix != ".json"]  # which may be a huge settings file
            yield from paths


def _resolved(name: str, file: Path, real: str, user_home: Path) -> list[Path]:
    """In a linked file, Gemini means a name from beside the link, and Claude from beside its target."""
    spellings = dict.fromkeys((name, name.rstrip(_SENTENCE_ENDS) or name))
    paths = [
        expand(each if each.startswith("~/") else os.path.join(folder, each), user_home)
        for folder in (str(file.parent), os.path.dirname(real))
        for each in spellings
    ]
    by_real = {system.real_path(path): path for path in reversed(paths) if os.path.isfile(path)}
    return list(by_real.values()) or paths[:1]


@functools.lru_cache(maxsize=_MOST)
def _names(file: Path, _stamp: tuple[int, ...]) -> tuple[str, ...] | None:
    """None for a file that is not text."""
    try:
        text = readable(file.read_bytes()) if file.stat().st_size <= _MAX_BYTES else None
    except OSError:
        return ()
    return None if text is None else names_in_text(text)


def names_in_text(text: str) -> tuple[str, ...]:
    """What follows each `@` that is not in code."""
    found = _IMPORT.finditer(_CODE.sub(" ", text)) if "@" in text else ()
    names = (match[1].partition("#")[0].replace("\\ ", " ") for match in found)
    return tuple(filter(None, dict.fromkeys(names)))[:_MOST]


def is_text(file: Path) -> bool:
    return os.path.isfile(file) and _names(file, tuple(stamp(file) or ())) is not None


def imported_root(home: Home, path: Path, *, as_alias: bool = False) -> Root | None:
    """The root that an imported file is, if it may be one. It need not exist.

    A link that leads out of the home must end at a Markdown file of that name, as those of dotfiles tools do. An
    alias is itself a link, and may end at any saved file.
    """
    if not any(preset.imports for preset in home.agent.presets) or not path.is_relative_to(home.path):
        return None
    inner = path.relative_to(home.path)
    real = Path(system.real_place(path)) if as_alias else Path(system.real_path(path))
    is_inside = real.is_relative_to(system.real_path(home.path))
    if not is_inert(home, inner) or not (is_inside or (path.suffix == ".md" and real.name.endswith(path.name))):
        return None
    if any(inner.is_relative_to(preset.path) for preset in home.agent.presets):
        return None
    kind = Kind.MEMORY if path.suffix in (".md", ".txt") else Kind.FILES
    scope = Scope.SHARED if home.is_shared else Scope.MACHINE
    return Root(f"{home.label}/{nfc(inner.as_posix())}", path, kind, scope, IMPORTED)


def markdown_in(path: Path) -> list[Path]:
    """A file itself, or the Markdown files in a folder."""
    if not os.path.isdir(path):
        return [path]
    return sorted(
        Path(folder, name) for folder, _, names in system.walk(path) for name in names if name.endswith(".md")
    )
