"""The server is a front, and nothing else pays for it."""

import subprocess
import sys

from tests.cli.test_imports import ALLOWED, imports_in
from tests.support import REPO


def test_it_imports_only_the_interface_and_the_leaf_modules():
    imported = {name for path in REPO.glob("syncd/mcp/*.py") for name in imports_in(path)}
    assert {name.split(".")[1] for name in imported if name.startswith("syncd.")} <= ALLOWED - {"cli"} | {"mcp"}
    assert not [name for name in imported if name.startswith("syncd.api._")]


def test_a_backup_the_help_and_registering_do_not_load_the_sdk(a):
    a.add_skill("one")
    for line in ("backup", "mcp --help", "hooks install claude --mcp"):
        command = [sys.executable, "-X", "importtime", "-m", "syncd", *line.split()]
        done = subprocess.run(command, env=a.env, cwd=a.home, capture_output=True, text=True, check=True)
        imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
        assert "syncd.cli.app" in imported and not imported & {"mcp", "syncd.mcp", "tomlkit"}
