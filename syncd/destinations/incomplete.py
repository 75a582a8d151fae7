"""Finds the newest whole backup in a copy that has only partly arrived. It writes nothing there."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from syncd.codes import Code
from syncd.destinations.moves import unmet_purges
from syncd.errors import SyncdError
from syncd.state.kinds import Audited
from syncd.store.arrived import Arrived
from syncd.store.queries import MACHINE_TRAILER
from syncd.store.repository import MAIN, Repository, scratch
from syncd.store.store import EARLIER

WAIT = "if a cloud drive is still at work on it, restore again when that is done"
COPY_REMEDY = f"{WAIT}; if not, `syncd backup` on its machine mends it"
_SHA = re.compile("[0-9a-f]{40}")
_PACK_NAME_LENGTH = len("pack-") + 40
_VAULT_RECORD = "record\n"


class WholePart(NamedTuple):
    head: str
    lacks_newer: bool
    """Whether there is certain to be a newer one."""


class Unknown(NamedTuple):
    beside_main: str | None = None
    """A whole one that a restore would pass over, since `main` leads elsewhere."""


def examine_copy(path: Path, view: Repository) -> WholePart | None:
    """For a machine's copy in a backup folder. None if nothing is amiss; it raises if nothing is whole."""
    main, earlier = _main_in(path), _earlier_in(path)
    arrived = Arrived(path, view, main)
    # A history that was given up can be taken up again, and then another was given up after it.
    given_up = set(earlier) - ({main} if earlier and main != earlier[-1] else set())
    tips = arrived.tips(arrived.whole - arrived.up_to(given_up))
    given_up |= _purged(arrived, tips, {*tips, *arrived.whole.intersection([main])})
    named = [main] if main and main not in given_up else []
    own_line = arrived.up_to(named) | (arrived.from_on(named) - arrived.up_to(given_up))
    left_behind = (arrived.up_to(given_up) | arrived.from_on(given_up)) - own_line
    is_line_known = bool(arrived.unbroken.intersection(named)) or not given_up <= arrived.unbroken
    head = _newest(arrived, arrived.whole & own_line if is_line_known else arrived.whole - left_behind, in_packs=True)
    if head is None:
        code = Code.DAMAGED if arrived.has_spoilt_files else Code.COPY_INCOMPLETE
        raise SyncdError(code, "it is incomplete or damaged, and no backup in it is whole", COPY_REMEDY, str(path))
    # A killed backup leaves commits that no ref leads to, but they are whole, and older than the next.
    others = arrived.commits.keys() - arrived.up_to([head]) - left_behind
    time = arrived.commits[head].time
    has_later = any(sha not in arrived.whole or arrived.commits[sha].time > time for sha in others)
    if head == main and arrived.has_main and not (has_later or arrived.lacks_files) and _git_opens(path, view):
        return None
    return WholePart(head, has_later or not arrived.up_to([head]).issuperset(named))


def examine_remote(path: Path, view: Repository) -> WholePart | None:
    """For a path remote that git could not read. One without a `main` may have been emptied on purpose."""
    if not ((path / MAIN).exists() or MAIN in _packed_refs(path)):
        return None
    main = _main_in(path)
    arrived = Arrived(path, view, main)
    # It also has status records, and drafts that carried a part of a large commit.
    messages = {sha: arrived.commits[sha].message for sha in arrived.whole}
    backups = {sha for sha, text in messages.items() if text == _VAULT_RECORD or MACHINE_TRAILER.search(text)}
    backups |= arrived.whole.intersection([main])
    if main and main in arrived.unbroken:
        backups &= arrived.up_to([main])
    tips = arrived.tips(backups)
    head = _newest(arrived, tips - _purged(arrived, tips, tips), in_packs=False)
    return WholePart(head, lacks_newer=main not in (None, head)) if head else None


def unknown_backup(path: Path, local: Repository, proved: Audited, *, but_main: bool) -> Unknown | None:
    """If any part of a backup that `local` lacks has come into a copy since its last proof."""
    main = _main_in(path)
    if not but_main and main not in (None, proved.commit) and not local.has(main):
        return Unknown()
    if not (new := new_packs(path, proved)):
        return None
    with scratch(local.path, local.env) as view:
        arrived = Arrived(path, view, main)
        others = arrived.commits.keys() - arrived.up_to(filter(None, [main, proved.commit, *_earlier_in(path)]))
    if unknown := next((sha for sha in arrived.tips(others) if not local.has(sha)), None):
        is_beside = main and local.has(main) and unknown in arrived.whole and main not in arrived.up_to([unknown])
        return Unknown(unknown if is_beside else None)
    # `written` can be lost, but a `main` that was moved since the proof accounts for a pack that it lacks.
    is_own_damage = main not in (None, proved.commit, *arrived.whole)
    if new - arrived.legible and not is_own_damage:
        return Unknown()
    return None if all(local.has(sha) for pack in new for sha in arrived.awaited.get(pack, ())) else Unknown()


def new_packs(path: Path, proved: Audited) -> set[str]:
    """Those of which a file has come into a copy since its last proof, and not from this machine."""
    files = (each for each in path.glob("objects/pack/pack-*") if each.suffix in (".pack", ".idx"))
    new = set()
    for each in files:
        original = each.name[:_PACK_NAME_LENGTH]  # a cloud drive adds to the name of a conflict copy
        is_proved = f"pack/{each.name}" in proved.files or f"pack/{original}{each.suffix}" in proved.files
        if not is_proved and original not in proved.written:
            new.add(each.stem)
    return new


def _newest(arrived: Arrived, commits: Collection[str], *, in_packs: bool) -> str | None:
    """Where each backup came as one pack, a commit with a broken child is only one side of a merge in that pack."""

    def rank(sha: str) -> tuple[bool, int, int, str]:
        return in_packs and sha not in arrived.children, arrived.commits[sha].time, len(arrived.up_to([sha])), sha

    return max(arrived.tips(commits), key=rank, default=None)


def _purged(arrived: Arrived, tips: Collection[str], commits: Collection[str]) -> set[str]:
    """Those that still hold what the history of one of the tips has dropped."""
    return {sha for sha in commits for tip in tips if tip != sha and any(unmet_purges(arrived.view, tip, sha))}


def _git_opens(path: Path, view: Repository) -> bool:
    return Repository(path, view.env).run("config", "--local", "core.bare").text == "true"


def _main_in(path: Path) -> str | None:
    """Read by hand, since any file that git or dulwich would ask for first may be missing."""
    try:
        text = (path / MAIN).read_bytes().decode("ascii", "replace").strip()
    except FileNotFoundError:
        return _packed_refs(path).get(MAIN)
    return text if _SHA.fullmatch(text) and text.strip("0") else None


def _earlier_in(path: Path) -> list[str]:
    """The heads that were given up, the latest last. Each ref is named after its commit, so it may be cut."""
    packed = [sha for name, sha in _packed_refs(path).items() if name.startswith(EARLIER)]
    loose = sorted((each.stat().st_mtime_ns, each.name) for each in path.glob(EARLIER + "*"))
    return [*packed, *(name for _, name in loose if _SHA.fullmatch(name))]


def _packed_refs(path: Path) -> dict[str, str]:
    with contextlib.suppress(FileNotFoundError):
        text = (path / "packed-refs").read_bytes().decode("utf-8", "replace")
        return {name: sha for sha, name in re.findall(r"^([0-9a-f]{40}) (\S+)$", text, re.MULTILINE)}
    return {}
