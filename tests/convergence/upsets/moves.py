"""A root changes its place, and its files stay as they are."""

import os
from pathlib import Path

from tests.convergence.disk import MEMORY, SKILLS
from tests.convergence.ledger import is_within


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
    node.add_memory()


def move_unannounced(world, node, rng):
    """Work goes on at the new place, and backups run, before the folder is put back."""
    node.online = True
    if world.sync(node) or not any(is_within(path, MEMORY) for path in node.disk.paths()):
        return False
    old = node.disk.memory
    _move_memory(world, node)
    for _ in range(2):
        world.perform("append", node, rng)
        world.may_split(node)
        report = node.backup()
        world.check_promises(node, report)
        world.check_uncovered(node, report, MEMORY)
    os.rename(node.disk.roots[MEMORY], node.disk.home / old)
    node.disk.memory = old
    return True


def _move_memory(world, node):
    old = node.disk.roots[MEMORY]
    node.disk.memory = world.new_name("notes")
    os.rename(old, node.disk.roots[MEMORY])
    world.doubt(node)
