"""A stand-in for a host with public and private repositories: the real `git http-backend`, behind a switch."""

import base64
import re

from tests.servers import HttpServer, _Backend, free_port, http_server
from tests.support import git


class Forge(HttpServer):
    """`strangers` says what a read with no login gets: "refused", "served", "ignored", or a login "page"."""

    def __init__(self, folder):
        super().__init__(folder)
        self.RequestHandlerClass = _Door
        self.strangers, self.ignored, self.listings = "refused", 0, 0
        self.base = self.url.removesuffix("remote.git")
        self.with_password = self.url.replace("//", f"//me:{self.password}@")
        self.login = "Basic " + base64.b64encode(f"me:{self.password}".encode()).decode()

    def refs(self):
        return git("--git-dir", self.repository, "for-each-ref", "--format=%(refname)").split()

    def holds(self, machine):
        return git("--git-dir", self.repository, "rev-parse", "main", check=False) == machine.git("rev-parse", "main")


class _Door(_Backend):
    def do_GET(self):
        forge = self.server
        has_login = self.headers["Authorization"] == forge.login or self.headers["Cookie"] == f"id={forge.password}"
        is_push = "receive-pack" in self.path
        self.path = self.path.removeprefix("http://127.0.0.1:1")  # it also serves as the proxy to that address
        if not has_login and not is_push and forge.strangers == "ignored":
            forge.ignored += 1
            forge.closing.wait(120)
        elif not has_login and not is_push and forge.strangers == "page":
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>Please sign in</p>\n")
        else:
            forge.listings += self.command == "GET" and not is_push and not has_login
            if has_login or (forge.strangers == "served" and not is_push):
                del self.headers["Authorization"]
                self.headers["Authorization"] = forge.login
            super().do_GET()

    do_POST = do_GET


def serving(folder):
    return http_server(folder, Forge)


def configure(machine, key, value):
    git("config", "--file", machine.home / ".gitconfig", "--add", key, value)


def set_in_config(machine, key, value):
    machine.config.write_text(re.sub(f"(?m)^{key}:.*", f"{key}: {value}", machine.config.read_text()))


def stay_on_loopback(machine):
    """Should a rewrite of a real host's address be lost, HTTPS meets a closed port and SSH does not start."""
    machine.env |= {"https_proxy": f"http://127.0.0.1:{free_port()}", "GIT_SSH_COMMAND": "false"}
