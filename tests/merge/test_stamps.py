import pytest
import yaml

from syncd.merge.stamps import restamped, unstamped

ORIGINAL = b"---\nname: x\ndescription: 'Use it'\n---\n\nText.\n"
STAMPED = b"---\ndescription: Use it\nmetadata:\n    github-ref: refs/heads/main\nname: x\n---\nText.\n"


def test_the_stamps_and_the_new_layout_are_no_edit():
    assert unstamped(STAMPED, ORIGINAL) == ORIGINAL
    assert restamped(ORIGINAL, STAMPED, ORIGINAL) == STAMPED


@pytest.mark.parametrize(("old", "new"), [(b"Text", b"Mine"), (b"Use it", b"Mine"), (b"name: x", b"name: x # Mine")])
def test_an_edit_beside_them_is_one(old, new):
    plain = unstamped(STAMPED.replace(old, new), ORIGINAL.replace(b"name: x", b"name: x # theirs"))
    assert b"Mine" in plain and b"metadata" not in plain


@pytest.mark.parametrize("metadata", [b"", b"metadata:\n  team: a\n", b"metadata: {team: a}\n", b"metadata:\n"])
def test_they_return_into_any_form_of_metadata(metadata):
    merged = ORIGINAL.replace(b"---\n\n", b"license: MIT\n" + metadata + b"---\n\n")
    values = yaml.safe_load(restamped(merged, STAMPED, ORIGINAL).split(b"---")[1])
    assert values["metadata"] == {"github-ref": "refs/heads/main"} | ({"team": "a"} if b"team" in metadata else {})
    assert values["license"] == "MIT"


def test_stamps_that_the_source_has_itself_are_its_own_lines():
    edited = STAMPED.replace(b"heads/main", b"heads/mine")
    assert unstamped(edited, STAMPED) == edited
