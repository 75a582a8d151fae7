"""SKILL.md files, and which agents drop each or lose some of its description.

The validator is checked against this table in test_loading.py, and the agents in tests/agents/test_validator.py.
`SLUG` stands for a skill's name. `Use` and `END` get its number, and both reach the model if the description is whole.
"""

from typing import NamedTuple

NAME = "name: SLUG\n"
DESCRIPTION = "description: Use when sorting END\n"


def block(fields):
    return f"---\n{fields}---\n# Title\n\nSteps.\n"


def named(value):
    return block(f"name:{value}\n{DESCRIPTION}")


def described(value):
    return block(f"{NAME}description:{value}\n")


def extra(lines):
    return block(f"{NAME}{DESCRIPTION}{lines}\n")


GOOD = block(NAME + DESCRIPTION)

# A pair is an encoding and a text.
LOST_BY = {
    "": [
        GOOD,
        GOOD.replace("---", "---\t", 1),
        block("\n" + NAME + DESCRIPTION),
        extra("..."),
        extra("license: a --- b"),
        extra("notes: |\n  a\n  ---\n  b"),
        named(" SLUG: x"),
        named(" 邮件SLUG"),
        named(" " + "a" * 64),
        named(" " + "邮" * 40),
        described("\n  Use when\n  END"),
        described(' "Use END" # note'),
        described(" Use for C# END"),
        described(" Use when: END").replace("\n", "\r\n"),
        described(' Use when: "it\'s" C:\\x END'),
        block(NAME + "description: Use: END\nlicense: &a x\nother: *a\n"),
        described(" **Use**: when END"),
        described(" &x Use when END"),
        described(" [x](http://a) END"),
        described(' "Use a\\/b END"'),
        described(' "Use when\n  sorting END"'),
        described(" “Use when END”"),
        described(" Use when\n\n  END"),
        extra("metadata:\n\xa0\xa0a: b"),
        block("  " + NAME + "  " + DESCRIPTION),
        block(NAME + "description : Use END\n"),
        block('"name": SLUG\n"description": Use END\n'),
        block("{name: SLUG, description: Use END}\n"),
        GOOD + "\x00\n",
        described(" Use \x85 END"),
        described(" Use \u2028 END"),
        described(" Use 😀 END"),
        extra("metadata:"),
        extra("metadata:\n  short-description: 3"),
        extra("metadata:\n  short-description:"),
        extra("short-description: [a]"),
        extra('metadata: {"a": {"b": [1]}}'),
        extra('metadata: {\n  "a": 1\n}'),
        extra("tags: [\n  a,\n]"),
        described(" !!str Use END"),
        block(NAME + "summary: &s Use END\ndescription: *s\n"),
        extra("argument-hint: <a> [b]"),
        extra("allowed-tools: Bash(git add:*), Read"),
        GOOD + "<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n",
        extra("license: " + "x" * 60000),
    ],
    "claude": [
        block(NAME + "license: a --- b\n" + DESCRIPTION),
        extra('license: "a --- b"'),
        block(NAME + "# --- c\n" + DESCRIPTION),
        described(' "Use --- END"'),
        extra("x2: a: b"),
        described(" Use when:\tEND"),
        block(NAME + "description: >-\n  Use: a: END\nlicense: a: b\n"),
        block(NAME + "description: |\n  when: a: END\nlicense: a: b\n"),
        described(' "Use when\nsorting END"'),
        extra('metadata: {\n"a": 1\n}'),
        extra("license: " + "x" * 66000),
        GOOD + "word word\n" * 110000,
    ],
    "codex": [
        ("gbk", described(" 整理邮件时使用 END")),
        ("cp1252", described(" Use when café END")),
        named(" " + "b" * 65),
        described(" Use when: issue #12 END"),
        block(NAME + "description: Use: END\ntags: [a, b]\nmetadata: {a: b}\n"),
        described(' "Use \\ud83d\\ude00 END"'),
        extra("tags:\n\t- a"),
        extra("other:\n\ta: b"),
        extra("\t\nlicense: MIT"),
        described(" Use\u2028END"),
        extra("metadata: 3"),
        extra("metadata: []"),
        extra("metadata:\n  short-description: [a]"),
        extra("metadata:\n  short-description:\n    a: b"),
    ],
    "gemini": [
        f"---\n{NAME}{DESCRIPTION}---\xa0\nBody\n",
        GOOD.replace("\n", "\r\r\n"),
    ],
    "opencode": [
        named(" true"),
        named(" null"),
        named(" 2024-05-06"),
        named(" 1_000"),
        named(" 12:30"),
        block("Name: SLUG\n" + DESCRIPTION),
        described(" Use when: END").replace("---\n", "--- \n"),
        extra("argument-hint: a: b"),
        described(" {x} Use END"),
        described(" @x END"),
        described(" `x` END"),
        extra("metadata:\n  a: b\n  a: c"),
        extra("tags: [@me, b]"),
        extra("argument-hint: [a] [b: c]"),
        extra("argument-hint: [a|b] --c"),
        extra("tags: [a, b"),
    ],
    "claude codex": [
        described(" Use END when:"),
        described(" Use when: a\n  b END"),
        block(NAME + 'description: Use: END\nmetadata: {\n  "a": 1\n  }\n'),
        extra("\tlicense: MIT"),
        extra("metadata:\n  \ta: b"),
    ],
    "claude opencode": [
        extra("metadata:\n  note: a: b"),
        extra("tags:\n  - a: b: c"),
        extra("作者: a: b"),
    ],
    "codex gemini": [
        f"---\n{NAME}{DESCRIPTION}----\nBody\n",
        f"---\n{NAME}{DESCRIPTION}--- Body\n",
    ],
    "codex opencode": [
        extra("metadata:\n  short-description: a\n  short-description: b"),
        named(" [SLUG]"),
        extra("name: SLUG"),
        block(NAME + "description: Use for #12 END\nlicense: a: b\n"),
        "\ufeff" + described(" Use when: END"),
        described(" **Use** when END"),
        described(" %d Use END"),
        described(" > Use when END"),
        described(" | Use when END"),
        described(" , Use END"),
        described(' "Mail": sorter END'),
        described(" Use when\n\tsorting END"),
        extra("license: a\x07b"),
        described(" Use \x92 END"),
        extra("metadata:\n  a: b\nmetadata:\n  c: d"),
    ],
    "gemini opencode": [
        GOOD.replace("---", "---\xa0", 1),
        f"---\n{NAME}{DESCRIPTION} ---\nBody\n",
    ],
    "claude codex gemini": [
        GOOD.replace("---", "---yaml", 1),
        f"---\n{NAME}{DESCRIPTION}...\n",
        f"---\n{NAME}{DESCRIPTION}",
    ],
    "claude codex opencode": [
        "\ufeff\ufeff" + GOOD,
        ("utf-16-be", "\ufeff" + GOOD),
        ("utf-32", GOOD),
        f"---\n{NAME}{DESCRIPTION}\n# T\n\nSteps.\n\n---\nMore\n",
        "---\n" + GOOD,
        block(NAME + "Description: Use when END\n"),
        described(" [Use when END]"),
        described("\n  when: sorting END"),
        described(" #1 tool END"),
        described(" Use #12\n  when END"),
        described(" Use when a\n  b: END"),
        described(" Use when a\n  and then: END"),
        described("\n  Use when a\n  and then: END"),
        described(" - Use when END"),
        described(" ? Use END"),
        described(' "Mail" sorter END'),
        described(' "Mail" END "x"'),
        described(' "Use when END'),
        described(" 'Use when it's END'"),
        described(' "Use \\d END"'),
        described(' "Use it\\\'s END"'),
        described(" |\nUse when END"),
        described(" Use when\nsorting END"),
        described(" |\n\tUse when END"),
        described(" |\n    Use when\n  END"),
        extra("license:MIT"),
        block("name:SLUG\n" + DESCRIPTION),
        extra("license：MIT"),
        described("\xa0Use when END"),
        extra("tags:\n• a\n• b"),
        extra("tags:\n* a\n* b"),
        block(NAME + "  " + DESCRIPTION),
        extra("  license: MIT"),
        extra("Some prose."),
        block("```yaml\n" + NAME + DESCRIPTION + "```\n"),
        described(" Use \x00 END"),
        described(" Use\rEND"),
        extra("paths:\n  - *.py"),
        extra("tags:\n  - @me"),
        block(NAME + "<<<<<<< HEAD\n" + "description: Use old\n=======\n" + DESCRIPTION + ">>>>>>> b\n"),
    ],
    "claude gemini opencode": [
        " " + GOOD,
    ],
    "codex gemini opencode": [
        f"---\n{NAME}{DESCRIPTION[:-1]}---\nBody\n",
    ],
    "claude codex gemini opencode": [
        ("utf-16-le", GOOD),
        "-" + GOOD,
        GOOD.replace("---", "--- # c", 1),
        GOOD.replace("---\n", "--- ", 1),
        f"---\n{NAME}{DESCRIPTION}...\nBody\n",
        f"---\n{NAME}{DESCRIPTION}\n# T\n\nSteps.\n",
        "",
        described(""),
        described(" Use for issue #12 END"),
        described(" Use for #12 when: END"),
        described(" Use when\n  #12 END"),
        block("name：SLUG\n" + DESCRIPTION),
        block("- " + NAME + "- " + DESCRIPTION),
        block(NAME[:-1] + " " + DESCRIPTION),
        extra("description:"),
        "<<<<<<< a\n" + GOOD,
    ],
}


class Case(NamedTuple):
    name: str
    data: bytes
    marks: tuple[str, str]
    lost_by: set[str]


def _case(number, content, lost_by):
    encoding, text = content if isinstance(content, tuple) else ("utf-8", content)
    name, first, last = f"case-{number}", f"first{number}x", f"last{number}x"
    text = text.replace("SLUG", name).replace("Use", first).replace("END", last)
    return Case(name, text.encode(encoding), (first if first in text else last, last), set(lost_by.split()))


_ROWS = [(content, lost_by) for lost_by, contents in LOST_BY.items() for content in contents]
CASES = [_case(number, *row) for number, row in enumerate(_ROWS)]
