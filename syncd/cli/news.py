"""Prints what a cycle changed: its roots, what was saved here, and what arrived from where."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from syncd import api
from syncd.cli import output
from syncd.cli.grouping import PROJECTS, by_owner, common_place
from syncd.places import Places
from syncd.text import count, some_of

_MOST_ROOTS = 8
_MOST_MACHINES = 4
_MOST_NAMED = 3
_ORDER = ("deleted", "added", "changed")


def show_roots(roots: Sequence[api.RootInfo], *, full: bool = False) -> None:
    if not roots:
        return
    tilde = Places.find().tilde
    is_short = full or len(roots) <= _MOST_ROOTS
    groups = [(root.name, [root]) for root in roots] if is_short else list(by_owner(roots).items())
    shown = groups if is_short else sorted(groups, key=lambda group: len(group[1]) == 1)[:_MOST_ROOTS]
    for name, group in shown:
        if len(group) == 1:
            output.print_row("root", name, tilde(group[0].path))
        elif name == PROJECTS:
            projects = count(len({root.name.split("/")[1] for root in group}), "project")
            output.print_row("roots", name, f"{len(group):,} in {projects}")
        else:
            place = common_place(group)
            output.print_row("roots", name, f"{len(group):,}" + (f" in {tilde(place)}" if place else ""))
    if hidden := len(groups) - len(shown):
        output.print_row("roots", "", f"and {hidden:,} more; --json lists them all")


def show_changes(report: api.BackupResult) -> None:
    saved, sent, arrived = ("to save", "to send", "to take") if report.dry_run else ("saved", "sent", "arrived")
    for label, changes in ((saved, report.saved), (sent, report.sent)):
        if changes:
            output.print_row(label, "", _in_brief(changes))
    if report.written:
        output.print_row("written", "", f"{_counted(report.written)}: {some_of([e.path for e in report.written])}")
    by_machine: dict[str, list[api.ArrivedAsset]] = {}
    for each in report.arrived:
        by_machine.setdefault(each.machine or "the backup", []).append(each)
    sources = list(by_machine.items())
    if len(sources) > _MOST_MACHINES:
        rest = sources[_MOST_MACHINES - 1 :]
        names = some_of([name for name, _ in rest])
        sources[_MOST_MACHINES - 1 :] = [(names, list({e.path: e for _, each in rest for e in each}.values()))]
    for name, arrivals in sources:
        here = [each for each in arrivals if each.is_here]
        parts = [_in_brief(here)] if here else []
        if elsewhere := [each for each in arrivals if not each.is_here]:
            parts.append(f"{_counted(elsewhere)} with no place on this machine")
        output.print_row(arrived, "", f"from {name}: {'; '.join(parts)}")


def _counted(changes: Sequence[api.ChangedAsset]) -> str:
    kinds = Counter("skill" if each.is_skill else "file" for each in changes)
    return " and ".join(count(kinds[kind], kind) for kind in ("skill", "file") if kinds[kind])


def _in_brief(changes: Sequence[api.ChangedAsset]) -> str:
    """Deletions come first, and are counted where they are not all named."""
    changes = sorted(changes, key=lambda each: (_ORDER.index(each.change), not each.is_skill))
    skills = Counter(each.path.rpartition("/")[2] for each in changes if each.is_skill)

    def name_of(each: api.ChangedAsset) -> str:
        name = each.path.rpartition("/")[2]
        return name if each.is_skill and skills[name] == 1 else each.path

    if len(changes) <= _MOST_NAMED:
        marks = {"deleted": " (deleted)", "added": " (new)", "changed": ""}
        return ", ".join(name_of(each) + marks[each.change] for each in changes)
    kinds = Counter[str](each.change for each in changes)
    numbers = {kind: f"{kinds[kind]:,}" if len(kinds) > 1 else "all" for kind in _ORDER if kinds[kind]}
    parts = ", ".join(f"{number} {'new' if kind == 'added' else kind}" for kind, number in numbers.items())
    return f"{_counted(changes)} ({parts}): {', '.join(map(name_of, changes[:2]))}, …"
