"""Files are cut to nothing."""

from tests.convergence import holds
from tests.convergence.disk import MEMORY
from tests.convergence.edits import content
from tests.convergence.ledger import Act, is_within, require

_NOTES = [f"{MEMORY}/note-{number}.md" for number in range(3)]


def empty_file(world, node, rng):
    """An edit like any other. An empty SKILL.md would be a broken skill, which has a hold of its own."""
    files = [each for each in node.disk.files().items() if each[1][0] and not each[0].endswith("/SKILL.md")]
    if not files:
        return False
    _empty(world, node, dict([rng.choice(files)]))
    return True


def empty_memory(world, node, rng):
    """At least three saved files and half of the root, which is where the brake holds deletions."""
    for path in _NOTES:
        before = {each: node.disk.read(each) for each in node.disk.paths() if is_within(each, path)}
        if not before or (path in before and not before[path][0]):
            executable = path in before and before[path][1]
            world.write(node, Act.CREATE, before, {path: (content(rng, path), executable)})
    node.online = True
    if world.sync(node):
        return False
    memory = {path: file for path, file in node.disk.files().items() if is_within(path, MEMORY)}
    filled = {path: file for path, file in memory.items() if file[0]}
    if len(filled) < max(3, len(memory) / 2):
        return False
    _empty(world, node, filled)
    held = world.sync(node)
    require(any(each["code"] == "deletions-held" for each in held), f"emptied files were not held on {node.name}")
    if rng.random() < 0.5:
        holds.put_back(world, node)
        require(all(node.disk.read(path)[0] for path in filled), f"emptied files were not put back on {node.name}")
    return True


def _empty(world, node, files):
    world.write(node, Act.WRITE, files, {path: (b"", executable) for path, (_, executable) in files.items()})
