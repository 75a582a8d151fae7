"""Names that Windows refuses, long paths, junctions, and text beyond the code page."""

import json

import pytest

from tests.support import codes, files_in, git, skill
from tests.windows.machine import begin, join, saved

pytestmark = pytest.mark.windows

REFUSED = ["con.md", "aux", "nul/inside.md", "dot.", "space ", "10:30.md", "why?.md", "back\\slash.md"]


def test_names_that_windows_refuses_are_named_and_stay_in_the_backup(a, pc, remote):
    for name in [*REFUSED, "dot"]:
        a.write(f"notes/{name}", f"- in {name}\n")
    begin(a, remote)
    before = files_in(a.home / "notes")
    report = json.loads(pc.run("restore", remote, "--machine", "pc", "--yes", "--json", code=None).stdout)
    assert files_in(pc.home / "notes") == {name: before[name] for name in ("MEMORY.md", "dot")}
    assert files_in(pc.skills) == files_in(a.skills)
    told = {each.get("path"): each for each in report["problems"] + report["notes"]}
    for name in REFUSED:
        assert "name" in told[f"memory/{name}"]["message"] + told[f"memory/{name}"]["remedy"], told

    pc.add_skill("three")
    assert pc.json("sync", code=None)["verdict"] != "FAIL"
    a.call("sync")
    assert files_in(a.home / "notes") == before and (a.skills / "three").exists()


def test_a_path_of_over_260_characters_arrives_is_saved_and_is_deleted(a, pc, remote):
    deep = "/".join([".claude/skills/one", *["a long folder name" * 4] * 4, "notes.md"])
    a.write(deep, "from linux\n")
    begin(a, remote)
    join(pc, remote)
    pc.append(deep, "from windows\n")
    pc.run("backup")
    pc.run("verify")
    a.call("sync")
    assert a.read(deep) == "from linux\nfrom windows\n"
    (a.home / deep).unlink()
    a.call("sync")
    pc.run("sync")
    assert [path.name for path in (pc.skills / "one").iterdir()] == ["SKILL.md"]


@pytest.mark.parametrize("code_page", [936, 1252])
def test_a_home_with_spaces_and_chinese_works_in_each_code_page(a, windows, folder, code_page):
    pc, remote = windows("台式机", home="张 三 (José)", code_page=code_page), folder / "我的 备份.git"
    assert pc.python("import locale; print(locale.getencoding())") == f"cp{code_page}"
    pc.write("notes/笔记 é 🙂.md", "- 中文 🙂\n")
    assert "INIT-OK" in begin(pc, remote).stdout
    pc.append("notes/笔记 é 🙂.md", "- más\n")
    pc.run("backup", "-m", "记住 más 🙂")
    assert "记住 más 🙂" in git("--git-dir", remote, "log", "--format=%s", "main")
    assert "台式机" in json.dumps(pc.json("status"), ensure_ascii=False)
    assert pc.run("show", "memory/笔记 é 🙂.md").stdout == "- 中文 🙂\n- más\n"
    assert "记住 más 🙂" in pc.run("log").stdout
    assert "不存在" in pc.run("show", "不存在", code=1).stderr
    join(a, remote)
    assert files_in(a.home / "notes") == files_in(pc.home / "notes")


def test_a_junction_is_a_link_and_so_leads_no_private_file_into_the_backup(a, pc, remote):
    pc.write("Private/diary.md", "dear diary\n")
    pc.write("src/linked/SKILL.md", skill("linked"))
    begin(pc, remote)
    pc.junction(".claude/skills/linked", "src/linked")
    pc.junction("notes/private", "Private")
    assert codes(pc.json("backup", code=None)["problems"]) == ["outside-link"]
    assert saved(pc, "claude/skills/linked/SKILL.md") and "dear diary" not in pc.git("log", "-p", "main")

    (pc.home / "notes/private").unlink()
    pc.junction(".claude/skills/one/shared", ".claude/skills/two")
    pc.run("backup")
    join(a, remote)
    assert (a.skills / "one/shared").is_symlink() and (a.skills / "one/shared").resolve() == a.skills / "two"

    (a.skills / "one/shared").unlink()
    a.call("sync")
    pc.run("sync")
    assert not (pc.skills / "one/shared").exists() and (pc.skills / "two/SKILL.md").exists()


def test_a_folder_in_another_case_is_the_same_root(pc):
    pc.write("Diary/today.md", "- today\n")
    begin(pc)
    pc.run("add", pc.home / "Diary")
    before = pc.read(pc.config)
    pc.run("add", pc.home / "diary", code=None)
    pc.run("backup")
    assert pc.read(pc.config) == before and len([path for path in pc.stored() if "today" in path]) == 1


def test_a_shared_skill_gets_a_junction_here_and_a_link_elsewhere(a, pc, remote):
    begin(pc, remote)
    pc.run("share", "one", "--yes")
    pc.run("sync")
    join(a, remote)
    for machine in (a, pc):
        assert (machine.skills / "one").resolve() == machine.home / ".agents/skills/one"
    pc.run("unshare", "one")
    assert "SKILL.md" in files_in(pc.skills / "one") and not (pc.skills / "one").is_symlink()
    assert not (pc.home / ".agents/skills/one").exists()
