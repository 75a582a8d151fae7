"""`validate`: chooses the files, repairs them if asked, and judges them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from syncd.model import SKILL_FILE
from syncd.validate.judge import Selection
from syncd.validate.on_disk import read_policy, select_paths

if TYPE_CHECKING:
    from syncd.validate.fix import Fixed


def select(
    paths: Sequence[str], config: Path | None, *, staged: bool = False, pushed: Iterable[str] | None = None
) -> Iterator[Selection]:
    policy = read_policy(config) if config else None
    if pushed is None and not staged:
        return select_paths(paths or (".",), policy)
    from syncd.validate.in_git import select_pushed, select_staged

    return select_staged(paths, policy) if pushed is None else select_pushed(pushed, policy)


def overridden(selection: Selection, strict: bool | None, hosts: Sequence[str]) -> Selection:
    """What the caller says beats the config file."""
    policy = selection.policy
    policy = replace(policy, strict=policy.strict if strict is None else strict, hosts=tuple(hosts) or policy.hosts)
    return replace(selection, policy=policy)


def repair(paths: Sequence[str], config: Path | None, on_fixed: Callable[[Fixed], None]) -> list[str]:
    """Returns the paths as they are spelt after any renaming."""
    from syncd.validate.fix import fix

    renamed = {}
    for selection in select(paths, config):
        for path, fixed in fix(selection):
            if fixed.renamed_to:
                renamed[Path(path)] = str(Path(path).with_name(SKILL_FILE))
            on_fixed(fixed)
    return [renamed.get(Path(os.path.abspath(path)), path) for path in paths]
