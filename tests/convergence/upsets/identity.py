"""A data folder turns up in other surroundings. The same folder keeps its id, and a copy gets a new one."""

import copy
import shutil

from tests.convergence.ledger import require


def switch_system(world, node, rng):
    """One home, used from the host and from a container. That is no cause to doubt the base."""
    before = _saved_id(world, node)
    world.perform(rng.choice(["edit_line", "delete_lines"]), node, rng)
    node.boot("container" if node.system == "host" else "host")
    world.sync(node)
    require(node.id() == before, f"a new id for {node.name} in the same data folder")


def move_home(world, node, rng):
    """The home is copied to a new computer with all that is unsaved, and the old one is wiped."""
    old = node.disk.home
    node.stop_daemon()
    node.disk = _copy_of(world, node)
    shutil.rmtree(old)
    node.boot("host")
    world.doubt(node)


def clone_home(world, node, rng):
    """Both go on. The original syncs first, or its unsaved edits would be made twice."""
    if not node.online or world.sync(node):
        return False
    clone = world.admit(_copy_of(world, node))
    world.doubt(clone)
    for each in (node, clone):
        world.perform(rng.choice(["append", "delete_lines"]), each, rng)
    require(_saved_id(world, clone) != node.id(), f"{clone.name} has the id of {node.name}")
    return True


def _copy_of(world, node):
    disk = copy.copy(node.disk)
    disk.home = shutil.copytree(node.disk.home, world.folder / world.new_name("copy"), symlinks=True)
    return disk


def _saved_id(world, node):
    """A new id is only fixed by a command that writes."""
    world.save(node)
    return node.id()
