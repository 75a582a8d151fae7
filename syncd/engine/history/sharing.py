"""History across a move into the library: a skill's earlier places, and the undoing of `share` and `unshare`."""

from __future__ import annotations

from collections.abc import Mapping

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.hosts.installed import INSTRUCTION_FILES
from syncd.model import LINK, TREE, Entry, Problem, is_within, parents
from syncd.store.share_records import ALL, INSTRUCTIONS, LEFT_OUT, LINKS, MOVES, SKILLS, SharedSkill, Shares, name_of
from syncd.sync.arrangement import links_by_target, relocated
from syncd.sync.merging import Edits
from syncd.sync.shared_edits import after_move


def kin_of(shares: Shares, path: str) -> list[str]:
    """The other paths whose history is this one's: its earlier places, and the records of its sharing."""
    if path in INSTRUCTION_FILES:
        return [INSTRUCTIONS, LEFT_OUT]
    if not shares:
        return []
    if not (home := shares.home_around(path)):
        names = skills_under(shares, path)
        in_library = (shares.homes(name)[0] for name in names)
        return [*(f"{SKILLS}/{name}" for name in names), *(each for each in in_library if not is_within(each, path))]
    if after_move(shares, home) != home:
        return []
    library, *_ = homes = shares.homes(name_of(home))
    # Of several copies that came back, each stems from the library's.
    earlier = (each for each in homes if each != home and (each == library or after_move(shares, each) == home))
    kin = [each + path[len(home) :] for each in earlier]
    return kin + ([f"{SKILLS}/{name_of(home)}"] if path == home else [])


def named_then(shares: Shares, then: str | None, path: str) -> str:
    """What a path was called in an earlier tree."""
    if not shares or not (home := shares.home_around(path)):
        return path
    places = (each for each in (home, *kin_of(shares, home)) if _is_folder(shares.trees.get(then, each)))
    return next(places, home) + path[len(home) :]


def as_named_now(shares: Shares, then: str | None, path: str) -> str | None:
    """An earlier tree, in which `path` has what was then in its earlier place."""
    old = named_then(shares, then, path)
    return then if old == path else shares.trees.edit(then, {path: shares.trees.get(then, old)})


def skills_under(shares: Shares, target: str) -> list[str]:
    """The skills that have been shared, and are or were a real folder at or under the target."""
    return shares.homed_under.get(target, [])


def _places(name: str, *trees: Shares) -> list[str]:
    return list(dict.fromkeys(place for each in trees for place in (*each.homes(name), *each.links(name))))


def _is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.mode == TREE


def undo_sharing(now: Shares, before: Shares, after: Shares, target: str) -> Edits:
    """Takes back one command, for those of its skills that are at or under the target and still as it left them."""
    changed = (name for name in skills_under(now, target) if before.skill(name) != after.skill(name) == now.skill(name))
    links, edits = links_by_target(now.trees, now.tree), Edits()
    for name in changed:
        edits |= _completed(name, now, before, _undo(name, now, before, after), links)
    is_whole = not now.home_around(target) and before.for_all != after.for_all == now.for_all
    return edits | ({ALL: now.trees.get(before.tree, ALL)} if is_whole and (edits or not after.names) else {})


def _undo(name: str, now: Shares, before: Shares, after: Shares) -> Edits:
    """An edit that another machine made meanwhile goes along, into each copy that was the same as the edited one."""
    objects, trees, places = now.objects, now.trees, _places(name, now, before, after)
    old, new, current = ({place: trees.get(each.tree, place) for place in places} for each in (before, after, now))

    def same(one: str, entry: Entry | None, other: str, other_entry: Entry | None) -> bool:
        return bool(entry and _is_folder(entry) and relocated(objects, entry, one, other) == other_entry)

    wanted = {place: old[place] for place in places if old[place] != new[place] == current[place]}
    edited = [each for each in places if old[each] != new[each] != current[each] and _is_folder(new[each])]
    for place in (each for each in edited if current[each]):
        heirs = [each for each in places if each in wanted and same(each, old[each], place, new[place])]
        if len(edited) > 1 or not heirs or not (version := current[place]) or not _is_folder(version):
            message = "it has changed since, so the sharing cannot be taken back alone; nothing was done"
            raise SyncdError(
                Code.ENTANGLED, message, "`syncd share` and `syncd unshare` go on from how it is now", place
            )
        wanted |= {each: relocated(objects, version, place, each) for each in heirs} | {place: old[place]}
    return wanted


def arranged_as(now: Shares, then: Shares, target: str) -> tuple[Edits, list[str]]:
    """Puts the skills that are under the target, or came from there, as they were then. Also returns their places."""
    trees, edits, covered = now.trees, Edits(), list[str]()
    names = skills_under(now, target)
    links = links_by_target(trees, now.tree) if names else {}
    for name in names:
        places, moves = _places(name, now, then), now.moves(name)
        is_inside = now.skill(name) == then.skill(name) and (is_within(places[0], target) or not now.audience(name))
        if is_inside or not any(_is_folder(trees.get(then.tree, each)) for each in places):
            continue
        ours = (places[0], *(place for place, move in moves.items() if move.returned))
        places = [each for each in places if each in ours or not _is_folder(trees.get(now.tree, each))]
        wanted = {place: trees.get(then.tree, place) for place in places}
        edits |= _completed(name, now, then, wanted, links)
        covered += places
    return edits, covered


def withdrawn_links(now: Shares, then: Shares, edits: Edits) -> list[Problem]:
    """The links among a rollback's edits that would come back without their sharing."""
    places = (path for path, entry in edits.items() if entry and entry.mode == LINK and not now.link_at(path))
    return [
        Problem(
            place,
            Code.NOT_SHARED,
            f"not put back: it was a link to {skill}, which is no longer shared with this agent",
            "share that again, or roll it back by its own name",
        )
        for place in places
        if (skill := then.link_at(place)) and not edits.get(f"{LINKS}/{place}")
    ]


def _completed(name: str, now: Shares, then: Shares, wanted: Edits, links: Mapping[str, list[str]]) -> Edits:
    """Whoever has come to rely on the library's copy, or on a link to it, keeps the skill."""
    trees, library = now.trees, now.homes(name)[0]
    version, leading = trees.get(now.tree, library), links.get(library, [])

    def stays(link: str) -> bool:
        return wanted.keys().isdisjoint((link, *parents(link)))

    is_going = not wanted.get(library, version)
    source = next(filter(_is_folder, (version, wanted.get(library))), None)
    if version and source and (is_going or not then.audience(name)):
        later = [each for each, move in now.moves(name).items() if not move.returned and not wanted.get(each)]
        bare = [each for each in later if each in leading or (is_going and not trees.get(now.tree, each))]
        wanted = wanted | {each: relocated(now.objects, source, library, each) for each in bare}
    going = (each for each in leading if now.link_at(each) and not wanted.get(each))
    needed = [each for each in going if any(map(stays, links.get(each, ())))]
    needed += [each for each in leading if not now.link_at(each) and stays(each)]
    wanted = {path: entry for path, entry in wanted.items() if entry or not needed or path not in (library, *needed)}
    return wanted | _records_as(name, now, then, wanted)


def _records_as(name: str, now: Shares, then: Shares, wanted: Edits) -> Edits:
    """A move is never forgotten, so that history goes on following the skill."""
    objects, trees, record = now.objects, now.trees, now.skill(name)
    assert record
    stays = wanted.get(record.path, trees.get(now.tree, record.path)) is not None
    earlier = then.skill(name) or SharedSkill(record.path, was_there=stays)
    if earlier.agents is None and stays and not then.for_all:  # `--all` must not share it again
        earlier = earlier._replace(agents=frozenset())
    edits: Edits = {f"{SKILLS}/{name}": earlier.put(objects)}
    for place in (*then.links(name), *now.links(name)):
        if place in wanted or not trees.get(now.tree, place):  # of a link that a cycle gave, a cycle disposes
            edits[f"{LINKS}/{place}"] = trees.get(then.tree, f"{LINKS}/{place}")
    for place, move in now.moves(name).items():
        edits[f"{MOVES}/{place}"] = (then.move_at(place) or move._replace(returned=True)).put(objects)
    return edits
