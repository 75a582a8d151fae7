"""A release shares a remote with a machine that records aliases."""

from tests.promises.versions import Installation
from tests.support import skill


def test_a_release_carries_an_alias_along(old, new, remote, tmp_path):
    a, b = Installation(tmp_path / "a", new), Installation(tmp_path / "b", old)
    a.write(".agents/skills/one/SKILL.md", skill("one"))
    a.skills.parent.mkdir()
    a.skills.symlink_to("../.agents/skills")
    a.run("init", remote, "--machine", "a")

    b.write(".agents/skills/two/SKILL.md", skill("two"))
    b.run("init", remote, "--machine", "b")
    assert not a.json("sync")["notes"] and not b.json("sync")["notes"]
    b.install(new)
    b.run("sync")
    assert b.read(".claude/skills/one/SKILL.md") == skill("one") and a.read(".claude/skills/two/SKILL.md")
