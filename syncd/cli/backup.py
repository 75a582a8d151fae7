"""`backup`, `sync` and `verify`."""

from __future__ import annotations

import click

from syncd import api
from syncd.cli.output import json_option
from syncd.cli.progress import progress_for
from syncd.cli.prompts import public_prompt, yes_if_public_option
from syncd.cli.report import show_report

message_option = click.option("-m", "--message", metavar="TEXT", help="What was done; it becomes the commit's subject.")
backup_root_option = click.option("--backup-root", "-BackupRoot", metavar="DIR", help="A backup folder, for this call.")


@click.command()
@message_option
@click.option("--memory-dir", "-MemoryDir", metavar="DIR", help="A memory folder. It is remembered.")
@click.option("--skill-dir", "skill_dirs", metavar="DIR", multiple=True, help="A skill, or a folder of skills.")
@click.option("--artifacts", metavar="DIR", multiple=True, help="Deliverables, for this call's backup folder alone.")
@backup_root_option
@click.option("--deep", is_flag=True, help="Test a restore from every destination, and reread every file.")
@yes_if_public_option
@json_option
def backup(
    message: str | None,
    memory_dir: str | None,
    skill_dirs: tuple[str, ...],
    artifacts: tuple[str, ...],
    backup_root: str | None,
    deep: bool,
    yes: bool,
    as_json: bool,
) -> int:
    """Save everything now, and end with a verdict.

    The last line starts with BACKUP-OK (exit 0), BACKUP-PARTIAL (3) or BACKUP-FAIL (1).

    \b
    Examples:
      syncd backup -m "Teach java-dev about JUnit 5"
      syncd backup --memory-dir ~/notes --backup-root /mnt/usb/agents
      syncd backup -m "Write the report" --artifacts out --backup-root /mnt/usb
    """
    progress = progress_for(as_json)
    result = api.backup(
        message,
        memory_dir=memory_dir,
        skill_dirs=skill_dirs,
        artifacts=artifacts,
        backup_root=backup_root,
        deep=deep,
        confirm_public=public_prompt(progress, yes),
        progress=progress,
    )
    return show_report("backup", result, as_json)


@click.command()
@message_option
@click.option("--rejoin", is_flag=True, help="Adopt a remote's rewritten history. No edit is lost.")
@click.option(
    "--republish",
    is_flag=True,
    help="Merge a remote's rewritten history, and push ours. In a vault, also move web edits to a branch.",
)
@click.option("--dry-run", is_flag=True, help="Say what would go out and what would arrive, and change nothing.")
@yes_if_public_option
@json_option
def sync(message: str | None, rejoin: bool, republish: bool, dry_run: bool, yes: bool, as_json: bool) -> int:
    """Exchange changes with the remote.

    \b
    Examples:
      syncd sync
      syncd sync --dry-run    look first
      syncd sync --rejoin     after a secret was purged from the remote
    """
    if rejoin + republish + dry_run > 1:
        raise click.UsageError("give only one of --rejoin, --republish and --dry-run")
    progress = progress_for(as_json)
    result = api.sync(
        message,
        recovery="rejoin" if rejoin else "republish" if republish else None,
        dry_run=dry_run,
        confirm_public=public_prompt(progress, yes),
        progress=progress,
    )
    return show_report("sync", result, as_json)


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
    result = api.verify(memory_dir=memory_dir, backup_root=backup_root, progress=progress_for(as_json))
    return show_report("verify", result, as_json)
