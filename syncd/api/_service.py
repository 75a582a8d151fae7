"""The background service."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from syncd.api._shared import items_of, open_workspace, without_passwords
from syncd.model import Problem
from syncd.places import Places
from syncd.progress import Progress

if TYPE_CHECKING:
    from syncd.service.base import Manager


@dataclass
class InstallResult:
    manager: str
    path: Path
    problems: list[Problem]
    notes: list[Problem]


@dataclass
class UninstallResult:
    removed: bool
    path: Path
    notes: list[Problem]


@dataclass
class ServiceFile:
    manager: str
    path: Path
    content: str


@dataclass
class DaemonProcess:
    pid: int | None
    started: float | None
    mode: str | None
    error: str | None


@dataclass
class ServiceStatus:
    manager: str
    path: Path
    installed: bool
    running: bool
    starts_at_login: bool
    daemon: DaemonProcess | None
    """It may run outside the service."""
    detail: str | None
    """The manager's own word on the service."""
    next: list[str]


@dataclass
class ServiceLog:
    path: Path
    lines: list[str]


def install_service(
    *,
    platform: str | None = None,
    variables: Sequence[str] = (),
    places: Places | None = None,
    progress: Progress | None = None,
) -> InstallResult:
    """Installs and starts the service. `variables` names those of the environment that it also gets."""
    from syncd.service.install import install

    manager = _manager(places, platform)
    with open_workspace(manager.places, progress) as workspace:
        problems = install(workspace, manager, items_of(variables))
    return InstallResult(manager.name, manager.path, without_passwords(problems), without_passwords(workspace.notes))


def service_file(
    *, platform: str | None = None, variables: Sequence[str] = (), places: Places | None = None
) -> ServiceFile:
    """The file that describes the service to its manager. Nothing is written."""
    from syncd.service.install import describe

    manager = _manager(places, platform)
    return ServiceFile(manager.name, manager.path, manager.render(describe(manager, items_of(variables), {})))


def uninstall_service(*, places: Places | None = None) -> UninstallResult:
    """Stops and removes the service. The files, the config and the history stay."""
    from syncd.service.install import uninstall

    manager = _manager(places)
    was_there = manager.path.exists()
    return UninstallResult(was_there, manager.path, without_passwords(uninstall(manager) if was_there else []))


def service_status(*, places: Places | None = None) -> ServiceStatus:
    """Says whether the service is installed, and whether it runs."""
    manager = _manager(places)
    standing = manager.standing() if manager.path.exists() else None
    restart = f"`{manager.where_errors_go}` may say why; `syncd service install` starts it again"
    return ServiceStatus(
        manager=manager.name,
        path=manager.path,
        installed=standing is not None,
        running=bool(standing and standing.running),
        starts_at_login=bool(standing and standing.starts_at_login),
        daemon=_daemon(manager.places),
        detail=standing.detail if standing else None,
        next=[restart] if standing and not standing.running else [],
    )


def service_log(lines: int = 50, *, places: Places | None = None) -> ServiceLog:
    """The end of the daemon's log."""
    from syncd.engine.daemon_log import tail

    if lines < 1:
        raise ValueError("lines must be at least 1")
    path = (places or Places.find()).log
    return ServiceLog(path, next(tail(path, lines)))


def _manager(places: Places | None, platform: str | None = None) -> Manager:
    from syncd.service import manager_for

    try:
        return manager_for(places or Places.find(), platform)
    except KeyError:
        raise ValueError(f"{platform!r} is not a service manager") from None


def _daemon(places: Places) -> DaemonProcess | None:
    from syncd.service.health import daemon_runs
    from syncd.state.folder import StateFolder

    if not daemon_runs(places):
        return None
    known = StateFolder(places.data).daemon.read()
    return DaemonProcess(known.pid, known.started, known.mode, known.error)
