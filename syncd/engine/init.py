"""`init`: sets this machine up, then runs the first backup."""

from __future__ import annotations

from dataclasses import replace

from syncd.engine import exposure, setup
from syncd.engine.backup import backup
from syncd.engine.destination_status import cloud_notes
from syncd.engine.manage_roots import discover, take_roots
from syncd.engine.passphrases import Passphrases
from syncd.hosts import agent_hooks
from syncd.model import Report, Verdict
from syncd.places import current_folder
from syncd.roots.given import Given
from syncd.sync.report import NOTHING
from syncd.workspace import Workspace


def init(
    workspace: Workspace,
    remote: str | None,
    confirm: setup.Confirm,
    *,
    machine: str | None = None,
    find_roots: bool = True,
    encrypt_with: Passphrases | None = None,
    confirm_public: setup.Confirm = exposure.never,
) -> Report:
    given = Given.read(workspace.places)
    address = setup.remote_address(workspace, remote) if remote else None
    if encrypt_with:
        from syncd.engine.keys import turn_on

        turn_on(workspace, address, encrypt_with)
    setup.check_machine_name(machine)
    head = setup.read_new(workspace, address, confirm_public) if address else None
    setup.name_machine(workspace, machine)
    if not find_roots:
        workspace.change_config(lambda config: replace(config, discover=False))
    if address and workspace.dropped:  # if nothing is known of the lost config, discovery waits for the remote
        setup.connect(workspace, address, head, confirm)
        address = None
    discover(workspace)
    take_roots(workspace, given)
    if address:
        setup.connect(workspace, address, head, confirm)
    setup.remember_backup_root(workspace, given)
    workspace.note_once(*cloud_notes(workspace, workspace.config.destinations))
    workspace.files.uncovered.remove()  # so that the backup names all of it
    report = backup(workspace, given, cwd=current_folder())
    if report.problems == [NOTHING] and not any(outcome.error for outcome in report.destinations):
        # Setting up comes before there are files, and is no claim that any are safe.
        report = replace(report, verdict=Verdict.OK, problems=[], notes=[*report.notes, NOTHING])
    return replace(report, next_steps=_next_steps(workspace))


def _next_steps(workspace: Workspace) -> list[str]:
    steps = [f"edit {workspace.places.tilde(workspace.places.config)}    (optional)"]
    if not workspace.destinations:
        steps.append("syncd init REMOTE    (keeps a copy off this machine)")
    for agent in agent_hooks.missing(workspace.places):
        steps.append(f"syncd hooks install {agent}    (fresh memory in each conversation, and each task saved)")
    return [*steps, "syncd service install    (saves every change from now on)"]
