"""The quick reader gives what git would give, or nothing."""

import random

import pytest

from syncd.store.repository import Damaged, Repository
from syncd.store.whole import read_whole
from tests.support import clean_environment


@pytest.fixture
def repository(tmp_path):
    with Repository(tmp_path / "store.git", clean_environment(tmp_path)).create() as made:
        yield made


def store(repository, contents):
    stored = {repository.add("blob", data): data for data in contents}
    repository.flush()
    return stored


@pytest.mark.parametrize("count", [5, 600], ids=["loose", "packed"])
def test_it_reads_every_small_object_and_no_other(repository, count):
    rng, folder = random.Random(count), repository.path / "objects"
    stored = store(repository, [rng.randbytes(size) for size in (0, 15, 16, 70_000, *range(100, 100 + count))])
    (large,) = store(repository, [bytes(2 << 20)])
    assert {sha: read_whole(folder, sha) for sha in stored} == stored
    assert [read_whole(folder, sha) for sha in (large, "0" * 40, "f" * 40, "", "main")] == [None] * 5
    assert repository.read(large) == bytes(2 << 20)


def test_deltas_are_left_to_the_full_reader(repository):
    text = random.Random(0).randbytes(4000)
    stored = store(repository, [text + b"%d" % number for number in range(60)])
    before = list(repository.path.glob("objects/pack/*"))
    names = "".join(f"{sha}\n" for sha in stored).encode()
    repository.git("pack-objects", "--no-reuse-object", str(repository.path / "objects/pack/pack"), stdin=names)
    for path in before:
        path.unlink()
    quick = {sha: read_whole(repository.path / "objects", sha) for sha in stored}
    assert None in quick.values() and any(quick.values())
    assert {sha: repository.read(sha) for sha in stored} == stored


@pytest.mark.parametrize(("count", "pattern"), [(1, "??/*"), (60, "pack/*.pack"), (60, "pack/*.idx")])
@pytest.mark.parametrize(
    "spoil",
    [lambda data: b"", lambda data: data[:-1], lambda data: data + b"x", lambda data: b"?" + data[1:]],
    ids=["empty", "cut", "longer", "header"],
)
def test_a_damaged_file_gives_nothing(repository, count, pattern, spoil):
    stored = store(repository, [b"text %d" % number for number in range(count)])
    (path,) = (repository.path / "objects").glob(pattern)
    path.chmod(0o600)
    path.write_bytes(spoil(path.read_bytes()))
    assert {read_whole(repository.path / "objects", sha) for sha in stored} == {None}


def test_an_object_under_another_name_is_damage(repository):
    one, other = store(repository, [b"one", b"other"])
    paths = [repository.path / "objects" / sha[:2] / sha[2:] for sha in (one, other)]
    paths[0].replace(paths[1])
    with pytest.raises(Damaged):
        repository.read(other)


def test_a_ref_is_read_loose_packed_missing_or_damaged(repository):
    name = "refs/syncd/one"
    assert repository.ref(name) is None
    repository.set_ref(sha := repository.add("blob", b"one"), name)
    assert repository.ref(name) == sha
    repository.git("pack-refs", "--all")
    assert not (repository.path / name).exists()
    assert (repository.ref(name), repository.ref()) == (sha, None)
    (repository.path / "refs/heads/main").write_text(sha[:20])
    with pytest.raises(Damaged):
        repository.ref()
