"""`syncd ui` as a process, and a client that is no browser."""

import contextlib
import html
import http.client
import re
import subprocess
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from tests.support import SYNCD


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: str

    @property
    def text(self):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.body)).split())


class Served:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().strip()
        assert self.address, "it printed no address"
        self.host = urlsplit(self.address).netloc
        self.origin = f"http://{self.host}"
        self.cookie = ""

    def sign_in(self):
        self.cookie = self.get(self.address.removeprefix(self.origin)).headers["Set-Cookie"].partition(";")[0]
        return self

    def ask(self, method, path, body=None, **headers):
        """A header that is None is left out."""
        headers = {"Cookie": self.cookie} | {name.replace("_", "-"): value for name, value in headers.items()}
        with contextlib.closing(http.client.HTTPConnection(self.host, timeout=120)) as connection:
            connection.request(method, path, body, {name: value for name, value in headers.items() if value})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())

    def get(self, path, **headers):
        return self.ask("GET", path, **headers)

    def post(self, path, form=(), **headers):
        return self.ask("POST", path, urlencode(form), **{"Origin": self.origin} | headers)

    def plan(self, **action):
        """The path of the plan's screen."""
        return self.post("/actions", {"action": urlencode(action, errors="surrogateescape")}).headers["Location"]


@contextlib.contextmanager
def serving(machine, program=SYNCD, options=("--no-open",)):
    command = [*program, "ui", *options]
    with subprocess.Popen(command, env=machine.env, cwd=machine.home, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Served(process)
        finally:
            process.kill()
