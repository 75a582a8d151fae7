import itertools
import os
import shutil
import sys
from unittest import mock

import yaml

from tests.support import git, run_program, skill

LIBRARY = ".agents/skills"
STEPS = "First step.\n\nSecond step.\n\nThird step.\n\nFourth step.\n"


class Team:
    """A work tree that is followed by its path, or that pushes to `url`."""

    def __init__(self, path, url=None):
        self.path, self.url = path, url or str(path)
        self._times = itertools.count(1_700_000_000, 60)
        git("init", "-q", "-b", "main", path)

    def git(self, *args, **options):
        return git(*args, cwd=self.path, **options)

    def write(self, path, content, mode=None):
        target = self.path / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content.encode() if isinstance(content, str) else content)
        if mode:
            target.chmod(mode)
        return self

    def add(self, name, body=STEPS, folder=None):
        return self.write(f"{folder or 'skills/' + name}/SKILL.md", skill(name, body))

    def replace(self, name, old, new, file="SKILL.md"):
        text = (self.path / "skills" / name / file).read_text()
        assert old in text
        return self.write(f"skills/{name}/{file}", text.replace(old, new))

    def rename(self, old, new):
        (self.path / "skills" / old).rename(self.path / "skills" / new)
        return self.replace(new, f"name: {old}", f"name: {new}")

    def remove(self, path):
        target = self.path / path
        shutil.rmtree(target) if target.is_dir() else target.unlink()
        return self

    def commit(self, *options):
        self.git("add", "-Af")
        with mock.patch.dict(os.environ, GIT_COMMITTER_DATE=f"@{next(self._times)} +0000"):
            self.git("commit", "-qm", "Change the skills", "--allow-empty", *options)
        if self.url != str(self.path):
            self.git("push", "-qf", self.url, "main")
        return self.git("rev-parse", "HEAD")

    def commit_entries(self, folder, *lines):
        """Adds to a top folder what no work tree could hold. Each line is one for `git mktree`."""

        def tree(*lines):
            return self.git("mktree", "--missing", input="".join(f"{line}\n" for line in lines))

        top = [line for line in self.git("ls-tree", "HEAD").split("\n") if not line.endswith(f"\t{folder}")]
        commit = self.git("commit-tree", "-p", "HEAD", "-m", "Odd", tree(*top, f"040000 tree {tree(*lines)}\t{folder}"))
        self.git("update-ref", "refs/heads/main", commit)

    def blob(self, text):
        return self.git("hash-object", "-w", "--stdin", input=text)


def text_of(machine, name, file="SKILL.md"):
    return machine.read(f"{LIBRARY}/{name}/{file}")


def edit(machine, name, old, new, file="SKILL.md"):
    text = text_of(machine, name, file)
    assert old in text
    machine.write(f"{LIBRARY}/{name}/{file}", text.replace(old, new))


def in_library(machine):
    return sorted(path.parent.name for path in (machine.home / LIBRARY).glob("*/SKILL.md"))


def conflicts(machine):
    return [each["path"].removeprefix("agents/skills/") for each in machine.json("conflicts")]


def changes(result):
    return {each["skill"]: each["change"] for each in result["updates"]}


def flags(result):
    return {(flag["path"], flag["code"]) for each in result["updates"] for flag in each["flags"]}


def configure(machine, **settings):
    machine.config.write_text(yaml.safe_dump(yaml.safe_load(machine.config.read_text()) | settings))


def check_as_daemon(machine):
    return run_program([sys.executable, "-m", "syncd.daemon.source_checks"], env=machine.env, cwd=machine.home)
