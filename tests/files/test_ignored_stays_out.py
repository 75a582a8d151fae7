"""What the user ignores is published neither by another machine's change nor by a link."""

import json
import re
import shutil

import pytest

from tests.support import codes, git, skill, sync, wait_for

pytestmark = pytest.mark.in_process
PRIVATE = "My diagnosis.\n"


def has_leaked(machine):
    return bool(machine.git("log", "--format=%H", "-Sdiagnosis", "main"))


@pytest.mark.parametrize("is_renamed", [False, True])
def test_an_ignored_file_in_a_skill_that_another_machine_takes_away(pair, is_renamed):
    a, b = pair
    a.write(".claude/skills/one/.syncdignore", "private.md\n")
    a.write(".claude/skills/one/private.md", PRIVATE)
    sync(a, b)
    (b.skills / "one").rename(b.skills / "uno" if is_renamed else b.home / "one")
    sync(b, a)
    assert "ignored" in codes(a.json("backup")["notes"])
    assert not has_leaked(a)
    assert sorted(path.name for path in (a.skills / "one").iterdir()) == [".syncdignore", "private.md"]
    shutil.rmtree(a.skills / "one")
    assert "ignored" not in codes(a.json("backup")["notes"])


def test_a_deleted_ignore_file_goes_wherever_it_hides_nothing(pair):
    a, b = pair
    a.write(".claude/skills/one/.syncdignore", "later.md\n")
    a.write(".claude/skills/one/later.md", "Wanted now.\n")
    b.write(".claude/skills/one/.DS_Store", "litter")
    sync(a, b)
    (a.skills / "one/.syncdignore").unlink()
    sync(a, b, b)
    assert b.read(".claude/skills/one/later.md") == "Wanted now.\n"


@pytest.mark.parametrize("was_saved", [False, True])
def test_a_link_to_an_ignored_skill_is_followed_only_once_accepted(pair, was_saved):
    a, b = pair
    a.write(".agents/skills/open/SKILL.md", skill("open"))
    a.write(".agents/skills/private/SKILL.md", skill("private"))
    (a.skills / "private").symlink_to("../../.agents/skills/private")
    if was_saved:
        sync(a, b)
    a.write(".agents/skills/.syncdignore", "private/\n")
    a.append(".agents/skills/private/SKILL.md", PRIVATE)
    assert codes(a.json("backup", code=3)["problems"]) == ["outside-link"]
    assert not has_leaked(a)
    a.call("accept", "claude/skills/private")
    a.call("backup")
    assert has_leaked(a)


@pytest.mark.parametrize("installer", [0, 1])
def test_a_kept_ignore_file_outlasts_a_new_install_of_its_skill(pair, installer):
    a, b = pair
    a.write(".claude/skills/one/.syncdignore", "private.md\n")
    a.write(".claude/skills/one/private.md", PRIVATE)
    sync(a, b)
    shutil.rmtree(b.skills / "one")
    sync(b, a)
    pair[installer].add_skill("one", "Version two.\n")
    sync(pair[installer], a, a)
    assert not has_leaked(a)
    (a.skills / "one/.syncdignore").unlink()
    sync(a)
    assert has_leaked(a)


@pytest.mark.parametrize("note", ["diet.md", "gym.md"])
def test_a_folder_that_is_deleted_there_while_a_note_is_written_here(pair, note):
    a, b = pair
    a.write("notes/health/.syncdignore", "private.md\n")
    a.write("notes/health/gym.md", "- squats\n")
    a.write("notes/health/private.md", PRIVATE)
    sync(a, b)
    shutil.rmtree(b.home / "notes/health")
    sync(b)
    a.append(f"notes/health/{note}", "- beans\n")
    sync(a, a)
    assert not has_leaked(a)


@pytest.mark.parametrize("before", [None, "*.log\n"])
def test_two_machines_each_ignore_something(pair, before):
    a, b = pair
    if before:
        a.write(".claude/skills/.syncdignore", before)
        sync(a, b)
    for each in pair:
        each.write(".claude/skills/.syncdignore", f"{each.name}-only/\n")
        each.add_skill(f"{each.name}-only", PRIVATE)
    sync(a, b, a, b)
    assert a.read(".claude/skills/.syncdignore") == "a-only/\nb-only/\n"
    assert not has_leaked(b)


def test_a_machine_that_joins_keeps_its_own_patterns(pair, remote, machine):
    a, c = pair[0], machine("c")
    a.write(".claude/skills/.syncdignore", "*.log\r\n")
    sync(a)
    c.write(".claude/skills/.syncdignore", "client/")
    c.add_skill("client", PRIVATE)
    c.call("restore", remote, "--machine", "c", "--yes")
    sync(c)
    assert c.read(".claude/skills/.syncdignore").split() == ["*.log", "client/"]
    assert not has_leaked(c)


def test_a_saved_skill_that_is_moved_away_ignored_and_linked(pair):
    a, _ = pair
    a.write(".agents/skills/open/SKILL.md", skill("open"))
    a.write(".agents/skills/.syncdignore", "one/\n")
    (a.skills / "one").rename(a.home / ".agents/skills/one")
    (a.skills / "one").symlink_to("../../.agents/skills/one")
    a.append(".agents/skills/one/SKILL.md", PRIVATE)
    assert codes(a.json("backup", code=3)["problems"]) == ["outside-link"]
    assert not has_leaked(a)


def test_a_removed_root_is_not_sent_through_links_to_its_skills(pair):
    a, _ = pair
    a.write(".agents/skills/p/SKILL.md", skill("p"))
    (a.skills / "p").symlink_to("../../.agents/skills/p")
    sync(a)
    a.call("remove", "agents/skills")
    a.append(".agents/skills/p/SKILL.md", PRIVATE)
    assert codes(a.json("backup", code=3)["problems"]) == ["outside-link"]
    assert not has_leaked(a)


def test_a_rollback_leaves_an_ignore_file_that_hides_something(pair):
    a, _ = pair
    a.write(".claude/skills/one/.syncdignore", "private.md\n")
    a.write(".claude/skills/one/private.md", PRIVATE)
    a.append(".claude/skills/one/SKILL.md", "A bad step.\n")
    sync(a)
    assert "stays here" in a.call("rollback", "one", code=3).stdout
    sync(a)
    assert "bad step" not in a.read(".claude/skills/one/SKILL.md")
    assert not has_leaked(a)


def test_united_patterns_keep_out_what_both_sides_keep_out(pair):
    a, b = pair
    a.write("notes/.syncdignore", "*.log\nprivate.md\n")
    b.write("notes/.syncdignore", "drafts/*\n!drafts/*.md\nprivate.md\n")
    b.write("notes/drafts/private.md", PRIVATE)
    b.write("notes/drafts/open.md", "Open.\n")
    sync(a, b, b, a)
    assert a.read("notes/drafts/open.md") == "Open.\n"
    assert not has_leaked(b)


def test_a_link_into_a_project_obeys_the_patterns_there(pair):
    a, _ = pair
    (a.skills / "p").symlink_to(a.write("app/.claude/skills/p/SKILL.md", skill("p")).parent)
    a.write("app/.claude/skills/.syncdignore", "*.local.md\n")
    a.write("app/.claude/skills/p/me.local.md", PRIVATE)
    for step in (["init"], ["add", ".claude/skills/p/SKILL.md"], ["commit", "-m", "Start"]):
        git(*step, cwd=a.home / "app")
    a.call("backup", cwd=a.home / "app")
    assert "claude/skills/p/SKILL.md" in a.stored()
    assert not has_leaked(a)


def test_an_ignore_file_stays_for_a_folder_that_was_saved_before_it_was_ignored(pair):
    a, b = pair
    a.write("notes/health/gym.md", "- squats\n")
    sync(a, b)
    a.write("notes/.syncdignore", "health/\n")
    a.write("notes/health/private.md", PRIVATE)
    sync(a, b)
    (b.home / "notes/.syncdignore").unlink()
    sync(b, a, a)
    assert not has_leaked(a)


def test_an_ignored_link_hides_its_skill_from_a_link_that_leads_through_it(pair):
    a, _ = pair
    a.write(".agents/skills/.syncdignore", "private/\n")
    (a.home / ".agents/skills/private").symlink_to(a.write("src/private/SKILL.md", skill("private", PRIVATE)).parent)
    (a.skills / "private").symlink_to("../../.agents/skills/private")
    assert codes(a.json("backup", code=3)["problems"]) == ["outside-link"]
    assert not has_leaked(a)


def test_a_link_in_a_linked_skill_does_not_publish_what_that_skill_ignores(pair):
    a, _ = pair
    real = a.write("src/p/SKILL.md", skill("p")).parent
    a.write("src/p/.syncdignore", "drafts/\n")
    (real / "next").symlink_to(a.write("src/p/drafts/q/SKILL.md", skill("q", PRIVATE)).parent)
    (a.skills / "p").symlink_to(real)
    assert codes(a.json("backup", code=3)["problems"]) == ["outside-link"]
    assert not has_leaked(a)


def test_an_ignore_file_that_was_kept_stays_when_its_root_is_replaced_by_a_copy(pair):
    a, _ = pair
    a.write(".claude/skills/one/.syncdignore", "private.md\n")
    a.write(".claude/skills/one/private.md", PRIVATE)
    a.append(".claude/skills/one/SKILL.md", "A bad step.\n")
    sync(a)
    a.call("rollback", "one", code=3)
    shutil.copytree(a.skills, a.home / "copy")
    shutil.rmtree(a.skills)
    (a.home / "copy").rename(a.skills)
    sync(a, a)
    assert not has_leaked(a)


def set_ignore(machine, *patterns):
    machine.config.write_text(re.sub(r"(?m)^ignore:.*$", f"ignore: {list(patterns)}", machine.config.read_text()))


def test_no_ignore_file_takes_in_what_the_config_leaves_out(pair):
    a, b = pair
    set_ignore(a, "private.md")
    a.write("notes/private.md", PRIVATE)
    b.write("notes/.syncdignore", "*\n!*.md\n!.syncdignore\n")
    sync(b, a, a)
    assert a.read("notes/.syncdignore") and not has_leaked(a)


def test_a_saved_file_on_which_the_config_and_an_ignore_file_disagree_is_named(pair):
    a, _ = pair
    a.write("notes/.syncdignore", "!keep.log\n")
    a.write("notes/keep.log", "One.\n")
    sync(a)
    set_ignore(a, "*.log")
    assert codes(a.json("backup", code=3)["problems"]) == ["dropped"]
    set_ignore(a, "*.log", "!keep.log")
    a.append("notes/keep.log", "Two.\n")
    sync(a)
    assert a.git("show", "main:memory/keep.log") == "One.\nTwo."


@pytest.mark.parametrize(
    ("pattern", "private", "cwd"),
    [
        ("skills/", "skills/one/private.md", "."),
        ("client/", "client/CLAUDE.local.md", "client"),
        (".superagent/", ".superagent/memory/MEMORY.md", "."),
    ],
)
def test_discovery_makes_no_root_of_what_is_ignored_inside_one(a, remote, pattern, private, cwd):
    work = a.write("work/skills/one/SKILL.md", skill("one")).parents[2]
    git("init", "-q", work / "client")
    a.call("add", work)
    (a.home / ".claude").mkdir()
    a.skills.symlink_to(work / "skills")
    a.call("init", remote)
    set_ignore(a, pattern)
    a.write(work / private, PRIVATE)
    assert codes(a.json("status", cwd=work / cwd)["notes"]).count("not-covered") == 1
    (note,) = (each for each in a.json("backup", cwd=work / cwd)["notes"] if each["code"] == "not-covered")
    assert not has_leaked(a)
    a.call("add", note["path"])
    assert "not-covered" not in codes(a.json("backup", cwd=work / cwd)["notes"]) and has_leaked(a)


def test_a_root_in_an_ignored_place_reaches_a_second_machine(a, b, remote):
    def check_out(machine):
        git("init", "-q", app := machine.home / "work/app")
        git("remote", "add", "origin", "git@example.com:me/app.git", cwd=app)
        return app

    memory = "work/app/.superagent/memory"
    a.write(f"{memory}/MEMORY.md", "- Gate\n")
    a.call("init", remote)
    a.call("backup", cwd=(app := check_out(a)))
    a.write("work/.syncdignore", "app/\n")
    a.call("add", a.home / "work")
    a.call("backup", cwd=app)
    b.call("restore", remote, "--yes")
    b.write(f"{memory}/new.md", "- Learnt later\n")
    b.call("backup", cwd=check_out(b))
    sync(a)
    assert b.read(f"{memory}/MEMORY.md") == "- Gate\n" and a.read(f"{memory}/new.md") == "- Learnt later\n"


def test_a_work_tree_inside_a_git_folder_is_not_taken_for_ignored(a, remote):
    a.call("add", a.write("work/notes.md", "Notes.\n").parent)
    a.call("init", remote)
    git("init", "-q", app := a.home / "work/app")
    git("-c", "user.name=x", "-c", "user.email=x@example.com", "commit", "-q", "--allow-empty", "-m", "x", cwd=app)
    git("worktree", "add", "-q", tree := app / ".git/trees/feature", cwd=app)
    a.write(tree / ".superagent/memory/MEMORY.md", "- Of the feature\n")
    a.call("backup", cwd=tree)
    assert a.git("log", "-SOf the feature", "main")


def test_a_bad_ignore_file_on_the_way_to_an_agents_folder_stops_only_its_root(a, remote):
    work = a.write("work/skills/one/SKILL.md", skill("one")).parents[2]
    a.call("add", work)
    (a.home / ".claude").mkdir()
    a.skills.symlink_to(work / "skills")
    a.call("add", a.write("notes/MEMORY.md", "- One\n").parent, "--name", "memory")
    a.call("init", remote)
    a.write("work/.syncdignore", b"\xff\xe9x\n")
    a.append("notes/MEMORY.md", "- Two\n")
    assert codes(a.json("backup", code=3)["problems"]) == ["bad-pattern"]
    assert a.git("show", "main:memory/MEMORY.md") == "- One\n- Two"
    assert "not UTF-8" in a.call("add", work / "skills", code=1).stderr


def test_a_running_daemon_makes_no_root_of_its_memory_folder_once_that_is_ignored(a, remote):
    memory = a.write("work/memory/MEMORY.md", "- One\n").parent
    a.call("add", memory.parent)
    a.call("init", remote)
    a.env["MEMORY_DIR"] = str(memory)
    a.start_daemon()
    a.write("work/notes.md", "Notes.\n")
    wait_for(lambda: "work/notes.md" in a.stored())
    a.write("work/.syncdignore", "memory/\n")
    wait_for(lambda: "work/.syncdignore" in a.stored())
    a.write(memory / "private.md", PRIVATE)
    a.add_skill("new")  # a new root, so the daemon sets itself up again
    wait_for(lambda: "claude/skills/new/SKILL.md" in a.stored())
    a.write("work/last.md", "Notes.\n")
    wait_for(lambda: "work/last.md" in a.stored())
    assert not [path for path in a.stored() if "private" in path]


def test_an_ignored_work_tree_does_not_take_over_the_root_of_one_that_is_removed(a, remote):
    a.call("add", a.write("work/.syncdignore", "client/\n").parent)
    a.call("init", remote)
    git("init", "-q", app := a.home / "app")
    git("-c", "user.name=x", "-c", "user.email=x@example.com", "commit", "-q", "--allow-empty", "-m", "x", cwd=app)
    for tree, text in (("trial", "Open.\n"), ("work/client", PRIVATE)):
        git("worktree", "add", "-q", a.home / tree, cwd=app)
        a.write(f"{tree}/CLAUDE.local.md", text)
        a.call("backup", cwd=a.home / "trial")
    git("worktree", "remove", "--force", a.home / "trial", cwd=app)
    a.call("backup", cwd=app, code=None)
    assert not has_leaked(a)


def test_a_place_that_becomes_a_root_is_not_called_uncovered(a, b, remote):
    a.add_skill("one")
    a.call("init", remote)
    b.write("work/skills/two/SKILL.md", skill("two"))
    b.call("add", b.write("work/.syncdignore", "skills/\n").parent)
    (b.home / ".claude").mkdir()
    b.skills.symlink_to(b.home / "work/skills")
    assert "not backed up" not in b.call("init", remote).stdout
    assert "claude/skills/two/SKILL.md" in b.stored()


@pytest.mark.parametrize("new_name", ["app", "renamed"])
def test_a_projects_memory_follows_its_setting_into_an_ignored_place(a, remote, new_name):
    git("init", "-q", app := a.home / "app")
    git("remote", "add", "origin", "git@example.com:me/app.git", cwd=app)
    a.call("add", a.write("work/.syncdignore", "memory/\n").parent)
    a.call("init", remote)
    for folder in ("first", "work/memory"):
        a.write(app / ".claude/settings.local.json", json.dumps({"autoMemoryDirectory": str(a.home / folder)}))
        a.write(f"{folder}/MEMORY.md", f"- Kept in {folder}\n")
        a.call("backup", cwd=app)
        assert a.git("log", f"-SKept in {folder}", "main")
        a.call("backup", cwd=(app := app.rename(a.home / new_name)))


def test_skip_keeps_out_a_link_that_a_pattern_does_not(a, remote):
    git("init", "-q", app := a.home / "work/app")
    a.write("work/.syncdignore", "CLAUDE.local.md\n")
    (app / "CLAUDE.local.md").symlink_to(a.write("private/me.md", PRIVATE))
    a.call("add", a.home / "work")
    a.call("init", remote)
    a.config.write_text(re.sub(r"(?m)^skip:.*\n", "", a.config.read_text()) + "skip: [~/work/app/CLAUDE.local.md]\n")
    a.call("backup", cwd=app)
    assert not has_leaked(a)


def test_ignoring_the_link_to_an_agents_home_leaves_its_skills_covered(a, remote):
    a.write(".config/.syncdignore", "opencode\n")
    (a.home / "dotfiles/opencode").mkdir(parents=True)
    (a.home / ".config/opencode").symlink_to("../dotfiles/opencode")
    a.call("add", a.home / ".config")
    a.call("init", remote)
    a.write(".config/opencode/skills/one/SKILL.md", skill("one"))
    a.call("backup")
    assert any(path.endswith("skills/one/SKILL.md") for path in a.stored())


def test_a_bad_ignore_file_in_no_root_keeps_no_memory_out(pair):
    a, _ = pair
    git("init", "-q", app := a.write("src/app/.superagent/memory/MEMORY.md", "- done\n").parents[2])
    a.write(app / ".syncdignore", "build\\\n")
    a.call("backup", cwd=app)
    assert any(path.endswith("superagent-memory/MEMORY.md") for path in a.stored())


def test_a_folder_is_taken_back_whole_unless_a_pattern_is_repeated(pair):
    a, _ = pair
    a.write("notes/.syncdignore", "*.log\nprivate.md\nsecret/\n")
    a.write("notes/app/.syncdignore", "!docs/\nprivate.md\nsecret/\n")
    a.write("notes/app/docs/run.log", "One.\n")
    a.write("notes/app/docs/private.md", PRIVATE)
    a.write("notes/app/docs/secret/more.md", PRIVATE)
    sync(a)
    assert "memory/app/docs/run.log" in a.stored() and not has_leaked(a)
