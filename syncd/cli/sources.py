"""`follow`, `update`, `unfollow` and `propose`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import click

from syncd import api
from syncd.cli import output
from syncd.cli.completion import complete_target
from syncd.cli.patches import print_diff
from syncd.cli.progress import progress_for
from syncd.cli.prompts import confirm
from syncd.cli.report import show_problems
from syncd.cli.review import show_review
from syncd.codes import Code
from syncd.model import Problem
from syncd.progress import Progress
from syncd.system import shell
from syncd.text import count

Run = Callable[..., "api.UpdateResult"]

check_option = click.option("--check", is_flag=True, help="Show the whole review, and change nothing.")
commit_option = click.option(
    "--commit", metavar="ID", help="Take this commit, which a check has shown, and no later one."
)
yes_option = click.option("--yes", is_flag=True, help="Go ahead without asking.")


@click.command()
@click.argument("url", required=False)
@click.option("--name", metavar="N", help="What to call the source. By default, as its repository.")
@click.option("--ref", metavar="R", help="A branch, tag or commit. By default, the default branch.")
@click.option("--only", multiple=True, metavar="SKILL", help="A name, pattern or path. It may be repeated.")
@click.option("--trust/--no-trust", default=None, help="Let the service apply updates that have no flag.")
@click.option("--local", is_flag=True, help="Keep the source and its skills on this machine, out of every backup.")
@check_option
@commit_option
@yes_option
@output.json_option
def follow(
    url: str | None,
    name: str | None,
    ref: str | None,
    only: Sequence[str],
    trust: bool | None,
    local: bool,
    check: bool,
    commit: str | None,
    yes: bool,
    as_json: bool,
) -> int:
    """Follow a git repository of skills, and share them with every agent. With no URL, list the sources.

    \b
    Examples:
      syncd follow git@example.com:team/skills.git
      syncd follow obra/superpowers --ref v5.0.0 --only brainstorming
      syncd follow ~/work/skills --local
    """
    if url is None:
        if name or ref or only or trust is not None or local or commit:
            raise click.UsageError("Give the source's URL.")
        _show_sources(api.list_sources(), as_json)
        return 0
    progress = progress_for(as_json)
    run = partial(api.follow, url, name=name, ref=ref, only=only, trust=trust, local=local, progress=progress)
    dialogue = _Dialogue(progress, as_json, check=check, yes=yes)
    return dialogue.hold(partial(run, commit=commit), lambda each: partial(run, commit=each.offered))


@click.command()
@click.argument("source", required=False)
@check_option
@commit_option
@yes_option
@output.json_option
def update(source: str | None, check: bool, commit: str | None, yes: bool, as_json: bool) -> int:
    """Review what the sources have changed, and merge it with your own edits.

    \b
    Examples:
      syncd update
      syncd update team --check
    """
    if commit is not None and source is None:
        raise click.UsageError("--commit needs the SOURCE that it belongs to.")
    progress = progress_for(as_json)
    run, dialogue = (
        partial(api.update, progress=progress),
        _Dialogue(progress, as_json, check=check, yes=yes, is_update=True),
    )
    return dialogue.hold(
        partial(run, source, commit=commit), lambda each: partial(run, each.source.name, commit=each.offered)
    )


@click.command()
@click.argument("source")
@click.option("--keep", is_flag=True, help="Keep all its skills, as your own.")
@yes_option
@output.json_option
def unfollow(source: str, keep: bool, yes: bool, as_json: bool) -> int:
    """Stop following a source. Its unedited skills go, and those that you edited become your own.

    \b
    Examples:
      syncd unfollow team
      syncd unfollow team --keep
    """
    progress = progress_for(as_json)
    run = partial(api.unfollow, source, keep=keep, progress=progress)
    return _Dialogue(progress, as_json, check=False, yes=yes).hold(run, lambda each: run)


@click.command()
@click.argument("skill", shell_complete=complete_target)
@click.option("-m", "--message", metavar="TEXT", help="The commit's message.")
@yes_option
@output.json_option
def propose(skill: str, message: str | None, yes: bool, as_json: bool) -> int:
    """Push your edits of a followed skill to a new branch of its source, for a pull request.

    \b
    Examples:
      syncd propose java-dev -m "Use JUnit 5"
    """
    progress = progress_for(as_json)

    def ask(plan: api.ProposeResult) -> bool:
        progress.close()
        for diff in () if as_json else plan.diffs:
            print_diff(diff + "\n")
        if plan.left_out and not as_json:
            output.say(f"Left out, as private or ignored by git: {', '.join(plan.left_out)}")
        if not as_json:
            output.say(f"Author: {plan.author}")
        return yes or (not as_json and confirm(progress, f"Push this to {plan.url}, as {plan.branch}?"))

    done = api.propose(skill, message=message, confirm=ask, progress=progress)
    if not (done.commit or done.already_there):
        done.problems.append(Problem("", Code.NOT_CONFIRMED, "nothing was pushed", "--yes pushes it"))
    if as_json:
        output.print_json(done)
    elif done.problems:
        output.print_problem("error", done.problems[0], err=True)
    else:
        output.say(
            f"{'Pushed' if done.commit else 'These edits are already there,'} as the branch {done.branch} of {done.url}"
        )
        into = f" into {done.base}" if done.base else ""
        output.say(
            f"Open the pull request: {done.link}" if done.link else f"Open a pull request from that branch{into}."
        )
    return 1 if done.problems else 0


class _Dialogue:
    """Shows the review, and applies it. A person is asked with no lock held, so the plan is then made again."""

    def __init__(self, progress: Progress, as_json: bool, *, check: bool, yes: bool, is_update: bool = False) -> None:
        self.progress, self.as_json, self.check, self.yes, self.is_update = progress, as_json, check, yes, is_update
        self._told: set[Problem] = set()

    def hold(self, run: Run, exactly: Callable[[api.SourceReview], Run]) -> int:
        if self.yes and not self.check:
            return self._conclude(run(confirm=self._show))
        self._show(review := run(check=True))
        due = [each for each in review.sources if self._is_due(review, each)]
        if self.check or not due:
            return self._conclude(review, due)
        self._show_findings(review)
        if self.as_json or not confirm(self.progress, "Go ahead?"):
            why = Problem("", Code.NOT_CONFIRMED, "nothing was changed", "--yes carries it out")
            review.problems.append(why)
            output.print_json(review) if self.as_json else output.print_problem("error", why, err=True)
            return 1
        done = api.UpdateResult(problems=list(review.problems))
        for each in due:
            shown = [update for update in review.updates if update.source == each.source.name]
            result = exactly(each)(confirm=lambda plan, shown=shown: plan.updates == shown)
            if any(source.has_changes and not source.saved_as for source in result.sources):
                result.problems.append(
                    Problem(each.source.name, Code.CHANGED, "files have changed since", "run the command again")
                )
            for name, items in vars(result).items():
                getattr(done, name).extend(items)
        return self._conclude(done)

    def _is_due(self, review: api.UpdateResult, each: api.SourceReview) -> bool:
        """Nobody is asked about a commit that touches none of their skills."""
        has_updates = each.rewritten or any(update.source == each.source.name for update in review.updates)
        return each.has_changes and (has_updates or not self.is_update)

    def _show(self, review: api.UpdateResult) -> bool:
        self.progress.close()
        if not self.as_json:
            show_review(review, is_whole=self.check)
        return True

    def _show_findings(self, result: api.UpdateResult) -> None:
        for label, found in (("note", result.notes), ("problem", result.problems)) if not self.as_json else ():
            show_problems(label, [each for each in dict.fromkeys(found) if each not in self._told])
            self._told.update(found)

    def _conclude(self, result: api.UpdateResult, due: Sequence[api.SourceReview] = ()) -> int:
        self._show_findings(result)
        if self.as_json:
            output.print_json(result)
        elif not result.sources:
            output.say("No source is followed. `syncd follow URL` follows one.")
        for each in result.sources if not self.as_json else ():
            output.say(self._last_words(each, is_due=each in due, has_problems=bool(result.problems)))
        is_any_good = any(each.has_changes or (each.offered and each.source.commit) for each in result.sources)
        return (3 if is_any_good else 1) if result.problems else 0

    def _last_words(self, each: api.SourceReview, *, is_due: bool, has_problems: bool) -> str:
        name = each.source.name
        if each.saved_as:
            where = "It stays on this machine." if each.source.local else "Other machines follow after the next sync."
            return f"{name}: done, as commit {each.saved_as[:7]}. {where}"
        if is_due and self.is_update:
            return (
                f"{name}: `syncd update {shell.quote(name)} --commit {(each.offered or '')[:12]}` applies exactly this."
            )
        if is_due:
            return f"{name}: with `--commit {(each.offered or '')[:12]}` in place of --check, exactly this is taken."
        return f"{name}: nothing was changed." if has_problems else f"{name}: up to date."


def _show_sources(found: api.SourcesResult, as_json: bool) -> None:
    if as_json:
        output.print_json(found)
        return
    for each in found.sources:
        how = [
            count(len(each.skills), "skill"),
            *(word for word, is_so in (("trusted", each.trust), ("local", each.local)) if is_so),
        ]
        version = f"{each.ref} at " if each.ref else ""
        output.say(f"{each.name}  {each.url}  {version}{(each.commit or '')[:7]}  {', '.join(how)}")
    if not found.sources:
        output.say("No source is followed. `syncd follow URL` follows one.")
    for other in found.installed:
        only = " ".join(f"--only {shell.quote(name)}" for name in other.skills)
        command = f"syncd follow {shell.quote(other.url)} {only}"
        output.say(f"Another tool installed {count(len(other.skills), 'skill')}; to adopt that: {command}")
