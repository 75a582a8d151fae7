"""The sentences of each action's plan. A title also goes into the undo's commit, so it quotes no file."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from syncd.codes import Code
from syncd.engine.actions.gate import Words
from syncd.model import SKILL_FILE
from syncd.store import records
from syncd.store.share_records import agent_of
from syncd.sync.arrangement import Action
from syncd.text import count, some_of

if TYPE_CHECKING:
    from syncd.engine.actions.held import Held
    from syncd.engine.actions.undo import Receipt
    from syncd.engine.effect import Effect
    from syncd.engine.sources import Review
    from syncd.library.request import Proposal
    from syncd.workspace import Workspace

_CHOICES = {
    "keep": ("Keep the current version of {}", "The file stays as it is."),
    "other": ("Use the other version of {}", "The version that was set aside becomes the current one."),
    "both": ("Keep both versions of {}", "The two versions are combined into one file."),
    "edit": ("Save your edit of {}", "Your text becomes the current version."),
}
_ACCEPTING = {
    Code.DELETIONS_HELD: ("Accept", "the deletion of {}", "What was deleted here is deleted from the backup too."),
    Code.INCOMING_DELETIONS_HELD: ("Accept", "the deletion of {}", "What the backup has lost is deleted here too."),
    Code.OLD_COPY_HELD: ("Accept", "the older copy of {}", "The older versions on this disk become the current ones."),
    Code.BROKEN_SKILL: ("Accept", "the broken edit of {}", "The edit is saved, though agents may fail to load it."),
    Code.DROPPED: (
        "Accept",
        "that {} is no longer saved",
        "It stays on the disk and in history, and the warning ends.",
    ),
    Code.BROKEN_ELSEWHERE: (
        "Dismiss",
        "the broken edit of {}",
        "The last good version stays. If that machine still has the edit, the warning comes back.",
    ),
}
_PUTTING_BACK = {
    Code.DELETIONS_HELD: "What was deleted here comes back from the backup.",
    Code.INCOMING_DELETIONS_HELD: "What the backup has lost goes back into it.",
    Code.OLD_COPY_HELD: "The older copies are brought up to date, and what they add is kept.",
    Code.BROKEN_SKILL: "The last good version replaces the broken edit, which stays in history.",
    Code.ROOT_MISSING: "It is made again, with all that was saved of it.",
}
_ARRANGING = {
    Action.MOVE: "{path} moves into the library.",
    Action.COPY: "{path} is copied into the library.",
    Action.COLLAPSE: "The identical copy in {path} is removed.",
    Action.REPLACE: "The different copy in {path} is removed, and stays in history.",
    Action.LINK: "{agent} gets a link to it.",
    Action.UNLINK: "{agent} loses its link to it.",
    Action.RETURN: "It goes back to {path}.",
}


def rollback(workspace: Workspace, effect: Effect, target: str, at: str, is_commit: bool) -> Words:
    if is_commit:
        title, step = f"Roll back change {target[:7]}", "That change is taken out, and later ones stay."
    elif at:
        title = f"Return {_name(target)} to how it was at {at[:7]}"
        step = "Every later change to it is taken out, and stays in history."
    else:
        title, step = f"Roll back the latest change to {_name(target)}", "That change stays in history."
    return Words(title, [step, *_extent(workspace, effect)], f"Rolled back {_names(effect)}.")


def resolve(workspace: Workspace, effect: Effect, path: str, choice: str) -> Words:
    title, step = _CHOICES[choice]
    steps = [step, "The conflict is settled, and both versions stay in history.", *_extent(workspace, effect)]
    return Words(title.format(_name(path)), steps, f"Settled the conflict in {_name(path)}.")


def accept(workspace: Workspace, effect: Effect, held: Held) -> Words:
    verb, what, step = _ACCEPTING[held.problem.code]
    what = what.format(_held(held))
    return Words(f"{verb} {what}", [step, *_extent(workspace, effect)], f"{verb}ed {what}.")


def put_back(workspace: Workspace, effect: Effect, held: Held) -> Words:
    steps = [_PUTTING_BACK[held.problem.code], *_extent(workspace, effect)]
    return Words(f"Put back {_held(held)}", steps, f"Put back {_held(held)}.")


def forget(workspace: Workspace, effect: Effect, path: str) -> Words:
    steps = ["The entry is taken out of the file. History still has it.", *_extent(workspace, effect)]
    return Words(f"Forget an entry of {_name(path)}", steps, f"Forgot an entry of {_name(path)}.")


def share(workspace: Workspace, effect: Effect, work: Proposal, name: str, agent: str, *, undoes: bool) -> Words:
    steps = [_ARRANGING[step.action].format(path=step.path, agent=agent_of(step.path)) for step in work.steps]
    whom = f"{name} with {agent or 'all agents'}"
    if undoes:
        whom = whom if agent else name
        return Words(f"Stop sharing {whom}", [*steps, *_reach(workspace, effect)], f"Stopped sharing {whom}.")
    later = [] if agent else ["Agents that you install later get it too."]
    return Words(f"Share {whom}", [*steps, *later, *_reach(workspace, effect)], f"Shared {whom}.")


def update(workspace: Workspace, effect: Effect, review: Review) -> Words:
    skills, what = review.work.skills if review.work else [], f"{review.followed.name} to {(review.offered or '')[:7]}"
    steps = ["This version does not follow from the one that you have."] if review.is_rewritten else []
    for did in dict.fromkeys(each.did for each in skills):
        names = [each.name for each in skills if each.did is did]
        verb = "kept as your own" if did == "kept" else did.value
        steps.append(f"{count(len(names), 'skill')} {'is' if len(names) == 1 else 'are'} {verb}: {some_of(names, 8)}.")
    if flags := sum(len(each.flags) for each in skills):
        steps.append(f"The review has {count(flags, 'warning')}.")
    steps += ["Your own edits are kept.", *_reach(workspace, effect)]
    return Words(f"Update {what}", steps, f"Updated {what}.")


def undo(workspace: Workspace, effect: Effect, receipt: Receipt) -> Words:
    steps = ["It is done again." if receipt.is_redo else "It is taken back, and edits made since are kept."]
    if any(path.startswith(records.ASIDE) and new for path, (_, new) in effect.main.items()) and not receipt.disk:
        steps.append("What was set aside waits for your decision again.")
    if not receipt.is_redo and receipt.scope:
        steps.append("What was held is held again.")
    title, summary = ("Redo", "Redone") if receipt.is_redo else ("Undo", "Undone")
    return Words(f"{title}: {receipt.title}", [*steps, *_extent(workspace, effect)], f"{summary}: {receipt.title}.")


def _extent(workspace: Workspace, effect: Effect) -> list[str]:
    files = effect.files
    kinds = Counter("deleted" if not new else "changed" if old else "added" for old, new in files.values())
    told = [f"{count(number, 'file')} {'is' if number == 1 else 'are'} {kind}" for kind, number in kinds.items()]
    is_here = any(path not in effect.disk or effect.disk[path].before != effect.disk[path].after for path in files)
    ending = "." if is_here else " in the backup. This disk stays as it is."
    return ([", and ".join(told) + ending] if told else []) + _reach(workspace, effect)


def _reach(workspace: Workspace, effect: Effect) -> list[str]:
    is_sent = workspace.config.remote and not workspace.places.is_local
    is_seen = not effect.disk or not effect.main.keys().isdisjoint(effect.files)
    if is_sent and effect.main and is_seen:
        return ["Your other machines get this change when they next sync."]
    return ["Only this machine changes."]


def _name(path: str) -> str:
    return path.removesuffix(f"/{SKILL_FILE}").rpartition("/")[2]


def _names(effect: Effect) -> str:
    return some_of(list(dict.fromkeys(map(_name, effect.files)))) or "the change"


def _held(held: Held) -> str:
    is_one = not held.hold or held.problem.code is Code.ROOT_MISSING
    return _name(held.problem.path) if is_one else some_of(list(dict.fromkeys(map(_name, sorted(held.assets)))))
