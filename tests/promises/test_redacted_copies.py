"""A release shares a remote with a machine that sets redacted copies aside."""

from tests.promises.versions import Installation
from tests.support import codes, fake_token, git

NOTES = ".claude/CLAUDE.md"


def test_a_release_carries_a_copy_along_and_cannot_take_it_for_a_conflict(old, new, remote, tmp_path):
    def aside():
        return git("--git-dir", remote, "ls-tree", "-r", "main", ".syncd/aside")

    a, b = Installation(tmp_path / "a", new), Installation(tmp_path / "b", old)
    a.write(NOTES, "- Be brief\n")
    a.run("init", remote, "--machine", "a")
    a.append(NOTES, f"- Deploy with {fake_token()}\n- Week one\n")
    a.write("only/MEMORY.md", f"- Never saved {fake_token()}\n")
    a.run("sync", code=3, env={"MEMORY_DIR": a.home / "only"})
    recorded = aside()
    assert recorded.count("/version") == 2

    b.run("restore", remote, "--machine", "b", "--yes")
    b.add_skill("from-b")
    a.add_skill("from-a")
    a.run("sync", code=3)
    assert not b.json("sync")["problems"] and not b.json("conflicts")
    b.run("resolve", "CLAUDE.md", "--other", code=1)
    b.run("verify")
    assert aside() == recorded and b.read(NOTES) == "- Be brief\n"

    a.install(old)
    assert codes(a.json("sync", code=3)["problems"]) == ["secret", "secret"]
    a.write(NOTES, "- Be brief\n- Deploy with the key in the safe\n- Week one\n")
    a.write("only/MEMORY.md", "- Never saved\n")
    a.run("sync")
    assert aside() == recorded
    a.install(new)
    assert not a.json("sync")["notes"] and not aside()
