import os
import shutil

from tests.support import files_in

LIBRARY = ".agents/skills"
FOLDERS = {"claude": ".claude/skills", "codex": ".codex/skills", "gemini": ".gemini/skills", "hermes": ".hermes/skills"}


def forms(machine, name):
    """How each folder has a skill."""
    places = {agent: machine.home / folder / name for agent, folder in {"library": LIBRARY, **FOLDERS}.items()}
    return {
        agent: "folder" if not place.is_symlink() else "link" if place.exists() else "dangling"
        for agent, place in places.items()
        if os.path.lexists(place)
    }


def copy_skill(machine, name, *agents):
    for agent in agents:
        shutil.copytree(machine.skills / name, machine.home / FOLDERS.get(agent, LIBRARY) / name, symlinks=True)


def replace(machine, path, old, new):
    text = machine.read(path)
    assert old in text
    machine.write(path, text.replace(old, new))


def saved_by_rename(machine, path, text):
    machine.write(f"{path}.new", text).replace(machine.home / path)


def settle(*machines):
    """Syncs until all are in step, and shows that nothing goes on changing."""
    for machine in (*machines, *machines):
        machine.call("sync")
    heads = {machine.git("rev-parse", "main") for machine in machines}
    for machine in machines:
        machine.call("sync")
    assert len(heads | {machine.git("rev-parse", "main") for machine in machines}) == 1


def everything(machine):
    found = {folder: files_in(machine.home / folder) for folder in (LIBRARY, *FOLDERS.values())}
    return {folder: files for folder, files in found.items() if files}
