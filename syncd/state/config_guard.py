"""Compares the config with its last good copy, so that a deleted or cut one drops nothing in silence.

Whoever calls a method that writes holds the config's lock.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from dataclasses import replace

from syncd.config import Config, cut, read
from syncd.errors import SyncdError
from syncd.model import Problem
from syncd.places import Places
from syncd.state.folder import StateFolder
from syncd.state.kinds import LostSetting, LostSettings, Setting
from syncd.state.lost_settings import UNKNOWN, guarded, kept_apart, named_by, problems_of, still_lost
from syncd.text import hide_passwords


class ConfigGuard:
    """One look at the config. Making it writes nothing."""

    def __init__(self, places: Places, files: StateFolder, *, has_history: bool, is_pinned: bool) -> None:
        """`is_pinned` says that encryption is on whatever the config says."""
        self._places, self._files = places, files
        # The copy is written last and read first, so it is never the newer of the two.
        self._copy = files.last_good_config.read()
        self._text = read.read_text(places)
        self.is_damaged = False
        """Whether the file is missing or cut just now. A loss outlasts that, as when discovery writes it anew."""
        self._is_stump = True
        """Whether damage has left nothing of the user's own that the copy lacks."""
        self._stated, missing = self._read(has_history, is_pinned)
        self._recorded = files.lost_settings.find()
        earlier = self._recorded.lost if self._recorded else self._lost_without_record()
        self.lost = still_lost([*earlier, *missing], self._stated)

    def _read(self, has_history: bool, is_pinned: bool) -> tuple[Config, list[LostSetting]]:
        """What the file can be taken to say, and what it said before any damage."""
        text, copy, old = self._text, self._copy or "", self._parse(self._copy)
        if old == Config():  # there is no copy to go by
            stated = read.parse(text or "", self._places)
            self._is_stump = stated == old and (text is None or text != copy)
            self.is_damaged = has_history and (self._is_stump or not (copy or stated.roots or stated.remote))
            return stated, [UNKNOWN] if self.is_damaged else []
        if text is not None and hide_passwords(text) == self._files.config_before_loss.read():
            stated = read.parse(text, self._places)  # it was put back, and lacks whatever was added meanwhile
            return stated, still_lost(list(named_by(old)), stated)
        is_stump = self._is_stump = text is None or cut.is_cut(text, copy)
        edited = None if is_stump else read.parse(text or "", self._places)
        if is_stump or cut.lacks_its_end(text or "", copy):
            left = cut.remains(text or "", copy, self._places)
            left = replace(left, encryption=left.encryption or (old.encryption and is_pinned))
            missing = still_lost(list(named_by(old)), left)
            if text is None or missing or (is_stump and (left.homes, left.projects) != (old.homes, old.projects)):
                self.is_damaged = True
                # These say who is who. Without them, discovery would give the same folders other names.
                projects = {each.path: each for each in old.projects}
                projects |= {each.path: each for each in left.projects if each.id and not is_stump}
                homes = {**old.homes, **({} if is_stump else left.homes)}
                left = replace(left, machine=left.machine or old.machine, homes=homes)
                return replace(left, projects=tuple(projects.values())), missing
        return edited or read.parse(text or "", self._places), []

    def _parse(self, copy: str | None) -> Config:
        with contextlib.suppress(SyncdError):
            return read.parse(copy or "", self._places)
        return Config()

    def _lost_without_record(self) -> list[LostSetting]:
        """The copy from before a loss is there for as long as the loss stands, so it can stand in for the record."""
        files = self._files
        if not files.has_lost_settings():
            return []
        return list(named_by(self._parse(files.config_before_loss.read()))) or [UNKNOWN]

    @property
    def config(self) -> Config:
        """The settings to work with."""
        return guarded(self._stated, self.lost)

    @property
    def problems(self) -> list[Problem]:
        files, tilde = self._files, self._places.tilde
        copy = files.config_before_loss if files.config_before_loss.path.exists() else files.last_good_config
        kept = list(named_by(self._parse(copy.read()))) if self.lost else []
        return list(problems_of(self.lost, kept, f"copy {tilde(copy.path)} to {tilde(self._places.config)}"))

    def record(self) -> None:
        """The loss is written down before the last good copy, which shows it, is replaced."""
        files = self._files
        if not self.lost:
            files.config_before_loss.remove()
            files.lost_settings.remove()
        elif self._recorded != LostSettings(self.lost):
            is_first = not os.path.lexists(files.config_before_loss.path)
            if is_first and self.is_damaged and self._copy and self.lost != [UNKNOWN]:
                files.config_before_loss.write(self._copy)
            files.lost_settings.write(LostSettings(self.lost))
        self._recorded = LostSettings(self.lost)
        if not self.is_damaged and self._text is not None and (copy := hide_passwords(self._text)) != self._copy:
            files.last_good_config.write(copy)
            self._copy = copy

    def change(self, change: Callable[[Config], Config]) -> None:
        """A deleted or cut file is written anew from its copy, so that it has its comments and every key again."""
        self.record()
        changed = change(self._stated)
        if changed != self._stated or self._text is None or self.is_damaged:
            from syncd.config.write import TEMPLATE, save

            layout = self._text
            if self.is_damaged and self._is_stump:
                layout = self._copy if self._parse(self._copy) != Config() else TEMPLATE
            self._text = save(self._places, changed, layout)
            self._stated, self.lost, self.is_damaged = changed, still_lost(self.lost, changed), False
            self.record()

    def give_up(self, name: str | None) -> None:
        """What was lost under that name. None means the roots: a destination or a guard must not go unnoticed."""
        gone = [each for each in self.lost if each.name == name or (name is None and each.kind is Setting.ROOT)]
        if gone:
            self.change(lambda config: replace(config, skip=tuple(dict.fromkeys((*config.skip, *kept_apart(gone))))))
            self.lost = [each for each in self.lost if each not in gone]
            self.record()
