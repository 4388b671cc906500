"""Prompts are text files beside the code that uses them."""

from functools import cache
from pathlib import Path
from string import Template


def prompt(name: str, /, **values: object) -> str:
    """`part/name` is `part/prompts/name.md`. A missing value is an error."""
    return _template(name).substitute(values).strip()


@cache
def _template(name: str) -> Template:
    part, _, file = name.partition("/")
    return Template((Path(__file__).parents[1] / part / "prompts" / f"{file}.md").read_text(encoding="utf-8"))
