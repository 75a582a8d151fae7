"""`skills`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import click

from syncd import api
from syncd.cli import output
from syncd.cli.columns import BOLD, DIM, room, safe, styled, wrap
from syncd.cli.progress import progress_for
from syncd.places import Places
from syncd.system import shell
from syncd.text import count, width

_MARKS = {
    "library": ("L", "reads the library"),
    "link": (">", "link"),
    "copy": ("=", "copy for a link"),
    "own": ("o", "own folder"),
    "other": ("+", "another agent's folder"),
    "twice": ("2", "found twice"),
    "dropped": ("x", "dropped"),
    "dangling": ("!", "dangling link"),
    None: (".", "not loaded"),
}
_FLAGS = ("twice", "dropped", "dangling")
_WIDEST_NAME = 32
_WIDEST_STATE = 16
_WIDEST_TABLE = 100
_SHORTEST = 3
_HEADER_EVERY = 40
_MOST_EXPLAINED = 30


@click.command()
@click.option("--agent", metavar="A", help="Only this agent, with the path of each skill.")
@output.json_option
def skills(agent: str | None, as_json: bool) -> None:
    """Show which agent loads which skill, from where, and what is wrong.

    \b
    Examples:
      syncd skills
      syncd skills --agent codex
    """
    result = api.skills(agent=agent, progress=progress_for(as_json))
    if as_json:
        output.print_json(result)
        return
    if not result.skills:
        output.say(f"No skills in {', '.join(result.agents)}." if result.agents else "No agent is installed.")
        return
    flagged = [skill for skill in result.skills if skill.flags]
    # What is wrong comes last, where a terminal leaves it in sight.
    click.echo("\n".join(_table(result.agents, [skill for skill in result.skills if not skill.flags] + flagged)))
    for skill in flagged[:_MOST_EXPLAINED]:
        for flag, text in _explained(skill):
            click.echo(f"{output.paint(flag.ljust(8), 'yellow')}  {safe(skill.name)}  {safe(text)}")
    if len(flagged) > _MOST_EXPLAINED:
        output.say(f"          and {len(flagged) - _MOST_EXPLAINED:,} more; --json explains them all")
    shared = sum(skill.state == "shared" for skill in result.skills)
    totals = f"{count(len(result.skills), 'skill')}, {count(len(result.agents), 'agent')}"
    output.say(f"{totals}: {shared:,} shared, {len(flagged):,} flagged.")


def _table(agents: list[str], rows: list[api.SkillInfo]) -> Iterator[str]:
    first = min(max(len("skill"), *(width(safe(skill.name)) for skill in rows)), _WIDEST_NAME)
    labels = _labels(agents, min(room(), _WIDEST_TABLE) - first - _WIDEST_STATE)
    used = set()
    for number, skill in enumerate(rows):
        if number % _HEADER_EVERY == 0:
            yield ("\n" if number else "") + styled(f"{'skill':{first}}  {' '.join(labels)}  state", BOLD)
        used.update(kinds := [_kind(skill, agent) for agent in agents])
        cells = map(_cell, kinds, labels)
        name = safe(skill.name)
        if width(name) > first:  # on a line of its own, so that it can be copied and the columns still line up
            yield name
            name = ""
        state = styled(", ".join(skill.flags), "yellow") or (skill.manager if skill.state == "managed" else skill.state)
        paths = (Places.find().tilde(each.path) for each in skill.places) if len(agents) == 1 else ()
        yield f"{name}{' ' * (first - width(name))}  {' '.join(cells)}  " + "  ".join((state or "", *map(safe, paths)))
    marks = [f"`{mark} {meaning}`" for kind, (mark, meaning) in _MARKS.items() if kind in used]
    short = [f"`{label} {safe(agent)}`" for label, agent in zip(labels, agents, strict=True) if label != safe(agent)]
    yield ""
    for words in filter(None, (short, marks)):
        yield from (styled(line.replace("`", ""), DIM) for line in wrap(", ".join(words), min(room(), _WIDEST_TABLE)))


def _cell(kind: str | None, label: str) -> str:
    return styled(_MARKS[kind][0].center(width(label)), "yellow" if kind in _FLAGS else None if kind else DIM)


def _labels(agents: list[str], space: int) -> list[str]:
    """The names if they fit, or else the longest short forms that do and still differ, or else numbers."""
    for length in range(max([*map(len, agents), _SHORTEST]), _SHORTEST - 1, -1):
        labels = [safe(_shortened(agent, length, agents)) for agent in agents]
        if width(" ".join(labels)) <= space:
            break
    return labels if len(set(labels)) == len(labels) else [str(number + 1) for number in range(len(agents))]


def _shortened(name: str, length: int, names: list[str]) -> str:
    """Its beginning. If another name begins so too, the last letter is the first in which they differ."""
    shared = (sum(itertools.takewhile(bool, map(str.__eq__, name, other))) for other in names if other != name)
    last = max([length - 1, *shared])
    return name[: length - 1] + name[last : last + 1]


def _kind(skill: api.SkillInfo, agent: str) -> str | None:
    places = sorted((each for each in skill.places if each.agent == agent), key=lambda each: not each.flag)
    return (places[0].flag or places[0].via) if places else None


def _explained(skill: api.SkillInfo) -> Iterator[tuple[str, str]]:
    tilde, name = Places.find().tilde, ("-- " if skill.name.startswith("-") else "") + shell.quote(skill.name)
    causes: dict[tuple[str, str], list[str]] = {}
    for each in (each for each in skill.places if each.flag):
        twins = [tilde(other.path) for other in skill.places if (other.agent, other.flag) == (each.agent, "twice")]
        cause = " and ".join(twins) if each.flag == "twice" and twins[1:] else f"{tilde(each.path)}: {each.detail}"
        causes.setdefault((each.flag or "", cause), []).append(each.agent)
    if "differs" in skill.flags:
        yield "differs", f"its copies are not alike; `syncd share --dry-run {name}` shows how"
    for (flag, cause), agents in causes.items():
        yield flag, f"for {', '.join(dict.fromkeys(agents))}, {cause}"
