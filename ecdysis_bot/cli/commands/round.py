import click

from ecdysis_bot.cli.options import base_option, focus_option, github_option, json_option, open_project


@click.command("round")
@focus_option
@base_option
@github_option
@click.option("--resume-only", is_flag=True, help="Go on with an unfinished round, and start no new one.")
@json_option
def command(focus: str, base: str | None, github: bool, resume_only: bool, as_json: bool) -> None:
    """Run one round, or go on with an unfinished one."""
    from ecdysis_bot.cli.round_output import print_rounds

    project = open_project(base, github, focus=focus)
    record = project.resume() if resume_only else project.round()
    print_rounds([record] if record else [], as_json)
