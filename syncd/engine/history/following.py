"""Takes a followed skill's record back together with its files, so that an update which is undone waits again."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.model import AsideReason, Change, Entry, is_within
from syncd.store import records
from syncd.store.source_records import SOURCES, Pinned, Source, put_source, sources_in
from syncd.store.trees import Objects, folder
from syncd.sync.merging import Edits

Reverse = Callable[[str, Change, Entry | None], Entry | None]
"""Takes one change out of the current version of a file."""
_Step = tuple[Pinned | None, Pinned | None]


def undo_following(
    objects: Objects, now: str | None, before: str | None, after: str | None, target: str, reverse: Reverse
) -> Edits:
    """For those skills of one command that are at or under the target, and are still at the version that it left."""
    current, old, new = (sources_in(objects, tree) for tree in (now, before, after))
    edits = Edits()
    for name in old.keys() | new.keys():
        pins, undone = current[name].by_name if name in current else {}, set[str]()
        for was, became in _steps(old.get(name), new.get(name)):
            places = [place for skill in (was, became) if skill for place in skill.places]
            is_first_follow = name not in old and target in places  # a creation is never undone by its own name
            pin = pins.get((became or was or _NONE).name)
            stands = (pin and pin.version) == (became and became.version)
            if stands and not is_first_follow and any(is_within(place, target) for place in places):
                edits |= _files(objects, now, before, after, was, became, reverse)
                undone.update(skill.name for skill in (was, became) if skill)
                pins = {key: skill for key, skill in pins.items() if skill != pin} | ({was.name: was} if was else {})
        if undone:
            source = current.get(name) or old[name]
            is_whole = name in old and not any(_steps(old[name], replace(source, skills=tuple(pins.values()))))
            source = (
                replace(source, commit=old[name].commit, time=old[name].time, ref=old[name].ref) if is_whole else source
            )
            edits[f"{SOURCES}/{name}"] = (
                _record(objects, source, pins, undone, now, before) if pins or name in old else None
            )
    return edits


_NONE = Pinned("", "", "", "", (), "")


def _steps(old: Source | None, new: Source | None) -> Iterator[_Step]:
    was, became = (each.by_name if each else {} for each in (old, new))
    kin = {name: old.kin_of(skill, became) if old else None for name, skill in became.items()}
    yield from ((each, became[name]) for name, each in kin.items() if not each or each.version != became[name].version)
    yield from ((skill, None) for skill in was.values() if skill not in kin.values())


def _files(
    objects: Objects,
    now: str | None,
    before: str | None,
    after: str | None,
    was: Pinned | None,
    became: Pinned | None,
    reverse: Reverse,
) -> Edits:
    trees, edits = objects.trees, Edits()
    first, last = was or became or _NONE, became or was or _NONE
    for top in last.folders:
        old_place, new_place = f"{top}/{first.name}", f"{top}/{last.name}"
        old, new, current = (trees.get(*each) for each in ((before, old_place), (after, new_place), (now, new_place)))
        if (old_place, old) == (new_place, new):
            continue
        is_in_the_way = trees.get(now, old_place) and (old_place != new_place or not new)
        if is_in_the_way or (current and current.is_file) or (current != new and not (old and current)):
            message = "it has changed since, so the update cannot be taken back alone; nothing was done"
            raise SyncdError(
                Code.ENTANGLED, message, "pick a version from `syncd log`, and give it with --at", old_place
            )
        tree = current and current.sha
        steps = trees.diff(old and old.sha, new and new.sha).items()
        tree = trees.edit(
            tree, {inner: reverse(f"{new_place}/{inner}", step, trees.file(tree, inner)) for inner, step in steps}
        )
        edits |= {new_place: None, old_place: folder(tree)}
        for stored in records.asides(objects, now):
            is_of_update = (
                not stored.machine_id
                and stored.aside.reason is AsideReason.CONFLICT
                and not trees.get(before, stored.folder)
            )
            if is_of_update and is_within(stored.aside.path, new_place):
                edits[stored.folder] = None
    return edits


def _record(
    objects: Objects, source: Source, pins: dict[str, Pinned], undone: set[str], *trees: str | None
) -> Entry | None:
    behind = tuple(sorted({*source.behind, *undone}))
    return put_source(objects, replace(source, skills=tuple(pins.values()), behind=behind, paused=True), *trees)


def pinned_as(objects: Objects, now: str | None, then: str | None, target: str) -> Edits:
    """For a return to an earlier time: each skill that is put back whole has its version of that time."""
    earlier, edits = sources_in(objects, then), Edits()
    for name, source in sources_in(objects, now).items():
        pins = source.by_name
        back = {
            skill.name: skill
            for skill in (earlier[name].skills if name in earlier else ())
            if (skill.name not in pins or pins[skill.name].version != skill.version)
            and all(is_within(place, target) for place in skill.places)
        }
        if back:
            edits[f"{SOURCES}/{name}"] = _record(objects, source, pins | back, set(back), now, then)
    return edits
