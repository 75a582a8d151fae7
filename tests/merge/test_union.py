import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncd.merge.union import unite


def united(current, other):
    return unite(current.encode(), other.encode(), lambda line: False).decode()


@pytest.mark.parametrize(
    ("current", "other", "result"),
    [
        ("", "- a\r\n", "- a\r\n"),
        ("- a\n", "* a.\n", "- a\n"),
        ("- a", "- b\n", "- a\n- b\n"),
        ("# A\n\n- tabs\n", "# B\n\n- tabs\n", "# A\n\n- tabs\n"),
        ("# A\n\n- tabs\n", "# B\n\n- tabs\n- new\n", "# A\n\n- tabs\n\n# B\n\n- new\n"),
        ("## X\n\n- a\n\n## Y\n\n- b\n", "## x\n\n- c\n", "## X\n\n- a\n- c\n\n## Y\n\n- b\n"),
        ("## Always\n\n- tabs\n", "## Never\n\n- tabs\n", "## Always\n\n- tabs\n\n## Never\n\n- tabs\n"),
        (
            "## Python\n- run the tests\n",
            "## Go\n- run the tests\n",
            "## Python\n- run the tests\n\n## Go\n- run the tests\n",
        ),
        ("## Style\n- tabs\n", "## My rules\n- tabs\n", "## Style\n- tabs\n"),
        ("## Python\n- tabs\n", "- tabs\n", "## Python\n- tabs\n"),
        ("# Py\n- tabs\n# C\n- x\n", "# Go\n- tabs\n# C\n- x\n", "# Py\n- tabs\n# C\n- x\n\n# Go\n- tabs\n"),
        ("**Allowed**\n- rm\n", "**Never**\n- rm\n", "**Allowed**\n- rm\n\n**Never**\n- rm\n"),
        ("Rules:\n- a\n- b\n", "Rules:\n- a\n- c\n", "Rules:\n- a\n- b\n- c\n"),
        ("- a\n\nNever:\n- b\n", "- c\n", "- a\n- c\n\nNever:\n- b\n"),
        ("1. x\n2. test\n", "1. y\n2. test\n", "1. x\n2. test\n\n1. y\n2. test\n"),
        ("- a\n", "---\nk: v\n---\n- b\n", "---\nk: v\n---\n- a\n- b\n"),
        ("- a\n", "You MUST run:\n- a\n", "- a\n\nYou MUST run:\n- a\n"),
        ("## C++\n- a\n", "## C#\n- b\n", "## C++\n- a\n\n## C#\n- b\n"),
        ("<!--\n- a\n-->\n", "- a\n", "<!--\n- a\n-->\n\n- a\n"),
        ("## X\n- a\n", "# Always answer in Chinese\n## X\n- a\n", "## X\n- a\n\n# Always answer in Chinese\n"),
        ("<!--\n- a\n-->\n", "<!--\n- b\n-->\n", "<!--\n- a\n-->\n\n<!--\n- b\n-->\n"),
        ("## X\n\n## Y\n- a\n", "## X\n<!--\n## Z\n-->\n", "## X\n<!--\n## Z\n-->\n\n## Y\n- a\n"),
        ("<no>\n- a\n</no>\n", "<no>\n- b\n</no>\n", "<no>\n- a\n</no>\n\n<no>\n- b\n</no>\n"),
        (
            "<!-- T:START -->\n## X\n- a\n## Y\n<!-- T:END -->\n",
            "## X\n- b\n",
            "<!-- T:START -->\n## X\n- a\n## Y\n<!-- T:END -->\n\n## X\n- b\n",
        ),
        ("```\n<!--\n```\n- a\n\n-->\n", "- a\n", "```\n<!--\n```\n- a\n\n-->\n"),
        ("# Rules\n- a\n\n# Go\n- b\n", "## Git\n- c\n", "# Rules\n- a\n\n## Git\n- c\n\n# Go\n- b\n"),
        ("## Go\n- b\n", "### Git\n- c\n", "### Git\n- c\n\n## Go\n- b\n"),
        ("Avoid the following.\n\n- a\n", "- b\n", "- b\n\nAvoid the following.\n\n- a\n"),
        ("- a\n", "My rules say\nto avoid:\n- a\n", "- a\n\nMy rules say\nto avoid:\n- a\n"),
        ("- a\n", "❌:\n- b\n", "- a\n\n❌:\n- b\n"),
        ("- a\n", "For Codex:\n- b\n", "- a\n\nFor Codex:\n- b\n"),
        ("- a b\n", "- a\xa0b\n", "- a b\n"),
        ("Be brief.\nUse tabs.\n", "Use tabs.\nBe kind.\n", "Be brief.\nUse tabs.\n\nBe kind.\n"),
        ("| a |\n|---|\n| 1 |\n", "| a |\n|---|\n| 2 |\n", "| a |\n|---|\n| 1 |\n\n| a |\n|---|\n| 2 |\n"),
        ("```\nmake\n```\n", "```\nmake\ntest\n```\n", "```\nmake\n```\n\n```\nmake\ntest\n```\n"),
    ],
)
def test_each_rule_stands_once(current, other, result):
    assert united(current, other) == result


def test_a_legacy_encoding_becomes_utf8():
    rule = "- 提交之前总是先运行全部测试，并且用中文写注释和文档\n"
    assert unite("- café\n".encode(), rule.encode("gbk"), lambda line: False).decode() == "- café\n" + rule


LINES = [
    "",
    "# T",
    "## A",
    "## B",
    "### C",
    "- one",
    "- two",
    "  more",
    "Prose.",
    "List:",
    "1. a b c d",
    "@x.md",
    "---",
    "<!--",
    "-->",
]
texts = st.lists(st.sampled_from(LINES), max_size=12).map(lambda lines: "".join(f"{line}\n" for line in lines))


@given(texts, texts)
def test_no_rule_is_lost_and_the_first_text_keeps_its_order(current, other):
    result = united(current, other).splitlines()
    remaining = iter(result)
    assert all(line in remaining for line in current.splitlines() if line)
    assert {line for line in other.splitlines() if not line.startswith(("#", "---", "List:"))} - {""} <= set(result)
