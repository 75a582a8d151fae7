"""The ways in which a vault refuses."""

from __future__ import annotations

from syncd.codes import Code
from syncd.errors import SyncdError


class Tampered(SyncdError):
    def __init__(self, cause: str) -> None:
        remedy = (
            "nothing was taken from it; use another copy, or put an empty repository in its place"
            " and run `syncd sync --republish` on a machine that has the history"
        )
        super().__init__(Code.TAMPERED, f"the vault is damaged or was tampered with: {cause}", remedy)


class Locked(SyncdError):
    def __init__(self, wrappings: bytes) -> None:
        message = "the vault's keys were changed on another machine; changes are still saved here"
        super().__init__(Code.LOCKED, message, "run `syncd key unlock` and enter the current passphrase")
        self.wrappings = wrappings


class NotEncrypted(SyncdError):
    def __init__(self) -> None:
        super().__init__(
            Code.NOT_ENCRYPTED,
            "it holds plaintext history where a vault was expected, so nothing is taken from it or sent to it",
            "a vault needs a repository that starts out empty (`syncd move NEW_REMOTE --encrypt`);"
            " if this one was a vault, find out who replaced it",
        )


class OtherVault(SyncdError):
    def __init__(self) -> None:
        super().__init__(
            Code.OTHER_VAULT,
            "it holds a record of another vault, so nothing is taken from it or sent to it",
            "check the address; if you made that vault, `syncd key unlock --other-vault` changes over to it",
        )


def newer_format(version: int) -> SyncdError:
    return SyncdError(
        Code.NEWER_FORMAT, f"the vault has format {version}, which this syncd cannot read", "upgrade syncd"
    )
