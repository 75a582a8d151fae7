"""The one serialiser.

It uses the standard library. msgspec takes 11 ms to import, a sixth of a short command, and its writer refuses the
names of files that are not UTF-8.
"""

from __future__ import annotations

import binascii
import dataclasses
import datetime
import json
from pathlib import PurePath

from syncd.api._shared import without_passwords
from syncd.errors import SyncdError, problem_of


def to_json(result: object) -> str:
    """A result, or the error that an operation raised, as the one line that `--json` prints."""
    return json.dumps(result, default=_plain)


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value):
        return {
            field.metadata.get("name", field.name): getattr(value, field.name)
            for field in dataclasses.fields(value)
            if not (field.metadata.get("optional") and getattr(value, field.name) is None)
        }
    if isinstance(value, PurePath | datetime.date):
        return str(value)
    if isinstance(value, bytes):
        return binascii.b2a_base64(value, newline=False).decode()
    if isinstance(value, SyncdError | OSError):
        return {"error": without_passwords([problem_of(value)])[0]}
    raise TypeError(f"a {type(value).__name__} is not part of any result")
