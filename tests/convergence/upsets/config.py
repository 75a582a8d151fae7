"""The config is lost or damaged. Work goes on, a backup runs, and then the user mends it."""

from tests.convergence.disk import MEMORY
from tests.convergence.ledger import require
from tests.convergence.node import problems_about
from tests.convergence.remote import ORIGIN
from tests.convergence.upsets import damage


def delete_config(world, node, rng):
    good = node.machine.config.read_bytes()
    node.machine.config.unlink()
    _mend(world, node, rng, good, _back_up(world, node, rng))


def cut_config(world, node, rng):
    """Never inside the path of the test's folder, where the stump would name a place outside it."""
    good = node.machine.config.read_bytes()
    start = good.index(bytes(world.folder))
    inside = range(start + 1, start + len(bytes(world.folder)) + 1)
    lengths = [each for each in range(len(good.partition(b"skip:")[0])) if each not in inside]
    length = rng.choice(rng.choice([lengths, [each for each in lengths if good[:each].endswith(b"\n")]]))
    damage.cut(node.machine.config, length)
    world.tell(f"it ends with {good[:length][-30:]}")
    _mend(world, node, rng, good, _back_up(world, node, rng), has_stump=not good[:length].endswith(b"\n"))


def garble_config(world, node, rng):
    good = node.machine.config.read_bytes()
    damage.garble(node.machine.config, rng)
    report = _back_up(world, node, rng)
    require(report["exit"] == 1, f"a garbled config is no error on {node.name}")
    _mend(world, node, rng, good, report)


def _back_up(world, node, rng):
    """Twice, since a loss must not be forgotten once it has been reported."""
    node.stop_daemon()
    node.online = True
    world.doubt(node)
    for _ in range(2):
        world.perform("append", node, rng)
        world.may_split(node)
        report = node.backup()
        world.check_promises(node, report)
        for name in sorted(_uncovered(node, report)):
            world.check_uncovered(node, report, name, "dropped")
    return report


def _uncovered(node, report):
    if any(each["code"] == "config" for each in report["problems"]):
        return set()
    return {ORIGIN, *node.disk.roots} - {each["name"] for each in (*report["roots"], *report["destinations"])}


def _mend(world, node, rng, good, report, *, has_stump=False):
    """A stump of a line may still name a wrong place, which no command would take out."""
    if (dropped := _uncovered(node, report)) and rng.random() < 0.3:
        world.tell("the loss is accepted, for a while")
        _accept(world, node, dropped)
    if dropped and not has_stump and rng.random() < 0.5:
        world.tell("what was dropped is added again")
        if MEMORY in dropped:
            node.add_memory()
        node.call("accept", "skip", code=None)  # the old place of a root that has moved
        node.call_in_project("init", world.remote.path, "--machine", node.name)
        world.sync(node)
    elif rng.random() < 0.6:
        world.tell("the config is put back")
        node.machine.config.write_bytes(good)
    else:
        world.tell("the machine is set up again")
        node.machine.config.unlink(missing_ok=True)
        node.call("accept", "skip", code=None)
        world.check(node, node.init(world.remote.path))


def _accept(world, node, dropped):
    node.call("accept", "--all", code=0)
    for name in (ORIGIN, "skip", "config.yaml"):  # these go only by name
        node.call("accept", name, code=None)
    report = node.backup()
    world.check_promises(node, report, given_up=dropped)
    named = [name for name in dropped if problems_about(name, report, "dropped")]
    require(not named, f"an accepted loss is still named on {node.name}: {named}")
