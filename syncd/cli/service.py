"""`service`."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

import click

from syncd import text
from syncd.cli import output
from syncd.cli.report import show_problems
from syncd.cli.session import open_workspace
from syncd.model import Problem, Verdict
from syncd.places import Places


@click.group()
def service() -> None:
    """Run syncd in the background from login on, under systemd or launchd.

    \b
    Examples:
      syncd service install
      syncd service status
      syncd service logs --follow
    """


@service.command()
@click.option("--print", "only_print", is_flag=True, help="Print the service's file, and change nothing.")
@click.option("--platform", type=click.Choice(["systemd", "launchd"]), help="The default is this system's.")
@click.option("--env", "names", metavar="NAME", multiple=True, help="Also give the service this variable of the shell.")
@output.json_option
def install(only_print: bool, platform: str | None, names: tuple[str, ...], as_json: bool) -> int:
    """Install and start the service. Safe to repeat.

    Each destination is tried as the service would try it. If one fails, the service still starts, and the exit code
    is 3.

    \b
    Examples:
      syncd service install
      syncd service install --env https_proxy
      syncd service install --print --platform launchd
    """
    from syncd.service import install as installer
    from syncd.service import manager_for

    manager = manager_for(Places.find(), platform)
    facts = {"manager": manager.name, "path": manager.path}
    if only_print:
        content = manager.render(installer.describe(manager, names, {}))
        output.print_json(facts | {"content": content}) if as_json else click.echo(content, nl=False)
        return 0
    with open_workspace(as_json) as workspace:
        problems, notes = installer.install(workspace, manager, names), workspace.notes
    if as_json:
        found = {"problems": [*map(output.problem_json, problems)], "notes": [*map(output.problem_json, notes)]}
        output.print_json(facts | found)
    else:
        output.say(f"Installed {manager.places.tilde(manager.path)}")
        output.say("syncd is started, and starts at every login.")
        show_problems("note", notes)
        show_problems("problem", problems)
    return Verdict.PARTIAL.exit_code if problems else 0


@service.command()
@output.json_option
def uninstall(as_json: bool) -> None:
    """Stop and remove the service. Your files, the config and the history stay.

    \b
    Example:
      syncd service uninstall
    """
    from syncd.service import install as installer
    from syncd.service import manager_for

    manager = manager_for(Places.find())
    was_there = manager.path.exists()
    notes = installer.uninstall(manager) if was_there else []
    if as_json:
        output.print_json({"removed": was_there, "path": manager.path, "notes": [*map(output.problem_json, notes)]})
        return
    output.say(f"Removed {manager.places.tilde(manager.path)}" if was_there else "No service is installed.")
    show_problems("note", notes)


@service.command()
@output.json_option
def status(as_json: bool) -> int:
    """Say whether the service runs: exit 0 if it does, 3 if not.

    \b
    Example:
      syncd service status --json
    """
    from syncd.service import manager_for
    from syncd.service.health import daemon_runs
    from syncd.state.folder import StateFolder

    places = Places.find()
    manager = manager_for(places)
    standing = manager.standing() if manager.path.exists() else None
    daemon = vars(StateFolder(places.data).daemon.read()) if daemon_runs(places) else None
    running = bool(standing and standing.running)
    if as_json:
        facts = {"manager": manager.name, "path": manager.path, "installed": bool(standing), "running": running}
        output.print_json(facts | {"starts_at_login": bool(standing and standing.starts_at_login), "daemon": daemon})
        return 0 if running else 3
    if standing:
        login = "starts at login" if standing.starts_at_login else "does not start at login"
        output.say(f"The service is {'running' if running else 'not running'}, and {login}.")
        output.say(f"{manager.name:7}  {standing.detail}, from {places.tilde(manager.path)}")
    else:
        output.say("The service is not installed; `syncd service install` does that.")
    if daemon:
        started = text.age(time.time() - daemon.get("started", time.time()))
        output.say(f"daemon   process {daemon.get('pid')}, {daemon.get('mode')}, started {started}")
    if standing and not running:
        output.say(f"next     `{manager.where_errors_go}` may say why; `syncd service install` starts it again")
    return 0 if running else 3


@service.command()
@click.option("-n", "--lines", type=click.IntRange(min=1), default=50, show_default=True, help="How many to show.")
@click.option("-f", "--follow", is_flag=True, help="Go on printing lines as they are written.")
@output.json_option
def logs(lines: int, follow: bool, as_json: bool) -> None:
    """Show the end of the daemon's log.

    \b
    Examples:
      syncd service logs -n 200
      syncd service logs --follow
    """
    if follow and as_json:
        raise click.UsageError("give --follow or --json, not both")
    log = Places.find().log
    if not log.exists() and not follow and not as_json:
        remedy = "`syncd service status` says whether it runs"
        output.print_problem("note", Problem("", "no-log", "the daemon has logged nothing yet", remedy))
    reader = _new_lines(log)
    last = [*next(_new_lines(log.with_name(log.name + ".1"))), *next(reader)][-lines:]
    if as_json:
        output.print_json({"path": log, "lines": last})
        return
    for line in last:
        output.say(line)
    with contextlib.suppress(KeyboardInterrupt):
        while follow:
            time.sleep(0.3)
            for line in next(reader):
                output.say(line)


def _new_lines(path: Path) -> Iterator[list[str]]:
    """Each time, the whole lines that were added since the last. A file that was rotated is read to its end first."""
    while True:
        try:
            with open(path, "rb") as file:
                rest, is_current = b"", True
                while is_current:
                    is_current = path.exists() and os.path.samestat(path.stat(), os.fstat(file.fileno()))
                    *whole, rest = (rest + file.read()).split(b"\n")
                    yield [line.decode("utf-8", "replace").rstrip("\r") for line in whole]
        except FileNotFoundError:
            yield []
