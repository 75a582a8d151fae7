from pathlib import Path

import pytest

from syncd.hosts.claude import folder_name
from syncd.hosts.identity import ID, id_for, normalise_url

HOME = Path("/home/me")


@pytest.mark.parametrize(
    ("identity", "spellings"),
    [
        (
            "github.com/me/app",
            [
                "git@github.com:me/app.git",
                "github.com:/me/app",
                "https://github.com/Me/App/",
                "ssh://git@ssh.github.com:443/me/app.git",
                "git://GitHub.com/me/app.git/",
                "https://me:word@github.com/me/app?key=word",
                "https://me:w@r/d@github.com/me/app",
                "https://me:wo/rd@github.com/me/app",
            ],
        ),
        ("host.invalid/Team/my app", ["http://host.invalid:8080/Team/my%20app", "me@host.invalid:~/Team/my app.git"]),
        ("dev.azure.com/o/p/r", ["git@ssh.dev.azure.com:v3/o/p/r", "https://o@dev.azure.com/o/p/_git/r"]),
        ("[::1]/app", ["ssh://git@[::1]:2222/app.git", "git@[::1]:app"]),
        ("file:/srv/app", ["/srv/app.git", "file:///srv/app.git/", "/srv/app/.git", "../../../srv/app"]),
        ("file:~/repos/app", ["/home/me/repos/app.git"]),
    ],
)
def test_spellings_of_one_url_agree(identity, spellings):
    assert {url: normalise_url(url, HOME / "app", HOME) for url in spellings} == dict.fromkeys(spellings, identity)


def test_an_id_is_a_safe_name_that_never_changes():
    assert id_for("github.com/me/app") == "app-a1352503eb"
    identities = [
        "github.com/you/app",
        "commit:" + "a" * 40,
        "path:~/项目",
        "host/..",
        "host/" + "İ" * 300,
        "host/a#b/c",
    ]
    ids = set(map(id_for, identities))
    assert len(ids) == len(identities) and all(map(ID.fullmatch, ids))


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/Users/me/my_app.v2", "-Users-me-my-app-v2"),
        ("/home/me/项目", "-home-me---"),
        ("/home/me/\U0001f600", "-home-me---"),
        ("/" + "a" * 199, "-" + "a" * 199),
        ("/" + "a" * 250, "-" + "a" * 199 + "-feo44x"),
    ],
)
def test_claudes_folder_name(path, name):
    assert folder_name(path) == name
