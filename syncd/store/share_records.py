"""The records of what is shared with whom, under `.syncd/shared/`. See docs/format.md.

Each fact has a file of its own, so that two machines' records merge as sets. They come from other machines, so none is
trusted: one that is not well formed is passed over.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

from syncd.checks.paths import unsafe_because
from syncd.model import FILE, SKILL_FILE, Entry, parents, with_parents
from syncd.store import records
from syncd.store.memo import Memo
from syncd.store.trees import Objects

SHARED = ".syncd/shared"
ALL = f"{SHARED}/all.json"
SKILLS = f"{SHARED}/skills"
LINKS = f"{SHARED}/links"
MOVES = f"{SHARED}/moves"
MANAGED = f"{SHARED}/managed"
INSTRUCTIONS = f"{SHARED}/instructions.json"
LEFT_OUT = f"{SHARED}/left-out"
IN_STEP = f"{SHARED}/in-step"

EVERYONE = "*"
"""Stands for the first home of each agent."""
TRAILER = "Syncd-Sharing: changed\n"
"""Marks a commit that `rollback` undoes as a change of who shares what."""
_INDEXES = Memo[dict[str, list[str]]](3)


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def agent_of(root: str) -> str:
    return root.partition("/")[0]


class SharedSkill(NamedTuple):
    path: str
    """In the library."""
    agents: frozenset[str] | None = None
    """None leaves it to `share --all`."""
    was_there: bool = True
    """Whether the library had it before it was shared."""
    turn: int = 0
    """Counts the commands, so that each one changes the record."""

    def put(self, objects: Objects) -> Entry:
        agents = None if self.agents is None else sorted(self.agents)
        return records.put(
            objects,
            {"library": _folder_of(self.path), "agents": agents, "was_there": self.was_there, "turn": self.turn},
        )


class Move(NamedTuple):
    """A skill's folder that went into the library."""

    to: str
    was_same: bool = True
    """False for a copy that differed, and was given up."""
    returned: bool = False

    def put(self, objects: Objects) -> Entry:
        return records.put(
            objects, {"library": _folder_of(self.to), "was_same": self.was_same, "returned": self.returned}
        )


class Managed(NamedTuple):
    """A root that another tool looks after on some machine. On the others it is a plain folder or file."""

    manager: str
    machine_id: str

    def put(self, objects: Objects) -> Entry:
        return records.put(objects, self._asdict())


class SharedInstructions(NamedTuple):
    file: str
    """The root that the others follow."""
    agents: frozenset[str] = frozenset()
    without: frozenset[str] = frozenset()


def put_agents(objects: Objects, agents: Iterable[str]) -> Entry:
    return records.put(objects, {"agents": sorted(agents)})


def put_link(objects: Objects, to: str, earlier: Entry | None = None) -> Entry:
    """A link that is given again changes its record, which so outlives another machine's removal of it."""
    return records.put(objects, {"library": _folder_of(to), **({"after": earlier.sha} if earlier else {})})


def put_version(objects: Objects, sha: str, own: Entry | None) -> Entry:
    """`own` is what the file said before it joined."""
    return records.put(objects, {"version": sha, "own": own.sha if own else ""})


def _names(value: object) -> frozenset[str] | None:
    return frozenset(map(str, value)) if isinstance(value, list) else None


def _folder_of(path: str) -> str:
    """A record names the library, not the skill in it, so that most records are one blob."""
    return path.rpartition("/")[0]


@functools.lru_cache(maxsize=256)
def may_hold_skills(path: str) -> bool:
    return not unsafe_because(path, windows=False) and not f"{path}/".startswith((".syncd/", "machines/"))


def _in_library(values: dict[str, Any], place: str) -> str | None:
    library, name = values.get("library"), name_of(place)
    is_sound = isinstance(library, str) and may_hold_skills(library) and not unsafe_because(name, windows=False)
    return f"{library}/{name}" if is_sound else None


class Shares:
    """Those of one tree. A record is read when it is first asked for."""

    def __init__(self, objects: Objects, tree: str | None) -> None:
        self.objects, self.trees, self.tree = objects, objects.trees, tree
        self._load = functools.cache(functools.partial(records.load, objects))

    def __bool__(self) -> bool:
        return self.trees.get(self.tree, SHARED) is not None

    def _at(self, path: str) -> dict[str, Any]:
        return self._load(self.trees.file(self.tree, path))

    def is_skill(self, place: str) -> bool:
        return self.trees.file(self.tree, f"{place}/{SKILL_FILE}") is not None

    def _places(self, top: str) -> dict[str, list[str]]:
        def read() -> dict[str, list[str]]:
            found: dict[str, list[str]] = {}
            for path, _ in self.trees.walk(entry):
                found.setdefault(name_of(path), []).append(path)
            return found

        return _INDEXES.get(top, entry := self.trees.get(self.tree, top), read)

    @functools.cached_property
    def for_all(self) -> frozenset[str]:
        return _names(self._at(ALL).get("agents")) or frozenset()

    @property
    def names(self) -> list[str]:
        return list(self.trees.children(self.trees.get(self.tree, SKILLS)))

    def skill(self, name: str) -> SharedSkill | None:
        values = self._at(f"{SKILLS}/{name}")
        if not (path := _in_library(values, name)):
            return None
        turn = values["turn"] if isinstance(values.get("turn"), int) else 0
        return SharedSkill(path, _names(values.get("agents")), values.get("was_there") is not False, turn)

    def audience(self, name: str) -> frozenset[str]:
        skill = self.skill(name)
        return self.for_all if not skill or skill.agents is None else skill.agents

    @functools.cached_property
    def linked(self) -> dict[str, list[str]]:
        """By skill, the places that have had their link, or are not to get one."""
        return self._places(LINKS)

    @functools.cached_property
    def moved(self) -> dict[str, list[str]]:
        """By skill, the places from which a copy went into the library."""
        return self._places(MOVES)

    def link_at(self, place: str) -> str | None:
        to = _in_library(self._at(f"{LINKS}/{place}"), place)
        return to if to and may_hold_skills(_folder_of(place)) else None

    def move_at(self, place: str) -> Move | None:
        to = _in_library(values := self._at(f"{MOVES}/{place}"), place)
        if not to or not may_hold_skills(_folder_of(place)):
            return None
        return Move(to, values.get("was_same") is True, values.get("returned") is True)

    def managed(self, root: str) -> Managed | None:
        values = self._at(f"{MANAGED}/{root}")
        return Managed(*(str(values.get(key, ""))[:100] for key in Managed._fields)) if values else None

    def links(self, name: str) -> list[str]:
        return list(filter(self.link_at, self.linked.get(name, ())))

    def moves(self, name: str) -> dict[str, Move]:
        return {place: move for place in self.moved.get(name, ()) if (move := self.move_at(place))}

    def homes(self, name: str) -> list[str]:
        """Each place at which a skill is or was a real folder, beginning with the library."""
        skill, moves = self.skill(name), self.moves(name)
        return list(dict.fromkeys([*([skill.path] if skill else []), *(each.to for each in moves.values()), *moves]))

    @functools.cached_property
    def homed_under(self) -> dict[str, list[str]]:
        """For each folder, the shared skills that are or were a real folder at or under it."""
        return _INDEXES.get(SHARED, self.trees.get(self.tree, SHARED), self._homed_under)

    def _homed_under(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in filter(self.skill, self.names):
            for place in with_parents(self.homes(name)):
                found.setdefault(place, []).append(name)
        return found

    def home_around(self, path: str) -> str | None:
        return next((each for each in (path, *parents(path)) if each in self.homes(name_of(each))), None)

    @property
    def instructions(self) -> SharedInstructions | None:
        values = self._at(INSTRUCTIONS)
        without = frozenset(self.trees.children(self.trees.get(self.tree, LEFT_OUT)))
        agents = _names(values.get("agents")) or frozenset()
        return SharedInstructions(str(values["file"]), agents, without) if "file" in values else None

    def with_instructions(self, shared: SharedInstructions | None) -> dict[str, Entry | None]:
        """The edits that record them. With None, no record of any file is left."""
        stale = () if shared and self.instructions else self.trees.walk(self.trees.get(self.tree, IN_STEP), IN_STEP)
        left_out = self.trees.walk(self.trees.get(self.tree, LEFT_OUT), LEFT_OUT)
        edits: dict[str, Entry | None] = {path: None for path, _ in (*stale, *left_out)}
        edits |= {f"{LEFT_OUT}/{name}": records.put(self.objects, {}) for name in shared.without} if shared else {}
        values = shared and {"file": shared.file, "agents": sorted(shared.agents)}
        return edits | {INSTRUCTIONS: records.put(self.objects, values) if values else None}

    @property
    def instruction_files(self) -> frozenset[str]:
        """The roots that are kept equal."""
        if not (shared := self.instructions):
            return frozenset()
        return frozenset((shared.file, *(name for name in self.in_step if agent_of(name) not in shared.without)))

    def own_text(self, root: str) -> Entry | None:
        return Entry(FILE, str(sha)) if (sha := self._at(f"{IN_STEP}/{root}").get("own")) else None

    @property
    def in_step(self) -> dict[str, str]:
        """Per instruction file, the blob that it last had in common with the shared one. Empty if there is none."""
        files = self.trees.walk(self.trees.get(self.tree, IN_STEP))
        return {path: str(self._load(entry).get("version", "")) for path, entry in files}
