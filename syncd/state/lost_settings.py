"""The destinations, roots and protective settings that a config named: which are still missing, and what to say."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from syncd.codes import Code
from syncd.config import Config
from syncd.hosts.presets import USER_PRESETS
from syncd.model import Problem, Role, Scope
from syncd.state.kinds import LostSetting, Setting
from syncd.system import shell
from syncd.text import hide_passwords

UNKNOWN = LostSetting(Setting.UNKNOWN, "config.yaml", "")
_ENCRYPTION = LostSetting(Setting.GUARD, "encryption", "true", "syncd init --encrypt")
_NO_DISCOVERY = LostSetting(Setting.GUARD, "discover", "false")
_CAUSES = "the config was deleted, cut short or shortened by hand"


def named_by(config: Config) -> Iterator[LostSetting]:
    """All that this config could lose. No password is kept."""
    for address in config.destinations:
        location = hide_passwords(address.location)
        words = ["init", location] if address.role is Role.REMOTE else ["destination", "add", address.name, location]
        words += ["--folder"] if address.role is Role.FOLDER else []
        yield LostSetting(Setting.DESTINATION, address.name, location, shell.join("syncd", *words), role=address.role)
    for root in config.roots:
        words = ["add", str(root.path), "--name", root.name, "--kind", root.kind, "--scope", root.scope]
        if root.project and root.preset and root.scope is Scope.SHARED:
            words = ["add", "--project", str(root.project)]
        is_apart = root.scope is Scope.MACHINE or (root.preset in USER_PRESETS and root.preset != root.name)
        command = shell.join("syncd", *words)
        yield LostSetting(Setting.ROOT, root.name, str(root.path), command, is_apart, root.scope, root.kind)
    yield from (LostSetting(Setting.GUARD, "ignore", pattern) for pattern in config.ignore)
    yield from (LostSetting(Setting.GUARD, "skip", str(path)) for path in config.skip)
    yield from (LostSetting(Setting.GUARD, "only", pattern) for pattern in config.only)
    yield from (LostSetting(Setting.GUARD, "except", pattern) for pattern in config.except_)
    yield from [_ENCRYPTION] if config.encryption else []
    yield from [] if config.discover else [_NO_DISCOVERY]


def still_lost(settings: Sequence[LostSetting], config: Config) -> list[LostSetting]:
    """A destination or a root is back once its place is, under whatever name. So is a root that has moved."""
    present = set(map(_identity, named_by(config)))
    present |= {(Setting.GUARD, "skip", str(root.path)) for root in config.roots}  # adding a folder ends its skip
    present |= {_identity(UNKNOWN)} if config.remote else set()
    names = {root.name for root in config.roots}
    moved = (each for each in settings if each.kind is Setting.ROOT and each.name in names)
    present |= {_identity(each) for each in moved if not os.path.lexists(each.value)}
    return [each for each in dict.fromkeys(settings) if _identity(each) not in present]


def _identity(setting: LostSetting) -> tuple[Setting, str, str]:
    if setting.kind in (Setting.DESTINATION, Setting.ROOT):
        return setting.kind, "", os.path.normpath(setting.value)
    return setting.kind, setting.name, setting.value


def guarded(config: Config, lost: Sequence[LostSetting]) -> Config:
    """Puts back in force whatever kept files out of the backup or off this disk: neither can be called back."""

    def values(name: str) -> list[str]:
        return [each.value for each in lost if each.kind is Setting.GUARD and each.name == name]

    return replace(
        config,
        ignore=(*config.ignore, *values("ignore")),
        skip=(*config.skip, *map(Path, values("skip")), *kept_apart(lost)),
        only=(*config.only, *values("only")),
        except_=(*config.except_, *values("except")),
        encryption=config.encryption or _ENCRYPTION in lost,
        discover=config.discover and _NO_DISCOVERY not in lost and UNKNOWN not in lost,
    )


def kept_apart(lost: Sequence[LostSetting]) -> list[Path]:
    """The folders that discovery must leave alone, or it would merge them with those of other machines."""
    return [Path(each.value) for each in lost if each.is_apart]


def problems_of(lost: Sequence[LostSetting], kept: Sequence[LostSetting], put_back: str) -> Iterator[Problem]:
    """One for each name. `put_back` says how to restore the copy of the config that has the settings in `kept`."""
    groups: dict[tuple[Setting, str], list[LostSetting]] = {}
    for each in lost:
        groups.setdefault((each.kind, each.name), []).append(each)
    for (kind, name), group in groups.items():
        first, values = group[0], ", ".join(each.value for each in group)
        ways = [put_back] if all(each in kept for each in group) else []
        ways.append(f"run `{first.command}`" if first.command else "write it in the config again")
        if first.role is Role.MIRROR and any(each.role is Role.REMOTE for each in lost):
            ways[-1] += " once the remote is back"
        ending = "gives it up"
        if kind is Setting.UNKNOWN:
            message = "it was deleted or cut short and there is no copy, so syncd cannot tell what was covered"
            ways = ["put it back", "run `syncd restore REMOTE` or `syncd init REMOTE`"]
            ending = "starts anew, without what it ignored or skipped"
        elif kind is Setting.GUARD:
            message = f"{_CAUSES}, and lost `{name}: {values}`, which stays in force for now"
            ending = "gives it up, and lets through what it keeps back"
        else:
            message = f"{_CAUSES}, and lost this {kind}, {values}"
        remedy = f"{', or '.join(ways)}; if it was meant, `syncd accept {shell.quote(name)}` {ending}"
        yield Problem(name, Code.DROPPED, message, remedy)
