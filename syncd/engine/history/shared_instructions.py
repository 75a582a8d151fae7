"""Takes the sharing of instructions back, or returns it to an earlier time. It is one text, so all agents go along."""

from __future__ import annotations

from collections.abc import Callable

from syncd.model import Change, Entry, is_within
from syncd.store.share_records import IN_STEP, INSTRUCTIONS, Shares, put_version
from syncd.sync.merging import Edits


def _files(*trees: Shares) -> set[str]:
    return {name for each in trees if (shared := each.instructions) for name in (shared.file, *each.in_step)}


def has_changed(before: Shares, after: Shares) -> bool:
    return before.instructions != after.instructions or _files(before) != _files(after)


def undo(
    now: Shares, before: Shares, after: Shares, target: str, reverse: Callable[[str, Change], Entry | None]
) -> Edits:
    """For one commit. A file that joined by itself is left out from now on, or the next cycle would join it again."""
    trees, files, shared = now.trees, _files(before, after), before.instructions
    if not any(is_within(name, target) for name in files) or bool(now.instructions) != bool(after.instructions):
        return {}
    steps = {name: Change(trees.file(before.tree, name), trees.file(after.tree, name)) for name in files}
    edits: Edits = {name: reverse(name, step) for name, step in steps.items() if step.old != step.new}
    joined = _files(after) - _files(before)
    edits |= {f"{IN_STEP}/{name}": None for name in (joined if shared else now.in_step)}
    edits |= _joining_again(now, before)
    if shared and shared == after.instructions and now.instructions:
        shared = now.instructions._replace(without=now.instructions.without | {name.split("/")[0] for name in joined})
    return edits | {INSTRUCTIONS: shared.put(now.objects) if shared else None}


def as_it_was(now: Shares, then: Shares, target: str) -> Edits:
    """Empty unless sharing has begun, ended or changed its agents since. A file that is not shared now stays."""
    if target not in _files(now, then) or now.instructions == then.instructions:
        return {}
    trees, old = now.trees, then.instructions
    files = {*_files(now), target, *(name for name in _files(then) if not trees.get(now.tree, name))}
    edits: Edits = {name: trees.file(then.tree, name) for name in files}
    edits |= {f"{IN_STEP}/{name}": trees.file(then.tree, f"{IN_STEP}/{name}") for name in now.in_step}
    return edits | _joining_again(now, then) | {INSTRUCTIONS: old.put(now.objects) if old else None}


def _joining_again(now: Shares, then: Shares) -> Edits:
    """What was written in such a file while it was on its own is added, and takes no rule from the rest."""
    return {
        f"{IN_STEP}/{name}": put_version(now.objects, "") for name in _files(then) - _files(now) if name in then.in_step
    }
