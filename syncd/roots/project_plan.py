"""Works out, without changing anything, which projects this machine has and which roots they call for."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from msgspec import structs

from syncd.codes import Code
from syncd.config import Project
from syncd.errors import SyncdError, problem_of
from syncd.hosts import claude, gemini, identity
from syncd.hosts.agent_memory import AgentMemory, has_own_name, home_memory, own_name_root
from syncd.hosts.checkouts import Checkout, checkout_around, checkout_at, has_cloned_link, is_cut_off, work_trees
from syncd.hosts.imports import markdown_in
from syncd.hosts.left_out import tracked_files
from syncd.hosts.presets import IN_PROJECT, PROJECT_PRESETS, in_project
from syncd.model import Kind, Problem, Root, Scope
from syncd.roots.folder_marks import FolderMarks
from syncd.roots.ledgers import PRESET, mark_ledgers, plan_ledgers, release_ledgers
from syncd.roots.left_over import is_left_over
from syncd.roots.manage import ignored_note, skipped_projects, skips_project
from syncd.roots.plan import RootPlan, is_there
from syncd.roots.project_ids import Register, identities_of, project_id_of, sight, sightings
from syncd.state.sightings import Sighting
from syncd.state.sync import State
from syncd.system import shell, system
from syncd.text import nfc
from syncd.workspace import Workspace

_UNKNOWN = "?"
"""Stands for the id of a folder's earlier project, once that is lost."""


def project_root(project_id: str, name: str, path: Path, folder: Path) -> Root:
    kind = PROJECT_PRESETS[name].kind
    return Root(f"projects/{project_id}/{name}", path, kind, Scope.SHARED, f"project/{name}", folder)


class ProjectPlan(RootPlan):
    def __init__(self, workspace: Workspace, tree: str | None, base: str | None, *, adds: bool) -> None:
        super().__init__(workspace, tree, base, adds=adds)
        self.projects = {Path(system.real_path(project.path)): project for project in workspace.config.projects}
        """By real path, as they will be."""
        self.known = dict(self.projects)
        self.sighted: dict[Path, Sighting] = {}
        self.failures: list[Problem] = []
        stored = workspace.files.projects.read()
        self.marks = FolderMarks(workspace, stored)
        self._seen = sightings(workspace, stored)
        self._unsure: set[Path] = set()
        self._homes = workspace.homes
        self._memory = AgentMemory(workspace.places, self._homes, self.projects)
        self._home = self._memory.user_home

    @cached_property
    def register(self) -> Register:
        return Register(self.workspace, self.tree)

    def everywhere(self, also: Sequence[Path] = ()) -> ProjectPlan:
        listed = [path for path in self._memory.projects() if path not in self.projects] if self.adds else []
        owners = {root.project for root in self.by_name.values() if root.project and root.project not in self.projects}
        restored = {Path(system.real_path(path)) for path in owners}
        restored = {checkout.main if (checkout := checkout_at(path)) else path for path in restored}
        folders = [*self.projects, *sorted(restored), *also, *filter(self._is_worth_knowing, listed)]
        self.take(list(dict.fromkeys(folders)))
        for root in [root for root in self.by_name.values() if not root.project and root.scope is Scope.SHARED]:
            # It was given a place by hand, and its project may have been joined with another since.
            if (own := project_id_of(root.name)) and (settled := self.register.settled_id(own)) != own:
                self._rename(root, settled, is_same_project=True)
        kept_out = set(self._memory_of_skipped())
        for home in self._homes if self.adds else ():
            for root in home_memory(home, self.workspace.places.home):
                if root.path not in kept_out and not self._is_left_over(root.path):
                    self.offer(root)
        return self

    @cached_property
    def _state(self) -> State:
        return self.workspace.store.peek()

    def _is_left_over(self, path: Path) -> bool:
        """One that this plan abandons is judged by the next, once its last edits are saved."""
        if path in self.by_path or not is_there(path):
            return False
        if any(each.abandons and each.old and each.old.path == path for each in self.changes):
            return True
        return is_left_over(self.workspace, self._state, path)

    def _memory_of_skipped(self) -> Iterator[Path]:
        skipped = skipped_projects(self.workspace)
        for home in self._homes if skipped else ():
            if home.agent.name == "claude":
                listed = claude.listed_folders(home.path, self.workspace.places.home)
                inside = (each for each in listed if skips_project(self.workspace, Path(each)))
                yield from (claude.default_memory(home.path, Path(each)) for each in (*skipped.values(), *inside))
            elif home.agent.name == "gemini":
                folders = gemini.owned_folders(home.path)
                yield from (path for top, path in folders if skips_project(self.workspace, top))

    def take(self, folders: Sequence[Path]) -> ProjectPlan:
        """`folders` are real paths. A failure costs one project."""
        for project in self.workspace.config.projects:
            if project.path in self._seen and (real := Path(system.real_path(project.path))) != project.path:
                self._attempt(partial(self._follow_link, project), real)
        folders = [path for path in folders if not skips_project(self.workspace, path) and os.path.isdir(path)]
        folders = [path for path in folders if path in self.projects or not is_cut_off(path)]
        identified = [folder for folder in folders if self._attempt(self._identify, folder)]
        present = {each.id: path for path, each in self.projects.items() if each.id and os.path.isdir(path)}
        stranded = [root for root in self.by_name.values() if root.project and not is_there(root.project)]
        for folder in identified if stranded else ():
            self._attempt(partial(self._follow_move, stranded), folder)
        release_ledgers(self, self.marks, present)
        self._release_work_trees(present)
        for folder in identified:
            self._attempt(self._find_roots, folder)
        mark_ledgers(self, self.marks)
        tops = {*self.projects, *(root.project for root in self.by_name.values())}
        self.marks.keep_only(set(map(str, tops)), self.by_name)
        return self

    def _attempt(self, step: Callable[[Path], None], folder: Path) -> bool:
        try:
            step(folder)
        except (SyncdError, OSError) as error:
            cause, shown = problem_of(error), self.workspace.places.tilde(folder)
            message = f"this project's folders could not be looked for: {cause.message}"
            self.failures.append(Problem(shown, Code.PROJECT_UNREADABLE, message, cause.remedy))
            return False
        return True

    def _follow_link(self, project: Project, real: Path) -> None:
        """A link has taken the place of a project's folder. It may lead to that project, moved, or to another."""
        if project.identity or not os.path.isdir(real):
            return
        before = self._seen[project.path]
        now = self._seen.get(real) or sight(self.workspace, replace(project, path=real), self._home, before)
        if not set(now.identities).isdisjoint(before.identities):
            if real not in self._seen:
                self._seen[real] = self.sighted[real] = now
            return
        for root in self._own_roots(project):
            self.change(root, None)
        own = (each for each in self.workspace.config.projects if each.path == real)
        self.known[real], self.projects[real] = project, next(own, Project(real))
        message = f"it now leads to another project; the memory of {project.id} stays in the backup"
        self.notes.append(Problem(self.workspace.places.tilde(project.path), Code.PROJECT_REPLACED, message))

    def _follow_move(self, stranded: Sequence[Root], folder: Path) -> None:
        """Gives the roots inside a work tree that is gone their places in the one that it has become."""
        own = [root for root in stranded if project_id_of(root.name) == self.projects[folder].id]
        for top, _ in self._wanted_work_trees(folder) if own else ():
            for root in own:
                if (
                    not root.project
                    or self.by_name.get(root.name) != root
                    or not root.path.is_relative_to(root.project)
                ):
                    continue
                new = replace(root, path=top / root.path.relative_to(root.project), project=top)
                # Any checkout can take over what the project shares. The rest belongs to one work tree.
                is_heir = root.scope is Scope.SHARED and root.preset != PRESET and is_there(new.path)
                is_same = self.marks.has_moved(root.project, top)
                env = self.workspace.places.env
                follows = is_same or (is_heir and self.adds and not ignored_note(self.workspace, new.path))
                if follows and self.is_vacant(new.path) and not has_cloned_link(new.path, top, env):
                    self.change(root, new)
                    self._tell_of_move(root, new)

    def _wanted_work_trees(self, folder: Path) -> list[tuple[Path, Checkout | None]]:
        return [(top, each) for top, each in work_trees(folder) if top == folder or not self.workspace.skips(top)]

    def _tell_of_move(self, old: Root, new: Root) -> None:
        tilde = self.workspace.places.tilde
        self.notes.append(
            Problem(new.name, Code.ROOT_MOVED, f"it has moved from {tilde(old.path)} to {tilde(new.path)}")
        )

    def _release_work_trees(self, present: Collection[str]) -> None:
        """Linked work trees come and go. What one held stays in the backup, and its absence is no problem."""
        for root in [root for root in self.by_name.values() if root.scope is Scope.MACHINE]:
            was_linked = root.project not in self.projects and project_id_of(root.name) in present
            if root.project and was_linked and not is_there(root.project) and not is_there(root.path):
                self.change(root, None)
                if self.in_base(root):
                    message = "its work tree was removed; its files stay in the backup"
                    self.notes.append(Problem(root.name, Code.WORKTREE_REMOVED, message))

    def has_memory(self, folder: Path) -> bool:
        return any(is_there(path) for _, path in self._memory_folders(folder))

    def is_awaited(self, folder: Path) -> bool:
        """Whether the repository holds something for a folder that this machine does not know as a project."""
        trees = self.workspace.store.trees
        if not trees.get(self.tree, "projects"):
            return False
        try:
            return trees.get(self.tree, f"projects/{self._id_of(Project(folder))}") is not None
        except (SyncdError, OSError):
            return False

    def _is_worth_knowing(self, folder: Path) -> bool:
        return self.has_memory(folder) or self._holds_untracked_memory(folder) or self.is_awaited(folder)

    def _holds_untracked_memory(self, folder: Path) -> bool:
        for name in (name for name in in_project(folder) if IN_PROJECT[name].kind is Kind.MEMORY):
            path = folder / IN_PROJECT[name].path
            with contextlib.suppress(SyncdError, OSError):  # nobody has asked for this project yet
                tracked = {path / each for each in tracked_files(path, self.workspace.places.env)}
                if any(path / nfc(str(each.relative_to(path))) not in tracked for each in markdown_in(path)):
                    return True
        return False

    def _id_of(self, project: Project) -> str:
        folder = Path(system.real_path(project.path))
        before = self._seen.get(folder)
        seen = self._sight(project, folder, before)
        identities = identities_of(project, seen, self._home)
        if seen.chosen != project.identity:
            # An override speaks for this checkout. As an alias it would join two projects on every machine.
            stays = not before or project.id == self.register.settled_id(identity.id_for(identities[0]), identities)
            seen = structs.replace(seen, chosen=project.identity, leaves=None if stays else project.id)
        replaced = self.register.identities.get(seen.replaces, ()) if seen.replaces else ()
        if any(identity.strength(each) and each in replaced for each in identities):
            seen = structs.replace(seen, replaces=None)  # it has turned out to be the same project after all
        if seen != before:
            self._seen[folder] = self.sighted[folder] = seen
        self.marks.see(folder)
        if project.id and not identity.ID.fullmatch(project.id):
            raise SyncdError(Code.CONFIG, f"`{project.id}` is not an id", "remove the project's `id` from the config")
        own = None if seen.disowns(project.id) else project.id
        if own is None:
            own = identity.id_for(identities[0])
            taken = {other.id for path, other in self.projects.items() if path != folder} | {seen.replaces}
            if seen.replaces:
                taken |= self.register.identities.keys()
            while not identity.strength(identities[0]) and own in taken:  # by one that began here and moved away
                own = identity.id_for(f"{own}/{identities[0]}")
        return self.register.settled_id(own, identities)

    def _sight(self, project: Project, folder: Path, before: Sighting | None) -> Sighting:
        was_left = before is not None and not project.id and bool(identity.strength(before.identities[-1]))
        is_new = was_left or (
            before is not None and self.marks.is_replaced(folder) and not self._has_its_files(project)
        )
        seen = sight(self.workspace, replace(project, path=folder), self._home, before, is_new_folder=is_new)
        if before is None:
            return self._recognise(project, folder, seen) if project.id and not project.identity else seen
        if was_left and set(seen.identities).isdisjoint(before.identities):  # by a project that has moved away
            return structs.replace(seen, replaces=_UNKNOWN)
        is_clone = seen.replaces == project.id and identity.strength(seen.identities[-1])
        if (
            is_clone
            and before.replaces
            and not identity.strength(before.identities[-1])
            and not self._own_roots(project)
        ):
            # The folder stood empty between two projects, which may be one.
            return structs.replace(seen, replaces=before.replaces, leaves=project.id)
        return seen

    def _recognise(self, project: Project, folder: Path, seen: Sighting) -> Sighting:
        """For a known project whose sighting is lost. Two projects can be joined later, but never parted."""
        assert project.id
        if not identity.ID.fullmatch(project.id):
            return seen
        checkout, recorded = checkout_at(folder), self.register.identities.get(project.id, ())
        is_rival = identity.strength(seen.identities[-1]) and (
            any(map(identity.strength, recorded)) or (checkout and checkout.was_cloned)
        )
        if not self.register.knows(project.id, seen) and (is_rival or not self._has_its_files(project)):
            self._unsure.add(folder)
            return structs.replace(seen, replaces=project.id)
        places = (self._memory.claude_default(folder), self._memory.gemini.get(folder))
        is_kept_apart = any(has_own_name(self.by_path[path]) for path in places if path in self.by_path)
        return structs.replace(seen, replaces=_UNKNOWN) if is_kept_apart else seen

    def _own_roots(self, project: Project) -> list[Root]:
        return [root for root in self.by_name.values() if root.project == project.path]

    def _has_its_files(self, project: Project) -> bool:
        """Whether its folder holds what was saved from it, as a copy does and a newcomer does not."""
        inside = (root for root in self._own_roots(project) if root.path.is_relative_to(project.path))
        return any(map(self.has_saved_text, inside))

    def _tell_of_replacement(self, folder: Path, old_id: str, new_id: str) -> None:
        what, remedy = f"it now holds another project, {new_id}", ""
        if folder in self._unsure:
            what = f"the record of this folder is lost and nothing shows it to be the same project, so it is {new_id}"
            if old_id in self.register.identities and identity.strength(label := self.register.label(old_id)):
                remedy = f"if it is the same project, give it `identity: {label}` in the config"
        message = f"{what}; the memory of {old_id} stays in the backup"
        self.notes.append(Problem(self.workspace.places.tilde(folder), Code.PROJECT_REPLACED, message, remedy))

    def _identify(self, folder: Path) -> None:
        project = self.projects.get(folder) or Project(folder)
        new_id = self._id_of(project)
        self.projects[folder] = replace(project, id=new_id)
        tops = {project.path, *(path for path, _ in work_trees(folder))}
        others = {other.id for other in self.projects.values() if other.path not in tops} - {project.id, new_id, None}
        for root in [root for root in self.by_name.values() if root.project in tops]:
            if project_id_of(root.name) in others:  # another project once had a linked work tree in this place
                self.change(root, None)
        if new_id == project.id:
            return
        was_replaced = project.id is not None and project.id == self._seen[folder].replaces
        if was_replaced and project.id:
            self._tell_of_replacement(folder, project.id, new_id)
        for root in list(self.by_name.values()):
            if root.project in tops and (old_id := project_id_of(root.name)) not in (None, new_id):
                if was_replaced:
                    self.change(root, None)
                else:
                    self._rename(root, new_id, is_same_project=old_id == project.id != self._seen[folder].leaves)

    def _rename(self, root: Root, new_id: str, *, is_same_project: bool) -> None:
        new = replace(root, name=f"projects/{new_id}/{root.name.split('/', 2)[2]}")
        # Other machines follow a move only if it is to the name that they would choose themselves.
        carries = root.scope is Scope.MACHINE or (is_same_project and self.is_free(new.name))
        self.change(root, new if self.is_free(new.name) else self.spare(new), carries=carries)

    def _memory_folders(self, folder: Path) -> Iterator[tuple[str, Path]]:
        if moved := self._memory.claude_moved(folder):
            yield "claude-memory", moved
        elif (checkout := checkout_around(folder, self._home)) is None or checkout.main == folder:
            yield "claude-memory", self._memory.claude_default(folder)
        if place := self._memory.gemini.get(folder):
            yield "gemini-memory", place

    def _find_roots(self, folder: Path) -> None:
        project_id, env = self.projects[folder].id, self.workspace.places.env
        assert project_id
        for name, path in self._memory_folders(folder):
            root = project_root(project_id, name, path, folder)
            if not self._is_mixed(root, folder):
                self._claim(root)
        stored = self.workspace.store.trees.children(
            self.workspace.store.trees.get(self.tree, f"projects/{project_id}")
        )
        for top, checkout in self._wanted_work_trees(folder):
            is_first = top == folder and not (checkout and checkout.git_dir == top)
            names = {*in_project(top), *(stored if is_first else ())}
            paths = {name: top / preset.path for name, preset in IN_PROJECT.items() if name in names}
            # Of two that are one through a link, the root is the one that has been saved, or else the real one.
            for name in sorted(paths, key=lambda name: (name not in stored, _is_linked(paths[name]))):
                root = project_root(project_id, name, paths[name], top)
                if root.path not in self.by_path and not has_cloned_link(root.path, top, env):
                    self._claim(root)
            plan_ledgers(self, project_id, top, checkout)
            if top != folder:
                self.marks.see(top)
        for path, other in list(self.projects.items()):
            has_moved = other.id == project_id and not is_there(path)
            if has_moved and all(root.project != other.path for root in self.by_name.values()):
                del self.projects[path]

    def _is_mixed(self, root: Root, folder: Path) -> bool:
        """Whether an agent's folder holds another project's memory too. If so it is saved under its own name."""
        if root.path == self._memory.claude_default(folder):
            home = self._memory.claude_home
            rivals = [path for path in self._memory.rivals(folder) if not self._memory.claude_moved(path)]
        elif root.path == self._memory.gemini.get(folder):
            home, rivals = self._memory.gemini_home, []
        else:
            return False
        tilde, bound = self.workspace.places.tilde, self.by_path.get(root.path)
        replaces = self._seen[folder].replaces
        if rivals:
            if bound and bound.project and bound.scope is Scope.SHARED:
                self.change(bound, None)
            names = " and ".join(map(tilde, sorted([folder, *rivals])))
            remedy = "move the notes of one of them out of it, then rename that project's folder"
        elif replaces and is_there(root.path) and (bound is None or has_own_name(bound)):
            names = f"{tilde(folder)} and the project that was there before"
            place = shell.quote(tilde(root.path))
            remedy = f"take the other's notes out, then run `syncd add {place} --name {shell.quote(root.name)}`"
        else:
            return False
        if is_there(root.path) or self.in_repository(root):
            message = f"{home.agent.name.title()} files {names} under this one name, so it is backed up and not shared"
            self.warnings.append(Problem(tilde(root.path), Code.FOLDER_CLASH, message, remedy))
        self.offer(own_name_root(home, root.path.parent.name))
        return True

    def _claim(self, root: Root) -> None:
        """Like `offer`, but it can take the name from a folder that the project has left."""
        bound, holder = self.by_path.get(root.path), self.by_name.get(root.name)
        if bound and bound.name == root.name and not bound.project:  # it was given this name by hand
            self.change(bound, replace(bound, project=root.project))
            return
        joins = bound is not None and has_own_name(bound) and bound.scope is Scope.MACHINE
        if bound and not joins:
            return
        if holder and _has_left(holder, root) and (joins or self._can_pass(holder, root)):
            root = replace(root, scope=holder.scope, kind=holder.kind)
            self._tell_of_move(holder, root)
            stays = is_there(holder.path)
            is_placed = is_there(root.path) or root.scope is Scope.MACHINE  # `offer` places only shared roots
            if is_placed and not (bound and self.in_repository(bound)):
                if bound:
                    self.change(bound, None)
                self.change(holder, root, abandons=stays)
                return
            self.change(holder, None, abandons=stays)
        if not joins:
            self.offer(root)
        elif self.is_free(root.name):
            self.change(bound, root, carries=True)
        elif holder and holder.project != root.project:
            self.change(bound, self.spare(root), carries=True)

    def _can_pass(self, holder: Root, root: Root) -> bool:
        """A root follows its own checkout into an ignored place, but is not handed to another checkout there."""
        old, new = holder.project, root.project
        is_own = old == new or bool(old and new and self.marks.has_moved(old, new))
        return self.can_take(root.path) and (is_own or not ignored_note(self.workspace, root.path))


def _is_linked(path: Path) -> bool:
    return system.real_path(path) != system.spelt(path)


def _has_left(holder: Root, root: Root) -> bool:
    """Whether a project has moved, or has told its agent to keep its memory elsewhere."""
    if holder.project is None or root.project not in (holder.project, Path(system.real_path(holder.project))):
        return holder.project is not None and not is_there(holder.project)
    return not any(claude.is_malformed(holder.project / name) for name in claude.PROJECT_SETTINGS)
