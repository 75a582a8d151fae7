import pytest

from tests.support import InProcess


@pytest.fixture
def machine_class():
    return InProcess


@pytest.fixture
def agents(a, b, remote):
    """Two machines in step. Claude has `one` and `two`; the first also has Codex, Gemini and Hermes."""
    for name in ("one", "two"):
        a.add_skill(name, "First step.\n\nSecond step.\n\nThird step.\n")
    a.write(".claude/skills/one/run.sh", "echo one\n", 0o755)
    for home in (".codex", ".gemini", ".hermes"):
        (a.home / home).mkdir()
    a.call("init", remote, "--machine", "a")
    b.call("restore", remote, "--machine", "b", "--yes")
    return a, b
