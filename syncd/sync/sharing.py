"""What each cycle does for sharing: agents and skills that came later get their due, and links to nothing go."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from syncd.codes import Code
from syncd.files.links import target_of
from syncd.hosts.installed import Installed
from syncd.model import LINK, SKILL_FILE, TREE, Problem
from syncd.roots.elsewhere import placeable
from syncd.roots.library import Library, is_among
from syncd.roots.manage import add_roots
from syncd.state.sync import State
from syncd.store.share_records import (
    IN_STEP,
    LINKS,
    MANAGED,
    MOVES,
    SKILLS,
    TRAILER,
    Managed,
    SharedInstructions,
    SharedSkill,
    Shares,
    agent_of,
    name_of,
    put_link,
    put_version,
)
from syncd.sync.arrangement import Action, Arrangement, Copy, Step
from syncd.sync.commit import commit_tree, missing_root_records
from syncd.sync.copies import Links
from syncd.sync.instructions import in_step
from syncd.sync.messages import for_command
from syncd.sync.plan import Plan
from syncd.sync.shared_edits import new_places
from syncd.text import count
from syncd.workspace import Workspace


def keep_up(workspace: Workspace, state: State, plan: Plan, notes: list[Problem]) -> bool:
    """Under the lock, once a plan is applied. Says whether `main` now has more for the next pass to write."""
    store = workspace.store
    if not Shares(store, main := store.tree_of(state.head)):
        return False
    work = Arrangement(Library(workspace, adds=workspace.config.discover), store, main)
    _tell_of_managers(work)
    if work.library.path and not work.has_two_libraries:
        _keep_skills(work, state.base, plan.renames)
        _bridge(work, [note.path for note in plan.findings.notes if note.code == Code.DANGLING_LINK])
        notes += [each for each in work.obstacles if each.code == Code.IN_THE_WAY]
        notes += _in_another_library(work)
    if (shared := work.shares.instructions) and work.before(shared.file):
        for agent in work.library.agents:
            _join(work, shared, agent)
    if work.edits or in_step(store, main, [state.head or ""], workspace.machine) != main:
        paths = [step.path for step in work.steps]
        trailer = TRAILER if any(step.action is Action.JOIN for step in work.steps) else ""
        commit_arrangement(workspace, state, work, for_command(workspace, _subject(work.steps), paths) + trailer)
        return True
    return any(work.before(name) != store.trees.get(plan.tree, name) for name in work.shares.instruction_files)


def commit_arrangement(workspace: Workspace, state: State, work: Arrangement, message: str) -> None:
    """The roots come first: one that is left with nothing to hold does no harm."""
    trees = workspace.store.trees
    tree = trees.edit(work.tree, work.edits)
    add_roots(workspace, [*work.library.new_roots(tree), *placeable(workspace, tree)])
    tree = trees.edit(tree, missing_root_records(workspace, tree))
    commit_tree(workspace, state, tree, [state.head] if state.head else [], message)


def _subject(steps: list[Step]) -> str:
    names = sorted({name_of(step.path) for step in steps})
    if joined := [agent_of(step.path) for step in steps if step.action is Action.JOIN]:
        return f"Share the instructions with {', '.join(joined)}"
    if not names:
        return "Keep what is shared in step"
    return f"Update who gets {names[0] if len(names) == 1 else count(len(names), 'shared skill')}"


def _tell_of_managers(work: Arrangement) -> None:
    """Or another machine would fill its plain copy of such a root, and that would be written into the tool's files."""
    library, machine_id = work.library, work.library.workspace.machine.id
    for root in {root for agent in library.agents for root in (*agent.folders, agent.instructions) if root}:
        if library.path_of(root) == root.name and not library.is_library(root):
            manager, told = library.managers.of_place(root.path), work.shares.managed(root.name)
            if manager and not told:
                work.edits[f"{MANAGED}/{root.name}"] = Managed(manager, machine_id).put(work.objects)
            elif told and not manager and told.machine_id == machine_id:
                work.edits[f"{MANAGED}/{root.name}"] = None


def _keep_skills(work: Arrangement, base: str | None, renames: Mapping[str, str]) -> None:
    shares, trees, library = work.shares, work.trees, work.library
    links = Links(trees, work.tree, library.workspace.layout)
    entries = work.library_entries
    audiences = {name: shares.audience(name) for name in entries if not name.startswith(".")}
    audiences |= dict(_renamed(work, renames)) | dict(_shared_after_all(work, audiences))
    for name in shares.linked:
        if not audiences.get(name):
            for place in shares.links(name):
                target = shares.link_at(place) or ""
                is_gone = not work.before(target) and not trees.get(base, target)  # the brake may still hold it here
                if is_gone or not shares.audience(name):
                    work.withdraw(place)
    for name in shares.moved.keys() - entries.keys():
        _return_late(work, name)
    agents = [agent for agent in library.agents if not library.is_read_by(agent)]
    folders = {root: path for agent in library.agents for root in agent.folders if (path := library.path_of(root))}
    twins = {
        root: {name for name, entry in trees.children(work.before(path)).items() if entry == entries.get(name)}
        for root, path in folders.items()
        if path != library.path
    }
    due = {name for names in twins.values() for name in names}
    for agent in agents:
        given = trees.children(work.before(f"{LINKS}/{agent.own and library.path_of(agent.own)}"))
        due.update(name for name in audiences.keys() - given.keys() if audiences[name])
    for name in sorted(due & audiences.keys()):
        if (audience := audiences[name]) and links.entry_behind(f"{work.in_library(name)}/{SKILL_FILE}"):
            for root in (root for root, names in twins.items() if name in names):
                _collapse(work, Copy(root, name, f"{folders[root]}/{name}"), audience)
            for agent in agents:
                work.give(agent, name, audience)


def _in_another_library(work: Arrangement) -> Iterator[Problem]:
    """A machine whose library is a link to an agent's folder shares into that folder."""
    shares = work.shares
    for name in sorted(shares.moved.keys() - work.library_entries.keys()):
        there = next((move.to for move in shares.moves(name).values() if not move.returned), None)
        if there and shares.is_skill(there):
            message = f"agents that read the library lack it, since that is {work.library.path} on this machine"
            yield Problem(there, Code.IN_THE_WAY, message, "make the library the same folder on every machine")


def _bridge(work: Arrangement, dangling: list[str]) -> None:
    """For a link that one machine made to a copy, while another moved that into the library."""
    shares = work.shares
    for path in dangling:
        link = work.before(path)
        target = link and link.mode == LINK and target_of(path, work.trees.link_text(link))
        place = target and shares.home_around(target)
        is_free = place and not work.after(place) and not shares.link_at(place)
        if place and is_free and new_places(shares, place) == [work.in_library(name_of(place))]:
            work.link(place)


def _shared_after_all(
    work: Arrangement, audiences: Mapping[str, frozenset[str]]
) -> Iterator[tuple[str, frozenset[str]]]:
    """When one machine shares a skill and another unshares it, the files may follow one and the records the other."""
    shares = work.shares
    for name in audiences.keys() & shares.linked.keys():
        moves = shares.moves(name).items()
        if any((move.returned or not audiences[name]) and work.is_given(place) for place, move in moves):
            agents = audiences[name] or frozenset(map(agent_of, filter(work.is_given, shares.links(name))))
            skill = shares.skill(name) or SharedSkill(work.in_library(name))
            work.edits[f"{SKILLS}/{name}"] = skill._replace(agents=agents).put(work.objects)
            work.edits |= {
                f"{MOVES}/{each}": move._replace(returned=False).put(work.objects)
                for each, move in moves
                if work.is_given(each) or not work.before(each)
            }
            yield name, agents


def _return_late(work: Arrangement, name: str) -> None:
    """For a copy that one machine collapsed while another unshared the skill."""
    moves, skill = work.shares.moves(name), work.shares.skill(name)
    homes = (place for place, move in moves.items() if move.returned and work.shares.is_skill(place))
    if not skill or skill.agents or work.before(skill.path) or not (home := next(homes, None)):
        return
    for place, move in moves.items():
        if not move.returned and not work.after(place):
            work.give_back(place, move, home)


def _renamed(work: Arrangement, renames: Mapping[str, str]) -> Iterator[tuple[str, frozenset[str]]]:
    """A skill that is renamed in the library stays shared, and still knows where it came from."""
    for old, new in renames.items():
        before, after = (name_of(path.removesuffix(f"/{SKILL_FILE}")) for path in (old, new))
        is_in_library = (old, new) == tuple(f"{work.in_library(name)}/{SKILL_FILE}" for name in (before, after))
        if is_in_library and (skill := work.shares.skill(before)) and skill.agents:
            target = work.in_library(after)
            work.edits[f"{SKILLS}/{after}"] = skill._replace(path=target).put(work.objects)
            for place, move in work.shares.moves(before).items():
                if not move.returned and not work.before(home := place.removesuffix(before) + after):
                    work.record_move(home, was_same=False)
            yield after, skill.agents


def _collapse(work: Arrangement, copy: Copy, audience: frozenset[str]) -> None:
    """For an identical copy that a later agent or machine has brought. Each place is taken only once."""
    library, entry = work.library, work.before(copy.path)
    is_new = (
        not work.before(f"{MOVES}/{copy.path}") and not work.shares.link_at(copy.path) and copy.path not in work.edits
    )
    is_wanted = any(is_among(agent, audience) and copy.root in agent.folders for agent in library.agents)
    if not (is_new and is_wanted and entry and entry.mode == TREE):
        return
    in_library = Copy(library.root, copy.inner, work.in_library(copy.inner))
    why = work.why_fixed(copy, audience) or work.why_fixed(in_library, audience)
    why = why or work.why_ruled_otherwise(
        library.placed(copy.root), copy.path, library.placed(library.root), in_library.path
    )
    if not why:
        work.take(copy.path, Action.COLLAPSE)
    elif why.code == Code.MANAGED_ELSEWHERE:  # which another machine may not see
        work.edits[f"{LINKS}/{copy.path}"] = put_link(work.objects, in_library.path)


def _join(work: Arrangement, shared: SharedInstructions, agent: Installed) -> None:
    """What the file says already is added to the shared one by the commit."""
    root = agent.instructions
    if not root or (name := root.name) == shared.file or work.before(f"{IN_STEP}/{name}"):
        return
    is_unsaved = os.path.lexists(root.path) and not work.before(name)
    if not is_among(agent, shared.agents) or agent.name in shared.without or is_unsaved:
        return
    is_own = work.library.path_of(root) == name
    if is_own and not work.why_no_instructions(root, shared.agents) and not work.why_hiding(agent, work.edits):
        work.do(Action.JOIN, name, work.before(name) or work.before(shared.file))
        work.edits[f"{IN_STEP}/{name}"] = put_version(work.objects, "", work.before(name))
