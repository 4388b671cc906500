import click


@click.command("answer", hidden=True)
@click.option("--pull-request", type=click.IntRange(min=1), required=True)
@click.option("--comment", type=click.IntRange(min=1), required=True)
def command(pull_request: int, comment: int) -> None:
    """Answer an `/ecdysis compare` comment. The workflows that `init --github` writes call this."""
    from ecdysis_bot.api.pull_comparison import PullComparison
    from ecdysis_bot.cli.output import say, scrub_from_output

    with PullComparison(click.get_current_context().obj, pull_request, comment) as comparison:
        scrub_from_output(comparison.secrets)
        if comparison.answer():
            say(f"The answer is on pull request {pull_request}.")
        else:
            say("That comment is no unanswered `/ecdysis compare` from someone with write access.")
