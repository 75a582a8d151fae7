import os
import shutil
from pathlib import Path

import pytest

from syncd.files.links import target_of
from syncd.hosts.left_out import bundle_hash
from tests.files.test_ignored_stays_out import set_ignore
from tests.roots.people import URL
from tests.support import codes, git, skill, sync


def test_a_link_between_roots_is_remade_where_the_roots_are(a, b, remote):
    a.write(".agents/skills/x/SKILL.md", skill("x"))
    a.add_skill("one")
    os.symlink("../../.agents/skills/x", a.skills / "x")
    os.symlink("./SKILL.md", a.skills / "one/README.md")
    a.run("init", remote)
    b.env["CLAUDE_CONFIG_DIR"] = str(b.home / "deep/claude")
    commit = b.json("restore", remote)["commit"]

    assert a.git("show", "main:claude/skills/x") == "../../agents/skills/x"
    assert (b.home / "deep/claude/skills/x").resolve() == b.home / ".agents/skills/x"
    assert os.readlink(b.home / "deep/claude/skills/one/README.md") == "./SKILL.md"
    assert commit == a.git("rev-parse", "main")


def test_a_linked_skill_is_saved_and_written_to_only_when_allowed(a, b, remote):
    real = a.write("src/demo/SKILL.md", skill("demo"))
    a.add_skill("one")
    os.symlink(real.parent, a.skills / "demo")
    a.run("init", remote)
    b.run("restore", remote)
    assert not (b.skills / "demo").is_symlink() and b.read(".claude/skills/demo/SKILL.md") == skill("demo")

    b.add_skill("demo", "Edited.\n")
    b.run("sync")
    assert codes(a.json("sync")["notes"]) == ["behind-link"] and real.read_text() == skill("demo")

    a.config.write_text(a.config.read_text().replace("kind: skills\n", "kind: skills\n    write_links: true\n"))
    a.run("sync")
    assert real.read_text() == skill("demo", "Edited.\n") and (a.skills / "demo").is_symlink()


def test_a_linked_skill_whose_target_vanishes_is_not_deleted(a):
    real = a.write("src/demo/SKILL.md", skill("demo"))
    a.add_skill("one")
    os.symlink(real.parent, a.skills / "demo")
    a.run("backup")
    real.parent.rename(a.home / "src/moved")
    assert codes(a.json("backup")["notes"]) == ["dangling-link"]
    assert "claude/skills/demo/SKILL.md" in a.stored()


def test_any_other_link_out_of_the_roots_waits_to_be_accepted(a):
    private = a.write("private.txt", "private")
    a.add_skill("one")
    os.symlink(private, a.skills / "one/data.txt")
    assert codes(a.json("backup", code=3)["problems"]) == ["outside-link"]
    a.run("accept", "--all")
    assert a.stored() == ["claude/skills/one/SKILL.md"]

    a.run("accept", a.skills / "one/data.txt")
    a.run("backup")
    assert a.git("show", "main:claude/skills/one/data.txt") == "private"

    (a.skills / "one/data.txt").unlink()
    os.symlink(a.write("other.txt", "other"), a.skills / "one/data.txt")
    assert codes(a.json("backup", code=3)["problems"]) == ["outside-link"]


def test_a_link_into_a_folder_that_is_left_out_saves_the_content(a):
    a.write(".claude/skills/synced/x/SKILL.md", skill("x"))
    os.symlink("synced/x", a.skills / "x")
    a.run("backup")
    assert a.stored() == ["claude/skills/x/SKILL.md"]


def test_links_that_lead_round_in_circles_end(a):
    real = a.write("src/demo/SKILL.md", skill("demo")).parent
    a.add_skill("one")
    os.symlink(real, a.skills / "demo")
    os.symlink(real, real / "again")
    os.symlink("..", a.skills / "one/up")
    assert a.json("backup")["files"] == 4


def test_a_root_that_is_a_link_is_resolved_and_stays_a_link(a, b, remote):
    for each in (a, b):
        (each.home / ".claude").mkdir()
        os.symlink(each.write("dotfiles/CLAUDE.md", "- one\n"), each.home / ".claude/CLAUDE.md")
        each.run("init", remote)
    a.append("dotfiles/CLAUDE.md", "- two\n")
    sync(a, b)
    assert b.read("dotfiles/CLAUDE.md") == "- one\n- two\n" and (b.home / ".claude/CLAUDE.md").is_symlink()


@pytest.mark.parametrize("stored", ["/etc/passwd", "../../../x", "a/../../x", "../.git/config", "", "a\0b"])
def test_a_stored_link_that_could_escape_has_no_target(stored):
    assert target_of("claude/skills/link", stored) is None


@pytest.mark.in_process
@pytest.mark.parametrize("folder", [".claude/skills", ".agents/skills"])
def test_a_linked_skill_stays_saved_when_the_project_that_tracks_it_becomes_known(pair, remote, machine, folder):
    a, c = pair[0], machine("c")
    (a.skills / "p").symlink_to(a.write(f"app/{folder}/p/SKILL.md", skill("p")).parent)
    for step in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(*step, cwd=a.home / "app")
    sync(a)
    a.call("backup", cwd=a.home / "app")
    c.call("restore", remote, "--machine", "c", "--yes")
    assert c.read(".claude/skills/p/SKILL.md") == skill("p")


@pytest.mark.in_process
def test_a_folder_stays_where_the_link_that_replaces_it_cannot_be_made(pair):
    a, b = pair
    (a.skills / "p").symlink_to(a.write("src/p/SKILL.md", skill("p")).parent)
    sync(a, b)
    a.call("add", a.home / "src")
    sync(a)
    b.append(".claude/skills/p/SKILL.md", "An edit.\n")
    for _ in range(2):
        assert codes(b.json("backup", code=3)["problems"]) == ["unsafe-link"]
        assert b.read(".claude/skills/p/SKILL.md") == skill("p") + "An edit.\n"
    sync(a)
    assert a.read("src/p/SKILL.md") == skill("p") + "An edit.\n"


@pytest.fixture
def linked(pair):
    """Both machines have a project's untracked skill, and a link to it among their own."""
    a, b = pair
    app = a.write("app/README", "An app.\n").parent
    for step in (["init"], ["add", "."], ["commit", "-m", "Start"], ["remote", "add", "origin", URL]):
        git(*step, cwd=app)
    shutil.copytree(app, b.home / "app")
    a.write("app/.claude/skills/p/SKILL.md", skill("p"))
    for each in pair:
        each.call("backup", cwd=each.home / "app")
    (a.skills / "p").symlink_to(app / ".claude/skills/p")
    sync(a, b)
    assert (b.skills / "p").is_symlink()
    return a, b, app


@pytest.fixture
def followed(pair):
    """One machine links to a skill on a branch of its project, and the other has real files."""
    a, b = pair
    app = a.write("app/.claude/skills/other/SKILL.md", skill("other")).parents[3]
    for step in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"], ["checkout", "-b", "feature"]):
        git(*step, cwd=app)
    a.write("app/.claude/skills/p/SKILL.md", skill("p"))
    for step in (["add", "."], ["commit", "-m", "A skill"]):
        git(*step, cwd=app)
    a.write("app/.claude/skills/untracked/SKILL.md", skill("untracked"))
    a.call("backup", cwd=app)
    (a.skills / "p").symlink_to(app / ".claude/skills/p")
    sync(a, b)
    return a, b, app


@pytest.mark.in_process
@pytest.mark.parametrize("step", [["checkout", "main"], ["rm", "-r", "--cached", ".claude/skills/p"]])
def test_git_at_work_in_a_project_takes_no_linked_skill_from_another_machine(followed, step):
    a, b, app = followed
    a.write("app/.claude/skills/p/__pycache__/x.pyc", "litter")
    git(*step, cwd=app)
    for each in (a, b):
        each.call("sync", code=None)
    assert b.read(".claude/skills/p/SKILL.md") == skill("p")
    assert not (b.skills / "p").is_symlink()


@pytest.mark.in_process
def test_a_skill_that_is_moved_into_a_project_and_linked_is_saved_once(linked):
    a, b, app = linked
    (a.skills / "one").rename(app / ".claude/skills/one")
    (a.skills / "one").symlink_to(app / ".claude/skills/one")
    sync(a, b)
    assert "claude/skills/one" in a.stored()
    assert (b.skills / "one").resolve() == b.home / "app/.claude/skills/one"


@pytest.mark.in_process
def test_a_link_that_is_pointed_at_a_tracked_skill_is_followed(followed):
    a, b, app = followed
    (a.skills / "other").symlink_to(a.write(".agents/skills/other/SKILL.md", skill("other", "Old.\n")).parent)
    sync(a, b)
    (a.skills / "other").unlink()
    (a.skills / "other").symlink_to(app / ".claude/skills/other")
    sync(a, b)
    assert b.read(".claude/skills/other/SKILL.md") == skill("other")


@pytest.mark.in_process
def test_nothing_is_deleted_through_a_link_to_make_room_for_another(pair):
    a, b = pair
    (a.skills / "p").symlink_to((source := a.write("src/p/SKILL.md", skill("p"))).parent)
    a.write(".agents/skills/z/SKILL.md", skill("z"))
    a.config.write_text(
        a.config.read_text().replace("name: claude/skills\n", "name: claude/skills\n    write_links: true\n")
    )
    sync(a, b)
    (b.skills / "p").rename(b.home / ".agents/skills/p")
    (b.skills / "p").symlink_to("../../.agents/skills/p")
    sync(b)
    assert codes(a.json("backup", code=3)["problems"]) == ["in-the-way"]
    (a.skills / "p").unlink()
    sync(a)
    assert (a.skills / "p").resolve() == a.home / ".agents/skills/p"
    assert source.read_text() == skill("p")


@pytest.mark.in_process
def test_a_link_by_way_of_an_untracked_link_to_a_tracked_skill_is_followed(followed):
    a, b, app = followed
    (app / ".claude/skills/alias").symlink_to("other")
    (a.skills / "other").symlink_to(app / ".claude/skills/alias")
    sync(a, b)
    assert b.read(".claude/skills/other/SKILL.md") == skill("other")


@pytest.mark.in_process
def test_a_skill_with_a_file_that_was_ignored_later_can_be_moved_and_linked(pair):
    a, b = pair
    a.write(".claude/skills/one/run.log", "log\n")
    a.write(".agents/skills/z/SKILL.md", skill("z"))
    sync(a, b)
    a.write(".claude/skills/one/.syncdignore", "*.log\n")
    (a.skills / "one").rename(a.home / ".agents/skills/one")
    (a.skills / "one").symlink_to("../../.agents/skills/one")
    sync(a, b)
    assert (b.skills / "one").is_symlink()
    assert b.read(".claude/skills/one/SKILL.md") == skill("one")


@pytest.mark.in_process
def test_a_link_into_a_project_stays_when_another_machine_commits_the_skill(linked):
    a, b, app = linked
    git("add", ".", cwd=app)
    sync(a)
    b.append(".claude/skills/p/SKILL.md", "From b.\n")
    sync(b, b)
    assert (b.skills / "p").is_symlink()
    assert b.read(".claude/skills/p/SKILL.md") == skill("p") + "From b.\n"


@pytest.mark.in_process
def test_a_skill_that_replaces_a_link_is_not_undone_by_a_machine_that_has_the_link(linked):
    a, b, _ = linked
    (a.skills / "p").unlink()
    a.add_skill("p", "My own way.\n")
    sync(a, b, a)
    assert a.read(".claude/skills/p/SKILL.md") == b.read(".claude/skills/p/SKILL.md") == skill("p", "My own way.\n")


@pytest.mark.in_process
@pytest.mark.parametrize("folder", ["skills", "skills/p"])
def test_a_bad_pattern_behind_a_link_stops_nothing_else(followed, folder):
    a, _, _ = followed
    a.write(f"app/.claude/{folder}/.syncdignore", "drafts\\\n")
    a.append("notes/MEMORY.md", "- third\n")
    assert "bad-pattern" in codes(a.json("backup", code=3)["problems"])
    assert "third" in a.git("show", "main:memory/MEMORY.md")


@pytest.mark.in_process
def test_an_edit_that_meets_a_dangling_link_names_the_link(pair):
    a, b = pair
    (a.skills / "one/ref.md").symlink_to(a.write("docs/ref.md", "One.\n"))
    a.call("accept", "claude/skills/one/ref.md")
    sync(a, b)
    (a.home / "docs").rename(a.home / "away")
    b.append(".claude/skills/one/ref.md", "Two.\n")
    sync(b)
    assert codes(a.json("backup", code=3)["problems"]) == ["in-the-way"]


@pytest.mark.in_process
@pytest.mark.parametrize("is_taken_in", [False, True])
def test_a_skill_that_a_package_brings_is_restored_through_its_link(a, b, remote, is_taken_in):
    a.add_skill("one")
    a.write(".claude/skills/one/env/pyvenv.cfg", "home = /usr\n")
    real = a.write(".claude/skills/one/env/lib/pkg/demo/SKILL.md", skill("demo"))
    if is_taken_in:
        a.write(".claude/skills/one/.syncdignore", "!env\n")
    (a.skills / "demo").symlink_to(real.parent)
    a.call("init", remote)
    b.call("restore", remote)
    assert b.read(".claude/skills/demo/SKILL.md") == skill("demo")
    assert (b.skills / "demo").is_symlink() == is_taken_in


@pytest.mark.in_process
def test_a_link_to_a_file_in_a_virtual_environment_is_not_ok_until_accepted(a):
    a.add_skill("one")
    a.write(".claude/skills/one/env/pyvenv.cfg", "home = /usr\n")
    (a.skills / "one/ref.md").symlink_to(a.write(".claude/skills/one/env/ref.md", "One.\n"))
    assert codes(a.json("backup", code=3)["problems"]) == ["outside-link"]
    a.call("accept", "claude/skills/one/ref.md")
    assert a.git("show", "main:claude/skills/one/ref.md") == "One."


@pytest.mark.in_process
def test_a_bundled_skill_that_another_agent_links_to_is_restored(a, b, remote):
    real = a.write(".hermes/skills/dev/plan/SKILL.md", skill("plan")).parent
    a.write(".hermes/skills/.bundled_manifest", f"plan:{bundle_hash(real, Path.read_bytes)}\n")
    a.add_skill("one")
    (a.skills / "plan").symlink_to(real)
    a.call("init", remote)
    b.call("restore", remote)
    assert b.read(".claude/skills/plan/SKILL.md") == skill("plan")


@pytest.mark.in_process
def test_a_link_to_litter_inside_a_linked_skill_is_not_ok(a):
    real = a.write("src/p/SKILL.md", skill("p")).parent
    (real / "ref.md").symlink_to(a.write("src/p/node_modules/pkg/ref.md", "One.\n"))
    a.add_skill("one")
    (a.skills / "p").symlink_to(real)
    assert codes(a.json("backup", code=3)["problems"]) == ["outside-link"]


@pytest.mark.in_process
def test_nobody_is_told_to_remove_a_link_for_one_that_cannot_be_made(pair):
    a, b = pair
    for each in pair:
        (each.skills / "p").symlink_to(each.write("src/p/SKILL.md", skill("p")).parent)
    sync(a, b, a)
    a.call("add", a.home / "src")
    sync(a)
    assert codes(b.json("backup", code=3)["problems"]) == ["unsafe-link"]


@pytest.mark.in_process
def test_a_skill_stays_whole_while_litter_keeps_a_link_from_its_place(pair):
    a, b = pair
    litter = b.write(".claude/skills/one/.DS_Store", "x")
    (a.home / ".agents/skills").mkdir(parents=True)
    (a.skills / "one").rename(a.home / ".agents/skills/one")
    (a.skills / "one").symlink_to("../../.agents/skills/one")
    sync(a)
    [problem] = b.json("backup", code=3)["problems"]
    assert str(litter) in problem["message"] and b.read(".claude/skills/one/SKILL.md") == skill("one")
    litter.unlink()
    sync(b)
    assert (b.skills / "one").is_symlink() and b.read(".claude/skills/one/SKILL.md") == skill("one")


@pytest.mark.in_process
@pytest.mark.parametrize("damaged", ["config", "index", "HEAD"])
def test_a_project_whose_git_fails_is_left_as_it_was_saved(followed, damaged):
    a, b, app = followed
    (a.skills / "one/ref.md").symlink_to(app / ".claude/skills/other/SKILL.md")
    a.call("accept", "claude/skills/one/ref.md")
    before, good = a.stored(), (app / ".git" / damaged).read_bytes()
    (app / ".git" / damaged).write_text("[oops\n")
    assert set(codes(a.json("backup", code=3)["problems"])) == {"unreadable"}
    assert a.stored() == before and a.git("show", "main:claude/skills/one/ref.md") == skill("other").strip()
    (app / ".git" / damaged).write_bytes(good)
    sync(a, b)
    assert a.stored() == before


@pytest.mark.in_process
def test_a_deleted_link_to_a_skill_that_equals_its_bundle_stays_deleted(a, b, remote):
    real = a.write(".hermes/skills/dev/plan/SKILL.md", skill("plan")).parent
    a.write(".hermes/skills/dev/mine/SKILL.md", skill("mine"))
    a.add_skill("one")
    (a.skills / "plan").symlink_to(real)
    a.call("init", remote)
    a.write(".hermes/skills/.bundled_manifest", f"plan:{bundle_hash(real, Path.read_bytes)}\n")
    b.call("restore", remote, "--yes")
    (b.skills / "plan").unlink()
    shutil.rmtree(b.home / ".hermes/skills/dev/plan")
    sync(b, a, a, b)
    assert not os.path.lexists(a.skills / "plan") and not os.path.lexists(b.skills / "plan")


@pytest.mark.in_process
def test_an_ignored_skill_is_no_problem_when_another_machine_makes_it_a_link(pair):
    a, b = pair
    set_ignore(b, "one")
    b.write(".claude/skills/one/private.md", "Mine.\n")
    (a.home / ".agents/skills").mkdir(parents=True)
    (a.skills / "one").rename(a.home / ".agents/skills/one")
    (a.skills / "one").symlink_to("../../.agents/skills/one")
    sync(a, b)
    assert b.read(".claude/skills/one/SKILL.md") == skill("one")


@pytest.mark.in_process
def test_a_linked_skill_on_which_the_config_and_an_ignore_file_disagree_is_named(pair):
    a, _ = pair
    (a.skills / "tmp-p").symlink_to(a.write("src/p/SKILL.md", skill("tmp-p")).parent)
    a.write(".claude/skills/.syncdignore", "!tmp-p/\n")
    sync(a)
    set_ignore(a, "tmp-*/")
    assert codes(a.json("backup", code=3)["problems"]) == ["dropped"]


@pytest.mark.in_process
def test_status_and_backup_name_the_same_cause_for_a_link_that_cannot_be_made(followed):
    a, b, app = followed
    (a.skills / "mine").symlink_to(app / ".claude/skills/untracked")
    assert "tracked-elsewhere" not in codes(a.json("backup")["notes"])
    assert codes(b.json("backup", code=3)["problems"]) == codes(b.json("status")["problems"]) == ["unsafe-link"]


@pytest.mark.in_process
@pytest.mark.parametrize("is_link", [False, True])
def test_a_folder_that_holds_an_unsaved_folder_is_not_emptied_for_a_link(pair, is_link):
    a, b = pair
    (b.home / "tools").mkdir()
    extra = b.skills / "one/.venv"
    extra.symlink_to(b.home / "tools") if is_link else extra.mkdir()
    (a.home / ".agents/skills").mkdir(parents=True)
    (a.skills / "one").rename(a.home / ".agents/skills/one")
    (a.skills / "one").symlink_to("../../.agents/skills/one")
    sync(a)
    assert codes(b.json("backup", code=3)["problems"]) == ["in-the-way"]
    assert (b.skills / "one/SKILL.md").exists()
    extra.unlink() if is_link else extra.rmdir()
    sync(b)
    assert (b.skills / "one").is_symlink()
