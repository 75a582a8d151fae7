"""Three machines edit, ignore, resolve and restore at random while the host refuses some lines and large pushes.

No clean line may get lost unless it was given up, and the remedies must lead to an OK.
"""

import random
import re

import pytest

from tests.refusing import WORD, refuse_word, tree_of
from tests.support import git, sync

pytestmark = pytest.mark.in_process

FILES = ("MEMORY.md", "list.sh")
"""Two appends merge in the first, and conflict in the second."""
MARK = re.compile(r"mark[0-9a-f]{12}")
ACTS = {"note": 5, "spoil": 5, "clean": 2, "delete": 1, "ignore": 3, "remove": 1, "resume": 2, "sync": 3}
ACTS |= {"restore": 5, "resolve": 4, "lift": 0.2, "unplug": 3, "prune": 2, "obey": 3, "bulk": 1.5}
LARGEST_PUSH = 100_000


class Walk:
    def __init__(self, machines, remote, seed):
        self.machines, self.remote, self.chance = machines, remote, random.Random(seed)
        self.marks, self.removed, self.ignored = set(), set(), set()
        self.busiest = self.chance.choice(FILES)

    def step(self):
        (act,) = self.chance.choices(list(ACTS), list(ACTS.values()))
        places = [(machine, name) for machine in self.machines for name in FILES]
        (machine, name), *_ = self.chance.choices(places, [self._odds(act, *place) for place in places])
        print(machine.name, act, name)
        getattr(self, act)(machine, name)
        if act != "sync" and self.chance.random() < 0.8:
            self.sync(machine)

    def note(self, machine, name):
        mark = f"mark{self.chance.getrandbits(48):012x}"
        self.marks.add(mark)
        lines = (machine.read(f"notes/{name}") or "").splitlines(keepends=True)
        lines.insert(self.chance.choice([0, len(lines) // 2, len(lines), len(lines)]), f"- {mark}\n")
        machine.write(f"notes/{name}", "".join(lines))
        print("   ", mark)

    def prune(self, machine, name):
        if marks := MARK.findall(text := machine.read(f"notes/{name}") or ""):
            self.marks.discard(mark := self.chance.choice(marks))
            machine.write(f"notes/{name}", text.replace(f"- {mark}\n", ""))

    def bulk(self, machine, _):
        """The backlog now has to go out in pieces."""
        for _ in range(2):
            machine.write(f"notes/{self.chance.getrandbits(32)}.bin", self.chance.randbytes(LARGEST_PUSH * 3 // 5))
            self.run(machine, "accept", "--all")

    def spoil(self, machine, name):
        if self.chance.random() < 0.5:  # a version that the host takes, but has not got
            self.note(machine, name)
            self.run(machine, "accept", "--all")
        machine.append(f"notes/{name}", f"- {self.chance.getrandbits(60):x} {WORD}\n")

    def clean(self, machine, name):
        if text := machine.read(f"notes/{name}"):
            machine.write(f"notes/{name}", re.sub(f".*{WORD}\n", "", text))

    def delete(self, machine, name):
        self.marks -= set(MARK.findall(machine.read(f"notes/{name}") or ""))
        (machine.home / "notes" / name).unlink(missing_ok=True)
        self.run(machine, "accept", "--all")

    def ignore(self, machine, name):
        self.ignored.add((machine, name))
        self._write_ignores(machine)

    def remove(self, machine, _):
        if machine not in self.removed:
            self.run(machine, "remove", "memory")
            self.removed.add(machine)

    def resume(self, machine, _):
        self.ignored -= {(machine, name) for name in FILES}
        self._write_ignores(machine)
        if machine in self.removed:
            self.run(machine, "add", machine.home / "notes", "--name", "memory")
            self.removed.remove(machine)

    def restore(self, machine, _):
        self._restore(machine, self.chance.choice([each for each in self.machines if each != machine]))

    def resolve(self, machine, name):
        self.run(machine, "accept", "--all")
        current, others = in_main(machine, name), in_conflicts(machine, name)
        choice, given_up = self.chance.choice(
            [("--both", set()), ("--keep", others - current), ("--other", current - others)]
        )
        self.marks -= given_up
        self.run(machine, "resolve", f"memory/{name}", choice)

    def obey(self, machine, _=None):
        """Does what the remedy says. Returns whether there was one."""
        problems = self.sync(machine)["problems"]
        remedy = next((each["remedy"] for each in problems if each["path"] == "origin"), "")
        for name in FILES:
            if f"`syncd resolve memory/{name}`" in remedy:
                self.resolve(machine, name)
            elif f"`syncd accept memory/{name}`" in remedy:
                self.marks -= in_main(machine, name)
                self.run(machine, "accept", f"memory/{name}")
            elif f"change or delete memory/{name}" in remedy:
                self.clean(machine, name)
        return bool(remedy)

    def unplug(self, machine, name):
        """Another machine gets a version that the host would take, and the remote does not."""
        away = self.remote.rename(self.remote.with_name("away"))
        self.note(machine, name)
        self.sync(machine)
        holder, third = self.chance.sample([each for each in self.machines if each != machine], 2)
        self._restore(holder, machine)
        away.rename(self.remote)
        self.spoil(machine, name)
        if self.chance.random() < 0.5:
            self.note(third, name)
            self.sync(third)

    def lift(self, *_):
        (self.remote / "hooks/pre-receive").unlink(missing_ok=True)

    def sync(self, machine, _=None):
        report = self.run(machine, "sync")
        if report["verdict"] == "OK" and machine not in self.removed:
            assert tree_of(self.remote) == tree_of(machine.store)
            for name in FILES:
                if (machine, name) not in self.ignored:
                    there = git("--git-dir", self.remote, "show", f"main:memory/{name}", check=False)
                    assert there == (machine.read(f"notes/{name}") or "").strip(), "a false OK"
        return report

    def run(self, machine, *args):
        """No command may take a mark off the disk, unless a conflict has it."""
        before = on_disk(machine) & self.marks
        report = machine.json(*args, code=None)
        print("   ", machine.name, *args, [each["code"] for each in report.get("problems", ())])
        if gone := before - on_disk(machine):
            assert not gone - in_conflicts(machine)
        return report

    def finish(self):
        """First the machines get past the host's rule as they can, and then it is lifted."""
        for machine in self.machines * 2:
            for name in FILES:
                if WORD in (machine.read(f"notes/{name}") or ""):
                    self.chance.choice([self.clean, self.ignore, self.remove])(machine, name)
            assert any(not self.obey(machine) for _ in range(12)), "the remedies lead nowhere"
        self.lift()
        for machine in self.chance.sample(self.machines, len(self.machines)):
            self.resume(machine, None)
            self.sync(machine)
            self.run(machine, "accept", "--all")
        for machine in self.machines:
            self.sync(machine)
        for machine in self.machines:
            assert self.sync(machine)["verdict"] == "OK"
            assert not self.marks - on_disk(machine) - in_conflicts(machine)

    def _restore(self, machine, other):
        self.run(machine, "restore", folder_of(other), "--yes")

    def _odds(self, act, machine, name):
        """Most steps go where they change something."""
        is_saved = machine not in self.removed and (machine, name) not in self.ignored
        is_refused = is_saved and WORD in (machine.read(f"notes/{name}") or "")
        fits = {"resume": not is_saved, "restore": True, "sync": True, "obey": True}
        fits |= dict.fromkeys(("note", "spoil", "unplug", "prune"), is_saved)
        if act == "resolve":
            fits[act] = bool(in_conflicts(machine, name))
        return (4 if name == self.busiest else 1) * (20 if fits.get(act, is_refused) else 1)

    def _write_ignores(self, machine):
        names = ", ".join(name for name in FILES if (machine, name) in self.ignored)
        machine.config.write_text(re.sub(r"\nignore:.*", f"\nignore: [{names}]", machine.config.read_text()))


def folder_of(machine):
    return machine.home.with_name(f"usb-{machine.name}")


def on_disk(machine):
    return {mark for name in FILES for mark in MARK.findall(machine.read(f"notes/{name}") or "")}


def in_main(machine, name):
    return set(MARK.findall(machine.git("show", f"main:memory/{name}", check=False)))


def in_conflicts(machine, name=""):
    records = machine.git("grep", "-lF", f"memory/{name}", "main", "--", ".syncd/aside/*/record.json", check=False)
    versions = [each.replace("record.json", "version") for each in records.split()]
    return set(MARK.findall(machine.git("show", *versions))) if versions else set()


@pytest.mark.parametrize("seed", [pytest.param(n, marks=() if n == 23 else pytest.mark.soak) for n in range(100)])
def test_no_clean_line_is_lost(pair, machine, remote, seed):
    machines = [*pair, machine("c")]
    pair[0].write("notes/list.sh", "- start\n")
    sync(*pair)
    machines[2].run("restore", remote, "--machine", "c", "--yes")
    for each in machines:
        each.run("destination", "add", "usb", folder_of(each), "--folder")
    sync(*machines)
    refuse_word(remote)
    git("--git-dir", remote, "config", "receive.maxInputSize", str(LARGEST_PUSH))
    walk = Walk(machines, remote, seed)
    for _ in range(2 + seed % 10):
        walk.step()
    walk.finish()
