"""Three machines edit, update, roll back and unfollow in a seeded random order, while the source moves on.

The source takes some of their edits, and may drop those again.
"""

import itertools
import random
import re
import shutil

import pytest

from tests.sources.team import LIBRARY, Team, in_library
from tests.support import InProcess, files_in

SEEDS = [pytest.param(seed, marks=() if seed in (3, 10) else pytest.mark.soak) for seed in (*range(60), 75)]
STEPS = 45
MOVES = {"publish": 3, "update": 6, "sync": 4, "edit": 3, "take": 3, "rollback": 3, "withdraw": 0.5, "resolve": 1}
MOVES |= {"unfollow": 0.7, "delete": 0.5}
_EDIT = re.compile(r" ?edit\d+x")


class Walk:
    def __init__(self, seed, team, machines):
        self.random, self.team, self.machines = random.Random(seed), team, machines
        self.numbers, self.edits, self.touched, self.clashed = itertools.count(), set(), set(), set()
        self.taken = set()

    def lines(self):
        return "".join(f"Line {next(self.numbers)} of the source.\n\n" for _ in range(6))

    def add(self):
        name = f"s{next(self.numbers)}-a"
        self.team.add(name, self.lines()).write(f"skills/{name}/notes.md", self.lines())

    def offered(self):
        return sorted(path.name for path in (self.team.path / "skills").iterdir())

    def change_line(self, path, change):
        lines = path.read_text().split("\n")
        index = self.random.choice([index for index, line in enumerate(lines) if line.startswith("Line")])
        lines[index] = change(lines[index])
        path.write_text("\n".join(lines))

    def publish(self):
        name = self.random.choice(self.offered())
        folder = self.team.path / "skills" / name
        file = self.random.choice(sorted(folder.iterdir()))
        (how,) = self.random.choices(["line", "add", "remove", "rename", "file"], [6, 1, 1, 2, 4])
        print("source", how, name, file.name)
        if how == "line":
            self.change_line(file, lambda _: f"Line {next(self.numbers)} of the source.")
        elif how == "rename":
            self.team.rename(name, f"{_family(name)}-{next(self.numbers)}")
        elif how == "remove" and len(self.offered()) > 2:
            self.team.remove(f"skills/{name}")
        elif how != "file":
            self.add()
        elif file.name == "SKILL.md":
            self.team.write(f"skills/{name}/f{next(self.numbers)}.md", self.lines())
        elif self.random.random() < 0.4:
            file.unlink()
        else:
            self.change_line(file.rename(folder / f"f{next(self.numbers)}.md"), lambda _: f"Line {next(self.numbers)}.")
        self.team.commit()
        self.edits -= self.taken - _edits_in(self.team.path / "skills")

    def take(self, machine):
        """The source merges what a machine has edited in the lines that it still has."""
        lines = (line for path in (machine.home / LIBRARY).rglob("*.md") for line in path.read_text().split("\n"))
        edited = {_EDIT.sub("", line): line for line in lines if _EDIT.search(line)}
        for path in (self.team.path / "skills").rglob("*.md"):
            path.write_text("\n".join(edited.get(line, line) for line in path.read_text().split("\n")))
        self.team.commit()
        self.taken |= _edits_in(self.team.path / "skills")

    def knows_as_edit(self, machine, token):
        by_hand = ("--no-merges", "--invert-grep", "--grep=^Syncd-Following:")
        return bool(machine.git("log", "--format=%H", *by_hand, f"-S{token}", "main"))

    def held(self, machine):
        """The edits that are on its disk or in an open conflict."""
        aside = machine.git("grep", "-h", "edit", "main", "--", ".syncd/aside/*/version", check=False)
        return _edits_in(machine.home / LIBRARY) | {found.strip() for found in _EDIT.findall(aside)}

    def step(self):
        machine = self.random.choice(self.machines)
        (how,) = self.random.choices(list(MOVES), list(MOVES.values()))
        name = self.random.choice(in_library(machine) or [None])
        if how == "publish" or (not name and how not in ("update", "sync")):
            self.publish()
            return
        print(machine.name, how, name)
        # A copy that has become the user's own may keep old lines of the source, as edits.
        followed = [each for source in machine.json("follow")["sources"] for each in source["skills"]]
        self.clashed.update(_family(each) for each in in_library(machine) if each not in followed)
        before, is_meant = self.held(machine), how in ("resolve", "delete", "withdraw")
        if how == "update":
            machine.call("follow", self.team.url, "--yes", code=None)
            if self.random.random() < 0.5:
                self.publish()
        elif how == "sync":
            self.sync(machine)
            return
        elif how == "take":
            self.take(machine)
            machine.call("update", "--yes", code=None)
        elif how == "withdraw":
            for path in (machine.home / LIBRARY / name).iterdir():
                path.write_text(_EDIT.sub("", path.read_text()))
        elif how == "edit":
            token, files = f"edit{next(self.numbers)}x", sorted((machine.home / LIBRARY / name).iterdir())
            self.change_line(self.random.choice(files), lambda line: f"{line} {token}")
            self.edits.add(token)
            self.touched.add(_family(name))
        elif how == "rollback":
            target = self.random.choice([name, name, f"~/{LIBRARY}"])
            machine.call("rollback", target, code=None)
            is_meant = not re.search(": (Update|Follow|Unfollow) team", machine.git("log", "-1", "--format=%s", "main"))
            lone = {each.name for each in machine.home.glob(f"{LIBRARY}/*")} - {*in_library(machine)}
            self.touched.update(map(_family, lone))  # files that it has put back after an unfollow
            self.clashed.update(map(_family, lone))
        elif how == "resolve":
            if not machine.call("resolve", name, "--other", code=None).returncode:
                self.clashed.add(_family(name))
        elif how == "unfollow":
            machine.call("unfollow", "team", "--yes", code=None)
        elif len(in_library(machine)) > 1:  # or the brake would hold it
            shutil.rmtree(machine.home / LIBRARY / name)
            machine.call("backup", code=None)
            self.touched.add(_family(name))
        gone = before - self.held(machine)
        assert is_meant or gone <= self.taken
        # To undo an update, or to unfollow, takes the source's text away. That is no word on an edit made elsewhere.
        self.edits -= {each for each in gone if is_meant or self.knows_as_edit(machine, each)}

    def sync(self, machine):
        before = {each for each in self.held(machine) if each not in self.taken or self.knows_as_edit(machine, each)}
        machine.call("sync", code=None)
        assert before & self.edits <= self.held(machine), "lost in a merge"

    def settle(self):
        for machine in [*self.machines, *self.machines]:
            self.sync(machine)

    def check(self):
        first = self.machines[0]
        self.settle()
        assert first.call("follow", self.team.url, "--yes", code=None).stderr == ""
        self.settle()
        for machine in self.machines:
            assert self.edits <= self.held(machine), "lost"
            assert [path.name for path in machine.skills.iterdir() if not path.exists()] == [], "dangling"
            assert files_in(machine.home / LIBRARY) == files_in(first.home / LIBRARY), "apart"
        clashes = {each["path"].split("/")[2] for each in first.json("conflicts")}
        assert {*map(_family, clashes)} <= self.touched, "clash"
        self.clashed.update(map(_family, clashes))
        followed = [name for source in first.json("follow")["sources"] for name in source["skills"]]
        for name in {*in_library(first), *self.offered()}:
            if _family(name) not in self.touched:
                assert name in followed, "unfollowed"
                assert files_in(first.home / LIBRARY / name) == files_in(self.team.path / "skills" / name), "differs"
                assert (first.skills / name).exists(), "unlinked"
            elif name in {*followed} & {*in_library(first)} & {*self.offered()} and _family(name) not in self.clashed:
                for path in (self.team.path / "skills" / name).iterdir():
                    mine = first.read(f"{LIBRARY}/{name}/{path.name}") or ""
                    assert _EDIT.sub("", mine) == _EDIT.sub("", path.read_text()), "stale"


def _edits_in(folder):
    return {found.strip() for path in folder.rglob("*.md") for found in _EDIT.findall(path.read_text())}


def _family(name):
    return name.partition("-")[0]


@pytest.mark.needs("links")
@pytest.mark.parametrize("seed", SEEDS)
def test_no_edit_is_lost_and_what_nobody_edited_ends_as_the_source_has_it(tmp_path, remote, seed):
    machines = [InProcess(tmp_path / name, name) for name in "abc"]
    walk, first = Walk(seed, Team(tmp_path / "team"), machines), machines[0]
    for _ in range(3):
        walk.add()
    walk.team.commit()
    first.write(".claude/CLAUDE.md", "- A rule\n")
    first.call("follow", walk.team.url, "--yes")
    first.call("init", remote, "--machine", "a")
    for machine in machines[1:]:
        machine.call("restore", remote, "--machine", machine.name, "--yes")
    for _ in range(STEPS):
        walk.step()
    walk.check()
