"""The oracle of sharing. Like the other, it imports nothing of syncd."""

import re
from collections import Counter, defaultdict

from tests.convergence.ledger import Ledger, marks, require
from tests.convergence.sharing.homes import HOMES, INSTRUCTIONS, LIBRARY

THE_INSTRUCTIONS = "instructions"


class SharingLedger(Ledger):
    """A line may stand in each copy of a skill, and may return from any of them, so only losses and doubles count."""

    def __init__(self):
        self.had = defaultdict(set)
        """Per machine, each agent with each skill that it was seen to load."""
        self.owners = defaultdict(set)
        """Those that had a folder of their own. `unshare` gives it back to them."""
        self.shared = set()
        """The skills, and THE_INSTRUCTIONS, that were shared, with nothing done since or meanwhile to undo that."""
        super().__init__()

    def begin(self, files, conflicts):
        super().begin(files, conflicts)
        self.given_up, self.unshared, self.disturbed = set(), set(), set()
        self.may_brake = False

    def give_up(self, name, agents=HOMES):
        self.given_up.update((agent, name) for agent in agents)
        self.disturbed.add(name)

    def unshare(self, name):
        self.unshared.add(name)
        self.disturbed.add(name)

    def observe(self, who, disk):
        self.had[who] |= disk.loaded()
        self.owners[who].update(disk.folders())

    def judge_agents(self, who, disk):
        missing = self.had[who] - disk.loaded() - self.given_up
        missing -= {(agent, name) for agent, name in missing - self.owners[who] if name in self.unshared}
        require(not missing, f"left without a skill on {who}: {sorted(missing)}")

    def judge_homes(self, disks):
        """Checks the disks, by machine, once all have caught up."""
        self.shared -= self.disturbed
        links = next(iter(disks.values())).links()
        for who, disk in disks.items():
            require(disk.links() == links, f"other links on {who}: {disk.links()} against {links}")
            require(all(links.values()), f"a dangling link on {who}: {links}")
            self.judge_agents(who, disk)
            self.had[who] = disk.loaded()
            self.owners[who] = self.owners[who] & disk.loaded() - self.given_up
            for name in self.shared:
                (_judge_instructions if name == THE_INSTRUCTIONS else _judge_shared_skill)(who, disk, name)
        self.judged["shared"] += len(self.shared)

    def judge(self, files, conflicts):
        self._judge_owed(files, conflicts)
        for path, (data, _) in files.items():
            doubled = [mark for mark, times in Counter(marks(data)).items() if times > 1]
            if path.count("/") == 1:  # the union of instructions keeps a bullet again if its indented lines differ
                doubled = set(doubled).difference(*map(marks, re.findall(rb"(?m)^.*(?:\n[ \t].*)+", data)))
            require(not doubled, f"doubled: {doubled} in {path}, which is {data}")
        self.begin(files, conflicts)


def _judge_shared_skill(who, disk, name):
    require(disk.holders(name) == [LIBRARY], f"shared but in several folders on {who}: {name} {disk.holders(name)}")
    lacking = [agent for agent in disk.agents() if (agent, name) not in disk.loaded()]
    require(not lacking, f"shared but not given on {who}: {name} to {lacking}")


def _judge_instructions(who, disk, _):
    files = disk.files()
    paths = [INSTRUCTIONS[agent] for agent in (LIBRARY, *disk.agents()) if agent in INSTRUCTIONS]
    texts = {path: files[path][0] if path in files else None for path in paths}
    require(len(set(texts.values())) == 1, f"shared instructions differ on {who}: {texts}")
