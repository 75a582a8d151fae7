"""The ways in which syncd runs between edits. Each returns False if it found nothing to act on."""

import os

from tests.convergence import holds
from tests.convergence.disk import MEMORY
from tests.convergence.edits import next_line
from tests.convergence.internals import run_until_killed, run_with_rival
from tests.convergence.ledger import Act, marks, marks_in, require

_REFUSALS = ("ambiguous", "cannot-combine", "broken-skill", "in-the-way")
_STEPS_IN_A_CYCLE = 160
CYCLES = {
    "sync": 10,
    "focused_save": 8,
    "daemon_exchange": 4,
    "go_offline_or_return": 4,
    "racing_push": 2,
    "killed_sync": 8,
    "stale_rewrite": 2,
    "late_write": 2,
    "resolve": 8,
    "accept": 3,
    "put_back": 2,
}


def sync(world, node, rng):
    world.sync(node)


def focused_save(world, node, rng):
    """The watcher has reported only some of the edits so far."""
    world.may_split(node)
    with node.daemon() as daemon:
        daemon.save([path for path in sorted(node.unsaved) if rng.random() < 0.6])


def daemon_exchange(world, node, rng):
    """Changes arrive while local edits are still unseen."""
    world.may_split(node)
    with world.remote.reachable(node.online), node.daemon() as daemon:
        daemon.exchange()


def go_offline_or_return(world, node, rng):
    node.online = not node.online or rng.random() < 0.5


def racing_push(world, node, rng):
    """Another machine pushes between this one's fetch and its push."""
    rivals = [each for each in world.nodes if each is not node and each.online]
    if not rivals or not node.online:
        return False
    rival = rng.choice(rivals)
    for each in (node, rival):
        world.perform("append", each, rng)

    def overtake():
        before = world.remote.heads()
        world.sync(rival)
        return world.remote.heads() != before

    overtaken = run_with_rival(lambda: world.sync(node), overtake)
    world.events["pushes overtaken"] += overtaken
    return True


def killed_sync(world, node, rng):
    world.may_split(node)
    with world.remote.reachable(node.online):
        world.events["cycles killed"] += run_until_killed(node.backup, rng.randrange(_STEPS_IN_A_CYCLE))


def _a_memory_file(node, rng):
    paths = [path for path in node.disk.paths() if path.startswith(MEMORY) and path.endswith(".md")]
    return paths and (paths[0] if rng.random() < 0.6 else rng.choice(paths))


def stale_rewrite(world, node, rng):
    """An agent reads, lines arrive, and it writes its own copy back. It never saw them, so they stay owed."""
    if not (path := _a_memory_file(node, rng)):
        return False
    stale = node.disk.read(path)[0]
    if world.sync(node) or path not in node.disk.paths():
        return True
    data, executable = node.disk.read(path)
    after = {path: (stale + next_line(rng, path, stale), executable)}
    world.write(node, Act.WRITE if data == stale else Act.REVIVE, {path: (stale, executable)}, after)
    world.events["arrivals overwritten"] += bool(set(marks(data)) - set(marks(stale)))
    world.save(node)
    return True


def late_write(world, node, rng):
    """An agent has the file open while a cycle replaces it."""
    if not (path := _a_memory_file(node, rng)):
        return False
    added = next_line(rng, path, node.disk.read(path)[0])
    with open(node.disk.local(path), "ab") as file:
        world.sync(node)
        file.write(added)
        replaced = path not in node.disk.paths() or not os.path.samestat(os.fstat(file.fileno()), os.stat(file.name))
    after = (added, False) if replaced else node.disk.read(path)
    world.ledger.record(node.name, Act.REVIVE if replaced else Act.WRITE, {}, {path: after})
    world.events["writes to a replaced file"] += replaced
    node.unsaved.add(path)
    world.save(node)
    return True


def resolve(world, node, rng):
    """--keep drops what was set aside, --other drops the current file, and --both makes both sides' changes."""
    if not node.call("conflicts", code=0):
        return False
    world.save(node)
    shown = node.conflicts()
    target = rng.choice(shown)[0]
    choice = rng.choice(["--keep", "--other", "--both", "--both"])
    world.tell(f"{target} {choice}")
    before = node.disk.files()
    result = node.call("resolve", target, choice)
    if error := result.get("error"):
        require(error["code"] in _REFUSALS and choice != "--keep", f"resolve failed: {error}")
        return False
    for path in result["resolved"]:
        aside = {mark for each, data in shown if each == path for mark in marks(data)}
        current = marks_in([before.get(path)])
        dropped = {
            "--keep": aside - marks_in(before.values()),
            "--other": current - aside,
            "--both": (aside | current) & world.ledger.ever_replaced,
        }
        world.ledger.replace(dropped[choice])
        world.ledger.disputed.add(path)
        if choice == "--both":
            world.ledger.combined.update(dict.fromkeys(aside | current, sum(each == path for each, _ in shown)))
        if choice != "--keep":
            world.ledger.touch(node.name, Act.REVIVE, [path])
    return True


def accept(world, node, rng):
    return holds.accept(world, node)


def put_back(world, node, rng):
    return holds.put_back(world, node)
