"""Two machines have each merged the other, so their histories have two newest commits in common."""

import shutil

import pytest

from tests.support import files_in, skill, sync

pytestmark = pytest.mark.in_process
MEMORY, ONE = "notes/MEMORY.md", ".claude/skills/one/SKILL.md"


@pytest.fixture
def cross(pair, remote, tmp_path):
    """One machine is offline and backs up to a folder. The other merges that, and then the first merges the remote."""

    def run(offline=pair[0], online=pair[1]):
        sync(online)
        away = remote.rename(tmp_path / "away")
        offline.call("backup", "--backup-root", usb := tmp_path / f"usb-{offline.name}", code=3)
        away.rename(remote)
        online.call("restore", usb)
        sync(offline)

    return run


@pytest.mark.parametrize("deleter", [0, 1])
def test_deleted_skills_stay_deleted(pair, cross, deleter):
    for each in pair:
        each.add_skill(f"from-{each.name}")
    cross()
    for each in pair:
        shutil.rmtree(pair[deleter].skills / f"from-{each.name}")
    sync(*pair, *pair)
    for each in pair:
        assert sorted(path.name for path in each.skills.iterdir()) == ["one", "two"]


@pytest.mark.parametrize("deleter", [0, 1])
def test_no_deleted_entry_returns_without_a_conflict(pair, cross, deleter):
    for each in pair:
        each.append(MEMORY, f"- {each.name} keeps this fact\n- {each.name} drops that other one\n")
    cross()
    kept = [line for line in pair[deleter].read(MEMORY).splitlines(keepends=True) if "drops" not in line]
    pair[deleter].write(MEMORY, "".join(kept))
    sync(*pair, *pair)
    a, b = pair
    assert a.read(MEMORY) == b.read(MEMORY) and set(kept) <= set(a.read(MEMORY).splitlines(keepends=True))
    # The two merges order the new entries differently, and a move that meets a deletion is a conflict.
    assert a.read(MEMORY).count("drops") == len(a.json("conflicts")) <= 1


def test_a_conflict_that_each_settled_its_own_way_keeps_both_versions(pair, cross):
    for each in pair:
        each.add_skill("one", f"Steps of {each.name}.\n")
    cross()
    sync(*pair, *pair)
    a, b = pair
    assert a.read(ONE) == b.read(ONE) and a.read(ONE) in [skill("one", f"Steps of {name}.\n") for name in "ab"]
    shown = a.call("conflicts").stdout
    assert "Steps of a." in shown and "Steps of b." in shown


@pytest.mark.parametrize("deleter", [0, 1])
def test_a_deleted_file_that_each_merged_in_its_own_order_stays_deleted(pair, cross, deleter):
    a, b = pair
    a.write(topic := "notes/topic.md", "# Topic\n\n- Old\n")
    sync(a, b)
    a.append(topic, "- Apples\n")
    b.append(topic, "- A long thing on trains\n")
    cross()
    assert a.read(topic) != b.read(topic)
    (pair[deleter].home / topic).unlink()
    sync(*pair, *pair)
    assert a.read(topic) is b.read(topic) is None


def keep_own(pair):
    for each in pair:
        for path in {conflict["path"] for conflict in each.json("conflicts")}:
            each.call("resolve", path, "--keep")


def dispute(pair, cross):
    for each in pair:
        each.add_skill("one", f"Steps of {each.name}.\n")
    cross()
    keep_own(pair)


def assert_both_versions_are_seen(a, b):
    shown = "".join(path.read_text() for path in a.skills.glob("*/SKILL.md")) + a.call("conflicts").stdout
    assert files_in(a.skills) == files_in(b.skills) and "Steps of a." in shown and "Steps of b." in shown


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("acts", ["rest rest", "edit rest", "rest edit", "rename edit", "edit rename", "rename rename"])
def test_two_machines_that_each_keep_their_own_version_lose_neither(pair, cross, acts, order):
    dispute(pair, cross)
    for each, act in zip(pair, acts.split(), strict=True):
        if act == "edit":
            each.append(ONE, "\nMore.\n")
        elif act == "rename":
            (each.skills / "one").rename(each.skills / "renamed")
    sync(*pair[::order], *pair[::order])
    assert_both_versions_are_seen(*pair)


def test_a_dispute_outlasts_a_second_crossing(pair, cross):
    a, b = pair
    dispute(pair, cross)
    cross(b, a)
    keep_own(pair)
    sync(b, a, b, a)
    assert_both_versions_are_seen(a, b)


def test_a_skill_that_each_renamed_its_own_way_stays_whole(pair, cross):
    a, b = pair
    a.write(a.skills / "one/reference.md", "A reference.\n")
    sync(a, b)
    for each in pair:
        folder = (each.skills / "one").rename(each.skills / f"one-{each.name}")
        each.write(folder / f"{each.name}.md", f"By {each.name}.\n")
    cross()
    sync(*pair, *pair)
    (folder,) = a.skills.glob("one*")
    assert files_in(folder).keys() == {"SKILL.md", "reference.md", "a.md", "b.md"}
    assert files_in(a.skills) == files_in(b.skills)


@pytest.mark.parametrize("actor", [0, 1])
@pytest.mark.parametrize("act", ["revert", "rename"])
def test_what_one_does_to_a_disputed_skill_holds_and_sets_the_others_version_aside(pair, cross, actor, act):
    one, other = pair[actor], pair[1 - actor]
    before = one.read(ONE)
    dispute(pair, cross)
    if act == "revert":
        one.write(ONE, before)
    else:
        (one.skills / "one").rename(one.skills / "renamed")
    sync(*pair, *pair)
    assert other.read(ONE) == (before if act == "revert" else None)
    assert f"Steps of {other.name}." in other.call("conflicts").stdout


@pytest.mark.parametrize("deleter", [0, 1])
def test_a_skill_that_each_renamed_its_own_way_does_not_return_without_a_conflict(pair, cross, deleter):
    for each in pair:
        (each.skills / "one").rename(each.skills / f"one-{each.name}")
    cross()
    keep_own(pair)
    shutil.rmtree(next(pair[deleter].skills.glob("one*")))
    sync(*pair, *pair)
    a, _ = pair
    back = {f"claude/{path.relative_to(a.skills.parent)}" for path in a.skills.glob("one*/SKILL.md")}
    assert back <= {conflict["path"] for conflict in a.json("conflicts")}


@pytest.mark.parametrize("deleter", [0, 1])
def test_a_file_put_back_after_a_second_crossing_stays(pair, cross, deleter):
    one, other = pair[deleter], pair[1 - deleter]
    one.write(topic := "notes/topic.md", "# Topic\n\n- Old\n")
    sync(one, other)
    one.append(topic, "- Apples\n")
    other.append(topic, "- A long thing on trains\n")
    cross()
    text = other.read(topic)
    (one.home / topic).unlink()
    other.add_skill("three")
    cross(*pair[::-1])
    assert other.read(topic) is None
    other.write(topic, text)
    sync(*pair, *pair)
    assert one.read(topic) == other.read(topic) == text


@pytest.mark.parametrize("deleter", [0, 1, 2])
@pytest.mark.parametrize("pattern", ["notes/topic.md", ".claude/skills/one-*/by-{}.md"])
def test_no_file_returns_unreported_after_three_machines_crossed(pair, machine, remote, tmp_path, pattern, deleter):
    pair[0].write("notes/topic.md", "# Topic\n\n- Old\n")
    sync(*pair)
    (c := machine("c")).call("restore", remote, "--machine", "c", "--yes")
    trio, away = [*pair, c], remote.rename(tmp_path / "away")
    for each, entry in zip(trio, ["Apples", "A long thing on trains", "Zebras run"], strict=True):
        each.append("notes/topic.md", f"- {entry}\n")
        folder = (each.skills / "one").rename(each.skills / f"one-{each.name}")
        each.write(folder / f"by-{each.name}.md", f"{entry}.\n")
        each.call("backup", "--backup-root", tmp_path / f"usb-{each.name}", code=3)
    away.rename(remote)
    trio.sort(key=lambda each: each.git("rev-parse", "main"))
    one, other = trio[deleter], trio[(deleter + 1) % 3]
    for each in (one, other):
        for source in (source for source in trio if source is not each):
            each.call("restore", tmp_path / f"usb-{source.name}")
    keep_own([one, other])
    (deleted,) = one.home.glob(pattern := pattern.format(one.name))
    deleted.unlink()
    sync(one, other, one, other)
    named = [conflict["path"].rpartition("/")[2] for conflict in one.json("conflicts")]
    assert not any(one.home.glob(pattern)) or deleted.name in named


def test_conflicts_that_only_a_merge_in_steps_met_lose_neither_version(pair, remote, tmp_path):
    a, b = pair
    a.add_skill("one", "Top.\n\nMiddle.\n\nEnd.\n")
    sync(a, b)
    old, away = a.read(ONE), remote.rename(tmp_path / "away")
    for each, kept in zip(pair, ["Top.", "End."], strict=True):
        steps = [old.replace("Top.", f"{each.name}.").replace("End.", f"{each.name}!")]
        for number, text in enumerate([*steps, old.replace(kept, f"Steps of {each.name}.")]):
            each.write(ONE, text)
            each.call("backup", "--backup-root", tmp_path / f"{each.name}-{number}", code=3)
    away.rename(remote)
    for each, other in (pair, pair[::-1]):
        for number in (0, 1):
            each.call("restore", tmp_path / f"{other.name}-{number}")
    keep_own(pair)
    sync(*pair, *pair)
    assert_both_versions_are_seen(a, b)
