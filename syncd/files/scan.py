"""Compares the roots with the base. On whatever it passes over it has no opinion, and so finds no deletion there."""

from __future__ import annotations

import contextlib
import os
import stat
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from syncd import text
from syncd.checks.paths import is_git_alias
from syncd.codes import Code
from syncd.errors import SyncdError, os_problem
from syncd.files import databases
from syncd.files.focus import Focus, under
from syncd.files.ignore import BARE_MARKER, VENV_MARKER, Layers, Rules, innermost_word, walk_without_litter
from syncd.files.layout import Layout, Placed
from syncd.files.link_scan import LinkScan
from syncd.files.link_targets import LinkTargets
from syncd.files.modes import mode_of, modeless
from syncd.files.observation import IGNORED, TRACKED, Missing, NoOpinion, Observation, Reason
from syncd.files.reading import OpenHere, is_listed
from syncd.files.statcache import SETTLED_NS, Row, StatCache, fingerprint
from syncd.files.whereabouts import missing
from syncd.hosts import left_out, private
from syncd.hosts.plugins import GEMINI_INSTALL
from syncd.model import (
    BACKUP_MARKER,
    EXECUTABLE,
    IGNORE_FILE,
    LINK,
    SKILL_FILE,
    TREE,
    Change,
    Changes,
    Entry,
    blob_id,
)
from syncd.progress import Progress
from syncd.store.packs import object_id
from syncd.store.trees import Listing, Trees, entry_of, parse
from syncd.system import shell, system

MAX_FILES = 200_000
TOO_MANY = NoOpinion(Reason.TOO_MANY, f"it holds over {MAX_FILES:,} files", "add the folders that matter instead")
_MAX_DEPTH = 100
_LEFT_OUT = NoOpinion(Reason.LEFT_OUT)
_OVERRULED = NoOpinion(
    Reason.FOREIGN, f"a `!` in a {IGNORE_FILE} cannot undo the config's `ignore`", "to save it, put the `!` there"
)
_NOT_THE_USERS: dict[str | None, str] = {
    VENV_MARKER: "it has a pyvenv.cfg, and so is a virtual environment",
    BARE_MARKER: "it is a bare git repository",
    GEMINI_INSTALL: "Gemini installed it, and only its source is recorded",
}
_REFUSED_NAME = NoOpinion(Reason.BAD_NAME, "this system cannot open its name", "rename or delete it in Git Bash or WSL")
_EVICTED = NoOpinion(
    Reason.UNREADABLE, "cannot be read: it is in iCloud and not on this disk", "download its folder in the Finder"
)
_ELSEWHERE = "move its files out of it"


@dataclass
class Scanner:
    layout: Layout
    trees: Trees
    base: str | None
    cache: StatCache
    rules: Callable[[Placed], Rules]
    admit: Callable[[str, bytes, Change], NoOpinion | None]
    """Takes each new content, and gives the reason if the change does not count."""
    main: str | None
    accepted_links: Mapping[str, str]
    max_file_size: int
    progress: Progress
    rehash: bool = False

    def scan(self, focus: Focus | None) -> Observation:
        targets = LinkTargets(self.layout, self.rules, self._is_saved)
        self._links = LinkScan(targets, self.trees, self.base, self.main, self.accepted_links)
        self._changes: Changes = {}
        self._no_opinion: dict[str, NoOpinion] = {}
        self._missing: list[Missing] = []
        self._written: dict[str, int] = {}
        self._files = self._bytes = 0
        for placed in self.layout.roots:
            if (inner := under(focus, placed.prefix)) != {}:
                self._root(placed, inner)
        links = (self._links.followed, self._links.outside, self._links.dangling)
        found = (self._changes, self._no_opinion, tuple(self._missing))
        return Observation(
            *found,
            *links,
            files=self._files,
            bytes=self._bytes,
            is_whole=focus is None,
            written=self._written,
            modeless=set(modeless(self.layout, self._changes)),
        )

    def _is_saved(self, path: str) -> bool:
        return any(self.trees.get(tree, path) for tree in (self.base, self.main))

    def _root(self, placed: Placed, focus: Focus | None) -> None:
        self._rules, self._placed, self._limit = self.rules(placed), placed, self._files + MAX_FILES
        old = self.trees.get(self.base, placed.prefix)
        try:
            status = os.stat(placed.real)
        except (FileNotFoundError, NotADirectoryError):
            self._missing.append(missing(placed))
        except OSError as error:
            self._unreadable(placed.prefix, error)
        else:
            try:
                if failure := self._rules.git_failure:
                    self._unreadable(placed.prefix, failure)
                elif self._is_private(placed):
                    remedy = f"point it elsewhere, or run `syncd remove {shell.quote(placed.root.name)}`"
                    self._no_opinion[placed.prefix] = NoOpinion(Reason.PRIVATE, f"not saved: {private.WHY}", remedy)
                elif old or self._rules.covers(""):
                    self._lone(placed.real, placed.prefix, status, old, None, focus)
                else:
                    self._no_opinion[placed.prefix] = _LEFT_OUT
            except _TooMany:
                self._no_opinion[placed.prefix] = TOO_MANY

    def _is_private(self, placed: Placed) -> bool:
        """Release 5ccf9f5 let the user add such a file by name, and that goes on being saved."""
        place = str(placed.root.path)
        if not self.layout.is_private(place):
            return False
        return bool(placed.root.preset) or not (self.layout.private.is_named(place) and self._is_saved(placed.prefix))

    def _lone(
        self,
        local: str,
        path: str,
        status: os.stat_result,
        old: Entry | None,
        layers: Layers | None,
        focus: Focus | None,
    ) -> None:
        """A root or a link's target, which no listing covers."""
        if stat.S_ISDIR(status.st_mode):
            self._folder(local, path, old, layers, focus)
        else:
            self._file(local, path, status, old)

    def _folder(self, local: str, path: str, old: Entry | None, outer: Layers | None, focus: Focus | None) -> None:
        inner, tree = self._placed.inner(path), old.sha if old and old.mode == TREE else None
        try:
            if inner.count("/") > _MAX_DEPTH:
                raise SyncdError(Code.TOO_DEEP, f"folders nest more than {_MAX_DEPTH} deep", "flatten or ignore it")
            if focus and tree and self._pass_through(local, path, tree, outer, focus):
                return
            with os.scandir(local) as listing:
                items = {item.name: item for item in listing}
            if outer is not None and (foreign := self._foreign(local, path, items, outer)):
                self._no_opinion[path] = foreign
                if (BACKUP_MARKER in items or foreign.reason is Reason.BARE_REPOSITORY) and not tree:
                    self._name_strays(local, path, outer)
                return
            is_new = "syncd" in items and ".gitignore" not in self.trees.listing(tree)
            if is_new and left_out.is_backups_ignore_file(f"{local}/.gitignore"):
                items.pop(".gitignore", None)
            has_patterns = IGNORE_FILE in items or IGNORE_FILE in system.stubs_among(items).values()
            layers = self._rules.enter(outer, inner, local if has_patterns else None)
        except OSError as error:
            self._unreadable(path, error)
            return
        except SyncdError as error:
            self._no_opinion[path] = NoOpinion(Reason(error.code), error.problem.message, error.problem.remedy)
            return
        if old and not tree:
            self._gone(path, old)
        if not "".join(items).isascii():
            items = self._by_stored_name(path, items)
        is_private = self.layout.private.names_at(local)
        for name in list(filter(is_private, items)) if is_private else ():
            if not self._is_saved(f"{path}/{name}"):
                self._no_opinion[f"{path}/{name}"] = _LEFT_OUT
                del items[name]
        if tree is None:  # new objects are then stored in the order in which a restore reads them
            items = dict(sorted(items.items()))
        if tree is None or IGNORE_FILE in (focus or ()):
            focus = None
        self._listed(local, path, items, tree, layers, focus)

    def _listed(
        self,
        local: str,
        path: str,
        items: dict[str, os.DirEntry[str]],
        tree: str | None,
        layers: Layers,
        focus: Focus | None,
    ) -> None:
        row = self.cache.get(local) if tree else Row()
        known = set() if self.rehash else row.fingerprints()
        base, raw = self._base_listing(tree, row, focus)
        vouched, start = [], len(self._placed.prefix) + 1
        sidecars, logs = databases.sidecars_in(items)
        stubs = system.stubs_among(items)
        for name, item in items.items():
            if name in sidecars:
                self._no_opinion[f"{path}/{name}"] = NoOpinion(Reason.SIDECAR)
                continue
            if name in stubs:
                self._no_opinion[f"{path}/{name}"] = _LEFT_OUT
                self._evicted(os.path.join(local, stubs[name]), f"{path}/{stubs[name]}", layers)
                continue
            record = base.get(name)
            try:
                is_folder = system.is_folder(item)
                if is_folder and focus is not None and record and name not in focus:
                    continue
                child = f"{path}/{name}"
                if why := self._passed_over(item.path, layers, child[start:], name, is_folder, bool(record)):
                    self._no_opinion[child] = why
                    if why.reason is not Reason.LEFT_OUT and not record and item.path in self.layout.destinations:
                        self._name_strays(item.path, child, layers)
                    continue
                if system.refuses_name(name):  # opening it would reach a device, or another file
                    self._no_opinion[child] = _REFUSED_NAME
                    continue
                status = None if is_folder else system.status_of(item)
            except (OSError, SyncdError) as error:
                self._gone_or_unreadable(item.path, f"{path}/{name}", error)
                continue
            mark = status and record and fingerprint(status, record[-20:], logs.get(name, ()), record[:6] == b"100755")
            if status and mark and mark in known:
                vouched.append(mark)
                self._count(status.st_size)
                continue
            old, deeper = entry_of(record) if record else None, focus.get(name) if focus else None
            if is_git_alias(name):
                self._no_opinion[child] = NoOpinion(Reason.BAD_NAME, "git cannot store this name", "rename it")
            elif status is None:
                self._folder(item.path, child, old, layers, deeper)
            elif stat.S_ISLNK(status.st_mode):
                self._link(item.path, child, old, layers, deeper)
            elif settled := self._file(item.path, child, status, old, logs.get(name, ())):
                vouched.append(settled)
        for name in base.keys() - items.keys():
            if f"{path}/{name}" not in self._no_opinion:
                self._gone(f"{path}/{name}", entry_of(base[name]))
        if (fresh := Row(b"".join(vouched), raw)) != row:
            self.cache.put(local, fresh)

    def _evicted(self, local: str, path: str, layers: Layers) -> None:
        inner, name = self._placed.inner(path), path.rpartition("/")[2]
        self._no_opinion[path] = self._passed_over(local, layers, inner, name, False, self._is_saved(path)) or _EVICTED

    def _base_listing(self, tree: str | None, row: Row, focus: Focus | None) -> tuple[Listing, bytes]:
        if focus is None and tree and object_id("tree", row.tree) == tree:
            return parse(row.tree), row.tree
        listing = self.trees.listing(tree)
        return listing, b"".join(listing.values()) if focus is None else row.tree

    def _pass_through(self, local: str, path: str, tree: str, outer: Layers | None, focus: Focus) -> bool:
        """Goes down towards the places in focus without listing this folder, if they are plain, known folders."""
        base, inner = self.trees.listing(tree), self._placed.inner(path)
        for name, deeper in focus.items():
            child = os.path.join(local, name)
            if deeper is None or name not in base or not os.path.isdir(child) or system.is_link(child):
                return False
        layers = self._rules.enter(outer, inner, local)
        for name, deeper in focus.items():
            child = os.path.join(local, name)
            if why := self._passed_over(child, layers, self._placed.inner(f"{path}/{name}"), name, True, True):
                self._no_opinion[f"{path}/{name}"] = why
            else:
                self._folder(child, f"{path}/{name}", entry_of(base[name]), layers, deeper)
        return True

    def _passed_over(
        self, local: str, layers: Layers, inner: str, name: str, is_folder: bool, is_saved: bool
    ) -> NoOpinion | None:
        if self._rules.leaves_out(layers, inner, name, is_folder):
            is_ignored = self._rules.users_word(layers, inner, is_folder)
            return _ignored(layers, inner, is_folder, is_saved) if is_ignored else _LEFT_OUT
        if self._links.is_left_out(local, is_saved=is_saved):
            return _LEFT_OUT
        if other := self.layout.nested_root(local, is_behind_link=self._links.is_inside):
            why = (
                f"it has become the root {other.root.name}",
                f"`syncd remove {shell.quote(other.root.name)}` saves it here again",
            )
            return NoOpinion(Reason.FOREIGN, *why) if is_saved else _LEFT_OUT
        if inner in self._rules.tracked and (is_folder or not is_saved):  # a saved file is still compared
            return TRACKED if is_saved else _LEFT_OUT
        if local in self.layout.off_limits:
            return NoOpinion(Reason.FOREIGN, "it is a destination, an agent's home or syncd's own folder", _ELSEWHERE)
        return None

    def _foreign(self, local: str, path: str, names: Mapping[str, object], outer: Layers) -> NoOpinion | None:
        """A backup, a bare repository, a virtual environment or an agent's own skill, each known by what it holds."""
        if SKILL_FILE in names and self._placed.preset.bundled and not self._is_saved(path):
            return _LEFT_OUT if self._rules.is_unchanged_bundle(local) else None
        marker = self._rules.marker(outer, self._placed.inner(path), names.__contains__)
        if marker in _NOT_THE_USERS:
            remedy = f"to save it, put `!{path.rpartition('/')[2]}` in {IGNORE_FILE} beside it"
            reason = Reason.BARE_REPOSITORY if marker == BARE_MARKER else Reason.FOREIGN
            return NoOpinion(reason, _NOT_THE_USERS[marker], remedy)
        return NoOpinion(Reason.FOREIGN, "it holds a backup made by syncd", _ELSEWHERE) if marker else None

    def _name_strays(self, local: str, path: str, layers: Layers) -> None:
        """For a destination or a repository that was never saved. One that was is named as a whole."""
        for name in left_out.strays_in(local):
            child, stray = f"{path}/{text.nfc(name)}", os.path.join(local, name)
            is_ignored = self._rules.leaves_out(layers, self._placed.inner(child), name, os.path.isdir(stray))
            if not is_ignored and stray not in self.layout.by_real:
                message = "not saved: it lies inside a backup or a git repository"
                self._no_opinion[child] = NoOpinion(Reason.IN_DESTINATION, message, "move it out, or ignore it")

    def _by_stored_name(self, path: str, items: dict[str, os.DirEntry[str]]) -> dict[str, os.DirEntry[str]]:
        stored: dict[str, os.DirEntry[str]] = {}
        for name in sorted(items, key=lambda name: (name != text.nfc(name), name)):
            if stored.setdefault(text.nfc(name), items[name]).name != name:
                message = "another name here differs from it only in Unicode form"
                self._no_opinion[f"{path}/{name}"] = NoOpinion(Reason.NAME_CLASH, message, "rename one of them")
        return stored

    def _file(
        self, local: str, path: str, status: os.stat_result, old: Entry | None, logs: Sequence[os.stat_result] = ()
    ) -> bytes | None:
        """Returns the file's fingerprint if it is old enough to be trusted."""
        if not stat.S_ISREG(status.st_mode):
            message = "a socket, pipe or device has no content to save"
            self._no_opinion[path] = NoOpinion(Reason.SPECIAL_FILE, message, "remove it, then run `syncd restore`")
            return None
        if self._is_too_large(path, status.st_size):
            return None
        now = time.time_ns()
        try:
            data, status = databases.read(local, self.max_file_size, has_sidecars=bool(logs))
        except databases.NoSnapshot as error:
            message = f"no consistent copy of this database could be made: {error.strerror}"
            remedy = "close the program that uses it, or open and close it once; or ignore it"
            self._no_opinion[path] = NoOpinion(Reason.NO_SNAPSHOT, message, remedy)
            return None
        except OpenHere as error:
            remedy = "close it before the call, or run the `syncd` command from that program"
            self._no_opinion[path] = NoOpinion(Reason.NO_SNAPSHOT, f"not saved: {error.strerror}", remedy)
            return None
        except OSError as error:
            self._gone_or_unreadable(local, path, error)
            return None
        new = Entry(mode_of(local, status, old), blob_id(data))
        if self._is_too_large(path, len(data)) or not self._offer(path, data, old, new):
            return None
        if new != old and self.layout.is_memory(path):
            self._written[path] = max(int(each.st_mtime) for each in (status, *logs))
        settled = all(now - max(each.st_mtime_ns, each.st_ctime_ns) > SETTLED_NS for each in (status, *logs))
        return fingerprint(status, bytes.fromhex(new.sha), logs, new.mode == EXECUTABLE) if settled else None

    def _is_too_large(self, path: str, size: int) -> bool:
        if size > self.max_file_size:
            message = f"at {text.size(size)} it is over the limit of {text.size(self.max_file_size)}"
            self._no_opinion[path] = NoOpinion(Reason.TOO_LARGE, message, "raise `max_file_size`, or ignore it")
        return size > self.max_file_size

    def _offer(self, path: str, data: bytes, old: Entry | None, new: Entry) -> bool:
        if new != old:
            change = Change(old if old and old.mode != TREE else None, new)
            if why := self.admit(path, data, change):
                self._no_opinion[path] = why
                return False
            if old and old.mode == TREE:
                self._gone(path, old, is_replaced=True)
            self._changes[path] = change
        self._count(len(data))
        return True

    def _link(self, local: str, path: str, old: Entry | None, layers: Layers, focus: Focus | None) -> None:
        inner = self._placed.inner(path)
        try:
            if os.path.isdir(local) and self._rules.leaves_out(layers, inner, path.rpartition("/")[2], True):
                self._no_opinion[path] = _ignored(layers, inner, True, bool(old))
                return
            why_not, stored, follow = self._links.decide(self._placed, local, path, old)
        except (OSError, SyncdError) as error:
            self._unreadable(path, error)
            return
        if why_not:
            self._no_opinion[path] = why_not
        if stored:
            self._offer(path, stored, old, Entry(LINK, blob_id(stored)))
        elif follow:
            real, status = follow
            with self._links.following(path, real):
                self._lone(real, path, status, old, layers, focus)
            if path not in self._no_opinion:
                self._links.first_link.setdefault(real, path)

    def _gone(self, path: str, old: Entry, *, is_replaced: bool = False) -> None:
        """What is ignored now stays saved, unless a file or a link needs its folder's name."""
        for inner, entry in self.trees.walk(old, path):
            if not is_replaced and not self._rules.reaches(self._placed.inner(inner), litter=False):
                self._no_opinion[inner] = _LEFT_OUT
            elif self._rules.is_tracked(self._placed.inner(inner)):
                self._no_opinion[inner] = TRACKED
            else:
                self._changes[inner] = Change(entry, None)

    def _count(self, size: int) -> None:
        self._files += 1
        self._bytes += size
        self.progress.advance()
        if self._files > self._limit:
            raise _TooMany

    def _gone_or_unreadable(self, local: str, path: str, error: OSError | SyncdError) -> None:
        """One that went since the listing is for the next scan. A path that is too long is "not found" too."""
        with contextlib.suppress(OSError):
            if isinstance(error, FileNotFoundError) and not is_listed(local):
                self._no_opinion[path] = _LEFT_OUT
                return
        self._unreadable(path, error)

    def _unreadable(self, path: str, error: OSError | SyncdError) -> None:
        problem = error.problem if isinstance(error, SyncdError) else os_problem(error, path, Code.UNREADABLE)
        reason = Reason.IN_USE if problem.code == Code.FILE_IN_USE else Reason.UNREADABLE
        self._no_opinion[path] = NoOpinion(reason, f"cannot be read: {problem.message}", problem.remedy)


def _ignored(layers: Layers, inner: str, is_folder: bool, is_saved: bool) -> NoOpinion:
    return _OVERRULED if is_saved and innermost_word(layers, inner, is_folder) is False else IGNORED


def count_files(top: str, most: int) -> int:
    """A quick count, without litter, that stops once it is past `most`."""
    total = 0
    for _, _, files in walk_without_litter(top):
        if (total := total + len(files)) > most:
            break
    return total


class _TooMany(Exception):
    pass
