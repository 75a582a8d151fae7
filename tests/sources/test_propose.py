import pytest

from tests.sources.team import LIBRARY, STEPS, configure, conflicts, edit, text_of
from tests.support import fake_token, files_in, skill

IDENTITY = [f"GIT_{who}_{what}" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")]


def branches(team):
    return team.git("for-each-ref", "--format=%(refname:short)").split()


def test_it_pushes_one_skills_edits_and_nothing_else_under_the_users_name(member, team):
    for name in IDENTITY:
        del member.env[name]
    edit(member, "one", "First", "My first")
    assert "user.email" in member.run("propose", "one", "--yes", code=1).stderr
    member.write(
        ".gitconfig", "[user]\n\tname = Member\n\temail = member@example.invalid\n[push]\n\tfollowTags = true\n"
    )
    edit(member, "two", "Quite", "Not")
    member.add_skill("private")
    for name, text in {
        ".syncdignore": "mine.txt\n",
        "mine.txt": "Mine.\n",
        "__pycache__/a.pyc": "",
        "new.md": "New.\n",
    }.items():
        member.write(f"{LIBRARY}/one/{name}", text)
    assert "+My first step." in member.run("propose", "one", code=1).stdout and branches(team) == ["main"]
    done = member.json("propose", "one", "-m", "Say it better", "--yes")
    assert (
        team.git("log", "--format=%an <%ae> %cn %B", f"main..{done['branch']}")
        == "Member <member@example.invalid> Member Say it better"
    )
    assert team.git("diff", "--name-only", "main", done["branch"]).split() == [
        "skills/one/SKILL.md",
        "skills/one/new.md",
    ]
    assert "already there" in member.run("propose", "one", "--yes").stdout and branches(team) == [
        "main",
        done["branch"],
    ]


@pytest.mark.parametrize("how", ["merged", "squashed", "changed afterwards"])
def test_once_the_source_takes_it_the_next_update_is_clean(member, team, how):
    edit(member, "one", "First", "My first")
    branch = member.json("propose", "one", "--yes")["branch"]
    team.git("merge", "-q", "--squash" if how == "squashed" else "--no-ff", branch)
    team.commit()
    team.replace("one", "My first" if how == "changed afterwards" else "Fourth", "Their").commit()
    member.call("update", "--yes")
    assert text_of(member, "one") == (team.path / "skills/one/SKILL.md").read_text() and member.json("conflicts") == []
    assert "nothing to propose" in member.run("propose", "one", "--yes", code=1).stderr


def merged(member, team):
    team.git("merge", "-q", "--no-ff", member.json("propose", "one", "--yes")["branch"])
    return team


@pytest.mark.parametrize("more", ["Fifth step.\nSixth step.\n", "An aside.\nFifth step.\n"])
def test_the_update_is_clean_for_one_who_wrote_on_after_proposing(member, team, more):
    member.append(f"{LIBRARY}/one/SKILL.md", "Fifth step.\n")
    merged(member, team).replace("one", "First", "Their").commit()
    edit(member, "one", "Fifth step.\n", more)
    member.call("update", "--yes")
    assert text_of(member, "one").endswith(STEPS.replace("First", "Their") + more) and conflicts(member) == []


def test_what_the_source_takes_and_then_moves_is_not_doubled(member, team):
    member.append(f"{LIBRARY}/one/SKILL.md", "\nRun the tests.\n")
    member.write(f"{LIBRARY}/one/tips.md", "Tips.\n")
    merged(member, team).replace("one", "\nRun the tests.\n", "").replace("one", "First", "Run the tests.\n\nFirst")
    team.remove("skills/one/tips.md").write("skills/one/references/tips.md", "Tips.\n").commit()
    member.call("update", "--yes")
    assert files_in(member.home / LIBRARY) == files_in(team.path / "skills")


def test_what_the_source_takes_and_drops_between_two_updates_stays(member, team):
    edit(member, "one", "First", "My")
    member.write(f"{LIBRARY}/one/tips.md", "Tips.\n")
    merged(member, team).replace("one", "My", "First").replace("one", "Fourth", "Their")
    team.remove("skills/one/tips.md").commit()
    member.call("update", "--yes")
    assert text_of(member, "one").endswith(STEPS.replace("First", "My").replace("Fourth", "Their"))
    assert text_of(member, "one", "tips.md") == "Tips.\n"


@pytest.mark.parametrize("mine", ["- a\n- Mine\n", "- Mine\n"])
@pytest.mark.parametrize("near", ["- b", "- d"])
def test_what_the_source_drops_again_stays_also_beside_what_it_polishes(member, team, mine, near):
    team.add("one", "- a\n- b\n- c\n- d\n\nEnd.\n").commit()
    member.call("update", "--yes")
    edit(member, "one", "- a\n", mine)
    edit(member, "one", "End", "Own")
    merged(member, team).replace("one", mine, "- a\n").replace("one", near, "- New")
    team.replace("one", "Own", "Polished").commit()
    member.call("update", "--yes")
    assert "Mine" in text_of(member, "one") and conflicts(member) == ["one/SKILL.md"]


def test_a_line_that_the_source_drops_again_is_not_moved_by_standing_elsewhere(member, team):
    edit(member, "one", "Second step.\n", "Second step.\nA note.\n")
    merged(member, team).replace("one", "A note.\n", "").write("skills/one/notes.md", "A note.\nMore.\n").commit()
    member.call("update", "--yes")
    assert "A note" in text_of(member, "one")


@pytest.mark.needs("modes")
def test_a_proposed_script_that_is_made_executable_afterwards_stays_so(member, team):
    member.write(f"{LIBRARY}/one/run.sh", "echo\n")
    merged(member, team)
    (member.home / LIBRARY / "one/run.sh").chmod(0o755)
    member.call("update", "--yes")
    assert files_in(member.home / LIBRARY / "one")["run.sh"] == (b"echo\n", True)


def test_an_edit_that_is_withdrawn_after_proposing_comes_with_the_update(member, team):
    edit(member, "one", "First", "My")
    merged(member, team)
    edit(member, "one", "My", "First")
    edit(member, "one", "Fourth", "Own")
    member.call("update", "--yes")
    assert text_of(member, "one").endswith(STEPS.replace("First", "My").replace("Fourth", "Own"))


def test_it_shows_the_author_and_takes_the_identity_that_is_set_for_that_address(member, team):
    for key in [key for key in member.env if key.startswith(("GIT_AUTHOR_", "GIT_COMMITTER_"))]:
        del member.env[key]
    member.write("work.inc", "[user]\nemail = me@work.invalid\n")
    rule = '[includeIf "hasconfig:remote.*.url:**/team"]\npath = work.inc\n'
    member.write(".gitconfig", f"[user]\nname = Me\nemail = me@home.invalid\n{rule}")
    edit(member, "one", "First", "My")
    assert "Author: Me <me@work.invalid>" in member.run("propose", "one", code=1).stdout
    assert team.git("log", "-1", "--format=%ae", member.json("propose", "one", "--yes")["branch"]) == "me@work.invalid"


def test_it_is_made_on_the_commit_that_the_user_has_so_it_undoes_nothing_later(member, team):
    edit(member, "one", "First", "My first")
    team.replace("one", "Fourth", "Their").commit()
    team.git("merge", "-q", "--no-edit", member.json("propose", f"~/{LIBRARY}/one", "--yes")["branch"])
    assert all(word in (team.path / "skills/one/SKILL.md").read_text() for word in ("My first", "Their"))


def with_secret(machine, team):
    machine.write(f"{LIBRARY}/one/key.md", fake_token())


def with_allowed_secret(machine, team):
    configure(machine, allow_secrets=["*"])
    machine.write(f"{LIBRARY}/one/key.md", fake_token())
    machine.call("backup")


def with_accepted_breakage(machine, team):
    edit(machine, "one", "description:", "descripton:")
    machine.call("accept", "one")


def with_conflict(machine, team):
    team.replace("one", "First", "Their").commit()
    machine.call("update", "--yes")


def with_link_to_another_skill(machine, team):
    (machine.home / LIBRARY / "one/other.md").symlink_to("../two/SKILL.md")


def with_followed_link(machine, team):
    (machine.home / LIBRARY / "one/diary.md").symlink_to(machine.write("diary.md", "Dear diary.\n"))
    machine.call("accept", "agents/skills/one/diary.md", code=None)


@pytest.mark.needs("links")
@pytest.mark.parametrize(
    "spoil",
    [
        with_secret,
        with_allowed_secret,
        with_accepted_breakage,
        with_conflict,
        with_link_to_another_skill,
        with_followed_link,
    ],
)
def test_nothing_is_pushed(member, team, spoil):
    edit(member, "one", "First", "My first")
    spoil(member, team)
    assert "nothing was proposed" in member.run("propose", "one", "--yes", code=1).stderr and branches(team) == ["main"]


def test_a_secret_in_the_message_and_a_skill_that_is_not_followed_are_refused(member, team):
    edit(member, "one", "First", "My first")
    member.add_skill("own")
    assert "message holds a secret" in member.run("propose", "one", "-m", fake_token(), "--yes", code=1).stderr
    assert "no skill called `own` is followed" in member.run("propose", "own", "--yes", code=1).stderr
    assert branches(team) == ["main"]


def test_a_host_that_refuses_the_push_is_quoted(a, team, httpd):
    team.git("push", "-q", httpd.repository, "main")
    httpd.give_password(a)
    a.call("follow", httpd.url, "--yes")
    edit(a, "one", "First", "My first")
    httpd.refusal = (403, "Write access to repository not granted.")
    assert "may not write" in a.run("propose", "one", "--yes", code=1).stderr and "My first" in text_of(a, "one")


def test_an_edit_that_the_source_turned_down_is_a_conflict_and_stays(member, team):
    edit(member, "one", "First", "My first")
    branch = member.json("propose", "one", "--yes")["branch"]
    team.replace("one", "First", "Their").commit()
    team.git("merge", "-q", "--no-edit", "-s", "ours", branch)
    member.call("update", "--yes")
    assert "My first" in text_of(member, "one") and len(member.json("conflicts")) == 1


def test_what_git_would_ignore_and_what_a_skill_writes_for_its_user_stay_here(a, team):
    team.write(".gitignore", "*.tmp\n[z-a]\n!\n").write("skills/one/.gitignore", "/data/\n!cookies.json\n").commit()
    a.call("follow", team.url, "--yes")
    private = [".env", "a.tmp", "data/cookies.json", "settings.local.json"]
    for name in (*private, "docs/data/new.md"):
        a.write(f"{LIBRARY}/one/{name}", "Text.\n")
    done = a.json("propose", "one", "--yes")
    assert team.git("diff", "--name-only", "main", done["branch"]) == "skills/one/docs/data/new.md"
    assert done["left_out"] == private


def test_a_name_keeps_the_sources_spelling(a, team):
    team.write("skills/cafe\u0301/SKILL.md", skill("cafe")).write("skills/cafe\u0301/cafe\u0301.md", "Old.\n").commit()
    a.call("follow", team.url, "--yes")
    edit(a, "cafe", "Old", "New", "caf\xe9.md")
    assert team.git("diff", "--name-status", "main", a.json("propose", "cafe", "--yes")["branch"]).startswith("M\t")
