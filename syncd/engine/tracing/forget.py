"""`forget`: takes whole entries out of memory as one ordinary commit, and sends it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from syncd.codes import Code
from syncd.engine.effect import Confirm, changed, effect_of, refuse_unsaved
from syncd.engine.prepare import cycle_for
from syncd.engine.tracing.past import Past, read_history
from syncd.engine.tracing.patterns import Pattern
from syncd.engine.tracing.present import Present, files_under, not_text, path_of, unread_notes
from syncd.errors import SyncdError
from syncd.merge.encoding import readable
from syncd.merge.entries import Page
from syncd.merge.text import is_prose
from syncd.model import Entry, Findings, Problem, is_within
from syncd.state.sync import State
from syncd.store.draft import Draft
from syncd.store.rewriting import keep_old_names
from syncd.store.share_records import Shares
from syncd.sync.commit import commit_tree
from syncd.sync.cycle import Cycle
from syncd.sync.forgotten import memory_test, records_for
from syncd.sync.messages import for_command
from syncd.sync.report import Saved
from syncd.system import shell
from syncd.text import nfc
from syncd.workspace import Workspace


class ChosenEntry(NamedTuple):
    path: str
    line: int
    text: str


@dataclass
class Forgetting(Findings):
    entries: list[ChosenEntry] = field(default_factory=list)
    edits: dict[str, Entry | None] = field(default_factory=dict)
    commit: str | None = None
    earlier: list[str] = field(default_factory=list)
    """The files that have ever lost a line of the entries with the text."""
    is_sent: bool = False

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(each.path for each in self.entries))


def preview(workspace: Workspace, pattern: Pattern, target: str | None) -> Forgetting:
    """From the disk as a backup would save it. It changes nothing."""
    under = path_of(workspace, target, wary=True)
    present = Present(workspace, under)
    plan = _plan(workspace, present.objects, present.tree, pattern, under)
    plan.notes += present.notes
    return plan


def forget(
    workspace: Workspace, pattern: Pattern, target: str | None, confirm: Callable[[Forgetting], bool]
) -> Forgetting:
    """The disk is saved first, so history has every entry that goes, and an unsaved one goes too."""
    store, under, cycle = workspace.store, path_of(workspace, target, wary=True), cycle_for(workspace)
    with workspace.locked() as state:
        saved = cycle.sync_disk(state)
        store.save(state)
        objects = Draft(store)
        plan = _plan(workspace, objects, store.tree_of(state.head), pattern, under)
        plan.notes += unread_notes(saved.problems, under)
        if not plan.entries or not confirm(plan):
            return plan
        _commit(cycle, state, objects, plan, under)
    assert plan.commit
    texts = {line.strip() for each in plan.entries for line in each.text.split("\n")}
    plan.earlier = sorted(Past(store, plan.commit, pattern, {}, *read_history(store, plan.commit, None)).losers(texts))
    _send(cycle, plan)
    if cycle.arrived:
        more = _plan(workspace, Draft(store), store.tree_of(cycle.saved.commit), pattern, under).entries
        message, remedy = "another machine's change holds the text too", "run the command again"
        plan.problems += [Problem(each.path, Code.STILL_HERE, message, remedy, each.line) for each in more]
    return plan


def forget_entry(workspace: Workspace, chosen: ChosenEntry, confirm: Confirm) -> Forgetting:
    """Only the entry that has this very line. Others with the same words stay."""
    store, cycle = workspace.store, cycle_for(workspace)
    workspace.require_history()
    with workspace.locked() as state:
        saved = cycle.sync_disk(state)
        store.save(state)
        objects = Draft(store)
        refuse_unsaved(saved, [chosen.path])
        plan = _plan_entry(workspace, objects, store.tree_of(state.head), chosen)
        confirm(replace(effect_of(workspace, state, plan.edits, objects=objects), notes=plan.notes))
        _commit(cycle, state, objects, plan, chosen.path)
    _send(cycle, plan)
    return plan


def _commit(cycle: Cycle, state: State, objects: Draft, plan: Forgetting, under: str | None) -> None:
    workspace, store = cycle.workspace, cycle.workspace.store
    for sha, (kind, data) in objects.objects.items():
        store.add(kind, data, sha)
    number = len(plan.entries)
    subject = f"Forget {number:,} {'entry' if number == 1 else 'entries'}"  # it must not quote them
    assert state.head
    tree = store.trees.edit(main := store.tree_of(state.head), plan.edits)
    tree = tree if under else keep_old_names(store, main, tree)  # a renamed root lost them under both names
    commit_tree(workspace, state, tree, [state.head], for_command(workspace, subject, plan.paths))
    plan.commit = state.head
    plan.problems += _unwritten(workspace, state, cycle.sync_disk(state), plan.paths)


def _send(cycle: Cycle, plan: Forgetting) -> None:
    cycle.drills = False
    outcomes = cycle.deliver().destinations
    plan.notes += [outcome.error for outcome in outcomes if outcome.error]
    remote = cycle.workspace.config.remote
    plan.is_sent = any(remote and outcome.name == remote.name and outcome.holds_snapshot for outcome in outcomes)


def _plan_entry(workspace: Workspace, objects: Draft, tree: str | None, chosen: ChosenEntry) -> Forgetting:
    path, number = chosen.path, chosen.line - 1
    entry = objects.trees.file(tree, path)
    if not entry or not entry.is_file:
        raise changed(path)
    page = Page(path, data := objects.read(entry.sha))
    if not memory_test(workspace, objects, tree)(path) or not is_prose(path, data):
        raise SyncdError(**vars(_left(path, number, "it is no note in memory")))
    if [nfc(line).strip() for line in page.lines[number : number + 1]] != [nfc(chosen.text).strip()]:
        raise changed(path)
    going, staying = page.choose(lambda span: span.start <= number < span.end)
    if not going or (rest := page.without(going)) is None:
        cause = "it heads other entries" if staying else "it cannot be taken out as one entry"
        raise SyncdError(**vars(_left(path, number, cause)))
    span, names = going[0], Shares(objects, tree).instruction_files
    plan = Forgetting(entries=[ChosenEntry(path, span.start + 1, page.text(span))])
    plan.edits[path] = Entry(entry.mode, objects.add("blob", rest))
    left = Page(path, rest)
    if twin := next((each for each in left.entries if left.digest(each) == page.digest(span)), None):
        plan.notes.append(Problem(path, Code.STILL_HERE, "another entry says the same, and stays", "", twin.start + 1))
    elif not span.reach:
        plan.edits |= records_for(objects, [page.digest(span)], sorted(names) if path in names else [path])
    return plan


def _plan(workspace: Workspace, objects: Draft, tree: str | None, pattern: Pattern, under: str | None) -> Forgetting:
    shares, is_memory = Shares(objects, tree), memory_test(workspace, objects, tree)
    files, places = files_under(objects, tree, under), [under or ""]
    if under and not files.keys().isdisjoint(shares.instruction_files):  # they are one text
        places += sorted(shares.instruction_files)
        files |= {path: entry for name in places[1:] for path, entry in files_under(objects, tree, name).items()}
    plan = Forgetting()
    contents = objects.read_many([entry.sha for entry in files.values()])
    for (path, entry), data in zip(files.items(), contents, strict=True):
        text = readable(data)
        if text is None and path == under:
            raise not_text(path)
        if not (lines := pattern.lines_in(text or "")):
            continue
        if is_memory(path) and is_prose(path, data):
            _take_out(plan, objects, pattern, path, entry, data, places)
        else:
            plan.notes.append(_left(path, lines[0], "it is no note in memory"))
    return plan


def _take_out(
    plan: Forgetting, objects: Draft, pattern: Pattern, path: str, entry: Entry, data: bytes, places: list[str]
) -> None:
    page = Page(path, data)
    going, staying = page.choose(lambda span: bool(pattern.lines_in(page.text(span))))
    rest = page.without(going) if going else None
    if rest is None:
        going = []
    else:
        plan.entries += [ChosenEntry(path, span.start + 1, page.text(span)) for span in going]
        plan.edits[path] = Entry(entry.mode, objects.add("blob", rest))
        # A heading is no memory, and another like it may have stayed.
        plan.edits |= records_for(objects, [page.digest(span) for span in going if not span.reach], places)
    gone, heads = ({line for span in spans for line in range(span.start, span.end)} for spans in (going, staying))
    for line in (each for each in pattern.lines_in("\n".join(page.lines)) if each not in gone):
        cause = "it heads other entries" if line in heads else "it cannot be taken out as one entry"
        plan.notes.append(_left(path, line, cause))


def _left(path: str, line: int, cause: str) -> Problem:
    return Problem(path, Code.STILL_HERE, f"the text stays here, since {cause}", "edit it by hand", line + 1)


def _unwritten(workspace: Workspace, state: State, saved: Saved, paths: list[str]) -> Iterable[Problem]:
    """A file with an unsaved edit is never written, even if its saved version has yet to be replaced."""
    trees, main = workspace.store.trees, workspace.store.tree_of(state.head)
    for path in paths:
        placed = workspace.layout.owner(path)
        if placed and os.path.lexists(placed.local(path)) and trees.file(state.base, path) != trees.file(main, path):
            cause = next((each for each in (*saved.problems, *saved.notes) if is_within(path, each.path)), None)
            why = "this machine leaves it out" if workspace.left_out.holds(path) else "it is ignored"
            message = f"forgotten in the backup, but not on this disk: {cause.message if cause else why}"
            remedy = cause.remedy if cause else f"edit {shell.quote(placed.local(path))} by hand"
            yield Problem(path, Code.NOT_APPLIED, message, remedy)
