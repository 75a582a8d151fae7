"""`propose`: save, check the edits of one skill, ask, and push them to a new branch of its source."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from syncd.codes import Code
from syncd.destinations.urls import parse
from syncd.engine import library_work
from syncd.engine.history.naming import by_place
from syncd.engine.prepare import cycle_for
from syncd.errors import SyncdError
from syncd.library.request import skill_meant
from syncd.roots.library import Library
from syncd.sources.followed import Followed, Homes
from syncd.sources.plan import SourcePlan
from syncd.sources.proposal import Edited, commit_for, edits_of
from syncd.sources.upstream import Tip, Upstream
from syncd.store.draft import Draft
from syncd.system import shell
from syncd.text import slug

_LINK = re.compile(r"^remote:\s+(https?://[!-~]{1,500})\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Proposed:
    edits: Edited
    branch: str
    base: str
    """The branch that it is meant for."""
    author: str
    commit: str | None = None
    """None unless it was pushed now."""
    is_there: bool = False
    """Whether these very edits were pushed before."""
    link: str | None = None


def propose(sources: Homes, target: str, message: str | None, confirm: Callable[[Proposed], bool]) -> Proposed:
    followed, name = _find(sources, target)
    home = followed.home
    with home.locked() as state:
        saved = cycle_for(home).sync_disk(state, release=library_work.release_for(home))
        tree = home.store.tree_of(state.head)
    work = SourcePlan(Library(home, adds=False), Draft(home.store), tree, library_work.unsaved(saved))
    if not (source := work.sources.get(followed.source.name)) or not (skill := source.by_name.get(name)):
        raise SyncdError(Code.CHANGED, "it has just ceased to be followed", "see `syncd follow`", name)
    meant = {path.removesuffix("/SKILL.md").rstrip("/") for path in by_place(home, target)}
    places = [place for place in skill.places if place in meant] or skill.places
    upstream = Upstream(home, source.url, sources.workspace.config.network_timeout)
    with upstream.copy:
        tip = upstream.tip(source.ref)
        if not upstream.descends(upstream.fetch(tip), skill.commit):
            cause = (
                "nothing was proposed: the source has dropped the commit that you have, and a push would bring it back"
            )
            raise SyncdError(
                Code.HISTORY_REWRITTEN, cause, f"run `syncd update {shell.quote(followed.name)}` first", skill.name
            )
        edits = edits_of(work, upstream, source, skill, places, saved.followed)
        commit, new_tree = commit_for(upstream, edits, (message or "").strip() or f"Improve {skill.name}")
        branch = f"syncd/{slug(skill.name)}-{new_tree[:7]}"
        author = upstream.author_of(commit)
        plan = Proposed(edits, branch, _base(upstream, tip), author, is_there=upstream.has_branch(branch))
        if plan.is_there or not confirm(plan):
            return replace(plan, link=_link(source.url, plan, "") if plan.is_there else None)
        said = upstream.push(commit, branch)
    return replace(plan, commit=commit, link=_link(source.url, plan, said))


def _find(sources: Homes, target: str) -> tuple[Followed, str]:
    """By its name, or by the path of one of its copies."""
    name = skill_meant(target)
    if followed := next((each for each in sources.every() if name in each.source.by_name), None):
        return followed, name
    remedy = "`syncd skills` shows where each skill comes from"
    raise SyncdError(Code.UNKNOWN_TARGET, f"no skill called `{name}` is followed", remedy)


def _base(upstream: Upstream, tip: Tip) -> str:
    ref = tip.ref if tip.ref.startswith("refs/heads/") else upstream.default_branch
    return ref.removeprefix("refs/heads/")


def _link(address: str, plan: Proposed, said: str) -> str | None:
    """The host's own, if it printed one that leads to itself."""
    if not (url := parse(address)):
        return None
    if url.well_known_host == "github.com" and plan.base:
        return f"{url.plainest}/compare/{plan.base}...{plan.branch}?expand=1"
    links = _LINK.findall(said.replace("\r", "\n"))
    return next((link for link in links if (other := parse(link)) and other.host == url.host), None)
