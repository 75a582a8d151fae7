"""The daemon's main thread: it hears of changes, waits for quiet, and commits."""

from __future__ import annotations

import contextlib
import os
import queue
import time
from collections.abc import Iterable
from pathlib import Path

from syncd.codes import Code
from syncd.daemon import pacing
from syncd.daemon.logs import Changes, announce, log
from syncd.daemon.network_worker import NetworkWorker
from syncd.daemon.rounds import describe, refresh
from syncd.daemon.source_checks import SourceChecks
from syncd.daemon.timers import Timers
from syncd.daemon.watcher import Watcher
from syncd.engine.prepare import cycle_for
from syncd.files.layout import folders_above
from syncd.model import IGNORE_FILE, Problem
from syncd.roots.aliases import all_aliases_here
from syncd.roots.discover import lookouts
from syncd.roots.given import Given
from syncd.roots.summaries_file import summaries_files
from syncd.store.commits import read_commit
from syncd.store.repository import MAIN
from syncd.sync.plugins import plugin_lookouts
from syncd.sync.projects import adopt_roots
from syncd.system import malloc_trim, system
from syncd.tasks import open_tasks
from syncd.text import nfc
from syncd.workspace import Workspace

TICK = 2
RESCAN = 600
_SLEPT = 20
_POLL_WITHOUT_WATCHES = 5


class Loop:
    def __init__(
        self,
        workspace: Workspace,
        given: Given,
        worker: NetworkWorker,
        timers: Timers,
        checks: SourceChecks,
        debounce: float,
        poll: float,
    ) -> None:
        self._workspace, self._given, self._worker, self._timers = workspace, given, worker, timers
        self._checks = checks
        self._poll = min(poll, _POLL_WITHOUT_WATCHES)
        self._inbox: queue.SimpleQueue[None] = queue.SimpleQueue()  # safe to use from a signal handler
        fixed = [system.real_path(folder) for folder in (workspace.places.home, workspace.places.data.parent)]
        self._watcher = Watcher(self.wake, fixed)
        self._debounce = pacing.Debounce(debounce)
        self._in_use = pacing.Retry()
        self._dirty: set[str] | None = None
        """Repository paths to scan; None for all."""
        self._followed: dict[str, str] = {}
        self._dangling: list[str] = []
        self._places: dict[str, list[str]] = {}
        """Real paths to watch, with their repository paths. One skill may be linked into several agents' folders."""
        self._signals: dict[str, object] = {}
        self._displaced = system.real_path(workspace.places.displaced)
        self._lookouts: list[Path] = []
        self._stamps: dict[Path, object] = {}
        self._plugin_lists: dict[Path, object] = {}
        self._setup: object = None
        self._mounts: dict[str, str] | None = None
        self._saved: str | None = None
        self._next_tick = self._next_rescan = self._not_before = 0.0
        self._last_tick, self._failures, self._polling = time.time(), 0, False
        self._problems, self._notes = Changes("problem"), Changes("note")
        self.stopping = False
        self.last_step = time.monotonic()

    def wake(self) -> None:
        if self._inbox.empty():
            self._inbox.put(None)

    def heed_verdict(self, problems: Iterable[Problem]) -> None:
        """The other thread writes to the roots too, and its next round may be minutes away."""
        if _any_in_use(problems):
            self._in_use.fail(time.monotonic())
        else:
            self._in_use.failures = 0

    def start(self) -> None:
        """Watches first and scans second, so that nothing falls between the two."""
        self._step()

    def run(self) -> None:
        while not self.stopping:
            due = min(self._next_tick, max(self._debounce.due(), self._not_before))
            with contextlib.suppress(queue.Empty):
                self._inbox.get(timeout=max(due - time.monotonic(), 0))
            self._step()
        self._not_before = self._debounce.quiet = 0
        self._touch(None, 0)  # the last events may still be on their way
        self._step()
        self._watcher.close()

    def _step(self) -> None:
        try:
            now = self.last_step = time.monotonic()
            self._heed_mounts(now)
            self._hear(self._watcher.take(), now)
            if now >= self._next_tick:
                self._next_tick = now + TICK
                self._tick(now)
            if now >= max(self._debounce.due(), self._not_before):
                self._commit_or_wait(now)
        except Exception as error:
            problem = describe(error)
            self._failures += 1
            self._not_before = time.monotonic() + min(pacing.backoff(self._failures), 30)
            self._touch(None, time.monotonic())
            self._record(error=problem.message)
            if self._problems.log([problem]):
                self._worker.request(now=True)

    def _heed_mounts(self, now: float) -> None:
        """A destination that a disk was mounted over is no longer this thread's to look at."""
        before, self._mounts = self._mounts, system.mount_points()
        if before not in (None, self._mounts):
            self._lookouts, self._signals, self._next_tick = [], {}, now
            self._look_around(now)

    def _touch(self, paths: Iterable[str] | None, when: float) -> None:
        self._dirty = None if paths is None or self._dirty is None else self._dirty | set(paths)
        self._debounce.touch(when)

    def _hear(self, changed: Iterable[str] | None, now: float) -> None:
        if changed is None:
            self._touch(None, now)
        for local in changed or ():
            if local in self._signals:
                self._heed(local)
            elif paths := self._repository_paths(local):
                # Patterns also count behind links, from any root.
                self._touch(None if os.path.basename(local) == IGNORE_FILE else paths, now)
            elif os.path.dirname(local) == self._displaced:
                self._touch([], now)

    def _repository_paths(self, local: str) -> list[str]:
        """A file behind a followed link may lie in a root too."""
        paths: list[str] = []
        for folder in folders_above(local):
            paths += [path + nfc(local[len(folder) :].replace(os.sep, "/")) for path in self._places.get(folder, ())]
            if folder in self._workspace.layout.off_limits:
                break
        return paths

    def _heed(self, ref: str) -> None:
        """A `main` was written: the store's, by a command, or a local remote's, by another machine."""
        stamp = _stamp(ref)
        if stamp != self._signals[ref]:
            self._signals[ref] = stamp
            is_ours = ref == system.real_path(self._workspace.places.store / MAIN)
            main = self._workspace.store.ref()
            if not is_ours or main != self._worker.delivered:
                self._worker.announce_commit(now=not is_ours)
            if main != self._saved:  # whoever moved it may have changed what is covered
                self._stamps[Path(ref)] = "unseen"
                if self._dangling:  # or have begun to follow a link, which must then be watched
                    self._touch(self._dangling, time.monotonic())

    def _tick(self, now: float) -> None:
        slept, self._last_tick = abs(time.time() - self._last_tick) > _SLEPT, time.time()
        rescan = slept or now >= self._next_rescan
        if rescan or any(_stamp(path) != stamp for path, stamp in self._stamps.items()):
            self._look_around(now)
        if rescan:
            self._touch(None, now - self._debounce.quiet)
            self._next_rescan = now + (self._poll if self._polling else RESCAN)
        if (stamps := {path: _stamp(path) for path in self._plugin_lists}) != self._plugin_lists:
            self._plugin_lists = stamps
            self._touch([], now)
        if self._in_use.take(now):
            self._touch([], now - self._debounce.quiet)  # every scan takes in the paths that had a problem
        if slept:
            self._worker.forget_failures()
        self._watch(now)
        for ref in self._signals:  # a network disk gives no events
            self._heed(ref)
        self._timers.run_pending()
        self._checks.tick()
        malloc_trim.release()

    def _look_around(self, now: float) -> None:
        """Takes in a changed config, and agents and projects that have appeared."""
        workspace, given = self._workspace, self._given
        # Stamps are taken first, so that a change made while we look is seen at the next tick.
        self._stamps = {path: _stamp(path) for path in self._lookouts}
        refresh(workspace, given)
        with workspace.locked() as state:
            adopt_roots(workspace, state)
        linked = [placed.root.path for placed in workspace.layout.roots if str(placed.root.path) != placed.real]
        named = [path.parent for path in (given.memory, *given.skills) if path and not path.exists()]
        self._lookouts = [workspace.places.config, *lookouts(workspace), *summaries_files(workspace), *linked, *named]
        self._stamps = {path: self._stamps.get(path, "unseen") for path in self._lookouts}
        self._plugin_lists = {path: self._plugin_lists.get(path) for path in plugin_lookouts(workspace)}
        links = (dict(state.accepted_links), list(all_aliases_here(workspace)))
        agents = [home.label for home in workspace.homes if os.path.isdir(home.path)]  # one may be due what is shared
        setup = (workspace.config, workspace.layout.roots, workspace.problems, links, agents)
        if setup != self._setup:
            self._setup = setup
            self._touch(None, now - self._debounce.quiet)
            self._worker.forget_failures()
        remote = workspace.config.remote
        repositories = [
            str(workspace.places.store),
            *([remote.location] if remote and workspace.disks.is_near(remote.location) else []),
        ]
        refs = [system.real_path(os.path.join(repository, MAIN)) for repository in repositories]
        self._signals = {ref: self._signals.get(ref) for ref in refs}

    def _watch(self, now: float) -> None:
        before, self._places = self._places, {}
        roots = {placed.prefix: placed.real for placed in self._workspace.layout.roots}
        for path, real in (self._followed | roots).items():
            self._places.setdefault(real, []).append(path)
        moved = self._watcher.watch({*self._places, *self._signals, self._displaced})
        # A place that is saved under another name now may have changed while its events went to the old one.
        moved += [real for real, paths in self._places.items() if paths != before.get(real)]
        self._hear(moved, now if self._dirty is not None else now - self._debounce.quiet)
        if self._watcher.failure and not self._polling:
            self._polling, self._next_rescan = True, now
            announce(f"cannot watch for changes ({self._watcher.failure}); polling every {self._poll:g} s instead")
            self._record(mode="polling")

    def _commit_or_wait(self, now: float) -> None:
        workspace, dirty = self._workspace, self._dirty
        urgent = open_tasks.is_urgent(workspace, dirty)
        in_task = not self.stopping and self._debounce.may_wait_for_task(now) and open_tasks.is_open(workspace.places)
        if in_task and not urgent and dirty != set():
            self._not_before = now + 1
            return
        self._dirty, self._debounce.first = set(), None
        saved = cycle_for(workspace).save(dirty)
        self._saved = saved.commit
        self._followed = saved.followed if saved.is_whole else self._followed | saved.followed
        self._dangling = [note.path for note in saved.notes if note.code == Code.DANGLING_LINK]
        if saved.committed and saved.commit:
            log.info(
                "committed %s %s", saved.commit[:7], read_commit(workspace.store, saved.commit).message.split("\n")[0]
            )
        self._notes.log(workspace.notes + saved.notes)
        has_recovered, self._failures = bool(self._failures), 0
        if has_recovered:
            self._record(error=None)
        if _any_in_use(saved.problems):
            self._in_use.fail(time.monotonic())
        elif self._in_use.failures:
            has_recovered = True
        if self._problems.log(saved.problems) or saved.commit != self._worker.delivered or has_recovered:
            self._worker.announce_commit(now=urgent)
        if any(problem.code == Code.BUSY for problem in saved.problems):
            self._touch([], time.monotonic())
        workspace.store.close()

    def _record(self, **facts: object) -> None:
        with contextlib.suppress(OSError):
            self._workspace.files.daemon.update(**facts)


def _any_in_use(problems: Iterable[Problem]) -> bool:
    return any(problem.code == Code.FILE_IN_USE for problem in problems)


def _stamp(path: str | Path) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
