import random

import pytest

from syncd.merge.renames import find_renames
from syncd.merge.trees import reconcile
from syncd.model import EXECUTABLE, FILE, LINK, Change, Entry, blob_id, is_within, parents

BLOBS = {}
STEPS = "".join(f"Step {n}: do the thing numbered {n}.\n" for n in range(8))


def entry(value):
    mode, text = value if isinstance(value, tuple) else (FILE, value)
    BLOBS[blob_id(text.encode())] = text.encode()
    return Entry(mode, blob_id(text.encode()))


def value(found):
    text = BLOBS[found.sha].decode()
    return text if found.mode == FILE else (found.mode, text)


def changes(base, side):
    return {
        path: Change(*(entry(tree[path]) if path in tree else None for tree in (base, side)))
        for path in sorted({*base, *side})
        if base.get(path) != side.get(path)
    }


def merge(base, ours, theirs, joining=False, history=()):
    """The merged tree, and the versions set aside by path."""
    merged = reconcile(
        changes(base, ours),
        changes(base, theirs),
        read=BLOBS.__getitem__,
        is_memory=lambda path: path.startswith("memory/"),
        joining=lambda path: joining,
        in_history=lambda path, sha: BLOBS[sha].decode() in history,
        occupants=lambda path: [each for each in theirs if is_within(each, path) or is_within(path, each)],
    )
    BLOBS.update(merged.blobs)
    tree = dict(theirs)
    for path, found in merged.edits.items():
        assert (found and value(found)) != theirs.get(path)
        if found:
            tree[path] = value(found)
        else:
            del tree[path]
    return tree, {aside.path: value(aside.version) for aside in merged.asides}


def either_way(base, one, other):
    assert merge(base, one, other) == merge(base, other, one)
    return merge(base, one, other)


def skill(name, body=STEPS, description="Use when writing Java.", **files):
    main = f"---\nname: {name}\ndescription: {description}\n---\n# {name}\n{body}"
    return {f"skills/{name}/{path}": text for path, text in {"SKILL.md": main, **files}.items()}


def renames(base, side):
    return find_renames(changes(base, side), BLOBS.__getitem__)


def test_a_first_import_reads_nothing():
    ours = {f"r/{n}": Change(None, Entry(FILE, f"{n:040x}")) for n in range(1000)}
    merged = reconcile(ours, {}, read=None, is_memory=None, joining=None, in_history=None, occupants=None)
    assert merged.edits == {path: change.new for path, change in ours.items()}


def test_changes_to_different_files_are_both_kept():
    assert either_way({"a": "1", "b": "2"}, {"b": "2", "c": "3"}, {"a": "1", "b": "4"}) == ({"b": "4", "c": "3"}, {})


def test_a_clash_in_a_skill_keeps_ours_and_sets_theirs_aside():
    ours, theirs = skill("a", "ours\n"), skill("a", "theirs\n")
    assert merge(skill("a", "old\n"), ours, theirs) == (ours, theirs)


def test_a_clash_in_memory_keeps_both_lines_and_sets_their_file_aside():
    base, ours, theirs = ({"memory/M.md": f"- port {n}\n"} for n in (1, 2, 3))
    assert merge(base, ours, theirs) == ({"memory/M.md": "- port 3\n- port 2\n"}, theirs)


def test_a_clean_merge_that_breaks_a_skill_is_a_conflict():
    base, ours, theirs = (
        skill("a", description=text) for text in (">\n  Use for x.\n  Use for y.", ">\n  Use for x.", ">\n  Use for y.")
    )
    assert merge(base, ours, theirs) == (ours, theirs)


def test_the_executable_bit_merges_apart_from_content():
    assert either_way({"s": "1"}, {"s": (EXECUTABLE, "1")}, {"s": "2"}) == ({"s": (EXECUTABLE, "2")}, {})
    assert either_way({"s": (EXECUTABLE, "1")}, {"s": "1"}, {"s": (EXECUTABLE, "2")}) == ({"s": "2"}, {})


def test_links_are_never_merged_as_text():
    base, ours, theirs = ({"memory/l": (LINK, target)} for target in "abc")
    assert merge(base, ours, theirs) == (ours, theirs)


def test_an_edit_beats_a_deletion():
    assert either_way({"a": "1"}, {}, {"a": "2"}) == ({"a": "2"}, {})


@pytest.mark.parametrize("files", [{"ref": "edited"}, {"ref": "r", "new": "n"}])
def test_a_deleted_skill_in_which_the_other_side_wrote_survives_whole(files):
    written = skill("a", LICENSE="MIT", **files)
    other = skill("b", "Other.\n", "Use for Go.", LICENSE="MIT")
    assert either_way(skill("a", LICENSE="MIT", ref="r"), other, written) == (written | other, {})


def test_an_edit_follows_a_renamed_file_across_roots():
    assert either_way({"a/x": STEPS}, {"b/y": "top\n" + STEPS}, {"a/x": STEPS + "end\n"}) == (
        {"b/y": f"top\n{STEPS}end\n"},
        {},
    )


def test_edits_and_new_files_follow_a_renamed_skill():
    base, renamed = skill("old", ref="r", empty=""), skill("new", ref="r", empty="")
    edited = skill("old", STEPS + "More.\n", ref="r2", empty="filled", added="n")
    assert either_way(base, renamed, edited) == (
        skill("new", STEPS + "More.\n", ref="r2", empty="filled", added="n"),
        {},
    )


def test_a_file_renamed_inside_a_renamed_skill_gets_both_names():
    assert either_way(skill("old", a="text"), skill("new", a="text"), skill("old", b="text")) == (
        skill("new", b="text"),
        {},
    )


def test_one_rename_made_twice_merges_the_edits():
    assert either_way({"x": STEPS}, {"y": "top\n" + STEPS}, {"y": STEPS + "end\n"}) == ({"y": f"top\n{STEPS}end\n"}, {})


def test_of_two_new_names_ours_stays_and_the_conflict_is_recorded():
    assert merge({"x": STEPS}, {"y": STEPS}, {"z": STEPS + "end\n"}) == ({"y": STEPS + "end\n"}, {"y": STEPS + "end\n"})
    tree, asides = merge(skill("old", ref="r"), skill("ours", ref="r"), skill("theirs", ref="r2", added="n"))
    assert (tree, list(asides)) == (skill("ours", ref="r2", added="n"), ["skills/ours/SKILL.md"])


def test_a_rename_onto_a_path_that_the_other_side_created_loses_neither():
    assert merge({"x": STEPS}, {"y": STEPS}, {"x": STEPS + "end\n", "y": "new"}) == (
        {"x": STEPS + "end\n", "y": STEPS},
        {"y": "new"},
    )


@pytest.mark.parametrize(("old", "new"), [("r/x", "machines/a/x"), ("machines/a/x", "r/x"), (".syncd/a", ".syncd/b")])
def test_an_edit_never_follows_a_file_into_or_out_of_a_private_place(old, new):
    assert either_way({old: STEPS}, {new: STEPS}, {old: STEPS + "end\n"}) == ({new: STEPS, old: STEPS + "end\n"}, {})


def test_a_folder_stays_and_a_file_of_its_name_is_set_aside():
    assert either_way({}, {"r/x": "file"}, {"r/x/y/z": "inside"}) == ({"r/x/y/z": "inside"}, {"r/x": "file"})


def test_records_never_conflict():
    base, ours, theirs = ({".syncd/r": text} for text in (STEPS, "top\n" + STEPS, STEPS + "end\n"))
    assert merge(base, ours, theirs) == (theirs, {})


def test_a_first_join_is_a_union():
    ours = {"mine": "1", "stale": "v1", "memory/M.md": "- x\n- a\n"} | skill("s", "ours\n")
    theirs = {"theirs": "2", "stale": "v2", "memory/M.md": "- x\n- b\n"} | skill("s", "theirs\n")
    assert merge({}, ours, theirs, joining=True, history=["v1"]) == (
        theirs | {"mine": "1", "memory/M.md": "- x\n- b\n- a\n"},
        skill("s", "ours\n"),
    )


def test_empty_files_and_skills_from_one_template_are_not_renames():
    assert renames({"a": ""}, {"b": ""}) == {}
    java, go = (skill(name, STEPS, f"Use when writing {name}.") for name in ("java", "go"))
    assert renames(java, go) == {}


def test_identical_files_pair_up_by_name():
    assert renames({"a/x": "t", "a/y": "t"}, {"b/y": "t", "c/x": "t"}) == {"a/x": "c/x", "a/y": "b/y"}


def test_a_skill_rewritten_as_it_moved_is_known_by_its_other_files():
    found = renames(skill("a", x="1", y="2", z="3"), skill("b", "New.\n", "Use for Go.", x="1", y="2", z="3"))
    assert found["skills/a/SKILL.md"] == "skills/b/SKILL.md"


def test_looking_for_renames_reads_a_bounded_number_of_files():
    reads = []
    many = {f"r/{n}": Change(None, Entry(FILE, f"{n:040x}")) for n in range(5000)} | changes({"r/old": "text"}, {})
    assert find_renames(many, lambda sha: reads.append(sha) or sha.encode()) == {}
    assert len(reads) <= 1001


def shuffled(rng, base, who):
    tree, written = dict(base), []
    for step in range(rng.randint(1, 4)):
        path, folder = rng.choice([*sorted(tree), "skills/a/n"]), f"skills/{rng.choice('abcd')}"
        action = rng.choice(["write", "add", "delete", "move", "move skill", "delete skill"])
        if action in ("write", "add"):
            path = path if action == "write" else rng.choice([f"{folder}/n", f"{folder}/x/deep", folder])
            written.append(f"<{who} {step}>")
            tree[path] = tree.get(path, "") + written[-1] + "\n"
        elif action.endswith("skill"):
            source = path.rpartition("/")[0] + "/"
            taken = {each: tree.pop(each) for each in sorted(tree) if each.startswith(source)}
            if action == "move skill":
                tree |= {f"{folder}/{each.removeprefix(source)}": text for each, text in taken.items()}
        elif (text := tree.pop(path, None)) and action == "move":
            tree[f"{folder}/{rng.choice('xyn')}"] = text
    folders = {folder for path in tree for folder in parents(path)}
    tree = {path: text for path, text in tree.items() if path not in folders}
    return tree, [mark for mark in written if mark in "".join(tree.values())]


def test_every_write_is_live_or_set_aside_whatever_else_moved():
    base = skill("a", x=STEPS.upper(), y="shared\n") | skill("b", "Go.\n", "Use for Go.", y="shared\n")
    for seed in range(1500):
        rng = random.Random(seed)
        (ours, our_marks), (theirs, their_marks) = shuffled(rng, base, "ours"), shuffled(rng, base, "theirs")
        tree, asides = merge(base, ours, theirs)
        kept = "".join([*tree.values(), *asides.values()])
        assert [mark for mark in our_marks + their_marks if mark not in kept] == [], seed
        assert not any(folder in tree for path in tree for folder in parents(path)), seed


@pytest.mark.parametrize(
    ("unchanged", "added"), [("notes", "notes"), ("notes/old", "notes"), ("notes", "notes/new")], ids=str
)
def test_a_file_does_not_follow_its_skill_onto_an_unchanged_file(unchanged, added):
    there, new = {f"skills/new/{unchanged}": "kept"}, {f"skills/old/{added}": "added"}
    merged = either_way(skill("old") | there, skill("new") | there, skill("old") | there | new)
    assert merged == (skill("new") | there | new, {})


def test_a_file_renamed_inside_a_renamed_skill_spares_an_unchanged_file():
    there = {"skills/new/b": "kept"}
    base, one, other = skill("old", a="text"), skill("new", a="text"), skill("old", b="text")
    for ours, theirs in ((one, other), (other, one)):
        tree, _ = merge(base | there, ours | there, theirs | there)
        assert tree["skills/new/b"] == "kept"
        assert list(tree.values()).count("text") == 1
