"""The stand-in for an old git gives another version and is the real one otherwise."""

import os
import shutil

import pytest

pytestmark = pytest.mark.in_process


def pose_as(machine, version):
    script = f'[ "$1" = version ] && echo >> ~/asked && echo git version {version} && exit\n'
    program = machine.write("bin/git", f'#!/bin/sh\n{script}exec {shutil.which("git")} "$@"\n', 0o755)
    machine.env["PATH"] = f"{program.parent}{os.pathsep}{os.environ['PATH']}"


@pytest.mark.parametrize(
    "line", ["init remote.git", "backup", "restore remote.git", "status", "task start", "run", "doctor"]
)
def test_a_git_that_is_too_old_is_named_before_anything_is_changed(a, line):
    a.add_skill("one")
    pose_as(a, "2.28.0")
    result = a.call(*line.split(), code=0 if line == "status" else 1)
    assert "git 2.28.0 is too old: syncd needs 2.32 or later" in result.stdout + result.stderr
    assert not a.data.exists() and not (a.home / "remote.git").exists()


def test_git_is_asked_again_only_when_its_program_has_changed(a):
    a.add_skill("one")
    pose_as(a, "2.33.0")
    a.call("backup")
    a.call("backup")
    asked = a.read("asked")
    a.call("backup")
    assert a.read("asked") == asked
    pose_as(a, "2.9.5")
    assert a.json("log", code=1)["error"]["code"] == "git-too-old"
