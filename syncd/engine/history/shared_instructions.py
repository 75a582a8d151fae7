"""Takes the sharing of instructions back, or returns it to an earlier time. It is one text, so all agents go along."""

from __future__ import annotations

from collections.abc import Callable

from syncd.hosts.presets import BY_NAME
from syncd.model import Change, Entry, is_within
from syncd.store.share_records import EVERYONE, IN_STEP, SharedInstructions, Shares, agent_of, put_version
from syncd.sync.merging import Edits
from syncd.system import shell


def has_changed(before: Shares, after: Shares) -> bool:
    return before.instructions != after.instructions or before.instruction_files != after.instruction_files


def undo(
    now: Shares, before: Shares, after: Shares, target: str, reverse: Callable[[str, Change], Entry | None]
) -> Edits:
    """For one commit. What was written in a file while it was on its own is added, and takes no rule from the rest."""
    trees, old, new = now.trees, before.instruction_files, after.instruction_files
    if not any(is_within(name, target) for name in old | new) or bool(now.instructions) != bool(after.instructions):
        return {}
    steps = {name: Change(trees.file(before.tree, name), trees.file(after.tree, name)) for name in old | new}
    edits: Edits = {name: reverse(name, step) for name, step in steps.items() if step.old != step.new}
    back = old - new - now.instruction_files
    edits |= _records(now, before.instructions, new - old, back)
    return edits | {
        f"{IN_STEP}/{name}": put_version(now.objects, "", trees.file(now.tree, name))
        for name in back & before.in_step.keys()
    }


def as_it_was(now: Shares, then: Shares, target: str) -> Edits:
    """For a shared file, if files with a text of their own have joined since. One that has left keeps its text."""
    trees, files = now.trees, now.instruction_files
    texts = {name: trees.file(then.tree, name) for name in files}
    texts |= {name: texts[name] or now.own_text(name) for name in files - then.instruction_files}
    joined = frozenset(name for name in files - then.instruction_files if not then.instructions or texts[name])
    if not joined or not any(is_within(name, target) for name in files):
        return {}
    hiding = {name for name in joined if (agent := BY_NAME.get(agent_of(name))) and agent.falls_back_to}
    edits: Edits = {name: entry for name, entry in texts.items() if entry or name in hiding}
    return edits | _records(now, then.instructions, joined, frozenset())


def _records(now: Shares, shared: SharedInstructions | None, leaving: frozenset[str], back: frozenset[str]) -> Edits:
    """An agent whose joining is taken back is left out from now on, or the next cycle would join it again."""
    if not shared:
        return now.with_instructions(None)
    without = (now.instructions or shared).without.union(map(agent_of, leaving)).difference(map(agent_of, back))
    return {f"{IN_STEP}/{name}": None for name in leaving} | now.with_instructions(shared._replace(without=without))


def command_back(before: Shares, after: Shares) -> list[str]:
    """What a person runs to share the instructions as they were `before`."""
    old, new, shared = before.instruction_files, after.instruction_files, before.instructions

    def naming(names: frozenset[str]) -> str:
        return "".join(
            f" --agent {shell.quote(agent_of(name))}"
            for name in sorted(names)
            if name in (*before.in_step, *after.in_step)
        )

    if shared and old - new:
        is_for_all = not new and EVERYONE in shared.agents and not shared.without
        return [f"syncd share --instructions{'' if is_for_all else naming(old - new)} --yes"]
    return [f"syncd unshare --instructions{naming(new - old) if shared else ''}"] if new - old else []
