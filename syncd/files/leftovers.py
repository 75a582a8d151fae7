"""Takes what syncd does not save, such as `node_modules`, along with a skill that moves. It replaces nothing."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

from syncd import durable
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.files import swapping
from syncd.files.ignore import Rules, is_litter, walk_without_litter
from syncd.files.layout import Placed
from syncd.system import system
from syncd.text import nfc

_SPARE = ".trash"
_PACKAGES = ("node_modules", ".venv")


class Folder(NamedTuple):
    placed: Placed
    rules: Rules
    path: str

    @property
    def local(self) -> str:
        return self.placed.local(self.path)

    def covers(self, path: str, *, is_folder: bool = False) -> bool:
        """For a repository path that is saved."""
        return self.rules.covers(self.placed.inner(path), is_folder=is_folder, litter=False)

    def leaves_out(self, inner: str, is_folder: bool) -> bool:
        inner = self.placed.inner(f"{self.path}/{nfc(inner)}")
        is_foreign = is_folder and self.rules.is_foreign(inner, lambda path: True)
        return is_foreign or not self.rules.covers(inner, is_folder=is_folder)


class Leftover(NamedTuple):
    inner: str
    is_folder: bool
    is_left_out: bool
    """If not, it is an empty folder, or a file that has yet to be saved."""


def is_real_folder(local: str) -> bool:
    """A failure to look is no answer."""
    try:
        return stat.S_ISDIR(os.lstat(local).st_mode) and not system.is_link(local)
    except (FileNotFoundError, NotADirectoryError):
        return False


def leftovers(old: Folder, saved: Container[str], above: str = "") -> Iterator[Leftover]:
    """`saved` has the repository paths of its saved files, and of the folders above those."""
    for name in sorted(os.listdir(os.path.join(old.local, above))):
        local, inner = os.path.join(old.local, above, name), above + name
        is_folder = is_real_folder(local)
        is_saved = f"{old.path}/{nfc(inner)}" in saved
        if not is_saved and old.leaves_out(inner, is_folder):
            yield Leftover(inner, is_folder, True)
            continue
        if is_folder:
            yield from leftovers(old, saved, f"{inner}/")
        if not is_saved:
            yield Leftover(inner, is_folder, False)


def only_in(one: Folder, other: Folder, saved: Container[str]) -> list[str]:
    """What is never saved in one copy of a skill, may be needed, and is not in the other."""
    items = ((each, os.path.basename(each.inner)) for each in leftovers(one, saved) if each.is_left_out)
    found = (each.inner for each, name in items if name in _PACKAGES or not is_litter(name, each.is_folder))
    return [inner for inner in found if not os.path.lexists(os.path.join(other.local, inner))]


def has_only_litter(local: str | Path) -> bool:
    """As a copy leaves behind when it goes. The next one can be written around that."""
    found = (name for _, _, files in walk_without_litter(str(local)) for name in files)
    return os.path.isdir(local) and not system.is_link(local) and all(is_litter(name, False) for name in found)


def ruled_otherwise(old: Folder, new: Folder) -> str | None:
    """A path in a skill that the patterns of the two roots do not agree on."""
    sides = [(each, each.rules.enter(None, "", each.placed.real)) for each in (old, new)]
    for folder, folders, files in walk_without_litter(old.local) if any(layers for _, layers in sides) else ():
        for name in (*folders, *files):
            inner = nfc(os.path.join(folder, name)[len(old.local) + 1 :].replace(os.sep, "/"))
            is_folder = name in folders
            words = {
                bool(each.rules.users_word(top, each.placed.inner(f"{each.path}/{inner}"), is_folder))
                for each, top in sides
            }
            if len(words) > 1 and not is_litter(name, is_folder):
                return inner
    return None


def can_move_whole(old: Folder, new: Folder, saved: Container[str]) -> bool:
    """Whether all that is not saved would stay so."""
    return not system.is_link(old.local) and all(
        new.leaves_out(inner, is_folder) if is_left_out else is_folder
        for inner, is_folder, is_left_out in leftovers(old, saved)
    )


def carry(old: Folder, new: Folder, items: list[Leftover]) -> list[str]:
    """What would replace something in the new place, or be saved there, goes into its `.trash`.

    Returns where that has gone, unless it is litter.
    """
    spare, strays = os.path.join(new.local, _SPARE, os.urandom(4).hex()), []
    for inner, is_folder, is_left_out in items:
        source, target = os.path.join(old.local, inner), os.path.join(new.local, inner)
        if not is_left_out:
            if not os.path.lexists(target):
                durable.make_folder(Path(target))
            os.rmdir(source)
            continue
        is_foreign = is_folder and old.rules.covers(old.placed.inner(f"{old.path}/{nfc(inner)}"), is_folder=True)
        if os.path.lexists(target) or not (is_foreign or new.leaves_out(inner, is_folder)):
            target = os.path.join(spare, inner)
            strays += [] if is_litter(os.path.basename(inner), is_folder) else [target]
        durable.make_folder(Path(target).parent)
        try:
            swapping.rename_new(source, target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            message = f"it stays, because {inner} is never saved, and {new.path} is on another disk"
            raise SyncdError(Code.IN_THE_WAY, message, f"move that into {new.local}, or delete it") from error
    return strays
