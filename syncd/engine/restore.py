"""`restore`: sets a machine up from a backup, writes a backup out to a folder, or puts back what was deleted."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from syncd.checks.verdict import decide
from syncd.codes import Code
from syncd.config import Choice, Config
from syncd.destinations.deadline import Deadline
from syncd.destinations.opening import Encrypted
from syncd.destinations.plain import location_of
from syncd.destinations.vault import keyring
from syncd.disks import Disks
from syncd.engine import exposure, news, setup
from syncd.engine.history.points import commits_at
from syncd.engine.passphrases import Passphrases
from syncd.engine.restoring import choosing
from syncd.engine.restoring.artifacts import artifact_notes
from syncd.engine.restoring.copied_aliases import copy_aliases
from syncd.engine.restoring.copy_out import copy_out, left_alone
from syncd.engine.restoring.heads import fetch_heads, merge_heads
from syncd.engine.restoring.implied import with_given
from syncd.engine.restoring.placing import Placing, Wishes, place_roots
from syncd.engine.restoring.reading import Reading, source_address, tell_of_unsaved
from syncd.engine.restoring.redacted import with_copies
from syncd.errors import SyncdError
from syncd.files.contents import make_room
from syncd.files.layout import prefix_of
from syncd.model import Address, Depth, News, Outcome, Problem, Report, Role, Root
from syncd.places import Places, current_folder
from syncd.progress import Progress
from syncd.roots.elsewhere import tell_profiles_apart
from syncd.roots.manage import add_roots
from syncd.roots.uncovered import unused_workspaces
from syncd.state.lost_settings import UNKNOWN
from syncd.store.commits import descends, merge_base
from syncd.store.records import held_at, without_artifacts
from syncd.sync import machines, proof
from syncd.sync.forgotten import returned_notes
from syncd.sync.left_out import keep_what_begins_here, left_out_notes
from syncd.sync.plugins import missing_notes
from syncd.sync.report import Saved, conflict_notes, public_notes
from syncd.sync.several_heads import tree_at
from syncd.sync.targets import Remote
from syncd.system import shell
from syncd.workspace import Workspace


@dataclass(frozen=True)
class Request:
    source: str | None
    wishes: Wishes
    at: str | None = None
    machine: str | None = None
    dry_run: bool = False
    ask: Callable[[str], str] | None = None
    """Prompts for a passphrase, if the source turns out to need one. None where there is no terminal."""
    confirm_public: setup.Confirm = exposure.never
    choice: Choice | None = None
    """None keeps this machine's."""
    joins: bool = True
    """If not, the source never becomes a destination, so nothing on this machine can send anything to it."""

    @property
    def only_copies(self) -> bool:
        """A past state is never joined: the next sync would undo it here, or impose it on every machine."""
        return bool(self.wishes.to or self.at or self.dry_run)


def restore(places: Places, progress: Progress, request: Request) -> Report:
    choosing.check_patterns(request.choice or Choice())
    if not request.joins and not request.source:
        raise SyncdError(Code.USAGE, "--no-join needs a source", "give the remote or the backup folder")
    if request.source:
        _require_answer(places, location_of(request.source, places))
        address = source_address(request.source, places, joining=not request.only_copies)
        passphrases = Passphrases(places, request.ask)
        reading = Reading(passphrases, request.wishes.from_machine, not request.only_copies, keys=keyring.find(places))
        if not (passphrases.is_given or _must_be_vault(places, address, request)):
            with contextlib.suppress(Encrypted):
                return _from_source(places, progress, address, request, reading)
        return _from_source(places, progress, address, request, replace(reading, expects_vault=True))
    from syncd.engine import holds

    writes = not request.only_copies and places.store.exists()
    with Workspace(places, progress, create=writes, name=request.machine) as workspace:
        head = workspace.require_history().head
        assert head
        if request.only_copies or request.wishes.from_machine:
            tell_of_unsaved(workspace, machines.other_machines(workspace), request.wishes.from_machine)
        if request.only_copies:
            tips = _past(workspace, [head], request.at)
            _choose_for_copy(workspace, tips, request)
            report = _copy(workspace, tips[0], tree_at(workspace, tips), proof.STORE, request)
            return report if request.wishes.to or request.at else _with_holds(workspace, report)
        choosing.require_matches(workspace, [head], request.choice)
        choosing.remember(workspace, request.choice)
        if request.wishes.mapped:  # a root may be about to leave its folder
            holds.save_edits(workspace)
            head = workspace.require_history().head or head
        placing = _place(workspace, head, request.wishes)
        saved = holds.put_back(workspace)
        if not request.wishes.mapped and not request.wishes.yes:  # asked only to put things back
            placing.notes, placing.problems = placing.notes + placing.problems, []
        return _report(workspace, placing, saved, [Outcome(proof.STORE, Depth.RESTORED)], [])


def _require_answer(places: Places, location: str) -> None:
    """Comes before anything else touches the source's disk, and leaves no note of it."""
    if (disks := Disks([places.home])).is_far(location):
        config = Config()
        with contextlib.suppress(SyncdError):  # a broken config stops no copy
            config = _config_in_force(places)
        # On Windows the lock in it cannot be removed until the child that knocked has ended.
        with tempfile.TemporaryDirectory(prefix="syncd-", ignore_cleanup_errors=True) as folder:
            source = Address("origin", location, Role.REMOTE)
            Deadline(source, Path(folder), config.network_timeout, disks).require_answer()


def _must_be_vault(places: Places, address: Address, request: Request) -> bool:
    """An encrypted machine may write out a plain repository, but not one that stands where its vault was."""
    if request.wishes.to and not keyring.is_encrypted(places):
        return False
    with Workspace(places, create=False) as workspace:
        config = workspace.config
        is_own = any(workspace.identities.are_same(each.location, address.location) for each in config.destinations)
    return (config.encryption or keyring.is_encrypted(places)) and (is_own or not request.wishes.to)


def _config_in_force(places: Places) -> Config:
    with Workspace(places, create=False) as workspace:
        return workspace.config


def _from_source(places: Places, progress: Progress, address: Address, request: Request, reading: Reading) -> Report:
    if request.only_copies:
        with _throwaway(places, progress, request) as workspace:
            heads = _past(workspace, fetch_heads(workspace, address, reading), request.at)
            commit = merge_heads(workspace, heads)
            _choose_for_copy(workspace, [commit], request)
            tell_profiles_apart(workspace, tree := workspace.store.tree_of(commit))
            return _copy(workspace, commit, tree, address.name, request)

    def check(workspace: Workspace, heads: list[str]) -> None:
        if heads:
            choosing.require_matches(workspace, [*heads, workspace.store.peek().head], request.choice)

    with setup.leaving_nothing(places), Workspace(places, progress, name=request.machine) as workspace:
        return _join(workspace, address, request, replace(reading, check=check))


def _choose_for_copy(workspace: Workspace, commits: list[str], request: Request) -> None:
    """Nothing is remembered. What this machine leaves out has no bearing on a folder that is only written."""
    choosing.require_matches(workspace, commits, request.choice)
    workspace.own_choice = (request.choice or Choice()) if request.wishes.to else request.choice


@contextlib.contextmanager
def _throwaway(places: Places, progress: Progress, request: Request) -> Iterator[Workspace]:
    """A data folder of its own, so that this machine's store and config stay as they are."""
    config = Config() if request.wishes.to else _config_in_force(places)
    with (
        tempfile.TemporaryDirectory(prefix="syncd-") as folder,
        Workspace(replace(places, config_dir=Path(folder), data=Path(folder)), progress) as workspace,
    ):
        workspace.change_config(lambda _: config)
        setup.name_machine(workspace, request.machine)
        yield workspace


def _past(workspace: Workspace, heads: list[str], at: str | None) -> list[str]:
    if at is None:
        return heads
    found, errors = [], []
    for head in heads:
        try:
            found += commits_at(workspace.store, head, at)
        except SyncdError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    return found


def _copy(workspace: Workspace, commit: str, tree: str | None, source: str, request: Request) -> Report:
    placing = place_roots(workspace, commit, tree, with_given(workspace, tree, request.wishes))
    copied = copy_out(workspace, commit, placing.places, dry_run=request.dry_run)
    problems = workspace.problems + placing.problems + copied.problems
    notes = [*dict.fromkeys(workspace.notes), *placing.notes, *copied.notes, *conflict_notes(workspace, tree)]
    if request.wishes.to or request.at:
        remedy = (
            "restore into an empty folder with --to" if request.wishes.to else "`syncd rollback --at` replaces a file"
        )
        problems += [left_alone(path, remedy) for path in copied.differing]
    else:
        notes += [Problem(path, Code.DIFFERS, "differs here; both versions would be kept") for path in copied.differing]
    if not request.wishes.to:
        notes += [*missing_notes(workspace, tree), *left_out_notes(workspace, tree)]
    for each in () if request.dry_run else copy_aliases(workspace, tree, placing.places.values(), request.wishes.to):
        (notes if each.path in placing.places else problems).append(each)
    if request.dry_run:
        notes.append(Problem("", Code.DRY_RUN, f"nothing was written; {len(copied.applied):,} of the files would be"))
    writes = bool(request.wishes.to) and not request.dry_run
    problems, notes = with_copies(workspace, tree, placing.places, problems, notes, write=writes)
    steps = []
    if request.at and request.source and not request.wishes.to and not request.dry_run:
        notes.append(Problem("", Code.NOT_JOINED, "this is a past state, so this machine has not joined"))
        steps = [f"syncd restore {shell.quote(request.source)}    (joins, and brings the files up to date)"]
    outcomes = [Outcome(source, Depth.RESTORED)]
    has_files = bool(copied.files or copied.differing) or _has_waiting(problems + notes)
    verdict = decide(has_files=has_files, problems=problems, destinations=outcomes)
    return Report(
        verdict, commit, copied.files, copied.bytes, list(placing.places.values()), outcomes, problems, notes, steps
    )


def _with_holds(workspace: Workspace, report: Report) -> Report:
    from syncd.engine import holds
    from syncd.sync.unsaved import find_unsaved

    held = [hold.problem for hold in find_unsaved(workspace).holds if hold.kind in holds.HOLDS]
    return replace(report, notes=[replace(hold, remedy="it would be put back") for hold in held] + report.notes)


def _join(workspace: Workspace, address: Address, request: Request, reading: Reading) -> Report:
    from syncd.engine import holds
    from syncd.engine.manage_projects import adopt_current
    from syncd.engine.manage_roots import discover
    from syncd.sync.aliases import remove_withdrawn_aliases
    from syncd.sync.cycle import Cycle
    from syncd.tasks.narrator import TaskNarrator

    joins = request.joins and address.role is Role.REMOTE
    if not request.joins:
        _refuse_joined(workspace)
    if joins:
        address = setup.remote_address(workspace, address.location)
        exposure.look_again(workspace, address)
    heads = fetch_heads(workspace, address, reading)
    if joins:
        exposure.require_consent(workspace, address, request.confirm_public)
    if address.role is Role.FOLDER:
        workspace.notes += artifact_notes(workspace, address, heads)
        heads = [without_artifacts(workspace.store, head) for head in heads]
    else:
        _refuse_rewritten(workspace, address, heads[0])
    setup.name_machine(workspace, request.machine)
    workspace.give_up(UNKNOWN.name)  # the backup says what was covered
    choosing.remember(workspace, request.choice)
    with workspace.locked() as state:
        fork = merge_base(workspace.store, state.head, heads[0]) if state.head else None
        keep_what_begins_here(workspace, state, *map(workspace.store.tree_of, (fork or heads[0], state.head)))
    held_in = holds.save_edits(workspace)
    commit = merge_heads(workspace, heads)
    tell_profiles_apart(workspace, workspace.store.tree_of(commit))
    with workspace.locked() as state:
        remove_withdrawn_aliases(workspace, state)
    if cwd := current_folder():
        adopt_current(workspace, cwd)
    placing = _place(workspace, commit, request.wishes)
    if joins:
        setup.set_destination(workspace, address)
    if address.role is Role.REMOTE:
        workspace.known_of(address).history.update(seen=heads[0])
    discover(workspace)
    saved = holds.put_back(workspace, held_in)
    steps = ["syncd service install    (keeps this machine in step from now on)"]
    if not request.joins:
        message = "this machine has not joined: what changes here is not sent there"
        placing.notes.append(Problem("", Code.NOT_JOINED, message, "the same command brings it up to date"))
        steps = []
    elif joins and all(each.code != Code.COPY_INCOMPLETE for each in workspace.problems):
        cycle = Cycle(workspace, TaskNarrator(workspace), drills=False, recall=_unless_remote, saved=saved)
        cycle.deliver()
        placing.notes += public_notes(workspace)
        saved = cycle.saved
        placing.problems += [o.error for target, o in cycle.outcomes.items() if isinstance(target, Remote) and o.error]
    elif not workspace.destinations:
        steps.insert(
            0, f"syncd destination add folder {shell.quote(address.location)} --folder    (goes on backing up there)"
        )
    return _report(workspace, placing, saved, [Outcome(address.name, Depth.RESTORED)], steps)


def _refuse_joined(workspace: Workspace) -> None:
    """Its next sync would send what it has taken in, and its edits."""
    if remote := workspace.config.remote:
        remedy = f"leave out --no-join, or first run `syncd destination remove {shell.quote(remote.name)}`"
        raise SyncdError(Code.OTHER_REMOTE, f"this machine has joined {remote.location} already", remedy)


def _refuse_rewritten(workspace: Workspace, address: Address, head: str) -> None:
    if (seen := workspace.known_of(address).seen) and not descends(workspace.store, head, seen):
        remedy = "run `syncd sync --rejoin`"
        if not workspace.config.remote:
            remedy = "restore in a new home, or write its files out with --to DIR"
        raise SyncdError(Code.HISTORY_REWRITTEN, "its history was rewritten", remedy, address.location)


def _unless_remote(target: proof.Target, commit: str | None) -> Outcome | None:
    """A restore talks to its source alone. The verdict that it leaves goes by what was last learnt of the others."""
    from syncd.engine.destination_status import copy_of

    return None if isinstance(target, Remote) else copy_of(target, commit).outcome


def _place(workspace: Workspace, commit: str, wishes: Wishes) -> Placing:
    """Makes the roots. Another machine's own files are copied in; all others arrive by the next `sync_disk`."""
    tree = workspace.store.tree_of(commit)
    placing = place_roots(workspace, commit, tree, with_given(workspace, tree, wishes))
    others: dict[str, Root] = {}
    for path, root in placing.places.items():
        own = prefix_of(root, workspace.machine)
        is_in_use = root in workspace.config.roots and workspace.store.trees.get(tree, own)
        if path != own and (wishes.from_machine or not is_in_use):
            others[path] = root
    copied = copy_out(workspace, commit, others)
    placing.problems += copied.problems
    placing.notes += [
        left_alone(path, "`syncd restore --to DIR` writes the other version") for path in copied.differing
    ]
    new: dict[str, Root] = {}
    folders = []
    for path, root in placing.places.items():
        entry = held_at(workspace.store, tree, path)
        if root not in workspace.config.roots and entry:
            folders.append((root.path, entry))
            new[root.name] = root
    if moved := [root for root in workspace.config.roots if root.name in new]:
        workspace.change_config(
            lambda config: replace(config, roots=tuple(each for each in config.roots if each not in moved))
        )
    add_roots(workspace, new.values())
    for place, entry in folders:  # last, or a restore that is run again would find its suggested place taken
        make_room(place, entry)
    return placing


def _report(workspace: Workspace, placing: Placing, saved: Saved, outcomes: list[Outcome], steps: list[str]) -> Report:
    problems = workspace.problems + placing.problems + saved.problems
    tree, is_putting_back = workspace.store.tree_of(saved.commit), outcomes[0].name == proof.STORE
    notes = [*workspace.notes, *placing.notes, *saved.notes, *conflict_notes(workspace, tree)]
    notes += [*missing_notes(workspace, tree), *unused_workspaces(workspace), *returned_notes(workspace, tree)]
    notes += left_out_notes(workspace, tree)
    if not is_putting_back:  # an agent does not find what its alias led to
        problems += [note for note in notes if note.code is Code.ALIAS_NOT_MADE]
        notes = [note for note in notes if note not in problems]
    problems, notes = with_copies(workspace, tree, placing.places, problems, notes, only_own=is_putting_back)
    roots = [placed.root for placed in workspace.layout.roots]
    has_files = saved.has_files or _has_waiting(problems + notes)
    verdict = decide(has_files=has_files, problems=problems, destinations=outcomes)
    notes = list(dict.fromkeys(notes))
    report = Report(verdict, saved.commit, saved.files, saved.bytes, roots, outcomes, problems, notes, steps)
    if not is_putting_back:
        return report
    return replace(report, news=News(written=news.assets(workspace.store, saved.commit, saved.commit, saved.applied)))


def _has_waiting(findings: list[Problem]) -> bool:
    """Roots that only wait for a place or for their project were read from the backup, so that is no FAIL."""
    return any(finding.code in (Code.NEEDS_PLACE, Code.PROJECT_WAITS, Code.REDACTED) for finding in findings)
