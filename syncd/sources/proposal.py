"""Makes of the user's edits of one followed skill a commit for its source, with nothing else in it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from syncd.checks.secrets import find_secrets, redact
from syncd.checks.skill import explained, is_skill_file, skill_errors
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.files.databases import values_in
from syncd.files.ignore import compile_patterns, innermost_word
from syncd.model import LINK, SKILL_FILE, AsideReason, Changes, Entry, is_within, parents
from syncd.sources import vetting
from syncd.sources.plan import SourcePlan
from syncd.sources.upstream import Upstream
from syncd.store import records
from syncd.store.commits import tree_of
from syncd.store.source_records import Pinned, Source, upstream_of
from syncd.store.trees import Objects, Trees
from syncd.sync.vendoring import as_edited, copy_at
from syncd.system import shell
from syncd.text import nfc

_PRIVATE = (
    ".env",
    ".envrc",
    ".env.*",
    "*.env",
    "!.env.example",
    "!.env.sample",
    "*.local.*",
    "*.log",
    "*.bak",
    "*.orig",
)
_GITIGNORE = ".gitignore"


class Edited(NamedTuple):
    source: Source
    skill: Pinned
    changes: Changes
    """By the path inside the skill."""
    left_out: list[str]
    objects: Objects


def edits_of(
    work: SourcePlan, upstream: Upstream, source: Source, skill: Pinned, places: list[str], followed: Collection[str]
) -> Edited:
    """`followed` are the links whose content is saved. It lies outside the skill, and so is no part of it."""
    objects = work.objects
    if not (theirs := upstream_of(objects, work.tree, source.name, skill)):
        remedy = f"run `syncd update {shell.quote(source.name)}`"
        raise SyncdError(Code.DAMAGED_RECORD, "the source's own version of it is not in the backup", remedy, skill.name)
    for place in places:
        _require_settled(work, place, followed)
    copies = {
        as_edited(objects, mine, theirs): place for place in places if (mine := copy_at(objects, work.tree, place))
    }
    if not copies:
        raise SyncdError(Code.NO_EDIT, "you have deleted or moved it, so there is nothing to propose", "", skill.name)
    copies.pop(theirs, None)
    if len(copies) > 1:
        raise SyncdError(Code.AMBIGUOUS, f"it is edited in {' and '.join(copies.values())}", "give one of these")
    mine = next(iter(copies), theirs)
    changes = work.trees.diff(theirs.sha, mine.sha)
    changes = {inner: change for inner, change in changes.items() if vetting.is_taken(inner, change.new or change.old)}
    is_ignored = _ignore_rules(upstream, skill, objects, mine)
    left_out = sorted(inner for inner, (old, _) in changes.items() if not old and is_ignored(inner))
    changes = {inner: change for inner, change in changes.items() if inner not in left_out}
    if not changes:
        but = f", but for {', '.join(left_out[:5])}, which is private or ignored by git" if left_out else ""
        raise SyncdError(Code.NO_EDIT, f"there is nothing to propose: it is as its source has it{but}", "", skill.name)
    files = {inner: entry for inner, entry in work.trees.walk(mine) if inner not in left_out}
    try:
        vetting.check_links(
            skill.name, files, {each.sha: objects.read(each.sha) for each in files.values() if each.mode == LINK}
        )
    except vetting.Refused as refusal:
        message = refusal.problem.message.replace("not taken", "nothing was proposed", 1)
        raise SyncdError(Code.UNSAFE_LINK, message, "remove that link", refusal.problem.path) from None
    edits = Edited(source, skill, changes, left_out, objects)
    for error in _faults(edits):
        raise error
    return edits


def _ignore_rules(upstream: Upstream, skill: Pinned, objects: Objects, mine: Entry) -> Callable[[str], bool]:
    """Whether a new file is one that `git add` would pass over in a clone, or one that skills write for one user."""
    copy, start = upstream.copy, f"{skill.path}/".removeprefix("/")
    top, trees = tree_of(copy, skill.commit), Trees(copy)
    outer = [*(f"{up}/" for up in parents(skill.path)), ""] if skill.path else []
    found = [(up, trees.file(top, up + _GITIGNORE)) for up in outer]
    own = (
        (start + inner.removesuffix(_GITIGNORE), entry)
        for inner, entry in objects.trees.walk(mine)
        if inner.rpartition("/")[2] == _GITIGNORE
    )
    texts = {up: copy.read(entry.sha) for up, entry in found if entry} | {
        up: objects.read(entry.sha) for up, entry in own
    }
    lines = {up: text.decode("utf-8-sig", "replace").splitlines() for up, text in texts.items()}
    specs = {up: compile_patterns(tuple(filter(_is_pattern, each))) for up, each in lines.items()}

    def says(path: str, is_folder: bool) -> bool | None:
        layers = tuple((len(up), specs[up]) for up in sorted(specs, key=len, reverse=True) if path.startswith(up))
        return innermost_word(layers, path, is_folder)

    def is_ignored(inner: str) -> bool:
        """Nothing under an ignored folder can be taken back in."""
        by_git = says(start + inner, False) or any(says(start + up, True) for up in parents(inner))
        return bool(by_git or compile_patterns(_PRIVATE).match_file(inner))

    return is_ignored


def _is_pattern(line: str) -> bool:
    """git passes over a line that is none."""
    with contextlib.suppress(SyncdError):
        return compile_patterns((line,)) is not None
    return False


def _require_settled(work: SourcePlan, place: str, followed: Collection[str]) -> None:
    if why := work.why_unsaved(place):
        cause = why.message.partition(": ")[2]
        raise SyncdError(why.code, f"nothing was proposed: {cause}", why.remedy, why.path)
    if link := next((each for each in followed if is_within(each, place)), None):
        remedy = "put a copy of what it leads to in its place, if that is to go along"
        raise SyncdError(Code.UNSAFE_LINK, "nothing was proposed: it links out of the skill's folder", remedy, link)
    for aside in (each.aside for each in records.asides(work.objects, work.tree)):
        if aside.reason is AsideReason.CONFLICT and is_within(aside.path, place):
            message = "nothing was proposed: it has a conflict, so your version would undo the source's change"
            raise SyncdError(Code.CONFLICT, message, f"run `syncd resolve {shell.quote(aside.path)}` first", aside.path)


def _faults(edits: Edited) -> Iterator[SyncdError]:
    """A secret that the user allows in their own backup is still none to publish."""
    for inner, (old, new) in edits.changes.items():
        path = f"{edits.skill.name}/{inner}"
        before, after = (edits.objects.read(each.sha) if each else b"" for each in (old, new))
        if redact(inner) != inner:
            yield SyncdError(Code.SECRET, "nothing was proposed: its name holds a secret", "rename it", redact(path))
        for text in filter(None, (after, values_in(after))):
            for secret in find_secrets(text, path, known=[before]):
                yield SyncdError(
                    Code.SECRET, f"nothing was proposed: it holds {secret.kind}", "remove that", path, secret.line
                )
        known = {error.code for error in skill_errors(before, path)} if old and is_skill_file(path) else set()
        for error in skill_errors(after, path) if is_skill_file(path) and (new or inner == SKILL_FILE) else ():
            if error.code not in known:
                yield SyncdError(
                    Code.BROKEN_SKILL, f"nothing was proposed: {explained(error)}", error.fix, path, error.line
                )


def commit_for(upstream: Upstream, edits: Edited, message: str) -> tuple[str, str]:
    """On top of the commit that the user has, so that it holds their edits alone. Returns it and its tree."""
    copy, skill = upstream.copy, edits.skill
    if redact(message) != message:
        raise SyncdError(Code.SECRET, "nothing was proposed: the message holds a secret", "take it out")
    for _, new in edits.changes.values():
        if new:
            copy.add("blob", edits.objects.read(new.sha), new.sha)
    paths = {f"{skill.path}/{inner}".removeprefix("/"): new for inner, (_, new) in edits.changes.items()}
    spelt = {nfc(path): path for path in upstream.files(skill.commit)}
    tree = Trees(copy).edit(tree_of(copy, skill.commit), {spelt.get(nfc(path), path): paths[path] for path in paths})
    assert tree
    # With the address, an identity that `includeIf` sets for that host applies.
    settings = ("-c", "user.useConfigOnly=true", "-c", f"remote.origin.url={edits.source.url}")
    text = f"{message}\n".encode("utf-8", "replace")
    result = copy.run(*settings, "commit-tree", "-p", skill.commit, tree, stdin=text)
    if result.code and "ident" in result.err.lower():
        remedy = "set `git config --global user.name` and `git config --global user.email`"
        raise SyncdError(Code.NO_IDENTITY, "nothing was proposed: git does not know who you are", remedy)
    if result.code:
        raise copy.failure(result)
    return result.text, tree
