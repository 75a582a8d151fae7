"""A release knows nothing of the records of plugins, and carries them along."""

from tests.promises.versions import Installation
from tests.support import git


def test_a_release_merges_and_pushes_around_the_records(old, new, remote, tmp_path):
    a, b = Installation(tmp_path / "a", new), Installation(tmp_path / "b", old)
    a.add_skill("one")
    a.run("init", remote)
    b.run("restore", remote)
    a.write(".codex/config.toml", '[plugins."x@team"]\n')
    a.run("backup")
    records = git("--git-dir", remote, "rev-parse", "main:.syncd/plugins")
    b.add_skill("two")
    b.run("backup")
    assert git("--git-dir", remote, "rev-parse", "main:.syncd/plugins") == records
    b.install(new)
    assert "codex plugin add x@team" in b.run("doctor").stdout
