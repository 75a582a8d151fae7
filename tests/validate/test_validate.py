import json
import os
import re

import pytest

from syncd.checks.findings import RULES
from syncd.checks.policy import Policy, parse_policy
from syncd.errors import SyncdError
from tests.support import REPO, fake_token, files_in, has_mode, skill

STARRED = "---\nname: demo\ndescription: **Use** when testing\n---\n"


def found(machine, *args, **options):
    report = json.loads(machine.run("validate", "--format", "json", *args, **options).stdout)
    return [(each["path"], each["severity"], each["code"]) for each in report["findings"]]


def test_a_finding_has_place_code_agents_and_fix_and_nothing_is_written(a):
    a.write("skills/demo/SKILL.md", STARRED)
    a.write("skills/good/SKILL.md", skill("good"))
    before = files_in(a.home)
    assert a.run("validate", code=1).stdout.splitlines() == [
        "error    skills/demo/SKILL.md:3  the value of `description` starts with `*`, which has a meaning in YAML"
        "  [unquoted-value]",
        "         fix: put the value in quotes (affects codex, opencode)",
        "2 skills checked: 1 error, 0 warnings",
    ]
    assert files_in(a.home) == before
    assert not a.data.exists()


def test_warnings_about_the_folder(a):
    a.write("skills/one/SKILL.md", skill("one", "[here](run.sh) and [gone](references/gone.md)\n"))
    a.write("skills/one/run.sh", "#!/bin/sh\n")
    a.write("skills/one/ok.sh", "#!/bin/sh\n", 0o755)
    a.write("skills/one/pages/skill.md", "# About skills\n")
    a.write("skills/one/node_modules/x/SKILL.md", "broken")
    a.write("skills/two/SKILL.md", skill("one"))
    a.write(".claude/skills/one/SKILL.md", skill("one"))
    assert found(a) == [
        ("skills/one/SKILL.md", "warning", "missing-file"),
        ("skills/one/run.sh", "warning", "script-not-executable"),
        ("skills/two/SKILL.md", "warning", "duplicate-name"),
        ("skills/two/SKILL.md", "warning", "name-folder"),
    ]


def test_a_bundled_file_or_the_current_folder_stands_for_its_skill(a):
    a.write("demo/SKILL.md", STARRED)
    a.write("demo/notes/a.md", "x")
    assert found(a, "demo/notes/a.md", code=1) == [("demo/SKILL.md", "error", "unquoted-value")]
    assert found(a, cwd=a.home / "demo", code=1) == [("SKILL.md", "error", "unquoted-value")]


@pytest.mark.needs("pipes")
def test_links_loops_and_pipes(a):
    a.write("elsewhere/SKILL.md", STARRED)
    for name in ("pipe", "dangling"):
        (a.home / "skills" / name).mkdir(parents=True)
    (a.home / "skills/demo").symlink_to("../elsewhere")
    (a.home / "elsewhere/loop").symlink_to(".")
    (a.home / "skills/dangling/SKILL.md").symlink_to("gone")
    os.mkfifo(a.home / "skills/pipe/SKILL.md")
    assert [code for _, _, code in found(a, "skills", code=1)] == ["unreadable", "unquoted-value", "unreadable"]


def test_the_config_file_sets_the_rules_and_flags_beat_it(a):
    a.write("skills/demo/SKILL.md", STARRED)
    a.write("skills/other/SKILL.md", skill("Other"))
    a.write("skills/other/fixture.txt", fake_token())
    a.write("templates/x/SKILL.md", "broken")
    config = "hosts: [claude]\nignore: [name-folder]\nexclude: [/templates/]\nallow_secrets: fixture.txt\n"
    a.write(".syncd-validate.yaml", config)
    assert [each[1:] for each in found(a)] == [("warning", "unquoted-value"), ("warning", "name-format")]
    assert [each[1] for each in found(a, "--host", "codex", cwd=a.home / "skills", code=1)] == ["error", "warning"]
    assert [each[1] for each in found(a, "--strict", "skills/other", code=1)] == ["error"]


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbfstrict: yes\r\nhosts:\r\n\t- Claude\r\n\t- codex\r\n",
        "strict: true\nhosts: claude, codex\n".encode("utf-16"),
        "---\nstrict：true\nhosts：[claude，codex]\n".encode(),
    ],
)
def test_a_config_file_as_people_save_it(data):
    assert parse_policy(data, "config") == Policy(strict=True, hosts=("claude", "codex"))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("stict: true", 1, "did you mean `strict`"),
        ("\nhosts: [vim]", 2, "choose from claude"),
        ("ignore:\n- name-foldr", 2, "did you mean `name-folder`"),
        ("strict: maybe", 1, "strict: true"),
        ("strict: true\nstrict: false", 2, "keep one"),
        ("exclude:\n- *.md", 2, "quotes"),
        ("exclude: “a/”", 1, "straight quotes"),
    ],
)
def test_a_wrong_config_file_gets_a_line_and_a_remedy(text, line, words):
    with pytest.raises(SyncdError) as raised:
        parse_policy(text.encode(), "config")
    assert raised.value.problem.line == line
    assert words in raised.value.problem.remedy


def test_fix_shows_the_diff_renames_and_keeps_the_mode(a):
    a.write("demo/skill.md", STARRED, 0o664)
    shown = a.run("validate", "--fix", "demo/skill.md").stdout
    assert '-description: **Use** when testing\n+description: "**Use** when testing"\n' in shown
    assert os.listdir(a.home / "demo") == ["SKILL.md"]
    assert has_mode(a.home / "demo/SKILL.md", 0o664)
    assert a.json("validate", "--fix") == {"checked": 1, "findings": [], "fixed": []}


def test_fix_says_why_it_leaves_each_fault(a):
    text = '---\nname: demo\ntags:\n• one\ndescription: "Use "it" now"\n---\n'
    a.write("demo/SKILL.md", text)
    shown = a.run("validate", "--fix", code=1).stdout
    assert "not fixed: the block is rewritten only if all of it then parses, so mend line 5 first" in shown
    left = a.json("validate", "--fix", code=1)["not_fixed"]
    assert [(each["line"], each["code"]) for each in left] == [(4, "bullet-list"), (5, "bad-quotes")]
    assert a.read("demo/SKILL.md") == text


def test_a_conversion_is_shown_without_the_text(a):
    a.write("demo/SKILL.md", skill("demo").encode("utf-16"))
    assert a.json("validate", "--fix")["fixed"][0]["diff"][3:] == ["-<UTF-16>---", "+---"]


def test_what_every_agent_forgives_is_a_warning_and_a_linked_file_fails_only_codex(a):
    a.write("skills/demo/SKILL.md", skill("demo").replace("Use when", "Use when:"))
    assert found(a) == [("skills/demo/SKILL.md", "warning", "unquoted-colon")]
    (a.home / "skills/demo/SKILL.md").rename(a.home / "demo.md")
    (a.home / "skills/demo/SKILL.md").symlink_to("../../demo.md")
    assert ("skills/demo/SKILL.md", "error", "linked-file") in found(a, "--host", "codex", code=1)
    assert ("skills/demo/SKILL.md", "warning", "linked-file") in found(a, "--host", "claude")


@pytest.mark.parametrize("style", ["text", "json", "github"])
def test_a_secret_is_never_printed(a, style):
    token = fake_token()
    a.write("demo/SKILL.md", f"---\nname: {'x' * 30} {token}\ndescription: key: {token}\n---\n[a]({token}.md)\n")
    result = a.run("validate", "--fix", "--strict", "--format", style, code=1)
    assert "holds a GitHub token" in result.stdout
    assert token[:12] not in result.stdout + result.stderr


def test_a_folder_without_skills_is_searched_for_secrets(a):
    a.write("memory/today.md", f"令牌{fake_token()}".encode("gbk"))
    assert found(a, "memory", code=1) == [("memory/today.md", "error", "secret")]


def test_a_hostile_name_stays_text(a):
    a.write("a,b\n::error::\x1b[2J100%##[x]/SKILL.md", "broken")
    annotation, _ = a.run("validate", "--format", "github", code=1).stdout.splitlines()
    assert annotation.startswith(r"::error file=a%2Cb\n%3A%3Aerror%3A%3A\x1b[2J100%25##\[x]/SKILL.md,line=1,title=no-")
    assert "\x1b" not in a.run("validate", code=1).stdout


def test_wrong_arguments_get_a_cause(a):
    assert a.json("validate", "nowhere", code=1)["error"]["code"] == "no-such-path"
    assert "not a git repository" in a.run("validate", "--staged", code=1).stderr
    assert "git add" in a.run("validate", "--staged", "--fix", code=2).stderr


def test_the_docs_list_every_code_and_the_example_config_is_valid():
    assert set(RULES) <= set(re.findall(r"`([a-z-]+)`", (REPO / "docs/validation.md").read_text(encoding="utf-8")))
    assert parse_policy((REPO / "examples/ci/syncd-validate.yaml").read_bytes(), "example").hosts


@pytest.mark.parametrize(("above", "is_repaired"), [("tags:\n• a\n• b\n", True), ("  • a\n  • b\n", False)])
def test_an_indented_field_after_pasted_bullets_is_repaired_or_has_a_reason(a, above, is_repaired):
    start = "---\n\nname: demo\ndescription: Use when testing.\n"
    a.write("demo/SKILL.md", text := f"{start}{above}  license: MIT\n---\n")
    left = a.json("validate", "--fix", code=0 if is_repaired else 1).get("not_fixed", [])
    assert [each["reason"] for each in left] == ([] if is_repaired else ["it can be read in more than one way"])
    assert a.read("demo/SKILL.md") == (f"{start}tags:\n- a\n- b\nlicense: MIT\n---\n" if is_repaired else text)
