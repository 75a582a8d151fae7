import dataclasses

import pytest

from syncd import api
from syncd.api import Action
from tests.api.actions import ask, conflicts, do, holds, plan, refusal, there_and_back
from tests.sources.team import Team
from tests.support import fake_token, skill, sync

pytestmark = pytest.mark.in_process

ONE, MEMORY = ".claude/skills/one/SKILL.md", "notes/MEMORY.md"
SCRIPT, STORED = ".claude/skills/one/run.txt", "claude/skills/one/run.txt"


def head(machine):
    return machine.git("rev-parse", "main")


def clash(a, b, base="x = 0\n", ours="x = 1\n", theirs="x = 2\n"):
    for each in (a, b):  # a rewrite of what has just arrived would be a second conflict
        each.write(SCRIPT, base)
        each.call("backup")
    sync(a, b)
    a.write(SCRIPT, ours)
    b.write(SCRIPT, theirs)
    sync(b, a)
    return conflicts(a)[0]


def settling(conflict, choice, text=""):
    return Action("resolve", conflict.path, choice=choice, text=text, seen=conflict.version)


def refused_only_after_a_change(machine, action, change):
    seal = plan(machine, action).seal
    machine.write("notes/other.md", "- unrelated\n")
    machine.call("backup", code=None)
    assert plan(machine, action).seal == seal
    change()
    assert refusal(machine, action, seal).code == "changed"


def test_a_commit_or_a_path_is_rolled_back(pair):
    a, _ = pair
    first = head(a)
    a.add_skill("one", "Worse.\n")
    sync(a)
    for action in (Action("rollback", head(a)), Action("rollback", "claude/skills/one", first)):
        there_and_back(a, action, lambda: a.read(ONE) == skill("one"))
    refused_only_after_a_change(a, action, lambda: a.append(ONE, "More.\n"))


def test_the_undo_of_a_rollback_brings_back_a_held_edit(pair):
    a, _ = pair
    first = head(a)
    a.add_skill("one", "Worse.\n")
    sync(a)
    a.write(ONE, "---\nname: [\n")
    there_and_back(a, Action("rollback", "claude/skills/one", first), lambda: not holds(a))


def test_each_choice_settles_a_conflict_and_the_undo_lists_it_again(pair):
    a, b = pair
    conflict = clash(a, b)
    assert {conflict.current, conflict.other} == {"x = 1\n", "x = 2\n"} and not conflict.is_deleted
    assert conflict.choices == ["keep", "other", "both", "edit"]
    wanted = {"keep": conflict.current, "other": conflict.other, "both": conflict.combined, "edit": "x = 3\n"}
    for choice, text in wanted.items():
        action = settling(conflict, choice, "x = 3\r\n")
        there_and_back(a, action, lambda text=text: a.read(SCRIPT) == text and not conflicts(a))
    sync(b)
    assert conflicts(b) == [conflict]
    refused_only_after_a_change(a, Action("resolve", STORED, choice="keep"), lambda: a.append(SCRIPT, "y = 1\n"))
    assert refusal(a, settling(conflict, "keep")).code == "changed"
    seal = plan(a, action := settling(conflicts(a)[0], "edit", "x = 4\n")).seal
    assert refusal(a, dataclasses.replace(action, text="x = 5\n"), seal).code == "changed"
    told = refusal(a, dataclasses.replace(action, text=fake_token()))
    assert told.code == "secret" and fake_token() not in str(told)


@pytest.mark.parametrize(("codec", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("gbk", "\n")])
def test_an_edit_is_written_as_the_file_was(pair, codec, end):
    a, b = pair

    def page(word):
        return f"# 部署的说明{end}{end}先运行测试，然后{word}。{end}".encode(codec)

    conflict = clash(a, b, page("发布"), page("提交代码"), page("通知大家"))
    assert "提交代码" in conflict.combined and "\r" not in conflict.combined
    do(a, settling(conflict, "edit", "# 部署的说明\r\n\r\n先运行测试，然后休息。\r\n"))
    assert (a.home / SCRIPT).read_bytes() == page("休息")


def test_an_edit_keeps_mixed_line_ends_and_refuses_what_the_encoding_lacks(pair):
    a, b = pair
    lines = "Le café est prêt à côté.\r\nDéjà très tôt.\nx = {}\r\nVoilà.\r\n"
    conflict = clash(a, b, *(lines.format(number).encode("cp1252") for number in range(3)))
    told = refusal(a, settling(conflict, "edit", "x\r\n中"))
    assert (told.code, told.line) == ("bad-input", 2)
    do(a, settling(conflict, "edit", conflict.combined.replace("\n", "\r\n")))
    typed = (a.home / SCRIPT).read_bytes()
    assert typed.decode("cp1252").replace("\r", "") == conflict.combined


def test_binary_sides_offer_no_edit(pair):
    conflict = clash(*pair, b"\0\1", b"\0\2", b"\0\3")
    assert (conflict.current, conflict.other, conflict.combined) == (None, None, None)
    assert conflict.choices == ["keep", "other"]
    assert refusal(pair[0], settling(conflict, "edit", "text")).code == "cannot-combine"


def test_one_entry_is_forgotten_and_others_with_its_words_stay(pair):
    a, b = pair
    page = "# 记忆\r\n\r\n- use tabs\r\n  always\r\n- never use tabs\r\n- last\r\n"
    a.write(MEMORY, page.encode("utf-16"))
    action = Action("forget", "memory/MEMORY.md", "3", text="- use tabs")
    less = page.replace("- use tabs\r\n  always\r\n", "").encode("utf-16")
    there_and_back(a, action, lambda: (a.home / MEMORY).read_bytes() == less)
    assert a.json("sync")["notes"] == []
    assert refusal(a, Action("forget", "memory/MEMORY.md", "1", text="# 记忆")).code == "still-here"
    assert refusal(a, Action("forget", "claude/skills/one/SKILL.md", "8", text="Steps.")).code == "still-here"
    done = do(a, action)
    sync(b)
    assert (b.home / MEMORY).read_bytes() == less
    assert refusal(a, action).code == "changed"
    b.write(MEMORY, less + "- later\r\n".encode("utf-16")[2:])
    sync(b, a)
    do(a, done.undo)
    assert (a.home / MEMORY).read_bytes() == (page + "- later\r\n").encode("utf-16")
    refused_only_after_a_change(a, action, lambda: a.write(MEMORY, page.replace("always", "often").encode("utf-16")))


def test_an_undo_refuses_to_destroy_a_later_edit(pair):
    a, b = pair
    done = do(a, settling(clash(a, b), "other"))
    refused_only_after_a_change(a, done.undo, lambda: a.write(SCRIPT, "x = 9\n"))
    assert refusal(a, done.undo).code == "entangled"
    assert refusal(b, done.undo).code == "nothing-to-undo"


@pytest.mark.needs("links")
def test_a_skill_is_shared_and_unshared(pair):
    a, b = pair
    (a.home / ".codex").mkdir()
    there_and_back(a, Action("share", "one"), (a.skills / "one").is_symlink)
    refused_only_after_a_change(a, Action("share", "one"), lambda: a.append(ONE, "More.\n"))
    do(a, Action("share", "one"))
    there_and_back(a, Action("rollback", head(a)), lambda: not (a.skills / "one").is_symlink())
    assert plan(a, Action("share", "one")).seal is None
    for action in (Action("unshare", "one"), Action("unshare", "one", agent="claude")):
        there_and_back(a, action, lambda: not (a.skills / "one").is_symlink())
    done = do(a, Action("share", "two"))
    sync(a, b)
    b.append(".claude/skills/two/SKILL.md", "From b.\n")
    sync(b, a)
    do(a, done.undo)
    sync(a, b)
    for each in pair:
        assert not (each.skills / "two").is_symlink()
        assert each.read(".claude/skills/two/SKILL.md").endswith("From b.\n")


@pytest.mark.needs("links")
def test_copies_that_differ_need_a_source(pair):
    a, _ = pair
    a.write(".gemini/skills/one/SKILL.md", skill("one", "Another way.\n"))
    shown = plan(a, Action("share", "one"))
    assert shown.seal is None and [each.code for each in shown.problems] == ["copies-differ"]
    assert "Another way." in shown.files[0].diff
    a.call("backup")
    there_and_back(a, Action("share", "one", source="gemini"), lambda: "Another way." in a.read(ONE))


@pytest.mark.needs("links")
@pytest.mark.parametrize("flags", [[], ["--local"]])
def test_the_reviewed_update_is_applied_with_no_word_to_its_source(pair, tmp_path, flags):
    a, _ = pair
    team = Team(tmp_path / "team").add("lint").add("old", "Quite another way.\n")
    team.commit()
    a.call("follow", team.url, "--yes", *flags)
    assert [each.name for each in ask(a, api.skills).skills if each.is_local] == ["lint", "old"] * len(flags)
    team.add("lint", "Better.\n").add("new", "Wholly new.\n").commit()
    a.call("update", "--check", code=None)
    (tmp_path / "team").rename(tmp_path / "gone")
    (review,) = ask(a, api.waiting_updates).sources
    action, lint = Action("update", review.source.name, review.offered), ".claude/skills/lint/SKILL.md"
    there_and_back(a, action, lambda: "Better." in a.read(lint) and a.read(".claude/skills/new/SKILL.md"))
    assert "Better." not in a.read(lint)
    refused_only_after_a_change(a, action, lambda: a.write(lint, a.read(lint).replace("Helps", "Assists")))
    do(a, action)
    assert plan(a, action).seal is None
    if not flags:
        do(a, Action("rollback", ask(a, api.log, "lint")[0].commit))
        assert "Better." not in a.read(lint) and "Assists" in a.read(lint)


def test_a_bad_request_is_a_clear_error_and_names_no_place_on_the_disk(pair):
    a, _ = pair
    first = head(a)
    a.append(MEMORY, "- third\n")
    sync(a)
    for action in (
        Action("delete", "x"),
        Action("accept"),
        Action("accept", None),
        Action("resolve", STORED, choice="mine"),
        Action("rollback", "memory", "--all"),
        Action("rollback", "mem\0ory"),
        Action("update", "team"),
        Action("forget", "memory/MEMORY.md", "0", text="- first"),
        Action("forget", "memory/MEMORY.md", "3"),
    ):
        assert refusal(a, action).code == "usage"
    for place in (
        str(a.home / MEMORY),
        f"~/{MEMORY}",
        "MEMORY.md",
        "memory/../memory/MEMORY.md",
        str(a.skills / "one"),
    ):
        for kind in ("rollback", "resolve", "accept", "put-back", "share", "unshare", "update", "undo"):
            assert refusal(a, Action(kind, place, first, "keep")).message
        assert refusal(a, Action("forget", place, "3", text="- first")).code == "changed"
    assert refusal(a, Action("share", "one", agent="../x")).code == "no-such-agent"
    assert refusal(a, Action("undo", a.git("rev-parse", "main:memory/MEMORY.md"))).code == "nothing-to-undo"
    assert refusal(a, Action("rollback", head(a)), "0" * 32).code == "changed"


@pytest.mark.needs("links")
def test_an_undo_does_not_displace_what_has_taken_its_place(pair):
    a, _ = pair
    undos = []
    for path in (SCRIPT, ".claude/skills/two/ref"):
        a.write(path, "x\n")
        sync(a)
        undos.append(do(a, Action("rollback", head(a))).undo)
    a.write(".claude/skills/two/ref/new.md", "later\n")
    do(a, Action("share", "one"))
    assert [refusal(a, each).code for each in undos] == ["entangled"] * 2


@pytest.mark.needs("links")
@pytest.mark.parametrize("code", ["not-applied", "behind-link"])
def test_a_file_that_is_not_written_is_named(pair, code):
    a, b = pair
    conflict = clash(a, b)
    if code == "behind-link":
        (a.skills / "one").symlink_to((a.skills / "one").rename(a.home / "elsewhere"))
    else:
        a.write(".claude/skills/.syncdignore", "run.txt\n")
    action = settling(conflict, "other")
    done = ask(a, api.apply_action, action, plan(a, action).seal)
    assert a.read(SCRIPT) == conflict.current and [each.code for each in done.problems] == [code]


@pytest.mark.needs("links")
@pytest.mark.parametrize("way", ["share", "undo", "unshare"])
def test_a_rewrite_from_a_stale_copy_is_noticed_after_its_skill_has_moved(pair, way):
    a, b = pair
    stale, action = a.read(ONE) + "Mine.\n", Action("share", "one")
    if way != "share":
        done = do(a, action)
        action = done.undo if way == "undo" else Action("unshare", "one")
        sync(a, b)
    b.append(ONE, "A line from B.\n")
    sync(b, a)
    do(a, action)
    a.write(ONE, stale)
    a.call("sync", code=None)
    assert [each.reason for each in conflicts(a)] == ["stale-rewrite"]


def test_a_rewrite_from_a_stale_copy_is_noticed_after_an_undo_has_brought_its_file_back(pair):
    a, b = pair
    first = head(a)
    a.write(SCRIPT, "x = 0\n")
    sync(a, b)
    b.append(SCRIPT, "A line from B.\n")
    sync(b, a)
    there_and_back(a, Action("rollback", "claude/skills/one", first), lambda: a.read(SCRIPT) is None)
    a.write(SCRIPT, "x = 0\nMine.\n")
    a.call("sync", code=None)
    assert [each.reason for each in conflicts(a)] == ["stale-rewrite"]


@pytest.mark.needs("links")
@pytest.mark.parametrize("way", ["undo", "unshare"])
@pytest.mark.parametrize("path", [ONE, ".hermes/skills/one/SKILL.md"])
def test_an_edit_made_while_a_skill_was_shared_is_not_taken_for_an_arrival(pair, path, way):
    a, b = pair
    for each in (a, b):
        each.write(".hermes/skills/one/SKILL.md", skill("one"))
        each.call("add", str(each.home / ".hermes/skills"), code=None)
    sync(a, b, a)
    b.append(path, "A line from B.\n")
    sync(b, a)
    arrived = a.read(path)
    for each in {ONE, ".hermes/skills/one/SKILL.md"} - {path}:
        a.write(each, arrived)
    done = do(a, Action("share", "one"))
    a.append(path, "My own draft.\n")
    sync(a)
    do(a, done.undo if way == "undo" else Action("unshare", "one"))
    a.write(path, arrived + "Something else.\n")
    a.call("sync", code=None)
    assert not conflicts(a)
