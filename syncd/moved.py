"""Keeps released names importable from where they were. Loading this makes an import fall back on the table."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

# Each module that is gone, with those that now hold its names. One with none was a package.
MODULES = {
    "cli.bars": "cli.progress",
    "cli.diffs": "cli.patches engine.diffs",
    "cli.headline": "engine.headline",
    "daemon.managers": "service",
    **{f"daemon.managers.{name}": f"service.{name}" for name in ("base", "health", "install", "launchd", "systemd")},
    "daemon.managers.variables": "service.variables",
    **{f"engine.{name}": "" for name in ("delivery", "encryption", "gate", "health", "moving", "projects")},
    **{f"engine.{name}": "" for name in ("rebuilding", "roots", "tasks")},
    **{f"engine.gate.{name}": f"validate.{name}" for name in ("fix", "in_git", "judge", "on_disk")},
    **{f"engine.tasks.{name}": f"tasks.{name}" for name in ("claims", "freshness", "jobs", "open_tasks")},
    "engine.delivery.exchange": "sync.exchange",
    "engine.delivery.reporting": "sync.report",
    "engine.delivery.statuses": "sync.machines",
    "engine.encryption.keys": "engine.keys",
    "engine.encryption.passphrases": "engine.passphrases",
    "engine.health.doctor": "engine.doctor",
    "engine.health.doctor_findings": "engine.checkup.result",
    "engine.health.overview": "engine.status",
    "engine.health.standing": "engine.destination_status",
    "engine.history.compare": "engine.compare",
    "engine.history.rollback": "engine.rollback",
    "engine.moving.move": "engine.move",
    "engine.moving.plain_copy": "engine.export",
    "engine.projects.adoption": "sync.projects",
    "engine.rebuilding.rebuild": "engine.rebuild",
    "engine.restoring.restore": "engine.restore",
    "engine.roots.discover": "roots.discover",
    "engine.roots.given": "roots.given",
    "engine.roots.manage": "roots.manage",
    "engine.tasks.steps": "engine.task",
    "engine.workspace": "workspace",
    "store.notebook": "state.file",
}
RENAMED = {"store.notebook.Notebook": "StateFile"}


class _Forwarder:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        is_ours = name.startswith("syncd.") and name.removeprefix("syncd.") in MODULES
        return ModuleSpec(name, self, is_package=True) if is_ours else None  # type: ignore[arg-type]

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


sys.meta_path.append(_Forwarder())
