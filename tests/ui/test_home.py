import shutil
import signal

import pytest

from tests.support import damage, git, sync

pytestmark = pytest.mark.ui


def test_an_unsaved_edit_is_backed_up_and_reaches_the_other_machine(pair, open_page):
    a, b = pair
    sync(b, a)
    a.append("notes/MEMORY.md", "- third\n")
    you = open_page(a).sees("Not everything is safe", "PARTIAL", within="#verdict")
    assert {"a", "b"} <= set(you.page.locator("#machines strong").all_inner_texts())
    you.sees("1 change not saved yet").press("Save now").sees("Backup OK", "origin: confirmed", within="#job")
    you.sees("Verdict OK", within="#verdict").sees("current", "Confirmed just now", within="#destinations")
    sync(b)
    assert "- third" in b.read("notes/MEMORY.md")


def test_a_backup_shows_that_it_runs_while_the_screens_go_on(pair, remote, tmp_path, open_page):
    a, _ = pair
    a.write(remote / "hooks/pre-receive", f"#!/bin/sh\nuntil [ -e {tmp_path}/go ]; do sleep 0.1; done\n", 0o755)
    a.append("notes/MEMORY.md", "- third\n")
    you = open_page(a).press("Back up now").sees("Backup is running")
    you.page.wait_for_function("() => document.getElementById('step').textContent !== 'Starting'")
    assert you.page.get_by_role("button", name="Test a restore").is_disabled()
    assert "Backup OK" not in you.text()
    you.press("History", "nav").sees("Add skills one, two").page.go_back()
    (tmp_path / "go").touch()
    you.sees("Backup OK")
    assert git("--git-dir", remote, "rev-parse", "main") == a.git("rev-parse", "main")


def test_a_restore_test_passes_and_then_fails_on_a_damaged_remote(pair, remote, open_page):
    you = open_page(pair[0]).press("Test a restore").sees("Restore test OK", "restore test passed", within="#job")
    damage(remote)
    you.press("Test a restore").sees("Restore test FAIL", within="#job").sees("Not safe", within="#verdict")


def test_a_lost_remote_is_a_failure_with_a_button_to_try_again(pair, remote, open_page):
    a, _ = pair
    shutil.move(remote, away := remote.with_name("away"))
    a.append("notes/MEMORY.md", "- third\n")
    you = open_page(a).press("Back up now").sees("Backup FAIL").sees("failed", within="#destinations")
    shutil.move(away, remote)
    you.press("Try again").sees("Backup OK")


def test_it_follows_the_daemon_without_a_reload_and_says_when_it_has_lost_contact(pair, open_page):
    a, b = pair
    you = open_page(a).visit("/history")
    you.page.get_by_label("Skill").fill("half typed")
    a.start_daemon("--debounce", 0.1, "--poll", 0.2)
    b.append("notes/MEMORY.md", "- third\n")
    b.call("sync", "-m", "Learn a third thing")
    you.page.get_by_text("Learn a third thing").wait_for(timeout=20_000)  # sooner than it would look by itself
    assert you.page.get_by_label("Skill").input_value() == "half typed"
    assert "out of date" not in you.text()
    you.served.process.kill()
    you.page.get_by_text("This page is out of date").wait_for()


def test_a_new_machine_says_how_to_begin_and_nothing_is_made(a, open_page):
    you = open_page(a).sees("Not safe")
    assert you.page.url == you.served.origin + "/"
    for screen in ("History", "Conflicts", "Memory", "Skills"):
        you.press(screen, "nav").sees("", within=".empty")
    assert list(a.home.iterdir()) == []


def test_a_server_that_falls_silent_is_lost_until_it_answers(pair, open_page):
    you = open_page(pair[0])
    you.served.process.send_signal(signal.SIGSTOP)
    you.page.locator("#offline").wait_for()
    you.served.process.send_signal(signal.SIGCONT)
    you.page.locator("#offline").wait_for(state="hidden")


def test_an_error_gives_way_to_the_whole_screen(pair, open_page):
    a, _ = pair
    config = a.config.read_text()
    a.config.write_text("roots: [\n")
    you = open_page(a).visit("/memory").sees("Not valid YAML")
    a.config.write_text(config)
    you.page.get_by_placeholder("Search all memory").wait_for()


def test_a_job_gives_its_result_after_a_visit_to_another_screen(pair, remote, tmp_path, open_page):
    a, _ = pair
    a.write(remote / "hooks/pre-receive", f"#!/bin/sh\nuntil [ -e {tmp_path}/go ]; do sleep 0.1; done\nexit 1\n", 0o755)
    a.append("notes/MEMORY.md", "- third\n")
    you = open_page(a).press("Back up now").press("History", "nav").press("Home", "nav").sees("Backup is running")
    (tmp_path / "go").touch()
    you.sees("Backup FAIL")
