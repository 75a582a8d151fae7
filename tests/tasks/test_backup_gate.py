import os
import shutil
import subprocess
import time
import tomllib

import pytest

from syncd.checks.skill import skill_errors
from tests.abilities import need
from tests.support import REPO, codes, fake_token, files_in, git
from tests.tasks.conftest import covered, history, make_project, subjects

SUMMARIES = ".superagent/superagent-backup/task-summaries/SUMMARIES.md"


def mirror(folder):
    (found,) = folder.glob("syncd/*.git")
    return found


def script(name):
    if name == "backup.sh":
        need("shell")
        return ["/bin/sh", REPO / "hooks" / name]
    if not shutil.which("pwsh"):
        pytest.skip("PowerShell (pwsh) is not on PATH")
    return [shutil.which("pwsh"), "-NoProfile", "-File", REPO / "hooks" / name]


def gate(machine, *args, name="backup.sh", cwd=None, **env):
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    env = machine.env | quiet | {key: str(value) for key, value in env.items()}
    done = subprocess.run([*script(name), *args], env=env, cwd=cwd or machine.home, capture_output=True, text=True)
    assert done.stdout, done.stderr
    return done.returncode, done.stdout.splitlines()[-1].split()[0]


@pytest.mark.parametrize("name", ["backup.sh", "backup.ps1"])
def test_the_scripts_pass_on_flags_variables_and_the_verdict(a, name):
    memory, usb = a.write("my 记忆/MEMORY.md", "- One\n").parent, a.home / "usb $disk"
    message = 'Say "hi" to $(them)'
    assert gate(a, "-MemoryDir", memory, "-BackupRoot", usb, "-m", message, name=name) == (0, "BACKUP-OK")
    assert subjects(a, mirror(usb)) == [message]
    a.write("other/key.md", fake_token())
    variables = {"SA_MEMORY_DIR": a.home / "other", "SA_BACKUP_ROOT": a.home / "nas"}
    assert gate(a, "--deep", name=name, **variables) == (3, "BACKUP-PARTIAL")
    assert mirror(a.home / "nas")
    assert gate(a, name=name, PATH=os.defpath) == (1, "BACKUP-FAIL")
    a.write(".local/bin/syncd", "#!/bin/sh\nexit 9\n", 0o755)
    assert gate(a, name=name, PATH=os.defpath) == (1, "BACKUP-FAIL")


def test_the_gate_needs_nothing_set_and_never_mixes_two_projects(a, b):
    a.add_skill("java-dev")
    a.write(".claude/CLAUDE.md", "- Private\n")
    shop, blog = make_project(a, "shop", memory="- Cents\n"), make_project(a, "blog", memory="- Drafts\n")
    a.write(f"blog/{SUMMARIES}", "## 2026-01-05 写一篇草稿\n\n通过\n")
    assert gate(a, cwd=blog) == (0, "BACKUP-OK")
    assert subjects(a) == ["写一篇草稿"]
    a.append("blog/.superagent/memory/MEMORY.md", "- Unpublished\n")
    (shop / "src").mkdir()
    assert gate(a, "-m", "Open the shop", cwd=shop / "src") == (0, "BACKUP-OK")
    folder = shop / ".superagent/superagent-backup"
    everything = git("--git-dir", mirror(folder), "log", "--all", "-p")
    assert "Cents" in everything and "java-dev" in everything and subjects(a, mirror(folder)) == ["Open the shop"]
    assert not [word for word in ("blog", "Drafts", "Unpublished", "草稿", "Private") if word in everything]
    assert "superagent-backup" not in git("status", "--porcelain", "-uall", cwd=shop)
    assert a.json("verify", cwd=shop)["destinations"][0]["this_machine_only"]
    assert codes(a.json("verify", cwd=blog, code=1)["problems"]) == ["not-held"]
    shutil.rmtree(folder)
    assert gate(a, cwd=shop) == (0, "BACKUP-OK")
    b.run("restore", folder, "--to", b.home / "out")
    assert (b"- Cents\n", False) in files_in(b.home / "out").values()


def test_the_gate_saves_the_memory_of_a_linked_work_tree(a):
    shop = make_project(a, "shop")
    git("worktree", "add", "-q", a.home / "shop-fix", cwd=shop)
    a.write("shop-fix/.superagent/memory/fix.md", "- Only here\n")
    assert gate(a, cwd=a.home / "shop-fix") == (0, "BACKUP-OK")
    assert "Only here" in git("--git-dir", mirror(a.home / "shop-fix/.superagent/superagent-backup"), "log", "-p")


def test_the_default_folder_is_not_made_when_there_is_a_destination(a, remote):
    a.write("notes/memory/MEMORY.md", "- One\n")
    a.run("init", remote, env={"MEMORY_DIR": a.home / "notes/memory"})
    assert not (a.home / "notes/superagent-backup").exists()


def test_a_new_entry_is_the_subject_and_old_ones_are_not(a):
    a.write("memory/evolution.md", "# Evolution\n")
    a.write("usb/task-summaries/SUMMARIES.md", "- 2020-01-01: Old task one\n- 2020-01-02: Old task two\n")
    env = {"MEMORY_DIR": a.home / "memory", "BACKUP_ROOT": a.home / "usb"}
    a.run("backup", env=env)
    assert history(a)[0].source == "import"
    a.append("memory/evolution.md", "- 🕳️ Dates overflow\n- 🕳️ Zones differ\n- 🧭 Kept UTC\n")
    a.run("backup", env=env)
    a.append("usb/task-summaries/SUMMARIES.md", f"\n## {time.strftime('%Y-%m-%d')} Fix the dates\n\nAll tests pass.\n")
    a.run("backup", env=env)
    last = history(a)[0]
    assert (last.subject, last.source) == ("Fix the dates", "summaries")
    assert covered(a, last) == ["evolution.md: 2 pitfalls, 1 decision review"]


def test_a_summary_is_appended_once_and_never_remakes_a_vanished_folder(ready):
    usb = ready.home / "usb"
    for _ in range(2):
        ready.run("backup", "-m", "Sort the shelves", "--backup-root", usb)
    assert ready.read("usb/task-summaries/SUMMARIES.md").count("Sort the shelves") == 1
    assert subjects(ready, mirror(usb)).count("Sort the shelves") == 1
    assert [path for path in ready.stored() if path.endswith("/SUMMARIES.md")]
    shutil.rmtree(usb)
    report = ready.json("backup", "-m", "Dust them", "--backup-root", usb, code=1)
    assert codes(report["problems"]) == ["folder-vanished"] and not usb.exists()


def test_artifacts_stay_in_their_folder_and_outlive_later_backups(a, b, remote):
    a.write(".claude/CLAUDE.md", "- Be brief\n")
    a.run("init", remote)
    usb = ("--backup-root", a.home / "usb")
    a.write("one/out/report.md", "first\n")
    a.write("two/out/report.md", "second\n")
    a.write("two/out/key.txt", fake_token())
    assert codes(a.json("backup", "--artifacts", "one/out", code=3)["problems"]) == ["no-backup-folder"]
    a.run("backup", "--artifacts", "one/out", *usb)
    shutil.rmtree(a.home / "one")
    report = a.json("backup", "--artifacts", "two/out", "--artifacts", "absent", *usb, code=3)
    assert codes(report["problems"]) == ["root-missing", "secret"]
    a.append(".claude/CLAUDE.md", "- Later\n")
    a.run("backup", *usb)
    a.run("verify", *usb)
    b.run("restore", a.home / "usb", "--to", b.home / "out")
    assert sorted(data for data, _ in files_in(b.home / "out").values()) == [
        b"- Be brief\n- Later\n",
        b"first\n",
        b"second\n",
    ]
    assert "report.md" not in git("--git-dir", remote, "log", "--all", "--name-only")
    assert "/out" not in a.config.read_text()
    b.run("restore", a.home / "usb", "--yes")
    assert "report.md" not in b.git("log", "main", "--name-only")


def test_a_linked_summaries_file_is_never_written_through(a):
    a.write("memory/MEMORY.md", "- One\n")
    private = a.write("private.txt", "mine\n")
    (a.home / "superagent-backup/task-summaries").mkdir(parents=True)
    os.symlink(private, a.home / "superagent-backup/task-summaries/SUMMARIES.md")
    report = a.json("backup", "-m", "A task", "--memory-dir", "memory", code=3)
    assert codes(report["problems"]) == ["outside-link"] and private.read_text() == "mine\n"


def test_the_example_skill_loads():
    assert not skill_errors((REPO / "examples/skills/syncd/SKILL.md").read_bytes(), "syncd/SKILL.md")


def test_an_artifact_that_cannot_be_saved_is_a_problem(ready):
    ready.write("out/locked.txt", "x").chmod(0)
    with open(ready.write("out/huge.bin", ""), "wb") as file:
        file.truncate(60_000_000)
    report = ready.json("backup", "--artifacts", "out", "--backup-root", "usb", code=3, unprivileged=True)
    assert codes(report["problems"]) == ["too-large", "unreadable"]


def test_with_encryption_no_summary_or_artifact_is_readable_in_the_folder(a, b, remote):
    key = {"SYNCD_PASSPHRASE": os.urandom(12).hex()}
    project = make_project(a, "shop")
    a.run("init", remote, "--encrypt", "--yes", env=key)
    folder = project / ".superagent/superagent-backup"
    folder.mkdir()
    a.write("shop/out/report.md", "figures\n")
    a.run("backup", "-m", "Count the takings", "--artifacts", "out", cwd=project)
    assert not (folder / "task-summaries").exists()
    assert "takings" not in git("--git-dir", mirror(folder), "log", "--all")
    a.run("verify", cwd=project)
    b.run("restore", folder, "--to", b.home / "out", env=key)
    assert b.read("out/artifacts/out/report.md") == "figures\n"


def test_a_plain_machine_writes_nothing_into_an_encrypted_folder(a, b, remote):
    usb = a.home / "usb"
    a.write(".claude/CLAUDE.md", "- Be brief\n")
    a.call("init", remote, "--encrypt", "--yes", env={"SYNCD_PASSPHRASE": os.urandom(12).hex()})
    a.call("backup", "--backup-root", usb)
    before = files_in(usb), sorted(usb.rglob("*"))
    b.write(".claude/CLAUDE.md", "- Be kind\n")
    b.write("out/report.md", "figures\n")
    report = b.call("backup", "-m", "Count the takings", "--artifacts", "out", "--backup-root", usb, code=1)
    assert "it is encrypted and this machine is not" in report.stdout
    assert (files_in(usb), sorted(usb.rglob("*"))) == before


@pytest.mark.parametrize("name", ["backup.sh", "backup.ps1"])
def test_the_scripts_are_printed_from_a_checkout_and_as_a_wheel_has_them(a, tmp_path, name):
    text = (REPO / "hooks" / name).read_text(encoding="utf-8")
    assert a.run("hooks", "script", name).stdout == text
    wheel = tomllib.loads((REPO / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    shutil.copytree(REPO / "syncd", tmp_path / "site/syncd")
    for source, target in wheel["force-include"].items():
        a.write(tmp_path / "site" / target, (REPO / source).read_bytes() + b"# installed\n")
    assert a.run("hooks", "script", name, cwd=tmp_path / "site").stdout == text + "# installed\n"
