import pytest
import yaml

from syncd.merge.text import combine, merge_text


def page(fields, body="Body\n"):
    return f"---\n{fields}---\n{body}".encode()


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "both"),
    [
        ("a: 1\nb:  '2' # why\n", "a: 9\nb:  '2' # why\n", "a: 1\nb:  '8' # why\n", "a: 9\nb:  '8' # why\n"),
        ("a: 1\n", "a: 1\nb: 2\n", "a: 1\nc: 3\n", "a: 1\nc: 3\nb: 2\n"),
        ("a: 1\n", "b: 2\na: 1\n", "a: 1\nb: 2\n", "a: 1\nb: 2\n"),
        ("a: 1\nb: 2\n", "b: 2\na: 1\n", "a: 5\nb: 2\n", "b: 2\na: 5\n"),
        ("a: 1\nb: 2\n", "b: 2\n", "a: 1\nb: 3\n", "b: 3\n"),
        ("m:\n  a: 1\n", "m:\n  a: 1\n  b: 2\n", "m:\n  a: 1\n  c: 3\n", "m:\n  a: 1\n  c: 3\n  b: 2\n"),
        ("t:\n- x\n- y\n", "t:\n- y\n- a\n", "t:\n- x\n- y\n- b\n", "t:\n- y\n- b\n- a\n"),
    ],
)
def test_frontmatter_merges_key_by_key(base, ours, theirs, both):
    merged = merge_text("s/SKILL.md", page(base), page(ours), page(theirs), memory=False)
    assert (merged.data, merged.conflict) == (page(both), False)


@pytest.mark.parametrize("form", ["modified: {}\n", "metadata:\n  modified: '{}'\n"])
def test_the_later_stamp_wins_whatever_its_time_zone(form):
    old, earlier, later = (form.format(f"2026-01-0{t}") for t in ("1", "2T15:00:00+08:00", "2T09:00:00Z"))
    for ours, theirs in ((earlier, later), (later, earlier)):
        merged = merge_text("m/t.md", page(old), page(ours, "Body\n- a\n"), page(theirs, "Body\n- b\n"), memory=True)
        assert (merged.data, merged.conflict) == (page(later, "Body\n- b\n- a\n"), False)


def test_a_key_changed_twice_is_a_conflict_that_leaves_valid_yaml():
    versions = [page(f"description: {word}\n") for word in ("old", "ours", "theirs")]
    assert merge_text("s/SKILL.md", *versions, memory=False).data is None
    merged = merge_text("m/t.md", *versions, memory=True)
    assert merged.conflict
    assert merged.data == combine("s/SKILL.md", *versions) == page("description: ours\n# description: theirs\n")
    assert yaml.safe_load(merged.data.split(b"---")[1]) == {"description": "ours"}


def test_frontmatter_added_on_one_side_stays_on_top():
    merged = merge_text("m/t.md", b"- x\n", page("a: 1\n", "- x\n"), b"- b\n- x\n", memory=True)
    assert merged.data == page("a: 1\n", "- b\n- x\n")
