"""A real Gitea on loopback, and what its owner can do there on the web."""

import base64
import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from tests.servers import free_port
from tests.support import git, wait_for

USER = "me"
TEAM = "team"
"""An organisation. A push creates a repository for the user, but not for it."""
_NOBODY = 65534
_SETTINGS = """\
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[repository]
ENABLE_PUSH_CREATE_USER = true
ENABLE_PUSH_CREATE_ORG = false
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[oauth2]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._password = "pw" + os.urandom(8).hex()
        self.token = None

    def api(self, method, path, **body):
        is_login = self.token is None or path.endswith("/tokens")  # only a password makes tokens
        login = base64.b64encode(f"{USER}:{self._password if is_login else self.token}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        data = json.dumps(body).encode() if body else None
        try:
            request = urllib.request.Request(f"{self.url}/api/v1/{path}", data, headers, method=method)
            with urllib.request.urlopen(request, timeout=60) as answer:
                return json.loads(answer.read() or "null")
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{method} {path}: {error.code} {error.read().decode()}") from None

    def new_token(self, scope):
        return self.api("POST", f"users/{USER}/tokens", name=os.urandom(4).hex(), scopes=[scope])["sha1"]

    def log_in(self, machine, token=None):
        """Through a real credential helper."""
        stored = machine.write("credentials", f"http://{USER}:{token or self.token}@127.0.0.1%3a{self.port}\n")
        git("config", "--file", machine.home / ".gitconfig", "credential.helper", f"store --file={stored}")

    def unmade(self, owner=USER):
        return Repository(self, f"{owner}/r{os.urandom(4).hex()}")

    def create(self, private=True, **settings):
        repository = self.unmade()
        self.api("POST", "user/repos", name=repository.name.partition("/")[2], private=private, **settings)
        return repository


@dataclass(frozen=True)
class Repository:
    server: Gitea
    name: str

    @property
    def url(self):
        return f"{self.server.url}/{self.name}.git"

    @property
    def path(self):
        return self.server.folder / "data/gitea-repositories" / f"{self.name}.git"

    def api(self, method, path="", **body):
        return self.server.api(method, f"repos/{self.name}{path}", **body)

    def git(self, *args, **options):
        """Looks behind the server's back."""
        return git("--git-dir", self.path, *args, **options)

    def change(self, **settings):
        self.api("PATCH", **settings)

    def protect(self, *, pushes):
        """Either way `main` takes no forced push."""
        self.api("POST", "/branch_protections", rule_name="main", enable_push=pushes)

    def unprotect(self):
        self.api("DELETE", "/branch_protections/main")

    def limit(self, size):
        self.git("config", "receive.maxInputSize", size)

    def write(self, path, text):
        """As the web editor does."""
        content = base64.b64encode(text.encode()).decode()
        if sha := self.git("rev-parse", "-q", "--verify", f"main:{path}", check=False):
            self.api("PUT", f"/contents/{path}", content=content, sha=sha, branch="main")
        else:
            self.api("POST", f"/contents/{path}", content=content, branch="main")


def _as_nobody(folder):
    """Gitea refuses to run as root. In an ordinary user's namespace there is no other user, but one can be mapped."""
    try:
        for path in (folder, *folder.rglob("*")):
            os.chown(path, _NOBODY, _NOBODY)
    except OSError:
        return ["unshare", f"--map-user={_NOBODY}", f"--map-group={_NOBODY}"]
    return ["setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"]


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def gitea_server(program):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Gitea runs only where loopback is the only network"
    with tempfile.TemporaryDirectory() as name:
        server = Gitea(folder := Path(name))
        shutil.copy(program, folder / "gitea")  # `nobody` may be unable to reach the checkout
        (folder / "app.ini").write_text(_SETTINGS.format(port=server.port))
        command = [*_as_nobody(folder), folder / "gitea", "--work-path", folder, "--config", folder / "app.ini"]
        env = {"HOME": name, "USER": "nobody", "PATH": "/usr/local/bin:/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1"}
        with open(log := folder / "log", "wb") as printed:
            options = {"env": env, "cwd": folder, "stdout": printed, "stderr": printed}
            process = subprocess.Popen([*command, "web"], **options)
            try:
                wait_for(lambda: _accepts(server.port) or process.poll() is not None, 120)
                user = ["--username", USER, "--password", server._password, "--email", "me@example.invalid"]
                made = subprocess.run([*command, "admin", "user", "create", *user], **options)
                assert process.poll() is None and made.returncode == 0, log.read_text()
                server.token = server.new_token("all")
                server.api("POST", "orgs", username=TEAM)
                yield server
            finally:
                process.kill()
                process.wait()
