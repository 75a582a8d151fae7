import random

import pytest

from syncd.engine.diffs import unified
from tests.support import git


@pytest.mark.parametrize("seed", range(20))
def test_git_applies_the_diff(seed, tmp_path):
    chance = random.Random(seed)
    old = [f"line {chance.randrange(12)}\n" for _ in range(chance.randrange(1, 60))]
    new = [line for each in old for line in chance.choices(([each], [], [each, "new\n"]), (12, 1, 1))[0]] + ["end\n"][
        : seed % 2
    ]
    before, after = ("".join(lines).encode() for lines in (old, ["start\n", *new] if new == old else new))
    (tmp_path / "f").write_bytes(before)
    git("apply", "-", cwd=tmp_path, input="\n".join([*unified(before, after, "a/f", "b/f"), ""]))
    assert (tmp_path / "f").read_bytes() == after
