import pyjson5
from hypothesis import given
from hypothesis import strategies as st

from syncd.hosts import jsonc

GAPS = ["", " ", "\n  ", "\r\n", ' // note, "}"\n', "/* note { */"]


@st.composite
def objects(draw, depth=0):
    """As tokens."""
    tokens = []
    for key in draw(st.lists(st.sampled_from(['"mcp"', '"syncd"', '"a//b"']), unique=True)):
        is_table = depth == 0 and key == '"mcp"'
        value = draw(objects(1)) if is_table else [draw(st.sampled_from(["1", '"},\\""', "[{}]", "true"]))]
        tokens += [key, ":", *value, ","]
    return ["{", *(tokens if draw(st.booleans()) else tokens[:-1]), "}"]


@given(objects(), st.data())
def test_one_member_changes_and_no_comment_is_lost(tokens, data):
    gaps = [data.draw(st.sampled_from(GAPS)) for _ in tokens]
    inside = {number + step for number, each in enumerate(tokens) if each == '"syncd"' for step in (0, 1)}
    text = "".join(token + ("" if number in inside else gaps[number]) for number, token in enumerate(tokens))
    before = pyjson5.loads(text)
    assert jsonc.parse(text) == before
    others = {key: each for key, each in before.get("mcp", {}).items() if key != "syncd"}

    added = jsonc.put(text, ("mcp", "syncd"), {"x": ["y"]})
    assert pyjson5.loads(added) == before | {"mcp": others | {"syncd": {"x": ["y"]}}}
    for start in (added, text) if "syncd" in before.get("mcp", {}) else (added,):
        removed = jsonc.remove(start, ("mcp", "syncd"))
        assert {"mcp": {}} | pyjson5.loads(removed) == before | {"mcp": others}
        assert removed.count("note") == text.count("note")
