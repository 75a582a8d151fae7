"""The daemon, `backup`, `verify`, `status` and `doctor` never disagree about one state at one depth."""

import contextlib
import json
import os
import queue
import shutil
from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from syncd.daemon.network_worker import NetworkWorker
from syncd.daemon.timers import Job
from syncd.places import Places
from syncd.roots.given import Given
from syncd.workspace import Workspace
from tests.remote_edits import push_by_hand
from tests.support import InProcess, damage, fake_token, skill

SETUPS = [(), ("default",), ("remote",), ("folder",), ("remote", "folder"), ("remote", "mirror", "default")]


def damage_a_blob_that_no_default_folder_gets(a):
    sha = a.git("rev-parse", "main:extra/only.txt")
    (loose := a.store / "objects" / sha[:2] / sha[2:]).chmod(0o644)
    loose.write_bytes(b"rot")


def push_a_forbidden_path(a):
    push_by_hand(a.home / "remote.git", {"claude/skills/.GIT/config": "x"})


TROUBLES = {
    "an edit": (None, lambda a: a.append("work/memory/MEMORY.md", "- more\n")),
    "a secret": (None, lambda a: a.write("work/memory/token.md", fake_token())),
    "a broken skill": (None, lambda a: a.write(".claude/skills/s0/SKILL.md", "no frontmatter\n")),
    "many deletions": (None, lambda a: [shutil.rmtree(a.skills / f"s{number}") for number in (1, 2, 3)]),
    "an emptied memory": (None, lambda a: a.write("work/memory/MEMORY.md", "")),
    "a missing root": (None, lambda a: shutil.rmtree(a.home / "extra")),
    "a link out": (None, lambda a: (a.skills / "out").symlink_to(a.write("outside/a.txt", "a"))),
    "a dropped folder": (None, lambda a: a.write(".claude/skills/s4/docs/pyvenv.cfg", "")),
    "a damaged store": (None, damage_a_blob_that_no_default_folder_gets),
    "a forbidden path": ("remote", push_a_forbidden_path),
    "a remote gone": ("remote", lambda a: (a.home / "remote.git").rename(a.home / "gone.git")),
    "a damaged mirror": ("mirror", lambda a: damage(a.home / "mirror.git")),
    "a disk unplugged": ("folder", lambda a: (a.home / "disk").rename(a.home / "unplugged")),
}


def set_up(home, setup):
    a = InProcess(home, "a")
    for number in range(5):
        a.write(f".claude/skills/s{number}/SKILL.md", skill(f"s{number}"))
    a.write(".claude/skills/s4/docs/guide.md", "Guide.\n")
    a.write("work/memory/MEMORY.md", "- first\n")
    a.call("add", a.write("extra/only.txt", "only here\n").parent)
    if "default" in setup:
        (home / "work/superagent-backup").mkdir()
        a.env["MEMORY_DIR"] = str(home / "work/memory")
    else:
        a.call("add", home / "work/memory")
    for name in ("remote", "mirror"):
        if name in setup:
            a.call("destination", "add", name, home / f"{name}.git")
    if "folder" in setup:
        a.call("destination", "add", "folder", home / "disk", "--folder")
    a.call("backup")
    return a


def daemons_verdict(a, job):
    reports, places = queue.SimpleQueue(), Places.find(a.env)
    with mock.patch.dict(os.environ, a.env), contextlib.chdir(a.home), Workspace(places) as workspace:
        worker = NetworkWorker(workspace, Given.read(places), 3600, reports.put, lambda job: None)
        worker.request(job=job)
        worker.start()
        verdict = reports.get(timeout=60).verdict
        worker.request(stop=True)
        worker.join()
    return verdict


def verdict_of(a, front, deep):
    if front == "daemon":
        return daemons_verdict(a, Job.DRILL if deep else Job.BACKUP)
    flags = ["--deep"] if deep and front == "backup" else []
    return json.loads(a.call(front, *flags, "--json", code=None).stdout)["verdict"]


@pytest.mark.hypothesis
@settings(max_examples=max(8, settings.default.max_examples // 50))
@given(
    setup=st.sampled_from(SETUPS),
    troubles=st.lists(st.sampled_from(list(TROUBLES)), max_size=3, unique=True),
    first=st.sampled_from(["daemon", "backup"]),
    others=st.permutations(["daemon", "backup", "verify", "status", "doctor"]),
    deep=st.booleans(),
)
@example(
    setup=("default",),
    troubles=["a damaged store"],
    first="daemon",
    others=["verify", "status", "doctor", "backup"],
    deep=True,
)
def test_every_front_gives_the_same_verdict(tmp_path_factory, setup, troubles, first, others, deep):
    """The first front saves what can be saved, which leaves one state for all of them to judge."""
    a = set_up(tmp_path_factory.mktemp("agreement"), setup)
    met = [name for name, (needs, _) in TROUBLES.items() if name in troubles and needs in (None, *setup)]
    for name in met:
        TROUBLES[name][1](a)
    if "a damaged store" in met and {"remote", "folder"} & {*setup}:
        a.call("doctor", code=None)  # nothing else reads back a store that a destination stands in for
    verdicts = [(front, verdict_of(a, front, deep)) for front in (first, *others)]
    assert len({verdict for _, verdict in verdicts}) == 1, verdicts
    assert (verdicts[0][1] == "OK") == ({*met} <= {"an edit"})
