import pytest

from tests.destinations.hosts import Host, Pusher
from tests.support import git


@pytest.fixture
def way(request):
    return getattr(request, "param", "path")


@pytest.fixture
def host(request, way, remote, a, b):
    """A bare repository, which `a` and `b` reach by path, SSH or HTTP at `host.url`."""
    if way == "path":
        git("init", "-q", "--bare", "-b", "main", remote)
        host = Host(remote)
        host.url = str(remote)
        return host
    server = request.getfixturevalue("sshd" if way == "ssh" else "httpd")
    for each in (a, b):
        if way == "ssh":
            each.env["GIT_SSH_COMMAND"] = server.command()
        else:
            server.give_password(each)
    host = Host(server.repository)
    host.url = server.url
    return host


@pytest.fixture
def ours(a, host):
    with (pusher := Pusher(a, host.url)).local:
        yield pusher


@pytest.fixture
def theirs(b, host):
    with (pusher := Pusher(b, host.url)).local:
        yield pusher
