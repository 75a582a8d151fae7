"""A disk that is really full, which also puts the store, a root and a backup folder on different devices."""

import shutil
import subprocess
import sys

import pytest

from tests.faults.full_disk import PLACES
from tests.support import REPO


@pytest.mark.parametrize("stride", [25, pytest.param(1, marks=[pytest.mark.soak, pytest.mark.timeout(0)])])
@pytest.mark.parametrize("place", PLACES)
def test_a_full_disk_is_named_and_the_next_run_recovers(tmp_path, place, stride):
    mount = ["unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this system does not let `unshare -rm` mount a tmpfs")
    command = ["unshare", "-rm", sys.executable, "-m", "tests.faults.full_disk", tmp_path, place, str(stride)]
    result = subprocess.run(command, cwd=REPO, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 0, result.stderr
