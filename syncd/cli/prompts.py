"""The questions that an operation may ask, as callbacks. Nothing is asked without a terminal."""

from __future__ import annotations

from collections.abc import Callable

import click

from syncd import api
from syncd.cli import output
from syncd.places import Places
from syncd.progress import Progress
from syncd.text import hide_passwords, visible

yes_option = click.option(
    "--yes", is_flag=True, help="Push even to a repository that is public or holds other content."
)
yes_if_public_option = click.option("--yes", is_flag=True, help="Push even to a repository that anyone can read.")


def confirm(progress: Progress, question: str) -> bool:
    progress.close()
    return output.at_terminal() and click.confirm(visible(hide_passwords(question)), err=True)


def passphrase_prompt(progress: Progress) -> Callable[[str], str] | None:
    def ask(question: str) -> str:
        progress.close()
        return str(click.prompt(question, hide_input=True, err=True))

    return ask if output.at_terminal() else None


def public_prompt(progress: Progress, yes: bool) -> Callable[[api.DestinationInfo], bool]:
    question = "Anyone can read {} with no login. Push your skills and memory there, unencrypted?"
    return lambda destination: yes or confirm(progress, question.format(destination.location))


def push_prompt(progress: Progress, yes: bool) -> Callable[[api.DestinationInfo, list[api.RootInfo]], bool]:
    def ask(destination: api.DestinationInfo, roots: list[api.RootInfo]) -> bool:
        progress.close()
        places = Places.find()
        output.say(
            f"{destination.location} holds other content and may be a team's. These would be pushed to it:", err=True
        )
        for root in roots:
            output.say(f"  {root.name}  {places.tilde(root.path)}", err=True)
        return yes or confirm(progress, "Push them there?")

    return ask
