"""`make run`: backs up this machine's agent folders or, if there are none, shows backup and restore on examples/."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SYNCD = [sys.executable, "-m", "syncd"]
NOTHING = "nothing-to-back-up"
EXAMPLES = Path(__file__).resolve().parent


def finds_nothing():
    status = subprocess.run([*SYNCD, "status", "--json"], capture_output=True, text=True)
    if status.returncode:
        return False  # the backup will say what is wrong
    report = json.loads(status.stdout)
    return not report["roots"] and not report["unsaved"] and {each["code"] for each in report["problems"]} <= {NOTHING}


def run_in(home, *args):
    home.mkdir(exist_ok=True)
    print(f"\n{home.name}$ syncd {' '.join(args)}", flush=True)
    env = {name: os.environ[name] for name in ("PATH", "LANG", "TERM", "NO_COLOR") if name in os.environ}
    env |= {"HOME": str(home), "SYNCD_HOME": str(home / ".syncd")}
    if code := subprocess.run([*SYNCD, *args], env=env, cwd=home).returncode:
        sys.exit(code)


def contents(home):
    paths = (path for folder in (".claude", "memory") for path in (home / folder).rglob("*") if path.is_file())
    return {path.relative_to(home): (path.read_bytes(), os.access(path, os.X_OK)) for path in paths}


def demonstrate(folder):
    old, new = folder / "old-laptop", folder / "new-laptop"
    shutil.copytree(EXAMPLES / "skills", old / ".claude/skills")
    shutil.copytree(EXAMPLES / "memory", old / "memory")
    run_in(old, "backup", "--memory-dir", "~/memory", "--backup-root", "../disk")
    run_in(new, "restore", "../disk", "--yes")
    if contents(new) != contents(old):
        sys.exit("The restored files differ from the originals.")
    print(f"\nAll {len(contents(new))} restored files are identical to the originals.")
    run_in(old, "backup", "--backup-root", "../disk", "--deep")


if __name__ == "__main__":
    if not finds_nothing():
        sys.exit(subprocess.run([*SYNCD, "backup"]).returncode)
    print("No agent folders were found on this machine. Here are backup and restore on examples/, in throw-away homes.")
    with tempfile.TemporaryDirectory(prefix="syncd-demo-") as scratch:
        demonstrate(Path(scratch))
