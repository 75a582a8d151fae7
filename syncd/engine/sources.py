"""`follow`, `update` and `unfollow`: fetch with no lock held, then change the library as `share` does."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from msgspec import structs

from syncd.checks.names import secret_in_name
from syncd.checks.paths import unsafe_because
from syncd.codes import Code
from syncd.engine import library_work
from syncd.engine.prepare import cycle_for
from syncd.errors import SyncdError, problem_of
from syncd.model import Problem
from syncd.roots.library import Library
from syncd.sources import local
from syncd.sources.addresses import address_of, is_same, names_for
from syncd.sources.adoption import Installation, installations
from syncd.sources.followed import Followed, Homes
from syncd.sources.offer import Offer, fetch_offer, is_current, is_wanted
from syncd.sources.plan import Did, SourcePlan, plan_unfollow
from syncd.sources.update import plan_update
from syncd.sources.upstream import Fetched, Tip, Upstream
from syncd.state.kinds import Looked
from syncd.store.repository import Damaged
from syncd.store.source_records import SOURCES, TRAILER, Source, is_source_name, put_source, record_path
from syncd.store.trees import Objects
from syncd.sync.messages import for_command
from syncd.sync.source_notes import carry_over, remember, waiting_commit
from syncd.system import shell
from syncd.text import hide_passwords


@dataclass
class Review:
    """What a command does, or would do, with one source."""

    followed: Followed
    offered: str | None = None
    """The source's commit."""
    work: SourcePlan | None = None
    is_rewritten: bool = False
    commit: str | None = None
    error: Problem | None = None

    @property
    def waits(self) -> bool:
        return not self.commit and self.work is not None and bool(self.work.skills or self.is_rewritten)


Confirm = Callable[[Review], bool] | None
"""None only looks."""


class Wish(NamedTuple):
    """What is left out stays as it is, for a source that is followed already."""

    url: str
    name: str | None = None
    ref: str | None = None
    only: Sequence[str] = ()
    trust: bool | None = None
    is_local: bool = False


class _Order(NamedTuple):
    followed: Followed
    """With the settings that it is to have."""
    before: Source | None
    address: str
    """It may have a login in it."""
    commit: str | None
    named: Sequence[str] = ()


class Sources(Homes):
    def installed(self, url: str | None = None) -> list[Installation]:
        found = installations(Library(self.workspace, adds=False))
        return [each for each in found if url is None or self._is_at(each.url, url)]

    def _is_at(self, typed: str, url: str) -> bool:
        with contextlib.suppress(SyncdError):
            return is_same(hide_passwords(address_of(typed, self.workspace.places)), url)
        return False

    def follow(self, wish: Wish, confirm: Confirm, commit: str | None = None) -> Review:
        address = address_of(wish.url, self.workspace.places)
        url = hide_passwords(address)
        before, name = self._known_as(wish, url)
        if wish.is_local:
            local.require_aware_daemon(self.workspace)
        home = before.home if before else self.local_home(create=True) if wish.is_local else self.workspace
        old = before.source if before else None
        refs = set() if old else {each.ref for each in self.installed(url)}
        wanted = old or Source(name, url, refs.pop() if len(refs) == 1 else "", tuple(wish.only) or ("*",))
        wanted = structs.replace(
            wanted,
            url=url,
            ref=wanted.ref if wish.ref is None else "" if wish.ref == "HEAD" else wish.ref,
            only=tuple(sorted({*wanted.only, *wish.only})),
            trust=wanted.trust if wish.trust is None else wish.trust,
        )
        if not wanted.ref.isprintable():
            raise SyncdError(Code.NO_SUCH_REF, "that is no name of a branch, tag or commit", "check --ref")
        followed = Followed(wanted, home, before.name if before else name)
        is_only_trust = wish.trust is not None and not (wish.only or commit)
        if old and is_only_trust and is_same(old.url, url) and old.ref == wanted.ref:
            return self._set_trust(followed, confirm)
        review = self._take(_Order(followed, old, address, commit, wish.only), confirm)
        if review.work and address != url:
            message = "the login in its address served this once, and is not saved"
            review.work.findings.notes.append(
                Problem(name, Code.CREDENTIALS, message, "store it in a git credential helper")
            )
        return review

    def _set_trust(self, followed: Followed, confirm: Confirm) -> Review:
        """It asks no source and takes no update, so trust can be withdrawn from one that is down or has turned bad."""
        name, trust = followed.source.name, followed.source.trust

        def plan(work: SourcePlan) -> None:
            if (source := work.sources.get(name)) and source.trust != trust:
                work.edits[f"{SOURCES}/{name}"] = put_source(
                    work.objects, structs.replace(source, trust=trust), work.tree
                )

        before, subject = _record_of(followed), f"{'Trust' if trust else 'Stop trusting'} {name}"
        review = _run(Review(followed, followed.source.commit), plan, confirm, subject)
        carry_over(self.workspace, before, _record_of(followed))
        return review

    def _known_as(self, wish: Wish, url: str) -> tuple[Followed | None, str]:
        known = {each.name: each for each in self.every()}
        same = [each for each in known.values() if is_same(each.source.url, url)]
        before = known.get(wish.name) if wish.name is not None else next(iter(same), None)
        free = (each for each in names_for(url) if each.casefold() not in map(str.casefold, known))
        name = before.source.name if before else next(free, "") if wish.name is None else wish.name
        if not is_source_name(name) or secret_in_name(name) or unsafe_because(name, windows=True):
            message = f"`{name}` cannot be a source's name" if name else "it needs a name that no other source has"
            raise SyncdError(Code.BAD_NAME, message, "give one with --name: up to 60 letters, digits, `-`, `_` and `.`")
        # Or one command would put into the backup what another keeps out of it.
        for other in filter(None, (before, *same)):
            if other.is_local != (wish.is_local or bool(before and before.is_local)):
                how = "with --local" if other.is_local else "without --local, and so is in the backup"
                remedy = f"run `syncd unfollow {shell.quote(other.name)}` first"
                raise SyncdError(Code.EXISTS, f"it is followed {how}", remedy, other.name)
        return before, name

    def update(self, followed: Followed, confirm: Confirm, commit: str | None = None) -> Review:
        """A source that fails changes nothing, and says why in its review."""
        try:
            return self._take(_Order(followed, followed.source, followed.source.url, commit), confirm)
        except (SyncdError, OSError) as error:
            cause = problem_of(error)
            review = Review(followed, error=replace(cause, path=followed.name))
            self._remember(review)
            return review

    def waiting(self) -> Iterator[Review]:
        """The updates that the last looks found, from what those fetched."""
        for followed in list(self.every()):
            source = followed.source
            if commit := waiting_commit(self.workspace, source.name, _record_of(followed), is_local=followed.is_local):
                upstream = Fetched(followed.home, source.url, 0)
                self.callback(upstream.copy.close)
                try:
                    yield self._review(upstream, _Order(followed, source, source.url, commit), None)
                except (SyncdError, OSError) as error:
                    yield Review(followed, error=replace(problem_of(error), path=followed.name))

    def _take(self, order: _Order, confirm: Confirm) -> Review:
        followed = order.followed
        upstream = Upstream(followed.home, order.address, self.workspace.config.network_timeout)
        with upstream.copy:
            try:
                review = self._review(upstream, order, confirm)
            except Damaged as error:
                if error.problem.path != str(upstream.copy.path):
                    raise
                upstream.forget()
                review = self._review(upstream, order, confirm)
        if review.commit or followed.source == order.before:  # a look at other settings says nothing of these
            self._remember(review)
        if followed.is_local and confirm:
            if review.commit and self.workspace.store.peek().head:  # a link may take the place of what the user removed
                cycle_for(self.workspace).save()
            if (notes := local.give_links(self.workspace)) and review.work:
                review.work.findings.notes += notes
        return review

    def _offer(self, upstream: Upstream, order: _Order) -> Offer | None:
        """None if there is nothing new."""
        followed, before, _, commit, named = order
        wanted = followed.source
        is_known_ref = before is not None and before.ref == wanted.ref
        if not (found := upstream.cached(commit) if commit and is_known_ref else None):
            tip = upstream.tip(wanted.ref)
            if commit and not tip.commit.startswith(commit):
                tip = Tip.of_commit(commit)
            if is_current(before, wanted, tip.commit) and not named:
                return None
            found = upstream.fetch(tip)
            if commit and not found.startswith(commit):
                found = upstream.fetch(Tip.of_commit(commit))
        if before and not is_same(before.url, wanted.url) and not upstream.descends(found, before.commit):
            message = f"a source of this name is followed from {before.url}, and this is another repository"
            raise SyncdError(Code.EXISTS, message, "give another --name", wanted.name)
        for other in (each for each in self.every() if each.is_local) if not (before or followed.is_local) else ():
            if upstream.descends(found, other.source.commit):
                message = f"by another address, this is the repository that you follow with --local as {other.name}"
                raise SyncdError(
                    Code.EXISTS, message, f"give `--local --name {shell.quote(other.name)}`, or unfollow that"
                )
        installed = [] if followed.is_local else self.installed(wanted.url)
        return fetch_offer(upstream, before, structs.replace(wanted, paused=False), found, installed, named)

    def _review(self, upstream: Upstream, order: _Order, confirm: Confirm) -> Review:
        followed = order.followed
        if not (offer := self._offer(upstream, order)):
            return Review(followed, followed.source.commit)

        def plan(work: SourcePlan) -> None:
            plan_update(work, offer, Library(self.workspace, adds=False) if followed.is_local else work.library)

        name, short = followed.source.name, offer.wanted.commit[:7]
        subject = f"Update {name} to {short}" if order.before else f"Follow {name} at {short}"
        review = Review(followed, offer.wanted.commit, is_rewritten=offer.is_rewritten)
        return _run(review, plan, confirm, subject, _places_of(offer) if isinstance(upstream, Fetched) else None)

    def unfollow(self, followed: Followed, confirm: Confirm, *, keep: bool) -> Review:
        source = followed.source

        def plan(work: SourcePlan) -> None:
            plan_unfollow(work, work.sources.get(source.name, source), keep=keep)

        review = _run(Review(followed), plan, confirm, f"Unfollow {source.name}")
        if review.commit:
            self._remember(review)
            Upstream(followed.home, source.url, 0).forget()
            if followed.is_local:
                local.give_links(self.workspace)
        return review

    def _remember(self, review: Review) -> None:
        name, record, looked = review.followed.source.name, _record_of(review.followed), None
        if record and review.error:
            looked = Looked(record, error=hide_passwords(review.error.message))
        elif record and review.waits and review.work and review.offered:
            flags = sum(len(each.flags) for each in review.work.skills)
            looked = Looked(record, review.offered, len(review.work.skills), flags)
        elif record and review.work and (refused := review.work.findings.problems) and not review.commit:
            looked = Looked(record, error=f"{refused[0].path}: {refused[0].message}")
        remember(self.workspace, name, is_local=review.followed.is_local, looked=looked)

    def check(self) -> list[Review]:
        """For the daemon. It applies what a trusted source offers with no flag, and nothing else."""
        reviews = []
        for followed in list(self.every()):
            review = self.update(followed, None)
            if _is_trusted(review):
                review = self.update(followed, _is_trusted, review.offered)
            reviews.append(review)
        if self.workspace.places.has_local():
            local.give_links(self.workspace)
        return reviews


def _record_of(followed: Followed) -> str:
    """Its id, or nothing if the source is not followed."""
    store = followed.home.store
    record = store.trees.get(store.tree_of(store.peek().head), record_path(followed.source.name))
    return record.sha if record else ""


def _places_of(offer: Offer) -> list[str] | None:
    """All that an update reads of the disk. None if it brings a new name, which could clash anywhere."""
    followed = offer.before.by_name if offer.before else {}
    if any(each.name not in followed and is_wanted(each, offer.wanted.only) for each in offer.contents.skills):
        return None
    return [place for skill in followed.values() for place in skill.places]


def _is_trusted(review: Review) -> bool:
    """What `status` would not show afterwards waits for a person: a refusal, or a conflict in a local skill."""
    source, work = review.followed.source, review.work
    if not work or not work.skills or not source.trust or source.paused or review.is_rewritten:
        return False
    is_hidden = work.is_local and any(note.code == Code.CONFLICT for note in work.findings.notes)
    is_flagged = any(each.flags or each.did is Did.ADOPTED for each in work.skills)
    return not (is_flagged or is_hidden or work.findings.problems)


def _run(
    review: Review, plan: Callable[[SourcePlan], None], confirm: Confirm, subject: str, focus: list[str] | None = None
) -> Review:
    home = review.followed.home

    def planner(library: Library, objects: Objects, tree: str | None, unsaved: Sequence[Problem]) -> SourcePlan:
        plan(work := SourcePlan(library, objects, tree, unsaved))
        return work

    if confirm is None:
        return replace(review, work=library_work.dry_run(home, planner, focus))

    def message(work: SourcePlan) -> str:
        return for_command(home, subject, [work.in_library(each.name) for each in work.skills]) + TRAILER

    work, commit = library_work.carry_out(home, planner, lambda work: confirm(replace(review, work=work)), message)
    return replace(review, work=work, commit=commit)
