"""Several machines around one remote, and everything that can happen between them."""

import contextlib
import hashlib
import os
from collections import Counter
from unittest import mock

from syncd.destinations.base import Overtaken
from syncd.destinations.opening import Guarded
from syncd.engine import holds
from syncd.engine.backup import delivery_for
from syncd.engine.conflicts import Choice, resolve
from syncd.engine.restore import Request, restore
from syncd.engine.restoring.placing import Wishes
from syncd.errors import SyncdError
from syncd.model import Verdict
from syncd.progress import Progress
from syncd.sync.save import save
from tests.convergence.edits import MEMORY, SKILLS, Editor, content, line
from tests.convergence.kills import run_until_killed
from tests.convergence.ledger import Act, Ledger, marks, require
from tests.convergence.node import Node
from tests.support import files_in, git

_FIRST_FILES = (f"{MEMORY}/MEMORY.md", f"{MEMORY}/topic-0.md", f"{SKILLS}/skill-0/SKILL.md", f"{SKILLS}/skill-0/run.sh")
_HOLDS = {"deletions-held", "in-the-way"}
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


def some(rng, weights, count):
    return rng.choices(list(weights), list(weights.values()), k=count)


class World:
    def __init__(self, folder, rng, *, machines, names, encrypted):
        self.folder, self.remote, self.names, self.encrypted = folder, folder / "remote.git", names, encrypted
        self.nodes = [Node(folder / name, encrypted) for name in "abcde"[:machines]]
        self.ledger = Ledger()
        self.operations, self.events = Counter(), Counter()
        self.is_sound = True
        self.story = []
        """This round's operations, to show when it fails."""
        for path in _FIRST_FILES:
            self._write(self.nodes[0], Act.CREATE, {}, {path: (content(rng, path), False)})
        for node in self.nodes:
            node.join(self.remote)
            self._sync(node)
        self.ledger.judge(self.nodes[-1].files(), [])

    def close(self):
        for node in self.nodes:
            node.daemon.store.close()

    def perform(self, name, node, rng):
        """An operation that finds nothing to act on is not counted."""
        self.story.append(f"{node.name}: {name}")
        with self._telling_the_story():
            if name in CYCLES:
                done = getattr(self, name)(node, rng) is not False
            else:
                edit = getattr(Editor(node, rng, self.names), name)()
                done = bool(edit) and edit[1] != edit[2] and self._write(node, *edit)
        if done:
            self.operations[name] += 1
        else:
            self.story.pop()

    @contextlib.contextmanager
    def _telling_the_story(self):
        try:
            yield
        except Exception as error:
            if self.is_sound:
                error.add_note("\n".join(self.story))
            self.is_sound = False
            raise

    def _write(self, node, act, before, after):
        node.change(before, after)
        self.ledger.record(node.name, act, before, after)
        self.story.append(f"    {' '.join(dict.fromkeys([*before, *after]))}")
        return True

    @contextlib.contextmanager
    def _network(self, node):
        away = self.remote.with_name("unplugged")
        if not node.online:
            os.rename(self.remote, away)
        try:
            yield
        finally:
            if not node.online:
                os.rename(away, self.remote)

    def _sync(self, node):
        with self._network(node):
            report = node.sync()
        self._saw_all(node, report.problems)
        if not node.online:
            require(report.verdict is Verdict.FAIL, f"{report.verdict} with no remote")
            return report
        unexpected = [each for each in report.all_problems if each.code not in _HOLDS]
        require(not unexpected or not report.files, f"problems on {node.name}: {unexpected}")
        if report.verdict is Verdict.OK and not self.encrypted:
            require(self._published() == _hashed(node.files()), f"a false OK on {node.name}")
        return report

    def _published(self):
        rows = [row.split() for row in git("--git-dir", self.remote, "ls-tree", "-r", "main").splitlines()]
        return {path: (sha, mode == "100755") for mode, _, sha, path in rows if not path.startswith(".syncd/")}

    def _saw_all(self, node, problems):
        """A hold lets only a part of what was seen through."""
        if problems:
            self._may_split(node)
        else:
            node.unsaved.clear()

    def _may_split(self, node):
        for path in node.unsaved:
            self.ledger.touch(node.name, Act.SPLIT, [path])

    def sync(self, node, rng):
        self._sync(node)

    def focused_save(self, node, rng):
        """The watcher has reported only some of the edits so far."""
        self._may_split(node)
        save(node.daemon, None, [path for path in sorted(node.unsaved) if rng.random() < 0.6])

    def daemon_exchange(self, node, rng):
        """Changes arrive while local edits are still unseen."""
        self._may_split(node)
        with self._network(node):
            delivery_for(node.daemon, save(node.daemon, None, ())).run()

    def go_offline_or_return(self, node, rng):
        node.online = not node.online or rng.random() < 0.5

    def racing_push(self, node, rng):
        """Another machine pushes between this one's fetch and its push."""
        rivals = [each for each in self.nodes if each is not node and each.online]
        if not rivals or not node.online:
            return False
        rival, push = rng.choice(rivals), Guarded.push

        def late(destination, commit):
            Guarded.push = push
            self._sync(rival)
            try:
                push(destination, commit)
            except Overtaken:
                self.events["pushes overtaken"] += 1
                raise

        for each in (node, rival):
            self.perform("append", each, rng)
        with mock.patch.object(Guarded, "push", late):
            self._sync(node)
        return True

    def killed_sync(self, node, rng):
        self._may_split(node)
        with self._network(node):
            died = run_until_killed(node.sync, rng.randrange(_STEPS_IN_A_CYCLE))
        self.events["cycles killed"] += died

    def _a_memory_file(self, node, rng):
        paths = [path for path in node.paths() if path.startswith(MEMORY) and path.endswith(".md")]
        return paths and (paths[0] if rng.random() < 0.6 else rng.choice(paths))

    def stale_rewrite(self, node, rng):
        """An agent reads, lines arrive, and it writes its own copy back. It never saw them, so they stay owed."""
        if not (path := self._a_memory_file(node, rng)):
            return False
        stale = node.read(path)[0]
        if self._sync(node).problems or path not in node.paths():
            return True
        data, executable = node.read(path)
        after = {path: (stale + _next_line(rng, path, stale), executable)}
        self._write(node, Act.WRITE if data == stale else Act.REVIVE, {path: (stale, executable)}, after)
        self.events["arrivals overwritten"] += bool(set(marks(data)) - set(marks(stale)))
        self._saw_all(node, save(node.daemon).problems)
        return True

    def late_write(self, node, rng):
        """An agent has the file open while a cycle replaces it."""
        if not (path := self._a_memory_file(node, rng)):
            return False
        added = _next_line(rng, path, node.read(path)[0])
        with open(node.local(path), "ab") as file:
            self._sync(node)
            file.write(added)
            replaced = path not in node.paths() or not os.path.samestat(os.fstat(file.fileno()), os.stat(file.name))
        before = (b"", False) if replaced else node.read(path)
        self.ledger.record(
            node.name, Act.REVIVE if replaced else Act.WRITE, {}, {path: (before[0] or added, before[1])}
        )
        self.events["writes to a replaced file"] += replaced
        node.unsaved.add(path)
        self._saw_all(node, save(node.daemon).problems)
        return True

    def resolve(self, node, rng):
        """--keep drops what was set aside, --other drops the current file, and --both makes both sides' changes."""
        if not node.conflicts():
            return False
        self._saw_all(node, save(node.daemon).problems)
        shown = node.conflicts()
        target, choice = rng.choice(shown)[0], rng.choice([Choice.KEEP, Choice.OTHER, Choice.BOTH, Choice.BOTH])
        self.story.append(f"    {target} --{choice}")
        before = node.files()
        try:
            with node.command() as workspace:
                paths, _ = resolve(workspace, target, choice, lambda path, data: data)
        except SyncdError as error:
            require(error.code in _REFUSALS and choice is not Choice.KEEP, f"resolve failed: {error}")
            return False
        live = {mark for data, _ in before.values() for mark in marks(data)}
        for path in paths:
            aside = {mark for each, data in shown if each == path for mark in marks(data)}
            current = set(marks(before.get(path, (b"",))[0]))
            deleted_by_a_side = (aside | current) & self.ledger.ever_replaced
            dropped = {Choice.KEEP: aside - live, Choice.OTHER: current - aside, Choice.BOTH: deleted_by_a_side}
            self.ledger.replace(dropped[choice])
            self.ledger.disputed.add(path)
            if choice is not Choice.KEEP:
                self.ledger.touch(node.name, Act.REVIVE, [path])
        return True

    def accept(self, node, rng):
        with node.command() as workspace:
            return bool(holds.accept(workspace, None, lambda _: False))

    def put_back(self, node, rng):
        self._saw_all(node, problems := save(node.daemon).problems)
        if not problems:
            return False
        before = node.files()
        with node.command() as workspace:
            holds.put_back(workspace)
        for path, file in node.files().items():
            if before.get(path) != file:
                self.ledger.touch(node.name, Act.REVIVE, [path])
        return True

    def converge(self):
        """Everyone comes online and syncs twice, and the second pass may commit nothing. Then the ledger judges."""
        with self._telling_the_story():
            self._come_to_rest()
            files, conflicts = self.nodes[0].files(hidden=True), self.nodes[0].conflicts()
            for node in self.nodes[1:]:
                require(node.files(hidden=True) == files, f"{node.name} has other files")
                require(node.conflicts() == conflicts, f"{node.name} shows other conflicts")
            self.events["conflicts"] += len(set(conflicts) - self.ledger.old_conflicts)
            self.ledger.judge(files, conflicts)
        self.events["convergences"] += 1
        self.story.clear()

    def _come_to_rest(self):
        for node in self.nodes:
            node.online = True
            self.story.append(f"{node.name}: catches up")
            if self._sync(node).problems and self.accept(node, None):
                self._sync(node)
        commits = set()
        for node in self.nodes:
            report = self._sync(node)
            require(report.verdict is Verdict.OK or not node.paths(), f"{node.name} cannot settle: {report.problems}")
            commits.add(report.commit)
        require(len(commits) == 1, "a further sync made a commit")

    def finish(self):
        """What a new machine reads from the remote alone is what the others hold."""
        if self.story:
            self.converge()
        node, copy = Node(self.folder / "new", self.encrypted), self.folder / "copy"
        restore(node.places, Progress(), Request(str(self.remote), Wishes(to=copy)))
        require(files_in(copy) == self.nodes[0].files(), "the remote restores other files")


def _next_line(rng, path, data):
    """A merged file of `§` entries has no final newline."""
    return b"\n" * (data[-1:] not in b"\n") + line(rng, path) + b"\n"


def _hashed(files):
    return {
        path: (hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest(), executable)
        for path, (data, executable) in files.items()
    }
