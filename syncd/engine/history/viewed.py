"""History for a caller that sees only a part of the backup. A commit's words may be about any file of its task."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from syncd.engine.history.timeline import Timeline
from syncd.roots.summaries_file import NAME
from syncd.store.history import Node
from syncd.summaries.message import Source, parse
from syncd.workspace import Workspace

_WITHHELD = "(not shown: it also concerns files outside this project)"
_SUMMARIES = re.compile(rf"machines/[^/]+/{NAME}-[0-9a-f]{{8}}/")
_QUOTING = ("Roll back ", "Undo: ", "Redo: ")
"""Commands whose subject ends with that of another commit."""


class Messages:
    def __init__(self, workspace: Workspace, sees: Callable[[str], bool]) -> None:
        head = workspace.store.peek().head
        self._timeline, self._sees = Timeline(workspace.store, head) if head else None, sees

    def withheld(self, commits: Iterable[str | None]) -> dict[str, str]:
        """The subject to give in place of each message that may speak of what is out of view.

        Its task changed something out of view, or nothing in view. A merge speaks of a whole side.
        """
        wanted, timeline = set(filter(None, commits)), self._timeline
        if not timeline:
            return dict.fromkeys(wanted, _WITHHELD)
        graph, groups = timeline.graph, dict[str, list[Node]]()
        for node in (graph.nodes[graph.index[sha]] for sha in wanted if sha in graph.index):
            if len(node.parents) < 2:
                task = timeline.task_of(node)
                groups[node.sha] = [task, *timeline.members(task)] if task else [node]
        nodes = {node.sha: node for group in groups.values() for node in group}
        changes = {each.node.sha: each.changes for each in timeline.read(list(nodes.values()))}

        def is_open(group: list[Node]) -> bool:
            # Every summary is also added to a backup folder's list of them, whichever project it is about.
            paths = [path for node in group for path in changes[node.sha] if not _SUMMARIES.match(path)]
            return bool(paths) and all(map(self._sees, paths))

        found = dict.fromkeys(wanted, _WITHHELD)
        for sha in (sha for sha, group in groups.items() if is_open(group)):
            del found[sha]
            if (told := parse(groups[sha][0].message)).source is Source.COMMAND and told.subject.startswith(_QUOTING):
                found[sha] = told.subject.partition(": ")[0]
        return found
