"""Finds the skills among a repository's files, however it lays them out."""

from __future__ import annotations

import contextlib
import json
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from syncd.checks.frontmatter import read_frontmatter
from syncd.checks.skill import is_skill_file
from syncd.codes import Code
from syncd.files.ignore import is_litter_folder
from syncd.model import SKILL_FILE, Problem, is_within, parents
from syncd.sources.upstream import File
from syncd.text import count, decode_settings, nfc

_MARKETPLACE = ".claude-plugin/marketplace.json"
_PLUGIN = ".claude-plugin/plugin.json"
_LOCK = "skills-lock.json"
_NOT_FOR_USE = re.compile(
    r"dist|build|vendor|_*(tests?|testdata|fixtures?|evals?|examples?|templates?)_*", re.IGNORECASE
)
_TEMPLATE = re.compile(r"[._]?templates?", re.IGNORECASE)
_AGENTS_FOLDER = re.compile(r"(^|/)\.[^/]+/(.+/)?skills/")


class Offered(NamedTuple):
    name: str
    path: str
    """Empty for the top of the repository."""
    files: dict[str, File]
    """By their paths inside it."""
    is_hidden: bool
    """It is taken only if it is asked for by name."""

    @property
    def rank(self) -> tuple[int, str]:
        """A repository may have one skill once for each agent. The plain one counts, or else the commonest agent's."""
        if not self.files[skill_file(self)].entry.is_file:
            return 4, self.path
        if not _AGENTS_FOLDER.search(self.path):
            return 0, ""
        return {".agents": 1, ".claude": 2}.get(self.path.partition("/")[0], 3), self.path


class Contents(NamedTuple):
    skills: list[Offered]
    notes: list[Problem]


Read = Callable[[Sequence[File]], Mapping[str, bytes]]


def find_skills(files: Mapping[str, File], read: Read, source: str) -> Contents:
    """A skill inside another is a part of it, unless that other is the whole repository."""
    heads = {path.rpartition("/")[0]: path for path in sorted(files, reverse=True) if is_skill_file(path)}
    heads = {top: path for top, path in heads.items() if not any(map(is_litter_folder, top.split("/")))}
    heads = {top: path for top, path in heads.items() if heads.keys().isdisjoint(parents(top))}
    wanted = [path for path in (*heads.values(), _MARKETPLACE, _PLUGIN, _LOCK) if path in files]
    blobs = read([files[path] for path in wanted if files[path].entry.is_file])
    data = {path: blobs.get(files[path].entry.sha, b"") for path in wanted}
    market, plugin, lock = (_json(data.get(path, b"")) for path in (_MARKETPLACE, _PLUGIN, _LOCK))
    listed, locked = set(_listed(market, plugin)), lock.get("skills")
    inside: dict[str, dict[str, File]] = {top: {} for top in heads}
    for path, file in files.items():
        if (top := next((up for up in (*parents(path), "") if up in inside), None)) is not None:
            inside[top][path[len(top) :].removeprefix("/") if top else path] = file
    skills = []
    for top, path in sorted(heads.items()):
        fields = read_frontmatter(data[path]).fields
        name = folder_name(fields["name"].text if "name" in fields else "") or folder_name(
            top.rpartition("/")[2] or source
        )
        metadata = {key.text: value.text for key, value in fields["metadata"].pairs()} if "metadata" in fields else {}
        is_borrowed = isinstance(locked, dict) and name in locked and _AGENTS_FOLDER.search(top)
        is_aside = _is_aside(top) and not any(is_within(top, each) for each in listed)
        is_hidden = bool(is_borrowed or is_aside or metadata.get("internal") == "true")
        skills.append(Offered(name or "skill", top, inside[top], is_hidden))
    return Contents(skills, list(_elsewhere(market, source)))


def folder_name(name: str) -> str:
    """As `npx skills` makes it, so that both mean one folder. A name in another script keeps its letters."""
    return re.sub(r"[^\w.]+", "-", nfc(name).lower()).strip(".-")[:64].strip(".-")


def _is_aside(path: str) -> bool:
    """Under `skills` or `plugins`, `tests` or `build` is only a name."""
    *above, own = path.split("/")
    outer = above[: above.index("skills")] if "skills" in above else above
    outer = outer[2:] if outer[:1] == ["plugins"] else outer
    return any(map(_NOT_FOR_USE.fullmatch, outer)) or bool("skills" not in above and _TEMPLATE.fullmatch(own))


def _json(data: bytes) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(values := json.loads(decode_settings(data)), dict):
            return values
    return {}


def _plugins(market: dict[str, Any]) -> list[dict[str, Any]]:
    plugins = market.get("plugins")
    return [each for each in plugins if isinstance(each, dict)] if isinstance(plugins, list) else []


def _listed(market: dict[str, Any], plugin: dict[str, Any]) -> Iterator[str]:
    """The folders in which the manifests say that there are skills."""
    top = metadata.get("pluginRoot") if isinstance(metadata := market.get("metadata"), dict) else ""
    for each in (*_plugins(market), plugin | {"source": None}):
        if isinstance(source := each.get("source"), str | None):
            folder = posixpath.join(top if source and isinstance(top, str) else "", source or "")
            named = each["skills"] if isinstance(each.get("skills"), list) else [each.get("skills")]
            paths = (path for path in (*named, "skills") if isinstance(path, str))
            yield from (posixpath.normpath(posixpath.join(folder, path)) for path in paths)


def _elsewhere(market: dict[str, Any], source: str) -> Iterator[Problem]:
    if remote := [each["source"] for each in _plugins(market) if isinstance(each.get("source"), dict)]:
        first = str(remote[0].get("url") or remote[0].get("repo"))[:200]
        message = f"its marketplace also names {count(len(remote), 'plugin')} in other repositories, such as {first}"
        yield Problem(source, Code.NOT_FOLLOWED, message, "follow each that you want by its own address")


def skill_file(found: Offered) -> str:
    """Its name may be in the wrong case."""
    return SKILL_FILE if SKILL_FILE in found.files else next(filter(is_skill_file, sorted(found.files, key=len)))
