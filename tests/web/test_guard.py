"""Who may use the page, and what a request can reach."""

import json
import signal
import socket
import subprocess
import sys
from urllib.parse import urlencode

import psutil
import pytest

from tests.support import files_in, sync, wait_for
from tests.web.served import serving

pytestmark = pytest.mark.in_process
SCREENS = (
    *("/", "/pulse", "/history", "/history?skill=one", "/history/change?commit=HEAD", "/conflicts", "/skills"),
    *("/memory", "/memory?q=first", "/memory/origins?path=memory/MEMORY.md&lines=1", "/skills/one?name=one"),
)


@pytest.fixture
def served(pair):
    with serving(pair[0]) as served:
        yield served


def test_only_the_token_or_its_cookie_gets_in(served):
    for path in (*SCREENS, "/static/page.css", "/nowhere", "/?token=", "/?token=wrong", "/?token=%E4%B8%AD%FF"):
        assert served.get(path).status == 401, path
    assert served.post("/jobs/backup").status == 401
    welcome = served.get(served.address.removeprefix(served.origin))
    assert (welcome.status, served.address.partition("=")[2] in welcome.body) == (200, False)
    assert {"httponly", "samesite=strict"} <= set(welcome.headers["Set-Cookie"].lower().split("; "))
    assert served.sign_in().get("/").status == 200
    assert served.get("/", Cookie=served.cookie + "\xe9").status == 401
    listening = [each.laddr.ip for each in psutil.Process(served.process.pid).net_connections() if not each.raddr]
    assert set(listening) <= {"127.0.0.1"}


def test_another_host_or_origin_is_refused_even_with_the_cookie(served):
    port = served.sign_in().host.partition(":")[2]
    assert served.get("/", Host=f"localhost:{port}").status == 200
    for host in (f"example.invalid:{port}", "127.0.0.1", f"127.0.0.1.example.invalid:{port}"):
        assert served.get("/", Host=host).status == 403
        assert served.get(served.address.removeprefix(served.origin), Host=host).status == 403
    for origin in (None, "null", "http://127.0.0.1:1", "http://example.invalid", f"https://{served.host}"):
        assert served.post("/jobs/backup", Origin=origin).status == 403
    assert served.get("/", Origin="http://127.0.0.1:1").status == 403
    assert served.get("/", Sec_Fetch_Site="same-site").status == 403
    for answer in (served.get("/"), served.get("/nowhere"), served.get("/", Cookie=None)):
        policy = answer.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_a_get_changes_nothing(pair, served, remote):
    a, _ = pair
    a.append("notes/MEMORY.md", "- third\n")
    plan = served.sign_in().plan(kind="forget", target="memory/MEMORY.md", text="- first", at="3")
    a.append("notes/MEMORY.md", "- unsaved\n")

    def files():
        caches = ("stat-cache", "path-index")
        return {name: each for name, each in files_in(remote.parent).items() if not any(map(name.count, caches))}

    before = files()
    assert {served.get(path).status for path in (*SCREENS, plan)} == {200}
    assert {served.get(path).status for path in ("/jobs/backup", "/actions")} == {405}
    assert {name for name, _ in before.items() ^ files().items()} == set()


def test_a_request_names_no_place_on_the_disk(pair, served):
    """The answer is the same whether or not the file is there, and even for a file that is saved."""
    a, _ = pair
    a.write("private.md", "Not for the page.\n")
    served.sign_in()
    for target in ("private.md", "~/private.md", "memory/../private.md", str(a.home / "notes/MEMORY.md"), "-p", "\0"):
        for screen in ("/history?path=", "/history/change?commit=", "/memory?path=", "/memory/origins?path="):
            answer = served.get(screen + urlencode({"": target})[1:])
            assert answer.status == 404, answer.text
            assert "Not for the page" not in answer.body and "syncd add" not in answer.text
    for kind in ("rollback", "forget"):
        plan = served.plan(kind=kind, target=str(a.home / "notes/MEMORY.md"), text="- first", at="3")
        assert "Confirm" not in served.get(plan).text
    assert served.get("/static/../guard.py").status == served.get("/static/%2e%2e/guard.py").status == 404


def test_a_bad_form_is_refused_and_a_second_click_does_nothing_more(pair, served):
    a, _ = pair
    served.sign_in()
    for action in ("", "kind=forget&path=x", "target=x"):
        assert served.post("/actions", {"action": action}).status == 400
    assert served.ask("POST", "/actions", Origin=served.origin, Content_Length=str(10**9)).status == 413
    assert served.post("/actions/old").status == 410
    assert "That did not work" in served.get(served.plan(kind="purge", target="memory")).text
    action = urlencode({"kind": "forget", "target": "memory/MEMORY.md", "text": "- first", "at": 3})
    plan = served.post("/actions", {"action": action, "back": "//example.invalid"}).headers["Location"]
    served.post(plan)
    a.append("notes/MEMORY.md", "- first\n")
    served.post(plan)
    assert "Done" in served.get(plan).text and "example.invalid" not in served.get(plan).body
    assert a.read("notes/MEMORY.md") == "# Memory\n\n- second\n- first\n"


@pytest.mark.needs("byte names")
def test_odd_names_make_the_round_trip(pair, served):
    a, _ = pair
    names = ("a&b=c #1 +%41.md", "记忆.md", "caf\udce9.md")
    for name in names:
        a.write(f"notes/{name}", f"- stays\n- goes {names.index(name)}\n")
    a.call("sync", code=None)
    for name in (name for name in names if "\udce9" not in name):
        assert (
            f"- goes {names.index(name)}"
            in served.sign_in().get("/memory?" + urlencode({"path": f"memory/{name}"})).text
        )
        served.post(served.plan(kind="forget", target=f"memory/{name}", text=f"- goes {names.index(name)}", at=2))
        assert a.read(f"notes/{name}") == "- stays\n"
    assert {served.get(path).status for path in SCREENS} == {200}


@pytest.mark.needs("shell")
def test_a_backup_that_is_killed_is_a_failure(pair, served, remote, tmp_path):
    a, _ = pair
    a.write(remote / "hooks/pre-receive", f"#!/bin/sh\ntouch {tmp_path}/there\nsleep 60\n", 0o755)
    a.append("notes/MEMORY.md", "- third\n")
    shown = served.sign_in().post("/jobs/backup").headers["Location"]
    wait_for((tmp_path / "there").exists)
    assert json.loads(served.get("/pulse").body)["progress"].keys() == {"label", "done", "total"}
    for child in psutil.Process(served.process.pid).children(recursive=True):
        child.kill()
    wait_for(lambda: "Backup FAIL" in served.get(shown).text)
    (remote / "hooks/pre-receive").unlink()
    sync(a)


@pytest.mark.needs("shell", "signals")
def test_the_browser_gets_a_token_that_works_once_and_ctrl_c_ends_it(a):
    a.env["BROWSER"] = str(a.write("browser", '#!/bin/sh\necho "$1" > opened\n', 0o755))
    with serving(a, options=()) as served:
        opened = wait_for(lambda: a.read("opened")).strip().removeprefix(served.origin)
        assert served.origin + opened != served.address
        assert [served.get(opened).status, served.get(opened).status] == [200, 401]
        served.process.send_signal(signal.SIGINT)
        assert served.process.wait(30) == 0


def test_no_file_of_the_current_folder_is_imported(pair):
    a, _ = pair
    a.write("pickle.py", "open('ran', 'w')\n")
    with serving(a, [sys.executable, "-P", "-m", "syncd"]) as served:
        shown = served.sign_in().post("/jobs/backup").headers["Location"]
        wait_for(lambda: "Backup OK" in served.get(shown).text)
    assert a.read("ran") is None


def test_a_port_that_is_taken_is_an_error_with_a_remedy(a):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        failed = a.run("ui", "--no-open", "--port", taken.getsockname()[1], code=1)
    assert "another program uses it" in failed.stderr and "--port" in failed.stderr


def test_the_daemon_the_hooks_and_backup_import_neither_front(pair):
    a, _ = pair
    fronts = {"syncd.web", "syncd.mcp", "mcp", "starlette", "uvicorn", "jinja2", "pydantic", "anyio", "tomlkit"}
    a.env["PYTHONPROFILEIMPORTTIME"] = "1"
    a.start_daemon()
    a.append("notes/MEMORY.md", "- third\n")
    wait_for(lambda: "third" in a.git("show", "main:memory/MEMORY.md"))
    logs = [a.read("daemon.out")]
    for line in ("backup", "task done --hook claude"):
        command = [sys.executable, "-m", "syncd", *line.split()]
        logs.append(subprocess.run(command, env=a.env, cwd=a.home, input="{}", capture_output=True, text=True).stderr)
    for log in logs:
        imported = {row.rpartition("|")[2].strip() for row in log.splitlines()}
        assert "syncd.cli" in imported and not imported & fronts
