"""Turns what git and ssh print into a cause and a remedy."""

from __future__ import annotations

import re

from syncd.codes import Code
from syncd.destinations.base import Overtaken
from syncd.errors import SyncdError
from syncd.text import shorten

_OFFLINE = "check the network and the address; changes are saved here and go out on the next try"
_KNOWN = (
    (
        "REMOTE HOST IDENTIFICATION HAS CHANGED",
        Code.HOST_KEY_CHANGED,
        "the server's SSH host key has changed",
        "find out why; if it is expected, remove the old key with `ssh-keygen -R HOST` and connect once with ssh",
    ),
    (
        "Host key verification failed",
        Code.HOST_KEY_UNKNOWN,
        "the server's SSH host key is not known",
        "connect once with ssh, check the fingerprint and accept it",
    ),
    (
        r"Permission denied \(|Too many authentication failures",
        Code.SSH_AUTH,
        "the server refused this machine's SSH key (authentication failed)",
        "add the public key to the server, and load the private key with `ssh-add` if it has a passphrase",
    ),
    (
        "Authentication failed|could not read (Username|Password)|returned error: 40[13]|Access denied",
        Code.CREDENTIALS,
        "authentication failed: the server refused the credentials, or git has none for it",
        "store a valid password or token in a git credential helper",
    ),
    (
        "No space left|Out of diskspace|quota exceeded",
        Code.DISK_FULL,
        "the disk is full",
        "free some space here or at the destination",
    ),
    (
        "currently checked out",
        Code.NOT_BARE,
        "it is a repository with a work tree, which git does not push to",
        "use a bare repository (`git init --bare`)",
    ),
    (
        "hook declined|protected branch|push declined",
        Code.PUSH_REFUSED,
        "a hook on the server refused the push",
        "meet or lift the server's rule; changes stay saved here",
    ),
    (
        r"corrupt|bad object|bad tree|unable to read|inflate|is empty|missing (blob|tree|commit)|not our ref"
        r"|did not send all necessary|does not match index|wrong index|bad packed|invalid sha1 pointer|hash mismatch",
        Code.DAMAGED,
        "its repository is damaged",
        "put an empty repository in its place, then run `syncd sync --republish`",
    ),
    (
        "does not appear to be a git repository|not a git repository|[Rr]epository .*not found|returned error: 404",
        Code.NOT_FOUND,
        "there is no repository at that address",
        "check the address, and that the disk is mounted or the repository exists",
    ),
    (
        "SSL certificate|certificate verif",
        Code.CERTIFICATE,
        "the server's TLS certificate is not trusted",
        "check the address, the clock and git's `http.sslCAInfo`",
    ),
    (
        "Could not resolve|Connection (refused|reset|closed|timed out)|Failed to connect|unreachable|No route to host"
        "|Couldn't connect|Empty reply|returned error: 5|kex_exchange",
        Code.UNREACHABLE,
        "the server cannot be reached",
        _OFFLINE,
    ),
    (
        "Permission denied|insufficient permission|unable to create temporary|Read-only file system|[Pp]ermission to",
        Code.NOT_WRITABLE,
        "this user may not write to it",
        "check its owner and permissions",
    ),
)
_RACE = r"\((fetch first|non-fast-forward|failed to update ref|incorrect old value provided|reference already exists)\)"
_NOISE = re.compile(r"\d+% \(|objects: \d|^(remote: )?Total \d|^Delta compression|^To |^hint:|^Done$|^remote:\s*$")


def explain(printed: str) -> SyncdError:
    if re.search(_RACE, printed) and not re.search("No space left|Permission denied", printed):
        return Overtaken()
    lines = [line.strip() for line in re.split("[\r\n]", printed) if line.strip() and not _NOISE.search(line.strip())]
    for pattern, code, cause, remedy in _KNOWN:
        if found := [line for line in lines if re.search(pattern, line)]:
            said = [line for line in lines if line.startswith("remote:")] if code is Code.PUSH_REFUSED else []
            return SyncdError(code, f"{cause} ({shorten(' '.join(said) or found[0], 200)})", remedy)
    return SyncdError(Code.GIT_FAILED, f"git failed ({shorten(' '.join(lines), 300)})", _OFFLINE)
