"""Where Claude Code keeps each project's memory."""

from __future__ import annotations

import re
import struct
from pathlib import Path

from syncd.hosts.agent_files import MALFORMED, is_path, json_field
from syncd.places import expand
from syncd.text import nfc

PROJECT_SETTINGS = (".claude/settings.local.json", ".claude/settings.json")
_LONGEST = 200


def folder_name(path: str) -> str:
    """The project's folder under `projects/`. It cannot be decoded, and two paths can share one."""
    name = re.sub(r"[^a-zA-Z0-9]", lambda char: "--" if ord(char[0]) > 0xFFFF else "-", path)
    if len(name) <= _LONGEST:
        return name
    number = 0
    for (unit,) in struct.iter_unpack("<H", path.encode("utf-16-le", "surrogatepass")):
        number = (number * 31 + unit) % 2**32
    number, digits = min(number, 2**32 - number), ""
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{name[:_LONGEST]}-{digits or 0}"


def default_memory(claude_home: Path, project: Path) -> Path:
    return claude_home / f"projects/{folder_name(nfc(str(project)))}/memory"


def project_list(claude_home: Path, user_home: Path) -> Path:
    return (user_home if claude_home == user_home / ".claude" else claude_home) / ".claude.json"


def listed_folders(claude_home: Path, user_home: Path) -> list[str]:
    """The folders in which Claude has been started."""
    listed = json_field(project_list(claude_home, user_home), "projects")
    return list(filter(is_path, listed)) if isinstance(listed, dict) else []


def moved_memory(settings: Path, user_home: Path) -> Path | None:
    value = json_field(settings, "autoMemoryDirectory")
    if isinstance(value, str) and is_path(str(user_home) + value[1:] if value.startswith("~/") else value):
        return expand(value, user_home)
    return None


def is_malformed(settings: Path) -> bool:
    """If so, nothing is known about where it puts the memory."""
    return json_field(settings, "autoMemoryDirectory") is MALFORMED
