"""Measures the SKILL.md gate: false alarms on published skills, and its speed.

    python benchmarks/validation.py CORPUS [--peer-python PYTHON]

CORPUS holds folders of skills and, optionally, frontmatter.jsonl: one object a line with a skill's `dir_name` and its
`head`, the text through the closing `---`. PYTHON is an interpreter that has `skills-ref` installed.
Exits 1 when a target is missed.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from syncd.checks.secrets import find_secrets

SYNCD = [sys.executable, "-m", "syncd"]
SKILLS = 2000
PEER = """
import pathlib, sys, skills_ref
for folder in pathlib.Path(sys.argv[1]).iterdir():
    skills_ref.validate(folder)
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--peer-python")
    options = parser.parse_args()
    corpus = options.corpus.resolve()
    texts = [path.read_bytes() for path in sorted(corpus.rglob("SKILL.md"))]
    if not texts:
        parser.error(f"{corpus} holds no SKILL.md")
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary)
        isolate(home)
        met = [false_alarms("folders", corpus)]
        if (corpus / "frontmatter.jsonl").exists():
            met.append(false_alarms("frontmatter.jsonl", unpack(corpus / "frontmatter.jsonl", home / "heads")))
        team = make_team(texts, home / "team")
        scanner_speed(corpus)
        met += [against_peer(team, options.peer_python), hook_speed(team)]
    return 0 if all(met) else 1


def isolate(home: Path) -> None:
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    os.environ.clear()
    os.environ.update(HOME=str(home), SYNCD_HOME=str(home / "syncd"), PATH=path, GIT_CONFIG_NOSYSTEM="1")
    (home / ".gitconfig").write_text("[user]\nname = bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n")


def report(text: str, met: bool) -> bool:
    print(f"{'met   ' if met else 'MISSED'}  {text}")
    return met


def write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def run(*command: str | Path, cwd: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def unpack(listing: Path, folder: Path) -> Path:
    for number, line in enumerate(listing.read_bytes().splitlines()):
        row = json.loads(line)
        write(folder / str(number) / "skills" / Path(row["dir_name"]).name / "SKILL.md", row["head"].encode())
    return folder


def false_alarms(label: str, folder: Path) -> bool:
    result = json.loads(subprocess.run([*SYNCD, "validate", "--json"], cwd=folder, capture_output=True).stdout)
    checked, findings = result["checked"], result["findings"]
    failed = len({found["path"] for found in findings if found["severity"] == "error"})
    secrets = sum(found["code"] == "secret" for found in findings)
    text = f"{label}: {failed} of {checked} skills have an error (at most 0.5%), {secrets} secrets (none)"
    met = report(text, failed <= checked * 0.005 and not secrets)
    kinds = Counter(kind[:2] for kind in {(found["severity"], found["code"], found["path"]) for found in findings})
    for (severity, code), number in kinds.most_common():
        print(f"{'':8}{severity:8} {code:24} {number:4}  {number / checked:.1%}")
    return met


def make_team(texts: list[bytes], team: Path) -> Path:
    for number, text in enumerate(islice(cycle(texts), SKILLS)):
        named = re.sub(rb"(?m)^name:.*", b"name: skill-%d" % number, text, count=1)
        write(team / f"skills/skill-{number}/SKILL.md", named)
    return team


def scanner_speed(corpus: Path) -> None:
    files = [path.read_bytes() for path in corpus.rglob("*.md")]
    rounds = []
    for _ in range(15):
        start = time.perf_counter()
        for data in files:
            find_secrets(data, "note.md")
        rounds.append(time.perf_counter() - start)
    print(f"{'':8}secret scanner: {sum(map(len, files)) / min(rounds) / 1e6:.0f} MB/s, best of {len(rounds)}")


def against_peer(team: Path, python: str | None) -> bool:
    ours, theirs = [], []
    for _ in range(3):
        ours.append(run(*SYNCD, "validate", cwd=team))
        if python:
            theirs.append(run(os.path.abspath(python), "-c", PEER, "skills", cwd=team))
    text = f"{SKILLS:,} skills: {statistics.median(ours):.2f} s"
    if not python:
        print(f"{'':8}{text}; not compared, as --peer-python was not given")
        return True
    ratio = statistics.median(theirs) / statistics.median(ours)
    return report(f"{text}, skills-ref {statistics.median(theirs):.2f} s, {ratio:.1f} times (at least 3)", ratio >= 3)


def hook_speed(team: Path) -> bool:
    for command in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Import"]):
        run("git", *command, cwd=team)
    run(*SYNCD, "hooks", "install", "git", cwd=team)
    with open(team / "skills/skill-0/SKILL.md", "a") as file:
        file.write("One more step.\n")
    run("git", "add", ".", cwd=team)
    seconds = statistics.median(run(team / ".git/hooks/pre-commit", cwd=team) for _ in range(15))
    return report(f"hook on one skill of {SKILLS:,}: {seconds:.3f} s, median of 15 (under 0.25)", seconds < 0.25)


if __name__ == "__main__":
    sys.exit(main())
