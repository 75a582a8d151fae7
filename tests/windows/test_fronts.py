"""The page and the MCP server, as Windows programs."""

import contextlib
import io

import pytest

from tests.mcp.by_hand import verdict_from
from tests.support import wait_for
from tests.web.served import Served
from tests.windows.machine import MEMORY

pytestmark = pytest.mark.windows


@contextlib.contextmanager
def running(pc, remote, *args):
    pc.write(MEMORY, "- first\r\n- 第二\r\n")
    pc.run("init", remote, env={"MEMORY_DIR": pc.home / "notes"})
    with pc.start("syncd", *args) as process:
        process.stdout = io.TextIOWrapper(process.stdout, "utf-8")
        try:
            yield process
        finally:
            process.kill()


def test_the_page_shows_memory_forgets_a_line_and_backs_up(pc, remote):
    with running(pc, remote, "ui", "--no-open") as process:
        served = Served(process).sign_in()
        assert "第二" in served.get("/memory").text
        assert {served.get(path).status for path in ("/history", "/conflicts", "/skills")} == {200}
        assert served.get("/static/page.js").headers.get_content_type() == "text/javascript"
        served.post(served.plan(kind="forget", target="memory/MEMORY.md", text="- 第二", at=2))
        assert (pc.home / MEMORY).read_bytes() == b"- first\r\n"
        shown = served.post("/jobs/backup").headers["Location"]
        wait_for(lambda: "Backup OK" in served.get(shown).text, 200)


def test_the_server_backs_up(pc, remote):
    with running(pc, remote, "mcp") as server:
        assert verdict_from(server) == "OK"
