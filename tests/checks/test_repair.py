import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from syncd.checks.advice import warnings_in
from syncd.checks.frontmatter import read_frontmatter
from syncd.checks.policy import Policy, parse_policy
from syncd.checks.repair import repair
from syncd.checks.skill import skill_errors
from syncd.errors import SyncdError

PATH = "skills/demo/SKILL.md"
BODY = "---\r\n# Body: a: b\n\t• kept \r\nno final newline"


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\ufeff\n---\nname: demo\ndescription: x\n", "---\nname: demo\ndescription: x\n"),
        ("---\n# note\ndescription: x\n", "---\nname: demo\n# note\ndescription: x\n"),
        ("---\nname:\ndescription: x\n", "---\nname: demo\ndescription: x\n"),
        ("---\nname: 1.10 # v\ndescription: x\n", '---\nname: "1.10" # v\ndescription: x\n'),
        ("---\nname：demo\ndescription:  a: b\n", '---\nname: demo\ndescription:  "a: b"\n'),
        ('---\nname: demo\ndescription: a: "it\'s"\n', "---\nname: demo\ndescription: 'a: \"it''s\"'\n"),
        ("---\nname: demo\ndescription: a\nb\n", "---\nname: demo\ndescription: a\n  b\n"),
        ("---\nname: demo\ntags:\n• a\n•b\n", "---\nname: demo\ntags:\n- a\n- b\n"),
        ("---\n\nname: demo\ntags:\n• a\n• b\n  license: MIT\n", "---\n\nname: demo\ntags:\n- a\n- b\nlicense: MIT\n"),
        ("---\nname: demo\npaths: *.py\n", '---\nname: demo\npaths: "*.py"\n'),
        ("---\nname: demo\n  description: x\n", "---\nname: demo\ndescription: x\n"),
        ("---\nname: demo\ndescription: See #12\n", '---\nname: demo\ndescription: "See #12"\n'),
        ("---\nname: demo\nversion: 1\nname: demo\n", "---\nname: demo\nversion: 1\n"),
        ("---\nname: demo\nargument-hint: [a]\n", '---\nname: demo\nargument-hint: "[a]"\n'),
        ("---\nname: demo\nargument-hint: [a] [b]\n", '---\nname: demo\nargument-hint: "[a] [b]"\n'),
    ],
)
def test_a_repair_keeps_every_other_byte(before, after, end):
    assert repair((before.replace("\n", end) + BODY).encode(), PATH) == (after.replace("\n", end) + BODY).encode()


@pytest.mark.parametrize(
    "data",
    [
        b"--- name: a description: b --- # Go",
        b"---\nName: other\ndescription: x\n---\n",
        b"---\n{description: x}\n---\n",
        b'---\nname: demo\ndescription: "a "b" c"\n---\n',
        b"---\nname: demo\ndescription: x\n\nProse of the body.\n---\n",
        b"---\nname: demo\ndescription: x # or a note\n---\n",
        b"---\nname: demo\ndescription: x\ndescription: y\n---\n",
        b"---\nname: demo\ndescription: Says which\n  license: to use\n---\n",
        b"---\nname: demo\ndescription: x\nusage: Run it with\n  model: opus\n---\n",
        b"---\nname: demo\ndescription: x\nmetadata: # ours\n  author: a: b\n---\n",
        b"---\nname: demo\ndescription: x\nmetadata: text\n---\n",
        "---\nname: demo\ndescription: x\n---\n".encode("utf-16") + b"added\n",
        "---\ndescription: 中文: x\n---\n".encode("gbk"),
    ],
)
def test_what_needs_a_decision_is_left_alone(data):
    assert skill_errors(data, PATH)
    assert repair(data, PATH) == data


@pytest.mark.parametrize(("encoding", "end"), [("utf-16", "\r\n"), ("utf-32", "\n"), ("utf-8", "\r")])
def test_an_encoding_or_line_end_with_one_reading_is_converted(encoding, end):
    text = "---\nname: demo\ndescription: 上午使用\n---\n正文\n".replace("\n", end)
    assert repair(text.encode(encoding), PATH) == (text.replace("\r", "\n") if end == "\r" else text).encode()


_KEYS = ["name", "description", "tags", "argument-hint", "metadata", "hosts", "exclude", "strict", "a", "", "? ", "•"]
_PIECES = [*"\"'[]{}#&*!|>%@`,-:\\\t\r\ufeff\x85\xa0\u3000•： ", ": ", "- ", "---", "&a ", "*a", "!!str ", "word", "12"]
lines = st.tuples(
    st.sampled_from(["", "", "", "", "  ", "\t", "- "]),
    st.sampled_from(_KEYS),
    st.sampled_from([": ", ": ", ": ", ": ", ":", "：", " "]),
    st.lists(st.sampled_from(["demo"] * 20 + _PIECES), max_size=4).map("".join),
    st.sampled_from(["\n", "\r\n"]),
).map("".join)
blocks = st.lists(lines, max_size=5).map("".join)
documents = st.tuples(st.sampled_from(["", "", "\ufeff", " \n"]), st.just("---\n"), blocks, st.just(BODY)).map("".join)


@settings(max_examples=3 * settings().max_examples)
@given(
    documents.map(str.encode)
    | st.binary().map(b"---\n".__add__)
    | st.text().map("---\n{}\n---\n".format).map(str.encode)
)
def test_the_parser_never_raises_and_points_into_the_file(data):
    for found in [*skill_errors(data, PATH), *warnings_in(read_frontmatter(data), len(data), PATH)]:
        assert 1 <= found.line <= data.count(b"\n") + 1
        assert found.message and found.fix


@settings(max_examples=4 * settings().max_examples)
@given(documents.map(str.encode))
def test_repair_is_idempotent_keeps_the_body_and_adds_no_error(data):
    once = repair(data, PATH)
    assert repair(once, PATH) == once
    assert once.endswith(BODY.encode())
    before, after = ({host for found in skill_errors(each, PATH) for host in found.hosts} for each in (data, once))
    assert after <= before


@given(st.text(alphabet="ab :\"'\\#[]中", max_size=20))
def test_quoting_keeps_the_words_of_a_description(rest):
    description = f"Use when: {rest}".strip()
    repaired = repair(f"---\nname: demo\ndescription: {description}\n---\n".encode(), PATH)
    assert yaml.safe_load(repaired.decode().split("---\n")[1])["description"] == description


@given(blocks.map(str.encode) | st.binary())
def test_a_config_file_is_read_or_refused_with_a_remedy(data):
    try:
        assert isinstance(parse_policy(data, "config"), Policy)
    except SyncdError as error:
        assert error.problem.remedy and error.problem.line
