import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from syncd.summaries.entries import append_entry, new_entries

WHEN = "2026-01-02 10:30"
OLD = "# Task summaries\n\n## 2026-01-01 Earlier work\n- Result: passed\n"
FORMS = [
    "\n## 2026-01-02 10:30 — {}\n\n- Result: passed\n",
    "\n## {} (2026-01-02)\nIt took an hour.\n",
    "\n## 2026-01-02\n\n{}\n",
    "\n## 2026年1月2日 周五\n- **结果**：成功\n- **任务**：{}\n",
    "\n## 2026-01-02\n### {}\nDetails here.\n",
    "\n## 2026-01-02\n### Summary\n{}\n### Result\nPassed\n",
    "\n### Task: {}\n```\n# not a heading\n```\n",
    "- [2026-01-02T10:30:00Z] {}\n",
    "\n- Date: 2026-01-02\n- Task: {}\n- Status: done\n",
    "| 2026-01-02 | ✅ | {} | 12 |\n",
    "\n| Date | Notes | Task |\n|---|---|---|\n| 1/2/2026 | took a long time | {} |\n",
    "\n---\n**Jan 2, 2026**\n\n{}\nIt took an hour.\n",
]


def subjects(old, new):
    return [entry.split("\n")[0] for entry in new_entries(old, new)]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("task", "encoding"), [("Fix the login", "utf-8"), ("修复登录", "gb18030"), ("修复", "utf-16")]
)
def test_an_entry_in_any_form_gives_its_subject_and_is_not_appended_again(form, task, encoding):
    new = (OLD + form.format(task)).encode(encoding)
    assert subjects(OLD.encode(encoding), new) == [task]
    assert append_entry(new, task, WHEN) is None


def test_several_entries_come_in_order():
    assert subjects(b"", b"# Summaries\n- First job\n- Second job\n") == ["First job", "Second job"]
    assert subjects(b"", b"2026-01-01 First job\n2026-01-02 Second job\n") == ["First job", "Second job"]


def test_a_row_is_read_by_the_header_above_it():
    old = "| 备注 | 任务 |\n|---|---|\n| 很顺利 | 旧的 |\n"
    assert subjects(old.encode(), (old + "| 花了很久 | 修复登录 |\n").encode()) == ["修复登录"]


@pytest.mark.parametrize(
    "new", [OLD.replace("Earlier", "Earliest"), OLD.replace("\n", "\r\n"), OLD + "\n## 2026-01-02\n"]
)
def test_a_correction_a_conversion_or_a_bare_date_is_no_entry(new):
    assert new_entries(OLD.encode(), new.encode()) == []


def test_utf16_appended_to_a_utf8_file_is_read():
    assert subjects(OLD.encode(), OLD.encode() + "- Fix the login\r\n".encode("utf-16-le")) == ["Fix the login"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_our_entry_matches_the_file_and_is_never_read_as_an_agents(encoding):
    old = "# 任务摘要\r\n- 旧的任务".encode(encoding)
    new = old + append_entry(old, "修复登录\n\n## 细节", WHEN)
    assert new.decode(encoding).endswith(f"任务\r\n\r\n- {WHEN}: 修复登录 <!-- syncd -->\r\n  ## 细节\r\n")
    assert new_entries(old, new) == []
    assert append_entry(new, "修复登录\n\n## 细节", "2026-01-03 09:00") is None


def test_only_the_whole_summary_in_a_recent_entry_counts_as_held():
    data = OLD.encode()
    for summary in ("Fix login redirect", "Fix login", "Task two", "Task three", "Fix login redirect", "Earlier work"):
        addition = append_entry(data, summary, WHEN)
        assert summary.encode() in addition
        data += addition


def test_a_secret_is_not_appended():
    token = "gh" + "p_" + "q7Zk2Lm9Xw4Rt8Vb1Nc6Hd3Js5Fg0PyAeUiO"
    assert token.encode() not in append_entry(b"", f"Rotate {token}", WHEN)


PIECES = ["\n", "\n", "# ", "## ", "- ", "|", "|---|", "```", "  ", "2026-01-02", "Task: ", "修复", "word", "\0", "---"]
FILES = st.binary() | st.lists(st.sampled_from(PIECES), max_size=30).map(lambda parts: "".join(parts).encode())


@given(FILES, FILES, st.text())
def test_nothing_malformed_raises(old, more, summary):
    assert all(entry.split("\n")[0].strip() for entry in new_entries(old, more) + new_entries(old, old + more))
    assert append_entry(old, summary, WHEN) != b""


@given(st.text())
@example("0、")
@example("1、修复登录")
@example("1. Fix login")
@example("[x] Fix login")
def test_any_summary_is_appended_once(summary):
    data = OLD.encode() + (append_entry(OLD.encode(), summary, WHEN) or b"")
    assert append_entry(data, summary, WHEN) is None
    assert new_entries(OLD.encode(), data) == []
