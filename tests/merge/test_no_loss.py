"""Seeded random edits of memory. Whatever happens, an added entry is there once and in one piece."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncd.merge.text import combine, merge_text

SEEDS = range(400)
FORMS = [
    "- {} noted\n",
    "- {} found\n  - status: done\n",
    "- {} needs\n  ```sh\n  # build\n  make\n  ```\n",
    "\n{} explained\nand checked\n\n",
    "\n{} runs with\n\n```\nmake\n\n- all\n```\n\n",
    "\n## {} topic\n- tests pass\n\n",
    "| {} | row |\n",
]


def merge(base, ours, theirs, path="MEMORY.md"):
    return merge_text(path, base.encode(), ours.encode(), theirs.encode(), memory=True).data.decode()


def entry(rng, forms=FORMS):
    return rng.choice(forms).format(f"<{rng.getrandbits(48):012x}>")


def name(text):
    return text[text.index("<") : text.index(">") + 1]


def changed(rng, base, removals):
    entries = list(base)
    for _ in range(rng.randint(1, 4)):
        at = rng.choice([len(entries), rng.randint(0, len(entries))])
        entries[at : at + (removals and rng.random() < 0.4)] = [entry(rng) for _ in range(rng.randint(0, 2))]
    return entries


@pytest.mark.parametrize("removals", [False, True])
def test_added_entries_stay_whole_and_single(removals):
    for seed in SEEDS:
        rng = random.Random(seed)
        base = [entry(rng) for _ in range(rng.randint(0, 6))]
        ours, theirs = changed(rng, base, removals), changed(rng, base, removals)
        merged = merge(*map("".join, (base, ours, theirs)))
        for each in {*base, *ours, *theirs}:
            kept = each not in base or (each in ours and each in theirs)
            assert merged.count(name(each)) == kept, seed
            # A line added under a heading may rightly come between that heading's lines.
            assert not kept or "##" in each or each.strip("\n") in merged, seed


@pytest.mark.parametrize("forms", [FORMS[:1], FORMS[:3], FORMS[:5], ["{} plain\n"]])
def test_machines_that_race_double_nothing(forms):
    for seed in SEEDS:
        rng = random.Random(seed)
        base = "".join(entry(rng, forms) for _ in range(rng.randint(0, 3)))
        pool = [entry(rng, forms) for _ in range(6)]
        ours, theirs = rng.sample(pool, rng.randint(1, 6)), rng.sample(pool, rng.randint(1, 6))
        merged = merge(base, base + "".join(ours), base + "".join(theirs))
        assert [merged.count(name(each)) for each in pool] == [each in ours + theirs for each in pool], seed


def test_edited_and_shared_lines_are_there_once():
    for seed in SEEDS:
        rng = random.Random(seed)
        base = [f"- base note {n}" for n in range(rng.randint(1, 8))]
        sides = []
        for who in ("ours", "theirs"):
            lines = [line + rng.choice(["", "", "", " fixed", f" by {who}"]) for line in base if rng.random() < 0.85]
            for new in rng.sample([f"- {who} note 1", f"- {who} note 2", "- shared note 1", "- shared note 2"], 2):
                lines.insert(rng.randint(0, len(lines)), new)
            sides.append(lines)
        merged = merge(*("\n".join(lines) + "\n" for lines in (base, *sides))).splitlines()
        wanted = {*sides[0], *sides[1]} - {line for line in base if not all(line in side for side in sides)}
        assert sorted(merged) == sorted(wanted), seed


LINES = st.lists(
    st.sampled_from(["", "- a", "- b", "  c", "# H", "## I", "```", "---", "k: v", "k: w", "§", "p", "| r |", "|-|"]),
    max_size=12,
)


@given(LINES, LINES, LINES, st.sampled_from(["MEMORY.md", "log.jsonl", "s/SKILL.md", "run.py"]))
def test_no_new_line_is_lost_from_any_jumble(base, ours, theirs, path):
    merged = combine(path, *("\n".join(lines).encode() for lines in (base, ours, theirs))).decode()
    for line in {*ours, *theirs} - {*base, "§", "---"}:
        assert line.strip() in merged
