import errno
import os
import shutil
from unittest import mock

import pytest

from syncd.files import swapping
from syncd.sync.base import Base
from tests.library.helpers import LIBRARY, copy_skill, everything, forms, replace, settle
from tests.support import Machine, codes, fake_token, files_in, skill, wait_for

pytestmark = pytest.mark.needs("links")
SHARED = {"library": "folder", "claude": "link", "hermes": "link"}


def test_each_agent_gets_one_way_to_a_shared_skill_on_every_machine(agents):
    a, b = agents
    before = files_in(a.skills / "one")
    shown = a.call("share", "one", "--yes").stdout
    assert shown.index("move") < shown.index("link") < shown.index("Done")
    settle(a, b)
    for machine in (a, b):
        assert forms(machine, "one") == SHARED
        assert files_in(machine.home / LIBRARY / "one") == before
        assert forms(machine, "two") == {"claude": "folder"}


@pytest.mark.parametrize(("flag", "code"), [("--dry-run", 0), ("--json", 1), (None, 1)])
def test_a_plan_changes_nothing(agents, flag, code):
    a, _ = agents
    a.write(".gemini/skills/new/SKILL.md", skill("new"))
    before = (everything(a), a.git("rev-parse", "main"), a.config.read_bytes())
    shown = a.call("share", "one", "new", *filter(None, [flag]), code=code).stdout
    assert "gemini/skills" in shown
    assert (everything(a), a.git("rev-parse", "main"), a.config.read_bytes()) == before


def test_a_terminal_is_asked(agents):
    a = Machine(agents[0].home, "a")
    assert a.at_terminal("share", "one", typed="n\n")[0] == 1
    assert forms(a, "one") == {"claude": "folder"}
    a.append(".claude/skills/one/SKILL.md", "Unsaved.\n")
    code, shown = a.at_terminal("share", "one", typed="y\n")
    assert (code, forms(a, "one")) == (0, SHARED), shown


def test_sharing_needs_no_earlier_backup(a):
    a.add_skill("one")
    a.call("share", "one", "--dry-run")
    assert not a.data.exists()
    a.call("share", "one", "--yes")
    assert forms(a, "one") == {"library": "folder", "claude": "link"}


def test_identical_copies_collapse_and_sharing_again_does_nothing(agents):
    a, _ = agents
    copy_skill(a, "one", "codex", "gemini", "hermes")
    a.call("share", "one", "--yes")
    assert forms(a, "one") == SHARED
    assert a.json("share", "one", "--yes")["commit"] is None


def test_copies_that_differ_are_shown_and_wait(agents):
    a, _ = agents
    copy_skill(a, "one", "codex")
    a.append(".codex/skills/one/SKILL.md", "Only in Codex.\n")
    before = everything(a)
    shown = a.call("share", "one", "--yes", code=1).stdout
    assert "+Only in Codex." in shown
    assert "`--from claude` or `--from codex`" in shown
    assert everything(a) == before
    assert codes(a.json("share", "--all", "--yes", code=3)["problems"]) == ["copies-differ"]
    assert (forms(a, "one"), forms(a, "two")) == ({"claude": "folder", "codex": "folder"}, SHARED)
    a.call("share", "one", "--from", "codex", "--yes")
    assert forms(a, "one") == SHARED
    assert "Only in Codex." in a.read(".claude/skills/one/SKILL.md")
    a.call("rollback", "one")
    assert forms(a, "one") == {"claude": "folder", "codex": "folder"}
    assert files_in(a.skills / "one") == {
        path[4:]: each for path, each in before[".claude/skills"].items() if "one/" in path
    }


def test_all_does_not_choose_the_librarys_copy_in_silence(agents):
    a, _ = agents
    a.write(f"{LIBRARY}/one/SKILL.md", skill("one", "Another.\n"))
    a.call("share", "--all", "--yes", code=3)
    a.call("sync")
    assert forms(a, "one") == {"library": "folder", "claude": "folder"}
    a.call("share", "one", "--from", "library", "--yes")
    assert (forms(a, "one"), a.read(".claude/skills/one/run.sh")) == (SHARED, None)


def test_another_agent_may_keep_a_different_skill_of_that_name(agents):
    a, b = agents
    a.write(".hermes/skills/one/SKILL.md", skill("one", "Something else.\n"))
    a.call("share", "one", "--agent", "claude", "--yes")
    settle(a, b)
    assert forms(b, "one") == {"library": "folder", "claude": "link", "hermes": "folder"}
    assert "Something else." in b.read(".hermes/skills/one/SKILL.md")


def test_an_agent_that_had_the_skill_keeps_it_whoever_is_named(agents):
    a, _ = agents
    a.call("share", "one", "--agent", "codex", "--yes")
    assert forms(a, "one") == {"library": "folder", "claude": "link"}


def test_a_skill_in_one_of_hermess_categories_keeps_its_place(agents):
    a, b = agents
    a.write(".hermes/skills/coding/nested/SKILL.md", skill("nested"))
    a.call("share", "nested", "--yes")
    settle(a, b)
    assert (b.home / ".hermes/skills/coding/nested").is_symlink()
    assert forms(b, "nested") == {"library": "folder", "claude": "link"}


def test_an_agent_that_reads_another_folder_with_the_skill_gets_nothing(agents):
    a, _ = agents
    for home in (".config/amp", ".cursor", ".factory"):
        (a.home / home).mkdir(parents=True)
    steps = a.json("share", "one", "--yes")["steps"]
    assert {step["path"] for step in steps if step["action"] == "link"} == {
        f"{agent}/skills/one" for agent in ("claude", "hermes", "droid")
    }


def test_an_agent_that_passes_over_links_gets_a_copy_that_merges(agents):
    a, b = agents
    (a.home / ".gemini/antigravity").mkdir()
    a.call("share", "one", "--yes")
    copy = ".gemini/antigravity/skills/one"
    assert not (a.home / copy).is_symlink()
    replace(a, f"{copy}/SKILL.md", "First", "1st")
    replace(a, f"{LIBRARY}/one/SKILL.md", "Third", "3rd")
    settle(a, b)
    for machine in (a, b):
        assert not (machine.home / copy).is_symlink()
        assert machine.read(f"{copy}/SKILL.md") == machine.read(f"{LIBRARY}/one/SKILL.md")
        assert "1st step.\n\nSecond step.\n\n3rd" in machine.read(f"{copy}/SKILL.md")
    a.call("unshare", "one")
    assert not os.path.lexists(a.home / copy)


def test_later_agents_and_later_skills_are_served_by_the_cycle(agents):
    a, b = agents
    a.call("share", "--all", "--yes")
    settle(a, b)
    (b.home / ".qwen").mkdir()
    b.write(f"{LIBRARY}/three/SKILL.md", skill("three"))
    b.call("backup")
    assert sorted(os.listdir(b.home / ".qwen/skills")) == ["one", "three", "two"]
    settle(a, b)
    assert forms(a, "three") == SHARED


def test_the_daemon_serves_an_agent_as_soon_as_it_is_installed(agents):
    a, _ = agents
    a.call("share", "one", "--yes")
    a.append(".claude/skills/two/SKILL.md", "More.\n")
    before = a.git("rev-parse", "main")
    a.start_daemon("--debounce", "0.1")
    wait_for(lambda: a.git("rev-parse", "main") != before)
    (a.home / ".qwen").mkdir()
    assert wait_for(lambda: a.read(".qwen/skills/one/run.sh")) == "echo one\n"


def test_a_later_skill_is_not_shared_unless_all_asked(agents):
    a, _ = agents
    a.call("share", "one", "--yes")
    a.write(f"{LIBRARY}/three/SKILL.md", skill("three"))
    a.call("backup")
    assert forms(a, "three") == {"library": "folder"}


def test_a_profile_is_kept_apart_unless_it_is_named(agents):
    a, _ = agents
    a.write(".hermes/profiles/work/skills/secret-plan/SKILL.md", skill("secret-plan"))
    a.call("share", "--all", "--yes")
    assert os.listdir(a.home / ".hermes/profiles/work/skills") == ["secret-plan"]
    assert forms(a, "secret-plan") == {}
    a.call("share", "one", "--agent", "hermes/profiles/work", "--yes")
    assert (a.home / ".hermes/profiles/work/skills/one").is_symlink()


def test_a_machine_that_joins_with_identical_copies_collapses_them(agents, machine, remote):
    a, _ = agents
    c = machine("c")
    shutil.copytree(a.skills, c.skills)
    copy_skill(c, "one", "codex", "hermes")
    a.call("share", "one", "--yes")
    a.call("sync")
    c.call("init", remote, "--machine", "c", "--yes")
    settle(a, c)
    assert forms(c, "one") == SHARED
    assert c.json("conflicts") == []


def test_a_later_edit_is_one_file_in_one_commit(agents):
    a, _ = agents
    a.call("share", "--all", "--yes")
    before = a.git("rev-parse", "main")
    a.append(".hermes/skills/one/SKILL.md", "More.\n")
    a.call("backup")
    assert a.git("log", "--format=", "--name-only", f"{before}..main") == "agents/skills/one/SKILL.md"
    assert a.git("rev-list", "--count", f"{before}..main") == "1"


def test_sharing_many_trips_no_brake_here_or_elsewhere(agents):
    a, b = agents
    for number in range(15):
        a.write(f".codex/skills/s{number}/SKILL.md", skill(f"s{number}"))
    settle(a, b)
    a.call("share", "--all", "--yes")
    settle(a, b)
    assert os.listdir(b.home / ".codex/skills") == []
    a.call("unshare", "--all")
    settle(a, b)
    assert (len(os.listdir(b.home / ".codex/skills")), os.listdir(b.home / LIBRARY)) == (15, [])


def test_a_skill_that_is_deleted_or_renamed_in_the_library_leaves_no_dangling_link(agents):
    a, b = agents
    a.add_skill("three")
    a.call("share", "one", "two", "three", "--yes")
    shutil.rmtree(a.home / LIBRARY / "two")
    settle(a, b)
    assert forms(a, "two") == forms(b, "two") == {}
    a.call("rollback", "two")
    assert forms(a, "two") == SHARED
    (a.home / LIBRARY / "one").rename(a.home / LIBRARY / "uno")
    settle(a, b)
    assert (forms(b, "one"), forms(b, "uno")) == ({}, SHARED)


def test_a_wipe_is_held_while_a_move_still_waits(agents):
    a, b = agents
    for number in range(10):
        a.add_skill(f"s{number}")
    settle(a, b)
    b.write(".agents", "a file in the way\n")
    a.call("share", *(f"s{number}" for number in range(7)), "--yes")
    a.call("sync")
    b.call("sync", code=3)
    for name in os.listdir(b.skills):
        shutil.rmtree(b.skills / name)
    assert "deletions-held" in codes(b.json("sync", code=3)["problems"])
    a.call("sync")
    assert len(os.listdir(a.skills)) == 12


def test_the_brake_still_guards_a_place_that_a_skill_has_left(agents):
    a, _ = agents
    copy_skill(a, "one", "hermes")
    a.call("share", "one", "--yes")
    a.call("unshare", "one", "--agent", "hermes")
    for number in range(12):
        a.write(f".hermes/skills/one/s{number}/SKILL.md", skill(f"s{number}"))
    a.call("backup")
    shutil.rmtree(a.home / ".hermes/skills/one")
    assert codes(a.json("backup", code=3)["problems"]) == ["deletions-held"]


def test_a_folder_that_was_renamed_into_the_library_just_before_a_crash_trips_no_brake(agents):
    a, b = agents
    a.write(".codex/skills/three/SKILL.md", skill("three"))
    settle(a, b)
    a.call("share", "three", "--yes")
    a.call("sync")
    with mock.patch.object(Base, "move", autospec=True, side_effect=_dies_once_renamed(b)):
        b.call("sync", code=130)
    b.write(f"{LIBRARY}/three/SKILL.md", skill("three", "Written quite anew.\n" * 30))
    b.call("sync")
    assert forms(b, "three")["library"] == "folder"


def _dies_once_renamed(machine, move=Base.move):
    def dying(base, versions):
        if (machine.home / LIBRARY / "three").exists():
            raise KeyboardInterrupt
        move(base, versions)

    return dying


def test_what_is_not_saved_moves_along_on_every_machine(agents):
    a, b = agents
    a.write(".claude/skills/one/.syncdignore", "private.txt\n")
    copy_skill(a, "one", "codex")
    settle(a, b)
    for machine in (a, b):
        for agent in ("claude", "codex"):
            machine.write(f".{agent}/skills/one/node_modules/x/index.js", agent)
        machine.write(".claude/skills/one/private.txt", "mine\n")
        (machine.skills / "one/empty").mkdir()
    a.call("share", "one", "--yes")
    settle(a, b)
    for machine in (a, b):
        assert forms(machine, "one") == SHARED
        kept = {content for content, _ in files_in(machine.home / LIBRARY / "one").values()}
        assert {b"claude", b"codex", b"mine\n"} <= kept
        assert (machine.skills / "one/node_modules/x/index.js").exists()
        assert (machine.skills / "one/empty").is_dir()
    a.call("unshare", "one")
    settle(a, b)
    assert a.read(".claude/skills/one/private.txt") == b.read(".claude/skills/one/private.txt") == "mine\n"
    assert "private" not in a.git("log", "--all", "--name-only", "--format=")


@pytest.mark.parametrize(("folder", "pattern"), [(".claude/skills", "private.txt"), (LIBRARY, "*.sh")])
def test_a_pattern_that_only_one_of_the_two_folders_has_makes_the_skill_wait(agents, folder, pattern):
    a, _ = agents
    a.write(f"{folder}/.syncdignore", pattern)
    a.write(".claude/skills/one/private.txt", "mine\n")
    assert codes(a.json("share", "one", "--yes", code=1)["problems"]) == ["bad-pattern"]


def test_a_file_that_only_another_machine_has_and_ignores_is_never_saved(agents):
    a, b = agents
    a.write(".claude/skills/.syncdignore", "private.txt\n")
    settle(a, b)
    b.write(".claude/skills/one/private.txt", "mine\n")
    a.call("share", "one", "--yes")
    a.call("sync")
    assert "moved" in codes(b.json("sync")["notes"])
    assert [each.read_text() for each in b.home.glob(f"{LIBRARY}/one/.trash/*/private.txt")] == ["mine\n"]
    assert "private" not in b.git("log", "--all", "--name-only", "--format=")


def test_a_copy_is_not_replaced_by_one_that_lacks_its_patterns(agents):
    a, _ = agents
    copy_skill(a, "one", "library")
    a.write(f"{LIBRARY}/one/.syncdignore", "private.txt\n")
    a.write(".claude/skills/one/.syncdignore", "other.txt\n")
    assert codes(a.json("share", "one", "--from", "claude", "--yes", code=1)["problems"]) == ["copies-differ"]


def test_an_edit_of_a_saved_file_that_a_machine_has_come_to_ignore_moves_along(agents):
    a, b = agents
    replace(b, b.config, "\nignore:", "\nignore: [run.sh]")
    b.write(".claude/skills/one/run.sh", "echo edited\n")
    a.call("share", "one", "--yes")
    settle(a, b)
    assert forms(b, "one") == SHARED
    assert [each.read(".claude/skills/one/run.sh") for each in (a, b)] == ["echo one\n", "echo edited\n"]


def test_a_renamed_skill_trips_no_brake_and_still_returns_to_its_agent(agents):
    a, b = agents
    a.add_skill("uno")
    a.call("share", "one", "uno", "--yes")
    a.call("unshare", "uno")
    shutil.rmtree(a.skills / "uno")
    a.call("backup")
    (a.home / LIBRARY / "one").rename(a.home / LIBRARY / "uno")
    replace(a, f"{LIBRARY}/uno/SKILL.md", "name: one", "name: uno")
    settle(a, b)
    assert forms(b, "uno") == SHARED
    b.call("unshare", "uno")
    assert forms(b, "uno") == {"claude": "folder"}


def test_a_skill_may_have_the_name_of_its_category(agents):
    a, _ = agents
    for name in ("github", "pr"):
        a.write(f".hermes/skills/github/{name}/SKILL.md", skill(name))
    a.call("share", "--all", "--yes")
    a.call("unshare", "github", "--agent", "hermes")
    a.call("unshare", "pr")
    assert files_in(a.home / ".hermes/skills/github").keys() == {"pr/SKILL.md"}


@pytest.mark.needs("modes")
def test_a_private_file_stays_private_there_and_back(agents):
    a, _ = agents
    (a.skills / "one/run.sh").chmod(0o700)
    for command in (["share", "one", "--yes"], ["unshare", "one"]):
        a.call(*command)
        assert (a.skills / "one/run.sh").stat().st_mode & 0o777 == 0o700


def test_links_in_a_skill_and_links_to_it_keep_working(agents):
    a, b = agents
    a.write(".codex/skills/three/SKILL.md", skill("three"))
    (a.home / ".codex/skills/three/run.sh").symlink_to("../../../.claude/skills/one/run.sh")
    (a.skills / "two/three.md").symlink_to("../../../.codex/skills/three/SKILL.md")
    (a.skills / "two/run.sh").symlink_to("../one/run.sh")
    a.call("share", "two", "three", "--yes")
    settle(a, b)
    assert b.read(f"{LIBRARY}/two/run.sh") == b.read(f"{LIBRARY}/three/run.sh") == "echo one\n"
    assert b.read(f"{LIBRARY}/two/three.md") == skill("three")


def test_a_library_that_is_a_link_to_an_agents_folder_is_used_as_it_is(a):
    a.add_skill("one")
    (a.home / ".agents").mkdir()
    (a.home / LIBRARY).symlink_to(a.skills)
    a.write(".hermes/skills/two/SKILL.md", skill("two"))
    a.call("share", "--all", "--yes")
    for name in ("one", "two"):
        assert forms(a, name) == {"library": "folder", "claude": "folder", "hermes": "link"}
    a.call("backup")


@pytest.fixture
def two_libraries(a, b, remote):
    a.add_skill("one")
    a.write(".codex/skills/mine/SKILL.md", skill("mine"))
    (a.home / ".agents").mkdir()
    (a.home / LIBRARY).symlink_to(a.skills)
    b.write(f"{LIBRARY}/other/SKILL.md", skill("other"))
    a.call("init", remote, "--machine", "a")
    return a, b


def test_nothing_is_shared_into_a_linked_library_while_another_machine_has_a_real_one(two_libraries, remote):
    a, b = two_libraries
    b.call("restore", remote, "--machine", "b", "--yes", code=None)
    settle(b, a)
    assert a.json("share", "mine", "--yes", code=1)["error"]["code"] == "in-the-way"
    (a.home / LIBRARY).unlink()
    a.call("restore", "--yes")
    a.call("share", "mine", "--yes")
    settle(a, b)
    assert forms(a, "mine") == forms(b, "mine") == {"library": "folder", "claude": "link"}


def test_no_cycle_collapses_a_copy_into_a_linked_library_beside_a_real_one(two_libraries, remote):
    a, b = two_libraries
    b.call("restore", remote, "--machine", "b", "--yes", code=None)
    settle(b, a)
    b.call("share", "--all", "--yes")
    b.add_skill("new")
    copy_skill(b, "new", "codex")
    for machine in (b, a, b):
        machine.call("sync", code=None)
    assert forms(b, "new") == {"claude": "folder", "codex": "folder"}


def test_sharing_works_once_a_link_in_the_librarys_place_is_accepted(a):
    a.write(f"{LIBRARY}/one/SKILL.md", skill("one"))
    a.write(".hermes/skills/two/SKILL.md", skill("two"))
    a.add_skill("three")
    a.call("backup")
    (a.home / LIBRARY / "one").rename(a.skills / "one")
    (a.home / LIBRARY).rmdir()
    (a.home / LIBRARY).symlink_to(a.skills)
    a.call("backup", code=None)
    assert "syncd accept" in a.json("share", "two", "--yes", code=1)["error"]["remedy"]
    a.call("accept", "agents/skills")
    a.call("share", "two", "--yes")
    assert forms(a, "two") == {"library": "folder", "claude": "folder", "hermes": "link"}


def test_a_machine_with_a_real_library_names_what_was_shared_into_a_linked_one(two_libraries, remote):
    a, b = two_libraries
    a.call("share", "mine", "--yes")
    a.call("sync")
    b.call("restore", remote, "--machine", "b", "--yes", code=None)
    assert ("in-the-way", "claude/skills/mine") in [(each["code"], each["path"]) for each in b.json("sync")["notes"]]


def test_a_skill_with_an_unsaved_file_is_left_as_it_is(agents):
    a, _ = agents
    a.write(".claude/skills/one/token.md", fake_token())
    before = everything(a)
    assert codes(a.json("share", "one", "--yes", code=1)["problems"]) == ["unsaved"]
    assert everything(a) == before


@pytest.mark.parametrize("folder", [".hermes/skills", LIBRARY])
def test_a_real_folder_in_the_way_is_named_and_left(agents, folder):
    a, _ = agents
    a.write(f"{folder}/one/notes.txt", "mine\n")
    assert codes(a.json("share", "one", "--yes", code=None)["problems"]) == ["in-the-way"]
    a.call("backup")
    assert os.listdir(a.home / folder / "one") == ["notes.txt"]
    assert a.read(".claude/skills/one/run.sh") == "echo one\n"


def test_a_read_only_agent_folder_keeps_its_skill_here_and_elsewhere(agents):
    a, b = (Machine(each.home, each.name) for each in agents)
    b.skills.chmod(0o555)
    a.call("share", "one", "--yes")
    a.call("sync")
    assert codes(b.json("sync", code=3, unprivileged=True)["problems"]) == ["unwritable"]
    assert codes(b.json("share", "two", "--yes", code=3, unprivileged=True)["problems"]) == ["unwritable"]
    for name in ("one", "two"):
        assert forms(b, name) == {"library": "folder", "claude": "folder", "hermes": "link"}
        assert files_in(b.skills / name) == files_in(b.home / LIBRARY / name)
    b.skills.chmod(0o755)
    b.call("sync")
    assert forms(b, "one") == forms(b, "two") == SHARED


def test_a_skill_stays_until_it_is_in_the_library(agents):
    a, b = agents
    copy_skill(a, "one", "codex")
    settle(a, b)
    b.write(".agents/skills", "a file in the way\n")
    a.call("share", "one", "--yes")
    a.call("sync")
    assert "not-applied" in codes(b.json("sync", code=3)["problems"])
    for agent in ("claude", "codex"):
        assert b.read(f".{agent}/skills/one/run.sh") == "echo one\n"


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (["onee"], 1, "did you mean one?"),
        (["one", "--agent", "clod"], 1, "this machine has claude, codex, gemini, hermes"),
        (["one", "--from", "clod"], 1, "no agent called `clod`"),
        ([], 2, "Name one or more skills"),
        (["one", "--all"], 2, "Name one or more skills"),
        (["--instructions", "--from", "claude"], 2, "takes no --from"),
    ],
)
def test_bad_arguments_get_a_cause_and_a_remedy(agents, args, code, words):
    assert words in agents[0].call("share", *args, "--yes", code=code).stderr


@pytest.mark.parametrize("file", [".codex/skills/web/SKILL.md", ".codex/AGENTS.md"])
def test_a_path_into_a_skill_that_is_written_in_text_still_leads_there(agents, file):
    a, b = agents
    a.write(".codex/skills/web/SKILL.md", skill("web"))
    a.write(".codex/skills/web/run.sh", "echo web\n")
    a.write(file, (a.read(file) or "") + "Run $CODEX_HOME/skills/web/run.sh\n")
    a.call("share", "web", "--yes")
    settle(a, b)
    assert b.read(".codex/skills/web/run.sh") == "echo web\n"
    a.call("unshare", "web")
    assert forms(a, "web") == {"codex": "folder"}


def test_the_plan_names_a_neighbour_that_stays_behind_and_a_name_that_two_skills_give(agents):
    a, _ = agents
    a.append(".claude/skills/one/SKILL.md", "See ../_shared/rules.md and ../two/SKILL.md.\n")
    a.write(".claude/skills/_shared/rules.md", "Rules.\n")
    a.write(".gemini/skills/mine/SKILL.md", skill("two", "Another.\n"))
    notes = {each["code"]: each["message"] for each in a.json("share", "one", "two", "--yes")["notes"]}
    assert notes["not-found"] == "it refers to ../_shared, which stays in claude/skills"
    assert notes["name-clash"].startswith("claude/skills/two and gemini/skills/mine give one name")


def test_what_is_never_saved_is_named_if_the_library_is_on_another_disk(agents):
    a, _ = agents
    litter = a.write(".claude/skills/one/__pycache__/x.pyc", "x").parent

    def rename_on_one_disk(source, target, rename=swapping.rename_new):
        if LIBRARY in target and LIBRARY not in source:
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
        rename(source, target)

    with mock.patch.object(swapping, "rename_new", rename_on_one_disk):
        (problem,) = a.json("share", "one", "--yes", code=3)["problems"]
        assert "__pycache__ is never saved" in problem["message"]
        shutil.rmtree(litter)
        a.call("backup")
    assert forms(a, "one")["claude"] == "link"
