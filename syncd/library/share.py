"""Plans `share` for skills."""

from __future__ import annotations

from collections.abc import Iterator

from syncd.codes import Code
from syncd.files.links import is_vacant
from syncd.library.request import THE_LIBRARY, Proposal, skills_named
from syncd.library.side_effects import side_effects
from syncd.model import IGNORE_FILE, SKILL_FILE, TREE, Entry, Problem
from syncd.roots.library import is_among
from syncd.store.share_records import ALL, EVERYONE, SKILLS, SharedSkill, name_of, put_agents
from syncd.sync.arrangement import Action, Copy, relocated, why_read_only
from syncd.sync.copies import Links
from syncd.system import shell


class _Waits(Exception):
    """A skill is not shared, for these reasons."""


def plan_share(work: Proposal) -> None:
    request = work.request
    work.require_library()
    copies: dict[str, list[Copy]] = {}
    for name, copy in _copies(work):
        copies.setdefault(name, []).append(copy)
    for name in skills_named(request.skills, copies) if request.skills else sorted(copies):
        try:
            _share(work, name, copies[name])
        except _Waits as waits:
            for problem in waits.args:
                work.tell(problem)
            if request.everything and work.before(work.in_library(name)) and not work.shares.audience(name):
                _record(work, name, frozenset())  # or the next cycle would choose the library's copy
    work.findings.notes += side_effects(work, copies)
    for problem in work.obstacles:
        (work.findings.notes if problem.code == Code.MANAGED_ELSEWHERE else work.findings.problems).append(problem)
    if request.everything and not request.audience <= work.shares.for_all:
        work.edits[ALL] = put_agents(work.objects, request.audience | work.shares.for_all)


def _copies(work: Proposal) -> Iterator[tuple[str, Copy]]:
    """The library's come first. A folder that is another through a link counts once."""
    library, request = work.library, work.request
    for name, paths in library.on_disk(library.root).items():
        yield from [(name, Copy(library.root, name, work.in_library(name)))] if name in paths else []
    seen = set[str]()
    for agent in library.agents:
        if is_among(agent, frozenset((EVERYONE, *request.agents, request.source or ""))):
            for root in agent.folders:
                if (top := library.path_of(root)) and top != library.path:
                    for name in library.on_disk(root):
                        paths = [each for each in library.loaded(agent, root, name) if f"{top}/{each}" not in seen]
                        seen.update(f"{top}/{each}" for each in paths)
                        yield from ((name, Copy(root, inner, f"{top}/{inner}")) for inner in paths)


def _share(work: Proposal, name: str, found: list[Copy]) -> None:
    library, request, target = work.library, work.request, work.in_library(name)
    audience = request.audience | work.shares.audience(name)
    if unsaved := [problem for copy in found if (problem := work.why_unsaved(copy.path))]:
        raise _Waits(*unsaved)
    copies = [copy for copy in found if work.shares.is_skill(copy.path)]
    fixed = {copy.path: why for copy in copies if (why := work.why_fixed(copy, audience))}
    steps = len(work.steps)
    if (there := work.before(target)) and there.mode != TREE:  # someone's link, which may lead to any of the copies
        if not Links(work.trees, work.tree, library.workspace.layout).entry_behind(f"{target}/{SKILL_FILE}"):
            raise _Waits(_in_the_way(target))
    elif copies:
        _gather(work, target, copies, fixed)
    elif request.skills:
        remedy = "it is ignored, came with its agent, or has no SKILL.md by that very name"
        raise _Waits(Problem(found[0].path, Code.IGNORED, "not shared: it is not in the backup", remedy))
    else:
        return
    work.findings.notes += [why for path, why in fixed.items() if path != target and why.code != Code.UNWRITABLE]
    work.findings.problems += [why for path, why in fixed.items() if path != target and why.code == Code.UNWRITABLE]
    for agent in library.agents:
        work.give(agent, name, audience, again=is_among(agent, request.audience))
    if len(work.steps) > steps or audience != work.shares.audience(name):
        _record(work, name, audience)


def _gather(work: Proposal, target: str, copies: list[Copy], fixed: dict[str, Problem]) -> None:
    """Leaves one real folder, in the library. A copy that another tool looks after has no part in that."""
    managed = [path for path, why in fixed.items() if why.code == Code.MANAGED_ELSEWHERE and path != target]
    if not (copies := [copy for copy in copies if copy.path not in managed]):
        raise _Waits(*fixed.values())
    versions = {
        copy.path: relocated(work.objects, entry, copy.path, target)
        for copy in copies
        if (entry := work.before(copy.path))
    }
    rivals = _rivals(work, target, copies)
    chosen = _chosen(work, target, rivals, versions)
    going = [copy for copy in copies if copy in rivals or versions[copy.path] == versions[chosen]]
    _require_same_patterns(work, target, going, versions, chosen)
    if versions.get(target) != versions[chosen]:
        _require_room(work, target, target in versions, fixed)
        if target in versions:
            work.do(Action.REPLACE, target, None)
        work.edits[target] = versions[chosen]
    for copy in going:
        is_same = versions[copy.path] == versions[chosen]
        if copy.path != target and copy.path not in fixed:
            is_source = copy.path == chosen and target in work.edits
            work.take(copy.path, Action.MOVE if is_source else Action.COLLAPSE if is_same else Action.REPLACE)
        elif copy.path == chosen and target in work.edits:
            work.do(Action.COPY, copy.path, work.before(copy.path))


def _rivals(work: Proposal, target: str, copies: list[Copy]) -> list[Copy]:
    """The copies that must become one. Another agent may keep a different skill of that name."""
    library, wanted = work.library, work.request.audience | {work.request.source or ""}
    agents = [agent for agent in library.agents if is_among(agent, wanted) or library.is_read_by(agent)]
    return [
        each for each in copies if each.path == target or any(each.root in agent.folders for agent in agents)
    ] or copies


def _chosen(work: Proposal, target: str, rivals: list[Copy], versions: dict[str, Entry]) -> str:
    named = _named_source(work, target, rivals)
    first = (named or rivals[0]).path
    others = {versions[copy.path]: copy.path for copy in reversed(rivals) if versions[copy.path] != versions[first]}
    for version, path in reversed(others.items()):
        ends = [(path, version), (first, versions[first])]
        (old_path, old), (new_path, new) = ends if named else reversed(ends)
        work.differences.append((old_path, new_path, work.trees.diff(old.sha, new.sha)))
    if named or not others:
        return first
    choices = " or ".join(dict.fromkeys(f"`--from {shell.quote(_holder(work, each))}`" for each in rivals))
    message = f"not shared: its copies differ ({', '.join(copy.path for copy in rivals)})"
    remedy = f"choose one with {choices}, and the others stay in history; if they are different skills, rename one"
    raise _Waits(Problem(name_of(target), Code.COPIES_DIFFER, message, remedy))


def _named_source(work: Proposal, target: str, rivals: list[Copy]) -> Copy | None:
    """An agent with no copy of its own means the library's, if that is the one that it loads."""
    source, library = work.request.source, work.library
    shared = next((copy for copy in rivals if copy.path == target), None)
    if not (agent := next((each for each in library.agents if each.name == source), None)):
        return shared if source == THE_LIBRARY else None
    own = next((copy for root in agent.folders for copy in rivals if copy.root == root), None)
    has_link = any(map(work.is_given, work.places_of(agent, name_of(target))))
    return own or (shared if has_link or library.is_read_by(agent) else None)


def _holder(work: Proposal, copy: Copy) -> str:
    holders = (agent.name for agent in work.library.agents if copy.root in agent.folders)
    return THE_LIBRARY if copy.root == work.library.root else next(holders)


def _require_same_patterns(
    work: Proposal, target: str, copies: list[Copy], versions: dict[str, Entry], chosen: str
) -> None:
    """Or what one of the copies keeps private, here or on another machine, would be saved."""
    library = work.library
    for copy in copies:
        changes = work.trees.diff(versions[copy.path].sha, versions[chosen].sha)
        if file := next((path for path, (old, _) in changes.items() if old and name_of(path) == IGNORE_FILE), None):
            message = f"not shared: {chosen} does not have these patterns"
            raise _Waits(Problem(f"{copy.path}/{file}", Code.COPIES_DIFFER, message, "give both copies the same file"))
        if why := work.why_ruled_otherwise(library.placed(copy.root), copy.path, library.placed(library.root), target):
            raise _Waits(why)


def _require_room(work: Proposal, target: str, is_replaced: bool, fixed: dict[str, Problem]) -> None:
    root, name = work.library.root, name_of(target)
    if is_replaced and target in fixed:
        raise _Waits(fixed[target])
    if not is_replaced and (work.before(target) or not is_vacant(root.path / name)):
        raise _Waits(_in_the_way(target))
    placed = work.library.placed(root)
    if obstacle := work.why_unsaved(target) or work.why_left_out(root, target) or why_read_only(placed, target):
        raise _Waits(obstacle)


def _in_the_way(target: str) -> Problem:
    return Problem(target, Code.IN_THE_WAY, "not shared: the library has something else by this name", "move that")


def _record(work: Proposal, name: str, audience: frozenset[str]) -> None:
    before, target = work.shares.skill(name), work.in_library(name)
    was_there = work.before(target) is not None and (not before or before.was_there or not before.agents)
    work.edits[f"{SKILLS}/{name}"] = SharedSkill(target, audience, was_there, before.turn + 1 if before else 1).put(
        work.objects
    )
    work.names += [name] if audience else []
