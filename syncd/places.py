"""Where syncd keeps its own files. The environment is read once, here, and passed along."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from syncd.system import system

LOG_BYTES = 1_000_000
"""The size at which the log is turned over."""


@dataclass(frozen=True)
class Places:
    env: Mapping[str, str]
    home: Path
    config_dir: Path
    data: Path

    @classmethod
    def find(cls, env: Mapping[str, str] | None = None) -> Places:
        env = dict(os.environ if env is None else env)
        home = Path(system.home(env))
        if folder := env.get("SYNCD_HOME"):
            return cls(env, home, expand(folder, home), expand(folder, home))
        import platformdirs

        folders = platformdirs.PlatformDirs("syncd", appauthor=False)
        return cls(env, home, folders.user_config_path, folders.user_data_path)

    @property
    def config(self) -> Path:
        return self.config_dir / "config.yaml"

    @property
    def store(self) -> Path:
        return self.data / "store.git"

    @property
    def displaced(self) -> Path:
        return self.data / "displaced"

    @property
    def daemon_lock(self) -> Path:
        return self.data / "daemon.lock"

    @property
    def log(self) -> Path:
        return self.data / "syncd.log"

    @property
    def local_folder(self) -> Path:
        """For the sources that stay on this machine. No variable moves it, since every scan must know it."""
        return self.home / ".agents" / "syncd-local"

    @property
    def local(self) -> Places:
        """Those of the store that has their history."""
        data = self.local_folder / "data"
        return Places(self.env, self.home, data, data)

    def has_local(self) -> bool:
        return self.local.store.exists()

    @property
    def is_local(self) -> bool:
        return self.data == self.local_folder / "data"

    def expand(self, path: str | Path) -> Path:
        if path == "":  # as from a variable that is not set; it must not mean the current folder
            from syncd.codes import Code  # only now, since a hook cannot wait for these
            from syncd.errors import SyncdError

            raise SyncdError(Code.USAGE, "a path or name is empty", "give one; `.` is the current folder")
        return expand(path, self.home)

    def tilde(self, path: Path) -> str:
        """A path as people write it."""
        if path.is_relative_to(self.home) and path != self.home:
            return "~/" + path.relative_to(self.home).as_posix()
        return str(path)


def expand(path: str | Path, home: Path) -> Path:
    """Absolute, with `~` replaced. Links are not resolved."""
    text = str(path)
    if text == "~" or text.startswith(("~/", "~" + os.sep)):
        text = str(home) + text[1:]
    return Path(os.path.abspath(text))


def current_folder() -> Path | None:
    """None when it has been deleted, as a finished task's worktree often is."""
    with contextlib.suppress(OSError):
        return Path.cwd()
    return None
