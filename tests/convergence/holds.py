"""The two ways in which a user ends a hold, and what each gives up."""

from tests.convergence.ledger import Act, is_within, marks_in, require

_OLD_COPY = "old-copy-held"
CODES = {"deletions-held", "in-the-way", _OLD_COPY}


def accept(world, node):
    """Takes the disk, and says whether anything was held. With the base in doubt, that may drop what never arrived."""
    stored = {}
    if node.in_doubt:
        world.save(node)
        stored = node.stored()
    files = node.disk.files()
    accepted = node.call("accept", "--all", code=0)["accepted"]
    if accepted:
        world.tell(f"{node.name} accepts {' '.join(hold['path'] for hold in accepted)}")
    for path in stored.keys() | files.keys() if stored else ():
        is_absent = path not in files and any(is_within(path, hold["path"]) for hold in accepted)
        if is_absent or (_is_old_copy(path, accepted) and files[path] != stored.get(path)):
            world.ledger.replace(marks_in([stored.get(path)]) - marks_in(files.values()))
            world.ledger.touch(node.name, Act.REVIVE, [path])
    return bool(accepted)


def put_back(world, node):
    """Takes the backup's version. Says whether anything was held."""
    if not (held := world.save(node)):
        return False
    before = node.disk.files()
    report = node.call("restore")
    require(report["commit"], f"nothing was put back on {node.name}: {report['problems']}")
    after = node.disk.files()
    for path in before.keys() | after.keys():
        if _is_old_copy(path, held):
            world.ledger.replace(marks_in([before.get(path)]) - marks_in(after.values()))
        if _is_old_copy(path, held) or (path in after and before.get(path) != after[path]):
            world.ledger.touch(node.name, Act.REVIVE, [path])
    return True


def _is_old_copy(path, holds):
    return any(hold["code"] == _OLD_COPY and is_within(path, hold["path"]) for hold in holds)
