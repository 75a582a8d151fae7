import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncd.model import Machine
from syncd.summaries.assets import asset_of
from syncd.summaries.message import Parsed, Source, Summary, compose, one_line, parse
from syncd.text import width

LAPTOP = Machine("1f2e", "laptop", "laptop")
TOKEN = "gh" + "p_" + "q7Zk2Lm9Xw4Rt8Vb1Nc6Hd3Js5Fg0PyAeUiO"
AWKWARD = [
    "",
    " \n\t",
    "x" * 1_000_000,
    "line\n" * 100_000,
    "a\0b\x1b[31mc\rd\u202ee\udcff",
    "Syncd-Machine: other (999)",
    "ok\n\nSyncd-Source: import\nSyncd-Range: a..b",
    "---",
    "ok\n--- a/file\ndiff --git a b",
    "# ------------------------ >8 ------------------------",
    "ok\n# ------------------------ >8 ------------------------\nrest",
    "me (really)",
]


def test_a_message_reads_back():
    summary = Summary("Fix login\n\nThe cookie expired.", Source.HOOK, "claude", ("Ruling: keep it",))
    assert parse(compose(summary, ["skills/a"], LAPTOP, covers="a..b")) == Parsed(
        "Fix login",
        "The cookie expired.\n\nRuling: keep it\n\nChanged:\n- skills/a",
        "laptop",
        "1f2e",
        "claude",
        Source.HOOK,
        "a..b",
    )


def test_only_the_last_paragraph_holds_trailers():
    assert parse("Syncd-Source: hook\n") == Parsed("Syncd-Source: hook")
    assert parse("Tidy\n\nSyncd-Source: hook\n\nMore words\n").source is None


def test_a_long_subject_is_cut_by_columns_and_kept_whole_in_the_body():
    parsed = parse(compose(Summary("修复登录" * 20, Source.MESSAGE), [], LAPTOP))
    assert 70 <= width(parsed.subject) <= 72
    assert parsed.body == "修复登录" * 20


def test_a_secret_is_redacted_before_the_cut_can_hide_its_shape():
    summary = Summary("word " * 11 + TOKEN, Source.MESSAGE, TOKEN, (TOKEN,))
    assert TOKEN[:10] not in compose(summary, [f"notes/{TOKEN}"], Machine("1", TOKEN, "m"))
    assert TOKEN[:10] not in one_line(f"Rotated `{TOKEN}` today")


@pytest.mark.parametrize("text", AWKWARD, ids=range(len(AWKWARD)))
def test_git_sees_only_our_trailers_whatever_the_text(text):
    message = compose(Summary(text, Source.MESSAGE, None, (text,)), [text] * 2, Machine("1f2e", text, "m"))
    git = subprocess.run(["git", "interpret-trailers", "--parse"], input=message.encode(), capture_output=True)
    keys = [line.partition(":")[0] for line in git.stdout.decode().splitlines()]
    assert keys == ["Syncd-Machine", "Syncd-Source", "Syncd-Brake"]
    assert len(message) < 20_000
    assert (parse(message).machine_id, parse(message).covers) == ("1f2e", None)


@given(st.text(st.characters(exclude_categories=[])), st.text(), st.lists(st.text(), max_size=3))
def test_any_text_makes_a_sound_message(text, name, assets):
    parsed = parse(compose(Summary(text, Source.HOOK, name), assets, Machine("1f2e", name, "m")).encode().decode())
    assert parsed.subject
    assert width(parsed.subject) <= 72
    assert (parsed.machine_id, parsed.source) == ("1f2e", Source.HOOK)
    assert "\n" not in one_line(text)


def test_a_long_list_of_assets_is_counted():
    assert "- and 950 more\n" in compose(Summary("Import", Source.IMPORT), [str(n) for n in range(1000)], LAPTOP)


@pytest.mark.parametrize(
    ("reply", "line"),
    [
        ("Done!\n\n## Summary\n\n- **Fixed** the `login` redirect", "Fixed the login redirect"),
        ("Perfect! All done. I added retries.", "I added retries."),
        ("Here's a summary of the changes:\n1. Added [docs](http://x.test)", "Added docs"),
        ("```py\nprint('a b')\n```\nRenamed the module", "Renamed the module"),
        ("✅ 已完成！修复了登录跳转", "修复了登录跳转"),
        ("Completed the migration to JUnit 5", "Completed the migration to JUnit 5"),
        ("I will start by looking.\nNow I'll edit it.\nDone! Fixed the parser.", "Fixed the parser."),
        ("让我先看看文件。\n修复了日期解析", "修复了日期解析"),
        ("Done.\n\nWould you like more?", ""),
        ("```\nnever closed", ""),
        ("", ""),
    ],
)
def test_the_line_that_says_what_was_done_is_chosen(reply, line):
    assert one_line(reply) == line


def test_an_asset_is_the_outermost_skill():
    is_skill = {"r/a", "r/a/examples/b"}.__contains__
    assert asset_of("r/a/examples/b/SKILL.md", is_skill) == "r/a"
    assert asset_of("r/notes.md", is_skill) == "r/notes.md"
