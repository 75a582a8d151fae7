"""The homes of several agents on one disk, and what each agent finds there."""

import os

from tests.convergence.disk import MEMORY, Disk

LIBRARY = "agents"
HOMES = {
    LIBRARY: ".agents",
    "claude": ".claude",
    "codex": ".codex",
    "hermes": ".hermes",
    "gemini": ".gemini",
    "qwen-code": ".qwen",
}
LATER = ("gemini", "qwen-code")
READ_THE_LIBRARY = ("codex", "gemini")
INSTRUCTIONS = {
    LIBRARY: "agents/AGENTS.md",
    "claude": "claude/CLAUDE.md",
    "codex": "codex/AGENTS.md",
    "gemini": "gemini/GEMINI.md",
    "qwen-code": "qwen-code/QWEN.md",
}


def place(holder, name):
    return f"{holder}/skills/{name}"


class Homes(Disk):
    """`paths` and `files` are of real files only."""

    def create(self):
        for folder in (self.memory, self.project, *(HOMES[agent] for agent in ("claude", "codex", "hermes"))):
            os.makedirs(self.home / folder)
        return self

    @property
    def roots(self):
        return {MEMORY: f"{self.home}/{self.memory}"} | {name: f"{self.home}/{home}" for name, home in HOMES.items()}

    def paths(self, *, hidden=False):
        return [path for path in super().paths(hidden=hidden) if not os.path.islink(self.local(path))]

    def change(self, before, after):
        """Deleting the last skill leaves the folder that it was in."""
        super().change(before, after)
        for path in (path for path in before if "/skills/" in path):
            os.makedirs(self.local(place(path.partition("/")[0], "")), exist_ok=True)

    def real(self, path):
        """The repository path at which any links end."""
        local = os.path.realpath(self.local(path))
        return next(top + local.removeprefix(root) for top, root in self.roots.items() if local.startswith(f"{root}/"))

    def agents(self):
        return [agent for agent, home in HOMES.items() if agent != LIBRARY and (self.home / home).is_dir()]

    def litter(self):
        """A temporary link too."""
        return super().litter() | {place(holder, path.name) for holder, path in self._entries(".*")}

    def _entries(self, pattern="[!.]*"):
        return sorted(
            (who, path) for who, home in HOMES.items() for path in (self.home / home / "skills").glob(pattern)
        )

    def folders(self):
        """Each real folder of a skill, as its holder and its name."""
        return [(who, at.name) for who, at in self._entries() if not at.is_symlink() and (at / "SKILL.md").is_file()]

    def holders(self, name):
        return [holder for holder, each in self.folders() if each == name]

    def links(self):
        """Where each leads, or None if that is nowhere."""
        links = [(holder, path) for holder, path in self._entries() if path.is_symlink()]
        return {(who, at.name): self.real(place(who, at.name)) if at.exists() else None for who, at in links}

    def loaded(self):
        """Each agent with each skill that it finds."""
        found = {(holder, path.name) for holder, path in self._entries() if (path / "SKILL.md").is_file()}
        readers = [agent for agent in self.agents() if agent in READ_THE_LIBRARY]
        return {(agent, name) for holder, name in found for agent in (readers if holder == LIBRARY else [holder])}

    def under(self, folder):
        """The files in a folder or behind a link, by their paths through it."""
        real = self.real(folder)
        return {folder + path[len(real) :]: self.read(path) for path in self.paths() if path.startswith(f"{real}/")}

    def is_free(self, path):
        return not os.path.lexists(self.local(path))


class View:
    """Some paths of a disk, for an `Editor`."""

    def __init__(self, disk, paths):
        self.read, self._paths = disk.read, sorted(paths)

    def paths(self):
        return self._paths
