"""A new machine joins with files that were copied from another one some time ago."""

from tests.convergence.disk import MEMORY, Disk
from tests.convergence.edits import next_line
from tests.convergence.ledger import Act, asset_of, is_within


def join_with_old_copy(world, node, rng):
    """Nobody has edited the copy, so the oracle is told nothing, and nothing may change."""
    _join(world, _guest_with_old_copy(world, rng), rng)


def join_with_edited_copy(world, node, rng):
    guest = _guest_with_old_copy(world, rng)
    if files := guest.disk.files():
        path = rng.choice([f"{MEMORY}/MEMORY.md", *files])
        path = path if path in files else rng.choice(list(files))
        data, executable = files[path]
        world.write(guest, Act.WRITE, {path: files[path]}, {path: (data + next_line(rng, path, data), executable)})
        world.ledger.touch("its source", Act.OLD_COPY, [path])
        world.ledger.doubted.add(path)
        if asset_of(path) in world.ledger.ever_removed:  # an edit beats a deletion
            world.ledger.touch(guest.name, Act.REVIVE, [path])
    _join(world, guest, rng)


def _guest_with_old_copy(world, rng):
    guest = world.admit(Disk(world.folder / world.new_name("late")).create())
    age = max(rng.choices(range(len(world.old_copies)), k=2))
    guest.disk.change({}, world.old_copies[-1 - age])
    world.tell(f"{guest.name} has a copy that is {age} snapshots old")
    return guest


def _join(world, guest, rng):
    """Whoever knows that the copy is old ends a hold by taking the backup's version."""
    if rng.random() < 0.5:
        world.tell("init")
        report = guest.init(world.remote.path)
    else:
        world.tell("restore")
        guest.restore(world.remote.path)
        report = guest.backup()
    for hold in report.get("problems", ()):
        if hold["code"] == "incoming-deletions-held" and _is_gone_as_a_whole(world, hold["path"]):
            guest.call("accept", hold["path"], code=0)
            report = guest.backup()
    if world.check(guest, report):
        guest.call("restore")


def _is_gone_as_a_whole(world, root):
    """It may only have been renamed, so syncd asks before it deletes a joining machine's copy."""
    return not any(is_within(path, root) for path in world.remote.restored())
