"""Checks what a front asks for, and runs the command that does it, with the gate as its `confirm`."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from syncd.codes import Code
from syncd.engine import conflicts, rollback, share
from syncd.engine.actions import wording
from syncd.engine.actions.gate import LOCAL, Gate
from syncd.engine.actions.settling import Settling
from syncd.engine.actions.undo import Receipt, Way, receipt_of_commit, undo
from syncd.engine.effect import Effect, effect_of
from syncd.errors import SyncdError
from syncd.library.request import LibraryPlan, Proposal, Request, skill_meant
from syncd.model import Exact, Findings
from syncd.workspace import Workspace

_COMMIT = re.compile(r"[0-9a-f]{7,40}")
_LINE = re.compile(r"[1-9][0-9]{0,8}")


class Order(NamedTuple):
    kind: str
    target: str
    at: str
    choice: str
    text: str
    agent: str
    source: str
    seen: str


def check(order: Order) -> Order:
    def refuse(message: str, remedy: str) -> SyncdError:
        return SyncdError(Code.USAGE, message, remedy)

    if not all(isinstance(each, str) for each in order):
        raise refuse("every field of an action is text", "give an empty one for what does not apply")
    if order.kind not in _BY_KIND:
        raise refuse("there is no such kind of action", f"give one of {', '.join(_BY_KIND)}")
    if not order.target or "\0" in order.target or re.search("[\ud800-\udc7f\udd00-\udfff]", order.target):
        raise refuse("the action has no target", "name one as it was listed")
    if order.kind == "resolve" and order.choice not in list(conflicts.Choice):
        raise refuse("that is no way to settle a conflict", "choose keep, other, both or edit")
    if (order.kind == "update" or (order.kind == "rollback" and order.at)) and not _COMMIT.fullmatch(order.at):
        raise refuse("that is not a commit's id", "give one as it was listed")
    if order.kind == "forget" and not (_LINE.fullmatch(order.at) and order.text.strip()):
        raise refuse("the action names no line", "give the line's number and its text")
    return order


def perform(workspace: Workspace, order: Order, gate: Gate[Any]) -> None:
    _BY_KIND[order.kind](workspace, order, gate)


def _roll_back(workspace: Workspace, order: Order, gate: Gate[Any]) -> None:
    is_commit = bool(_COMMIT.fullmatch(order.target)) and not order.at

    def confirm(effect: Effect) -> None:
        gate.confirm(workspace, effect, wording.rollback(workspace, effect, order.target, order.at, is_commit))

    if is_commit and (receipt := receipt_of_commit(workspace, order.target)):
        _undo(workspace, order, gate, receipt)
        return
    done = rollback.rollback(workspace, Exact(order.target), order.at or None, confirm)
    gate.outcome.add(Findings(done.problems, done.notes))


def _resolve(workspace: Workspace, order: Order, gate: Gate[Any]) -> None:
    def confirm(effect: Effect) -> None:
        gate.confirm(workspace, effect, wording.resolve(workspace, effect, order.target, order.choice))

    choice = conflicts.Choice(order.choice)
    gate.conclude(workspace, conflicts.settle(workspace, order.target, choice, order.text, order.seen, confirm))


def _settle(workspace: Workspace, order: Order, gate: Gate[Any]) -> None:
    workspace.require_history()
    with workspace.locked() as state:
        settling = Settling(workspace, state, order.target, order.seen)
        end, say = (
            (settling.accept, wording.accept) if order.kind == "accept" else (settling.put_back, wording.put_back)
        )
        saved = end(lambda effect: gate.confirm(workspace, effect, say(workspace, effect, settling.held)))
    gate.conclude(workspace, saved)


def _forget(workspace: Workspace, order: Order, gate: Gate[Any]) -> None:
    from syncd.engine.tracing.forget import ChosenEntry, forget_entry

    def confirm(effect: Effect) -> None:
        gate.confirm(workspace, effect, wording.forget(workspace, effect, order.target))

    gate.outcome.add(forget_entry(workspace, ChosenEntry(order.target, int(order.at), order.text), confirm))


def _share(workspace: Workspace, order: Order, gate: Gate[Any]) -> None:
    undoes = order.kind == "unshare"
    if skill_meant(order.target) != order.target:
        raise SyncdError(Code.UNKNOWN_TARGET, "no agent here has a skill of that name", "name one as it was listed")

    def confirm(work: Proposal) -> bool:
        effect = _of_library(workspace, work)
        differences = {
            f"{path}/{inner}": change
            for _, path, changes in work.differences
            for inner, change in sorted(changes.items())
        }
        words = wording.share(workspace, effect, work, order.target, order.agent, undoes=undoes)
        gate.confirm(workspace, effect, words, differences=differences, way=Way.SHARING)
        return True

    request = Request([order.target], agents=[order.agent] if order.agent else [], source=order.source or None)
    work, _ = share.carry_out(workspace, request, confirm, undoes=undoes)
    gate.outcome.add(work.findings)


def _update(workspace: Workspace, order: Order, gate: Gate[Any]) -> None:
    from syncd.engine.sources import Review, Sources

    def confirm(review: Review) -> bool:
        home, work = review.followed.home, review.work
        effect = _of_library(home, work) if work else Effect(objects=home.store, head=None)
        gate.confirm(home, effect, wording.update(home, effect, review), way=Way.FOLLOWING)
        return True

    with Sources(workspace) as sources:
        if not (followed := next((each for each in sources.every() if each.name == order.target), None)):
            raise SyncdError(Code.NO_SUCH_SOURCE, "no source of that name is followed", "name one as it was listed")
        review = sources.update(followed, confirm, order.at)
        if review.error:
            raise SyncdError(**vars(review.error))
        if not review.work:  # it is up to date
            confirm(review)
        gate.outcome.add(review.work.findings if review.work else Findings())


def _of_library(workspace: Workspace, work: LibraryPlan) -> Effect:
    """The state was saved just before the plan was made."""
    effect = effect_of(workspace, workspace.store.peek(), work.edits, objects=work.objects)
    effect.add(work.findings)
    return effect


def _undo(workspace: Workspace, order: Order, gate: Gate[Any], known: Receipt | None = None) -> None:
    def confirm(receipt: Receipt, effect: Effect) -> None:
        words = wording.undo(workspace, effect, receipt)
        gate.confirm(workspace, effect, words, way=receipt.way, turns=receipt.turns + 1, first_title=receipt.title)

    gate.conclude(workspace, undo(workspace, known or order.target.removeprefix(LOCAL), confirm))


_BY_KIND: dict[str, Callable[[Workspace, Order, Gate[Any]], None]] = {
    "rollback": _roll_back,
    "resolve": _resolve,
    "accept": _settle,
    "put-back": _settle,
    "forget": _forget,
    "share": _share,
    "unshare": _share,
    "update": _update,
    "undo": _undo,
}
