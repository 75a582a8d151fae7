"""Makes plans from files that exist only in memory."""

import copy
from pathlib import Path

from syncd.checks.brake import is_blank
from syncd.files.layout import Layout, Placed
from syncd.files.observation import Observation
from syncd.model import FILE, Entry, Kind, Machine, Root
from syncd.state.sync import State
from syncd.store import records
from syncd.store.history import Version
from syncd.store.packs import object_id
from syncd.store.trees import Trees, folder
from syncd.sync.holds import NO_RELEASE
from syncd.sync.plan import make_plan
from syncd.sync.planning import Situation

HERE = Machine("here", "here", "here")
KINDS = {"memory": Kind.MEMORY, "skills": Kind.SKILLS, "files": Kind.FILES}
ROOTS = {
    name: Placed(Root(name, Path("/nowhere", name), kind), name, f"/nowhere/{name}") for name, kind in KINDS.items()
}


class Desk:
    """`history` lists the snapshots of `main`, oldest first. The base is the last unless another is given."""

    path = Path("/nowhere")

    def __init__(self, *history, base=None, by="there", **state):
        self.objects, self.trees = {}, Trees(self)
        self.main, self.versions = None, {}
        for snapshot in history:
            before, self.main = self.main, self.tree(snapshot)
            for path, change in self.trees.diff(before, self.main).items():
                self.versions.setdefault(path, []).insert(0, Version(change.new, by))
        self.state = State(HERE.id, base=self.main if base is None else self.tree(base), **state)

    def add(self, kind, data, sha=None):
        self.objects[sha := object_id(kind, data)] = data
        return sha

    def read(self, sha):
        return self.objects[sha]

    def entry(self, text):
        return Entry(FILE, self.add("blob", text.encode()))

    def tree(self, files):
        return self.trees.edit(None, {path: self.entry(text) for path, text in files.items()})

    def plan(self, disk, *, release=NO_RELEASE, now=0, no_opinion=None, **seen):
        """Also checks that planning changes nothing, and then takes the plan's objects and state."""
        changes = self.trees.diff(self.state.base, self.tree(disk))
        unseen = [*(no_opinion or ()), *(each.placed.prefix for each in seen.get("missing", ()))]
        changes = {path: each for path, each in changes.items() if not path.startswith(tuple(unseen))}
        blank = {path for path, text in disk.items() if is_blank(text.encode())}
        observation = Observation(changes, no_opinion or {}, blank=blank, **seen)
        layout = Layout(ROOTS.values(), ())
        situation = Situation(self, self.main, lambda path: self.versions.get(path, ()), layout, HERE, now, release)
        before = copy.deepcopy((self.state, self.objects, observation))
        plan = make_plan(observation, self.state, situation)
        assert (self.state, self.objects, observation) == before
        self.objects |= {sha: data for sha, (_, data) in plan.objects.items()}
        self.state, self.main = plan.state, plan.tree
        return plan

    def saved(self):
        files = self.trees.walk(folder(self.main))
        return {path: self.read(entry.sha).decode() for path, entry in files if not path.startswith(".syncd/")}

    def set_aside(self):
        return {each.aside.path: self.read(each.aside.version.sha).decode() for each in records.asides(self, self.main)}

    def written(self, plan):
        return {path: new and self.read(new.sha).decode() for path, (_, new) in plan.writes.items()}


def held(plan):
    return {(hold.kind, asset) for hold in plan.holds for asset in hold.assets}
