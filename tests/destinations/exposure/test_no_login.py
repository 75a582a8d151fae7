"""The read uses no login that the user has, and every setting that says how to reach the server."""

import contextlib
import ssl
import subprocess

import pytest

from syncd.destinations.anonymous import addresses_to_try
from tests.destinations.exposure.forge import configure
from tests.support import codes

pytestmark = pytest.mark.in_process


def by_helper(a, forge):
    forge.give_password(a)


def by_rewrite(a, forge):
    configure(a, f"url.{forge.with_password}.insteadOf", forge.url)


def by_netrc(a, forge):
    a.write(".netrc", f"machine 127.0.0.1 login me password {forge.password}\n", 0o600)


def by_header_for_that_url(a, forge):
    configure(a, f"http.{forge.url}.extraHeader", f"Authorization: {forge.login}")


def by_header_in_a_variable(a, forge):
    a.env["GIT_CONFIG_PARAMETERS"] = f"'http.extraHeader=Authorization: {forge.login}'"


def by_cookie(a, forge):
    configure(a, "http.cookieFile", a.write("cookies", f"127.0.0.1\tFALSE\t/\tFALSE\t0\tid\t{forge.password}\n"))


@pytest.mark.parametrize(
    "log_in", [by_helper, by_rewrite, by_netrc, by_header_for_that_url, by_header_in_a_variable, by_cookie]
)
def test_the_users_login_does_not_make_a_private_repository_look_public(a, forge, log_in):
    log_in(a, forge)
    assert "public-remote" not in codes(a.json("init", forge.url)["notes"]) and forge.holds(a)


def test_a_login_page_is_not_taken_for_a_public_repository_nor_for_a_refusal(a, forge):
    by_header_for_that_url(a, forge)
    forge.strangers = "page"
    a.call("init", forge.url)
    assert "cannot tell who can read it" in a.call("doctor").stdout
    forge.strangers = "refused"
    assert "refused a read with no login" in a.call("doctor").stdout


def test_a_proxy_is_used(a, forge):
    forge.strangers = "served"
    configure(a, "http.proxy", forge.base)
    assert a.json("init", "http://127.0.0.1:1/remote.git", code=1)["error"]["code"] == "public-remote"


def close_politely(connection):
    with connection, contextlib.suppress(OSError):
        connection.unwrap()


def test_the_users_authority_is_trusted_and_a_client_certificate_is_not_shown(a, forge):
    key, certificate = a.home / "key.pem", a.home / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    names = ("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate)
    subprocess.run(["openssl", *request.split(), *names], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    tls.load_cert_chain(certificate, key)
    accept = forge.get_request
    forge.get_request = lambda: (tls.wrap_socket((pair := accept())[0], server_side=True), pair[1])
    forge.shutdown_request = close_politely
    forge.strangers, url = "served", forge.with_password.replace("http:", "https:")
    a.env["no_proxy"] = "127.0.0.1"
    configure(a, "http.sslCAInfo", "~/certificate.pem")
    assert a.json("init", url, code=1)["error"]["code"] == "public-remote"

    tls.verify_mode = ssl.CERT_REQUIRED
    a.env["GIT_SSL_CERT"] = str(a.write("client.pem", certificate.read_text() + key.read_text()))
    configure(a, "http.sslCert", a.env["GIT_SSL_CERT"])
    assert "public-remote" not in codes(a.json("init", url)["notes"]) and forge.holds(a)


GITHUB = "https://github.com/me/x.git"


@pytest.mark.parametrize(
    ("location", "rewrites", "tried"),
    [
        ("git@github.com:me/x.git", {}, [GITHUB]),
        ("ssh://git@ssh.github.com:443/me/x.git", {}, [GITHUB]),
        ("ssh://git@GitLab.com:22/me/team/x", {}, ["https://gitlab.com/me/team/x"]),
        ("git@codeberg.org:/me/x", {}, ["https://codeberg.org/me/x"]),
        ("git@bitbucket.org:me/x", {}, ["https://bitbucket.org/me/x"]),
        ("git@example.com:me/x.git", {}, []),
        ("git@github.com.example.com:me/x.git", {}, []),
        ("git://example.com/x", {}, ["git://example.com/x"]),
        ("https://me:w@rd@example.com/x?token=1", {}, ["https://example.com/x"]),
        ("gh:me/x.git", {"gh:": "git@github.com:", "g": "elsewhere:"}, [GITHUB]),
        (GITHUB, {"https://github.com/": "git@github.com:"}, [GITHUB]),
        (GITHUB, {"https://github.com/": "https://token@example.com/"}, ["https://example.com/me/x.git"]),
        ("git@github.com:me/x.git", {"git@github.com:": "/mnt/"}, []),
    ],
)
def test_it_tries_the_own_address_or_a_well_known_twin_and_guesses_no_other(location, rewrites, tried):
    """It only works out addresses, and reaches none."""
    assert addresses_to_try(location, [(f"url.{to}.insteadof", prefix) for prefix, to in rewrites.items()]) == tried
