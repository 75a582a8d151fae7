import pytest

from syncd.checks.advice import warnings_in
from syncd.checks.frontmatter import read_frontmatter
from syncd.checks.links import linked_files
from syncd.checks.policy import Policy
from syncd.checks.skill import is_skill_file, skill_errors
from syncd.checks.triggers import lacks_trigger

PATH = "skills/demo/SKILL.md"
NAME, DESCRIPTION = "name: demo\n", "description: Use when testing.\n"
GOOD = f"---\n{NAME}{DESCRIPTION}---\n# Demo\n"
PASTED = (
    "---\n\nname: my_meta_skill\nslug: my-meta\nversion: 1.0.0\ndisplayName: Meta\n"
    "description: 整理技能时使用。\ntags:\n• one\n• two\n---\n"
)
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 8)}]\n" for n in range(30)
)


def block(text):
    return f"---\n{text}---\n# Demo\n"


def errors(content, path=PATH):
    return [(f.code, f.line) for f in skill_errors(content.encode() if isinstance(content, str) else content, path)]


def warnings(text, policy=None):
    data = text.encode()
    judged = map((policy or Policy()).judge, warnings_in(read_frontmatter(data), len(data), PATH))
    return [(found.code, found.line) for found in judged if found]


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        GOOD.replace("\n", "\r\n"),
        GOOD.replace("---\n", "--- \n"),
        f"---\n{NAME}{DESCRIPTION}---",
        block("{name: demo, description: Use when testing.}\n"),
        block(f"\n# a comment\n{NAME}\ndescription: >-\n  Use when: testing\n  more\n"),
        block(f'{NAME}description: "Use when # appears: here"\n'),
        block(f"{NAME}description: Use when testing https://example.com:80/\n"),
        block(f"{NAME}description: &d Use when testing.\nsummary: *d\ntags: [a, b]\nmodel: x\ncommand-tool: y\n"),
        block(f"{NAME}description:\tUse when testing.\nmetadata: {{a: {{b: 1}}}}\n"),
    ],
)
def test_what_agents_load_has_no_finding(text):
    assert errors(text) + warnings(text) == []


BROKEN = [
    ("", "no-frontmatter", 1),
    ("# Demo\n", "no-frontmatter", 1),
    ("--- name: go-style description: 团队的 Go 风格，审查代码时使用。 --- # Go", "one-line-frontmatter", 1),
    (PASTED, "bullet-list", 9),
    ("\n" + GOOD, "text-before-frontmatter", 1),
    ("```markdown\n" + GOOD, "text-before-frontmatter", 1),
    ("\u200b" + GOOD, "text-before-frontmatter", 1),
    ("\ufeff" + GOOD, "bom", 1),
    (GOOD.replace("---", "—"), "bad-delimiter", 1),
    (f"---\n{NAME}{DESCRIPTION}--\n", "bad-delimiter", 4),
    (f"---\n{NAME}{DESCRIPTION}\n# Demo\n", "unclosed-frontmatter", 1),
    (f"---\n{NAME}{DESCRIPTION}\n# Demo\nProse.\n\n---\n", "unclosed-frontmatter", 6),
    (GOOD.replace("\n", "\r"), "line-endings", 1),
    (GOOD.encode("utf-16"), "encoding", 1),
    (GOOD.encode("utf-16-le"), "encoding", 1),
    (block(f"{NAME}description: 审查代码时使用\n").encode("gbk"), "encoding", 3),
    (b"\x89PNG\r\n\x1a\n\0\0", "binary", 1),
    (block(f"{NAME}description: a\x1b[0m\n"), "control-character", 3),
    (block(f"{NAME}description: {'x' * 70_000}\n"), "frontmatter-too-large", 1),
    (block(f"{NAME}a: {'[' * 60_000}\n"), "too-complex", 3),
    (block(BOMB), "too-complex", 7),
    (block(f"{NAME}{DESCRIPTION}metadata:\n\ta: b\n\tc: d\n"), "tab-indent", 5),
    (block(f"name：demo\n{DESCRIPTION}"), "full-width-colon", 2),
    (block(f"{NAME}description：测试时使用\n"), "full-width-colon", 3),
    (block(f"{NAME}description:Use when testing\n"), "missing-space", 3),
    (block(f"{NAME}description:\xa0Use when testing\n"), "unicode-space", 3),
    (block(f"{NAME}description: Use when the text\nruns on and\non.\nlicense: MIT\n"), "unindented-line", 4),
    (block(f"{NAME}description: |\nUse when testing.\n"), "unindented-line", 4),
    (block(f'{NAME}description: "Use when the text\nruns on."\n'), "unindented-line", 4),
    (block("name: demo description: Use when testing.\n"), "one-line-frontmatter", 2),
    (block(f"{NAME}description: Use when\u2028testing\n"), "control-character", 3),
    (block(f"{NAME}description: Use it\n  like this: now\n"), "unquoted-colon", 3),
    (block(f"{NAME}description: [Beta] Use when testing\n"), "unquoted-value", 3),
    (block(f"{NAME}description: **Use** when testing\n"), "unquoted-value", 3),
    (block(f'{NAME}description: "Use when "x" fails"\n'), "bad-quotes", 3),
    (block(f'{NAME}description: "Use when testing\nlicense: MIT\n'), "bad-quotes", 3),
    (block(f"{NAME}<<<<<<< HEAD\n{DESCRIPTION}=======\n>>>>>>> b\n"), "merge-conflict", 3),
    (block(f"{NAME}  {DESCRIPTION}"), "bad-yaml", 3),
    (block("- a\n- b\n"), "not-a-mapping", 2),
    (block(DESCRIPTION), "name-missing", 1),
    (block(f"name: 2048\n{DESCRIPTION}"), "name-not-string", 2),
    (block(f"name: {'a' * 65}\n{DESCRIPTION}"), "name-too-long", 2),
    (block(f"{NAME}descripton: x\n"), "description-missing", 3),
    (block(f"{NAME}description: ' '\n"), "description-missing", 3),
    (block(f"{NAME}description: [a]\n"), "description-not-string", 3),
]


@pytest.mark.parametrize(("content", "code", "line"), BROKEN, ids=[case[1] for case in BROKEN])
def test_cases_24_25_each_mistake_has_its_own_cause(content, code, line):
    assert errors(content) == [(code, line)]


def test_one_mistake_does_not_hide_the_next():
    assert errors("\ufeff" + block("description: a: b\n")) == [("bom", 1), ("unquoted-colon", 2), ("name-missing", 1)]


def test_the_pasted_block_has_only_warnings_once_its_bullets_are_hyphens():
    text = PASTED.replace("•", "-")
    assert errors(text) == []
    assert warnings(text) == [("name-format", 3), ("name-folder", 3)]


def test_the_file_name_is_recognised_in_any_case_but_must_be_exact():
    assert all(map(is_skill_file, ["SKILL.md", "a/skill.md", "a/Skill.MD"]))
    assert not any(map(is_skill_file, ["a/my-skill.md", "askill.md", "SKILL.md/a"]))
    assert errors(GOOD, "demo/skill.md") == [("file-name", 1)]


@pytest.mark.parametrize(
    ("fields", "code", "line"),
    [
        (f"{DESCRIPTION}allowed_tools: Read\n", "misspelt-field", 4),
        (f"{DESCRIPTION}licence: MIT\n", "misspelt-field", 4),
        (f"{DESCRIPTION}argument-hint: [file]\n", "argument-hint-list", 4),
        (f"{DESCRIPTION}compatibility: {'x' * 501}\n", "compatibility", 4),
        (f"{DESCRIPTION}Also good for: reviews\n", "description-cut", 4),
        (f"description: Use when {'x' * 1024}\n", "description-too-long", 3),
        ("description: Java skill\n", "description-no-trigger", 3),
    ],
    ids=lambda value: str(value)[:20],
)
def test_warnings(fields, code, line):
    assert errors(block(NAME + fields)) == []
    assert warnings(block(NAME + fields)) == [(code, line)]


def test_a_description_that_names_the_next_field_in_chinese_is_not_cut():
    assert warnings(block(f"{NAME}{DESCRIPTION}作者: 某人\n")) == []


def test_strict_adds_what_only_the_spec_forbids():
    text = block(f"{NAME}{DESCRIPTION}model: x\nmetadata:\n  v: 1\n")
    assert sorted(warnings(text, Policy(strict=True))) == [("field-type", 6), ("unknown-field", 4)]


@pytest.mark.parametrize(
    ("description", "lacking"),
    [
        ("Java skill", True),
        ("团队的 Go 风格", True),
        ("Formats Java code and sorts imports.", True),
        ("审查代码时使用", False),
        ("Use this skill for database migrations", False),
        ("Revisa el estilo de los archivos", False),
        ("コードを整形する", False),
        ("Стиль кода", False),
    ],
)
def test_a_description_that_does_not_say_when_to_use_the_skill_is_noted(description, lacking):
    assert lacks_trigger(description) is lacking


def test_only_real_links_to_bundled_files_count():
    body = (
        "[a](ref/a%20b.md#top) `[b](b.md)` [c](https://example.com/c.md) [d](#d) [e](url) [f](../f.md)\n"
        "````\n```\n[g](g.md)\n```\n````\n"
        '![h](<my h.png> "title")\n'
        "[i]: ./scripts/i\n"
    )
    assert list(linked_files(body.encode(), 0)) == [(1, "ref/a b.md"), (7, "my h.png"), (8, "scripts/i")]


@pytest.mark.parametrize("unit", ["`", "](", "](<", "~", "["])
def test_a_link_is_found_after_a_hostile_line(unit):
    assert list(linked_files(f"x{unit * 200_000}\n[a](a.md)\n".encode(), 0)) == [(2, "a.md")]
