"""What people and agents do to skills and instructions. Each returns False if it found nothing to act on."""

import os

from tests.convergence.edits import Editor, content, some
from tests.convergence.internals import run_until_killed
from tests.convergence.ledger import Act, marks_in, require
from tests.convergence.sharing.homes import HOMES, INSTRUCTIONS, LATER, LIBRARY, READ_THE_LIBRARY, View, place
from tests.convergence.sharing.ledger import THE_INSTRUCTIONS

ACTS = {
    "edit_skill": 24,
    "edit_instructions": 12,
    "new_skill": 3,
    "copy_skill": 3,
    "remove_skill": 1,
    "rename_in_library": 1,
    "replace_link": 2,
    "remove_link": 1,
    "install_agent": 2,
    "share": 6,
    "share_all": 2,
    "share_from": 4,
    "unshare": 3,
    "unshare_from_agent": 1,
    "share_and_roll_back": 2,
    "roll_back": 1,
    "share_instructions": 4,
    "unshare_instructions": 1,
}
_LINE_EDITS = {"append": 4, "insert": 3, "edit_line": 3, "delete_lines": 1}
_SKILL_EDITS = _LINE_EDITS | {"change_mode": 1, "create_file": 2, "delete_file": 1}
_REFUSALS = {"copies-differ", "in-the-way", "not-shared", "not-found", "deletions-held", "unsaved"}
_STEPS_IN_A_COMMAND = 250
_KILLED = 0.2


def _one_of(rng, choices):
    return rng.choice(choices) if (choices := sorted(choices)) else None


def _names(world):
    return [f"skill-{n}" for n in range(world.names + 2)]


def _a_name(node, rng, holder=None):
    return _one_of(rng, {name for each, name in node.disk.folders() if holder in (None, each)})


def _moved(files, old, new):
    return {new + path[len(old) :]: file for path, file in files.items()}


def append(world, node, rng):
    """What each side of a racing push does."""
    return edit_skill(world, node, rng, {"append": 1})


def edit_skill(world, node, rng, edits=_SKILL_EDITS):
    """Through any agent's folder or link."""
    disk = node.disk
    if not (way := _one_of(rng, [*disk.folders(), *(link for link, target in disk.links().items() if target)])):
        return False
    folder = place(*way)
    edit = getattr(Editor(View(disk, disk.under(folder)), rng, world.names), *some(rng, edits, 1))()
    return world.edit(node, edit if edit and all(path.startswith(folder) for path in edit[2]) else None)


def edit_instructions(world, node, rng):
    """In place, or by rename."""
    if not (path := _one_of(rng, set(INSTRUCTIONS.values()).intersection(node.disk.paths()))):
        return False
    edit = getattr(Editor(View(node.disk, [path]), rng, world.names), *some(rng, _LINE_EDITS, 1))()
    if rng.random() < 0.5:
        saving = node.disk.home / "saving"
        saving.write_bytes(node.disk.read(path)[0])
        saving.replace(node.disk.local(path))
    return world.edit(node, edit)


def _put(world, node, holder, name, files):
    if not node.disk.is_free(place(holder, name)):
        return False
    world.ledger.disturbed.add(name)
    world.write(node, Act.CREATE, {}, files)
    return True


def new_skill(world, node, rng):
    holder, name = rng.choice([LIBRARY, *node.disk.agents()]), rng.choice(_names(world))
    path = f"{place(holder, name)}/SKILL.md"
    return _put(world, node, holder, name, {path: (content(rng, path), False)})


def copy_skill(world, node, rng, agent=None):
    if not (source := _one_of(rng, node.disk.folders())):
        return False
    agent, name, old = agent or rng.choice(node.disk.agents()), source[1], place(*source)
    return _put(world, node, agent, name, _moved(node.disk.under(old), old, place(agent, name)))


def remove_skill(world, node, rng):
    if not (folder := _one_of(rng, node.disk.folders())):
        return False
    world.ledger.give_up(folder[1])
    world.write(node, Act.DELETE, node.disk.under(place(*folder)), {})
    return True


def rename_in_library(world, node, rng):
    if not (name := _a_name(node, rng, LIBRARY)):
        return False
    old, new = place(LIBRARY, name), place(LIBRARY, renamed := f"renamed-{rng.getrandbits(16)}")
    world.ledger.give_up(name)
    world.ledger.give_up(renamed)
    world.write(node, Act.MOVE, files := node.disk.under(old), _moved(files, old, new))
    return True


def _unlink(world, node, rng):
    """Returns the link, and the files that were behind it."""
    if not (link := _one_of(rng, (link for link, target in node.disk.links().items() if target))):
        return None, None
    files = node.disk.under(path := place(*link))
    os.unlink(node.disk.local(path))
    node.unsaved.add(path)
    world.tell(path)
    return link, files


def replace_link(world, node, rng):
    """As an agent's installer does, with the same files or with another version."""
    link, files = _unlink(world, node, rng)
    if link and rng.random() < 0.5:
        files = {(path := f"{place(*link)}/SKILL.md"): (content(rng, path), False)}
    return bool(link) and _put(world, node, *link, files)


def remove_link(world, node, rng):
    if link := _unlink(world, node, rng)[0]:
        world.ledger.give_up(link[1], [link[0]])
        world.ledger.may_brake = True
    return bool(link)


def install_agent(world, node, rng):
    """On this machine only. It may bring instructions, and a copy of a skill."""
    if not (agent := _one_of(rng, set(LATER) - set(node.disk.agents()))):
        return False
    (node.disk.home / HOMES[agent]).mkdir()
    world.tell(agent)
    if rng.random() < 0.5:
        world.write(node, Act.CREATE, {}, {INSTRUCTIONS[agent]: (content(rng, INSTRUCTIONS[agent]), False)})
    if rng.random() < 0.3:
        copy_skill(world, node, rng, agent)
    return True


def _run(world, node, rng, *command, may_die=True):
    """Returns what it printed, or None if it was killed or refused."""
    world.tell(" ".join(command))
    with world.remote.reachable(node.online):
        if may_die and rng.random() < _KILLED:
            is_killed = run_until_killed(lambda: node.call(*command), rng.randrange(_STEPS_IN_A_COMMAND))
            world.events["commands killed"] += is_killed
            world.tell("killed" if is_killed else "not killed")
            return None
        result = node.call(*command)
    codes = {each["code"] for each in filter(None, [*result.get("problems", ()), result.get("error")])}
    world.tell(" ".join([f"exit {result['exit']}", *codes]))
    require(command[0] == "rollback" or codes <= _REFUSALS, f"{command[0]} failed on {node.name}: {result}")
    world.events[command[0]] += result["exit"] == 0
    return None if result["exit"] else result


def _share(world, node, rng, names, *options):
    if done := _run(world, node, rng, "share", *options, "--yes"):
        world.ledger.shared.update(names)
    return done


def share(world, node, rng):
    if name := _a_name(node, rng):
        _share(world, node, rng, [name], name)
    return bool(name)


def share_all(world, node, rng):
    _share(world, node, rng, {name for _, name in node.disk.folders()}, "--all")


def share_from(world, node, rng):
    """Whoever chooses one copy gives up what only the others say."""
    disk = node.disk
    if not (name := _one_of(rng, {name for _, name in disk.folders() if len(disk.holders(name)) > 1})):
        return False
    said = {holder: marks_in(disk.under(place(holder, name)).values()) for holder in disk.holders(name)}
    source = rng.choice(list(said))
    options = (name, "--from", "library" if source == LIBRARY else source)
    # After a killed sync, the plan also shows what had arrived and was not yet written.
    shown = [
        line.encode()
        for diff in node.call("share", *options, "--dry-run").get("diffs", ())
        for line in diff.split("\n")
    ]
    dropped = marks_in((line,) for line in shown if line.startswith(b"-"))
    world.ledger.replace(dropped.union(*said.values()) - said[source])
    world.ledger.disturbed.add(name)  # another machine's edit of a copy that was given up stays that agent's own
    _share(world, node, rng, [name], *options)
    return True


def unshare(world, node, rng):
    if not (name := _a_name(node, rng, LIBRARY)):
        return False
    is_all = rng.random() < 0.2
    known = {name for each in world.nodes for _, name in each.disk.folders()}
    for each in {*known, *_names(world)} if is_all else [name]:  # `share --all` ends for later skills too
        world.ledger.unshare(each)
    _run(world, node, rng, "unshare", "--all" if is_all else name)
    return True


def unshare_from_agent(world, node, rng):
    if not (link := _one_of(rng, (link for link in node.disk.links() if link[0] not in READ_THE_LIBRARY))):
        return False
    world.ledger.give_up(link[1], [link[0]])
    _run(world, node, rng, "unshare", link[1], "--agent", link[0])
    return True


def _roll_back(world, node, rng, name):
    """To take back an edit gives it up. To take back sharing or unsharing gives up nothing."""
    before = marks_in(node.disk.files().values())
    world.ledger.unshare(name)
    if not (result := _run(world, node, rng, "rollback", name, may_die=False)):
        return
    world.tell(subject := result["undone_change"]["subject"])
    if subject.startswith(("Share ", "Unshare ")):
        world.events["sharing rolled back"] += 1
    else:
        world.ledger.replace(before - marks_in(node.disk.files().values()))
        world.ledger.give_up(name)
        world.ledger.may_brake = True


def roll_back(world, node, rng):
    if name := _a_name(node, rng, LIBRARY):
        _roll_back(world, node, rng, name)
    return bool(name)


def share_and_roll_back(world, node, rng):
    if not (name := _a_name(node, rng)) or not _share(world, node, rng, [name], name):
        return False
    if rng.random() < 0.5:
        world.sync(node)
    _roll_back(world, node, rng, name)
    return True


def share_instructions(world, node, rng):
    _share(world, node, rng, [THE_INSTRUCTIONS], "--instructions")


def unshare_instructions(world, node, rng):
    world.ledger.disturbed.add(THE_INSTRUCTIONS)
    _run(world, node, rng, "unshare", "--instructions")


def catch_up(world, node, rng):
    world.converge()
