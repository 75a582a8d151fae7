"""The list of destinations."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from syncd.api._report import RootInfo, root_info
from syncd.api._shared import OPTIONAL, open_workspace, without_passwords
from syncd.codes import Code
from syncd.model import Address, Problem, Role
from syncd.places import Places
from syncd.progress import Progress
from syncd.text import hide_passwords
from syncd.workspace import Workspace


@dataclass
class DestinationInfo:
    name: str
    role: Role
    location: str
    notes: list[Problem] | None = field(default=None, compare=False, repr=False, metadata=OPTIONAL)
    """Of an addition or a removal that has any, such as that a mirror has become the remote."""


ConfirmPush = Callable[[DestinationInfo, list[RootInfo]], bool]
"""Asks whether these roots may be pushed to a repository that holds other content."""
ConfirmPublic = Callable[[DestinationInfo], bool]
"""Asks whether the roots may be pushed, unencrypted, to a repository that anyone can read."""


def add_destination(
    name: str,
    location: str | Path,
    *,
    folder: bool = False,
    confirm_push: ConfirmPush | None = None,
    confirm_public: ConfirmPublic | None = None,
    places: Places | None = None,
    progress: Progress | None = None,
) -> DestinationInfo:
    """Adds a git repository, or with `folder` a backup folder. The next backup fills it."""
    from syncd.engine import setup

    with open_workspace(places, progress) as workspace:
        confirm, public = push_question(workspace, confirm_push), public_question(confirm_public)
        added = setup.add_destination(workspace, name, str(location), confirm, is_folder=folder, confirm_public=public)
    notes = [note for note in workspace.notes if note.code == Code.CLOUD_FOLDER]
    return replace(_info(added), notes=notes or None)


def remove_destination(name: str, *, places: Places | None = None, progress: Progress | None = None) -> DestinationInfo:
    """Stops using a destination. Nothing is deleted there."""
    from syncd.engine import setup

    with open_workspace(places, progress) as workspace:
        removed = setup.remove_destination(workspace, name)
    return replace(_info(removed), notes=without_passwords(workspace.notes) or None)


def list_destinations(*, places: Places | None = None) -> list[DestinationInfo]:
    """The destinations in the config."""
    with open_workspace(places, create=False) as workspace:
        return [_info(address) for address in workspace.config.destinations]


def push_question(workspace: Workspace, confirm_push: ConfirmPush | None) -> Callable[[Address], bool]:
    def confirm(address: Address) -> bool:
        roots = [root_info(root) for root in workspace.config.roots]
        return confirm_push is not None and confirm_push(_info(address), roots)

    return confirm


def public_question(confirm_public: ConfirmPublic | None) -> Callable[[Address], bool]:
    return lambda address: confirm_public is not None and confirm_public(_info(address))


def _info(address: Address) -> DestinationInfo:
    return DestinationInfo(address.name, address.role, hide_passwords(address.location))
