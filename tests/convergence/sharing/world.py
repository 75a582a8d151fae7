"""Three machines with several agents each, and seeded lives for them."""

import functools
import random

from tests.convergence import lives
from tests.convergence.disk import MEMORY
from tests.convergence.edits import some
from tests.convergence.ledger import Act, require
from tests.convergence.sharing import acts
from tests.convergence.sharing.homes import INSTRUCTIONS, Homes, place
from tests.convergence.sharing.ledger import SharingLedger
from tests.convergence.world import World

_MACHINES = 3
_CYCLES = {
    "sync": 12,
    "focused_save": 3,
    "daemon_exchange": 3,
    "go_offline_or_return": 1,
    "racing_push": 1,
    "killed_sync": 5,
}


class SharingWorld(World):
    disk_class, ledger_class = Homes, SharingLedger
    first_files = (
        f"{MEMORY}/MEMORY.md",
        f"{place('claude', 'skill-0')}/SKILL.md",
        f"{place('claude', 'skill-0')}/run.sh",
        f"{place('claude', 'skill-1')}/SKILL.md",
        f"{place('hermes', 'skill-2')}/SKILL.md",
        INSTRUCTIONS["claude"],
        INSTRUCTIONS["codex"],
    )

    def __init__(self, *args, **options):
        """Codex starts with a copy of one of Claude's skills."""
        super().__init__(*args, **options)
        first = self.nodes[0]
        files = first.disk.under(place("claude", "skill-0"))
        self.write(first, Act.CREATE, {}, {path.replace("claude", "codex"): file for path, file in files.items()})
        for node in self.nodes:
            self.sync(node)
        self.story.clear()

    def _operate(self, name, node, rng):
        done = super()._operate(name, node, rng) if name in _CYCLES else getattr(acts, name)(self, node, rng)
        self.ledger.observe(node.name, node.disk)
        return done is not False

    def write(self, node, act, before, after):
        node.unsaved.update(map(node.disk.real, (*before, *after)))
        self.ledger.may_brake |= act in (Act.DELETE, Act.MOVE) or any(not data.strip() for data, _ in after.values())
        super().write(node, act, before, after)

    def check(self, node, report, *, online=True):
        """While the deletion of the library's copy is held, the copies that were to give way to it wait too."""
        problems = report.get("problems", [])
        if any(each["code"] == "deletions-held" for each in problems):
            report = report | {
                "problems": [each for each in problems if not each["message"].startswith("it has moved")]
            }
        return super().check(node, report, online=online)

    def check_promises(self, node, report, given_up=()):
        super().check_promises(node, report, given_up)
        is_held = any(problem["code"] == "deletions-held" for problem in report["problems"])
        require(self.ledger.may_brake or not is_held, f"a brake with nothing deleted on {node.name}: {report}")
        self.ledger.judge_agents(node.name, node.disk)
        self.ledger.observe(node.name, node.disk)

    def _come_to_rest(self):
        """It takes one pass more, since a machine gives its own agents what it has only just been sent."""
        for node in self.nodes:
            node.online = True
            self.sync(node)
        super()._come_to_rest()
        self.ledger.judge_homes({node.name: node.disk for node in self.nodes})


def life(seed, rounds, turns=6):
    """In each turn one machine does a few things and runs a cycle. After each round all catch up."""
    rng, steps = random.Random(seed), []
    for _ in range(rounds):
        for machine in rng.choices(range(_MACHINES), k=turns):
            names = [*some(rng, acts.ACTS, rng.randint(1, 4)), *some(rng, _CYCLES, 1)]
            steps += [lives.Step(machine, name, rng.getrandbits(32)) for name in names]
        steps.append(lives.Step(0, "catch_up", 0))
    return steps


play = functools.partial(lives.play, kind=SharingWorld, machines=_MACHINES)
