"""docs/api.md is true."""

import inspect
import re
import subprocess
import sys

from syncd import api
from tests.support import REPO

PAGE = (REPO / "docs/api.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_example_prints_what_the_page_says_and_leaves_the_home_alone(a):
    done = subprocess.run(
        [sys.executable, "-c", block("python")], env=a.env, cwd=a.home, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == (block("text"), "")
    assert not list(a.home.iterdir())


def test_every_function_is_on_the_page():
    functions = [name for name in api.__all__ if inspect.isfunction(getattr(api, name))]
    assert [name for name in functions if not re.search(rf"`{name}[`(]", PAGE)] == []
