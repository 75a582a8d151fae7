"""Seeded test data: skills of four Markdown files, with a median of 8 KB and a mean of 10 KB a file."""

import functools
import itertools
import math
import random
from pathlib import Path

FILES_PER_SKILL = 4


@functools.cache
def _lines():
    """Words with a natural spread of frequencies, so that the text compresses about as well as prose."""
    rng = random.Random(0)
    letters, weights = "etaoinshrdlcumwfgypbvk", [1 / (rank + 4) for rank in range(22)]
    words = ["".join(rng.choices(letters, weights, k=rng.randint(2, 4 + min(rank // 40, 6)))) for rank in range(6000)]
    spread = list(itertools.accumulate(1 / (rank + 1.5) ** 1.15 for rank in range(len(words))))
    starts = ("", "", "", "- ", "- ", "1. ", "\n## ", "\n")
    return [
        rng.choice(starts) + " ".join(rng.choices(words, cum_weights=spread, k=rng.randint(6, 20))).capitalize() + ".\n"
        for _ in range(100_000)
    ]


def text(rng, size):
    return "".join(rng.choices(_lines(), k=max(size // 62, 1)))


def make_tree(folder, files, seed=1):
    """Fills a folder of skills. Returns the files' paths."""
    rng, paths = random.Random(seed), []
    for number in range(files):
        name, page = f"skill-{number // FILES_PER_SKILL:05}", number % FILES_PER_SKILL
        body = text(rng, int(rng.lognormvariate(math.log(8000), 0.7)))
        if page == 0:
            body = f"---\nname: {name}\ndescription: Explains topic {number}. Use when it comes up.\n---\n\n{body}"
        path = Path(folder, name, f"notes-{page}.md" if page else "SKILL.md")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(body)
        paths.append(path)
    return paths
