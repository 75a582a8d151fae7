"""What is known of a destination follows the repository, however its address is spelt, and no other repository."""

import os
import shutil

import pytest

from syncd.destinations.identity import same_location
from tests.support import codes, git

pytestmark = pytest.mark.in_process
PASSPHRASE = {"SYNCD_PASSPHRASE": "correct horse battery staple"}
LEAK = ".claude/skills/one/leak.md"


def respell(machine, old, new):
    text = machine.config.read_text()
    assert str(old) in text
    machine.config.write_text(text.replace(str(old), str(new)))


def head_of(repository):
    return git("--git-dir", repository, "rev-parse", "-q", "--verify", "main", check=False)


def leak(machine, remote, *options):
    """Pushes a file and deletes it. Returns the remote's head from before."""
    machine.add_skill("one")
    machine.call("init", remote, *options, env=PASSPHRASE)
    clean, path = head_of(remote), machine.write(LEAK, "private\n")
    machine.call("sync")
    path.unlink()
    machine.call("sync")
    return clean


def reset(remote, clean):
    git("--git-dir", remote, "update-ref", "refs/heads/main", clean)


def empty(remote, clean=None):
    shutil.rmtree(remote, ignore_errors=True)
    git("init", "-q", "--bare", remote)


def squash_into_a_new_repository(remote, clean):
    commit = git("--git-dir", remote, "commit-tree", "main^{tree}", "-m", "Start again")
    old = remote.rename(remote.with_name("old"))
    empty(remote)
    git("--git-dir", old, "push", "-q", remote, f"{commit}:refs/heads/main")


def by_link(machine, remote):
    (link := remote.with_name("link")).symlink_to(remote)
    return link


def by_rewrite(machine, remote):
    machine.write(".gitconfig", f'[url "{remote}"]\n\tinsteadOf = nas:files\n')
    return "nas:files"


def as_if_mounted_elsewhere(machine, remote):
    return remote.rename(remote.with_name("elsewhere.git"))


SPELLINGS = {
    "slash": lambda machine, remote: f"{remote}/",
    "file": lambda machine, remote: f"file://{remote.parent}/../{remote.parent.name}/{remote.name}",
    "link": by_link,
    "suffix": lambda machine, remote: remote.with_suffix(""),
    "rewrite": by_rewrite,
    "mount": as_if_mounted_elsewhere,
}


@pytest.mark.parametrize(
    ("spelling", "purge", "options"),
    [
        *((spelling, reset, ()) for spelling in SPELLINGS),
        *((spelling, reset, ("--encrypt",)) for spelling in ("link", "rewrite", "mount")),
        *((spelling, squash_into_a_new_repository, ()) for spelling in ("suffix", "mount")),
        *(("rewrite", empty, options) for options in ((), ("--encrypt",))),
    ],
)
def test_after_a_purge_another_spelling_pushes_nothing_back(a, remote, spelling, purge, options):
    purge(remote, leak(a, remote, *options))
    purged = head_of(remote)
    respell(a, remote, new := SPELLINGS[spelling](a, remote))
    for _ in range(2):
        assert codes(a.json("sync", code=1)["problems"]) == ["history-rewritten"]
    assert head_of(new if spelling == "mount" else remote) == purged


def test_rejoin_goes_on_under_an_ssh_alias_without_the_purged_file(a, sshd):
    a.env["GIT_SSH_COMMAND"] = f"{sshd.command()} -o HostName=127.0.0.1 -o Port={sshd.port}"
    reset(sshd.repository, leak(a, sshd.repository))
    a.call("destination", "remove", "origin")
    assert codes(a.json("init", f"nas:{sshd.repository}", code=1)["problems"]) == ["history-rewritten"]
    a.call("sync", "--rejoin")
    a.call("sync")
    assert "leak.md" not in git("--git-dir", sshd.repository, "log", "--stat", "main")


def test_a_move_to_the_same_repository_at_another_mount_point_does_not_undo_its_purge(a, remote):
    leak(a, remote)
    message = git("--git-dir", remote, "log", "-1", "--format=%B", "main")
    reset(remote, purged := git("--git-dir", remote, "commit-tree", "main^{tree}", input=message))
    moved = as_if_mounted_elsewhere(a, remote)
    assert "history-rewritten" in codes(a.json("move", moved, code=1)["problems"]) and head_of(moved) == purged


def test_a_remote_that_was_found_emptied_stays_stopped_at_another_mount_point(a, remote):
    empty(remote, leak(a, remote))
    a.call("sync", code=1)
    respell(a, remote, as_if_mounted_elsewhere(a, remote))
    assert codes(a.json("sync", code=1)["problems"]) == ["history-rewritten"]


def test_a_spelling_that_was_used_long_ago_does_not_excuse_a_purge(a, remote):
    a.add_skill("one")
    a.call("init", remote)
    clean = head_of(remote)
    respell(a, remote, moved := as_if_mounted_elsewhere(a, remote))
    leak(a, moved)
    reset(moved, clean)
    respell(a, moved, moved.rename(remote))
    assert codes(a.json("sync", code=1)["problems"]) == ["history-rewritten"]


def test_a_new_spelling_keeps_the_confirmation_with_no_visit(a, remote):
    a.add_skill("one")
    a.call("init", remote)
    respell(a, remote, by_link(a, remote))
    assert [each["standing"] for each in a.json("status")["destinations"]] == ["current"]


@pytest.mark.parametrize("other", ["empty", "lagging", "another machine's"])
def test_x_and_x_git_side_by_side_are_two_repositories(a, b, remote, other):
    x = remote.with_suffix("")
    a.add_skill("one")
    a.call("init", remote)
    if other == "another machine's":
        b.add_skill("one")
        b.call("init", x)
    else:
        shutil.copytree(remote, x) if other == "lagging" else empty(x)
    a.add_skill("two")
    a.call("sync")
    respell(a, remote, x)
    assert [each["standing"] for each in a.json("status", code=None)["destinations"]] == ["behind"]
    a.call("sync")
    assert head_of(x) == a.git("rev-parse", "main")


def test_a_link_that_is_pointed_elsewhere_parts_from_its_former_target(a, tmp_path):
    first, second, link = (tmp_path / name for name in ("first", "second", "link"))
    a.add_skill("one")
    a.call("backup", "--backup-root", first)
    link.symlink_to(first)
    a.call("destination", "add", "usb", link, "--folder")
    a.call("backup")
    link.unlink()
    assert codes(a.json("backup", code=1)["problems"]) == ["folder-vanished"] and not os.path.lexists(link)
    second.mkdir()
    link.symlink_to(second)
    a.add_skill("two")
    a.call("backup")
    a.call("destination", "add", "disk", first, "--folder")
    assert [each["standing"] for each in a.json("status", code=None)["destinations"]] == ["current", "behind"]


@pytest.mark.parametrize(
    "spellings",
    [
        "git@github.com:Me/x.git ssh://git@ssh.github.com:443/me/x https://me:word@GitHub.com:443/me/x.git/",
        "me@NAS:/srv/x ssh://me@nas:22/srv/x/ git+ssh://me@nas/srv//x",
        "nas:x nas:~/x ssh://nas/~/x",
        "http://me:word@nas:80/x http://NAS/x/",
    ],
)
def test_spellings_that_must_be_one_repository_are_one(spellings):
    first, *others = spellings.split()
    assert all(same_location(first, other) for other in others)


def test_spellings_that_may_be_two_repositories_stay_apart():
    spellings = "nas:x nas:x.git nas:X nas:/x me@nas:x you@nas:x ssh://nas:2222/x https://nas/x https://nas/x.git"
    each = [*spellings.split(), "git@github.com:x", "ssh://git@github.com:2222/x", "/x", "/x.git"]
    assert [(one, other) for one in each for other in each if same_location(one, other)] == list(
        zip(each, each, strict=True)
    )


@pytest.fixture
def mirror(a, remote, tmp_path):
    a.add_skill("one")
    a.call("init", remote)
    a.call("destination", "add", "second", path := tmp_path / "second.git")
    a.call("backup")
    return path


def test_removing_the_remote_says_that_a_mirror_takes_its_place_even_one_that_lags(a, remote, mirror):
    away = mirror.rename(mirror.with_name("away"))
    a.add_skill("two")
    a.call("backup", code=3)
    away.rename(mirror)
    shutil.rmtree(remote)
    notes = a.json("destination", "remove", "origin")["notes"]
    assert [(note["path"], note["code"]) for note in notes] == [("second", "remote-changed")]
    a.call("sync")
    assert head_of(mirror) == a.git("rev-parse", "main")
    assert "notes" not in a.json("destination", "remove", "second")


def test_a_promoted_mirror_that_was_purged_gets_nothing_back(a, remote, mirror):
    reset(mirror, clean := leak(a, remote))
    assert "is the remote now" in a.call("destination", "remove", "origin").stdout
    assert codes(a.json("sync", code=1)["problems"]) == ["history-rewritten"] and head_of(mirror) == clean


def test_a_promoted_mirror_is_not_given_what_the_stopped_remote_was_purged_of(a, remote, mirror):
    away, clean = mirror.rename(mirror.with_name("away")), head_of(remote)
    a.write(LEAK, "private\n")
    a.call("sync", code=3)
    away.rename(mirror)
    reset(remote, clean)
    a.call("sync", code=1)
    a.call("destination", "remove", "origin")
    assert codes(a.json("sync", code=1)["problems"]) == ["history-rewritten"] and head_of(mirror) == clean


def test_a_promoted_mirror_does_not_bring_back_a_history_that_was_given_up(a, remote, mirror):
    reset(remote, leak(a, remote))
    a.call("sync", "--rejoin", code=None)
    a.call("destination", "remove", "origin")
    assert codes(a.json("sync", code=1)["problems"]) == ["history-rewritten"]
    assert "leak.md" not in a.git("log", "--stat", "main")
