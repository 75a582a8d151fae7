"""Keeps released names importable from where they were. Loading this makes an import fall back on the table."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


def _each(old: str, new: str, modules: str) -> dict[str, str]:
    """Entries for modules that changed package and kept their names."""
    return {f"{old}.{name}": f"{new}.{name}" for name in modules.split()}


# Each module that is gone, with those that now hold its names. One with none was a package.
MODULES = {
    **{f"engine.{name}": "" for name in ("delivery", "encryption", "gate", "health", "moving", "projects")},
    **{f"engine.{name}": "" for name in ("rebuilding", "roots", "saving", "tasks")},
    **_each("daemon.managers", "service", "base health install launchd systemd variables"),
    **_each("engine", "sync", "cycle housekeeping"),
    **_each("engine.encryption", "engine", "keys passphrases"),
    **_each("engine.gate", "validate", "fix in_git judge on_disk"),
    **_each("engine.history", "engine", "compare rollback"),
    **_each("engine.moving", "engine", "move"),
    **_each("engine.roots", "roots", "plan"),
    **_each("engine.saving", "sync", "late_writes"),
    **_each("engine.tasks", "tasks", "claims freshness jobs open_tasks"),
    "cli.bars": "cli.progress",
    "cli.diffs": "cli.patches engine.diffs",
    "cli.headline": "engine.headline",
    "daemon.courier": "daemon.network_worker",
    "daemon.managers": "service",
    "daemon.memory": "system.malloc_trim",
    "files.system": "files.reading files.swapping",
    "engine.delivery.artifacts": "sync.artifacts store.records",
    "engine.delivery.exchange": "sync.targets",
    "engine.delivery.export": "sync.default_folder",
    "engine.delivery.histories": "sync.histories sync.rewrites",
    "engine.delivery.proof": "sync.proof",
    "engine.delivery.reach": "destinations.access_check sync.proof",
    "engine.delivery.reporting": "sync.report",
    "engine.delivery.statuses": "sync.machines engine.retiring",
    "engine.health.doctor": "engine.doctor",
    "engine.health.doctor_files": "engine.checkup.files",
    "engine.health.doctor_findings": "engine.checkup.result",
    "engine.health.doctor_system": "engine.checkup.system",
    "engine.health.overview": "engine.status",
    "engine.health.standing": "engine.destination_status",
    "engine.history.revisions": "engine.history.points sync.several_heads",
    "engine.moving.plain_copy": "engine.export",
    "engine.moving.purge": "engine.purge store.rewriting",
    "engine.projects.adoption": "sync.projects roots.projects engine.manage_projects",
    "engine.projects.ids": "roots.project_ids state.sightings",
    "engine.projects.ledger_roots": "roots.ledgers files.contents",
    "engine.projects.ledgers": "tasks.ledger_notes",
    "engine.projects.plan": "roots.project_plan",
    "engine.rebuilding.base": "sync.rebuilt_base",
    "engine.rebuilding.history": "store.mending",
    "engine.rebuilding.objects": "store.salvage",
    "engine.rebuilding.rebuild": "engine.rebuild",
    "engine.restoring.restore": "engine.restore",
    "engine.restoring.sources": "engine.restoring.reading engine.restoring.heads",
    "engine.roots.adopt": "roots.elsewhere sync.projects",
    **{f"engine.roots.{name}": f"roots.{name} engine.manage_roots" for name in ("discover", "given", "manage")},
    "engine.roots.rehome": "sync.rehome",
    "engine.saving.arrivals": "files.limits",
    "engine.saving.commit": "sync.commit sync.merging",
    "engine.saving.intake": "sync.intake sync.holds",
    "engine.saving.look": "sync.unsaved",
    "engine.saving.messages": "sync.messages tasks.wording",
    "engine.saving.save": "sync.report",
    "engine.saving.survey": "sync.observe",
    "engine.saving.writing": "sync.writing",
    "engine.tasks.news": "tasks.file_summaries",
    "engine.tasks.steps": "engine.task",
    "engine.tasks.summaries_file": "roots.summaries_file",
    "engine.workspace": "workspace",
    "files.targets": "files.placement",
    "store.census": "store.queries",
    "store.machine": "state.machine",
    "store.notebook": "state.file",
    "store.state": "state.sync",
}
RENAMED = {
    "daemon.courier.Courier": "NetworkWorker",
    "engine.health.doctor_findings.Findings": "Checkup",
    "engine.saving.look.look": "find_unsaved",
    "engine.saving.survey.survey": "observe",
    "engine.saving.writing.plan": "place",
    "files.targets.Targets": "Placement",
    "store.notebook.Notebook": "StateFile",
    "store.notebook.TwinNotebook": "Fact",
}


class _Forwarder:
    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> ModuleSpec | None:
        if not name.startswith("syncd.") or name.removeprefix("syncd.") not in MODULES:
            return None
        on_disk = PathFinder.find_spec(name, path)
        if on_disk and on_disk.origin:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.removeprefix("syncd.")
        for new in MODULES[old].split():
            names = vars(importlib.import_module(f"syncd.{new}")).items()
            vars(module).update({name: value for name, value in names if not name.startswith("_")})
        for name, new in RENAMED.items():
            if name.rpartition(".")[0] == old:
                setattr(module, name.rpartition(".")[2], getattr(module, new))
        if old == "engine.workspace":
            _give_back_methods(module.Workspace)


def _give_back_methods(workspace: Any) -> None:
    """Those that the released `Workspace` had, and that other types have taken over."""
    from syncd.state.file import StateFile
    from syncd.sync.base import Base
    from syncd.sync.observe import locate_roots

    workspace.align = lambda self, state: locate_roots(self, state)
    workspace.forget_base = lambda self, state, prefix: Base(self.store.trees, state).forget(prefix)
    workspace.notebook = lambda self, name: StateFile(self.places.data / "state" / name)


# First, because `git pull` leaves a moved package's __pycache__, whose folder would import as an empty package.
sys.meta_path.insert(0, _Forwarder())
