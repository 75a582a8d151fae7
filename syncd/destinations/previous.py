"""When the remote's address changes, finds out whether the new one must hold what the previous one held.

No rule can tell that an ssh alias or another mount point leads to the same repository. If it does, and it has been
purged, a machine that took it for a new one would push the purged files back.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection

from syncd.codes import Code
from syncd.destinations.base import Context
from syncd.errors import SyncdError
from syncd.state.folder import DestinationFiles
from syncd.store.commits import descends, merge_base, tree_of
from syncd.store.queries import maker_of
from syncd.store.repository import MAIN, Repository
from syncd.store.stand_ins import includes, other_work
from syncd.store.trees import Trees, folder

_LONGEST_WAIT = 5


def take_over(
    context: Context, head: str | None, machines_there: Callable[[], Collection[str]], *, undoes_purges: bool
) -> None:
    """Gives a remote that has just been fetched the head that the guard against rewrites must find in its history."""
    if context.files.last_remote.read().folder == context.folder.name:
        return
    store, known, main = context.local, context.known, context.local.ref()
    as_mirror = _held_as_mirror(store, known)
    if main and head and not undoes_purges and (outdated := known.checks.read().outdated):
        was_given_up = outdated == (as_mirror or known.seen) and not descends(store, main, outdated)
        if was_given_up and descends(store, head, outdated):
            message = "it still holds a history that this machine has given up since, so it is not merged"
            remedy = "put an empty repository in its place, then run `syncd sync --republish`"
            raise SyncdError(Code.HISTORY_REWRITTEN, message, remedy)
    if as_mirror:
        known.history.update(seen=as_mirror)
    if main and (found := _lacked(context, main, head)):
        previous, seen = found
        if as_mirror:  # it may lag. What kept pushes from it as a mirror still does.
            inherits = bool(previous.history.read().stopped)
        elif head and has_copies_of_ours(context, head):
            inherits = True
        elif (is_same := _shows_the_same(context, previous)) is not None:
            inherits = is_same
        else:
            inherits = context.machine.id in machines_there() or _resembles(store, head, previous, seen)
        if inherits:
            known.history.update(seen=seen)
    settle(context)


def settle(context: Context) -> None:
    """From now on this remote is judged by what was seen there alone."""
    context.files.last_remote.update(folder=context.folder.name)


def has_copies_of_ours(context: Context, head: str) -> bool:
    """Whether a history has commits by this machine that `main` lacks, as a rewrite leaves them.

    A mirror's own line is no rewrite: it says what its commits stand for.
    """
    return any(maker_of(context.local, sha)[1] == context.machine.id for sha in other_work(context.local, head, MAIN))


def _held_as_mirror(store: Repository, known: DestinationFiles) -> str | None:
    """The last snapshot that it proved to hold, if that was not as the remote."""
    seen, held = known.history.read().seen, known.held.read().commit or known.checks.read().commit
    is_later = held and held != seen and (not seen or (store.has(held) and descends(store, held, seen)))
    return held if is_later else None


def _lacked(context: Context, main: str, head: str | None) -> tuple[DestinationFiles, str] | None:
    """The latest other remote that was seen to hold a part of `main` which this one lacks, and that part."""
    store, own = context.local, context.known.seen
    holders = [each for each in (head, own) if each and store.has(each)]
    for previous in sorted(context.files.every_remote(), key=lambda each: -each.pulled.read()):
        seen = previous.history.read().seen
        if seen and includes(store, main, seen) and not any(includes(store, each, seen) for each in holders):
            return previous, seen
    return None


def _shows_the_same(context: Context, previous: DestinationFiles) -> bool | None:
    """Whether the previous address lists the same refs as this one. None if it cannot be read."""
    spellings = context.files.spellings.read().known
    patience = min(context.patience / 4, _LONGEST_WAIT)
    if old := [text for text, entry in spellings.items() if entry.folder == previous.folder.name]:
        with contextlib.suppress(SyncdError):
            if not (there := context.local.run("ls-remote", "--refs", "--", old[-1], patience=patience)).code:
                here = context.local.run("ls-remote", "--refs", "--", context.address.location, patience=patience)
                return None if here.code else here.out == there.out
    return None


def _resembles(store: Repository, head: str | None, previous: DestinationFiles, seen: str) -> bool:
    """Whether it shares a commit or half of its files with what was seen there, or is empty as that was at last."""
    if head is None:
        return previous.was_found_emptied
    trees = Trees(store)
    files = dict(trees.walk(folder(tree_of(store, head))))
    own = [path for path in files if not path.startswith(".syncd/")]
    before = tree_of(store, seen)
    alike = sum(trees.file(before, path) == files[path] for path in own)
    return bool(merge_base(store, head, seen)) or (len(own) < len(files) and 2 * alike >= len(own))
