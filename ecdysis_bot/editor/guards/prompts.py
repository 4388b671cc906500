"""The texts in a file that may be prompts: a whole prose file, each value in settings, and each string in code."""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import yaml

from ecdysis_bot.editor import roles
from ecdysis_bot.editor.literals import is_program, literals

_PROSE = roles.PROSE | {"", ".mdx", ".rst", ".tpl", ".hbs", ".mustache", ".liquid", ".xml"}
_OWNER = re.compile(
    r"^[ \t]*(?:(?:export|const|let|var|async) )*(?:(?:def|function|class) (\w+)|([\w.]+)(?::[^=\n]+)? = )",
    re.MULTILINE,
)


class Prompt(NamedTuple):
    name: str
    """Its key, or the variable or function that holds it."""
    interpolated: bool = False


def prompts(path: str, text: str) -> dict[Prompt, str]:
    if roles.suffix(path) in _PROSE:
        return {Prompt(""): text} if text and not text.startswith("#!") else {}
    parts = defaultdict(list)
    for prompt, part in _in_code(path, text) if is_program(path) else _in_settings(path, text):
        parts[prompt].append(part)
    return {prompt: "\n".join(texts) for prompt, texts in parts.items()}


def _in_code(path: str, code: str) -> Iterator[tuple[Prompt, str]]:
    scope, name, end = "", "", 0
    for literal in literals(path, code):
        for function, variable in _OWNER.findall(code[end : literal.start]):
            scope, name = (
                function or scope,
                f"{scope}.{variable}" if variable and not variable.isupper() else variable or function,
            )
        end = literal.end
        yield Prompt(name, literal.interpolated), literal.text.replace("\\n", "\n")


def _in_settings(path: str, text: str) -> Iterator[tuple[Prompt, str]]:
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        if roles.suffix(path) == ".toml":
            yield from _values(tomllib.loads(text), "", set())
        elif roles.suffix(path) == ".json":
            yield from _values(json.loads(text), "", set())
        elif roles.suffix(path) in roles.SETTINGS:
            yield from _values(list(yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))), "", set())


def _values(value: object, key: str, seen: set[int]) -> Iterator[tuple[Prompt, str]]:
    """`seen` keeps YAML's aliases from multiplying the work."""
    if isinstance(value, str):
        yield Prompt(key), value
    elif isinstance(value, dict | list) and id(value) not in seen:
        seen.add(id(value))
        items = value.items() if isinstance(value, dict) else (("", item) for item in value)
        for name, item in items:
            yield from _values(item, f"{key}.{name}".strip("."), seen)
