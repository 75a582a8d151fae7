"""`share` and `unshare`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from syncd.engine import library_work
from syncd.library.instructions import plan_sharing, plan_unsharing
from syncd.library.request import Proposal, Request
from syncd.library.share import plan_share
from syncd.library.unshare import plan_unshare
from syncd.model import Problem
from syncd.roots.library import Library
from syncd.store.share_records import TRAILER
from syncd.store.trees import Objects
from syncd.sync.messages import for_command
from syncd.text import count
from syncd.workspace import Workspace


def dry_run(workspace: Workspace, request: Request, *, undoes: bool) -> Proposal:
    return library_work.dry_run(workspace, partial(_plan, request, undoes))


def carry_out(
    workspace: Workspace, request: Request, confirm: Callable[[Proposal], bool], *, undoes: bool
) -> tuple[Proposal, str | None]:
    return library_work.carry_out(
        workspace, partial(_plan, request, undoes), confirm, lambda work: _message(workspace, work, undoes)
    )


def _plan(
    request: Request, undoes: bool, library: Library, objects: Objects, tree: str | None, unsaved: Sequence[Problem]
) -> Proposal:
    work = Proposal(library, objects, tree, request, unsaved)
    if request.instructions:
        (plan_unsharing if undoes else plan_sharing)(work)
    else:
        (plan_unshare if undoes else plan_share)(work)
    return work


def _message(workspace: Workspace, work: Proposal, undoes: bool) -> str:
    names, agents = work.names, ", ".join(work.request.agents)
    what = ", ".join(names) if 0 < len(names) <= 3 else count(len(names), "skill") if names else "all skills"
    what = "the instructions" if work.request.instructions else what
    subject = f"Unshare {what}" if undoes else f"Share {what}"
    subject += f" {'from' if undoes else 'with'} {agents}" if agents else ""
    assets = [work.in_library(name) for name in names] or [step.path for step in work.steps]
    return for_command(workspace, subject, assets) + TRAILER
