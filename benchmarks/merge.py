"""Times merges of 1 MB of memory, and of trees with many changes. Run: python benchmarks/merge.py"""

from __future__ import annotations

import random
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

from syncd.merge.text import merge_text
from syncd.merge.trees import reconcile
from syncd.model import FILE, Change, Entry

RUNS = 7
MEGABYTE = 1_000_000
WORDS = ["build", "cache", "deploy", "retry", "schema", "token", "branch", "review", "timeout", "fixture"]


def notes(rng: random.Random) -> list[str]:
    lines, size = [], 0
    while size < MEGABYTE:
        number = len(lines)
        lines.append(
            f"\n## Topic {number}\n" if number % 25 == 0 else f"- {number} {' '.join(rng.choices(WORDS, k=8))}\n"
        )
        size += len(lines[-1])
    return lines


def scattered(rng: random.Random, lines: list[str], who: str, additions: int) -> list[str]:
    lines = list(lines)
    for number in range(additions):
        lines.insert(rng.randrange(len(lines)), f"- {who} learnt thing {number}\n")
    return lines


def text_cases() -> Iterator[tuple[str, Callable[[], object]]]:
    rng = random.Random(1)
    base = notes(rng)
    alike = rng.choices([f"- {word} finished with no errors and nothing more to report\n" for word in WORDS], k=17_000)
    appended = base, [*base, "- ours\n"], [*base, "- theirs\n"]
    cases = {
        "appends": appended,
        "200 scattered additions a side": (base, scattered(rng, base, "we", 200), scattered(rng, base, "they", 200)),
        "ten distinct lines, 200 a side": (alike, scattered(rng, alike, "we", 200), scattered(rng, alike, "they", 200)),
        "no base": ([], *appended[1:]),
        "both sides shuffled": (base, rng.sample(base, len(base)), rng.sample(base, len(base))),
        "ten distinct lines, shuffled": (alike, rng.sample(alike, len(alike)), rng.sample(alike, len(alike))),
    }
    for name, versions in cases.items():
        yield name, partial(merge_text, "MEMORY.md", *("".join(lines).encode() for lines in versions), memory=True)
    windows = ("".join(lines).replace("\n", "\r\n").encode("utf-16") for lines in appended)
    yield "appends, UTF-16 and CRLF", partial(merge_text, "MEMORY.md", *windows, memory=True)
    mixed = ("".join(lines).replace("\n", "\r\n", 50).encode() for lines in appended)
    yield "appends, mixed line ends", partial(merge_text, "MEMORY.md", *mixed, memory=True)


def tree_cases() -> Iterator[tuple[str, Callable[[], object]]]:
    many = {f"skills/s{n // 10}/{n}.md": Change(None, Entry(FILE, f"{n:040x}")) for n in range(100_000)}
    one = {"memory/MEMORY.md": Change(None, Entry(FILE, "f" * 40))}
    merge = partial(
        reconcile,
        read=lambda _: b"",
        is_memory=lambda _: False,
        joining=lambda _: False,
        in_history=lambda *_: False,
        occupants=lambda _: (),
    )
    yield "100,000 new files against none", partial(merge, many, {})
    yield "100,000 new files against one", partial(merge, many, one)


def main() -> None:
    for name, run in (*text_cases(), *tree_cases()):
        times = []
        for _ in range(RUNS):
            start = time.process_time()
            run()
            times.append(time.process_time() - start)
        print(f"{name:<34}{statistics.median(times) * 1000:7.0f} ms of CPU")


if __name__ == "__main__":
    main()
