"""From a save to the healthy remote, with and without a hung mirror and a dead backup mount.

Run as root: tests/disks/run python -m benchmarks.hangs
"""

import contextlib
import statistics
import time

from benchmarks.data import make_tree
from benchmarks.harness import machines, until
from tests.disks.fuse import dead_mount
from tests.servers import ssh_server
from tests.support import git

EDITS = 31


def _start(machine, stack, server=None):
    """With a server, its mirror there hangs and its backup folder's mount is dead before the daemon starts."""
    make_tree(machine.skills, 2000)
    machine.write(".claude/CLAUDE.md", "- first\n")
    machine.run("init", machine.home / "remote.git")
    if server:
        (nas := machine.home / "nas").mkdir()
        machine.env["GIT_SSH_COMMAND"] = server.command()
        machine.run("destination", "add", "mirror", server.url)
        machine.run("destination", "add", "nas", nas / "backup", "--folder")
        machine.run("backup", "-m", "Begin")
        machine.env["GIT_SSH_COMMAND"] = f"{server.command()} -o ProxyCommand='sleep 3600'"
        stack.enter_context(dead_mount(nas, takes_requests=True))
    machine.start_daemon("--debounce", "0")


def _travel(machine, number):
    main = machine.home / "remote.git/refs/heads/main"
    before = main.read_bytes()
    machine.append(".claude/CLAUDE.md", line := f"- line {number}\n")
    seconds = until(lambda: main.read_bytes() != before)
    assert line.strip() in git("--git-dir", main.parents[2], "grep", "-h", "line", "main", "--", "*CLAUDE.md")
    time.sleep(1.5)
    return seconds


def main():
    """The two daemons take turns, through several timeouts and retries. No debounce hides a delay."""
    with machines("a", "b") as (a, b), ssh_server(a.home.parent / "sshd") as server, contextlib.ExitStack() as stack:
        _start(a, stack)
        _start(b, stack, server)
        time.sleep(3)
        alone, beside = zip(*((_travel(a, number), _travel(b, number)) for number in range(EDITS)), strict=True)
        assert {each["code"] for each in b.json("status")["problems"]} == {"timeout"}
    for name, times in (("alone", alone), ("with a hung mirror and a dead mount", beside)):
        print(f"{name}: median {statistics.median(times) * 1000:.0f} ms, worst {max(times) * 1000:.0f} ms")
    print(f"ratio of the medians: {statistics.median(beside) / statistics.median(alone):.2f}")


if __name__ == "__main__":
    main()
