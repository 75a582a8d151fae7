import pytest

from syncd.model import FILE, Change, Entry, blob_id
from syncd.summaries.diff import describe

JAVA, MEMORY = "skills/java-dev/SKILL.md", "memory/MEMORY.md"


def subject(before, after, renames=None, encoding="utf-8", reads=None):
    blobs = {}

    def entry(text):
        if text is None:
            return None
        data = text.encode(encoding)
        blobs[blob_id(data)] = data
        return Entry(FILE, blob_id(data))

    def read(sha):
        if reads is not None:
            reads.append(sha)
        return blobs[sha]

    return describe(
        {path: Change(entry(before.get(path)), entry(after.get(path))) for path in before | after},
        read,
        asset=lambda path: "/".join(path.split("/")[:2]) if path.startswith("skills/") else path,
        is_memory=lambda path: path.startswith("memory/"),
        renames=renames or {},
    )


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({}, {JAVA: "x", "skills/java-dev/a.sh": "y", ".syncd/roots/r": "z"}, "Add skill java-dev"),
        ({JAVA: "x"}, {}, "Remove skill java-dev"),
        ({JAVA: "x\n"}, {JAVA: "x\n## Tests\n- Prefer **records**\n"}, "Update skill java-dev: Prefer records"),
        ({}, {"skills/java-dev/bin/a.sh": "y"}, "Update skill java-dev: add bin/a.sh"),
        ({MEMORY: "- x"}, {MEMORY: "- x\n\n## 2026-01-02\n- 10:30 use JUnit 5\n"}, "memory: use JUnit 5"),
        ({MEMORY: "- x\n- old fact\n"}, {MEMORY: "- x\n"}, "memory: remove old fact"),
        ({MEMORY: "- x\n"}, {MEMORY: "- x\r\n"}, "Update MEMORY.md"),
        ({}, {"memory/t.md": "---\nname: t\n---\nLong story", MEMORY: "- [Tests](t.md) first"}, "memory: Tests first"),
        (
            {},
            {"memory/evolution.md": "🕳️ 💡 🧭 legend\n- 🕳️ a\n  💡 detail\n- 🕳 b\n### 🧭 c\n"},
            "evolution.md: 2 pitfalls, 1 decision review",
        ),
        ({}, {JAVA: "x", MEMORY: "- likes tea"}, "Add skill java-dev; memory: likes tea"),
        ({"r/a.json": "1", "r/b": "2"}, {"r/a.json": "3"}, "Update a.json; remove b"),
        ({"r/a.json": "1"}, {"r/a.json": "private"}, "Update a.json"),
        ({}, {".syncd/aside/1": "x"}, "Set a version aside"),
    ],
)
def test_the_subject_says_what_changed(before, after, expected):
    assert subject(before, after) == expected


def test_a_rename_is_one_change():
    new = "skills/java/SKILL.md"
    assert subject({JAVA: "x"}, {new: "x"}, {JAVA: new}) == "Rename skill java-dev to java"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_any_encoding_is_read(encoding):
    assert (
        subject({MEMORY: "# 记忆\r\n"}, {MEMORY: "# 记忆\r\n- 使用中文\r\n"}, encoding=encoding) == "memory: 使用中文"
    )


def test_a_large_change_is_counted_without_reading():
    reads = []
    after = {f"skills/s{n}/SKILL.md": "x" for n in range(1200)} | {f"memory/{n}.md": "y" for n in range(9)}
    assert subject({}, after, reads=reads) == "Add 1,200 skills and 9 memory files"
    assert reads == []
