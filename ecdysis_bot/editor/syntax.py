"""Whether a changed file still parses, for the formats that can be checked without running anything."""

import ast
import json
import tomllib
import warnings
from collections.abc import Callable
from pathlib import PurePosixPath

from ecdysis_bot.common.files import File


def _python(content: bytes) -> None:
    with warnings.catch_warnings(action="ignore"):
        compile(ast.parse(content), "<edit>", "exec", dont_inherit=True)


def _yaml(content: bytes) -> None:
    import yaml

    list(yaml.compose_all(content, Loader=yaml.SafeLoader))


def _jinja(content: bytes) -> None:
    import jinja2

    jinja2.Environment().parse(content.decode())


_PARSERS: dict[str, Callable[[bytes], object]] = {
    ".py": _python,
    ".json": json.loads,
    ".jsonl": lambda content: [json.loads(line) for line in content.splitlines() if line.strip()],
    ".toml": lambda content: tomllib.loads(content.decode("utf-8-sig")),
    **dict.fromkeys([".yaml", ".yml"], _yaml),
    **dict.fromkeys([".j2", ".jinja", ".jinja2"], _jinja),
}


def syntax_problem(path: str, old: File | None, new: File) -> str | None:
    """A file that did not parse before, such as a template or newer syntax, is not held against the change."""
    problem = _problem(path, new)
    return None if problem and old and _problem(path, old) else problem


def _problem(path: str, file: File) -> str | None:
    try:
        _PARSERS.get(PurePosixPath(path).suffix.lower(), len)(file.content)
    except Exception as error:  # Each parser has its own family of errors.
        return " ".join(str(error).split())
    return None
