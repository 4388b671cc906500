from pathlib import Path
from typing import BinaryIO

import click


@click.command("job", hidden=True)
@click.argument("name")
@click.option("--output", type=click.Path(file_okay=False, path_type=Path), required=True)
# The assignment is read from this file because the log would show it if it came in a variable.
@click.option("--event", type=click.File("rb"), envvar="GITHUB_EVENT_PATH", required=True)
def command(name: str, output: Path, event: BinaryIO) -> None:
    """Do one job of a dispatch. The workflows that `init --github` writes call this."""
    from ecdysis_bot.api.job import Job
    from ecdysis_bot.cli.output import scrub_from_output
    from ecdysis_bot.github.actions.messages import RESULT_FILE, read_assignment

    assignment = read_assignment(event.read(), name)
    with Job(click.get_current_context().obj, assignment.base) as job:
        scrub_from_output(job.secrets)
        content = job.carry_out(assignment)
    output.mkdir(parents=True, exist_ok=True)
    (output / RESULT_FILE).write_bytes(content)
