"""What an agent hands to its hooks. None of it is trusted, and whatever is missing or malformed reads as empty."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

AGENTS = ("claude", "codex", "gemini")
LONGEST_REPLY = 8000

_SESSION = ("session_id", "thread-id")
_REPLY = ("last_assistant_message", "prompt_response", "last-assistant-message")
_LONGEST_PATH = 4096


class Payload(NamedTuple):
    session: str = ""
    cwd: str = ""
    reply: str = ""
    """Not redacted."""
    is_session_start: bool = False


def parse(data: bytes) -> Payload | None:
    """None unless it is one whole JSON object."""
    try:
        values = json.loads(data.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        return None
    if not isinstance(values, dict):
        return None

    def text(*keys: str) -> str:
        return next((values[key] for key in keys if isinstance(values.get(key), str)), "")

    cwd, is_session_start = text("cwd"), text("hook_event_name") == "SessionStart"
    return Payload(text(*_SESSION)[:200], cwd if _is_path(cwd) else "", opening(text(*_REPLY)), is_session_start)


def opening(text: str) -> str:
    if len(text) <= LONGEST_REPLY:
        return text
    from syncd.text import cut_between_words  # an agent waits for this module

    return cut_between_words(text, LONGEST_REPLY)


def answer(agent: str | None) -> str:
    """Gemini parses what a hook prints as JSON. The others would show it to the model."""
    return "{}\n" if agent == "gemini" else ""


def _is_path(text: str) -> bool:
    try:
        return os.path.isabs(text) and "\0" not in text and len(os.fsencode(text)) <= _LONGEST_PATH
    except UnicodeError:
        return False
