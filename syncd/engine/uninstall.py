"""`uninstall`, but for the service: takes out the hooks, retires this machine, and says what stays."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from syncd.codes import Code
from syncd.destinations.vault import keyring
from syncd.engine.retiring import retire_here
from syncd.engine.status import overview
from syncd.errors import SyncdError, problem_of
from syncd.hosts import agent_hooks, agent_mcp, git_hook
from syncd.model import Findings, Problem
from syncd.places import Places, current_folder
from syncd.roots.given import Given
from syncd.sync.machines import SHORT_ID
from syncd.text import count
from syncd.workspace import Workspace


class Removal(NamedTuple):
    what: str
    place: str
    run: Callable[[], object]
    if_it_fails: str = ""


def hooks_of(places: Places, workspace: Workspace | None, findings: Findings) -> Iterator[Removal]:
    servers = [(agent, _server_of) for agent in agent_mcp.TABLES]  # first, since Gemini has both in one file
    for agent, part in servers + [(agent, _task_hooks_of) for agent in agent_hooks.HOOKS]:
        try:
            yield from part(agent, places)
        except (SyncdError, OSError) as error:
            cause = problem_of(error)
            remedy = f"if it has syncd's hooks or server, mend it and run `syncd hooks uninstall {agent}`"
            if all(note.path != cause.path for note in findings.notes):
                findings.notes.append(Problem(cause.path, cause.code, cause.message, remedy))
    folders = [current_folder()]
    if workspace:
        folders += [each.path for each in workspace.config.projects] + [root.path for root in workspace.config.roots]
    for hook, folder in git_hook.installed(filter(None, folders), places).items():
        yield Removal("the git hook", places.tilde(hook), partial(git_hook.uninstall, folder, places))


def _server_of(agent: str, places: Places) -> Iterator[Removal]:
    for file, _ in agent_mcp.registered(agent, places):
        yield Removal(f"{agent}'s MCP server", places.tilde(file), partial(agent_mcp.uninstall, agent, places))


def _task_hooks_of(agent: str, places: Places) -> Iterator[Removal]:
    if file := agent_hooks.file_with_hooks(agent, places):
        yield Removal(f"{agent}'s hooks", places.tilde(file), partial(agent_hooks.uninstall, agent, places))


def listing_of(workspace: Workspace) -> Iterator[Removal]:
    if remote := workspace.config.remote:
        machine = workspace.machine
        remedy = f"run `syncd uninstall` again later, or `syncd retire {machine.id[:SHORT_ID]}` on another machine"
        yield Removal(
            f"{machine.name} from the list of machines",
            remote.location,
            partial(retire_here, workspace, remote),
            remedy,
        )


def find_unsafe(workspace: Workspace) -> Findings:
    """What only this machine has. It is not saved here, since a backup also sends deletions and applies them."""
    found, findings = overview(workspace, Given.read(workspace.places), current_folder()), Findings()
    remedy = "run `syncd backup`, then `syncd uninstall` again"
    if found.unsaved:
        first, more = found.unsaved[0], len(found.unsaved) - 1
        message = "not saved" + (f", and nor are {count(more, 'more change')}" if more else "")
        findings.problems.append(Problem(first.path, Code.UNSAVED, message, remedy))
    findings.problems += [each for each in found.problems if each.code != Code.NOTHING_TO_BACK_UP]
    for copy in found.copies if found.commit else ():
        if error := copy.outcome.error:
            message = f"it may lack what was saved here: {error.message}"
            findings.problems.append(Problem(copy.name, error.code, message, remedy))
    if found.commit and not any(copy.is_elsewhere for copy in found.copies):
        message = "there is no destination, so the only history is the store on this machine"
        findings.notes.append(Problem("", Code.NO_REMOTE, message, "keep it, or run `syncd export DIR`"))
    return findings


def what_stays(places: Places, workspace: Workspace | None) -> Iterator[tuple[str, str]]:
    own: dict[str, Path] = {
        "config": places.config,
        "store": places.store,
        "keys": keyring.folder_of(places),
        "local skills": places.local_folder,
    }
    yield from ((what, places.tilde(path)) for what, path in own.items() if path.exists())
    for address in workspace.config.destinations if workspace else ():
        yield str(address.role), address.location
