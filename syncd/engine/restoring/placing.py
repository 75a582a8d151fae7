"""Decides where a restore puts each root. A repository can suggest a place, but cannot choose it."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from syncd.checks.paths import unsafe_because
from syncd.codes import Code
from syncd.config.names import clashing_root, name_fault
from syncd.errors import SyncdError
from syncd.hosts.homes import homes
from syncd.hosts.presets import PRESETS
from syncd.hosts.private import is_inert
from syncd.model import Problem, Root, Scope, is_within
from syncd.roots.elsewhere import is_by_request, known_place, project_notes, repository_roots, stray_notes
from syncd.roots.given import Given
from syncd.roots.ledgers import ledger_parts
from syncd.roots.manage import check_place, covering_root, removed_names
from syncd.roots.project_ids import project_id_of
from syncd.roots.project_plan import ProjectPlan
from syncd.roots.projects import projects_around
from syncd.roots.renamed import is_superseded, renamed_notes
from syncd.store import records
from syncd.store.alias_records import replaced_roots
from syncd.store.commits import versions_in_history
from syncd.store.queries import commits_since_change, last_changed_by, machines_in
from syncd.store.records import RootRecord
from syncd.system import shell, system
from syncd.text import count, did_you_mean
from syncd.workspace import Workspace

_WORKSPACE_LIBRARY = "openclaw/workspace/.agents/skills"


@dataclass(frozen=True)
class Wishes:
    """What the user said about places."""

    to: Path | None = None
    mapped: Mapping[str, Path] = field(default_factory=dict)
    from_machine: str | None = None
    yes: bool = False
    ask: Callable[[str, Path], bool] = lambda name, path: False


@dataclass
class Placing:
    places: dict[str, Root] = field(default_factory=dict)
    """By path in the repository."""
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)


def place_roots(workspace: Workspace, commit: str, tree: str | None, wishes: Wishes) -> Placing:
    result = Placing()
    listed = list(_sound(repository_roots(workspace, tree), result))
    result.notes += stray_notes(workspace, tree, listed)
    result.notes += renamed_notes(workspace, listed)
    result.problems += _unrecorded(workspace, tree, listed)
    if unknown := sorted(wishes.mapped.keys() - {record.name for record in listed}):
        names = sorted({record.name for record in listed})
        remedy = did_you_mean(unknown[0], names) or f"its roots are: {', '.join(names)}"
        raise SyncdError(Code.NO_SUCH_ROOT, f"the backup has no root `{unknown[0]}`", remedy)
    # A machine that has emptied its own roots is owed no other's.
    recorded = records.roots(workspace.store, tree, empty=True)
    own = [each for each in recorded if _is_namesake(workspace, each)]
    not_taken = workspace.left_out_of(tree).takes_nothing_of
    chosen = _chosen_machine(workspace, [*(each for each in listed if not not_taken(each.path)), *own], wishes, result)
    heir = chosen if own or wishes.from_machine or not _still_shares(workspace, commit, listed) else None
    if chosen == workspace.machine.folder and not (wishes.to or wishes.from_machine):
        _tell_of_predecessors(workspace, commit, tree, listed, result)
    in_projects = {} if wishes.to else _project_places(workspace, tree)
    waiting: list[RootRecord] = []
    sources = {record.name: chosen for record in listed if chosen and _machine_of(record) == chosen}
    in_use = {*wishes.mapped, *(root.name for root in workspace.config.roots)} - sources.keys()
    wanted = [record for record in listed if record.name in in_use or not is_superseded(record, listed, heir)]
    replaced = set() if wishes.to else replaced_roots(workspace.store, tree) - in_use
    wanted = [record for record in wanted if record.path not in replaced and not not_taken(record.path)]
    for record in listed:
        if record.name in wishes.mapped and _machine_of(record) is None and not_taken(record.path):
            message = f"not restored to {wishes.mapped[record.name]}: this machine leaves it out"
            result.problems.append(Problem(record.path, Code.LEFT_OUT, message, "name it with --only too"))
    for record in () if wishes.to else recorded:
        if chosen and _machine_of(record) == chosen and (wishes.from_machine or record in own):
            _pass_over_shared(workspace, commit, record, wanted, result)
    for record in _by_precedence(workspace, commit, wanted):
        is_chosen = _machine_of(record) in (None, sources.get(record.name, workspace.machine.folder))
        clash = clashing_root(record.name, result.places.values())
        try:
            if wishes.to:
                name = record.name if is_chosen and not clash else record.path
                _take(result, record, _root(record, wishes.mapped.get(name) or wishes.to / name), [])
            elif is_chosen and _is_unasked(workspace, record, wishes) and not _needs_place(record):
                if root := in_projects.get(record.path):
                    result.places[record.path] = root
                elif is_by_request(record):
                    message = "not restored: it belongs to a backup folder"
                    result.notes.append(Problem(record.path, Code.BY_REQUEST, message, _map(record) + " or --to DIR"))
                else:
                    waiting.append(record)
            elif is_chosen and (clash or clashing_root(record.name, _others(workspace, record))):
                raise SyncdError(
                    Code.NAME_CLASH, "not restored: another root has its name", "use `syncd restore --to DIR`"
                )
            elif is_chosen and (root := _place(workspace, record, wishes, result)):
                staying = [] if root in workspace.config.roots else _others(workspace, record)
                _take(result, record, root, [each for each in staying if each.name not in wishes.mapped])
        except SyncdError as error:
            result.problems.append(replace(error.problem, path=record.path))
    removed = removed_names(workspace)
    result.notes += project_notes(workspace, tree, [record for record in waiting if record.name not in removed])
    return result


def _pass_over_shared(
    workspace: Workspace, commit: str, own: RootRecord, wanted: list[RootRecord], result: Placing
) -> None:
    """Other machines may go on with a shared root that the chosen one has left for its own, and not gone back to."""
    shared = next((record for record in wanted if record.path == own.name), None)
    if not shared or shared.path in workspace.layout.by_prefix:
        return
    changed = last_changed_by(workspace.store, commit, own.machine or "", [own.path, shared.path])
    if any(is_within(path, own.path) for path in changed):
        wanted.remove(shared)
        message = f"not restored: {own.machine} has a root of its own under this name"
        result.notes.append(Problem(shared.path, Code.ROOT_RENAMED, message, "`syncd restore --to DIR` writes both"))


def _by_precedence(workspace: Workspace, commit: str, listed: list[RootRecord]) -> list[RootRecord]:
    """Shared roots first. Of two names for one place the newer wins, or if no record says which, the later changed."""
    places = Counter(record.place for record in listed if record.place.startswith("~/"))

    def commits_since(record: RootRecord) -> int:
        return commits_since_change(workspace.store, commit, record.path) if places[record.place] > 1 else 0

    return sorted(listed, key=lambda record: (record.path != record.name, bool(record.renamed), commits_since(record)))


def _unrecorded(workspace: Workspace, tree: str | None, listed: list[RootRecord]) -> Iterator[Problem]:
    known = {records.root_record_path(record.path) for record in listed}
    for path in records.damaged_root_records(workspace.store, tree):
        if path not in known:
            remedy = "the next commit of a machine that has that root mends it; `git clone` gives its files"
            yield Problem(path, Code.DAMAGED_RECORD, "a root is not restored: its record cannot be read", remedy)


def _others(workspace: Workspace, record: RootRecord) -> list[Root]:
    return [root for root in workspace.config.roots if root.name != record.name]


def _take(result: Placing, record: RootRecord, root: Root, staying: list[Root]) -> None:
    """A folder serves one root. A second one there would be passed over, and get none of its files."""
    real = system.real_path(root.path)
    for other in (*result.places.values(), *staying):
        if system.real_path(other.path) == real:
            message = f"not restored: {root.path} is the place of the root {other.name}"
            raise SyncdError(Code.SAME_FOLDER, message, _map(record))
    result.places[record.path] = root


def _project_places(workspace: Workspace, tree: str | None) -> dict[str, Root]:
    """Where the projects that are on this machine want their roots. `discover` places ledgers, and what is renamed."""
    plan = ProjectPlan(workspace, tree, None, adds=True).everywhere()
    if memory := Given.read(workspace.places).memory:
        plan.take(projects_around(plan, memory.parent.parent if memory.parent.name == ".superagent" else memory.parent))
    taken = {root.path for root in workspace.config.roots}
    fresh = (root for root in plan.added if root.project and root.path not in taken and not ledger_parts(root.name))
    return {root.name: root for root in fresh if root.scope is Scope.SHARED}


def _is_unasked(workspace: Workspace, record: RootRecord, wishes: Wishes) -> bool:
    return record.name not in wishes.mapped and all(root.name != record.name for root in workspace.config.roots)


def _needs_place(record: RootRecord) -> bool:
    """Whether a restore that leaves it out is incomplete."""
    return not project_id_of(record.name) and not is_by_request(record)


def _sound(listed: list[RootRecord], result: Placing) -> Iterator[RootRecord]:
    for record in listed:
        in_place = record.path in (record.name, f"machines/{_machine_of(record)}/{record.name}")
        if in_place and not name_fault(record.name) and not unsafe_because(record.path):
            yield record
        else:
            result.problems.append(Problem(record.path, Code.UNSAFE_PATH, "not restored: no root may have this name"))


def _machine_of(record: RootRecord) -> str | None:
    return record.path.split("/")[1] if record.path.startswith("machines/") else None


def _is_namesake(workspace: Workspace, record: RootRecord) -> bool:
    """Whether it is a root of this machine's own, or of one that had its name."""
    folder, machine = _machine_of(record), workspace.machine
    return folder is not None and (folder == machine.folder or record.machine == machine.name)


def _still_shares(workspace: Workspace, commit: str, listed: list[RootRecord]) -> bool:
    """Whether this machine, or an earlier one of its name, may use a root that another has made its own."""
    left, machine = {record.path for record in listed if record.renamed}, workspace.machine
    if not left.isdisjoint(workspace.layout.by_prefix):
        return True
    makers = machines_in(workspace.store, [commit]) if left else ()
    return any(name == machine.name and identity != machine.id for name, identity in makers)


def _chosen_machine(workspace: Workspace, listed: list[RootRecord], wishes: Wishes, result: Placing) -> str | None:
    """Whose machine-scope roots to take: the one named, the one with this machine's name, or the only one."""
    names = {folder: record.machine or folder for record in listed if (folder := _machine_of(record))}
    wanted = wishes.from_machine or workspace.machine.name
    matches = [folder for folder, name in names.items() if wanted in (folder, name)]
    if not wishes.from_machine:
        matches = [workspace.machine.folder] if workspace.machine.folder in names else matches or list(names)
    if len(matches) == 1:
        return matches[0]
    remedy = "choose with --from-machine: " + ", ".join(sorted(names))
    if wishes.from_machine and names:
        raise SyncdError(Code.NO_SUCH_MACHINE, f"`{wanted}` does not name one machine with roots of its own", remedy)
    if names and not wishes.to:
        # Under one name they are one machine that was set up several times, and it is owed its files.
        findings = result.problems if len({names[folder] for folder in matches}) == 1 else result.notes
        findings.append(Problem("machines", Code.WHICH_MACHINE, "several machines have roots of their own", remedy))
    return None


def _tell_of_predecessors(
    workspace: Workspace, commit: str, tree: str | None, listed: list[RootRecord], result: Placing
) -> None:
    """A machine that was set up again, and has saved roots of its own since, is still owed what it had before."""
    machine, trees = workspace.machine, workspace.store.trees
    own = f"machines/{machine.folder}"
    earlier = [
        each for each in listed if each.machine == machine.name and _machine_of(each) not in (None, machine.folder)
    ]
    versions = versions_in_history(workspace.store, commit, [own]) if earlier else set()
    paths = {path for path, _ in versions}
    for record in earlier:
        files = trees.walk(trees.get(tree, record.path), f"{own}/{record.name}")
        if unknown := {path for path, entry in files if (path, entry.sha) not in versions}:
            message = f"not restored: an earlier {machine.name} saved {count(len(unknown), 'file')} there"
            if unknown <= paths:
                remedy = "other versions are here; `syncd restore --to DIR` writes them all"
                result.notes.append(Problem(record.path, Code.EARLIER_MACHINE, message, remedy))
            else:
                remedy = f"run the command again with --from-machine {_machine_of(record)}"
                result.problems.append(Problem(record.path, Code.EARLIER_MACHINE, message, remedy))


def _root(record: RootRecord, path: Path) -> Root:
    scope = Scope.SHARED if record.path == record.name else Scope.MACHINE
    return Root(record.name, path, record.kind, scope, record.preset if record.preset in PRESETS else None)


def _place(workspace: Workspace, record: RootRecord, wishes: Wishes, result: Placing) -> Root | None:
    own = next((root for root in workspace.config.roots if root.name == record.name), None)
    if path := wishes.mapped.get(record.name):
        check_place(workspace, path, must_exist=False, is_mapped=True)
        around = covering_root(workspace, path)
        if around and around.root.name not in wishes.mapped and (own is None or own.path != path):
            message = f"not restored: {path} is in the place of the root {around.root.name}"
            raise SyncdError(Code.SAME_FOLDER, message, _map(record))
        if own is None:
            return _root(record, path)
        return own if own.path == path else replace(own, path=path, project=None)
    if own and own.scope is Scope.SHARED and _machine_of(record) and not wishes.from_machine:
        place = shell.quote(workspace.places.tilde(own.path))
        remedy = f"run `syncd add {place} --scope machine`, or `syncd restore --to DIR`"
        raise SyncdError(Code.NAME_CLASH, "not restored: a shared root has its name here", remedy)
    if own:
        return own
    if record.name in removed_names(workspace):
        return None
    if known := known_place(workspace, record):
        if workspace.skips(known.path):
            return None
        return known if record.path == record.name else replace(known, scope=Scope.MACHINE)
    return _root(record, _suggested(workspace, record, wishes))


def _suggested(workspace: Workspace, record: RootRecord, wishes: Wishes) -> Path:
    inner = record.place.removeprefix("~/")
    if not record.place.startswith("~/") or unsafe_because(inner):
        raise SyncdError(Code.NEEDS_PLACE, "not restored: it has no place under the home folder", _map(record))
    path = workspace.places.home / inner
    chosen = inner.removesuffix("/.agents/skills") if record.preset == _WORKSPACE_LIBRARY else inner
    is_hidden = any(name.startswith(".") or name.lower() in system.unseen_folders for name in chosen.split("/"))
    is_plain = (not is_hidden or _is_in_agents_home(workspace, chosen)) and not os.path.lexists(path)
    is_plain = is_plain and Path(system.real_path(path)) == Path(system.real_path(workspace.places.home), inner)
    if not ((wishes.yes and is_plain) or wishes.ask(record.name, path)):
        why = "needs confirming" if is_plain else "is hidden or exists already"
        raise SyncdError(
            Code.NEEDS_PLACE,
            f"not restored: its suggested place, {record.place}, {why}",
            _map(record) + " or --yes" * is_plain,
        )
    check_place(workspace, path, must_exist=False)
    return path


def _is_in_agents_home(workspace: Workspace, inner: str) -> bool:
    """Whether a place under `~` is one for the user's own files, in the home of a well-known agent."""
    path = workspace.places.home / inner
    known = homes(workspace.places, workspace.config.homes, wanted=inner.removeprefix("."))
    home = max((each for each in known if path.is_relative_to(each.path)), key=lambda each: each.path, default=None)
    return home is not None and home.agent.own is not None and is_inert(home, path.relative_to(home.path))


def _map(record: RootRecord) -> str:
    return f"run the command again with --map {shell.quote(record.name + '=PATH')}"
