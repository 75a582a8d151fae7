"""Nothing goes in plaintext to a repository that anyone can read, by any route, until the user says so."""

import shutil

import pytest

from tests.destinations.exposure.forge import configure, set_in_config
from tests.support import codes, git, wait_for

pytestmark = pytest.mark.in_process


@pytest.fixture
def public(forge):
    forge.strangers = "served"
    return forge


def name_by_hand(machine, url):
    machine.call("init")
    set_in_config(machine, "destinations", f"[{{name: origin, url: '{url}'}}]")


def test_init_changes_nothing_without_yes_and_goes_on_with_it(a, public):
    refusal = a.json("init", public.with_password, code=1)["error"]
    assert refusal["code"] == "public-remote" and "--yes" in refusal["remedy"] and public.password not in str(refusal)
    assert not public.refs() and not a.data.exists()
    assert "public-remote" in codes(a.json("init", public.with_password, "--yes")["notes"])
    a.add_skill("two")
    assert "public-remote" in codes(a.json("backup")["notes"]) and public.holds(a)


def test_at_a_terminal_it_asks(a, public):
    code, shown = a.at_terminal("init", public.with_password, typed="n\n")
    assert code == 1 and "Anyone can read" in shown and public.password not in shown and not public.refs()
    assert a.at_terminal("init", public.with_password, typed="y\n")[0] == 0 and public.holds(a)


@pytest.mark.parametrize("command", [("destination", "add", "second"), ("move",)], ids=["mirror", "move"])
def test_a_further_repository_is_taken_up_only_with_yes(a, remote, public, command):
    a.call("init", remote)
    config = a.config.read_text()
    assert a.json(*command, public.with_password, code=1)["error"]["code"] == "public-remote"
    assert not public.refs() and a.config.read_text() == config
    a.call("backup")
    a.call(*command, public.with_password, "--yes")
    assert "public-remote" in codes(a.json("backup")["notes"]) and public.holds(a)


def test_restore_joins_only_with_yes_and_reads_without(a, b, public):
    a.call("init", public.with_password, "--yes")
    refs = public.refs()
    assert codes(b.json("restore", public.with_password, code=1)["problems"]) == ["public-remote"]
    assert public.refs() == refs and not b.data.exists() and not b.skills.exists()
    b.call("restore", public.url, "--to", b.home / "out")
    assert "public-remote" in codes(b.json("restore", public.with_password, "--yes")["notes"])
    assert (b.skills / "one/SKILL.md").exists()


@pytest.mark.parametrize("command", ["backup", "sync"])
def test_with_a_config_edited_by_hand_edits_are_saved_here_until_yes(a, public, command):
    name_by_hand(a, public.with_password)
    a.add_skill("two")
    report = a.json(command, code=1)
    assert codes(report["problems"]) == ["public-remote"] and "public-remote" not in codes(report["notes"])
    assert not public.refs() and any("two" in path for path in a.stored())
    assert "public-remote" in codes(a.json(command, "--yes")["notes"]) and public.holds(a)


def test_neither_a_task_nor_the_daemon_makes_the_first_push(a, public):
    name_by_hand(a, public.with_password)
    a.start_daemon()
    wait_for(lambda: "public-remote" in codes(a.json("status", code=None)["problems"]))
    a.stop_daemons()
    a.call("task", "done", "-m", "Tidy up", code=None)
    assert not public.refs()


def test_not_even_a_status_goes_to_a_public_copy_that_is_in_step(a, public):
    name_by_hand(a, public.with_password)
    a.git("push", "-q", public.repository, "main")
    assert "public-remote" in codes(a.json("backup")["notes"])
    assert public.refs() == ["refs/heads/main"]


def test_once_it_is_made_private_pushes_go_with_no_question(a, public):
    name_by_hand(a, public.with_password)
    a.call("backup", code=1)
    public.strangers = "refused"
    assert "public-remote" not in codes(a.json("backup")["notes"]) and public.holds(a)


def test_a_public_repository_in_the_place_of_a_private_mirror_is_asked_about(a, remote, forge):
    a.call("init", remote)
    a.call("destination", "add", "second", forge.with_password)
    a.call("backup")
    shutil.rmtree(forge.repository)
    git("init", "-q", "--bare", forge.repository)
    forge.strangers = "served"
    assert codes(a.json("backup", code=3)["problems"]) == ["public-remote"] and not forge.refs()


def test_a_remote_that_was_made_anew_with_a_readme_is_asked_about(a, forge, tmp_path):
    a.call("init", forge.with_password)
    git("init", "-q", "-b", "main", starter := tmp_path / "starter")
    (starter / "README.md").write_text("# Backup\n")
    git("add", ".", cwd=starter)
    git("commit", "-qm", "Start", cwd=starter)
    git("push", "-q", "--mirror", forge.repository, cwd=starter)
    forge.strangers = "served"
    assert a.json("move", forge.with_password, code=1)["error"]["code"] == "public-remote"
    assert codes(a.json("sync", "--republish", code=1)["problems"]) == ["public-remote"]
    assert git("--git-dir", forge.repository, "rev-list", "--count", "--all") == "1"
    a.call("sync", "--yes")
    assert forge.holds(a)


def test_a_vault_needs_no_question(a, b, public):
    passphrase = {"SYNCD_PASSPHRASE": "correct horse battery staple"}
    assert "public-remote" not in codes(a.json("init", public.with_password, "--encrypt", env=passphrase)["notes"])
    assert b.json("init", public.with_password, code=1)["error"]["code"] == "encrypted"
    assert "public-remote" not in codes(b.json("restore", public.with_password, env=passphrase)["notes"])


def test_yes_approves_a_foreign_repository_only_where_it_did(a, remote, public, tmp_path):
    git("init", "-q", "-b", "main", team := tmp_path / "team")
    (team / "app.py").write_text("pass\n")
    git("add", ".", cwd=team)
    git("commit", "-qm", "Start", cwd=team)
    git("push", "-q", public.repository, "main", cwd=team)
    a.call("init", remote)
    assert a.json("move", public.with_password, "--yes", code=1)["error"]["code"] == "foreign-repository"
    a.config.write_text(a.config.read_text().replace(str(remote), public.with_password))
    assert codes(a.json("backup", "--yes", code=1)["problems"]) == ["foreign-repository"]
    assert git("--git-dir", public.repository, "rev-list", "--count", "--all") == "1"


def test_the_place_that_pushes_are_rewritten_to_is_tried(a, public, tmp_path):
    git("init", "-q", "--bare", read_from := tmp_path / "read.git")
    configure(a, f"url.{read_from}.insteadOf", "work:files")
    configure(a, f"url.{public.with_password}.pushInsteadOf", "work:files")
    assert a.json("init", "work:files", code=1)["error"]["code"] == "public-remote"


def test_a_repository_that_the_push_creates_is_tried_right_after(a, public):
    shutil.rmtree(public.repository)
    public.creates = True
    assert "public-remote" in codes(a.json("init", public.with_password)["notes"]) and public.holds(a)
