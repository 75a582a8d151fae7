"""The files in which syncd keeps what it knows are lost or damaged. Its git repositories stay whole."""

import shutil

from tests.convergence.upsets import damage

_NOT_STATE = ("config.yaml", "displaced")


def delete_state(world, node, rng):
    for path in _choose(world, node, rng):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    _carry_on(world, node)


def cut_state(world, node, rng):
    for path in _files(_choose(world, node, rng)):
        damage.cut(path, rng.choice([0, rng.randrange(path.stat().st_size or 1)]))
    _carry_on(world, node)


def garble_state(world, node, rng):
    for path in _files(_choose(world, node, rng)):
        damage.garble(path, rng)
    _carry_on(world, node)


def unplug_disk_and_lose_state(world, node, rng):
    """What is left of a backup disk is its empty mount point, which a new backup folder looks just like."""
    mount = node.disk.home / world.new_name("usb")
    mount.mkdir()
    node.call("destination", "add", mount.name, mount, "--folder", "--yes", code=0)
    node.online = True
    world.sync(node)
    shutil.rmtree(mount)
    mount.mkdir()
    lose_state(world, node, rng)
    report = node.backup()
    world.check_promises(node, report)
    world.check_uncovered(node, report, mount.name)
    node.call("destination", "remove", mount.name, code=0)


def lose_state(world, node, rng):
    rng.choice([delete_state, cut_state, garble_state])(world, node, rng)


def _choose(world, node, rng):
    """All of it, some of its files and folders, or one file. They are found by listing, so none is overlooked."""
    node.stop_daemon()
    data = node.machine.data
    parts = [path for path in sorted(data.iterdir()) if path.name not in _NOT_STATE and not _is_lock(path)]
    parts = [path / "syncd" if path.suffix == ".git" else path for path in parts]
    parts = [path for path in parts if _files([path])]
    if not parts:
        return []
    chosen = rng.choice([parts, [path for path in parts if rng.random() < 0.5], [rng.choice(_files(parts))]])
    world.tell(" ".join(str(path.relative_to(data)) for path in chosen))
    return chosen


def _files(paths):
    found = [each for path in paths for each in (path, *sorted(path.rglob("*")))]
    return [path for path in found if path.is_file() and not _is_lock(path) and not _is_in_repository(path)]


def _is_lock(path):
    return path.name.endswith("lock")


def _is_in_repository(path):
    return any(folder.suffix == ".git" and folder / "syncd" not in path.parents for folder in path.parents)


def _carry_on(world, node):
    world.doubt(node)
    if node.encrypted:  # the key may be among what was lost
        world.may_split(node)
        world.check_promises(node, node.backup())
        node.call("key", "unlock", code=0)
