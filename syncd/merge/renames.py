"""Tells a file that moved from one that was deleted while another was added."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass

from syncd.merge.encoding import readable
from syncd.merge.frontmatter import split_frontmatter
from syncd.merge.likeness import words
from syncd.model import SKILL_FILE, Changes, Entry, ReadBlob, blob_id, parents

RECORDS = ".syncd/"

_EMPTY = blob_id(b"")
_MOST_FILES = 1000
_MOST_BYTES = 16_000_000
_SAMPLED_BYTES = 256_000
_COMMONPLACE = 20
"""A line in more new files than this is boilerplate, and suggests no candidates."""
_CANDIDATES = 5
_SHORT = 1000


@dataclass(frozen=True)
class _Content:
    lines: frozenset[str]
    size: int
    description: frozenset[str]


def find_renames(changes: Changes, read: ReadBlob) -> dict[str, str]:
    """From old path to new, one to one."""
    gone = {p: c.old for p, c in changes.items() if c.old and not c.new and not p.startswith(RECORDS)}
    if not gone:
        return {}
    come = {p: c.new for p, c in changes.items() if c.new and not c.old and not p.startswith(RECORDS)}
    renames: dict[str, str] = {}

    def accept(found: dict[str, str]) -> None:
        for old, new in found.items():
            if old in gone and new in come:
                renames[old] = new
                del gone[old], come[new]

    # Skills go first, so that a file which many of them carry (a licence) stays with its own.
    accept(_identical(_skill_files(gone), come))
    accept(_similar(_skill_files(gone), _skill_files(come), read))
    accept(_carried(gone, moved_skills(renames)))
    accept(_identical(gone, come))
    accept(_skills_by_their_files(gone, come, renames))
    accept(_carried(gone, moved_skills(renames)))
    accept(_similar({path: entry for path, entry in gone.items() if not is_skill_file(path)}, come, read))
    return renames


def is_skill_file(path: str) -> bool:
    return path.endswith("/" + SKILL_FILE)


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def moved_skills(renames: dict[str, str]) -> dict[str, str]:
    """From old folder to new."""
    return {folder_of(old): folder_of(new) for old, new in renames.items() if is_skill_file(old) and is_skill_file(new)}


def carry(path: str, folders: dict[str, str]) -> str:
    """Where a path is after these folders have moved."""
    if folders:
        for folder in parents(path):
            if folder in folders:
                return folders[folder] + path[len(folder) :]
    return path


def _name(path: str) -> str:
    """A skill goes by its folder's name."""
    return (folder_of(path) if is_skill_file(path) else path).rpartition("/")[2].casefold()


def _skill_files(files: dict[str, Entry]) -> dict[str, Entry]:
    return {path: entry for path, entry in files.items() if is_skill_file(path)}


def _carried(gone: dict[str, Entry], folders: dict[str, str]) -> dict[str, str]:
    return {path: carry(path, folders) for path in gone}


def _identical(gone: dict[str, Entry], come: dict[str, Entry]) -> dict[str, str]:
    found: dict[str, str] = {}
    taken: set[str] = set()
    wanted = {entry.sha for entry in gone.values()} - {_EMPTY}
    twins = sorted((path for path, entry in come.items() if entry.sha in wanted), reverse=True)
    for by_name in (True, False):
        places: dict[tuple[str, bool, str], list[str]] = defaultdict(list)
        for path in twins:
            if path not in taken:
                places[come[path].sha, come[path].is_file, _name(path) if by_name else ""].append(path)
        for path in sorted(gone.keys() - found.keys()):
            if free := places.get((gone[path].sha, gone[path].is_file, _name(path) if by_name else "")):
                found[path] = free.pop()
                taken.add(found[path])
    return found


def _skills_by_their_files(gone: dict[str, Entry], come: dict[str, Entry], renames: dict[str, str]) -> dict[str, str]:
    """A skill whose SKILL.md was rewritten as it moved is known by the files that went along unchanged."""
    votes: Counter[tuple[str, str]] = Counter()
    sizes = Counter(folder for path in (*gone, *renames) for folder in parents(path))
    for old, new in renames.items():
        for folder in parents(old):
            inside = old[len(folder) :]
            if f"{folder}/{SKILL_FILE}" in gone and new.endswith(inside):
                votes[folder, new.removesuffix(inside)] += 1
    return {
        f"{old}/{SKILL_FILE}": f"{new}/{SKILL_FILE}"
        for (old, new), files in sorted(votes.items())
        if files >= 3 and files > 0.7 * sizes[old] and f"{new}/{SKILL_FILE}" in come
    }


def _similar(gone: dict[str, Entry], come: dict[str, Entry], read: ReadBlob) -> dict[str, str]:
    if not gone or not come:
        return {}
    olds, news = _contents(gone, come, read), _contents(come, gone, read)
    holders: dict[str, list[str]] = defaultdict(list)
    namesakes: dict[str, list[str]] = defaultdict(list)
    for path, content in news.items():
        namesakes[_name(path)].append(path)
        for line in (*content.lines, " ".join(sorted(content.description))):
            holders[line].append(path)
    scored = []
    for old, content in olds.items():
        votes: Counter[str] = Counter()
        for line in (*content.lines, " ".join(sorted(content.description))):
            if line and len(paths := holders.get(line, ())) <= _COMMONPLACE:
                votes.update(paths)
        likely = sorted(votes, key=lambda path: (-votes[path], path))[:_CANDIDATES]
        for new in {*likely, *namesakes[_name(old)][:_CANDIDATES]}:
            if score := _score(old, content, new, news[new]):
                scored.append((-score, _name(old) != _name(new), old, new))
    found: dict[str, str] = {}
    taken: set[str] = set()
    for _, _, old, new in sorted(scored):
        if old not in found and new not in taken:
            found[old] = new
            taken.add(new)
    return found


def _contents(files: dict[str, Entry], others: dict[str, Entry], read: ReadBlob) -> dict[str, _Content]:
    """Reads the likeliest files, up to a budget."""
    names, folders = set(map(_name, others)), set(map(folder_of, others))
    paths = sorted(files, key=lambda path: (_name(path) not in names, folder_of(path) not in folders, path))
    contents = {}
    budget = _MOST_BYTES
    for path in paths[:_MOST_FILES]:
        if budget <= 0:
            break
        if files[path].is_file and files[path].sha != _EMPTY:
            data = read(files[path].sha)
            budget -= len(data)
            if text := readable(data):
                contents[path] = _content(path, text[:_SAMPLED_BYTES].split("\n"))
    return contents


def _content(path: str, lines: list[str]) -> _Content:
    description: list[str] = []
    if is_skill_file(path):
        front, lines = split_frontmatter(lines)
        describing = False
        for line in front:
            describing = line.startswith("description:") or (describing and line[:1].isspace())
            if describing:
                description += words(line.removeprefix("description:"))
        own_name = words(_name(path))
        lines = [line for line in lines if not (line.startswith("# ") and words(line) == own_name)]
    kept = frozenset(filter(None, map(str.strip, lines)))
    return _Content(kept, sum(map(len, kept)), frozenset(description))


def _score(old_path: str, old: _Content, new_path: str, new: _Content) -> float:
    """0 unless the two are one file."""
    total = old.size + new.size
    alike = 2 * sum(map(len, old.lines & new.lines)) / total if total else float(bool(old.description))
    short = min(old.size, new.size) < _SHORT
    if _name(old_path) == _name(new_path):
        needed = 0.5
    elif not is_skill_file(old_path):
        needed = 0.6
    elif old.description == new.description:
        needed = 0.6 if short else 0.5
    elif len(old.description & new.description) >= 0.8 * len(old.description | new.description):
        needed = 0.9 if short else 0.6
    else:
        # Short skills from one template share most of their lines; the description is what tells them apart.
        needed = 2.0 if short else 0.9
    return alike if alike >= needed else 0.0
