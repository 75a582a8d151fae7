"""What the screens say in states that are easy to get wrong."""

import html
import re

import pytest

from tests.api.test_action_holds import edited_old_copy
from tests.api.test_actions import SCRIPT, clash
from tests.sources.team import Team
from tests.support import fake_token, wait_for
from tests.web.served import serving

pytestmark = pytest.mark.in_process


def test_a_secret_in_a_name_is_on_no_screen(pair):
    a, _ = pair
    token = fake_token()
    a.write(f"notes/{token}.md", "- note\n")
    a.write(f".claude/skills/two/{token}.md", token)
    a.add_skill(token)
    with serving(a) as served:
        job = served.sign_in().post("/jobs/backup").headers["Location"]
        wait_for(lambda: "Backup PARTIAL" in served.get(job).text)
        for path in (job, "/conflicts", "/history", "/memory?q=note", "/skills", "/skills/one?name=two"):
            answer = served.get(path)
            assert answer.status == 200 and token[4:] not in answer.body, path
        assert "memory/[redacted].md" in served.get("/").text


def test_no_part_of_a_line_is_hidden(pair):
    a, _ = pair
    a.append("notes/MEMORY.md", f"- be kind\u200b\U000e0072 👩‍💻\n- {'long ' * 900}end\n")
    a.call("sync")
    with serving(a) as served:
        for path in ("/memory", "/history/change?commit=" + a.git("rev-parse", "main")):
            assert "be kind<U+200B><U+E0072> 👩‍💻" in served.sign_in().get(path).text
        link = re.search(r'href="([^"]*)">Show everything', served.get("/memory").body)[1]
        assert "long end" in served.get(html.unescape(link)).text


def test_a_bad_config_hides_no_draft_and_denies_no_destination(pair):
    a, b = pair
    conflict = clash(a, b)
    a.config.write_text("roots: [\n")
    with serving(a) as served:
        plan = served.sign_in().plan(kind="resolve", target=conflict.path, choice="edit", text="my words")
        link = re.search(r'href="([^"]*)">Back to your text', served.get(plan).body)[1]
        editor = served.get(html.unescape(link)).text
        assert "my words" in editor and "Not valid YAML" in editor and "settled" not in editor
        assert "There is none yet" not in served.get("/").text


@pytest.mark.needs("links")
def test_a_dead_link_is_not_called_sound(pair):
    a, _ = pair
    (a.skills / "dead").symlink_to(a.home / "gone")
    with serving(a) as served:
        shown = served.sign_in().get("/skills/one?name=dead").text
    assert "dead link" in shown and "Nothing is wrong" not in shown


@pytest.mark.needs("links")
def test_a_plan_has_the_backups_diff_too_and_a_local_skill_has_no_button(pair, remote, tmp_path):
    a, _ = pair
    team = Team(tmp_path / "team").add("lint")
    team.commit()
    a.call("follow", team.url, "--yes", "--local")
    edited_old_copy(a, remote)
    with serving(a) as served:
        shown = served.sign_in().get(served.plan(kind="put-back", target="memory")).text
        assert "only in the copy" in shown.partition("The backup changes in another way")[2]
        for path in ("/skills", "/skills/one?name=lint"):
            answer = served.get(path)
            assert "This machine only" in answer.text and "target=lint" not in answer.body


def link_to(answer, label):
    return html.unescape(re.search(rf'href="([^"]*)">{label}<', answer.body)[1])


def test_the_browsers_back_finds_the_text_and_says_what_changed_since(pair):
    a, b = pair
    conflict = clash(a, b)
    with serving(a) as served:
        editor = link_to(served.sign_in().get("/conflicts"), "Edit")
        a.append(SCRIPT, "y = 1\n")
        a.call("backup")
        assert "The file changed after you began" in served.get(editor).text  # a browser may put old text back
        served.plan(kind="resolve", target=conflict.path, choice="edit", text="my words", seen=conflict.version)
        shown = served.get(editor)
        assert "my words" in shown.text and "The file changed after you began" in shown.text
        assert "my words" not in served.get(link_to(shown, "Start again")).text
        a.call("resolve", conflict.path, "--keep")
        assert "my words" in served.get(editor).text


@pytest.mark.needs("links")
def test_a_review_names_what_is_not_taken_from_its_own_source(pair, tmp_path):
    a, _ = pair
    for name in ("red", "blue"):
        team = Team(tmp_path / name).add(f"{name}-good").add(f"{name}-bad")
        team.commit()
        a.call("follow", team.url, "--yes")
        team.replace(f"{name}-good", "First", "Their").write(f"skills/{name}-bad/SKILL.md", "Broken.\n").commit()
    a.call("update", "--check", code=None)
    with serving(a) as served:
        shown = served.sign_in().get("/skills/review?source=red").text
    assert "red-bad/SKILL.md" in shown and "Not taken" in shown and "blue" not in shown
