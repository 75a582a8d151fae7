"""The command line is a front: it knows the interface, and loads little."""

import ast
import subprocess
import sys

import pytest

from tests.support import REPO

ALLOWED = {"api", "codes", "model", "errors", "text", "dates", "progress", "places", "system", "__version__"}


def imports_in(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(("front", "also"), [("cli", {"cli", "mcp", "web"}), ("web", {"web"}), ("mcp", {"mcp"})])
def test_a_front_imports_only_the_interface_and_the_leaf_modules(front, also):
    imported = {name for path in REPO.glob(f"syncd/{front}/*.py") for name in imports_in(path)}
    assert {name.split(".")[1] for name in imported if name.startswith("syncd.")} <= ALLOWED | also
    assert not [name for name in imported if name.startswith("syncd.api._")]
    assert front == "mcp" or not [name for name in imported if name.startswith(("json", "msgspec"))]


@pytest.mark.parametrize(
    "line", ["--help", "validate --json", "hooks uninstall claude --json", "service logs --json", "log --no-such-flag"]
)
def test_a_command_that_needs_no_store_loads_none(a, line):
    command = [sys.executable, "-X", "importtime", "-m", "syncd", *line.split()]
    done = subprocess.run(command, env=a.env, cwd=a.home, capture_output=True, text=True)
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "syncd.cli.app" in imported
    assert not imported & {"syncd.workspace", "dulwich", "msgspec", "rich"}
