"""Prints `status`, as text and as JSON."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from syncd.cli import output
from syncd.cli.columns import BOLD, DIM, Cell, room, safe, styled, table, wrap
from syncd.cli.headline import headline, next_step
from syncd.cli.report import root_json
from syncd.engine.destination_status import Copy, Standing
from syncd.engine.status import Day, Overview, RootStatus, Safety
from syncd.model import Problem, Verdict
from syncd.places import Places
from syncd.sync.machines import SHORT_ID, MachineStatus
from syncd.sync.projects import ProjectPlace
from syncd.text import age, count, hide_passwords

QUIET_SECONDS = 3 * 86400
_MOST_SHOWN = 10
_BARS = "▁▂▃▄▅▆▇█"
_MARKS = {Verdict.OK: "✓", Verdict.PARTIAL: "!", Verdict.FAIL: "✗"}
_SAFETY_COLOURS = {Safety.SAFE: "green", Safety.UNSAFE: "red"}
_STANDING_COLOURS = {Standing.CURRENT: "green", Standing.FAILED: "red"}


def lines(found: Overview, places: Places) -> Iterator[str]:
    yield output.paint(safe(headline(found)), _SAFETY_COLOURS.get(found.safety, "yellow"), bold=True)
    yield from _section("Problems", _problems(found.all_problems, "yellow"))
    yield from _section("Not saved yet", _unsaved(found.unsaved))
    yield from _section("Notes", _problems(found.notes, "cyan"))
    yield from _section("Roots", table([_root(each, places) for each in found.roots], paths=(1, 0)))
    yield from _section("Projects", table([_project(each, places) for each in found.projects], paths=(0, 1)))
    copies = [_copy(copy, found.now, places) for copy in found.copies if copy.address]
    yield from _section("Destinations", table(copies, paths=(1,)))
    yield from _section("Machines", _machines(found))
    yield from _section(f"Last {len(found.days)} days", _strip(found.days))
    if found.commit and found.committed is not None:
        yield ""
        yield f"Snapshot {found.commit[:7]}, made {age(found.now - found.committed)}. {_daemon(found)}"
        if not found.daemon.running:
            yield styled("`syncd service install` saves every change as it is made.", DIM)
    if step := next_step(found):
        yield from [""] * (found.commit is None) + [styled(f"{step}.", DIM)]


def _section(title: str, body: Iterable[str]) -> list[str]:
    shown = list(body)
    return ["", styled(title, BOLD), *shown] if shown else []


def _problems(problems: list[Problem], colour: str) -> Iterator[str]:
    for problem in problems[: 2 * _MOST_SHOWN]:
        place = safe(problem.path + (f":{problem.line}" if problem.line else ""))
        first, *rest = wrap("  ".join(filter(None, (place, safe(problem.message)))), room() - 4)
        yield "  " + (styled(place, colour) + first[len(place) :] if first.startswith(place) else first)
        yield from (f"    {line}" for line in rest)
        if problem.remedy:
            yield from ("    " + styled(line, DIM) for line in wrap(safe(problem.remedy), room() - 4))
    yield from _more(len(problems) - 2 * _MOST_SHOWN)


def _unsaved(problems: list[Problem]) -> Iterator[str]:
    rows = [[Cell(problem.path, "yellow"), Cell(problem.message)] for problem in problems[:_MOST_SHOWN]]
    yield from table(rows, paths=(0,))
    yield from _more(len(problems) - _MOST_SHOWN)


def _more(number: int) -> list[str]:
    return [styled(f"  and {number:,} more; --json lists them all", DIM)] if number > 0 else []


def _root(status: RootStatus, places: Places) -> list[Cell]:
    if status.problems:
        state = Cell(count(status.problems, "problem"), "yellow")
    elif status.unsaved:
        state = Cell(f"{status.unsaved:,} unsaved", "yellow")
    else:
        state = Cell("saved", "green") if status.files else Cell("empty", DIM)
    held = count(status.skills, "skill") if status.skills else count(status.files, "file")
    return [Cell(status.root.name), Cell(places.tilde(status.root.path), DIM), Cell(held), state]


def _project(project: ProjectPlace, places: Places) -> list[Cell]:
    place = Cell(places.tilde(project.path), DIM) if project.path else Cell("not on this machine", "cyan")
    return [Cell(project.identity), place, Cell(count(len(project.roots), "root"))]


def _copy(copy: Copy, now: float, places: Places) -> list[Cell]:
    assert copy.address
    location = copy.address.location
    return [
        Cell(copy.name),
        Cell(places.tilde(places.expand(location)) if location.startswith("/") else location, DIM),
        Cell(copy.standing, _STANDING_COLOURS.get(copy.standing, "yellow")),
        Cell(f"confirmed {age(now - copy.confirmed)}" if copy.confirmed else "never confirmed"),
        Cell(f"drill {_brief(now - copy.drilled)}" if copy.drilled else "no drill", DIM),
    ]


def _brief(seconds: float) -> str:
    return f"{seconds // 86400:.0f}d ago" if seconds >= 86400 else "<1d ago"


def _is_quiet(machine: MachineStatus, now: float) -> bool:
    return now - machine.time > QUIET_SECONDS


def _machines(found: Overview) -> Iterator[str]:
    names, rows = Counter(machine.name for machine in found.machines), []
    for machine in found.machines:
        quiet = _is_quiet(machine, found.now)
        remark = Cell("this machine", DIM) if machine.is_here else Cell("gone quiet" * quiet, "yellow")
        rows.append(
            [
                Cell(machine.name + f" ({machine.id[:SHORT_ID]})" * (names[machine.name] > 1)),
                Cell(machine.verdict, DIM if quiet else output.COLOURS[machine.verdict]),
                Cell(age(found.now - machine.time)),
                remark,
            ]
        )
    yield from table(rows, paths=(0,))
    if any(_is_quiet(machine, found.now) and not machine.is_here for machine in found.machines):
        yield styled("  `syncd retire NAME` takes a machine that is gone off this list.", DIM)


def _strip(days: list[Day]) -> Iterator[str]:
    if not days:
        return
    busiest = math.log(max(day.commits for day in days) + 2)

    def bar(day: Day) -> str:
        """On a log scale, or one import would flatten every other day."""
        return _BARS[int(math.log(day.commits) / busiest * len(_BARS))] if day.commits else styled("·", DIM)

    def mark(day: Day) -> str:
        return styled(_MARKS[day.verdict], output.COLOURS[day.verdict]) if day.verdict else styled("·", DIM)

    yield " " * 12 + styled(" ".join("MTWTFSS"[day.date.weekday()] for day in days), DIM)
    yield f"  commits   {' '.join(map(bar, days))}  {sum(day.commits for day in days):,} in all"
    yield f"  verdicts  {' '.join(map(mark, days))}"


def _daemon(found: Overview) -> str:
    if not found.daemon.running:
        return "The daemon is not running."
    return (
        f"The daemon is {safe(found.daemon.mode or 'running')}"
        + f" (pid {found.daemon.pid})" * bool(found.daemon.pid)
        + "."
    )


def as_json(found: Overview) -> dict[str, object]:
    return {
        "safe": found.safety is Safety.SAFE,
        "safety": found.safety,
        "headline": hide_passwords(headline(found)),
        "commit": found.commit,
        "committed": found.committed,
        "roots": [
            root_json(each.root) | {key: value for key, value in vars(each).items() if key != "root"}
            for each in found.roots
        ],
        "projects": [vars(project) for project in found.projects],
        "destinations": [
            {
                "name": copy.name,
                "location": hide_passwords(copy.address.location),
                "role": copy.address.role,
                "standing": copy.standing,
                "commit": copy.commit,
                "confirmed": copy.confirmed,
                "last_drill": copy.drilled,
                "error": hide_passwords(copy.error.message) if copy.error else None,
            }
            for copy in found.copies
            if copy.address
        ],
        "machines": [
            {
                "name": machine.name,
                "id": machine.id,
                "verdict": machine.verdict,
                "time": machine.time,
                "this_machine": machine.is_here,
                "quiet": _is_quiet(machine, found.now),
            }
            for machine in found.machines
        ],
        "daemon": vars(found.daemon),
        "days": [vars(day) for day in found.days],
        "unsaved": [output.problem_json(problem) for problem in found.unsaved],
        "problems": [output.problem_json(problem) for problem in found.all_problems],
        "notes": [output.problem_json(note) for note in found.notes],
    }
