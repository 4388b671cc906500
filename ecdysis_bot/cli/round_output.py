"""Printing rounds as they end."""

from collections.abc import Iterable

import click

from ecdysis_bot.cli.output import say, say_json, tell
from ecdysis_bot.record.round import Round
from ecdysis_bot.report.summary_json import as_json as round_json
from ecdysis_bot.report.terminal import closing_summary, training_summary


def print_rounds(rounds: Iterable[Round], as_json: bool) -> None:
    """Exits with 1 if the last one ended in an error."""
    records = []
    for record in rounds:
        records.append(record)
        if as_json:
            say_json(round_json(record))
        if record.status == "error":
            tell(f"Error: {record.reason}")
        elif not as_json:
            say(f"\n{closing_summary(record)}\n")
    if len(records) > 1 or any(record.test for record in records):
        (tell if as_json else say)(training_summary(records))
    if records and records[-1].status == "error":
        click.get_current_context().exit(1)
