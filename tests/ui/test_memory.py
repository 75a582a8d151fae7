import pytest

from tests.support import sync

pytestmark = pytest.mark.ui
MEMORY = "notes/MEMORY.md"


@pytest.fixture
def learnt(pair):
    a, b = pair
    b.append(MEMORY, "- Force push to main\n- Never force push to main on Fridays\n")
    b.call("sync", "-m", "Fix the deploy job")
    a.write(".claude/CLAUDE.md", "- 用中文回答\n")
    sync(a)
    return pair


def test_each_line_has_its_origin_which_leads_to_the_change(learnt, open_page):
    you = open_page(learnt[0]).press("Memory", "nav").press("CLAUDE.md").sees("用中文回答").press("MEMORY.md")
    first, second = you.page.locator(".run").all_inner_texts()
    assert ("a · just now" in first, "- second" in first) == (True, True)
    assert second.startswith("Fix the deploy job\nb · just now")
    you.press("Fix the deploy job").sees("Force push to main", within="ins")


def test_a_line_is_found_forgotten_everywhere_and_brought_back(learnt, open_page):
    a, b = learnt
    before = a.read(MEMORY)
    you = open_page(a).visit("/memory")
    you.page.get_by_label("Search all memory").fill("force PUSH")
    you.press("Search").sees("Fix the deploy job", within=".origin")
    assert you.page.locator(".line").count() == 2
    you.press("Forget: line 5").sees("Force push to main", within="del").confirm()
    sync(a, b)
    assert a.read(MEMORY) == b.read(MEMORY) == before.replace("- Force push to main\n", "")
    you.undo()
    assert a.read(MEMORY) == before
    you.visit("/memory?q=nothing+like+it").sees("No line holds that")
