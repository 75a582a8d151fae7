"""Debian's Chromium through Playwright, and a person at the page."""

import contextlib

from tests.support import REPO

INSTALLED = [REPO / "build/installed/bin/syncd"]
"""A plain install of the wheel, which `make test-ui` makes."""


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path="/usr/bin/chromium") as browser:
        yield browser


class Person:
    """`mishaps` collects what no screen may cause: an error, a dialog, a breach of the policy, a foreign request."""

    def __init__(self, page, served):
        self.page, self.served, self.mishaps = page, served, []
        page.set_default_timeout(60_000)
        page.on("pageerror", self.mishaps.append)
        page.on("dialog", lambda dialog: (self.mishaps.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security Policy" in line.text and self.mishaps.append(line.text))
        page.on("request", lambda asked: asked.url.startswith(served.origin) or self.mishaps.append(asked.url))
        page.on("response", lambda answer: answer.status >= 500 and self.mishaps.append(answer.url))
        page.goto(served.address)

    def visit(self, path):
        self.page.goto(self.served.origin + path)
        return self

    def press(self, name, within="body"):
        """The first button or link whose name holds that. All of them lead to another screen."""
        area = self.page.locator(within)
        named = [area.get_by_role(role, name=name) for role in ("button", "link")]
        with self.page.expect_navigation():
            named[0].or_(named[1]).first.click()
        return self

    def sees(self, *texts, within="main"):
        for text in texts:
            self.page.locator(within).filter(has_text=text).first.wait_for()
        return self

    def text(self, within="main"):
        return self.page.locator(within).inner_text()

    def confirm(self):
        assert self.press("Confirm").text("h1") == "Done", self.text()
        return self

    def undo(self):
        return self.press("Undo").confirm()
