import os
import random

from syncd.store.commits import write_commit
from syncd.store.history import graph_of
from syncd.store.repository import Repository


def test_a_graph_that_grows_or_goes_back_has_the_order_that_git_gives(tmp_path, monkeypatch):
    """The clocks tie and run backwards, and the heads asked for are ahead of, behind and beside the last one."""
    rng, made = random.Random(1), []
    with Repository(tmp_path / "store.git", os.environ).create() as repository:
        for number in range(80):
            parents = rng.sample(made[-6:], min(len(made), rng.choice((1, 2, 2, 3))))
            with monkeypatch.context() as patch:
                patch.setattr("time.time", lambda: 1_700_000_000 + rng.randrange(4))
                made.append(write_commit(repository, None, parents, f"Commit {number}", "a"))
            for head in (made[-1], rng.choice(made)) if number % 3 == 0 else ():
                by_git = repository.git("rev-list", "--date-order", head).text.split()
                assert [node.sha for node in graph_of(repository, head).nodes] == by_git
