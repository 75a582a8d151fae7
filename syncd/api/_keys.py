"""The keys of an encrypted setup."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from syncd.api._shared import OPTIONAL, open_workspace, without_passwords
from syncd.destinations.vault import keyring
from syncd.engine.passphrases import Passphrases
from syncd.model import Problem
from syncd.places import Places
from syncd.progress import Progress
from syncd.text import hide_passwords
from syncd.workspace import Workspace

AskPassphrase = Callable[[str], str]
"""Takes a question, and returns what was typed."""


@dataclass
class KeyResult:
    epoch: int
    recovery_key: str | None = field(repr=False)
    """Set until `forget_recovery_key` is called."""
    problems: list[Problem]
    notes: list[Problem]
    restore_from: str | None = field(default=None, metadata=OPTIONAL)
    """The location to write down beside the recovery key."""


def change_passphrase(
    *, ask_passphrase: AskPassphrase | None = None, places: Places | None = None, progress: Progress | None = None
) -> KeyResult:
    """Sets a new passphrase. The old one is not needed, and the recovery key stays valid."""
    from syncd.engine import keys

    with open_workspace(places, progress, create=False) as workspace:
        return _result(workspace, keys.change_passphrase(workspace, Passphrases(workspace.places, ask_passphrase)))


def unlock(
    *,
    other_vault: bool = False,
    ask_passphrase: AskPassphrase | None = None,
    places: Places | None = None,
    progress: Progress | None = None,
) -> KeyResult:
    """Gives this machine the current keys. `other_vault` changes over to a remote that holds a different vault."""
    from syncd.engine import keys

    with open_workspace(places, progress, create=False) as workspace:
        keys.unlock(workspace, Passphrases(workspace.places, ask_passphrase), other_vault=other_vault)
        return _result(workspace, [])


def replace_recovery_key(
    *, ask_passphrase: AskPassphrase | None = None, places: Places | None = None, progress: Progress | None = None
) -> KeyResult:
    """Makes a new recovery key. The old one opens nothing that is saved from now on."""
    from syncd.engine import keys

    with open_workspace(places, progress, create=False) as workspace:
        return _result(workspace, keys.replace_recovery_key(workspace, Passphrases(workspace.places, ask_passphrase)))


def forget_recovery_key(*, places: Places | None = None) -> None:
    """Removes the recovery key from this machine. Call it once a person has seen the key, and not before."""
    places = places or Places.find()
    if keyring.find(places):
        keyring.forget_recovery_key(places)


def unshown_key(workspace: Workspace) -> tuple[str | None, str | None]:
    """The recovery key that nobody has seen yet, and the location that it opens."""
    held = keyring.find(workspace.places)
    if not held or not held.unshown:
        return None, None
    address = workspace.config.remote or next(iter(workspace.config.destinations), None)
    return held.unshown, hide_passwords(address.location) if address else None


def _result(workspace: Workspace, problems: list[Problem]) -> KeyResult:
    recovery_key, restore_from = unshown_key(workspace)
    return KeyResult(
        epoch=keyring.load(workspace.places).epoch,
        recovery_key=recovery_key,
        problems=without_passwords(problems),
        notes=without_passwords(workspace.notes),
        restore_from=restore_from,
    )
