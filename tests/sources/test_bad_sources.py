import contextlib
import os
import shutil
import sqlite3

import pytest

from syncd.sources import upstream
from tests.hangs import set_timeout
from tests.sources.team import LIBRARY, Team, changes, edit, flags, in_library, text_of
from tests.support import codes, fake_token, files_in, git, skill


def refused(machine, *command):
    """The problems of a command that takes the good skills and nothing else."""
    result = machine.json(*command, "--yes", code=3)
    assert in_library(machine) == ["one", "two"]
    assert git("--git-dir", machine.store, "fsck", "--strict", "--no-dangling") == ""
    return result["problems"]


@pytest.mark.parametrize(
    "name", ["..", ".git", ".GIT", "git~1", "a\\..\\b", "con.txt", "n" * 300, '"a\\nb"', '"a\\033[2J"']
)
def test_a_path_that_escapes_or_cannot_be_written_is_refused(a, team, name):
    inner = team.git("mktree", input=f"100644 blob {team.blob('x')}\tconfig\n")
    team.commit_entries("bad", f"100644 blob {team.blob(skill('bad'))}\tSKILL.md", f"040000 tree {inner}\t{name}")
    assert codes(refused(a, "follow", team.url))[0] in ("unsafe-path", "bad-name")
    assert "\x1b" not in a.run("update", "--check").stdout


@pytest.mark.parametrize(
    "target", ["/etc/passwd", "../one/SKILL.md", "../../../.ssh", "..", ".", "nowhere", "d/../../x", "../bad/SKILL.md"]
)
def test_a_link_out_of_its_skill_is_refused(a, team, target):
    team.commit_entries(
        "bad", f"100644 blob {team.blob(skill('bad'))}\tSKILL.md", f"120000 blob {team.blob(target)}\tlink"
    )
    assert [(each["path"], each["code"]) for each in refused(a, "follow", team.url)] == [("bad/link", "unsafe-link")]


@pytest.mark.needs("links")
def test_a_link_inside_its_skill_is_flagged_and_kept(member, team):
    (team.path / "skills/one/also.md").symlink_to("notes.md")
    team.commit()
    assert flags(member.json("update", "--yes")) == {("one/also.md", "link")}
    assert os.readlink(member.home / LIBRARY / "one/also.md") == "notes.md"
    assert changes(member.json("unfollow", "team", "--yes")) == {"one": "removed", "two": "removed"}


def test_names_that_differ_only_in_case_are_refused(a, team):
    blob = team.blob(skill("bad"))
    team.commit_entries("bad", *(f"100644 blob {blob}\t{name}" for name in ("SKILL.md", "a.md", "A.md")))
    assert codes(refused(a, "follow", team.url)) == ["name-clash"]


@pytest.mark.needs("links")
def test_nothing_in_a_source_runs(a, team, tmp_path):
    mark = tmp_path / "ran"
    team.write(".gitattributes", "* filter=evil\n").write("skills/one/.gitattributes", "* filter=evil text eol=crlf\n")
    team.write(".gitmodules", f'[submodule "s"]\n\tpath = skills/one/sub\n\turl = ext::sh -c touch% {mark}\n').commit()
    team.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},skills/one/sub")
    team.git("commit", "-qm", "Add a submodule")
    for hook in ("pre-receive", "update", "post-receive", "post-update", "reference-transaction", "post-checkout"):
        team.write(f".git/hooks/{hook}", f"#!/bin/sh\ntouch {mark}\n", 0o755)
    settings = f'[filter "evil"]\n\tsmudge = touch {mark}\n\tclean = touch {mark}\n[protocol "ext"]\n\tallow = always\n'
    a.write(".gitconfig", settings + "[fetch]\n\trecurseSubmodules = yes\n")
    assert "it is a submodule" in a.run("follow", team.url, "--yes").stdout
    assert b"\r" not in (a.home / LIBRARY / "one/SKILL.md").read_bytes()
    edit(a, "one", "First", "My first")
    a.call("propose", "one", "--yes")
    a.call("follow", f"ext::sh -c touch% {mark}", "--yes", code=1)
    a.call("follow", "--yes", "--", f"--upload-pack=touch {mark}", code=1)
    assert not mark.exists()


def test_a_source_cannot_hide_the_users_edits_from_the_backup(a, team):
    team.write("skills/one/.syncdignore", "*\n").write("skills/one/env/pyvenv.cfg", "").write(
        "skills/one/env/a.md", "A.\n"
    ).commit()
    assert codes(a.json("follow", team.url, "--yes")["notes"]) == ["not-followed"] * 2
    edit(a, "one", "A.", "My edit.", "env/a.md")
    a.call("backup", code=None)
    assert a.git("show", "main:agents/skills/one/env/a.md") == "My edit."


def test_of_two_skills_with_one_name_neither_is_chosen_for_you(a, team):
    team.add("twin", "This.\n", "skills/a/twin").add("twin", "That.\n", "skills/b/twin").commit()
    (problem,) = refused(a, "follow", team.url)
    assert problem["code"] == "name-clash" and "skills/a/twin, skills/b/twin" in problem["message"]
    a.call("follow", team.url, "--only", "skills/b/twin", "--yes")
    team.replace("b/twin", "That", "That one").commit()
    a.call("update", "--yes")
    assert "That one" in text_of(a, "twin")


@pytest.mark.parametrize("folder", [LIBRARY, ".claude/skills"])
def test_a_name_that_the_user_has_stays_theirs_until_they_free_it(a, team, folder):
    mine = a.write(f"{folder}/two/SKILL.md", skill("two", "Mine.\n"))
    (problem,) = a.json("follow", team.url, "--yes", code=3)["problems"]
    assert (problem["path"], problem["code"]) == ("two", "exists") and "Mine." in mine.read_text()
    team.replace("two", "Quite", "Not").commit()
    assert codes(a.json("update", "--yes")["notes"]) == ["exists"] and "Mine." in mine.read_text()
    mine.parent.rename(mine.parent.with_name("my-two"))
    assert changes(a.json("update", "--yes")) == {"two": "added"}


def test_a_rename_onto_a_name_that_the_user_has_changes_neither(member, team):
    member.write(f"{LIBRARY}/uno/SKILL.md", skill("uno", "Mine.\n"))
    before = files_in(member.home / LIBRARY)
    team.rename("one", "uno").commit()
    assert codes(member.json("update", "--yes", code=3)["problems"]) == ["exists"]
    assert files_in(member.home / LIBRARY) == before


@pytest.mark.parametrize("text", [b"No frontmatter.\n", b"", skill("two").encode("utf-16"), b"---\nname: [two\n---\n"])
def test_a_broken_skill_file_is_refused_and_the_last_good_one_stays(member, b, team, text):
    good = text_of(member, "two")
    team.write("skills/two/SKILL.md", text).replace("one", "First", "Their").commit()
    assert [(each["path"], each["code"]) for each in refused(member, "update")] == [("two/SKILL.md", "broken-skill")]
    assert text_of(member, "two") == good and "Their" in text_of(member, "one")
    b.call("follow", team.url, "--yes", code=3)
    assert in_library(b) == ["one"]
    team.add("two", "Mended.\n").commit()
    assert changes(member.json("update", "--yes")) == {"two": "changed"}


def test_a_skill_with_crlf_and_chinese_text_merges_like_any(a, team):
    team.write("skills/zh/SKILL.md", skill("zh", "第一步。\n\n第二步。\n\n第三步。\n").replace("\n", "\r\n")).commit()
    a.call("follow", team.url, "--yes")
    path = a.home / LIBRARY / "zh/SKILL.md"
    path.write_bytes(path.read_bytes().replace("第一".encode(), "我的".encode()))
    team.write("skills/zh/SKILL.md", skill("zh", "第一步。\n\n第二步。\n\n最后。\n").replace("\n", "\r\n")).commit()
    assert flags(a.json("update", "--yes")) == set()
    assert path.read_bytes() == skill("zh", "我的步。\n\n第二步。\n\n最后。\n").replace("\n", "\r\n").encode()


def test_a_secret_in_a_source_does_not_enter_the_backup(a, team):
    team.add("leaky").write("skills/leaky/env.md", token := fake_token()).commit()
    assert codes(refused(a, "follow", team.url)) == ["secret"]
    assert token not in a.run("update", "--check").stdout
    assert a.git("cat-file", "-t", team.git("rev-parse", "HEAD:skills/leaky/env.md"), check=False) == ""


def test_a_force_push_is_flagged_and_still_merges_on_a_machine_that_never_had_the_old_commit(two, team):
    b = two[1]
    edit(b, "one", "First", "My first")
    team.replace("one", "Fourth", "Their").commit("--amend")
    team.git("reflog", "expire", "--expire=now", "--all")
    team.git("gc", "-q", "--prune=now")
    for machine in two:
        review = machine.json("update", "--check")
        assert flags(review) == {("one", "rewritten")} and codes(review["notes"]) == ["history-rewritten"]
    assert "would bring it back" in b.run("propose", "one", "--yes", code=1).stderr
    b.call("update", "--yes")
    assert "My first" in text_of(b, "one") and "Their" in text_of(b, "one")


def test_a_machine_that_lacks_the_history_sees_no_rewrite_where_there_is_none(two, team):
    team.replace("one", "First", "Their").commit()
    team.replace("one", "Fourth", "Their").commit()
    assert flags(two[1].json("update", "--check")) == set()


def test_a_deleted_branch_and_an_emptied_source_change_nothing(a, team):
    team.git("branch", "stable")
    a.call("follow", team.url, "--ref", "stable", "--yes")
    before = a.git("rev-parse", "main")
    team.git("branch", "-D", "stable")
    assert codes(a.json("update", "--yes", code=1)["problems"]) == ["no-such-ref"]
    team.remove("skills").commit()
    team.git("branch", "stable")
    assert codes(a.json("update", "--yes", code=1)["problems"]) == ["empty-source"]
    assert a.git("rev-parse", "main") == before and in_library(a) == ["one", "two"]


def test_what_is_no_repository_of_skills_gets_its_own_message(a, tmp_path):
    empty, plain = Team(tmp_path / "empty"), Team(tmp_path / "plain")
    plain.write("README.md", "Text.\n").commit()
    a.write("folder/SKILL.md", skill("loose"))
    for url, words in {
        empty.url: "is empty",
        plain.url: "no SKILL.md",
        "~/folder": "top of a repository",
        "": "empty",
    }.items():
        assert words in a.run("follow", url, "--yes", code=1).stderr
    for name in ("../x", "-x", "", "a/b", "con"):
        assert "--name" in a.run("follow", plain.url, f"--name={name}", "--yes", code=1).stderr
    assert not (a.home / ".agents").exists()


def test_a_source_past_a_limit_is_refused(a, team, monkeypatch):
    tree = team.git("mktree", input="")
    for _ in range(12):
        tree = team.git("mktree", input="".join(f"040000 tree {tree}\t{digit}\n" for digit in range(10)))
    team.commit_entries("bomb", f"040000 tree {tree}\tdeep")
    assert "100,000 files and folders" in a.run("follow", team.url, "--yes", code=1).stderr
    team.git("reset", "-q", "--hard", "HEAD^")
    monkeypatch.setattr(upstream, "MAX_BYTES", 100_000)
    team.write("skills/one/zeros.txt", "0" * 200_000).commit()
    assert "100.0 KB of skills" in a.run("follow", team.url, "--yes", code=1).stderr
    team.remove("skills/one/zeros.txt").write("noise", os.urandom(200_000)).commit()
    assert "a download of 100.0 KB" in a.run("follow", team.url, "--yes", code=1).stderr
    assert in_library(a) == [] and sum(path.stat().st_size for path in a.data.glob("sources/**/*.pack")) < 100_000


def test_a_source_that_hangs_is_given_up_and_the_others_go_on(member, team, httpd, tmp_path):
    other = Team(tmp_path / "other").add("three")
    other.commit()
    other.git("push", "-q", httpd.repository, "main")
    httpd.give_password(member)
    member.call("follow", httpd.url, "--name", "slow", "--yes")
    set_timeout(member, 0.5)
    httpd.hung = True
    team.replace("one", "First", "Their").commit()
    assert [(each["path"], each["code"]) for each in member.json("update", "--yes", code=3)["problems"]] == [
        ("slow", "timeout")
    ]
    asked = httpd.hung_requests
    assert member.json("backup", "--backup-root", tmp_path / "backup")["verdict"] == "OK"
    assert "Their" in text_of(member, "one") and httpd.hung_requests == asked


@pytest.mark.parametrize("how", ["lost", "damaged"])
def test_the_copy_of_a_source_is_only_a_cache(member, team, how):
    team.replace("one", "First", "Their").commit()
    member.call("update", "--check")
    for pack in member.data.glob("sources/*/objects/pack/*.pack") if how == "damaged" else ():
        pack.chmod(0o600)
        pack.write_bytes(b"PACK")
    if how == "lost":
        shutil.rmtree(member.data / "sources")
    assert flags(member.json("update", "--yes")) == set() and "Their" in text_of(member, "one")


def test_a_secret_in_a_path_is_neither_saved_nor_shown(a, team):
    team.add("leaky", folder=f"skills/{(token := fake_token())}").commit()
    assert token not in a.run("follow", team.url, "--yes", code=3).stdout + a.git("log", "-p", "main")


def test_a_databases_log_in_a_source_lowers_no_verdict(a, team, tmp_path):
    with contextlib.closing(sqlite3.connect(team.path / "skills/one/x.db")) as database:
        database.execute("create table t (a)")
    team.write("skills/one/x.db-wal", "no log of it" * 100).commit()
    a.call("follow", team.url, "--yes")
    assert a.json("backup", "--backup-root", tmp_path / "backup")["verdict"] == "OK"


@pytest.mark.needs("links")
def test_a_link_to_the_skill_file_is_no_second_skill(a, tmp_path):
    team = Team(tmp_path / "solo").add("solo", folder=".")
    (team.path / "skills/solo").mkdir(parents=True)
    (team.path / "skills/solo/SKILL.md").symlink_to("../../SKILL.md")
    team.commit()
    assert changes(a.json("follow", team.url, "--yes")) == {"solo": "added"}
