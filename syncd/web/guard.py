"""Lets in only the browser that was given the token, and only from the page itself."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, field

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
    " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # under `no-referrer` a form's Origin is `null`
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_OPEN_IT = "Open the address that `syncd ui` printed, with its token."


@dataclass
class Keys:
    port: int
    token: str = field(default_factory=secrets.token_urlsafe)
    once: str = field(default_factory=secrets.token_urlsafe)
    """For the browser's command line, which other users can read. It works one time."""
    session: str = field(default_factory=secrets.token_urlsafe)

    def address(self, token: str) -> str:
        return f"http://{HOST}:{self.port}/?token={token}"

    def admit(self, token: str) -> bool:
        if _same(token, self.once):
            self.once = secrets.token_urlsafe()
            return True
        return _same(token, self.token)


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys
        self._hosts = {name if keys.port == 80 else f"{name}:{keys.port}" for name in (HOST, "localhost")}
        self._cookie = f"syncd-{keys.port}"  # a browser keeps one set of cookies for all ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, headers = Request(scope), dict(_HEADERS)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        if request.headers.get("host") not in self._hosts:
            refusal: Response | None = PlainTextResponse(f"This page answers only at {HOST}. {_OPEN_IT}", 403)
        elif request.method == "GET" and self._keys.admit(request.query_params.get("token", "")):
            # No redirect: after a link from another page, a browser would not send the cookie with it.
            headers["Set-Cookie"] = f"{self._cookie}={self._keys.session}; HttpOnly; Path=/; SameSite=Strict"
            refusal, scope = None, {**scope, "query_string": request.url.remove_query_params("token").query.encode()}
        else:
            refusal = self._refusal(request)
        await (refusal or self._app)(scope, receive, with_headers)

    def _refusal(self, request: Request) -> Response | None:
        origin, is_read = f"http://{request.headers['host']}", request.method in ("GET", "HEAD")
        # Another port is the same site to a cookie, so SameSite does not keep out other pages on this machine.
        is_foreign = request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if is_foreign or request.headers.get("origin", origin if is_read else None) != origin:
            return PlainTextResponse(f"This request came from another page. {_OPEN_IT}", 403)
        if not _same(request.cookies.get(self._cookie, ""), self._keys.session):
            return PlainTextResponse(f"This browser is not signed in. {_OPEN_IT}", 401)
        return None


def _same(given: str, key: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), key.encode())
