"""Applies the deletion brake to the changes of one root, on their way out or in."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from syncd.checks import brake
from syncd.files.layout import Placed
from syncd.model import SKILL_FILE, TREE, Changes, Entry, Kind, Problem, is_within, parents
from syncd.state.sync import Deletion, State
from syncd.store.trees import Trees
from syncd.sync.intake import Release
from syncd.text import count


@dataclass(frozen=True)
class Brake:
    trees: Trees
    state: State
    release: Release

    def outgoing(self, placed: Placed, changes: Changes, renames: Mapping[str, str]) -> Problem | None:
        held = self._hold(placed, changes, renames, self.state.held_out, lambda path: True)
        remedy = f"`syncd restore` puts them back; `syncd accept {placed.root.name}` deletes them on every machine"
        return (
            Problem(placed.prefix, "deletions-held", f"{_some(held)} deleted here, and held", remedy) if held else None
        )

    def incoming(self, placed: Placed, changes: Changes, renames: Mapping[str, str]) -> Problem | None:
        held = self._hold(placed, changes, renames, self.state.held_in, set(self.state.unbraked).__contains__)
        message = f"{_some(held)} deleted in the repository outside syncd, and held here"
        remedy = f"`syncd restore` puts them back there; `syncd accept {placed.root.name}` deletes them here too"
        return Problem(placed.prefix, "incoming-deletions-held", message, remedy) if held else None

    def _hold(
        self,
        placed: Placed,
        changes: Changes,
        renames: Mapping[str, str],
        holds: dict[str, list[str]],
        counts: Callable[[str], bool],
    ) -> list[str]:
        """Takes the held deletions out of `changes`, and returns their assets."""
        state, root = self.state, placed.prefix
        own = {path: change for path, change in changes.items() if is_within(path, root)}
        gone = {path: self._asset(placed, path) for path, change in own.items() if not change.new and counts(path)}
        going = {
            asset for path, asset in gone.items() if path in (asset, f"{asset}/{SKILL_FILE}") and path not in renames
        }
        was_held = set(holds.pop(root, ()))
        if not going or placed.preset.disposable:
            return []
        if released := {asset for asset in going if self.release.covers(asset)}:
            going, was_held = going - released, was_held - released
            if not going:
                state.deletions = [deletion for deletion in state.deletions if deletion.root != root]
                return []
        earlier = {
            each.asset for each in state.deletions if each.root == root and not self.trees.get(state.base, each.asset)
        }
        left = (asset for asset in self._assets(placed, self.trees.get(state.base, root), root) if asset not in going)
        remaining = len(list(itertools.islice(left, brake.MANY)))
        emptied = not remaining and not any(change.new for change in own.values())
        # A hold ends when the user says so or files come back, never because time passed or others were added.
        still = bool(was_held) and was_held <= going
        if still or brake.should_hold(
            deleted=len(going), deleted_earlier=len(earlier), remaining=remaining, emptied=emptied
        ):
            for path in [path for path, asset in gone.items() if asset in going and path not in renames]:
                del changes[path]
            holds[root] = sorted(going)
            return holds[root]
        state.deletions += [Deletion(time.time(), root, asset, state.base or "") for asset in going - earlier]
        return []

    def _is_skill(self, placed: Placed, folder: str) -> bool:
        stray = folder == placed.prefix and placed.root.kind is not Kind.SKILLS
        return not stray and self.trees.file(self.state.base, f"{folder}/{SKILL_FILE}") is not None

    def _asset(self, placed: Placed, path: str) -> str:
        """The innermost skill, so that one SKILL.md above many skills cannot make them count as one."""
        inside = itertools.takewhile(lambda folder: is_within(folder, placed.prefix), parents(path))
        return next((folder for folder in inside if self._is_skill(placed, folder)), path)

    def _assets(self, placed: Placed, entry: Entry | None, path: str, in_skill: bool = False) -> Iterator[str]:
        is_skill = entry is not None and entry.mode == TREE and self._is_skill(placed, path)
        if is_skill or (entry and entry.mode != TREE and not in_skill):
            yield path
        for name, child in self.trees.children(entry).items():
            yield from self._assets(placed, child, f"{path}/{name}", in_skill or is_skill)


def expire(state: State) -> None:
    """The window stands still for a root with a hold, so that `restore` can put back all that it lost."""
    since, held = time.time() - brake.WINDOW_SECONDS, state.held_out.keys() | state.held_in.keys()
    state.deletions = [deletion for deletion in state.deletions if deletion.time > since or deletion.root in held]


def _some(assets: list[str]) -> str:
    names = ", ".join(asset.rpartition("/")[2] for asset in assets[:3]) + (", …" if len(assets) > 3 else "")
    return f"{count(len(assets), 'asset')} ({names})"
