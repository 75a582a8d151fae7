"""Proves that a repository on this machine's disks can be read back."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path

from syncd import durable
from syncd.model import GITLINK
from syncd.progress import Progress
from syncd.state.file import Cache
from syncd.state.kinds import Audited
from syncd.store.commits import tree_of
from syncd.store.queries import require_whole
from syncd.store.repository import Damaged, Repository
from syncd.store.trees import Trees


def rehash_snapshot(repository: Repository, commit: str, progress: Progress) -> None:
    """Reads every file of a commit through git, and checks each against its id."""
    if (repository.path / "objects/info/alternates").exists():
        raise Damaged(repository.path, "it borrows objects from another repository")
    shas = repository.git("rev-list", "--objects", "--no-object-names", "--no-walk", commit).text.split()
    progress.step("Reading back", len(shas))
    for _ in repository.stream(shas):
        progress.advance()


def check_files(repository: Repository, commit: str, known: Cache[Audited] | None, *, thorough: bool = False) -> None:
    """Reads back the object files that are new or changed since the last check; with `thorough`, all of them."""
    last = known.read() if known else Audited()
    before = {} if thorough else last.files
    now = dict(_object_files(repository.path / "objects"))
    for name in [name for name, stamp in now.items() if before.get(name) != stamp]:
        with contextlib.suppress(FileNotFoundError):  # repacked meanwhile
            if not _is_sound(repository.path / "objects" / name, name):
                raise Damaged(repository.path, f"objects/{name} is corrupt")
    if not before or not before.keys() <= now.keys():
        require_whole(repository, commit)
    elif commit != last.commit:
        changes = Trees(repository).diff(tree_of(repository, last.commit), tree_of(repository, commit))
        for _ in repository.read_many([new.sha for _, new in changes.values() if new and new.mode != GITLINK]):
            pass
    if known and (audited := Audited(now, commit)) != last:
        known.write(audited)


def copy_objects(source: Repository, target: Repository, commit: str) -> None:
    """Fills an empty repository by copying files, which spares indexing every object again."""
    names = [name for name, _ in _object_files(source.path / "objects")]
    for name in sorted(names, key=lambda name: name.endswith(".idx")):  # git ignores a pack until its index is there
        final = target.path / "objects" / name
        temp = target.path / "objects" / (durable.TEMP_PREFIX + os.urandom(6).hex())
        try:
            shutil.copyfile(source.path / "objects" / name, temp)
            if not _is_sound(temp, name):
                raise Damaged(source.path, f"objects/{name} is corrupt")
            durable.sync_file(temp)
            durable.make_folder(final.parent)
            os.replace(temp, final)
            durable.sync_folder(final.parent)
        finally:
            temp.unlink(missing_ok=True)
    target.close()
    if (result := target.run("rev-list", "--objects", "--quiet", commit)).code:
        raise source.failure(result)


def _object_files(objects: Path) -> Iterator[tuple[str, str]]:
    for folder in os.listdir(objects):
        if folder == "pack" or len(folder) == 2:
            with contextlib.suppress(FileNotFoundError), os.scandir(objects / folder) as items:
                for item in items:
                    is_pack = item.name.startswith("pack-") and item.name.endswith((".pack", ".idx"))
                    if is_pack or (len(folder) == 2 and len(item.name) == 38):
                        status = item.stat()
                        yield f"{folder}/{item.name}", f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _is_sound(path: Path, name: str) -> bool:
    digest = hashlib.sha1(usedforsecurity=False)
    with open(path, "rb") as file:
        if hasattr(os, "posix_fadvise"):  # so that the disk answers, not the cache
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if not name.startswith("pack/"):
            try:
                digest.update(zlib.decompress(file.read()))
            except zlib.error:
                return False
            return digest.hexdigest() == name.replace("/", "")
        left = os.fstat(file.fileno()).st_size - 20
        while left > 0 and (chunk := file.read(min(left, 1 << 20))):
            digest.update(chunk)
            left -= len(chunk)
        return digest.digest() == file.read()
