"""A person at one machine, with projects. The engine runs in this process, which keeps these stories quick."""

import json
from pathlib import Path

from syncd.engine import setup
from syncd.engine.backup import backup
from syncd.hosts.claude import folder_name
from syncd.model import Verdict
from syncd.places import Places
from syncd.roots.given import Given
from syncd.roots.projects import describe_projects
from syncd.tasks.ledger_notes import ledger_notes
from syncd.workspace import Workspace
from tests.support import git

URL = "git@git.example.invalid:me/app.git"


def kinds(problems):
    return sorted(problem.code for problem in problems)


def commit(folder, subject):
    git("commit", "-q", "--allow-empty", "-m", subject, cwd=folder)
    return git("rev-parse", "--short", "HEAD", cwd=folder)


class Person:
    def __init__(self, machine, remote=None):
        self.machine, self.home = machine, machine.home
        self.write, self.read, self.append, self.stored = machine.write, machine.read, machine.append, machine.stored
        machine.add_skill("demo")
        with self.workspace() as workspace:
            setup.name_machine(workspace, machine.name)
        if remote:
            self.join(remote)

    def join(self, remote):
        with self.workspace() as workspace:
            setup.add_destination(workspace, "origin", str(remote), lambda address: False, is_folder=False)

    def workspace(self, **env):
        return Workspace(Places.find(self.machine.env | {name: str(value) for name, value in env.items()}))

    def backup(self, cwd=None, verdict=Verdict.OK, **env):
        with self.workspace(**env) as workspace:
            report = backup(workspace, Given.read(workspace.places), cwd=cwd)
        assert report.verdict is verdict, report.all_problems
        return report

    def project(self, path, url=URL):
        folder = self.home / path
        git("init", "-q", "-b", "main", folder)
        commit(folder, f"Begin {folder}")
        if url:
            git("remote", "add", "origin", url, cwd=folder)
        return folder

    def memory(self, project):
        """Claude's MEMORY.md for a project."""
        return self.home / ".claude/projects" / folder_name(str(project)) / "memory/MEMORY.md"

    def start_claude_in(self, *folders):
        listed = json.loads(self.read(".claude.json") or "{}").get("projects", {})
        self.write(".claude.json", json.dumps({"projects": listed | {str(Path(each)): {} for each in folders}}))

    def _asked(self, question):
        with self.workspace() as workspace:
            return question(workspace, workspace.store.tree_of(workspace.store.peek().head))

    def projects(self):
        return self._asked(describe_projects)

    def ledger_notes(self):
        return self._asked(ledger_notes)

    def saved(self):
        """What is stored, less the one skill that everybody has."""
        return [path for path in self.stored() if not path.startswith("claude/skills/")]

    def head(self):
        return self.machine.git("rev-parse", "main")
