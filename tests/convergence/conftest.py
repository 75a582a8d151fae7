import os
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from tests.convergence.internals import hurry

_MEMORY_DISK = "/dev/shm"


@pytest.fixture
def scratch(monkeypatch):
    """A folder for homes, in memory where there is such a disk. A killed process loses nothing that it wrote."""
    hurry(monkeypatch)
    with tempfile.TemporaryDirectory(dir=_MEMORY_DISK if os.access(_MEMORY_DISK, os.W_OK) else None) as folder:
        monkeypatch.setattr(tempfile, "tempdir", folder)
        yield Path(folder).resolve()


def pytest_terminal_summary(terminalreporter):
    """Adds up the counts of the soak's shards that passed."""
    totals = defaultdict(Counter)
    for report in terminalreporter.stats.get("passed", ()):
        for title, counts in dict(report.user_properties).get("convergence", {}).items():
            totals[title].update(counts)
    for title, counts in totals.items():
        terminalreporter.section(f"convergence: {title}")
        for name, count in counts.most_common():
            terminalreporter.line(f"{count:>9,}  {name.replace('_', ' ')}")
