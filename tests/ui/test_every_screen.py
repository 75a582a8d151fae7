"""What holds on all screens, on a machine that has something to show on each."""

import subprocess
from urllib.parse import urlencode

import pytest

from tests.mcp.by_hand import verdict_from
from tests.sources.team import Team
from tests.support import skill, sync
from tests.ui.browser import INSTALLED

pytestmark = pytest.mark.ui
HOSTILE = "<script>alert(1)</script><img src=//127.0.0.1:9/x onerror=alert(2)> ![x](http://127.0.0.1:9/y) \"'{{7*7}}"
SUBJECT = "</title><script>alert(4)</script><img src=x onerror=alert(5)>"
NAME = "\"'><img src=x onerror=alert(3)>&amp;{{7*7}}"
MEMORY = "notes/MEMORY.md"


@pytest.fixture
def screens(pair, tmp_path):
    """Each screen's path, with the hostile text that it must show."""
    a, b = pair
    a.write(f".claude/skills/{NAME}/SKILL.md", skill("odd", f"{HOSTILE}\n"))
    a.append(MEMORY, f"- {HOSTILE}\n- reversed \u202etxet \x07{'long' * 100}\n- same\n")
    a.call("sync", "-m", SUBJECT)
    commit = a.git("rev-parse", "main")
    sync(b)
    for each in pair:
        each.write(MEMORY, each.read(MEMORY).replace("- same", f"- same {each.name} </textarea>{HOSTILE}"))
    sync(a, b, a)
    team = Team(tmp_path / "team").add("deploy")
    team.commit()
    a.call("follow", team.url, "--name", "team", "--yes")
    team.add("deploy", f"{HOSTILE}\n").commit()
    a.call("update", "--check", code=None)
    a.write(f".claude/skills/{NAME}/notes.md", "Unsaved.\n")
    return {
        "/": NAME,
        "/history": SUBJECT,
        f"/history/change?commit={commit}": SUBJECT,
        "/conflicts": HOSTILE,
        "/conflicts/edit?path=memory/MEMORY.md": HOSTILE,
        "/memory": HOSTILE,
        "/memory?" + urlencode({"q": HOSTILE}): HOSTILE,
        "/skills": NAME,
        "/skills/one?" + urlencode({"name": NAME}): HOSTILE,
        "/skills/review?source=team": HOSTILE,
        "/history?" + urlencode({"path": HOSTILE}): HOSTILE,
    }


def test_hostile_text_stays_text_even_without_the_policy(pair, screens, open_page):
    a, _ = pair
    you = open_page(a, bypass_csp=True)

    def check(text):
        assert text in you.text()
        assert you.page.locator("main :is(script, img, iframe, style, [onerror], a[href^=http])").count() == 0

    for path, text in screens.items():
        you.visit(path)
        check(text)
    assert "reversed \\u202etxet \\x07" in you.visit("/memory").text()
    you.press("Forget: line 5")
    check(HOSTILE)
    you.confirm()
    assert f"- {HOSTILE}" not in a.read(MEMORY)
    you.visit("/skills").press(f"Share with all: {NAME}")
    check(NAME)


def test_the_policy_stops_what_escaping_might_miss(pair, open_page):
    you = open_page(pair[0])
    you.page.evaluate("html => document.body.insertAdjacentHTML('beforeend', html)", "<img src=/x onerror=alert(1)>")
    you.page.wait_for_function("() => document.querySelector('body > img').complete")
    you.visit("/")
    assert ["Content Security Policy" in each for each in you.mishaps] == [True]
    you.mishaps.clear()


_LOWEST_CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((part) => part / 255)
    .map((part) => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
    .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
  const behind = (node) => (colour => colour.endsWith(", 0)") ? behind(node.parentElement) : colour)(
    getComputedStyle(node).backgroundColor);
  return Math.min(...[...document.querySelectorAll("body *")]
    .filter((node) => [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim()))
    .map((node) => light(getComputedStyle(node).color) / light(behind(node))).map((r) => Math.max(r, 1 / r)));
}"""


def test_they_fit_a_narrow_window_and_are_readable_in_light_and_dark(pair, screens, open_page):
    you, grounds = open_page(pair[0], viewport={"width": 360, "height": 640}), set()
    for path in screens:
        you.visit(path)
        assert you.page.evaluate("document.documentElement.scrollWidth") == 360, path
        for scheme in ("light", "dark"):
            you.page.emulate_media(color_scheme=scheme)
            assert you.page.evaluate(_LOWEST_CONTRAST) >= 4.5, (path, scheme)
            grounds.add(you.page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(grounds) == 2


def test_an_action_needs_only_the_keyboard_and_no_script(pair, open_page):
    a, _ = pair
    page = open_page(a, java_script_enabled=False).page
    for wanted in ("Memory", "Forget: line 3", "Confirm"):
        for _ in range(30):
            page.keyboard.press("Tab")
            if wanted in page.locator(":focus").aria_snapshot():
                break
        with page.expect_navigation():
            page.keyboard.press("Enter")
    assert a.read(MEMORY) == "# Memory\n\n- second\n"


def test_the_installed_wheel_also_serves_mcp(pair):
    a, _ = pair
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*INSTALLED, "mcp"], env=a.env, cwd=a.home, **pipes) as server:
        assert verdict_from(server) == "OK"
