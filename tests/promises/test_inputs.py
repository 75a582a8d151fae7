"""Promise 1, for what a program gives syncd: commands, flags, arguments, variables and config keys."""

import shutil

from tests.promises import surface
from tests.promises.versions import Installation

CONFIG = """\
machine: laptop
discover: no
encryption: true
destinations:
  - {name: origin, url: "git@example.invalid:me/files.git"}
  - {name: nas, url: ~/mirror.git}
  - {name: usb, folder: /mnt/usb}
roots:
  - {name: notes, path: ~/notes, kind: memory, scope: machine, write_links: true}
  - {name: projects/app-1/claude-skills, path: ~/app/.claude/skills, preset: project/claude-skills, project: ~/app}
homes: {claude: ~/.claude}
projects: [{path: ~/app, id: app-1, identity: client-two}]
skip: [~/.cursor]
ignore: ["*.log"]
max_file_size: 2 MiB
allow_secrets: [notes/keys.md]
network_timeout: 7.5
notify: off
notify_command: say "it failed"
"""


def takes_the_same(old, new):
    return (
        old["is_flag"] == new["is_flag"]
        and old["repeats"] <= new["repeats"]
        and old["required"] >= new["required"]
        and (not new["choices"] or (old["choices"] and set(old["choices"]) <= set(new["choices"])))
    )


def test_each_command_takes_its_old_flags_and_arguments(released):
    assert "--json" in released["commands"]["service install"]
    commands, broken = surface.commands(), []
    for command, old in released["commands"].items():
        new = commands.get(command)
        if new is None:
            broken.append(f"{command} is gone")
            continue
        broken += [f"{command}: {name} is gone" for name in old if name not in new]
        broken += [
            f"{command}: {name} changed" for name in old if not takes_the_same(old[name], new.get(name, old[name]))
        ]
        broken += [
            f"{command}: {name} is new and required" for name in new if name not in old and new[name]["required"]
        ]
    assert not broken, "\n".join(broken)


def test_each_documented_variable_is_still_in_the_source(released):
    assert "SYNCD_HOME" in released["variables"]
    assert set(released["variables"]) - surface.words_in_strings() == set()


def folders_used(home, version, contents):
    """Sets each variable to a folder of its own name, and says what `init` made of them."""
    shutil.rmtree(home, ignore_errors=True)
    machine = Installation(home, version)
    for variable, paths in contents.items():
        for path in paths:
            machine.write(f"{variable}/{path}" if path.endswith(".md") else f"{variable}/{path}/note.md", "- a note\n")
    del machine.env["SYNCD_HOME"]
    machine.env |= {variable: str(home / variable) for variable in contents}
    roots = sorted((root["name"], root["path"]) for root in machine.json("init")["roots"])
    own = [path for name in ("config.yaml", "store.git", "SYNCD-BACKUP.txt") for path in home.rglob(name)]
    return roots, sorted(map(str, own))


def test_each_variable_that_names_a_folder_has_its_old_effect(released, old, new, tmp_path):
    """Some variables beat others, so each round leaves out those that have had their effect."""
    pending = {name: ["."] for name in released["variables"] if name.endswith(("_DIR", "_HOME", "_ROOT"))}
    pending |= released["agent_variables"]
    # The release took this one to hide OpenCode's usual folder, which is now saved beside it.
    alone = {"OPENCODE_CONFIG_DIR": pending.pop("OPENCODE_CONFIG_DIR")}
    assert folders_used(tmp_path / "a", new, alone) == folders_used(tmp_path / "a", old, alone)
    while pending:
        expected = folders_used(tmp_path / "a", old, pending)
        assert folders_used(tmp_path / "a", new, pending) == expected
        left = {name: paths for name, paths in pending.items() if f"/a/{name}" not in str(expected)}
        assert left != pending, "these have no effect in the release"
        pending = left


def cut_to(old, new):
    """The new value, less the keys that the old one lacks."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: cut_to(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [*map(cut_to, old, new)]
    return new


def test_each_config_key_keeps_its_meaning_and_its_default(released, old):
    defaults, expected = released["default_config"], old.ask("config", CONFIG)
    assert [key for key in defaults if expected[key] == defaults[key]] == [], "add these keys to CONFIG"
    assert [key for key in expected["roots"][0] | expected["projects"][0] if f"{key}:" not in CONFIG] == []
    assert cut_to(expected, surface.config(CONFIG)) == expected
    assert cut_to(defaults, surface.config("")) == defaults
