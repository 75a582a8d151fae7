"""Which versions of files a host refused. A hook that replays a service's words is a stand-in for that service."""

import pytest

from syncd.destinations.base import FileRefused
from syncd.errors import SyncdError
from syncd.model import LINK
from tests.destinations.hosts import noise, version
from tests.support import fake_token

every_way = pytest.mark.parametrize("way", ["path", "ssh", "http"], indirect=True)

NEW_COMMITS = "git rev-list $new --not --branches"
SILENT = f"""while read old new ref; do
  case $ref in %s) for commit in $({NEW_COMMITS}); do git grep -q FORBIDDEN $commit && exit 1; done;; esac
done; exit 0"""
NAMING = f"""while read old new ref; do
  for commit in $({NEW_COMMITS}); do git grep %s FORBIDDEN $commit | cut -d: -f2- | grep . && exit 1; done
done; exit 0"""
GITHUB_SECRET = """error: GH013: Repository rule violations found for refs/heads/main.

- GITHUB PUSH PROTECTION
  —————————————————————————————————————————
    Resolve the following violations before pushing again

    - Push cannot contain secrets

     (?) Learn how to resolve a blocked push
     https://docs.github.com/code-security/secret-scanning/working-with-secret-scanning-and-push-protection

      —— Groq API Key ——————————————————————————————————————
       locations:
         - commit: {commit}
           path: notes/my keys.md:5

       (?) To push, remove secret from commit(s) or follow this URL to allow the secret.
       {link}
"""
LINK_TO_ALLOW = "https://github.com/me/backup/security/secret-scanning/unblock-secret/2abcDEF345ghiJKL678mnoPQR90"
GITLAB_SECRET = """GitLab:
PUSH BLOCKED: Secrets detected in code changes
Secret push protection found the following secrets in commit: {commit}
-- notes/my keys.md:5 | GitLab Personal Access Token
"""


def refusal(pusher, kind=FileRefused):
    with pytest.raises(SyncdError) as caught:
        pusher.push()
    assert isinstance(caught.value, FileRefused) == (kind is FileRefused), caught.value.problem
    return caught.value


@pytest.fixture
def first(ours):
    commit = ours.commit({"notes/old.md": b"old"})
    ours.push()
    return commit


@pytest.mark.parametrize(
    "words",
    [
        "warning: File notes/b.bin is 0.00 MB; this is larger than GitHub's recommended maximum file size of 0.001 MB\n"
        "error: File notes/a b.bin is 0.02 MB; this exceeds GitHub's file size limit of 0.01 MB\n"
        "error: GH001: Large files detected. You may want to try Git Large File Storage\n",
        'GitLab: File "notes/a b.bin" is larger than the allowed size of 0.01 MiB. Use Git LFS to manage this file.\n',
        "GitLab: You are attempting to check in one or more blobs which exceed the 0.01MiB limit:\n- {blob} (1 MiB)\n",
    ],
    ids=["github", "gitlab-push-rule", "gitlab-limit"],
)
def test_of_a_file_named_as_too_large_only_the_large_version_is_refused(ours, host, first, words):
    large = noise(20)
    for content in (b"small", large, b"small again"):
        ours.commit({"notes/a b.bin": content, "notes/b.bin": noise(5), "notes/a": noise(1)})
    host.replay(words.format(blob=version("", large)[1]))
    error = refusal(ours)
    assert error.versions == {version("notes/a b.bin", large)} and host.hook_runs() == 1
    assert error.code == "push-refused" and error.problem.message.startswith("it refuses notes/a b.bin: ")


@pytest.mark.parametrize("words", [GITHUB_SECRET, GITLAB_SECRET], ids=["github", "gitlab"])
def test_push_protection_names_the_version_in_the_commit_that_it_names(ours, host, first, words):
    _, commit, _ = [ours.commit({"notes/my keys.md": content}) for content in (b"before", b"leak", b"mended")]
    host.replay(words.format(commit=commit, link=LINK_TO_ALLOW) + "found hunter2\n")
    error = refusal(ours)
    message = error.problem.message
    assert error.versions == {version("notes/my keys.md", b"leak")} and error.code == "push-refused"
    assert "notes/my keys.md:5" in message and "hunter2" not in message
    assert (LINK_TO_ALLOW in message) == (words is GITHUB_SECRET)


def test_a_file_that_the_host_already_has_is_never_named(ours, host, first):
    ours.commit({"notes/new.md": b"new"})
    host.replay("error: File notes/old.md is 150.00 MB; this exceeds GitHub's file size limit of 100.00 MB\n")
    assert refusal(ours, SyncdError).code == "push-refused"


def test_a_hook_that_names_a_path_is_asked_which_versions_it_means(ours, host, first):
    for content in (b"fine", b"FORBIDDEN", b"FORBIDDEN still", b"mended"):
        ours.commit({"notes/naïve.md": content, "notes/other.md": noise(1)})
    host.hook(NAMING % "-l")
    assert refusal(ours).versions == {version("notes/naïve.md", each) for each in (b"FORBIDDEN", b"FORBIDDEN still")}


def test_a_path_that_reads_like_a_hosts_rule_is_still_a_file(ours, host, first):
    ours.commit({"notes/protected branch.md": b"FORBIDDEN"})
    host.hook(NAMING % "-l")
    assert refusal(ours).versions == {version("notes/protected branch.md", b"FORBIDDEN")}


def test_what_a_hook_repeats_of_a_file_is_not_shown(ours, host, first):
    ours.commit({"notes/a.md": f"FORBIDDEN pin=x7k2m9q4z {fake_token()} \x1b[2J".encode()})
    host.hook(NAMING % "-n")
    message = refusal(ours).problem.message
    assert "notes/a.md:1:" in message and message.isprintable()
    assert "x7k2m9q4z" not in message and fake_token() not in message


@pytest.mark.parametrize(("way", "refs"), [("path", "*"), ("ssh", "refs/heads/main"), ("http", "*")], indirect=["way"])
def test_a_silent_hook_is_narrowed_down_once_and_nothing_changes_on_the_host(ours, host, first, refs):
    ours.commit({f"notes/{number}.md": b"FORBIDDEN" if number == 5 else noise(1) for number in range(8)})
    ours.commit({"notes/5.md": None})
    host.hook(SILENT % refs)
    for most in (10, 2):
        error = refusal(ours)
        assert error.versions == {version("notes/5.md", b"FORBIDDEN")} and error.code == "push-refused"
        assert host.hook_runs() <= most
    assert host.refs() == {"refs/heads/main": first}


def test_an_update_hook_is_narrowed_down_on_an_empty_host(ours, host):
    ours.commit({"a.md": b"fine", "b.md": b"FORBIDDEN"})
    host.hook('test $1 = refs/heads/main && ! git grep -q FORBIDDEN "$3"', "update")
    assert refusal(ours).versions == {version("b.md", b"FORBIDDEN")} and host.refs() == {}


def test_a_version_that_the_host_has_come_to_allow_is_not_named_again(ours, host, first):
    ours.commit({"a.md": b"FORBIDDEN", "b.md": b"BANNED"})
    host.hook(SILENT % "*")
    assert refusal(ours).versions == {version("a.md", b"FORBIDDEN")}
    host.hook(SILENT.replace("FORBIDDEN", "BANNED") % "*")
    assert refusal(ours).versions == {version("b.md", b"BANNED")}


@pytest.mark.parametrize(
    "script",
    [
        "exit 1",
        "! grep -q refs/heads/main",
        "read old new ref; git diff --name-only $old $new; echo closed on Fridays; exit 1",
        "read old new ref; ! git log --format=%s $old..$new | grep -q edit",
    ],
    ids=["everything", "main", "lists-files", "messages"],
)
def test_a_hook_that_objects_to_no_file_blames_none(ours, host, first, script):
    ours.commit({f"notes/{number}.md": noise(1) for number in range(3)})
    host.hook(script)
    for most in (3, 2):
        assert refusal(ours, SyncdError).code == "push-refused" and host.hook_runs() <= most


def test_without_atomic_pushes_only_a_named_file_is_blamed(ours, host, first):
    host.git("config", "receive.advertiseAtomic", "false")
    ours.commit({"a.md": b"fine", "b.md": b"FORBIDDEN"})
    host.hook(SILENT % "*")
    refusal(ours, SyncdError)
    host.hook(NAMING % "-l")
    assert refusal(ours).versions == {version("b.md", b"FORBIDDEN")} and host.refs() == {"refs/heads/main": first}


@pytest.mark.parametrize(
    ("path", "content", "mode"),
    [
        ("skill/.gitmodules", b"elsewhere", LINK),
        ("skill/.gitmodules", b'[submodule "x"]\npath = x\nurl = -u\n', 0o100644),
        ("skill/git~1", b"a name that Windows reads as .git", 0o100644),
    ],
)
def test_a_file_that_fails_the_hosts_fsck_is_named(ours, host, first, path, content, mode):
    host.git("config", "receive.fsckObjects", "true")
    ours.commit({path: content}, mode=mode)
    ours.commit({path: None, "skill/SKILL.md": b"fine"})
    error = refusal(ours)
    assert error.versions == {version(path, content)} and error.code == "file-refused"


@every_way
def test_a_file_that_alone_exceeds_the_limit_is_named_and_then_costs_one_push(ours, host, first, monkeypatch):
    host.limit(300)
    large = noise(1500)
    ours.commit({"notes/a.md": noise(100)})
    ours.commit({"notes/b.md": noise(100), "notes/large.bin": large})
    ours.commit({"notes/large.bin": None})
    error = refusal(ours)
    assert error.versions == {version("notes/large.bin", large)} and error.code == "file-refused"
    trace = ours.local.env["GIT_TRACE"] = str(ours.context.folder / "trace")
    assert refusal(ours).versions == error.versions
    with open(trace) as lines:
        assert sum("built-in: git push" in line for line in lines) == 1


def test_a_limit_that_no_commit_can_meet_blames_no_small_file(ours, host, first):
    host.git("config", "receive.maxInputSize", "50")
    ours.commit({"notes/a.md": b"a", "notes/b.md": b"b"})
    assert refusal(ours, SyncdError).code == "push-too-large"
