"""A git remote or mirror, reached through the `git` program so that the user's transport settings apply."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from syncd import git
from syncd.codes import Code
from syncd.destinations.base import Context, NotHeld, Overtaken
from syncd.destinations.failures import explain
from syncd.errors import SyncdError
from syncd.model import FILE, Entry
from syncd.store.commits import descends, tree_of, write_commit
from syncd.store.repository import MAIN, Damaged, Repository, scratch
from syncd.store.trees import Trees

STATUS = "refs/syncd/status/"


class GitRemote:
    """git never writes a ref in the local repository, so a killed transfer leaves no lock there."""

    def __init__(self, context: Context) -> None:
        self._context, self._local, self._url = context, context.local, context.address.location
        self._refs: dict[str, str] = {}

    def fetch(self) -> str | None:
        return self._fetch_into(self._local, with_statuses=True)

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
        names = ("HEAD", "refs/heads/*", STATUS + "*")
        lines = self._git(self._local, "ls-remote", "--", self._url, *names).text.splitlines()
        self._refs = {name: sha for sha, _, name in (line.partition("\t") for line in lines)}
        if any(len(sha) != 40 for sha in self._refs.values()):
            raise SyncdError(Code.SHA256, "it is a SHA-256 repository", "create it with `--object-format=sha1`")
        if self._refs.get(MAIN) == "0" * 40:
            raise explain("bad object refs/heads/main")
        return next((name for name in (MAIN, "HEAD", *self._refs) if name in self._refs and STATUS not in name), MAIN)

    def push(self, commit: str) -> None:
        self._push(f"{commit}:{MAIN}")
        self._context.known.fetched.update(head=commit)

    def _push(self, refspec: str) -> None:
        options = (
            "--porcelain",
            "--progress",
            "--no-verify",
            "--no-follow-tags",
            "--no-signed",
            "--recurse-submodules=no",
        )
        settings = ("-c", "pack.useBitmaps=false", "-c", "push.negotiate=false")
        self._git(self._local, *settings, "push", *options, *self._push_options(), "--", self._url, refspec)

    def _push_options(self) -> list[str]:
        return []

    def confirm(self, commit: str) -> str:
        self._list()
        head = self._refs.get(MAIN)
        if head and head != commit:
            head = self._fetch_into(self._local)
        if not head or (head != commit and not descends(self._local, head, commit)):
            raise NotHeld(commit)
        return head

    @contextlib.contextmanager
    def standalone(self) -> Iterator[Repository]:
        with scratch(self._context.folder, self._local.env) as copy:
            if (head := self._fetch_into(copy)) and MAIN in self._refs:
                copy.set_ref(head)
            yield copy

    def repair(self, commit: str) -> bool:
        return False

    def publish_status(self, key: str, status: bytes | None) -> None:
        commit = ""
        if status is not None:
            tree = Trees(self._local).edit(None, {"status": Entry(FILE, self._local.add("blob", status))})
            commit = write_commit(self._local, tree, (), "status\n", "syncd", utc=True)
        self._push(f"+{commit}:{STATUS}{key}")
        self._refs = {name: sha for name, sha in (self._refs | {STATUS + key: commit}).items() if sha}

    def statuses(self) -> dict[str, bytes]:
        found = {}
        for name, sha in self._refs.items():
            with contextlib.suppress(Damaged):  # replaced between the listing and the fetch
                if name.startswith(STATUS) and (entry := Trees(self._local).file(tree_of(self._local, sha), "status")):
                    found[name.removeprefix(STATUS)] = self._local.read(entry.sha)
        return found

    def _git(self, repository: Repository, *args: str) -> git.Result:
        context = self._context
        result = repository.run(*args, patience=context.patience, on_progress=context.progress.transfer)
        if result.code:
            repository.check_refs()  # or our own damage would be blamed on the remote
            raise explain(result.err + "\n" + result.text)
        return result
