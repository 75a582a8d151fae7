"""The records of aliases, under `.syncd/aliases/`. See docs/format.md."""

from __future__ import annotations

from typing import NamedTuple

from syncd.model import Entry, blob_id
from syncd.store import records
from syncd.store.trees import Objects

ALIASES = ".syncd/aliases"


class Alias(NamedTuple):
    """A known place that leads to a root, or into one. It comes from another machine, so it is not trusted."""

    name: str
    """The name that the place would have as a root."""
    target: str
    """A root's name, and any path in that root."""
    replaces: str = ""
    """The id of what was saved under `name` when the user gave that up."""

    @property
    def path(self) -> str:
        """It follows from the content, so two machines never write one record differently."""
        digest = blob_id("\0".join(self).encode("utf-8", "backslashreplace"))
        return f"{ALIASES}/{digest[:16]}.json"

    def put(self, store: Objects) -> Entry:
        return records.put(store, {key: value for key, value in self._asdict().items() if value})


def aliases_in(store: Objects, tree: str | None) -> list[Alias]:
    """One that is not well formed is passed over."""
    found = []
    for name, entry in store.trees.children(store.trees.get(tree, ALIASES)).items():
        values = records.load(store, entry)
        alias = Alias(*(str(values.get(key, "")) for key in Alias._fields))
        if alias.path == f"{ALIASES}/{name}":
            found.append(alias)
    return sorted(found)


def replaced_roots(store: Objects, tree: str | None) -> set[str]:
    """The roots that gave way to an alias, and that no machine has changed since."""
    held = ((alias, store.trees.get(tree, alias.name)) for alias in aliases_in(store, tree) if alias.replaces)
    return {alias.name for alias, entry in held if entry and entry.sha == alias.replaces}
