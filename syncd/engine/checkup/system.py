"""The doctor's checks of what syncd depends on: git, the programs that hooks call, and the system's limits."""

from __future__ import annotations

import contextlib
import os
import shutil
from pathlib import Path

from syncd.codes import Code
from syncd.engine.checkup.result import Checkup
from syncd.errors import SyncdError, remedy_for_unwritable
from syncd.files.contents import count_folders
from syncd.hosts import agent_hooks, agent_mcp, git_hook
from syncd.model import Problem
from syncd.places import Places
from syncd.state import git_version
from syncd.state.kinds import Answer
from syncd.sync.report import host_notes, plain_on_network, public_notes
from syncd.system import system
from syncd.text import size
from syncd.workspace import Workspace

_LITTLE_ROOM = 100_000_000
WATCH_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")


def examine_git(findings: Checkup, places: Places) -> None:
    version, text = git_version.require_version(places.env)
    if version < git_version.DURABLE:
        message = f"version {text} does not flush everything that it writes, so a power cut can damage a copy"
        findings.notes.append(Problem("git", Code.GIT_OLD, message, git_version.UPGRADE))
    findings.passed("git", f"version {text}")


def examine_hooks(findings: Checkup, places: Places, workspace: Workspace | None) -> None:
    path = places.env.get("PATH")
    for agent, file, program in dict.fromkeys(agent_hooks.installed(places)):
        if not system.find_program(program, path):
            message = f"{agent}'s hooks run {program}, which is missing"
            remedy = f"run `syncd hooks install {agent}`"
            findings.problems.append(Problem(places.tilde(Path(file)), Code.HOOK_PROGRAM_MISSING, message, remedy))
        elif found := agent_hooks.obstacle(agent, places):
            problem = Problem(places.tilde(file), Code.HOOKS_OFF, f"{agent}'s hooks: {found.cause}", found.remedy)
            (findings.problems if found.is_certain else findings.notes).append(problem)
        else:
            findings.passed("hooks", f"{agent}, in {places.tilde(file)}")
    for agent in agent_mcp.TABLES:
        with contextlib.suppress(SyncdError, OSError):
            for file, program in agent_mcp.registered(agent, places):
                _examine_server(findings, agent, places.tilde(file), program, path)
    if workspace and not git_hook.finds_syncd(places):
        for hook in git_hook.installed([Path(), *(each.path for each in workspace.config.projects)], places):
            message, remedy = "it runs syncd, which is not on PATH, so it stops every commit", "add syncd to PATH"
            findings.problems.append(Problem(places.tilde(hook), Code.HOOK_PROGRAM_MISSING, message, remedy))


def _examine_server(findings: Checkup, agent: str, file: str, program: str, path: str | None) -> None:
    if system.find_program(program, path):
        findings.passed("mcp", f"{agent}, in {file}")
    else:
        message = f"{agent}'s MCP server runs {program}, which is missing"
        remedy = f"run `syncd hooks install {agent} --mcp`"
        findings.problems.append(Problem(file, Code.HOOK_PROGRAM_MISSING, message, remedy))


def examine_exposure(findings: Checkup, workspace: Workspace) -> None:
    """What a stranger or a plain clone gets from each destination, as the visits found it."""
    findings.notes += [*public_notes(workspace), *host_notes(workspace)]
    for address in plain_on_network(workspace, findings.reached):
        known = workspace.known_of(address)
        if known.probed.read().answer is Answer.REFUSED:
            findings.passed(address.name, "it refused a read with no login")
        elif not known.exposure.read().readable:
            findings.passed(address.name, "syncd cannot tell who can read it; check that at its host")


def examine_limits(findings: Checkup, workspace: Workspace) -> None:
    data = workspace.places.data
    if data.exists():
        if not os.access(data, os.W_OK | os.X_OK):
            message, remedy = "syncd cannot write to its own folder", remedy_for_unwritable(data)
            findings.problems.append(Problem(str(data), Code.NOT_WRITABLE, message, remedy))
        if (free := shutil.disk_usage(data).free) < _LITTLE_ROOM:
            findings.notes.append(Problem(str(data), Code.DISK_LOW, f"only {size(free)} is free", "free some space"))
    try:
        limit = int(WATCH_LIMIT.read_text("ascii"))
    except (OSError, ValueError):
        return
    # A watch is set on every folder, also on those that are left out of the backup.
    needed = sum(count_folders(placed.real) for placed in workspace.layout.roots)
    if needed * 2 > limit:  # editors and other tools draw on the same limit
        message = f"the roots need {needed:,} of this user's {limit:,} watches; when they run out, the daemon polls"
        remedy = f"run `sudo sysctl fs.inotify.max_user_watches={max(4 * needed, 524288)}`"
        findings.notes.append(Problem("watches", Code.WATCH_LIMIT, message, remedy))
    else:
        findings.passed("watches", f"{needed:,} needed, of {limit:,}")
