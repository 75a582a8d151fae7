"""The user's settings: what they are, how they are read, and how they are changed without losing a comment."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from syncd.model import Address, Role, Root


@dataclass(frozen=True)
class Config:
    """Each field is a key of config.yaml. See docs/configuration.md."""

    machine: str | None = None
    discover: bool = True
    destinations: tuple[Address, ...] = ()
    encryption: bool = False
    roots: tuple[Root, ...] = ()
    homes: Mapping[str, Path] = field(default_factory=dict)
    projects: tuple[Project, ...] = ()
    skip: tuple[Path, ...] = ()
    ignore: tuple[str, ...] = ()
    max_file_size: int = 50_000_000
    allow_secrets: tuple[str, ...] = ()
    network_timeout: float = 30
    notify: bool = True
    notify_command: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    except_: tuple[str, ...] = ()

    @property
    def remote(self) -> Address | None:
        return next((address for address in self.destinations if address.role is Role.REMOTE), None)

    @property
    def choice(self) -> Choice:
        return Choice(self.only, self.except_)


class Choice(NamedTuple):
    """Patterns for the roots, projects and skills that a machine takes. With none it takes everything."""

    only: tuple[str, ...] = ()
    except_: tuple[str, ...] = ()


@dataclass(frozen=True)
class Project:
    path: Path
    id: str | None = None
    """Fixed when the project is first seen."""
    identity: str | None = None
    """Set by the user, in place of the one that its git repository gives."""
