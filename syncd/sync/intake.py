"""Decides about each new content that a scan meets: store it, set it aside, or hold it back."""

from __future__ import annotations

from dataclasses import dataclass

from syncd.destinations.vault.keyring import is_encrypted
from syncd.files.ignore import compile_patterns
from syncd.files.system import is_listed
from syncd.model import SKILL_FILE, Aside, AsideReason, Change, Changes, Problem, is_within
from syncd.state.sync import State
from syncd.workspace import Workspace


@dataclass(frozen=True)
class Release:
    """The holds that the user lets go, for one scan."""

    target: str | None = None
    everything: bool = False
    """Deletions and broken skills. Never a secret, a link or a missing root."""
    secrets: bool = False

    def names(self, path: str) -> bool:
        return self.target is not None and is_within(path, self.target)

    def covers(self, path: str) -> bool:
        return self.everything or self.names(path)


class Intake:
    def __init__(self, workspace: Workspace, state: State, release: Release, *, keep: bool) -> None:
        """Without `keep` nothing is stored: the scan only looks."""
        self._workspace, self._state, self._release, self._keep = workspace, state, release, keep
        self._main = workspace.store.tree_of(state.head)
        self.problems: list[Problem] = []
        self.notes: list[Problem] = []
        self.broken: list[Aside] = []
        self.secrets: dict[str, tuple[str, str, int]] = {}

    def admit(self, path: str, data: bytes, change: Change) -> bool:
        assert change.new
        if change.old and change.old.sha == change.new.sha:
            return True
        if change.new.is_file and self.has_secret(path, data, change):
            return False
        if self._keep:
            self._workspace.store.add("blob", data, change.new.sha)
        is_skill = change.new.is_file and path[-9:].upper() == "/SKILL.MD"
        return not (is_skill and self._breaks_skill(path, data, change))

    def has_secret(self, path: str, data: bytes, change: Change) -> bool:
        assert change.new
        config = self._workspace.config
        if self._release.secrets and self._release.target == path:
            return False
        if config.allow_secrets and compile_patterns(config.allow_secrets).match_file(path):
            return False
        remembered = self._state.secrets.get(path)
        found = (
            remembered[1:] if remembered and remembered[0] == change.new.sha else self._new_secret(path, data, change)
        )
        if not found:
            return False
        kind, line = found
        if is_encrypted(self._workspace.places):
            self.notes.append(Problem(path, "secret", f"holds {kind}, which is saved encrypted", "", line))
            return False
        self.secrets[path] = (change.new.sha, kind, line)
        self.problems.append(Problem(path, "secret", f"holds {kind}", "remove it from the file", line))
        return True

    def _new_secret(self, path: str, data: bytes, change: Change) -> tuple[str, int] | None:
        """One that is already in the repository was allowed by someone, and does not hold up every later edit."""
        from syncd.checks.secrets import MOST_REPORTED, find_secrets

        if not (secrets := find_secrets(data, path)):
            return None
        store = self._workspace.store
        versions = filter(None, (change.old, store.trees.file(self._main, path)))
        allowed = {line for entry in versions for line in store.read(entry.sha).splitlines()}
        lines = data.split(b"\n")
        if len(secrets) >= MOST_REPORTED:  # the list was cut short, so look again at the new lines alone
            secrets = find_secrets(b"\n".join(b"" if line.rstrip(b"\r") in allowed else line for line in lines), path)
        for secret in secrets:
            span = lines[secret.line - 1 : secret.line + (6 if "private key" in secret.kind else 0)]
            if not span or not allowed.issuperset(filter(None, (line.rstrip(b"\r") for line in span))):
                return secret.kind, secret.line
        return None

    def _breaks_skill(self, path: str, data: bytes, change: Change) -> bool:
        from syncd.checks.skill import skill_errors

        assert change.new
        placed = self._workspace.layout.owner(path)
        if not (errors := skill_errors(data, path)) or not placed:
            return False
        store, error = self._workspace.store, errors[0]
        proper = f"{path.rpartition('/')[0]}/{SKILL_FILE}"
        good = store.trees.file(self._state.base, proper)
        worked = good and good.is_file and not skill_errors(store.read(good.sha), proper)
        renamed = path != proper and change.old is None and not is_listed(placed.local(proper))
        if not worked or self._release.covers(path) or (path != proper and not renamed):
            message = f"saved, but agents cannot load it: {error.message}"
            self.notes.append(Problem(path, "invalid-skill", message, error.fix, error.line))
            return False
        self.broken.append(Aside(path, AsideReason.BROKEN, error.message, change.new, good))
        message = (
            f"this edit breaks the skill, so it is set aside and the last good version stays current: {error.message}"
        )
        remedy = f"{error.fix}, or run `syncd rollback {path}` or `syncd accept {path}`"
        self.problems.append(Problem(path, "broken-skill", message, remedy, error.line))
        return True

    def keep_last_good(self, changes: Changes) -> None:
        """A SKILL.md that was renamed to `skill.md` is not deleted."""
        for aside in self.broken:
            proper = f"{aside.path.rpartition('/')[0]}/{SKILL_FILE}"
            if proper in changes and changes[proper].new is None:
                del changes[proper]
