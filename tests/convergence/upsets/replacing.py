"""Another folder takes a root's place."""

import os
import shutil

from tests.convergence.ledger import Act, is_within


def replace_by_copy(world, node, rng):
    """The same files, with all that is unsaved."""
    prefix = rng.choice(list(node.disk.roots))
    _replace(world, node, prefix, node.disk.files())


def replace_by_empty_folder(world, node, rng):
    return _fall_back(world, node, rng, {})


def replace_by_old_copy(world, node, rng):
    """As from another backup tool."""
    return _fall_back(world, node, rng, rng.choice(world.old_copies))


def _fall_back(world, node, rng, files):
    """All was saved and nobody meant to undo it, so the oracle is told nothing, and a hold is ended by `restore`."""
    node.online = True
    if world.sync(node):
        return False
    current = node.disk.files()
    prefixes = [prefix for prefix in node.disk.roots if _within(prefix, current) != _within(prefix, files)]
    if not prefixes:
        return False
    _replace(world, node, rng.choice(prefixes), files)
    world.ledger.newest.pop(node.name, None)
    if world.sync(node):
        expected = {*current, *node.disk.paths()}
        node.call("restore")
        for path in set(node.disk.paths()) - expected:  # it also puts back the last day's deletions
            world.ledger.touch(node.name, Act.REVIVE, [path])
    return True


def _replace(world, node, prefix, files):
    """The new folder is made first, so that it cannot get the inode of the old one."""
    real = os.path.realpath(node.disk.roots[prefix])
    new = node.disk.home / "new"
    new.mkdir()
    shutil.rmtree(real)
    new.rename(real)
    node.disk.change({}, _within(prefix, files))
    world.tell(prefix)
    world.doubt(node)


def _within(prefix, files):
    return {path: file for path, file in files.items() if is_within(path, prefix)}
