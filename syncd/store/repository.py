"""A bare git repository: its objects and refs. The store is one, and so is each mirror in a backup folder."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from syncd import durable, git
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.git import Result
from syncd.model import Entry
from syncd.store.packs import KINDS, PackWriter, object_id, write_loose
from syncd.store.whole import read_whole
from syncd.system import system

if TYPE_CHECKING:
    from dulwich.object_store import DiskObjectStore

MAIN = "refs/heads/main"

_CONFIG = b"""[core]
\trepositoryformatversion = 0
\tbare = true
\tfsync = committed,derived-metadata
"""
# These outrank the user's own settings, which are otherwise kept for the sake of transport.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsync=committed,derived-metadata",
    "core.fsyncMethod=fsync",
    "core.packedGitWindowSize=2m",
    "core.packedGitLimit=24m",
    "core.deltaBaseCacheLimit=24m",
    "core.commitGraph=false",
    "core.multiPackIndex=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "fetch.writeCommitGraph=false",
    "fetch.unpackLimit=1",
    "repack.writeBitmaps=false",
    "pack.writeReverseIndex=false",
    "pack.packSizeLimit=0",
    "log.showSignature=false",
    "log.follow=false",
    "color.ui=false",
    "i18n.logOutputEncoding=UTF-8",
)
_ADD_PACKS = frozenset({"fetch", "index-pack", "repack"})
_PLAIN_NAME = re.compile(r"refs(/[a-z0-9-]+)+")
_PLAIN_REF = re.compile(rb"[0-9a-f]{40}\n")
_READS_PER_MAPPING = 256
_FEW_OBJECTS, _FEW_BYTES = 48, 8 << 20


class Damaged(SyncdError):
    def __init__(self, repository: Path, cause: str) -> None:
        remedy = "run `syncd doctor`"
        super().__init__(Code.DAMAGED, f"the repository is damaged: {cause}", remedy, str(repository))


class Repository:
    """Not for use by two threads at once. Objects that are added become durable at `flush`."""

    def __init__(self, path: Path, env: Mapping[str, str]) -> None:
        self.path, self.env = path, env
        self._objects: DiskObjectStore | None = None
        self._pending: dict[str, tuple[str, bytes]] = {}
        self._pending_bytes = self._reads = 0
        self._pack: PackWriter | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def exists(self) -> bool:
        return (self.path / "HEAD").is_file()

    def create(self, mode: int = 0o700) -> Self:
        """Makes whatever is missing. HEAD comes last, so a repository that has it is whole."""
        durable.make_folder(self.path, mode)
        for folder in ("objects/pack", "objects/info", "refs/heads"):
            durable.make_folder(self.path / folder)
        for name, content in (("config", _CONFIG), ("HEAD", f"ref: {MAIN}\n".encode())):
            durable.write(self.path / name, content, 0o666)
        return self

    def borrow_from(self, other: Path) -> None:
        """For a scratch repository: lets it read the objects of the repository at that path."""
        durable.write(self.path / "objects/info/alternates", os.fsencode(other.absolute() / "objects") + b"\n")

    def is_intact(self) -> bool:
        """Whether the files that `create` writes are as it wrote them."""
        try:
            head, config = (self.path / "HEAD").read_bytes(), (self.path / "config").read_bytes()
        except OSError:
            return False
        folders = all((self.path / folder).is_dir() for folder in ("objects/pack", "refs/heads"))
        return folders and head == f"ref: {MAIN}\n".encode() and config == _CONFIG

    def close(self) -> None:
        """Forgets objects that were not flushed, and lets go of open packs. The repository stays usable."""
        if self._pack:
            self._pack.discard()
        if self._objects:
            self._objects.close()
        self._objects, self._pack, self._pending, self._pending_bytes = None, None, {}, 0

    def add(self, kind: str, data: bytes, sha: str | None = None) -> str:
        sha = sha or object_id(kind, data)
        if self._pack:
            self._pack.add(sha, kind, data)
            return sha
        self._pending[sha] = (kind, data)
        self._pending_bytes += len(data)
        if len(self._pending) > _FEW_OBJECTS or self._pending_bytes > _FEW_BYTES:
            self._pack = PackWriter(self.path / "objects")
            for each, value in self._pending.items():
                self._pack.add(each, *value)
            self._pending, self._pending_bytes = {}, 0
        return sha

    def flush(self) -> None:
        if self._pack:
            self._pack.finish()
        elif self._pending:
            write_loose(self.path / "objects", self._pending)
        self._pack, self._pending, self._pending_bytes = None, {}, 0

    def read(self, sha: str) -> bytes:
        """An object's content, checked against its id."""
        if sha in self._pending:
            return self._pending[sha][1]
        if self._pack and sha in self._pack:
            self.flush()
        if self._objects is None and (whole := read_whole(self.path / "objects", sha)) is not None:
            return whole
        with contextlib.suppress(Exception):  # damage shows as many kinds of error, and git has the last word
            number, data = self._disk().get_raw(bytes.fromhex(sha))  # type: ignore[arg-type]
            if object_id(KINDS[number], data) == sha:
                return data
        (data,) = self.stream([sha])
        return data

    def has(self, sha: str) -> bool:
        try:
            self.read(sha)
        except Damaged:
            return False
        return True

    def read_many(self, shas: Sequence[str]) -> Iterator[bytes]:
        """Contents in order, each checked against its id."""
        return map(self.read, shas) if len(shas) <= _FEW_OBJECTS else self.stream(shas)

    def stream(self, shas: Sequence[str]) -> Iterator[bytes]:
        """Like `read_many`, but always through git, which inflates on another core while we hash."""
        import tempfile

        self.flush()
        with tempfile.TemporaryFile() as wanted:
            wanted.writelines(b"%s\n" % sha.encode() for sha in shas)
            wanted.seek(0)
            arguments = self._arguments("cat-file", "--batch", "--buffer")
            with git.start(*arguments, env=self.env, stdin=wanted, stderr=subprocess.DEVNULL) as process:
                assert process.stdout
                system.widen_pipe(process.stdout.fileno())
                try:
                    for sha in shas:
                        header = process.stdout.readline().split()
                        data = process.stdout.read(int(header[2])) if len(header) == 3 else None
                        if data is None or object_id(header[1].decode(), data) != sha:
                            raise Damaged(self.path, f"object {sha[:10]} is missing or corrupt")
                        process.stdout.read(1)
                        yield data
                finally:
                    system.end_tree(process, patience=0)

    def listing(self, tree: str) -> Generator[tuple[str, Entry, int], None, None]:
        """Each path under a tree, with its size. It is read only as far as the caller goes."""
        arguments = self._arguments("ls-tree", "-r", "-t", "-l", "-z", "--full-tree", tree)
        with git.start(*arguments, env=self.env, stderr=subprocess.DEVNULL) as process:
            assert process.stdout
            try:
                rest = b""
                while chunk := process.stdout.read(1 << 16):
                    *lines, rest = (rest + chunk).split(b"\0")
                    for about, _, path in (line.decode("utf-8", "surrogateescape").partition("\t") for line in lines):
                        mode, _, sha, size = about.split()
                        yield path, Entry(int(mode, 8), sha), int(size) if size.isdigit() else 0
                if process.wait():
                    raise Damaged(self.path, f"tree {tree[:10]} cannot be read")
            finally:
                system.end_tree(process, patience=0)

    def _disk(self) -> DiskObjectStore:
        self._reads += 1
        if self._objects and self._reads % _READS_PER_MAPPING == 0:
            self._objects.close()  # it maps whole packs, and every page that was read counts as our memory
            self._objects = None
        if self._objects is None:
            from dulwich.object_store import DiskObjectStore

            self._objects = DiskObjectStore(self.path / "objects", delta_base_cache_limit=2 << 20)
        return self._objects

    def ref(self, name: str = MAIN) -> str | None:
        try:  # the usual cases, without loading dulwich
            if _PLAIN_NAME.fullmatch(name) and _PLAIN_REF.fullmatch(line := (self.path / name).read_bytes()):
                return line[:-1].decode()
        except OSError as error:
            if isinstance(error, FileNotFoundError) and not os.path.lexists(self.path / "packed-refs"):
                return None
        from dulwich.refs import DiskRefsContainer, Ref

        try:
            value = DiskRefsContainer(self.path).read_ref(Ref(name.encode()))
        except OSError:
            raise
        except Exception:
            value = b""
        if value is None and not (self.path / name).exists():
            return None
        if not value or len(value) != 40 or value.strip(b"0123456789abcdef"):
            raise Damaged(self.path, f"{name} does not name a commit")
        return value.decode()

    def check_refs(self) -> None:
        """Raises for one of syncd's own that names no commit. git stumbles over it in any fetch."""
        for path in self.path.glob("refs/syncd/**/[!.]*"):
            if path.is_file() and path.suffix != ".lock":
                self.ref(path.relative_to(self.path).as_posix())

    def set_ref(self, sha: str, name: str = MAIN) -> None:
        """The caller holds the lock that guards this ref. No lock file is made, so none can be left behind."""
        self.flush()
        durable.make_folder((self.path / name).parent)
        # Staged outside refs/, where git would take a file left by a crash for a broken ref.
        durable.write(self.path / name, f"{sha}\n".encode(), 0o666, staging=self.path)

    def _arguments(self, *args: str) -> list[str]:
        return [f"--git-dir={self.path}", *(word for setting in _SETTINGS for word in ("-c", setting)), *args]

    def run(
        self,
        *args: str,
        stdin: bytes | None = None,
        patience: float | None = None,
        on_progress: Callable[[str], None] | None = None,
        watch: git.Watch | None = None,
    ) -> Result:
        """Packs that git adds are flushed before this returns, so a ref may then name what is in them."""
        self.flush()
        packs = self.path / "objects/pack"
        before = None if _ADD_PACKS.isdisjoint(args) else set(packs.glob("pack-*"))
        env = {**self.env, "GIT_FLUSH": "0"}  # or a walk of history wakes us for each commit
        result = git.run(
            *self._arguments(*args), env=env, stdin=stdin, patience=patience, on_progress=on_progress, watch=watch
        )
        if before is not None:
            durable.sync_found([*(set(packs.glob("pack-*")) - before), packs])
        return result

    def git(self, *args: str, stdin: bytes | None = None) -> Result:
        """Runs a local git command that can fail only through damage or a full disk."""
        result = self.run(*args, stdin=stdin)
        if result.code:
            raise self.failure(result)
        return result

    def failure(self, result: Result) -> SyncdError:
        if "No space left" in result.err or "Out of diskspace" in result.err or "quota exceeded" in result.err:
            return SyncdError(Code.DISK_FULL, "the disk is full", "free some space and try again", str(self.path))
        if refusal := git.refusal(result.err):
            return refusal
        return Damaged(self.path, (result.err.strip().splitlines() or [f"git exited with {result.code}"])[0])


@contextlib.contextmanager
def scratch(parent: Path | None, env: Mapping[str, str]) -> Iterator[Repository]:
    """An empty repository that is removed afterwards."""
    import tempfile

    folder = Path(tempfile.mkdtemp(prefix=durable.TEMP_PREFIX, dir=parent))
    try:
        with Repository(folder, env).create() as repository:
            yield repository
    finally:
        system.remove_tree(folder, ignore_errors=True)
