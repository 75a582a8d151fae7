"""What an agent hands to its hooks, and what they answer. Whatever is missing or malformed reads as empty."""

from __future__ import annotations

import contextlib
import json
import os
import re
import time
from typing import NamedTuple

AGENTS = ("claude", "codex", "gemini")
LONGEST_REPLY = 8000

_SESSION = ("session_id", "thread-id", "conversation_id")
_REPLY = ("last_assistant_message", "prompt_response", "last-assistant-message")
_LONGEST_PATH = 4096
_TAKE_CONTEXT = ("SessionStart", "UserPromptSubmit", "BeforeAgent")
_TRANSCRIPT_TAIL = 500_000
_STARTING_SECONDS = 15


class Payload(NamedTuple):
    session: str = ""
    cwd: str = ""
    reply: str = ""
    """Not redacted."""
    event: str = ""
    is_cursor: bool = False
    """Cursor runs the hooks in Claude's settings, and hands them a payload of its own."""

    @property
    def is_session_start(self) -> bool:
        return self.event.lower() == "sessionstart"

    @property
    def takes_context(self) -> bool:
        return self.event in _TAKE_CONTEXT and not self.is_cursor

    @property
    def earliest_start(self) -> float:
        """Of a session that is new to the hook. Codex's id is a UUID of version 7, which begins with that time."""
        began = time.time()
        if found := re.match("([0-9a-f]{8})-([0-9a-f]{4})-7", self.session):
            began = min(began, int(found[1] + found[2], 16) / 1000)
        return began - _STARTING_SECONDS


class Answer(NamedTuple):
    event: str = ""
    context: str = ""
    """For the model."""
    alert: str = ""
    """For the model and for the user."""
    has_skills: bool = False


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

    roots, reply = values.get("workspace_roots"), text(*_REPLY)
    folders = [text("cwd"), *(roots if isinstance(roots, list) else ())]
    cwd = next((each for each in folders if isinstance(each, str) and _is_path(each)), "")
    if "prompt_response" in values:
        reply = _last_message(text("transcript_path"), reply)
    is_cursor = "cursor_version" in values or roots is not None
    return Payload(text(*_SESSION)[:200], cwd, opening(reply), text("hook_event_name"), is_cursor)


def _last_message(transcript: str, turn: str) -> str:
    """Gemini joins all the text of a turn. Only its transcript shows where the last message begins."""
    with contextlib.suppress(OSError, ValueError, RecursionError):
        if not os.path.isfile(transcript):
            return turn
        with open(transcript, "rb") as file:
            file.seek(max(0, os.path.getsize(transcript) - _TRANSCRIPT_TAIL))
            lines = file.read(_TRANSCRIPT_TAIL).splitlines()
        for line in reversed(lines):
            if isinstance(record := json.loads(line), dict) and record.get("type") == "gemini":
                last = content.strip() if isinstance(content := record.get("content"), str) else ""
                return last if last and turn.rstrip().endswith(last) else turn
    return turn


def opening(text: str) -> str:
    if len(text) <= LONGEST_REPLY:
        return text
    from syncd.text import cut_between_words  # an agent waits for this module

    return cut_between_words(text, LONGEST_REPLY)


def printed(agent: str | None, answer: Answer) -> str:
    """With nothing to say, Gemini still expects JSON, which the others would show to the model."""
    specific: dict[str, object] = {}
    if context := "\n\n".join(filter(None, (answer.alert, answer.context))):
        specific["additionalContext"] = context
    if answer.has_skills and (agent, answer.event) == (
        "claude",
        "SessionStart",
    ):  # Codex refuses a key it does not know
        specific["reloadSkills"] = True
    if not specific:
        return "{}\n" if agent == "gemini" else ""
    shown = {"systemMessage": answer.alert} if answer.alert else {}
    return json.dumps({"hookSpecificOutput": {"hookEventName": answer.event, **specific}, **shown}) + "\n"


def _is_path(text: str) -> bool:
    try:
        return os.path.isabs(text) and "\0" not in text and len(os.fsencode(text)) <= _LONGEST_PATH
    except UnicodeError:
        return False
