import pytest

from syncd.checks.risks import flags_of
from syncd.model import EXECUTABLE, FILE, Entry, blob_id

HEAD = "---\nname: x\ndescription: Use it\n{}---\n{}\n"
PLAIN = HEAD.format("", "Text.")
TOOLS = HEAD.format("allowed-tools: Read\n", "Text.")


def risks(name, before, after, mode=FILE):
    before, after = (text.encode() if isinstance(text, str) else text for text in (before, after))
    old = Entry(FILE, blob_id(before)) if before else None
    return [flag.code for flag in flags_of(f"x/{name}", old, Entry(mode, blob_id(after)), before, after)]


@pytest.mark.parametrize(
    "name",
    [
        "run.sh",
        "a.PY",
        "tool",
        "a.ps1",
        "a.unknown",
        "Makefile",
        "package.json",
        "hooks/x.json",
        ".mcp.json",
        "requirements.txt",
        "a.html",
    ],
)
def test_whatever_is_not_known_to_be_text_or_a_picture_counts_as_a_script(name):
    assert risks(name, "a\n", "b\n") == ["script"]


def test_a_shebang_or_the_executable_bit_makes_any_file_one():
    assert risks("a.md", "", "#!/bin/sh\n") == risks("a.md", "a\n", "a\n", EXECUTABLE) == ["script"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (PLAIN, TOOLS, "allowed-tools"),
        (TOOLS, TOOLS.replace("Read", "Read Bash"), "allowed-tools"),
        (TOOLS, PLAIN, "allowed-tools"),
        (TOOLS, TOOLS.replace("Read\n", "Read\nallowed-tools: Bash\n"), "allowed-tools"),
        (TOOLS, TOOLS.replace("Read\n", "Read\n  Bash\n"), "allowed-tools"),
        (PLAIN, HEAD.format('"allowed\\x2dtools": Bash\n', "Text."), "allowed-tools"),
        (
            HEAD.format("a: &t Read\nallowed-tools: *t\n", ""),
            HEAD.format("a: &t Bash\nallowed-tools: *t\n", ""),
            "allowed-tools",
        ),
        (PLAIN, "\ufeff" + TOOLS.replace("\n", "\r\n"), "allowed-tools"),
        (PLAIN, HEAD.format("x: [\nallowed-tools: Bash\n", "Text."), "allowed-tools"),
        (PLAIN, HEAD.format("hooks:\n  Stop:\n    - command: a\n", "Text."), "hooks"),
        (HEAD.format("hooks:\n  Stop: [a]\n", ""), HEAD.format("hooks:\n  Stop: [b]\n", ""), "hooks"),
        (PLAIN, HEAD.format("<<: {hooks: a}\n", "Text."), "hooks"),
        (PLAIN, HEAD.format("", "Now: !`date`"), "load-command"),
        (HEAD.format("", "Now: !`date`"), HEAD.format("", "Now: !`date`\n\nAgain: !`date`"), "load-command"),
        (HEAD.format("", "```!\na\n```"), HEAD.format("", "```!\na\nb\n```"), "load-command"),
        (HEAD.format("", "a!`date`"), HEAD.format("", "a !`date`"), "load-command"),
        (HEAD.format("", "(!`date`"), HEAD.format("", "( !`date`"), "load-command"),
        (PLAIN, HEAD.format("", "(!` and !`date`"), "load-command"),
        *(
            (PLAIN, HEAD.format("", f"Te{char}xt."), "invisible")
            for char in "\u200b\u200d\u202e\u2066\ufeff\x1b\r\U000e0041\ufe0f"
        ),
        (PLAIN, HEAD.format("", "Get https://example.invalid/x."), "url"),
    ],
)
def test_a_risk_in_a_skill_file_is_flagged(before, after, expected):
    assert expected in risks("SKILL.md", before, after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (TOOLS, TOOLS.replace("Use it", "Use it often").replace("Text", "Git hooks and allowed-tools")),
        (
            HEAD.format("", "!`date`\nSee https://example.invalid."),
            HEAD.format("", "New.\n!`date`\nhttps://example.invalid"),
        ),
        (PLAIN, HEAD.format("", "Use `println!` and `x`. ⚠️ 👩‍💻 1️⃣ 中文，café").replace("\n", "\r\n")),
    ],
)
def test_ordinary_edits_are_not(before, after):
    assert risks("SKILL.md", before, after) == []


def test_a_picture_is_not_but_text_that_passes_for_one_is_read():
    assert risks("a.png", "", b"\x89PNG\r\n\x1a\n\0\0") == []
    assert risks("a.png", "", "Te\u202ext") == ["invisible"]
