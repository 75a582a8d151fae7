"""The direction of imports, checked on the source."""

import ast

from tests.support import REPO

PACKAGE = REPO / "syncd"
PURE = {"merge", "checks", "summaries"}
SHARED = {"model", "errors", "text", "dates"}
PLUMBING = SHARED | {"places", "durable", "locks", "git", "progress"}
# What each part may import, besides itself.
ALLOWED = {
    **dict.fromkeys(PURE, PURE | SHARED),
    **dict.fromkeys(PLUMBING, PLUMBING),
    "store": PLUMBING,
    "hosts": PLUMBING | PURE,
    "config": PLUMBING | {"checks", "hosts"},
    "files": PLUMBING | {"checks", "hosts", "store"},
    "destinations": PLUMBING | {"config", "store"},
}
ALLOWED["engine"] = set(ALLOWED)
ALLOWED["daemon"] = set(ALLOWED)
ALLOWED["cli"] = set(ALLOWED)
DOES_IO = {"os", "pathlib", "subprocess", "socket", "shutil", "tempfile", "sqlite3", "logging"}


def imports():
    """(file, its part, imported module), also for imports inside functions."""
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom) and not part.startswith("__"):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.name, part, (prefix + alias.name).split(".")) for alias in node.names)


def test_imports_point_one_way():
    ours = [(name, part, module[1]) for name, part, module in imports() if module[0] == "syncd"]
    assert len(ours) > 100
    assert [each for each in ours if each[2] not in ALLOWED[each[1]] | {each[1], "__version__"}] == []


def test_only_the_store_imports_dulwich():
    assert {part for _, part, module in imports() if module[0] == "dulwich"} == {"store"}


def test_the_pure_packages_import_nothing_that_does_io():
    assert [(name, module) for name, part, module in imports() if part in PURE and module[0] in DOES_IO] == []


def test_click_and_rich_stay_in_the_command_line():
    assert {part for _, part, module in imports() if module[0] in ("click", "rich")} == {"cli"}
