"""A root or a project changes its place, and its files stay as they are."""

import os
import shutil
from pathlib import Path

from tests.convergence.disk import MEMORY, SKILLS


def move_and_link(world, node, rng):
    prefix = rng.choice([MEMORY, MEMORY, SKILLS])
    place = Path(node.disk.roots[prefix])
    new = node.disk.home / world.new_name("moved")
    place.resolve().rename(new)
    place.unlink(missing_ok=True)
    place.symlink_to(os.path.relpath(new, place.parent))
    world.tell(prefix)
    world.doubt(node)


def move_and_edit_config(world, node, rng):
    config = node.machine.config
    old = f"path: ~/{node.disk.memory}\n"
    assert old in config.read_text()
    _move_memory(world, node)
    config.write_text(config.read_text().replace(old, f"path: ~/{node.disk.memory}\n"))


def move_and_add(world, node, rng):
    _move_memory(world, node)
    node.call("remove", MEMORY, code=0)
    node.call("add", node.disk.roots[MEMORY], "--name", MEMORY, "--kind", "memory", code=0)


def _move_memory(world, node):
    old = node.disk.roots[MEMORY]
    node.disk.memory = world.new_name("notes")
    os.rename(old, node.disk.roots[MEMORY])
    world.doubt(node)


def replace_by_copy(world, node, rng):
    """The same files at the same place, in a folder with another inode."""
    prefix, place = rng.choice(list(node.disk.roots.items()))
    real = os.path.realpath(place)
    copy = shutil.copytree(real, node.disk.home / "copy")
    shutil.rmtree(real)
    os.rename(copy, real)
    world.tell(prefix)
    world.doubt(node)


def rename_project(world, node, rng):
    """syncd learns the new place from a backup there, or from `add`."""
    old = node.disk.home / node.disk.project
    node.disk.project = world.new_name("src/app")
    old.rename(node.disk.home / node.disk.project)
    world.doubt(node)
    if rng.random() < 0.3:
        world.tell("add --project")
        node.call("add", "--project", node.disk.home / node.disk.project, code=0)
    else:
        with world.remote.reachable(node.online):
            report = node.call_in_project("backup")
        world.check(node, report, online=node.online)
