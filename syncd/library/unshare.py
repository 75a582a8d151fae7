"""Plans `unshare` for skills."""

from __future__ import annotations

from syncd.codes import Code
from syncd.hosts.installed import Installed
from syncd.library.request import Proposal, agent_named, skills_named
from syncd.model import TREE, Problem, is_within
from syncd.roots.aliases import behind_alias
from syncd.store.share_records import ALL, LINKS, SKILLS, SharedSkill, put_link
from syncd.sync.arrangement import Action, Copy, why_read_only
from syncd.system import shell


def plan_unshare(work: Proposal) -> None:
    library, request = work.library, work.request
    agents = [agent_named(library.agents, name) for name in request.agents]
    shared = [name for name in work.library_entries if work.shares.audience(name)]
    known = {name for agent in library.agents for root in agent.folders for name in library.on_disk(root)}
    for name in skills_named(request.skills, {*known, *shared}) if request.skills else shared:
        edits = len(work.edits)
        before = work.shares.skill(name) or SharedSkill(work.in_library(name))
        if name not in shared:
            work.tell(Problem(name, Code.NOT_SHARED, "it is not shared", "`syncd skills` shows who loads it"))
            continue
        for agent in agents:
            _take_from(work, agent, name)
        after = before if agents else _send_home(work, name, before)
        if after != before or len(work.edits) > edits:
            work.edits[f"{SKILLS}/{name}"] = after._replace(turn=before.turn + 1).put(work.objects)
            work.names.append(name)
    if request.everything and not agents and work.shares.for_all:
        work.edits[ALL] = None


def _take_from(work: Proposal, agent: Installed, name: str) -> None:
    """The record of its link stays, so that no cycle gives it again."""
    library, top = work.library, agent.own and work.library.path_of(agent.own)
    if library.is_read_by(agent) or not top:
        message = f"{agent.name} reads the library itself, and so loads all that is there"
        remedy = f"`syncd unshare {shell.quote(name)}` takes it out of the library, if it came from an agent"
        work.tell(Problem(name, Code.NOT_ALLOWED, message, remedy))
        return
    places = list(dict.fromkeys(each for each in work.places_of(agent, name) if is_within(each, top)))
    places = places or ([] if work.before(f"{LINKS}/{top}/{name}") else [f"{top}/{name}"])  # it may name a category
    if obstacle := _obstacle(work, [place for place in places if work.is_given(place)]):
        work.tell(obstacle)
        return
    if needed := next((place for place in places if work.is_given(place) and not work.is_spare(place)), None):
        message = f"left as it is: {work.link_targets[needed][0]} leads through it"
        work.tell(Problem(needed, Code.IN_THE_WAY, message, "point that link at the library, or remove it"))
        return
    for place in places:
        if work.is_given(place):
            work.do(Action.UNLINK, place, None)
        if not work.shares.link_at(place):
            work.edits[f"{LINKS}/{place}"] = put_link(work.objects, work.in_library(name))
    if work.has(agent, name):
        message = f"{agent.name} still loads it, from a folder or link that syncd did not make for it"
        work.tell(Problem(name, Code.MANAGED_ELSEWHERE, message, f"see `syncd skills --agent {agent.name}`"))


def _send_home(work: Proposal, name: str, record: SharedSkill) -> SharedSkill:
    """Each folder that it came from gets the library's version, unless another skill has taken that place."""
    target, links = work.in_library(name), work.shares.links(name)
    skill, moves = work.before(target), work.shares.moves(name)
    homes = [place for place, move in moves.items() if not move.returned]
    free = [place for place in homes if work.is_given(place) or not work.before(place)]
    free = free if skill and skill.mode == TREE else []
    workspace = work.library.workspace
    aliased = {to: place for place in free if (to := behind_alias(workspace, place))}
    others = [path for path in work.link_targets.get(target, ()) if path not in free and not work.is_spare(path)]
    is_fixed = others or target in aliased or work.why_fixed(Copy(work.library.root, name, target), frozenset())
    stays = record.was_there or is_fixed or not free
    changing = [*filter(work.is_given, links), *free, *([target] if free else [])]
    astray = (_astray(place, to) for to, place in aliased.items() if to not in (target, *free))
    if obstacle := next(astray, None) or _obstacle(work, changing) or _patterns(work, target, free):
        work.tell(obstacle)
        return record
    for place in links:
        if place in free:
            work.edits[f"{LINKS}/{place}"] = None
        else:
            work.withdraw(place)
    for place in homes:
        work.give_back(place, moves[place], target if place in free else None)
    if stays:
        why = "it was there before" if record.was_there else "other links, tools or agents rely on that copy"
        work.findings.notes.append(Problem(target, Code.STILL_HERE, f"it stays in the library, since {why}"))
        return record._replace(agents=frozenset())
    if not any(map(workspace.layout.owner, free)):
        message = "it returns there in the backup, but that folder is not on this machine"
        work.findings.notes.append(Problem(free[0], Code.MOVED, message, "`syncd rollback` of the skill undoes this"))
    work.edits[target] = None
    return record._replace(agents=None)


def _astray(place: str, to: str) -> Problem:
    message = f"left as it is: the folder that it came from is a link now, and leads to {to}"
    return Problem(place, Code.IN_THE_WAY, message, "remove that link, and run `syncd restore` first")


def _patterns(work: Proposal, target: str, places: list[str]) -> Problem | None:
    library = work.library.placed(work.library.root)
    homes = ((home, place) for place in places if (home := work.library.workspace.layout.owner(place)))
    return next(filter(None, (work.why_ruled_otherwise(library, target, *each) for each in homes)), None)


def _obstacle(work: Proposal, places: list[str]) -> Problem | None:
    for place in places:
        if unsaved := work.why_unsaved(place):
            return unsaved
        placed = None if place.startswith(f"{work.library.path}/") else work.library.workspace.layout.owner(place)
        if placed and (read_only := why_read_only(placed, place)):
            return read_only
    return None
