"""How long an agent waits for the task hooks. Run from the checkout: python -m benchmarks.hooks"""

import json
import statistics
import subprocess
import sys
import time

from benchmarks.data import make_tree
from benchmarks.harness import SYNCD, machines, until
from tests.servers import http_server
from tests.tasks.conftest import workers

RUNS = 15


def timed(command, machine, payload=None):
    start = time.perf_counter()
    data = json.dumps(payload or {}).encode()
    subprocess.run(command, input=data, env=machine.env, cwd=machine.home, capture_output=True, check=True)
    return (time.perf_counter() - start) * 1000


def show(label, times, target):
    print(f"{label:42} median {statistics.median(times):6.0f} ms   worst {max(times):6.0f} ms   {target}")


def main():
    with machines("a") as (machine,), http_server(machine.home / "httpd") as server:

        def hook(step, **payload):
            payload = {
                "session_id": "one",
                "hook_event_name": "UserPromptSubmit" if step == "start" else "Stop",
            } | payload
            return timed([SYNCD, "task", step, "--hook", "claude"], machine, payload)

        def settle():
            while workers(machine):
                time.sleep(0.05)

        make_tree(machine.skills, 1000)
        machine.write(".claude/CLAUDE.md", "- Be brief\n")
        server.give_password(machine)
        machine.run("init", server.url)
        machine.run("sync")
        starts, after_edits, ends, commits = [], [], [], []
        for number in range(RUNS):
            starts.append(hook("start"))
            settle()
            machine.append(".claude/CLAUDE.md", f"- Rule {number}\n")
            main_ref = machine.store / "refs/heads/main"
            before = main_ref.read_text()
            ends.append(hook("done", last_assistant_message=f"Added rule {number} today.\n\n" + "Details. " * 500))
            commits.append(until(lambda ref=main_ref, old=before: ref.read_text() != old) * 1000)
            settle()
            after_edits.append(hook("start"))
            settle()
        show("python alone", [timed([sys.executable, "-c", ""], machine) for _ in range(RUNS)], "")
        show("task start, remote fetched recently", starts, "target 150 ms")
        show("the same, after a saved file has changed", after_edits, "")
        show("task done", ends, "target 150 ms")
        show("from then until the commit", commits, "")

        def start_elsewhere(name):
            (machine.home / name).mkdir()
            return hook("start", cwd=str(machine.home / name))

        show("task start, with a fetch", [start_elsewhere(f"new-{number}") for number in range(5)], "")
        server.hung = True
        show("task start, remote hangs", [start_elsewhere(f"hung-{number}") for number in range(3)], "target 3000 ms")
        server.hung = False
        server.closing.set()
        settle()


if __name__ == "__main__":
    main()
