"""Files that stow, chezmoi, home-manager or a user's hand link into the roots."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from syncd.hosts.left_out import bundle_hash
from tests.support import codes, files_in, git, skill, sync, wait_for

FILES = {
    ".claude/skills/x/SKILL.md": skill("x"),
    ".claude/skills/x/scripts/run.sh": "echo one\n",
    ".claude/rules/style.md": "- short lines\n- plain words\n",
    ".claude/agents/helper.md": "Helps.\n",
    ".claude/CLAUDE.md": "- one\n- two\n",
    ".gemini/commands/go.toml": 'prompt = "Go."\n',
}


def link(machine, path, target):
    place = machine.home / path
    place.parent.mkdir(parents=True, exist_ok=True)
    place.unlink(missing_ok=True)
    place.symlink_to(target)
    return place


def stow(machine, files):
    for path, text in files.items():
        real = machine.write(f"dotfiles/agents/{path}", text)
        link(machine, path, os.path.relpath(real, (machine.home / path).parent))


def chezmoi(machine, files):
    for path, text in files.items():
        link(
            machine,
            path,
            machine.write(f".local/share/chezmoi/dot_{path[1:]}".replace("/skills", "/exact_skills"), text),
        )


def home_manager(machine, files):
    store = machine.home.parent / "store"
    generation = store / f"{len(list(store.glob('*')))}-home-manager-files"
    for number, (path, text) in enumerate(files.items()):
        real = machine.write(f"{generation}-{number}-hm_{os.path.basename(path)}", text, 0o444)
        link(machine, path, link(machine, generation / path, real))


def restored(machine):
    return {path: data.decode() for path, (data, _) in files_in(machine.home).items() if path in FILES}


@pytest.mark.in_process
@pytest.mark.parametrize("tool", [stow, chezmoi, home_manager])
def test_linked_files_arrive_as_files_and_so_do_their_edits(a, b, remote, tool):
    tool(a, FILES)
    a.call("init", remote)
    b.call("restore", remote)
    assert restored(b) == FILES

    edited = FILES | {".claude/CLAUDE.md": "- three\n", ".claude/skills/x/scripts/run.sh": "echo two\n"}
    tool(a, edited)
    assert a.json("sync")["notes"] == []
    b.call("sync")
    assert restored(b) == edited


@pytest.mark.in_process
def test_nothing_is_written_into_a_store(a, b, remote):
    home_manager(a, {".claude/CLAUDE.md": "- one\n- two\n"})
    a.call("init", remote)
    b.call("restore", remote)
    b.append(".claude/CLAUDE.md", "- three\n")
    b.call("sync")
    assert codes(a.json("sync")["notes"]) == ["behind-link"] and a.read(".claude/CLAUDE.md") == "- one\n- two\n"

    home_manager(a, {".claude/CLAUDE.md": "- zero\n- one\n- two\n"})
    sync(a, b)
    assert b.read(".claude/CLAUDE.md") == "- zero\n- one\n- two\n- three\n"


@pytest.mark.in_process
def test_a_change_waits_behind_a_linked_file_and_an_editor_may_replace_the_link(a, b, remote):
    own = link(a, ".claude/skills/x/SKILL.md", a.write("src/x.md", skill("x")))
    link(a, ".claude/skills/x/ref.md", real := a.write("src/ref.md", "One.\n"))
    a.call("init", remote)
    b.call("restore", remote)
    b.write(".claude/skills/x/ref.md", "Two.\n")
    own.unlink()
    own.write_text(skill("x", "Edited.\n"))
    b.call("sync")
    assert codes(a.json("sync")["notes"]) == ["behind-link"] and real.read_text() == "One.\n"

    a.config.write_text(a.config.read_text().replace("kind: skills\n", "kind: skills\n    write_links: true\n"))
    sync(a, b)
    assert real.read_text() == "Two.\n" and (a.skills / "x/ref.md").is_symlink()
    assert b.read(".claude/skills/x/SKILL.md") == skill("x", "Edited.\n")


@pytest.mark.in_process
def test_folders_that_stow_folds_inside_a_root_are_followed(a):
    a.add_skill("x")
    for path in (".claude/rules/python/style.md", ".claude/skills/x/scripts/run.sh"):
        link(a, os.path.dirname(path), a.write(f"dotfiles/{path}", "text\n").parent)
    a.call("backup")
    assert a.stored() == ["claude/rules/python/style.md", "claude/skills/x/SKILL.md", "claude/skills/x/scripts/run.sh"]


@pytest.mark.in_process
def test_no_name_or_hop_gets_a_link_to_a_private_file_followed(a):
    stow(a, {".claude/skills/x/SKILL.md": skill("x")})
    a.add_skill("y")
    link(a, ".claude/skills/z/SKILL.md", a.write(".claude/skills/z/README.md", skill("z")))
    key = a.write(".ssh/id_ed25519", "key\n", 0o400)
    links = {
        "skills/x/id_ed25519": key,
        "skills/x/ref.md": a.write(".netrc", "password\n"),
        "skills/x/hop": link(a, "dotfiles/agents/.claude/skills/x/hop", a.home / ".netrc"),
        "skills/y/diary.md": a.write("diary.md", "Dear diary\n"),
        "skills/y/home": a.home,
        "skills/z/diary.md": a.home / "diary.md",
        "skills/w/SKILL.md": a.home / "diary.md",
        "skills/w/.netrc": a.home / ".netrc",
        "rules/style.md": a.home / "diary.md",
        "rules/health.md": a.write("health.md", "Mine\n", 0o600),
        "rules/notes.md": a.write(".ssh/notes.md", "hosts\n"),
        "commands/credentials.toml": a.write(".cargo/credentials.toml", "token\n", 0o600),
    }
    for path, target in links.items():
        link(a, f".claude/{path}", target)
    assert codes(a.json("backup", code=3)["problems"]) == ["outside-link"] * len(links)
    assert a.stored() == [f"claude/skills/{path}.md" for path in ("x/SKILL", "y/SKILL", "z/README", "z/SKILL")]


@pytest.mark.in_process
def test_a_linked_file_may_have_another_name_in_a_work_tree(a):
    git("init", "-q", a.home / "src")
    link(a, ".claude/agents/review.md", a.write("src/prompts/critic.md", "Reviews.\n"))
    a.call("backup")
    assert a.stored() == ["claude/agents/review.md"]


@pytest.mark.in_process
def test_an_agents_own_secrets_are_not_saved_even_through_an_accepted_link(a):
    a.add_skill("x")
    link(a, ".claude/skills/x/auth.md", a.write(".codex/auth.json", "{}"))
    link(a, ".claude/settings.json", a.write("dotfiles/settings.json", "{}"))
    link(a, ".claude/skills/x/all", a.write("dotfiles/vimrc", "set number\n").parent)
    a.call("backup", code=3)
    a.call("accept", "claude/skills/x/all", code=None)
    assert a.call("accept", "claude/skills/x/auth.md", code=None).returncode
    assert [each["path"] for each in a.json("backup", code=3)["problems"]] == ["claude/skills/x/auth.md"]

    a.write(".claude/skills/x/.syncdignore", "auth.md\n")
    a.call("backup")
    assert a.stored() == [f"claude/skills/x/{name}" for name in (".syncdignore", "SKILL.md", "all/vimrc")]


@pytest.mark.in_process
def test_a_file_that_two_roots_link_to_is_saved_once_for_as_long_as_both_do(a, b, remote):
    real = a.write("src/helper.md", "One.\n")
    a.write(".claude/agents/other.md", "Other.\n")
    first, _ = (link(a, f".{agent}/agents/helper.md", real) for agent in ("claude", "gemini"))
    a.call("init", remote)
    real.write_text("Two.\n")
    a.call("sync")
    b.call("restore", remote)
    assert (b.home / ".gemini/agents/helper.md").resolve() == b.home / ".claude/agents/helper.md"

    first.unlink()
    sync(a, b)
    assert b.read(".gemini/agents/helper.md") == "Two.\n" and not b.read(".claude/agents/helper.md")


@pytest.mark.in_process
def test_so_is_a_skill(a, b, remote):
    real = a.write("src/x/SKILL.md", skill("x"))
    a.write(".agents/skills/other/SKILL.md", skill("other"))
    first, _ = (link(a, f".{agent}/skills/x", real.parent) for agent in ("agents", "claude"))
    a.call("init", remote)
    b.call("restore", remote)
    assert (b.skills / "x").resolve() == b.home / ".agents/skills/x"

    first.unlink()
    sync(a, b)
    assert b.read(".claude/skills/x/SKILL.md") == skill("x") and not (b.home / ".agents/skills/x").exists()


@pytest.mark.in_process
def test_a_skill_stays_saved_when_its_first_link_is_pointed_at_the_second(a):
    real = a.write("src/x/SKILL.md", skill("x"))
    first, second = (link(a, f".{agent}/skills/x", real.parent) for agent in ("agents", "claude"))
    a.call("init")
    link(a, first, second)
    a.call("backup")
    assert a.stored() == ["agents/skills/x", "claude/skills/x/SKILL.md"]


@pytest.mark.in_process
def test_a_skill_that_the_first_root_leaves_out_is_saved_by_the_second(a):
    folder = a.write("src/x/SKILL.md", skill("x")).parent
    a.write(".hermes/skills/.bundled_manifest", f"x:{bundle_hash(folder, Path.read_bytes)}\n")
    for agent in ("hermes", "openclaw"):
        link(a, f".{agent}/skills/x", folder)
    a.call("init")
    assert a.stored() == ["openclaw/skills/x/SKILL.md"]


@pytest.mark.in_process
def test_a_restore_keeps_both_links_where_each_was_saved_in_full(a, b, remote):
    for machine in (a, b):
        folder = machine.write("src/x/SKILL.md", skill("x")).parent
        link(machine, ".claude/skills/x", folder)
    a.call("init", remote)
    for machine in (a, b):
        link(machine, ".agents/skills/x", machine.home / "src/x")
    a.call("sync")
    assert not b.json("restore", remote)["notes"] and (b.skills / "x").is_symlink()


@pytest.mark.in_process
def test_codex_gets_a_real_skill_file_where_it_had_a_link_into_another_root(a, b, remote):
    link(a, ".codex/skills/x/SKILL.md", a.add_skill("x"))
    a.call("init", remote)
    b.call("restore", remote)
    assert files_in(b.home / ".codex/skills") == files_in(a.skills)


@pytest.mark.in_process
@pytest.mark.skipif(not shutil.which("stow"), reason="needs GNU Stow")
@pytest.mark.parametrize("options", [[], ["--no-folding"]])
def test_a_home_made_by_the_real_stow_is_restored(a, b, remote, options):
    for path, text in FILES.items():
        a.write(f"dotfiles/agents/{path}", text)
    (a.skills / "x").mkdir(parents=True)
    subprocess.run(["stow", *options, "agents"], cwd=a.home / "dotfiles", check=True)
    a.call("init", remote)
    b.call("restore", remote)
    assert restored(b) == FILES


def test_the_daemon_saves_an_edit_to_the_target_of_a_linked_file(a):
    stow(a, FILES)
    a.call("backup")
    a.start_daemon()
    a.write(".claude/rules/new.md", "- new\n")
    wait_for(lambda: "claude/rules/new.md" in a.stored())
    a.write("dotfiles/new", "- edited\n").rename(a.home / "dotfiles/agents/.claude/rules/style.md")
    wait_for(lambda: a.git("show", "main:claude/rules/style.md") == "- edited")


@pytest.mark.in_process
def test_the_daemon_keeps_the_second_links_content_when_the_first_is_replaced(a):
    real = a.write("src/style.md", "- shared\n")
    first, _ = (link(a, f".claude/{folder}/style.md", real) for folder in ("agents", "rules"))
    a.call("backup")
    a.start_daemon()
    a.write(".claude/agents/new.md", "- new\n")
    wait_for(lambda: "claude/agents/new.md" in a.stored())
    a.write("edited", "- its own\n").rename(first)
    wait_for(lambda: a.git("show", "main:claude/agents/style.md") == "- its own")
    assert a.git("show", "main:claude/rules/style.md") == "- shared"


@pytest.mark.in_process
@pytest.mark.parametrize(
    ("place", "target", "inner"),
    [(".claude/agents", "agents", "agents/helper.md"), (".codex/AGENTS.md", "AGENTS.md", "AGENTS.md")],
)
def test_a_linked_skill_is_whole_though_a_root_leads_into_it(a, b, remote, place, target, inner):
    a.write(f"src/x/{inner}", "- one\n")
    link(a, ".claude/skills/x", a.write("src/x/SKILL.md", skill("x")).parent)
    link(a, place, a.home / "src/x" / target)
    a.write(a.config, "roots:\n  - {path: ~/.claude/skills, name: claude/skills, kind: skills, write_links: true}\n")
    a.call("init", remote)
    b.call("restore", remote)
    paths = (f".claude/skills/x/{inner}", place + inner.removeprefix(target))
    assert [b.read(path) for path in paths] == ["- one\n"] * 2

    b.append(paths[0], "- two\n")
    sync(b, a, b)
    assert [machine.read(path) for machine in (a, b) for path in paths] == ["- one\n- two\n"] * 4


@pytest.mark.in_process
def test_skip_holds_behind_a_link_and_names_each_file_that_it_writes(a):
    link(a, ".claude/rules/team", a.write("dotfiles/.claude/rules/team/kept.md", "text\n").parent)
    a.call("backup")
    said = a.call("skip", a.write(".claude/rules/team/private.md", "text\n")).stdout
    a.call("backup")
    assert a.stored() == (stored := ["claude/rules/.syncdignore", "claude/rules/team/kept.md"])
    assert all(f"~/{file.relative_to(a.home)}" in said for file in (a.config, *a.home.rglob(".syncdignore")))
    (a.home / ".claude/rules/team").unlink()
    shutil.copytree(a.home / "dotfiles/.claude/rules/team", a.home / ".claude/rules/team")
    a.call("backup")
    assert a.stored() == stored


@pytest.mark.in_process
def test_a_saved_folder_behind_a_link_stays_saved_when_a_root_there_would_leave_it_out(a):
    a.write("src/x/skills/synced/note.md", "one\n")
    link(a, ".codex/skills/x", a.write("src/x/SKILL.md", skill("x")).parent)
    a.call("backup")
    link(a, ".claude/skills", a.home / "src/x/skills")
    for name in ("note.md", "new.md"):
        a.write(f"src/x/skills/synced/{name}", "two\n")
        a.call("backup")
        assert a.git("show", f"main:codex/skills/x/skills/synced/{name}") == "two"


@pytest.mark.in_process
def test_what_an_agent_keeps_in_its_root_is_not_saved_through_a_link_around_that(a):
    a.write("src/x/skills/.system/own/SKILL.md", skill("own"))
    link(a, ".codex/skills", a.write("src/x/skills/note.md", "text\n").parent)
    link(a, ".claude/skills/x", a.write("src/x/SKILL.md", skill("x")).parent)
    a.call("backup")
    assert a.stored() == ["claude/skills/x/SKILL.md", "claude/skills/x/skills/note.md", "codex/skills/note.md"]


@pytest.mark.in_process
def test_the_daemon_sees_an_edit_just_after_the_second_link_takes_over(a):
    real = a.write("src/x/SKILL.md", skill("x"))
    first, _ = (link(a, f".{agent}/skills/x", real.parent) for agent in ("agents", "claude"))
    a.write(".agents/skills/other/SKILL.md", skill("other"))
    a.call("backup")
    a.start_daemon()
    for line in ("Found by the first scan.", "Found once the target is watched."):
        a.append("src/x/SKILL.md", line + "\n")
        wait_for(lambda line=line: line in a.git("show", "main:agents/skills/x/SKILL.md"))
    first.unlink()
    wait_for(lambda: "claude/skills/x/SKILL.md" in a.stored())
    a.append("src/x/SKILL.md", "Last.\n")
    wait_for(lambda: "Last." in a.git("show", "main:claude/skills/x/SKILL.md"))


@pytest.mark.in_process
def test_nothing_is_written_to_a_file_that_is_skipped_behind_a_link(a, b, remote):
    real = a.write("src/x/note.md", "one\n")
    link(a, ".claude/skills/x", a.write("src/x/SKILL.md", skill("x")).parent)
    a.write(a.config, "roots:\n  - {path: ~/.claude/skills, name: claude/skills, kind: skills, write_links: true}\n")
    a.call("init", remote)
    b.call("restore", remote)
    a.call("skip", real)
    b.write(".claude/skills/x/note.md", "from b\n")
    sync(b, a)
    assert real.read_text() == "one\n"
