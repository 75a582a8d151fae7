"""A git remote or mirror, reached through the `git` program so that the user's transport settings apply."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Callable, Iterator, Sequence

from syncd import git
from syncd.codes import Code
from syncd.destinations.base import Context, NotHeld, Overtaken, TooLarge
from syncd.destinations.failures import HungUp, Rejected, explain
from syncd.destinations.host_notes import notes_in
from syncd.errors import SyncdError
from syncd.model import FILE, Entry
from syncd.store.commits import descends, tree_of, write_commit
from syncd.store.repository import MAIN, Damaged, Repository, scratch
from syncd.store.trees import Trees

STATUS = "refs/syncd/status/"
AHEAD = "refs/syncd/ahead/"
_AHEAD_NAME = re.compile(AHEAD + r"([\w-]+)-(\d{1,12})", re.ASCII)
_ABANDONED_SECONDS = 30 * 86400
_JUST_NOW_SECONDS = 60


class GitRemote:
    """git never writes a ref in the local repository, so a killed transfer leaves no lock there."""

    def __init__(self, context: Context) -> None:
        self._context, self._local, self._url = context, context.local, context.address.location
        self._refs: dict[str, str] = {}
        self._is_listed = False
        self._notes = notes_in(context.folder)

    def fetch(self) -> str | None:
        try:
            head = self._fetch_into(self._local, with_statuses=True)
        except SyncdError as error:
            if error.code != Code.NOT_FOUND or not self._will_be_made():
                raise
            self._is_listed = True
            return None
        if head and self._left_over() and head == self._local.ref():  # killed between the last piece and tidying up
            self._finish()
        return head

    def _will_be_made(self) -> bool:
        """Whether the host makes this missing repository for a push. A dry run gets that far and sends nothing."""
        if not self._context.may_create or self._refs or self._context.known.fetched.read().head:
            return False
        result = self._run_push([":refs/syncd/probe"], "--dry-run")
        if result.code and (error := self._failure(self._local, result)).code in (Code.NOT_FOUND, Code.UNREACHABLE):
            raise error
        return not result.code

    def _fetch_into(self, repository: Repository, *, with_statuses: bool = False) -> str | None:
        """Without a `main`, the default branch is the history to start from."""
        fetched = self._context.known.fetched
        for _ in range(3):
            branch = self._list()
            head = self._refs.get(branch)
            # Holding a commit is not holding its history: a transfer may have been cut short.
            whole = (self._local.ref(), fetched.read().head) if repository is self._local else ()
            wanted = [branch] if head and not (head in whole and repository.has(head)) else []
            if with_statuses:
                wanted += [
                    name for name, sha in self._refs.items() if name.startswith(STATUS) and not repository.has(sha)
                ]
            if wanted:
                options = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--progress")
                # One pack for each fetch: unlike unpacking, indexing shows progress and so extends the deadline.
                self._git(repository, "-c", "fetch.unpackLimit=1", "fetch", *options, "--", self._url, *wanted)
            if head is None or repository.has(head):
                if repository is self._local:
                    fetched.update(head=head)
                return head
        raise Overtaken()

    def _list(self) -> str:
        """Asks for the refs, and returns the branch that has the history."""
        names = ("HEAD", "refs/heads/*", STATUS + "*", AHEAD + "*")
        lines = self._git(self._local, "ls-remote", "--", self._url, *names).text.splitlines()
        self._refs = {name: sha for sha, _, name in (line.partition("\t") for line in lines)}
        self._is_listed = True
        if any(len(sha) != 40 for sha in self._refs.values()):
            raise SyncdError(Code.SHA256, "it is a SHA-256 repository", "create it with `--object-format=sha1`")
        if self._refs.get(MAIN) == "0" * 40:
            raise explain("bad object refs/heads/main")
        if (elsewhere := MAIN in self._refs and self._refs.get("HEAD") != self._refs[MAIN]) or self._notes.find():
            self._notes.update(clones_elsewhere=elsewhere)
        return self._branch()

    def _branch(self) -> str:
        branches = (name for name in self._refs if name.startswith("refs/heads/"))
        return next((name for name in (MAIN, "HEAD", *branches) if name in self._refs), MAIN)

    def push(self, commit: str) -> None:
        self._deliver(commit, self._push)

    def replace_main(self, old: str, new: str, *, keep_as: str) -> None:
        """Forces `main` from `old` to `new`, or raises Overtaken. In the same step `old` becomes a branch."""

        def push(*refspecs: str) -> None:
            if f"{new}:{MAIN}" in refspecs:
                lease = ("--atomic", f"--force-with-lease={MAIN}:{old}")
                self._push(*refspecs, f"{old}:refs/heads/{keep_as}", options=lease)
            else:
                self._push(*refspecs)

        self._deliver(new, push, replacing=old)

    def _deliver(self, commit: str, push: Callable[..., None], replacing: str | None = None) -> None:
        """All at once, unless that is refused or an earlier push in pieces is unfinished."""
        if self._notes.read().budget:
            self._push_pieces(commit, push, replacing, None)
        else:
            try:
                push(f"{commit}:{MAIN}")
            except (TooLarge, HungUp, Rejected) as error:
                self._push_pieces(commit, push, replacing, error)
        self._context.known.fetched.update(head=commit)
        self._finish()

    def _push_pieces(
        self, commit: str, push: Callable[..., None], replacing: str | None, failure: SyncdError | None
    ) -> None:
        from syncd.destinations.pieces import Host, Pieces

        branch = self._branch() if self._is_listed else self._list()
        head = self._refs.get(branch)
        if head and head != replacing and not descends(self._local, commit, head):
            raise Overtaken()
        own = sorted(name for name in self._left_over() if name.startswith(self._own_ahead))
        earlier = own[-1] if own and self._local.has(self._refs[own[-1]]) else ""
        # A new name each time, so that a lock file which a killed git left there stops nothing.
        name = f"{self._own_ahead}{int(time.time())}"
        host = Host(push, self._rehearse, head, name, self._refs.get(earlier))
        pieces = Pieces(self._context, host, commit)
        self._remove([each for each in own if each != earlier or not pieces.builds_on_earlier])
        pieces.send(failure)

    @property
    def _own_ahead(self) -> str:
        return f"{AHEAD}{self._context.machine.id}-"

    def _left_over(self) -> list[str]:
        """The temporary refs of this machine, and of any that gave up a push long ago."""
        matches = [match for match in map(_AHEAD_NAME.fullmatch, self._refs) if match]
        long_ago, kept = time.time() - _ABANDONED_SECONDS, self._notes.read().undeletable if matches else []
        names = [match[0] for match in matches if match[0].startswith(self._own_ahead) or int(match[2]) < long_ago]
        return [name for name in names if name not in kept]

    def _finish(self) -> None:
        """The backlog is out, so a failure here is no failure of the backup."""
        with contextlib.suppress(SyncdError, OSError):
            if self._notes.find():
                self._notes.update(budget=None, unexplained=None)
            self._remove(self._left_over())

    def _remove(self, names: list[str]) -> None:
        try:
            if names:
                self._push(*(f":{name}" for name in names))
        except SyncdError as error:
            if error.code not in (Code.PUSH_REFUSED, Code.OVERTAKEN):
                raise
            self._notes.update(undeletable=[*self._notes.read().undeletable, *names])

    def _push(self, *refspecs: str, options: Sequence[str] = ()) -> None:
        if (result := self._run_push(refspecs, *options)).code:
            raise self._failure(self._local, result)
        moved = {name: sha for sha, _, name in (each.removeprefix("+").partition(":") for each in refspecs)}
        self._refs = {name: sha for name, sha in (self._refs | moved).items() if sha}

    def _rehearse(self, commit: str) -> bool:
        """No repository can have both of these refs, so the atomic push fails as a whole, after the hooks have run."""
        result = self._run_push([f"{commit}:{MAIN}", f"{commit}:{MAIN}/syncd-rehearsal"], "--atomic")
        verdict = next((line for line in result.text.splitlines() if f":{MAIN}\t" in line), "")
        if re.search(r"\[remote rejected\].*(atomic|failed to update|conflict|cannot (lock|process))", verdict):
            return True
        if "does not support --atomic" in result.err:
            return False
        raise self._failure(self._local, result) if result.code else Overtaken()

    def _run_push(self, refspecs: Sequence[str], *more: str) -> git.Result:
        options = (
            "--porcelain",
            "--progress",
            "--no-verify",
            "--no-follow-tags",
            "--no-signed",
            "--recurse-submodules=no",
        )
        settings = ("-c", "pack.useBitmaps=false", "-c", "push.negotiate=false")
        return self._run(
            self._local, *settings, "push", *options, *more, *self._push_options(), "--", self._url, *refspecs
        )

    def _push_options(self) -> list[str]:
        return []

    def confirm(self, commit: str) -> str:
        branch = self._list()
        head = self._refs.get(branch)
        if head and head != commit:
            head = self._fetch_into(self._local)
        if not head or (head != commit and not descends(self._local, head, commit)):
            raise NotHeld(commit)
        return head

    @contextlib.contextmanager
    def standalone(self) -> Iterator[Repository]:
        with scratch(self._context.folder, self._local.env) as copy:
            if head := self._fetch_into(copy):
                copy.set_ref(head)
            yield copy

    def repair(self, commit: str) -> bool:
        return False

    def publish_status(self, key: str, status: bytes | None) -> None:
        confirmed = self._context.known.checks.read().confirmed or 0
        if not self._is_listed and not 0 <= time.time() - confirmed < _JUST_NOW_SECONDS:
            self._list()  # some hosts would make a deleted repository anew for the push
        commit = ""
        if status is not None:
            tree = Trees(self._local).edit(None, {"status": Entry(FILE, self._local.add("blob", status))})
            commit = write_commit(self._local, tree, (), "status\n", "syncd", utc=True)
        self._push(f"+{commit}:{STATUS}{key}")

    def statuses(self) -> dict[str, bytes]:
        found = {}
        for name, sha in self._refs.items():
            with contextlib.suppress(Damaged):  # replaced between the listing and the fetch
                if name.startswith(STATUS) and (entry := Trees(self._local).file(tree_of(self._local, sha), "status")):
                    found[name.removeprefix(STATUS)] = self._local.read(entry.sha)
        return found

    def _git(self, repository: Repository, *args: str) -> git.Result:
        if (result := self._run(repository, *args)).code:
            raise self._failure(repository, result)
        return result

    def _run(self, repository: Repository, *args: str) -> git.Result:
        return repository.run(*args, patience=self._context.patience, on_progress=self._context.progress.transfer)

    def _failure(self, repository: Repository, result: git.Result) -> SyncdError:
        repository.check_refs()  # or our own damage would be blamed on the remote
        return explain(result.err + "\n" + result.text)
