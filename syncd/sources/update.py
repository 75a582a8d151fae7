"""Plans `follow` and `update`: a three-way merge of each skill, with the review of what the source changed."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from syncd.checks.risks import Flag, Risk, flags_of
from syncd.checks.secrets import redact
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.files.links import is_vacant, target_of
from syncd.model import LINK, SKILL_FILE, TREE, Change, Entry, Problem, parents
from syncd.roots.library import Library
from syncd.sources import vetting
from syncd.sources.layouts import Offered, skill_file
from syncd.sources.offer import Offer, hidden_notes, is_named
from syncd.sources.pairing import Pair, pairs
from syncd.sources.plan import Did, SkillChange, SourcePlan
from syncd.sources.vetting import Refused
from syncd.store.draft import Draft
from syncd.store.share_records import name_of
from syncd.store.source_records import SOURCES, Pinned, put_source, sources_in, upstream_of
from syncd.store.trees import folder
from syncd.sync.arrangement import why_read_only
from syncd.sync.intake import Intake
from syncd.sync.vendoring import Carried, carried_to, carry, copy_at
from syncd.system import shell, system

_NOT_INSTALLED = "metadata.json"
"""`npx skills` does not copy it."""


def plan_update(work: SourcePlan, offer: Offer, agents: Library) -> None:
    """`agents` is the library that the agents read, which for a local source is not the one that gets its skills."""
    name = offer.wanted.name
    known = sources_in(work.objects, work.tree)
    if known.get(name) != offer.before:
        raise SyncdError(Code.CHANGED, "another command or machine has just changed it", "run the command again", name)
    work.require_library()
    owners = {skill.name: source.name for source in known.values() if source.name != name for skill in source.skills}
    _Update(work, offer, agents, owners).plan()


class _Update:
    def __init__(self, work: SourcePlan, offer: Offer, agents: Library, owners: Mapping[str, str]) -> None:
        self.work, self.offer, self.agents, self.owners = work, offer, agents, owners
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
            message = f"{self.source.commit[:7]} does not go on from {offer.before.commit[:7]}, which you have"
            work.findings.notes.append(
                Problem(
                    self.source.name, Code.HISTORY_REWRITTEN, f"its history was rewritten, or is another: {message}"
                )
            )
            work.skills[:] = [
                each._replace(flags=[*each.flags, Flag(each.name, Risk.REWRITTEN, message)]) for each in work.skills
            ]
        record = replace(
            self.source,
            skills=tuple(sorted(self.pins.values(), key=lambda skill: skill.name)),
            behind=tuple(sorted(self.behind)),
        )
        if self.pins or offer.before:
            entry = put_source(self.objects, record, work.tree, new=self.versions)
            if entry != work.before(place := f"{SOURCES}/{record.name}"):
                work.edits[place] = entry
        elif not work.findings.problems:
            remedy = "name one with --only: " + ", ".join(found.name for found in offer.contents.skills[:10])
            raise SyncdError(
                Code.EMPTY_SOURCE, "its skills are all templates, examples or internal", remedy, record.name
            )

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
            self.work.let_go(self.source.name, old)
            return False
        if old and not self._is_here(old) and not is_named(new, self.offer.again):
            if self.offer.before and old.name not in self.offer.before.behind:
                again = f"syncd follow {shell.quote(self.source.url)} --only {shell.quote(new.name)}"
                note = Problem(
                    old.name,
                    Code.NOT_FOLLOWED,
                    "not updated: you have deleted or moved it",
                    f"`{again}` brings it back",
                )
                self.work.findings.notes.append(note)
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
            raise Refused(
                name,
                Code.EXISTS,
                f"you follow a skill of this name from {owner}",
                "that one stays, until you unfollow its source",
            )
        files, upstream = vetting.files_of(found), self._upstream(old) if old else None
        notes = self._vet(found, files, upstream)
        tree = Draft(self.objects).trees.edit(None, files)
        assert tree
        new = Entry(TREE, tree)
        if old:
            pin = replace(old, name=name, path=found.path, commit=self.source.commit, tree=tree)
            self._require_room(pin, old)
        else:
            pin = self._new_pin(found, new)
        self._store(files, self.blobs)
        if not old and name in self.offer.installed:
            upstream = self._installed(pin)
        for top in pin.folders:
            self._merge(pin, old, top, upstream, new)
        self.pins[name], self.versions[tree] = pin, new
        work.findings.notes += notes
        work.skills.append(self._reviewed(pin, old, upstream))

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

    def _holders(self, name: str) -> dict[str, str | None]:
        """The real folders in which an agent finds a skill of this name, each with its place in the repository."""
        agents, layout = self.agents, self.workspace.layout
        roots = dict.fromkeys(
            (self.work.library.root, agents.root, *(root for each in agents.agents for root in each.folders))
        )
        reals = (system.real_path(root.path / inner) for root in roots for inner in agents.on_disk(root).get(name, ()))
        places = {real: layout.repository_path(real) for real in reals}
        return {real: place for real, place in places.items() if not (place and self.work.shares.link_at(place))}

    def _new_pin(self, found: Offered, new: Entry) -> Pinned:
        """What the user has by this name is adopted if it is the same, or if an installer took it from this source."""
        work, name, holders = self.work, found.name, self._holders(found.name)
        is_installed = name in self.offer.installed
        for real, place in holders.items():
            mine = copy_at(self.objects, work.tree, place) if place and name_of(place) == name else None
            if not mine or not (is_installed or mine == new):
                raise self._taken(name, real)
        folders = sorted(place.rpartition("/")[0] for place in holders.values() if place and is_installed)
        pin = Pinned(
            name,
            found.path,
            self.source.commit,
            new.sha,
            tuple(folders) or (work.library.path or "",),
            name,
            bool(holders),
        )
        for place in pin.places:
            self._require_writable(place, is_new=place not in holders.values())
        return pin

    def _require_room(self, pin: Pinned, old: Pinned) -> None:
        if pin.name != old.name and (real := next(iter(self._holders(pin.name)), None)):
            raise self._taken(pin.name, real)
        for before, after in zip(old.places, pin.places, strict=True):
            self._require_writable(before, is_new=False)
            if after != before:
                self._require_writable(after, is_new=True)

    def _require_writable(self, place: str, *, is_new: bool) -> None:
        work, library = self.work, self.work.library
        is_in_library = place == work.in_library(name_of(place))
        placed = library.placed(library.root) if is_in_library else self.workspace.layout.owner(place)
        if is_new and (work.before(place) or (placed and not is_vacant(Path(placed.local(place))))):
            raise self._taken(name_of(place), placed.local(place) if placed else place)
        left_out = work.why_left_out(library.root, place) if is_in_library else None
        if why := work.why_unsaved(place) or left_out or (placed and why_read_only(placed, place)):
            raise Refused.of(why)

    def _taken(self, name: str, local: str) -> Refused:
        message = f"you already have something else by this name, in {self.workspace.places.tilde(Path(local))}"
        return Refused(name, Code.EXISTS, message, "to get this one, rename or remove yours, and run the command again")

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

    def _merge(self, pin: Pinned, old: Pinned | None, top: str, upstream: Entry | None, new: Entry) -> None:
        work = self.work
        before, after = f"{top}/{(old or pin).name}", f"{top}/{pin.name}"
        if mine := copy_at(self.objects, work.tree, before):
            result = carry(self.objects, mine, upstream, new, after, functools.partial(self._was_taken, old, pin))
        elif old:
            return
        else:
            result = Carried(new, [])
        work.edits |= carried_to(self.objects, work.tree, self.source.name, before, after, result)
        for clash in result.clashes:
            remedy = f"see `syncd conflicts`, then `syncd resolve {shell.quote(clash.path)}`"
            work.findings.notes.append(
                Problem(clash.path, Code.CONFLICT, f"{clash.detail}; both versions are stored", remedy)
            )
        if old and before != after:
            work.unlink(old, before)
        if top == work.library.path and (not old or before != after):
            work.share(pin.name, old.name if old else None)

    def _was_taken(self, old: Pinned | None, pin: Pinned, inner: str, sha: str) -> bool:
        return old is not None and any(
            (f"{each.path}/{inner}".removeprefix("/"), sha) in self.offer.upstream.files_between(old.commit, pin.commit)
            for each in (old, pin)
        )

    def _reviewed(self, pin: Pinned, old: Pinned | None, upstream: Entry | None) -> SkillChange:
        is_adopted = not old and pin.was_there
        start = upstream or (copy_at(self.objects, self.work.tree, pin.places[0]) if is_adopted else None)
        changes, read = self.trees.diff(start and start.sha, pin.tree), self.objects.read
        is_new = old.name != pin.name if old else not is_adopted
        flags = [Flag(pin.name, Risk.NEW_SKILL, "agents will load it")] if is_new else []
        links = (each for each in self.trees.walk(folder(pin.tree)) if each[1].mode == LINK) if start else ()
        linked = {target_of(inner, self.trees.link_text(entry)): inner for inner, entry in links}
        for inner, (before, after) in sorted(changes.items()):
            if link := next(filter(None, map(linked.get, (inner, *parents(inner)))), None):
                flags.append(Flag(f"{pin.name}/{inner}", Risk.LINK, f"it has changed, and {link} links to it"))
            if after:
                flags += flags_of(
                    f"{pin.name}/{inner}", before, after, read(before.sha) if before else b"", read(after.sha)
                )
        if not old:
            return SkillChange(pin.name, Did.ADOPTED if is_adopted else Did.ADDED, flags, changes)
        is_renamed = old.name != pin.name
        return SkillChange(
            pin.name, Did.RENAMED if is_renamed else Did.CHANGED, flags, changes, old.name if is_renamed else None
        )
