"""Times each screen of the page in Chromium, on 2,000 skills and 10,000 commits.

    python -m benchmarks.page [--shared] [--keep FOLDER]

With `--shared` all four agents share every skill, which adds 4,000 links.
The data takes minutes to build, so `--keep` leaves it in a folder, or uses what is there. It exits 1 if the median of a
screen misses the target.
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode, urljoin

from benchmarks.harness import SYNCD
from benchmarks.page_data import COMMITS, MEMORY, RETIRED, SKILL, SKILLS, build
from tests.support import Machine
from tests.ui.browser import chromium

RUNS = 7
TARGET_SECONDS = 0.5


def screens(machine):
    """Each with its route, its query, and a text that only the true screen has."""
    in_project = next(path for path in machine.stored() if path.startswith("projects/"))
    project = "/".join(in_project.split("/")[:2])
    task = machine.git("rev-list", "-1", "--grep=Syncd-Range", "main")
    largest = machine.git("rev-list", "-1", "--grep=^Share", "main") or machine.git(
        "rev-list", "--max-parents=0", "main"
    )
    return {
        "home": ("/", {}, "laptop"),
        "history": ("/history", {}, "Follow team"),
        "history of an old machine": ("/history", {"machine": RETIRED}, RETIRED),
        "history with no match": ("/history", {"machine": "nobody"}, "No change matches"),
        "history of a skill": ("/history", {"skill": SKILL}, SKILL),
        "history of a project": ("/history", {"project": project}, in_project),
        "a task": ("/history/change", {"commit": task}, ".md"),
        "a change of every skill": ("/history/change", {"commit": largest}, "skill-00000"),
        "conflicts": ("/conflicts", {}, "Conflicts"),
        "memory": ("/memory", {}, "MEMORY.md"),
        "memory of 500 lines": ("/memory", {"path": MEMORY}, RETIRED),
        "search": ("/memory", {"q": machine.read("notes/MEMORY.md").split()[-1]}, "MEMORY.md"),
        "skills": ("/skills", {}, "skill-00000"),
        "a skill": ("/skills/one", {"name": SKILL}, "Explains topic"),
        "a review": ("/skills/review", {"source": "team"}, "example.com"),
    }


@contextlib.contextmanager
def served(machine):
    command = [SYNCD, "ui", "--no-open", "--port", "0"]
    with subprocess.Popen(command, env=machine.env, cwd=machine.home, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def visit(page, url, expected):
    """The seconds until it has loaded."""
    page.goto("about:blank")
    start = time.perf_counter()
    answer = page.goto(url)
    seconds = time.perf_counter() - start
    assert answer.ok and expected in page.inner_text("main"), page.inner_text("main")[:2000]
    return seconds


def report(machine):
    """Says whether a target was missed."""
    missed = False
    with served(machine) as address, chromium() as browser:
        page = browser.new_page()
        page.request.get(address.replace("/?", "/pulse?"))  # for the cookie alone, so that no screen has been read yet
        for name, (route, query, expected) in screens(machine).items():
            url = urljoin(address, f"{route}?{urlencode(query)}")
            first, *later = (visit(page, url, expected) for _ in range(1 + RUNS))
            missed |= (median := statistics.median(later)) >= TARGET_SECONDS
            print(f"{name:28} median {median:.2f} s  first {first:.2f} s", flush=True)
    return missed


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    parser.add_argument("--shared", action="store_true")
    keep = (options := parser.parse_args()).keep
    with contextlib.nullcontext(keep) if keep else tempfile.TemporaryDirectory(prefix="syncd-bench-") as folder:
        machine, done = Machine(Path(folder, "laptop").resolve(), "laptop"), Path(folder, f"built-{options.shared}")
        if not done.exists():
            if any(machine.home.iterdir()):
                parser.error(f"{machine.home} is not empty, and is no finished build; give another folder")
            build(machine, options.shared)
            done.touch()
        print(f"{SKILLS:,} skills, {COMMITS:,} commits, {RUNS} later visits each, target {TARGET_SECONDS} s")
        return int(report(machine))


if __name__ == "__main__":
    sys.exit(main())
