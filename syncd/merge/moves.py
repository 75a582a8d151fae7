"""Lines up the versions of each file before they are merged: edits follow renames, and skills stay whole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

from syncd.merge.renames import RECORDS, carry, find_renames, folder_of, is_skill_file, moved_skills
from syncd.model import SKILL_FILE, Change, Changes, Entry, ReadBlob, parents


class Who(IntEnum):
    OURS = 0
    THEIRS = 1

    @property
    def other(self) -> Who:
        return Who(1 - self)


@dataclass
class Versions:
    """What is to be merged at one path."""

    base: Entry | None
    sides: list[Entry | None]
    other_name: str | None = None
    """The name that they gave a file which both sides renamed."""

    def deleted_by(self, who: Who) -> bool:
        return self.base is not None and self.sides[who] is None

    def written_by(self, who: Who) -> bool:
        return self.sides[who] not in (None, self.base)


Files = dict[str, Versions]
IsClear = Callable[[str], bool]
"""Whether a file can go to a path without displacing one that neither side changed, and so is not in `Files`."""


def line_up(files: Files, read: ReadBlob, is_clear: IsClear) -> None:
    renames = [_renames(files, who, read) for who in Who]
    for who in Who:
        _keep_skills_whole(files, who, renames[who])
    folders = [moved_skills(each) for each in renames]
    for who in Who:
        for old, new in renames[who].items():
            if old not in renames[who.other]:
                if files[old].written_by(who.other):
                    _gather(files, old, new, {who: new, who.other: old})
            elif who is Who.OURS:
                _settle_name(files, old, new, renames[Who.THEIRS][old], folders, is_clear)
    ours, theirs = folders
    _carry_additions(files, Who.OURS, {old: new for old, new in theirs.items() if old not in ours}, is_clear)
    _carry_additions(files, Who.THEIRS, {theirs.get(old, old): new for old, new in ours.items()}, is_clear)


def _zone(path: str) -> str:
    """Each machine's own files are a world apart, which no edit enters or leaves."""
    return "/".join(path.split("/", 2)[:2]) if path.startswith("machines/") else ""


def _renames(files: Files, who: Who, read: ReadBlob) -> dict[str, str]:
    """Nothing is read unless the other side touched something that this side removed."""
    gone = {path for path, file in files.items() if file.deleted_by(who) and not path.startswith(RECORDS)}
    if not gone:
        return {}
    skills = {folder_of(path) for path in gone if is_skill_file(path)}
    contested = {
        _zone(path)
        for path, file in files.items()
        if file.sides[who.other] != file.base and (path in gone or (skills and not skills.isdisjoint(parents(path))))
    }
    zones: dict[str, Changes] = defaultdict(dict)
    if contested:
        for path, file in files.items():
            if file.sides[who] != file.base and _zone(path) in contested:
                zones[_zone(path)][path] = Change(file.base, file.sides[who])
    return {old: new for changes in zones.values() for old, new in find_renames(changes, read).items()}


def _keep_skills_whole(files: Files, who: Who, renames: dict[str, str]) -> None:
    """Undoes the deletion of a skill in which the other side wrote, since one file of it is of no use alone."""
    deleted = set()
    for path, file in files.items():
        if is_skill_file(path) and file.deleted_by(who) and file.sides[who.other]:
            new = renames.get(path)
            if new is None or not is_skill_file(new) or files[new].sides[who.other]:
                deleted.add(folder_of(path))
    if not deleted:
        return
    members: dict[str, list[str]] = defaultdict(list)
    for path in files:
        for folder in deleted.intersection(parents(path)):
            members[folder].append(path)
    wanted = [
        paths
        for paths in members.values()
        if any(files[path].written_by(who.other) for path in paths) and not any(files[p].sides[who] for p in paths)
    ]
    for paths in wanted:
        for path in paths:
            files[path].sides[who] = files[path].base
            renames.pop(path, None)


def _settle_name(
    files: Files, old: str, ours: str, theirs: str, folders: list[dict[str, str]], is_clear: IsClear
) -> None:
    """Both sides renamed one file. A move of its skill and a new name inside the skill are both kept."""
    we_only_carried, they_only_carried = (
        ours == carry(old, folders[Who.OURS]),
        theirs == carry(old, folders[Who.THEIRS]),
    )
    if we_only_carried and not they_only_carried:
        back = {new: folder for folder, new in folders[Who.THEIRS].items() if folder in folders[Who.OURS]}
        target = carry(carry(theirs, back), folders[Who.OURS])
    else:
        target = carry(ours, folders[Who.THEIRS]) if they_only_carried else ours
    target = target if is_clear(target) else ours
    two_names = ours != theirs and (is_skill_file(old) or not (we_only_carried or they_only_carried))
    if _gather(files, old, target, {Who.OURS: ours, Who.THEIRS: theirs}) and two_names:
        files[target].other_name = folder_of(theirs) if theirs.endswith(SKILL_FILE) else theirs


def _gather(files: Files, old: str, target: str, places: dict[Who, str]) -> bool:
    """Brings each side's version of `old` to `target`, unless another file is in the way."""
    there = files.setdefault(target, Versions(None, [None, None]))
    if there.base or any(there.sides[who] and place != target for who, place in places.items()):
        return False
    for who, place in places.items():
        entry, files[place].sides[who] = files[place].sides[who], None
        there.sides[who] = entry
    there.base = files[old].base
    return True


def _carry_additions(files: Files, who: Who, folders: dict[str, str], is_clear: IsClear) -> None:
    """Moves the files that one side added to a skill which the other side moved."""
    if not folders:
        return
    for path, file in list(files.items()):
        if file.base is None and file.sides[who] and not file.sides[who.other]:
            if (target := carry(path, folders)) == path or not is_clear(target):
                continue
            there = files.setdefault(target, Versions(None, [None, None]))
            if there.sides[who] is None and there.base is None:
                there.sides[who], file.sides[who] = file.sides[who], None
