"""A throwaway data folder, in which a command can fetch, commit and merge and leave the real one as it was."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from syncd import durable
from syncd.store.repository import Repository
from syncd.store.store import Store
from syncd.system import system

_NOTES = ("state", "spare", "destinations")


@contextlib.contextmanager
def copy_of_data(store: Store, parent: Path) -> Iterator[Path]:
    """It has the state files and the refs, and borrows the objects. The caller keeps those from being repacked."""
    data, copy = store.path.parent, Path(tempfile.mkdtemp(prefix=durable.TEMP_PREFIX, dir=parent))
    try:
        state = store.peek()
        for name in _NOTES:
            _copy(data / name, copy / name, store)
        _copy_repository(store.path, copy / store.path.name, store)
        with Store(copy / store.path.name, store.env) as rehearsed:
            rehearsed.save(state)  # the daemon may have moved on between the copying of one file and the next
        yield copy
    finally:
        system.remove_tree(copy, ignore_errors=True)


def _copy(source: Path, target: Path, store: Store) -> None:
    if source.name.startswith(durable.TEMP_PREFIX) or source.name.endswith("lock"):
        return
    with contextlib.suppress(FileNotFoundError):
        if (source / "objects").is_dir():
            _copy_repository(source, target, store)
        elif source.is_dir():
            target.mkdir(parents=True, exist_ok=True)
            for each in source.iterdir():
                _copy(each, target / each.name, store)
        else:
            shutil.copy2(source, target)


def _copy_repository(source: Path, target: Path, store: Store) -> None:
    repository = Repository(target, store.env).create()
    if source.exists():
        repository.borrow_from(source)
        for name in ("config", "refs", "packed-refs", "syncd", "syncd-destinations"):
            _copy(source / name, target / name, store)
