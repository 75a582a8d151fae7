"""Puts the gate into a repository's hooks, beside whatever is there, and takes it out again."""

from __future__ import annotations

import contextlib
import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path

from syncd import durable, git
from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.places import Places
from syncd.system import system

_SHEBANG = b"#!/bin/sh\n"
_KEPT = ".before-syncd"
_BLOCK = re.compile(rb"(?ms)^# >>> syncd >>>\r?$.*?^# <<< syncd <<<\r?\n")  # git may check a tracked hook out with CRLF
_SHELL_SCRIPT = re.compile(rb"#! ?\S*/(?:env +)?(?:ba|da|z|k)?sh(?: [^\r\n]*)?\n(?=\s*\S)")

# The subshell keeps these variables from the rest of a shared hook. Editors and servers often run git with a PATH
# that lacks the folder into which pipx installs.
_TEMPLATE = """\
# >>> syncd >>>
# Stops a {event} that breaks a SKILL.md or holds a secret. Undo with: syncd hooks uninstall git
(
  {prepare}syncd=$(command -v syncd) || syncd="${{HOME:-}}/.local/bin/syncd"
  if [ ! -x "$syncd" ]; then
    echo "This repository checks each {event} with syncd, which is not {missing}." >&2
    echo "Install it with: pipx install <path or git URL of the syncd checkout>" >&2
    exit 1
  fi
  {feed}"$syncd" validate {option} || exit 1
  earlier="$(dirname "$0")/{name}{kept}"
  if [ -x "$earlier" ]; then {feed}"$earlier" "$@"; fi
) || exit
# <<< syncd <<<
"""
_BLOCKS = {
    "pre-commit": {"event": "commit", "option": "--staged", "missing": "on your PATH", "prepare": "", "feed": ""},
    "pre-receive": {
        "event": "push",
        "option": "--pre-receive",
        "missing": "on the server's PATH",
        "prepare": "updates=$(cat)\n  ",
        "feed": "printf '%s\\n' \"$updates\" | ",
    },
}


def script(name: str) -> bytes:
    """A whole hook, as the files in hooks/ have it."""
    return _SHEBANG + _block(name)


def install(folder: Path, places: Places) -> list[str]:
    hook, shared = _locate(folder, places)
    shown = places.tilde(hook)
    old = hook.read_bytes() if hook.is_file() else b""
    lines = [f"Installed the {hook.name} hook in {shown}"]
    if _BLOCK.search(old):
        new = _BLOCK.sub(lambda _: _block(hook.name), old, count=1)
        if system.is_link(hook) or (new == old and os.access(hook, os.X_OK)):
            lines = [f"The {hook.name} hook is already installed in {shown}"]
        else:
            _write(hook, new, _mode(hook) | 0o111)
    elif shebang := _can_share(hook, old):
        # Hook managers read the script's own name, so it stays in place. The gate goes first, as it may end in `exec`.
        _write(hook, shebang + _block(hook.name) + old[len(shebang) :], _mode(hook))
        lines.append("The commands that it already had run after the check")
    else:
        if os.path.lexists(hook):
            lines.append(f"The hook that was there is now {_set_aside(hook).name}, and runs after the check")
        hook.parent.mkdir(parents=True, exist_ok=True)
        _write(hook, script(hook.name), 0o755)
    if shared:
        lines.append("core.hooksPath names that folder, so every repository that uses it gets the check")
    if not finds_syncd(places):
        lines.append("syncd is not on PATH, so the hook will not find it: add its folder to PATH")
    return lines


def finds_syncd(places: Places) -> bool:
    """Whether a hook would."""
    return bool(system.find_program("syncd", f"{places.env.get('PATH', '')}{os.pathsep}{places.home / '.local/bin'}"))


def installed(folders: Iterable[Path], places: Places) -> dict[Path, Path]:
    """syncd's pre-commit hooks in the repositories around these folders, each with a folder that uses it."""
    found: dict[Path, Path] = {}
    for folder in filter(os.path.isdir, folders):
        with contextlib.suppress(SyncdError, OSError):
            hook, _ = _locate(folder, places)
            if hook.name == "pre-commit" and _BLOCK.search(hook.read_bytes()):
                found.setdefault(hook.resolve(), folder)
    return found


def uninstall(folder: Path, places: Places) -> list[str]:
    hook, _ = _locate(folder, places)
    shown, kept = places.tilde(hook), hook.with_name(hook.name + _KEPT)
    rest, found = _BLOCK.subn(b"", hook.read_bytes() if hook.is_file() else b"")
    if not found:
        return [f"syncd has no hook in {shown}"]
    lines = [f"Removed syncd's {hook.name} hook from {shown}"]
    if rest.replace(b"\r", b"") != _SHEBANG:
        _write(hook.resolve(), rest, _mode(hook))
        if os.path.lexists(kept):
            lines.append(f"It has other commands now, so {kept.name} was not moved back and no longer runs")
    elif os.path.lexists(kept):
        system.replace(kept, hook)
        lines.append("The earlier hook is back in its place")
    else:
        system.remove(hook)
    return lines


def _block(name: str) -> bytes:
    return _TEMPLATE.format(name=name, kept=_KEPT, **_BLOCKS[name]).encode()


def _locate(folder: Path, places: Places) -> tuple[Path, bool]:
    """The hook's path, and whether its folder lies outside this repository."""
    questions = ("--is-bare-repository", "--git-common-dir", "--git-path", "hooks", "--show-cdup")
    result = git.run("rev-parse", *questions, env=places.env, cwd=folder)
    if result.code:
        message = "this is not a git repository" if "not a git repository" in result.err else result.err.strip()
        raise SyncdError(Code.NOT_A_REPOSITORY, message, "run the command inside the repository to guard", str(folder))
    bare, *answers = result.text.split("\n")
    common, hooks, top = ((folder / answer).resolve() for answer in [*answers, ""][:3])
    if hooks.exists() and not hooks.is_dir():
        message = "core.hooksPath is not a folder, which switches hooks off"
        raise SyncdError(Code.HOOKS_OFF, message, "run `git config --unset core.hooksPath`", str(hooks))
    name = "pre-receive" if bare == "true" else "pre-commit"
    return hooks / name, not (hooks.is_relative_to(common) or hooks.is_relative_to(top))


def _can_share(hook: Path, old: bytes) -> bytes | None:
    """The shebang of a hook that the gate can be added to. Two pre-receive scripts cannot share standard input."""
    match = _SHELL_SCRIPT.match(old)
    usable = hook.name == "pre-commit" and not system.is_link(hook) and os.access(hook, os.X_OK)
    return match[0] if match and usable else None


def _set_aside(hook: Path) -> Path:
    kept = hook.with_name(hook.name + _KEPT)
    if os.path.lexists(kept):
        message = f"both {hook.name} and {kept.name} exist, and neither is syncd's"
        raise SyncdError(Code.HOOK_IN_THE_WAY, message, "merge them or delete one, then try again", str(hook.parent))
    system.rename(hook, kept)
    return kept


def _mode(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode)


def _write(path: Path, data: bytes, mode: int) -> None:
    durable.write(path, data, mode)
    path.chmod(mode)
