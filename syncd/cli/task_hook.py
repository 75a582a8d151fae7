"""`task start|done --hook AGENT`. An agent waits for this, so it imports little, and nothing in it may fail."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
from typing import NamedTuple

from syncd.hosts import payloads
from syncd.hosts.payloads import Payload

_INPUT_SECONDS = 0.5
_LARGEST_INPUT = 32_000_000


class Call(NamedTuple):
    step: str = ""
    agent: str | None = None
    message: str = ""
    payload: Payload | None = None
    """Codex's `notify` gives it as the last argument."""
    command: tuple[str, ...] = ()


def run_hook(args: list[str]) -> None:
    agent = None
    with contextlib.suppress(BaseException):
        call = _read_arguments(args)
        agent = call.agent
        if call.step in ("start", "done"):
            _run(call)
    with contextlib.suppress(BaseException):
        os.write(1, payloads.answer(agent).encode())  # unbuffered, so a closed pipe cannot change the exit code


def _run(call: Call) -> None:
    began = time.monotonic()
    from syncd.places import Places
    from syncd.tasks import jobs, open_tasks

    places, payload = Places.find(), call.payload or _read_input()
    cwd = os.path.realpath(payload.cwd) if os.path.isdir(payload.cwd) else _here() or str(places.home)
    key = open_tasks.key_for(call.agent, payload.session, cwd)
    if call.step == "start":
        left = jobs.START_SECONDS - (time.monotonic() - began)
        jobs.start(places, key, cwd, brief=payload.is_session_start, seconds=left)
    else:
        key, message = open_tasks.hand_over(places, key, cwd).key, payloads.opening(call.message)
        reply = "" if message.strip() else payload.reply
        jobs.detach(jobs.Job("done", cwd, key, False, call.agent, message, reply, call.command))


def _here() -> str | None:
    with contextlib.suppress(OSError):
        return os.getcwd()
    return None


def _read_arguments(args: list[str]) -> Call:
    """Whatever is not understood is passed over."""
    call, words = Call(), iter(args)
    for word in words:
        name, equals, value = word.partition("=")
        if word == "--":
            return call._replace(command=tuple(words))
        if name == "--hook":
            agent = (value if equals else next(words, "")).lower()
            call = call._replace(agent=agent if agent in payloads.AGENTS else None)
        elif word == "-m" or name == "--message":
            call = call._replace(message=value if equals else next(words, ""))
        elif word.startswith("{"):
            call = call._replace(payload=payloads.parse(os.fsencode(word)) or Payload())
        elif not call.step and not word.startswith("-"):
            call = call._replace(step=word)
    return call


def _read_input() -> Payload:
    """Ends with the JSON object, or at a deadline: standard input may stay open for ever."""
    found: list[Payload] = []

    def read() -> None:
        data = bytearray()
        with contextlib.suppress(OSError):
            while len(data) < _LARGEST_INPUT and (chunk := os.read(0, 1 << 20)):
                data += chunk
                if chunk.rstrip().endswith(b"}") and (payload := payloads.parse(bytes(data))):
                    found.append(payload)
                    return

    if sys.stdin and not sys.stdin.isatty():
        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        reader.join(_INPUT_SECONDS)
    return found[0] if found else Payload()
