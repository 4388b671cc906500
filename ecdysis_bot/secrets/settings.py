"""The named values in a file of any format."""

import csv
import io
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([A-Za-z_][\w.-]{,60})["'\]]*[ \t]*(?::=|=>|[:=>])[ \t]*"""
    r"""(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|((?:Bearer |Basic )?[^\s"'<{\[\\][^\s"<\\,]*))"""
)
_SPACED = re.compile(r"(?<!\S)(password|[\w.-]*(?:token|secret|key))[ \t]+(\S+)[ \t]*$", re.IGNORECASE | re.MULTILINE)
_PROSE = (".txt", ".md", ".rst", ".html", ".log")


class Setting(NamedTuple):
    name: str
    """In upper snake case."""
    value: str
    section: str = ""
    is_data: bool = False
    """It is part of a record or of prose, where a word such as `token` says little."""


def settings_in(path: Path, text: str) -> Iterator[Setting]:
    """A value that stands alone on a line has the file's name."""
    if isinstance(document := _parsed(path, text), dict | list):
        yield from _leaves(document, "", snake_case(path.stem), is_data=False)
    else:
        yield from assignments(text, is_data=path.suffix in _PROSE)
        words = (line.strip() for line in text.splitlines() if re.fullmatch(r"\s*[^\s=]+=*\s*", line))
        yield from (Setting(snake_case(path.stem), word.strip("\"'")) for word in words)


def assignments(text: str, *, is_data: bool) -> Iterator[Setting]:
    """As INI files, scripts, XML, `.npmrc` and `.netrc` write them."""
    for name, *values in (*_ASSIGNMENT.findall(text), *_SPACED.findall(text)):
        yield Setting(snake_case(name), "".join(values).rstrip(";"), is_data=is_data)


def variables_in(text: str) -> Iterator[tuple[str, str]]:
    """Of a `.env` file. A name that is set twice has two values."""
    from dotenv.parser import parse_stream

    return ((line.key, line.value) for line in parse_stream(io.StringIO(text)) if line.key and line.value)


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name).strip("_").upper()


def _parsed(path: Path, text: str) -> object:
    import yaml

    def from_yaml(text: str) -> object:
        # With every scalar as text, a password of digits keeps its leading zeros and a tag is no error.
        return dict(enumerate(yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))))

    def from_lines(text: str) -> object:
        return [json.loads(line) for line in text.split("\n") if line.strip()] if text.startswith("{") else None

    by_suffix: dict[str, Callable[[str], object]] = {
        ".toml": tomllib.loads,
        ".yaml": from_yaml,
        ".yml": from_yaml,
        ".csv": lambda text: list(csv.DictReader(io.StringIO(text))),
        ".tsv": lambda text: list(csv.DictReader(io.StringIO(text), delimiter="\t")),
    }
    for parse in (by_suffix[path.suffix],) if path.suffix in by_suffix else (json.loads, from_lines):
        with suppress(ValueError, RecursionError, csv.Error, yaml.YAMLError):
            return parse(text)
    return None


def _leaves(node: Any, section: str, name: str, *, is_data: bool) -> Iterator[Setting]:
    if isinstance(node, dict):
        for key, child in node.items():
            names = (name, snake_case(key)) if isinstance(key, str) else (section, name)
            yield from _leaves(child, *names, is_data=is_data)
    elif isinstance(node, list):
        for child in node:
            yield from _leaves(child, section, name, is_data=is_data or isinstance(child, dict))
    elif isinstance(node, str | int):
        yield Setting(name, str(node), section, is_data)
        # Such as a header, a connection string or a container's variable.
        yield from assignments(str(node), is_data=True)
