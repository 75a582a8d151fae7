"""Several machines around one remote. Every write and every verdict passes through here, to the oracle."""

import contextlib
import itertools
from collections import Counter

from tests.convergence import cycles, holds
from tests.convergence.disk import MEMORY, PROJECT_SKILLS, SKILLS, Disk
from tests.convergence.edits import WEIGHTS, Editor, content
from tests.convergence.ledger import Act, Ledger, is_within, require
from tests.convergence.node import Node, problems_about
from tests.convergence.remote import ORIGIN, Remote
from tests.convergence.upsets import UPSETS

_FIRST_FILES = (
    f"{MEMORY}/MEMORY.md",
    f"{MEMORY}/topic-0.md",
    f"{SKILLS}/skill-0/SKILL.md",
    f"{SKILLS}/skill-0/run.sh",
    f"{PROJECT_SKILLS}/skill-1/SKILL.md",
)


class World:
    disk_class, ledger_class, first_files = Disk, Ledger, _FIRST_FILES

    def __init__(self, folder, rng, *, machines, names, encrypted):
        self.folder = folder
        self.names = names
        self.encrypted = encrypted
        self.remote = Remote(folder, encrypted)
        self.nodes = [Node(name, self.disk_class(folder / name).create(), encrypted) for name in "abcde"[:machines]]
        self.guests = []
        """The nodes that joined in this round. They leave at its end, so that rounds do not grow slower."""
        self.old_copies = []
        """The files of each snapshot that got an OK."""
        self.ledger = self.ledger_class()
        self.operations = Counter()
        self.events = Counter()
        self.is_sound = True
        self.story = []
        """This round's operations, to show when it fails."""
        self._numbers = itertools.count(1)
        for path in self.first_files:
            self.write(self.nodes[0], Act.CREATE, {}, {path: (content(rng, path), False)})
        for node in self.nodes:
            self.check(node, node.init(self.remote.path))
        self.ledger.judge(self.nodes[-1].disk.files(), [])
        self.story.clear()

    def close(self):
        for node in self.nodes:
            node.stop_daemon()

    def new_name(self, stem):
        return f"{stem}-{next(self._numbers)}"

    def admit(self, disk):
        guest = Node(disk.home.name, disk, self.encrypted)
        self.nodes.append(guest)
        self.guests.append(guest)
        return guest

    def perform(self, name, node, rng):
        """An operation that finds nothing to act on is not counted."""
        start = len(self.story)
        self.story.append(f"{node.name}: {name}")
        with self._telling_the_story():
            done = self._operate(name, node, rng)
        if done:
            self.operations[name] += 1
        elif len(self.story) == start + 1:
            self.story.pop()

    def _operate(self, name, node, rng):
        if name in WEIGHTS:
            return self.edit(node, getattr(Editor(node.disk, rng, self.names), name)())
        return (UPSETS.get(name) or getattr(cycles, name))(self, node, rng) is not False

    def tell(self, detail):
        self.story.append(f"    {detail}")

    @contextlib.contextmanager
    def _telling_the_story(self):
        try:
            yield
        except Exception as error:
            if self.is_sound:
                error.add_note("\n".join(self.story))
            self.is_sound = False
            raise

    def edit(self, node, edit):
        """Carries out what an `Editor` returned. Says whether that changed anything."""
        if not edit or edit[1] == edit[2]:
            return False
        self.write(node, *edit)
        return True

    def write(self, node, act, before, after):
        node.disk.change(before, after)
        node.unsaved |= {*before, *after}
        node.removed |= before.keys() - {path for path, (data, _) in after.items() if data}
        self.ledger.record(node.name, act, before, after)
        self.tell(" ".join(dict.fromkeys([*before, *after])))
        if node.in_doubt:
            self.doubt(node)

    def doubt(self, node):
        """With no sure base, a file whose removal or emptying was not saved yet may arrive again."""
        node.in_doubt = True
        self.ledger.doubted.update(node.disk.paths())
        for path in node.removed:
            self.ledger.touch(node.name, Act.REVIVE, [path])

    def may_split(self, node):
        for path in node.unsaved:
            self.ledger.touch(node.name, Act.SPLIT, [path])

    def sync(self, node):
        with self.remote.reachable(node.online):
            report = node.backup()
        return self.check(node, report, online=node.online)

    def save(self, node):
        """A whole scan and no exchange. Returns the holds."""
        with self.remote.reachable(False):
            report = node.backup()
        return self.check(node, report, online=False)

    def check(self, node, report, *, online=True):
        """Judges the report of a cycle in which nothing but a hold may go wrong. Returns the holds."""
        require("verdict" in report, f"an error on {node.name}: {report}")
        require(online or report["verdict"] == "FAIL", f"{report['verdict']} with no remote")
        problems = [each for each in report["problems"] if online or each["path"] != ORIGIN]
        unexpected = [each for each in problems if each["code"] not in holds.CODES]
        require(not unexpected or not node.disk.paths(), f"problems on {node.name}: {unexpected}")
        if problems:  # a hold lets only a part of what was seen through
            self.may_split(node)
        else:
            node.unsaved.clear()
            node.removed.clear()
        self.check_promises(node, report)
        if report["verdict"] == "OK":
            node.in_doubt = False
            if (files := node.disk.files()) not in self.old_copies[-1:]:
                self.old_copies.append(files)
        return problems

    def check_promises(self, node, report, given_up=()):
        """What holds whatever has gone wrong. `given_up` names the roots and destinations let go on purpose."""
        codes = sorted({each["code"] for each in report["problems"]})
        self.tell(" ".join([f"{node.name} says {report['verdict']}", *codes]))
        require(not codes or report["verdict"] != "OK", f"OK on {node.name} in spite of {codes}")
        files = node.disk.files()
        self.ledger.judge_newest(node.name, files, node.conflicts)
        if report["verdict"] == "OK" and ORIGIN not in given_up:
            differing = _differing(files, self.remote.restored())
            differing = [path for path in differing if not any(is_within(path, root) for root in given_up)]
            require(not differing, f"a false OK on {node.name}: a restore differs in {differing}")

    def check_uncovered(self, node, report, name, code=None):
        """A root or a destination is out of the backup, so a problem must name it and say what to do."""
        named = problems_about(name, report, code)
        require(named, f"dropped in silence on {node.name}: {name}")
        require(all(each["remedy"] for each in named), f"no remedy on {node.name}: {named}")

    def converge(self):
        """Everyone comes online and syncs twice, and the second pass may commit nothing. Then the ledger judges."""
        with self._telling_the_story():
            self._come_to_rest()
            files = self.nodes[0].disk.files()
            conflicts = self.nodes[0].conflicts()
            for node in self.nodes:
                require(node.disk.files() == files, f"{node.name} has other files")
                require(not node.disk.litter(), f"litter on {node.name}: {node.disk.litter()}")
                require(node is self.nodes[0] or node.conflicts() == conflicts, f"{node.name} shows other conflicts")
            require(self.remote.restored() == files, "the remote restores other files")
            self.events["conflicts"] += len(set(conflicts) - self.ledger.old_conflicts)
            self.ledger.judge(files, conflicts)
        while self.guests:
            self.nodes.remove(guest := self.guests.pop())
            guest.stop_daemon()
        self.events["convergences"] += 1
        self.story.clear()

    def _come_to_rest(self):
        self.story.append("all catch up")
        for node in self.nodes:
            node.online = True
            if self.sync(node) and holds.accept(self, node):
                self.sync(node)
        commits = set()
        for node in self.nodes:
            report = node.backup()
            problems = self.check(node, report)
            require(report["verdict"] == "OK" or not node.disk.paths(), f"{node.name} cannot settle: {problems}")
            commits.add(report["commit"])
        require(len(commits) == 1, "a further sync made a commit")

    def finish(self):
        if self.story:
            self.converge()


def _differing(one, other):
    return sorted(path for path in one.keys() | other.keys() if one.get(path) != other.get(path))
