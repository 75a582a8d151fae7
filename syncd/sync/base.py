"""The only code that moves the base: per path, the version that this disk is known to have held."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct

from syncd.codes import Code
from syncd.files.whereabouts import Whereabouts
from syncd.model import LINK, Changes, Entry, Mark, Problem, is_within
from syncd.state.sync import Doubt, State
from syncd.store.trees import Trees


class Base(Struct, frozen=True):
    """Moving it to what the disk holds makes `main` arrive. Moving it to what `main` holds makes the disk an edit."""

    trees: Trees
    state: State

    def file(self, path: str) -> Entry | None:
        return self.trees.file(self.state.base, path)

    def has(self, path: str) -> bool:
        return self.trees.get(self.state.base, path) is not None

    def is_link(self, path: str) -> bool:
        return (entry := self.file(path)) is not None and entry.mode == LINK

    def was_followed(self, link: str) -> bool:
        """Whether content was saved through what is now a link."""
        return (entry := self.trees.get(self.state.base, link)) is not None and entry.mode != LINK

    def files(self, under: str) -> Iterator[tuple[str, Entry]]:
        return self.trees.walk(self.trees.get(self.state.base, under), under)

    def differences(self, main: str | None, prefixes: Collection[str]) -> Changes:
        """What `main` has that is yet to arrive in these roots."""
        changes: Changes = {}
        for prefix in prefixes:
            changes |= self.trees.diff(self.state.base, main, prefix)
        return changes

    def move(self, versions: Mapping[str, Entry | None]) -> None:
        """To versions that were saved from the disk or written to it, or that its files are taken to stem from."""
        self.state.base = self.trees.edit(self.state.base, versions)

    def let_go(self, path: str) -> None:
        """For a file that leaves `main` and stays on the disk. If it is ever saved again, it counts as new."""
        self.move({path: None})
        former = self.state.former.items()
        shelved = ((prefix, place, self.trees.edit(tree, {path: None})) for prefix, (place, tree) in former)
        self.state.former = {prefix: (place, tree) for prefix, place, tree in shelved if tree}

    def catch_up(self, main: str | None, prefixes: Collection[str]) -> None:
        """For roots that are as `main` has them. It shares their trees, and builds none."""
        now = {prefix: self.trees.get(main, prefix) for prefix in prefixes}
        self.move({prefix: entry for prefix, entry in now.items() if entry != self.trees.get(self.state.base, prefix)})

    def rebuild(self, versions: Mapping[str, Entry | None]) -> None:
        """Starts again from these alone."""
        self.state.base = self.trees.edit(None, versions)

    def keep_only(self, prefixes: Collection[str]) -> None:
        for prefix in self.state.places.keys() - prefixes:
            self.forget(prefix)
        self.rebuild({prefix: self.trees.get(self.state.base, prefix) for prefix in prefixes})

    def forget(self, prefix: str) -> None:
        """Whatever folder has this name next, it joins and deletes nothing."""
        state = self.state
        if self.has(prefix):
            self.move({prefix: None})
        for table in (state.places, state.marks, state.doubts, state.held_out, state.held_in):
            table.pop(prefix, None)
        state.joining = [path for path in state.joining if not is_within(path, prefix)]
        state.deletions = [deletion for deletion in state.deletions if deletion.root != prefix]

    def shelve(self, prefix: str) -> None:
        """For a root that is removed. If it is added again, the edits that were made meanwhile count as edits."""
        state, mark, doubt = self.state, self.state.marks.get(prefix), self.state.doubts.get(prefix)
        doubt = Doubt.REPLACED if prefix in state.held_out else doubt
        if state.base and prefix in state.places:
            state.former[prefix] = (state.places[prefix], state.base)
        self.forget(prefix)
        if prefix in state.former:
            state.marks |= {prefix: mark} if mark else {}
            state.doubts |= {prefix: doubt} if doubt else {}

    def resume(self, prefix: str, real: str, versions: Mapping[str, Entry]) -> None:
        """For a root that returns to a folder which it had left. It goes on from what that held, as if added again."""
        self.forget(prefix)
        self.state.former.pop(prefix, None)
        if tree := self.trees.edit(None, versions):
            self.state.former[prefix] = (real, tree)

    def rename(self, old: str, new: str, main: str | None) -> None:
        """Follows a root to a name under which `main` holds it. An entry that is not there would be a deletion."""
        state, files = self.state, self.trees.walk(self.trees.get(self.state.base, old), new)
        kept = {path: entry for path, entry in files if self.trees.file(main, path)}
        self.forget(new)
        state.former.pop(new, None)
        if old in state.places:
            state.rename(old, new)
            self.move(kept)
            for index, each in enumerate(state.deletions):
                if each.root == new:
                    tree = self.trees.edit(None, {new: self.trees.get(each.base, old)})
                    state.deletions[index] = each._replace(base=tree or "")
        self.forget(old)

    def align(
        self, machine_id: str, roots: Sequence[Whereabouts], main: str | None, own_mark: Mark | None
    ) -> list[Problem]:
        """A base is sure only of the very folder that it was made from. Elsewhere it is kept, and marked as in doubt.

        Returns notes on the roots that are no longer where they were.
        """
        state, notes = self.state, []
        is_new_machine = state.machine not in ("", machine_id)
        if is_new_machine:
            self._take_over(roots)
        is_copy = bool(own_mark and state.own_mark and state.own_mark.is_replaced_by(own_mark))
        for root in roots:
            before = state.places.get(root.prefix)
            # It has not been seen since the data folder came from another machine, because its project was away.
            is_unmet = is_new_machine or (not root.exists and state.doubts.get(root.prefix) is Doubt.ELSEWHERE)
            if before and not root.exists and not is_unmet:
                continue  # it may come back, as when its disk is plugged in
            doubt = self._doubt(root, before, is_unmet) if before else self._begin(root, main)
            if doubt and doubt.absent_arrives and not root.exists and not (root.is_away and is_unmet):
                self.forget(root.prefix)
                state.joining = [*state.joining, root.prefix]
            elif doubt:
                standing = state.doubts.get(root.prefix)
                doubt = Doubt.COPIED if is_copy and doubt is Doubt.REPLACED else doubt
                state.doubts[root.prefix] = standing if standing and not doubt.holds_old_copies else doubt
                if before and before != root.real and not is_new_machine and self.has(root.prefix):
                    message = f"it has moved from {before} to {root.real}; what is not there arrives again"
                    notes.append(Problem(root.prefix, Code.ROOT_MOVED, message))
            state.places[root.prefix] = root.real
            state.marks.pop(root.prefix, None)
            state.marks |= {root.prefix: root.mark} if root.mark else {}
        state.machine, state.own_mark, state.was_lost = machine_id, own_mark, False
        return notes

    def _take_over(self, roots: Sequence[Whereabouts]) -> None:
        """A data folder that was copied tells of writes and choices on another disk."""
        state = self.state
        self.keep_only([root.prefix for root in roots])
        if not any(self._is_same_folder(root, state.places.get(root.prefix)) for root in roots):
            state.intent, state.postponed, state.displaced = None, [], []
            state.former, state.accepted_links, state.given_up, state.released = {}, {}, [], {}
            state.aliases = {}
            state.abandoned = {}

    def _is_same_folder(self, root: Whereabouts, before: str | None) -> bool:
        mark = self.state.marks.get(root.prefix)
        if not mark or not root.mark or mark.is_replaced_by(root.mark):
            return False
        # Without birth times, a folder on another disk may have the same inode by chance.
        return before == root.real or (mark == root.mark and (bool(mark.born) or root.has_left))

    def _doubt(self, root: Whereabouts, before: str, is_new_machine: bool) -> Doubt | None:
        if self._is_same_folder(root, before):
            return None
        if is_new_machine:
            return Doubt.ELSEWHERE
        if before != root.real:
            return Doubt.MOVED if root.has_left else Doubt.ELSEWHERE
        return Doubt.REPLACED if root.mark and root.prefix in self.state.marks else None

    def _begin(self, root: Whereabouts, main: str | None) -> Doubt | None:
        """For a root of which the state knows no place."""
        state, prefix = self.state, root.prefix
        place, tree = state.former.pop(prefix, (None, None))
        doubt = place and (self._doubt(root, place, False) or Doubt.RESUMED)
        if doubt and state.doubts.get(prefix, Doubt.RESUMED) is not Doubt.RESUMED:
            doubt = Doubt.ELSEWHERE
        self.forget(prefix)
        if state.was_lost:
            self.catch_up(main, [prefix])
            return Doubt.LOST
        if not doubt:
            state.joining = [*state.joining, prefix]
            return None
        self.catch_up(tree, [prefix])
        # Nothing kept track of who deleted these while the root was away.
        state.unbraked = [*state.unbraked, *(p for p, c in self.differences(main, [prefix]).items() if not c.new)]
        return Doubt.ELSEWHERE if doubt is Doubt.REPLACED else doubt
