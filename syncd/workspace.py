"""Everything that a command or the daemon works with. Each thread has its own."""

from __future__ import annotations

import contextlib
import copy
import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from syncd import durable, locks
from syncd.checks.names import redact_name
from syncd.codes import Code
from syncd.config import Choice, Config, read
from syncd.destinations.base import Context
from syncd.destinations.deadline import SUMMARIES_FOLDER, Deadline
from syncd.destinations.identity import Identities
from syncd.destinations.urls import as_path
from syncd.disks import Disks
from syncd.errors import SyncdError
from syncd.files.choice import LeftOut, Parts
from syncd.files.guests import guests_state
from syncd.files.ignore import Rules, compile_patterns
from syncd.files.layout import Layout, Placed, prefix_of
from syncd.hosts.homes import homes, private_folders
from syncd.hosts.left_out import Tracked
from syncd.hosts.private import Private
from syncd.model import Address, Problem, Role, Root
from syncd.places import Places
from syncd.progress import Progress
from syncd.state.folder import DestinationFiles, StateFolder
from syncd.state.git_version import require_git
from syncd.state.kinds import LostSetting
from syncd.state.machine import identify
from syncd.state.sync import State
from syncd.store.repository import MAIN
from syncd.store.store import Store
from syncd.system import system
from syncd.text import hide_passwords

if TYPE_CHECKING:
    from syncd.state.config_guard import ConfigGuard

T = TypeVar("T")
_NOTHING = LeftOut()


class Workspace:
    store: Store
    _peeked: State | None

    def __init__(
        self, places: Places, progress: Progress | None = None, *, create: bool = True, name: str | None = None
    ) -> None:
        """Without `create`, nothing is written until something is asked for that must write."""
        require_git(places, remember=create)
        self.places, self.progress = places, progress or Progress()
        self._open_store()
        self.extra_roots: list[Root] = []
        """Roots for this call alone."""
        self.extra_destinations: list[Address] = []
        self.own_choice: Choice | None = None
        """For this call alone, in place of the config's."""
        self.sees: Callable[[str], bool] | None = None
        """For a caller that may know only a part of the backup: the repository paths that it can name and search."""
        self.problems: list[Problem] = []
        """Met while setting up, and carried into the report."""
        self.notes: list[Problem] = []
        self.files = StateFolder(places.data, self._tell_of_loss)
        self.config = Config()
        self._left_out: tuple[object, LeftOut] | None = None
        self.tolerates_bad_config = False
        """For the daemon, which must go on saving while someone edits the config."""
        self.awake: dict[str, bool] = {}
        """For each backup folder on another disk that was asked during this call, whether it answered."""
        self.knocks = True
        """Whether a save may spend a moment on finding that out. The daemon's may not."""
        self.appended: set[tuple[str, str]] = set()
        """The backup folders that this call has given a summary, each with that summary."""
        self.config_problem: Problem | None = None
        self.dropped: list[Problem] = []
        """What a deleted or cut config has lost. `refresh` keeps these among the `problems`."""
        self.lost: list[LostSetting] = []
        """The settings that those problems are about."""
        self._config_text: str | None = None
        self.writes = create
        self._read_config(record=False)
        if create:
            durable.make_folder(places.data, 0o700)
        with self._config_lock() if create else contextlib.nullcontext():
            self.machine = identify(places.data, name or self.config.machine, create=create, on_lost=self._tell_of_loss)
        self.refresh()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.progress.close()
        self.store.close()

    def _open_store(self) -> None:
        self.store = Store(self.places.store, self.places.env, self._tell_of_loss)
        self._is_locked = False
        self._locked_state: State | None = None

    def fork(self, progress: Progress) -> Workspace:
        """One like it for another thread, with no findings yet, and no root on a disk that may stop answering."""
        other = copy.copy(self)
        other._open_store()
        other.progress, other.files = progress, StateFolder(self.places.data, other._tell_of_loss)
        other.extra_roots = [root for root in self.extra_roots if not self._is_far_summaries(root)]
        other.extra_destinations = list(self.extra_destinations)
        other.problems, other.notes = [], []
        other.forget_rules()
        other.awake, other.knocks = dict.fromkeys(self.awake, False), False
        return other

    def _is_far_summaries(self, root: Root) -> bool:
        return root.name.startswith(SUMMARIES_FOLDER) and self.disks.is_far(str(root.path))

    def note_once(self, *notes: Problem) -> None:
        self.notes += [note for note in notes if note not in self.notes]

    def _tell_of_loss(self, path: Path) -> None:
        message = "it is missing or damaged, and so is its spare copy; syncd no longer relies on what it said"
        self.note_once(Problem(self.places.tilde(path), Code.STATE_LOST, message, "check the disk"))

    def _config_lock(self) -> contextlib.AbstractContextManager[None]:
        return locks.hold(self.places.data / "config.lock")

    def _guard(self) -> ConfigGuard:
        from syncd.destinations.vault.keyring import is_encrypted
        from syncd.state.config_guard import ConfigGuard

        has_history = (self.places.store / MAIN).exists()
        return ConfigGuard(self.places, self.files, has_history=has_history, is_pinned=is_encrypted(self.places))

    def _read_config(self, *, record: bool) -> None:
        text = read.read_text(self.places)
        is_known = text is not None and hide_passwords(text) == self.files.last_good_config.read()
        if text is not None and is_known and not self.files.has_lost_settings():
            if text != self._config_text:
                self.config, self._config_text = read.parse(text, self.places), text
                self.dropped, self.lost = [], []
            return
        with self._config_lock() if record else contextlib.nullcontext():
            guard = self._guard()
            # An editor may be halfway through saving, so the daemon takes nothing for lost that it can still use.
            if not (guard.is_damaged and self.tolerates_bad_config):
                self.config = guard.config
                if record:
                    with contextlib.suppress(OSError):  # the next look finds the same
                        guard.record()
            self._config_text, self.dropped, self.lost = None, guard.problems, guard.lost

    def refresh(self) -> None:
        """Takes in changes to the config, and to where links lead."""
        told = self.dropped
        try:
            self._read_config(record=self.writes)
            self.config_problem = None
        except SyncdError as error:
            if not self.tolerates_bad_config:
                raise
            self.config_problem = error.problem
        self.problems[:] = [*self.dropped, *(each for each in self.problems if each not in told)]
        self.machine = replace(self.machine, name=redact_name(self.config.machine or self.machine.name))
        own = [str(self.places.data), str(self.places.config_dir)]
        # The rest of a backup folder may be the user's.
        places = [
            os.path.join(as_path(each.location), "syncd" if each.role is Role.FOLDER else "")
            for each in self.destinations
        ]
        off_limits = set(map(system.real_path, own))
        self.homes = homes(self.places, self.config.homes)
        off_limits |= private_folders(self.places, self.homes, studied=True)
        roots = [*self.config.roots, *self.extra_roots]
        placed = [Placed(root, prefix_of(root, self.machine), system.real_path(root.path)) for root in roots]
        self.disks = Disks(
            [*own, str(self.places.home)],
            (each.real for each in placed if not each.root.name.startswith(SUMMARIES_FOLDER)),
        )
        self.identities = Identities(self.places, self.disks)
        destinations = map(self.disks.resolve, filter(os.path.isabs, places))
        skipped = map(system.real_path, self.config.skip)
        local = None if self.places.is_local else system.real_path(self.places.local_folder)
        off_limits.update(filter(None, [local]))
        self.layout = Layout(placed, off_limits, destinations, skipped, Private(self.places, self.homes), local)
        self.forget_rules()
        self._guests: dict[str, list[str]] | None = None

    def skips(self, path: str | Path) -> bool:
        """Whether discovery must leave a folder alone, by whichever link it is reached."""
        return bool(self.layout.skipped) and system.real_path(path) in self.layout.skipped

    def ignores(self, inner: str) -> bool:
        """Whether the config's patterns match a relative path. A folder's ends in `/`."""
        return bool(self.config.ignore) and compile_patterns(self.config.ignore).match_file(inner)

    @property
    def destinations(self) -> list[Address]:
        return [*self.config.destinations, *self.extra_destinations]

    def free_destination_name(self, stem: str) -> str:
        taken = {address.name for address in self.destinations}
        return next(name for name in (stem, *(f"{stem}-{n + 2}" for n in range(len(taken)))) if name not in taken)

    def change_config(self, change: Callable[[Config], Config]) -> None:
        with self._config_lock():
            self._guard().change(change)
        self.refresh()

    def give_up(self, name: str | None) -> list[Problem]:
        """Lets go of what the config has lost under that name; with None, of its roots.

        Returns the problems that end.
        """
        if before := [each for each in self.dropped if name in (None, each.path)]:
            with self._config_lock():
                self._guard().give_up(name)
            self.refresh()
        return [each for each in before if all(each.path != left.path for left in self.dropped)]

    def renew_machine(self) -> None:
        """Takes a new id. Under the store's lock, and before a scan, which tells the state of it."""
        with self._config_lock():
            self.machine = identify(self.places.data, self.machine.name, create=True, renew=True)
        self.refresh()

    def rules(self, placed: Placed) -> Rules:
        if placed.prefix not in self._rules:
            self._rules[placed.prefix] = self.new_rules(placed, self.left_out.paths)
        return self._rules[placed.prefix]

    def new_rules(self, placed: Placed, not_taken: Collection[str] = ()) -> Rules:
        if self._guests is None:
            self._guests = guests_state(self.layout, self.homes)
        return Rules(placed, self.config.ignore, self._tracked, self._guests.get(placed.prefix, ()), not_taken)

    @property
    def choice(self) -> Choice:
        return self.config.choice if self.own_choice is None else self.own_choice

    @property
    def left_out(self) -> LeftOut:
        """What this machine does not take of `main`."""
        return self.left_out_of(self.store.tree_of(self._state().head) if any(self.choice) else None)

    def left_out_of(self, tree: str | None) -> LeftOut:
        if not any(self.choice):
            return _NOTHING
        state, own = State(), list[str]()
        if self.own_choice is None:
            state = self._state()
            own = [*state.begun_here, *(each.prefix for each in self.layout.roots if each.prefix != each.root.name)]
        key = (tree, self.choice, own, list(state.left_out), self.layout.roots)
        if not self._left_out or self._left_out[0] != key:
            parts = Parts(self.store, tree, self.layout.roots, state.left_out)
            self._left_out = key, parts.left_out(self.choice, own)
        return self._left_out[1]

    def _state(self) -> State:
        if self._locked_state:
            return self._locked_state
        self._peeked = self._peeked or self.store.peek()
        return self._peeked

    def forget_rules(self) -> None:
        self._rules: dict[str, Rules] = {}
        self._peeked = None
        self._tracked = Tracked(self.places.env)

    @contextlib.contextmanager
    def locked(self) -> Iterator[State]:
        """The store's lock and state. The state is saved on the way out, unless there is an error."""
        self._is_locked = True
        try:
            with self.store.locked() as state:
                self._locked_state = state
                if state.machine not in ("", self.machine.id):
                    stored = identify(self.places.data, self.machine.name, create=False)
                    if stored.id == state.machine:  # another process or thread has renewed it
                        self.machine = stored
                self.refresh()
                state.machine = state.machine or self.machine.id
                yield state
        finally:
            self._is_locked = False
            self._locked_state = None

    def require_history(self) -> State:
        """The state, for a command that only reads."""
        state = self.store.peek()
        if not state.head:
            raise SyncdError(Code.NOTHING_SAVED, "nothing has been saved on this machine yet", "run `syncd backup`")
        return state

    def folder_for(self, address: Address) -> Path:
        """Where this machine keeps what it knows about a destination."""
        return self.identities.folder_for(address)

    def known_of(self, address: Address) -> DestinationFiles:
        return self.files.of_destination(self.folder_for(address))

    @property
    def last_seen(self) -> str | None:
        """The remote's last known head. It outlasts a lost store."""
        return self.known_of(remote).seen if (remote := self.config.remote) else None

    def context_for(self, address: Address) -> Context:
        durable.make_folder(folder := self.identities.enter(address), 0o700)
        patience = self.config.network_timeout
        return Context(address, self.store, self.machine, folder, self.files, patience, self.progress)

    def deadline_of(self, address: Address) -> Deadline:
        return Deadline(address, self.folder_for(address), self.config.network_timeout, self.disks)

    def watched(self, address: Address, work: Callable[[], T], briefly: float = 0) -> T:
        """Work that is given up keeps the store that it had. Under the store's lock none is: a flush may take long."""
        return self.deadline_of(address).watch(work, lambda: self._is_locked, self._open_store, briefly)
