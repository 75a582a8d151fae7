"""A project's folder gets another name, or another project."""

import shutil

from tests.convergence.disk import PROJECT_SKILLS, create_project
from tests.convergence.ledger import is_within, require
from tests.convergence.upsets.state import lose_state
from tests.support import files_in, skill

_THEIR_SKILL = "theirs/SKILL.md"


def rename_project(world, node, rng):
    """syncd learns the new place from a backup there, or from `add`."""
    old = node.disk.home / node.disk.project
    node.disk.project = world.new_name("src/app")
    old.rename(node.disk.home / node.disk.project)
    world.doubt(node)
    world.perform("edit_project", node, rng)
    if rng.random() < 0.3:
        world.tell("add --project")
        node.call("add", "--project", node.disk.home / node.disk.project, code=0)
    else:
        with world.remote.reachable(node.online):
            report = node.call_in_project("backup")
        world.check(node, report, online=node.online)


def replace_project(world, node, rng):
    """Another repository stands in the project's folder for one backup. Neither may get the other's files."""
    node.online = True
    if world.sync(node):
        return False
    if rng.random() < 0.7:
        lose_state(world, node, rng)
    folder = node.disk.home / node.disk.project
    away = folder.rename(node.disk.home / "away")
    create_project(folder, world.new_name("stranger"))
    node.machine.write(f"{node.disk.roots[PROJECT_SKILLS]}/{_THEIR_SKILL}", skill("theirs"))
    before = _saved_skills(world)
    node.call_in_project("backup")
    theirs = list(files_in(node.disk.roots[PROJECT_SKILLS]))
    require(theirs == [_THEIR_SKILL] and _saved_skills(world) == before, f"two projects were joined on {node.name}")
    shutil.rmtree(folder)
    away.rename(folder)
    world.doubt(node)
    world.check(node, node.call_in_project("backup"))
    return True


def _saved_skills(world):
    return {path: file for path, file in world.remote.restored().items() if is_within(path, PROJECT_SKILLS)}
