"""Checks the patterns of `--only` and `--except` against a backup, and remembers them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from syncd.codes import Code
from syncd.config import Choice
from syncd.errors import SyncdError
from syncd.files.choice import Parts
from syncd.sync.left_out import listed
from syncd.text import did_you_mean, shorten
from syncd.workspace import Workspace

_LONGEST = 500


def check_patterns(choice: Choice) -> None:
    for pattern in (*choice.only, *choice.except_):
        if not pattern.strip() or len(pattern) > _LONGEST or not pattern.isprintable():
            message = f"`{shorten(pattern, 60)}` cannot be a pattern"
            raise SyncdError(Code.BAD_PATTERN, message, "give the name of a root, project or skill, or a glob")


def require_matches(workspace: Workspace, commits: Iterable[str | None], choice: Choice | None) -> None:
    """Each pattern must name something in one of the commits, and something must be left to take."""
    if not choice or not any(choice):
        return
    trees = filter(None, map(workspace.store.tree_of, commits))
    offers = [Parts(workspace.store, tree, workspace.layout.roots) for tree in trees]
    for pattern in (*choice.only, *choice.except_):
        if not any(parts.matching([pattern]) for parts in offers):
            names = sorted({name for parts in offers for name in parts.names})
            roots = {name for parts in offers for name, _ in parts.roots.values()}
            remedy = did_you_mean(pattern, names, "`{}`") or f"its roots are {listed(roots)}"
            message = f"no root, project or skill in the backup matches `{shorten(pattern, 60)}`"
            raise SyncdError(Code.NO_MATCH, message, remedy)
    if all(all(map(parts.left_out(choice).takes_nothing_of, parts.roots)) for parts in offers):
        raise SyncdError(Code.NO_MATCH, "these patterns leave out everything", "drop one; --except outranks --only")


def remember(workspace: Workspace, choice: Choice | None) -> None:
    """It takes the place of the whole earlier choice, even of one that a cut config has lost."""
    if choice is not None:
        workspace.change_config(lambda config: replace(config, only=choice.only, except_=choice.except_))
        workspace.give_up("only")
        workspace.give_up("except")
