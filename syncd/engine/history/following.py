"""Takes a followed skill's record back together with its files, so that an update which is undone waits again."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.model import TREE, AsideReason, Change, Entry, is_within
from syncd.store import records
from syncd.store.source_records import SOURCES, Pinned, Source, kin_in, put_source, sources_in
from syncd.store.trees import Objects, folder
from syncd.sync.merging import Edits
from syncd.sync.taken_edits import Line

Reverse = Callable[[str, Change, Entry | None], Entry | None]
"""Takes one change out of the current version of a file."""


class _Step(NamedTuple):
    """What a command did to one skill. At least one of the two is there."""

    was: Pinned | None
    became: Pinned | None

    @property
    def skills(self) -> list[Pinned]:
        return list(filter(None, self))


class Undoing(NamedTuple):
    objects: Objects
    now: str | None
    before: str | None
    after: str | None
    reverse: Reverse
    since: Line
    """What has come after the command, or beside it on other machines."""

    def edits(self, target: str) -> Edits:
        """For those skills of one command that are at or under the target, and still at the version that it left."""
        current, old, new = (sources_in(self.objects, tree) for tree in (self.now, self.before, self.after))
        edits = Edits()
        for name in old.keys() | new.keys():
            pins, undone = current[name].by_name if name in current else {}, set[str]()
            for step in _steps(old.get(name), new.get(name)):
                last, places = step.skills[-1], [place for skill in step.skills for place in skill.places]
                is_creation = name not in old and target in places and not last.was_there
                pin = pins.get(last.name)
                stands = pin.version == last.version and step.became if pin else not step.became
                if stands and not is_creation and any(is_within(place, target) for place in places):
                    edits |= self._files(name, step)
                    undone.update(skill.name for skill in step.skills)
                    pins.pop(last.name, None)
                    pins |= {step.was.name: step.was} if step.was else {}
            if undone:
                source = replace(current.get(name) or old[name], skills=tuple(pins.values()))
                if (earlier := old.get(name)) and not any(_steps(earlier, source)):
                    source = replace(source, commit=earlier.commit, time=earlier.time, ref=earlier.ref)
                record = _record(self.objects, source, undone, self.now, self.before)
                edits[f"{SOURCES}/{name}"] = record if pins or earlier else None
        return edits

    def _files(self, source: str, step: _Step) -> Edits:
        trees, edits, first, last = self.objects.trees, Edits(), step.skills[0], step.skills[-1]
        for top in last.folders:
            old_place, new_place = f"{top}/{first.name}", f"{top}/{last.name}"
            old, new = trees.get(self.before, old_place), trees.get(self.after, new_place)
            edits |= self._conflicts(old_place, new_place)
            if not step.was and last.was_there and not old:  # it has come from an agent's folder
                continue
            if new and not old:  # another machine may have written or edited it, and given that to the source
                old = next((each.copy for each in self.since.taken(source, last, apart=True)), None)
            if (old_place, old) == (new_place, new):
                continue
            current = trees.get(self.now, new_place)
            is_in_the_way = trees.get(self.now, old_place) and (old_place != new_place or not new)
            if is_in_the_way or (current != new and not (old and current and current.mode == TREE)):
                message = "it has changed since, so the update cannot be taken back alone; nothing was done"
                remedy = "pick a version from `syncd log`, and give it with --at"
                raise SyncdError(Code.ENTANGLED, message, remedy, old_place)
            tree, changes = current and current.sha, trees.diff(old and old.sha, new and new.sha).items()
            files = {path: self.reverse(f"{new_place}/{path}", each, trees.file(tree, path)) for path, each in changes}
            edits |= {new_place: None, old_place: (back := folder(trees.edit(tree, files)))}
            edits |= self.since.missing_from(back, old_place, source, last) if back else {}
        return edits

    def _conflicts(self, old_place: str, new_place: str) -> Edits:
        """Those that the update made go, and those that it moved or renewed are as they were."""

        def under(tree: str | None, place: str) -> set[str]:
            found = (each for each in records.asides(self.objects, tree) if each.aside.reason is AsideReason.CONFLICT)
            return {each.folder for each in found if is_within(each.aside.path, place)}

        changed = under(self.before, old_place) ^ under(self.after, new_place)
        return {each: self.objects.trees.get(self.before, each) for each in changed}


def _steps(old: Source | None, new: Source | None) -> Iterator[_Step]:
    was, became = (each.by_name if each else {} for each in (old, new))
    kin = {name: kin_in(was, skill, became) for name, skill in became.items()}
    yield from (
        _Step(kin[name], pin) for name, pin in became.items() if not (each := kin[name]) or each.version != pin.version
    )
    yield from (_Step(skill, None) for skill in was.values() if skill not in kin.values())


def _record(objects: Objects, source: Source, undone: set[str], *trees: str | None) -> Entry | None:
    return put_source(objects, replace(source, behind=tuple(sorted({*source.behind, *undone})), paused=True), *trees)


def pinned_under(objects: Objects, tree: str | None, target: str) -> dict[str, str]:
    """The followed skills that are at or under the target, each with its source's name."""
    places = (
        (place, name)
        for name, each in sources_in(objects, tree).items()
        for skill in each.skills
        for place in skill.places
    )
    return {place: name for place, name in places if is_within(place, target)}


def pinned_as(objects: Objects, now: str | None, then: str | None, target: str) -> Edits:
    """For a return to an earlier time: each skill that is put back whole has its pin of that time, or none."""
    earlier, edits = sources_in(objects, then), Edits()

    def is_put_back(skill: Pinned) -> bool:
        return all(is_within(place, target) and objects.trees.get(then, place) for place in skill.places)

    for name, source in sources_in(objects, now).items():
        pins, old = source.by_name, earlier[name].by_name if name in earlier else {}
        back = {key: skill for key, skill in old.items() if is_put_back(skill)}
        back |= {key: skill for key, skill in pins.items() if key not in back and not is_put_back(skill)}
        if undone := {
            key for key, _ in {each.version for each in back.values()} ^ {each.version for each in pins.values()}
        }:
            source = replace(source, skills=tuple(back.values()))
            edits[f"{SOURCES}/{name}"] = _record(objects, source, undone, now, then)
    return edits
