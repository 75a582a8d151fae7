"""Lists the small state files of a data folder, each as a fact or a cache."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from syncd.state import kinds
from syncd.state.file import PULLED, Cache, Fact, SealedCopy, Stamp, T, TextCopy, Witness
from syncd.state.returns import Returns
from syncd.state.sightings import Sightings
from syncd.system import system


class StateFolder:
    """A fact's spare lies under `spare/`, so that it outlasts the loss of a whole folder."""

    def __init__(self, data: Path, on_lost: Callable[[Path], None] = lambda path: None) -> None:
        self._data, self._on_lost = data, on_lost
        self._destinations: dict[Path, DestinationFiles] = {}
        own = data / "state"
        self.projects = self.fact(own / "projects", Sightings)
        self.removed_roots = self.fact(own / "removed-roots", kinds.RemovedRoots)
        self.lost_settings = self.fact(own / "lost-settings", kinds.LostSettings)
        self.last_good_config = SealedCopy(data / "config.last-good.yaml")
        self.config_before_loss = TextCopy(data / "config.before-loss.yaml")
        """It is there only while some setting is lost."""
        self.spellings = self.fact(own / "spellings", kinds.Spellings)
        self.last_remote = Cache(own / "last-remote", kinds.LastRemote)
        self.store_checks = self.fact(own / "store-checks", kinds.Checks)
        self.store_files = Cache(own / "store-files", kinds.Audited)
        self.verdicts = Cache(own / "verdicts", kinds.Verdicts)
        self.daemon = Cache(own / "daemon", kinds.DaemonRun)
        self.timers = Cache(own / "timers", kinds.LastRuns)
        self.notified = Cache(own / "notified", kinds.Notified)
        self.uncovered = Cache(own / "uncovered", kinds.Uncovered)
        self.plugins = Cache(own / "plugins", kinds.PluginsSeen)
        self.sources = Cache(own / "sources", kinds.SourcesSeen)
        self.returns = Cache(own / "returns", Returns)
        self.staged_keys = own / "keys-for-move"
        """A keyring, which has no spare: the passphrase brings it back."""

    def fact(self, path: Path, kind: type[T], witness: Path | None = None) -> Fact[T]:
        return Fact(path, kind, self._data / "spare" / path.relative_to(self._data), self._on_lost, witness)

    def has_lost_settings(self) -> bool:
        return self.lost_settings.exists() or self.config_before_loss.path.exists()

    def of_destination(self, folder: Path) -> DestinationFiles:
        if folder not in self._destinations:
            witness = self._data / "store.git" / "syncd-destinations" / folder.name
            artifacts = self._data / "state" / f"artifacts-{folder.name}"
            self._destinations[folder] = DestinationFiles(self, folder, artifacts, witness)
        return self._destinations[folder]

    def every_destination(self) -> list[DestinationFiles]:
        """Also those that only a flag or a variable has named."""
        return [self.of_destination(checks.parent) for checks in self._data.glob("destinations/*/checks")]

    def every_remote(self) -> list[DestinationFiles]:
        """Each destination that is or was the remote, and some mirrors."""
        names = {file.parent.name for top in ("", "spare/") for file in self._data.glob(top + "destinations/*/history")}
        return [self.of_destination(self._data / "destinations" / name) for name in sorted(names)]

    def knows_destination(self, name: str) -> bool:
        known = self.of_destination(self._data / "destinations" / name)
        return known.checks.exists() or known.history.exists() or known.artifacts.exists()


class DestinationFiles:
    """What this machine knows about one destination."""

    def __init__(self, state: StateFolder, folder: Path, artifacts: Path, witness: Path) -> None:
        self.folder = folder
        self.held = Witness(witness, kinds.Held)
        """Inside the store, so that a used destination never passes for a new one while there is history."""
        self.checks = state.fact(folder / "checks", kinds.Checks, witness)
        self.history = state.fact(folder / "history", kinds.RemoteHistory)
        self.exposure = state.fact(folder / "exposure", kinds.Exposure)
        self.probed = Cache(folder / "probed", kinds.Probed)
        self.artifacts = state.fact(artifacts, kinds.ArtifactNames)
        self.files = Cache(folder / "files", kinds.Audited)
        self.fetched = Cache(folder / "fetched", kinds.Fetched)
        self.statuses = Cache(folder / "statuses", kinds.Statuses)
        self.refused = Cache(folder / "refused", kinds.Refused)
        self.pulled = Stamp(folder / PULLED)
        self._vault_files = folder / "vault" / "files"
        self._vault_fetched = Cache(folder / "vault" / "fetched", kinds.Fetched)

    @property
    def seen(self) -> str | None:
        """A remote's last known head. If that is lost, the last commit that it was proved to hold stands in."""
        history = self.history.find()
        return history.seen if history else self.checks.read().commit or self.held.read().commit

    @property
    def was_used(self) -> bool:
        return self.checks.read().commit is not None or self.held.path.exists() or self.files.path.exists()

    @property
    def was_found_emptied(self) -> bool:
        fetched = self._vault_fetched.find() or self.fetched.find()
        return bool(self.history.read().stopped and fetched and not fetched.head)

    def start_anew(self) -> None:
        for file in (self.held, self.files, self.statuses):
            file.remove()
        self._vault_files.unlink(missing_ok=True)
        if self.checks.exists():
            self.checks.write(kinds.Checks())


def remember_contents(data: Path) -> Callable[[], None]:
    """Returns a function that removes whatever is added to a data folder from now on, and the folder if it is new."""
    missing = [folder for folder in (data, *data.parents) if not folder.exists()]
    before = set() if missing else set(data.iterdir())

    def undo() -> None:
        for path in set(data.iterdir()) - before:
            system.remove_tree(path) if path.is_dir() else system.remove(path)
        for folder in missing:
            folder.rmdir()

    return undo
