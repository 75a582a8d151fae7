"""`init`, `restore`, `move` and `export`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from syncd.api._destinations import ConfirmPublic, ConfirmPush, public_question, push_question
from syncd.api._keys import AskPassphrase, unshown_key
from syncd.api._report import BackupResult, backup_result
from syncd.api._shared import OPTIONAL, enter, items_of, open_workspace
from syncd.config import Choice
from syncd.destinations.vault.keyring import is_encrypted
from syncd.engine.passphrases import Passphrases
from syncd.model import Report
from syncd.places import Places
from syncd.progress import Progress
from syncd.text import nfc
from syncd.workspace import Workspace


@dataclass
class SetupResult(BackupResult):
    recovery_key: str | None = field(default=None, repr=False, metadata=OPTIONAL)
    """Set from when encryption is turned on until `forget_recovery_key` is called."""
    restore_from: str | None = field(default=None, metadata=OPTIONAL)
    """The location to write down beside the recovery key."""


@dataclass
class ExportResult:
    path: Path
    commit: str
    may_hold_secrets: bool


def init(
    remote: str | Path | None = None,
    *,
    encrypt: bool = False,
    machine: str | None = None,
    discover: bool = True,
    confirm_push: ConfirmPush | None = None,
    confirm_public: ConfirmPublic | None = None,
    ask_passphrase: AskPassphrase | None = None,
    places: Places | None = None,
    progress: Progress | None = None,
) -> SetupResult:
    """Finds the agents' folders, saves them, and syncs with a remote. It is safe to repeat."""
    import syncd.engine.init
    from syncd.engine.setup import leaving_nothing

    places = places or Places.find()
    with leaving_nothing(places), open_workspace(places, progress, machine=machine) as workspace:
        report = syncd.engine.init.init(
            workspace,
            str(remote) if remote else None,
            push_question(workspace, confirm_push),
            machine=machine,
            find_roots=discover,
            encrypt_with=Passphrases(places, ask_passphrase) if encrypt else None,
            confirm_public=public_question(confirm_public),
        )
    return _result(workspace, report)


def restore(
    source: str | Path | None = None,
    *,
    to: str | Path | None = None,
    at: str | None = None,
    root_paths: Mapping[str, str | Path] | None = None,
    from_machine: str | None = None,
    machine: str | None = None,
    dry_run: bool = False,
    only: str | Sequence[str] | None = None,
    except_: str | Sequence[str] | None = None,
    join: bool = True,
    accept_places: bool = False,
    confirm_place: Callable[[str, Path], bool] | None = None,
    confirm_public: ConfirmPublic | None = None,
    ask_passphrase: AskPassphrase | None = None,
    places: Places | None = None,
    progress: Progress | None = None,
) -> BackupResult:
    """Sets this machine up from a remote or a backup folder. With no source, it puts back what was deleted.

    `root_paths` says where roots go, by name. For the others the backup may suggest a place: `accept_places` takes
    those that are under home, new and not hidden, and without it `confirm_place` is asked about each.

    `only` and `except_` are patterns for roots, projects and skills. Giving either replaces this machine's whole
    choice, so `only=[]` takes everything again. Without `join` nothing is asked, or ever sent to the source.
    """
    import syncd.engine.restore
    from syncd.engine.restoring.placing import Wishes

    def confirm(name: str, path: Path) -> bool:
        return confirm_place is not None and not (accept_places or dry_run) and confirm_place(name, path)

    def patterns(given: str | Sequence[str] | None) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(nfc, [given] if isinstance(given, str) else given or ())))

    places = enter(places)
    accept_places = accept_places or not join
    mapped = {nfc(name): places.expand(path) for name, path in (root_paths or {}).items()}
    wishes = Wishes(places.expand(to) if to else None, mapped, from_machine, accept_places, confirm)
    request = syncd.engine.restore.Request(
        str(source) if source else None,
        wishes,
        at,
        machine,
        dry_run,
        ask_passphrase if join else None,
        public_question(confirm_public),
        None if only is None and except_ is None else Choice(patterns(only), patterns(except_)),
        join,
    )
    return backup_result(syncd.engine.restore.restore(places, progress or Progress(), request))


def move(
    remote: str | Path,
    *,
    encrypt: bool = False,
    without: str | Path | Sequence[str | Path] = (),
    keep_current: bool = False,
    confirm_public: ConfirmPublic | None = None,
    ask_passphrase: AskPassphrase | None = None,
    places: Places | None = None,
    progress: Progress | None = None,
) -> SetupResult:
    """Moves to a new remote, or follows another machine's move. `without` drops targets from the whole history."""
    import syncd.engine.move

    if keep_current and not without:
        raise ValueError("keep_current goes with without")
    with open_workspace(places, progress, create=False) as workspace:
        workspace.require_history()
    with open_workspace(places, progress) as workspace:
        targets, public = tuple(items_of(without)), public_question(confirm_public)
        request = syncd.engine.move.Request(str(remote), encrypt, targets, keep_current, public)
        report = syncd.engine.move.move(workspace, request, Passphrases(workspace.places, ask_passphrase))
    return _result(workspace, report)


def export(folder: str | Path, *, places: Places | None = None, progress: Progress | None = None) -> ExportResult:
    """Writes this machine's history to a folder as a plain git repository, with the files checked out."""
    import syncd.engine.export

    with open_workspace(places, progress, create=False) as workspace:
        path = workspace.places.expand(folder)
        return ExportResult(path, syncd.engine.export.export(workspace, path), is_encrypted(workspace.places))


def _result(workspace: Workspace, report: Report) -> SetupResult:
    recovery_key, restore_from = unshown_key(workspace)
    return SetupResult(**vars(backup_result(report)), recovery_key=recovery_key, restore_from=restore_from)
