"""`sync --dry-run` says what a sync would do, and leaves no trace."""

import shutil

import pytest

from tests.destinations.vault.kit import CHANGE, KEY, MEMORY, QuickMachine
from tests.remote_edits import push_by_hand
from tests.support import codes, fake_token, files_in, git, skill, sync

NEWS = ("saved", "sent", "arrived", "new_roots")


@pytest.fixture
def machine_class():
    return QuickMachine


@pytest.fixture(params=["plain", "encrypted"])
def both(request, a, b, remote):
    is_vault = request.param == "encrypted"
    a.start(remote, *(["--encrypt"] if is_vault else []), env=KEY if is_vault else {})
    b.join(remote, env=KEY if is_vault else {})
    return a, b


def everything(machine, remote):
    """All but the stat cache and the locks."""
    found = files_in(machine.home) | {f"remote/{path}": each for path, each in files_in(remote).items()}
    return {path: each for path, each in found.items() if "stat-cache" not in path and not path.endswith("lock")}


def dry_run(machine, remote, **options):
    before = everything(machine, remote)
    result = machine.json("sync", "--dry-run", **options)
    assert everything(machine, remote) == before
    return result


def test_it_foretells_the_sync_and_changes_nothing(both, remote):
    a, b = both
    b.add_skill("theirs")
    b.add_skill("one", "By b.\n")
    b.write(".codex/AGENTS.md", "- be brief\n")
    b.remember("from b")
    away = remote.rename(remote.with_name("away"))
    a.add_skill("earlier")
    a.call("sync", code=1)
    away.rename(remote)
    a.add_skill("one", "By a.\n")
    a.append(MEMORY, "- from a\n")
    a.write(".gemini/GEMINI.md", "- be kind\n")

    told = dry_run(a, remote)
    done = a.json("sync")

    assert all(told[name] and told[name] == done[name] for name in NEWS[:3])
    assert sorted(told["new_roots"]) == sorted(done["new_roots"]) == ["codex/AGENTS.md", "gemini/GEMINI.md"]
    assert codes(told["notes"]) == [*codes(done["notes"]), "dry-run"] == ["conflict", "dry-run"]
    assert told["notes"][0]["message"].startswith("after a sync") and not told["notes"][0]["remedy"]
    assert not any(dry_run(a, remote)[name] for name in NEWS)


def test_it_does_not_read_as_proof_of_a_backup(both, remote):
    a, _ = both
    a.add_skill("new")
    assert a.call("sync", "--dry-run").stdout.splitlines() == [
        "to save  new (new)",
        "DRY-RUN 1 to go out, 0 to arrive; nothing was saved or changed",
    ]
    told = dry_run(a, remote)
    assert told["dry_run"] and told["commit"] is None and told["destinations"] == []
    assert not a.json("status")["safe"]


def test_it_names_what_would_be_held_in_either_direction(pair, remote):
    a, _ = pair
    a.write("notes/token.md", fake_token())
    push_by_hand(remote, {"claude/skills/one/SKILL.md": None, "claude/skills/two/SKILL.md": None})
    told = dry_run(a, remote, code=3)
    assert codes(told["problems"]) == codes(a.json("sync", code=3)["problems"]) == ["incoming-deletions-held", "secret"]
    assert not told["saved"] and not told["arrived"]


def test_a_rewritten_remote_is_reported_and_still_stops_the_next_sync(both, remote):
    a, _ = both
    earlier = git("--git-dir", remote, "rev-parse", "main")
    a.remember("lost there")
    git("--git-dir", remote, "update-ref", "refs/heads/main", earlier)
    assert codes(dry_run(a, remote, code=1)["problems"]) == ["history-rewritten"]
    assert a.fails("sync")["code"] == "history-rewritten"


def test_what_only_a_dry_run_saw_may_go_again(both, remote):
    a, b = both
    earlier = git("--git-dir", remote, "rev-parse", "main")
    b.remember("taken back")
    assert dry_run(a, remote)["arrived"]
    git("--git-dir", remote, "update-ref", "refs/heads/main", earlier)
    sync(a)
    assert "taken back" not in a.read(MEMORY)


def test_without_the_remote_it_still_says_what_would_go_out(both, remote):
    a, _ = both
    a.add_skill("new")
    shutil.rmtree(remote)
    shown = a.call("sync", "--dry-run", code=1).stdout.splitlines()
    assert shown[0] == "to save  new (new)" and shown[-1].startswith("DRY-RUN 1 to go out, origin failed;")
    assert not remote.exists()


def test_a_key_change_is_reported_and_not_noted(a, b, remote):
    a.start(remote, "--encrypt", env=KEY)
    b.join(remote)
    b.call("key", "passwd", env=CHANGE)
    assert codes(dry_run(a, remote, code=1)["problems"]) == [a.fails("sync")["code"]]


def test_it_sees_the_project_that_a_sync_would_take_in(pair, remote):
    a, _ = pair
    git("init", "-q", project := a.home / "src/app")
    a.write("src/app/.claude/skills/deploy/SKILL.md", skill("deploy"))
    told = dry_run(a, remote, cwd=project)
    assert told["saved"] and told["saved"] == a.json("sync", cwd=project)["saved"]


def test_it_needs_a_remote_and_takes_no_recovery(a):
    assert a.fails("sync", "--dry-run")["code"] == "no-remote" and not a.data.exists()
    assert "only one of" in a.call("sync", "--dry-run", "--rejoin", code=2).stderr
