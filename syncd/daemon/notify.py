"""Tells the user once about a worse verdict, a hold, a conflict, a public destination or an update that waits."""

from __future__ import annotations

import contextlib
import logging
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from syncd.checks.secrets import redact
from syncd.codes import Code
from syncd.config import Config
from syncd.daemon.desktop import DESKTOPS
from syncd.engine.holds import HOLDS
from syncd.model import Problem, Report, Verdict
from syncd.places import Places
from syncd.state.folder import StateFolder
from syncd.state.kinds import Notified
from syncd.system import system
from syncd.text import hide_passwords, shorten, visible

STEADY_SECONDS = 6 * 3600
"""How long the network must work before its next failure is news again."""
_PATIENCE = 60
_PASSING = (
    *(Code.UNREACHABLE, Code.TIMEOUT, Code.GIT_FAILED, Code.OVERTAKEN, Code.RATE_LIMITED),
    *(Code.BUSY, Code.FILE_IN_USE),
)

log = logging.getLogger("syncd")


class Event(StrEnum):
    HOLD = "hold"
    CONFLICT = "conflict"
    PUBLIC = "public"
    UPDATE = "update"
    VERDICT = "verdict"


_TITLES = {
    Event.HOLD: "a change is held",
    Event.CONFLICT: "a conflict",
    Event.PUBLIC: "anyone can read the backup",
    Event.UPDATE: "an update waits for review",
    Event.VERDICT: "the backup is partial",
}


@dataclass(frozen=True)
class Matter:
    """One thing that is worth telling once. `lingers` is how long it must be gone before it counts as new."""

    event: Event
    problem: Problem
    lingers: float = 0


class Notifier:
    def __init__(self, places: Places) -> None:
        self._places, self._file = places, StateFolder(places.data).notified
        self._told: dict[str, tuple[float, float | None]] | None = None
        """Per matter: how long it lingers, and when it went away."""
        self._deliveries: list[threading.Thread] = []

    def consider(self, report: Report, config: Config) -> None:
        try:
            if news := self._news(report):
                delivery = threading.Thread(target=_deliver, args=(self._places.env, config, report, news), daemon=True)
                delivery.start()
                self._deliveries = [*filter(threading.Thread.is_alive, self._deliveries), delivery]
        except Exception:
            log.exception("could not notify")

    def wait(self, seconds: float) -> None:
        """Gives notifications that are under way some time to finish."""
        for delivery in self._deliveries:
            delivery.join(seconds)

    def _news(self, report: Report) -> list[Matter]:
        if self._told is None:
            self._told = {}
            with contextlib.suppress(OSError):
                self._told = self._file.read().told
        now, current, told = time.time(), _matters(report), {}
        for key, (lingers, gone) in self._told.items():
            if gone is not None and abs(now - gone) >= lingers:
                continue
            if report.commit is None and report.verdict is Verdict.FAIL:
                told[key] = (lingers, gone)  # a cycle that stopped early says nothing of what has cleared
            elif lingers or key in current:
                told[key] = (lingers, now if gone is None else gone)
        news = [matter for key, matter in current.items() if key not in told]
        told |= {key: (matter.lingers, None) for key, matter in current.items()}
        if told != self._told:
            self._told = told
            with contextlib.suppress(OSError):  # a full disk is among the things to tell
                self._file.write(Notified(told))
        return news


def _matters(report: Report) -> dict[str, Matter]:
    found = {f"{each.code} {each.path}": Matter(Event.HOLD, each) for each in report.problems if each.code in HOLDS}
    for note in report.notes:
        if note.code == Code.CONFLICT:
            found[f"conflict {note.path} {note.message}"] = Matter(Event.CONFLICT, note)
        elif note.code == Code.PUBLIC_REMOTE:
            found[f"public {note.path}"] = Matter(Event.PUBLIC, note)
    waiting = (note for note in report.notes if note.code == Code.UPDATE_WAITS)
    updates = {f"update {note.path} {note.message}": Matter(Event.UPDATE, note) for note in waiting}
    if report.verdict is Verdict.OK:
        return found | updates
    errors = [outcome.error for outcome in report.destinations if outcome.error]
    causes = {Verdict.PARTIAL: report.all_problems}
    if report.verdict is Verdict.FAIL:  # it covers PARTIAL, so that getting better is not news
        causes = {Verdict.FAIL: errors or report.problems} | causes
    for verdict, problems in causes.items():
        for problem in problems or [Problem("", Code.UNSAVED, "see `syncd status`")]:
            # Kept apart, so that a flaky network does not hide a lasting failure.
            key, lingers = (f"{verdict} passing", STEADY_SECONDS) if problem.code in _PASSING else (str(verdict), 0)
            found.setdefault(key, Matter(Event.VERDICT, problem, lingers))
    return found | updates


def _deliver(env: Mapping[str, str], config: Config, report: Report, news: list[Matter]) -> None:
    event, first = news[0].event, news[0].problem
    if report.verdict is Verdict.FAIL and any(matter.event is Event.VERDICT for matter in news):
        title = "syncd: the backup is failing"
    else:
        title = f"syncd: {_TITLES[event]}"
    problems = list(dict.fromkeys(matter.problem for matter in news))
    lines = [shorten(_safe(f"{each.path}: {each.message}" if each.path else each.message), 200) for each in problems]
    more = [f"and {len(lines) - 3} more"] if len(lines) > 3 else []
    body = "\n".join([*lines[:3], *more, "See `syncd status`."])
    if config.notify and (call := DESKTOPS[system.name](env, title, body)):
        _run(call.command, {**env, **call.variables})
    if config.notify_command:
        details = {
            "SYNCD_EVENT": str(event),
            "SYNCD_VERDICT": str(report.verdict),
            "SYNCD_TITLE": title,
            "SYNCD_MESSAGE": body,
            "SYNCD_CODE": first.code,
            "SYNCD_PATH": _safe(first.path),
            "SYNCD_REMEDY": _safe(first.remedy),
        }
        inherited = {name: value for name, value in env.items() if "PASSPHRASE" not in name}
        _run(config.notify_command, inherited | details)


def _safe(text: str) -> str:
    """A notification may leave this machine, and a path or a remote's address may hold a credential."""
    return visible(redact(hide_passwords(text)))


def _run(command: Sequence[str], env: Mapping[str, str]) -> None:
    name, quiet = visible(command[0]), subprocess.DEVNULL
    try:
        if not (program := system.find_program(command[0], env.get("PATH"))):
            raise OSError(f"{name} is missing, or is not a program")
        process = subprocess.Popen(
            system.command_line([program, *command[1:]], env),
            env=env,
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            **system.spawn_options(),
        )
        if code := process.wait(_PATIENCE):
            log.warning("could not notify: %s exited with %d", name, code)
    except subprocess.TimeoutExpired:
        system.end_tree(process)
        process.wait()
        log.warning("could not notify: %s was stopped after %d seconds", name, _PATIENCE)
    except (OSError, ValueError) as error:
        log.warning("could not notify: %s", visible(str(error)))
