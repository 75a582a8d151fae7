"""Changes a remote as a web editor or a hostile machine would, with git's plumbing and none of syncd's checks."""

import os
import subprocess
from typing import NamedTuple

from tests.support import git


class Raw(NamedTuple):
    mode: str
    content: str


def link(target):
    return Raw("120000", target)


def _write(remote, kind, data):
    command = ["git", "--git-dir", remote, "hash-object", "-w", "--literally", "-t", kind, "--stdin"]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout.decode().strip()


def _edit(remote, tree, edits):
    lines = git("--git-dir", remote, "ls-tree", "-z", tree).split("\0") if tree else []
    entries = {name: (facts.split()[0], facts.split()[2]) for facts, _, name in (x.partition("\t") for x in lines if x)}
    for name in {parts[0] for parts in edits}:
        if inner := {parts[1:]: value for parts, value in edits.items() if parts[0] == name and parts[1:]}:
            entries[name] = ("40000", _edit(remote, entries.get(name, (None, None))[1], inner))
        elif (value := edits[name,]) is None:
            del entries[name]
        else:
            mode, content = value if isinstance(value, Raw) else ("100644", value)
            entries[name] = (mode, content if mode == "160000" else _write(remote, "blob", os.fsencode(content)))
    ordered = sorted(entries.items(), key=lambda item: (item[0] + "/" * item[1][0].endswith("40000")).encode())
    records = (f"{mode.lstrip('0')} {name}\0".encode() + bytes.fromhex(sha) for name, (mode, sha) in ordered)
    return _write(remote, "tree", b"".join(records))


def push_by_hand(remote, edits, branch="main", orphan=False):
    """Keys are paths, or tuples of names. None deletes."""
    if not (remote / "HEAD").exists():
        git("init", "-q", "--bare", f"--initial-branch={branch}", remote)
    head = git("--git-dir", remote, "rev-parse", "-q", "--verify", branch, check=False)
    split = {tuple(path.split("/")) if isinstance(path, str) else path: value for path, value in edits.items()}
    parents = ["-p", head] if head and not orphan else []
    commit = git("--git-dir", remote, "commit-tree", *parents, "-m", "By hand", _edit(remote, head, split))
    git("--git-dir", remote, "update-ref", f"refs/heads/{branch}", commit)
    return commit
