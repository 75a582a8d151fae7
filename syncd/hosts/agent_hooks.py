"""Puts the task hooks into an agent's settings, beside whatever is there, and takes them out again."""

from __future__ import annotations

import contextlib
import copy
import os
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.hosts.codex import Trust, trust_in
from syncd.hosts.loading import agent_home
from syncd.hosts.settings_file import SettingsFile, dig
from syncd.places import Places
from syncd.system import shell, system


@dataclass(frozen=True)
class Hooks:
    file: str
    steps: dict[str, str]
    """By the agent's name for each event."""
    timeout: int
    """Ten seconds, in the agent's unit."""
    switch: tuple[tuple[str, ...], bool] | None = None
    """The setting in the same file, and the value of it, that turns all hooks off."""


class Obstacle(NamedTuple):
    """Why an agent does not run hooks that are installed."""

    cause: str
    remedy: str
    is_certain: bool = True


_TURN = {"SessionStart": "start", "UserPromptSubmit": "start", "Stop": "done"}
_GEMINI_TURN = {"SessionStart": "start", "BeforeAgent": "start", "AfterAgent": "done"}
HOOKS = {
    "claude": Hooks("settings.json", _TURN, 10, (("disableAllHooks",), True)),
    "codex": Hooks("hooks.json", _TURN, 10),
    "gemini": Hooks("settings.json", _GEMINI_TURN, 10_000, (("hooksConfig", "enabled"), False)),
}
_REVIEW = "start Codex and trust them under /hooks"
_DISTRUST = {
    Trust.OFF: Obstacle("they are turned off in Codex's config.toml", "turn them on there, or under /hooks"),
    Trust.NONE: Obstacle("Codex skips them in silence, since you have not trusted them", _REVIEW),
    Trust.UNREADABLE: Obstacle("Codex may not trust them: its config.toml cannot be read", _REVIEW, False),
    Trust.OTHER: Obstacle(
        "they seem to have changed since you trusted them, and then Codex skips them", _REVIEW, False
    ),
}
_ARGUMENTS = re.compile(r"(.+?)(?: -P -m syncd)? task (?:start|done) --hook \w+(?: --home (.+))?", re.DOTALL)


def install(agent: str, places: Places) -> list[str]:
    file, hooks = _open(agent, places), HOOKS[agent]
    values = copy.deepcopy(file.values)
    for event, step in hooks.steps.items():
        command = _command(places, "task", step, "--hook", agent)
        groups = values.setdefault("hooks", {}).setdefault(event, [])
        if own := [hook for group in groups for hook in _hooks_in(group) if _program(hook)]:
            for hook in own:
                hook["command"] = command
        else:
            groups.append({"hooks": [{"type": "command", "command": command, "timeout": hooks.timeout}]})
    shown = places.tilde(file.path)
    if values == file.values:
        return [f"The task hooks are already installed in {shown}", *_warning(agent, places)]
    kept = file.keep_copy()
    file.write(values)
    lines = [
        f"Installed the task hooks in {shown}",
        *([f"The earlier settings are kept in {kept.name}"] if kept else []),
    ]
    return lines + (_warning(agent, places) or ["They take effect in the next session"])


def _warning(agent: str, places: Places) -> list[str]:
    return [f"But {found.cause}; {found.remedy}"] if (found := obstacle(agent, places)) else []


def obstacle(agent: str, places: Places) -> Obstacle | None:
    """For an agent that has the hooks."""
    file = _open(agent, places)
    if switch := HOOKS[agent].switch:
        keys, off = switch
        is_off = dig(file.values, *keys) is off
        return Obstacle(f"`{'.'.join(keys)}` turns them off", "take that setting out") if is_off else None
    return _DISTRUST.get(trust_in(file.path, _ours(agent, file)))


def uninstall(agent: str, places: Places) -> list[str]:
    file = _open(agent, places)
    values = copy.deepcopy(file.values)
    events = values.get("hooks", {})
    for event in [event for event in HOOKS[agent].steps if event in events]:
        if (groups := list(_without_ours(events[event]))) != events[event]:
            events[event] = groups
            if not groups:
                del events[event]
    if values == file.values:
        return [f"syncd has no hooks in {places.tilde(file.path)}"]
    if not events:
        del values["hooks"]
    file.put_back(values)
    return [f"Removed the task hooks from {places.tilde(file.path)}"]


def installed(places: Places) -> list[tuple[str, Path, str]]:
    """The agent, its settings file and the program that a hook runs. A file that cannot be parsed has none."""
    found = []
    for agent in HOOKS:
        with contextlib.suppress(SyncdError, OSError):
            file = _open(agent, places)
            programs = map(_program, _ours(agent, file).values())
            found += [(agent, file.path, program) for program in dict.fromkeys(programs) if program]
    return found


def file_with_hooks(agent: str, places: Places) -> Path | None:
    """It raises for settings that cannot be parsed."""
    file = _open(agent, places)
    return file.path if _ours(agent, file) else None


def missing(places: Places) -> list[str]:
    """The agents on this machine that could have the hooks, and have not."""
    present = {agent for agent, _, _ in installed(places)}
    return [agent for agent in HOOKS if agent not in present and os.path.isdir(agent_home(agent, places).path)]


def _ours(agent: str, file: SettingsFile) -> dict[tuple[str, int, int], Any]:
    """By event, the number of the group and that of the hook."""
    return {
        (event, group_number, number): hook
        for event in HOOKS[agent].steps
        for group_number, group in enumerate(file.values.get("hooks", {}).get(event, ()))
        for number, hook in enumerate(_hooks_in(group))
        if _program(hook)
    }


def _open(agent: str, places: Places) -> SettingsFile:
    file = SettingsFile.read(agent_home(agent, places).path / HOOKS[agent].file)
    events = file.values.get("hooks", {})
    if not isinstance(events, dict) or not all(isinstance(events.get(event, []), list) for event in HOOKS[agent].steps):
        message = "left alone: its `hooks` is not an object with a list for each event"
        raise SyncdError(Code.BAD_SETTINGS, message, "correct it and run the command again", str(file.path))
    return file


def _hooks_in(group: Any) -> list[Any]:
    return group["hooks"] if isinstance(group, dict) and isinstance(group.get("hooks"), list) else []


def _without_ours(groups: list[Any]) -> Iterator[Any]:
    for group in groups:
        others = [hook for hook in _hooks_in(group) if not _program(hook)]
        if others == _hooks_in(group):
            yield group
        elif others:
            yield group | {"hooks": others}


def _program(hook: Any) -> str | None:
    """Only of a hook that runs syncd and nothing else. A command line that the user built around it is theirs."""
    command = hook.get("command") if isinstance(hook, dict) else None
    if not (found := _ARGUMENTS.fullmatch(command) if isinstance(command, str) else None):
        return None
    try:
        words, home = shlex.split(found[1]), shlex.split(found[2] or "")
    except ValueError:
        return None
    if len(words) == 3 and words[0] == "env" and words[1].startswith("SYNCD_HOME="):
        words = words[2:]
    is_ours = (
        len(words) == 1 and len(home) <= 1 and (Path(words[0]).stem.lower() == "syncd" or " -m syncd " in found[0])
    )
    return words[0] if is_ours else None


def program_words(places: Places) -> list[str]:
    """What starts syncd. An agent that an editor starts has neither the shell's PATH nor its variables."""
    own = Path(sys.argv[0]).stem == "syncd" and system.find_program(os.path.abspath(sys.argv[0]), None)
    program = own or system.find_program("syncd", places.env.get("PATH"))
    return [Path(os.path.abspath(program or sys.executable)).as_posix(), *([] if program else ["-P", "-m", "syncd"])]


def _command(places: Places, *arguments: str) -> str:
    words = program_words(places)
    if not places.env.get("SYNCD_HOME"):
        return shell.for_hook([*words, *arguments])
    if shell.has_env:  # which release 5ccf9f5 understands too
        return shell.for_hook(["env", f"SYNCD_HOME={places.data}", *words, *arguments])
    return shell.for_hook([*words, *arguments, "--home", places.data.as_posix()])
