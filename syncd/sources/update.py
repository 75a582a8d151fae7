"""Plans `follow` and `update`: a three-way merge of each skill, with the review of what the source changed."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from syncd.checks.risks import Flag, Risk
from syncd.checks.secrets import redact
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.model import SKILL_FILE, TREE, Change, Entry, Problem
from syncd.roots.library import Library
from syncd.sources import vetting
from syncd.sources.layouts import Offered, skill_file
from syncd.sources.offer import Offer, hidden_notes, is_named
from syncd.sources.pairing import Pair, pairs
from syncd.sources.plan import SourcePlan
from syncd.sources.proposed import carry_from, common_versions
from syncd.sources.review import reviewed
from syncd.sources.room import Room
from syncd.sources.vetting import Refused
from syncd.store.draft import Draft
from syncd.store.share_records import name_of
from syncd.store.source_records import SOURCES, Pinned, put_source, upstream_of
from syncd.store.trees import folder
from syncd.sync.intake import Intake
from syncd.sync.vendoring import Carried, as_edited, carried_to, copy_at
from syncd.system import shell

_UNIGNORE = "take it out of your ignore patterns"
_NOT_INSTALLED = "metadata.json"
"""`npx skills` does not copy it."""


def plan_update(work: SourcePlan, offer: Offer, agents: Library) -> None:
    name = offer.wanted.name
    known = work.sources
    now = known.get(name)
    is_unchanged = now.is_as(offer.before) if now else offer.before is None
    if not is_unchanged:
        raise SyncdError(Code.CHANGED, "another command or machine has just changed it", "run the command again", name)
    work.require_library()
    owners = {skill.name: source.name for source in known.values() if source.name != name for skill in source.skills}
    _Update(work, offer._replace(before=now), Room(work, agents), owners).plan()


class _Update:
    def __init__(self, work: SourcePlan, offer: Offer, room: Room, owners: Mapping[str, str]) -> None:
        self.work, self.offer, self.room, self.owners = work, offer, room, owners
        self.objects, self.trees, self.source = work.objects, work.trees, offer.wanted
        self.workspace = work.library.workspace
        self.intake = Intake(self.workspace, self.workspace.store.peek(), keep=False)
        self.pins: dict[str, Pinned] = {}
        self.versions: dict[str, Entry] = {}
        self.behind: set[str] = set()
        self.blobs: dict[str, bytes] = {}

    def plan(self) -> None:
        work, offer = self.work, self.offer
        work.findings.notes += [] if offer.before else [*offer.contents.notes, *hidden_notes(offer)]
        due = [pair for pair in pairs(offer, self.objects, work.tree) if self._attempt(self._is_due, pair)]
        self.blobs = offer.upstream.read(
            [file for pair in due if pair.new for file in vetting.taken(pair.new).values()]
        )
        for pair in due:
            self._attempt(self._take, pair)
        work.findings.notes += work.obstacles
        if offer.is_rewritten and offer.before:
            self._flag_rewrite(
                f"{self.source.commit[:7]} does not go on from {offer.before.commit[:7]}, which you have"
            )
        self._record()

    def _flag_rewrite(self, detail: str) -> None:
        work, message = self.work, f"its history was rewritten, or is another: {detail}"
        work.findings.notes.append(Problem(self.source.name, Code.HISTORY_REWRITTEN, message))
        work.skills = [
            each._replace(flags=[*each.flags, Flag(each.name, Risk.REWRITTEN, detail)]) for each in work.skills
        ]

    def _record(self) -> None:
        work, place = self.work, f"{SOURCES}/{self.source.name}"
        if self.pins or self.offer.before:
            record = replace(self.source, skills=tuple(self.pins.values()), behind=tuple(sorted(self.behind)))
            entry = put_source(self.objects, record, work.tree, new=self.versions)
            work.edits |= {place: entry} if entry != work.before(place) else {}
        elif not work.findings.problems:
            message = "its skills are all templates, examples or internal"
            remedy = "name one with --only: " + ", ".join(found.name for found in self.offer.contents.skills[:10])
            raise SyncdError(Code.EMPTY_SOURCE, message, remedy, self.source.name)

    def _attempt(self, step: Callable[[Pair], bool | None], pair: Pair) -> bool:
        """A skill that is refused stays as it is, and the others go on."""
        try:
            return bool(step(pair))
        except Refused as refusal:
            before, findings = self.offer.before, self.work.findings
            is_same = before and (before.commit == self.source.commit or refusal.problem.code == Code.EXISTS)
            is_told = before and is_same and pair.name in before.behind
            is_asked_for = pair.new and is_named(pair.new, self.offer.again)
            (findings.notes if is_told and not is_asked_for else findings.problems).append(refusal.problem)
            self._leave(pair)
            return False

    def _leave(self, pair: Pair) -> None:
        self.behind.add(redact(pair.name))
        self.pins |= {pair.old.name: pair.old} if pair.old else {}

    def _is_here(self, skill: Pinned) -> bool:
        return any(copy_at(self.objects, self.work.tree, place) for place in skill.places)

    def _is_due(self, pair: Pair) -> bool:
        """Settles all that needs no file's content."""
        _, old, new, rivals = pair
        if not new:
            assert old
            for why in filter(None, map(self.work.why_unsaved, old.places)):
                raise Refused.of(why)
            self.work.let_go(self.source.name, old)
            return False
        if old and not self._is_here(old) and not is_named(new, self.offer.again):
            if self.offer.before and old.name not in self.offer.before.behind:
                again = f"syncd follow {shell.quote(self.source.url)} --only {shell.quote(new.name)}"
                message, remedy = "not updated: you have deleted or moved it", f"`{again}` brings it back"
                self.work.findings.notes.append(Problem(old.name, Code.NOT_FOLLOWED, message, remedy))
            self._leave(pair)  # so that a rollback of the deletion finds its own base
            return False
        if rivals:
            raise Refused.of(rivals)
        vetting.check_paths(new, self.workspace.config.max_file_size)
        tree = Draft(self.objects).trees.edit(None, vetting.files_of(new))
        if old and self._is_here(old) and old.version == (new.name, tree) and self._upstream(old):
            self.pins[old.name] = replace(old, path=new.path, commit=self.source.commit)
            return False
        return True

    def _upstream(self, skill: Pinned) -> Entry | None:
        return upstream_of(self.objects, self.work.tree, self.source.name, skill)

    def _take(self, pair: Pair) -> None:
        work, name, found = self.work, pair.name, pair.new
        assert found
        old = pair.old if pair.old and self._is_here(pair.old) else None
        if owner := self.owners.get(name):
            remedy = "that one stays, until you unfollow its source"
            raise Refused(name, Code.EXISTS, f"you follow a skill of this name from {owner}", remedy)
        files, upstream = vetting.files_of(found), self._upstream(old) if old else None
        notes = self._vet(found, files, upstream)
        tree = Draft(self.objects).trees.edit(None, files)
        assert tree
        new, is_installed = Entry(TREE, tree), not old and name in self.offer.installed
        if old:
            pin = replace(old, name=name, path=found.path, commit=self.source.commit, tree=tree)
            self.room.require(old, pin)
        else:
            folders, was_there = self.room.for_new(name, new, is_installed=is_installed)
            pin = Pinned(name, found.path, self.source.commit, tree, folders, name, was_there)
        self._store(files, self.blobs)
        upstream = self._installed(pin) if is_installed else upstream
        results = {top: result for top in pin.folders if (result := self._carried(pin, old, top, upstream, new))}
        for top, result in results.items():  # nothing is refused from here on
            self._put(pin, old, top, result)
        self.pins[name], self.versions[tree] = pin, new
        work.findings.notes += notes
        adopted = (copy_at(self.objects, work.tree, pin.places[0]) or new) if pin.was_there and not old else None
        work.skills.append(reviewed(self.objects, old, pin, upstream or adopted))

    def _vet(self, found: Offered, files: Mapping[str, Entry], upstream: Entry | None) -> list[Problem]:
        """The checks that any edit passes. Returns the notes."""
        vetting.check_links(found.name, files, self.blobs)
        before = self.trees.file(upstream and upstream.sha, SKILL_FILE)
        data = self.blobs.get(found.files[skill_file(found)].entry.sha, b"")
        note = vetting.check_skill_file(found, data, self.objects.read(before.sha) if before else None)
        for inner, entry in files.items():
            if (was := self.trees.file(upstream and upstream.sha, inner)) != entry:
                path = f"{self.work.in_library(found.name)}/{inner}"
                vetting.check_secret(self.intake, path, self.blobs[entry.sha], Change(was, entry))
        return [*filter(None, [note]), *vetting.left_out(found)]

    def _store(self, files: Mapping[str, Entry], blobs: Mapping[str, bytes]) -> Entry | None:
        for entry in files.values():
            self.objects.add("blob", blobs[entry.sha], entry.sha)
        return folder(self.trees.edit(None, files))

    def _installed(self, pin: Pinned) -> Entry | None:
        """The version that an installer took, in the form in which it wrote that."""
        version, mine = self.offer.installed[pin.name], copy_at(self.objects, self.work.tree, pin.places[0])
        if not version or not mine:
            return None
        try:  # it may be set aside, as the base of a conflict
            vetting.check_paths(version, self.workspace.config.max_file_size)
            blobs = self.offer.upstream.read(list(vetting.taken(version).values()))
            for inner, entry in vetting.files_of(version).items():
                vetting.check_secret(self.intake, f"{pin.places[0]}/{inner}", blobs[entry.sha], Change(None, entry))
        except Refused:
            return None
        files = {}
        for inner, entry in vetting.files_of(version).items():
            own = self.trees.file(mine.sha, inner)
            if own or name_of(inner) != _NOT_INSTALLED:
                files[inner] = own if own and own.sha == entry.sha else entry
        return self._store(files, blobs)

    def _carried(self, pin: Pinned, old: Pinned | None, top: str, upstream: Entry | None, new: Entry) -> Carried | None:
        """None where the user has deleted this copy."""
        before, after = f"{top}/{(old or pin).name}", f"{top}/{pin.name}"
        if not (mine := copy_at(self.objects, self.work.tree, before)):
            return None if old else Carried(new, [], self.trees.diff(None, new.sha))
        common: Iterable[tuple[str, Entry]] = ()
        if old and upstream:
            edits = self.trees.diff(upstream.sha, as_edited(self.objects, mine, upstream).sha)
            common = common_versions(
                self.workspace.store, before, edits, functools.partial(self._was_published, old, pin)
            )
        result = carry_from(self.objects, mine, upstream, new, after, common)
        for path in self.room.ignored(after, self.trees.diff(new.sha, result.skill and result.skill.sha)):
            if not self.work.before(path):
                message = "a file with your edit would move here, and you ignore this path"
                raise Refused(path, Code.IGNORED, message, _UNIGNORE)
        return result

    def _was_published(self, old: Pinned, pin: Pinned, inner: str, sha: str) -> bool:
        published = self.offer.upstream.files_between(old.commit, pin.commit)
        return any((f"{each.path}/{inner}".removeprefix("/"), sha) in published for each in (old, pin))

    def _put(self, pin: Pinned, old: Pinned | None, top: str, result: Carried) -> None:
        work = self.work
        before, after = f"{top}/{(old or pin).name}", f"{top}/{pin.name}"
        work.edits |= carried_to(self.objects, work.tree, self.source.name, before, after, result)
        for path in self.room.ignored(after, result.update):
            message = "the source's version is not written, since you ignore it"
            work.findings.notes.append(Problem(path, Code.IGNORED, message, _UNIGNORE))
        for clash in result.clashes:
            remedy = f"see `syncd conflicts`, then `syncd resolve {shell.quote(clash.path)}`"
            work.findings.notes.append(
                Problem(clash.path, Code.CONFLICT, f"{clash.detail}; both versions are stored", remedy)
            )
        if old and before != after:
            work.unlink(old, before)
        if top == work.library.path and (not old or before != after):
            work.share(pin.name, old.name if old else None)
