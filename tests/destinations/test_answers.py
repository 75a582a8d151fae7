"""The hosts' common answers. Their words are replayed by a hook, a web server or a forced command: all stand-ins."""

import shutil

import pytest

from syncd.destinations.access_check import probe
from syncd.destinations.base import FileRefused, Overtaken
from syncd.destinations.failures import explain
from syncd.destinations.plain import open_plain
from syncd.errors import SyncdError
from tests.support import fake_token

over_http = pytest.mark.parametrize("way", ["http"], indirect=True)


def failure(pusher):
    pusher.commit({"notes/a.md": b"a"})
    with pytest.raises(SyncdError) as caught:
        pusher.push()
    assert not isinstance(caught.value, FileRefused)
    return caught.value.problem


RULES = {
    "protected branch": [
        "error: GH006: Protected branch update failed for refs/heads/main.",
        "GitLab: You are not allowed to push code to protected branches on this project.",
        "error: Not allowed to push to protected branch main",
        "Permission denied to update branch main.",
    ],
    "only by pull request": [
        "error: GH013: Repository rule violations found.\n- Changes must be made through a pull request.",
        "Branch refs/heads/main can only be modified through pull requests.",
    ],
    "wants signed commits": [
        "error: GH006: Protected branch update failed.\n- Commits must have verified signatures.",
        "GitLab: Commit must be signed with a GPG key",
        "Forgejo: branch main is protected from unverified commit 0be970cabb58b6ab6eeb955af77a020bf4ba54e7",
    ],
    "e-mail address": ["GitLab: Committer's email 'syncd@localhost' does not follow the pattern '@example.com$'"],
    "rule on commit messages": ["GitLab: Commit message does not follow the pattern 'JIRA-\\d+'"],
    "linear history": ["error: GH013: Repository rule violations.\n- This branch must not contain merge commits."],
    "over the host's quota": [
        "error: Repository is above its size quota. Contact GitHub Support for further assistance.",
        "GitLab: Your push has been rejected, because this repository has exceeded its size limit of 10 GB.",
        "Forgejo: Quota exceeded",
    ],
}


@pytest.mark.parametrize(("cause", "words"), [(cause, words) for cause in RULES for words in RULES[cause]])
def test_a_rule_has_its_own_cause_and_costs_one_push(ours, host, cause, words):
    host.replay(words + "\n")
    problem = failure(ours)
    assert problem.code == "push-refused" and cause in problem.message.partition("(")[0]
    assert words.splitlines()[-1] in problem.message and host.hook_runs() == 1


@over_http
def test_an_answer_over_http_has_its_own_cause_also_for_the_doctor(ours, host, httpd):
    for status, words, code, remedy in [
        (403, "This repository was archived so it is read-only.", "archived", "unarchive"),
        (403, "You can't push code to an archived project.", "archived", "unarchive"),
        (403, "This repo is archived. You can view files and clone it, but cannot push.", "archived", "unarchive"),
        (403, "The repository is temporarily read-only. Please try again later.", "read-only", "make it writable"),
        (403, "The 'acme' organization has enabled or enforced SAML SSO.", "credentials", "authorize"),
        (403, "Support for password authentication was removed on August 13, 2021.", "credentials", "access token"),
        (410, "App passwords are deprecated and must be replaced with API tokens.", "credentials", "access token"),
        (403, "If a token was provided, it was either incorrect, expired, or improperly scoped.", "credentials", "new"),
        (403, "Forbidden", "credentials", "read and write"),
        (403, "Write access to repository not granted.", "not-writable", "write access"),
        (403, "You are not allowed to push code to this project.", "not-writable", "write access"),
        (429, "Retry later", "rate-limited", "wait"),
    ]:
        httpd.refusal = status, words
        checked = probe(ours.context.address, ours.local.env, was_used=True, patience=30)
        for problem in (failure(ours), checked):
            assert problem.code == code and remedy in problem.remedy, words


@pytest.mark.parametrize("way", ["ssh"], indirect=True)
def test_a_deploy_key_that_may_only_read(ours, a, sshd):
    words = "ERROR: The key you are authenticating with has been marked as read only."
    script = f"#!/bin/sh\ncase $SSH_ORIGINAL_COMMAND in git-receive*) echo {words} >&2; exit 1;; esac\n"
    gate = a.write("gate", script + 'eval "$SSH_ORIGINAL_COMMAND"\n', 0o755)
    (key := sshd.folder / "client.pub").write_text(f'command="{gate}" {key.read_text()}')
    for problem in (failure(ours), probe(ours.context.address, a.env, was_used=True, patience=30)):
        assert problem.code == "not-writable" and "deploy key" in problem.message


def test_a_ref_that_moved_under_the_hosts_lock_is_a_lost_race():
    reason = f"cannot lock ref 'refs/heads/main': is at {'1' * 40} but expected {'2' * 40}"
    assert isinstance(explain(f"!\tabc:refs/heads/main\t[remote rejected] ({reason})"), Overtaken)


def test_a_hosts_words_bring_no_control_character_or_token_and_have_an_end(ours, host):
    host.replay(f"\x1b]0;title\x07\u202e {fake_token()}\n" + "and so on\n" * 5000)
    message = failure(ours).message
    assert message.isprintable() and "title" in message and fake_token() not in message and len(message) < 700


def test_a_hooks_words_are_not_taken_for_gits(ours, host):
    host.replay("Access denied: the ticket field is empty\n")
    assert failure(ours).code == "push-refused"


@over_http
def test_a_push_makes_a_missing_repository_only_where_that_is_meant_and_only_once(ours, host, httpd):
    shutil.rmtree(host.repository)
    reader, ours.context = ours.context, ours.context.creating()
    assert failure(ours).code == "not-found"
    httpd.creates = True
    writer, ours.context = ours.context, reader
    assert failure(ours).code == "not-found" and not host.repository.exists()
    ours.context = writer
    ours.push()
    assert host.refs() == {"refs/heads/main": ours.local.ref()}
    shutil.rmtree(host.repository)
    assert failure(ours).code == "not-found" and not host.repository.exists()


@over_http
def test_a_status_does_not_make_a_deleted_repository_again(ours, host, httpd):
    httpd.creates = True
    shutil.rmtree(host.repository)
    with pytest.raises(SyncdError):
        open_plain(ours.context).publish_status("ab", b"{}")
    assert not host.repository.exists()


@pytest.mark.in_process
@pytest.mark.parametrize("way", ["path", "http"], indirect=True)
def test_a_main_that_was_renamed_on_the_host_still_holds_the_backup(a, b, host):
    a.add_skill("one")
    a.run("init", host.url)
    host.git("branch", "-m", "main", "trunk")
    for command in ("sync", "verify"):
        assert a.json(command)["verdict"] == "OK"
    b.run("restore", host.url, "--yes")
    b.add_skill("two")
    b.run("sync")
    a.run("sync")
    assert a.read(".claude/skills/two/SKILL.md")
