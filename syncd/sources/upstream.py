"""This machine's copy of a source: a bare repository that is never checked out, so nothing in it can run."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from syncd import durable, git, locks
from syncd.codes import Code
from syncd.destinations.failures import explain
from syncd.errors import SyncdError
from syncd.model import TREE, Entry
from syncd.sources.addresses import location_of
from syncd.store import commits
from syncd.store.repository import Damaged, Repository
from syncd.system import system
from syncd.text import hide_passwords, size
from syncd.workspace import Workspace

MAX_BYTES = 200_000_000
"""Of one download, and of the skills unpacked."""
MAX_PATHS = 100_000

_NO_COMMANDS = ("-c", "protocol.ext.allow=never", "-c", "protocol.fd.allow=never")
_QUIET_RECEIVER = (
    f"git -c core.hooksPath={os.devnull} -c core.fsmonitor=false -c core.alternateRefsCommand=true"
    " -c receive.autogc=false receive-pack"
)
_FETCHED = "refs/fetched/"
_WHOLE = "refs/whole/"
_AGAIN = "check the network and the address, and try again"
_REMEDIES = {
    **dict.fromkeys((Code.TIMEOUT, Code.UNREACHABLE, Code.GIT_FAILED), _AGAIN),
    **dict.fromkeys((Code.ARCHIVED, Code.OVER_QUOTA, Code.READ_ONLY, Code.DAMAGED), "ask whoever looks after it"),
    Code.RATE_LIMITED: "try again later",
    Code.NOT_FOUND: "check the address, and that your git login may read it; a folder must be the top of a repository",
}
_is_commit_id = re.compile("[0-9a-f]{7,40}").fullmatch


class Tip(NamedTuple):
    ref: str
    """Its whole name; empty for a commit that was given by its id."""
    commit: str

    @classmethod
    def of_commit(cls, commit: str) -> Tip:
        if not _is_commit_id(commit):
            raise SyncdError(Code.BAD_REVISION, f"`{commit}` is no commit's id", "give 7 to 40 of its digits")
        return cls("", commit)


class File(NamedTuple):
    entry: Entry
    size: int


def too_large(what: str) -> SyncdError:
    return SyncdError(Code.TOO_LARGE, f"it is past the limit for a source: {what}", "follow a smaller repository")


class Upstream:
    def __init__(self, workspace: Workspace, address: str, patience: float) -> None:
        self._location, self._patience = location_of(address, workspace.places), patience
        name = hashlib.sha256(hide_passwords(address).encode()).hexdigest()[:16]
        env = {**workspace.places.env, "GIT_NO_LAZY_FETCH": "1"}
        self.copy = Repository(workspace.places.data / "sources" / f"{name}.git", env)
        self._progress, self._refs = workspace.progress, dict[str, str]()
        self._tip: Tip | None = None
        self.default_branch = ""
        self.files_between = functools.cache(self._files_between)

    def tip(self, ref: str) -> Tip:
        """It costs one `ls-remote`. A tag outranks a branch of its name, as in git."""
        with self._locked():
            lines = self._ask("ls-remote", "--symref", "--", self._location, "HEAD", "refs/heads/*", "refs/tags/*")
        for value, _, name in (line.partition("\t") for line in lines.text.splitlines()):
            if value.startswith("ref: "):
                self.default_branch = value[len("ref: ") :] if name == "HEAD" else self.default_branch
            elif len(value) != 40:
                raise SyncdError(Code.SHA256, "it is a SHA-256 repository", "follow a SHA-1 copy of it")
            else:
                self._refs[name.removesuffix("^{}")] = value
        if not self._refs:
            raise SyncdError(
                Code.EMPTY_SOURCE, "the repository is empty", "follow it once it has a commit with a skill"
            )
        branches = [name for name in self._refs if name.startswith("refs/heads/")]
        names = [ref, f"refs/tags/{ref}", f"refs/heads/{ref}"] if ref else ["HEAD", *branches[: len(branches) == 1]]
        if found := next((name for name in names if name in self._refs), None):
            self._tip = Tip(found, self._refs[found])
        elif _is_commit_id(ref):
            self._tip = Tip("", ref)
        else:
            some = ", ".join(name.removeprefix("refs/heads/") for name in branches[:8]) or "none"
            message = f"it has no branch or tag `{ref}`" if ref else "it has no default branch"
            remedy = f"your skills stay as they are; follow it with another --ref (its branches: {some})"
            raise SyncdError(Code.NO_SUCH_REF, message, remedy)
        return self._tip

    def has_branch(self, name: str) -> bool:
        return f"refs/heads/{name}" in self._refs

    def cached(self, commit: str) -> str | None:
        """The whole id of a commit that was fetched before, from its first digits."""
        found = list(self.copy.path.glob(f"{_WHOLE}{commit}*")) if _is_commit_id(commit) else []
        return found[0].name if len(found) == 1 else None

    def fetch(self, tip: Tip) -> str:
        """Returns the commit, which is a later one if the ref has just moved. The first time, it comes alone."""
        if found := self.cached(tip.commit):
            return found
        with self._locked():
            if not tip.ref:
                self._fetch(["+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*"], *self._all_history())
            else:
                is_first = not any(self.copy.path.glob(f"{_WHOLE}*"))
                self._fetch([f"+{tip.ref}:{_FETCHED}tip"], *(["--depth=1"] if is_first else []))
            wanted = f"{_FETCHED}tip" if tip.ref else tip.commit
            if not (found := self.copy.run("rev-parse", "--verify", "--quiet", f"{wanted}^{{commit}}").text):
                message = f"it has no branch, tag or commit `{tip.ref or tip.commit}`"
                raise SyncdError(Code.NO_SUCH_REF, message, "check that name, or give another")
            self.copy.set_ref(found, _WHOLE + found)
        return found

    def _all_history(self) -> list[str]:
        return ["--unshallow"] if (self.copy.path / "shallow").exists() else []

    def deepen(self) -> None:
        """A history that is past the limit stays away, and what it would have shown is unknown."""
        with self._locked():
            if options := self._all_history():
                tip = self._tip.ref if self._tip else ""
                try:
                    self._fetch([f"+{tip}:{_FETCHED}tip" if tip else "+refs/heads/*:refs/all/heads/*"], *options)
                except SyncdError as error:
                    if error.code != Code.TOO_LARGE:
                        raise

    def descends(self, commit: str, ancestor: str) -> bool:
        if not commits.descends(self.copy, commit, ancestor):
            self.deepen()
        return commits.descends(self.copy, commit, ancestor)

    def _fetch(self, refspecs: Sequence[str], *options: str) -> None:
        packs = self.copy.path / "objects/pack"
        before = set(packs.iterdir())

        def new() -> set[Path]:
            return set(packs.iterdir()) - before

        def watch() -> None:
            with contextlib.suppress(FileNotFoundError):  # git has just renamed it
                if sum(map(os.path.getsize, new())) > MAX_BYTES:
                    raise too_large(f"a download of {size(MAX_BYTES)}")

        self._progress.step("Fetching the source")
        plain = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--update-shallow", "--progress")
        try:
            self._ask("fetch", *plain, *options, "--", self._location, *refspecs, watch=watch)
            watch()
        except SyncdError as error:
            if error.code == Code.TOO_LARGE and any(str(path).endswith(".idx") for path in new()):
                self.forget()
                self.copy.create()
            self._sweep()
            if "--depth=1" not in options or "not support shallow" not in error.problem.message:
                raise
            self._fetch(refspecs)

    def push(self, commit: str, branch: str) -> str:
        """Only ever to a new branch. Returns what the host said."""
        ref = f"refs/heads/{branch}"
        options = ["--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", "--progress"]
        options += [f"--receive-pack={_QUIET_RECEIVER}"] if os.path.isabs(self._location) else []
        with self._locked():
            return self._ask(
                "push", *options, f"--force-with-lease={ref}:", "--", self._location, f"{commit}:{ref}"
            ).err

    def _ask(self, *args: str, watch: git.Watch | None = None) -> git.Result:
        try:
            result = self.copy.run(*_NO_COMMANDS, *args, patience=self._patience, watch=watch)
            if result.code:
                raise git.refusal(result.err) or explain(result.err)
        except SyncdError as error:
            remedy = _REMEDIES.get(error.code, error.problem.remedy)
            raise SyncdError(error.code, error.problem.message, remedy.partition("; changes ")[0]) from None
        return result

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        durable.make_folder(self.copy.path.parent, 0o700)
        with locks.hold(self.copy.path.with_suffix(".lock"), wait=2 * self._patience):
            if not self.copy.is_intact():
                self.copy.create()
            self._sweep()
            yield

    def _sweep(self) -> None:
        """What a git that was ended has left."""
        for pattern in ("objects/pack/tmp_*", "*.lock", "refs/**/*.lock"):
            for path in self.copy.path.glob(pattern):
                durable.remove(path)

    def forget(self) -> None:
        self.copy.close()
        system.remove_tree(self.copy.path, ignore_errors=True)

    def files(self, commit: str) -> dict[str, File]:
        """Folders count towards the limit too: a few bytes can nest into billions of them."""
        found = {}
        with contextlib.closing(self.copy.listing(commit)) as listing:
            for number, (path, entry, length) in enumerate(listing):
                if number == MAX_PATHS:
                    raise too_large(f"{MAX_PATHS:,} files and folders")
                if entry.mode != TREE:
                    found[path] = File(entry, length)
        return found

    def read(self, files: Sequence[File]) -> dict[str, bytes]:
        """By their ids."""
        if sum(file.size for file in files) > MAX_BYTES:
            raise too_large(f"{size(MAX_BYTES)} of skills")
        shas = list(dict.fromkeys(file.entry.sha for file in files))
        return dict(zip(shas, self.copy.stream(shas), strict=True)) if shas else {}

    def versions_of(self, folder: str, commit: str) -> list[str]:
        """The commits that changed a folder, newest first."""
        listed = self.copy.git("--literal-pathspecs", "rev-list", "--full-history", commit, "--", folder or ".")
        return listed.text.split()[:1000]

    def author_of(self, commit: str) -> str:
        return self.copy.git("log", "-1", "--format=%an <%ae>", commit).text

    def _files_between(self, old: str, new: str) -> Container[tuple[str, str]]:
        """Each path and blob that the branch has had since `old`. One that only a proposal had is none."""
        try:
            return commits.versions_in_history(self.copy, f"{old}..{new}", (), "--first-parent")
        except Damaged:  # the source no longer has `old`
            return set()


class Fetched(Upstream):
    """The copy as it is. It asks no source, and writes nothing."""

    def deepen(self) -> None:
        """The look that fetched the commit has brought all the history that it could."""

    def _locked(self) -> NoReturn:
        raise SyncdError(Code.SOURCE_UNCHECKED, "what was fetched of it is gone", "run `syncd update --check`")
