"""syncd against a real Gitea, with and without encryption."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.destinations.vault.kit import KEY, MEMORY
from tests.gitea.server import TEAM
from tests.support import Machine, codes, sync

pytestmark = pytest.mark.hosts

only_plain = pytest.mark.parametrize("encrypted", [False], ids=["plain"])
only_encrypted = pytest.mark.parametrize("encrypted", [True], ids=["encrypted"])


def refusal(machine):
    machine.append(MEMORY, "- while refused\n")
    return machine.fails("sync")


def test_two_machines_sync_through_a_private_repository_with_a_token(pair):
    a, b = pair
    b.remember("third")
    assert not a.json("sync")["notes"]
    assert a.live() == b.live() and "- third" in a.read(MEMORY)
    assert {each["name"] for each in a.json("status")["machines"]} == {"a", "b"}
    a.run("verify")


def test_a_wrong_token_and_one_that_may_only_read_are_told_apart(gitea, a, repository, start):
    start(a, repository.url)
    gitea.log_in(a, os.urandom(20).hex())
    wrong = refusal(a)
    gitea.log_in(a, token := gitea.new_token("read:repository"))
    read_only = refusal(a)
    assert wrong["code"] == "credentials" and "write" in read_only["remedy"] and "write" not in wrong["message"]
    assert token not in str(read_only)
    gitea.log_in(a)
    a.run("sync")


def test_the_first_push_creates_a_repository_and_no_later_one_does(gitea, a, b, start, join):
    repository = gitea.unmade()
    assert b.fails("restore", repository.url, env=KEY)["code"] == "not-found"
    start(a, repository.url)
    join(b, repository.url)
    assert a.live() == b.live() and repository.api("GET")["private"]
    repository.api("DELETE")
    assert refusal(a)["code"] == "not-found" and not repository.path.exists()


def test_a_host_that_creates_no_repository_for_a_push_says_so(gitea, a, encrypted):
    a.add_skill("one")
    problem = a.fails("init", gitea.unmade(TEAM).url, *(["--encrypt"] if encrypted else []), env=KEY)
    assert problem["code"] == "not-found" and "create" in problem["remedy"]


def test_a_repository_whose_default_branch_is_master_works(gitea, a, b, start, join):
    repository = gitea.create(default_branch="master")
    start(a, repository.url)
    join(b, repository.url)
    assert a.live() == b.live()


def test_a_protected_branch_and_an_archived_repository_are_named_and_pushes_go_on_afterwards(pair, repository):
    a, b = pair
    repository.protect(pushes=False)
    protected = refusal(a)
    assert protected["code"] == "push-refused" and "protect" in protected["message"].partition("(")[0]
    repository.unprotect()
    repository.change(archived=True)
    archived = refusal(a)
    assert "archived" in archived["message"].partition("(")[0] and "archive" in archived["remedy"]
    repository.change(archived=False)
    sync(a, b)
    assert a.live() == b.live()


def test_a_backlog_over_the_size_limit_goes_out_in_pieces(gitea, pair, repository):
    a, b = pair
    repository.limit("2m")
    gitea.log_in(a, "revoked")
    for number in range(4):
        a.write(f".claude/skills/one/{number}.bin", os.urandom(900_000))
        a.run("sync", code=1)
    gitea.log_in(a)
    sync(a, b)
    assert a.live() == b.live() and not repository.git("for-each-ref", "refs/syncd/ahead")


@only_plain
def test_a_file_over_the_size_limit_is_named_and_pushes_go_on_once_it_is_gone(pair, repository):
    a, b = pair
    repository.limit("2m")
    large = a.write(".claude/skills/one/large.bin", os.urandom(3_000_000))
    report = a.json("sync", code=None)
    assert report["verdict"] != "OK" and "large.bin" in str(report["problems"])
    large.unlink()
    a.remember("third")
    b.run("sync")
    assert a.live() == b.live()


@only_encrypted
def test_a_vault_takes_a_file_over_the_size_limit_in_parts(pair, repository):
    a, b = pair
    repository.limit("2m")
    a.write(".claude/skills/one/large.bin", os.urandom(3_000_000))
    sync(a, b)
    assert a.live() == b.live()


@only_plain
def test_an_edit_on_the_web_is_merged(pair, repository):
    a, b = pair
    (path,) = (each for each in a.stored() if each.endswith("MEMORY.md"))
    repository.write(path, a.read(MEMORY).replace("first", "first, edited on the web"))
    repository.write("NOTES.md", "About this repository\n")
    a.remember("third")
    b.run("sync")
    assert a.live() == b.live() and "on the web" in b.read(MEMORY) and "- third" in b.read(MEMORY)


@only_encrypted
def test_an_edit_of_a_vault_is_reported_and_set_aside_once_the_branch_may_be_forced(pair, machine, repository, join):
    a, b = pair
    repository.protect(pushes=True)
    repository.write("NOTES.md", "About this repository\n")
    assert codes(a.remember("third")["notes"]) == ["vault-edited"]
    assert "vault-edited" in codes(join(fresh := machine("fresh"), repository.url)["notes"])
    assert codes(a.json("sync", "--republish", code=3)["problems"]) == ["vault-edited"]
    repository.unprotect()
    a.run("sync", "--republish")
    assert not b.json("sync")["notes"] and a.live() == b.live() == fresh.live()
    branches = repository.git("branch", "--format=%(refname:short)").split()
    assert ["NOTES.md" in repository.git("ls-tree", each) for each in branches] == [True, False]


def test_two_machines_that_race_lose_no_line(pair):
    def work(machine):
        for number in range(3):
            machine.append(MEMORY, f"- {machine.name} {number}\n")
            Machine.run(machine, "sync")  # in a process of its own

    a, b = pair
    with ThreadPoolExecutor() as threads:
        list(threads.map(work, pair))
    sync(a, b)
    lines = a.read(MEMORY).splitlines()
    assert a.live() == b.live() and all(lines.count(f"- {name} {n}") == 1 for name in "ab" for n in range(3))
