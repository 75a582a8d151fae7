"""The lock files are written here as the tools write them. tests/agents runs the real `npx skills`."""

import hashlib
import json
import shutil

import pytest

from tests.library.helpers import forms, settle
from tests.sources.team import LIBRARY, STEPS, changes, edit, text_of
from tests.support import files_in, skill

LOCK = ".agents/.skill-lock.json"
STAMPS = "metadata:\n    github-path: skills/one\n    github-ref: refs/heads/main\n    github-tree-sha: abc\n"


def install(machine, team, digest, folder=LIBRARY):
    shutil.copytree(
        team.path / "skills/one", machine.home / folder / "one", ignore=shutil.ignore_patterns("metadata.json")
    )
    entry = {
        "source": "acme/team",
        "sourceType": "github",
        "skillPath": "skills/one/SKILL.md",
        "skillFolderHash": digest,
    }
    machine.write(LOCK, json.dumps({"version": 3, "skills": {"one": entry}}))
    machine.write(".gitconfig", f'[url "{team.path.as_posix()}"]\n\tinsteadOf = https://github.com/acme/team.git\n')


def tree_id(team):
    return team.git("rev-parse", "HEAD:skills/one")


def content_hash(team):
    names = ("\xe9tapes.md", "metadata.json", "notes.md", "SKILL.md")
    return hashlib.sha256(
        b"".join(name.encode() + (team.path / "skills/one" / name).read_bytes() for name in names)
    ).hexdigest()


@pytest.mark.needs("links")
@pytest.mark.parametrize("digest", [tree_id, content_hash])
def test_an_installed_skill_is_adopted_in_place_with_its_edits(a, team, digest):
    team.write("skills/one/metadata.json", "{}\n").write("skills/one/\xe9tapes.md", "Un.\n").commit()
    install(a, team, digest(team))
    a.skills.mkdir(parents=True)
    (a.skills / "one").symlink_to("../../.agents/skills/one")
    edit(a, "one", "First", "My first")
    team.replace("one", "Fourth", "Their fourth").commit()
    lock = a.read(LOCK)
    command = a.run("follow").stdout.split(": syncd ")[1].split()
    assert changes(a.json(*command, "--yes")) == {"one": "adopted"}
    assert text_of(a, "one").endswith(STEPS.replace("First", "My first").replace("Fourth", "Their fourth"))
    assert a.read(LOCK) == lock and a.json("conflicts") == [] and a.json("follow")["installed"] == []
    assert team.git("diff", "--name-only", "main", a.json("propose", "one", "--yes")["branch"]) == "skills/one/SKILL.md"
    team.rename("one", "uno").commit()
    a.call("update", "--yes")
    assert forms(a, "one") == {} and "My first" in a.read(".claude/skills/uno/SKILL.md")


def test_with_no_known_version_what_differs_is_a_conflict_and_the_users_stays(a, team):
    install(a, team, "")
    edit(a, "one", "First", "My first")
    team.replace("one", "Fourth", "Their fourth").commit()
    a.call("follow", "acme/team", "--yes")
    assert "My first" in text_of(a, "one") and [each["path"] for each in a.json("conflicts")] == [
        "agents/skills/one/SKILL.md"
    ]


def test_a_skill_from_another_source_is_not_adopted(a, team):
    install(a, team, tree_id(team))
    edit(a, "one", "First", "My first")
    a.write(LOCK, a.read(LOCK).replace("acme/team", "other/team"))
    assert [each["code"] for each in a.json("follow", "acme/team", "--yes", code=3)["problems"]] == ["exists"]


def test_what_gh_wrote_into_a_skill_stays_and_is_no_edit(a, team):
    install(a, team, tree_id(team), ".claude/skills")
    path = ".claude/skills/one/SKILL.md"
    _, name, description, _, body = a.read(path).split("\n", 4)
    a.write(path, f"---\n{description}\n{STAMPS}{name}\n---\n{body}")
    before = files_in(a.skills)
    a.call("follow", "acme/team", "--only", "one", "--yes")
    assert files_in(a.skills) == before and forms(a, "one") == {"claude": "folder"}
    assert "nothing to propose" in a.run("propose", "one", "--yes", code=1).stderr
    a.write(path, a.read(path).replace("First", "My first"))
    team.replace("one", "name: one\n", "name: one\nlicense: MIT\n").commit()
    a.call("update", "--yes")
    assert all(each in a.read(path) for each in ("My first", "license: MIT", "  github-tree-sha: abc"))
    assert a.json("conflicts") == [] and a.run("validate", a.skills).returncode == 0
    proposed = team.git("diff", "-U0", "main", a.json("propose", "one", "--yes")["branch"])
    assert [line for line in proposed.split("\n")[4:] if line[0] != "@"] == ["-First step.", "+My first step."]
    assert changes(a.json("unfollow", "team", "--yes")) == {"one": "kept"}


def test_rollback_of_an_adoption_gives_the_installed_version_back_and_ends_it(a, team):
    install(a, team, tree_id(team))
    team.replace("one", "Fourth", "Their fourth").commit()
    a.call("follow", "acme/team", "--yes")
    a.call("rollback", "one")
    assert text_of(a, "one").endswith(STEPS) and a.json("follow")["sources"][0]["skills"] == ["two"]


def test_a_skill_that_is_shared_and_unshared_goes_on_being_updated(a, team):
    install(a, team, tree_id(team), ".claude/skills")
    a.call("follow", "acme/team", "--yes")
    (a.home / LOCK).unlink()
    for command, word in ((["share", "one", "--yes"], "First"), (["unshare", "one"], "Fourth")):
        a.call(*command)
        team.replace("one", word, f"After {command[0]}").commit()
        a.call("update", "--yes")
        assert f"After {command[0]}" in a.read(".claude/skills/one/SKILL.md")


def test_a_skill_of_the_users_own_beside_an_installed_one_is_not_taken_for_a_copy(a, team):
    install(a, team, tree_id(team))
    a.add_skill("one", "My own.\n\nAnd nothing like it.\n")
    assert [each["code"] for each in a.json("follow", "acme/team", "--yes", code=3)["problems"]] == ["exists"]


def test_another_skill_that_share_puts_in_its_place_is_not_updated(a, team):
    install(a, team, tree_id(team), ".claude/skills")
    a.call("follow", "acme/team", "--only", "one", "--yes")
    a.write(".codex/skills/one/SKILL.md", skill("one", "Wholly my own.\n"))
    (a.home / LOCK).unlink()
    a.call("share", "one", "--from", "codex", "--yes")
    team.write("skills/one/run.sh", "echo\n").commit()
    a.call("update", "--yes")
    assert list(files_in(a.home / LIBRARY / "one")) == ["SKILL.md"]


def test_a_change_of_ghs_keys_on_another_machine_is_no_edit(a, b, team, remote):
    install(a, team, tree_id(team))
    edit(a, "one", "---\n\n", f"{STAMPS}---\n\n")
    a.call("follow", "acme/team", "--yes")
    a.call("init", remote)
    b.call("restore", remote, "--yes")
    team.replace("one", "Helps with", "Is good for").commit()
    a.call("update", "--yes")
    edit(b, "one", "heads/main", "tags/v1")
    settle(a, b)
    assert a.json("conflicts") == [] and "Is good for" in text_of(b, "one") and "tags/v1" in text_of(a, "one")
