"""All printing: results to standard output, progress to standard error, without secrets or control characters."""

import json
import logging
from functools import cache
from pathlib import Path
from typing import TextIO

import click

from ecdysis_bot.common.progress import log
from ecdysis_bot.report.text import plain
from ecdysis_bot.secrets import Secrets

_project_secrets: list[Secrets] = []


def scrub_from_output(secrets: Secrets) -> None:
    """A project's config can name secrets that do not look like any."""
    _project_secrets.append(secrets)


def say(text: str, file: TextIO | None = None) -> None:
    click.echo(plain(_scrubbed(text)), file)


def say_json(value: object, file: TextIO | None = None) -> None:
    # The Actions runner takes `##[` anywhere in a line for a command.
    click.echo(_scrubbed(json.dumps(value)).replace("##[", "#\\u0023["), file)


def tell(text: str) -> None:
    click.echo(plain(_scrubbed(text)), err=True)


def show_progress() -> None:
    log.handlers, log.propagate = [_Progress()], False
    log.setLevel(logging.INFO)


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell("Warning: " * (record.levelno >= logging.WARNING) + record.getMessage())


@cache
def _environment_secrets() -> Secrets:
    return Secrets.gather(None, Path())


def _scrubbed(text: str) -> str:
    for secrets in _project_secrets or [_environment_secrets()]:
        text = secrets.scrub(text)
    return text
