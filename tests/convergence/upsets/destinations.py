"""A destination hangs, refuses, or loses its newest files. Work goes on, and then it is mended."""

import contextlib
import shutil

from tests.convergence.disk import MEMORY
from tests.convergence.edits import content
from tests.convergence.ledger import Act, require
from tests.convergence.remote import ORIGIN
from tests.hangs import copy_in, set_timeout, stuck
from tests.support import git

_REFUSES_ALL = "echo closed for the day; exit 1"
_REFUSES_A_FILE = """
while read old new ref; do
    git rev-list --objects $new --not --all 2>/dev/null | grep unwelcome && exit 1
done
exit 0"""


def remote_hangs(world, node, rng):
    with _impatient(node), stuck(world.remote.path):
        _expect_failure(world, node, rng, ORIGIN, "timeout")


def folder_hangs(world, node, rng):
    with _folder(world, node) as folder, _impatient(node), stuck(copy_in(folder)):
        _expect_failure(world, node, rng, folder.name, "timeout")


def remote_refuses_every_push(world, node, rng):
    with _folder(world, node), _hook(world, _REFUSES_ALL):
        _expect_failure(world, node, rng, ORIGIN, "push-refused")


def remote_refuses_a_file(world, node, rng):
    """A backup folder takes the commits that are later written again, and another machine pushes meanwhile."""
    path, other = f"{MEMORY}/{world.new_name('unwelcome')}.md", rng.choice(world.nodes)
    with _folder(world, node), _hook(world, _REFUSES_A_FILE):
        if world.sync(node):
            return False
        world.write(node, Act.CREATE, {}, {path: (content(rng, path), False)})
        if not world.encrypted:  # a host sees nothing of a vault's files
            report = _expect_failure(world, node, rng, ORIGIN)
            require(any(path in each["message"] for each in report["problems"]), f"a refused file is not named: {path}")
        if other is not node:
            world.perform("append", other, rng)
            world.sync(other)
        if path in node.disk.paths():
            world.write(node, Act.DELETE, {path: node.disk.read(path)}, {})
        world.sync(node)
    return True


def remote_takes_only_small_pushes(world, node, rng):
    """Every file fits, and the backlog does not."""
    for _ in range(3):
        path = f"{MEMORY}/{world.new_name('noise')}.bin"
        world.write(node, Act.CREATE, {}, {path: (b"\0" + rng.randbytes(150_000), False)})
        if rng.random() < 0.7:
            world.save(node)
    git("--git-dir", world.remote.path, "config", "receive.maxInputSize", 300_000)
    node.online = True
    world.sync(node)
    git("--git-dir", world.remote.path, "config", "--unset", "receive.maxInputSize")


def remote_loses_its_newest_files(world, node, rng):
    """Either its branch goes back with them, or it names a commit that is gone."""
    remote, node.online = world.remote.path, True
    world.sync(node)
    head = git("--git-dir", remote, "rev-parse", "main")
    if not (lost := _written_by_a_backup(world, node, rng, remote)):
        return False
    if rng.random() < 0.5:
        git("--git-dir", remote, "update-ref", "refs/heads/main", head)
    for path in lost:
        path.unlink()
    _expect_failure(world, node, rng, ORIGIN)
    shutil.rmtree(remote)
    git("init", "-q", "--bare", remote)
    world.check(node, node.call("sync", "--republish"))
    return True


def folder_loses_its_newest_files(world, node, rng):
    with _folder(world, node) as folder:
        if world.sync(node):
            return False
        before = node.disk.files()
        if not (lost := _written_by_a_backup(world, node, rng, copy_in(folder))):
            return False
        for path in (lost := rng.sample(lost, rng.randint(1, len(lost)))):
            path.unlink()
        report, files = world.remote.read_out(folder)
        require(report["verdict"] == "PARTIAL", f"{report['verdict']} from half a copy")
        whole = node.disk.files() if all(path.suffix == ".idx" for path in lost) else before  # a pack needs no index
        require(files == whole, "half a copy restores other files than its newest whole backup")
        if not world.sync(node):
            require(world.remote.read_out(folder)[1] == node.disk.files(), "a false OK: the folder is not mended")
    return True


def _expect_failure(world, node, rng, name, code=None):
    node.online = True
    path = f"{MEMORY}/{world.new_name('meanwhile')}.md"
    world.write(node, Act.CREATE, {}, {path: (content(rng, path), False)})
    world.may_split(node)
    report = node.backup()
    world.check_promises(node, report)
    world.check_uncovered(node, report, name, code)
    is_held = any(each["path"].startswith(MEMORY) for each in report["problems"])
    require(is_held or path in node.stored(), f"not saved on {node.name} while {name} fails: {path}")
    return report


def _written_by_a_backup(world, node, rng, repository):
    """The object files of one more backup, if that moved the branch."""
    before, head = set(repository.glob("objects/*/*")), git("--git-dir", repository, "rev-parse", "main")
    world.perform("append", node, rng)
    world.sync(node)
    after = set(repository.glob("objects/*/*"))
    is_usual = before <= after and head != git("--git-dir", repository, "rev-parse", "main")  # and not repacked
    return sorted(after - before) if is_usual else []


@contextlib.contextmanager
def _folder(world, node):
    folder, node.online = node.disk.home / world.new_name("usb"), True
    node.call("destination", "add", folder.name, folder, "--folder", "--yes", code=0)
    world.sync(node)
    yield folder
    node.call("destination", "remove", folder.name, code=0)
    shutil.rmtree(folder)


@contextlib.contextmanager
def _impatient(node):
    config = node.machine.config.read_bytes()
    set_timeout(node.machine, 1)
    yield
    node.machine.config.write_bytes(config)


@contextlib.contextmanager
def _hook(world, script):
    hook = world.remote.path / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(0o755)
    yield
    hook.unlink()
