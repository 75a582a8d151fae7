"""Works out edits of `main` that give each agent one way to a skill in the library. It writes nothing."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from syncd.codes import Code
from syncd.files.layout import Placed
from syncd.files.leftovers import Folder, has_only_litter, ruled_otherwise
from syncd.files.links import is_vacant, stored_form, target_of
from syncd.files.skill_folders import read_only_part
from syncd.hosts.installed import INSTRUCTION_FILES, Installed
from syncd.hosts.managers import DOTFILES
from syncd.model import IGNORE_FILE, LINK, TREE, Entry, Problem, Root, is_within, parents, with_parents
from syncd.roots.library import Library, is_among
from syncd.store.alias_records import replaced_roots
from syncd.store.share_records import LINKS, MOVES, Move, Shares, agent_of, name_of, put_link
from syncd.store.trees import Objects, Trees, folder
from syncd.sync.merging import Edits
from syncd.system import shell, system


class Action(StrEnum):
    MOVE = "move"
    """From an agent's folder into the library."""
    COPY = "copy"
    """Likewise, from a folder that is read-only."""
    COLLAPSE = "collapse"
    """An identical copy goes."""
    REPLACE = "replace"
    """A copy that differs goes."""
    LINK = "link"
    UNLINK = "unlink"
    RETURN = "return"
    """From the library to the folder that it came from."""
    JOIN = "join"
    """An instruction file follows the shared one."""
    LEAVE = "leave"


class Step(NamedTuple):
    action: Action
    path: str


class Copy(NamedTuple):
    """A skill in one of the known folders."""

    root: Root
    inner: str
    path: str


def relocated(objects: Objects, skill: Entry, old: str, new: str) -> Entry:
    """A skill's folder as it is to be in another place, where its links still lead to the same files."""
    trees, edits = objects.trees, Edits()
    for inner, entry in trees.walk(skill):
        if entry.mode == LINK and (target := target_of(f"{old}/{inner}", written := trees.link_text(entry))):
            target = new + target[len(old) :] if is_within(target, old) else target
            edits[inner] = Entry(LINK, objects.add("blob", stored_form(f"{new}/{inner}", target, written)))
    return folder(trees.edit(skill.sha, edits)) or skill


def links_by_target(trees: Trees, tree: str | None) -> dict[str, list[str]]:
    """For each path, the links from outside it that lead to it or into it."""
    found: dict[str, list[str]] = {}
    tops = ((name, entry) for name, entry in trees.children(folder(tree)).items() if name != ".syncd")
    for path, entry in (each for name, top in tops for each in trees.walk(top, name)):
        if entry.mode == LINK and (target := target_of(path, trees.link_text(entry))):
            for each in (each for each in (target, *parents(target)) if not is_within(path, each)):
                found.setdefault(each, []).append(path)
    return found


class Arrangement:
    def __init__(self, library: Library, objects: Objects, tree: str | None) -> None:
        self.library, self.objects, self.trees, self.tree = library, objects, objects.trees, tree
        self.shares = Shares(objects, tree)
        self.edits: Edits = {}
        """A skill is put in or taken out as a whole."""
        self.steps: list[Step] = []
        self.obstacles: list[Problem] = []
        self._changed: dict[str, list[str]] = {}

    def do(self, action: Action, path: str, entry: Entry | None) -> None:
        self.edits[path] = entry
        self.steps.append(Step(action, path))
        self._changed.setdefault(name_of(path), []).append(path)

    def before(self, path: str) -> Entry | None:
        return self.trees.get(self.tree, path)

    def after(self, path: str) -> Entry | None:
        return self.edits[path] if path in self.edits else self.before(path)

    @property
    def has_two_libraries(self) -> bool:
        """This machine's leads into another root, and the backup has one that is a folder of its own."""
        name = self.library.root.name
        is_apart = self.library.path != name and self.before(name) is not None
        return is_apart and name not in replaced_roots(self.objects, self.tree)

    @functools.cached_property
    def library_entries(self) -> Mapping[str, Entry]:
        return self.trees.children(self.before(self.library.path or ""))

    def in_library(self, name: str) -> str:
        return f"{self.library.path}/{name}"

    @functools.cached_property
    def link_targets(self) -> dict[str, list[str]]:
        return links_by_target(self.trees, self.tree)

    def is_given(self, place: str) -> bool:
        """Whether it is a link that syncd made, and that still leads where it did."""
        entry, target = self.before(place), self.shares.link_at(place)
        return bool(entry and target and entry.mode == LINK and target_of(place, self.trees.link_text(entry)) == target)

    def manager_of_folder(self, root: Root, audience: frozenset[str]) -> str | None:
        """To name an agent is to allow changes in its folder, wherever that leads."""
        is_named = any(agent.name in audience and root in agent.folders for agent in self.library.agents)
        return None if is_named or self.library.is_library(root) else self._manager_of(root)

    def _manager_of(self, root: Root) -> str | None:
        elsewhere = self.shares.managed(root.name)
        is_elsewhere = elsewhere and elsewhere.machine_id != self.library.workspace.machine.id
        here = self.library.managers.of_place(root.path)
        return here or (f"{elsewhere.manager} on another machine" if elsewhere and is_elsewhere else None)

    def why_fixed(self, copy: Copy, audience: frozenset[str]) -> Problem | None:
        """Why a folder may not be moved or replaced."""
        if manager := self.manager_of_folder(copy.root, audience):
            return self._in_managed_folder(copy.root, copy.path, manager)
        if manager := self.library.managers.of_skill(copy.root.path, copy.inner):
            return left_alone(copy.path, manager)
        if self._is_made_of_links(copy):
            return left_alone(copy.path, DOTFILES)
        return why_read_only(self.library.placed(copy.root), copy.path)

    def why_ruled_otherwise(self, old: Placed, place: str, new: Placed, target: str) -> Problem | None:
        """A pattern of a root does not move with a skill. Nothing may come to be saved, or cease to be, by that."""
        rules = self.library.workspace.rules
        if inner := ruled_otherwise(Folder(old, rules(old), place), Folder(new, rules(new), target)):
            message = f"left as it is: it is ignored in only one of {old.prefix} and {new.prefix}"
            remedy = f"move that pattern into the skill's own {IGNORE_FILE}, or give it to both folders"
            return Problem(f"{place}/{inner}", Code.BAD_PATTERN, message, remedy)
        return None

    def _is_made_of_links(self, copy: Copy) -> bool:
        """Whether any of its files is saved through a link that leads out of the roots."""
        placed = self.library.placed(copy.root)
        files = (path for path, entry in self.trees.walk(self.before(copy.path), copy.path) if entry.is_file)
        inside = (path for path in with_parents(files) if is_within(path, copy.path))
        return any(system.is_link(placed.local(path)) for path in inside)

    def _in_managed_folder(self, root: Root, path: str, manager: str) -> Problem:
        name = next(agent.name for agent in self.library.agents if root in agent.folders)
        return left_alone(path, manager, f"with `--agent {shell.quote(name)}` syncd changes that folder all the same")

    def why_no_instructions(self, root: Root, audience: frozenset[str]) -> Problem | None:
        """Why an instruction file may not be kept in step."""
        name = agent_of(root.name)
        if name not in audience and (manager := self._manager_of(root)):
            return left_alone(root.name, manager, f"with `--agent {name}` syncd changes that file all the same")
        return why_read_only(self.library.placed(root), root.name)

    def why_hiding(self, agent: Installed, joining: Iterable[str]) -> Problem | None:
        """Why an agent gets no instruction file: it would stop reading another, whose rules are not shared."""
        library, own = self.library, agent.instructions
        other = next((each.instructions for each in library.agents if each.name == agent.agent.falls_back_to), None)
        if not own or not other or os.path.lexists(own.path) or not os.path.isfile(other.path):
            return None
        if library.path_of(other) in (*self.shares.instruction_files, *joining):
            return None
        message = f"not made: {agent.name} reads {other.name} in its place, and that is not shared"
        return Problem(own.name, Code.IN_THE_WAY, message, "share that too, or copy its rules into this file")

    def take(self, place: str, action: Action) -> None:
        """A copy gives way to the library's. Links and paths that lead to it go on through a link in its place."""
        self.do(action, place, None)
        self.edits[f"{LINKS}/{place}"] = None
        self.record_move(place, was_same=action is not Action.REPLACE)
        if place in self.link_targets or self._is_named_in_text(place):
            self.link(place)

    def _is_named_in_text(self, place: str) -> bool:
        """In the skill's own files, or in instructions. It matters only where no link is given anyway."""
        library = self.library
        linked = (library.path_of(each.own) for each in library.agents if each.own and not library.is_read_by(each))
        if any(top and is_within(place, top) for top in linked):
            return False
        path = re.compile(rb"[/\\]".join(re.escape(part.encode()) for part in place.split("/")[-2:]) + rb"(?![\w-])")
        own = (entry for _, entry in self.trees.walk(self.before(place)))
        texts = (each for each in (*own, *map(self.before, INSTRUCTION_FILES)) if each and each.is_file)
        return any(path.search(self.objects.read(each.sha)) for each in texts)

    def record_move(self, place: str, *, was_same: bool) -> None:
        self.edits[f"{MOVES}/{place}"] = Move(self.in_library(name_of(place)), was_same).put(self.objects)
        self._changed.setdefault(name_of(place), []).append(place)

    def give_back(self, place: str, move: Move, source: str | None) -> None:
        """A folder that went into the library gets the version at `source`. With None, it is owed none any more."""
        self.edits[f"{MOVES}/{place}"] = move._replace(returned=True).put(self.objects)
        if source and (skill := self.before(source)):
            self.do(Action.RETURN, place, relocated(self.objects, skill, source, place))

    def link(self, place: str) -> None:
        target = self.in_library(name_of(place))
        self.do(Action.LINK, place, Entry(LINK, self.objects.add("blob", stored_form(place, target, ""))))
        self.edits[f"{LINKS}/{place}"] = put_link(self.objects, target, self.before(f"{LINKS}/{place}"))

    def is_spare(self, place: str) -> bool:
        """Whether it is a link of syncd's through which no other leads."""
        return self.is_given(place) and place not in self.link_targets

    def withdraw(self, place: str) -> None:
        """A link that another needs stays while it leads somewhere, and is then no longer syncd's."""
        if self.is_spare(place) or (self.is_given(place) and not self.before(self.in_library(name_of(place)))):
            self.do(Action.UNLINK, place, None)
        self.edits[f"{LINKS}/{place}"] = None

    def places_of(self, agent: Installed, name: str) -> Iterator[str]:
        """Where an agent's links to a skill are, or would be."""
        folders = [path for root in agent.folders if (path := self.library.path_of(root))]
        marked = (*self.shares.linked.get(name, ()), *self.shares.moves(name), *self._changed.get(name, ()))
        return (place for place in marked if any(is_within(place, each) for each in folders))

    def give(self, agent: Installed, name: str, audience: frozenset[str], *, again: bool = False) -> None:
        """An agent that had the skill keeps it, whatever the audience.

        A link is given once, unless `again`. So whoever removes or replaces it has the last word.
        """
        library, own = self.library, agent.own
        top = own and library.path_of(own)
        if library.is_read_by(agent):
            return
        places = list(self.places_of(agent, name))
        is_marked = any(self.after(f"{LINKS}/{place}") for place in places if top and is_within(place, top))
        had = [place for place in places if self._has_left(place)]
        if (is_marked and not again) or not (had or is_among(agent, audience)) or self.has(agent, name):
            return
        if not own or not top:
            message, remedy = f"{name} is not given to it: its skills are in no shared root", "see `syncd status`"
            self.obstacles.append(Problem(agent.name, Code.NOT_COVERED, message, remedy))
            return
        place = next((each for each in had if is_within(each, top)), f"{top}/{name}")
        if obstacle := None if place in self.edits else self._why_no_link(own, place, audience):
            self.obstacles.append(obstacle)
        else:
            self.link(place)

    def _has_left(self, place: str) -> bool:
        """Whether a folder goes into the library now, or has gone and has not been taken from its agent since."""
        if f"{MOVES}/{place}" in self.edits:
            return True
        return bool((move := self.shares.move_at(place)) and not move.returned and not self.shares.link_at(place))

    def has(self, agent: Installed, name: str) -> bool:
        """Whether a folder or link by that name is left for an agent that does not read the library."""
        if any((entry := self.after(place)) and entry.mode == LINK for place in self.places_of(agent, name)):
            return True
        for root in agent.folders:
            top = self.library.path_of(root)
            for inner in self.library.loaded(agent, root, name):
                if not top or self.after(f"{top}/{inner}") or not self.before(f"{top}/{inner}"):
                    return True
        return False

    def _why_no_link(self, root: Root, place: str, audience: frozenset[str]) -> Problem | None:
        placed, entry = self.library.placed(root), self.before(place)
        if manager := self.manager_of_folder(root, audience):
            return self._in_managed_folder(root, place, manager)
        local = root.path / placed.inner(place)
        if entry or not (is_vacant(local) or (placed.preset.ignores_links and has_only_litter(local))):
            what = "a folder that is not this skill" if not entry or entry.mode == TREE else "something else"
            return Problem(place, Code.IN_THE_WAY, f"no link is made: {what} is there", "move it, and share it again")
        return self.why_left_out(root, place) or why_read_only(placed, place)

    def why_left_out(self, root: Root, place: str) -> Problem | None:
        placed = self.library.placed(root)
        if self.library.workspace.rules(placed).covers(placed.inner(place), is_folder=True):
            return None
        if self.library.workspace.left_out.holds(place):
            remedy = "do it on a machine that takes it, or run `syncd restore --everything`"
            return Problem(place, Code.LEFT_OUT, "left as it is: this machine leaves it out", remedy)
        return Problem(place, Code.IGNORED, "nothing is put here: the backup leaves that name out", "rename the skill")


def why_read_only(placed: Placed, path: str) -> Problem | None:
    blocked = read_only_part(placed.local(path))
    remedy = "make that writable, and run the command again"
    return Problem(path, Code.UNWRITABLE, f"left as it is: {blocked} is read-only", remedy) if blocked else None


def left_alone(path: str, manager: str, remedy: str = "") -> Problem:
    return Problem(path, Code.MANAGED_ELSEWHERE, f"left alone: {manager} looks after it", remedy)
