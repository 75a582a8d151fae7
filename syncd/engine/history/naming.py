"""Turns what a user names, a path, a skill or a project, into a repository path; or finds the commit that it is."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from syncd.codes import Code
from syncd.engine.history.project_names import project_around, project_names, project_of
from syncd.errors import Ambiguous, SyncdError
from syncd.hosts.checkouts import checkout_at
from syncd.model import LINK, SKILL_FILE, Exact, is_within, parents
from syncd.places import current_folder
from syncd.store import queries, stand_ins
from syncd.store.commits import descends
from syncd.store.history import deleted_paths
from syncd.store.share_records import Shares
from syncd.sync.shared_edits import after_move
from syncd.system import shell, system
from syncd.text import did_you_mean, nfc
from syncd.workspace import Workspace

_COMMIT = re.compile(r"[0-9a-fA-F]{7,40}([~^]\d{0,6})*|HEAD([~^]\d{0,6})*")
_LATELY_SECONDS = 7 * 86400


def _as_stored(target: str) -> str:
    return nfc(target).replace(os.sep, "/").rstrip("/")


def by_place(workspace: Workspace, target: str) -> list[str]:
    """The repository paths that a target means if it is read as a local path or as a path from a root's name."""
    if not target or isinstance(target, Exact):
        return []
    local, layout = workspace.places.expand(target), workspace.layout
    spelt = (
        nfc(f"{placed.prefix}/{local.relative_to(top).as_posix()}".removesuffix("/."))
        for placed in sorted(layout.roots, key=lambda placed: -len(placed.real))
        for top in (placed.root.path, placed.real)
        if local.is_relative_to(top)
    )
    found = [next(spelt, None), layout.repository_path(system.real_path(local))]
    name = _as_stored(target).lstrip("/")
    found += [
        placed.prefix + name[len(placed.root.name) :]
        for placed in layout.roots
        if f"{name}/".startswith(placed.root.name + "/")
    ]
    return [path for path in found if path]


def _exact(workspace: Workspace, target: str) -> list[str]:
    return [str(target)] if isinstance(target, Exact) else [_as_stored(target), *by_place(workspace, target)]


def choose(workspace: Workspace, target: str, paths: Iterable[str], missing: SyncdError) -> str:
    """The one path, among `paths` and the folders above them, that the target means."""
    known = _with_folders(paths := set(paths))
    if exact := next((path for path in _exact(workspace, target) if path in known), None):
        return exact
    if isinstance(target, Exact):
        raise missing
    if found := _one(target, _ending_in(_as_stored(target), paths, known)):
        return found
    if hint := _near_miss(target, known):
        missing.problem = replace(missing.problem, remedy=f"{hint} {missing.problem.remedy}")
    raise missing


def _with_folders(paths: set[str]) -> set[str]:
    known = set(paths)
    for folder in {path.rpartition("/")[0] for path in paths} - {""}:
        known.update((folder, *parents(folder)))
    return known


def _ending_in(name: str, paths: set[str], known: Iterable[str]) -> list[str]:
    """A skill outranks any other folder or file of its name."""
    matches = sorted(path for path in known if path.endswith("/" + name) and not path.startswith(".syncd/"))
    return [path for path in matches if f"{path}/{SKILL_FILE}" in paths] or matches


def _one(target: str, matches: list[str]) -> str | None:
    if len(matches) > 1:
        raise Ambiguous(target, matches)
    return matches[0] if matches else None


def _match(
    workspace: Workspace, target: str, paths: set[str], shares: Shares, wary: bool, is_all: bool = False
) -> str | None:
    """Another project's path counts only if `is_all` says that `paths` cover history, which may have this one's."""
    known, name = _with_folders(paths), _as_stored(target)
    if workspace.sees:
        paths, known = set(filter(workspace.sees, paths)), set(filter(workspace.sees, known))
    if isinstance(target, Exact):
        return str(target) if target in known else None
    if exact := [path for path in _exact(workspace, target) if path in known]:
        local = workspace.layout.reached_as(workspace.places.expand(target)) if wary and name in known else None
        if local in known and len(_distinct(workspace, [name, local or name])) > 1 and workspace.layout.owner(name):
            raise Ambiguous(target, [f"./{name}", f"/{name}"])
        return exact[0]
    matches = _ending_in(name, paths, known)
    is_skill = any(f"{path}/{SKILL_FILE}" in paths for path in matches)
    if target and (wary or not is_skill):
        projects = [path for path in _as_project(workspace, target, paths, known, shares.tree, wary) if path in known]
        if projects:
            return _one(target, list(dict.fromkeys(projects + (matches if wary else []))))
    matches = _distinct(workspace, sorted({after_move(shares, path) for path in matches}))
    if (near := _nearest(workspace, matches, wary)) or not is_all:
        return _one(target, near)
    if wary and len(matches) == 1:
        raise SyncdError(
            Code.UNKNOWN_TARGET, f"this project has nothing called `{target}`", f"did you mean {matches[0]}?"
        )
    return _one(target, matches)


def _as_project(
    workspace: Workspace, target: str, paths: set[str], known: set[str], tree: str | None, wary: bool
) -> list[str]:
    """What the target means as a project's folder, as its name, or as its name and a path in it."""
    local = Path(system.real_path(workspace.places.expand(target)))
    first, _, rest = (name := _as_stored(target)).partition("/")
    is_path = first in ("", ".", "..", "~") or os.path.isabs(target)
    found = []
    around = project_around(workspace, local) if os.path.isdir(local) else None
    if around and (around[0] == local or (is_path and not wary and not by_place(workspace, target))):
        found += around[1] if wary else around[1][:1]
    if is_path or "projects" not in known:
        return found
    names = project_names(workspace, tree)
    found += [f"projects/{each}" for each in sorted(names.get(name, ())) if not found or wary]
    for each in sorted(names.get(first, ())) if rest else ():
        found += _ending_in(rest, paths, (path for path in known if is_within(path, f"projects/{each}")))
    return found


def _distinct(workspace: Workspace, matches: list[str]) -> list[str]:
    """Paths that lead to one place on this disk are one thing, which goes by the path that is no link."""
    by_real: dict[str, str] = {}
    for path in matches if len(matches) > 1 else ():
        placed = workspace.layout.owner(path)
        real = system.real_path(placed.local(path)) if placed else path
        if real not in by_real or (placed and workspace.layout.repository_path(real) == path):
            by_real[real] = path
    return sorted(by_real.values()) or matches


def _nearest(workspace: Workspace, matches: list[str], wary: bool) -> list[str]:
    """In a project, a name means that project's own. With `wary` it could still mean what belongs to no project."""
    cwd = current_folder() if any(map(project_of, matches)) else None
    if not cwd or not (around := project_around(workspace, cwd)):
        return matches
    own = [path for path in matches if any(is_within(path, folder) for folder in around[1])]
    return own if own and not wary else own + [path for path in matches if not project_of(path)]


def find_commit(workspace: Workspace, head: str, target: str | None, *, wary: bool = False) -> str | None:
    """The commit, if the target is an id from `log`. A saved name outranks it, or with `wary` makes it ambiguous."""
    store = workspace.store
    if not target or not _COMMIT.fullmatch(target):
        return None
    named = queries.commit_named(store, target.replace("HEAD", head))
    commit = named and (named if descends(store, head, named) else stand_ins.stand_in(store, head, named))
    if not commit:
        return None
    if isinstance(target, Exact):
        return None if store.trees.get(store.tree_of(head), target) else commit
    known = filter(workspace.sees, _with_folders(set(queries.paths_in(store, head))))
    namesakes = sorted(each for each in known if f"/{each}".endswith(f"/{target}"))
    if namesakes and wary:
        raise Ambiguous(target, [commit, *(path if path != target else f"/{path}" for path in namesakes)])
    return None if namesakes else commit


def refuse_at(target: str, at: str | None) -> None:
    """For a target that is a commit."""
    if at is not None:
        raise SyncdError(Code.USAGE, f"`{target}` is a commit, and takes no --at", "leave --at out, or name a skill")


def find(workspace: Workspace, head: str, target: str, also: Iterable[str] = (), *, wary: bool = False) -> str:
    """A path in the snapshot, in `also`, or failing those anywhere in history.

    `wary` is for commands that change files. A name with two meanings is then refused even if one is the likelier, as
    when a namesake was deleted lately.
    """
    found = _find(workspace, head, target, also, wary)
    if workspace.sees and not workspace.sees(found):  # a link or a move has led out of sight
        raise unseen(target)
    return found


def unseen(target: str, hint: str = "") -> SyncdError:
    """The same for what is another project's as for what does not exist."""
    message = f"nothing called `{target}` is among the shared files or this project's"
    return SyncdError(Code.UNKNOWN_TARGET, message, hint or "give a skill's name, or a path from `search` or `log`")


def _find(workspace: Workspace, head: str, target: str, also: Iterable[str], wary: bool) -> str:
    store = workspace.store
    is_there = isinstance(target, Exact) and store.trees.get(store.tree_of(head), target)
    paths = {*([str(target)] if is_there else queries.known_paths_in(store, head)), *(also := set(also))}
    shares = Shares(store, store.tree_of(head))
    found = _match(workspace, target, paths, shares, wary)
    if found and wary and found not in _exact(workspace, target):
        lately = deleted_paths(store, [head], since=time.time() - _LATELY_SECONDS)
        found = _match(workspace, target, paths | lately, shares, wary)
    if not found:
        kept = stand_ins.kept_heads(store).values()
        paths |= deleted_paths(store, [head, *kept]).union(*(queries.paths_in(store, tip) for tip in kept))
        found = _match(workspace, target, paths, shares, wary, is_all=True)
    if not found:
        raise _unknown(workspace, target, paths, shares.tree)
    if (
        shares.home_around(found)
        and found in _exact(workspace, target)
        and (f"{found}/{SKILL_FILE}" in also or (found in also and not shares.link_at(found)))
    ):
        return found  # it was real, though a move may have taken it since
    is_taken_away = shares.link_at(found) and not store.trees.get(shares.tree, found)  # a link, or a folder after it
    found = found if is_taken_away else after_move(shares, found)
    entry, placed = store.trees.get(store.tree_of(head), found), workspace.layout.owner(found)
    if entry and entry.mode == LINK and placed:  # whoever names an installer's link means the skill behind it
        behind = workspace.layout.repository_path(system.real_path(placed.local(found)))
        return behind if behind and store.trees.get(store.tree_of(head), behind) else found
    return found


def _near_miss(target: str, known: Iterable[str], more: Iterable[str] = ()) -> str:
    """For a path it offers a path, and for a name a name."""
    name, known = _as_stored(target), [path for path in known if not is_within(path, ".syncd")]
    depth = name.count("/") + 1
    if depth > 1 and (hint := did_you_mean(name, {"/".join(path.split("/")[-depth:]) for path in known})):
        return hint
    return did_you_mean(name.rpartition("/")[2], {*(path.rpartition("/")[2] for path in known), *more})


def _unknown(workspace: Workspace, target: str, paths: set[str], tree: str | None) -> SyncdError:
    if workspace.sees:
        return unseen(target, _near_miss(target, filter(workspace.sees, _with_folders(paths))))
    message = f"nothing called `{target}` was ever saved"
    if isinstance(target, Exact):
        return SyncdError(Code.UNKNOWN_TARGET, message, "give a path or a commit from the history")
    if target and os.path.lexists(local := workspace.places.expand(target)):
        return SyncdError(Code.UNKNOWN_TARGET, *_why_unsaved(workspace, target, local, message))
    if _COMMIT.fullmatch(target):
        message = f"`{target}` is no saved name, and no commit that this command can take"
        return SyncdError(Code.UNKNOWN_TARGET, message, "`syncd log` lists the commits, and `syncd sync` gets new ones")
    hint = _near_miss(target, _with_folders(paths), project_names(workspace, tree))
    return SyncdError(Code.UNKNOWN_TARGET, message, hint or "give a skill's name, or a path from `syncd log`")


def _why_unsaved(workspace: Workspace, target: str, local: Path, message: str) -> tuple[str, str]:
    """The cause and the remedy, for a place on this disk."""
    if by_place(workspace, target):
        return message, "`syncd status` says whether it is held or unsaved"
    real, around = Path(system.real_path(local)), project_around(workspace, local)
    if around and around[0] == real:
        return "nothing of this project has been saved yet", "`syncd backup` saves its memory, if it has any"
    if inside := [placed.prefix for placed in workspace.layout.roots if Path(placed.real).is_relative_to(real)]:
        return f"`{target}` holds roots, and is none itself", f"name one, such as {inside[0]}"
    if around:
        whole = shell.quote(workspace.places.tilde(around[0]))
        return f"`{target}` is no part of the project's memory or skills", f"for all of those, name {whole}"
    if checkout_at(real):
        return message, f"`syncd add --project {shell.quote(workspace.places.tilde(real))}` takes this project in"
    return message, "it is in no root; see `syncd add`"
