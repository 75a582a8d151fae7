"""Both sides add nearly the same thing. Two versions of one entry are a conflict, and two entries are not."""

import pytest

from syncd.merge.text import combine, merge_text

BASE = "# Memory\n\n- likes tea\n- uses vim\n"
STEPS = "git fetch origin\nmake build\n{}\nmake smoke\n"


def merge(base, one, other, path="memory/MEMORY.md"):
    """The results, each way round."""
    return [
        merge_text(path, base.encode(), ours.encode(), theirs.encode(), memory=True)
        for ours, theirs in ((one, other), (other, one))
    ]


# A text with a gap, and what each side has in the gap.
VERSIONS = {
    "code under a heading": (f"\n## Deploy\n\n```sh\n{STEPS}```\n", "./ship --prod", "./ship --staging"),
    "code after its introduction": (f"\n## Deploy\n\nRun:\n\n```sh\n{STEPS}```\n\nThen wait.\n", "./ship", "rsync"),
    "code with no heading": (f"\n~~~\n{STEPS}~~~\n", "./ship --prod", "./ship --staging"),
    "code with a line more": ("\n## Deploy\n\n```\nmake\n{}./ship\n```\n", "make test\n", "make lint\nmake doc\n"),
    "code of one line": ("\n## Build\n\nFrom the top folder.\n\nRun:\n\n```\n{}\n```\n", "make", "ninja"),
    "code in a list item": ("- to release:\n  ```\n  make dist\n  {}\n  ```\n", "twine upload", "twine check"),
    "code under a date": (f"\n## 2026-03-01\n\n```\n{STEPS}```\n", "./ship --prod", "./ship --staging"),
    "indented code": ("\n## Deploy\n\nRun:\n\n    git fetch origin\n    make build\n    ship -j {}\n", "2", "8"),
    "table row": ("\n## Ports\n\n| app | port |\n|---|---|\n| web | 80 |\n| api | {} |\n", "8080", "9090"),
    "table with no heading": ("\n| app | port |\n|---|---|\n| api | {} |\n", "8080", "9090"),
    "table header": ("\n## Ports\n\n| app | {} |\n|---|---|\n| web | 80 |\n", "port", "number"),
    "paragraph": ("\nThe staging database is reset every {}\nand the fixtures load again.\n", "night", "week"),
    "paragraph wrapped anew": ("\nThe staging database is reset{}, so keep nothing in it.\n", "\ndaily", " each\nweek"),
    "paragraph with a caption": ("\n**Note**\nThe staging database is reset every {} at two.\n", "night", "Sunday"),
    "quotation": ("\n> Never push to the release branch without a {} from the owner.\n", "review", "word"),
    "list item": ("- the deploy script needs Python {} on the build host\n", "3.11", "3.12"),
    "short item under a new heading": ("\n## Server\n\n- port is {}\n", "8080", "9090"),
    "short item between shared ones": ("\n## Check\n\n- CPU load\n- disk {}\n- open files\n", "space", "use"),
    "labelled item": ("\n## Server\n\n- runs on Debian\n- Owner: {}\n", "Ann", "Bob"),
    "numbered step": ("\n## Release\n\n1. Tag it\n2. Upload the wheel to {}\n3. Announce\n", "PyPI", "Nexus"),
    "detail of a new item": ("- flaky login test\n  - fails when the clock is {}\n  - retry helps\n", "slow", "fast"),
    "detail of an old item": ("  - with the plugins that the dotfiles repository {}\n", "pins", "lists"),
    "plain line": ("the nightly job writes its report to the {} bucket\n", "logs", "audit"),
    "chinese": ("- 部署脚本需要在构建机器上安装{}版本的解释器\n", "最新", "稳定"),
    "section under two titles": ("\n## {}\n\n- ships from the main branch\n- needs a tag\n", "Deploy", "Deployment"),
}


@pytest.mark.parametrize("base", [BASE, ""], ids=["base", "no base"])
@pytest.mark.parametrize(("text", "one", "other"), VERSIONS.values(), ids=VERSIONS)
def test_two_versions_of_an_entry_both_stay_and_are_a_conflict(text, one, other, base):
    ours, theirs = BASE + text.format(one), BASE + text.format(other)
    for merged in merge(base, ours, theirs):
        assert merged.conflict
        assert {*ours.splitlines(), *theirs.splitlines()} <= set(merged.data.decode().splitlines())


UNRELATED = {
    "items": ("- {}\n", "the build needs Python 3.11 on the host", "the user wants answers in the form of a list"),
    "short items of one pattern": ("- the user prefers {} at work\n", "tea", "zsh"),
    "items under one new heading": ("\n## Tools\n\n- use {}\n", "pnpm for installs", "ruff for linting"),
    "notes with one label": ("\n## Tools\n\n- uses git\n- Note: {}\n", "the cache is shared", "ask before a push"),
    "code under one date": ("\n## 2026-03-01\n\n```sh\n{}\n```\n", "git gc", "git bisect start"),
    "code under one new heading": ("\n## Commands\n\n```sh\n{}\n```\n", "make lint", "docker ps"),
    "the same code for two things": ("\nFor {}:\n\n```\n" + STEPS.format("make") + "```\n", "api", "web"),
    "the same details of two things": ("- {} service\n  - built from the main branch on each push\n", "api", "web"),
    "rows": ("\n## Ports\n\n| app | port |\n|---|---|\n| {} | 80 |\n", "api", "web"),
    "rows of one day": ("\n## Log\n\n| day | what |\n|---|---|\n| 2026-03-01 | {} |\n", "fixed it", "wrote docs"),
    "rows with one number": ("\n## Log\n\n| n | what |\n|---|---|\n| 1 | {} |\n", "fixed it", "wrote docs"),
    "events": ("- 2026-03-01 {}: ran the whole test suite on the build host and it passed\n", "10:15", "16:40"),
    "days": ("\n## 2026-03-0{}\n\n- ran the whole test suite on the build host and it passed\n", "1", "2"),
    "numbered sections": ("\n## Run {}\n\n- ran the whole test suite on the build host and it passed\n", "7", "8"),
}


@pytest.mark.parametrize(("text", "one", "other"), UNRELATED.values(), ids=UNRELATED)
def test_two_entries_are_no_conflict(text, one, other):
    assert not any(merged.conflict for merged in merge(BASE, BASE + text.format(one), BASE + text.format(other)))


def test_code_that_one_side_has_with_a_line_more_stands_once_or_is_a_conflict():
    page = BASE + "\n## Deploy\n\n```\nmake\n{}./ship\n```\n"
    for merged in merge(BASE, page.format(""), page.format("make test\n")):
        assert merged.conflict == (merged.data.count(b"./ship") == 2)


def test_versions_at_two_places_of_a_section_are_a_conflict():
    note = "- the deploy script needs Python {} on the build host\n".format
    assert all(
        each.conflict for each in merge(BASE, BASE + note(3.11), BASE.replace("- likes", note(3.12) + "- likes"))
    )


def test_versions_at_the_end_of_a_long_log_are_a_conflict():
    log = "".join(f"- entry {n}\n  ```\n  make\n  ```\n" for n in range(300)) + "- odd\n"
    block = f"\nRun:\n\n```\n{STEPS}```\n".format
    assert all(merged.conflict for merged in merge(log, log + block("ship"), log + block("rsync")))


def test_versions_of_a_separated_entry_are_a_conflict():
    note = "likes tea\n§\nThe deploy script needs Python {} on the build host".format
    assert all(merged.conflict for merged in merge("likes tea", note(3.11), note(3.12), "hermes/memories/USER.md"))


def test_two_more_of_a_series_are_no_conflict():
    note = "- the {} service is built from the main branch on each push\n".format
    assert not any(each.conflict for each in merge(note("db"), note("db") + note("api"), note("db") + note("web")))


def test_an_entry_that_grew_on_one_side_stands_once_and_is_no_conflict():
    entry = BASE + "- the deploy script needs Python 3.11 on the build host\n"
    for merged in merge(BASE, entry + "  - and git\n", entry + "- other\n"):
        assert (merged.data.decode(), merged.conflict) == (entry + "  - and git\n- other\n", False)


def test_edits_to_two_lines_of_one_code_block_are_no_conflict():
    base = f"Run:\n\n```\n{STEPS.format('./ship')}```\n"
    assert not any(each.conflict for each in merge(base, base.replace("origin", "up"), base.replace("smoke", "test")))


def test_one_remark_added_to_two_entries_is_no_conflict():
    remark = ", which was checked again after the move to the new laptop\n"
    base = "- likes green tea\n- likes black coffee\n"
    ours, theirs = base.replace("tea\n", "tea" + remark), base.replace("coffee\n", "coffee" + remark)
    assert not any(merged.conflict for merged in merge(base, ours, theirs))


def test_json_lines_that_are_nearly_the_same_are_two_records():
    record = '{{"task": "ran the whole test suite on the build host", "id": {}}}\n'.format
    assert not any(merged.conflict for merged in merge("", record(1), record(2), "m/log.jsonl"))


def test_keeping_both_after_the_conflict_adds_no_third_copy():
    ours, theirs = (BASE + f"\n## Deploy\n\n```\n{STEPS.format(line)}```\n" for line in ("ship", "rsync"))
    merged = merge(BASE, ours, theirs)[0].data
    assert combine("MEMORY.md", BASE.encode(), merged, theirs.encode()) == merged
