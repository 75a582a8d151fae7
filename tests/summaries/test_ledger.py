import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncd.summaries.ledger import Completed, Ledger, ledger_summary, newly_completed, parse_ledger, task_title
from syncd.summaries.message import Source, Summary

OLD = "# SDD ledger — plan: docs/export.md\nTask 1: complete (commits 1111111..2222222, review clean)\nRuling: old\n"
NEW = OLD + "Final: Ruling: keep CSV — simpler\nTask 2: complete (commits 2222222..3333333, tests: run(all) → 2/2)\n"
PLAN = (
    "```\n### Task 2: An example\n```\n### Task 20: Later\n### Task 2: Write the `csv` export\n### 任务 3：导出报表\n"
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_ledger_is_read(encoding):
    assert parse_ledger(OLD.replace("\n", "\r\n").encode(encoding)) == Ledger(
        "docs/export.md", (Completed(1, ("1111111", "2222222"), "review clean"),), ("Ruling: old",)
    )


@pytest.mark.parametrize(
    "line",
    [
        "Task 2: fix round 1/5 (complete soon; commits 2222222..3333333)",
        "Task 2: BLOCKED — not complete",
        "Task 2: completely rewritten",
        "Task 1: complete (commits 1111111..2222222, reworded)",
    ],
)
def test_other_lines_complete_nothing(line):
    assert newly_completed(OLD.encode(), (OLD + line).encode()) == []
    assert ledger_summary(OLD.encode(), (OLD + line).encode(), lambda _: None) is None


@pytest.mark.parametrize("line", ["Task 2: complete", "- **Task 2:** Complete (ok)", "任务 2：已完成（测试通过）"])
def test_a_completed_line_may_be_spelt_in_other_ways(line):
    assert [task.number for task in newly_completed(OLD.encode(), (OLD + line).encode())] == [2]


def test_titles_come_from_the_plans_headings():
    assert [task_title(PLAN.encode(), number) for number in (2, 3, 4)] == ["Write the csv export", "导出报表", None]


def test_the_summary_has_the_title_commits_tests_and_new_rulings():
    assert ledger_summary(OLD.encode(), NEW.encode(), {"docs/export.md": PLAN.encode()}.get) == Summary(
        "Task 2: Write the csv export",
        Source.LEDGER,
        body=("Commits: 2222222..3333333", "tests: run(all) → 2/2", "Final: Ruling: keep CSV — simpler"),
    )


def test_without_the_plan_its_name_serves():
    assert ledger_summary(OLD.encode(), NEW.encode(), lambda _: None).text == "Complete task 2 of export"


PIECES = ["\n", "Task ", "任务", "1", "9" * 5000, ": ", "complete", " (", ")", "abcdef0..", "# ", "ledger plan:", "\0"]
FILES = st.binary() | st.lists(st.sampled_from(PIECES), max_size=20).map(lambda parts: "".join(parts).encode())


@given(FILES, FILES, FILES)
def test_nothing_malformed_raises(old, new, plan):
    assert (ledger_summary(old, new, lambda _: plan) is None) == (newly_completed(old, new) == [])
    assert newly_completed(new, new) == []
    assert task_title(plan, 1) != ""
