"""What the six tools do, and how large their answers get."""

import os
import sys

import pytest

from tests.mcp.client import serving
from tests.support import fake_token, git

pytestmark = pytest.mark.in_process


def test_a_task_is_saved_traced_and_read_in_one_long_session(pair, remote):
    a, b = pair
    with serving(a, name="claude-code") as server:
        tools = server.portal.call(server.client.list_tools).tools
        assert {each.name: each.annotations.read_only_hint for each in tools} == {"backup": False} | dict.fromkeys(
            ["status", "search", "log", "blame", "show"], True
        )
        assert all(each.output_schema["properties"] for each in tools)
        assert list(tools[0].input_schema["properties"]) == ["summary"]

        a.append("notes/MEMORY.md", "- 价格 are in cents\n")
        assert server.call("status")["unsaved"][0]["path"] == "memory/MEMORY.md"
        done = server.call("backup", summary="Note the unit")
        assert (done["verdict"], done["commit"]) == ("OK", git("--git-dir", remote, "rev-parse", "main"))
        assert server.call("log")["entries"] == a.json("log")
        assert server.call("search", text="价格")["matches"] == a.json("search", "价格")
        lines = server.call("blame", target="memory/MEMORY.md")["lines"]
        assert lines == a.json("blame", "memory/MEMORY.md")
        assert (lines[-1]["agent"], lines[-1]["subject"]) == ("claude", "Note the unit")
        assert "+- 价格" in server.call("show", target=done["commit"][:8])["text"]
        assert "价格" not in server.call("show", target="~/notes/MEMORY.md", at="HEAD~1")["text"]

        b.add_skill("three", "From afar.\n")
        b.call("sync")
        a.call("sync")
        assert "From afar." in server.call("show", target="three")["text"]
        assert server.call("status").items() >= {"safe": True, "commit": a.git("rev-parse", "main")}.items()

        a.append("notes/MEMORY.md", "- at once\n")
        calls = [server.start("backup", summary=f"Task {number}") for number in range(3)]
        assert [each.result().structured_content["verdict"] for each in calls] == ["OK"] * 3


def test_the_verdict_is_true_when_things_go_wrong(a, remote):
    with serving(a, mode="legacy") as server:
        assert server.call("backup")["verdict"] == "FAIL"
        assert server.error("log")["code"] == "nothing-saved"
        a.add_skill("one")
        a.call("init", remote)
        assert server.call("backup")["verdict"] == "OK"

        a.write(".claude/skills/one/key.md", f"Use {fake_token()}\n")
        held = server.call("backup")
        assert held["verdict"] == "PARTIAL" and "claude/skills/one/key.md" in [
            each["path"] for each in held["problems"]
        ]
        named = a.write(f".claude/skills/one/{fake_token()}.md", "Held for its name\n")
        assert len(server.call("backup")["problems"]) == len(server.call("status")["problems"]) == 2
        assert server.call("search", text="Use g")["matches"] == []
        named.unlink()
        assert fake_token() not in server.heard

        remote.rename(remote.with_name("away"))
        failed = server.call("backup", summary="Anything")
        assert failed["verdict"] == a.json("backup", code=1)["verdict"] == "FAIL"
        assert failed["problems"] == a.json("backup", code=1)["problems"]

        a.config.write_text("roots: [")
        for tool in ("backup", "status"):
            result = server.call(tool)
            assert (result["verdict"], result["problems"][0]["code"]) == ("FAIL", "config")


@pytest.mark.needs("byte names")
def test_every_answer_is_bounded_and_says_how_to_go_on(a, remote):
    text = "".join(f"- 第 {number} 条 {'很长' * 40}\r\n" for number in range(300)) + "- wide " + "字" * 30_000 + "\r\n"
    a.write(".claude/CLAUDE.md", text.encode("utf-16"))
    a.add_skill("one")
    a.write(".claude/skills/one/logo.png", b"\x89PNG\0\0\xff")
    a.write(os.fsdecode(b".claude/skills/one/caf\xe9.md"), "Latin name\n")
    for number in range(60):
        a.write(f".claude/rules/{number}.md", f"- rule {number}\n")
    a.call("init", remote)
    with serving(a) as server:
        shown = server.pages("show", target="CLAUDE.md")
        assert "".join(each["text"] for each in shown).split() == text.split()
        assert server.call("show", target="CLAUDE.md", line=300)["text"].startswith("- 第 299 条")
        for tool, key, arguments in [("search", "matches", {"text": "条"}), ("blame", "lines", {})]:
            pages = server.pages(tool, target="CLAUDE.md", limit=200, **arguments)
            assert [each["line"] for page in pages for each in page[key]][:300] == list(range(1, 301))
        wide = server.call("search", text="wide")
        assert len(wide["matches"][0]["text"]) == 1001 and "`text`" in wide["cut"][0]
        assert "`files`" in server.call("log")["cut"][0]
        assert server.call("show", target="logo.png")["text"] is None
        [odd] = server.call("search", text="Latin name")["matches"]
        assert server.call("show", target=odd["path"])["text"] == "Latin name\n"

        before = a.git("rev-parse", "main")
        for tool, arguments in [
            ("backup", {"summary": "x" * 2_000_000}),
            ("backup", {"summary": "Add it", "memory_dir": str(a.home)}),
            ("search", {"text": "x" * 2001}),
            ("show", {}),
            ("show", {"target": "a\0b"}),
            ("log", {"limit": -1}),
            ("rollback", {"target": "one"}),
        ]:
            error = server.error(tool, **arguments)
            assert error["code"] == "usage" and error["remedy"]
        assert server.error("search", text="(", regex=True)["code"] == "bad-pattern"
        assert server.error("show", target="one", at="some day")["code"] == "bad-revision"
        assert a.git("rev-parse", "main") == before


@pytest.mark.needs("shell")
def test_a_transport_that_reads_its_input_and_asks_at_the_terminal_disturbs_nothing(a, remote):
    a.add_skill("one")
    a.call("init", remote)
    script = (
        "import sys; print('noise', flush=True); open(sys.argv[1], 'w').close(); open('/dev/tty'); sys.stdin.read()"
    )
    a.env["GIT_SSH_COMMAND"] = f'"{sys.executable}" -c "{script}" "{a.home}/ran"'
    a.config.write_text(a.config.read_text().replace(str(remote), "ssh://127.0.0.1/agents.git"))
    with serving(a) as server:
        calls = [server.start("backup"), server.start("show", target="one")]
        assert calls[0].result().structured_content["verdict"] == "FAIL"
        assert "# one" in calls[1].result().structured_content["text"]
    assert a.read("ran") == ""
