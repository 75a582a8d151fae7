"""Finds the versions of files for which a host rejected a push: from its words, or else by rehearsing pushes."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Sequence

from syncd.codes import Code
from syncd.destinations import failures
from syncd.destinations.backlog import Backlog, Version
from syncd.destinations.base import FileRefused, TooLarge
from syncd.destinations.failures import HungUp, Rejected
from syncd.destinations.host_notes import HostNotes
from syncd.errors import SyncdError
from syncd.model import LINK
from syncd.state.file import Cache
from syncd.text import visible

Rehearse = Callable[[str], bool]
"""Offers a commit for `main` in a push that cannot take effect. It raises as a push would, and is False if the host
cannot be asked in this way."""

_REHEARSALS = 48
_ID = re.compile(r"\b[0-9a-f]{6,40}\b")
_ESCAPED_BYTES = re.compile(r"(?:\\[0-3][0-7][0-7])+")
_LIKE_A_SECRET = re.compile(r"(?=[\w+/-]*\d)[\w+/-]{8,}|[\w+/-]{16,}")


def file_refused(versions: Sequence[Version], cause: str, remedy: str, code: Code) -> FileRefused:
    paths = list(dict.fromkeys(visible(version.path) for version in versions))
    names = ", ".join(paths[:5]) + (f" and {len(paths) - 5} more" if len(paths) > 5 else "")
    return FileRefused([version.key for version in versions], f"it refuses {names}: {cause}", remedy, code)


class Inquiry:
    """Into one rejected push, which brought `versions` to a host whose `main` is `head`."""

    def __init__(
        self,
        rejection: Rejected,
        versions: Sequence[Version],
        backlog: Backlog,
        head: str | None,
        rehearse: Rehearse,
        notes: Cache[HostNotes],
    ) -> None:
        self._rejection, self._backlog, self._head = rejection, backlog, head
        self._rehearse, self._notes = rehearse, notes
        unique = {version.key: version for version in versions}.values()
        self._versions = [each for each in unique if backlog.entry_at(head, each.path) != each.entry]
        self._left = _REHEARSALS

    def result(self) -> SyncdError:
        """FileRefused; TooLarge if the host takes the same files a few at a time; or else the rejection itself."""
        named, is_sure = self._named()
        if named and is_sure:
            return self._refusal(named)
        if not (named or self._rejection.is_about_files or self._rejection.answer is failures.HOOK):
            return self._rejection  # a rule that is known, and is about no file
        notes = self._notes.read()
        known = [version for version in self._versions if version.key in notes.refused]
        if known and self._is_refused(known[:1]):
            return self._refusal(known)
        digest = hashlib.sha256(repr([self._head, *(each.key for each in self._versions)]).encode()).hexdigest()
        if not self._versions or digest == notes.unexplained:
            return self._rejection
        try:
            can_rehearse = self._rehearse(self._backlog.draft(self._head, (), [self._head]))
        except Rejected as other:
            if other.said[-1] == self._rejection.said[-1] and not self._rejection.is_about_files:
                return self._rejection  # it says the same of a commit that changes nothing
            can_rehearse = False
        if not can_rehearse:
            # The oldest of each file, since a later one may have been mended. If it has not, it is named next time.
            oldest = {version.path: version for version in reversed(named)}
            return self._refusal(list(oldest.values())) if named else self._rejection
        try:
            found = self._refused_among(named[: _REHEARSALS // 4]) or self._search(self._versions)
        except TooLarge as error:
            self._notes.update(unexplained=digest)
            return error
        if not found:
            self._notes.update(unexplained=digest)
            return self._rejection
        paths = {version.path for version in found}
        found += self._refused_among([each for each in self._versions if each.path in paths and each not in found])
        kept = [key for key in notes.refused if key not in {version.key for version in known}]
        self._notes.update(refused=kept[-1000:] + [version.key for version in found])
        return self._refusal(found)

    def _named(self) -> tuple[list[Version], bool]:
        """The versions that the host's words point at, and whether there is no need to try them."""
        rejection, versions = self._rejection, self._versions
        lines = [_ESCAPED_BYTES.sub(_unescaped, line) for line in rejection.said]
        text = "\n".join(lines)
        ids = set(_ID.findall(text))
        starts = {each[:7] for each in ids}
        by_id = [
            version
            for version in versions
            if version.entry.sha[:7] in starts and any(map(version.entry.sha.startswith, ids))
        ]
        if "gitmodulesSymlink" in text:
            by_id += [each for each in versions if each.entry.mode == LINK and _is_gitmodules(each.path)]
        if by_id:
            return by_id, rejection.is_about_files
        named: list[Version] = []
        is_sure = rejection.is_about_files
        paths = {version.path for version in versions if version.path in text}
        commit = None
        for line in lines:
            words = tuple(_ID.findall(line))
            commit = next((step.commit for step in self._backlog.steps if step.commit.startswith(words)), commit)
            for path in _paths_in(line, paths):
                found = self._meant([version for version in versions if version.path == path], commit, line)
                is_sure = is_sure and (len(found) == 1 or rejection.answer is failures.LARGE_FILE)
                named += found
        return list(dict.fromkeys(named)), is_sure

    def _meant(self, versions: list[Version], commit: str | None, line: str) -> list[Version]:
        """Of the versions of one file."""
        if self._rejection.answer is failures.LARGE_FILE:
            limit = failures.limit_in(line)
            too_large = [version for version in versions if limit is not None and version.size > limit]
            return too_large or [max(versions, key=lambda version: version.size)]
        return [each for each in versions if self._backlog.entry_at(commit, each.path) == each.entry] or versions

    def _refused_among(self, versions: Sequence[Version]) -> list[Version]:
        return [version for version in versions if self._is_refused([version])]

    def _search(self, versions: Sequence[Version]) -> list[Version]:
        """Halves them until one is left. Raises TooLarge if they are refused together, and taken in halves."""
        is_refused = self._is_refused(versions)
        if is_refused is False or len(versions) == 1:
            return list(versions) if is_refused else []
        middle = len(versions) // 2
        found = self._search(versions[:middle]) or self._search(versions[middle:])
        if is_refused and not found and self._left:
            problem = self._rejection.problem
            raise TooLarge(problem.code, problem.message, problem.remedy)
        return found

    def _is_refused(self, versions: Sequence[Version]) -> bool | None:
        """None if they are too large to try at once. When the rehearsals are used up, nothing more is refused."""
        if not self._left:
            return False
        self._left -= 1
        layers: dict[int, list[Version]] = {}
        seen: Counter[str] = Counter()
        for version in versions:
            layers.setdefault(seen[version.path], []).append(version)
            seen[version.path] += 1
        commit = self._head
        for layer in layers.values():
            commit = self._backlog.draft(commit, layer, [commit])
        assert commit
        try:
            self._rehearse(commit)
        except Rejected:
            return True
        except (TooLarge, HungUp):
            return None
        return False

    def _refusal(self, versions: Sequence[Version]) -> FileRefused:
        """A hook may print the line that it objects to, so what it repeats of the files is left out."""
        rejection, local = self._rejection, self._backlog.local
        words = set(_LIKE_A_SECRET.findall(" ".join(rejection.said)[:10_000]))
        words = {word for word in words if not any(word in version.path for version in versions)}
        contents = local.read_many([each.entry.sha for each in versions if words and 0 < each.size < 16 << 20])
        hidden = {word for content in contents for word in words if word.encode() in content}
        answer = rejection.answer if rejection.is_about_files else failures.HOOK
        remedy = answer.remedy if rejection.is_about_files else "change the file, or lift the server's rule"
        quoted = rejection.quoted(sorted(hidden, key=len, reverse=True))
        return file_refused(versions, f"{answer.cause} ({quoted})", remedy, answer.code)


def _is_gitmodules(path: str) -> bool:
    return path.rpartition("/")[2].lower() == ".gitmodules"


def _unescaped(match: re.Match[str]) -> str:
    """git prints in octal what is not ASCII in a name."""
    return bytes(int(digits, 8) for digits in match[0].split("\\")[1:]).decode("utf-8", "surrogateescape")


def _paths_in(line: str, paths: set[str]) -> list[str]:
    found = [path for path in paths if path in line]
    found = [path for path in found if re.search(rf"(?<![\w./-]){re.escape(path)}(?![\w/-]|\.\w)", line)]
    return [path for path in found if not any(path != other and path in other for other in found)]
