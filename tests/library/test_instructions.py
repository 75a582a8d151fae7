import pytest

from tests.library.helpers import replace, saved_by_rename, settle
from tests.support import codes, fake_token, words_of

SHARED, CLAUDE, CODEX, GEMINI = FILES = (
    ".agents/AGENTS.md",
    ".claude/CLAUDE.md",
    ".codex/AGENTS.md",
    ".gemini/GEMINI.md",
)
UNION = "# Rules\n\n- Use tabs\n- Answer in English\n- Never push to main\n"


def text_of(*machines, files=FILES):
    (text,) = {machine.read(path) for machine in machines for path in files}
    return text


@pytest.fixture
def rules(agents):
    a, _ = agents
    a.write(CLAUDE, "# Rules\n\n- Use tabs\n- Answer in English\n")
    a.write(CODEX, "# Rules\n\n* Use tabs.\n- Never push to main\n")
    a.write(".hermes/SOUL.md", "A persona.\n")
    settle(*agents)
    return agents


@pytest.fixture
def shared(rules):
    rules[0].call("share", "--instructions", "--yes")
    settle(*rules)
    return rules


def test_it_starts_as_the_union_on_every_machine(rules):
    a, b = rules
    assert "+- Never push to main" in a.call("share", "--instructions", code=1).stdout
    assert a.read(SHARED) is None
    a.call("share", "--instructions", "--yes")
    settle(a, b)
    assert text_of(a, b) == UNION
    assert a.read(".hermes/SOUL.md") == "A persona.\n"
    assert a.json("share", "--instructions", "--yes")["commit"] is None


@pytest.mark.parametrize("path", FILES)
def test_an_edit_through_any_file_reaches_all_in_one_commit(shared, path):
    a, b = shared
    before = a.git("rev-parse", "main")
    a.append(path, "- In place\n")
    a.call("backup")
    assert (text_of(a), a.git("rev-list", "--count", f"{before}..main")) == (UNION + "- In place\n", "1")
    saved_by_rename(a, path, a.read(path).replace("- Use tabs\n", ""))
    settle(a, b)
    assert text_of(a, b) == UNION.replace("- Use tabs\n", "") + "- In place\n"


def test_edits_through_different_files_and_machines_merge(shared):
    a, b = shared
    a.append(CLAUDE, "- From Claude\n")
    replace(a, GEMINI, "- Answer in English\n", "")
    b.append(CODEX, "- From Codex\n")
    (b.home / ".qwen").mkdir()
    settle(a, b)
    lines = text_of(a, b, files=(*FILES, ".qwen/QWEN.md")).splitlines()
    assert sorted(lines[2:]) == ["- From Claude", "- From Codex", "- Never push to main", "- Use tabs"]
    assert a.json("conflicts") == []


def test_a_clash_is_one_conflict(shared):
    a, b = shared
    replace(a, CLAUDE, "Answer in English", "Answer in English, briefly")
    replace(b, GEMINI, "Answer in English", "Answer in English, at length")
    settle(a, b)
    assert [each["path"] for each in a.json("conflicts")] == ["agents/AGENTS.md"]
    a.call("resolve", "agents/AGENTS.md", "--both")
    assert all(word in text_of(a) for word in ("briefly", "at length"))


def test_two_machines_that_share_at_once_end_with_each_rule_once(rules):
    a, b = rules
    a.append(CLAUDE, "- Only the first machine knows this\n")
    b.write(GEMINI, "- Only the second machine knows that\n")
    for machine in rules:
        machine.call("share", "--instructions", "--yes")
    settle(a, b)
    text = text_of(a, b)
    assert [text.count(word) for word in ("tabs", "English", "push", "first", "second")] == [1] * 5


def test_a_later_agent_brings_its_rules_and_gets_the_rest(shared):
    a, b = shared
    b.write(".qwen/QWEN.md", "@~/.claude/CLAUDE.md\n- Use tabs\n- 用中文写注释\n")
    settle(b, a)
    assert text_of(a, b, files=(*FILES, ".qwen/QWEN.md")) == UNION + "- 用中文写注释\n"


def test_imports_stay_as_they_were_and_none_loads_the_rules_twice(rules):
    a, b = rules
    a.append(CLAUDE, "\n@style.md\n@~/.codex/AGENTS.md\n")
    a.write(".claude/style.md", "Be brief.\n")
    assert "Gemini will look for @style.md" in a.call("share", "--instructions", "--yes").stdout
    settle(a, b)
    assert "\n@style.md\n" in text_of(a, b)
    assert "@~" not in text_of(a, b)
    assert b.read(".claude/style.md") == "Be brief.\n"


def test_a_file_that_is_emptied_deleted_or_begun_anew_takes_no_rule_from_the_rest(shared):
    a, _ = shared
    a.write(CODEX, "")
    (a.home / GEMINI).unlink()
    a.call("backup", code=3)
    for root in ("codex/AGENTS.md", "gemini/GEMINI.md"):
        a.call("accept", root)
    assert (text_of(a, files=FILES[:3]), a.read(GEMINI)) == (UNION, None)
    a.write(GEMINI, "- Begun anew\n")
    a.call("backup")
    assert text_of(a) == UNION + "- Begun anew\n"


def test_a_secret_does_not_spread(shared):
    a, _ = shared
    a.append(CLAUDE, f"- token {fake_token()}\n")
    a.append(CODEX, "- From Codex\n")
    assert codes(a.json("backup", code=3)["problems"]) == ["secret"]
    replace(a, CLAUDE, fake_token(), "is in the vault")
    a.call("backup")
    assert all(words in text_of(a) for words in ("From Codex", "in the vault"))


def test_after_unshare_each_agent_keeps_a_real_copy(shared):
    a, b = shared
    a.call("unshare", "--instructions", "--agent", "codex")
    b.append(CLAUDE, "- Meanwhile\n")
    settle(a, b)
    a.append(CODEX, "- Only Codex\n")
    a.append(CLAUDE, "- Not Codex\n")
    settle(a, b)
    assert "Only Codex" not in b.read(GEMINI)
    assert "Not Codex" not in b.read(CODEX)
    before = b.read(GEMINI)
    b.call("unshare", "--instructions")
    b.append(CLAUDE, "- Only Claude\n")
    settle(b, a)
    assert (a.read(GEMINI), a.read(CLAUDE)) == (before, before + "- Only Claude\n")


@pytest.mark.parametrize("target", FILES)
def test_rollback_takes_back_an_edit_and_then_the_sharing(rules, target):
    a, b = rules
    before = [a.read(path) for path in FILES]
    a.call("share", "--instructions", "--yes")
    a.append(GEMINI, "- A mistake\n")
    a.call("rollback", a.home / target)
    assert text_of(a) == UNION
    a.call("rollback", a.home / target)
    settle(a, b)
    assert [a.read(path) for path in FILES] == [b.read(path) for path in FILES] == before


@pytest.mark.needs("links")
def test_a_file_of_a_dotfiles_tool_is_left_alone_unless_its_agent_is_named(rules):
    a, b = rules
    (a.home / GEMINI).symlink_to(a.write("dotfiles/GEMINI.md", "- From dotfiles\n"))
    assert codes(a.json("share", "--instructions", "--yes")["notes"]) == ["managed-elsewhere"]
    settle(a, b)
    assert a.read(GEMINI) == "- From dotfiles\n"
    a.call("share", "--instructions", "--agent", "gemini", "--yes")
    assert (text_of(a), (a.home / GEMINI).is_symlink()) == (UNION + "- From dotfiles\n", True)


def test_files_as_people_save_them_are_united_as_text(rules):
    a, _ = rules
    a.write(GEMINI, "- Use tabs\r\n- 总是写测试\r\n".encode("utf-16"))
    a.write(".qwen/QWEN.md", b"\x00\x01\x02binary")
    assert codes(a.json("share", "--instructions", "--yes", code=3)["problems"]) == ["cannot-combine"]
    a.call("backup")
    assert text_of(a) == UNION + "- 总是写测试\n"
    assert (a.home / ".qwen/QWEN.md").read_bytes() == b"\x00\x01\x02binary"


def test_an_agent_that_is_installed_anew_takes_no_rule_from_the_rest(shared):
    a, b = shared
    (a.home / ".gemini").rename(a.home / "old-gemini")
    a.write(GEMINI, "- Fresh\n")
    settle(a, b)
    assert text_of(a, b) == UNION + "- Fresh\n"


@pytest.mark.parametrize("order", [1, -1])
def test_a_deleted_rule_stays_deleted_when_two_machines_install_one_agent(shared, order):
    a, b = shared
    replace(a, CLAUDE, "- Use tabs\n", "")
    for machine in shared:
        (machine.home / ".qwen").mkdir()
    b.append(CODEX, "- More\n")
    settle(*shared[::order])
    assert text_of(a, b, files=(*FILES, ".qwen/QWEN.md")) == UNION.replace("- Use tabs\n", "") + "- More\n"


@pytest.mark.parametrize("path", [GEMINI, SHARED])
def test_a_deleted_file_that_is_brought_back_brings_no_deleted_rule(shared, path):
    a, _ = shared
    (a.home / path).unlink()
    a.call("accept", path[1:])
    if path == GEMINI:
        replace(a, CLAUDE, "- Use tabs\n", "")
    a.call("rollback", path[1:])
    a.append(CODEX, "- More\n")
    a.call("backup")
    assert ("tabs" in text_of(a), "More" in text_of(a)) == (path == SHARED, True)


def test_sharing_again_shows_what_the_leftover_file_brings_back(shared):
    a, _ = shared
    a.call("unshare", "--instructions")
    for path in FILES[1:]:
        replace(a, path, "- Use tabs\n", "")
    assert "+- Use tabs" in a.call("share", "--instructions", "--dry-run").stdout


def test_a_rollback_of_unshare_adds_what_was_written_meanwhile_and_says_so(shared):
    a, _ = shared
    a.call("unshare", "--instructions", "--agent", "codex")
    a.write(CODEX, "- Codex alone\n")
    assert len(a.json("rollback", a.home / CLAUDE)["files"]) == len(FILES)
    assert text_of(a) == UNION + "- Codex alone\n"


def test_rollbacks_go_back_through_unshare_a_later_agent_and_share_and_then_end(rules):
    a, _ = rules
    before = [a.read(path) for path in FILES]
    a.call("share", "--instructions", "--yes")
    a.write(".qwen/QWEN.md", "- Qwen's own\n")
    a.call("backup")
    a.call("unshare", "--instructions")
    subjects = [a.json("rollback", a.home / CLAUDE)["undone_change"]["subject"] for _ in range(3)]
    assert subjects == ["Unshare the instructions", "Share the instructions with qwen-code", "Share the instructions"]
    assert ([a.read(path) for path in FILES], a.read(".qwen/QWEN.md")) == (before, "- Qwen's own\n")
    a.call("rollback", a.home / CLAUDE, code=1)


def test_a_rollback_of_a_file_that_is_not_shared_leaves_the_sharing(rules):
    a, _ = rules
    a.append(CLAUDE, "- A mistake\n")
    a.call("share", "--instructions", "--agent", "codex", "--agent", "gemini", "--yes")
    a.call("rollback", a.home / CLAUDE)
    assert "mistake" not in a.read(CLAUDE)
    assert a.read(GEMINI) == a.read(CODEX)


def test_rollback_to_before_the_sharing_gives_each_its_text_and_its_undo_shares_again(rules):
    a, _ = rules
    before, then = [a.read(path) for path in FILES], a.git("rev-parse", "main")
    a.call("share", "--instructions", "--yes")
    undo = a.json("rollback", a.home / CLAUDE, "--at", then)["undo"]
    assert [a.read(path) for path in FILES] == [text or UNION for text in before]
    for command in undo.split(" && "):
        a.call(*words_of(command)[1:])
    a.append(GEMINI, "- More\n")
    a.call("backup")
    assert text_of(a) == UNION + "- More\n"


@pytest.mark.parametrize("order", [1, -1])
def test_a_rollback_of_sharing_while_another_machine_shares_more_takes_no_rule(rules, order):
    a, b = rules
    a.write(GEMINI, "- Gemini's own\n")
    a.call("share", "--instructions", "--agent", "claude", "--agent", "codex", "--yes")
    settle(a, b)
    a.call("rollback", a.home / SHARED)
    b.call("share", "--instructions", "--yes")
    settle(*rules[::order])
    assert all(word in text_of(a, b) for word in ("tabs", "English", "push", "Gemini's own"))


def test_two_machines_each_leave_one_agent_out(shared):
    a, b = shared
    for machine, agent, path in ((a, "codex", CODEX), (b, "gemini", GEMINI)):
        machine.call("unshare", "--instructions", "--agent", agent)
        machine.append(path, f"- Only {agent}\n")
    a.append(CLAUDE, "- Shared\n")
    settle(a, b)
    assert text_of(a, b, files=FILES[:2]) == UNION + "- Shared\n"


def test_an_open_conflict_of_a_file_does_not_undo_later_edits_of_it(shared):
    a, _ = shared
    (a.home / ".gemini").rename(a.home / "old-gemini")
    a.write(GEMINI, "- Use tabs\n")
    a.call("backup")
    replace(a, GEMINI, "tabs", "spaces")
    a.call("backup")
    assert text_of(a) == UNION.replace("tabs", "spaces")


@pytest.mark.parametrize("target", ["qwen-code/QWEN.md", "agents/AGENTS.md", "claude"])
def test_rollback_to_before_an_agent_joined_gives_it_its_own_text(rules, target):
    a, _ = rules
    a.write(".qwen/QWEN.md", "- Qwen's own\n")
    a.call("share", "--instructions", *(f"--agent={name}" for name in ("claude", "codex", "gemini")), "--yes")
    then = a.git("rev-parse", "main")
    a.call("share", "--instructions", "--yes")
    assert len(a.json("rollback", target, "--at", then)["files"]) == len(FILES) + 1
    a.call("backup")
    assert (text_of(a), a.read(".qwen/QWEN.md")) == (UNION, "- Qwen's own\n")


def test_rollback_of_a_file_that_is_no_longer_shared_changes_only_that(shared):
    a, _ = shared
    then = a.git("rev-parse", "main")
    a.append(CLAUDE, "- A mistake\n")
    a.call("unshare", "--instructions")
    a.call("rollback", a.home / CLAUDE, "--at", then)
    assert (a.read(CLAUDE), a.read(CODEX)) == (UNION, UNION + "- A mistake\n")


def test_a_file_that_was_left_out_during_an_edit_does_not_return_as_an_edit(shared):
    a, b = shared
    a.call("unshare", "--instructions", "--agent", "gemini")
    b.append(CLAUDE, "- Meanwhile\n")
    settle(a, b)
    a.write(GEMINI, "- Alone\n")
    a.call("backup")
    a.append(GEMINI, f"{fake_token()}\n")
    a.call("share", "--instructions", "--yes", code=3)
    assert text_of(a, files=FILES[:3]) == UNION + "- Meanwhile\n- Alone\n"


def test_a_rollback_by_time_reaches_an_agent_that_was_installed_since(shared):
    a, _ = shared
    then = a.git("rev-parse", "main")
    a.append(CLAUDE, "- A mistake\n")
    (a.home / ".qwen").mkdir()
    a.call("rollback", a.home / CLAUDE, "--at", then)
    assert text_of(a, files=(*FILES, ".qwen/QWEN.md")) == UNION


def test_a_rewording_on_another_machine_outlasts_a_second_sharing(shared):
    a, b = shared
    a.call("rollback", a.home / SHARED)
    settle(a, b)
    a.call("share", "--instructions", "--yes")
    replace(b, CLAUDE, "Answer in English", "Answer in English, briefly")
    settle(a, b)
    assert text_of(a, b) == UNION.replace("English", "English, briefly")


def test_an_old_copy_that_is_put_back_does_not_take_the_others_rules_in_silence(shared):
    a, _ = shared
    for rule in ("- Later\n", "- Still later\n"):
        a.append(CLAUDE, rule)
        a.call("backup")
    before = a.read(CLAUDE)
    a.write(CLAUDE, "# Rules\n\n- Use tabs\n- Answer in English\n")
    assert "conflict" in codes(a.json("backup")["notes"])
    a.call("resolve", "agents/AGENTS.md", "--both")
    assert (text_of(a), a.json("conflicts")) == (before, [])


def test_a_rule_that_is_added_and_removed_again_is_no_conflict(agents):
    a, _ = agents
    a.write(CLAUDE, UNION)
    a.call("share", "--instructions", "--yes")
    for text in (UNION + "- Brief\n", UNION):
        a.write(CLAUDE, text)
        a.call("backup")
    assert (text_of(a), a.json("conflicts")) == (UNION, [])


def test_an_edit_made_while_the_file_was_left_out_does_not_take_rules_in_silence(shared):
    a, b = shared
    a.call("unshare", "--instructions", "--agent", "codex")
    settle(a, b)
    b.write(CODEX, "# Rules\n\n- Use tabs\n")
    a.call("share", "--instructions", "--yes")
    settle(a, b)
    a.call("resolve", "agents/AGENTS.md", "--both")
    assert text_of(a) == UNION


@pytest.mark.parametrize("order", [1, -1])
def test_a_rule_that_another_machine_moves_between_files_meanwhile_is_not_dropped_in_silence(rules, order):
    a, b = rules
    a.call("share", "--instructions", "--yes")
    replace(b, CLAUDE, "- Answer in English\n", "")
    b.append(CODEX, "- Answer in English\n")
    settle(*rules[::order])
    if "English" not in text_of(a, b):
        a.call("resolve", "agents/AGENTS.md", "--both")
    assert "English" in text_of(a)


def test_a_rule_that_another_machine_keeps_in_one_file_with_another_bullet_is_set_aside(rules):
    a, b = rules
    a.call("share", "--instructions", "--yes")
    replace(b, CLAUDE, "- Use tabs\n", "")
    settle(b, a)
    a.call("resolve", "agents/AGENTS.md", "--both")
    assert "Use tabs" in text_of(a)


@pytest.mark.parametrize(("path", "other"), [(CLAUDE, SHARED), (SHARED, CLAUDE)])
def test_a_file_that_is_cut_down_to_an_import_of_another_takes_no_rule(shared, path, other):
    a, b = shared
    a.write(path, f"@~/{other}\n\n- Be brief\n")
    settle(a, b)
    assert set(text_of(a, b).splitlines()) == {*UNION.splitlines(), "- Be brief"}


@pytest.mark.parametrize("is_later", [False, True])
def test_opencode_gets_no_file_that_would_hide_claudes_rules(rules, is_later):
    a, b = rules
    own = a.home / ".config/opencode/AGENTS.md"
    if not is_later:
        own.parent.mkdir(parents=True)
        notes = a.json("share", "--instructions", "--agent", "codex", "--agent", "opencode", "--yes")["notes"]
        assert codes(notes) == ["in-the-way"]
    else:
        a.call("share", "--instructions", "--yes")
        a.call("unshare", "--instructions", "--agent", "claude")
        own.parent.mkdir(parents=True)
    settle(a, b)
    assert not own.exists()
    a.call("share", "--instructions", "--yes")
    assert "English" in own.read_text()


@pytest.mark.parametrize("line", ["See @~/.agents/AGENTS.md.", "See @C:/Users/me/.agents/AGENTS.md"])
def test_an_import_that_stays_takes_no_rule_and_later_deletions_count(shared, line):
    a, b = shared
    a.write(CLAUDE, f"{line}\n")
    a.call("backup")
    replace(a, CODEX, "- Use tabs\n", "")
    settle(a, b)
    assert set(text_of(a, b).splitlines()) == {*UNION.splitlines(), line} - {"- Use tabs"}


def test_an_import_in_a_code_fence_is_only_text(rules):
    a, _ = rules
    example = "\n```\n@~/.agents/AGENTS.md\n```\n"
    a.append(CODEX, example)
    a.call("share", "--instructions", "--yes")
    assert text_of(a) == UNION + example


@pytest.mark.parametrize("is_shared_then", [False, True])
def test_a_return_to_an_earlier_time_gives_a_later_agent_its_own_text(rules, is_shared_then):
    a, _ = rules
    times = [a.git("rev-parse", "main")]
    (a.home / ".config/opencode").mkdir(parents=True)
    a.call("share", "--instructions", "--yes")
    times.append(a.git("rev-parse", "main"))
    a.write(".qwen/QWEN.md", "- Of Qwen\n")
    a.call("backup")
    a.call("rollback", a.home / CLAUDE, "--at", times[is_shared_then])
    a.call("backup")
    assert a.read(".qwen/QWEN.md") == "- Of Qwen\n"
    assert a.read(".config/opencode/AGENTS.md") == (UNION if is_shared_then else None)


@pytest.fixture
def mentioning(agents):
    a, _ = agents
    a.write(CLAUDE, UNION + "- These are in @~/.agents/AGENTS.md\n")
    a.call("share", "--instructions", "--yes")
    return a


def test_a_file_that_is_cut_down_to_an_import_which_it_had_takes_no_rule(mentioning):
    mentioning.write(CLAUDE, "@~/.agents/AGENTS.md\n")
    mentioning.call("backup")
    assert UNION in text_of(mentioning)


@pytest.mark.parametrize(
    "text",
    [
        "@AGENTS.md\n",
        "@~/My\\ Drive/rules.txt\n",
        "# Rules\n",
        "# Rules\n\n- These are in @~/.agents/AGENTS.md\n",
        "Read @~/.agents/AGENTS.md first.\n- Be brief\n",
        "@/var/home/me/.agents/AGENTS.md\n- Be brief\n",
    ],
)
def test_a_file_that_is_cut_down_to_headings_or_any_other_import_sets_the_shared_text_aside(mentioning, text):
    mentioning.write(CLAUDE, text)
    mentioning.call("backup")
    mentioning.call("resolve", "agents/AGENTS.md", "--both")
    assert "Never push to main" in text_of(mentioning)


def test_headings_do_not_count_among_the_rules_that_are_left(agents):
    a, _ = agents
    a.write(CLAUDE, "# Rules\n\n## Style\n\n- Use tabs\n\n## Git\n\n- Never push to main\n")
    a.call("share", "--instructions", "--yes")
    a.write(CLAUDE, "# Rules\n\n## Style\n\n## Git\n")
    a.call("backup")
    a.call("resolve", "agents/AGENTS.md", "--both")
    assert "Never push to main" in text_of(a)


def test_a_line_that_the_union_has_no_place_for_is_set_aside(shared):
    a, b = shared
    a.write(CLAUDE, "@~/.agents/AGENTS.md\n\n## Only in Python\n\n- Use tabs\n")
    settle(a, b)
    assert text_of(a, b) == UNION
    b.call("resolve", "claude/CLAUDE.md", "--both")
    assert "Only in Python" in text_of(b)


def test_to_reword_a_line_with_an_import_is_an_ordinary_edit(mentioning):
    text = mentioning.read(CLAUDE).replace("These are", "All are").replace("- Use tabs\n", "")
    mentioning.write(CLAUDE, text)
    mentioning.call("backup")
    assert text_of(mentioning) == text


@pytest.mark.parametrize("name", ["~/.claude/CLAUDE.md.local", "~/work/.claude/CLAUDE.md", "/work/.claude/CLAUDE.md"])
def test_an_import_of_a_file_with_a_like_name_is_an_ordinary_edit(shared, name):
    a, _ = shared
    a.write(CLAUDE, text := UNION.replace("- Use tabs", f"@{name}"))
    a.call("backup")
    assert text_of(a) == text


def test_the_plan_names_an_import_that_claude_found_beside_the_file_that_it_imported(agents):
    a, _ = agents
    a.write(CLAUDE, "@~/.agents/AGENTS.md\n")
    a.write(SHARED, "@safety.md\n@~/.agents/style.md\n")
    a.write(".agents/safety.md", "- Never push\n")
    a.write(".agents/style.md", "- Use tabs\n")
    notes = a.json("share", "--instructions", "--agent", "claude", "--yes")["notes"]
    (message,) = [each["message"] for each in notes if each["code"] == "not-found"]
    assert message.startswith("Claude will look for @safety.md beside")
