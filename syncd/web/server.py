"""Puts the page together, and serves it on loopback."""

from __future__ import annotations

import contextlib
import errno
import mimetypes
import socket
import threading
import webbrowser
from collections.abc import AsyncIterator, Callable

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.web import screens
from syncd.web.actions import Actions
from syncd.web.guard import HOST, Guard, Keys
from syncd.web.jobs import Jobs
from syncd.web.render import failure


def serve(port: int, announce: Callable[[str], None], *, open_browser: bool) -> None:
    """Runs until it is interrupted. `announce` gets the address once that answers. Port 0 means any free one."""
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say plain text, which a browser would not run
    with _listen(port) as listener:
        keys = Keys(listener.getsockname()[1])

        @contextlib.asynccontextmanager
        async def lifespan(app: Starlette) -> AsyncIterator[None]:
            announce(keys.address(keys.token))
            threading.Thread(target=screens.warm_up, daemon=True).start()
            if open_browser:  # some openers return only when the browser ends
                threading.Thread(target=webbrowser.open, args=[keys.address(keys.once)], daemon=True).start()
            yield

        actions, jobs = Actions(), Jobs()
        app = Starlette(
            routes=[
                *screens.ROUTES,
                Route("/actions", actions.plan, methods=["POST"]),
                Route("/actions/{id}", actions.show),
                Route("/actions/{id}", actions.apply, methods=["POST"]),
                Route("/jobs/{name}", jobs.start, methods=["POST"]),
                Route("/pulse", jobs.pulse),
                Mount("/static", StaticFiles(packages=[("syncd.web", "static")])),
            ],
            middleware=[Middleware(Guard, keys=keys)],
            exception_handlers={HTTPException: failure},
            lifespan=lifespan,
        )
        app.state.actions, app.state.jobs = actions, jobs
        # An access log would hold the token.
        config = uvicorn.Config(
            app, log_level="error", access_log=False, proxy_headers=False, server_header=False, ws="none"
        )
        uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = "another program uses it" if error.errno == errno.EADDRINUSE else (error.strerror or "").lower()
        remedy = "give another --port, or leave it out for any free one"
        raise SyncdError(Code.IO_ERROR, f"cannot listen on port {port}: {cause}", remedy) from error
