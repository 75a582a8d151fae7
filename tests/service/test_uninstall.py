import pytest

from tests.support import codes, files_in, git, sync, wait_for

SETTINGS = '{"model": "mine"}\n'


@pytest.fixture
def installed(pair):
    a, _ = pair
    a.write(".claude/settings.json", SETTINGS)
    git("init", "-q", project := a.home / "src/app")
    a.call("add", "--project", project)
    a.call("hooks", "install", "git", cwd=project)
    a.call("hooks", "install", "claude")
    a.call("service", "install")
    return a


def is_installed(a):
    """The service, Claude's hooks and the git hook."""
    hook = a.home / "src/app/.git/hooks/pre-commit"
    return [
        a.json("service", "status", code=None)["installed"],
        a.read(".claude/settings.json") != SETTINGS,
        hook.exists(),
    ]


def listed(machine):
    sync(machine)
    return sorted(each["name"] for each in machine.json("status")["machines"])


def test_it_removes_what_was_installed_keeps_the_rest_and_says_where(installed, b, remote):
    a, skills, head = installed, files_in(installed.skills), git("ls-remote", remote, "main")
    assert "the service" in a.run("uninstall", code=1).stdout
    assert codes(a.json("uninstall", code=1)["problems"]) == ["not-confirmed"]
    assert a.at_terminal("uninstall", typed="n\n")[0] == 1
    assert is_installed(a) == [True] * 3 and listed(b) == ["a", "b"]

    code, shown = a.at_terminal("uninstall", typed="y\n")

    assert code == 0 and all(each in shown for each in ("config.yaml", "store.git", str(remote), "pipx uninstall"))
    assert is_installed(a) == [False] * 3 and listed(b) == ["b"]
    assert files_in(a.skills) == skills and git("ls-remote", remote, "main") == head
    a.run("uninstall", "--yes")
    sync(a)
    assert listed(b) == ["a", "b"]


def test_it_names_what_is_unsaved_or_unpushed_and_copes_without_the_remote(installed, b, remote):
    a = installed
    away = remote.rename(remote.with_name("away"))
    a.add_skill("unpushed")
    a.call("backup", code=1)
    a.add_skill("unsaved")

    problems = a.json("uninstall", "--yes", code=3)["problems"]

    assert [each["path"] for each in problems] == [str(remote), "claude/skills/unsaved/SKILL.md", "origin"]
    assert is_installed(a) == [False] * 3 and not remote.exists()
    away.rename(remote)
    a.call("backup")
    a.call("uninstall", "--yes")
    assert listed(b) == ["b"] and (b.skills / "unsaved").exists()


def test_a_broken_config_or_settings_file_stops_nothing_else(installed):
    a = installed
    a.config.write_text("roots: [")
    a.write(".codex/hooks.json", "{")
    result = a.json("uninstall", "--yes", code=3, cwd=a.home / "src/app")
    assert (codes(result["problems"]), codes(result["notes"])) == (["config"], ["bad-settings"])
    assert is_installed(a) == [False] * 3


def test_a_daemon_that_was_started_by_hand_is_named(pair):
    a, _ = pair
    a.start_daemon()
    wait_for(lambda: (a.json("service", "status", code=None)["daemon"] or {}).get("pid"))
    assert "already-running" in codes(a.json("uninstall", "--yes", code=3)["problems"])


def test_where_nothing_was_set_up_nothing_is_made(a):
    assert "Nothing to remove" in a.run("uninstall", "--yes").stdout
    assert not list(a.home.iterdir())
