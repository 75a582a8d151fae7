"""`backup`, `sync` and `verify`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from syncd.cli.output import json_option
from syncd.cli.report import show_report
from syncd.cli.session import open_workspace

if TYPE_CHECKING:
    from syncd.summaries.message import Summary

message_option = click.option("-m", "--message", metavar="TEXT", help="What was done; it becomes the commit's subject.")
backup_root_option = click.option("--backup-root", "-BackupRoot", metavar="DIR", help="A backup folder, for this call.")


@click.command()
@message_option
@click.option("--memory-dir", "-MemoryDir", metavar="DIR", help="A memory folder. It is remembered.")
@click.option("--skill-dir", "skill_dirs", metavar="DIR", multiple=True, help="A skill, or a folder of skills.")
@click.option("--artifacts", metavar="DIR", multiple=True, help="Deliverables, for this call's backup folder alone.")
@backup_root_option
@click.option("--deep", is_flag=True, help="Restore from every destination as a drill, and reread every file.")
@json_option
def backup(
    message: str | None,
    memory_dir: str | None,
    skill_dirs: tuple[str, ...],
    artifacts: tuple[str, ...],
    backup_root: str | None,
    deep: bool,
    as_json: bool,
) -> int:
    """Save everything now, and end with a verdict.

    The last line starts with BACKUP-OK (exit 0), BACKUP-PARTIAL (3) or BACKUP-FAIL (1).

    \b
    Examples:
      syncd backup -m "Teach java-dev about JUnit 5"
      syncd backup --memory-dir ~/notes --backup-root /mnt/usb/agents
      syncd backup -m "Write the report" --artifacts out --backup-root /mnt/usb/agents
    """
    from syncd.engine import backup as engine
    from syncd.roots.given import Given

    with open_workspace(as_json) as workspace:
        given = Given.read(workspace.places, memory_dir, skill_dirs, backup_root)
        paths = [workspace.places.expand(path) for path in artifacts if path]
        report = engine.backup(
            workspace, given, _summary(message), deep=deep, cwd=engine.current_folder(), artifacts=paths
        )
    return show_report("backup", report, as_json, str(workspace.places.home))


@click.command()
@message_option
@click.option("--rejoin", is_flag=True, help="Adopt a remote's rewritten history. No live file is lost.")
@click.option("--republish", is_flag=True, help="Merge a remote's rewritten history, and push ours.")
@json_option
def sync(message: str | None, rejoin: bool, republish: bool, as_json: bool) -> int:
    """Exchange changes with the remote.

    \b
    Examples:
      syncd sync
      syncd sync --rejoin     after a secret was purged from the remote
    """
    from syncd.engine import backup as engine
    from syncd.roots.given import Given
    from syncd.sync.exchange import Recovery

    if rejoin and republish:
        raise click.UsageError("give --rejoin or --republish, not both")
    recovery = Recovery.REJOIN if rejoin else Recovery.REPUBLISH if republish else None
    with open_workspace(as_json) as workspace:
        report = engine.sync(workspace, Given.read(workspace.places), _summary(message), recovery)
    return show_report("sync", report, as_json, str(workspace.places.home))


@click.command()
@click.option("--memory-dir", "-MemoryDir", metavar="DIR", help="A memory folder, to check the backup beside it.")
@backup_root_option
@json_option
def verify(memory_dir: str | None, backup_root: str | None, as_json: bool) -> int:
    """Prove that every destination can be restored from.

    It changes no root and no destination.

    \b
    Example:
      syncd verify --backup-root /mnt/usb/agents
    """
    from syncd.engine import backup as engine
    from syncd.roots.given import Given

    with open_workspace(as_json, create=False) as workspace:
        given = Given.read(workspace.places, memory_dir, backup_root=backup_root)
        report = engine.verify(workspace, given, engine.current_folder())
    return show_report("verify", report, as_json, str(workspace.places.home))


def _summary(message: str | None) -> Summary | None:
    if not message or not message.strip():
        return None
    from syncd.summaries.message import Source, Summary

    return Summary(message, Source.MESSAGE)
