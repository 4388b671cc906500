"""The string literals in Python and JavaScript. Regular expressions find them, so the code need not parse."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ecdysis_bot.editor.file_kinds import is_program, suffix

_ONE_LINE = r""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'"""
_PYTHON = re.compile(rf"#[^\n]*|(?P<quoted>(\"{{3}}|'{{3}})(?:[^\\\"']++|\\.|[\"'])*?\2|{_ONE_LINE})", re.DOTALL)
_JAVASCRIPT = re.compile(rf"//[^\n]*|/\*.*?\*/|(?P<quoted>`(?:\\.|[^`\\])*+`|{_ONE_LINE})", re.DOTALL)
_F_PREFIX = re.compile(r"\b(f|rf|fr)$", re.IGNORECASE)
_BEFORE_DOCSTRING = re.compile(r"(\A(#.*+|\s)*+|:[ \t]*\n\s*)r?\Z")


class Literal(NamedTuple):
    text: str
    start: int
    end: int
    interpolated: bool
    """An f-string or a template literal, which the language itself fills in."""


def literals(path: str, code: str) -> Iterator[Literal]:
    """Without docstrings and comments."""
    for found in _syntax(path).finditer(code):
        if not (quoted := found["quoted"]):
            continue
        width, before = 3 if quoted[:3] in ('"""', "'''") else 1, code[max(0, found.start() - 80) : found.start()]
        if not (width == 3 and _BEFORE_DOCSTRING.search(before)):
            yield Literal(quoted[width:-width], *found.span(), quoted[0] == "`" or bool(_F_PREFIX.search(before[-3:])))


def without_comments(path: str, code: str) -> str:
    if is_program(path):
        return _syntax(path).sub(lambda found: found["quoted"] or "", code)
    return re.sub(r"(?m)(^|\s)#.*", "", code)


def without_long_literals(path: str, code: str) -> str:
    """Without comments and strings of several lines, so that the code can be read line by line."""
    if not is_program(path):
        return without_comments(path, code)
    return _syntax(path).sub(lambda found: found["quoted"] or "" if "\n" not in found[0] else '""', code)


def without_literals(path: str, code: str) -> str:
    return _syntax(path).sub('""', code)


def _syntax(path: str) -> re.Pattern[str]:
    return _PYTHON if suffix(path) == ".py" else _JAVASCRIPT
