"""Keeps credentials out of the names that syncd records. Every command comes by here, so the scanner loads late."""

from __future__ import annotations

from functools import lru_cache

_SHORTEST_SECRET = 20
"""But for a password in a URL, which is no name."""


@lru_cache(256)
def secret_in_name(name: str) -> str | None:
    """The kind of credential in one part of a path, if there is one."""
    if len(name) < _SHORTEST_SECRET or not name.strip("abcdefghijklmnopqrstuvwxyz_-."):
        return None
    from syncd.checks.secrets import find_secrets

    return next((secret.kind for secret in find_secrets(name.encode("utf-8", "surrogatepass"), "")), None)


def redact_name(name: str) -> str:
    """For a machine, a project or a place."""
    if not any(map(secret_in_name, name.split("/"))):
        return name
    from syncd.checks.secrets import redact

    return redact(name)
