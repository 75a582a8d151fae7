"""One story that runs every command, and records what a program would read of each."""

import json
import re
import signal

from tests.promises.versions import Installation
from tests.support import fake_token, git, skill, wait_for

STABLE_WORDS = {"verdict", "code", "safety", "standing", "depth", "role", "kind", "scope", "source", "change", "reason"}
SKILLS = ".claude/skills"


def fields(value, path=""):
    """Each field with its type, or with its value if that is one of a few words. A list's items share one path."""
    if isinstance(value, dict):
        return {f"{path}: object"}.union(*(fields(each, f"{path}.{key}") for key, each in value.items()))
    if isinstance(value, list):
        return {f"{path}: list"}.union(*(fields(each, f"{path}[]") for each in value))
    if path.rpartition(".")[2] in STABLE_WORDS:
        return {f"{path} = {value}"}
    return {f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"}


class Tour:
    def __init__(self, folder, version):
        self.folder = folder
        self.remote = folder / "remote.git"
        self.a = Installation(folder / "a", version)
        self.b = Installation(folder / "b", version)
        self.seen = {}

    def text(self, line, on=None, **options):
        result = self._run(line, on, **options)
        return self._record(line, result, re.findall(r"(?m)^[A-Z]+-(?:OK|PARTIAL|FAIL)\b(?=.*\n\Z)", result.stdout))

    def json(self, line, on=None, **options):
        line += " --json"
        result = self._run(line, on, **options)
        return self._record(line, result, fields(json.loads(result.stdout)))

    def both(self, line, **options):
        self.text(line, **options)
        self.json(line, **options)

    def _run(self, line, on, **options):
        words = line.replace("@", f"{self.folder}/").split()
        return (on or self.a).run(*words, code=None, **options)

    def _record(self, line, result, facts):
        self.seen[f"{len(self.seen) + 1}. {line}"] = [f"exit {result.returncode}", *sorted(facts)]


def take(folder, version):
    """Returns the facts of each step. In a command line, `@` stands for the tour's folder."""
    tour = Tour(folder, version)
    for part in (set_up, work, conflict, holds, validate, service, encrypt):
        part(tour)
    return tour.seen


def set_up(tour):
    tour.json("backup")
    tour.json("backup --no-such-flag")
    for name in ("one", "two", "three", "four"):
        tour.a.add_skill(name)
    tour.a.write("notes/MEMORY.md", "# Memory\n\n- first\n")
    tour.a.write("app/CLAUDE.local.md", "- use tabs\n")
    git("init", "-q", tour.a.home / "app")
    tour.json("add notes --name memory --kind memory")
    tour.json("add --project app")
    tour.json("init @remote.git --machine a")
    tour.json("restore @remote.git --machine b --yes", on=tour.b)
    tour.json("destination add usb @usb --folder")
    tour.json("destination list")
    tour.a.write("out/report.md", "Done.\n")
    tour.text("backup -m Report --artifacts out -MemoryDir notes -BackupRoot @usb")
    tour.json("verify")
    tour.json("destination remove usb")


def work(tour):
    tour.json("hooks install claude")
    tour.json("hooks uninstall claude")
    tour.json("task start")
    tour.a.add_skill("one", "Better steps.\n")
    tour.json("backup")
    tour.a.append("notes/MEMORY.md", "- second\n")
    tour.both("diff")
    tour.json("task done -m Improve")
    tour.a.append("notes/MEMORY.md", "- third\n")
    tour.text("task done --hook claude", input=json.dumps({"last_assistant_message": "Noted the third thing."}))
    tour.json("log")
    tour.json("diff one")
    tour.json("show one --at HEAD~1")
    tour.json("show no-such-skill")
    tour.json("rollback one")
    tour.text("rollback MEMORY.md")


def conflict(tour):
    tour.a.add_skill("two", "Steps of a.\n")
    tour.b.add_skill("two", "Steps of b.\n")
    tour.text("sync", on=tour.b)
    tour.json("sync")
    tour.both("conflicts")
    tour.text("log -v -p")
    tour.json("log two")
    tour.text("resolve two")
    tour.json("resolve two --edit", env={"EDITOR": "true"})


def holds(tour):
    secret = tour.a.write("notes/keys.md", fake_token())
    tour.a.write(f"{SKILLS}/three/SKILL.md", "---\nname: [\n---\n")
    tour.json("backup")
    tour.a.append("notes/MEMORY.md", "- unsaved\n")
    tour.both("status")
    tour.both("doctor")
    tour.json("accept --all")
    secret.unlink()
    tour.json("retire b")
    tour.json("remove memory")
    tour.json("export @exported")
    tour.json("doctor --rebuild")


def validate(tour):
    tour.a.write("team/good/SKILL.md", skill("good"))
    tour.a.write("team/bad/SKILL.md", "---\nname: bad\ndescription: **Use** when it is bad\n---\n")
    tour.both("validate team --strict")
    tour.json("validate team --fix")
    git("init", "-q", tour.a.home / "team")
    git("add", ".", cwd=tour.a.home / "team")
    tour.text("validate --staged", cwd=tour.a.home / "team")
    tour.text("completion bash")


def service(tour):
    a = tour.a
    for manager in ("systemctl", "launchctl", "loginctl"):
        a.write(f"bin/{manager}", "#!/bin/sh\n", mode=0o755)
    a.env["PATH"] = f"{a.home / 'bin'}:{a.env['PATH']}"
    tour.json("service install")
    a.add_skill("five")
    daemon = a.start_daemon("--debounce", "0.1", "--poll", "60")
    try:
        wait_for(lambda: "five" in git("--git-dir", tour.remote, "ls-tree", "main:claude/skills"))
        wait_for(lambda: a.json("status")["safe"])
        tour.json("service status")
        tour.json("status")
        daemon.send_signal(signal.SIGINT)
        tour.seen["run"] = [f"exit {daemon.wait(20)}"]
    finally:
        a.stop_daemons()
    tour.json("service logs")
    tour.json("service uninstall")


def encrypt(tour):
    first, second = tour.a.write("first", "the first passphrase"), tour.a.write("second", "the second passphrase")
    tour.json("move @vault.git --encrypt", env={"SYNCD_PASSPHRASE_FILE": first})
    tour.json("key passwd", env={"SYNCD_NEW_PASSPHRASE_FILE": second})
    tour.json("key unlock", env={"SYNCD_PASSPHRASE": "the second passphrase"})
    tour.json("key recovery", env={"SYNCD_PASSPHRASE_FILE": second})
