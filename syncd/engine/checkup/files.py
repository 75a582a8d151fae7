"""The doctor's checks of the roots: what is not saved, and what an agent cannot use."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from syncd.checks.conflicted_copies import conflicted_copy_notes
from syncd.checks.skill import error_for, explained, is_skill_file
from syncd.codes import Code
from syncd.engine.checkup.result import Checkup
from syncd.engine.prepare import unsaved_from
from syncd.files.access import unwritable
from syncd.files.contents import read_or_none
from syncd.files.layout import Placed
from syncd.files.limits import over_read_limit
from syncd.files.readers import Readers
from syncd.hosts.left_out import is_bare_repository
from syncd.model import Problem
from syncd.places import current_folder
from syncd.roots.aliases import aliases_here
from syncd.roots.discover import undiscovered
from syncd.roots.given import Given
from syncd.roots.uncovered import MANY, uncovered_notes
from syncd.sync.plugins import missing_notes
from syncd.sync.report import NOTHING, conflict_notes
from syncd.system import shell, system
from syncd.text import count
from syncd.validate.judge import skills_by_folder
from syncd.workspace import Workspace

_FEW = 5


def examine_roots(findings: Checkup, workspace: Workspace) -> None:
    """What can be told without the store."""
    findings.problems += filter(None, map(unwritable, workspace.layout.roots))
    for placed in (placed for placed in workspace.layout.roots if is_bare_repository(placed.real)):
        message = "it is a bare git repository, which syncing file by file can damage"
        remedy = f"run `syncd remove {shell.quote(placed.root.name)}`, and back it up with `git push --mirror`"
        findings.notes.append(Problem(placed.prefix, Code.BARE_REPOSITORY, message, remedy))
    config = workspace.config
    workspace.config = replace(config, discover=True)
    try:
        findings.notes += uncovered_notes(workspace, MANY)
        # With it on, such a folder is unsaved, which is a problem.
        places = [] if config.discover else [workspace.places.tilde(root.path) for root in undiscovered(workspace)]
    finally:
        workspace.config = config
    message = "an agent's folder that is not backed up, because `discover` is off"
    findings.notes += [
        Problem(place, Code.NOT_COVERED, message, f"run `syncd add {shell.quote(place)}`") for place in places
    ]


def examine_files(findings: Checkup, workspace: Workspace) -> bool:
    """Says whether the snapshot has anything in it."""
    seen = unsaved_from(workspace, Given.read(workspace.places), current_folder())
    problems = _fold_unsaved(workspace.problems + seen.problems) + ([] if seen.has_files else [NOTHING])
    tree = workspace.store.tree_of(seen.commit)
    notes = [*workspace.notes, *seen.notes, *conflict_notes(workspace, tree)]
    notes += missing_notes(workspace, tree)
    readers = Readers(workspace.layout, aliases_here(workspace))
    trees = workspace.store.trees
    for placed in workspace.layout.roots:
        paths = [path for path, entry in trees.walk(trees.get(tree, placed.prefix), placed.prefix) if entry.is_file]
        notes += _unusable(workspace, readers, placed, paths, {problem.path for problem in problems})
        notes += conflicted_copy_notes(paths)
    findings.problems += problems
    findings.notes += [replace(note, remedy=note.remedy or "nothing needs doing, if that is meant") for note in notes]
    if not problems:
        findings.passed("files", f"{count(seen.files, 'file')} in {count(len(workspace.layout.roots), 'root')}, saved")
    return seen.has_files


def _fold_unsaved(problems: list[Problem]) -> list[Problem]:
    """Many files with one remedy would bury every other finding."""
    unsaved = [each for each in problems if each.code == Code.UNSAVED and "snapshot" in each.message]
    if len(unsaved) <= _FEW:
        return problems
    message = f"it and {count(len(unsaved) - 1, 'other file')} changed since the last snapshot"
    folded = set(unsaved)
    return [each for each in problems if each not in folded] + [replace(unsaved[0], message=message)]


def _unusable(
    workspace: Workspace, readers: Readers, placed: Placed, paths: list[str], reported: set[str]
) -> Iterator[Problem]:
    """Skills that do not load and memory that is not read to its end, as they are on the disk."""
    skills = set(skills_by_folder(filter(is_skill_file, paths)).values()) - reported
    for path in paths if placed.preset.limits else sorted(skills):
        if (data := read_or_none(placed.local(path), workspace.config.max_file_size)) is not None:
            yield from over_read_limit(placed, path, data)
            if path in skills and (
                error := error_for(readers.of(path), data, path, system.is_link(placed.local(path)))
            ):
                message = f"agents cannot load it: {explained(error)}"
                yield Problem(path, Code.INVALID_SKILL, message, error.fix, error.line)
