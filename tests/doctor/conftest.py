import contextlib
import io
import os
import subprocess
from unittest import mock

import pytest

from syncd.cli import app
from tests.support import Machine


class InProcess(Machine):
    """Runs the real commands on real files and git, without the cost of starting Python for each."""

    def run(self, *args, code=0, env=None, cwd=None):
        variables = self.env | {name: str(value) for name, value in (env or {}).items()}
        with (
            mock.patch.dict(os.environ, variables, clear=True),
            contextlib.chdir(cwd or self.home),
            contextlib.redirect_stdout(io.StringIO()) as out,
        ):
            result = subprocess.CompletedProcess(args, app.run([*map(str, args)]), out.getvalue())
        assert code is None or result.returncode == code, result
        return result


@pytest.fixture
def a(tmp_path):
    machine = InProcess(tmp_path / "a", "a")
    yield machine
    machine.stop_daemons()
