"""Chooses the message of a commit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from syncd.model import SKILL_FILE, Changes
from syncd.state.sync import State
from syncd.summaries.assets import asset_of
from syncd.summaries.message import Source, Summary, compose
from syncd.tasks import file_summaries as news
from syncd.tasks.claims import Claim, project_of, roots_of_others, unclaimed_range
from syncd.workspace import Workspace


def for_changes(
    workspace: Workspace, state: State, changes: Changes, renames: Mapping[str, str], summary: Summary | None
) -> str:
    """Called before the base and `main` have moved."""
    store, layout = workspace.store, workspace.layout
    asset = asset_finder(workspace, state.base, changes)
    owners = {placed.prefix: placed for path in changes if (placed := layout.owner(path))}
    found = news.in_changes(workspace, state, changes, set(renames.values()))
    told = [summary, *found] if summary and summary.text.strip() else found
    # Whichever gives the subject, a ledger's commits, tests and rulings belong in the body.
    body = [*(summary.body if summary and summary not in told else ()), *(told[0].body if told else ())]
    for other in told[1:]:
        body += [other.text, *other.body] if other.text.strip() not in told[0].text else other.body
    covers = None
    if told:
        text, source = told[0].text, told[0].source
        if isinstance(summary, Claim):
            covers = unclaimed_range(workspace, state.head, summary.since, summary.foreign)
        else:
            own = {project for placed in owners.values() if (project := project_of(placed.root))}
            covers = unclaimed_range(workspace, state.head, "", roots_of_others(workspace, own))
    else:
        text = from_diff(workspace, changes, asset, renames)
        source = Source.DIFF if any(store.trees.get(state.base, prefix) for prefix in owners) else Source.IMPORT
    chosen = Summary(text, source, summary.agent if summary else None, tuple(body))
    return compose(chosen, sorted(set(map(asset, changes))), workspace.machine, covers=covers)


def from_diff(workspace: Workspace, changes: Changes, asset: Callable[[str], str], renames: Mapping[str, str]) -> str:
    from syncd.summaries.diff import describe

    return describe(changes, workspace.store.read, asset=asset, is_memory=workspace.layout.is_memory, renames=renames)


def for_command(workspace: Workspace, subject: str, assets: Iterable[str] = (), source: str = "command") -> str:
    """For a commit that syncd makes for reasons of its own."""
    return compose(Summary(subject, Source(source)), sorted(assets), workspace.machine)


def asset_finder(workspace: Workspace, tree: str | None, changes: Changes) -> Callable[[str], str]:
    def is_skill(folder: str) -> bool:
        path = f"{folder}/{SKILL_FILE}"
        return path in changes or workspace.store.trees.get(tree, path) is not None

    return lambda path: asset_of(path, is_skill)
