"""Plans for what is gone from the disk, or from the scan's sight, and must not simply be taken as deleted."""

from __future__ import annotations

from syncd.codes import Code
from syncd.files.observation import IGNORED, Missing, Reason
from syncd.model import FILE, IGNORE_FILE, SKILL_FILE, Change, Changes, Entry, Problem, is_within, parents
from syncd.store.share_records import Shares
from syncd.sync.ancestry import nearest
from syncd.sync.holds import Hold, HoldKind, as_on_disk, some
from syncd.sync.losses import asset_of, begun_anew, losses
from syncd.sync.planning import Planning
from syncd.sync.shared_edits import new_places
from syncd.system import shell

_KEPT_BY_A_RETURN = 0.9
"""Git may have brought the file back first. A skill that is begun anew may still share its frontmatter."""


def name_passed_over(work: Planning) -> None:
    """Derives the findings from what the scan has no opinion on. Nothing that was saved leaves in silence."""
    state, no_opinion = work.state, work.seen.no_opinion
    state.given_up = [path for path in state.given_up if _may_be_passed_over(work, path)]
    for path, why in no_opinion.items():
        if why.reason.is_fault:
            work.findings.problems.append(why.at(path))
        elif path in state.given_up:
            continue
        elif why.reason.drops and (work.base.has(path) or work.trees.get(work.main, path)):
            if work.release.covers(path):
                state.given_up.append(path)
            else:
                remedy = f"{why.remedy}; `syncd accept {shell.quote(path)}` gives it up, and its history stays"
                work.findings.problems.append(Problem(path, Code.DROPPED, f"no longer saved: {why.message}", remedy))
        elif why.reason in (Reason.SPECIAL_FILE, Reason.DANGLING_LINK):
            work.findings.notes.append(Problem(path, Code(why.reason), why.message))
        elif why.reason is Reason.BARE_REPOSITORY:
            remedy = f"{why.remedy}; without the `!`, that line ends this note"
            work.findings.notes.append(Problem(path, Code.BARE_REPOSITORY, f"not saved: {why.message}", remedy))


def _may_be_passed_over(work: Planning, path: str) -> bool:
    if any(alias.prefix == path for alias, _ in work.layout.aliases):
        return True
    if not (placed := work.layout.owner(path)):
        return False
    return not work.is_seen(placed) or not work.seen.no_opinion.keys().isdisjoint((path, *parents(path)))


def name_left_behind(work: Planning) -> None:
    """syncd lets go of a root whose project or work tree seems to be gone or another. Its files may say otherwise."""
    for placed in work.layout.roots:
        work.state.released.pop(str(placed.root.path), None)
    for place in work.seen.left_behind:
        if work.release.covers(place):
            work.state.released.pop(place, None)
        else:
            message, named = "no longer saved: its project or work tree moved, was away or changed", shell.quote(place)
            remedy = f"`syncd add {named} --scope machine` saves it again; `syncd accept {named}` gives it up"
            work.findings.problems.append(Problem(place, Code.DROPPED, message, remedy))


def name_aliases(work: Planning) -> None:
    """A root that has become a link to another is saved under that one's name, and its own stands still."""
    for alias, other in work.layout.aliases:
        name, message = alias.root.name, f"it is the same folder as {other.root.name}"
        if work.release.covers(alias.prefix) and alias.prefix not in work.state.given_up:
            work.base.forget(alias.prefix)
            work.state.given_up.append(alias.prefix)
        if work.trees.get(work.main, alias.prefix) and alias.prefix not in work.state.given_up:
            remedy = f"a restore still gives its old files; `syncd accept {shell.quote(name)}` goes on like this"
            work.findings.problems.append(Problem(alias.prefix, Code.DROPPED, f"no longer saved: {message}", remedy))
        else:
            work.findings.notes.append(Problem(name, Code.SAME_FOLDER, message))


def set_aside_begun_anew(work: Planning) -> None:
    """For the deletions that wait outside the brake, which holds such a file instead."""
    state = work.state
    by_git = {*state.git_removed, *state.git_busy} - work.seen.reverted
    for aside in (
        *begun_anew(work.draft, work.changes, by_git, _KEPT_BY_A_RETURN),
        *begun_anew(work.draft, work.changes, state.waiting.keys() - by_git - work.seen.reverted),
    ):
        work.asides.append(aside)
        state.arrivals.pop(aside.path, None)


def keep_unseen(work: Planning) -> None:
    """A root that was not wholly seen is no ground for a deletion, and a SKILL.md renamed to `skill.md` is none."""
    last_good = {f"{aside.path.rpartition('/')[0]}/{SKILL_FILE}" for aside in work.seen.broken}
    for path in [path for path, change in work.changes.items() if not change.new]:
        placed = work.layout.owner(path)
        if path in last_good or (placed and placed.prefix in work.untouchable):
            del work.changes[path]
            work.untouchable.add(path)


def keep_unsaved_skills(work: Planning, writes: Changes) -> None:
    """An edit beats the deletion of its whole skill, and so that waits while the edit cannot be saved."""
    for path in work.seen.faulty:
        if placed := work.layout.owner(path):
            skill = asset_of(work, placed, path)
            if (change := writes.get(f"{skill}/{SKILL_FILE}")) and not change.new:
                work.untouchable.add(skill)


def keep_ignore_files(work: Planning, writes: Changes) -> None:
    """Otherwise a rollback, or a deletion on another machine, would publish what is ignored here."""
    for path, change in writes.items():
        folder, _, name = path.rpartition("/")
        hidden = (each for each, why in work.seen.no_opinion.items() if why is IGNORED and is_within(each, folder))
        if name == IGNORE_FILE and not change.new and any(hidden) and not _came_with_a_copy(work, path):
            new = (place for each in parents(path) for place in new_places(Shares(work.draft, work.main), each))
            if any(map(work.layout.owner, new)):
                continue  # what it hides goes along with the skill
            work.untouchable.add(path)
            message = "it was deleted from the backup, and stays here because its folder has ignored files"
            remedy = "move or delete those; to have them saved, delete this file"
            work.findings.notes.append(Problem(path, Code.IGNORED, message, remedy))


def _came_with_a_copy(work: Planning, path: str) -> bool:
    """This machine deleted it, and its folder has been replaced since. One that was being kept never left."""
    if path in work.state.unsettled:
        return False
    deleter = next((each.machine_id for each in work.situation.past(path) if not each.is_merge), None)
    return deleter == work.situation.machine.id and any(is_within(path, each.prefix) for each in work.doubted())


def judge_missing(work: Planning, missing: Missing) -> None:
    placed, root = missing.placed, missing.placed.root
    saved = {path: Change(entry, None) for path, entry in work.base.files(placed.prefix)}
    if not missing.has_project or missing.is_cut_off:
        work.untouchable.add(placed.prefix)
    is_finished = placed.preset.disposable and root.project is not None and missing.has_project
    if is_finished or work.release.target == placed.prefix:
        work.changes |= saved
        work.state.held_out.pop(placed.prefix, None)
        return
    restorable = work.trees.get(work.main, placed.prefix)
    # With no base nothing was lost. A known folder is made when it is needed, and so is a file whose folder is there.
    arriving = root.preset or (restorable and restorable.is_file and missing.has_parent)
    if saved or not arriving or (restorable and not missing.has_project):
        message = f"{work.situation.tilde(root.path)} is missing; nothing was deleted from the backup"
        back = "`syncd restore` puts it back; " if restorable else ""
        remedy = f"{back}`syncd remove {shell.quote(root.name)}` stops looking after it"
        undo = as_on_disk(saved) if missing.has_project else {}  # nothing is written where the project is away
        if placed.prefix in undo:  # a file has its folder's mark, so nothing else tells if it is begun anew
            work.state.held_out[placed.prefix] = [placed.prefix]
        work.hold(Hold(HoldKind.ROOT_MISSING, placed.prefix, message, remedy, [placed.prefix], saved, undo))


def hold_half_renames(work: Planning) -> None:
    """A deletion waits while a new file that may be its other half cannot be saved."""
    state, seen = work.state, work.seen
    deleted = {path: change for path, change in work.changes.items() if not change.new}
    bare = (path for path, why in seen.no_opinion.items() if why.reason is Reason.BARE_REPOSITORY)
    unsaved = {path for path in (*seen.faulty, *bare) if not work.base.has(path)}
    waiting = {path: half for path, half in state.waiting.items() if path in deleted and half in unsaved}
    if unsaved and (deleted := {path: change for path, change in deleted.items() if path not in work.renames}):
        waiting = _halves(work, deleted, unsaved) | waiting
    state.waiting = {path: state.waiting[path] for path in seen.out_of_sight(state.waiting)}
    asset = {path: asset_of(work, placed, path) for path in waiting if (placed := work.layout.owner(path))}
    for half in sorted(set(waiting.values())):
        wanted = {asset[path] for path in asset if waiting[path] == half and path in work.changes}
        if assets := sorted(each for each in wanted if not work.release.covers(each)):
            paths = [path for path, change in work.changes.items() if not change.new]
            held = {path: work.changes[path] for path in paths if any(is_within(path, each) for each in assets)}
            state.waiting |= dict.fromkeys(held, half)
            message = f"{some(assets)} deleted here, and held, because it may have become {half}, which is not saved"
            named = shell.quote(assets[0])
            remedy = f"mend that; `syncd restore` puts it back; `syncd accept {named}` deletes it on every machine"
            work.hold(Hold(HoldKind.DELETIONS, assets[0], message, remedy, assets, held, as_on_disk(held)))


def _halves(work: Planning, deleted: Changes, unsaved: set[str]) -> dict[str, str]:
    """Where the content is not known, any deletion that comes in the same scan and the same root may belong to it."""
    secrets, halves = work.seen.secrets, dict[str, str]()
    for half in sorted(unsaved - secrets.keys() - set(work.state.unsettled)):
        if placed := work.layout.owner(half):
            halves |= {path: half for path in deleted if is_within(path, placed.prefix)}
    for half in sorted(unsaved & secrets.keys()):
        if kin := nearest(work.draft.read, Entry(FILE, secrets[half][0]), (old for old, _ in deleted.values())):
            halves |= {path: half for path, (old, _) in deleted.items() if old == kin.version}
    return halves


def put_back_losses(work: Planning) -> None:
    """A restore must not send out the very loss that it was run to mend, though that is too small for the brake."""
    taken = {above for path, change in work.changes.items() if change.new for above in parents(path)}
    lost = {
        path: work.changes[path]
        for path in losses(work, work.changes, work.renames, work.seen.blank)
        if path not in taken and path not in work.renames and work.changes.keys().isdisjoint(parents(path))
        if (placed := work.layout.owner(path)) and not placed.preset.disposable
    }
    work.rebase(as_on_disk(lost))


def hold_displacing(work: Planning) -> None:
    """A file that has taken a folder's name, or the reverse, waits for as long as the deletion does."""
    base = work.state.base
    for path in [path for path, change in work.changes.items() if change.old is None and base]:
        if any(other not in work.changes for other in work.trees.in_the_way(base, path)):
            message = "not saved: it takes the place of files whose deletion is held"
            held = {path: work.changes[path]}
            work.hold(Hold(HoldKind.IN_THE_WAY, path, message, "settle that hold, or rename this", [path], held))
