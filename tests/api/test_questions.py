"""Operations ask through callbacks, and take no answer for no."""

import json
import os

import pytest

from syncd import api
from tests.support import fake_token, git


@pytest.fixture
def places(a, capfd):
    a.add_skill("one")
    yield api.Places.find(a.env)
    assert capfd.readouterr() == ("", "")


def test_a_repository_with_other_content_is_pushed_to_only_after_a_yes(a, places, remote):
    team = a.write("team/main.py", "print()\n").parent
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"], ["clone", "--bare", ".", remote]):
        git(*command, cwd=team)
    with pytest.raises(api.SyncdError) as refused:
        api.init(remote, places=places)
    assert refused.value.code == "foreign-repository"
    asked = []

    def agree(destination, roots):
        asked.append((destination.location, [root.name for root in roots]))
        return True

    assert api.init(remote, confirm_push=agree, places=places).verdict is api.Verdict.OK
    assert asked == [(str(remote), ["claude/skills"])]


def test_a_secret_is_accepted_only_after_a_yes(a, places):
    path = a.write(".claude/skills/one/notes.md", fake_token())
    assert [problem.code for problem in api.backup(places=places).problems] == ["secret"]
    with pytest.raises(api.SyncdError):
        api.accept(str(path), places=places)
    assert api.accept_all(places=places).accepted == []
    [released] = api.accept(str(path), confirm_secret=lambda secret: True, places=places).accepted
    assert released.code == "secret"


def test_the_recovery_key_is_returned_until_it_is_forgotten(places, remote):
    passphrase = os.urandom(12).hex()
    first = api.init(remote, encrypt=True, ask_passphrase=lambda question: passphrase, places=places)
    assert first.recovery_key and first.recovery_key not in repr(first)
    assert first.restore_from == str(remote)
    assert api.init(places=places).recovery_key == first.recovery_key
    api.forget_recovery_key(places=places)
    assert "recovery_key" not in json.loads(api.to_json(api.init(places=places)))


@pytest.mark.parametrize(
    "call",
    [
        lambda places: api.accept("", places=places),
        lambda places: api.resolve("one", "edit", places=places),
        lambda places: api.resolve("one", "mine", places=places),
        lambda places: api.sync(recovery="force", places=places),
        lambda places: api.add_root("~/notes", kind="diary", places=places),
        lambda places: api.move("new.git", keep_current=True, places=places),
        lambda places: api.install_hooks("emacs", places=places),
        lambda places: api.service_file(platform="cron", places=places),
        lambda places: api.validate(fix=True, staged=True),
        lambda places: api.validate(hosts=["emacs"]),
    ],
)
def test_arguments_that_make_no_sense_change_nothing(call, places):
    with pytest.raises(ValueError):
        call(places)
    assert not places.data.exists()
