"""Prints `status`."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator

import click

from syncd import api
from syncd.cli import output
from syncd.cli.columns import BOLD, DIM, Cell, room, safe, styled, table, wrap, wrap_after
from syncd.cli.grouping import PROJECTS, by_owner, common_place, folded
from syncd.codes import Code
from syncd.model import Problem, Verdict
from syncd.places import Places
from syncd.text import age, count, width

_SHORT_ID = 6
"""As much of a machine's id as `retire` needs."""
_MOST_SHOWN = 10
_MOST_ROWS = 5
_MOST_NOTES = _MOST_PROJECTS = 3
_SCREEN = 24
_DRILL_OVERDUE = 8 * 86400
_LISTER = "`syncd status -v`"
_BARS = "▁▂▃▄▅▆▇█"
_MARKS = {Verdict.OK: "✓", Verdict.PARTIAL: "!", Verdict.FAIL: "✗"}
_STANDING_COLOURS = {"current": "green", "failed": "red"}


def lines(found: api.Status, places: Places, now: float, *, full: bool = False) -> list[str]:
    """What needs attention comes first. Unless `full`, long lists are grouped, so that the rest fits a screen."""
    notes = found.notes if full else _brief_notes(found)
    problems = found.problems if full else folded(found.problems, _MOST_SHOWN, _LISTER)
    is_short = full or len(found.projects) <= _MOST_PROJECTS
    roots = _roots(found.roots, places, full) if is_short else _roots_and_projects(found, places)
    projects = [_project(each, places) for each in found.projects] if is_short else []
    shown = [
        *_first_lines(found),
        *_section("Problems", _problems(problems, "yellow")),
        *_section("Not saved yet", _unsaved(found.unsaved, full)),
        *_section("Notes", _problems(notes, "cyan")),
        *_section("Roots" if is_short else "Roots (-v lists them all)", table(roots, paths=(1, 0))),
        *_section("Projects", table(projects, paths=(0, 1))),
        *_section("Destinations", _destinations(found.destinations, now, places, full)),
        *_section("Machines", _machines(found.machines, now, full)),
    ]
    days, end = _section(f"Last {len(found.days)} days", _strip(found.days)), list(_last_lines(found, now))
    return shown + (days if full or len(shown) + len(days) + len(end) < _SCREEN else []) + end


def _last_lines(found: api.Status, now: float) -> Iterator[str]:
    if found.commit and found.committed is not None:
        yield ""
        yield f"Snapshot {found.commit[:7]}, made {age(now - found.committed)}. {_daemon(found.daemon)}"
        if not found.daemon.running:
            yield styled("`syncd service install` saves every change as it is made.", DIM)
    if found.next and found.commit is None:
        yield ""
    yield from (styled(line, DIM) for step in found.next for line in wrap(safe(f"{step}."), room()))


def _brief_notes(found: api.Status) -> list[Problem]:
    """A row among the roots tells of those that are not on this machine."""
    absent = {PROJECTS, *(f"{PROJECTS}/{each.id}" for each in found.projects if not each.path)}
    notes = [note for note in found.notes if note.code != Code.PROJECT_WAITS or note.path not in absent]
    return folded(notes if len(found.projects) > _MOST_PROJECTS else found.notes, _MOST_NOTES, _LISTER)


def _first_lines(found: api.Status) -> Iterator[str]:
    """A headline with no worse news holds the warnings itself."""
    colour = "red" if found.safety == "not-safe" else "green" if found.safe and not found.warnings else "yellow"
    yield from (output.paint(line, colour, bold=True) for line in wrap(safe(found.headline), room()))
    if found.warnings and not found.safe:
        yield from (styled(line, "yellow") for line in wrap(safe(f"Also, {', and '.join(found.warnings)}."), room()))


def _section(title: str, body: Iterable[str]) -> list[str]:
    shown = list(body)
    return ["", styled(title, BOLD), *shown] if shown else []


def _problems(problems: list[Problem], colour: str) -> Iterator[str]:
    for problem in problems:
        place = safe(problem.path + (f":{problem.line}" if problem.line else ""))
        first, *rest = wrap_after(place, safe(problem.message), room() - 4)
        yield "  " + styled(place, colour) + first[len(place) :]
        yield from (f"    {line}" for line in rest)
        if problem.remedy:
            yield from ("    " + styled(line, DIM) for line in wrap(safe(problem.remedy), room() - 4))


def _unsaved(problems: list[Problem], full: bool) -> Iterator[str]:
    shown = problems if full else problems[:_MOST_ROWS]
    yield from table([[Cell(problem.path, "yellow"), Cell(problem.message)] for problem in shown], paths=(0,))
    yield from _more(len(problems) - len(shown))


def _more(number: int) -> list[str]:
    return [styled(f"  and {number:,} more; {_LISTER} lists them all", DIM)] if number > 0 else []


def _roots(roots: list[api.RootSummary], places: Places, full: bool, most: int = _MOST_ROWS) -> list[list[Cell]]:
    groups = [(root.name, [root]) for root in roots] if full or len(roots) <= most else list(by_owner(roots).items())
    if not full and len(groups) > most:
        groups.sort(key=lambda group: not any(root.problems or root.unsaved for root in group[1]))
        groups[most - 1 :] = [("others", [root for _, group in groups[most - 1 :] for root in group])]
    return [_group(name, group, places) for name, group in groups]


def _group(name: str, roots: list[api.RootSummary], places: Places) -> list[Cell]:
    skills, place = sum(root.skills for root in roots), common_place(roots)
    files = sum(root.files for root in roots if not root.skills)
    held = [count(skills, "skill")] if skills else []
    held += [count(files, "file")] if files or not skills else []
    label = name if len(roots) == 1 else f"{name} ({len(roots):,} roots)"
    where = "~" if place == places.home else places.tilde(place) if place else ""
    return [Cell(label), Cell(where, DIM), Cell(", ".join(held)), _state(roots)]


def _state(roots: list[api.RootSummary]) -> Cell:
    if problems := sum(root.problems for root in roots):
        return Cell(count(problems, "problem"), "yellow")
    if unsaved := sum(root.unsaved for root in roots):
        return Cell(f"{unsaved:,} unsaved", "yellow")
    return Cell("saved", "green") if any(root.files for root in roots) else Cell("empty", DIM)


def _roots_and_projects(found: api.Status, places: Places) -> list[list[Cell]]:
    theirs = [root for root in found.roots if root.name.startswith(f"{PROJECTS}/")]
    rows = _roots(
        [root for root in found.roots if not root.name.startswith(f"{PROJECTS}/")], places, False, _MOST_ROWS - 1
    )
    absent = sum(not each.path for each in found.projects)
    if here := len(found.projects) - absent:
        files = Cell(count(sum(root.files for root in theirs), "file"))
        rows.append([Cell(count(here, "project")), Cell(""), files, _state(theirs)])
    if absent:
        rows.append([Cell(count(absent, "project")), Cell("not on this machine", "cyan"), Cell(""), Cell("")])
    return rows


def _project(project: api.ProjectSummary, places: Places) -> list[Cell]:
    place = Cell(places.tilde(project.path), DIM) if project.path else Cell("not on this machine", "cyan")
    return [Cell(project.identity), place, Cell(count(len(project.roots), "root"))]


def _destinations(destinations: list[api.DestinationSummary], now: float, places: Places, full: bool) -> Iterator[str]:
    """A recent restore test goes without saying. The times get a line of their own where they crowd the location."""
    rows = []
    for each in destinations:
        location = places.tilde(places.expand(each.location)) if os.path.isabs(each.location) else each.location
        confirmed = f"confirmed {age(now - each.confirmed)}" if each.confirmed else "never confirmed"
        drill = f"restore test passed {age(now - each.last_drill)}" if each.last_drill else "no restore test yet"
        is_recent = each.last_drill is not None and now - each.last_drill < _DRILL_OVERDUE
        standing = Cell(each.standing, _STANDING_COLOURS.get(each.standing, "yellow"))
        rows.append(
            [
                Cell(each.name),
                Cell(location, DIM),
                standing,
                Cell(confirmed if is_recent and not full else f"{confirmed}, {drill}"),
            ]
        )
    if all(width(click.unstyle(line)) <= room() for line in table(rows, paths=(1,))):
        yield from table(rows, paths=(1,))
        return
    for line, row in zip(table([row[:-1] for row in rows], paths=(1,)), rows, strict=True):
        yield from (line, styled(f"    {row[-1].text}", DIM))


def _machines(machines: list[api.MachineSummary], now: float, full: bool) -> Iterator[str]:
    names = Counter(machine.name for machine in machines)
    rows = []
    shown = machines
    if not full and len(machines) > _MOST_ROWS:
        shown = sorted(machines, key=lambda e: (not e.this_machine, e.verdict is Verdict.OK, e.quiet))[: _MOST_ROWS - 1]
    for machine in shown:
        remark = (
            Cell("this machine", DIM) if machine.this_machine else Cell("gone quiet" if machine.quiet else "", "yellow")
        )
        rows.append(
            [
                Cell(f"{machine.name} ({machine.id[:_SHORT_ID]})" if names[machine.name] > 1 else machine.name),
                Cell(machine.verdict, DIM if machine.quiet else output.COLOURS[machine.verdict]),
                Cell(age(now - machine.time)),
                remark,
            ]
        )
    yield from table(rows, paths=(0,))
    yield from _more(len(machines) - len(shown))
    if any(machine.quiet and not machine.this_machine for machine in machines):
        yield styled("  `syncd retire NAME` takes a machine that is gone off this list.", DIM)


def _strip(days: list[api.DaySummary]) -> Iterator[str]:
    if not days:
        return
    busiest = math.log(max(day.commits for day in days) + 2)

    def bar(day: api.DaySummary) -> str:
        """On a log scale, or one import would flatten every other day."""
        return _BARS[int(math.log(day.commits) / busiest * len(_BARS))] if day.commits else styled("·", DIM)

    def mark(day: api.DaySummary) -> str:
        return styled(_MARKS[day.verdict], output.COLOURS[day.verdict]) if day.verdict else styled("·", DIM)

    yield " " * 12 + styled(" ".join("MTWTFSS"[day.date.weekday()] for day in days), DIM)
    yield f"  commits   {' '.join(map(bar, days))}  {sum(day.commits for day in days):,} in all"
    yield f"  verdicts  {' '.join(map(mark, days))}"


def _daemon(daemon: api.DaemonSummary) -> str:
    if not daemon.running:
        return "The daemon is not running."
    pid = f" (pid {daemon.pid})" if daemon.pid else ""
    return f"The daemon is {safe(daemon.mode or 'running')}{pid}."
