"""The oracle. It knows what people did and what the disks show, and imports nothing of syncd.

Every line that is written carries a mark of its own, so a write can be followed through any merge or rename. A
round runs from one convergence to the next.
"""

import re
from collections import Counter, defaultdict
from enum import Enum, auto

MARK = re.compile(rb"w[0-9a-f]{10}\b")
_DEPTH_OF_AN_ASSET = {"memory": 2, "projects": 4}


class Violation(AssertionError):
    @property
    def symptom(self):
        """The words of the message that say what went wrong, without where."""
        return re.split(r":| on ", str(self))[0]


class Act(Enum):
    WRITE = auto()
    MODE = auto()
    CREATE = auto()
    DELETE = auto()
    MOVE = auto()
    REVIVE = auto()
    """Someone wrote old content again: a stale rewrite, a late write, a put-back or a resolve."""
    SPLIT = auto()
    """A cycle may have seen only a part of the change, so a rename may look like a deletion and a new file."""
    OLD_COPY = auto()
    """A file was edited from an old version, so it merges with all that happened since."""


def marks(data):
    return MARK.findall(data)


def marks_in(files):
    """A file that is absent is None."""
    return {mark for file in files if file for mark in marks(file[0])}


def is_within(path, folder):
    return f"{path}/".startswith(f"{folder}/")


def asset_of(path):
    """A skill's folder, or the first name under the memory root."""
    return "/".join(path.split("/")[: _DEPTH_OF_AN_ASSET.get(path.partition("/")[0], 3)])


def require(condition, message):
    if not condition:
        raise Violation(message)


class Ledger:
    def __init__(self):
        self.judged = Counter()
        self.known, self.owed, self.ever_replaced = set(), set(), set()
        self.ever_removed = set()
        """The assets in which a file was deleted or renamed."""
        self.newest = {}
        """Per machine, the marks of its last edit that added any."""
        self.begin({}, [])

    def begin(self, files, conflicts):
        """`files` maps a path to its bytes and whether it is executable; a conflict is a path and the bytes aside."""
        self.copies = Counter(mark for data, _ in files.values() for mark in marks(data))
        self.homes = {mark: path for path, data in conflicts for mark in marks(data)}
        self.homes |= {mark: path for path, (data, _) in files.items() for mark in marks(data)}
        self.owed = set(self.copies) | (self.owed & self.homes.keys())
        self.left = dict(files)
        """Each file as the last person to touch it left it."""
        self.modes = {path: executable for path, (_, executable) in files.items()}
        self.acts, self.joined, self.disputed, self.deleted = [], {}, set(), set()
        self.old_conflicts = set(conflicts)
        self.combined = Counter()
        """Per mark, how many versions `resolve --both` has combined with a file that held it."""
        self.doubted = set()
        """Paths whose base was in doubt. An old version may return from a conflict with another machine."""

    def record(self, who, act, before, after):
        """One action on one disk, which turned the files `before` into the files `after`."""
        old, new = ({m: path for path, (data, _) in side.items() for m in marks(data)} for side in (before, after))
        self.replace(dropped := old.keys() - new.keys())
        self.deleted |= dropped
        self.ever_removed.update(map(asset_of, before.keys() - after.keys()))
        if added := new.keys() - self.known:
            self.newest[who] = added
        for mark in added:
            self.known.add(mark)
            self.homes[mark] = new[mark]
            self.owed.add(mark)
        for path in before:
            self.left.pop(path, None)
        self.left |= after
        if act is Act.MODE:
            self.modes |= {path: executable for path, (_, executable) in after.items()}
        self.touch(who, act, [*before, *after])

    def replace(self, shown):
        """Someone who was shown these writes chose to drop them."""
        self.owed.difference_update(shown)
        self.ever_replaced.update(shown)

    def touch(self, who, act, paths):
        first, *others = {self._group(path) for path in paths}
        self.joined |= dict.fromkeys(others, first)
        self.acts.append((first, who, act))

    def _group(self, path):
        """Assets that a rename connects share one fate."""
        asset = asset_of(path)
        while asset in self.joined:
            asset = self.joined[asset]
        return asset

    def judge_newest(self, who, files, list_conflicts):
        """Checks one machine just after a cycle. Its conflicts are only asked for if they are needed."""
        gone = (self.newest.get(who, set()) & self.owed) - marks_in(files.values())
        if gone:
            gone -= {mark for _, data in list_conflicts() for mark in marks(data)}
        require(not gone, f"lost from the disk of {who}, whose newest edit it was: {sorted(gone)}")

    def judge(self, files, conflicts):
        """Checks what the machines agreed on, and begins the next round."""
        self.disputed |= {path for path, _ in set(conflicts) - self.old_conflicts}
        acts, places = defaultdict(list), defaultdict(list)
        for asset, who, act in self.acts:
            acts[self._group(asset)].append((who, act))
        for path, (data, _) in files.items():
            for mark in marks(data):
                places[mark].append(path)
        self._judge_owed(files, conflicts)
        disputed = {self._group(path) for path in self.disputed}
        for group in disputed.intersection(map(self._group, self.doubted)):
            if len({who for who, _ in acts[group]}) > 1:  # a machine's own older commit never wins over its disk
                acts[group].append((None, Act.REVIVE))
        for mark, paths in places.items():
            groups = {self._group(path) for path in (*paths, self.homes.get(mark, paths[0]))}
            near = [each for group in groups for each in acts[group]]
            require(mark in self.homes or _revives(near), f"resurrected from an earlier round: {mark} in {paths}")
            self._judge_live(mark, {path: files[path][0] for path in paths}, near, not groups.isdisjoint(disputed))
        for path in files.keys() | self.left.keys():
            self._judge_file(path, files.get(path), acts[self._group(path)])
        self.judged["writes"] += len(self.homes)
        self.judged["replaced"] += len(self.homes.keys() - self.owed)
        self.begin(files, conflicts)

    def _judge_owed(self, files, conflicts):
        lost = self.owed - marks_in(files.values()) - {mark for _, data in conflicts for mark in marks(data)}
        require(not lost, f"lost: {sorted((self.homes[mark], mark) for mark in lost)}")

    def _judge_live(self, mark, holders, acts, disputed):
        if self.copies[mark] > 1:
            return
        paths = list(holders)
        copies = sum(data.count(mark) for data in holders.values())
        if copies > 1 and disputed and len(paths) == 1 and _times_as_a_detail(mark, holders[paths[0]]) == copies:
            self.judged["under both versions of an entry in conflict"] += 1
        elif copies > 1:
            baseless = _hides_a_rename(acts) or _revives(acts)
            # Combining one version can leave a line in two lists, and a second can make one list of them.
            in_one_list = self.combined[mark] < 2 and any(_in_one_list(mark, data) for data in holders.values())
            require(baseless and not in_one_list, f"doubled: {mark} in {holders}")
            self.judged["in two places for want of a base"] += 1
        if mark in self.deleted or not (mark in self.owed or self.copies[mark] or disputed):
            excused = disputed or _revives(acts) or _edit_beats_delete(acts) or _hides_a_rename(acts)
            require(excused, f"resurrected: {mark} in {paths}")
            self.judged["back by a conflict, an edit or a request"] += 1

    def _judge_file(self, path, file, acts):
        left = self.left.get(path)
        if len({who for who, _ in acts}) <= 1 and not _revives(acts):
            require(file == left, f"changed with nobody else at work: {path} was {left} and is {file}")
        elif [act for _, act in acts if act not in (Act.WRITE, Act.SPLIT)] in ([], [Act.MODE]):
            require(file and file[1] == self.modes.get(path), f"mode or presence changed by edits of lines: {path}")


def _times_as_a_detail(mark, data):
    return len(re.findall(rb"(?m)^ .*%s" % mark, data))


def _in_one_list(mark, data):
    """Even with no base, a line is once in a run of lines. Under another heading or entry it is another fact."""
    for run in re.split(rb"\n(?:#.*|\xc2\xa7)?\n", data + b"\n"):
        if len(re.findall(rb"(?m)^\S.*%s\n(?! )" % mark, run + b"\n")) > 1:
            return True
    return False


def _revives(acts):
    return any(act is Act.REVIVE for _, act in acts)


def _edit_beats_delete(acts):
    return any(act is Act.DELETE for _, act in acts) and len({who for who, _ in acts}) > 1


def _hides_a_rename(acts):
    """A rename is known by content, so only a lone rename against one machine's edits in place is sure to be followed.

    A third machine may find the renamed file rewritten by the second.
    """
    movers = [who for who, act in acts if act is Act.MOVE]
    plain = all(
        act in (Act.WRITE, Act.MODE, Act.SPLIT) and who not in movers for who, act in acts if act is not Act.MOVE
    )
    machines = len({who for who, _ in acts})
    return bool(movers) and machines > 1 and not (len(movers) == 1 and plain and machines == 2)
