"""Lists the small state files of a data folder, each as a fact or a cache."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from syncd.state import kinds
from syncd.state.file import Cache, Fact, T
from syncd.state.sightings import Sightings


class StateFolder:
    """A fact's spare lies under `spare/`, so that it outlasts the loss of a whole folder."""

    def __init__(self, data: Path, on_lost: Callable[[Path], None] = lambda path: None) -> None:
        self._data, self._on_lost = data, on_lost
        own = data / "state"
        self.projects = self.fact(own / "projects", Sightings)
        self.removed_roots = self.fact(own / "removed-roots", kinds.RemovedRoots)
        self.lost_settings = self.fact(own / "lost-settings", kinds.LostSettings)
        self.store_checks = self.fact(own / "store-checks", kinds.Checks)
        self.store_files = Cache(own / "store-files", kinds.Audited)
        self.verdicts = Cache(own / "verdicts", kinds.Verdicts)
        self.daemon = Cache(own / "daemon", kinds.DaemonRun)
        self.timers = Cache(own / "timers", kinds.LastRuns)
        self.notified = Cache(own / "notified", kinds.Notified)
        self.staged_keys = own / "keys-for-move"
        """A keyring, which has no spare: the passphrase brings it back."""

    def fact(self, path: Path, kind: type[T]) -> Fact[T]:
        return Fact(path, kind, self._data / "spare" / path.relative_to(self._data), self._on_lost)

    def of_destination(self, folder: Path) -> DestinationFiles:
        return DestinationFiles(self, folder, self._data / "state" / f"artifacts-{folder.name}")


class DestinationFiles:
    """What this machine knows about one destination."""

    def __init__(self, state: StateFolder, folder: Path, artifacts: Path) -> None:
        self.checks = state.fact(folder / "checks", kinds.Checks)
        self.history = state.fact(folder / "history", kinds.RemoteHistory)
        self.artifacts = state.fact(artifacts, kinds.ArtifactNames)
        self.files = Cache(folder / "files", kinds.Audited)
        self.fetched = Cache(folder / "fetched", kinds.Fetched)
        self.statuses = Cache(folder / "statuses", kinds.Statuses)
        self._vault_files = folder / "vault" / "files"

    @property
    def seen(self) -> str | None:
        """A remote's last known head. If that is lost, the last commit that it was proved to hold stands in."""
        history = self.history.find()
        return history.seen if history else self.checks.read().commit

    @property
    def was_used(self) -> bool:
        return self.files.path.exists() or self.checks.read().commit is not None

    def start_anew(self) -> None:
        self.files.path.unlink(missing_ok=True)
        self._vault_files.unlink(missing_ok=True)
        if self.checks.exists():
            self.checks.write(kinds.Checks())
