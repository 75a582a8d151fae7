"""The command line: one module per command group, their rendering, and the one error boundary."""

from __future__ import annotations

import gc
import sys


def main() -> None:
    args = sys.argv[1:]
    if args[:1] == ["task"] and any(arg.partition("=")[0] == "--hook" for arg in _before_command(args)):
        # An agent waits for its hooks and reads exit code 2 as "go on", so they bypass click.
        from syncd.cli.task_hook import run_hook

        run_hook(args[1:])
        sys.exit(0)
    if args[:1] != ["run"]:  # a command is soon over, and makes many objects but few cycles
        gc.set_threshold(100_000)
    from syncd.cli.app import run

    code = run(args)
    gc.freeze()  # spares the collection at exit
    sys.exit(code)


def _before_command(args: list[str]) -> list[str]:
    return args[: args.index("--")] if "--" in args else args
