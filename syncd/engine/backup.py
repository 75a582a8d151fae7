"""`backup`, `sync` and `verify`."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

from syncd.engine import proof
from syncd.engine.cycle import Delivery, is_drilling
from syncd.engine.discover import discover
from syncd.engine.exchange import Recovery
from syncd.engine.given import Given, take_backup_root, take_roots
from syncd.engine.housekeeping import tidy_store
from syncd.engine.look import look
from syncd.engine.reporting import build_report
from syncd.engine.save import save
from syncd.engine.workspace import Workspace
from syncd.errors import SyncdError
from syncd.model import Report

if TYPE_CHECKING:
    from syncd.summaries.message import Summary


def backup(
    workspace: Workspace,
    given: Given,
    summary: Summary | None = None,
    *,
    deep: bool = False,
    recovery: Recovery | None = None,
) -> Report:
    take_backup_root(workspace, given)
    discover(workspace)
    take_roots(workspace, given)
    saved = save(workspace, summary, rehash=deep or is_drilling(workspace))
    with contextlib.suppress(SyncdError, OSError):  # the proof that follows says whether anything is wrong
        tidy_store(workspace)
    return Delivery(workspace, saved, deep, recovery).run()


def sync(workspace: Workspace, given: Given, summary: Summary | None, recovery: Recovery | None) -> Report:
    if not workspace.config.remote:
        remedy = "set one with `syncd init REMOTE`, or run `syncd backup` to save without one"
        raise SyncdError("no-remote", "there is no remote to sync with", remedy)
    return backup(workspace, given, summary, recovery=recovery)


def verify(workspace: Workspace, given: Given) -> Report:
    """Commits nothing, and changes no root and no destination."""
    workspace.require_history()
    take_backup_root(workspace, given)
    seen = look(workspace, given, rehash=True)
    assert seen.commit
    outcomes = [] if workspace.destinations else [proof.prove_store(workspace, seen.commit, deep=True)]
    for address in workspace.destinations:
        try:
            with proof.visiting(workspace, address) as destination:
                outcomes.append(proof.prove(workspace, address, destination, seen.commit, deep=True))
        except (SyncdError, OSError) as error:
            outcomes.append(proof.failed(workspace, address, error))
    return build_report(workspace, seen, outcomes)
