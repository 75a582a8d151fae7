"""`follow`, `update`, `unfollow` and `propose`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from syncd.api._shared import items_of, open_workspace, without_passwords
from syncd.checks.risks import Risk, spelt_out
from syncd.engine.diffs import file_diff
from syncd.engine.sources import Confirm, Review, Sources, Wish
from syncd.model import Changes, Problem
from syncd.places import Places
from syncd.progress import Progress
from syncd.sources.followed import Followed
from syncd.store.trees import Objects
from syncd.text import hide_passwords

if TYPE_CHECKING:
    from syncd.engine.propose import Proposed


@dataclass
class RiskFlag:
    path: str
    """It begins with the skill's name."""
    code: Literal[
        "script", "allowed-tools", "hooks", "load-command", "invisible", "link", "url", "new-skill", "rewritten"
    ]
    detail: str
    line: int | None


@dataclass
class SkillUpdate:
    source: str
    skill: str
    change: Literal["added", "adopted", "changed", "renamed", "removed", "kept"]
    flags: list[RiskFlag]
    renamed_from: str | None
    diffs: list[str]
    """What the source changed, a file each."""


@dataclass
class SourceInfo:
    name: str
    url: str
    ref: str
    """Empty for the default branch."""
    commit: str | None
    """The one that was followed before this call."""
    trust: bool
    local: bool
    skills: list[str]


@dataclass
class SourceReview:
    source: SourceInfo
    offered: str | None
    """The source's commit that was reviewed."""
    rewritten: bool
    has_changes: bool
    """It may have some that touch no skill."""
    saved_as: str | None
    """syncd's own commit; None if nothing was changed."""


@dataclass
class UpdateResult:
    updates: list[SkillUpdate] = field(default_factory=list)
    sources: list[SourceReview] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)


@dataclass
class InstalledSource:
    url: str
    skills: list[str]


@dataclass
class SourcesResult:
    sources: list[SourceInfo]
    installed: list[InstalledSource]
    """What `npx skills` or `gh skill` installed, and is not followed."""


@dataclass
class ProposeResult:
    skill: str
    source: str
    url: str
    branch: str
    base: str
    author: str
    commit: str | None
    """None unless this call pushed it."""
    already_there: bool
    link: str | None
    """Where the pull request is opened, if that is known."""
    diffs: list[str]
    left_out: list[str]
    """New files that are private, or that git would ignore."""
    problems: list[Problem] = field(default_factory=list)


def list_sources(*, places: Places | None = None, progress: Progress | None = None) -> SourcesResult:
    """It asks no source."""
    with open_workspace(places, progress, create=False) as workspace, Sources(workspace) as sources:
        followed, others = [_info(each) for each in sources.every()], dict[str, list[str]]()
        for each in sources.installed():
            if not any(each.name in source.skills for source in followed):
                others.setdefault(hide_passwords(each.url), []).append(each.name)
    return SourcesResult(followed, [InstalledSource(*each) for each in others.items()])


def follow(
    url: str,
    *,
    name: str | None = None,
    ref: str | None = None,
    only: str | Iterable[str] = (),
    trust: bool | None = None,
    local: bool = False,
    check: bool = False,
    commit: str | None = None,
    confirm: Callable[[UpdateResult], bool] = lambda review: True,
    places: Places | None = None,
    progress: Progress | None = None,
) -> UpdateResult:
    """Follows a source and shares its skills, or changes how one is followed. `check` only gives the review.

    `confirm` gets the review while the store is locked. To ask a person, show them a check, and pass its `commit`.
    """
    wish = Wish(str(url), name, ref, [each.strip("/") or each for each in items_of(only)], trust, local)
    with open_workspace(places, progress) as workspace, Sources(workspace) as sources:
        reviewer = _Reviewer(confirm, check)
        return reviewer.result([sources.follow(wish, reviewer.confirm, commit)])


def update(
    source: str | None = None,
    *,
    check: bool = False,
    commit: str | None = None,
    confirm: Callable[[UpdateResult], bool] = lambda review: True,
    places: Places | None = None,
    progress: Progress | None = None,
) -> UpdateResult:
    """Merges what one source, or each, has changed. `confirm` is as for `follow`, and is called for each source."""
    if commit is not None and source is None:
        raise ValueError("`commit` needs a `source`")
    with open_workspace(places, progress) as workspace, Sources(workspace) as sources:
        reviewer, chosen = (
            _Reviewer(confirm, check),
            list(sources.every()) if source is None else [sources.named(source)],
        )
        return reviewer.result([sources.update(each, reviewer.confirm, commit) for each in chosen])


def waiting_updates(*, places: Places | None = None, progress: Progress | None = None) -> UpdateResult:
    """The review of each update that waits, from what was last fetched. It asks no source, and changes nothing."""
    with open_workspace(places, progress, create=False) as workspace, Sources(workspace) as sources:
        return _Reviewer(lambda review: False, check=True).result(list(sources.waiting()))


def unfollow(
    source: str,
    *,
    keep: bool = False,
    check: bool = False,
    confirm: Callable[[UpdateResult], bool] = lambda plan: True,
    places: Places | None = None,
    progress: Progress | None = None,
) -> UpdateResult:
    """Removes its unedited skills. The others, or all with `keep`, become the user's own."""
    with open_workspace(places, progress) as workspace, Sources(workspace) as sources:
        reviewer = _Reviewer(confirm, check)
        return reviewer.result([sources.unfollow(sources.named(source), reviewer.confirm, keep=keep)])


def propose(
    skill: str,
    *,
    message: str | None = None,
    confirm: Callable[[ProposeResult], bool] = lambda plan: True,
    places: Places | None = None,
    progress: Progress | None = None,
) -> ProposeResult:
    """Pushes the edits of a followed skill to a new branch of its source. No lock is held during `confirm`."""
    import syncd.engine.propose

    with open_workspace(places, progress) as workspace, Sources(workspace) as sources:
        return _proposed(syncd.engine.propose.propose(sources, skill, message, lambda plan: confirm(_proposed(plan))))


class _Reviewer:
    """Works out a review's diffs once, though it is shown before and returned after."""

    def __init__(self, confirm: Callable[[UpdateResult], bool], check: bool) -> None:
        self.confirm: Confirm = None if check else lambda review: confirm(self.result([review]))
        self._updates: dict[object, list[SkillUpdate]] = {}

    def result(self, reviews: list[Review]) -> UpdateResult:
        result = UpdateResult()
        for review in reviews:
            work = review.work
            if work not in self._updates or not work:
                self._updates[work] = _updates(review)
            result.updates += self._updates[work]
            result.sources.append(
                SourceReview(
                    _info(review.followed),
                    review.offered,
                    review.is_rewritten,
                    bool(work and work.edits),
                    review.commit,
                )
            )
            result.problems += without_passwords(
                dict.fromkeys(work.findings.problems if work else filter(None, [review.error]))
            )
            result.notes += without_passwords(dict.fromkeys(work.findings.notes if work else ()))
        return result


def _info(followed: Followed) -> SourceInfo:
    source = followed.source
    return SourceInfo(
        followed.name,
        source.url,
        source.ref,
        source.commit or None,
        source.trust,
        followed.is_local,
        sorted(source.by_name),
    )


def _updates(review: Review) -> list[SkillUpdate]:
    if not (work := review.work):
        return []
    return [
        SkillUpdate(
            source=review.followed.name,
            skill=each.name,
            change=each.did.value,
            flags=[
                RiskFlag(flag.path, flag.code.value, flag.detail, flag.line)
                for flag in sorted(each.flags, key=lambda flag: list(Risk).index(flag.code))
            ],
            renamed_from=each.old_name,
            diffs=_diffs(work.objects, each.name, each.changes),
        )
        for each in work.skills
    ]


def _diffs(objects: Objects, name: str, changes: Changes) -> list[str]:
    """What a terminal would not show is spelt out."""
    found = []
    for inner, change in sorted(changes.items()):
        old, new = (objects.read(each.sha) if each else b"" for each in change)
        text = "\n".join(file_diff(f"{name}/{inner}", change, old, new))
        found.append(spelt_out(text))
    return found


def _proposed(done: Proposed) -> ProposeResult:
    source, skill, changes, left_out, objects = done.edits
    diffs = _diffs(objects, skill.name, changes)
    return ProposeResult(
        skill.name,
        source.name,
        source.url,
        done.branch,
        done.base,
        done.author,
        done.commit,
        done.is_there,
        done.link,
        diffs,
        left_out,
    )
