"""A release saved a ledger, and the ledger is gone by the first run after an upgrade."""

import shutil

import pytest

from tests.promises.versions import Installation
from tests.support import git


@pytest.mark.parametrize("is_cloned_again", [False, True])
def test_a_finished_plan_stays_deleted_and_a_new_clone_deletes_none(old, new, remote, tmp_path, is_cloned_again):
    a, origin = Installation(tmp_path / "a", old), tmp_path / "origin"
    git("init", "-q", "-b", "main", origin)
    git("commit", "-q", "--allow-empty", "-m", "Start", cwd=origin)
    git("clone", "-q", origin, project := a.home / "app")
    a.add_skill("one")
    ledger = a.write("app/.superpowers/sdd/plan/progress.md", "# Progress\n\nTask 1: complete\n")
    a.run("init", remote, cwd=project)
    assert any("ledgers" in path for path in a.stored())
    shutil.rmtree(project if is_cloned_again else ledger.parent)
    if is_cloned_again:
        git("clone", "-q", origin, project)
    a.install(new)
    a.run("backup", cwd=project)
    assert ledger.exists() == any("ledgers" in path for path in a.stored()) == is_cloned_again
