"""Registers `syncd mcp` in an agent's settings, and takes it out again. The rest of the file stays as it is written."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.hosts import jsonc
from syncd.hosts.agent_hooks import program_words
from syncd.hosts.loading import agent_home
from syncd.hosts.settings_file import Values, dig, read_bytes, replace_bytes
from syncd.places import Places
from syncd.system import system

NAME = "syncd"
TABLES = {"claude": "mcpServers", "codex": "mcp_servers", "gemini": "mcpServers", "opencode": "mcp"}
"""The key under which each agent lists its servers."""
_CALL_SECONDS = 600
_START_SECONDS = 30
_GRACE = "mcp_optional_startup_grace_ms"
_WAIT = f"{_GRACE} = 10000  # added by syncd, whose MCP server needs over a second to start"
"""Or Codex begins without the tools. It also waits for a `required` server, but will not start once that is gone."""
_AS_KEY = re.compile(rb"""(?<![\w/\\-])syncd["']?\s*[:=.\]]""")
_LOCK_SECONDS = 3
_STALE_SECONDS = 15


class Registration(NamedTuple):
    file: Path
    program: str


class _Settings(NamedTuple):
    path: Path
    table: str
    data: bytes | None
    text: str
    values: Values

    @property
    def entry(self) -> Any:
        return dig(self.values, self.table, NAME)


def install(agent: str, places: Places, passed_on: Sequence[str]) -> list[str]:
    """`passed_on` names the variables that the server needs, for an agent that withholds them."""
    path = _file_for(agent, places)

    def wanted(old: Any) -> Values:
        return _entry(agent, places, old or {}, passed_on)

    if not _change(agent, path, wanted):
        return [f"The MCP server is already registered in {places.tilde(path)}"]
    return [f"Registered the MCP server in {places.tilde(path)}; its tools come with the next session"]


def check(agent: str, places: Places) -> None:
    """Raises if the settings, or another server of this name, stand in the way."""
    _refuse_others(_read(agent, _file_for(agent, places)))


def uninstall(agent: str, places: Places) -> list[str]:
    files = [each.file for each in registered(agent, places)]
    return [
        f"Removed the MCP server from {places.tilde(path)}" for path in files if _change(agent, path, lambda _: None)
    ]


def registered(agent: str, places: Places) -> list[Registration]:
    """It raises for settings that may have the server and cannot be parsed."""
    found = []
    for path in _files(agent, places):
        if path.is_file() and _AS_KEY.search(path.read_bytes()) and (program := _program(_read(agent, path).entry)):
            found.append(Registration(path, program))
    return found


def _files(agent: str, places: Places) -> list[Path]:
    """The last is made if none exists."""
    home = agent_home(agent, places).path
    if agent == "claude":
        return [home / ".config.json", (home if places.env.get("CLAUDE_CONFIG_DIR") else places.home) / ".claude.json"]
    names = {"codex": ["config.toml"], "gemini": ["settings.json"], "opencode": ["opencode.jsonc", "opencode.json"]}
    return [home / name for name in names[agent]]


def _file_for(agent: str, places: Places) -> Path:
    files = _files(agent, places)
    existing = [path for path in files if os.path.lexists(path)]
    return next((path for path in existing if _read(agent, path).entry is not None), (existing or files[-1:])[0])


def _entry(agent: str, places: Places, old: Values, passed_on: Sequence[str]) -> Values:
    """What the user has added to an earlier one stays."""
    program, *arguments = [*program_words(places), "mcp"]
    env_key, command = "env", dict[str, Any](command=program, args=arguments)
    usual: Values = {}
    if agent == "claude":
        usual = {"type": "stdio", "alwaysLoad": True}  # or a busy machine's first request goes without the tools
    elif agent == "opencode":
        env_key, command = "environment", {"command": [program, *arguments]}
        usual = {"type": "local", "timeout": _CALL_SECONDS * 1000}
    elif agent == "codex":
        usual = {"startup_timeout_sec": _START_SECONDS, "tool_timeout_sec": _CALL_SECONDS}
        own = old["env_vars"] if isinstance(old.get("env_vars"), list) else []
        command["env_vars"] = [*own, *(name for name in passed_on if name not in own)]
    env = {"SSH_AUTH_SOCK": "$SSH_AUTH_SOCK"} if agent == "gemini" else {}  # it drops a name that has AUTH in it
    env |= old[env_key] if isinstance(old.get(env_key), dict) else {}
    env.pop("SYNCD_HOME", None)
    env |= {"SYNCD_HOME": str(places.data)} if places.env.get("SYNCD_HOME") else {}
    return command | usual | old | command | ({env_key: env} if env or env_key in old else {})


def _program(entry: Any) -> str | None:
    """Only of an entry that runs `syncd mcp` and nothing else."""
    command, arguments = dig(entry, "command"), dig(entry, "args")
    words = command if isinstance(command, list) else [command, *(arguments if isinstance(arguments, list) else ())]
    if not words or not isinstance(words[0], str):
        return None
    is_script = words[1:] == ["mcp"] and Path(words[0]).stem.lower() == "syncd"
    return words[0] if is_script or words[1:] in (["-P", "-m", "syncd", "mcp"], ["-m", "syncd", "mcp"]) else None


def _refuse_others(settings: _Settings) -> None:
    if not isinstance(settings.values.get(settings.table, {}), dict):
        raise _left_alone(settings.path, f"its `{settings.table}` is not a table of servers")
    if NAME in settings.values.get(settings.table, {}) and not _program(settings.entry):
        message = f"left alone: it has another server called {NAME}"
        raise SyncdError(Code.IN_THE_WAY, message, "rename or remove that, and try again", str(settings.path))


def _change(agent: str, path: Path, wanted: Callable[[Any], Values | None]) -> bool:
    """Whether anything had to change. The new text is read back first, and must differ in the entry alone."""
    with _claudes_lock(path) if agent == "claude" else contextlib.nullcontext():
        _refuse_others(old := _read(agent, path))
        if (entry := wanted(old.entry)) == old.entry:
            return False
        try:
            text = _edited(old, entry)
            new = old._replace(values=_parse(path, text))
            is_sound = new.entry == entry and _others(new) == _others(old)
        except (ValueError, TypeError, LookupError):
            is_sound = False
        if not is_sound:
            raise _left_alone(path, f"its `{old.table}` is laid out in a way that syncd cannot edit")
        if entry is None and text.strip() in ("", "{}") and not system.is_link(path) and read_bytes(path) == old.data:
            system.remove(path)
        else:
            replace_bytes(path, old.data, text.encode())
        return True


def _others(settings: _Settings) -> tuple[Values, Values]:
    rest = {key: each for key, each in settings.values.items() if key != _GRACE}
    return {name: each for name, each in rest.pop(settings.table, {}).items() if name != NAME}, rest


def _edited(old: _Settings, entry: Values | None) -> str:
    if old.path.suffix == ".toml":
        from syncd.hosts import toml_tables

        return toml_tables.edit(old.text, old.table, NAME, entry, _WAIT)
    text, keys = old.text, (old.table, NAME)
    if entry is None or old.entry is None:
        return jsonc.remove(text, keys) if entry is None else jsonc.put(text, keys, entry)
    for key, value in entry.items():
        text = text if old.entry.get(key) == value else jsonc.put(text, (*keys, key), value)
    return text


def _read(agent: str, path: Path) -> _Settings:
    data = read_bytes(path)
    try:
        text = (data or b"").decode()
        return _Settings(path, TABLES[agent], data, text, _parse(path, text))
    except (ValueError, RecursionError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        raise _left_alone(path, f"it cannot be parsed ({cause})") from None


def _parse(path: Path, text: str) -> Values:
    if path.suffix != ".toml":
        return jsonc.parse(text)
    import tomllib

    return tomllib.loads(text.removeprefix("\ufeff"))


def _left_alone(path: Path, cause: str) -> SyncdError:
    remedy = "correct it and run the command again, or edit the MCP server's entry by hand"
    return SyncdError(Code.BAD_SETTINGS, f"left alone: {cause}", remedy, str(path))


@contextlib.contextmanager
def _claudes_lock(path: Path) -> Iterator[None]:
    """A running Claude rewrites its file often, and holds a folder of this name while it does."""
    lock, deadline = path.with_name(path.name + ".lock"), time.monotonic() + _LOCK_SECONDS
    is_held = False
    while not is_held:
        try:
            lock.mkdir()
            is_held = True
        except FileNotFoundError:
            break
        except FileExistsError:
            with contextlib.suppress(FileNotFoundError):
                if time.time() - lock.lstat().st_mtime > _STALE_SECONDS:
                    break
            if time.monotonic() > deadline:
                raise SyncdError(Code.BUSY, "left alone: Claude is writing to it", "try again", str(path)) from None
            time.sleep(0.05)
    try:
        yield
    finally:
        if is_held:
            lock.rmdir()
