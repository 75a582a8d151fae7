import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from syncd.model import FILE, Entry, is_within
from syncd.store.commits import write_commit
from syncd.store.repository import scratch
from syncd.store.trees import Trees
from syncd.store.trees import folder as folder_entry
from tests.support import clean_environment, git

paths = st.lists(st.sampled_from(["a", "a.b", "a-", "a0", "é"]), min_size=1, max_size=3).map("/".join)


def without_clashes(files):
    return {path: data for path, data in files.items() if not any(path != x and is_within(x, path) for x in files)}


file_sets = st.dictionaries(paths, st.binary(max_size=3), max_size=8).map(without_clashes)


@settings(max_examples=40)
@given(file_sets, file_sets)
def test_editing_by_a_diff_gives_the_tree_that_git_accepts(before, after):
    with tempfile.TemporaryDirectory() as folder, scratch(Path(folder), clean_environment(Path(folder))) as repository:
        trees = Trees(repository)
        old, new = (
            trees.edit(None, {path: Entry(FILE, repository.add("blob", data)) for path, data in files.items()})
            for files in (before, after)
        )
        changes = trees.diff(old, new)
        assert changes.keys() == {path for path in before | after if before.get(path) != after.get(path)}
        assert trees.edit(old, {path: change.new for path, change in changes.items()}) == new

        assert trees.files(folder_entry(new), "") == dict(trees.walk(folder_entry(new)))

        repository.set_ref(write_commit(repository, new, (), "x\n", "<odd\nname>"))
        git("--git-dir", repository.path, "fsck", "--strict")
        assert {
            path: repository.read(entry.sha)
            for path, entry in Trees(repository).diff(None, new).items()
            for entry in [entry.new]
        } == after
