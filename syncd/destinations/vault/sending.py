"""Sends a record in parts that the host takes, and keeps one that did not get there for the next try."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from syncd.codes import Code
from syncd.destinations.base import Context, FileRefused, Overtaken, TooLarge
from syncd.destinations.vault import chain, commits
from syncd.destinations.vault.accepted import Tip
from syncd.destinations.vault.boxes import BLOCK
from syncd.destinations.vault.carrier import Carrier
from syncd.destinations.vault.keyring import Keyring
from syncd.errors import SyncdError
from syncd.state.file import Cache
from syncd.store.commits import descends, read_commit

_SMALLEST_PART = 16 * BLOCK


@dataclass(frozen=True)
class _Unsent:
    record: Tip | None = None


class Sender:
    """Sealing never gives the same bytes twice, so a record that was sealed anew would undo what a push had sent."""

    def __init__(self, context: Context, carrier: Carrier) -> None:
        self._local, self._cipher, self._plain = context.local, carrier.cipher, carrier.plain
        self._unsent = Cache(carrier.folder / "unsent", _Unsent)

    def unsent(self, tip: Tip | None, head: str, keyring: Keyring) -> Tip | None:
        """The record of an earlier try, if it follows `tip`, has these keys, and is a step towards `head`."""
        record, cipher = self._unsent.read().record, self._cipher
        if not record or keyring.newer or not cipher.has(record.commit):
            return None
        fits = (
            read_commit(cipher, record.commit).parents == ((tip.commit,) if tip else ())
            and commits.wrappings_at(cipher, record.commit) == keyring.wrappings
            and descends(self._local, head, record.head)
        )
        return record if fits else None

    def send(self, record: Tip | None, seal: Callable[[int], Tip]) -> Tip:
        """Returns the record that arrived. `seal` makes one, with parts of a given size."""
        record = record or seal(chain.PART)
        while True:
            try:
                self._plain.push(record.commit)
            except Overtaken:
                raise
            except SyncdError as error:
                part = commits.part_size(self._cipher, record.commit)
                if not isinstance(error, FileRefused | TooLarge) or part <= _SMALLEST_PART:
                    self._unsent.write(_Unsent(record))
                    raise
                record = seal(max(part // 4 // BLOCK * BLOCK, _SMALLEST_PART))
            else:
                self._unsent.remove()
                return record


def record_refused(error: FileRefused | TooLarge) -> SyncdError:
    """What the host refused is ciphertext, so no file of the user's is to blame."""
    cause = error.problem.message.partition(": ")[2] if isinstance(error, FileRefused) else error.problem.message
    return SyncdError(
        Code.PUSH_TOO_LARGE if error.code == Code.FILE_REFUSED else Code(error.code),
        "it refuses encrypted data even in small parts: " + re.sub(r"\bpart-[0-9]{4,}", "a part", cause),
        "raise the host's limit or lift its rule; changes stay saved here",
    )
