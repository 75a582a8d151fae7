"""What this machine knows of a destination's chain. Nothing here imports a cipher."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from syncd.codes import Code
from syncd.model import Problem
from syncd.state.folder import StateFolder
from syncd.text import shorten, visible


@dataclass(frozen=True)
class Tip:
    """The end of a chain that has been checked from its start."""

    commit: str
    """Holds the last record, and may be an edit on top of it."""
    digest: str
    sequence: int
    epoch: int
    head: str
    """The plaintext commit that the vault holds."""
    edits: tuple[str, ...] = ()
    """Empty if only syncd has committed. Otherwise the names that others added, with "" for a commit of theirs."""


@dataclass(frozen=True)
class _Stored:
    vault: str = ""
    tip: Tip | None = None
    edits: tuple[str, ...] = ()
    """Apart from the tip, in which the first release takes no further field."""
    last_edits: tuple[str, ...] = ()
    """Those that were last seen, perhaps by a drill, which reads past the tip and accepts nothing."""


class Accepted:
    """The end of the chain as it was last read, by which a rollback is noticed."""

    def __init__(self, files: StateFolder, destination_folder: Path, mirror: str | None = None) -> None:
        self._file = files.fact(folder_of(destination_folder) / (mirror or "accepted"), _Stored)

    def tip(self, vault: bytes) -> Tip | None:
        stored = self._file.read()
        return replace(stored.tip, edits=stored.edits) if stored.tip and stored.vault == vault.hex() else None

    def keep(self, vault: bytes, tip: Tip | None) -> None:
        fields = tip and {name: value for name, value in asdict(tip).items() if name != "edits"}
        edits = tip.edits if tip else ()
        self._file.update(vault=vault.hex(), tip=fields, edits=edits, last_edits=edits)

    def saw(self, tip: Tip) -> None:
        if tip.edits != self._file.read().last_edits:
            self._file.update(last_edits=tip.edits)

    def edit_notes(self, destination: str) -> list[Problem]:
        if not (edits := self._file.read().last_edits):
            return []
        names = shorten(visible(", ".join(filter(None, edits))), 100)
        message = (
            f"it was edited outside syncd{f' ({names})' if names else ''}; what was written there is not encrypted"
            " and is not synced; the backup is whole, but older versions of syncd refuse it"
        )
        remedy = "`syncd sync --republish` moves the edits to a branch of their own"
        return [Problem(destination, Code.VAULT_EDITED, message, remedy)]


def folder_of(destination_folder: Path) -> Path:
    return destination_folder / "vault"
