"""Composes the message of a commit of the user's changes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from syncd.model import Change, Changes, Entry
from syncd.state.sync import State
from syncd.store.history import has_had, past_of
from syncd.summaries.message import Source, Summary, compose, parse
from syncd.sync.messages import asset_finder
from syncd.tasks import file_summaries
from syncd.tasks.claims import Claim, last_summary, project_of, roots_of_others, unclaimed_range
from syncd.text import count
from syncd.workspace import Workspace


def for_changes(
    workspace: Workspace, state: State, changes: Changes, renames: Mapping[str, str], summary: Summary | None
) -> str:
    store, layout = workspace.store, workspace.layout
    asset = asset_finder(workspace, state.base, changes)
    news = _less_what_is_known(workspace, state, changes)
    owners = {placed.prefix: placed for path in changes if (placed := layout.owner(path))}
    found = file_summaries.in_changes(workspace, state, changes, set(renames.values()))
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
        from syncd.summaries.diff import describe

        joining = (path for path, change in news.items() if change.old and not changes[path].old)
        rivals = {path for path in joining if not layout.is_memory(path) and _lines_only_in(workspace, *news[path])}
        text = describe(news, store.read, asset=asset, is_memory=layout.is_memory, renames=renames, rivals=rivals)
        if changes and not news:
            text = f"Save {count(len(changes), 'file')} that the backup already has"
        source = Source.DIFF if any(store.trees.get(state.base, prefix) for prefix in owners) else Source.IMPORT
    chosen = Summary(text, source, summary.agent if summary else None, tuple(body))
    return compose(chosen, sorted(set(map(asset, news))), workspace.machine, covers=covers)


def _less_what_is_known(workspace: Workspace, state: State, changes: Changes) -> Changes:
    """What is new to this disk's base need not be new to the backup, as when a machine joins with copies of its own."""
    store, joined = workspace.store, _history_to_join(workspace)
    main, past = store.tree_of(state.head or joined), past_of(store, joined)
    if main is None:
        return changes
    news: Changes = {}
    for path, (old, new) in changes.items():
        held = store.trees.file(main, path)
        if new and (new == held or has_had(past(path), new.sha)):
            continue
        is_union = held and not old and workspace.layout.is_memory(path)  # which takes no line away
        if not is_union or _lines_only_in(workspace, new, held):
            news[path] = Change(old or held, new)
    return news


def _lines_only_in(workspace: Workspace, one: Entry | None, other: Entry | None) -> set[bytes]:
    ours, theirs = (set(workspace.store.read(each.sha).splitlines() if each else ()) for each in (one, other))
    return ours - theirs - {b""}


def _history_to_join(workspace: Workspace) -> str | None:
    """A machine's first commit is made before the remote's history is merged in."""
    store, remote = workspace.store, workspace.config.remote
    head = workspace.known_of(remote).fetched.read().head if remote and not store.ref() else None
    return head if head and store.has(head) else None


def for_summary_alone(workspace: Workspace, state: State, claim: Summary) -> str | None:
    """None if there is nothing to say, or it has just been said."""
    if not isinstance(claim, Claim) or not (claim.text.strip() or claim.body):
        return None
    covers = unclaimed_range(workspace, state.head, claim.since, claim.foreign)
    if not covers and (not claim.text.strip() or claim.source is Source.HOOK):
        return None
    text = claim.text.strip() or claim.body[0]
    message = compose(replace(claim, text=text), [], workspace.machine, covers=covers)
    last = None if covers else last_summary(workspace, state.head)
    return None if last and last.subject == parse(message).subject else message  # a gate that is run again
