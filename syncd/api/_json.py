"""The one serialiser."""

from __future__ import annotations

import dataclasses
import json
from pathlib import PurePath

from syncd.api._shared import without_passwords
from syncd.errors import SyncdError, problem_of


def to_json(result: object) -> str:
    """A result, or the error that an operation raised, as the one line that `--json` prints."""
    import msgspec

    if isinstance(result, SyncdError | OSError):
        result = {"error": without_passwords([problem_of(result)])[0]}
    elif dataclasses.is_dataclass(result):
        result = {
            field.metadata.get("name", field.name): getattr(result, field.name)
            for field in dataclasses.fields(result)
            if not (field.metadata.get("optional") and getattr(result, field.name) is None)
        }
    # The standard writer, because msgspec's refuses the names of files that are not UTF-8.
    return json.dumps(msgspec.to_builtins(result, enc_hook=_path_as_text))


def _path_as_text(value: object) -> str:
    if not isinstance(value, PurePath):
        raise TypeError(f"a {type(value).__name__} is not part of any result")
    return str(value)
