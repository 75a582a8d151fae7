"""Says what the last look at each source found. It is never more than a note."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from msgspec.structs import replace

from syncd import locks
from syncd.codes import Code
from syncd.model import Problem
from syncd.state.kinds import Looked
from syncd.store.source_records import record_path
from syncd.system import shell
from syncd.text import count
from syncd.workspace import Workspace


def remember(workspace: Workspace, name: str, *, is_local: bool, looked: Looked | None) -> None:
    """A look that fails leaves an update that waits as it is."""
    file, key = workspace.files.sources, _key(name, is_local)
    with contextlib.suppress(OSError), locks.hold(workspace.places.data / "sources.lock"):
        known = file.read().sources
        if looked and looked.error and (last := known.get(key)) and last.record == looked.record:
            looked = replace(last, error=looked.error)
        now = {each: value for each, value in (known | {key: looked}).items() if value}
        if now != known:
            file.update(sources=now)


def waiting_commit(workspace: Workspace, name: str, record: str, *, is_local: bool) -> str | None:
    """What a source offered at the last look, if that waits for review."""
    looked = workspace.files.sources.read().sources.get(_key(name, is_local))
    return looked.commit or None if looked and looked.record == record else None


def _key(name: str, is_local: bool) -> str:
    return f"{'local' if is_local else 'saved'}/{name}"


def carry_over(workspace: Workspace, old: str, new: str) -> None:
    """For a change of a record that has no bearing on what waits."""
    for key, looked in workspace.files.sources.read().sources.items():
        if looked.record == old != new:
            where, _, name = key.partition("/")
            remember(workspace, name, is_local=where == "local", looked=replace(looked, record=new))


def source_notes(workspace: Workspace, tree: str | None) -> Iterator[Problem]:
    """A look counts while the source's record is the one that it saw, so an approval on any machine ends it."""
    for key, looked in workspace.files.sources.read().sources.items():
        where, _, name = key.partition("/")
        record = workspace.store.trees.get(tree, record_path(name))
        name = key if where == "local" and record else name
        if workspace.places.has_local() if where == "local" else record and record.sha == looked.record:
            if looked.commit:
                flags = f", with {count(looked.flags, 'flag')}" if looked.flags else ""
                message = f"an update to {looked.commit[:7]} waits for review: {count(looked.skills, 'skill')}{flags}"
                yield Problem(name, Code.UPDATE_WAITS, message, f"run `syncd update {shell.quote(name)}`")
            if looked.error:
                message = f"its last check for updates failed: {looked.error}"
                yield Problem(name, Code.SOURCE_UNCHECKED, message, f"see `syncd update {shell.quote(name)} --check`")
