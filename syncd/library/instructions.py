"""Plans `share --instructions` and `unshare --instructions`."""

from __future__ import annotations

import os
from collections.abc import Iterator

from syncd.codes import Code
from syncd.errors import SyncdError
from syncd.files.contents import read_or_none
from syncd.hosts.imports import names_in_text
from syncd.hosts.installed import INSTRUCTION_FILES, Installed, shared_root
from syncd.hosts.loading import agent_home
from syncd.library.request import Proposal
from syncd.merge.encoding import readable
from syncd.model import Change, Entry, Problem
from syncd.roots.library import is_among
from syncd.store.share_records import IN_STEP, SharedInstructions, agent_of, put_version
from syncd.sync.arrangement import Action, why_read_only
from syncd.sync.instructions import imports_in, united
from syncd.system import shell

_FILE = "agents/AGENTS.md"
_CLAUDE = "claude/CLAUDE.md"
_GEMINI = "gemini/GEMINI.md"
_OVERRIDE = "AGENTS.override.md"


def plan_sharing(work: Proposal) -> None:
    request, before = work.request, work.shares.instructions
    start = before or SharedInstructions(_shared_file(work))
    without = start.without - set(request.agents) if request.agents else frozenset[str]()
    shared = SharedInstructions(start.file, start.agents | request.audience, without)
    members = {name: sha for name, sha in work.shares.in_step.items() if name in work.shares.instruction_files}
    wanted = (agent for agent in work.library.agents if is_among(agent, request.audience))
    files = {name: agent for agent in wanted if (name := _file_of(work, agent, shared))}
    hiding = {name: why for name, agent in files.items() if (why := work.why_hiding(agent, (shared.file, *files)))}
    work.findings.notes += hiding.values()
    names = [name for name in files if name not in hiding]
    joining = [name for name in names if not members.get(name)]
    old, new = work.before(shared.file), None
    for name in (shared.file, *joining):
        if entry := work.before(name):
            if union := united(work.objects, new, entry, (shared.file, *members, *joining)):
                new = union
            elif name == shared.file:
                raise SyncdError(Code.CANNOT_COMBINE, "it is not text", "save it as UTF-8", name)
            else:
                work.tell(Problem(name, Code.CANNOT_COMBINE, "left as it is: it is not text", "save it as UTF-8"))
                names.remove(name)
    joining = [name for name in joining if name in names]
    if not new:
        remedy = f"write them in ~/{INSTRUCTION_FILES[shared.file]}, and run this again"
        work.tell(Problem(shared.file, Code.NOT_FOUND, "no agent has instructions that can be shared", remedy))
        return
    if not joining and shared == before:
        return
    if not old or new.sha != old.sha:
        work.edits[shared.file] = new
    # Each text that is there now shows what it gains.
    texts = {
        entry.sha: name
        for name in (*joining[::-1], shared.file)
        if (entry := work.before(name)) and entry.sha != new.sha
    }
    for name in sorted(texts.values()) or ([] if old else [shared.file]):
        work.differences.append((name, name, {"": Change(work.before(name), new)}))
    work.edits |= work.shares.with_instructions(shared)
    for name in joining:
        work.do(Action.JOIN, name, Entry((work.before(name) or new).mode, new.sha))
        work.edits[f"{IN_STEP}/{name}"] = put_version(work.objects, new.sha, work.before(name))
    every = {shared.file, *members, *joining} & INSTRUCTION_FILES.keys()
    if _GEMINI in every:
        work.findings.notes += _missing_imports(work, new, _GEMINI, "report an error in its place")
    if _CLAUDE in joining and (own := work.before(_CLAUDE)) and imports_in(work.objects.read(own.sha), every):
        work.findings.notes += _missing_imports(work, new, _CLAUDE, "no longer beside the one that it imported")


def _missing_imports(work: Proposal, shared: Entry, file: str, effect: str) -> Iterator[Problem]:
    agent, places = agent_of(file), work.library.workspace.places
    folder, names = agent_home(agent, places).path, names_in_text(readable(work.objects.read(shared.sha)) or "")
    paths = {name: places.home / name[2:] if name.startswith("~/") else folder / name for name in names}
    if missing := [f"@{name}" for name, path in paths.items() if not os.path.isfile(path)]:
        message = f"{agent.title()} will look for {', '.join(missing[:5])} beside this file, and {effect}"
        yield Problem(file, Code.NOT_FOUND, message, "put that file there too; if it is no import, use backticks")


def _shared_file(work: Proposal) -> str:
    """If it is a link to an agent's file, that one stands for it."""
    workspace = work.library.workspace
    root = shared_root(workspace.homes, _FILE)
    if (name := work.library.path_of(root)) not in INSTRUCTION_FILES or not name:
        place = workspace.places.tilde(root.path)
        remedy = f"make that file, and run `syncd add {shell.quote(place)} --name {_FILE}`"
        raise SyncdError(Code.NOT_COVERED, "it is not a root that machines share", remedy, place)
    if obstacle := work.why_unsaved(name) or why_read_only(work.library.placed(root), name):
        raise SyncdError(**vars(obstacle))
    return name


def _file_of(work: Proposal, agent: Installed, shared: SharedInstructions) -> str | None:
    """None, with the reason told, for an agent whose file cannot take part or is another's through a link."""
    if not (root := agent.instructions):
        if agent.name in work.request.agents:
            message = "it has no file of instructions that can be shared; personas and its own memory never are"
            work.tell(Problem(agent.name, Code.NOT_ALLOWED, message))
        return None
    name = work.library.path_of(root)
    if name == shared.file or (name != root.name and name in INSTRUCTION_FILES):
        return None
    if name != root.name:
        work.tell(Problem(root.name, Code.IGNORED, "left as it is: it is skipped, or saved under another name"))
        return None
    if obstacle := work.why_unsaved(name) or work.why_no_instructions(root, shared.agents):
        work.tell(obstacle)
        return None
    override = root.path.with_name(_OVERRIDE)
    if agent.name == "codex" and os.path.isfile(override) and read_or_none(override, 0) != b"":
        message = "Codex reads this file in place of the shared instructions"
        work.findings.notes.append(
            Problem(f"codex/{_OVERRIDE}", Code.IN_THE_WAY, message, "move its rules, and delete it")
        )
    return name


def plan_unsharing(work: Proposal) -> None:
    """Every file is a real one already, and stays as it is."""
    agents = set(work.request.agents) & set(map(agent_of, INSTRUCTION_FILES))
    if work.request.agents and not agents:
        return
    if not (shared := work.shares.instructions):
        raise SyncdError(Code.NOT_SHARED, "the instructions are not shared", "`syncd share --instructions` shares them")
    for name in sorted(work.shares.instruction_files - {shared.file}):
        if not agents or agent_of(name) in agents:
            work.do(Action.LEAVE, name, work.before(name))
            work.edits[f"{IN_STEP}/{name}"] = None
    if not agents or not agents <= shared.without:
        work.edits |= work.shares.with_instructions(
            shared._replace(without=shared.without | agents) if agents else None
        )
