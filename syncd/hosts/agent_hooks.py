"""Puts the task hooks into an agent's settings, beside whatever is there, and takes them out again."""

from __future__ import annotations

import contextlib
import copy
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.hosts.presets import AGENTS, home_of
from syncd.hosts.settings_file import SettingsFile
from syncd.places import Places


@dataclass(frozen=True)
class Hooks:
    file: str
    steps: dict[str, str]
    """By the agent's name for each event."""
    timeout: int
    """Ten seconds, in the agent's unit."""
    afterwards: str


_TURN = {"SessionStart": "start", "UserPromptSubmit": "start", "Stop": "done"}
_RESTART = "They take effect in the next session"
HOOKS = {
    "claude": Hooks("settings.json", _TURN, 10, _RESTART),
    "codex": Hooks("hooks.json", _TURN, 10, "Codex runs them once you have trusted them under /hooks"),
    "gemini": Hooks(
        "settings.json", {"SessionStart": "start", "BeforeAgent": "start", "AfterAgent": "done"}, 10_000, _RESTART
    ),
}
_ARGUMENTS = re.compile(r"(.+?)(?: -P -m syncd)? task (?:start|done) --hook \w+", re.DOTALL)


def install(agent: str, places: Places) -> list[str]:
    file, hooks = _open(agent, places), HOOKS[agent]
    values = copy.deepcopy(file.values)
    for event, step in hooks.steps.items():
        command = f"{_launcher(places)} task {step} --hook {agent}"
        groups = values.setdefault("hooks", {}).setdefault(event, [])
        if own := [hook for group in groups for hook in _hooks_in(group) if _program(hook)]:
            for hook in own:
                hook["command"] = command
        else:
            groups.append({"hooks": [{"type": "command", "command": command, "timeout": hooks.timeout}]})
    shown = places.tilde(file.path)
    if values == file.values:
        return [f"The task hooks are already installed in {shown}"]
    kept = file.keep_copy()
    file.write(values)
    lines = [f"Installed the task hooks in {shown}"]
    return [*lines, *([f"The earlier settings are kept in {kept.name}"] if kept else []), hooks.afterwards]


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
    for agent, hooks in HOOKS.items():
        with contextlib.suppress(SyncdError, OSError):
            file = _open(agent, places)
            groups = (group for event in hooks.steps for group in file.values.get("hooks", {}).get(event, ()))
            programs = (_program(hook) for group in groups for hook in _hooks_in(group))
            found += [(agent, file.path, program) for program in dict.fromkeys(programs) if program]
    return found


def _open(agent: str, places: Places) -> SettingsFile:
    home = home_of(next(each for each in AGENTS if each.name == agent), places.env, places.home)
    file = SettingsFile.read(home / HOOKS[agent].file)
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
        words = shlex.split(found[1])
    except ValueError:
        return None
    if len(words) == 3 and words[0] == "env" and words[1].startswith("SYNCD_HOME="):
        words = words[2:]
    is_ours = len(words) == 1 and (Path(words[0]).stem == "syncd" or " -m syncd " in found[0])
    return words[0] if is_ours else None


def _launcher(places: Places) -> str:
    """An agent that an editor starts has neither the shell's PATH nor its variables."""
    own = sys.argv[0] if Path(sys.argv[0]).stem == "syncd" and os.path.isfile(sys.argv[0]) else None
    program = own or shutil.which("syncd", path=places.env.get("PATH"))
    words = [Path(os.path.abspath(program or sys.executable)).as_posix(), *([] if program else ["-P", "-m", "syncd"])]
    if places.env.get("SYNCD_HOME") and os.name != "nt":
        words[:0] = ["env", f"SYNCD_HOME={places.data}"]
    return shlex.join(words)
