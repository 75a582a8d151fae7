"""Turns what git, ssh and the hosts print into a cause and a remedy."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from syncd.codes import Code
from syncd.destinations.base import Overtaken, TooLarge
from syncd.errors import SyncdError
from syncd.text import shorten, visible


class Answer(NamedTuple):
    pattern: str
    code: Code
    cause: str
    remedy: str


class Rejected(SyncdError):
    """The host has read a push and turned it down, perhaps for a file in it."""

    def __init__(self, answer: Answer, said: Sequence[str]) -> None:
        self.answer, self.said = answer, said
        self.is_about_files = answer in (SECRET, LARGE_FILE, _FSCK)
        """Whether the words are known to be a host's own, for a file."""
        code = answer.code if self.is_about_files else Code.PUSH_REFUSED
        super().__init__(code, f"{answer.cause} ({self.quoted()})", answer.remedy)

    def quoted(self, hidden: Iterable[str] = ()) -> str:
        """A scanner's report is not quoted, only its places and links: it may show a secret that syncd cannot spot."""
        text = "\n".join(self.said)
        if self.answer is SECRET:
            places = [quote([place]) for place in dict.fromkeys(_PLACE.findall(text))]
            links = [f"to allow it: {link}" for link in dict.fromkeys(_UNBLOCK.findall(text))]
            return "; ".join(places[:5] + links[:5]) or "it does not say where"
        for word in hidden:
            text = text.replace(word, "[redacted]")
        return quote(text.split("\n"))


class HungUp(SyncdError):
    """The connection ended while a pack was on its way, which is all that some hosts say of one that is too large."""


_OFFLINE = "check the network and the address; changes are saved here and go out on the next try"
_STAY = "; changes stay saved here"
_NEW_TOKEN = "make a new access token on the host, and store it in a git credential helper"

SECRET = Answer(
    "Push cannot contain secrets|GH009|Secrets detected in code changes|Secret push protection found",
    Code.PUSH_REFUSED,
    "the host's push protection found a secret",
    "take the secret out of the file and revoke it, or allow it on the host",
)
LARGE_FILE = Answer(
    r"GH001|exceeds GitHub's file size limit|is larger than the allowed size|(blobs|files) which exceed the",
    Code.PUSH_REFUSED,
    "the host takes no file that large",
    "delete or shrink the file, or raise the host's limit",
)
HOOK = Answer(
    "hook declined|protected branch|push declined",
    Code.PUSH_REFUSED,
    "a hook on the server refused the push",
    "meet or lift the server's rule" + _STAY,
)
_FSCK = Answer(
    r"^remote: .*fsck error in pack|^remote: (error|fatal): object [0-9a-f]{40}: [a-z]\w+: ",
    Code.FILE_REFUSED,
    "the host's check of git objects (`receive.fsckObjects`) refused the push",
    "delete or rename the file, or relax that check on the host",
)
_TOO_LARGE = Answer(
    r"(?i)pack exceeds maximum allowed size|(HTTP|returned error:|HTTP code =) 413|Entity Too Large"
    r"|\b(push|pack) (size )?(is )?(too (large|big)|exceeds)|max(imum)? push size",
    Code.PUSH_TOO_LARGE,
    "the host takes no push that large",
    "raise the limit on the host or its proxy (`receive.maxInputSize`, `client_max_body_size`)" + _STAY,
)
_DISK_FULL = Answer(
    "No space left|Out of diskspace|Disk quota exceeded",
    Code.DISK_FULL,
    "the disk is full",
    "free some space here or at the destination",
)
# A host gives these before it reads a push, or through its hook.
_OF_THE_ACCOUNT = (
    Answer(
        r"(?i)(repo|repository|project)\b.* (is|was|has been) archived|archived (project|repo)",
        Code.ARCHIVED,
        "the repository is archived, so it takes no push",
        "unarchive it in the host's settings, or go to another with `syncd move NEW_REMOTE`",
    ),
    Answer(
        r"(?i)(above|over) (its|the) (size|data|storage) (quota|limit)|quota (exceeded|has been)|over quota"
        r"|(repository|namespace|project)\b.* (exceed|reach)\w* .*(size|storage)|repository size limit"
        r"|exceeded (its|their) user limit",
        Code.OVER_QUOTA,
        "the repository or its account is over the host's quota",
        "free some space or raise the quota on the host, or go to another with `syncd move NEW_REMOTE`",
    ),
    Answer(
        r"(?i)(HTTP|returned error:) 429|Too Many Requests|rate.limit(ed| exceeded| reached)|exceeded .*rate limit"
        r"|Too many failed authentication",
        Code.RATE_LIMITED,
        "the host is limiting how often it may be asked",
        "wait a while; changes are saved here and go out on a later try",
    ),
    Answer(
        r"(?i)key\b.* (marked as read.only|is read.only|does not have write access)|Deploy Key: .* not authorized to w",
        Code.NOT_WRITABLE,
        "this machine's deploy key may only read",
        "add the key to the repository again, with write access",
    ),
    Answer(
        r"(?i)(repository|instance)\b.* read.only(?! file system)|read.only (GitLab )?instance",
        Code.READ_ONLY,
        "the repository is read-only: it is a mirror, or under maintenance",
        "if that lasts, make it writable on the host, or go to another with `syncd move NEW_REMOTE`",
    ),
)
_RULES = (
    Answer(
        "(?i)verified signatures|must be signed|unverified commit|unsigned commit|commits? (is|are) not signed",
        Code.PUSH_REFUSED,
        "the host wants signed commits, and syncd does not sign",
        "lift that rule for this repository" + _STAY,
    ),
    Answer(
        r"(?i)GH007|(author|committer)('s)? e-?mail|(author|committer) '.*' is not a member"
        "|can(not| only) push commits",
        Code.PUSH_REFUSED,
        "the host has a rule on the e-mail address of commits",
        "let it take `syncd@localhost`, or lift that rule for this repository" + _STAY,
    ),
    Answer(
        "(?i)commit message (does not follow|contains the forbidden|must)",
        Code.PUSH_REFUSED,
        "the host has a rule on commit messages",
        "lift that rule for this repository" + _STAY,
    ),
    Answer(
        "(?i)must not contain merge commits",
        Code.PUSH_REFUSED,
        "the host wants a linear history, and syncd merges the work of machines",
        "lift that rule for `main`" + _STAY,
    ),
    Answer(
        "(?i)through (a )?(pull|merge) requests?",
        Code.PUSH_REFUSED,
        "the host takes changes to `main` only by pull request",
        "lift that rule for `main`, or let this account bypass it" + _STAY,
    ),
    Answer(
        "(?i)GH006|protected (branch|ref)|Permission denied to update branch|required status check",
        Code.PUSH_REFUSED,
        "`main` is a protected branch",
        "let this account push to `main` in the host's branch settings" + _STAY,
    ),
)
_OF_THE_WAY = (
    Answer(
        "REMOTE HOST IDENTIFICATION HAS CHANGED",
        Code.HOST_KEY_CHANGED,
        "the server's SSH host key has changed",
        "find out why; if it is expected, remove the old key with `ssh-keygen -R HOST` and connect once with ssh",
    ),
    Answer(
        "Host key verification failed",
        Code.HOST_KEY_UNKNOWN,
        "the server's SSH host key is not known",
        "connect once with ssh, check the fingerprint and accept it",
    ),
    Answer(
        r"Permission denied \(|Too many authentication failures",
        Code.SSH_AUTH,
        "the server refused this machine's SSH key (authentication failed)",
        "add the public key to the server, and load the private key with `ssh-add` if it has a passphrase",
    ),
    Answer(
        "SAML SSO|SSO sign-in",
        Code.CREDENTIALS,
        "the organization wants single sign-on for this token or key",
        "authorize the token or key for that organization in the host's settings",
    ),
    Answer(
        "(?i)password authentication (was removed|is not supported)|passwords are deprecated"
        "|stopped supporting account passwords",
        Code.CREDENTIALS,
        "authentication failed: the host takes no password, and got no valid token",
        _NEW_TOKEN,
    ),
    Answer(
        "(?i)(token|key|password|credentials) (has |have |is |are )?(incorrect or have )?expired|incorrect, expired",
        Code.CREDENTIALS,
        "authentication failed: the token or key has expired, or is wrong",
        "make a new one on the host; store a token in a git credential helper",
    ),
    Answer(
        "Push to create is not enabled",
        Code.NOT_FOUND,
        "there is no repository at that address, and the host makes none for a push",
        "check the address, or create an empty private repository there",
    ),
    Answer(
        r"Write access to repository not granted|not allowed to (push|upload) code|Permission to \S+ denied"
        "|[Uu]ser permission denied for writing|is not authorized to write",
        Code.NOT_WRITABLE,
        "this account or token may not write to it",
        "give it write access to the repository on the host",
    ),
    Answer(
        "^remote: Forbidden$|required privilege scopes",
        Code.CREDENTIALS,
        "the token lacks a scope that this needs",
        "store a token that may read and write repositories in a git credential helper",
    ),
    Answer(
        "Authentication failed|could not read (Username|Password)|returned error: 40[13]|Access denied",
        Code.CREDENTIALS,
        "authentication failed: the server refused the credentials, or git has none for it",
        "store a valid password or token in a git credential helper",
    ),
    Answer(
        "currently checked out",
        Code.NOT_BARE,
        "it is a repository with a work tree, which git does not push to",
        "use a bare repository (`git init --bare`)",
    ),
    Answer(
        r"corrupt|bad object|bad tree|unable to read|inflate|is empty|missing (blob|tree|commit)|not our ref"
        r"|did not send all necessary|does not match index|wrong index|bad packed|invalid sha1 pointer|hash mismatch",
        Code.DAMAGED,
        "its repository is damaged",
        "put an empty repository in its place, then run `syncd sync --republish`",
    ),
    Answer(
        "does not appear to be a git repository|not a git repository|[Rr]epository .*not found|returned error: 404"
        "|Cannot find repository|you were looking for could not be found|[Rr]epository does not exist",
        Code.NOT_FOUND,
        "there is no repository at that address",
        "check the address, and that the disk is mounted or the repository exists",
    ),
    Answer(
        "SSL certificate|certificate verif",
        Code.CERTIFICATE,
        "the server's TLS certificate is not trusted",
        "check the address, the clock and git's `http.sslCAInfo`",
    ),
    Answer(
        "Could not resolve|Connection (refused|reset|closed|timed out)|Failed to connect|unreachable|No route to host"
        "|Couldn't connect|Empty reply|returned error: 5|kex_exchange",
        Code.UNREACHABLE,
        "the server cannot be reached",
        _OFFLINE,
    ),
    Answer(
        "Permission denied|insufficient permission|unable to create temporary|Read-only file system|[Pp]ermission to",
        Code.NOT_WRITABLE,
        "this user may not write to it",
        "check its owner and permissions",
    ),
)
_RACE = (
    r"\((fetch first|stale info|non-fast-forward|failed to update refs?|incorrect old value provided)\)"
    r"|\(reference already exists\)|cannot lock ref .*(is at \w+ but expected|reference already exists)"
)
_DENIED = r"\[remote rejected\].*(hidden ref|funny ref|refusing to|denied|prohibited|not permitted)"
_HUNG_UP = r"hung up unexpectedly|unexpected disconnect|RPC failed|Broken pipe|died of signal 13|unpacker error"
_NOISE = re.compile(
    r"\d+% \(|objects: \d|^(remote: )?Total \d|^Delta compression|^To |^hint:|^Done$|^remote:[\s=*-]*$"
    r"|^remote: warning: (object |.*recommended maximum file size)|^Everything up-to-date"
)
_MOST_LINES = 400
_PLACE = re.compile(r"^(?:path: |-- )(.+?:\d+)", re.MULTILINE)
_UNBLOCK = re.compile(r"https://[\w.:/-]{1,200}/unblock-secret/\w{1,60}", re.ASCII)


def explain(printed: str) -> SyncdError:
    if re.search(_RACE, printed) and not re.search("No space left|Permission denied", printed):
        return Overtaken()
    lines = [line.strip()[:2000] for line in re.split("[\r\n]", printed)]
    lines = [line for line in lines if line and not _NOISE.search(line)]
    del lines[_MOST_LINES // 2 : -_MOST_LINES // 2]
    said = [line.removeprefix("remote:").strip() for line in lines if line.startswith("remote:")]

    def matching(answer: Answer) -> list[str]:
        return [line for line in lines if re.search(answer.pattern, line)]

    def error(answer: Answer, quoted: list[str], kind: type[SyncdError] = SyncdError) -> SyncdError:
        return kind(answer.code, f"{answer.cause} ({quote(quoted)})", answer.remedy)

    if found := matching(_DISK_FULL):
        return error(_DISK_FULL, found[:1])
    if declined := matching(HOOK):
        # A hook's words are free text and may name any file, so they are never read as git's own.
        said = said or [declined[0].rpartition("\t")[2]]
        known = (SECRET, LARGE_FILE, *_OF_THE_ACCOUNT, *_RULES, _TOO_LARGE)
        answer = next(filter(matching, known), HOOK)
        if answer is _TOO_LARGE:
            return error(answer._replace(code=Code.PUSH_REFUSED), said, TooLarge)
        return Rejected(answer, said)
    if matching(_FSCK):
        return Rejected(_FSCK, said)
    kind = HungUp if "Writing objects" in printed and re.search(_HUNG_UP, printed) else SyncdError
    for answer in (*_OF_THE_ACCOUNT, _TOO_LARGE, *_OF_THE_WAY):
        if found := matching(answer):
            kinds = {Code.PUSH_TOO_LARGE: TooLarge, Code.UNREACHABLE: kind}
            return error(answer, found[:1], kinds.get(answer.code, SyncdError))
    if found := [line.rpartition("\t")[2] for line in lines if re.search(_DENIED, line)]:
        return Rejected(next(filter(matching, _RULES), HOOK), said + found[:1])
    return kind(Code.GIT_FAILED, f"git failed ({quote(lines)})", _OFFLINE)


def quote(lines: Iterable[str]) -> str:
    """A host's words, made safe to show."""
    from syncd.checks.secrets import redact

    return shorten(visible(" ".join(redact("\n".join(lines)).replace("\t", " ").split("\n"))), 500)


def limit_in(text: str) -> int | None:
    """The size limit that a host states, in bytes."""
    found = re.search(r"(?:limit of |allowed size of |allowed size \(|exceed the )(\d+(?:\.\d+)?) ?([KMG])i?B", text)
    return int(float(found[1][:20]) * 1024 ** ("KMG".index(found[2]) + 1)) if found else None
