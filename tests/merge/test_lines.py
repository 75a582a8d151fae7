import random
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncd.merge.matching import differences
from syncd.merge.text import combine, combine_all, merge_text


def text(lines):
    return "".join(f"{line}\n" for line in lines).encode()


def merge(base, ours, theirs):
    return merge_text("s/run.py", text(base), text(ours), text(theirs), memory=False).data


def edited(rng, lines, tag):
    lines = list(lines)
    for number in range(rng.randint(1, 3)):
        at = rng.randint(0, len(lines))
        new = [f"{tag} {number} {n}" for n in range(rng.randint(0, 3))]
        lines[at : at + rng.randint(0, 2)] = new + [""] * (bool(new) and rng.random() < 0.2)
    return lines


def test_it_agrees_with_git_wherever_git_merges_cleanly(tmp_path):
    clean = 0
    for seed in range(300):
        rng = random.Random(seed)
        base = [rng.choice(["", "}"]) if n % 4 == 3 else f"line {n}" for n in range(rng.randint(5, 40))]
        ours, theirs = edited(rng, base, "ours"), edited(rng, base, "theirs")
        for name, lines in (("ours", ours), ("base", base), ("theirs", theirs)):
            (tmp_path / name).write_bytes(text(lines))
        git = subprocess.run(["git", "merge-file", "-p", "ours", "base", "theirs"], cwd=tmp_path, capture_output=True)
        if git.returncode == 0:
            clean += 1
            assert merge(base, ours, theirs) == git.stdout, seed
    assert clean > 100


@given(st.lists(st.sampled_from(["a", "b", "c", "d", ""])), st.lists(st.sampled_from(["a", "b", "c", "e", ""])))
def test_hunks_turn_the_old_lines_into_the_new(old, new):
    lines = list(old)
    for hunk in reversed(differences(old, new)):
        lines[hunk.start : hunk.end] = new[hunk.new_start : hunk.new_end]
    assert lines == new


def test_a_large_repetitive_file_still_merges():
    base = ["tick", "tock", ""] * 10_000
    assert merge(base, ["a", *base, "z"], [*base[:9000], "b", *base[9000:]]) == text(
        ["a", *base[:9000], "b", *base[9000:], "z"]
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "both"),
    [("Xbc", "aYc", "XYc"), ("abX", "abcY", "abXY"), ("XYc", "aYc", "XYc"), ("ac", "ac", "ac"), ("ac", "abX", "aX")],
)
def test_different_lines_merge_even_when_adjacent(ours, theirs, both):
    assert merge("abc", ours, theirs) == text(both)


@pytest.mark.parametrize(
    ("ours", "theirs", "both"),
    [("aXc", "aYc", "aYXc"), ("abcX", "abcY", "abcYX"), ("ac", "aYc", "aYc"), ("abXY", "abcY", "abcYXY")],
)
def test_a_clash_is_a_conflict_that_combine_settles(ours, theirs, both):
    assert merge("abc", ours, theirs) is None
    assert combine("s/run.py", text("abc"), text(ours), text(theirs)) == text(both)


def test_text_about_conflict_markers_is_ordinary_text():
    base = ["<<<<<<< HEAD", "=======", ">>>>>>> topic"]
    assert merge(base, ["a", *base], [*base, "b"]) == text(["a", *base, "b"])


@pytest.mark.parametrize("path", ["s/run.py", "s/SKILL.md", "MEMORY.md"])
def test_combining_several_conflicts_keeps_a_line_that_only_a_conflict_took_out(path):
    added, displaced = (text("abz"), text("aXbz")), (text("aXbz"), text("abzY"))
    for others in ([added, displaced], [displaced, added]):
        assert combine_all(path, text("abzQ"), others).split().count(b"X") == 1
    assert b"X" not in combine_all(path, text("aXbzQ"), [displaced]).split()
