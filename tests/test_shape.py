"""Who may touch what, checked on the source. `make lint` checks the layers and that no imports go in a circle."""

import ast
import re

import pytest

from tests.support import REPO

PACKAGE = REPO / "syncd"
PURE = ("merge/", "checks/", "summaries/")
PLANNING = (
    *(f"sync/{name}.py" for name in ("plan", "planning", "absences", "ancestry", "base", "brake", "doubt")),
    "sync/copy_steps.py",
    "sync/shared_edits.py",
    *(f"sync/{name}.py" for name in ("vendoring", "leveling", "pins", "taken_edits")),
    *(f"sync/{name}.py" for name in ("holds", "merging", "git_holds", "sidecars")),
)
MIDDLE = ("api/", "daemon/", "engine/", "library/", "tasks/", "sync/", "roots/")
DOES_IO = {"os", "subprocess", "socket", "shutil", "tempfile", "sqlite3", "logging", "time"}
OPENS_FILES = re.compile(
    r"open|durable\.\w+|shutil\.(copy\w*|move|rmtree)"
    r"|os\.(open|scandir|listdir|walk|unlink|remove|rename|replace|mkdir|makedirs|rmdir)"
    r"|(?!read\.).*\.(read_bytes|read_text|write_bytes|write_text|unlink|mkdir|rmdir|iterdir|glob|rglob)"
)
# The log, a passphrase file, a git hook and the kernel's watch limit.
OTHER_FILES = {
    "engine/daemon_log.py",
    "engine/passphrases.py",
    "engine/checkup/system.py",
}


@pytest.fixture(scope="module")
def nodes():
    files = {path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}
    return [(name, node) for name, tree in files.items() for node in ast.walk(tree)]


def importers(nodes, *modules):
    """The files that import any of these modules, also inside a function."""
    found = set()
    for name, node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            if any(f"{prefix}{alias.name}.".startswith(f"{each}.") for alias in node.names for each in modules):
                found.add(name)
    return found


def callers(nodes, pattern):
    return {name for name, node in nodes if isinstance(node, ast.Call) and pattern.fullmatch(ast.unparse(node.func))}


def packages(names):
    return {name.partition("/")[0] for name in names}


def test_only_the_store_imports_dulwich(nodes):
    assert packages(importers(nodes, "dulwich")) == {"store"}


def test_click_stays_in_the_command_line(nodes):
    assert packages(importers(nodes, "click")) == {"cli"}


def test_the_pure_packages_and_planning_import_nothing_that_does_io(nodes):
    assert {name for name, _ in nodes}.issuperset(PLANNING)
    impure = importers(nodes, *DOES_IO, "syncd.workspace", "syncd.durable", "syncd.git")
    assert [name for name in impure if name.startswith(PURE + PLANNING)] == []


def test_one_type_moves_the_base(nodes):
    stored = (node for node in nodes if isinstance(node[1], ast.Attribute) and isinstance(node[1].ctx, ast.Store))
    of_a_state = (name for name, node in stored if node.attr == "base" and ast.unparse(node.value) != "self")
    assert {name for name in of_a_state if not name.startswith(PURE)} == {"sync/base.py"}


def test_the_middle_opens_no_root_state_file_or_repository(nodes):
    assert {name for name in callers(nodes, OPENS_FILES) if name.startswith(MIDDLE)} == OTHER_FILES


def test_git_runs_on_syncds_own_repositories_only_in_the_store_the_destinations_and_the_sources(nodes):
    runs_git = re.compile(r"(.*\.)?_?(store|repository|copy|mirror|local|cipher|empty)\.(git|run)")
    assert packages(callers(nodes, runs_git)) == {"store", "destinations", "sources"}


def test_only_one_package_asks_which_system_this_is(nodes):
    asks = re.compile(r"sys\.platform|os\.name|platform\.system")
    found = {name for name, node in nodes if isinstance(node, ast.Attribute) and asks.fullmatch(ast.unparse(node))}
    assert packages(found | importers(nodes, "fcntl", "msvcrt", "winreg", "_winapi")) == {"system"}


def test_the_systems_name_is_in_no_condition(nodes):
    comparisons = ((name, node) for name, node in nodes if isinstance(node, ast.Compare))
    assert [name for name, node in comparisons if "system.name" in map(ast.unparse, ast.iter_child_nodes(node))] == []


def test_links_and_removals_go_through_the_system(nodes):
    """The standard calls take a junction for a folder, and fail on a read-only or open file."""
    plain = re.compile(r"os\.(path\.islink|readlink|symlink|walk|replace|fsync)|shutil\.(rmtree|which)|.*\.is_symlink")
    found = {name for name, node in nodes if isinstance(node, ast.Attribute) and plain.fullmatch(ast.unparse(node))}
    assert packages(found) == {"system"}


def test_places_are_compared_as_their_disk_spells_them(nodes):
    """`system.real_path` is the one to call: `os.path.realpath` leaves the case as it was typed."""
    uses = (name for name, node in nodes if isinstance(node, ast.Attribute) and node.attr == "realpath")
    assert packages(uses) == {"system"}
