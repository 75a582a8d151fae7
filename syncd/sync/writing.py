"""Writes changes to the roots in an order that a crash cannot confuse: objects, intent, files, base."""

from __future__ import annotations

import contextlib
import errno
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from syncd.codes import Code
from syncd.errors import SyncdError, os_problem
from syncd.files import apply, displaced, reading, respelling, swapping
from syncd.files.layout import Layout
from syncd.files.limits import over_read_limit
from syncd.files.links import local_form
from syncd.files.placement import Placement, Waiting, first_unknown
from syncd.model import FILE, LINK, Changes, Displaced, Entry, Findings, Problem, Step, blob_id, parents, with_parents
from syncd.state import recent_writes
from syncd.state.sync import Intent, Phase, State
from syncd.store.ages import is_aged
from syncd.sync.ages import ages_of
from syncd.sync.base import Base
from syncd.sync.copies import Links
from syncd.system import InUse, NoLinks, system
from syncd.workspace import Workspace

ROUND = 5000
_MOST_KEPT = 200
_REMEMBERED_VERSIONS = 20
_REMEMBERED_FILES = 500
"""Beside memory files, which all are."""
_NAME_REFUSED = (errno.EINVAL, errno.EILSEQ, errno.ENAMETOOLONG)


@dataclass
class Written(Findings):
    applied: list[str] = field(default_factory=list)
    surprises: list[str] = field(default_factory=list)
    """Paths that were not as the plan expected."""
    unlinked: list[str] = field(default_factory=list)
    """Links that cannot be made here."""

    def failed(self, path: str, error: SyncdError | OSError) -> None:
        if isinstance(error, NoLinks):
            self.unlinked.append(path)
        if isinstance(error, OSError) and error.errno in _NAME_REFUSED:
            remedy = "rename it on a machine that has it"
            self.problems.append(Problem(path, Code.BAD_NAME, "not written: this disk does not allow its name", remedy))
        elif isinstance(error, OSError):
            cause = os_problem(error, path, Code.UNWRITABLE)
            self.problems.append(Problem(path, cause.code, f"cannot be written: {cause.message}", cause.remedy))
        elif error.code == Code.BUSY:
            self.problems.append(Problem(path, Code.BUSY, "not written: its agent holds the lock", "try again later"))
        else:
            problem = Problem(path, error.code, error.problem.message, error.problem.remedy)
            (self.notes if isinstance(error, Waiting) else self.problems).append(problem)


def place(layout: Layout, targets: Placement, changes: Changes, paths: Sequence[str], result: Written) -> list[Step]:
    token, steps = os.urandom(6).hex(), []
    for number, path in enumerate(paths):
        placed, change = layout.owner(path), changes[path]
        try:
            if placed and targets.is_wanted(placed, path, change):
                target = targets.locate(placed, path, change)
                steps.append(Step(path, target, apply.temp_beside(target, token, number), *change))
        except (SyncdError, OSError) as error:
            result.failed(path, error)
    return steps


def stage(
    workspace: Workspace, links: Links, steps: Sequence[Step], ages: Mapping[str, int], result: Written
) -> Iterator[Step]:
    """Yields the steps that are ready to be swapped in. `ages` says when files were written."""
    contents = workspace.store.read_many([step.new.sha for step in steps if step.new])
    for step in steps:
        content = next(contents) if step.new else b""
        try:
            if step.new and step.new.mode == LINK:
                if links.is_passed_over(step.path):
                    raise NoLinks(step.target)
                text = link_text(links.layout, step.path, step.target, content)
                apply.stage(step, text, to_folder=links.leads_to_folder(step.path))
            elif step.new:
                apply.stage(step, content)
            if is_aged(written := ages.get(step.path, 0)):
                apply.backdate(step, written)
        except (SyncdError, OSError) as error:
            result.failed(step.path, error)
        else:
            yield step
        workspace.progress.advance()


def link_text(layout: Layout, path: str, local: str, stored: bytes) -> bytes:
    if text := local_form(path, stored, local, layout):
        return os.fsencode(text)
    message = f"not written: it links to {stored[:200].decode(errors='replace')}, which is in no root on this machine"
    raise SyncdError(Code.UNSAFE_LINK, message, "restore that root, or remove the link from the repository")


@dataclass
class Writer:
    workspace: Workspace
    state: State
    followed: Mapping[str, str]
    result: Written = field(default_factory=Written)

    def write(self, changes: Changes) -> Written:
        if changes:
            self.workspace.progress.step("Writing files", len(changes))
            if self.state.base:
                recent_writes.note(self.workspace.places.data, self.state.head, self.state.base)
            self.write_all(changes)
        for path in self.result.applied:
            old, new = changes[path]
            if old and new and (placed := self.workspace.layout.owner(path)) and placed.preset.limits:
                self.result.notes += over_read_limit(placed, path, self.workspace.store.read(new.sha))
        return self.result

    def write_all(self, changes: Changes) -> None:
        """Deletions go first, since they make room: for a folder in a file's place, or a name in another case."""
        refused = self._refused_links(changes) | self._waiting_deletions(changes)
        changes = (
            {p: each for p, each in changes.items() if refused.isdisjoint((p, *parents(p)))} if refused else changes
        )
        ages = ages_of(self.workspace.store, self.state.head, self.workspace.layout, changes)
        for deleting in (True, False):
            paths = sorted(path for path, change in changes.items() if (change.new is None) == deleting)
            for start in range(0, len(paths), ROUND):
                self._round(changes, paths[start : start + ROUND], ages)

    def _waiting_deletions(self, changes: Changes) -> set[str]:
        """A folder is not emptied for its name in another case while it would still be in the way of that."""
        staying = respelling.half_renames(self.workspace.layout, self.workspace.rules, changes)
        for old, new in staying.items():
            message = f"its files stay: another machine moved them to {new}, which this disk cannot tell from it"
            remedy = "rename this folder too, or one of the two on a machine that has both"
            self.result.problems.append(Problem(old, Code.NAME_CLASH, message, remedy))
        going = (path for path, change in changes.items() if not change.new) if staying else ()
        return {path for path in going if not staying.keys().isdisjoint(parents(path))}

    def _refused_links(self, changes: Changes) -> set[str]:
        """A folder does not make room for a link that cannot be made here, nor is it emptied through a link for one."""
        layout, refused = self.workspace.layout, set[str]()
        going = with_parents(path for path, change in changes.items() if not change.new)
        for path in going & changes.keys():
            if (new := changes[path].new) and new.mode == LINK and (placed := layout.owner(path)):
                try:
                    if not self.workspace.rules(placed).covers(placed.inner(path), is_folder=True, litter=False):
                        continue
                    link_text(layout, path, placed.local(path), self.workspace.store.read(new.sha))
                    if path in self.followed:
                        message = (
                            f"not written: another machine made it a link, and here it links to {self.followed[path]}"
                        )
                        raise SyncdError(Code.IN_THE_WAY, message, "remove this link, and the other takes its place")
                    if left := first_unknown(placed.local(path), path, going):
                        message = f"not written: another machine made it a link, and its folder here also holds {left}"
                        raise SyncdError(Code.IN_THE_WAY, message, "move or delete that")
                except SyncdError as error:
                    self.result.failed(path, error)
                    refused.add(path)
        return refused

    def _round(self, changes: Changes, paths: list[str], ages: Mapping[str, int]) -> None:
        workspace, state, layout = self.workspace, self.state, self.workspace.layout
        targets = Placement(layout, workspace.rules, self.followed, respells=True)
        if not (steps := place(layout, targets, changes, paths, self.result)):
            return
        _record(workspace, state, Intent(Phase.STAGING, steps))
        try:
            links = Links(workspace.store.trees, workspace.store.tree_of(state.head), layout)
            ready = list(stage(workspace, links, steps, ages, self.result))
            state.copies = dict.fromkeys(self.result.unlinked, 0) | state.copies
            for step in set(steps).difference(ready):
                apply.discard(step.temp)
            apply.flush(ready, targets.made, contents=True)
        except (SyncdError, OSError):
            with contextlib.suppress(OSError):  # the next run may not get far enough to tidy, if the store is damaged
                _tidy(workspace, state, steps)
            raise
        _record(workspace, state, Intent(Phase.SWAPPING, ready))
        made = [step for step in ready if self._swap(step)]
        _conclude(workspace, state, ready, made)
        self.result.applied += [step.path for step in made]

    def _swap(self, step: Step) -> bool:
        placed = self.workspace.layout.owner(step.path)
        assert placed
        try:
            is_locked = placed.inner(step.path) in placed.preset.locked
            if not self._was_relinked(step) and apply.swap(step, agent_locks=is_locked):
                return True
            if self.workspace.rules(placed).covers(placed.inner(step.path)):
                self.result.surprises.append(step.path)
        except (SyncdError, OSError) as error:
            if apply.was_swapped(step):  # an exchange in several calls failed after the one that counts
                return True
            self.result.failed(step.path, error)
        return False

    def _was_relinked(self, step: Step) -> bool:
        """Whether a link leads elsewhere than when it was scanned. Its spelling may differ from the stored one."""
        if not step.old or step.old.mode != LINK:
            return False
        text = local_form(step.path, self.workspace.store.read(step.old.sha), step.target, self.workspace.layout)
        expected = text and system.real_path(os.path.join(os.path.dirname(step.target), text))
        return bool(expected and os.path.exists(expected)) and expected != system.real_path(step.target)


def recover(workspace: Workspace, state: State) -> None:
    """Finishes what a crash interrupted. Steps in a root that is away, as on an unplugged disk, wait for it."""
    for intent in list(filter(None, [state.intent, *state.postponed])):
        here, away = _find_again(workspace, intent.steps)
        if intent in state.postponed:
            if not here and away:
                continue
            state.postponed.remove(intent)
        state.postponed += [Intent(intent.phase, away)] if away else []
        if intent.phase is Phase.SWAPPING:
            trees = workspace.store.trees
            made = [step for step in here if apply.was_swapped(step) and trees.file(state.base, step.path) == step.old]
            _conclude(workspace, state, here, made)
        else:
            _tidy(workspace, state, here)
    _sweep_orphans(workspace, state)


def _sweep_orphans(workspace: Workspace, state: State) -> None:
    """A state that was lost, or a folder that was copied, may have taken the record of temporary files with it."""
    tops = [placed.real for placed in workspace.layout.roots if placed.prefix in state.doubts]
    known = {os.path.basename(each.temp) for each in state.displaced}
    for name, folder in apply.find_temps(tops).items():
        temp = os.path.join(folder, name)
        for local in (temp, swapping.old_name(temp)):
            if name not in known and not apply.discard_if_stored(local, workspace.store.has):
                message = "an interrupted write left it, and it may hold an edit that is saved nowhere"
                workspace.notes.append(Problem(local, Code.LATE_WRITE, message, "take what you need, then delete it"))


def _find_again(workspace: Workspace, steps: list[Step]) -> tuple[list[Step], list[Step]]:
    """A folder that was moved since took its temporary files along. Their names are unique, so they can be found."""
    layout, here, away = workspace.layout, [], []
    folders: dict[str, str] | None = None
    for step in steps:
        if not reading.exists(os.path.dirname(step.temp)):
            if folders is None:
                folders = apply.find_temps(placed.real for placed in layout.roots)
            if folder := folders.get(os.path.basename(step.temp)):
                target, temp = (os.path.join(folder, os.path.basename(each)) for each in (step.target, step.temp))
                step = step._replace(target=target, temp=temp)
            elif (placed := layout.owner(step.path)) and not reading.exists(placed.real):
                away.append(step)
                continue
        here.append(step)
    return here, away


def _conclude(workspace: Workspace, state: State, steps: list[Step], made: list[Step]) -> None:
    """Until the base is durable, the temporary files are the only record of which steps were made."""
    apply.flush(made, contents=False)
    _remember_arrivals(workspace, state, made)
    Base(workspace.store.trees, state).move({step.path: step.new for step in made})
    # Where writers can be seen, a file that has one is kept however long it has waited.
    until = time.time() + displaced.KEEP_SECONDS if len(made) <= _MOST_KEPT or not system.sees_writers else 0
    state.displaced += [Displaced(step.path, step.temp, step.old, until) for step in made if step.old]
    untidy = [step for step in steps if any(map(reading.exists, (step.temp, swapping.old_name(step.temp))))]
    _record(workspace, state, Intent(Phase.TIDYING, untidy) if untidy else None)
    _tidy(workspace, state, untidy)


def _remember_arrivals(workspace: Workspace, state: State, made: list[Step]) -> None:
    """Saved with the base, or a rewrite from a stale copy would go unnoticed after a crash.

    A new file was empty to an agent that looked before it came. Of a root's first files, only memory is counted so.
    """
    layout, base = workspace.layout, Base(workspace.store.trees, state)
    empty = blob_id(b"")
    in_use = {prefix for prefix in layout.by_prefix if base.has(prefix)}
    for path, _, _, old, new in made:
        if not old and (placed := layout.owner(path)) and (placed.prefix in in_use or layout.is_memory(path)):
            old = Entry(FILE, workspace.store.add("blob", b"", empty))
        if not new:
            state.arrivals.pop(path, None)
        elif old and old.sha != new.sha and old.is_file and new.is_file:
            versions = [*state.arrivals.pop(path, [old.sha]), new.sha]
            state.arrivals[path] = versions[:1] + versions[1:][-_REMEMBERED_VERSIONS:]
    lesser = [path for path, shas in state.arrivals.items() if shas[:-1] == [empty] or not layout.is_memory(path)]
    for path in lesser[:-_REMEMBERED_FILES]:
        del state.arrivals[path]


def _tidy(workspace: Workspace, state: State, steps: list[Step]) -> None:
    kept = {os.path.basename(each.temp): each for each in state.displaced}
    stuck = []
    for step in steps:
        try:
            swapping.finish_exchange(step.temp)
            if each := kept.get(os.path.basename(step.temp)):
                if each.temp != step.temp:  # its folder was moved
                    state.displaced[state.displaced.index(each)] = each._replace(temp=step.temp)
                displaced.shelve(each._replace(temp=step.temp), workspace.places.displaced)
            else:
                apply.discard(step.temp)
        except InUse:
            stuck.append(step)
        if step.new is None and (placed := workspace.layout.owner(step.path)):
            apply.prune(step.target, os.path.dirname(placed.real) if placed.preset.disposable else placed.real)
    state.postponed += [Intent(Phase.TIDYING, stuck)] if stuck else []
    # Or a power cut could bring back a temporary file of which there is no record any more.
    apply.flush(steps, contents=False)
    _record(workspace, state, None)


def _record(workspace: Workspace, state: State, intent: Intent | None) -> None:
    state.intent = intent
    workspace.store.save(state)
