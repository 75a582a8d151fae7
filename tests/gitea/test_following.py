"""A team keeps its skills in a private repository on a real Gitea."""

import urllib.parse

import pytest

from tests.sources.team import LIBRARY, STEPS, Team, changes, edit, text_of
from tests.support import files_in, git, wait_for

pytestmark = pytest.mark.hosts


@pytest.fixture
def lead(machine, repository):
    home = machine("lead").home
    team = Team(home / "skills", repository.url).add("one").add("two", "Quite another way.\n")
    team.git("config", "include.path", home / ".gitconfig")
    team.commit()
    wait_for(lambda: not repository.api("GET")["empty"])  # Gitea takes note of a push in the background
    return team


@pytest.fixture
def member(machine, lead):
    """Makes machines that follow the team, each with a git identity of its own."""

    def make(name):
        made = machine(name)
        made.env = {key: value for key, value in made.env.items() if not key.startswith(("GIT_AUTHOR", "GIT_COMMIT"))}
        for key, value in {"user.name": name.title(), "user.email": f"{name}@example.invalid"}.items():
            git("config", "--file", made.home / ".gitconfig", key, value)
        made.skills.mkdir(parents=True)
        assert changes(made.json("follow", lead.url, "--yes")) == {"one": "added", "two": "added"}
        return made

    return make


def branches(repository):
    return repository.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()


def test_a_members_edit_is_merged_and_reaches_another_who_keeps_their_own(gitea, repository, lead, member):
    ann, bob = member("ann"), member("bob")
    edit(ann, "one", "First", "Ann's first")
    edit(ann, "two", "Quite", "For Ann alone,")
    edit(bob, "one", "Fourth", "Bob's fourth")

    proposed = ann.json("propose", "one", "-m", "Say it better", "--yes")

    branch = proposed["branch"]
    assert urllib.parse.unquote(proposed["link"]) == f"{gitea.url}/{repository.name}/pulls/new/{branch}"
    authors = repository.git("log", "--format=%an <%ae>, %cn <%ce>: %s", f"main..{branch}")
    assert authors == "Ann <ann@example.invalid>, Ann <ann@example.invalid>: Say it better"
    pull = f"/pulls/{repository.api('POST', '/pulls', head=branch, base='main', title='Say it better')['number']}"
    assert [each["filename"] for each in repository.api("GET", f"{pull}/files")] == ["skills/one/SKILL.md"]
    wait_for(lambda: repository.api("GET", pull)["mergeable"])
    repository.api("POST", f"{pull}/merge", Do="squash", delete_branch_after_merge=True)

    before = files_in(ann.home / LIBRARY)
    for each in (ann, bob):
        assert changes(each.json("update", "--yes")) == {"one": "changed"}
        assert each.json("conflicts") == []
        assert each.json("follow")["sources"][0]["commit"] == repository.git("rev-parse", "main")
    assert files_in(ann.home / LIBRARY) == before
    both = STEPS.replace("First", "Ann's first").replace("Fourth", "Bob's fourth")
    assert bob.read(".claude/skills/one/SKILL.md").endswith(both) and "Ann" not in text_of(bob, "two")
    assert "nothing to propose" in ann.run("propose", "one", "--yes", code=1).stderr


def test_a_member_who_may_only_read_gets_updates_and_is_told_why_a_proposal_is_refused(gitea, repository, lead, member):
    ann = member("ann")
    gitea.log_in(ann, gitea.new_token("read:repository"))
    edit(ann, "one", "First", "Ann's first")

    refusal = ann.run("propose", "one", "--yes", code=1).stderr

    assert "the token lacks a scope" in refusal and "may read and write" in refusal
    assert branches(repository) == ["main"]
    lead.replace("one", "Fourth", "Their fourth").commit()
    ann.run("update", "--yes")
    assert text_of(ann, "one").endswith(STEPS.replace("First", "Ann's first").replace("Fourth", "Their fourth"))


def test_a_protected_main_does_not_stop_a_proposal(repository, lead, member):
    repository.protect(pushes=False)
    ann = member("ann")
    edit(ann, "one", "First", "Ann's first")

    printed = ann.run("propose", "one", "--yes").stdout

    _, branch = branches(repository)
    assert "Ann's first" in repository.git("show", f"{branch}:skills/one/SKILL.md")
    assert repository.git("rev-parse", "main") == lead.git("rev-parse", "main")
    assert f"Open the pull request: {repository.url.removesuffix('.git')}/" in printed
