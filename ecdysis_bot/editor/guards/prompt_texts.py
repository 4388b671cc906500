"""The texts in a file that may be prompts: a whole prose file, each value in settings, and each string in code."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import yaml

from ecdysis_bot.editor.eval_files.literals import Literal, literals
from ecdysis_bot.editor.file_kinds import PROSE, SETTINGS, is_program, suffix

_PROSE = PROSE | {"", ".mdx", ".rst", ".tpl", ".hbs", ".mustache", ".liquid", ".xml"}
_OWNER = re.compile(
    r"^[ \t]*(?:(?:export|const|let|var|async) )*(?:(?:def|function|class) (\w+)|([\w.]+)(?::[^=\n]+)? = )",
    re.MULTILINE,
)
_JOINING = re.compile(r"[\s\\]*(?:[+,]|[\w.]+ \+=)?[\s\\]*[rf]{0,2}")
_FOR_PEOPLE = re.compile(r"(\b(print|log\w*|console|warn\w*)[\w.]*|Error|Exception)\(\s*[rf]{0,2}$")


class Prompt(NamedTuple):
    name: str
    """Its key, or the variable or function that holds it. Several may share one."""
    text: str
    interpolated: bool = False


def prompts(path: str, text: str) -> list[Prompt]:
    if suffix(path) in _PROSE:
        return [Prompt("", text)] if text and not text.startswith("#!") else []
    return list(_in_code(path, text) if is_program(path) else _in_settings(path, text))


def _in_code(path: str, code: str) -> list[Prompt]:
    """Strings that are added together or listed one after another make one prompt."""
    groups: list[tuple[str, list[Literal]]] = []
    scope, name, end, is_for_people = "", "", 0, False
    for literal in literals(path, code):
        gap, end = code[end : literal.start], literal.end
        for function, variable in _OWNER.findall(gap):
            scope = function or scope
            name = function or (variable if variable.isupper() else f"{scope}.{variable}".lstrip("."))
        if not (groups and _JOINING.fullmatch(gap)):
            groups.append((name, []))
            is_for_people = bool(_FOR_PEOPLE.search(gap[-80:]))
        if not is_for_people:
            groups[-1][1].append(literal)
    return [
        Prompt(name, "\n".join(part.text for part in parts).replace("\\n", "\n"), any(p.interpolated for p in parts))
        for name, parts in groups
        if parts
    ]


def _in_settings(path: str, text: str) -> Iterator[Prompt]:
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        if suffix(path) == ".toml":
            yield from _values(tomllib.loads(text), "", set())
        elif suffix(path) == ".json":
            yield from _values(json.loads(text), "", set())
        elif suffix(path) in SETTINGS:
            yield from _values(list(yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))), "", set())


def _values(value: object, key: str, seen: set[int]) -> Iterator[Prompt]:
    """`seen` keeps YAML's aliases from multiplying the work."""
    if isinstance(value, str):
        yield Prompt(key, value)
    elif isinstance(value, list) and all(isinstance(item, str) for item in value):
        yield Prompt(key, "\n".join(value))
    elif isinstance(value, dict | list) and id(value) not in seen:
        seen.add(id(value))
        items = value.items() if isinstance(value, dict) else (("", item) for item in value)
        for name, item in items:
            yield from _values(item, f"{key}.{name}".strip("."), seen)
