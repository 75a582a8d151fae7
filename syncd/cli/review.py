"""Prints the review of an update: what carries risk, then which skills change, then how."""

from __future__ import annotations

from typing import get_args, get_type_hints

from syncd import api
from syncd.cli import output
from syncd.cli.columns import say_labelled
from syncd.cli.patches import print_diff
from syncd.text import count

_LABEL = len("allowed-tools  ")
_MOST_LINES_OF_NEW_SKILLS = 400


def show_review(review: api.UpdateResult, *, is_whole: bool) -> None:
    """Unless it `is_whole`, the text of many new skills is left out. A flag never is."""
    for each in review.sources:
        source, updates = each.source, [update for update in review.updates if update.source == each.source.name]
        if not updates:
            continue
        span = f"{source.commit[:7]} to " if source.commit and each.offered else ""
        output.say(f"{source.name}  {span}{(each.offered or '')[:7]}  {source.url}")
        if each.offered:
            _show_flags(updates)
        _show_skills(updates)
        _show_diffs(updates, is_whole=is_whole or bool(source.commit))


def _show_flags(updates: list[api.SkillUpdate]) -> None:
    order = get_args(get_type_hints(api.RiskFlag)["code"])
    flags = sorted((flag for update in updates for flag in update.flags), key=lambda flag: order.index(flag.code))
    for flag in (flag for flag in flags if flag.code not in ("new-skill", "rewritten")):
        line = f":{flag.line}" if flag.line else ""
        say_labelled(flag.code, f"{flag.path}{line}  {flag.detail}", _LABEL, "yellow")
    if new := [flag.path for flag in flags if flag.code == "new-skill"]:
        say_labelled("new-skill", ", ".join(new), _LABEL, "yellow")
    if rewritten := [flag.detail for flag in flags if flag.code == "rewritten"]:
        say_labelled("rewritten", rewritten[0], _LABEL, "yellow")
    if not flags:
        say_labelled("no flag", "which does not mean that it is safe", _LABEL)


def _show_skills(updates: list[api.SkillUpdate]) -> None:
    groups: dict[str, list[str]] = {}
    for update in updates:
        name = f"{update.renamed_from} to {update.skill}" if update.renamed_from else update.skill
        groups.setdefault(update.change, []).append(name)
    for change, names in groups.items():
        say_labelled(change, count(len(names), "skill") if change == "added" else ", ".join(names), _LABEL)


def _show_diffs(updates: list[api.SkillUpdate], *, is_whole: bool) -> None:
    new = [diff for update in updates if update.change == "added" for diff in update.diffs]
    lines = sum(diff.count("\n") for diff in new)
    is_cut = not is_whole and lines > _MOST_LINES_OF_NEW_SKILLS
    for diff in (diff for update in updates if not (is_cut and update.change == "added") for diff in update.diffs):
        print_diff(diff + "\n")
    if is_cut:
        say_labelled("not shown", f"{count(len(new), 'file')} with {count(lines, 'line')}; --check shows them", _LABEL)
