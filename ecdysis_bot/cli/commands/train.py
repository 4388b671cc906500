import click

from ecdysis_bot.cli.options import base_option, focus_option, github_option, json_option, open_project


@click.command("train")
@click.option("--rounds", type=click.IntRange(min=1), default=3, show_default=True, help="The most rounds to run.")
@click.option("--max-rollouts", type=click.IntRange(min=0), help="Replaces `rollouts` in [budget].")
@click.option("--patience", type=click.IntRange(min=1), help="Stop after this many rounds in a row without a merge.")
@focus_option
@base_option
@github_option
@json_option
def command(
    rounds: int,
    max_rollouts: int | None,
    patience: int | None,
    focus: str,
    base: str | None,
    github: bool,
    as_json: bool,
) -> None:
    """Run rounds until failures, patience or budget run out."""
    from ecdysis_bot.cli.round_output import print_rounds

    print_rounds(open_project(base, github, max_rollouts, focus).training(rounds, patience), as_json)
