"""The long work that a button starts, and the pulse by which the page follows it and the daemon."""

from __future__ import annotations

import functools
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from syncd import api
from syncd.model import Problem
from syncd.progress import Reading
from syncd.web.apart import run_apart

_Result = api.BackupResult | api.UpdateResult
# Each with its name in words, and the screen that shows it.
_KINDS: dict[str, tuple[str, str, Callable[..., _Result]]] = {
    "backup": ("Backup", "/", api.backup),
    "verify": ("Restore test", "/", api.verify),
    "check": ("Check for updates", "/skills", functools.partial(api.update, check=True)),
}


@dataclass
class Job:
    number: int
    title: str
    screen: str
    reading: Reading = field(default_factory=Reading)
    outcome: _Result | Problem | None = None
    ended: float | None = None


class Jobs:
    """One runs at a time, and only the latest is remembered."""

    def __init__(self) -> None:
        self.latest: Job | None = None

    def stamp(self) -> str:
        job = self.latest
        return api.change_stamp() + (f" {job.number} {job.ended}" if job else "")

    async def start(self, request: Request) -> Response:
        if not (kind := _KINDS.get(request.path_params["name"])):
            raise HTTPException(404)
        if (job := self.latest) is None or job.ended:
            title, screen, operation = kind
            job = self.latest = Job(job.number + 1 if job else 1, title, screen)
            threading.Thread(target=_run, args=(job, operation), daemon=True).start()
        return RedirectResponse(f"{job.screen}?job={job.number}", 303)

    def pulse(self, request: Request) -> Response:
        reading = self.latest.reading if self.latest else Reading()
        return JSONResponse({"stamp": self.stamp(), "progress": reading._asdict()})


def _run(job: Job, operation: Callable[..., _Result]) -> None:
    job.outcome = run_apart(operation, lambda reading: setattr(job, "reading", reading))
    job.ended = time.time()
